"""How far a query may still look."""

from typing import NamedTuple

import numpy as np

from knear.kernels.jit import inline, subroutine
from knear.kernels.vector import Vector, bits, reinterpret
from knear.metrics.lp import Norm

FARTHEST = float(np.finfo(np.float64).max)  # an infinite fold is never a neighbour's
_FARTHEST_BITS = int(np.float64(FARTHEST).view(np.int64))


class Reach(NamedTuple):
    """A point can still matter if its fold is at most `bound`, unless it loses a tie.

    Several folds can finish as one distance. So `bound` lies a little above `tie`, the fold of
    the last neighbour held, and from `tie` up only an id below `last_id` can win.
    """

    bound: float
    tie: float
    last_id: int
    held: int
    limit: int  # the collector's own: when to tighten


@inline
def admitted(reach: Reach, folds: Vector, ids: Vector) -> int:
    """Bits for the points that can still matter, or for boxes by their bounds and first ids."""
    return bits((folds <= reach.bound) & ((folds < reach.tie) | (ids < reach.last_id)))


@subroutine
def largest_fold_within(norm: Norm, radius: float) -> float:
    """Gallop over float64's bit patterns, starting from the radius's own term."""
    fold, step = reinterpret(min(norm.term(radius), FARTHEST), np.int64), 1
    while norm.finish(reinterpret(fold, np.float64)) > radius:
        fold = max(fold - step, 0)
        step *= 2
    while step:
        further = fold + step
        if further <= _FARTHEST_BITS and norm.finish(reinterpret(further, np.float64)) <= radius:
            fold = further
            step *= 2
        else:
            step >>= 1
    return float(reinterpret(fold, np.float64))
