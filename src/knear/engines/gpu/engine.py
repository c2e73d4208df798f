"""The engine behind `device="cuda"`. What has no kernel on the card goes to the processor."""

from contextlib import AbstractContextManager
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from knear.arrays import Ids, Points
from knear.engines.auto import AutoEngine
from knear.engines.gpu import card
from knear.engines.gpu.folds import NORMS, Metric
from knear.engines.gpu.scan import ScanSearch
from knear.engines.gpu.search import Batch, Search
from knear.engines.gpu.tree import Tree, TreeSearch, built_tree
from knear.metrics.lp import Lp
from knear.search.protocol import Nearest, Request, Within
from knear.slicing import batches

MOST_TREE_DIMENSIONS = 8


class Stored:
    """The points, and what is made from them once for all the engines of an index."""

    def __init__(self, points: Tensor, metric: Lp, workers: int | None) -> None:
        self.points, self._metric, self._workers = points, metric, workers

    @cached_property
    def tree(self) -> Tree:
        return built_tree(self.points, self._metric.scales(self.points.shape[1]))

    @cached_property
    def rows(self) -> Points:
        return np.asarray(self.points.numpy(force=True))

    @cached_property
    def on_host(self) -> AutoEngine:
        return AutoEngine.build(self.rows, self._metric, "auto", self._workers, copy=False)


class GpuEngine:
    """A request's queries may be a tensor, for which `nearest` answers in tensors if it can."""

    def __init__(self, points: Any, metric: Lp, algorithm: str, workers: int | None) -> None:
        """Copies `points` to the current card: (n, d), finite, float32 or float64."""
        self._algorithm, self._size, self.device = algorithm, len(points), card.current()
        with self._room_for_points():
            own = card.uploaded(points, self.device)
            self.stored = Stored(own.clone() if own is points else own, metric, workers)
        self._set_up(metric)

    def with_metric(self, metric: Lp) -> Self:
        other = copy(self)
        other._set_up(metric)
        return other

    def over(self, points: Points, workers: int | None) -> "GpuEngine":
        with card.beside(self.stored.points):
            return GpuEngine(points, self._metric, self._algorithm, workers)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"points": self.points()}

    def points(self, ids: Ids | None = None) -> Points:
        return self.stored.rows if ids is None else self.stored.rows[ids]

    def nearest(self, request: Request, k: int) -> Nearest:
        count = len(request.queries)
        with card.room_for(f"{count * k:,} neighbours", "lower k, query in batches"):
            if self._search is None:
                return self._on_host().nearest(_downloaded(request), k)
            if isinstance(request.queries, Tensor):
                return self._nearest(self._search, request, k, self.device)
            found: Any = self._nearest(self._search, request, k, torch.device("cpu"))
            return Nearest(found.distances.numpy(), found.indices.numpy())

    def within(self, request: Request, sort: bool) -> Within:
        return self._on_host().within(_downloaded(request), sort)

    def count(self, request: Request) -> Ids:
        return self._on_host().count(_downloaded(request))

    def _on_host(self) -> AutoEngine:
        return self.stored.on_host.with_metric(self._metric)

    def _room_for_points(self) -> AbstractContextManager[None]:
        return card.room_for(f"{self._size:,} points", "free some, store them as float32")

    def _set_up(self, metric: Lp) -> None:
        """At once, and to the end, so that a search on any stream finds it ready."""
        with self._room_for_points():
            self._metric, self._search = metric, self._search_for(metric)
        card.wait(self.device)

    def _search_for(self, metric: Lp) -> Search | None:
        if not self._size or type(metric.norm) not in NORMS or metric.boxsize is not None:
            return None
        algorithm, columns = self._algorithm, self.stored.points.shape[1]
        if algorithm == "tree" or (algorithm == "auto" and columns <= MOST_TREE_DIMENSIONS):
            return TreeSearch(self.stored.tree, Metric.of(metric, columns, self.device))
        return ScanSearch(self.stored.points, metric)

    def _nearest(self, search: Search, request: Request, k: int, home: torch.device) -> Nearest:
        count, most = len(request.queries), min(k, self._size)
        distances = torch.empty((count, k), dtype=torch.float64, device=home)
        indices = torch.empty_like(distances, dtype=torch.int64)
        distances[:, most:], indices[:, most:] = torch.inf, self._size
        for rows in batches(count, card.working_bytes(self.device) // search.bytes_per_query(most)):
            batch = self._batch(request.take(rows))
            distances[rows, :most], indices[rows, :most] = search.nearest(batch, most)
        card.wait(self.device)
        return Nearest(distances, indices)

    def _batch(self, request: Request) -> Batch:
        queries, radius, mask, exclude, _ = request

        def each(values: Any) -> Tensor:
            return card.uploaded(values, self.device).expand(len(queries)).contiguous()

        return Batch(
            card.uploaded(queries, self.device).double(),
            each(np.asarray(radius, np.float64)),
            each(-1 if exclude is None else exclude).int(),
            None if mask is None else card.uploaded(mask, self.device),
        )


def _downloaded(request: Request) -> Request:
    queries: Any = request.queries
    if isinstance(queries, Tensor):
        queries = np.ascontiguousarray(queries.numpy(force=True), np.float64)
    return request._replace(queries=queries)
