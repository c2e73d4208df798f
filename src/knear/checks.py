"""Checks of the arguments to public calls. Each error names the argument and the cause."""

import math
import sys
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Flags, Floats, Ids, Points
from knear.magnitudes import Extent, magnitudes

LARGEST_COORDINATE = 1e300  # leaves room for differences and their sums
MAX_POINTS = 2**31 - 65  # padded ids fit in 32 bits

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def is_sparse(values: Any) -> bool:
    if type(values) is np.ndarray or "scipy.sparse" not in sys.modules:
        return False
    return bool(sys.modules["scipy.sparse"].issparse(values))


def floats(values: Any, name: str) -> Points:
    """`values` as float32 if their type fits in it, else as float64. May be `values` itself."""
    array = as_array(values, name)
    if array.dtype is _FLOAT64 or array.dtype is _FLOAT32:
        return array
    kind = array.dtype.kind
    if kind not in "biufO":
        found = {"c": "complex numbers", "S": "text", "T": "text", "U": "text"}.get(kind)
        raise ValueError(f"{name} must hold real numbers, not {found or array.dtype}")
    if kind == "O":
        array, missing = array.copy(), getattr(sys.modules.get("pandas"), "NA", np.nan)
        for position, value in np.ndenumerate(array):
            if value is missing:
                array[position] = np.nan
            elif isinstance(value, str | bytes | complex) or not hasattr(value, "__float__"):
                raise ValueError(f"{_cell(name, position, repr(value))}, not a real number")
    if np.can_cast(array.dtype, np.float32):
        return array.astype(np.float32)
    try:
        wide = array.astype(np.float64)
    except OverflowError as error:
        raise ValueError(f"{name} holds a number too large for float64") from error
    if kind != "f":
        refuse_rounded(array, wide, name)
    return wide


def table(values: Any, name: str) -> Points:
    """Real numbers in at least one column, not yet checked for NaN."""
    array = floats(values, name)
    check_shape(array.shape, name)
    return array


def check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        hint = "; for a single column, use .reshape(-1, 1)" if len(shape) == 1 else ""
        raise ValueError(f"{name} must have shape (rows, columns), not {shape}{hint}")
    if shape[1] == 0 and shape[0] > 0:
        raise ValueError(f"{name} must have at least one column")
    if shape[0] > MAX_POINTS:
        raise ValueError(f"{name} has {shape[0]:,} rows, but the limit is {MAX_POINTS:,}")


def query_table(values: Any, columns: int) -> Floats:
    """C-contiguous float64 rows, not yet checked for NaN. A lone query becomes one row."""
    if type(values) is not np.ndarray or values.dtype is not _FLOAT64:
        values = floats(values.toarray() if is_sparse(values) else values, "queries")
    array = np.ascontiguousarray(values, _FLOAT64)
    shape = array.shape
    if len(shape) == 2 and shape[1] == columns:
        return array
    if len(shape) == 1 and shape[0] == columns:
        return array[None]
    if shape == (0,):
        return array.reshape(0, columns)
    raise wrong_width(shape, columns)


def wrong_width(shape: tuple[int, ...], columns: int) -> ValueError:
    return ValueError(
        f"queries must have shape (rows, {columns}) to match the points' {columns} columns, "
        f"not {shape}"
    )


def finite(array: Points, name: str) -> Extent:
    """Refuse NaN, infinity and near-overflow. Returns the smallest nonzero and largest size."""
    extent = magnitudes(array)
    if not extent[1] <= LARGEST_COORDINATE:
        row, column = np.argwhere(~(abs(array) <= np.float64(LARGEST_COORDINATE)))[0]
        raise out_of_range(name, (row, column), array[row, column])
    return extent


def out_of_range(name: str, position: Sequence[int], value: float) -> ValueError:
    found = "NaN" if math.isnan(value) else "infinity" if math.isinf(value) else f"{value:g}"
    return ValueError(
        f"{_cell(name, position, found)}, but values must be finite "
        f"and at most {LARGEST_COORDINATE:g} in size"
    )


def coordinates(values: Any, name: str) -> Points:
    """A finite (rows, columns) array of float32 or float64. May be `values` itself."""
    array = table(values, name)
    finite(array, name)
    return array


def choice(value: Any, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(sorted(choices))}; not {value!r}")


def positive_integer(value: Any, name: str) -> int:
    if type(value) is bool or not isinstance(value, (int, np.integer)) or value < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}")
    return int(value)


def workers(value: Any) -> int | None:
    if value is None:
        return None
    if isinstance(value, (int, np.integer)) and value == -1:
        return -1
    return positive_integer(value, "workers, unless None or -1,")


def nonnegative(
    value: Any, name: str, count: int, each: str, or_negative: bool = False
) -> float | Floats:
    """One number, or `count` of them. NaN is always refused."""
    if type(value) in (float, int) and 0 <= value <= LARGEST_COORDINATE:
        return float(value) + 0.0  # which turns -0.0 into 0.0
    if value is None:
        raise ValueError(f"{name} is required")
    array = np.asarray(floats(value, name), np.float64, order="C")
    if array.shape not in ((), (count,)):
        raise ValueError(
            f"{name} must be one number or one per {each} ({count}), not of shape {array.shape}"
        )
    if not array.min(initial=0) >= (-math.inf if or_negative else 0):
        wanted = "a number" if or_negative else "zero or more"
        raise ValueError(f"{name} must be {wanted}, but holds {array.min()}")
    return array + 0.0 if array.ndim else float(array) + 0.0


def per_column(values: Any, name: str, columns: int, infinite: bool = False) -> Floats:
    """A number of zero or more for each column, from one for all or one for each."""
    if np.shape(values) == (1,):
        values = np.asarray(values)[0]
    array = np.full(columns, nonnegative(values, name, columns, "column"))
    if array.max(initial=0, where=np.isfinite(array) | (not infinite)) > LARGEST_COORDINATE:
        raise ValueError(f"{name} must be finite and at most {LARGEST_COORDINATE:g}")
    return array


def mask(values: Any, size: int) -> Flags:
    array = as_array(values, "mask")
    if array.shape != (size,) or (size and array.dtype != bool):
        raise ValueError(
            f"mask must hold one boolean per point ({size}), "
            f"not {array.dtype} of shape {array.shape}"
        )
    return np.ascontiguousarray(array, bool)


def exclude(values: Any, queries: int, size: int | None) -> Ids:
    """Without a `size`, an id may be any int64."""
    array = np.atleast_1d(as_array(values, "exclude"))
    if array.shape != (queries,) or (queries and array.dtype.kind not in "iu"):
        raise ValueError(
            f"exclude must hold one integer id per query ({queries}), "
            f"not {array.dtype} of shape {array.shape}"
        )
    return _ids_to_exclude(array, size)


def several_excluded(values: Any, queries: int, size: int | None) -> tuple[Ids, Ids] | None:
    """Flat pairs of a query's row and an id, unless `values` holds just one id for each query."""
    if not isinstance(values, list | tuple) and (values := as_array(values, "exclude")).ndim == 0:
        return None
    if (
        not len(values)
        or not isinstance(values[0], Collection)
        or getattr(values[0], "ndim", 1) == 0
    ):
        return None
    if len(values) != queries:
        raise ValueError(
            f"exclude must hold one list of ids per query ({queries}), not {len(values)}"
        )
    if isinstance(values, np.ndarray) and values.dtype != object:
        lengths, ids = values.shape[1], values.reshape(-1, *values.shape[2:])
    elif all(isinstance(row, Collection) for row in values):
        lengths, ids = (
            list(map(len, values)),
            as_array(list(chain.from_iterable(values)), "exclude"),
        )
    else:
        raise ValueError("exclude must hold one id for every query, or a list for every query")
    if ids.ndim != 1 or (len(ids) and ids.dtype.kind not in "iu"):
        raise ValueError(f"exclude must hold lists of integer ids, not of {ids.dtype}")
    return np.arange(queries).repeat(lengths), _ids_to_exclude(ids, size)


def integers(values: Any, name: str) -> Ids:
    """`values` as a new int64 array of at least one axis."""
    array = np.atleast_1d(as_array(values, name))
    if array.size and array.dtype.kind not in "iu":
        raise ValueError(f"{name} must hold 64-bit integers, not {array.dtype}")
    if array.dtype.kind == "u" and array.max(initial=0) >= 2**63:
        raise ValueError(f"{name} holds {array.max()}, which is too large for int64")
    return array.astype(np.int64, order="C")


def _ids_to_exclude(array: NDArray[Any], size: int | None) -> Ids:
    ids = integers(array, "exclude")
    if size is not None and (ids.min(initial=0) < -1 or ids.max(initial=0) > size):
        raise ValueError(
            f"exclude must hold ids below {size}, or -1 or {size} to leave nothing out, "
            f"but spans {ids.min()} to {ids.max()}"
        )
    return ids


def as_array(values: Any, name: str) -> NDArray[Any]:
    if type(values) is np.ndarray:
        return values
    if isinstance(values, np.ndarray) and np.ma.is_masked(values):
        position = np.argwhere(np.ma.getmaskarray(values))[0]
        raise ValueError(_cell(name, position, "a masked value"))
    is_frame = hasattr(values, "columns")
    try:
        # Asked by NumPy, a small pandas frame takes twenty times as long.
        array = np.asarray(
            values.to_numpy() if is_frame and hasattr(values, "to_numpy") else values
        )
    except ValueError as error:
        raise ValueError(f"{name} must have rows of equal length") from error
    except TypeError:  # an array on a GPU comes to the host only when asked outright
        if not hasattr(values, "__dlpack__"):
            raise
        return np.from_dlpack(values, device="cpu")
    if array.dtype is _FLOAT64 and (is_frame or isinstance(values, Sequence)):
        refuse_rounded(values, array, name)
    return array


def refuse_rounded(given: Any, wide: Floats, name: str) -> None:
    """`wide` is `given` as float64, which mixing integers with floats is enough to make it."""
    if magnitudes(wide)[1] < 2**53 or not (large := (abs(wide) >= 2**53) & np.isfinite(wide)).any():
        return
    cells = large
    if hasattr(given, "columns"):  # a frame, which keeps its integers only if read as one
        import narwhals

        frame = narwhals.from_native(given, eager_only=True, pass_through=True)
        if frame is not given:
            rows = np.flatnonzero(large.any(axis=1))
            given, cells = frame[rows].rows(), large[rows]
    for cell, value in enumerate(np.asarray(given, object)[cells].tolist()):
        if not isinstance(value, float | np.floating) and int(value) != int(float(value)):
            raise ValueError(
                f"{_cell(name, np.argwhere(large)[cell], value)}, which float64 cannot "
                "tell apart from the integers next to it; subtract an offset first"
            )


def _cell(name: str, position: Any, found: object) -> str:
    if len(position) < 2:
        return f"{name} holds {found}"
    return f"{name} row {position[0]} holds {found} in column {position[1]}"
