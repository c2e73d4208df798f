"""How a metric's points, queries and radii look to a prefilter.

It sees them centred and scaled, so that rounding is small beside their spread.
"""

from typing import NamedTuple

import numpy as np

from knear.arrays import Flags, Floats, Points
from knear.kernels.scan.prefilters import (
    HUGE,
    ROUNDING,
    DotPrefilter,
    FloatPrefilter,
    Prefilter,
    ProductPrefilter,
)
from knear.kernels.simd import dots
from knear.kernels.simd.jit import Fixed
from knear.metrics.base import Metric
from knear.metrics.embedded import EPSILON, EUCLIDEAN
from knear.metrics.lp import Euclidean, Lp, Power
from knear.search.brute.products import ProductEngine

FRAME_SAMPLE = 63


class Framed(NamedTuple):
    """Rows that stand for (rows − centre) × scales."""

    rows: Points
    centre: Floats
    scales: Floats
    is_apart: Flags | None = None  # such a row also lies 1 along an axis that no other row has
    error: float = 0.0  # to add to each row's own


class Frame:
    """For an Lp distance."""

    def __init__(self, points: Points, metric: Lp) -> None:
        self._centre, self._scales, self._unit = frame_for(points, metric)
        self._norm, self._dimensions = metric.norm, points.shape[1]

    def prefilters(self) -> list[Prefilter]:
        """Those that can serve, fastest first."""
        norm, dimensions = self._norm, self._dimensions
        if type(norm) is Euclidean:
            return _of_each_width(DotPrefilter, dimensions)
        zero = np.float64(0) if type(norm) is Power else np.float32(0)
        least, most = np.finfo(zero).tiny * dimensions, np.finfo(zero).max / 2
        underflow, overflow = float(norm.finish(least)), min(float(norm.finish(most)), HUGE)
        rounding = ROUNDING + dimensions * 2.0**-23
        return [FloatPrefilter(norm, dimensions, zero, rounding, underflow, overflow)]

    def points(self, rows: Points) -> Framed:
        return Framed(rows, self._centre, self._scales)

    def queries(self, rows: Floats, radii: Floats) -> tuple[Framed, Floats]:
        """Of prepared rows. A point within a radius is within the framed one, but for ROUNDING."""
        return self.points(rows), self.radii(radii)

    @np.errstate(over="ignore")
    def radii(self, radii: Floats) -> Floats:
        return radii / self._unit


class CosineFrame(Frame):
    """The Euclidean distance between unit vectors. A zero vector is at right angles to all.

    A chord and a measured distance disagree by far less than ROUNDING: see `proxy_radius`.
    """

    def __init__(self, points: Points, metric: Metric, exact: ProductEngine) -> None:
        super().__init__(exact.prepared(_sample(points)), EUCLIDEAN)
        self._scales, self._metric, self._exact = np.ones(self._dimensions), metric, exact

    def points(self, rows: Points) -> Framed:
        return Framed(self._exact.prepared(rows), self._centre, self._scales, _is_zero(rows))

    def queries(self, rows: Floats, radii: Floats) -> tuple[Framed, Floats]:
        framed = Framed(rows, self._centre, self._scales, _is_zero(rows))
        return framed, self.radii(radii)

    def radii(self, radii: Floats) -> Floats:
        return self._metric.proxy_radius(radii, self._centre)  # of queries it needs only the width


class ProductFrame(Frame):
    """−q·x is −q·(x − centre) less a constant, and a query's length changes no order."""

    def __init__(self, points: Points) -> None:
        super().__init__(points, EUCLIDEAN)
        # For a unit query, the measured product and that constant each err by d ε |centre| at most,
        # beyond the ROUNDING × |x − centre| that the prefilter allows.
        offset = abs(self._centre).sum() / self._unit
        self._error = float(4 * (self._dimensions + 4) * EPSILON * offset)

    def prefilters(self) -> list[Prefilter]:
        return _of_each_width(ProductPrefilter, self._dimensions)

    def points(self, rows: Points) -> Framed:
        return Framed(rows, self._centre, self._scales, error=self._error)

    @np.errstate(over="ignore")
    def queries(self, rows: Floats, radii: Floats) -> tuple[Framed, Floats]:
        # With this floor, whatever a measured product loses to underflow is below TINY.
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-150)
        units, ones = rows / lengths[:, None], np.ones(self._dimensions)
        shifted = radii / lengths + np.einsum("ij,j->i", units, self._centre)
        return Framed(units, 0 * ones, ones), shifted / self._unit


def frame_for(points: Points, metric: Lp) -> tuple[Floats, Floats, float]:
    """A centre, column scales, and the distance that is 1 under them. Outliers move none."""
    sample = _sample(points).astype(np.float64)
    centre = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
    scales = metric.scales(points.shape[1])
    with np.errstate(over="ignore"):
        typical = np.sort((abs(sample - centre) * scales).max(axis=1))[len(sample) // 2]
    unit = float(np.clip(typical or 1, max(1e-100, scales.max() * 1e-300), 1e100))
    return centre, scales / unit, unit


def _sample(points: Points) -> Points:
    return np.ascontiguousarray(points[:: -(-len(points) // FRAME_SAMPLE)])


def _is_zero(rows: Points) -> Flags:
    is_zero: Flags = rows[:, 0] == 0  # which spares reading the rest of most rows
    is_zero[is_zero] = ~rows[is_zero].any(axis=1)
    return is_zero


def _of_each_width(kind: type[DotPrefilter], dimensions: int) -> list[Prefilter]:
    widths = (8, 16) if dots.HAS_BYTE_DOTS else (16,)
    return [kind(Fixed(bits), -(-dimensions * bits // 32)) for bits in widths]
