"""A table in memory: a pandas or Polars frame, a dict of columns, a record or an array."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids
from knear.tables import limits
from knear.tables.io.base import BaseTable, Dialect, Form, Plain, StoredType, Texts
from knear.tables.spelling import cell_text

_GLANCED_ROWS = 100
_SEQUENCES = list, tuple, np.ndarray
_POWERS_OF_TEN = np.array([float(10**n) for n in range(60)])
_NO_TEXTS = Texts.of([])


class _StoredColumn(NamedTuple):
    cells: NDArray[Any]
    kind: StoredType
    is_typed: bool = True


class FrameTable(BaseTable):
    """Reads as the same cells in a file would, and never changes its source."""

    in_python = True

    def __init__(self, frame: Any, dialect: Dialect | None = None) -> None:
        """An array has no header. A dict is one record if any of its values is a lone cell."""
        header, self._sources, size = _split(frame)
        limits.check(len(self._sources), limits.COLUMNS, "columns")
        super().__init__("frame", header, (size, len(self._sources)), dialect or Dialect())
        self._columns: dict[int, _StoredColumn] = {}

    def stored_type(self, column: int) -> StoredType:
        return self._column(column).kind

    def is_typed(self, column: int) -> bool:
        return self._column(column).is_typed

    def plain(self, columns: Sequence[int], rows: range, form: Form) -> Iterator[Plain]:
        for column in columns:
            cells = self._cells(column, rows)
            if self.stored_type(column) != ("date" if form == "date" else "number"):
                yield Plain(np.full(len(rows), np.nan), _texts(cells))
                continue
            values = _days(cells) if form == "date" else _numbers(cells)
            is_read = np.isfinite(values)
            yield Plain(values, _NO_TEXTS if is_read.all() else _texts(cells[~is_read]))

    def texts(self, columns: Sequence[int], rows: range) -> Iterator[Texts]:
        return (_texts(self._cells(column, rows)) for column in columns)

    def lists(self, column: int, rows: range) -> Sequence[Any]:
        return list(self._cells(column, rows))

    def glance(self, column: int) -> list[str]:
        cells = self._column(column).cells[self._glanced]
        return [cell if type(cell) is str else cell_text(cell) for cell in cells]

    def marked_cells(self, columns: Sequence[int], most: int) -> Iterator[tuple[int, list[str]]]:
        for column, (cells, _) in zip(columns, self.texts(columns, range(self.size)), strict=True):
            if marked := sorted(cell for cell in cells if "." in cell or "," in cell):
                yield column, marked[:: -(-len(marked) // most)]

    def matches(self, column: int, pattern: str) -> list[str]:
        cells = _texts(self._column(column).cells).distinct
        return sorted({found[0] for found in map(re.compile(pattern).match, cells) if found})

    @cached_property
    def _glanced(self) -> Ids:
        return np.random.default_rng(0).choice(self.size, min(self.size, _GLANCED_ROWS), False)

    def _cells(self, column: int, rows: range) -> NDArray[Any]:
        return self._column(column).cells[rows.start : rows.stop]

    def _column(self, column: int) -> _StoredColumn:
        """Converted on first use, since a model may need few of a frame's columns."""
        if column not in self._columns:
            self._columns[column] = _convert(self._sources[column], self.names[column])
        return self._columns[column]


def is_cell(value: Any) -> bool:
    """Whether a value of a dict is one cell, and not a column of them."""
    return isinstance(value, str | bytes) or not hasattr(value, "__len__")


def _split(frame: Any) -> tuple[list[str] | None, list[Any], int]:
    """The names, the columns and their length."""
    if isinstance(frame, list) and frame and isinstance(frame[0], Mapping):
        names = dict.fromkeys(name for record in frame for name in record)
        frame = {name: [record.get(name) for record in frame] for name in names}
    if isinstance(frame, Mapping):
        columns = list(frame.values())
        if any(map(is_cell, columns)):
            columns = [[cell] for cell in columns]
        if len(set(map(len, columns))) != 1:
            raise ValueError("frame: it must have columns of one length")
        return list(map(str, frame)), columns, len(columns[0])
    if hasattr(frame, "columns"):  # pandas has `items`, and Polars has not
        columns = [each for _, each in frame.items()] if hasattr(frame, "items") else list(frame)
        return list(map(str, frame.columns)), columns, len(frame)
    array = np.asarray(frame, object if isinstance(frame, list | tuple) else None)
    if array.ndim != 2:
        given = f"a {array.ndim}-D array" if array.ndim else type(frame).__name__
        raise ValueError(f"expected a data frame, a dict of columns or a 2-D array, not {given}")
    return None, list(array.T), len(array)


def _convert(source: Any, name: str) -> _StoredColumn:
    dtype = getattr(source, "dtype", None)
    if dtype is None:
        cells = np.fromiter(source, object, len(source))
    elif getattr(dtype, "kind", "") == "M":  # pandas would give a time with a zone as an object
        cells = np.asarray(source, "M8[us]")
    else:
        cells = np.asarray(source)
    if type(dtype).__name__ in ("CategoricalDtype", "Categorical", "Enum"):
        return _StoredColumn(cells, "category")
    if cells.ndim > 1:
        return _StoredColumn(cells, "vector")
    if cells.dtype.kind in "iufMb":
        kinds: dict[str, StoredType] = {"M": "date", "b": "category"}
        return _StoredColumn(cells, kinds.get(cells.dtype.kind, "number"))
    types = set(map(type, cells.tolist()))
    if cells.dtype.kind == "m" or any(issubclass(each, timedelta) for each in types):
        # In Parquet one is a bare count of any unit, so no reading here would match every file.
        raise ValueError(f"frame: {name!r} holds durations; make them numbers, such as seconds")
    if any(issubclass(each, _SEQUENCES) for each in types):
        return _StoredColumn(cells, "vector")
    if bool not in types and all(issubclass(each, Real | None) for each in types):
        return _StoredColumn(cells, "number")
    distinct = set(cells.tolist()) if types & {float, np.float64} else ()
    return _StoredColumn(
        cells, "", any(isinstance(cell, float) and cell % 1 > 0 for cell in distinct)
    )


def _numbers(cells: NDArray[Any]) -> Floats:
    values = cells.astype(np.float64)
    if cells.dtype != np.float32:
        return values
    # A float32's 0.1 is meant as its text shows it: take the fewest digits that give it back.
    with np.errstate(all="ignore"):
        exact = values.copy()
        places = -np.floor(np.log10(abs(values)) + 1).astype(np.int8).astype(np.int64)
        for digits in 9, 8, 7, 6:
            up = _POWERS_OF_TEN.take(places + digits, mode="clip")
            down = _POWERS_OF_TEN.take(-digits - places, mode="clip")
            rounded = np.rint(exact * up / down) * down / up
            np.copyto(values, rounded, where=rounded.astype(np.float32) == cells)
    return values


def _days(cells: NDArray[Any]) -> Floats:
    return np.where(np.isnat(cells), np.nan, cells.astype("M8[us]").astype(np.int64) / 86400e6)


def _texts(cells: NDArray[Any]) -> Texts:
    if cells.ndim == 1 and cells.dtype.kind in "iufMb":
        values, codes = np.unique(cells, return_inverse=True)
        return Texts(list(map(cell_text, values)), codes)
    objects = cells.tolist()
    if not set(map(type, objects)) <= {str, float, type(None)}:  # True and 1 would be one key
        return Texts.of(list(map(cell_text, objects)))
    distinct, codes = Texts.of(objects)
    merged = Texts.of(list(map(cell_text, distinct)))
    return Texts(merged.distinct, merged.codes[codes])
