"""How much a neighbour's vote weighs at a given distance."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knear.arrays import Floats

WEIGHTINGS = ("uniform", "distance", "squared_distance")  # 1/d to the power 0, 1 and 2
Weighting = str | Callable[[Any], Any]


def weigh(distances: Floats, weights: Weighting, relative: bool = False) -> Floats:
    """The weight of each neighbour in (queries, k) distances, which are nearest first.

    >>> weigh(np.array([[3.0, 6, 12], [0, 0, 3]]), "distance", relative=True).tolist()
    [[1.0, 0.5, 0.25], [1.0, 1.0, 0.0]]
    """
    if callable(weights):
        return _as_given(weights(distances.copy()), distances.shape)  # it may work in place
    return inverse_power(distances, distances[:, :1], weights, relative)


def inverse_power(distances: Floats, nearest: Floats, weights: str, relative: bool) -> Floats:
    """One of `WEIGHTINGS`, given the `nearest` distance of each neighbour's query.

    Neighbours at distance zero take all of the weight. Each query's weights are scaled to stay
    within range: by a power of two, which rounds just as 1/d does, or if `relative` so that the
    nearest weighs exactly 1, which makes the mean of one value that value.
    """
    if weights not in WEIGHTINGS:
        raise ValueError(f"weights must be one of {WEIGHTINGS} or a callable, not {weights!r}")
    ordinary = (nearest > 0) & (nearest < np.inf)
    if np.count_nonzero(ordinary) < len(ordinary):
        distances = np.where(ordinary, distances, np.where(distances > nearest, np.inf, 1))
        nearest = np.where(ordinary, nearest, 1)
    inverse: Floats = (nearest if relative else np.ldexp(0.5, np.frexp(nearest)[1])) / distances
    return inverse if weights == "distance" else inverse ** WEIGHTINGS.index(weights)


def checked_class_weights(values: Any) -> Floats:
    factors = np.array(values, np.float64)
    if not ((factors > 0) & (factors < np.inf)).all():
        raise ValueError(f"class weights must be positive and finite, not {factors}")
    return factors


def _as_given(weights: Any, shape: tuple[int, ...]) -> Floats:
    as_objects = getattr(weights, "dtype", None) == np.dtype(object)  # an array for each query
    array = np.asarray(weights.tolist() if as_objects else weights, np.float64)
    if array.shape != shape:
        raise ValueError(f"weights returned shape {array.shape} for distances of shape {shape}")
    return array
