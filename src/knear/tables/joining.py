"""Each row of one table beside its nearest rows in another."""

import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.index import Index
from knear.tables import coordinates, spelling
from knear.tables.columns import Floats
from knear.tables.header import distinct
from knear.tables.model import Track
from knear.tables.output import Result
from knear.tables.table import Table, counted, listing

EARTH_RADIUS_KM = 6371.0088  # the mean radius
_KILOMETRES = {"": 1, "km": 1, "m": 0.001, "mi": 1.609344}


class _Axis(NamedTuple):
    name: str
    spellings: set[str]
    limit: int


_AXES = (
    _Axis("latitude", {"lat", "latitude", "纬度"}, 90),
    _Axis("longitude", {"lon", "long", "lng", "longitude", "经度"}, 360),
)


class Match(NamedTuple):
    """What makes a right row a left row's match."""

    on: Sequence[str] = ()
    right_on: Sequence[str] = ()
    geo: bool = False
    k: int = 1
    p: float = 2
    within: str | None = None


def join(
    left: Table, right: Table, match: Match, track: Track = iter, device: str = "cpu"
) -> Result:
    """Matches come in the order of the left rows, nearest first."""
    reach, unit = _reach(match), EARTH_RADIUS_KM if match.geo else 1
    left_columns, right_columns = _columns(left, right, match)
    points, ids = coordinates.complete_rows(right, _reader(right, right_columns, match.geo))
    index = Index(points, "haversine" if match.geo else "minkowski", match.p, device=device)

    read, k = _reader(left, left_columns, match.geo), min(match.k, len(ids))
    names = distinct([*distinct([*left.names, *right.names], "_right"), "distance"])
    result, unmatched = Result(left.store, left.store.new_name(), names), 0
    for rows in track(left.chunks(4 * k + len(left_columns))):
        queries = read(rows)
        complete = ~np.isnan(queries).any(axis=1)
        distances, found = np.full((len(rows), k), np.inf), np.zeros((len(rows), k), np.int64)
        # The margin leaves the last word to the distance that is reported.
        nearest = index.nearest(queries[complete], k, max_distance=reach / unit * (1 + 1e-9))
        distances[complete], found[complete] = nearest[0] * unit, ids.take(nearest[1], mode="clip")
        matched = (distances <= reach) & (distances < np.inf)
        row, rank = np.nonzero(matched | (np.arange(k) == 0))  # a row without a match stays
        chunk = {
            "pair": np.arange(len(row)),
            "lrow": row + rows.start,
            "rrow": np.where(matched, found, -1)[row, rank],
            "distance": np.where(matched, distances, np.nan)[row, rank],
        }
        query = f"""SELECT COLUMNS('^l\\d'), COLUMNS('^r\\d'), distance
            FROM chunk JOIN {left.view("l", rows)} USING (lrow)
            LEFT JOIN {right.view("r")} USING (rrow) ORDER BY pair"""
        left.store.append(result.table, chunk, query)
        unmatched += int((~matched[:, 0]).sum())
    if unmatched:
        left.note(f"found no match for {counted(unmatched, 'row')}")
    return result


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
    ours, theirs = left.columns(match.on), right.columns(match.right_on or match.on)
    if match.geo:
        ours, theirs = _geographic(left, ours), _geographic(right, theirs)
    elif not (ours or theirs):
        shared = [name for name in right.names if left.find(name) is not None]
        theirs = [i for i in right.columns(shared) if coordinates.holds_numbers(right, i)]
        if unclear := [right.names[i] for i in theirs if coordinates.may_number_rows(right, i)]:
            raise ValueError(
                f"{listing(unclear)} may only number the rows; name the coordinates with --on"
            )
        ours = left.columns([right.names[i] for i in theirs])
        if not ours:
            raise ValueError("the tables share no column of numbers; name some with --on")
        left.note(f"matched on {listing([left.names[i] for i in ours])} (see --on, and --geo)")
    if len(ours) != len(theirs):
        raise ValueError("--on and --right-on must name as many columns as each other")
    return ours, theirs


def _geographic(table: Table, given: list[int]) -> list[int]:
    """Latitude, then longitude: by their names or, where those say nothing, as they were given."""
    found = []
    for axis in _AXES:
        among = {i: spelling.words(table.names[i]) for i in given or range(len(table.names))}
        named = [i for i, words in among.items() if axis.spellings & set(words)]
        found.append([i for i in named if len(among[i]) == 1] or named)
    if [len(each) for each in found] == [1, 1] and found[0] != found[1]:
        return [*found[0], *found[1]]
    if len(given) != 2:
        raise ValueError(
            f"{table.title} has no clear latitude and longitude among {listing(table.names)}; "
            "name them with --on LAT,LON (and --right-on, if the right table's names differ)"
        )
    return given


def _reader(table: Table, places: Sequence[int], geo: bool) -> coordinates.Reader:
    read = coordinates.reader(table, places)

    def radians(rows: range) -> Floats:
        points = read(rows)
        for place, axis, degrees in zip(places, _AXES, points.T, strict=True):
            if (beyond := np.abs(degrees) > axis.limit).any():
                raise table.fault(rows[beyond.argmax()], place, f"is not a {axis.name} in degrees")
        return np.radians(points)

    return radians if geo else read
