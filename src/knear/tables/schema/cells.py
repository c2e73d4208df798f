"""Cells as values. The table reads the plain ones, and the rest are read once for each spelling."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.base import BaseTable, Form, Plain, Texts

Codes = NDArray[np.int64]

OTHER = -1  # the value of a category that is rare or was never seen


class Parsed(NamedTuple):
    values: Floats  # NaN where a cell is missing or odd
    odd: NDArray[np.bool_]  # neither a value nor a spelling of missing
    spelled: Sequence[str] = ()  # the distinct cells that were not plain


class Cast(NamedTuple):
    """How a column's cells become values."""

    form: Form
    value_of: Callable[[str], float]  # NaN for a cell that has none

    def parse(self, plain: Plain, markers: Sequence[str]) -> Parsed:
        """A marker stands for a missing cell however it is written: -999 is also -999.0."""
        values, (cells, codes) = plain
        odd = np.zeros(len(values), bool)
        if cells:
            marked = set(map(spelling.category_key, markers))
            own = np.array([self.value_of(cell) for cell in cells], np.float64)
            is_odd = np.isnan(own)
            unread = (cells[i] for i in np.flatnonzero(is_odd))
            is_odd[is_odd.copy()] = [
                not (
                    spelling.is_missing(cell) or (marked and spelling.category_key(cell) in marked)
                )
                for cell in unread
            ]
            other = ~np.isfinite(values)
            values[other], odd[other] = own[codes], is_odd[codes]
        for marker in markers:
            values[values == self.value_of(marker)] = np.nan
        return Parsed(values, odd, cells)


def read_texts(table: BaseTable, columns: Sequence[int], rows: range) -> Iterator[Texts]:
    return table.texts(columns, rows)
