"""Any space under `device="cuda"`: arrays that are on the card get their answers there.

Rows that the card's engine can take as they are never leave it. All others, faulty ones included,
go through the host's checks, so each error and each rare path exists once.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from knear import checks, spaces
from knear.arrays import Ids
from knear.engines.gpu import card
from knear.engines.gpu.engine import GpuEngine
from knear.search.protocol import Engine, Nearest, Request, Within
from knear.settings import Settings
from knear.spaces.lp import Extent, LpSpace


class CudaSpace:
    def __init__(self, inner: spaces.Space, columns: int, device: torch.device | None) -> None:
        """`device` is where the caller's points were, or None for the host."""
        self._inner, self._columns, self._device = inner, columns, device
        self.engine = inner.engine if device is None else OnCard(inner.engine, device)

    @classmethod
    def build(cls, points: Any, settings: Settings) -> "CudaSpace":
        columns = points.shape[1]
        if not isinstance(points, Tensor):
            return cls(spaces.by_metric(points, settings), columns, None)
        with card.beside(points):
            return cls(_space_over(points, settings), columns, points.device)

    def route(self, queries: Any) -> tuple[Engine, Any]:
        inner = self._inner
        if not card.holds(queries):
            return inner.route(queries)
        rows = card.borrowed(queries)
        table = rows[None] if rows.shape == (self._columns,) else rows
        if isinstance(inner, LpSpace) and isinstance(inner.engine, GpuEngine):
            found = table.shape[1:] == (self._columns,) and _sound(table)
            if found and inner.takes_unchanged(found[1]):
                return OnCard(inner.engine, rows.device), found[0]
        engine, checked = inner.route(_downloaded(rows))
        return OnCard(engine, rows.device), checked

    def with_p(self, settings: Settings) -> "CudaSpace":
        return CudaSpace(self._inner.with_p(settings), self._columns, self._device)

    def arrays(self) -> spaces.Arrays:
        return self._inner.arrays()


@dataclass(frozen=True)
class OnCard:
    """An engine whose answers are tensors, wherever it works them out."""

    engine: Engine
    device: torch.device

    def nearest(self, request: Request, k: int) -> Nearest:
        return Nearest(*map(self._placed, self.engine.nearest(request, k)))

    def within(self, request: Request, sort: bool) -> Within:
        return Within(*map(self._placed, self.engine.within(request, sort)))

    def count(self, request: Request) -> Any:
        return self._placed(self.engine.count(request))

    def points(self, ids: Ids | None = None) -> Any:
        engine = self.engine
        rows = engine.stored.points if isinstance(engine, GpuEngine) else engine.points()
        return self._placed(rows if ids is None else rows[ids])

    def _placed(self, values: Any) -> Any:
        with card.room_for("the answer", "query in batches, pass NumPy arrays"):
            return card.uploaded(values, self.device)


def checked_points(points: Any) -> Any:
    """A tensor if they are on a card. Says so at once if there is no card to use."""
    card.current()
    if not card.holds(points):
        return spaces.checked_points(points, "cpu")
    checks.check_shape(tuple(points.shape), "points")
    return card.borrowed(points)


def _space_over(points: Tensor, settings: Settings) -> spaces.Space:
    has_kernels = spaces.is_lp(settings) and settings.algorithm != "plain"
    if has_kernels and settings.boxsize is None and (found := _sound(points)):
        rows, extent = found
        return LpSpace(settings.engine(rows, settings.lp), settings, tuple(rows.shape), extent)
    return spaces.by_metric(checks.table(_downloaded(points), "points"), settings)


def _sound(rows: Tensor) -> tuple[Tensor, Extent] | None:
    """The rows as floats and their extent, unless the host's checks might object to them."""
    if rows.is_complex() or not rows.numel():
        return None
    with card.room_for(f"{len(rows):,} rows", "free some"):
        values = _floats(rows)
        sizes = values.abs()
        largest = sizes.max().item()
        smallest = sizes.masked_fill_(sizes == 0, math.inf).min().item()
    limit = checks.LARGEST_COORDINATE if rows.is_floating_point() else 2**53
    return (values, (smallest, largest)) if largest < limit else None


def _floats(rows: Tensor) -> Tensor:
    is_narrow = rows.dtype == torch.float32 or rows.itemsize < 4
    return rows.to(torch.float32 if is_narrow else torch.float64)


def _downloaded(rows: Tensor) -> np.ndarray:
    """NumPy lacks some narrow floats, such as bfloat16."""
    return np.asarray((_floats(rows) if rows.is_floating_point() else rows).numpy(force=True))
