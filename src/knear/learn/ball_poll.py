"""Votes and means over all of the rows within a radius, whose number differs by query."""

from collections.abc import Iterator, Sequence

import numpy as np

from knear.arrays import Floats, Ids
from knear.learn.poll import Poll
from knear.learn.weights import Weighting, inverse_power, weigh


class BallPoll(Poll):
    """A poll of `counts` neighbours for each query, and at least one.

    `distances` and targets are one column: each query's neighbours in turn, nearest first. So the
    only k is 1, the width of that column.

    >>> poll = BallPoll(np.array([[1.0], [3.0], [2.0]]), counts=np.array([2, 1]))
    >>> poll.mean(np.array([[4.0], [8.0], [7.0]]), weights="distance")
    array([5., 7.])
    """

    def __init__(self, distances: Floats, counts: Ids) -> None:
        super().__init__(distances)
        self.queries, self._counts, self._starts = len(counts), counts, counts.cumsum() - counts

    def means(
        self, values: Floats, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[Floats]:
        """With only one k, no total need be kept running."""
        for weights in weightings:
            table, _ = next(self._stages(ks, weights, relative=True))
            if table is None:
                yield self._sums(values) / self._counts
            else:
                yield self._sums(table * values) / self._sums(table)

    def _sums(self, column: Floats) -> Floats:
        return np.add.reduceat(column.ravel(), self._starts)

    def _owners(self) -> Ids:
        return np.arange(self.queries).repeat(self._counts)[:, None]

    def _stages(
        self, ks: Sequence[int], weights: Weighting, relative: bool = False
    ) -> Iterator[tuple[Floats | None, Sequence[int]]]:
        distances, counts, starts = self._distances, self._counts, self._starts
        if weights == "uniform":
            table = None
        elif callable(weights):  # it takes a row for each query, so those must be equally long
            table = np.empty_like(distances)
            for count in np.unique(counts):
                cells = starts[counts == count, None] + np.arange(count)
                table.put(cells, weigh(distances.take(cells), weights))
        else:
            nearest = distances.take(starts).repeat(counts)[:, None]
            table = inverse_power(distances, nearest, weights, relative)
        yield table, ks
