"""Allocate a tree's arrays and fill them: by building, or from a saved index."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from knear import threads
from knear.arrays import Points
from knear.engines import survey
from knear.kernels import build
from knear.kernels.tree import FAN, LEAF, Tree
from knear.metrics.lp import Lp
from knear.slicing import slices

CACHE_LINE = 64
FEWEST_CELLS_ALIGNED = 1024  # aligning takes longer than a smaller array can repay
WORK_PER_THREAD = 300_000  # about a millisecond; waking threads costs a smaller build more
CELLS_PER_JOB = 1 << 21  # some tens of milliseconds, so Ctrl-C gets through


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Uninitialised, and starting on a cache line so that no vector load straddles two."""
    cells = math.prod(shape)
    if cells < FEWEST_CELLS_ALIGNED:
        return np.empty(shape, dtype)
    room = np.empty(cells * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % CACHE_LINE)


def unboxed_tree(size: int, dimensions: int, leaves: Any, ids: Any, splits: Any, axes: Any) -> Tree:
    nodes, starts = len(leaves), [0]
    while len(starts) == 1 or nodes > 1:
        nodes = -(-nodes // FAN)
        starts.append(starts[-1] + nodes)
    total = starts.pop()
    boxes = aligned((total, dimensions, 2, FAN), leaves.dtype)
    first_ids = aligned((total, FAN), np.int32)
    boxes.fill(0)  # unused lanes are masked, but stray denormals in them would be slow
    arrays = leaves, ids, splits, axes, boxes, first_ids, np.array(starts)
    return Tree(size, dimensions, leaves.size // len(leaves), *arrays)


def empty_tree(size: int, dimensions: int, dtype: np.dtype[Any]) -> Tree:
    count, stride = -(-size // LEAF), dimensions * LEAF
    if stride * dtype.itemsize % 2048 == 0:
        stride += CACHE_LINE // dtype.itemsize  # or a column would crowd into a few cache sets
    leaves, ids = aligned((count, stride), dtype), aligned((count, LEAF), np.int32)
    width = 1 << (count - 1).bit_length()
    splits, axes = np.empty(width, dtype), np.zeros(width, np.int32)
    splits.fill(np.inf)
    return unboxed_tree(size, dimensions, leaves, ids, splits, axes)


def built_tree(points: Points, metric: Lp, workers: int | None) -> Tree:
    """`points` has at least one row. `metric` weighs each column's width."""
    points = np.ascontiguousarray(points)
    tree = empty_tree(len(points), points.shape[1], points.dtype)
    count, scales = len(tree.leaves), metric.scales(points.shape[1])
    thread_count = threads.useful(workers, (points.size + 3 * len(points)) // WORK_PER_THREAD)
    parts = max(thread_count, points.size // CELLS_PER_JOB)
    if parts == 1:
        build.fill_leaves.run(points.dtype, tree, points, 0, count)
        build.split.run(points.dtype, tree, scales, _workspace(count, points.dtype), 0, count, 2)
        return wrapped(tree)

    spaces: list[build.Workspace] = []  # used again, since fresh memory is slow to fault in

    def divide(job: tuple[int, int, int]) -> None:
        leaves = job[1] - job[0]
        try:
            space = spaces.pop()
        except IndexError:
            space = None
        if space is None or len(space.goes_left) < leaves:
            space = _workspace(leaves, points.dtype)
        build.split.run(points.dtype, tree, scales, space, *job)
        spaces.append(space)

    shares = slices(count, parts)
    threads.run(
        lambda part: build.fill_leaves.run(points.dtype, tree, points, part.start, part.stop),
        shares,
        thread_count,
    )
    # Large nodes are split one level at a time, until there are subtrees enough to share out.
    small = max(2, count // (2 * parts))
    subtrees, level = [], [(0, count)]
    while level:
        subtrees += [(first, last, 2) for first, last in level if last - first <= small]
        large = [(first, last, last - first) for first, last in level if last - first > small]
        threads.run(divide, large, thread_count)
        cuts = [(first, build.middle(first, last), last) for first, last, _ in large]
        level = [child for a, cut, b in cuts for child in ((a, cut), (cut, b))]
    threads.run(divide, sorted(subtrees, key=lambda job: job[0] - job[1]), thread_count)
    spaces.clear()  # a thread that woke too late to help still refers to them
    return wrapped(tree)


def unsplit_tree(points: Points) -> Tree:
    tree = empty_tree(len(points), points.shape[1], points.dtype)
    build.fill_leaves.run(points.dtype, tree, points, 0, len(tree.leaves))
    return wrapped(tree)


def wrapped(tree: Tree) -> Tree:
    survey.use_kernel()
    build.wrap.run(tree.leaves.dtype, tree)
    return tree


def _workspace(leaves: int, dtype: np.dtype[Any]) -> build.Workspace:
    values = aligned(((leaves + 3) * LEAF,), dtype)
    goes_left, tied = np.empty(leaves, np.uint32), np.empty(leaves, np.uint32)
    return build.Workspace(values, values.view(np.int32), goes_left, tied)
