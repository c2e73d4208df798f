"""The compiled form of the pass that checks coordinates."""

import numpy as np

from knear.kernels.jit import Kernel
from knear.kernels.span import Span
from knear.kernels.vector import reinterpret

_NO_SIGN = np.iinfo(np.int64).max
_INFINITY = int(np.float64(np.inf).view(np.int64))


@Kernel
def magnitudes(values: Span) -> tuple[float, float]:
    # As integers the sizes keep their order, NaN ranks above infinity, and the loop vectorises.
    least, most = _INFINITY, 0
    for at in range(len(values)):
        size = reinterpret(np.float64(values[at]), np.int64) & _NO_SIGN
        least, most = min(least, size if size else _INFINITY), max(most, size)
    return reinterpret(least, np.float64), reinterpret(most, np.float64)
