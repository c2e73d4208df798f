"""Counts and names, as messages give them."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listing(names: Sequence[str], most: int = 20) -> str:
    return ", ".join([repr(name[:60]) for name in names[:most]] + ["..."] * (len(names) > most))
