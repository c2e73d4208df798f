"""One pass over coordinates, for the finiteness check and the range check alike."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from knear.arrays import Points
from knear.slicing import CELLS_IN_CACHE, batches

_compiled: dict[np.dtype[Any], Callable[[Points], tuple[float, float]]] = {}


def magnitudes(values: Points) -> tuple[float, float]:
    """The smallest nonzero and the largest absolute value; the latter is NaN if any value is."""
    cells = values.ravel("K")
    if compiled := _compiled.get(cells.dtype):
        return compiled(cells)
    least, most = np.inf, 0.0
    for some in batches(len(cells), CELLS_IN_CACHE):
        sizes = abs(cells[some])
        # As unsigned integers the sizes keep their order, and less one, zeros wrap to the top.
        smallest = sizes[(sizes.view(f"u{sizes.itemsize}") - 1).argmin()]
        least, most = min(least, float(smallest) or least), sizes.max(initial=most)
    return float(least), float(most)


@cache
def use_kernel() -> None:
    """To be called once Numba is loaded anyway."""
    from knear.kernels import magnitudes as kernel

    for dtype in map(np.dtype, (np.float32, np.float64)):
        _compiled[dtype] = kernel.magnitudes.compiled_for(np.empty(0, dtype))
