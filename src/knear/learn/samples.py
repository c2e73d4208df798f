"""Stored points with their targets."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import checks
from knear.arrays import Floats
from knear.index import Index
from knear.learn.sites import Sites, are_values, in_hash_order
from knear.settings import Settings, checked

TIES = ("first", "share")


class Samples:
    """Targets are (outputs, rows): integers for classes, floats for values.

    `index` holds one point for each site. A site is a row, unless shared ties have `merged` rows.
    `sites` spares finding them again, if other samples have the same points and targets.
    """

    outputs_at_once = 1  # how many a block is to leave room for

    def __init__(
        self,
        points: Any,
        targets: NDArray[Any],
        ties: str,
        sites: Sites | None = None,
        **options: Any,
    ) -> None:
        if ties not in TIES:
            raise ValueError(f"ties must be one of {TIES}, not {ties!r}")
        points = as_rows(points, "points")
        self.size: int = points.shape[0]
        if targets.shape[1] != self.size:
            raise ValueError(f"there are {targets.shape[1]} targets for {self.size} points")
        if are_values(targets):
            checks.finite(targets.T, "targets")  # its limit keeps their sums finite too
        metric = options.get("metric")
        dense = isinstance(points, np.ndarray) and metric != "precomputed"
        self.merged = ties == "share" and dense and self.size > 0
        if self.merged and metric != "nan_euclidean":
            checks.finite(points, "points")  # while an error can still name the caller's row
        # These metrics take their spreads from all of the rows, and must round alike in any order.
        sorts = self.merged and metric in ("mahalanobis", "seuclidean")
        self.settings = _settings(in_hash_order(points) if sorts else points, options)
        self.ties, self.targets, self._given = ties, targets, options
        if self.merged:
            self.sites = sites or Sites.of_equal_rows(points, targets)
            if are_values(targets) or len(self.sites.first_rows) < self.size:
                points = points.take(self.sites.first_rows, axis=0)
            else:  # counts of classes add up alike in any order
                self.sites = Sites.of_single_rows(targets)
        self.index = Index(points, **self.options)

    @property
    def points(self) -> Any:
        """Each site's point."""
        return self.index.points

    @property
    def options(self) -> dict[str, Any]:
        """The arguments for an `Index` that measures as `index` does, over any points."""
        settings = self.settings
        return self._given | {
            "metric": settings.metric,
            "p": settings.p,
            "feature_weights": settings.weights,
            "metric_params": settings.params or None,
        }

    @cached_property
    def row_index(self) -> Index:
        """An index whose ids are row numbers, built on first use if rows were merged."""
        return Index(self.points[self.sites.of_row], **self.options) if self.merged else self.index

    @cached_property
    def sites(self) -> Sites:
        return Sites.of_single_rows(self.targets)

    @cached_property
    def pools(self) -> Sites:
        """The rows as if all were at one point: a site for each class, or one for all values."""
        return Sites.of_equal_rows(np.zeros((self.size, 1)), self.targets)

    @cached_property
    def box(self) -> Floats:
        """The lowest and the highest coordinate in each column of dense points."""
        points = checks.table(self.points, "points")
        return np.array([points.min(axis=0), points.max(axis=0)], np.float64)


def as_rows(points: Any, name: str) -> Any:
    """An array or a sparse matrix, whose rows can be picked."""
    return points.tocsr() if hasattr(points, "tocsr") else checks.table(points, name)


def _settings(points: Any, options: dict[str, Any]) -> Settings:
    """What an `Index` makes of `options`."""
    get = options.get
    metric: Any = get("metric", "minkowski"), get("p", 2), get("feature_weights"), get("boxsize")
    params: Any = get("metric_params")
    return checked(Settings._make([*metric, params, get("algorithm", "auto"), "cpu", None]), points)
