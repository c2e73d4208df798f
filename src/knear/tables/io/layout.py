"""Trimming titles, margins and totals off a grid, to leave the table itself."""

import numpy as np

from knear.tables import spelling
from knear.tables.io import header
from knear.tables.io.grid import Grid
from knear.tables.wording import counted, listing

_TOTALS = {"total", "totals", "grand total", "summe", "gesamt", "合计", "总计", "合計"}


def trim(grid: Grid, has_header: bool | None) -> list[str] | None:
    """Returns the names in the header, if there is one."""
    head = grid.text(range(grid.glance))
    place, grid.first = header.locate(head, has_header)
    grid.size -= grid.first
    if titles := grid.first - (place is not None):
        grid.notes.append(f"skipped {counted(titles, 'row')} above the table")
    if place is None and has_header is None:
        grid.notes.append("it has no header, so columns go by position (--header overrides)")

    top_row = head[grid.first if place is None else place]
    _refuse_long_rows(grid, sum(cell is not None for cell in top_row))
    top = {name: (cell or "").strip() for name, cell in zip(grid.columns, top_row, strict=True)}
    _drop_margins(grid, top)
    _drop_totals(grid)
    _refuse_short_rows(grid)
    return None if place is None else [top[name] for name in grid.columns]


def _first_filled(grid: Grid, columns: list[str]) -> int | None:
    return grid.first_row(f"trim(concat({', '.join(columns)})) <> ''") if columns else None


def _refuse_long_rows(grid: Grid, width: int) -> None:
    """All rows may end with a separator, but where only some do, their cells may have shifted."""
    row = _first_filled(grid, extra := grid.columns[width:])
    cause = "quote the cell that holds a separator, or name another with --sep"
    if row is None and extra and (other := grid.first_row(f"{extra[0]} IS NULL")) is not None:
        row = grid.first_row(f"{extra[0]} IS NOT NULL")
        cause = f"unlike row {other + 1}, it ends with a separator: end them alike, or {cause}"
    if row is not None:
        cells = counted(width, "cell")
        raise ValueError(f"row {row + 1} has more than the {cells} of the first; {cause}")


def _refuse_short_rows(grid: Grid) -> None:
    if (row := grid.first_row(f"{grid.columns[-1]} IS NULL")) is not None:
        cells = [cell for cell in grid.text([row])[0] if cell is not None]
        raise ValueError(
            f"row {row + 1} ({listing(cells, 3)}) has {counted(len(cells), 'cell')}, "
            f"but the table has {len(grid.columns)} columns; complete it or remove it"
        )


def _drop_margins(grid: Grid, top: dict[str, str]) -> None:
    """Columns at either side that have neither a name nor values."""
    for end in 0, -1:
        while len(grid.columns) > 1 and not top[column := grid.columns[end]]:
            if _first_filled(grid, [column]) is not None:
                break
            del grid.columns[end]


def _drop_totals(grid: Grid) -> None:
    columns = range(len(grid.columns))
    last = map("".join, grid.texts(columns, range(grid.size)[-1:]))  # read only as far as needed
    column, label = next(((i, cell) for i, cell in enumerate(last) if cell), (0, ""))
    if label.strip(" :").casefold() not in _TOTALS:
        return
    is_once = grid.first_row(f"{grid.cell(column)} = $label", label=label) == grid.size - 1
    # Total is also a company, whose row has no gaps and sums nothing.
    has_gaps = column > 0 or not all(last)
    if is_once and (has_gaps or any(map(_ends_in_sum, grid.texts(columns, range(grid.size))))):
        grid.size -= 1
        grid.notes.append(f"skipped the last row, which is labelled {label!r}")


def _ends_in_sum(cells: list[str]) -> bool:
    for mark in ".,":
        if not np.isnan(last := spelling.number(cells[-1], mark)):
            above = np.nansum([spelling.number(cell, mark) for cell in cells[:-1]])
            if np.isclose(above, last, rtol=0.001):  # cells are often rounded
                return True
    return False
