"""Classifiers and regressors over stored samples."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear.learn.poll import Codes, Tally
from knear.learn.samples import Samples
from knear.learn.search import Block, Found, Radius, require_k, search
from knear.learn.weights import Weighting, checked_class_weights
from knear.metrics.lp import Floats


class Model(Samples, ABC):
    """What `Classifier` and `Regressor` share.

    Wherever a method takes `queries`, they are points, or `LeftOut(...)` for the model's own rows,
    or None for `LeftOut()`, or the result of a `search` at no smaller a k. Targets of shape
    (rows, outputs) give results a last axis of outputs.
    """

    _no_answer: float
    _compact_type: Any

    def __init__(self, points: Any, targets: NDArray[Any], ties: str, **options: Any) -> None:
        if targets.ndim not in (1, 2):
            raise ValueError(f"targets must have one or two axes, not shape {targets.shape}")
        self._flat = targets.ndim == 1
        super().__init__(points, np.array(targets.T, order="C", ndmin=2), ties, **options)

    def search(self, queries: Any, k: int | Radius) -> Found:
        return queries if isinstance(queries, Found) else search(self, queries, k)

    def predict(
        self, queries: Any, k: int | Radius = 5, weights: Weighting = "uniform"
    ) -> NDArray[Any]:
        """Each query's class or value: -1 or NaN if it has no neighbour within a `Radius`."""
        count, blocks = self.search(queries, k)
        answer = np.empty((len(self.targets), count), self.targets.dtype)
        if isinstance(k, Radius):
            answer.fill(self._no_answer)
        for block in blocks:
            for output in range(len(answer)):
                (answer[output, block.rows],) = self._predictions(
                    block, output, _only(k, block), [weights]
                )
        return self.by_output(answer)

    def sweep(
        self, queries: Any, ks: Iterable[int], weightings: Sequence[Weighting]
    ) -> NDArray[Any]:
        """`predict` for every setting, from one search: (ks, weightings, queries)."""
        ks = list(ks)
        for k in ks:
            require_k(k, self.size)
        ascending = sorted(set(map(int, ks)))
        count, blocks = self.search(queries, ascending[-1])
        shape = len(self.targets), len(ks), len(weightings), count
        answer = np.empty(shape, self._compact_type)
        places = [
            (np.flatnonzero(np.equal(ks, k)).tolist(), column)  # a k may be asked for twice
            for column in range(len(weightings))
            for k in ascending
        ]
        for block in blocks:
            for output, settings in enumerate(answer):
                each = self._predictions(block, output, ascending, weightings)
                for (rows, column), predictions in zip(places, each, strict=True):
                    for row in rows:
                        settings[row, column][block.rows] = predictions
        return self.by_output(answer)

    def by_output(self, results: NDArray[Any]) -> NDArray[Any]:
        """Moves the leading axis of outputs to the end, or drops it if the targets had none."""
        return results[0] if self._flat else np.moveaxis(results, 0, -1)

    @abstractmethod
    def _predictions(
        self, block: Block, output: int, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[NDArray[Any]]: ...


class Regressor(Model):
    """The weighted mean of the neighbours' values. `options` go to `Index`.

    >>> model = Regressor([[0.0]] * 4, [10, 20, 30, 40], ties="share")
    >>> model.predict([[1.0]], k=2, weights="distance")
    array([25.])
    """

    _no_answer, _compact_type = np.nan, np.float64

    def __init__(self, points: Any, values: Any, *, ties: str = "first", **options: Any) -> None:
        values = np.asarray(values, np.float64)
        if not np.isfinite(values).all():
            raise ValueError(
                f"the target of row {np.argwhere(~np.isfinite(values))[0, 0]} is not finite"
            )
        super().__init__(points, values, ties, **options)

    def _predictions(
        self, block: Block, output: int, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[Floats]:
        return block.poll.means(block.targets[output], ks, weightings)


class Classifier(Model):
    """The neighbours' vote among classes coded 0, 1, 2...

    `classes` is how many there are, if some may be missing from `codes`. `class_weights`, one for
    each class (and output), multiply the votes. `options` go to `Index`: `p`, `feature_weights`,
    `workers` and the rest.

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
        classes: int | None = None,
        class_weights: Any = None,
        **options: Any,
    ) -> None:
        codes = np.asarray(codes).astype(np.int64, casting="same_kind", copy=False)
        largest = int(codes.max(initial=0))
        self.classes = largest + 1 if classes is None else classes
        self._compact_type = np.min_scalar_type(-self.classes)
        if codes.min(initial=0) < 0 or largest >= self.classes:
            raise ValueError(f"codes must lie between 0 and {self.classes - 1}")
        super().__init__(points, codes, ties, **options)
        self.class_weights: Floats | None = None
        if class_weights is not None:
            given = checked_class_weights(class_weights)
            self.class_weights = np.broadcast_to(given, (len(self.targets), self.classes))

    def probabilities(
        self, queries: Any, k: int | Radius = 5, weights: Weighting = "uniform"
    ) -> Floats:
        """Each class's share of each query's vote: (queries, classes)."""
        count, blocks = self.search(queries, k)
        answer = np.zeros((len(self.targets), count, self.classes))
        for output, rows, tally in self._votes(blocks, k, weights):
            answer[output, rows] = tally.probabilities()
        return self.by_output(answer)

    def predict_with_confidence(
        self, queries: Any, k: int | Radius = 5, weights: Weighting = "uniform"
    ) -> tuple[Codes, Floats]:
        """Each query's class, and that class's share of the vote."""
        count, blocks = self.search(queries, k)
        shape = len(self.targets), count
        winners, confidence = np.full(shape, self._no_answer, np.int64), np.zeros(shape)
        for output, rows, tally in self._votes(blocks, k, weights):
            winners[output, rows] = tally.winners()
            confidence[output, rows] = tally.confidence()
        return self.by_output(winners), self.by_output(confidence)

    def _votes(
        self, blocks: Iterable[Block], k: int | Radius, weights: Weighting
    ) -> Iterator[tuple[int, Any, Tally]]:
        for block in blocks:
            for output in range(len(self.targets)):
                (tally,) = self._tallies(block, output, _only(k, block), [weights])
                yield output, block.rows, tally

    def _tallies(
        self, block: Block, output: int, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[Tally]:
        factors = None if self.class_weights is None else self.class_weights[output]
        return block.poll.tallies(block.targets[output], self.classes, ks, weightings, factors)

    def _predictions(
        self, block: Block, output: int, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[Codes]:
        return map(Tally.winners, self._tallies(block, output, ks, weightings))


def _only(k: int | Radius, block: Block) -> list[int]:
    return [block.poll.k if isinstance(k, Radius) else int(k)]
