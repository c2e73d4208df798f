"""For every pair of a sparse query and a sparse point, a sum over the columns that they share."""

from typing import NamedTuple

import knear.kernels.tree  # noqa: F401  (lets kernels call the norms)
from knear.kernels.jit import Kernel, record
from knear.kernels.span import Span, after
from knear.metrics.lp import Lp


class Cells(NamedTuple):
    """A CSR array's parts."""

    values: Span
    indices: Span
    offsets: Span


@record
class Product(NamedTuple):
    scale: float = 1.0

    def of(self, mine: float, theirs: float, column: int) -> float:
        return self.scale * mine * theirs


@record
class Overlap(NamedTuple):
    """What a shared column adds to the folds of two rows against zero, to give their own fold."""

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
