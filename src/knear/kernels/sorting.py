"""Sort and select with vectors, in steps that hardly branch on the data."""

from typing import Any

import numpy as np

from knear.kernels.jit import inline, subroutine
from knear.kernels.lowering import Emitter, like_first, popcount, primitive
from knear.kernels.pack import pack
from knear.kernels.span import Span
from knear.kernels.vector import (
    LANES,
    Vector,
    VectorType,
    bits,
    extreme,
    gather,
    lane_numbers,
    load,
    only,
    shuffled,
    splat,
    store,
    where,
)


def _network(*partners: int) -> Any:
    """Each stage orders lane i with lane i ^ partner."""

    @primitive(like_first, VectorType)
    def run(emit: Emitter, vector: Any) -> Any:
        for partner in partners:
            other = shuffled(emit, vector, (lane ^ partner for lane in range(LANES)))
            low, high = (extreme(emit.ir, sign, vector, other) for sign in "<>")
            sources = (lane + LANES * (lane > lane ^ partner) for lane in range(LANES))
            vector = shuffled(emit, low, sources, high)
        return vector

    return run


sort_lanes = _network(1, 3, 1, 7, 2, 1, 15, 4, 2, 1)
_sort_bitonic_lanes = _network(8, 4, 2, 1)


@primitive(like_first, VectorType)
def _mirrored(emit: Emitter, vector: Any) -> Any:
    return shuffled(emit, vector, reversed(range(LANES)))


@inline
def sample(span: Span, count: int) -> Vector:
    """Evenly spaced items of `span[:count]`; every one of them if the lanes suffice."""
    return gather(span, 0, (lane_numbers(LANES) * 2 + 1) * count >> 5)


@inline
def merge_runs(keys: Span, count: int) -> None:
    """Finish a bitonic sort of `keys[:count]`, whole vectors that are each in order."""
    run = LANES
    while run < count:
        for at in range(run, count, LANES):
            if at & run:
                mirror = at ^ (2 * run - LANES)
                low, high = load(keys, mirror, LANES), _mirrored(load(keys, at, LANES))
                store(keys, mirror, np.minimum(low, high))
                store(keys, at, _mirrored(np.maximum(low, high)))
        gap = run >> 1
        while gap >= LANES:
            for at in range(gap, count, LANES):
                if at & gap:
                    low, high = load(keys, at - gap, LANES), load(keys, at, LANES)
                    store(keys, at - gap, np.minimum(low, high))
                    store(keys, at, np.maximum(low, high))
            gap >>= 1
        for at in range(0, count, LANES):
            store(keys, at, _sort_bitonic_lanes(load(keys, at, LANES)))
        run *= 2


@inline
def tally(values: Span, count: int, pivots: Vector) -> Vector:
    """For each pivot, how many of `values[:count]` do not exceed it."""
    counts = splat(0, LANES)
    for at in range(count):
        counts = where(pivots >= values[at], counts + 1, counts)
    return counts


@subroutine
def select(values: Span, count: int, rank: int) -> tuple[float, int]:
    """The `rank`-th smallest of `values[:count]`, from 1, and its rank among its equals.

    Two pivots from a sample bracket it, and each round keeps the part that holds it.
    Overwrites `values`, and a vector beyond `count`.
    """
    infinite = only(0, load(values, 0, LANES), np.inf)
    margin = 2
    while count > LANES:
        store(values, count, infinite)
        pivots = sort_lanes(sample(values, count))
        centre = (rank - 1) * LANES // count
        low, high = pivots[max(centre - margin, 0)], pivots[min(centre + margin, LANES - 1)]
        below = up_to = 0
        for at in range(0, count, LANES):
            part = load(values, at, LANES)
            below += popcount(bits(part < low))
            up_to += popcount(bits(part <= high))
        kept = 0
        if below < rank <= up_to:
            if low == high:
                return low, rank - below
            rank -= below
            for at in range(0, count, LANES):
                part = load(values, at, LANES)
                chosen = bits((part >= low) & (part <= high))
                pack(values, kept, part, chosen)
                kept += popcount(chosen)
        else:
            above = rank > up_to
            rank -= up_to if above else 0
            for at in range(0, count, LANES):
                part = load(values, at, LANES)
                chosen = bits((part > high) & (part < np.inf)) if above else bits(part < low)
                pack(values, kept, part, chosen)
                kept += popcount(chosen)
        margin = 0 if kept == count else 2  # few distinct values: a single pivot must gain
        count = kept
    store(values, count, infinite)
    rest = sort_lanes(load(values, 0, LANES))
    value = rest[rank - 1]
    return value, rank - popcount(bits(rest < value))
