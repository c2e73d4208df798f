"""Bring a caller's data into Dask arrays of whole rows, and check it a chunk at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.array as da
import numpy as np
from dask import config, is_dask_collection
from dask.utils import get_default_shuffle_method

from knear import checks

ROWS_PER_CHUNK = 1 << 18  # of data that is not in chunks yet


def lazy(values: Any, name: str) -> Any:
    """A Dask array with chunks of whole rows. Unknown lengths cost one pass to find."""
    if hasattr(values, "to_dask_array"):
        values = _in_fixed_order(values)
    if not is_dask_collection(values):
        array = np.atleast_1d(checks.as_array(values, name))
        return da.from_array(array, (ROWS_PER_CHUNK, *array.shape[1:]), name=False)
    if np.isnan(values.shape).any():
        values = values.copy().compute_chunk_sizes()
    return values.rechunk(dict.fromkeys(range(1, values.ndim), -1), method="tasks")


def _in_fixed_order(frame: Any) -> Any:
    """Dask's shuffle through disk orders rows anew each time, which would part X from its y."""
    method = get_default_shuffle_method()
    with config.set({"dataframe.shuffle.method": "tasks" if method == "disk" else method}):
        return frame.to_dask_array()


def align(values: Any, rows: Any, name: str, each: str) -> Any:
    """`values`, one for each of `rows`, in the same chunks."""
    is_lazy = is_dask_collection(values)
    values = lazy(values, name) if is_lazy else np.atleast_1d(checks.as_array(values, name))
    if values.shape[:1] != rows.shape[:1]:
        raise ValueError(
            f"{name} must hold one entry per {each} ({len(rows)}), not have shape {values.shape}"
        )
    if is_lazy:
        return rechunk_rows(values, rows.chunks[0])
    return da.from_array(values, (rows.chunks[0], *values.shape[1:]), name=False)


def rechunk_rows(array: Any, lengths: tuple[int, ...]) -> Any:
    if not len(array):  # Dask leaves the chunks of some empty arrays as they are
        return da.empty_like(array, chunks=(lengths, *array.chunks[1:]))
    return array.rechunk({0: lengths}, method="tasks")


def starts(array: Any) -> list[int]:
    """The number of each chunk's first row."""
    return [0, *np.cumsum(array.chunks[0][:-1], dtype=np.int64).tolist()]


@contextmanager
def global_row_numbers(start: int) -> Iterator[None]:
    """Reword a complaint about a chunk, so that it counts rows as the whole array does."""
    try:
        yield
    except ValueError as error:
        message = re.sub(r"(?<= row )\d+", lambda n: str(start + int(n[0])), str(error), count=1)
        raise ValueError(message) from None
