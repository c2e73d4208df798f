"""Writing a result as xlsx, in which no cell is a formula."""

import io
import re
from itertools import chain
from pathlib import Path

import xlsxwriter

from knear.tables.io.result import PLAIN_NUMBER, Result
from knear.tables.spelling import day

_ROWS, _COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_ROOMIER = "write .csv or .parquet"
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DAY_OF_1970, _FIRST_DAY = 25_569, -25_500  # a sheet's calendar is right from March 1900


class _Unrounded(float):
    """XlsxWriter formats a number with 16 digits, and a float64 may need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).removesuffix(".0")


def write_workbook(result: Result, path: Path) -> None:
    store, width = result.store, len(result.names)
    if store.size(result.table) >= _ROWS or width > _COLUMNS:
        raise ValueError(f"the result is too large for a sheet: {_ROOMIER}")
    options = {"constant_memory": True, "tmpdir": str(store.folder), "use_zip64": True}
    book = xlsxwriter.Workbook(packed := io.BytesIO(), options)
    sheet, as_date = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd"})
    cursor = store.run(
        f"""SELECT cell, {PLAIN_NUMBER}
        FROM (SELECT unnest([*COLUMNS(*)]) AS cell FROM (SELECT COLUMNS(*)::VARCHAR
        FROM {result.table}))"""
    )
    names = ((name, None) for name in result.names)
    cells = chain.from_iterable(iter(lambda: cursor.fetchmany(10_000), []))
    for place, (cell, number) in enumerate(chain(names, cells)):
        row, column = divmod(place, width)
        if number is not None:
            sheet.write_number(row, column, _Unrounded(number))
        elif not cell:
            continue
        elif len(cell.encode("utf-16-le")) > 2 * _CELL_CHARACTERS:  # an emoji counts as two
            raise ValueError(f"row {row} has a cell too long for a sheet: {_ROOMIER}")
        elif row and _ISO_DATE.fullmatch(cell) and (days := day(cell, "")) > _FIRST_DAY:
            sheet.write_number(row, column, days + _DAY_OF_1970, as_date)
        else:
            sheet.write_string(row, column, cell)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the OSError of a full disk
    path.write_bytes(packed.getbuffer())
