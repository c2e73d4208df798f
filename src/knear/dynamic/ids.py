"""Checks of the ids that a caller gives to a `DynamicIndex`."""

from typing import Any

import numpy as np

from knear import checks
from knear.arrays import Ids

NO_ID = -1
ID_LIMIT = 2**63  # the first integer past int64


def distinct(values: Any) -> Ids:
    """One id or a list of them, none repeated, in the order given."""
    ids = checks.integers(values, "ids")
    if ids.ndim != 1:
        raise ValueError(f"ids must be one id or a list of them, not of shape {ids.shape}")
    ordered = np.sort(ids)
    if (is_repeat := ordered[1:] == ordered[:-1]).any():
        raise ValueError(f"ids holds {ordered[1:][is_repeat][0]} more than once")
    return ids


def for_points(values: Any, count: int) -> Ids:
    """The caller's own ids for so many points."""
    ids = distinct(values)
    if len(ids) != count:
        raise ValueError(f"ids must hold one id per point ({count}), not {len(ids)}")
    if NO_ID in ids:
        raise ValueError(f"ids holds {NO_ID}, which marks a missing neighbour in an answer")
    return ids


def counted(first: int, count: int) -> Ids:
    if first + count > ID_LIMIT:
        raise ValueError("ids is required: counting on from the largest id would pass int64's end")
    return np.arange(first - 1, first - 1 + count, dtype=np.int64) + 1
