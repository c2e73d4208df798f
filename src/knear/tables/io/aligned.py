"""Text whose cells are separated by runs of spaces and tabs."""

import csv
import math
import re
from collections.abc import Sequence
from statistics import mode

from knear.tables import spelling

SEPARATOR = "\x1f"  # stands in for each run
_CELL = r'(?:"[^"]*")+[^ \t\n]*|[^ \t\n]+'
_SAMPLED_LINES, _SAMPLED_CELLS = 30, 50

CellRows = Sequence[Sequence[str]]


def separated(text: str) -> str:
    """With `SEPARATOR` between the cells."""
    # NumPy's savetxt puts "# " before a header, in which people often type commas.
    text = re.sub(r"(?m)^# +(.*)", lambda line: "#" + line[1].replace(",", " "), text)
    joined = SEPARATOR.join(re.findall(rf"{_CELL}|\n", text))
    return joined.replace(f"{SEPARATOR}\n", "\n").replace(f"\n{SEPARATOR}", "\n")


def is_aligned(lines: Sequence[str]) -> bool:
    """Whether blanks split some lines evenly, and better than any usual separator does."""
    lines = [line for line in lines if line.strip()][:_SAMPLED_LINES]
    if not any(" " in line for line in lines):
        return False
    rows = [re.findall(_CELL, line) for line in lines]
    body, width = rows[len(rows) // 2 :], len(rows[-1])
    if width < 2 or any(len(row) != width for row in body):
        return False
    if any(_hides_separator(cell) for cell in rows[-1][:_SAMPLED_CELLS]):
        return False
    first = next((i for i, row in enumerate(rows) if _numbers([row])), None)
    if first is None:  # two words in every line may well be one name
        return width > 2 and min(map(len, rows)) >= width - 1 and "\t" not in lines[-1]
    if first and len(rows[first - 1]) == 1 and rows[first - 1][0][0] != '"':
        return False  # one name, over cells such as 3 kg
    cut = [line[: csv.field_size_limit()] for line in lines]
    rivals = ([next(csv.reader([line], delimiter=sep)) for line in cut] for sep in ",;\t|")
    return all(_faults(rows) < _faults(rival) for rival in rivals if len(rival[-1]) > 1)


def _is_number(cell: str) -> bool:
    return any(math.isfinite(spelling.number(cell, mark)) for mark in ".,")


def _hides_separator(cell: str) -> bool:
    unquoted = re.sub(r'"[^"]*"', "", cell)
    return bool(re.search(r"[;|]|,$", unquoted)) or ("," in unquoted and not _is_number(unquoted))


def _numbers(rows: CellRows) -> int:
    return sum(_is_number(cell) for row in rows for cell in row[:_SAMPLED_CELLS])


def _faults(rows: CellRows) -> tuple[int, int]:
    """A better split has fewer rows of an unusual width, and then more numbers."""
    width = mode(map(len, rows))
    return sum(len(row) != width for row in rows), -_numbers(rows)
