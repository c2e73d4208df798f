"""Work on tables that are laid out flat, where each cell has one number for an address."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids

Codes = NDArray[np.integer[Any]]


def row_starts(rows: int, columns: int) -> Ids:
    """The cell at which each row begins."""
    return np.arange(0, rows * columns, columns)


def totals(cells: Codes, amounts: Any, size: int = 0) -> Floats:
    """The sum of `amounts` in each cell, added in the order given. None stands for ones."""
    return np.bincount(cells, amounts, size).astype(np.float64, copy=False)


def totals_by_output(cells: Ids, amounts: Floats, size: int) -> Floats:
    """`totals` of each row of (outputs, cells) `amounts`: (outputs, size)."""
    spread = cells + row_starts(len(amounts), size)[:, None]
    return totals(spread.ravel(), amounts.ravel(), len(amounts) * size).reshape(-1, size)


def renumbered(numbers: Ids) -> tuple[Ids, Ids]:
    """The distinct `numbers`, and each one's place among them. Counting beats `unique`'s sort."""
    present = np.bincount(numbers) > 0
    return np.flatnonzero(present), (present.cumsum() - 1).take(numbers)


def changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Marks the first value, and each that differs from the one before."""
    marks = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=marks[1:])
    return marks


def since_row_began(values: NDArray[Any], rows: Ids) -> Any:
    """Each value less the first of its row. `rows` runs through 0, 1, 2... and skips none."""
    return values - values.compress(changes(rows)).take(rows)


def table_of(values: Codes, rows: Ids, columns: Ids, height: int) -> Ids:
    """The narrowest table that has `values` at (`rows`, `columns`), and zeros elsewhere."""
    table = np.zeros((height, columns.max(initial=0) + 1), np.int64)
    table.ravel()[rows * table.shape[1] + columns] = values
    return table
