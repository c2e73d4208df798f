"""One pass over coordinates, for the finiteness check and the range check alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knear.engines.protocol import Points

_compiled: dict[np.dtype[Any], Callable[[Points], tuple[float, float]]] = {}


def magnitudes(values: Points) -> tuple[float, float]:
    """The smallest nonzero and the largest absolute value; the latter is NaN if any value is."""
    if compiled := _compiled.get(values.dtype):
        return compiled(values.ravel("K"))
    sizes = abs(values)
    return float(sizes.min(initial=np.inf, where=sizes > 0)), float(sizes.max(initial=0))


def use_kernel() -> None:
    """To be called once Numba is loaded anyway."""
    from knear.kernels import magnitudes as kernel

    for dtype in map(np.dtype, (np.float32, np.float64)):
        if dtype not in _compiled:
            _compiled[dtype] = kernel.magnitudes.compiled_for(np.empty(0, dtype))
