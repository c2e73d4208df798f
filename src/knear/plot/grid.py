"""The pixels of a picture, and the predictions at them for several k from one search."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import checks
from knear.arrays import Floats
from knear.learn import Model, Weights
from knear.plot import style
from knear.textbook import column_names


class PixelGrid:
    """The centres of equal pixels around the bulk of `points`, which have one or two columns."""

    def __init__(
        self, points: Any, names: Sequence[str] | None = None, resolution: int = 500
    ) -> None:
        if np.ndim(points) == 1 and getattr(points, "name", None):  # a named Series
            points = points.to_frame()
        table = np.reshape(points, (-1, 1)) if np.ndim(points) == 1 else points
        self.points = checks.coordinates(table, "points").astype(np.float64)
        columns = self.points.shape[1]
        if columns not in (1, 2):
            raise ValueError(f"points must have one or two columns to be drawn, not {columns}")
        if resolution < 2:
            raise ValueError(f"resolution must be at least 2, not {resolution}")
        self.names = column_names(points, names, columns)
        self.in_view = style.in_bulk(self.points)
        self.box = style.padded(self.points[self.in_view], 0.06)
        edges = np.linspace(self.box[0], self.box[1], resolution + 1)
        self.ticks = ((edges[:-1] + edges[1:]) / 2).T

    @property
    def pixels(self) -> Floats:
        """An image of places, or a line of them if there is one column."""
        return np.stack(np.meshgrid(*self.ticks), axis=-1)

    def sweep(
        self,
        kind: type[Model],
        targets: NDArray[Any],
        ks: Sequence[int],
        *,
        standardise: bool = False,
        weights: Weights = "uniform",
        **options: Any,
    ) -> NDArray[Any]:
        """An image or a line for each k."""
        # Sorted, so that the order of the rows cannot change the rounding.
        spreads = np.sort(self.points, axis=0).std(axis=0) if standardise else np.ones(1)
        units = np.where(spreads > 0, spreads, 1)
        pixels = self.pixels / units
        model = kind(self.points / units, targets, **options)
        answers = model.sweep(pixels.reshape(-1, len(self.names)), ks, [weights])
        return answers.reshape(-1, *pixels.shape[:-1])
