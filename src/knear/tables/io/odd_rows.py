"""Rows that are not data: comments, repeats of the header, and units or types under it."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import mode

from knear.tables.io import header
from knear.tables.io.dialect import Dialect
from knear.tables.io.grid import Grid, Row, cell_count
from knear.tables.spelling import present
from knear.tables.wording import counted, listing

TELLING_COLUMNS = 100  # enough to tell a row from the others
_MOST_COMMENTS = 10_000  # more rows that start with # are data, such as colours
_MOST_SUBHEADERS = 3
_UNLIKELY = 0.05  # the chance that a row of data is as unlike the others


def skip(grid: Grid, rows: Sequence[int], what: str) -> None:
    if rows:
        grid.remove(rows)
        grid.notes.append(f"skipped {what} (--odd-rows keep overrides)")


def confirm(grid: Grid, row: int, doubt: str, dialect: Dialect) -> None:
    """Stop at a row that may be data or not, unless the user has said to skip such rows."""
    if dialect.odd_rows != "skip":
        raise ValueError(
            f"row {row + 1} ({listing(present(grid.text([row])[0]), 3)}) {doubt}; "
            "say what to do with --odd-rows skip or --odd-rows keep"
        )


def drop_comments(grid: Grid) -> None:
    """Rows that start with # and do not fit the table, but for one that may be its header."""
    marked = grid.rows_where(f"starts_with({grid.cell(0)}, '#')")
    if not 0 < len(marked) <= _MOST_COMMENTS:
        return
    rows = dict(zip(marked, grid.text(marked), strict=True))
    places = grid.filled(row for row in range(grid.size) if row not in rows)
    if not (body := grid.text(places)):
        return
    width = mode(map(cell_count, reversed(body)))
    figures = header.figure_columns(body[len(body) // 2 :])
    comments = [row for row, cells in rows.items() if not _fits(cells, width, figures)]
    names = [row for row in comments if row < places[0] and cell_count(rows[row]) == width]
    if names and header.starts_with_data(body, figures):
        comments.remove(names[-1])
    skip(grid, comments, counted(len(comments), "comment line"))


def _fits(row: Row, width: int, figures: Sequence[int]) -> bool:
    """Whether a row that starts with # is data all the same, as `#ff0000,3` is."""
    cells = present([row[column] for column in figures])
    if cell_count(row) != width or (0 in figures and present(row[:1])):
        return False
    return any(map(header.is_figures, cells)) if cells else not (row[0] or "").startswith("# ")


def drop_repeats(grid: Grid, names: Row) -> None:
    """The header again, as where files were joined end to end."""
    if len(present(names)) > 1:
        column = next(i for i, name in enumerate(names) if name)
        alike = grid.rows_where(f"{grid.cell(column)} = $name", name=names[column])[:_MOST_COMMENTS]
        rows = [row for row, cells in zip(alike, grid.text(alike), strict=True) if cells == names]
        skip(grid, rows, f"{counted(len(rows), 'repeat')} of the header")


def drop_subheaders(grid: Grid, dialect: Dialect) -> None:
    """First rows that share nothing with the rest, such as units, types or questions."""
    places = grid.filled(range(grid.size))
    rows = grid.text(places, TELLING_COLUMNS)
    markers = {each.rpartition("=")[2] for each in dialect.missing}
    figures = set(header.figure_columns(rows[len(rows) // 2 :]))
    found = []
    for place, row in zip(places[:-1][:_MOST_SUBHEADERS], rows, strict=False):
        cells = {i: cell for i, cell in enumerate(row) if set(present([cell])) - markers}
        cells = cells or {i: cell for i, cell in enumerate(row) if cell == "-"}  # for "no unit"
        if not _is_unlike(cells, rows, figures):
            break
        found.append(place)
    if found:
        confirm(grid, found[0], "is unlike the rows below, as units or types would be", dialect)
        skip(grid, found, f"{counted(len(found), 'row')} under the header")


def _is_unlike(cells: dict[int, str | None], rows: Sequence[Row], figures: set[int]) -> bool:
    """Whether each cell is the only such in its column, in columns where that is rare."""
    chances = []
    for column, cell in cells.items():
        counts = Counter(row[column] for row in rows)
        if counts[cell] > 1 or (column in figures and header.is_figures(cell)):
            return False
        is_word = column in figures and not any(map(str.isdecimal, cell or ""))
        chances.append(0 if is_word else list(counts.values()).count(1) / len(rows))
    return math.prod(chances) < _UNLIKELY
