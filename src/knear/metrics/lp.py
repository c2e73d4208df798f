"""The Lp distances: a term for each column, the terms combined, and a finish.

The combined terms are the *reduced distance*, such as the square of a Euclidean one. These methods
run unchanged on Python floats, on NumPy arrays and, compiled, on the kernels' vectors. That is why
all of them report the same bits.
"""

from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Points
from knear.metrics.power import Lanes, raised


class Norm(NamedTuple):
    """The Manhattan norm, of which the others override a part.

    No method may fall as its argument rises, and a size of 0 has the term 0.
    """

    p: float  # `finish` takes this root

    def term(self, size: Lanes) -> Lanes:
        return size

    def combine(self, total: Lanes, term: Lanes) -> Lanes:
        return total + term

    def finish(self, total: Lanes) -> Lanes:
        return total

    def term_error(self) -> float:
        """How far, relatively, rounding may make a term fall while its size rises."""
        return 0.0


class Euclidean(Norm):
    def term(self, size: Lanes) -> Lanes:
        return size * size

    def finish(self, total: Lanes) -> Lanes:
        return np.sqrt(total)


class Chebyshev(Norm):
    def combine(self, total: Lanes, term: Lanes) -> Lanes:
        return np.maximum(total, term)


class Power(Norm):
    """Any other p. The root is the C library's: `np.power` may use vector code of its own."""

    def term(self, size: Lanes) -> Lanes:
        return raised(size, self.p)

    def finish(self, total: Lanes) -> Lanes:
        return np.float_power(total, 1 / self.p)

    def term_error(self) -> float:
        return 1e-12


class Fractional(Power):
    """For p < 1, under which even a subnormal difference has a term that counts."""

    def term(self, size: Lanes) -> Lanes:
        return np.float_power(size, self.p)


def norm_for(p: float) -> Norm:
    exact = {1: Norm, 2: Euclidean, np.inf: Chebyshev}
    return exact.get(p, Power if p > 1 else Fractional)(float(p))


def weighted(term: Lanes, weights: Floats | None, column: int) -> Lanes:
    if weights is None:
        return term
    return term * weights[column]


def shorter_way(direct: Lanes, across: Lanes, boxsize: Floats | None, column: int) -> Lanes:
    """The lesser of `direct` and the way round a periodic column that skips `across`."""
    if boxsize is None:
        return direct
    return np.minimum(direct, boxsize[column] - across)


class Lp(NamedTuple):
    """A norm with optional column weights and periods (infinite for an open column).

    Periodic coordinates must already lie in [0, boxsize).
    """

    norm: Norm
    weights: Floats | None = None
    boxsize: Floats | None = None

    def column_term(self, direct: Lanes, across: Lanes, column: int) -> Lanes:
        """One column's term. Between two points both sizes are their absolute difference.

        The term rises with `direct` and falls with `across`, so a box's near and far sides give
        a lower bound for its points, and swapped they give an upper bound.
        """
        size = shorter_way(direct, across, self.boxsize, column)
        return weighted(self.norm.term(size), self.weights, column)

    def reduced(self, points: Points, queries: Points) -> Floats:
        """Reduced distances between rows that broadcast against each other."""
        total = np.zeros(np.broadcast_shapes(points.shape[:-1], queries.shape[:-1]))
        for column in range(points.shape[-1]):
            size = abs(np.subtract(points[..., column], queries[..., column], dtype=np.float64))
            total = self.norm.combine(total, self.column_term(size, size, column))
        return total

    def distances(self, points: Points, queries: Points) -> Floats:
        """Distances between rows that broadcast against each other."""
        return np.asarray(self.norm.finish(self.reduced(points, queries)))

    def scales(self, dimensions: int) -> Floats:
        """The distance that a unit step along each column covers."""
        if self.weights is None:
            return np.ones(dimensions)
        return np.asarray(self.norm.finish(self.weights))
