"""Votes and means in which the rows tied at the k-th distance share the remaining weight.

A *level* is all of a query's neighbours at one distance. Each level is summed before it is
weighed, so neither the order of its rows nor the names of their classes can change a result.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from knear.arrays import Floats, Ids
from knear.learn.flat import Codes, changes, since_row_began, table_of, totals
from knear.learn.poll import Poll


class Ballots(NamedTuple):
    """What each level adds to the totals, at most once to a cell, in order of the levels' ends."""

    levels: Ids
    cells: Ids
    amounts: Floats
    end: Codes  # the k from which the whole amount counts
    ties: Ids  # the ballots of levels with more than one row
    tie_starts: Codes  # the k above which some of it does


class SharedPoll(Poll):
    """A poll with shared ties. A tied vote goes to the class with the nearest member.

    Neighbours come in one list, by query and then nearest first, with every one that ties with
    a k-th. `owners` numbers their queries from 0. A neighbour stands for `counts` rows, and the
    value given for it to `mean` is the sum of theirs.

    >>> poll = SharedPoll(np.zeros(3, int), np.array([1.0, 2.0, 2.0]), np.array([1, 1, 3]), k=2)
    >>> poll.tally(np.array([0, 1, 2]), classes=3).probabilities()
    array([[0.5  , 0.125, 0.375]])
    """

    def __init__(self, owners: Ids, distances: Floats, counts: Ids, k: int) -> None:
        self.queries, self.k = int(owners[-1]) + 1, k
        self._owner_of_each, self._rows = owners, counts
        opens = changes(owners) | changes(distances)
        self._level = opens.cumsum() - 1  # of each neighbour; the rest is by level
        firsts = np.flatnonzero(opens)
        self._query, self._distance = owners.take(firsts), distances.take(firsts)
        self._size = totals(self._level, counts)
        nearer = since_row_began(self._size.cumsum() - self._size, self._query)
        # A level holds ranks start to end - 1. Capped, they fit a type that compares quickly.
        self._start = np.minimum(nearer, k).astype(np.min_scalar_type(k + 1))
        self._end = np.minimum(nearer + self._size, k + 1).astype(self._start.dtype)

    def _row_weights(self, table: Floats | None, k: int) -> Floats:
        seats = self._seats(k)
        # In units of the level that k divides, so that whole numbers stay whole.
        split, units = (seats > 0) & (seats < self._size), np.ones(self.queries)
        units[self._query[split]] = np.frexp(self._size[split])[0]
        each: Floats = seats * units.take(self._query) / self._size
        if table is not None:
            each *= self._level_weights(table)
        return np.asarray(each.take(self._level))

    def _owners(self) -> Ids:
        return self._owner_of_each

    def _seats(self, k: int) -> Codes:
        """How many of the k places each level fills."""
        seats: Codes = np.minimum(self._end, k) - np.minimum(self._start, k)
        return seats

    def _ranked_distances(self) -> Floats:
        return self._distance.repeat(self._seats(self.k)).reshape(-1, self.k)

    def _level_weights(self, table: Floats) -> Floats:
        width = table.shape[1]
        ranks = np.minimum(self._start, width - 1)
        weights: Floats = table.take(self._query * width + ranks)
        return weights

    def _ballots(self, codes: Codes, classes: int) -> tuple[Any, Codes | None]:
        levels, amounts, crowded = self._level, self._size, len(self._size) < len(codes)
        if crowded:  # add up each level's rows by class
            keys = levels * classes + codes
            order = keys.argsort(kind="stable")  # the fastest kind for keys nearly in order
            keys = keys.take(order)
            opens = changes(keys)
            amounts = totals(opens.cumsum() - 1, self._rows.take(order))
            keys = keys.compress(opens)
            levels = keys // classes
            codes = keys - levels * classes
        queries = self._query.take(levels)
        # Columns in order of first appearance put the class with the nearest member first.
        columns = _order_of_appearance(queries, codes, self.queries, classes)
        labels = table_of(codes, queries, columns, self.queries)
        cells = queries * labels.shape[1] + columns
        if crowded:
            return self._in_turn(levels, cells, amounts), labels
        return self._sizes_in_turn._replace(cells=cells.take(self._sizes_in_turn.levels)), labels

    def _addends(self, values: Floats) -> tuple[Any, Any]:
        sums, sizes = totals(self._level, values), self._sizes_in_turn
        return sizes._replace(amounts=sums.take(sizes.levels)), sizes

    @cached_property
    def _sizes_in_turn(self) -> Ballots:
        return self._in_turn(np.arange(len(self._size)), self._query, self._size)

    def _in_turn(self, levels: Ids, cells: Ids, amounts: Floats) -> Ballots:
        end = self._end.take(levels)
        order = end.argsort(kind="stable")
        levels, end = levels.take(order), end.take(order)
        start = self._start.take(levels)
        (ties,) = (end - start > 1).nonzero()
        return Ballots(levels, cells.take(order), amounts.take(order), end, ties, start.take(ties))

    def _running(
        self, ballots: Ballots, size: int, table: Floats | None, ks: Sequence[int]
    ) -> Iterator[Floats]:
        levels, cells, amounts, end, ties, tie_starts = ballots
        if table is not None:
            amounts = amounts * self._level_weights(table).take(levels)
        stops = end.searchsorted(np.array(ks, end.dtype), "right")
        settled, done = np.zeros(size), 0
        for k, stop, past in zip(ks, stops, ties.searchsorted(stops), strict=True):
            np.add.at(settled, cells[done:stop], amounts[done:stop])
            done = stop
            across = past + (tie_starts[past:] < k).nonzero()[0]  # the levels that k divides
            split = ties.take(across)
            running, at, rows = settled.copy(), cells.take(split), self._size[levels.take(split)]
            shared = amounts.take(split) * (k - tie_starts.take(across))
            # One division of whole numbers, so that equal fractions give equal votes.
            running[at] = (settled.take(at) * rows + shared) / rows
            yield running


def _order_of_appearance(queries: Ids, codes: Codes, count: int, classes: int) -> Ids:
    """For each ballot, how many classes its query met before it first met this one."""
    places, pairs = np.arange(len(codes)), queries * classes + codes
    earliest = np.full(count * classes, len(codes))
    np.minimum.at(earliest, pairs, places)
    first = earliest.take(pairs)
    columns: Ids = since_row_began((first == places).cumsum().take(first), queries)
    return columns
