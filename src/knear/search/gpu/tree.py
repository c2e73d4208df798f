"""A balanced kd-tree, built on the device by sorting all the nodes of a level at once.

There are 2**depth leaves of equal size, so that a level is one rectangular array. The few copies
that this takes have the id n, and never answer.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
import triton
from torch import Tensor

from knear.arrays import Floats
from knear.search.gpu import cuda, traversal
from knear.search.gpu.distances import DeviceBatch, DeviceMetric

LANES, LEAF = traversal.LANES.value, traversal.LEAF.value
MOST_SLOTS = 32  # neighbours that a lane's registers hold; a larger k takes further walks
_FINE_LEVELS = 2  # above these, one sort serves two levels; they square the leaves up again


class Nodes(NamedTuple):
    """In heap order from 1, with the leaves in the second half. Entry 0 is only safe to read."""

    lows: Tensor  # (nodes, columns)
    highs: Tensor
    first_ids: Tensor  # the smallest in each box
    axes: Tensor  # of the inner nodes


class DeviceTree(NamedTuple):
    size: int
    depth: int
    points: Tensor  # (columns, leaf size, leaves): lanes at nearby leaves read nearby memory
    ids: Tensor  # (leaf size, leaves)
    nodes: Nodes


def built_tree(points: Tensor, scales: Floats) -> DeviceTree:
    """Split by rank on the widest axis. The sorts are stable, so equal points stay in id order."""
    size, columns = points.shape
    depth = ((size - 1) // LEAF).bit_length()
    leaves, device = 1 << depth, points.device
    cells = torch.cat([points.T, points[: -size % leaves].T], dim=1)
    ids = torch.arange(cells.shape[1], dtype=torch.int32, device=device).clamp(max=size)
    axes = torch.zeros(leaves, dtype=torch.int32, device=device)
    unit_lengths = cuda.uploaded(scales, device)[:, None]
    for level in range(depth):
        nodes = 1 << level
        if level % 2 and level < depth - _FINE_LEVELS:
            axes[nodes : 2 * nodes] = axes[nodes // 2 : nodes].repeat_interleave(2)
            continue
        cells = cells.reshape(columns, nodes, -1)
        lows, highs = cells.aminmax(dim=2)
        axes[nodes : 2 * nodes] = widest = ((highs - lows) * unit_lengths).argmax(dim=0)
        order = cells[widest, torch.arange(nodes, device=device)].argsort(dim=1, stable=True)
        cells = cells.gather(2, order.expand_as(cells))
        ids = ids.view(nodes, -1).gather(1, order)
    cells = cells.reshape(columns, leaves, -1).mT.contiguous()
    ids = ids.view(leaves, -1).T.contiguous()
    lows, highs = _heap(cells.amin(1).T, torch.minimum), _heap(cells.amax(1).T, torch.maximum)
    return DeviceTree(size, depth, cells, ids, Nodes(lows, highs, _first_ids(ids), axes))


class TreeSearch(NamedTuple):
    tree: DeviceTree
    metric: DeviceMetric

    def bytes_per_query(self, k: int) -> int:
        """The working memory of `nearest`, its answer included."""
        return 64 + 24 * len(self.tree.points) + 16 * k

    def nearest(self, batch: DeviceBatch, k: int) -> tuple[Tensor, Tensor]:
        size, depth, points, point_ids, nodes = self.tree
        if batch.mask is not None:  # a box with nothing eligible is then skipped whole
            point_ids = point_ids.where(batch.mask[point_ids.clamp(max=size - 1)], size)
            nodes = nodes._replace(first_ids=_first_ids(point_ids))
        count, (leaf_size, leaves) = len(batch.queries), point_ids.shape
        programs, homes = triton.cdiv(count, LANES), torch.empty_like(batch.excluded)
        arguments = batch.queries, count, nodes, depth, self.metric, homes
        cuda.launch(traversal.find_leaves, programs, *arguments, num_warps=1)
        homes, order = homes.sort()
        columns = batch.queries[order].T.contiguous()
        queries = columns, homes, order, count, batch.radii, batch.excluded
        tree = nodes, points, point_ids, size, leaves, leaf_size
        answer = batch.radii.new_empty((count, k)), order.new_empty((count, k))
        options = {"SLOTS": min(triton.next_power_of_2(k), MOST_SLOTS), "num_warps": 1}
        for done in range(0, k, MOST_SLOTS):
            walk = *queries, *tree, self.metric, *answer, k, done
            cuda.launch(traversal.find_nearest, programs, *walk, **options)
        return answer


def _first_ids(ids: Tensor) -> Tensor:
    return _heap(ids.amin(0), torch.minimum)


def _heap(of_leaves: Tensor, combine: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    levels = [of_leaves]
    while len(levels[-1]) > 1:
        levels.append(combine(levels[-1][::2], levels[-1][1::2]))
    return torch.cat([levels[-1], *reversed(levels)]).contiguous()
