"""Rows of values as points: scaled as the textbook does, or under a learned distance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Points
from knear.learn.distance import Embedding, ValueColumn
from knear.tables.schema.features import Feature, encode, feature_weights, slices


class Scaled(NamedTuple):
    """The Lp distance over the features' own scales."""

    features: Sequence[Feature]
    p: float

    @property
    def feature_weights(self) -> Floats | None:
        return feature_weights(self.features, self.p)

    def embed(self, values: Floats) -> tuple[Points, Floats]:
        """The rows' points, and their baselines: a neighbour's value moves by the difference."""
        return encode(self.features, values), np.zeros(len(values))

    def terms(self, queries: Floats, rows: Floats) -> Floats:
        """For each pair of a query and a row, each feature's term of the distance, in any unit."""
        steps = abs(encode(self.features, queries) - encode(self.features, rows))
        scales = feature_weights(self.features, 1)
        steps *= 1 if scales is None else scales
        if np.isinf(self.p):  # the largest differences divide it
            terms = steps * (steps == steps.max(axis=1, keepdims=True))
        else:
            terms = (steps / (steps.max(initial=0) or 1)) ** self.p
        starts = np.cumsum([0, *(feature.width for feature in self.features[:-1])])
        return np.add.reduceat(terms, starts, axis=1)

    def adjustments(self, queries: Floats, rows: Floats) -> Floats:
        """For each pair, what each feature adds to the row's value."""
        return np.zeros((len(rows), len(self.features)))


class Embedded(NamedTuple):
    """The Euclidean distance after a learned embedding, with the methods of `Scaled`."""

    features: Sequence[Feature]
    embedding: Embedding
    p: float = 2.0
    feature_weights: None = None

    def embed(self, values: Floats) -> tuple[Points, Floats]:
        return self.embedding.embed(values)

    def terms(self, queries: Floats, rows: Floats) -> Floats:
        return self._by_feature(self.embedding.terms(queries, rows))

    def adjustments(self, queries: Floats, rows: Floats) -> Floats:
        return self._by_feature(self.embedding.adjustments(queries, rows))

    def _by_feature(self, amounts: Floats) -> Floats:
        return np.add.reduceat(amounts, [own.start for own in slices(self.features)], axis=1)


Distance = Scaled | Embedded


def value_columns(features: Sequence[Feature]) -> list[ValueColumn]:
    return [
        ValueColumn(at, len(each.categories))
        for at, each in enumerate(features)
        for _ in range(each.size)
    ]
