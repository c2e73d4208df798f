"""Predict a value."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from knear.arrays import Floats
from knear.learn.model import Model
from knear.learn.search import Block
from knear.learn.weights import Weighting

_MANY_OUTPUTS = 8  # from here a sparse product, at 40 µs a call, beats a mean for each


class Regressor(Model):
    """The weighted mean of the neighbours' values. `options` go to `Index`.

    >>> model = Regressor([[0.0]] * 4, [10, 20, 30, 40], ties="share")
    >>> model.predict([[1.0]], k=2, weights="distance")
    array([25.])
    """

    _no_answer, _compact_type = np.nan, np.float64

    def __init__(self, points: Any, values: Any, *, ties: str = "first", **options: Any) -> None:
        values = np.asarray(values)
        if values.dtype.kind in "cmM":
            raise ValueError(f"targets must be real numbers, not {values.dtype}")
        if values.ndim == 2 and values.shape[1] >= _MANY_OUTPUTS:
            self.outputs_at_once = values.shape[1]
        values = np.array(values, np.float64, order="C" if self.outputs_at_once > 1 else "F")
        super().__init__(points, values, ties, **options)

    def _of_equal_voters(self, targets: Floats) -> Floats:
        return np.add.accumulate(targets)[-1:] / len(targets)

    def _predictions(
        self, block: Block, ks: Sequence[int], weightings: Sequence[Weighting]
    ) -> Iterator[tuple[int | slice, Iterator[Floats]]]:
        if self.outputs_at_once > 1:
            table, entries = block.targets
            means = block.poll.means_of_rows(table.T, entries, ks, weightings)
            yield slice(None), map(np.transpose, means)
        else:
            for output in range(len(self.targets)):
                yield output, block.poll.means(block.targets.of(output), ks, weightings)
