"""Each row of one table beside its nearest rows in another, by coordinates in real units."""

import string
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from knear.index import Index
from knear.tables import spelling
from knear.tables.io.result import Result
from knear.tables.io.table import Table
from knear.tables.match import coordinates, geography, pairs
from knear.tables.schema.known import Track
from knear.tables.schema.missing import check_markers
from knear.tables.wording import listing

Kind = Literal["globe", "time", "flat"]

_SECONDS = {"ms": "0.001", "s": "1", "sec": "1", "min": "60", "h": "3600", "d": "86400"}
_SECONDS |= {"second": "1", "minute": "60", "hour": "3600", "day": "86400", "week": "604800"}
# For each kind of coordinates: what --within's units are in the output's, and some examples.
_UNITS: dict[Kind, tuple[dict[str, str], str]] = {
    "globe": ({"": "1", "km": "1", "m": "0.001", "mi": "1.609344"}, "10km, 500m or 3mi"),
    "time": (
        _SECONDS | {f"{x}s": n for x, n in _SECONDS.items() if len(x) > 2},
        "90s, 30min or 2d",
    ),
    "flat": ({"": "1"}, "2.5 (units need --geo, or columns of dates)"),
}


class Match(NamedTuple):
    """What the user says of the coordinates and of their distance."""

    on: Sequence[str] = ()
    right_on: Sequence[str] = ()
    geo: bool | None = None
    metric: str | None = None
    p: float = 2
    within: str | None = None

    @property
    def unit(self) -> str:
        """The letters that end `within`."""
        text = (self.within or "").strip().lower()
        return text.removeprefix(text.rstrip(string.ascii_lowercase))

    @property
    def is_in_time(self) -> bool:
        return self.unit in _UNITS["time"][0]


def join(
    left: Table,
    right: Table,
    match: Match,
    wanted: pairs.Wanted,
    track: Track = iter,
    device: str = "cpu",
) -> Result:
    """Matches come in the order of the left rows, nearest first."""
    if match.metric and match.p != 2:
        raise ValueError("-p and --metric each choose the distance: give only one")
    _check_markers(left, right)
    build = partial(Index, metric=match.metric or "minkowski", p=match.p, device=device)
    if _is_geographic(left, right, match):
        ours, theirs = geography.columns(left, right, match.on, match.right_on)
        wanted = wanted._replace(within=_within(match, "globe"))
        measure = pairs.Measure(
            partial(geography.radians, coordinates.reader(left, ours)),
            geography.radians(coordinates.reader(right, theirs), range(right.size)),
            partial(build, metric="haversine"),
            1 / geography.EARTH_RADIUS_KM,
        )
    else:
        ours, theirs = _columns(left, right, match, wanted.by)
        reader = coordinates.reader_of_any(right, theirs)
        is_time = all(map(coordinates.is_time, reader.features.values()))
        wanted = wanted._replace(within=_within(match, "time" if is_time else "flat"))
        points = coordinates.exact(reader, range(right.size))
        if is_time:
            left.note("distances are in seconds")
        read = partial(coordinates.exact, coordinates.reader_like(left, ours, reader))
        measure = pairs.Measure(read, points, build, coordinates.PER_SECOND if is_time else 1)
    return pairs.side_by_side(left, right, pairs.find(left, right, measure, wanted, track))


def _check_markers(left: Table, right: Table) -> None:
    """A marker's column need only be in one of the tables."""
    try:
        check_markers(right)
    except ValueError:
        check_markers(left)


def _is_geographic(left: Table, right: Table, match: Match) -> bool:
    """Latitudes and longitudes mean great circles, unless the user says otherwise."""
    if match.geo is None:
        if match.metric or match.is_in_time:
            return False
        sides = (left, match.on), (right, match.right_on or match.on)
        if not all(geography.is_meant(table, names) for table, names in sides):
            return False
        if match.within and not match.unit:
            raise ValueError(
                f"--within {match.within} may be in km or in degrees: add --geo for km, or --no-geo"
            )
        left.note("distances are great-circle km", "--no-geo")
    if match.geo is not False and (match.p != 2 or match.metric):
        raise ValueError("-p and --metric do not apply to great circles; if flat, use --no-geo")
    return match.geo is not False


def _within(match: Match, kind: Kind) -> float:
    if match.within is None:
        return np.inf
    figure = spelling.number(match.within.strip().lower().removesuffix(match.unit), ".")
    units, examples = _UNITS[kind]
    if not figure >= 0 or match.unit not in units:
        raise ValueError(f"--within takes a distance such as {examples}, not {match.within!r}")
    # In decimals, so that 4.1min is 246 seconds and not a hair less.
    return float(min(Fraction(repr(figure)) * Fraction(units[match.unit]), Fraction(1e308)))


def _columns(
    left: Table, right: Table, match: Match, by: Sequence[str]
) -> tuple[list[int], list[int]]:
    ours, theirs = left.columns(match.on), right.columns(match.right_on or match.on)
    if len(ours) != len(theirs):
        raise ValueError("--on and --right-on must name as many columns as each other")
    if ours:
        return ours, theirs
    shared = coordinates.shared_columns(left, right, by)
    features = {i: coordinates.feature(right, i) for i in shared}
    times = [i for i in shared if coordinates.is_time(features[i])]
    vectors = [i for i in shared if features[i].kind == "vector"]
    numbers, counters = coordinates.candidates(
        right, [i for i in shared if i not in times + vectors]
    )
    hinted = times if match.is_in_time else vectors if match.metric else []
    if not (theirs := hinted or numbers or vectors or times):
        raise ValueError("the tables share no column of numbers; name some with --on")
    ours, names = [shared[i] for i in theirs], listing([left.names[shared[i]] for i in theirs])
    if theirs == numbers:
        if unclear := [right.names[i] for i in counters]:
            raise ValueError(
                f"{listing(unclear)} may only number the rows; name the coordinates with --on"
            )
        coordinates.refuse_unlike_spreads({left: ours, right: theirs})
    elif len(theirs) > 1:
        raise ValueError(f"the coordinates may be any of {names}; name them with --on")
    left.note(f"matched on {names}", "--on")
    return ours, theirs
