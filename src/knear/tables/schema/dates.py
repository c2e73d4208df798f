"""Columns as days since 1970."""

from functools import partial

import numpy as np

from knear.tables import spelling
from knear.tables.io.table import Table
from knear.tables.schema.cells import Cast

_ISO_IN_UTC = r"[1-9]\d{3}-\d\d-\d\d([ T]([01]\d|2[0-3])(:[0-5]\d){2}(\.\d{1,6})?(Z|\+00(:00)?)?)?"


def date_cast(order: str) -> Cast:
    days = "epoch_us(try_cast(cell AS TIMESTAMP)) / 86400e6"
    plain = f"if(regexp_full_match(cell, '{_ISO_IN_UTC}'), {days}, NULL)"
    return Cast(plain, partial(spelling.day, order=order))


def date_order(table: Table, column: int, usual: str) -> str:
    """ "dmy" or "mdy", or "" if it makes no difference. `usual` settles an unclear column."""
    grid, cell = table.grid, table.grid.cell(column)
    found = grid.store.run(
        rf"""SELECT min({cell}) {grid.source()} AND regexp_matches({cell}, '^\s*\d\d?[-/. ]\d')
        GROUP BY left(trim({cell}), 5) ORDER BY 1"""
    ).fetchall()
    cells = [cell for (cell,) in found]
    dmy, mdy = (np.array([spelling.day(cell, order) for cell in cells]) for order in ("dmy", "mdy"))
    if lead := np.isnan(mdy).sum() - np.isnan(dmy).sum():
        usual = "dmy" if lead > 0 else "mdy"
    order, unclear = table.dialect.dates or usual, np.abs(dmy - mdy) > 0
    if unclear.any() and not order:
        raise ValueError(
            f"{table.title}, column {table.names[column]!r}: {cells[unclear.argmax()]!r} may have "
            "the day or the month first; say which with --dates dmy or --dates mdy"
        )
    return order
