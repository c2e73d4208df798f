"""What to do with the points that a search meets.

A search calls `take` for each leaf's folds and `report` once. Between those it carries a `Reach`,
which says how far it may still look. The rest are hints. `expect` names a row that comes soon,
and `begin` shows the home leaf before `take` does. Only if a collector `shrinks` its reach are
boxes tried nearest first. One that `counts_boxes` is told how many points lie in boxes wholly
within reach, and is not shown them.
"""

from typing import NamedTuple, Protocol

import numpy as np

from knear.kernels.candidates import Candidates, append, fold_above, keep_best, keep_up_to, rank
from knear.kernels.jit import inline, record, subroutine
from knear.kernels.lowering import lowest_bit, popcount
from knear.kernels.reach import FARTHEST, Reach, admitted
from knear.kernels.sorting import ascend, just_above_kth
from knear.kernels.span import Span, after, prefetch
from knear.kernels.tree import SPARE_ID
from knear.kernels.vector import (
    LANES,
    Vector,
    bits,
    convert,
    lane_numbers,
    load,
    only,
    smallest,
    store_first,
    where,
)
from knear.metrics.lp import Norm


class Taker(Protocol):
    """The part of a collector that one query's traversal uses."""

    def shrinks(self) -> bool: ...
    def counts_boxes(self) -> bool: ...
    def begin(self, reach: Reach, folds: Vector) -> Reach: ...
    def take(self, norm: Norm, reach: Reach, folds: Vector, ids: Vector) -> Reach: ...


def spread_of(norm: Norm) -> float:
    """Folds that finish as one distance differ by less than this factor."""
    return 1 + norm.p * 2.0**-50 if norm.p < np.inf else 1.0


@record
class Closest(NamedTuple):
    """The one nearest point, kept in the reach itself."""

    distances: Span
    indices: Span
    spread: float

    def shrinks(self) -> bool:
        return True

    def counts_boxes(self) -> bool:
        return False

    def expect(self, row: int) -> None:
        prefetch(self.distances, row)
        prefetch(self.indices, row)

    def begin(self, reach: Reach, folds: Vector) -> Reach:
        return reach

    def take(self, norm: Norm, reach: Reach, folds: Vector, ids: Vector) -> Reach:
        least = smallest(folds)
        bound = min(reach.bound, least * self.spread)
        tie, last_id = reach.tie, reach.last_id
        chosen = bits(folds <= bound)
        rivals = popcount(chosen) + (least * self.spread >= tie)  # the point held may be one
        if (chosen == 0) | (rivals == 1):  # selects rather than branches, as either is common
            winner = ids[lowest_bit(chosen | 1 << (len(ids) - 1))]
            return Reach(bound, least if chosen else tie, winner if chosen else last_id, 0, 0)
        if (chosen == bits(folds == least)) & ((least == tie) | (least * self.spread < tie)):
            first = int(np.int64(smallest(only(chosen, ids, SPARE_ID))))  # of exact ties
            return Reach(bound, least, min(first, last_id) if least == tie else first, 0, 0)
        while chosen:
            lane = lowest_bit(chosen)
            distance, best = norm.finish(folds[lane]), norm.finish(tie)
            if (distance < best) | ((distance == best) & (ids[lane] < last_id)):
                tie, last_id = folds[lane], ids[lane]
            chosen &= (chosen - 1) & admitted(Reach(bound, tie, last_id, 0, 0), folds, ids)
        return Reach(bound, tie, last_id, 0, 0)

    def report(self, norm: Norm, reach: Reach, row: int) -> None:
        self.distances[row], self.indices[row] = norm.finish(reach.tie), reach.last_id


@record
class Several(NamedTuple):
    """The k nearest points."""

    distances: Span
    indices: Span
    spread: float
    k: int
    slack: int  # how many candidates may gather between two tightenings
    candidates: Candidates

    def shrinks(self) -> bool:
        return True

    def counts_boxes(self) -> bool:
        return False

    def expect(self, row: int) -> None:
        for at in range(0, min(self.k + 7, 32), 8):
            prefetch(self.distances, row * self.k + at)
            prefetch(self.indices, row * self.k + at)

    def begin(self, reach: Reach, folds: Vector) -> Reach:
        if self.k > LANES:
            return reach
        bound = min(reach.bound, just_above_kth(folds, self.k) * self.spread)
        return Reach(bound, reach.tie, reach.last_id, 0, self.slack if bound < FARTHEST else 0)

    def take(self, norm: Norm, reach: Reach, folds: Vector, ids: Vector) -> Reach:
        held = append(self.candidates, reach.held, folds, ids, admitted(reach, folds, ids))
        reach = Reach(reach.bound, reach.tie, reach.last_id, held, reach.limit)
        if held >= self.k + reach.limit:
            return _tightened(self, norm, reach)
        return reach

    def report(self, norm: Norm, reach: Reach, row: int) -> None:
        candidates = self.candidates
        rank(candidates, norm, reach.held, True)
        distances, indices = after(self.distances, row * self.k), after(self.indices, row * self.k)
        found = min(reach.held, self.k)
        _write(candidates, found, distances, indices)
        for at in range(found, self.k):
            distances[at], indices[at] = np.inf, reach.last_id


@subroutine
def _tightened(several: Several, norm: Norm, reach: Reach) -> Reach:
    """Lower the bound cheaply, and sort only if ties keep too many candidates within it."""
    candidates, k = several.candidates, several.k
    bound = min(reach.bound, fold_above(candidates, reach.held, k) * several.spread)
    held = keep_up_to(candidates, reach.held, bound)
    if held < k + several.slack:
        return Reach(bound, reach.tie, reach.last_id, held, several.slack + (held - k >> 1))
    keep_best(candidates, norm, held, k)
    tie = candidates.folds[k - 1]
    bound = min(bound, tie * several.spread)
    return Reach(bound, tie, candidates.ids[k - 1], k, several.slack)


@inline
def _write(candidates: Candidates, count: int, distances: Span, indices: Span) -> None:
    for at in range(count):
        slot = candidates.order[at]
        distances[at], indices[at] = candidates.distances[slot], candidates.ids[slot]


@record
class Ball(NamedTuple):
    """Every point within reach, written where an earlier count made room for it.

    If rows are reported in order, no count is needed: each moves the next offset to its own end.
    """

    offsets: Span
    by_distance: bool
    indices: Span
    distances: Span
    most: int  # the candidates' room; a ball that holds more is cut short
    candidates: Candidates

    def shrinks(self) -> bool:
        return False

    def counts_boxes(self) -> bool:
        return False

    def expect(self, row: int) -> None:
        prefetch(self.offsets, row)

    def begin(self, reach: Reach, folds: Vector) -> Reach:
        return reach

    def take(self, norm: Norm, reach: Reach, folds: Vector, ids: Vector) -> Reach:
        held = append(self.candidates, reach.held, folds, ids, bits(folds <= reach.bound))
        return Reach(reach.bound, reach.tie, reach.last_id, min(held, self.most), 0)

    def report(self, norm: Norm, reach: Reach, row: int) -> None:
        candidates, start = self.candidates, self.offsets[row]
        distances, indices = after(self.distances, start), after(self.indices, start)
        found = min(reach.held, len(indices))
        self.offsets[row + 1] = start + found
        if self.by_distance or not ascend(candidates.ids, found):
            rank(candidates, norm, reach.held, self.by_distance)
            _write(candidates, found, distances, indices)
            return
        for at in range(0, found, LANES):
            folds = where(lane_numbers(LANES) < found - at, load(candidates.folds, at, LANES), 1.0)
            store_first(distances, at, norm.finish(folds), found - at)
            store_first(indices, at, convert(load(candidates.ids, at, LANES), np.int64), found - at)


@record
class Count(NamedTuple):
    """How many points lie within reach."""

    counts: Span

    def shrinks(self) -> bool:
        return False

    def counts_boxes(self) -> bool:
        return True

    def expect(self, row: int) -> None:
        prefetch(self.counts, row)

    def begin(self, reach: Reach, folds: Vector) -> Reach:
        return reach

    def take(self, norm: Norm, reach: Reach, folds: Vector, ids: Vector) -> Reach:
        held = reach.held + popcount(bits(folds <= reach.bound))
        return Reach(reach.bound, reach.tie, reach.last_id, held, 0)

    def report(self, norm: Norm, reach: Reach, row: int) -> None:
        self.counts[row] = reach.held


Collector = Closest | Several | Ball | Count
