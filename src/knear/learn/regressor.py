"""Predict a value."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from knear.learn.model import Model
from knear.learn.search import Block
from knear.learn.weights import Weighting
from knear.metrics.lp import Floats


class Regressor(Model):
    """The weighted mean of the neighbours' values. `options` go to `Index`.

    >>> model = Regressor([[0.0]] * 4, [10, 20, 30, 40], ties="share")
    >>> model.predict([[1.0]], k=2, weights="distance")
    array([25.])
    """

    _no_answer, _compact_type = np.nan, np.float64

    def __init__(self, points: Any, values: Any, *, ties: str = "first", **options: Any) -> None:
        values = np.asarray(values, np.float64)
        if not np.isfinite(values).all():
            row = np.argwhere(~np.isfinite(values))[0, 0]
            raise ValueError(f"the target of row {row} is not finite")
        super().__init__(points, values, ties, **options)

    def _predictions(
        self, block: Block, output: int, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[Floats]:
        return block.poll.means(block.targets[output], ks, weightings)
