"""Each row of one table beside its nearest rows in another."""

import string
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from knear.arrays import Floats
from knear.index import Index
from knear.tables import spelling
from knear.tables.io.result import Result
from knear.tables.io.table import Table
from knear.tables.match import coordinates, geography
from knear.tables.model.fitted import Track
from knear.tables.wording import counted, listing

_KILOMETRES = {"": 1, "km": 1, "m": 0.001, "mi": 1.609344}


class Match(NamedTuple):
    """What makes a right row a left row's match."""

    on: Sequence[str] = ()
    right_on: Sequence[str] = ()
    geo: bool | None = None
    k: int = 1
    p: float = 2
    within: str | None = None


def join(
    left: Table, right: Table, match: Match, track: Track = iter, device: str = "cpu"
) -> Result:
    """Matches come in the order of the left rows, nearest first."""
    match = match._replace(geo=_is_geographic(left, right, match))
    reach, unit = _reach(match), geography.EARTH_RADIUS_KM if match.geo else 1
    left_columns, right_columns = _columns(left, right, match)
    points, ids = coordinates.complete_rows(right, _reader(right, right_columns, match.geo))
    index = Index(points, "haversine" if match.geo else "minkowski", match.p, device=device)

    read, k = _reader(left, left_columns, match.geo), min(match.k, len(ids))
    result, unmatched = Result([left, right], ["distance"]), 0
    for rows in track(left.grid.chunks(4 * k + len(left_columns))):
        queries = read(rows)
        complete = coordinates.is_complete(queries)
        queries[~complete] = points[0]  # to keep their places
        # The margin leaves the last word to the distance that is reported.
        distances, found = index.nearest(queries, k, max_distance=reach / unit * (1 + 1e-9))
        distances *= unit
        matched = (distances <= reach) & (found < len(ids)) & complete[:, None]
        kept = np.flatnonzero(matched | (np.arange(k) == 0))  # a row without a match stays
        pairs = {
            "lrow": kept // k + rows.start,
            "rrow": np.where(matched, ids.take(found, mode="clip"), -1).take(kept),
            "distance": np.where(matched, distances, np.nan).take(kept),
        }
        _append_pairs(result, left.grid.view("l", rows), right.grid.view("r"), pairs, len(rows))
        unmatched += len(rows) - int(np.count_nonzero(matched[:, 0]))
    if unmatched:
        left.note(f"found no match for {counted(unmatched, 'row')}")
    return result


def _append_pairs(result: Result, left: str, right: str, pairs: dict[str, Any], rows: int) -> None:
    count = len(pairs["lrow"])
    matches = f"chunk LEFT JOIN {right} USING (rrow)"
    source = f"{matches} JOIN {left} USING (lrow) ORDER BY pair"
    if count == rows:  # the left rows are in place already, and need not be sorted
        source = f"{left} POSITIONAL JOIN (FROM {matches} ORDER BY pair)"
    query = rf"SELECT COLUMNS('^l\d'), COLUMNS('^r\d'), distance FROM {source}"
    result.store.append(result.table, pairs | {"pair": np.arange(count)}, query)


def _is_geographic(left: Table, right: Table, match: Match) -> bool:
    """Latitudes and longitudes mean great circles, unless the user says otherwise."""
    if match.geo is None:
        sides = (left, match.on), (right, match.right_on or match.on)
        if not all(geography.is_meant(table, names) for table, names in sides):
            return False
        if match.within and not match.within.strip()[-1:].isalpha():
            raise ValueError(
                f"--within {match.within} may be in km or in degrees: add --geo for km, or --no-geo"
            )
        left.note("distances are great-circle km (--no-geo overrides)")
    if match.geo is not False and match.p != 2:
        raise ValueError("-p does not apply to great circles; for flat coordinates, use --no-geo")
    return match.geo is not False


def _reach(match: Match) -> float:
    if match.within is None:
        return np.inf
    text = match.within.strip().lower()
    figure = text.rstrip(string.ascii_lowercase)
    unit = text.removeprefix(figure)
    reach = spelling.number(figure, ".")
    if not reach >= 0 or unit not in (_KILOMETRES if match.geo else [""]):
        example = "10km, 500m or 3mi" if match.geo else "2.5 (units need --geo)"
        raise ValueError(f"--within takes a distance such as {example}, not {match.within!r}")
    return reach * _KILOMETRES[unit]


def _columns(left: Table, right: Table, match: Match) -> tuple[list[int], list[int]]:
    if match.geo:
        return geography.columns(left, right, match.on, match.right_on)
    ours, theirs = left.columns(match.on), right.columns(match.right_on or match.on)
    if not (ours or theirs):
        twins = [left.names[i] for i in map(left.find, right.names) if i is not None]
        shared = [name for name in twins if right.find(name) is not None]  # v meets v, but not V
        theirs, counters = coordinates.candidates(right, right.columns(shared))
        if unclear := [right.names[i] for i in counters]:
            raise ValueError(
                f"{listing(unclear)} may only number the rows; name the coordinates with --on"
            )
        ours = left.columns([right.names[i] for i in theirs])
        if not ours:
            raise ValueError("the tables share no column of numbers; name some with --on")
        coordinates.refuse_unlike_spreads({left: ours, right: theirs})
        left.note(f"matched on {listing([left.names[i] for i in ours])} (--on overrides)")
    if len(ours) != len(theirs):
        raise ValueError("--on and --right-on must name as many columns as each other")
    return ours, theirs


def _reader(table: Table, columns: Sequence[int], geo: bool | None) -> Callable[[range], Floats]:
    return partial(
        geography.radians if geo else coordinates.exact, coordinates.reader(table, columns)
    )
