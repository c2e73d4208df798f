"""Where output goes: a path is checked before the work, and a table may go to standard output."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from knear.archive import replacing
from knear.cli.terminal import printable
from knear.tables.io import output
from knear.tables.io.result import Result


def delivery(path: Path | None, inputs: Iterable[str | Path]) -> Callable[[Result], None]:
    """A function that delivers a result. A bad path is refused now, before the work."""
    if path is None or str(path) == "-":
        return _print
    check_destination(path, inputs, output.SUFFIXES)
    return partial(_save, path)


def check_destination(
    path: Path | None, inputs: Iterable[str | Path], suffixes: Sequence[str] = ()
) -> None:
    """Its name must end in one of `suffixes`, if any are given. "" stands for no suffix."""
    if path is None:
        return
    if str(path) == "-":
        raise ValueError("only a table can go to standard output: name a file in place of -")
    if suffixes and path.suffix.lower() not in suffixes:
        *most, last = filter(None, suffixes)
        raise ValueError(f"cannot write {path}: end its name with {', '.join(most)} or {last}")
    if not path.parent.is_dir() or path.is_dir():
        raise ValueError(f"cannot write {path}: it must be a file in a folder that exists")
    for source in inputs:
        if os.path.isdir(source) and path.resolve().is_relative_to(Path(source).resolve()):
            raise ValueError(f"{source} is an input, so the output cannot go into it")
        if path.is_file() and (source == "-" or os.path.exists(source)):
            status = os.fstat(0) if source == "-" else os.stat(source)
            if os.path.samestat(status, path.stat()):
                raise ValueError(f"{path} is an input, so it cannot be the output")
    if path.is_file():
        path.open("ab").close()  # fails if it is read-only, or locked by a program such as Excel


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
