"""The X, y and columns that a program hands to a table estimator, checked."""

from collections.abc import Mapping
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from knear import checks
from knear.arrays import Flags, Floats
from knear.tables import limits
from knear.tables.io.base import BaseTable

_GAPS = "None", "nan", "<NA>", "NaT"  # as they print


def checked_table(X: object) -> object:
    """A frame, dict or path as it is. All else is an array, refused as scikit-learn refuses it."""
    are_records = isinstance(X, list) and bool(X) and isinstance(X[0], Mapping)
    is_dict = isinstance(X, Mapping) and not checks.is_sparse(X)
    if are_records or is_dict or isinstance(X, str | PathLike) or hasattr(X, "columns"):
        return X
    rows = np.array(X, object) if isinstance(X, list | tuple) else X
    return check_array(rows, dtype=None, ensure_all_finite=False)


def checked_targets(y: object, rows: int) -> NDArray[Any]:
    """One for each row, and none missing."""
    # Left to itself, NumPy would make text of a NaN among text, and scikit-learn would make
    # floats of pandas' nullable integers and booleans.
    given = column_or_1d(np.asarray(y, object if isinstance(y, list | tuple) else None), warn=True)
    if len(given) != rows:
        raise ValueError(f"there are {len(given):,} targets for {rows:,} rows")
    if given.dtype == object and set(map(type, given)) != {str}:
        _refuse_gaps(np.array([not isinstance(x, str) and str(x) in _GAPS for x in given], bool))
        given = np.array(given.tolist())
    if given.dtype.kind in "fmM":
        _refuse_gaps(~np.isfinite(given))
    return np.asarray(given)


def class_codes(targets: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The classes, sorted, and each row's place among them."""
    if targets.dtype.kind == "f":
        check_classification_targets(targets)
    classes, codes = np.unique(targets, return_inverse=True)
    limits.check(len(classes), limits.CLASSES, "classes")
    return classes, codes


def target_values(targets: NDArray[Any]) -> Floats:
    values = np.array(checks.floats(targets, "y"), np.float64)
    _refuse_gaps(~(abs(values) <= limits.NUMBER))
    return values


def column_names(table: BaseTable, given: Any) -> list[str]:
    """Of one column or several, each by its name or position."""
    if given is None or given is False:
        return []
    columns = [given] if isinstance(given, str | Integral) else list(given)
    for column in columns:
        is_position = not isinstance(column, bool) and column in range(len(table.names))
        if not (isinstance(column, str) or is_position):
            raise ValueError(
                f"X has no column {column!r}: give a name as text, "
                f"or a position from 0 to {len(table.names) - 1}"
            )
    return [each if isinstance(each, str) else table.names[each] for each in columns]


def _refuse_gaps(is_gap: Flags) -> None:
    if is_gap.any():
        raise ValueError(f"y[{is_gap.argmax()}] is missing, NaN or infinite: leave such rows out")
