"""An index under `device="cuda"`: arrays that are on a GPU get their answers there.

Rows that the GPU's engine can take as they are never leave it. All others, faulty ones included,
go through the host's checks, so each error and each rare path exists once.
"""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from torch import Tensor

from knear import checks
from knear.arrays import Ids
from knear.magnitudes import Extent
from knear.search.gpu import cuda
from knear.search.gpu.engine import DeviceStore, GpuEngine
from knear.search.groups import Groups
from knear.search.planner import SearchPlan
from knear.search.protocol import Engine, Nearest, Request, Within
from knear.search.searcher import Searcher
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
    def build(
        cls, points: Any, settings: Settings, copy: bool = True, groups: Groups | None = None
    ) -> Self:
        home = points.device if isinstance(points, Tensor) else None
        metric = metric_class(settings)(settings, np.empty((0, points.shape[1])))
        if not (home and metric.runs_on_gpu and (found := _sound(points))):
            points = checks.table(cuda.downloaded(points), "points")
            metric = metric_class(settings)(settings, points)
            found = metric.checked(points, "points")
        store = DeviceStore(found[0], home or cuda.current(), came_as_tensor=bool(home))
        return cls(store, metric, found[1]).set_up(copy, groups)

    def checked(self, queries: Any) -> tuple[Any, bool, object]:
        if not cuda.holds(queries):
            return super().checked(queries)
        rows, columns = cuda.borrowed(queries), (self.store.dimensions,)
        table = rows[None] if rows.shape == columns else rows
        if self.metric.runs_on_gpu and table.shape[1:] == columns and (found := _sound(table)):
            return found[0], self._is_in_range(found[1], "queries") and self.in_range, rows.device
        return *super().checked(cuda.downloaded(rows))[:2], rows.device

    def own_queries(self) -> tuple[Any, bool, object]:
        """Points that came on a GPU get their answers there."""
        return self.checked(self.store.as_given())

    def excluding(self, rows: Ids, ids: Ids) -> Engine:
        return TensorEngine(super().excluding(rows, ids), False)

    def _engine(self, chosen: SearchPlan, request: Request) -> Engine:
        return TensorEngine(super()._engine(chosen, request), chosen.engine.startswith("gpu"))

    def _new_engine(self, name: str, request: Request) -> Engine:
        if name.startswith("gpu"):
            return GpuEngine(self.store, self.metric.settings.lp, name == "gpu tree")
        return super()._new_engine(name, request)


class TensorEngine(Engine):
    """Answers on the request's device, wherever `inner` works the answer out."""

    def __init__(self, inner: Engine, takes_tensors: bool) -> None:
        self._inner, self._takes_tensors = inner, takes_tensors

    def nearest(self, request: Request, k: int) -> Nearest:
        return Nearest(*_moved(self._inner.nearest(self._readable(request), k), request))

    def within(self, request: Request, sort: bool) -> Within:
        return Within(*_moved(self._inner.within(self._readable(request), sort), request))

    def count(self, request: Request) -> Any:
        return _moved([self._inner.count(self._readable(request))], request)[0]

    def pairs(self, request: Request) -> Ids:
        return self._inner.pairs(self._readable(request))

    def _readable(self, request: Request) -> Request:
        rows = request.fetched().queries
        if not self._takes_tensors:
            rows = np.ascontiguousarray(cuda.downloaded(rows), np.float64)
        return request._replace(queries=rows, device=None)


def _moved(arrays: Iterable[Any], request: Request) -> list[Any]:
    with cuda.memory_for("the answer", "query in batches, pass NumPy arrays"):
        return [cuda.uploaded(part, request.device) if request.device else part for part in arrays]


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
