"""How much a neighbour's vote weighs at a given distance."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from knear.arrays import Floats
from knear.learn.neighbors import Neighbors


class Weighting:
    """Every neighbour weighs the same. To weigh them by distance, override `weigh`.

    >>> class Halving(Weighting):
    ...     def weigh(self, neighbors):
    ...         return 0.5**neighbors.distances
    """

    depends_on_k = False  # if not, tuning weighs the neighbours once for all values of k
    needs_next = False  # whether the search must find one more row than votes

    def weigh(self, neighbors: Neighbors) -> Floats | None:
        """A weight for each neighbour, whatever its mass. None stands for ones."""
        return None


@dataclass(frozen=True)
class InversePower(Weighting):
    """1/d to a power. Neighbours at distance zero take all of the weight."""

    power: int

    def weigh(self, neighbors: Neighbors) -> Floats:
        distances, sizes = neighbors.distances, neighbors.sizes
        nearest = distances.take(neighbors.offsets[:-1])
        if (is_extreme := (nearest == 0) | (nearest == np.inf)).any():
            all_or_none = np.where(distances > nearest.repeat(sizes), np.inf, 1)
            distances = np.where(is_extreme.repeat(sizes), all_or_none, distances)
            nearest[is_extreme] = 1
        # A power of two keeps each query's weights in range, and they round just as 1/d does.
        inverse: Floats = np.ldexp(0.5, np.frexp(nearest)[1]).repeat(sizes) / distances
        return inverse if self.power == 1 else inverse**self.power


class Exponential(Weighting):
    """exp(-d), relative to the nearest neighbour so that it cannot underflow."""

    def weigh(self, neighbors: Neighbors) -> Floats:
        return np.exp(neighbors.of_nearest(neighbors.distances) - neighbors.distances)


@dataclass(frozen=True)
class KernelWeighting(Weighting):
    """A kernel of each distance over that of the (k + 1)-th row, or of the k-th if it is the last.

    As in R's kknn, that ratio stays just below 1, so a neighbour that ties with the next row
    keeps a small weight.
    """

    kernel: Callable[[Floats, int], Floats]  # of the ratios and k
    depends_on_k = needs_next = True

    def weigh(self, neighbors: Neighbors) -> Floats:
        if neighbors.k is None:
            raise ValueError("weights by a kernel need a number of neighbours, not a radius")
        distances, bounds = neighbors.distances, neighbors.next_distances().repeat(neighbors.sizes)
        ratios = np.divide(distances, bounds, np.ones_like(bounds), where=distances < bounds)
        return self.kernel(np.minimum(ratios, 1 - 1e-6), neighbors.k)


def _gaussian(ratios: Floats, k: int) -> Floats:
    """The next row stands at the normal quantile beyond which one in k + 1 would lie."""
    return np.exp(-0.5 * np.square(ratios * NormalDist().inv_cdf(0.5 / (k + 1))))


@dataclass(frozen=True)
class UserFunction(Weighting):
    """A function of a table of distances, with a row for each query, as scikit-learn takes."""

    function: Callable[[Floats], ArrayLike | None]
    depends_on_k = True  # it sees all of a query's neighbours

    def weigh(self, neighbors: Neighbors) -> Floats:
        counts, k = neighbors.counts, neighbors.k
        places = counts if k is None else (k - neighbors.ranks).clip(0, counts)
        ranked = np.arange(len(counts)).repeat(places)  # the neighbour at each place
        table, starts = neighbors.distances.take(ranked), ranked.searchsorted(neighbors.offsets)
        lengths = np.diff(starts)
        for length in np.unique(lengths):
            cells = starts[:-1][lengths == length, None] + np.arange(length)
            result = self.function(table.take(cells))
            given = np.ones(cells.shape) if result is None else np.asarray(result)
            weights = np.asarray(given.tolist() if given.dtype == object else given, np.float64)
            if weights.shape != cells.shape:
                raise ValueError(
                    f"weights returned shape {weights.shape} for distances of shape {cells.shape}"
                )
            table.put(cells, weights)
        return table.take(starts.take(neighbors.owners) + neighbors.spans[0])


_NAMED = {
    "uniform": Weighting(),
    "distance": InversePower(1),
    "squared_distance": InversePower(2),
    "exponential": Exponential(),
    "gaussian": KernelWeighting(_gaussian),
    "triangular": KernelWeighting(lambda ratios, k: 1 - ratios),
    "epanechnikov": KernelWeighting(lambda ratios, k: 1 - ratios * ratios),
}
WEIGHTINGS = tuple(_NAMED)
Weights = str | Weighting | Callable[[Floats], ArrayLike | None]


def as_weighting(weights: Weights) -> Weighting:
    """The object for one of `WEIGHTINGS` or a function."""
    if isinstance(weights, Weighting):
        return weights
    if callable(weights):
        return UserFunction(weights)
    if weights not in WEIGHTINGS:
        raise ValueError(f"weights must be one of {WEIGHTINGS} or a callable, not {weights!r}")
    return _NAMED[weights]


def checked_class_weights(values: ArrayLike) -> Floats:
    factors = np.array(values, np.float64)
    if not ((factors > 0) & (factors < np.inf)).all():
        raise ValueError(f"class weights must be positive and finite, not {factors}")
    return factors
