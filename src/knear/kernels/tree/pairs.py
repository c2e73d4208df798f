"""Join a tree with itself. A point looks only further along the leaves, to meet each pair once."""

from collections import namedtuple

import numpy as np

from knear.arrays import Ids
from knear.kernels.bound import Bound, reduced_radius
from knear.kernels.collectors import Collector
from knear.kernels.simd.jit import Kernel
from knear.kernels.simd.lowering import popcount
from knear.kernels.simd.pack import pack
from knear.kernels.simd.vector import LANES, Vector, bits, convert, load, store
from knear.kernels.tree.arrays import LEAF, LEAF_BITS, TreeArrays
from knear.kernels.tree.traversal import WORK_PER_CALL, Query, read_leaf, traverse
from knear.metrics.lp import Lp, Norm
from knear.slicing import CELLS_IN_CACHE, batches


class Partners(Collector, namedtuple("Partners", "ids keys point mask")):
    """Collects ids, which become keys: the lower id of each pair is in the upper 32 bits.

    `point` is a buffer for one row, and `mask` is empty.
    """

    def take(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        chosen = bits(reduced <= bound.cutoff)
        pack(self.ids, bound.held, ids, chosen)
        return Bound(bound.cutoff, bound.tie, bound.last_id, bound.held + popcount(chosen), 0)


def partners_for(size: int, dimensions: int, keys: int) -> Partners:
    """With room for so many keys, and for all that one more point could add."""
    ids, buffer = np.empty(size + LEAF, np.int32), np.empty(keys + size + LANES, np.int64)
    return Partners(ids, buffer, np.empty(dimensions), np.empty(0, np.bool_))


@Kernel
def join(
    tree: TreeArrays, metric: Lp, radius: float, partners: Partners, at: int, end: int
) -> tuple[int, int]:
    """Write keys for the positions from `at`. Returns the next position, and how many keys."""
    bound = Bound(reduced_radius(metric.norm, radius), np.inf, tree.size, 0, 0)
    point, held, visits, stop = partners.point, 0, 0, 0
    while at < end and held + tree.size + LANES <= len(partners.keys):
        leaf = at >> LEAF_BITS
        for column in range(tree.dimensions):
            point[column] = tree.leaves[leaf * tree.stride + column * LEAF + (at & (LEAF - 1))]
        stop = stop if at < stop else tree.group_at(at)[1]
        query = Query(point, partners.mask, -1, at + 1, stop)
        reduced, ids = read_leaf(tree, metric, query, leaf, bound)
        found = partners.take(metric.norm, bound, reduced, ids)
        found, read = traverse(tree, metric, query, leaf, partners, found)
        for first in range(0, found.held, LANES):
            others, own = convert(load(partners.ids, first, LANES), np.int64), tree.ids[at]
            keys = np.minimum(others, own) << 32 | np.maximum(others, own)
            store(partners.keys, held + first, keys)
        at, held, visits = at + 1, held + found.held, visits + read
        if visits * (tree.dimensions + 8) > WORK_PER_CALL:
            break
    return at, held


def pairs_of(parts: list[Ids]) -> Ids:
    """Ascending rows (i, j). The keys are sorted in the answer's own second half."""
    pairs = np.empty((sum(map(len, parts)), 2), np.int64)
    keys = np.concatenate(parts, out=pairs.ravel()[len(pairs) :])
    keys.sort()
    for rows in batches(len(pairs), CELLS_IN_CACHE):
        pairs[rows, 0], pairs[rows, 1] = keys[rows] >> 32, keys[rows] & 0xFFFFFFFF
    return pairs
