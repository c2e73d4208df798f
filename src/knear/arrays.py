"""The array types that every layer passes around, and memory that suits the kernels."""

import math
from ctypes import addressof, c_char
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Ids = NDArray[np.int64]
Flags = NDArray[np.bool_]
Points = NDArray[np.floating[Any]]  # float32 or float64, a row for each point
Csr = Any  # a SciPy CSR array, for which SciPy has no annotations

CACHE_LINE = 64
FEWEST_CELLS_ALIGNED = 1024  # aligning takes longer than a smaller array can repay


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Uninitialised, and starting on a cache line so that no vector load straddles two."""
    cells = math.prod(shape)
    if cells < FEWEST_CELLS_ALIGNED:
        return np.empty(shape, dtype)
    buffer = np.empty(cells * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    start = -addressof(c_char.from_buffer(buffer.data)) % CACHE_LINE
    return np.ndarray(shape, dtype, buffer, start)
