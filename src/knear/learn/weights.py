"""How much a neighbour's vote weighs at a given distance."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knear.metrics.lp import Floats

WEIGHTINGS = ("uniform", "distance", "squared_distance")
Weighting = str | Callable[[Any], Any]


def weigh(distances: Floats, weights: Weighting, nearest: Floats) -> Floats | None:
    """Each neighbour's weight, or None if they are all 1.

    `nearest` is the least distance of each neighbour's query, and broadcasts against `distances`.
    Neighbours at distance zero take the whole of a vote weighted by distance.

    >>> distances = np.array([[1.0, 2, 4], [0, 0, 3]])
    >>> weigh(distances, "distance", distances[:, :1]).tolist()
    [[1.0, 0.5, 0.25], [1.0, 1.0, 0.0]]
    """
    if weights == "uniform":
        return None
    if callable(weights):
        return _as_given(weights(distances), distances.shape)
    if weights not in WEIGHTINGS:
        raise ValueError(f"weights must be one of {WEIGHTINGS} or a callable, not {weights!r}")
    # A power of two near the least distance changes no rounding, and keeps 1/d² within range.
    unit = np.ldexp(0.5, np.frexp(nearest)[1])
    limiting = (nearest == 0) | (nearest == np.inf)
    if limiting.any():
        distances = np.where(limiting, np.where(distances == nearest, unit, np.inf), distances)
    inverse: Floats = unit / distances
    return inverse if weights == "distance" else inverse * inverse


def _as_given(weights: Any, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(weights, np.float64)
    if array.shape != shape:
        raise ValueError(f"weights returned shape {array.shape} for distances of shape {shape}")
    return array
