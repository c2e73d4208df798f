"""An index under `device="cuda"`: arrays that are on a GPU get their answers there.

Rows that the GPU's engine can take as they are never leave it. All others, faulty ones included,
go through the host's checks, so each error and each rare path exists once.
"""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from torch import Tensor

from knear import checks
from knear.arrays import Ids, Points
from knear.magnitudes import Extent
from knear.search.gpu import cuda
from knear.search.gpu.engine import DeviceStore, GpuEngine
from knear.search.planner import plan
from knear.search.protocol import Engine, Request
from knear.search.searcher import Answer, Searcher
from knear.settings import Settings, metric_class


class GpuSearcher(Searcher):
    store: DeviceStore

    @staticmethod
    def table(points: Any) -> Any:
        """A tensor if they are on a GPU. Says so at once if there is no GPU to use."""
        cuda.current()
        if not cuda.holds(points):
            return checks.table(points, "points")
        checks.check_shape(tuple(points.shape), "points")
        return cuda.borrowed(points)

    @classmethod
    def build(cls, points: Any, settings: Settings, copy: bool = True) -> Self:
        home = points.device if isinstance(points, Tensor) else None
        metric = metric_class(settings)(settings, np.empty((0, points.shape[1])))
        if not (home and metric.runs_on_gpu and (found := _sound(points))):
            points = checks.table(cuda.downloaded(points), "points")
            metric = metric_class(settings)(settings, points)
            found = metric.checked(points, "points")
        store = DeviceStore(found[0], home or cuda.current(), came_as_tensor=bool(home))
        return cls(store, metric, found[1]).set_up(copy)

    def points(self, ids: Ids | None = None) -> Points:
        if not self.store.came_as_tensor:
            return self.store.points(ids)
        rows: Points = self.store.tensor.clone() if ids is None else self.store.tensor[ids]
        return rows

    def read_only_points(self) -> Points:
        return self.points() if self.store.came_as_tensor else super().read_only_points()

    def checked(self, queries: Any) -> tuple[Any, bool, object]:
        if not cuda.holds(queries):
            return super().checked(queries)
        rows, columns = cuda.borrowed(queries), (self.store.dimensions,)
        table = rows[None] if rows.shape == columns else rows
        if self.metric.runs_on_gpu and table.shape[1:] == columns and (found := _sound(table)):
            return found[0], self._is_in_range(found[1], "queries") and self.in_range, rows.device
        return *super().checked(cuda.downloaded(rows))[:2], rows.device

    def _answer(
        self,
        request: Request,
        kind: int,
        ask: Callable[[Engine, Request], Answer],
        lacks_kernels: bool = False,
    ) -> Answer:
        device, request = request.device, request._replace(device=None)
        if not plan(self.facts(request, max(kind, 0))).engine.startswith("gpu"):
            rows = checks.query_table(cuda.downloaded(request.queries), self.store.dimensions)
            request = request._replace(queries=rows)
        answer: Any = super()._answer(request, kind, ask, lacks_kernels)
        if device is not None:
            with cuda.memory_for("the answer", "query in batches, pass NumPy arrays"):
                if isinstance(answer, tuple):
                    answer = type(answer)(*(cuda.uploaded(part, device) for part in answer))
                else:
                    answer = cuda.uploaded(answer, device)
        return answer  # type: ignore[no-any-return]

    def _new_engine(self, name: str, request: Request) -> Engine:
        if name.startswith("gpu"):
            return GpuEngine(self.store, self.metric.settings.lp, name == "gpu tree")
        return super()._new_engine(name, request)


def _sound(rows: Tensor) -> tuple[Tensor, Extent] | None:
    """The rows as floats and their extent, unless the host's checks might object to them."""
    if rows.is_complex() or not rows.numel():
        return None
    with cuda.memory_for(f"{len(rows):,} rows", "free some"):
        values = cuda.as_floats(rows)
        sizes = values.abs()
        largest = sizes.max().item()
        smallest = sizes.masked_fill_(sizes == 0, math.inf).min().item()
    limit = checks.LARGEST_COORDINATE if rows.is_floating_point() else 2**53
    return (values, (smallest, largest)) if largest < limit else None
