"""Each kind of file or frame as a grid of cells, before anything is known of what they mean."""

import re
import shutil
import sys
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import python_calamine as calamine

from knear.tables import limits
from knear.tables.io import layout
from knear.tables.io.delimited import load_text
from knear.tables.io.dialect import Dialect
from knear.tables.io.grid import Grid
from knear.tables.io.store import Store

_PLAIN_TYPES = np.float64, np.float32, np.int64, np.int32


def load_table(store: Store, path: str, dialect: Dialect) -> tuple[Grid, list[str] | None]:
    """A file's rows of data, and the names in its header if it has one."""
    grid = load_file(store, path, dialect)
    return grid, grid.header or layout.trim(grid, dialect.header)


def load_file(store: Store, path: str, dialect: Dialect) -> Grid:
    """Works on a copy: a pipe can be read only once, and DuckDB takes a name for a pattern."""
    copy = store.new_file()
    opened = nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb")  # noqa: SIM115
    with opened as source, copy.open("wb") as target:
        target.write(signature := source.read(4))
        shutil.copyfileobj(source, target)
    try:
        if signature == b"PAR1":
            return _load_parquet(store, copy)
        if signature in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
            return _load_workbook(store, copy, dialect.sheet)
        return load_text(store, copy, dialect)
    except (duckdb.Error, calamine.CalamineError, zipfile.BadZipFile) as error:
        # DuckDB goes on to quote our SQL, and to advise options that our users cannot set.
        told = re.split(r"Possible|LINE \d+:", str(error).replace(str(copy), path))[0]
        cause = " ".join(line.strip()[:150] for line in told.strip().splitlines()[:4])
        raise ValueError(f"it cannot be read: {cause}") from error


def load_frame(store: Store, frame: Any) -> Grid:
    """A pandas or Polars frame, or a mapping from names to columns."""
    if not (isinstance(frame, Mapping) or hasattr(frame, "columns")):
        raise ValueError(f"expected a data frame, a dict of columns or a path, not {type(frame)}")
    names = list(frame if isinstance(frame, Mapping) else frame.columns)
    columns = [np.asarray(frame[name]) for name in names]
    if len({column.shape for column in columns}) != 1 or columns[0].ndim != 1:
        raise ValueError("it must have columns of one length, each under its own name")
    return _load_columns(store, columns, [str(name) for name in names])


def _load_parquet(store: Store, copy: Path) -> Grid:
    types = store.types("read_parquet($path)", path=str(copy))
    store.admit(len(types))
    name, cells = store.new_name(), ", ".join(f"c{i}" for i in range(len(types)))
    store.run(f"CREATE TABLE {name} AS FROM read_parquet($path) AS _({cells})", path=str(copy))
    typed = {f"c{i}" for i, kind in enumerate(types.values()) if kind != "VARCHAR"}
    query = "SELECT name, precision > 38 FROM parquet_schema($path)"  # more is read as DOUBLE
    stored = dict(store.run(query, path=str(copy)).fetchall())
    # DuckDB takes V for a repeat of v, and calls it V_1.
    names = [each if each in stored else each.rpartition("_")[0] for each in types]
    return Grid(store, name, names, typed, [each for each in stored if stored[each]])


def _load_workbook(store: Store, copy: Path, wanted: str | None) -> Grid:
    if zipfile.is_zipfile(copy):
        with zipfile.ZipFile(copy) as packed:
            size = sum(member.file_size for member in packed.infolist())
        limits.check(size, limits.WORKBOOK_BYTES, "bytes unpacked")
    with copy.open("rb") as file, calamine.load_workbook(file) as book:
        names = [_sheet_name(book.sheet_names, wanted)] if wanted else book.sheet_names
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    # Notes and covers are far smaller than the table that they accompany.
    largest = max(sheet.height * sheet.width for sheet in sheets)
    sheet, *rivals = [sheet for sheet in sheets if 10 * sheet.height * sheet.width >= largest]
    if rivals and largest:
        listed = ", ".join(repr(each.name) for each in (sheet, *rivals))
        raise ValueError(f"several sheets hold a table ({listed}); choose one with --sheet")
    rows = [row for row in sheet.to_python() if any(str(cell).strip() for cell in row)]
    grid = _load_columns(store, list(zip(*rows, strict=True)) or [()])
    if len(sheets) > 1:
        grid.notes.append(f"read sheet {sheet.name!r} (--sheet overrides)")
    return grid


def _sheet_name(names: Sequence[str], wanted: str) -> str:
    """The sheet that a user means by a name or a position from 1."""
    choices = {str(i): name for i, name in enumerate(names, 1)}
    choices |= {name.casefold(): name for name in names}
    if wanted.casefold() not in choices:
        raise ValueError(f"it has no sheet {wanted!r}, only {', '.join(map(repr, names))}")
    return choices[wanted.casefold()]


def _load_columns(
    store: Store, columns: Sequence[Iterable[Any]], header: list[str] | None = None
) -> Grid:
    store.admit(len(columns))
    arrays, cells, typed = {}, [], set()
    for i, column in enumerate(columns):
        name = f"c{i}"
        if is_plain := isinstance(column, np.ndarray) and column.dtype in _PLAIN_TYPES:
            arrays[name] = np.ascontiguousarray(column)
        else:
            arrays[name] = np.array([_text(cell) for cell in column], object)
        if is_plain or any(isinstance(x, float | np.floating) and x % 1 > 0 for x in column):
            typed.add(name)
        cells.append(name if is_plain else f"{name}::VARCHAR AS {name}")
    store.append(table := store.new_name(), arrays, f"SELECT {', '.join(cells)} FROM chunk")
    return Grid(store, table, header, typed)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)
