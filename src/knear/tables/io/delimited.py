"""Delimited text, such as CSV, as a grid of cells."""

import re
import shutil
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import chardet
import duckdb

from knear.tables import limits
from knear.tables.io.dialect import Dialect
from knear.tables.io.grid import Grid
from knear.tables.io.store import Store

_UNIT_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": _UNIT_SEPARATOR}
_RULES = f"""quote = '"', escape = '"', comment = '', null_padding = true, nullstr = '\n',
    max_line_size = {limits.LINE_BYTES}"""
_SNIFFED_LINES, _SNIFFED_CHARACTERS, _FEWEST_SNIFFED = 1000, 200_000, 20
_END = "\4"  # a last row of our own: DuckDB silently drops all that follows an unclosed quote
_OPEN_QUOTE = 'a cell that opens with a quote (") and does not end with one'


def load_text(store: Store, path: Path, dialect: Dialect) -> Grid:
    encoding = dialect.encoding or _encoding(path)
    text = store.new_file()
    try:
        with path.open(encoding=encoding) as source, text.open("w", encoding="utf-8") as target:
            if dialect.sep == "space":
                target.write(_unaligned(source.read()))
            else:
                shutil.copyfileobj(source, target)
    except (UnicodeError, LookupError):
        advice = "name its encoding with --encoding, or unpack it if it is compressed"
        raise ValueError(f"it is not {encoding} text; {advice}") from None
    text.replace(path)
    try:
        grid = _split(store, path, _SEPARATOR_NAMES.get(dialect.sep or "", dialect.sep))
    except duckdb.Error as error:
        if "Maximum line size" in str(error):
            cause = f"a row is longer than the limit of {limits.LINE_BYTES:,} bytes"
        elif "Error when sniffing" in str(error):
            cause = f"it cannot be read as rows of cells: look for {_OPEN_QUOTE}"
        else:
            raise
        raise ValueError(cause) from error
    if not (dialect.encoding or encoding.lower().startswith("utf-8")):
        grid.notes.append(f"read as {encoding} text (--encoding overrides)")
    if not dialect.sep and grid.sep != ",":
        grid.notes.append(f"cells are separated by {grid.sep!r} (--sep overrides)")
    return grid


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(chardet.DEFAULT_MAX_BYTES)
    # No table is saved in these, and plain cells such as +AGE- pass for their escapes.
    found = chardet.detect(head, exclude_encodings=["utf-7", "hz"])["encoding"]
    return found if found and found != "ascii" else "utf-8"


def _unaligned(text: str) -> str:
    """With one separator in place of each run of blanks between cells."""
    cells = re.findall(r'(?:"[^"]*")+[^ \t\n]*|[^ \t\n]+|\n', text)
    joined = _UNIT_SEPARATOR.join(cells)
    return joined.replace(f"{_UNIT_SEPARATOR}\n", "\n").replace(f"\n{_UNIT_SEPARATOR}", "\n")


def _split(store: Store, path: Path, sep: str | None) -> Grid:
    """The rows that are not blank."""
    sample = _first_lines(path)
    with path.open("a", encoding="utf-8") as file:
        file.write(f"\n{_END}\n")
    sep = sep or _separator(store, sample)
    # The sniffer would not count an empty last cell.
    _, width = _sniff(store, (line.replace(f"{sep}\n", f"{sep}_\n") for line in sample), sep=sep)
    store.admit(width)
    name, columns = store.new_name(), [f"c{column}" for column in range(width)]
    store.run_serially(
        f"""CREATE TABLE {name} AS
        FROM read_csv($path, {_RULES}, header = false, sep = $sep, auto_detect = false,
            columns = {dict.fromkeys(columns, "VARCHAR")}, parallel = false)
        WHERE CASE WHEN c0 > '!' THEN true ELSE trim(concat({", ".join(columns)}), ' \t') <> '' END
        """,
        path=str(path),
        sep=sep,
    )
    path.unlink()
    grid = Grid(store, name, sep=sep)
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
