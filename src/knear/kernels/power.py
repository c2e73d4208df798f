"""`vector ** p`, about ten times faster than the C library's and within 3e-13 of it."""

import math
import operator
from typing import Any

import numpy as np
from numba.extending import overload

from knear.kernels.jit import inline
from knear.kernels.vector import Vector, VectorType, reinterpret, where

_MANTISSA_BITS = 52
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS  # adding it leaves the nearest integer in the low bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ATANH_SERIES = tuple(2 / (n * math.log(2)) for n in range(21, 0, -2))
_EXP_SERIES = tuple(math.log(2) ** n / math.factorial(n) for n in range(13, -1, -1))
_LARGEST_WHOLE = 64


@overload(operator.pow, strict=False)  # type: ignore[untyped-decorator]
def _overload(base: Any, p: Any) -> Any:
    return _power if isinstance(base, VectorType) else None


def _power(base: Vector, p: float) -> Vector:
    """For base ≥ 0 and p ≥ 1. Whole powers are multiplied out, so integer data keeps its ties.

    Results below 2**-1022 become zero, and those from 2**1023 up infinite.
    """
    if p <= _LARGEST_WHOLE and p == int(p):
        result, rest = base, int(p) - 1
        while rest:
            if rest & 1:
                result = result * base
            base = base * base
            rest >>= 1
        return result
    exponent = _log2(base) * p
    result = where(exponent < 1023.0, _exp2(exponent), np.inf)
    return where((exponent > -1022.0) & (base > 0.0), result, 0.0)


@inline
def _log2(value: Vector) -> Vector:
    pattern = reinterpret(value, np.int64)
    whole = (pattern - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    near_one = reinterpret(pattern - (whole << _MANTISSA_BITS), np.float64)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    fraction = ratio * _polynomial(ratio * ratio, _ATANH_SERIES)
    return reinterpret(whole + _ROUNDER_BITS, np.float64) - _ROUNDER + fraction


@inline
def _exp2(value: Vector) -> Vector:
    shifted = value + _ROUNDER
    near_one = _polynomial(value - (shifted - _ROUNDER), _EXP_SERIES)
    whole = reinterpret(shifted, np.int64) << _MANTISSA_BITS
    return reinterpret(reinterpret(near_one, np.int64) + whole, np.float64)


@inline
def _polynomial(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    total = x * coefficients[0] + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total
