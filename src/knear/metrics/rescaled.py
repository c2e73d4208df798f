"""Lp distances whose sums of terms would leave float64's range, such as (1e160)² or 1000¹²⁰."""

import math
import sys

import numpy as np

from knear.arrays import Flags, Floats, Points
from knear.metrics.lp import Lp, shorter_way

_LOG_HUGE = math.log(sys.float_info.max)


class Rescaled:
    """The plain sum wherever it is in range, else one over differences divided by the largest.

    The choice is made pair by pair, so a distance never depends on the rest of the batch.
    """

    def __init__(self, lp: Lp, dimensions: int) -> None:
        self.lp, self.dimensions = lp, dimensions
        self.takes_powers = lp.norm.p not in (1, np.inf)
        self.heaviest = 1.0 if lp.weights is None else float(lp.weights.max(initial=1))
        # Below this, underflow matters. Inexact powers flush subnormal terms to zero.
        self.least_sum = sys.float_info.min * self.heaviest * (2**60 if lp.norm.term_error() else 1)

    def measure(self, points: Points, queries: Points) -> Floats:
        """Distances between rows that broadcast against each other."""
        with np.errstate(all="ignore"):
            reduced = self.lp.reduced(points, queries)
            distances = np.asarray(self.lp.norm.finish(reduced))
            if self.takes_powers and (lost := ~self.is_in_range(reduced)).any():
                pairs = np.broadcast_arrays(points, queries)
                distances[lost] = self._divided(pairs[0][lost], pairs[1][lost])
        return distances

    def is_in_range(self, reduced: Floats) -> Flags:
        return (reduced >= self.least_sum) & (reduced < np.inf)

    def plain_extent(self) -> tuple[float, float]:
        """No sum leaves the range if each nonzero coordinate's size lies between these two.

        Two such coordinates differ by nothing, or by at least 2^-53 of the smaller.
        """
        if not self.takes_powers:
            return 0.0, np.inf
        weights = self.lp.weights
        lightest = 1.0 if weights is None else float(weights.min(initial=1, where=weights > 0))
        least = math.log(self.least_sum) - math.log(lightest)
        most = _LOG_HUGE - math.log(self.heaviest) - math.log(4 * max(1, self.dimensions))
        p = max(1, self.lp.norm.p)
        return math.exp(min(least / p, 600)) * 2.0**54, math.exp(most / p) / 2

    def largest_coordinate(self) -> float:
        """Beyond this size, a distance itself may overflow."""
        columns = self.dimensions
        span = columns if self.lp.weights is None else self.lp.scales(columns).sum()
        return sys.float_info.max / 4 / max(1, float(span))

    def blur(self) -> float:
        """The distance below which plain sums underflow, and cannot tell points apart."""
        return float(self.lp.norm.finish(self.least_sum))

    def _divided(self, points: Points, queries: Points) -> Floats:
        sizes = abs(np.subtract(points, queries, dtype=np.float64))
        for column, size in enumerate(sizes.T):
            size[:] = shorter_way(size, size, self.lp.boxsize, column)
        sizes *= self.lp.scales(self.dimensions)
        largest = sizes.max(axis=1, initial=0)
        sizes /= np.where(largest > 0, largest, 1)[:, None]
        return np.asarray(largest * Lp(self.lp.norm).distances(sizes, np.zeros(self.dimensions)))
