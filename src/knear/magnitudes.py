"""One pass over coordinates, for the finiteness check and the range check alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knear.arrays import Points
from knear.slicing import CELLS_IN_CACHE, batches

Extent = tuple[float, float]  # the smallest nonzero and the largest size of a coordinate
# The same pass compiled, for each type, once the kernels are loaded anyway.
KERNELS: dict[np.dtype[Any], Callable[[Points], Extent]] = {}


def magnitudes(values: Points) -> Extent:
    """The smallest nonzero and the largest absolute value; the latter is NaN if any value is."""
    cells = values.ravel("K")
    if compiled := KERNELS.get(cells.dtype):
        return compiled(cells)
    least, most = np.inf, 0.0
    for some in batches(len(cells), CELLS_IN_CACHE):
        sizes = abs(cells[some])
        # As unsigned integers the sizes keep their order, and less one, zeros wrap to the top.
        smallest = sizes[(sizes.view(f"u{sizes.itemsize}") - 1).argmin()]
        least, most = min(least, float(smallest) or least), sizes.max(initial=most)
    return float(least), float(most)


def clipped(rows: Points, limit: float) -> Points:
    """Moving coordinates into ±`limit` can only shorten an Lp distance."""
    return rows if magnitudes(rows)[1] <= limit else rows.clip(-limit, limit)
