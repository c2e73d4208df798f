"""Sums over the columns of a sparse query and a sparse point."""

from typing import NamedTuple

import numpy as np

import knear.kernels.simd.norms  # noqa: F401  (lets kernels call the norms)
from knear.kernels.blocks import BLOCK
from knear.kernels.simd.jit import Kernel, inline
from knear.kernels.simd.lowering import lowest_bit
from knear.kernels.simd.span import Span, after
from knear.kernels.simd.vector import LANES, Vector, bits, load, splat, store
from knear.metrics.embedded import NEARLY_PARALLEL
from knear.metrics.lp import Lp


class Cells(NamedTuple):
    """A CSR array's parts."""

    values: Span
    indices: Span
    offsets: Span


class ByColumn(NamedTuple):
    """The points that have a cell in each column. Well-filled columns may also be held in full."""

    size: int  # points
    width: int  # `size` rounded up to whole blocks
    cells: Cells
    full: Span  # `width` values for each such column
    full_starts: Span  # of each column in `full`, or -1


class Product(NamedTuple):
    scale: float = 1.0

    def of(self, mine: float, theirs: Vector, column: int) -> Vector:
        return self.scale * mine * theirs


class Overlap(NamedTuple):
    """What a shared column adds to two rows' reduced distances from zero, to give their own."""

    metric: Lp

    def of(self, mine: float, theirs: Vector, column: int) -> Vector:
        alone = self.metric.column_term(abs(mine), 0.0, column)
        apart = alone + self.metric.column_term(abs(theirs), 0.0, column)
        return self.metric.column_term(abs(mine - theirs), 0.0, column) - apart


@inline
def _add_row(
    term: Product | Overlap, queries: Cells, places: Span, row: int, columns: ByColumn, sums: Span
) -> None:
    """From left to right. Column `places[cell]` lists the points that share a cell's column."""
    cell, end, cells = queries.offsets[row], queries.offsets[row + 1], columns.cells
    while cell < end:
        stop = cell
        while stop < end and columns.full_starts[places[stop]] >= 0:
            stop += 1
        # A run of full columns takes one pass. The term of a zero is zero.
        for at in range(0, columns.width if stop > cell else 0, BLOCK):
            totals = load(sums, at, BLOCK)
            for full in range(cell, stop):
                values = load(columns.full, columns.full_starts[places[full]] + at, BLOCK)
                totals = totals + term.of(queries.values[full], values, queries.indices[full])
            store(sums, at, totals)
        if stop < end:
            mine, column, place = queries.values[stop], queries.indices[stop], places[stop]
            for at in range(cells.offsets[place], cells.offsets[place + 1]):
                sums[cells.indices[at]] += term.of(mine, cells.values[at], column)
        cell = stop + 1


@inline
def _reduced(metric: Lp, queries: Cells, row: int, points: Cells, point: int) -> float:
    """Merges the two rows' columns from left to right."""
    mine, my_end = queries.offsets[row], queries.offsets[row + 1]
    theirs, their_end = points.offsets[point], points.offsets[point + 1]
    total = 0.0
    while mine < my_end and theirs < their_end:  # multiplies, as a branch would be a coin toss
        my_column, their_column = queries.indices[mine], points.indices[theirs]
        is_mine, is_theirs = my_column <= their_column, their_column <= my_column
        step = queries.values[mine] * is_mine - points.values[theirs] * is_theirs
        total += metric.column_term(abs(step), 0.0, min(my_column, their_column))
        mine, theirs = mine + is_mine, theirs + is_theirs
    for cell in range(mine, my_end):
        total += metric.column_term(abs(queries.values[cell]), 0.0, queries.indices[cell])
    for cell in range(theirs, their_end):
        total += metric.column_term(abs(points.values[cell]), 0.0, points.indices[cell])
    return total


@Kernel
def add_shared(
    term: Product | Overlap, queries: Cells, places: Span, columns: ByColumn, sums: Span
) -> None:
    for row in range(len(queries.offsets) - 1):
        _add_row(term, queries, places, row, columns, after(sums, row * columns.width))


@Kernel
def reduce_pairs(
    metric: Lp, queries: Cells, rows: Span, points: Cells, ids: Span, reduced: Span
) -> None:
    """Between each query `rows[i]` and point `ids[i]`."""
    for pair in range(len(ids)):
        reduced[pair] = _reduced(metric, queries, rows[pair], points, ids[pair])


class Units(NamedTuple):
    """Points of length one or zero, and what measures their cosine distances."""

    rows: Cells
    columns: ByColumn
    product: Product
    euclidean: Lp


@Kernel
def measure_cosines(points: Units, queries: Cells, places: Span, rows: Span, found: Span) -> None:
    """A row of distances for each of these `rows` of the unit queries."""
    width = points.columns.width
    for number in range(len(rows)):
        row, own = int(rows[number]), after(found, number * width)
        for at in range(0, width, LANES):
            store(own, at, splat(0.0, LANES))
        _add_row(points.product, queries, places, row, points.columns, own)
        for at in range(0, width, LANES):
            distances = np.minimum(1.0 - load(own, at, LANES), 2.0)
            store(own, at, distances)
            close = bits(distances < NEARLY_PARALLEL)
            while close:
                point, close = at + lowest_bit(close), close & (close - 1)
                own[point] = _reduced(points.euclidean, queries, row, points.rows, point) / 2
