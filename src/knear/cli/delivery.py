"""Where a command's table goes: to a file, or as CSV to standard output."""

import shutil
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from knear.archive import replacing
from knear.cli.destination import check_destination
from knear.cli.terminal import printable
from knear.tables.io import output
from knear.tables.io.result import Result


def delivery(path: Path | None, inputs: Iterable[str | Path]) -> Callable[[Result], None]:
    """A function that delivers a result. A bad path is refused now, before the work."""
    if path is None or str(path) == "-":
        return _print
    check_destination(path, inputs, output.SUFFIXES)
    return partial(_save, path)


def _save(path: Path, result: Result) -> None:
    with replacing(path) as draft:
        output.write(result, draft, path.suffix.lower())


def _print(result: Result) -> None:
    output.write(result, scratch := result.store.new_file(), ".csv")
    with scratch.open("rb") as text:
        if sys.stdout.isatty():
            sys.stdout.writelines(printable(line.decode()[:-1]) + "\n" for line in text)
        else:
            shutil.copyfileobj(text, sys.stdout.buffer)
        sys.stdout.flush()
