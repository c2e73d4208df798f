"""Writing a result as CSV, TSV, Parquet or xlsx, with users' text kept as text."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from knear.archive import replacing
from knear.tables.spelling import day
from knear.tables.store import Store

_SUFFIXES = ("", ".csv", ".tsv", ".txt", ".parquet", ".xlsx")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_ROOMIER = "write .csv or .parquet"
# Python and DuckDB read these patterns alike.
_FORMULA = r"\s*[-+=@]|[\t\r]"
_SIGNED_FIGURE = r"\s*[-+]([$€£]?[0-9.,][0-9 .,]*([eE][-+]?[0-9]+)? ?[%€]?)?\s*"
# A formula gets a leading apostrophe. Two quick tests spare most cells the patterns.
_DISARMED = f"""CASE WHEN (CELL < '.' OR CELL >= '=' AND CELL < 'A')
    AND try_cast(CELL AS DOUBLE) IS NULL AND regexp_matches(CELL, '^({_FORMULA})')
    AND NOT regexp_full_match(CELL, '{_SIGNED_FIGURE}')
    THEN '''' || CELL ELSE nullif(CELL, '') END"""
_PLAIN_NUMBER = r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,20})?(e[-+][0-9]{2})?"  # unlike 007
_SHEET_DAY_OF_1970, _FIRST_DAY = 25_569, -25_500  # a sheet's calendar is right from March 1900


class Result(NamedTuple):
    """A table of the store, and the names to give its columns."""

    store: Store
    table: str
    names: Sequence[str]


def check_destination(
    path: Path | None, inputs: Iterable[str | Path], is_table: bool = True
) -> None:
    """Refuse an output before any work is spent on it."""
    if path is None:
        return
    if not is_table and str(path) == "-":
        raise ValueError("only a table can go to standard output: name a file in place of -")
    if is_table and path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"cannot write {path}: end its name with .csv, .tsv, .parquet or .xlsx")
    if not path.parent.is_dir() or path.is_dir():
        raise ValueError(f"cannot write {path}: it must be a file in a folder that exists")
    for source in inputs:
        if path.is_file() and (source == "-" or os.path.exists(source)):
            status = os.fstat(0) if source == "-" else os.stat(source)
            if os.path.samestat(status, path.stat()):
                raise ValueError(f"{path} is an input, so it cannot be the output")


def save(result: Result, path: Path) -> None:
    with replacing(path) as draft:
        write(result, draft.absolute(), path.suffix.lower())


def write(result: Result, path: Path, suffix: str) -> None:
    """In the format that a file name's suffix asks for."""
    if suffix == ".xlsx":
        _write_workbook(result, path)
    elif suffix == ".parquet":
        _write_parquet(result, path)
    else:
        _write_text(result, path, "\t" if suffix == ".tsv" else ",")


def _write_text(result: Result, path: Path, sep: str) -> None:
    cells = [
        _DISARMED.replace("CELL", f"{cell}::VARCHAR") if kind in ("VARCHAR", "BLOB") else cell
        for cell, kind in _cells(result).items()
    ]
    names = [
        "'" * bool(re.match(_FORMULA, name) and not re.fullmatch(_SIGNED_FIGURE, name)) + name
        for name in result.names
    ]
    _copy(result._replace(names=names), cells, path, f"FORMAT csv, DELIMITER '{sep}'")


def _write_parquet(result: Result, path: Path) -> None:
    """A column of text becomes numbers if all of its cells are plain ones."""
    cells = _cells(result)
    kinds = [
        f"""CASE WHEN bool_and(regexp_full_match(nullif({cell}, ''), '{_PLAIN_NUMBER}'))
            THEN if(bool_or(regexp_matches({cell}, '[.e]')), 'DOUBLE', 'BIGINT') END"""
        if kind == "VARCHAR"
        else "NULL"
        for cell, kind in cells.items()
    ]
    query = f"SELECT {', '.join(kinds)}, count(*) FROM {result.table}"
    [found] = result.store.run(query).fetchall()
    casts = [
        f"nullif({cell}, '')::{kind}" if kind else cell
        for cell, kind in zip(cells, found[:-1], strict=True)
    ]
    _copy(result, casts, path, "FORMAT parquet")


def _write_workbook(result: Result, path: Path) -> None:
    import xlsxwriter  # slow to import, and seldom needed

    [(rows,)] = result.store.run(f"SELECT count(*) FROM {result.table}").fetchall()
    if rows >= _SHEET_ROWS or len(result.names) > _SHEET_COLUMNS:
        raise ValueError(f"the result is too large for a sheet: {_ROOMIER}")
    options = {
        "constant_memory": True,
        "nan_inf_to_errors": True,
        "tmpdir": str(result.store.folder),
    }
    with xlsxwriter.Workbook(path, options) as book:
        sheet, as_date = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd"})
        for column, name in enumerate(result.names):
            sheet.write_string(0, column, name)
        cursor = result.store.run(f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM {result.table}")
        for row, cells in enumerate(iter(cursor.fetchone, None), 1):
            for column, cell in enumerate(cells):
                if len(cell) > _CELL_CHARACTERS:
                    raise ValueError(f"row {row} has a cell too long for a sheet: {_ROOMIER}")
                if re.fullmatch(_PLAIN_NUMBER, cell):
                    sheet.write_number(row, column, float(cell))
                elif (
                    re.fullmatch(r"\d{4}-\d\d-\d\d", cell) and (days := day(cell, "")) > _FIRST_DAY
                ):
                    sheet.write_number(row, column, days + _SHEET_DAY_OF_1970, as_date)
                elif cell:
                    sheet.write_string(row, column, cell)


def _cells(result: Result) -> dict[str, str]:
    """Each column's name in the store, and its type."""
    return {
        name: kind for name, kind, *_ in result.store.run(f"DESCRIBE {result.table}").fetchall()
    }


def _copy(result: Result, cells: Sequence[str], path: Path, options: str) -> None:
    quoted = ('"{}"'.format(name.replace('"', '""').replace("\0", "")) for name in result.names)
    named = ", ".join(f"{cell} AS {name}" for cell, name in zip(cells, quoted, strict=True))
    result.store.run(
        f"COPY (SELECT {named} FROM {result.table}) TO $path ({options}, USE_TMP_FILE false)",
        path=str(path),
    )
