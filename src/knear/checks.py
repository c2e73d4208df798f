"""Checks of the arguments to public calls. Each error names the argument and the cause."""

from typing import Any

import numpy as np

from knear.engines.protocol import Points
from knear.engines.survey import magnitudes


def coordinates(values: Any, name: str) -> Points:
    array = np.asarray(values)
    if array.dtype != np.float32:
        array = array.astype(np.float64, copy=False)
    if array.ndim != 2:
        raise ValueError(f"{name} must have shape (rows, columns), not {array.shape}")
    if not magnitudes(array)[1] < np.inf:
        row = np.flatnonzero(~np.isfinite(array).all(axis=1))[0]
        raise ValueError(f"{name} row {row} holds NaN or infinity")
    return array
