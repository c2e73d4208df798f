"""Each kind of file as a grid of cells, before anything is known of what they mean."""

import shutil
import sys
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import duckdb
import numpy as np
import python_calamine as calamine

from knear.tables import limits
from knear.tables.store import Store

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_RULES = f"""quote = '"', escape = '"', comment = '', null_padding = true,
    max_line_size = {limits.LINE_BYTES}"""
_SNIFFED_LINES = 1000
_END = "\4"  # a last row of our own: DuckDB silently drops all that follows an unclosed quote
_OPEN_QUOTE = 'a cell that opens with a quote (") and does not end with one'


@dataclass(frozen=True)
class Dialect:
    """How a file is written. Whatever is None is inferred."""

    sep: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    decimal: str | None = None
    dates: str | None = None


@dataclass
class Grid:
    """A table of the store. In a grid of text, NULL marks the end of a short row."""

    name: str
    width: int
    header: list[str] | None = None  # where the format keeps names apart from the cells
    typed: set[int] = field(default_factory=set)  # columns that hold true numbers, not text
    sep: str = ""  # of delimited text
    notes: list[str] = field(default_factory=list)


def load_file(store: Store, path: str, dialect: Dialect) -> Grid:
    """Works on a copy: a pipe can be read only once, and DuckDB takes a name for a pattern."""
    copy = store.new_file()
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as source:
        start = source.read(chardet.DEFAULT_MAX_BYTES)
        with copy.open("wb") as target:
            target.write(start)
            shutil.copyfileobj(source, target)
    try:
        if start.startswith(b"PAR1"):
            return _load_parquet(store, copy)
        if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            return _load_workbook(store, copy, dialect.sheet)
        return _load_text(store, copy, dialect, start)
    except (duckdb.Error, calamine.CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(_cause(error).replace(str(copy), path)) from error


def load_frame(store: Store, frame: Any) -> Grid:
    """A pandas or Polars frame, or a mapping from names to columns."""
    if not (isinstance(frame, Mapping) or hasattr(frame, "columns")):
        raise ValueError(f"expected a data frame, a dict of columns or a path, not {type(frame)}")
    names = list(frame if isinstance(frame, Mapping) else frame.columns)
    columns = [np.asarray(frame[name]) for name in names]
    if len({column.shape for column in columns}) != 1 or columns[0].ndim != 1:
        raise ValueError("it must have columns of one length, each under its own name")
    grid = _load_columns(store, columns)
    grid.header = [str(name) for name in names]
    return grid


def _load_text(store: Store, copy: Path, dialect: Dialect, start: bytes) -> Grid:
    encoding = dialect.encoding or chardet.detect(start)["encoding"]
    if encoding in (None, "ascii"):
        encoding = "utf-8"
    text = store.new_file()
    try:
        with copy.open(encoding=encoding) as source, text.open("w", encoding="utf-8") as target:
            shutil.copyfileobj(source, target)
    except (UnicodeError, LookupError):
        raise ValueError(f"it is not {encoding} text; name its encoding with --encoding") from None
    text.replace(copy)

    sample = _first_lines(copy)
    with copy.open("a", encoding="utf-8") as file:
        file.write(f"\n{_END}\n")
    sep = _SEPARATOR_NAMES.get(dialect.sep or "", dialect.sep) or _separator(store, sample)
    width = _sniff(store, sample, sep=sep)[1]
    grid = _new_grid(store, width)
    columns = {f"c{column}": "VARCHAR" for column in range(width)}
    filled = (f"{column} > '!' OR trim({column}, ' \t') <> ''" for column in columns)
    store.run(
        f"""CREATE TABLE {grid.name} AS
        FROM read_csv($path, {_RULES}, header = false, sep = $sep, auto_detect = false,
            columns = $columns, nullstr = $nl, parallel = false)
        WHERE {" OR ".join(filled)}""",
        path=str(copy),
        sep=sep,
        columns=columns,
        nl="\n",
    )
    copy.unlink()
    [(size,)] = store.run(f"SELECT count(*) FROM {grid.name}").fetchall()
    last = f"DELETE FROM {grid.name} WHERE rowid = {size - 1} AND c0 = $end"
    if store.run(last, end=_END).fetchall() != [(1,)]:
        raise ValueError(f"near row {size:,}, it has {_OPEN_QUOTE}")
    grid.sep = sep
    if not (dialect.encoding or str(encoding).lower().startswith("utf-8")):
        grid.notes.append(f"read as {encoding} text (--encoding overrides)")
    if not dialect.sep and sep != ",":
        grid.notes.append(f"cells are separated by {sep!r} (--sep overrides)")
    return grid


def _first_lines(path: Path) -> list[str]:
    """A sample that does not stop inside a quoted cell of several lines."""
    sample, quotes = [], 0
    with path.open(encoding="utf-8") as file:
        for line in islice(iter(partial(file.readline, limits.LINE_BYTES), ""), 2 * _SNIFFED_LINES):
            sample.append(line)
            quotes += line.count('"')
            if len(sample) >= _SNIFFED_LINES and quotes % 2 == 0:
                break
    return sample


def _separator(store: Store, lines: Sequence[str]) -> str:
    # The sniffer prefers whatever gives most columns, so hide the commas in `1,5;2,5` from it.
    if all(";" in line or "\t" in line for line in lines if "," in line):
        lines = [line.replace(",", ".") for line in lines]
    sep, width = _sniff(store, lines)
    return sep if width > 1 else ","


def _sniff(store: Store, lines: Iterable[str], **known: str) -> tuple[str, int]:
    """The separator, and the most cells in a row."""
    sample = store.new_file()
    sample.write_text("".join(lines), "utf-8")
    given = "".join(f", {name} = ${name}" for name in known)
    [(sep, width)] = store.run(
        f"""SELECT Delimiter, len(Columns)
        FROM sniff_csv($path, {_RULES}, all_varchar = true, strict_mode = false{given})""",
        path=str(sample),
        **known,
    ).fetchall()
    return sep, width


def _load_parquet(store: Store, copy: Path) -> Grid:
    described = store.run("DESCRIBE FROM read_parquet($path)", path=str(copy)).fetchall()
    grid = _new_grid(store, len(described))
    grid.header = [name for name, *_ in described]
    grid.typed = {column for column, (_, kind, *_) in enumerate(described) if kind != "VARCHAR"}
    cells = ", ".join(f"#{i + 1} AS c{i}" for i in range(grid.width))
    store.run(
        f"CREATE TABLE {grid.name} AS SELECT {cells} FROM read_parquet($path)", path=str(copy)
    )
    return grid


def _load_workbook(store: Store, copy: Path, wanted: str | None) -> Grid:
    if zipfile.is_zipfile(copy):
        with zipfile.ZipFile(copy) as packed:
            size = sum(member.file_size for member in packed.infolist())
        _check_limit(size, limits.WORKBOOK_BYTES, "bytes unpacked")
    with copy.open("rb") as file, calamine.load_workbook(file) as book:
        names = book.sheet_names
        if wanted:
            choices = {str(i): name for i, name in enumerate(names, 1)}
            choices |= {name.casefold(): name for name in names}
            if wanted.casefold() not in choices:
                raise ValueError(f"it has no sheet {wanted!r}, only {', '.join(map(repr, names))}")
            names = [choices[wanted.casefold()]]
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


def _load_columns(store: Store, columns: Sequence[Iterable[Any]]) -> Grid:
    grid = _new_grid(store, len(columns))
    arrays = {}
    for i, column in enumerate(columns):
        if isinstance(column, np.ndarray) and column.dtype in (np.float64, np.int64):
            arrays[f"c{i}"] = np.ascontiguousarray(column)
            grid.typed.add(i)
        else:
            arrays[f"c{i}"] = np.array([_text(cell) for cell in column], object)
            if any(isinstance(cell, float | np.floating) and cell % 1 > 0 for cell in column):
                grid.typed.add(i)
    cells = (
        name + f"::VARCHAR AS {name}" * (array.dtype == object) for name, array in arrays.items()
    )
    store.append(grid.name, arrays, f"SELECT {', '.join(cells)} FROM chunk")
    return grid


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def _new_grid(store: Store, width: int) -> Grid:
    _check_limit(width, limits.COLUMNS, "columns")
    return Grid(store.new_name(), width)


def _check_limit(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise ValueError(f"it has {amount:,} {unit}, and the limit is {limit:,}")


def _cause(error: Exception) -> str:
    """DuckDB's account of a fault, less its advice on options that our users cannot set."""
    if "Maximum line size" in str(error):
        return f"a row is longer than the limit of {limits.LINE_BYTES:,} bytes"
    if "Error when sniffing" in str(error):
        return f"it cannot be read as rows of cells: look for {_OPEN_QUOTE}"
    lines = str(error).partition("Possible")[0].strip().splitlines()
    return "it cannot be read: " + " ".join(line.strip()[:150] for line in lines[:4])
