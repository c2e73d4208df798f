"""What to do with the points that a search meets.

A search calls `take` with each leaf's reduced distances, and `report` once. Between those it
carries a `Bound`, which says how far it may still look. `Top1` and `preview` need the ids of
the points that may answer to ascend within each vector.

The rest are hints, and all but the first two serve the tree alone.

expect        names a row that comes soon
begin         takes a first bound from the distances of a leaf's worth of points, none negative
preview       shows the home leaf ahead of the query's turn, when only the bound may change
is_loose      whether that bound is likely to shrink by much, so that it should not be kept fixed
resume        shows the home leaf again, in the query's turn
shrinks       whether boxes should be tried nearest first
counts_boxes  whether to count the points of boxes wholly within the bound, and not show them
pairs_up      whether to show only the points after the excluded one
is_full       whether the search must return
"""

from collections import namedtuple

import numpy as np

from knear.kernels.bound import FARTHEST, Bound, admitted
from knear.kernels.candidates import (
    CandidateBuffer,
    append,
    cutoff_for,
    keep_best,
    keep_up_to,
    rank,
)
from knear.kernels.simd.jit import inline, subroutine
from knear.kernels.simd.lowering import lowest_bit, popcount
from knear.kernels.simd.sorting import just_above_kth
from knear.kernels.simd.span import Span, after, prefetch
from knear.kernels.simd.vector import (
    Vector,
    bits,
    largest,
    smallest,
)
from knear.kernels.tree.arrays import LEAF
from knear.metrics.lp import Norm

_NEARLY_ZERO = 1e-300  # above the bound that `begin` takes from k zeros


class Collector:
    """Kernels take named tuples, so each subclass is one as well."""

    def shrinks(self) -> bool:
        return False

    def counts_boxes(self) -> bool:
        return False

    def pairs_up(self) -> bool:
        return False

    def is_full(self) -> bool:
        return False

    def expect(self, row: int) -> None:
        pass

    def begin(self, bound: Bound, reduced: Vector) -> Bound:
        return bound

    def preview(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        return bound

    def is_loose(self, bound: Bound, reduced: Vector) -> bool:
        return False

    def resume(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        return self.take(norm, bound, reduced, ids)

    def take(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        raise NotImplementedError

    def report(self, norm: Norm, bound: Bound, row: int) -> None:
        pass


def spread_of(norm: Norm) -> float:
    """Reduced distances that finish as one distance differ by less than this factor."""
    return 1 + norm.p * 2.0**-50 if norm.p < np.inf else 1.0


class Top1(Collector, namedtuple("Top1", "distances indices spread")):
    """The one nearest point, kept in the bound itself."""

    def shrinks(self) -> bool:
        return True

    def expect(self, row: int) -> None:
        prefetch(self.distances, row)
        prefetch(self.indices, row)

    def preview(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        return self.take(norm, bound, reduced, ids)

    def is_loose(self, bound: Bound, reduced: Vector) -> bool:
        """A query that is about as far from all of its home leaf often has a far nearer point."""
        return 2 * bound.cutoff > largest(reduced)

    def resume(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        return bound

    def take(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        least = smallest(reduced)
        cutoff = min(bound.cutoff, least * self.spread)
        tie, last_id = bound.tie, bound.last_id
        chosen, lowest = bits(reduced <= cutoff), bits(reduced == least)
        is_close = (least < tie) & (least * self.spread >= tie) | (least > tie) & (least <= cutoff)
        if (chosen & ~lowest == 0) & ~is_close:  # any ties are exact
            first = ids[lowest_bit(lowest)]
            wins = (least <= cutoff) & ((least < tie) | (first < last_id))
            return Bound(cutoff, least if wins else tie, first if wins else last_id, 0, 0)
        while chosen:
            lane = lowest_bit(chosen)
            distance, best = norm.finish(reduced[lane]), norm.finish(tie)
            if (distance < best) | ((distance == best) & (ids[lane] < last_id)):
                tie, last_id = reduced[lane], ids[lane]
            chosen &= (chosen - 1) & admitted(Bound(cutoff, tie, last_id, 0, 0), reduced, ids)
        return Bound(cutoff, tie, last_id, 0, 0)

    def report(self, norm: Norm, bound: Bound, row: int) -> None:
        self.distances[row], self.indices[row] = norm.finish(bound.tie), bound.last_id


class TopK(Collector, namedtuple("TopK", "distances indices spread k slack candidates")):
    """The k nearest points. Up to `slack` more candidates may gather between two tightenings."""

    def shrinks(self) -> bool:
        return True

    def expect(self, row: int) -> None:
        for at in range(0, min(self.k + 7, 128), 8):
            prefetch(self.distances, row * self.k + at)
            prefetch(self.indices, row * self.k + at)

    def begin(self, bound: Bound, reduced: Vector) -> Bound:
        if self.k > LEAF:
            return bound
        cutoff = min(bound.cutoff, just_above_kth(reduced, self.k) * self.spread)
        return Bound(cutoff, bound.tie, bound.last_id, 0, self.slack if cutoff < FARTHEST else 0)

    def preview(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        """A leaf with k copies of the query rules out all copies of higher ids."""
        copies = bits(reduced == 0.0) if bound.cutoff < _NEARLY_ZERO else 0
        if popcount(copies) < self.k:
            return bound
        for _ in range(self.k - 1):
            copies &= copies - 1
        beyond = ids[lowest_bit(copies)] + 1  # the k-th copy itself is still to be taken
        return Bound(bound.cutoff, 0.0, beyond, 0, bound.limit)

    def take(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        chosen = bits(reduced <= bound.cutoff)
        if bound.tie < np.inf:  # seldom, and the test of ids is as costly again
            chosen = admitted(bound, reduced, ids)
        held = append(self.candidates, bound.held, reduced, ids, chosen)
        bound = Bound(bound.cutoff, bound.tie, bound.last_id, held, bound.limit)
        if held >= self.k + bound.limit:
            return _tightened(self, norm, bound)
        return bound

    def report(self, norm: Norm, bound: Bound, row: int) -> None:
        candidates = self.candidates
        rank(candidates, norm, bound.held, True)
        distances, indices = after(self.distances, row * self.k), after(self.indices, row * self.k)
        found = min(bound.held, self.k)
        _write(candidates, found, distances, indices)
        for at in range(found, self.k):
            distances[at], indices[at] = np.inf, bound.last_id


@subroutine
def _tightened(top: TopK, norm: Norm, bound: Bound) -> Bound:
    """Lower the bound cheaply, and sort only if ties keep too many candidates within it."""
    candidates, k = top.candidates, top.k
    cutoff = min(bound.cutoff, cutoff_for(candidates, bound.held, k) * top.spread)
    held = keep_up_to(candidates, bound.held, cutoff)
    if held < k + top.slack:
        return Bound(cutoff, bound.tie, bound.last_id, held, top.slack + (held - k >> 1))
    keep_best(candidates, norm, held, k)
    tie = candidates.reduced[k - 1]
    cutoff = min(cutoff, tie * top.spread)
    return Bound(cutoff, tie, candidates.ids[k - 1], k, top.slack)


@inline
def _write(candidates: CandidateBuffer, count: int, distances: Span, indices: Span) -> None:
    for at in range(count):
        slot = candidates.order[at]
        distances[at], indices[at] = candidates.distances[slot], candidates.ids[slot]


class Ball(Collector, namedtuple("Ball", "offsets by_distance indices distances most candidates")):
    """Every point within the bound, written where an earlier count made room for it.

    If rows are reported in order, no count is needed: each moves the next offset to its own end.
    The candidates' buffer holds `most`, and a ball of more is cut short.
    """

    def expect(self, row: int) -> None:
        for at in 0, 8:
            prefetch(self.distances, self.offsets[row] + at)
            prefetch(self.indices, self.offsets[row] + at)

    def take(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        held = append(self.candidates, bound.held, reduced, ids, bits(reduced <= bound.cutoff))
        return Bound(bound.cutoff, bound.tie, bound.last_id, min(held, self.most), 0)

    def report(self, norm: Norm, bound: Bound, row: int) -> None:
        candidates, start = self.candidates, self.offsets[row]
        distances, indices = after(self.distances, start), after(self.indices, start)
        found = min(bound.held, len(indices))
        self.offsets[row + 1] = start + found
        rank(candidates, norm, bound.held, self.by_distance)
        _write(candidates, found, distances, indices)


class Count(Collector, namedtuple("Count", "counts")):
    """How many points lie within the bound."""

    def counts_boxes(self) -> bool:
        return True

    def take(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        held = bound.held + popcount(bits(reduced <= bound.cutoff))
        return Bound(bound.cutoff, bound.tie, bound.last_id, held, 0)

    def report(self, norm: Norm, bound: Bound, row: int) -> None:
        self.counts[row] = bound.held
