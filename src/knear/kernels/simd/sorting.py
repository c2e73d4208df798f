"""Sort and select with vectors, in steps that hardly branch on the data."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from knear.kernels.simd.gathers import gather
from knear.kernels.simd.jit import inline, subroutine
from knear.kernels.simd.lowering import I32, Emitter, like_first, popcount, primitive
from knear.kernels.simd.pack import pack
from knear.kernels.simd.span import Span
from knear.kernels.simd.vector import (
    LANES,
    Vector,
    VectorType,
    bits,
    lane_numbers,
    load,
    only,
    reinterpret,
    shuffled,
    splat,
    store,
    suffix,
    where,
)

LAST_WORD = 2**31 - 1
_LEAST_NORMAL, _INFINITY = 1 << 20, 0x7FF << 20  # as leading words


def _extreme(emit: Emitter, name: str, left: Any, right: Any) -> Any:
    """By name, or without AVX-512 LLVM would shuffle the comparisons' masks, at thrice the cost."""
    if isinstance(left.type.element, ir.IntType):
        return emit.intrinsic(f"llvm.s{name}.{suffix(left.type)}", left.type, [left, right])
    call = emit.intrinsic(f"llvm.{name}num.{suffix(left.type)}", left.type, [left, right])
    call.fastmath.add("nnan")
    return call


def _network(*partners: int) -> Any:
    """Each stage orders lane i with lane i ^ partner."""

    @primitive(like_first, VectorType)
    def run(emit: Emitter, vector: Any) -> Any:
        for partner in partners:
            other = shuffled(emit, vector, (lane ^ partner for lane in range(LANES)))
            low, high = (_extreme(emit, name, vector, other) for name in ("min", "max"))
            sources = (lane + LANES * (lane > lane ^ partner) for lane in range(LANES))
            vector = shuffled(emit, low, sources, high)
        return vector

    return run


sort_lanes = _network(1, 3, 1, 7, 2, 1, 15, 4, 2, 1)
_sort_bitonic_lanes = _network(8, 4, 2, 1)


@primitive(like_first, VectorType)
def _mirrored(emit: Emitter, vector: Any) -> Any:
    return shuffled(emit, vector, reversed(range(LANES)))


@primitive(like_first, VectorType, VectorType)
def _shifted(emit: Emitter, vector: Any, after: Any) -> Any:
    return shuffled(emit, vector, range(1, LANES + 1), after)


@inline
def following(span: Span, at: int) -> Vector:
    """`load` at `at + 1`, which would stall on vectors that were just stored."""
    return _shifted(load(span, at, LANES), load(span, at + LANES, LANES))


@primitive(lambda _, __: VectorType(types.int32, LANES), VectorType, types.IntegerLiteral)
def leading_words(emit: Emitter, floats: Any, _first: Any) -> Any:
    """The upper halves of LANES float64 lanes, which keep the order of non-negative values."""
    words = emit.ir.bitcast(floats, ir.VectorType(I32, 2 * floats.type.count))
    first = emit.types[1].literal_value
    return shuffled(emit, words, range(2 * first + 1, 2 * (first + LANES), 2))


@inline
def just_above_kth(reduced: Vector, k: int) -> float:
    """A little more than the k-th least of two vectors' worth of values, none negative."""
    first = sort_lanes(leading_words(reduced, 0))
    second = _mirrored(sort_lanes(leading_words(reduced, LANES)))
    half = np.minimum(first, second) if k <= LANES else np.maximum(first, second)
    return just_above(_sort_bitonic_lanes(half)[k - 1 & LANES - 1])


@inline
def ordered_words(values: Vector) -> Vector:
    """`leading_words`, turned so that negative values keep their order too."""
    words = leading_words(values, 0)
    return words ^ (words >> 31 & LAST_WORD)


@inline
def just_above(word: int) -> float:
    """At least every value with this ordered word, and no subnormal, which would be slow."""
    above = min(max(word + 1, _LEAST_NORMAL), _INFINITY) << 32
    return float(reinterpret(above if word >= 0 else (word ^ LAST_WORD) << 32, np.float64))


@inline
def sample(span: Span, count: int) -> Vector:
    """Evenly spaced items of `span[:count]`; every one of them if the lanes suffice."""
    return gather(span, 0, (lane_numbers(LANES) * 2 + 1) * count >> 5)


@inline
def sort(keys: Span, count: int) -> None:
    """Sort `keys[:count]`, whole vectors of integers. Copies of a point come sorted already."""
    if count > LANES and ascend(keys, count):
        return
    for at in range(0, count, LANES):
        store(keys, at, sort_lanes(load(keys, at, LANES)))
    _merge_runs(keys, count)


@inline
def ascend(keys: Span, count: int) -> bool:
    """Whether `keys[:count]`, whole vectors, are in order. Reads one more vector."""
    for at in range(0, count, LANES):
        falls = load(keys, at, LANES) > following(keys, at)
        if bits(falls & (lane_numbers(LANES) < count - 1 - at)):
            return False
    return True


@inline
def _merge_runs(keys: Span, count: int) -> None:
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
def tally(words: Span, count: int, pivots: Vector) -> Vector:
    """For each pivot, how many of `words[:count]` do not exceed it. Overwrites a vector beyond."""
    store(words, count, splat(np.int32(LAST_WORD), LANES))
    even = odd = splat(np.int32(0), LANES)  # in turns, since each addition waits for the last
    for at in range(0, count, 4):
        even = where(pivots >= words[at], even + 1, even)
        odd = where(pivots >= words[at + 1], odd + 1, odd)
        even = where(pivots >= words[at + 2], even + 1, even)
        odd = where(pivots >= words[at + 3], odd + 1, odd)
    return even + odd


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
