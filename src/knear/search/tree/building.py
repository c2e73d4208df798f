"""Allocate a tree's arrays and fill them: by building, or from a saved index."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import checks, threads
from knear.arrays import CACHE_LINE, Points, aligned
from knear.kernels.magnitudes import use_for_checks
from knear.kernels.tree import build
from knear.kernels.tree.arrays import FAN, LEAF, SPARE_ID, TreeArrays
from knear.magnitudes import Extent
from knear.metrics.lp import Lp
from knear.search.groups import Groups
from knear.slicing import slices

WORK_PER_THREAD = 300_000  # about a millisecond; waking threads costs a smaller build more
CELLS_PER_JOB = 1 << 21  # some tens of milliseconds, so Ctrl-C gets through


def unboxed_tree(
    size: int, dimensions: int, groups: Groups | None, leaves: Any, *others: Any
) -> TreeArrays:
    """`others` are its ids, splits and axes."""
    nodes, starts = len(leaves), [0]
    while len(starts) == 1 or nodes > 1:
        nodes = -(-nodes // FAN)
        starts.append(starts[-1] + nodes)
    total = starts.pop()
    boxes = aligned((total, dimensions, 2, FAN), np.float64)
    first_ids = aligned((total, FAN), np.int32)
    boxes.fill(0)  # unused lanes are masked, but stray denormals in them would be slow
    group_starts = groups.starts if groups else np.array([0, size])
    arrays = leaves, *others, boxes, first_ids, np.array(starts), group_starts
    return TreeArrays(size, dimensions, leaves.size // len(leaves), *arrays)


def empty_tree(
    size: int, dimensions: int, dtype: np.dtype[Any], groups: Groups | None = None
) -> TreeArrays:
    count, stride = -(-size // LEAF), dimensions * LEAF
    if stride * dtype.itemsize % 2048 == 0:
        stride += CACHE_LINE // dtype.itemsize  # or a column would crowd into a few cache sets
    leaves, ids = aligned((count, stride), dtype), aligned((count, LEAF), np.int32)
    width = 1 << (count - 1).bit_length()
    splits, axes = np.empty(width, dtype), np.zeros(width, np.int32)
    splits.fill(np.inf)
    return unboxed_tree(size, dimensions, groups, leaves, ids, splits, axes)


def built_tree(
    points: Points, metric: Lp, workers: int | None, groups: Groups | None = None
) -> TreeArrays:
    """`points` has at least one row. `metric` weighs each column's width."""
    points = np.ascontiguousarray(points)
    tree = empty_tree(len(points), points.shape[1], points.dtype, groups)
    order = groups.order if groups else np.empty(0, np.int64)
    count, scales = len(tree.leaves), metric.scales(points.shape[1])
    thread_count = threads.useful(workers, (points.size + 3 * len(points)) // WORK_PER_THREAD)
    parts = max(thread_count, points.size // CELLS_PER_JOB)

    def divide(job: tuple[int, int, int]) -> None:
        leaves = job[1] - job[0]
        values, sides = aligned(((leaves + 3) * LEAF,), points.dtype), np.empty((2, leaves), "u4")
        buffers = build.Workspace(values, values.view(np.int32), *sides)
        build.split.run(points.dtype, tree, scales, buffers, *job)

    def fill(part: slice) -> None:
        build.fill_leaves.run(points.dtype, tree, points, order, part.start, part.stop)

    threads.run(fill, slices(count, parts), thread_count)
    # Large nodes are split one level at a time, until there are subtrees enough to share out.
    small = max(2, count // (2 * parts)) if parts > 1 else count
    subtrees, level = [], [(0, count)]
    while level:
        subtrees += [(first, last, 2) for first, last in level if last - first <= small]
        large = [(first, last, last - first) for first, last in level if last - first > small]
        threads.run(divide, large, thread_count)
        cuts = [(first, build.middle(first, last), last) for first, last, _ in large]
        level = [child for a, cut, b in cuts for child in ((a, cut), (cut, b))]
    threads.run(divide, sorted(subtrees, key=lambda job: job[0] - job[1]), thread_count)
    return wrapped(tree)


def restored_tree(groups: Groups | None, *saved: NDArray[Any]) -> tuple[TreeArrays, Extent]:
    """From a file's leaves, ids, splits and axes. Raises ValueError unless it is safe to search."""
    leaves, ids, splits, axes = map(np.ascontiguousarray, saved)
    count, dimensions, lanes = leaves.shape
    real = ids.ravel()[: (size := int(np.count_nonzero(ids != SPARE_ID)))]
    if not (
        leaves.dtype == splits.dtype in (np.float32, np.float64)
        and ids.dtype == axes.dtype == np.int32
        and ids.shape == (count, lanes) == (-(-size // LEAF), LEAF)
        and splits.shape == axes.shape == (1 << (count - 1).bit_length(),)
        and 0 <= axes.min() <= axes.max() < dimensions
        and 0 <= real.min() <= real.max() < size
        and np.bincount(real, minlength=size).all()
        and _are_in_order(real, groups)
    ):
        raise ValueError("its arrays do not form an index")
    extent = checks.finite(leaves.reshape(count, -1), "leaves")
    return wrapped(unboxed_tree(size, dimensions, groups, leaves, ids, splits, axes)), extent


def _are_in_order(ids: NDArray[np.int32], groups: Groups | None) -> bool:
    """Whether the groups ascend, and within a group's part of a leaf, the ids."""
    ascends = ids[1:] > ids[:-1]
    ascends[LEAF - 1 :: LEAF] = True
    steps = np.diff(groups.numbers[ids]) if groups else 0
    return bool(np.all((steps > 0) | (steps == 0) & ascends))


def wrapped(tree: TreeArrays) -> TreeArrays:
    use_for_checks()
    build.wrap.run(tree.leaves.dtype, tree)
    return tree
