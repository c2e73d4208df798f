"""The points on a GPU, and the engine that finds their nearest neighbours there."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from knear.arrays import Ids, Points
from knear.metrics.lp import Lp
from knear.search.gpu import cuda
from knear.search.gpu.distances import DeviceBatch, DeviceMetric
from knear.search.gpu.scan import ScanSearch
from knear.search.gpu.tree import DeviceTree, TreeSearch, built_tree
from knear.search.protocol import Engine, Nearest, Request
from knear.search.store import PointStore
from knear.slicing import batches

_ADVICE = "free some, store them as float32"


class DeviceStore(PointStore):
    """Has the points on the device or on the host, and copies them over when first needed."""

    device_tree: DeviceTree | None = None

    def __init__(self, points: Any, device: torch.device, came_as_tensor: bool = False) -> None:
        if isinstance(points, Tensor):
            with cuda.memory_for(f"{len(points):,} points", _ADVICE):
                self.tensor = points = points.clone(memory_format=torch.contiguous_format)
        super().__init__(points)
        self.device, self.came_as_tensor = device, came_as_tensor

    def like(self, rows: Points) -> "DeviceStore":
        return DeviceStore(rows, self.device)

    def points(self, ids: Ids | slice | None = None) -> Points:
        if isinstance(self._rows, Tensor):
            self._rows = cuda.downloaded(self.tensor)
        return super().points(ids)

    def as_given(self, ids: Ids | None = None) -> Any:
        if not self.came_as_tensor:
            return self.points(ids)
        return self.tensor.clone() if ids is None else self.tensor[ids]

    def read_only(self) -> Any:
        return self.as_given() if self.came_as_tensor else super().read_only()

    @cached_property
    def tensor(self) -> Tensor:
        return cuda.uploaded(self.points(), self.device)


class GpuEngine(Engine):
    """A request's queries may be a tensor, for which it answers in tensors."""

    _search: TreeSearch | ScanSearch

    def __init__(self, store: DeviceStore, metric: Lp, by_tree: bool) -> None:
        """Sets up to the end, so that a search on any stream finds it ready."""
        self._size, self.device, columns = store.size, store.device, store.dimensions
        with cuda.memory_for(f"{store.size:,} points", _ADVICE):
            if by_tree:
                tree = store.device_tree or built_tree(store.tensor, metric.scales(columns))
                self._search = TreeSearch(tree, DeviceMetric.of(metric, columns, self.device))
                store.device_tree = tree
            else:
                self._search = ScanSearch(store.tensor, metric)
        cuda.wait(self.device)

    def nearest(self, request: Request, k: int) -> Nearest:
        count, most = len(request.queries), min(k, self._size)
        stays = isinstance(request.queries, Tensor)
        with cuda.memory_for(f"{count * k:,} neighbours", "lower k, query in batches"):
            home = self.device if stays else "cpu"
            distances = torch.empty((count, k), dtype=torch.float64, device=home)
            ids = torch.empty_like(distances, dtype=torch.int64)
            distances[:, most:], ids[:, most:] = torch.inf, self._size
            step = cuda.working_bytes(self.device) // self._search.bytes_per_query(most)
            for rows in batches(count, step):
                batch = self._batch(request.take(rows))
                distances[rows, :most], ids[rows, :most] = self._search.nearest(batch, most)
            cuda.wait(self.device)
        return Nearest(distances, ids) if stays else Nearest(distances.numpy(), ids.numpy())

    def _batch(self, request: Request) -> DeviceBatch:
        queries, radius, mask, exclude = request[:4]

        def each(values: Any) -> Tensor:
            return cuda.uploaded(values, self.device).expand(len(queries)).contiguous()

        return DeviceBatch(
            cuda.uploaded(queries, self.device).double(),
            each(np.asarray(radius, np.float64)),
            each(-1 if exclude is None else exclude).int(),
            None if mask is None else cuda.uploaded(mask, self.device),
        )
