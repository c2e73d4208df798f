"""The Lp distances: a term for each column, a fold of the terms, and a finish.

These methods run unchanged on Python floats, on NumPy arrays and, compiled, on the kernels'
vectors. That is why all of them report the same bits.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats
from knear.metrics.power import Lanes, raised


class Manhattan(NamedTuple):
    p: float = 1.0

    def term(self, size: Lanes) -> Lanes:
        return size

    def fold(self, total: Lanes, term: Lanes) -> Lanes:
        return total + term

    def finish(self, total: Lanes) -> Lanes:
        return total

    def term_error(self) -> float:
        return 0.0


class Euclidean(NamedTuple):
    p: float = 2.0

    def term(self, size: Lanes) -> Lanes:
        return size * size

    def fold(self, total: Lanes, term: Lanes) -> Lanes:
        return total + term

    def finish(self, total: Lanes) -> Lanes:
        return np.sqrt(total)

    def term_error(self) -> float:
        return 0.0


class Chebyshev(NamedTuple):
    p: float = np.inf

    def term(self, size: Lanes) -> Lanes:
        return size

    def fold(self, total: Lanes, term: Lanes) -> Lanes:
        return np.maximum(total, term)

    def finish(self, total: Lanes) -> Lanes:
        return total

    def term_error(self) -> float:
        return 0.0


class Power(NamedTuple):
    """Any other p. The root is the C library's: `np.power` may use vector code of its own."""

    p: float

    def term(self, size: Lanes) -> Lanes:
        return raised(size, self.p)

    def fold(self, total: Lanes, term: Lanes) -> Lanes:
        return total + term

    def finish(self, total: Lanes) -> Lanes:
        return np.float_power(total, 1 / self.p)

    def term_error(self) -> float:
        """How far, relatively, a term may fall while its size rises."""
        return 1e-12


class Fractional(Power):
    """For p < 1, under which even a subnormal difference has a term that counts."""

    def term(self, size: Lanes) -> Lanes:
        return np.float_power(size, self.p)


Norm = Manhattan | Euclidean | Chebyshev | Power
_EXACT: dict[float, Norm] = {1: Manhattan(), 2: Euclidean(), np.inf: Chebyshev()}


def norm_for(p: float) -> Norm:
    return _EXACT.get(p) or (Power if p > 1 else Fractional)(float(p))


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

    def folds(self, points: NDArray[Any], queries: NDArray[Any]) -> Floats:
        """Unfinished distances between rows that broadcast against each other."""
        total = np.zeros(np.broadcast_shapes(points.shape[:-1], queries.shape[:-1]))
        for column in range(points.shape[-1]):
            size = abs(np.subtract(points[..., column], queries[..., column], dtype=np.float64))
            total = self.norm.fold(total, self.column_term(size, size, column))
        return total

    def distances(self, points: NDArray[Any], queries: NDArray[Any]) -> Floats:
        """Distances between rows that broadcast against each other."""
        return np.asarray(self.norm.finish(self.folds(points, queries)))

    def scales(self, dimensions: int) -> Floats:
        """The distance that a unit step along each column covers."""
        if self.weights is None:
            return np.ones(dimensions)
        return np.asarray(self.norm.finish(self.weights))
