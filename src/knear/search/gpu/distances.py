"""The Lp distances and their order, as Triton needs them. The bits are those of `metrics.lp`."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from knear.metrics.lp import Chebyshev, Euclidean, Lp, Norm
from knear.search.gpu import cuda

NORMS = (Norm, Euclidean, Chebyshev)
_EUCLIDEAN, _CHEBYSHEV = (tl.constexpr(NORMS.index(norm)) for norm in (Euclidean, Chebyshev))


class DeviceBatch(NamedTuple):
    """Queries on the device, each with a radius and an exclusion of its own."""

    queries: Tensor  # (m, d) float64, row-major
    radii: Tensor  # (m,) float64
    excluded: Tensor  # (m,) int32
    mask: Tensor | None  # (n,)


class DeviceMetric(NamedTuple):
    """A kernel is compiled for each norm and number of columns, with and without weights."""

    norm: tl.constexpr
    columns: tl.constexpr
    weights: Tensor | None

    @classmethod
    def of(cls, metric: Lp, columns: int, device: torch.device) -> "DeviceMetric":
        weights = None if metric.weights is None else cuda.uploaded(metric.weights, device)
        return cls(tl.constexpr(NORMS.index(type(metric.norm))), tl.constexpr(columns), weights)


@triton.jit
def wide(pointers: tl.tensor) -> tl.tensor:
    return tl.load(pointers).to(tl.float64)


@triton.jit
def combined(metric: tl.tuple, total: tl.tensor, size: tl.tensor, column: tl.tensor) -> tl.tensor:
    """`total` with one more column's term."""
    term = size * size if metric.norm == _EUCLIDEAN else size
    if metric.weights is not None:
        term *= tl.load(metric.weights + column)
    return tl.maximum(total, term) if metric.norm == _CHEBYSHEV else total + term


@triton.jit
def reduced(
    metric: tl.tuple,
    points: tl.tensor,
    point_stride: tl.tensor,
    queries: tl.tensor,
    query_stride: tl.tensor,
) -> tl.tensor:
    """From pointers to first columns, which broadcast against each other."""
    total = tl.zeros(tl.broadcast(points, queries)[0].shape, tl.float64)
    for column in range(metric.columns):
        total = combined(metric, total, tl.abs(wide(points) - wide(queries)), column)
        points += point_stride
        queries += query_stride
    return total


@triton.jit
def finished(metric: tl.tuple, total: tl.tensor) -> tl.tensor:
    return tl.sqrt(total) if metric.norm == _EUCLIDEAN else total


@triton.jit
def reduced_limit(metric: tl.tuple, distance: tl.tensor) -> tl.tensor:
    """No larger reduced distance finishes within `distance`, even once the root is rounded."""
    above = distance * (1 + 2.0**-20)
    return above * above if metric.norm == _EUCLIDEAN else distance


@triton.jit
def precedes(
    distance: tl.tensor, id_: tl.tensor, other_distance: tl.tensor, other_id: tl.tensor
) -> tl.tensor:
    return (distance < other_distance) | ((distance == other_distance) & (id_ < other_id))


@triton.jit
def block_of(number: tl.tensor, LANES: tl.constexpr) -> tl.tensor:
    """Consecutive positions, in 64 bits so that no offset made from them overflows."""
    return number.to(tl.int64) * LANES + tl.arange(0, LANES)
