"""Votes and means over exactly k neighbours, for one k or for many at once.

Totals grow in the order of the neighbours, so the vote at each k of a sweep has the same bits as
a vote taken at that k alone.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids
from knear.learn.weights import Weighting, weigh
from knear.metrics.lp import Floats

Codes = NDArray[np.integer[Any]]


class Tally(NamedTuple):
    """Each query's votes. Of equal votes, the earlier column wins."""

    votes: Floats  # (queries, columns)
    classes: int
    labels: Codes | None = None  # each cell's class; None if column c is class c

    def winners(self) -> Codes:
        columns: Ids = self.votes.argmax(axis=1)
        if self.labels is None:
            return columns
        return self.labels.take(columns + row_starts(*self.votes.shape))

    def confidence(self) -> Floats:
        """The winner's share of the vote."""
        top: Floats = self.votes.take(self.votes.argmax(axis=1) + row_starts(*self.votes.shape))
        return top / self._sums()

    def probabilities(self) -> Floats:
        """Each class's share of the vote: (queries, classes)."""
        shares = self.votes / self._sums()[:, None]
        if self.labels is None:
            return shares
        cells = self.labels + row_starts(len(shares), self.classes)[:, None]
        spread = totals(cells.ravel(), shares.ravel(), len(shares) * self.classes)
        return spread.reshape(-1, self.classes)

    def _sums(self) -> Floats:
        # Left to right, so that the unused columns of a block cannot change the rounding.
        return self.votes.cumsum(axis=1)[:, -1]


class Poll:
    """Each query's k nearest rows, each with one vote. A tied vote goes to the smallest class.

    `distances` is (queries, k), nearest first, and the methods take those neighbours' targets in
    the same shape. Padding for a missing neighbour has no place here.

    >>> poll = Poll(np.array([[1.0, 2.0, 4.0]]))
    >>> poll.tally(np.array([[1, 0, 0]]), classes=2).winners()
    array([0])
    >>> poll.tally(np.array([[1, 0, 0]]), classes=2, weights="distance").winners()
    array([1])
    >>> poll.mean(np.array([[7.0, 0.0, 14.0]]), weights="distance")
    array([6.])
    """

    def __init__(self, distances: Floats) -> None:
        self.queries, self.k = distances.shape
        self._distances = distances

    def tally(
        self,
        codes: Codes,
        classes: int,
        weights: Weighting = "uniform",
        class_weights: Floats | None = None,
    ) -> Tally:
        """The vote among classes 0 to `classes` - 1."""
        return next(self.tallies(codes, classes, [self.k], [weights], class_weights))

    def mean(self, values: Floats, weights: Weighting = "uniform") -> Floats:
        """The weighted mean of each query's neighbours."""
        return next(self.means(values, [self.k], [weights]))

    def tallies(
        self,
        codes: Codes,
        classes: int,
        ks: Sequence[int],
        weightings: Sequence[Weighting],
        class_weights: Floats | None = None,
    ) -> Iterator[Tally]:
        """For each weighting, the vote at each of the ascending `ks`. Each overwrites the last."""
        if classes <= 8 * max(codes.shape[1], 4):
            ballots, columns, labels = self._ballots(codes, classes)
        else:  # a column for each class would cost more than sorting the few that occur
            places, present = _places_in_order(codes)
            ballots, columns, labels = self._ballots(places, codes.shape[1])
            labels = present if labels is None else np.take_along_axis(present, labels, axis=1)
        if class_weights is not None and labels is not None:
            class_weights = class_weights[labels]
        for table, stage in self._stages(ks, weightings):
            weightless = table is not None and not table[:, 0].all()  # only from a callable
            for running in self._running(ballots, self.queries * columns, table, stage):
                votes = running.reshape(-1, columns)
                if weightless:
                    _require_votes(votes)
                yield Tally(
                    votes if class_weights is None else votes * class_weights, classes, labels
                )

    def means(
        self, values: Floats, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[Floats]:
        """For each weighting, the mean at each of the ascending `ks`."""
        sums, counts = self._addends(values)
        for table, stage in self._stages(ks, weightings, relative=True):
            numerators = self._running(sums, self.queries, table, stage)
            if table is None:
                yield from map(np.divide, numerators, map(float, stage))
            else:
                denominators = self._running(counts, self.queries, table, stage)
                yield from map(np.divide, numerators, denominators)

    def voters(self) -> NDArray[np.bool_]:
        """Which of the neighbours take part."""
        return np.ones(self._distances.shape, np.bool_)

    def row_weights(self, weights: Weighting) -> Floats:
        """The weight of one row at each neighbour's place, in the shape of `distances`."""
        table, _ = next(self._stages([self.k], [weights]))
        return np.ones(self._distances.shape) if table is None else table

    def _ranked_distances(self) -> Floats:
        """The distances of each query's k nearest rows."""
        return self._distances

    def _stages(
        self, ks: Sequence[int], weightings: Sequence[Weighting], relative: bool = False
    ) -> Iterator[tuple[Floats | None, Sequence[int]]]:
        """Tables of weights by (query, rank), each with the ks that it serves."""
        for weights in weightings:
            if weights == "uniform":
                yield None, ks
                continue
            distances = self._ranked_distances()
            # A callable may look at all of a query's neighbours, so it has to see each k's own.
            for stage in [[k] for k in ks] if callable(weights) else [ks]:
                yield weigh(distances[:, : stage[-1]], weights, relative), stage

    def _ballots(self, codes: Codes, classes: int) -> tuple[Any, int, Codes | None]:
        """What `_running` adds up for a vote, and the tally's width and labels."""
        cells = codes if self.queries == 1 else codes + row_starts(self.queries, classes)[:, None]
        return (cells, None), classes, None

    def _addends(self, values: Floats) -> tuple[Any, Any]:
        """What `_running` adds up for a mean's numerator, and for its denominator."""
        cells = np.arange(self.queries).repeat(self.k).reshape(-1, self.k)
        return (cells, values), (cells, None)

    def _running(
        self, ballots: Any, size: int, table: Floats | None, ks: Sequence[int]
    ) -> Iterator[Floats]:
        """`size` totals at each k. `ballots` is (cells, amounts), and no amounts mean ones."""
        cells, amounts = ballots
        if table is not None:
            amounts = table if amounts is None else table * amounts[:, : ks[-1]]
        done = 0
        for k in ks:
            at, added = (
                cells[:, done:k].ravel(),
                None if amounts is None else amounts[:, done:k].ravel(),
            )
            if not done:
                running = totals(at, added, size)
            else:
                np.add.at(running, at, 1.0 if added is None else added)
            done = k
            yield running


def _places_in_order(codes: Codes) -> tuple[Ids, Codes]:
    """Where each code first stands once its row is sorted, and the sorted rows."""
    order = codes.argsort(axis=1)
    present = np.take_along_axis(codes, order, axis=1)
    starts = np.arange(codes.shape[1]) * (np.diff(present, axis=1, prepend=-1) != 0)
    places = np.empty_like(order)
    np.put_along_axis(places, order, np.maximum.accumulate(starts, axis=1), axis=1)
    return places, present


def _require_votes(votes: Floats) -> None:
    if not votes.any(axis=1).all():
        raise ValueError("weights gave zero to every neighbour of some query, so no class wins")


def row_starts(rows: int, columns: int) -> Ids:
    """Where each row of a flattened table begins."""
    return np.arange(0, rows * columns, columns)


def totals(cells: Codes, amounts: Any, size: int = 0) -> Floats:
    """The sum of `amounts` in each cell, added in the order given."""
    return np.bincount(cells, amounts, size).astype(np.float64, copy=False)
