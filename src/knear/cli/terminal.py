"""Results go to standard output, and notes and progress to standard error, as plain text."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")

_CONTROLS = re.compile(r"[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With control characters spelled out, so that no cell can command a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def say_json(result: Any) -> None:
    print(json.dumps(result, indent=2), flush=True)


def say_table(rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """Aligned in columns: the first `left` to the left, and the rest to the right."""
    from rich.cells import cell_len

    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = (cell + gaps[i] if i < left else gaps[i] + cell for i, cell in enumerate(row))
        say("  ".join(cells).rstrip())


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def track(steps: Sequence[Item], doing: str) -> Iterable[Item]:
    """The steps, under a progress bar if there are several and a terminal to show it."""
    if len(steps) < 2 or not sys.stderr.isatty():
        return steps
    from rich import console, progress

    return progress.track(steps, doing, console=console.Console(stderr=True), transient=True)
