"""Latitudes and longitudes in a table."""

from typing import NamedTuple

import numpy as np

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.table import Table
from knear.tables.schema.reader import Reader
from knear.tables.wording import listing

EARTH_RADIUS_KM = 6371.0088  # the mean radius


class _Axis(NamedTuple):
    name: str
    spellings: set[str]
    limit: int


_AXES = (
    _Axis("latitude", {"lat", "latitude", "纬度"}, 90),
    _Axis("longitude", {"lon", "long", "lng", "longitude", "经度"}, 360),
)


def columns(table: Table, given: list[int]) -> list[int]:
    """Latitude, then longitude: by their names or, where those say nothing, as they were given."""
    among = {i: spelling.words(table.names[i]) for i in given or range(len(table.names))}
    found = []
    for axis in _AXES:
        named = [i for i, words in among.items() if axis.spellings & set(words)]
        found.append([i for i in named if len(among[i]) == 1] or named)
    latitudes, longitudes = found
    if len(given) == 2:
        is_reversed = latitudes != longitudes and (
            latitudes == given[1:] or longitudes == given[:1]
        )
        return given[::-1] if is_reversed else given
    if len(latitudes) == len(longitudes) == 1 and latitudes != longitudes:
        return latitudes + longitudes
    raise ValueError(
        f"{table.title} has no clear latitude and longitude among {listing(table.names)}; "
        "name them with --on LAT,LON (and --right-on, if the right table's names differ)"
    )


def radians(reader: Reader, rows: range) -> Floats:
    points = reader.values(rows)
    for column, axis, degrees in zip(reader.features, _AXES, points.T, strict=True):
        complaint = f"is not a {axis.name} in degrees"
        reader.table.refuse(abs(degrees) > axis.limit, rows, column, complaint)
    return np.radians(points, out=points)
