"""What classifiers and regressors share: finding the voters, and collecting the results."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import checks
from knear.arrays import Ids
from knear.learn.leave_out import LeftOut
from knear.learn.samples import Samples, as_rows
from knear.learn.search import Block, Found, Radius, exactly, require_k, within
from knear.learn.sites import distinct_rows
from knear.learn.weights import Weighting
from knear.learn.widening import Widening

_REPEATING = 0.9  # sites to a row, at most
_MANY_QUERIES = 100


class Model(Samples, ABC):
    """What `Classifier` and `Regressor` share.

    Wherever a method takes `queries`, they are points, or `LeftOut(...)` for the model's own rows,
    or None for `LeftOut()`, or the result of a `search` at no smaller a k. Targets of shape
    (rows, outputs) give results a last axis of outputs.
    """

    _no_answer: float
    _compact_type: Any

    def __init__(self, points: Any, targets: NDArray[Any], ties: str, **options: Any) -> None:
        """Keeps `targets` itself."""
        if targets.ndim not in (1, 2):
            raise ValueError(f"targets must have one or two axes, not shape {targets.shape}")
        self._flat = targets.ndim == 1
        super().__init__(points, np.atleast_2d(targets.T), ties, **options)
        # One output, one vote for each of k rows, and no distance that could be unknown.
        self._is_simple = self._flat and ties == "first" and self.settings.metric == "minkowski"

    def search(self, queries: Any, k: int | Radius, *, every_site: bool = False) -> Found:
        """The voters on `queries`. `every_site` names even those that could just be counted."""
        if isinstance(queries, Found):
            return queries
        queries = as_queries(queries)
        if isinstance(queries, LeftOut):
            own_rows, grouped = queries.queried(self.size), queries.groups is not None
            count, available = len(own_rows), queries.fewest_kept(self.size)
        else:
            own_rows, grouped, count, available = None, False, queries.shape[0], self.size
        if not isinstance(k, Radius):
            require_k(k, available)
        if self.ties == "share" or grouped:
            if isinstance(k, Radius):
                raise ValueError('a radius works with ties="first" and without groups')
            return Found(count, Widening(self, queries, int(k), every_site).blocks())
        points = queries if own_rows is None else self.index.take(own_rows)
        if isinstance(k, Radius):
            return Found(count, within(self, points, k.distance, own_rows))
        return Found(count, exactly(self, points, int(k), own_rows))

    def predict(
        self, queries: Any, k: int | Radius = 5, weights: Weighting = "uniform"
    ) -> NDArray[Any]:
        """Each query's class or value: -1 or NaN if it has no neighbour within a `Radius`."""
        is_lone = type(queries) is np.ndarray and queries.shape == (1, self.index.dimensions)
        if is_lone and self._is_simple and weights == "uniform" and type(k) is int:
            require_k(k, self.size)  # blocks and polls would take twice as long as this search
            return self._of_equal_voters(self.targets.take(self.index.nearest(queries, k)[1][0]))
        queries, copies = self._distinct(queries)
        count, blocks = self.search(queries, k)
        order: Any = "F" if self.targets.flags.fnc else "C"  # the one that they are computed in
        answer = np.empty((len(self.targets), count), self.targets.dtype, order)
        if isinstance(k, Radius):
            answer.fill(self._no_answer)
        for block in blocks:
            for outputs, each in self._predictions(block, block.ks_for(k), [weights]):
                answer[outputs][..., block.rows] = next(each)
        return self.by_output(answer)[copies]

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
            for outputs, each in self._predictions(block, ascending, weightings):
                for (rows, column), predictions in zip(places, each, strict=True):
                    for row in rows:
                        answer[outputs, row, column][..., block.rows] = predictions
        return self.by_output(answer)

    def by_output(self, results: NDArray[Any]) -> NDArray[Any]:
        """Moves the leading axis of outputs to the end, or drops it if the targets had none."""
        return results[0] if self._flat else np.moveaxis(results, 0, -1)

    def _distinct(self, queries: Any) -> tuple[Any, Ids | slice]:
        """The queries worth asking, and each row's place among them. They repeat if the rows do."""
        repeats = self.index.size < _REPEATING * self.size and self.settings.metric == "minkowski"
        if repeats and not isinstance(queries, Found):
            queries = as_queries(queries)
            if isinstance(queries, np.ndarray) and len(queries) >= _MANY_QUERIES:
                checks.finite(queries, "queries")  # while an error can still name the caller's row
                return distinct_rows(queries)
        return queries, slice(None)

    @abstractmethod
    def _of_equal_voters(self, targets: NDArray[Any]) -> NDArray[Any]:
        """One query's prediction from its neighbours' targets, to the bit as a `Poll` gives it."""

    @abstractmethod
    def _predictions(
        self, block: Block, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[tuple[int | slice, Iterator[NDArray[Any]]]]:
        """An output or several at a time, with their predictions at each weighting's `ks`."""


def as_queries(queries: Any) -> Any:
    """Points or `LeftOut`, which None stands for."""
    if queries is None:
        return LeftOut()
    return queries if isinstance(queries, LeftOut) else as_rows(queries, "queries")
