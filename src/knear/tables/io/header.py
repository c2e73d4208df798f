"""Finding the column names and the first row of data among a file's first rows."""

import re
from collections.abc import Sequence
from itertools import pairwise

from knear.tables.io.grid import Row
from knear.tables.spelling import present

_FIGURES = re.compile(r"\W{0,2}\d[\d\W]*([eET][\d\W]+Z?)?")  # a number, a date or a time


def locate(rows: Sequence[Row], has_header: bool | None) -> tuple[int | None, int]:
    """The place of the header, if there is one, and that of the first row of data.

    Titles are narrower than the table, and a header has words where its columns have figures.
    """
    # pandas and R leave the first column unnamed.
    widths = [sum(bool(cell and cell.strip()) for cell in row) + (not row[0]) for row in rows]
    wide = [i for i, width in enumerate(widths) if 2 * width > max(widths)]
    if not wide:
        raise ValueError("it is empty")
    body = zip(*(rows[max(wide[0] + 1, len(rows) // 2) :] or rows[-1:]), strict=True)
    numeric = [i for i, cells in enumerate(body) if _mostly_figures(cells)]
    data = next((i for i in wide if any(_is_figures(rows[i][j]) for j in numeric)), wide[0] + 1)
    above = [i for i in wide if i < data]
    header = max(above, key=lambda i: len(set(present(rows[i]))), default=wide[0])
    if has_header is None:
        if telling := present([rows[header][j] for j in numeric]):
            has_header = bool(above) or _is_numbered_header(telling)
        else:
            has_header = not _recurs(rows[header], rows[header + 1 :])
    if has_header:
        return header, header + 1
    return None, next(i for i, row in enumerate(rows) if i == wide[0] or None not in row)


def _is_figures(cell: str | None) -> bool:
    return bool(cell and _FIGURES.fullmatch(cell.strip()))


def _mostly_figures(cells: Row) -> bool:
    return 2 * sum(map(_is_figures, cells)) > len(present(cells))


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    """Whether most of a row's cells appear again in their own columns, as names would not."""
    repeats = [row[i] for i, cells in enumerate(zip(*below, strict=True)) if row[i] in cells]
    return 2 * len(present(repeats)) > len(present(row))


def _is_numbered_header(cells: Sequence[str]) -> bool:
    """Whether a first row with figures in it names its columns, as `id,2019,2020` does."""
    figures = [cell for cell in cells if _is_figures(cell)]
    counts_up = len(figures) > 1 and all(
        a.isdecimal() and b.isdecimal() and int(a) + 1 == int(b) for a, b in pairwise(figures)
    )
    has_words = len(figures) < len(cells)
    if counts_up and has_words:
        return True
    if has_words or (counts_up and len(figures) > 2):
        raise ValueError(
            f"its first row ({', '.join(cells[:6])}) may be names or data; "
            "say which with --header or --no-header"
        )
    return False
