"""Stored points with their targets."""

from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from knear import checks
from knear.arrays import Flags, Floats, Points
from knear.index import Index, settings_of
from knear.learn.neighbors import Entries, Targets, are_values
from knear.learn.unique import UniquePoints, unique_rows
from knear.settings import Settings, metric_class, options_of

TIES = ("first", "share")
_MOST_REPEATS = 10**9


class Samples:
    """Training rows, and the `index` that searches them.

    The index has a point for each of `entries`. That is a row, unless shared ties have merged equal
    rows into `unique` points. Giving `unique` spares finding them again, if other samples have the
    same points, targets and weights. `row_weights` multiply the rows' votes, and a row of weight 0
    is never a neighbour. With `repeats`, a row also fills as many of the k places as its weight,
    rounded up, so that a whole weight equals so many copies of the row.
    """

    least_cells = 4  # for each query, that a block must leave room for

    def __init__(
        self,
        points: ArrayLike,
        targets: Targets,
        *,
        ties: str = "first",
        row_weights: ArrayLike | None = None,
        repeats: bool = False,
        unique: UniquePoints | None = None,
        **options: Any,
    ) -> None:
        checks.choice(ties, "ties", TIES)
        if targets.ndim not in (1, 2):
            raise ValueError(f"targets must have one or two axes, not shape {targets.shape}")
        rows = as_rows(points, "points")
        self.size: int = rows.shape[0]
        if len(targets) != self.size:
            raise ValueError(f"there are {len(targets)} targets for {self.size} points")
        if are_values(targets):  # its limit keeps their sums finite too
            checks.coordinates(np.atleast_2d(targets.T).T, "targets")
        metric = options.get("metric")
        dense = isinstance(rows, np.ndarray) and metric != "precomputed"
        merges = ties == "share" and dense and self.size > 0
        if merges and metric != "nan_euclidean":
            checks.finite(rows, "points")  # while an error can still name the caller's row
        if merges and metric in ("mahalanobis", "seuclidean"):
            # They take their spreads from all of the rows, and must round alike in any order.
            in_order = rows[unique_rows(rows)[1].argsort()]
            options = options_of(settings_of(Index(in_order, **options)))
        self.ties, self.targets = ties, targets
        self.entries = self.single_rows = _entries(targets, row_weights, repeats)
        counts = self.entries.counts
        self.largest_k = self.size if counts is None else int(counts.sum())
        self.unique = (unique or UniquePoints.of(rows, self.entries)) if merges else None
        if self.unique is not None:
            self.entries = self.unique.entries
            rows = rows.take(np.asarray(self.entries.rows), axis=0)
        self.index = Index(rows, **options)
        if metric_class(self.settings).is_signed:
            raise ValueError(
                f"metric {metric!r} is for Index alone: a model needs distances of zero or "
                "more, such as 'cosine'"
            )

    @property
    def settings(self) -> Settings:
        return settings_of(self.index)

    @property
    def options(self) -> dict[str, Any]:
        """The arguments for an `Index` that measures as `index` does, over any points."""
        return options_of(self.settings)

    @cached_property
    def row_index(self) -> Index:
        """An index whose ids are row numbers, built on first use if rows were merged."""
        if self.unique is None:
            return self.index
        return Index(self.index.points[self.unique.of_row], **self.options)

    def with_workers(self, workers: int | None) -> Self:
        """The same samples, searched on another number of threads."""
        other = copy(self)
        for name in vars(self).keys() & {"index", "row_index"}:
            setattr(other, name, getattr(self, name).with_workers(workers))
        return other

    @cached_property
    def mask(self) -> Flags | None:
        """The points that have a vote, unless all do."""
        counts = self.entries.counts
        return None if counts is None or counts.all() else counts > 0


def as_rows(points: ArrayLike, name: str) -> Points:
    """An array or a sparse matrix, whose rows can be picked."""
    return points.tocsr() if hasattr(points, "tocsr") else checks.table(points, name)


def checked_row_weights(weights: ArrayLike, size: int, name: str = "row_weights") -> Floats:
    """One finite weight for each of `size` rows: none negative, and not all zero."""
    given = np.asarray(checks.floats(weights, name), np.float64)
    if given.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), not {given.shape}")
    if not (is_valid := (given >= 0) & (given < np.inf)).all():
        row = is_valid.argmin()
        raise ValueError(f"{name} must be finite and zero or more: row {row} holds {given[row]}")
    if not given.any():
        raise ValueError(f"{name} must hold at least one weight above zero")
    return given


def _entries(targets: Targets, row_weights: ArrayLike | None, repeats: bool) -> Entries:
    if row_weights is None:
        return Entries(targets)
    weights = checked_row_weights(row_weights, len(targets))
    mass = np.ldexp(weights, -np.frexp(weights.max())[1])  # at most 1, so that no sum overflows
    counts = None if mass.all() else (mass > 0).astype(np.int64)
    if repeats:
        if weights.max() > _MOST_REPEATS:
            raise ValueError(f"a weight counts rows, so it may be at most {_MOST_REPEATS:,}")
        counts = np.ceil(weights).astype(np.int64)
    return Entries((targets.T * mass).T.copy() if are_values(targets) else targets, mass, counts)
