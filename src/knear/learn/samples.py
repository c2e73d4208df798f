"""Stored points with their targets."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from knear import checks
from knear.arrays import Points
from knear.index import Index
from knear.learn.neighbors import Entries, Targets, are_values
from knear.learn.unique import UniquePoints, unique_rows
from knear.settings import Settings, checked

TIES = ("first", "share")


class Samples:
    """Training rows, and the `index` that searches them.

    The index has a point for each of `entries`. That is a row, unless shared ties have merged equal
    rows into `unique` points. Giving `unique` spares finding them again, if other samples have the
    same points and targets.
    """

    least_cells = 4  # for each query, that a block must leave room for

    def __init__(
        self,
        points: ArrayLike,
        targets: Targets,
        *,
        ties: str = "first",
        unique: UniquePoints | None = None,
        **options: Any,
    ) -> None:
        if ties not in TIES:
            raise ValueError(f"ties must be one of {TIES}, not {ties!r}")
        if targets.ndim not in (1, 2):
            raise ValueError(f"targets must have one or two axes, not shape {targets.shape}")
        rows = as_rows(points, "points")
        self.size: int = rows.shape[0]
        if len(targets) != self.size:
            raise ValueError(f"there are {len(targets)} targets for {self.size} points")
        if are_values(targets):  # its limit keeps their sums finite too
            checks.coordinates(np.atleast_2d(targets.T).T, "targets")
        unique = options.pop("sites", unique)
        metric = options.get("metric")
        dense = isinstance(rows, np.ndarray) and metric != "precomputed"
        merges = ties == "share" and dense and self.size > 0
        if merges and metric != "nan_euclidean":
            checks.finite(rows, "points")  # while an error can still name the caller's row
        # These metrics take their spreads from all of the rows, and must round alike in any order.
        sorts = merges and metric in ("mahalanobis", "seuclidean")
        self.settings = _settings(rows[unique_rows(rows)[1].argsort()] if sorts else rows, options)
        self.ties, self.targets, self._given = ties, targets, options
        self.entries = self.single_rows = Entries(targets)
        self.unique = (unique or UniquePoints.of(rows, self.entries)) if merges else None
        self.sites = self.unique
        if self.unique is not None:
            self.entries = self.unique.entries
            rows = rows.take(np.asarray(self.entries.rows), axis=0)
        self.index = Index(rows, **self.options)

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
        if self.unique is None:
            return self.index
        return Index(self.index.points[self.unique.of_row], **self.options)


def as_rows(points: ArrayLike, name: str) -> Points:
    """An array or a sparse matrix, whose rows can be picked."""
    return points.tocsr() if hasattr(points, "tocsr") else checks.table(points, name)


def _settings(points: Points, options: dict[str, Any]) -> Settings:
    """What an `Index` makes of `options`."""
    get = options.get
    metric: Any = get("metric", "minkowski"), get("p", 2), get("feature_weights"), get("boxsize")
    params: Any = get("metric_params")
    return checked(Settings._make([*metric, params, get("algorithm", "auto"), "cpu", None]), points)
