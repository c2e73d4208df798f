"""Sums over the columns of a sparse query and a sparse point."""

from typing import NamedTuple

import knear.kernels.simd.norms  # noqa: F401  (lets kernels call the norms)
from knear.kernels.simd.jit import Kernel
from knear.kernels.simd.span import Span, after
from knear.metrics.lp import Lp


class Cells(NamedTuple):
    """A CSR array's parts."""

    values: Span
    indices: Span
    offsets: Span


class Product(NamedTuple):
    scale: float = 1.0

    def of(self, mine: float, theirs: float, column: int) -> float:
        return self.scale * mine * theirs


class Overlap(NamedTuple):
    """What a shared column adds to two rows' reduced distances from zero, to give their own."""

    metric: Lp

    def of(self, mine: float, theirs: float, column: int) -> float:
        apart = self.metric.column_term(abs(mine), 0.0, column)
        apart += self.metric.column_term(abs(theirs), 0.0, column)
        return float(self.metric.column_term(abs(mine - theirs), 0.0, column) - apart)


@Kernel
def add_shared(
    term: Product | Overlap, queries: Cells, places: Span, columns: Cells, sums: Span
) -> None:
    """Row `places[cell]` of `columns` lists the points that share a query cell's column."""
    rows = len(queries.offsets) - 1
    for row in range(rows):
        own = after(sums, row * (len(sums) // rows))
        for cell in range(queries.offsets[row], queries.offsets[row + 1]):
            mine, column, place = queries.values[cell], queries.indices[cell], places[cell]
            for at in range(columns.offsets[place], columns.offsets[place + 1]):
                own[columns.indices[at]] += term.of(mine, columns.values[at], column)


@Kernel
def reduce_pairs(
    metric: Lp, queries: Cells, rows: Span, points: Cells, ids: Span, reduced: Span
) -> None:
    """Between each query `rows[i]` and point `ids[i]`, merging their columns from left to right."""
    for pair in range(len(ids)):
        mine, my_end = queries.offsets[rows[pair]], queries.offsets[rows[pair] + 1]
        theirs, their_end = points.offsets[ids[pair]], points.offsets[ids[pair] + 1]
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
        reduced[pair] = total
