"""Each kind of file as a grid of cells, before anything is known of what they mean."""

import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import python_calamine as calamine

from knear.tables.io import delimited, layout, packed, parquet
from knear.tables.io.base import Dialect
from knear.tables.io.grid import Grid
from knear.tables.io.store import Store
from knear.tables.spelling import cell_text
from knear.tables.wording import listing

_WORKBOOK_SIGNATURES = packed.ZIP, b"\xd0\xcf\x11\xe0"
_ARFF_START = re.compile(r"(?:\s*+%.*+)*+\s*@relation\s", re.IGNORECASE)
_ARFF_PREAMBLE = 200_000  # characters of comments


def load_table(store: Store, path: str, dialect: Dialect) -> tuple[Grid, list[str] | None]:
    """A file's rows of data, and the names in its header if it has one."""
    try:
        grid = _load_file(store, path, dialect)
    except (duckdb.Error, calamine.CalamineError) as error:
        # DuckDB goes on to quote our SQL, and to advise options that our users cannot set.
        told = re.sub(rf"{re.escape(str(store.folder))}.t\d+", lambda _: path, str(error))
        lines = re.split(r"Possible|LINE \d+:", told)[0].strip().splitlines()
        cause = " ".join(line.strip()[:150] for line in lines[:4])
        raise ValueError(f"it cannot be read: {cause}") from error
    return grid, grid.header or layout.trim(grid, dialect)


def _load_file(store: Store, path: str, dialect: Dialect) -> Grid:
    """Works on a copy: a pipe can be read only once, and DuckDB takes a name for a pattern."""
    if os.path.isdir(path) and path != "-":
        return parquet.load_folder(store, Path(path))
    copy = store.new_file()
    opened = nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb")  # noqa: SIM115
    with opened as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    packed.unpack(copy, store.new_file())
    signature = packed.signature(copy)
    if signature.startswith(parquet.SIGNATURE):
        return parquet.load_parquet(store, [copy])
    if signature.startswith(_WORKBOOK_SIGNATURES):
        return _load_workbook(store, copy, dialect.sheet)
    notes = delimited.decode(copy, store.new_file(), dialect.encoding)
    with copy.open(encoding="utf-8") as text:
        is_arff = _ARFF_START.match(text.read(_ARFF_PREAMBLE))
    grid = _load_arff(store, copy) if is_arff else delimited.load_text(store, copy, dialect.sep)
    grid.notes[:0] = notes
    return grid


def _load_arff(store: Store, copy: Path) -> Grid:
    from scipy.io import arff

    try:
        with copy.open(encoding="utf-8") as text:
            records, _ = arff.loadarff(text)
    except (arff.ArffError, IndexError, NotImplementedError, ValueError) as error:
        raise ValueError(f"it cannot be read as ARFF ({error}); save it as CSV") from error
    names = list(records.dtype.names)
    columns = [records[name] for name in names]
    cells = [each.astype(str if each.dtype.kind in "SM" else object) for each in columns]
    return _load_columns(store, cells, [name.strip("'\"") for name in names])


def _load_workbook(store: Store, copy: Path, wanted: str | None) -> Grid:
    packed.unpack(copy, store.new_file())  # to measure one that was itself in an archive
    with copy.open("rb") as file, calamine.load_workbook(file) as book:
        visible = calamine.SheetVisibleEnum.Visible
        shown = [each.name for each in book.sheets_metadata if each.visible == visible]
        names = [_sheet_name(book.sheet_names, shown, wanted)] if wanted else shown
        if not names:
            raise ValueError(f"its sheets ({listing(book.sheet_names)}) are hidden; use --sheet")
        # Later releases warn of a default on merged cells, which earlier ones cannot be told.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            sheets = [book.get_sheet_by_name(name) for name in names]
        has_others = len(book.sheet_names) > 1
    # Notes and covers are far smaller than the table that they accompany.
    largest = max(sheet.height * sheet.width for sheet in sheets)
    sheet, *rivals = [sheet for sheet in sheets if 10 * sheet.height * sheet.width >= largest]
    if rivals and largest:
        listed = ", ".join(repr(each.name) for each in (sheet, *rivals))
        raise ValueError(f"several sheets hold a table ({listed}); choose one with --sheet")
    grid = _load_columns(store, list(zip(*sheet.to_python(), strict=True)) or [()])
    if has_others and not wanted:
        grid.notes.append(f"read sheet {sheet.name!r} (--sheet overrides)")
    return grid


def _sheet_name(names: Sequence[str], visible: Sequence[str], wanted: str) -> str:
    """The sheet that a user means by a name, or by a position from 1 among those in view."""
    choices = {str(i): name for i, name in enumerate(visible, 1)}
    choices |= {name.casefold(): name for name in names}
    if wanted.casefold() not in choices:
        raise ValueError(f"it has no sheet {wanted!r}, only {', '.join(map(repr, names))}")
    return choices[wanted.casefold()]


def _load_columns(
    store: Store, columns: Sequence[Iterable[Any]], header: list[str] | None = None
) -> Grid:
    store.admit(len(columns))
    cells = {f"c{i}": column for i, column in enumerate(columns)}
    typed = {name for name in cells if any(isinstance(x, float) and x % 1 > 0 for x in cells[name])}
    arrays = {name: np.array(list(map(cell_text, cells[name])), object) for name in cells}
    store.append(table := store.new_name(), arrays, "SELECT COLUMNS(*)::VARCHAR FROM chunk")
    return Grid(store, table, header, typed)
