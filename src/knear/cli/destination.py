"""Refusing an output's path before any work is spent on it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path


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
