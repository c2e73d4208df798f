"""Delimited text, such as CSV, as a grid of cells."""

import shutil
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import cchardet
import duckdb

from knear.tables import limits
from knear.tables.io import aligned
from knear.tables.io.grid import Grid
from knear.tables.io.store import Store

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": aligned.SEPARATOR}
_RULES = f"""quote = '"', escape = '"', comment = '', null_padding = true,
    max_line_size = {limits.LINE_BYTES}, hive_partitioning = false"""
_SNIFFED_LINES, _SNIFFED_CHARACTERS, _FEWEST_SNIFFED = 1000, 200_000, 20
_END = "\4"  # a last row of our own: DuckDB silently drops all that follows an unclosed quote
_OPEN_QUOTE = 'a cell that opens with a quote (") and does not end with one'


def decode(path: Path, spare: Path, given: str | None) -> list[str]:
    """Rewrite a file as UTF-8, with plain line breaks. Returns a note on any guess."""
    encoding = given or _encoding(path)
    try:
        with path.open(encoding=encoding) as source, _write(spare) as target:
            if "\0\0" in (start := source.read(1000)) or start.count("\0") > len(start) / 4:
                raise UnicodeError  # these are the zero bytes of UTF-16, or of a binary format
            target.write(start.removeprefix("\ufeff"))
            shutil.copyfileobj(source, target)
    except (UnicodeError, LookupError):
        raise ValueError(
            f"it is not {encoding} text, nor another format that knear reads; "
            "if it is text, name its encoding, as in --encoding cp1252 or --encoding utf-16-le"
        ) from None
    spare.replace(path)
    is_plain = given or encoding.startswith("utf-8")
    return [] if is_plain else [f"read as {encoding} text (--encoding overrides)"]


def load_text(store: Store, path: Path, sep: str | None) -> Grid:
    """From a file that `decode` has rewritten."""
    try:
        grid = _split(store, path, _SEPARATOR_NAMES.get(sep or "", sep))
    except duckdb.Error as error:
        if "Maximum line size" in str(error):
            cause = f"a row is longer than the limit of {limits.LINE_BYTES:,} bytes"
        elif "Error when sniffing" in str(error):
            cause = f"it cannot be read as rows of cells: look for {_OPEN_QUOTE}"
        else:
            raise
        raise ValueError(cause) from error
    if not sep and grid.sep != ",":
        shown = "blanks" if grid.sep == aligned.SEPARATOR else repr(grid.sep)
        grid.notes.append(f"cells are separated by {shown} (--sep overrides)")
    return grid


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(_SNIFFED_CHARACTERS) + file.readline(limits.LINE_BYTES)
    # Plain cells such as ~{ would pass for the escapes of encodings that no table is saved in.
    return "utf-8" if head.isascii() else (cchardet.detect(head)["encoding"] or "utf-8").lower()


def _write(path: Path, mode: str = "w") -> IO[str]:
    """Windows would otherwise turn each line break, even one inside a cell, into two characters."""
    return path.open(mode, encoding="utf-8", newline="\n")


def _split(store: Store, path: Path, sep: str | None) -> Grid:
    sample = _first_lines(path)
    lines = [line for line in sample if not line.startswith("#")] or sample
    if sep == aligned.SEPARATOR or (not sep and aligned.is_aligned(lines)):
        text, sep = aligned.separated(path.read_text("utf-8")), aligned.SEPARATOR
        with _write(path) as file:
            file.write(text)
        sample = _first_lines(path)
    with _write(path, "a") as file:
        file.write(f"\n{_END}\n")
    sep = sep or _separator(store, lines)
    # The sniffer would not count an empty last cell.
    _, width = _sniff(store, (line.replace(f"{sep}\n", f"{sep}_\n") for line in sample), sep=sep)
    store.admit(width)
    name, columns = store.new_name(), [f"c{column}" for column in range(width)]
    # NULL is kept for the end of a short row. A blank line is no row, unless there is one column.
    null, is_row = ("\n", "c1 IS NOT NULL OR trim(c0, ' \t') <> ''") if width > 1 else ("", "true")
    store.run_serially(
        f"""CREATE TABLE {name} AS SELECT * REPLACE (coalesce(c0, '') AS c0)
        FROM read_csv($path, {_RULES}, header = false, sep = $sep, auto_detect = false,
            nullstr = '{null}',
            columns = {dict.fromkeys(columns, "VARCHAR")}, parallel = false)
        WHERE {is_row}""",
        path=str(path),
        sep=sep,
    )
    path.unlink()
    is_quoted = all(line.startswith('"') for line in lines if line.strip())
    grid = Grid(store, name, sep=sep, is_quoted=is_quoted)
    if next(grid.texts([0], range(grid.size)[-1:])) != [_END]:
        raise ValueError(f"near row {grid.size:,}, it has {_OPEN_QUOTE}")
    grid.size -= 1
    return grid


def _first_lines(path: Path) -> list[str]:
    """A sample that does not stop inside a quoted cell of several lines."""
    lines: list[str] = []
    quotes = characters = 0
    with path.open(encoding="utf-8") as file:
        for line in iter(partial(file.readline, limits.LINE_BYTES), ""):
            lines.append(line)
            quotes, characters = quotes + line.count('"'), characters + len(line)
            is_long = characters > _SNIFFED_CHARACTERS and len(lines) >= _FEWEST_SNIFFED
            is_enough = is_long or len(lines) >= _SNIFFED_LINES
            if (is_enough and quotes % 2 == 0) or len(lines) == 2 * _SNIFFED_LINES:
                break
    return lines


def _separator(store: Store, lines: Sequence[str]) -> str:
    # The sniffer prefers whatever gives most columns, so hide the commas in `1,5;2,5` from it.
    if all(";" in line or "\t" in line for line in lines if "," in line):
        lines = [line.replace(",", ".") for line in lines]
    sep, width = _sniff(store, lines)
    return sep if width > 1 else ","


def _sniff(store: Store, lines: Iterable[str], **known: str) -> tuple[str, int]:
    """The separator, and the most cells in a row."""
    with _write(sample := store.new_file()) as file:
        file.writelines(lines)
    given = "".join(f", {name} = ${name}" for name in known)
    [(sep, width)] = store.run(
        f"""SELECT Delimiter, len(Columns)
        FROM sniff_csv($path, {_RULES}, nullstr = '\n',
            all_varchar = true, strict_mode = false{given})""",
        path=str(sample),
        **known,
    ).fetchall()
    return sep, width
