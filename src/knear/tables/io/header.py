"""Finding the column names and the first row of data among a file's first rows."""

import re
from collections.abc import Sequence
from itertools import pairwise

from knear.tables.io.grid import Row, cell_count
from knear.tables.spelling import present

_FIGURES = re.compile(r"\W{0,2}\d[\d\W]*([eET][\d\W]+Z?)?")  # a number, a date or a time


def locate(rows: Sequence[Row], has_header: bool | None) -> tuple[int | None, int]:
    """The place of the header, if there is one, and that of the first row of data.

    Titles are narrower than the table, and a header has words where its columns have figures.
    """
    # pandas and R leave the first column unnamed.
    widths = [sum(bool(cell and cell.strip()) for cell in row) + (not row[0]) for row in rows]
    if not rows:
        raise ValueError("it is empty")
    wide = [i for i, width in enumerate(widths) if 2 * width > max(widths)]
    numeric = figure_columns(rows[max(wide[0] + 1, len(rows) // 2) :] or rows[-1:])
    data = next((i for i in wide if any(is_figures(rows[i][j]) for j in numeric)), wide[0] + 1)
    above = [i for i in wide if i < data]
    header = max(above, key=lambda i: len(set(present(rows[i]))), default=wide[0])
    if has_header is None:
        has_header = _is_header(rows[header], rows[header + 1 :], numeric)
    if has_header:
        return header, header + 1
    width = cell_count(rows[-1])
    return None, next(i for i, row in enumerate(rows) if i == wide[0] or cell_count(row) == width)


def figure_columns(rows: Sequence[Row]) -> list[int]:
    return [i for i, cells in enumerate(zip(*rows, strict=True)) if _mostly_figures(cells)]


def starts_with_data(rows: Sequence[Row], figures: Sequence[int]) -> bool:
    """Whether the first row is like the others, given their columns of figures."""
    if cells := present([rows[0][column] for column in figures]):
        return all(map(is_figures, cells))
    return bool(figures) or _recurs(rows[0], rows[1:])


def _is_header(row: Row, below: Sequence[Row], figures: Sequence[int]) -> bool:
    below = [other for other in below if other != row] if figures else below
    cells = {i: row[i] for i in figures if present([row[i]])}
    if any(map(is_figures, cells.values())):
        return _is_numbered_header(present(cells.values()))
    # A word that comes again in a column of figures, such as ND, is one of its values.
    if any(all(other[i] != cell for other in below) for i, cell in cells.items()):
        return True
    if any(row[i] for i in figures) or _recurs(row, below):
        return False
    if figures not in ([], [0]):  # pandas and R leave the first column unnamed
        raise _unclear(present(row))
    return True


def is_figures(cell: str | None) -> bool:
    return bool(cell and _FIGURES.fullmatch(cell.strip()))


def _mostly_figures(cells: Row) -> bool:
    return 2 * sum(map(is_figures, cells)) > len(present(cells))


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    """Whether most of a row's cells appear again in their own columns, as names would not."""
    repeats = [row[i] for i, cells in enumerate(zip(*below, strict=True)) if row[i] in cells]
    return 2 * len(present(repeats)) > len(present(row))


def _is_numbered_header(cells: Sequence[str]) -> bool:
    """Whether a first row with figures in it names its columns, as `id,2019,2020` does."""
    figures = [cell for cell in cells if is_figures(cell)]
    counts_up = len(figures) > 1 and all(
        a.isdecimal() and b.isdecimal() and int(a) + 1 == int(b) for a, b in pairwise(figures)
    )
    has_words = len(figures) < len(cells)
    if counts_up and has_words:
        return True
    if has_words or (counts_up and len(figures) > 2):
        raise _unclear(cells)
    return False


def _unclear(cells: Sequence[str]) -> ValueError:
    return ValueError(
        f"its first row ({', '.join(cells[:6])}) may be names or data; "
        "say which with --header or --no-header"
    )
