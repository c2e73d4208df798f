"""Cheap stand-ins for the points, with proven limits on the true distance.

Points and queries are centred and scaled, then coded in 32-bit words. A prefilter combines the
words of a leaf and a query into a total. From that it can tell which points may lie within a
radius (`near`), and between which limits their distances lie (`limits`).
"""

from typing import NamedTuple

import numpy as np

from knear.kernels.simd.dots import BYTE_OFFSET, add_dots, as_words
from knear.kernels.simd.jit import inline
from knear.kernels.simd.span import Span
from knear.kernels.simd.vector import (
    LANES,
    Vector,
    bits,
    convert,
    largest,
    load,
    multiply_add,
    reinterpret,
    splat,
    summed,
)
from knear.kernels.tree.arrays import LEAF
from knear.metrics.lp import Norm

HUGE = 1e15  # a row this far out is always measured, as its square could overflow float32
TINY = 1e-15  # covers whatever float32 loses to underflow
ROUNDING = 2.0**-20  # covers a handful of float32 roundings of 2**-24 each
_LONGEST_CODE = 45_000.0  # a dot product of two such codes, once rounded, still fits int32
_ROUNDER = 1.5 * 2.0**52


class Codes(NamedTuple):
    """Coded rows. A row's words lie `lanes` apart, in groups of `lanes` rows."""

    words: Span
    lanes: int
    steps: Span  # what one unit of the row's code stands for
    squares: Span  # the coded row's squared length
    errors: Span  # at least its distance from the true row
    sums: Span  # of its code


class DotPrefilter(NamedTuple):
    """For Euclidean distance: |q − x| is within e(q) + e(x) of the distance between their codes.

    Each row has a step and an error of its own, so an outlier loosens no other row's limits.
    """

    code_bits: int
    words: int
    longest: float = np.inf  # of the coded points but outliers; unknown while they are coded

    def encode(self, row: Span, codes: Codes, slot: int, words: Span, is_point: bool) -> None:
        peaks = squares = splat(0.0, LANES)
        for at in range(0, len(row), LANES):
            values = load(row, at, LANES)
            peaks, squares = np.maximum(peaks, abs(values)), squares + values * values
        top = (1 << (self.code_bits - 1)) - 1
        length = np.sqrt(summed(squares))
        step = np.float32(max(largest(peaks) / top, length / _LONGEST_CODE, TINY))
        inverse = 1 / np.float64(step) if length < HUGE else 0.0
        squares = errors = sums = splat(0.0, LANES)
        offset = BYTE_OFFSET * (is_point and self.code_bits == 8)
        for at in range(0, len(row), LANES):
            values = load(row, at, LANES)
            shifted = values * inverse + _ROUNDER  # the nearest integer is in its low bits
            code = shifted - _ROUNDER
            lost = values - code * step
            squares, errors, sums = squares + code * code, errors + lost * lost, sums + code
            packed = as_words(reinterpret(shifted, np.int64) + offset, self.code_bits)
            first = at * self.code_bits >> 5
            for word in range(len(packed)):
                if first + word < self.words:
                    words[(first + word) * codes.lanes] = packed[word]
        square, error = summed(squares) * step * step, np.sqrt(summed(errors))
        if length > max(4 * self.longest, 16 * error):
            # A distant query's code is coarser than the points' whole spread. With its true length,
            # only q·x errs, by error × |x|, and the distance by twice that over |q − x| at most.
            # An outlier carries |x| / 2 for that. Below |q| / 2, |q − x| exceeds 8 × error; above,
            # |x| does, and a distance errs by no more than the root of its square's error.
            square, error = length * length, 2 * error * self.longest / (length - self.longest)
        usable = length < HUGE
        codes.steps[slot] = step if usable else 0.0
        codes.squares[slot] = square if usable else 0.0
        codes.errors[slot] = error * (1 + ROUNDING) + TINY if usable else np.inf
        codes.sums[slot] = int(summed(sums))

    def start(self, sums: Span, query: int) -> Vector:
        """Takes out what adding the offset to a point's bytes puts in."""
        offset = BYTE_OFFSET * (self.code_bits == 8)
        return splat(np.int32(-offset * sums[query]), LEAF)

    def add(self, total: Vector, points: Vector, queries: Span, at: int) -> Vector:
        return add_dots(total, points, queries[at], self.code_bits)

    def near(
        self, total: Vector, points: Codes, leaf: int, queries: Codes, query: int, radius: float
    ) -> int:
        limit = load(points.errors, leaf * LEAF, LEAF) + (radius + queries.errors[query])
        squares = _between_codes(total, points, leaf, queries, query, np.float32(1 - ROUNDING))
        return bits(squares <= limit * limit)

    def limits(
        self, total: Vector, points: Codes, leaf: int, queries: Codes, query: int
    ) -> tuple[Vector, Vector]:
        error = load(points.errors, leaf * LEAF, LEAF) + queries.errors[query]
        least = _between_codes(total, points, leaf, queries, query, np.float32(1 - ROUNDING))
        most = _between_codes(total, points, leaf, queries, query, np.float32(1 + ROUNDING))
        return np.sqrt(np.maximum(least, 0.0)) - error, np.sqrt(np.maximum(most, 0.0)) + error


@inline
def _between_codes(
    dots: Vector, points: Codes, leaf: int, queries: Codes, query: int, margin: np.float32
) -> Vector:
    """|q|² + |x|² − 2q·x. Its rounding is small beside the squares, so they carry the margin."""
    squares = multiply_add(
        load(points.squares, leaf * LEAF, LEAF), margin, queries.squares[query] * margin
    )
    scaled = convert(dots, np.float32) * load(points.steps, leaf * LEAF, LEAF)
    return multiply_add(scaled, np.float32(-2) * queries.steps[query], squares)


class ProductPrefilter(DotPrefilter):
    """For −q·x, where |q| ≤ 1: the codes' product is within e(q) × |x's code| + e(x) of it."""

    def near(
        self, total: Vector, points: Codes, leaf: int, queries: Codes, query: int, radius: float
    ) -> int:
        return bits(self.limits(total, points, leaf, queries, query)[0] <= radius)

    def limits(
        self, total: Vector, points: Codes, leaf: int, queries: Codes, query: int
    ) -> tuple[Vector, Vector]:
        scaled = convert(total, np.float32) * load(points.steps, leaf * LEAF, LEAF)
        distance = scaled * -queries.steps[query]
        # All rounding is small beside the point's length, which therefore carries the margin.
        error = multiply_add(
            np.sqrt(load(points.squares, leaf * LEAF, LEAF)),
            queries.errors[query] + np.float32(4 * ROUNDING),
            load(points.errors, leaf * LEAF, LEAF),
        )
        return distance - error, distance + error


class FloatPrefilter(NamedTuple):
    """For any norm: the reduced distance itself, on coordinates rounded to float32."""

    norm: Norm
    words: int
    zero: np.float32 | np.float64  # of the type to reduced distance in
    rounding: float  # relative, of a distance combined in float32
    underflow: float  # absolute
    overflow: float  # a reduced distance overflows only beyond this distance

    def encode(self, row: Span, codes: Codes, slot: int, words: Span, is_point: bool) -> None:
        size = 0.0
        for at in range(self.words):
            size += abs(row[at])
            words[at * codes.lanes] = reinterpret(np.float32(row[at]), np.int32)
        codes.errors[slot] = size * 2.0**-23 + TINY + self.underflow if size < HUGE else np.inf

    def start(self, sums: Span, query: int) -> Vector:
        return splat(self.zero, LEAF)

    def add(self, total: Vector, points: Vector, queries: Span, at: int) -> Vector:
        sizes = abs(
            reinterpret(points, np.float32) - reinterpret(np.int32(queries[at]), np.float32)
        )
        return self.norm.combine(total, self.norm.term(convert(sizes, type(self.zero))))

    def near(
        self, total: Vector, points: Codes, leaf: int, queries: Codes, query: int, radius: float
    ) -> int:
        limit = load(points.errors, leaf * LEAF, LEAF) + (radius + queries.errors[query])
        limit = convert(np.maximum(limit, 0.0), type(self.zero)) * (1 + 2 * self.rounding)
        return bits(total <= self.norm.term(limit))

    def limits(
        self, total: Vector, points: Codes, leaf: int, queries: Codes, query: int
    ) -> tuple[Vector, Vector]:
        error = load(points.errors, leaf * LEAF, LEAF) + queries.errors[query]
        distance = convert(self.norm.finish(total), np.float32)
        lower = np.minimum(distance, self.overflow) * (1 - self.rounding) - error
        return lower, distance * (1 + self.rounding) + error


Prefilter = DotPrefilter | FloatPrefilter
