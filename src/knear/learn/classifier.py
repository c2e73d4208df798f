"""Predict a class."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from knear.arrays import Floats
from knear.learn.flat import Codes
from knear.learn.model import Model
from knear.learn.search import Block, Radius
from knear.learn.tally import Tally
from knear.learn.weights import Weighting, checked_class_weights

_FEW_CLASSES = 4096  # a count for each takes a few microseconds


class Classifier(Model):
    """The neighbours' vote among classes coded 0, 1, 2...

    `class_weights`, one for each class (and output), multiply the votes. `options` go to `Index`:
    `p`, `feature_weights`, `workers` and the rest.

    >>> model = Classifier([[1.0], [90.0], [95.0]], [1, 0, 0], ties="share")
    >>> model.predict([[0.0]], k=2)
    array([1])
    >>> model.predict_with_confidence([[0.0]], k=3)
    (array([0]), array([0.66666667]))
    """

    _no_answer = -1

    def __init__(
        self,
        points: Any,
        codes: Any,
        *,
        ties: str = "first",
        class_weights: Any = None,
        **options: Any,
    ) -> None:
        codes = np.asarray(codes).astype(np.int64, "F", casting="same_kind")
        if codes.min(initial=0) < 0:
            raise ValueError(f"codes must be zero or more, not {codes.min()}")
        self.classes = int(codes.max(initial=0)) + 1
        self._compact_type = np.min_scalar_type(-self.classes)
        super().__init__(points, codes, ties, **options)
        self.class_weights: Floats | None = None
        if class_weights is not None:
            given = checked_class_weights(class_weights)
            self.class_weights = np.broadcast_to(given, (len(self.targets), self.classes))
        self._is_simple &= class_weights is None and self.classes <= _FEW_CLASSES

    def probabilities(
        self, queries: Any, k: int | Radius = 5, weights: Weighting = "uniform"
    ) -> Floats:
        """Each class's share of each query's vote: (queries, classes)."""
        queries, copies = self._distinct(queries)
        count, blocks = self.search(queries, k)
        answer = np.zeros((len(self.targets), count, self.classes))
        for output, rows, tally in self._votes(blocks, k, weights):
            tally.fill(answer[output], rows)
        return self.by_output(answer)[copies]

    def predict_with_confidence(
        self, queries: Any, k: int | Radius = 5, weights: Weighting = "uniform"
    ) -> tuple[Codes, Floats]:
        """Each query's class, and that class's share of the vote."""
        queries, copies = self._distinct(queries)
        count, blocks = self.search(queries, k)
        shape = len(self.targets), count
        winners, confidence = np.full(shape, self._no_answer, np.int64), np.zeros(shape)
        for output, rows, tally in self._votes(blocks, k, weights):
            winners[output, rows] = tally.winners()
            confidence[output, rows] = tally.confidence()
        return self.by_output(winners)[copies], self.by_output(confidence)[copies]

    def _votes(
        self, blocks: Iterable[Block], k: int | Radius, weights: Weighting
    ) -> Iterator[tuple[int, Any, Tally]]:
        for block in blocks:
            for output in range(len(self.targets)):
                (tally,) = self._tallies(block, output, block.ks_for(k), [weights])
                yield output, block.rows, tally

    def _tallies(
        self, block: Block, output: int, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[Tally]:
        factors = None if self.class_weights is None else self.class_weights[output]
        return block.poll.tallies(block.targets.of(output), self.classes, ks, weightings, factors)

    def _of_equal_voters(self, targets: Codes) -> Codes:
        winner: Codes = np.bincount(targets).argmax(0, keepdims=True)
        return winner

    def _predictions(
        self, block: Block, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[tuple[int, Iterator[Codes]]]:
        for output in range(len(self.targets)):
            yield output, map(Tally.winners, self._tallies(block, output, ks, weightings))
