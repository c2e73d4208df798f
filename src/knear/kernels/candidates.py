"""A query's candidates: gathered in any order, thinned now and then, and sorted at the end."""

from typing import NamedTuple

import numpy as np

from knear.arrays import aligned
from knear.kernels.simd.jit import inline, subroutine
from knear.kernels.simd.lowering import bit_length, popcount
from knear.kernels.simd.pack import pack
from knear.kernels.simd.sorting import (
    LAST_WORD,
    following,
    just_above,
    ordered_words,
    sample,
    sort,
    tally,
)
from knear.kernels.simd.span import Span
from knear.kernels.simd.vector import (
    LANES,
    Vector,
    bits,
    convert,
    lane_numbers,
    load,
    reinterpret,
    smallest,
    store,
    where,
)
from knear.kernels.tree.arrays import LEAF
from knear.metrics.lp import Norm

_LAST_KEY = np.iinfo(np.int64).max


class CandidateBuffer(NamedTuple):
    reduced: Span
    ids: Span
    distances: Span  # set by `rank`
    order: Span  # set by `rank`: the slots, best first
    words: Span  # a buffer for `cutoff_for`, in the memory of `order`
    id_bits: int


def candidate_buffer(candidates: int, size: int) -> CandidateBuffer:
    slots = candidates + 2 * LEAF + LANES - 1 & -LANES  # whole vectors are written
    rows = aligned((4, slots), np.int64)
    floats, halves = rows.view(np.float64), rows.view(np.int32)
    return CandidateBuffer(floats[0], halves[1], floats[2], rows[3], halves[3], size.bit_length())


@inline
def append(
    candidates: CandidateBuffer, held: int, reduced: Vector, ids: Vector, chosen: int
) -> int:
    pack(candidates.reduced, held, reduced, chosen)
    pack(candidates.ids, held, ids, chosen)
    return held + popcount(chosen)


@inline
def cutoff_for(candidates: CandidateBuffer, held: int, k: int) -> float:
    """What at least k candidates do not exceed: about the least such in a sample, or infinity."""
    words = candidates.words
    for at in range(0, held, LANES):
        store(words, at, ordered_words(load(candidates.reduced, at, LANES)))
    pivots = sample(words, held)
    enough = where(tally(words, held, pivots) >= k, pivots, LAST_WORD)
    return just_above(int(np.int64(smallest(enough))))


@inline
def keep_up_to(candidates: CandidateBuffer, held: int, cutoff: float) -> int:
    kept = 0
    for at in range(0, held, LANES):
        reduced, ids = load(candidates.reduced, at, LANES), load(candidates.ids, at, LANES)
        chosen = bits((reduced <= cutoff) & (lane_numbers(LANES) < held - at))
        kept = append(candidates, kept, reduced, ids, chosen)
    return kept


@subroutine
def rank(candidates: CandidateBuffer, norm: Norm, held: int, by_distance: bool) -> None:
    """Order the slots by (distance, id), or by id alone.

    One integer key holds a distance's leading bits, the id and the slot, so the sorting network
    moves a single array. Distances that differ only further down are put right afterwards.
    """
    distances, order = candidates.distances, candidates.order
    slot_bits = bit_length(held | (LANES - 1))
    leading = -1 << (slot_bits + candidates.id_bits) if by_distance else 0
    for at in range(0, held, LANES):
        slots = lane_numbers(LANES) + at
        finished = norm.finish(where(slots < held, load(candidates.reduced, at, LANES), 1.0))
        store(distances, at, finished)
        ids = convert(load(candidates.ids, at, LANES), np.int64)
        sizes = reinterpret(abs(finished), np.int64)  # an inner product may be negative
        keys = (where(finished < 0, 0 - sizes, sizes) & leading) | (ids << slot_bits) | slots
        store(order, at, where(slots < held, keys, _LAST_KEY))
    sort(order, (held + LANES - 1) & -LANES)
    close = 0
    for at in range(0, held, LANES):
        keys, next_keys = load(order, at, LANES), following(order, at)
        is_close = (keys & leading) == (next_keys & leading)
        close |= bits(is_close & (lane_numbers(LANES) < held - 1 - at))
        store(order, at, keys & ((1 << slot_bits) - 1))
    previous, misplaced = 0.0, False
    for at in range(held if by_distance and close else 0):
        misplaced |= distances[order[at]] < previous
        previous = distances[order[at]]
    if misplaced:
        _shell_sort(candidates, held)


@subroutine
def _shell_sort(candidates: CandidateBuffer, held: int) -> None:
    distances, ids, order = candidates.distances, candidates.ids, candidates.order
    gap = held
    while gap > 1:
        gap = (gap * 5 >> 4) | 1
        for start in range(gap, held):
            slot, at = order[start], start
            while at >= gap:
                other = order[at - gap]
                ahead = distances[other] - distances[slot]
                if ahead < 0 or (ahead == 0 and ids[other] < ids[slot]):
                    break
                order[at] = other
                at -= gap
            order[at] = slot


@subroutine
def keep_best(candidates: CandidateBuffer, norm: Norm, held: int, k: int) -> None:
    """Move the k best to the front, in order."""
    rank(candidates, norm, held, True)
    order = candidates.order
    for at in range(k):
        candidates.distances[at] = candidates.reduced[order[at]]
        order[at] = candidates.ids[order[at]]
    for at in range(k):
        candidates.reduced[at], candidates.ids[at] = candidates.distances[at], order[at]
