"""Cells as values. The table reads the plain ones, and the rest are read once for each spelling."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.base import Form, Plain

Codes = NDArray[np.int64]

_ENOUGH_CELLS = 20  # if none of so many is of some kind, then most cells are not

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
            for i in np.flatnonzero(is_odd).tolist():
                is_marked = marked and spelling.category_key(cells[i]) in marked
                is_odd[i] = not (is_marked or spelling.is_missing(cells[i]))
            other = ~np.isfinite(values)
            values[other], odd[other] = own[codes], is_odd[codes]
        for marker in markers:
            value = self.value_of(marker)
            if np.isnan(value) and self.form != "date":  # it may have the other decimal mark
                value = spelling.number(marker.replace(",", "."), ".")
            values[values == value] = np.nan
        return Parsed(values, odd, cells)


def has_enough_values(glance: Sequence[str], markers: Sequence[str] = ()) -> bool:
    """Whether some cells have enough values among them to rule a reading out."""
    unmarked = (cell for cell in glance if cell.strip() not in markers)
    values = (cell for cell in unmarked if not spelling.is_missing(cell))
    return len(list(islice(values, _ENOUGH_CELLS))) == _ENOUGH_CELLS
