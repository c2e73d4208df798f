"""The neighbours of many queries in one flat list, whichever search found them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Flags, Floats, Ids

Targets = NDArray[np.number]  # class codes or values: (rows,) or (rows, outputs)


class Entries(NamedTuple):
    """What each searched point stands for: one training row, or several equal ones."""

    targets: Targets  # its class, or the sum of its rows' values, each times the row's weight
    mass: Floats | None = None  # the sum of its rows' weights; None for ones
    counts: Ids | None = None  # how many of the k places its rows fill; None for ones
    rows: Ids | None = None  # one of its rows; None if entry i is row i

    def take(self, ids: Ids) -> "Entries":
        mass = None if self.mass is None else self.mass.take(ids)
        counts = None if self.counts is None else self.counts.take(ids)
        rows = ids if self.rows is None else self.rows.take(ids)
        return Entries(self.targets.take(ids, axis=0), mass, counts, rows)


class VoteStep(NamedTuple):
    """What changes in a vote as k grows to one of a list of values."""

    added: slice | Ids  # the neighbours that now count in full
    tied: Ids | None = None  # those that have just joined a tie that k divides
    factors: tuple[Floats, Floats, Floats] | None = None  # for each query: see `Neighbors.steps`


@dataclass
class Neighbors:
    """Query i's neighbours are at `offsets[i]:offsets[i + 1]`, nearest first. It has at least one.

    With `share_ties`, every neighbour that ties with the k-th row is listed, and those divide the
    places that the nearer ones leave.

    >>> values = Entries(np.array([7.0, 0.0, 14.0]))
    >>> found = Neighbors.from_table(np.array([[1.0, 2.0, 4.0]]), np.array([[2, 0, 1]]), values)
    >>> found.nearest(2).targets
    array([14.,  7.])
    """

    offsets: Ids
    ids: Ids  # places in `entries`
    distances: Floats
    entries: Entries
    k: int | None = None  # None for all that lie within a radius
    share_ties: bool = False
    wider: "Neighbors | None" = field(default=None, repr=False)  # the search that this was cut from
    _steps: dict[tuple[int, ...], list[VoteStep]] = field(
        default_factory=dict, init=False, repr=False
    )

    @classmethod
    def from_table(cls, distances: Floats, ids: Ids, entries: Entries) -> Self:
        """From the (queries, k) arrays of `Index.nearest`, which must hold no padding."""
        k = ids.shape[1]
        return cls(np.arange(0, ids.size + 1, k), ids.ravel(), distances.ravel(), entries, k)

    @property
    def queries(self) -> int:
        """How many there are."""
        return len(self.offsets) - 1

    @cached_property
    def sizes(self) -> Ids:
        """How many neighbours each query has."""
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def owners(self) -> Ids:
        """Each neighbour's query, from 0."""
        return np.arange(self.queries).repeat(self.sizes)

    @property
    def rows(self) -> Ids:
        """Each neighbour's training row, or any one of the equal rows that it stands for."""
        return self.ids if self.entries.rows is None else self.entries.rows.take(self.ids)

    @cached_property
    def mass(self) -> Floats | None:
        """The total weight of each neighbour's rows. None for ones."""
        return None if self.entries.mass is None else self.entries.mass.take(self.ids)

    @cached_property
    def counts(self) -> Ids:
        """How many rows each neighbour stands for."""
        counts = self.entries.counts
        return np.ones(len(self.ids), np.int64) if counts is None else counts.take(self.ids)

    @property
    def targets(self) -> Targets:
        """Each neighbour's class, or the weighted mean of its rows' values."""
        targets = self.entries.targets.take(self.ids, axis=0)
        return (
            (targets.T / self.mass).T if are_values(targets) and self.mass is not None else targets
        )

    def of_nearest(self, values: Floats) -> Floats:
        """For each neighbour, the one of `values` that belongs to its query's nearest."""
        return values.take(self.offsets[:-1]).repeat(self.sizes)

    def nearest(self, k: int) -> "Neighbors":
        """What a search for a smaller `k` would have found."""
        if k == self.k:
            return self
        (kept,) = (self.spans[0] < k).nonzero()
        offsets, distances = kept.searchsorted(self.offsets), self.distances.take(kept)
        return Neighbors(
            offsets, self.ids.take(kept), distances, self.entries, k, self.share_ties, self
        )

    def next_distances(self) -> Floats:
        """Each query's distance to its (k + 1)-th row, or to the last that was found."""
        found = self.wider or self
        return np.asarray(found.distances.take(found._holding(np.array([(self.k or 0) + 1]))[0]))

    @cached_property
    def ranks(self) -> Ids:
        """How many rows are listed before each neighbour, for its query."""
        is_single = self.entries.counts is None
        before = np.arange(len(self.ids)) if is_single else self.counts.cumsum() - self.counts
        return before - before.take(self.offsets[:-1]).repeat(self.sizes)

    @cached_property
    def spans(self) -> tuple[Ids, Ids]:
        """The ranks from which and up to which each neighbour lies, with any that share its tie."""
        if not self.share_ties:
            return self.ranks, self.ranks + self.counts
        opens = changes(self.distances)
        opens[self.offsets[:-1]] = True
        tie, closes = opens.cumsum() - 1, np.append(opens[1:], True)
        starts, ends = self.ranks.compress(opens), (self.ranks + self.counts).compress(closes)
        return starts.take(tie), ends.take(tie)

    def steps(self, ks: tuple[int, ...]) -> list[VoteStep]:
        """How to add up the votes at all of the ascending `ks` in one pass. The last is `k`.

        If t rows tie for the last m places, each has m/t of a vote. To keep whole numbers whole,
        the nearer rows count t times and the tied ones m times. A step's `factors` are t, m, and 1
        if that tie goes on from the step before. A power of two scales t and m to at most 1.
        """
        rows = len(self.ids) if self.entries.counts is None else self.counts.sum()
        if self.k is None or (len(ks) == 1 and rows == self.k * self.queries):
            return [VoteStep(slice(None))]
        if ks not in self._steps:
            self._steps[ks] = self._plan(np.array(ks))
        return self._steps[ks]

    def _plan(self, ks: Ids) -> list[VoteStep]:
        if len(ks) == self.k and self.entries.counts is None and not self.share_ties:
            return [VoteStep(slice(rank, None, self.k)) for rank in range(self.k)]
        starts, ends = self.spans
        step_of = ks.searchsorted(np.arange(ks[-1] + 2)).astype(np.min_scalar_type(len(ks)))
        joins, completes = step_of.take(starts + 1), step_of.take(ends, mode="clip")
        added = _by_step(completes, len(ks))
        (divided,) = (joins < completes).nonzero()
        if not len(divided):
            return list(map(VoteStep, added))
        tied = map(divided.take, _by_step(joins.take(divided), len(ks)))
        last, each_k = self._holding(ks), ks[:, None]
        start, end = starts.take(last), ends.take(last)  # of the tie that holds each k-th row
        is_divided = end > each_k
        rows, exponents = np.frexp(end - start)
        places = np.ldexp((each_k - start) * is_divided, -exponents)
        goes_on = is_divided & (start < np.append(0, ks[:-1])[:, None])
        return list(
            map(
                VoteStep,
                added,
                tied,
                zip(np.where(is_divided, rows, 1), places, goes_on * 1.0, strict=True),
            )
        )

    def _holding(self, numbers: Ids) -> Ids:
        """For each n and each query, the neighbour that holds its n-th row, or else its last."""
        ends = self.counts.cumsum()
        before = (ends - self.counts).take(self.offsets[:-1])
        holders = np.ascontiguousarray(ends.searchsorted(before[:, None] + numbers).T)
        return holders.clip(max=self.offsets[1:] - 1)


def _by_step(steps: NDArray[np.integer], count: int) -> list[Ids]:
    """For each of `count` steps, where it occurs."""
    order = steps.argsort(kind="stable")
    stops = steps.take(order).searchsorted(np.arange(count, dtype=steps.dtype), "right").tolist()
    return [order[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]


def are_values(targets: NDArray[np.generic]) -> bool:
    """Whether these are values to average, as opposed to codes of classes."""
    return targets.dtype.kind == "f"


def changes(values: NDArray[np.number]) -> Flags:
    """Marks the first value, and each that differs from the one before."""
    marks = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=marks[1:])
    return marks


def totals(cells: Ids, amounts: Floats | Ids | None, size: int = 0) -> Floats:
    """The sum of the rows of `amounts` in each cell, in the order given. None stands for ones."""
    if amounts is not None and amounts.ndim == 2:
        return np.stack([totals(cells, column, size) for column in amounts.T], axis=1)
    return np.bincount(cells, amounts, size).astype(np.float64, copy=False)
