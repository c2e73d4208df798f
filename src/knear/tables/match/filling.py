"""Filling the gaps in a table's values from the nearest rows that have them."""

from collections.abc import Sequence
from math import isqrt

import numpy as np

from knear import learn
from knear.arrays import Floats
from knear.learn.gap_patterns import pattern_numbers
from knear.slicing import batches
from knear.tables.schema.cells import OTHER
from knear.tables.schema.features import Feature, encode, feature_weights, gaps
from knear.tables.schema.known import Track

_NEIGHBOURS = 10
_ROWS_PER_STEP = 1 << 14  # between reports of progress; each step indexes the donors anew


def by_coordinates(features: Sequence[Feature], points: Floats) -> list[Floats]:
    """Each feature's columns of some points."""
    return np.split(points, np.cumsum([each.width for each in features[:-1]], dtype=int), 1)


class Filler:
    """Rows of values that lend what they have. Two rows are compared in what both of them have."""

    def __init__(self, features: Sequence[Feature], values: Floats, k: int | None = None) -> None:
        self._features, self._k = features, k or min(_NEIGHBOURS, isqrt(len(values)))
        weights = feature_weights(features, 2)
        self._imputer = learn.Imputer(
            self._gappy(values), feature_weights=1.0 if weights is None else weights, ties="share"
        )

    def points(self, values: Floats, track: Track = iter) -> Floats:
        """In a gap, a number is its neighbours' mean, and a category their shares of the vote."""
        points = self._gappy(values)
        rows = np.flatnonzero(np.isnan(points).any(axis=1))
        rows = rows[pattern_numbers(points[rows]).argsort(kind="stable")]
        for some in track(list(batches(len(rows), _ROWS_PER_STEP))):
            points[rows[some]] = self._imputer.fill(points[rows[some]], self._k)
        return points

    def _gappy(self, values: Floats) -> Floats:
        is_gap = gaps(self._features, values).repeat([x.width for x in self._features], axis=1)
        return np.where(is_gap, np.nan, encode(self._features, values))


def decode(feature: Feature, points: Floats) -> Floats:
    """A feature's values, of shape (rows, size). The categories that were pooled vote as one."""
    if feature.kind != "category":
        return points * feature.magnitude
    is_other = 1 - points.sum(axis=1) > points.max(axis=1) + 1e-9
    return np.where(is_other, OTHER, points.argmax(axis=1)).astype(np.float64)[:, None]
