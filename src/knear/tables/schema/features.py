"""How a column is measured: as values in its own units, and then as coordinates."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import isnan
from typing import Any, Literal, NamedTuple

import numpy as np

from knear.arrays import Flags, Floats
from knear.learn.scoring import power_of_two
from knear.tables import spelling
from knear.tables.schema.cells import OTHER, Codes

SCALINGS = ("standard", "range", "none")
Kind = Literal["number", "date", "category", "vector"]
_ORDINARY = 1e30  # a scale within this factor of 1 is safe to square, and much more


class Feature(NamedTuple):
    """A value is a number, a date's days since 1970 or a category's place. NaN is missing.

    A vector takes `size` adjacent columns of an array of values, and any other feature takes one.
    """

    name: str
    kind: Kind
    categories: Sequence[str] = ()
    unit: str = ""  # which may follow each number
    date_order: str = ""
    fill: float = 0.0  # stands in for a missing number or date
    scale: float = 1.0  # a difference of this much counts as 1
    missing: Sequence[str] = ()  # the user's markers of a missing cell
    span: Sequence[float] = ()  # the least and the most of the training numbers or dates
    last_year: int = 0  # of the hundred in which a date's two-digit year falls
    centre: Sequence[float] = ()  # stands in for a missing vector

    @property
    def size(self) -> int:
        """Its columns in an array of values."""
        return len(self.centre) or 1

    @property
    def is_tick(self) -> bool:
        """Whether it holds one mark or nothing, so that an empty cell means "no"."""
        return len(self.categories) == 1

    @property
    def width(self) -> int:
        """Its coordinates. A category sets one of them to 1; a missing or other one sets none."""
        return len(self.categories) if self.kind == "category" else self.size

    @property
    def magnitude(self) -> float:
        """What divides its coordinates, to bring an extreme scale within range of the weights."""
        return 1 if 1 / _ORDINARY < self.scale < _ORDINARY else power_of_two(self.scale)

    def calibrated(self, values: Floats, scaling: str) -> "Feature":
        """With the median as its fill, and the scale that `scaling` gives these values.

        One scale for all of a vector's numbers keeps its geometry, and makes it count as a column.
        """
        if self.kind == "category":
            return self
        # Sorted, so that no rounding depends on the order of the rows. NaN comes last.
        present = np.sort(np.ascontiguousarray(values.reshape(len(values), self.size).T))
        if not (size := int(present[0].searchsorted(np.nan))):
            return self
        least, lower, upper, most = present[:, [0, (size - 1) // 2, size // 2, size - 1]].T
        spreads = most - least
        if scaling == "standard":
            unit = power_of_two(max(most.max(), -least.min()))
            spreads = (present[:, :size] / unit).std(axis=1) * unit * (least < most)
        scale = 1.0 if scaling == "none" else float(np.hypot.reduce(spreads)) or 1.0
        medians = ((lower + upper) / 2).tolist()
        if self.kind == "vector":
            return self._replace(centre=medians, scale=scale)
        return self._replace(fill=medians[0], scale=scale)

    def text(self, value: Any) -> str:
        """A value in the column's own terms. A missing one shows as what fills it."""
        if self.kind == "vector":
            shown = self.centre if np.isnan(value).any() else np.atleast_1d(value)
            numbers = [f"{each:.3g}" for each in shown[:3]] + ["..."] * (self.size > 3)
            return f"[{', '.join(numbers)}]"
        if self.kind == "category":
            named = "(other)" if value == OTHER else "(empty)" if self.is_tick else "(missing)"
            return self.categories[int(value)] if value >= 0 else named
        value = self.fill if isnan(value) else value
        if self.unit == spelling.CLOCK:
            return spelling.time_text(value)
        return spelling.date_text(value) if self.kind == "date" else f"{value:.15g}"


def slices(features: Sequence[Feature]) -> list[slice]:
    """Each feature's columns in an array of values."""
    ends = accumulate((feature.size for feature in features), initial=0)
    return [slice(start, stop) for start, stop in pairwise(ends)]


def by_feature(features: Sequence[Feature], values: Floats) -> Iterator[tuple[Feature, Floats]]:
    """Each feature with its part of a row or of some rows. Only a vector's keeps the last axis."""
    for feature, own in zip(features, slices(features), strict=True):
        yield feature, values[..., own if feature.kind == "vector" else own.start]


def gaps(features: Sequence[Feature], values: Floats) -> Flags:
    """For each row and feature. A tick's empty cells are answers, and so are no gaps."""
    is_missing = np.isnan(values).take([own.start for own in slices(features)], axis=1)
    return is_missing & [not each.is_tick for each in features]


def count_missing(features: Sequence[Feature], values: Floats) -> Codes:
    """The `gaps` of each feature."""
    cells = np.flatnonzero(gaps(features, values))
    return np.bincount(cells % len(features), minlength=len(features))


def encode(features: Sequence[Feature], values: Floats) -> Floats:
    """Rows of values as points, unscaled: dividing coordinates would split tied distances."""
    fills = [
        x for each in features for x in each.centre or [OTHER if each.categories else each.fill]
    ]
    owners = [each for each in features for _ in range(each.size)]  # of each column
    points = np.where(np.isnan(values), fills, values) if np.isnan(values).any() else values
    if any(each.magnitude != 1 for each in features):
        with np.errstate(over="ignore"):  # the search refuses what is infinite
            points = points / [each.magnitude for each in owners]
    if not any(each.categories for each in features):
        return points
    widths = [len(each.categories) or 1 for each in owners]
    places = np.concatenate([np.arange(width) for width in widths])
    is_category = np.repeat([bool(each.categories) for each in owners], widths)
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


def count_by_feature(features: Sequence[Feature], flags: Flags) -> Codes:
    """The rows that are flagged in each one's first column. A sum is many times slower."""
    counts = np.bincount(np.flatnonzero(flags) % flags.shape[1], minlength=flags.shape[1])
    return counts.take([own.start for own in slices(features)])
