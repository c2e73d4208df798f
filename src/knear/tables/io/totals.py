"""Rows at either end of a table that sum up the others."""

import math
from collections.abc import Iterator, Sequence

from knear.tables import limits, spelling
from knear.tables.io import odd_rows
from knear.tables.io.dialect import Dialect
from knear.tables.io.grid import Grid, Row

# A label never decides alone: Total is also a company. It only lets fewer numbers convince.
_LABELS = {"total", "totals", "sum", "mean", "average", "summe", "gesamt", "合计", "总计", "合計"}
_CONVINCING_TERMS = 5
_LAST_ROWS = 4
_ROUNDING = 0.001


def drop_totals(grid: Grid, dialect: Dialect) -> None:
    """Each of the last rows is compared with those above it, and the first with those below."""
    ends = grid.filled(range(grid.size)), grid.filled(reversed(range(grid.size)))
    places = sorted({*ends[0], *ends[1]})
    if len(places) < 3:
        return
    glance = dict(zip(places, grid.text(places, odd_rows.TELLING_COLUMNS), strict=True))
    found: list[int] = []
    for row in [*places[2:][-_LAST_ROWS:], places[0]]:
        stop = found[0] if found else grid.size if row == places[0] else row
        others = range(row + 1 if row == places[0] else 0, stop)
        nearby = [cells for place, cells in glance.items() if place in others]
        if len(nearby) > 1 and _sums_up(grid, row, glance[row], nearby, others, dialect):
            found.append(row)
    labels = [spelling.present(glance[row])[0] for row in found]
    what = " and ".join(f"the row that starts with {label[:60]!r}" for label in labels)
    odd_rows.skip(grid, found, f"{what}, as a summary of the others")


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
        odd_rows.confirm(grid, row, "sums the other rows in some columns only", dialect)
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
