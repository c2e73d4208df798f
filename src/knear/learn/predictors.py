"""Predict a class, or a value."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from knear.arrays import Floats, Ids
from knear.learn.model import Model, QueriesLike
from knear.learn.neighbors import Targets
from knear.learn.search import Radius
from knear.learn.vote import Tally, Vote
from knear.learn.weights import Weights, checked_class_weights


class Classifier(Model):
    """The neighbours' vote among classes coded 0, 1, 2...

    `class_weights`, one for each class (and output), multiply the votes. `options` are `ties`,
    `row_weights` and those of `Index`: `p`, `feature_weights`, `workers` and the rest.

    >>> model = Classifier([[1.0], [90.0], [95.0]], [1, 0, 0], ties="share")
    >>> model.predict([[0.0]], k=2)
    array([1])
    >>> model.predict_with_confidence([[0.0]], k=3)
    (array([0]), array([0.66666667]))
    """

    _no_answer = -1

    def __init__(
        self,
        points: ArrayLike,
        codes: ArrayLike,
        *,
        class_weights: ArrayLike | None = None,
        **options: Any,
    ) -> None:
        codes = np.asarray(codes).astype(np.int64, "C", casting="same_kind")
        if codes.min(initial=0) < 0:
            raise ValueError(f"codes must be zero or more, not {codes.min()}")
        super().__init__(points, codes, **options)
        self.classes = int(codes.max(initial=0)) + 1
        self.outputs = codes.shape[1] if codes.ndim == 2 else 1
        self._compact_type = np.min_scalar_type(-self.classes)
        self.least_cells = min(4 + self.classes // 8, 128)  # a tally has a column for each
        if class_weights is not None:
            given = checked_class_weights(class_weights)
            self.class_weights = np.broadcast_to(given, (self.outputs, self.classes))

    def probabilities(
        self, queries: QueriesLike, k: int | Radius = 5, weights: Weights = "uniform"
    ) -> Floats:
        """Each class's share of each query's vote: (queries, classes)."""
        queries, copies = self.distinct(queries)
        count, votes = self.votes(queries, k, weights)
        answer = np.zeros((count, self.classes, self.outputs))
        for rows, vote in votes:
            for output, tally in enumerate(next(self._tallies(vote))):
                tally.fill(answer[..., output], rows)
        return answer.reshape(count, self.classes, *self.targets.shape[1:])[copies]

    def predict_with_confidence(
        self, queries: QueriesLike, k: int | Radius = 5, weights: Weights = "uniform"
    ) -> tuple[Ids, Floats]:
        """Each query's class, and that class's share of the vote."""
        queries, copies = self.distinct(queries)
        count, votes = self.votes(queries, k, weights)
        winners, confidence = np.full((count, self.outputs), -1), np.zeros((count, self.outputs))
        for rows, vote in votes:
            for output, tally in enumerate(next(self._tallies(vote))):
                winners[rows, output] = tally.winners()
                confidence[rows, output] = tally.confidence()
        shape = count, *self.targets.shape[1:]
        return winners.reshape(shape)[copies], confidence.reshape(shape)[copies]

    def _tallies(self, vote: Vote) -> Iterator[tuple[Tally, ...]]:
        """At each k, a tally for each output."""
        codes = vote.neighbors.targets.reshape(-1, self.outputs).T
        factors = [None] * self.outputs if self.class_weights is None else self.class_weights
        return zip(*map(vote.tallies, [self.classes] * self.outputs, codes, factors), strict=True)

    def _of_equal_neighbors(self, targets: Targets) -> Targets:
        winner: Ids = np.bincount(targets).argmax(0, keepdims=True)
        return winner

    def _predictions(self, vote: Vote) -> Iterator[Targets]:
        for tallies in self._tallies(vote):
            winners = [tally.winners() for tally in tallies]
            yield winners[0] if self.targets.ndim == 1 else np.stack(winners, axis=1)


class Regressor(Model):
    """The weighted mean of the neighbours' values. `options` are those of `Classifier`.

    >>> model = Regressor([[0.0]] * 4, [10, 20, 30, 40], ties="share")
    >>> model.predict([[1.0]], k=2, weights="distance")
    array([25.])
    """

    _no_answer, _compact_type = np.nan, np.dtype(np.float64)

    def __init__(self, points: ArrayLike, values: ArrayLike, **options: Any) -> None:
        values = np.asarray(values)
        if values.dtype.kind in "cmM":
            raise ValueError(f"targets must be real numbers, not {values.dtype}")
        super().__init__(points, np.array(values, np.float64, order="C"), **options)
        self.least_cells = max((4, *values.shape[1:]))

    def _of_equal_neighbors(self, targets: Targets) -> Targets:
        return np.add.accumulate(targets)[-1:] / len(targets)

    def _predictions(self, vote: Vote) -> Iterator[Targets]:
        return vote.means()
