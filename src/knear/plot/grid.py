"""Predictions at every pixel of a picture, for several k from one search."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import checks
from knear.learn import Model, Weights
from knear.learn.tuning import usable
from knear.plot.style import padded
from knear.textbook import column_names


class PixelGrid:
    """The centres of equal pixels around `points`, which have one or two columns."""

    def __init__(
        self,
        points: Any,
        k: int | Sequence[int],
        *,
        names: Sequence[str] | None = None,
        resolution: int = 500,
        standardise: bool = False,
        weights: Weights = "uniform",
        **options: Any,
    ) -> None:
        if np.ndim(points) == 1 and getattr(points, "name", None):  # a named Series
            points = points.to_frame()
        table = np.reshape(points, (-1, 1)) if np.ndim(points) == 1 else points
        self.points = checks.coordinates(table, "points").astype(np.float64)
        rows, columns = self.points.shape
        if columns not in (1, 2):
            raise ValueError(f"points must have one or two columns to be drawn, not {columns}")
        if resolution < 2:
            raise ValueError(f"resolution must be at least 2, not {resolution}")
        self.names = column_names(points, names, columns)
        self.asked_ks = np.ravel(k).tolist()
        self.ks = usable(self.asked_ks, rows)
        self.box = padded(self.points, 0.06)
        edges = np.linspace(self.box[0], self.box[1], resolution + 1)
        self.ticks = ((edges[:-1] + edges[1:]) / 2).T
        # Sorted, so that the order of the rows cannot change the rounding.
        spreads = np.sort(self.points, axis=0).std(axis=0) if standardise else np.ones(columns)
        self._units = np.where(spreads > 0, spreads, 1)
        self._weights, self._options = weights, options

    def predict(self, kind: type[Model], targets: NDArray[Any]) -> NDArray[Any]:
        """An image for each k, or a line if there is one column."""
        mesh = np.stack(np.meshgrid(*self.ticks), axis=-1) / self._units
        model = kind(self.points / self._units, targets, **self._options)
        answers = model.sweep(mesh.reshape(-1, len(self.names)), self.ks, [self._weights])
        return answers.reshape(-1, *mesh.shape[:-1])
