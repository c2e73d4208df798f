"""How far a query may still look."""

from typing import NamedTuple

import numpy as np

import knear.kernels.simd.norms  # noqa: F401  (lets kernels call the norms)
from knear.kernels.simd.jit import inline, subroutine
from knear.kernels.simd.vector import Vector, bits, reinterpret
from knear.metrics.lp import Norm

FARTHEST = float(np.finfo(np.float64).max)  # an infinite reduced distance is never a neighbour's
_FARTHEST_BITS = int(np.float64(FARTHEST).view(np.int64))


class Bound(NamedTuple):
    """A point can still matter if its reduced distance is at most `cutoff`, unless it loses a tie.

    Several reduced distances can finish as one distance. So `cutoff` lies a little above `tie`,
    that of the last neighbour held, and from `tie` up only an id below `last_id` can win.
    """

    cutoff: float
    tie: float
    last_id: int
    held: int
    limit: int  # the collector's own: when to tighten


@inline
def admitted(bound: Bound, reduced: Vector, ids: Vector) -> int:
    """Bits for the points that can still matter, or for boxes by their bounds and first ids."""
    return bits((reduced <= bound.cutoff) & ((reduced < bound.tie) | (ids < bound.last_id)))


@subroutine
def reduced_radius(norm: Norm, radius: float) -> float:
    """The largest reduced distance that finishes within `radius`.

    Gallops over float64's bit patterns, starting from the radius's own term.
    """
    if radius < 0:  # only an inner product can be, and it is reported as it is
        return radius
    value, step = reinterpret(min(norm.term(radius), FARTHEST), np.int64), 1
    while norm.finish(reinterpret(value, np.float64)) > radius:
        value = max(value - step, 0)
        step *= 2
    while step:
        further = value + step
        is_finite = step <= _FARTHEST_BITS - value
        if is_finite and norm.finish(reinterpret(further, np.float64)) <= radius:
            value = further
            step *= 2
        else:
            step >>= 1
    return float(reinterpret(value, np.float64))
