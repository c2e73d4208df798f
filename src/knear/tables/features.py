"""How a column is measured: as values in its own units, and then as coordinates."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from knear.tables import columns, spelling
from knear.tables.columns import Floats, Parsed, Reader
from knear.tables.table import Table

SCALINGS = ("standard", "range", "none")
OTHER = -1  # the value of a category that is rare or was never seen


class Feature(NamedTuple):
    """A value is a number, a date's days since 1970 or a category's place. NaN is missing."""

    name: str
    kind: Literal["number", "date", "category"]
    categories: Sequence[str] = ()
    unit: str = ""  # which may follow each number
    date_order: str = ""
    fill: float = 0.0  # stands in for a missing number or date
    scale: float = 1.0  # a difference of this much counts as 1

    @property
    def width(self) -> int:
        """Its coordinates. A category sets one of them to 1; a missing or other one sets none."""
        return len(self.categories) if self.kind == "category" else 1

    def reader(self, table: Table, column: int) -> Reader:
        if self.kind == "number":
            return columns.number_reader(table, column, self.unit)
        if self.kind == "date":
            order = columns.date_order(table, column, self.date_order)
            return columns.date_reader(table, column, order)

        def places(rows: range) -> Parsed:
            found, other = columns.texts(table, column, rows).lookup(self.categories)
            return Parsed(np.where(other, OTHER, found), np.zeros_like(other))

        return places

    def calibrated(self, values: Floats, scaling: str) -> "Feature":
        """With the median as its fill, and the scale that `scaling` gives these values."""
        # Sorted, so that no rounding depends on the order of the rows.
        present = np.sort(values[~np.isnan(values)])
        if self.kind == "category" or not len(present):
            return self
        scale = present[-1] - present[0] if scaling != "none" else 0
        if scale and scaling == "standard":
            scale = present.std()
        return self._replace(fill=float(np.median(present)), scale=float(scale or 1))

    def text(self, value: float) -> str:
        """A value in the column's own terms. A missing one shows as what fills it."""
        if self.kind == "category":
            named = "(other)" if value == OTHER else "(missing)"
            return self.categories[int(value)] if value >= 0 else named
        value = self.fill if np.isnan(value) else value
        return spelling.date_text(value) if self.kind == "date" else f"{value:.15g}"


def encode(features: Sequence[Feature], values: Floats) -> Floats:
    """Rows of values as points, unscaled: dividing coordinates would split tied distances."""
    return np.hstack(
        [
            column[:, None] == np.arange(feature.width)
            if feature.kind == "category"
            else np.where(np.isnan(column), feature.fill, column)[:, None]
            for feature, column in zip(features, values.T, strict=True)
        ],
        dtype=np.float64,
    )


def feature_weights(features: Sequence[Feature], p: float) -> Floats | None:
    """The weights under which `Index` measures each coordinate by its feature's scale."""
    scales = np.repeat([each.scale for each in features], [each.width for each in features])
    with np.errstate(over="ignore", under="ignore"):
        weights: Floats = scales ** -(1 if np.isinf(p) else p)
    if not ((weights > 0) & (weights < np.inf)).all():
        raise ValueError(
            f"the columns are too large or small to scale at p = {p:g}: add --scaling none"
        )
    return None if (weights == 1).all() else weights
