"""The compiled form of the pass that checks coordinates."""

from functools import cache

import numpy as np

from knear.kernels.simd.jit import Kernel
from knear.kernels.simd.span import Span
from knear.kernels.simd.vector import reinterpret
from knear.magnitudes import KERNELS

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


@cache
def use_for_checks() -> None:
    for dtype in map(np.dtype, (np.float32, np.float64)):
        KERNELS[dtype] = magnitudes.compiled_for(np.empty(0, dtype))
