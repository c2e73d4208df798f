"""Votes and means over exactly k neighbours, for one k or for many at once.

Totals grow in the order of the neighbours, so the vote at each k of a sweep has the same bits as
a vote taken at that k alone.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from knear.arrays import Floats, Ids
from knear.learn.flat import Codes, changes, since_row_began, table_of, totals
from knear.learn.tally import Tally
from knear.learn.weights import Weighting, weigh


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

    _rows: Any = 1  # how many each neighbour stands for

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
        if classes * self.queries <= 8 * max(codes.size, 4 * self.queries):
            ballots, labels = self._ballots(codes, classes)
        else:  # a column for each class would cost more than sorting the few that occur
            places, present = self._classes_present(codes, classes)
            ballots, labels = self._ballots(places, present.shape[1])
            labels = present if labels is None else np.take_along_axis(present, labels, axis=1)
        columns = classes if labels is None else labels.shape[1]
        if class_weights is not None and labels is not None:
            class_weights = class_weights[labels]
        for weights in weightings:
            for table, stage in self._stages(ks, weights):
                for running in self._running(ballots, self.queries * columns, table, stage):
                    votes = running.reshape(-1, columns)
                    if callable(weights) and not (votes > 0).any(axis=1).all():
                        raise ValueError("weights gave no class a positive vote for some query")
                    if class_weights is not None:
                        votes = votes * class_weights
                    yield Tally(votes, classes, labels)

    def means(
        self, values: Floats, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[Floats]:
        """For each weighting, the mean at each of the ascending `ks`."""
        sums, counts = self._addends(values)
        for weights in weightings:
            for table, stage in self._stages(ks, weights, relative=True):
                numerators = self._running(sums, self.queries, table, stage)
                if table is None:
                    yield from map(np.divide, numerators, stage)
                else:
                    denominators = self._running(counts, self.queries, table, stage)
                    yield from map(np.divide, numerators, denominators)

    def means_of_rows(
        self, values: Floats, ids: Ids, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[Floats]:
        """`means` of all columns of `values[ids]` at once, by a product that gathers no copy."""
        from scipy.sparse import csr_array

        owners = np.broadcast_to(self._owners(), ids.shape).ravel()
        for weights in weightings:
            for table, stage in self._stages(ks, weights, relative=True):
                for k in stage:
                    each = self._row_weights(table, k)
                    heard = np.flatnonzero(each)
                    offsets = np.append(0, np.bincount(owners[heard], None, self.queries).cumsum())
                    parts = each.take(heard), ids.take(heard), offsets
                    means = csr_array(parts, (self.queries, len(values))) @ values
                    means /= totals(owners, (each * self._rows).ravel())[:, None]
                    yield means

    def row_weights(self, weights: Weighting) -> Floats:
        """The relative weight of one row at each neighbour's place, in the shape of `distances`."""
        table, _ = next(self._stages([self.k], weights))
        return self._row_weights(table, self.k)

    def _row_weights(self, table: Floats | None, k: int) -> Floats:
        each = np.zeros(self._distances.shape)
        each[:, :k] = 1 if table is None else table[:, :k]
        return each

    def _owners(self) -> Ids:
        """Each neighbour's query, to be broadcast against `distances`."""
        return np.arange(self.queries)[:, None]

    def _ranked_distances(self) -> Floats:
        """The distances of each query's k nearest rows."""
        return self._distances

    def _stages(
        self, ks: Sequence[int], weights: Weighting, relative: bool = False
    ) -> Iterator[tuple[Floats | None, Sequence[int]]]:
        """Tables of weights by (query, rank), or None for ones, each with the ks that it serves."""
        if weights == "uniform":
            yield None, ks
            return
        distances = self._ranked_distances()
        # A callable may look at all of a query's neighbours, so it has to see each k's own.
        for stage in [[k] for k in ks] if callable(weights) else [ks]:
            yield weigh(distances[:, : stage[-1]], weights, relative), stage

    def _classes_present(self, codes: Codes, classes: int) -> tuple[Ids, Ids]:
        """Each code's place among its query's classes, and a row of those classes for each."""
        keys = (self._owners() * classes + codes).ravel()
        order = keys.argsort()
        keys = keys.take(order)
        queries, places = keys // classes, np.empty_like(order)
        columns = places[order] = since_row_began(changes(keys).cumsum(), queries)
        present = table_of(keys - queries * classes, queries, columns, self.queries)
        return places.reshape(codes.shape), present

    def _ballots(self, codes: Codes, classes: int) -> tuple[Any, Codes | None]:
        """What `_running` adds up for a vote, and the tally's labels."""
        return (self._owners() * classes + codes, None), None

    def _addends(self, values: Floats) -> tuple[Any, Any]:
        """What `_running` adds up for a mean's numerator, and for its denominator."""
        cells = self._owners().repeat(values.shape[1], axis=1)
        return (cells, values), (cells, None)

    def _running(
        self, ballots: Any, size: int, table: Floats | None, ks: Sequence[int]
    ) -> Iterator[Floats]:
        """`size` totals at each k. `ballots` is (cells, amounts), and no amounts mean ones."""
        cells, amounts = ballots
        if table is not None:
            amounts = table if amounts is None else table * amounts[:, : ks[-1]]
        for done, k in zip([0, *ks], ks, strict=False):
            at = cells[:, done:k].ravel()
            added = None if amounts is None else amounts[:, done:k].ravel()
            if done == 0:
                running = totals(at, added, size)
            else:
                np.add.at(running, at, 1.0 if added is None else added)
            yield running
