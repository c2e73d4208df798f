"""The data file of published figures: a line of JSON for each row that a suite has printed."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

FILE = Path(__file__).parents[1] / "docs" / "benchmarks.jsonl"


class _Echo(io.StringIO):
    def write(self, text: str) -> int:
        print(text, end="", file=sys.__stdout__, flush=True)
        return super().write(text)


def rows() -> list[dict[str, str]]:
    """Each has its `suite` and `table`, and then its cells under their headings."""
    return list(map(json.loads, FILE.read_text("utf-8").splitlines())) if FILE.exists() else []


@contextmanager
def recording(suite: str, replaces_all: bool) -> Iterator[None]:
    """The rows printed meanwhile replace the suite's, or just those of them with the same label."""
    with redirect_stdout(_Echo()) as printed:
        yield
    kept = [row for row in rows() if not (replaces_all and row["suite"] == suite)]
    new = list(_parsed(suite, printed.getvalue()))
    labels = set(map(_label, new))
    merged = sorted(
        [row for row in kept if _label(row) not in labels] + new, key=lambda row: row["suite"]
    )
    FILE.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in merged), "utf-8")


def _label(row: dict[str, str]) -> tuple[object, ...]:
    return tuple(row.items())[:3]


def _parsed(suite: str, text: str) -> Iterator[dict[str, str]]:
    table, headings = "", []
    for line in text.splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if not line.startswith("|"):
            table, headings = line.removeprefix("### ") if line.startswith("#") else table, []
        elif not headings:
            headings = cells
        elif not line.startswith("|--"):
            yield {"suite": suite, "table": table} | dict(zip(headings, cells, strict=True))
