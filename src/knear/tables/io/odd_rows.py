"""Rows that are not data: comments, repeats of the header, units or types under it, and totals."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import mode

from knear.tables import limits, spelling
from knear.tables.io import header
from knear.tables.io.base import Dialect
from knear.tables.io.grid import Grid, Row, cell_count
from knear.tables.spelling import present
from knear.tables.wording import counted, listing

_COMPARED_COLUMNS = 100  # enough to tell a row from the others
_MOST_COMMENTS = 10_000  # more rows that start with # are data, such as colours
_MOST_SUBHEADERS = 3
_UNLIKELY = 0.05  # the chance that a row of data is as unlike the others
# A label never decides alone: Total is also a company. It only lets fewer numbers convince.
_LABELS = {"total", "totals", "sum", "mean", "average", "summe", "gesamt", "合计", "总计", "合計"}
_CONVINCING_TERMS = 5
_LAST_ROWS = 4
_ROUNDING = 0.001


def _skip(grid: Grid, rows: Sequence[int], what: str) -> None:
    if rows:
        grid.remove(rows)
        grid.notes.append(f"skipped {what} (--odd-rows keep overrides)")


def _confirm(grid: Grid, row: int, doubt: str, dialect: Dialect) -> None:
    """Stop at a row that may be data or not, unless the user has said to skip such rows."""
    if dialect.odd_rows != "skip":
        cells = [cell for cell in grid.text([row])[0] if cell]
        raise ValueError(
            f"row {row + 1} ({listing(present(cells) or cells, 3)}) {doubt}; "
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
    _skip(grid, comments, counted(len(comments), "comment line"))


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
        _skip(grid, rows, f"{counted(len(rows), 'repeat')} of the header")


def drop_subheaders(grid: Grid, dialect: Dialect) -> None:
    """First rows that share nothing with the rest, such as units, types or questions."""
    places = grid.filled(range(grid.size))
    rows = grid.text(places, _COMPARED_COLUMNS)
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
        _confirm(grid, found[0], "is unlike the rows below, as units or types would be", dialect)
        _skip(grid, found, f"{counted(len(found), 'row')} under the header")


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


def drop_totals(grid: Grid, dialect: Dialect) -> None:
    """Each of the last rows is compared with those above it, and the first with those below."""
    ends = grid.filled(range(grid.size)), grid.filled(reversed(range(grid.size)))
    places = sorted({*ends[0], *ends[1]})
    if len(places) < 3:
        return
    glance = dict(zip(places, grid.text(places, _COMPARED_COLUMNS), strict=True))
    found: list[int] = []
    for row in [*places[2:][-_LAST_ROWS:], places[0]]:
        stop = found[0] if found else grid.size if row == places[0] else row
        others = range(row + 1 if row == places[0] else 0, stop)
        nearby = [cells for place, cells in glance.items() if place in others]
        if len(nearby) > 1 and _sums_up(grid, row, glance[row], nearby, others, dialect):
            found.append(row)
    labels = [present(glance[row])[0] for row in found]
    what = " and ".join(f"the row that starts with {label[:60]!r}" for label in labels)
    _skip(grid, found, f"{what}, as a summary of the others")


def _sums_up(
    grid: Grid, row: int, cells: Row, nearby: Sequence[Row], others: range, dialect: Dialect
) -> bool:
    is_labelled = any(
        _LABELS.intersection(spelling.words(cell or "")) and all(cell != each[i] for each in nearby)
        for i, cell in enumerate(cells)
    )
    numbers = list(_numbers(cells))
    terms = {}  # for each column that the row sums, of how many numbers
    for column, mark, value in numbers:
        # Most rows are ruled out by a few neighbours, so that the whole column is seldom read.
        if not (is_labelled or _towers_over(value, [each[column] for each in nearby], mark)):
            continue
        total, count, nonzero, largest = _summary(grid, column, mark, others)
        is_sum = math.isclose(value, total, rel_tol=_ROUNDING)
        if is_labelled and count > 1 and (is_sum or _rounds_to(total / count, cells[column], mark)):
            return True
        if is_sum and abs(value) > 2 * largest:  # unlike the last of 1, 2, 4, 8...
            terms[column] = nonzero
    if sum(terms.values()) < _CONVINCING_TERMS:
        return False
    if 2 * len(terms) < len({column for column, _, _ in numbers}):
        _confirm(grid, row, "sums the other rows in some columns only", dialect)
    return True


def _numbers(cells: Row) -> Iterator[tuple[int, str, float]]:
    """Each column with a number other than 0, under each decimal mark that gives one."""
    for column, cell in enumerate(cells):
        for mark in ".,":
            if abs(value := _number(cell, mark)) > 0:
                yield column, mark, value


def _number(cell: str | None, mark: str) -> float:
    return spelling.number(cell, mark, spelling.unit({cell: 1})) if cell else math.nan


def _towers_over(value: float, cells: Sequence[str | None], mark: str) -> bool:
    total = 0.0
    for cell in cells:
        if not math.isnan(term := _number(cell, mark)):
            if 2 * abs(term) >= abs(value):
                return False
            total += term
    return abs(total) <= 2 * abs(value)


def _rounds_to(mean: float, cell: str | None, mark: str) -> bool:
    decimals = sum(map(str.isdecimal, (cell or "").partition(mark)[2]))
    return math.isclose(mean, _number(cell, mark), abs_tol=0.5 / 10 ** min(max(decimals, 1), 15))


def _summary(grid: Grid, column: int, mark: str, rows: range) -> tuple[float, int, int, float]:
    """Of a column's numbers: their sum, how many there are and are not 0, and the largest."""
    bare = rf"regexp_replace({grid.cell(column)}, '[^-\d{mark}eE]', '', 'g')"
    numbers = f"SELECT try_cast(replace({bare}, ',', '.') AS DOUBLE) AS x {grid.source(rows)}"
    [(total, count, nonzero, largest)] = grid.store.run(
        f"""SELECT coalesce(sum(x), 0), count(x), count(nullif(x, 0)), coalesce(max(abs(x)), 0)
        FROM ({numbers}) WHERE abs(x) <= {limits.NUMBER}"""
    ).fetchall()
    return total, count, nonzero, largest
