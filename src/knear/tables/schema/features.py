"""How a column is measured: as values in its own units, and then as coordinates."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats
from knear.learn.scoring import power_of_two
from knear.tables import spelling
from knear.tables.schema.cells import Codes

SCALINGS = ("standard", "range", "none")
OTHER = -1  # the value of a category that is rare or was never seen
_ORDINARY = 1e30  # a scale within this factor of 1 is safe to square, and much more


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

    @property
    def magnitude(self) -> float:
        """What divides its coordinates, to bring an extreme scale within range of the weights."""
        return 1 if 1 / _ORDINARY < self.scale < _ORDINARY else power_of_two(self.scale)

    def calibrated(self, values: Floats, scaling: str) -> "Feature":
        """With the median as its fill, and the scale that `scaling` gives these values."""
        if self.kind == "category":
            return self
        present = np.sort(values)  # so that no rounding depends on the order of the rows
        if not (size := int(present.searchsorted(np.nan))):
            return self
        present, scale = present[:size], 0.0
        least, lower, upper, most = present[[0, (size - 1) // 2, size // 2, -1]].tolist()
        if scaling == "range":
            scale = most - least
        elif scaling == "standard" and least < most:
            magnitude = power_of_two(max(most, -least))
            scale = float((present / magnitude).std()) * magnitude
        return self._replace(fill=(lower + upper) / 2, scale=scale or 1.0)

    def text(self, value: float) -> str:
        """A value in the column's own terms. A missing one shows as what fills it."""
        if self.kind == "category":
            named = "(other)" if value == OTHER else "(missing)"
            return self.categories[int(value)] if value >= 0 else named
        value = self.fill if np.isnan(value) else value
        return spelling.date_text(value) if self.kind == "date" else f"{value:.15g}"


def encode(features: Sequence[Feature], values: Floats) -> Floats:
    """Rows of values as points, unscaled: dividing coordinates would split tied distances."""
    fills = [OTHER if each.categories else each.fill for each in features]
    points = np.where(np.isnan(values), fills, values) if np.isnan(values).any() else values
    if any(each.magnitude != 1 for each in features):
        with np.errstate(over="ignore"):  # the search refuses what is infinite
            points = points / [each.magnitude for each in features]
    if not any(each.categories for each in features):
        return points
    widths = [each.width for each in features]
    places = np.concatenate([np.arange(width) for width in widths])
    is_category = np.repeat([bool(each.categories) for each in features], widths)
    points = points.repeat(widths, axis=1)
    np.equal(points, places, out=points, where=is_category)
    return points


def feature_weights(features: Sequence[Feature], p: float) -> Floats | None:
    """The weights under which `Index` measures each coordinate by its feature's scale."""
    widths = [each.width for each in features]
    scales = np.repeat([each.scale / each.magnitude for each in features], widths)
    with np.errstate(over="ignore", under="ignore"):
        weights: Floats = scales ** -(1 if np.isinf(p) else p)
    if not ((weights > 0) & (weights < np.inf)).all():
        raise ValueError(
            f"the columns are too large or small to scale at p = {p:g}: add --scaling none"
        )
    return None if (weights == 1).all() else weights


def count_by_column(flags: NDArray[np.bool_]) -> Codes:
    """Many times faster than a sum down a few columns."""
    return np.bincount(np.flatnonzero(flags) % flags.shape[1], minlength=flags.shape[1])
