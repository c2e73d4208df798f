"""The inner product and the cosine distance, with the bits that `metrics/` gives them in NumPy.

NumPy adds up a row pairwise: it halves the row down to blocks of at most 128 numbers, and sums
each block in eight lanes. That suits vectors, so these kernels keep to the same order.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from knear.kernels.simd.jit import Kernel, inline, subroutine
from knear.kernels.simd.span import Span, after, on_stack, prefetch
from knear.kernels.simd.vector import LANES, Vector, load, reinterpret, splat
from knear.metrics.embedded import NEARLY_PARALLEL
from knear.metrics.inner_product import LONGEST_COMPILED

_ROWS_AHEAD = 3
_NO_SIGN = np.iinfo(np.int64).max


class Products(NamedTuple):
    """Minus the dot product. Its fields give the order of the sum."""

    ends: Span  # of each block
    merges: Span  # how many pairs of halves end with that block

    def prepare(self, row: Span, dimensions: int, prepared: Span) -> None:
        for column in range(dimensions):
            prepared[column] = row[column]

    def measure(self, point: Span, query: Span) -> float:
        """Between prepared rows."""
        return 0.0 - _dot(self, point, query)

    def to_rows(
        self, points: Span, dimensions: int, query: Span, ids: Vector, count: int, next_ids: Vector
    ) -> Vector:
        """From a prepared query to the first `count` of these points."""
        distances, point = on_stack(np.float64, LANES), on_stack(np.float64, LONGEST_COMPILED)
        for lane in range(count):
            later = lane + _ROWS_AHEAD
            ahead = (ids[later] if later < count else next_ids[later - count]) * dimensions
            for column in range(0, dimensions, 16):
                prefetch(points, ahead + column)
            self.prepare(after(points, ids[lane] * dimensions), dimensions, point)
            distances[lane] = self.measure(point, query)
        return load(distances, 0, LANES)


class Cosines(Products):
    def prepare(self, row: Span, dimensions: int, prepared: Span) -> None:
        most = 0  # as integers the sizes keep their order, and the loop vectorises
        for column in range(dimensions):
            most = max(most, reinterpret(np.float64(row[column]), np.int64) & _NO_SIGN)
        largest = reinterpret(most, np.float64) if most else 1.0
        for column in range(dimensions):
            prepared[column] = row[column] / largest
        length = np.sqrt(max(_dot(self, prepared, prepared), 1.0))
        for column in range(dimensions):
            prepared[column] /= length

    def measure(self, point: Span, query: Span) -> float:
        distance = min(1 - _dot(self, point, query), 2.0)
        return _squared_chord(self, point, query) / 2 if distance < NEARLY_PARALLEL else distance


@cache
def products_for(form: str, dimensions: int) -> Products:
    """For a metric's `dot_form`."""

    def blocks(start: int, stop: int, merges: int) -> list[tuple[int, int]]:
        if stop - start <= 128:
            return [(stop, merges)]
        middle = start + (stop - start) // 16 * 8
        return blocks(start, middle, 0) + blocks(middle, stop, merges + 1)

    kind = Cosines if form == "cosine" else Products
    return kind(*np.array(blocks(0, dimensions, 0), np.int64).T.copy())


@inline
def _dot(order: Products, left: Span, right: Span) -> float:
    sums, held, start = on_stack(np.float64, 16), 0, 0
    for block in range(len(order.ends)):
        stop, lanes = order.ends[block], splat(0.0, 8)
        for at in range(start, stop & -8, 8):
            lanes = lanes + load(left, at, 8) * load(right, at, 8)
        total = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])
        total += (lanes[4] + lanes[5]) + (lanes[6] + lanes[7])
        for at in range(stop & -8, stop):
            total += left[at] * right[at]
        for _ in range(order.merges[block]):
            held -= 1
            total += sums[held]
        sums[held], held, start = total, held + 1, stop
    return float(sums[0])


@subroutine
def _squared_chord(order: Products, point: Span, query: Span) -> float:
    chord = on_stack(np.float64, LONGEST_COMPILED)
    for column in range(order.ends[len(order.ends) - 1]):
        chord[column] = point[column] - query[column]
    return _dot(order, chord, chord)


@Kernel
def prepare_all(products: Products, rows: Span, dimensions: int, prepared: Span) -> None:
    for at in range(0, len(rows), dimensions):
        products.prepare(after(rows, at), dimensions, after(prepared, at))


@Kernel
def measure_all(
    points: Span, size: int, products: Products, queries: Span, found: Span, start: int, stop: int
) -> None:
    """Write `start:stop` of each prepared query's row of distances, as `brute.reduce_all` does."""
    dimensions, width = len(points) // size, (size + LANES - 1) & -LANES
    point = on_stack(np.float64, LONGEST_COMPILED)
    for at in range(start, min(stop, size)):
        products.prepare(after(points, at * dimensions), dimensions, point)
        for row in range(len(queries) // dimensions):
            found[row * width + at] = products.measure(point, after(queries, row * dimensions))
