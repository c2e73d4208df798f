"""Latitudes and longitudes in a table."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.table import Table
from knear.tables.schema.reader import Reader
from knear.tables.wording import listing

EARTH_RADIUS_KM = 6371.0088  # the mean radius

_AXES = {"latitude": 90, "longitude": 360}  # with the most degrees that each may have
_NAMES = {"lat", "latitude", "纬度"}, {"lon", "long", "lng", "longitude", "经度"}
_LETTERS = {"y"}, {"x"}
_UNITS = {"deg", "degrees", "n", "e"}
_LABELLED = re.compile(r"(?=(?:.*,)?lat=([^,]+))(?=(?:.*,)?lon=([^,]+))")  # in either order


class _Given(NamedTuple):
    """Two columns as the user listed them, and which is the latitude, as far as names tell."""

    columns: list[int]
    by_name: int | None = None
    by_letter: int | None = None


def is_meant(table: Table, lists: Sequence[str]) -> bool:
    """Whether the user's columns, or else two of the table's, are a latitude and a longitude."""
    if _LABELLED.match(",".join(lists)):
        return True
    given = table.columns(lists)
    return len(given) in (0, 2) and bool(_find(table, given))


def _find(table: Table, among: Sequence[int] = ()) -> list[int]:
    """The latitude and the longitude, if one pair of names differs in nothing else."""
    words = {i: _words(table.names[i]) for i in among or range(len(table.names))}
    latitudes, longitudes = (
        {i: own - names for i, own in words.items() if own & names} for names in _NAMES
    )
    pairs = [[i, j] for i in latitudes for j in longitudes if latitudes[i] == longitudes[j]]
    pairs = [pair for pair in pairs if not latitudes[pair[0]]] or pairs
    return pairs[0] if len(pairs) == 1 else []


def columns(
    left: Table, right: Table, on: Sequence[str], right_on: Sequence[str]
) -> tuple[list[int], list[int]]:
    """Each table's latitude and then its longitude."""
    ours, theirs = _given(left, on), _given(right, right_on or on)
    return _ordered(left, ours, theirs), _ordered(right, theirs, ours)


def radians(reader: Reader, rows: range) -> Floats:
    points = reader.values(rows)
    for column, (axis, most), degrees in zip(reader.features, _AXES.items(), points.T, strict=True):
        complaint = f"is not a {axis} in degrees; for flat coordinates, use --no-geo"
        reader.table.refuse(abs(degrees) > most, rows, column, complaint)
    return np.radians(points, out=points)


def _words(name: str) -> set[str]:
    return set(spelling.words(re.sub(r"\d+", r" \g<0> ", name))) - _UNITS


def _given(table: Table, lists: Sequence[str]) -> _Given:
    if labelled := _LABELLED.match(",".join(lists)):
        return _Given([table.column(name) for name in labelled.groups()], 0)
    if len(given := table.columns(lists)) == 2:
        first, second = (_words(table.names[column]) for column in given)
        return _Given(given, _latitude(first, second, _NAMES), _latitude(first, second, _LETTERS))
    if given or not (found := _find(table)):
        raise ValueError(
            f"{table.title} has no clear latitude and longitude among {listing(table.names)}; "
            "name the two with --on LAT,LON (and --right-on, if the right table's names differ)"
        )
    return _Given(found, 0)


def _latitude(first: set[str], second: set[str], names: Sequence[set[str]]) -> int | None:
    """Which of two names is the latitude's: 0, 1, or None if they do not tell."""
    is_first = bool(first & names[0] or second & names[1])
    is_second = bool(second & names[0] or first & names[1])
    return None if is_first == is_second else int(is_second)


def _ordered(table: Table, own: _Given, other: _Given) -> list[int]:
    """Where its own names say nothing, a table's columns pair up with the other's as listed."""
    if own.by_name is None and {own.by_letter, other.by_name} == {0, 1}:
        y, x = (table.names[i] for i in (own.columns[::-1] if own.by_letter else own.columns))
        raise ValueError(
            f"{table.title}: {x!r} is usually the longitude, but is paired with a latitude; "
            f"name its columns as lat={y},lon={x} or as lat={x},lon={y}"
        )
    clues = own.by_name, own.by_letter, other.by_name, other.by_letter, 0
    is_reversed = next(clue for clue in clues if clue is not None)
    latitude, longitude = own.columns[::-1] if is_reversed else own.columns
    names = table.names
    table.note(f"the latitude is {names[latitude]!r} and the longitude is {names[longitude]!r}")
    return [latitude, longitude]
