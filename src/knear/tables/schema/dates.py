"""Columns as days since 1970."""

import re
from datetime import date

import numpy as np

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.base import BaseTable
from knear.tables.schema.features import Feature

_YEAR_LAST = r"\s*(?:\d\d?|[A-Za-z]+)[-/. ]+\w+[-/., ]+\d{1,4}"
_SHORT_YEAR = re.compile(r"\D(\d\d)$")
_YEARS_AHEAD = 10  # the most that a two-digit year may lie in the future


def settle_dates(table: BaseTable, column: int, feature: Feature) -> Feature:
    """With the order of day and month, and the century, in which to read this column."""
    cells = [] if table.stored_type(column) else table.matches(column, _YEAR_LAST)
    order = _order(table, column, cells, feature.date_order)
    dates = [cell for cell in cells if not np.isnan(spelling.day(cell, order))]
    years = {int(found[1]) for found in map(_SHORT_YEAR.search, dates) if found}
    last_year = feature.last_year or _last_year(years)
    if years and not feature.last_year:
        full = sorted(last_year - (last_year - year) % 100 for year in years)
        table.note(f"in {feature.name!r}, two-digit years are read as {full[0]} to {full[-1]}")
    return feature._replace(date_order=order, last_year=last_year)


def last_year_for_new_rows(days: Floats) -> int:
    """Centres the hundred years on the training dates, as far as the present allows."""
    first, last = (int(spelling.date_text(end(days))[:4]) for end in (np.nanmin, np.nanmax))
    now = date.today().year
    return min(max((first + last + 99) // 2, now), now + _YEARS_AHEAD)


def _last_year(years: set[int]) -> int:
    """This year, unless the column runs on through it for a few more, as dates of expiry do."""
    now = date.today().year
    run = next((n for n in range(_YEARS_AHEAD + 2) if (now + n) % 100 not in years), 0)
    return now + max(run - 1, 0)


def _order(table: BaseTable, column: int, cells: list[str], usual: str) -> str:
    """ "dmy" or "mdy", or "" if it makes no difference. `usual` settles an unclear column."""
    dmy, mdy = (np.array([spelling.day(cell, order) for cell in cells]) for order in ("dmy", "mdy"))
    if lead := np.isnan(mdy).sum() - np.isnan(dmy).sum():
        usual = "dmy" if lead > 0 else "mdy"
    order, unclear = table.dialect.dates or usual, np.abs(dmy - mdy) > 0
    if unclear.any() and not order:
        advice = table.advice(
            "say which with --dates dmy or --dates mdy", "convert the column to dates"
        )
        raise ValueError(
            f"{table.title}, column {table.names[column]!r}: {cells[unclear.argmax()]!r} may have "
            f"the day or the month first; {advice}"
        )
    return order
