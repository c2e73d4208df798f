"""Columns whose cells are lists of numbers, such as embeddings."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from knear.arrays import Floats
from knear.tables import limits, spelling
from knear.tables.io.base import BaseTable
from knear.tables.schema.cells import has_enough_values
from knear.tables.schema.features import Feature

_BRACKETED = re.compile(r"\s*\[(.*)\]\s*", re.DOTALL)
_OPENING = re.compile(r"\s*\[\s*[-+.]*\d")


def holds_vectors(table: BaseTable, column: int) -> bool:
    """Whether it is a column of lists, or most of its cells look like lists of numbers."""
    if stored := table.stored_type(column):
        return stored == "vector"
    if has_enough_values(glance := table.glance(column)) and not any(map(_OPENING.match, glance)):
        return False
    [texts] = table.texts([column], range(table.size))
    counts = {cell: n for cell, n in texts.counts().items() if not spelling.is_missing(cell[:9])}
    listed = (n for x, n in counts.items() if _OPENING.match(x) and x.rstrip().endswith("]"))
    return 2 * sum(listed) > sum(counts.values())


def read_vectors(table: BaseTable, column: int, rows: range, feature: Feature) -> Floats:
    """Of shape (rows, length), with NaN throughout for a missing cell.

    The length is the feature's or, if that has none yet, the commonest.
    """
    advice = table.advice(
        "mend or empty it, or give the column to --ignore", "mend it or leave the column out"
    )
    vectors = []
    for row, cell in enumerate(table.lists(column, rows)):
        try:
            vectors.append(vector(cell, feature.missing))
        except (TypeError, ValueError):
            complaint = f"is not a list of finite numbers: {advice}"
            table.refuse(np.ones(1, bool), rows[row:], column, complaint)
    lengths = Counter(len(each) for each in vectors if each is not None)
    length = len(feature.centre) or max(lengths, key=lambda n: (lengths[n], n), default=1)
    values = np.full((len(rows), length), np.nan)
    for row, each in enumerate(vectors):
        if each is not None and len(each) != length:
            complaint = f"has length {len(each):,}, but the others have {length:,}: {advice}"
            table.refuse(np.ones(1, bool), rows[row:], column, complaint)
        if each is not None:
            values[row] = each
    return values


def vector(cell: Any, markers: Sequence[str] = ()) -> Floats | None:
    """A cell's numbers, or None if it is missing. Commas or blanks part those in text."""
    if not isinstance(cell, list | tuple | np.ndarray):
        text = "" if cell is None else str(cell)
        if not (inside := _BRACKETED.fullmatch(text)):
            if spelling.is_missing(text) or text.strip() in markers:
                return None
            raise ValueError(text)
        cell = inside[1].split("," if "," in inside[1] else None)
    if np.ma.isMaskedArray(cell):
        cell = np.ma.filled(np.ma.asarray(cell, np.float64), np.nan)
    numbers = np.asarray(cell, np.float64)
    if numbers.ndim == 1 and len(numbers):
        if abs(numbers).max() <= limits.NUMBER:
            return numbers
        if np.isnan(numbers).all():
            return None
    raise ValueError(cell)
