"""Join a tree with itself. A point looks only further along the leaves, to meet each pair once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.kernels.jit import Kernel, record
from knear.kernels.lowering import popcount
from knear.kernels.pack import pack
from knear.kernels.reach import Reach, largest_fold_within
from knear.kernels.span import Span
from knear.kernels.traversal import WORK_PER_CALL, Query, traverse
from knear.kernels.tree import LEAF, LEAF_BITS, Tree
from knear.kernels.vector import LANES, Vector, bits, convert, load, store
from knear.metrics.lp import Lp, Norm


@record
class Partners(NamedTuple):
    """A collector of ids, which become keys: the lower id of each pair in the upper 32 bits."""

    ids: Span
    keys: Span
    point: Span  # room for one row
    mask: Span  # empty

    def shrinks(self) -> bool:
        return False

    def counts_boxes(self) -> bool:
        return False

    def begin(self, reach: Reach, folds: Vector) -> Reach:
        return reach

    def take(self, norm: Norm, reach: Reach, folds: Vector, ids: Vector) -> Reach:
        chosen = bits(folds <= reach.bound)
        pack(self.ids, reach.held, ids, chosen)
        return Reach(reach.bound, reach.tie, reach.last_id, reach.held + popcount(chosen), 0)


def partners_for(size: int, dimensions: int, keys: int) -> Partners:
    """With room for so many keys, and for all that one more point could add."""
    ids, room = np.empty(size + LEAF, np.int32), np.empty(keys + size + LANES, np.int64)
    return Partners(ids, room, np.empty(dimensions), np.empty(0, np.bool_))


@Kernel
def join(
    tree: Tree, metric: Lp, radius: float, partners: Partners, at: int, end: int
) -> tuple[int, int]:
    """Write keys for the positions from `at`. Returns the next position, and how many keys."""
    reach = Reach(largest_fold_within(metric.norm, radius), np.inf, tree.size, 0, 0)
    point, held, visits = partners.point, 0, 0
    while at < end and held + tree.size + LANES <= len(partners.keys):
        leaf = at >> LEAF_BITS
        for column in range(tree.dimensions):
            point[column] = tree.leaves[leaf * tree.stride + column * LEAF + (at & (LEAF - 1))]
        query = Query(point, partners.mask, at, True)
        found, read = traverse(tree, metric, query, leaf, partners, reach)
        for first in range(0, found.held, LANES):
            others, own = convert(load(partners.ids, first, LANES), np.int64), tree.ids[at]
            keys = np.minimum(others, own) << 32 | np.maximum(others, own)
            store(partners.keys, held + first, keys)
        at, held, visits = at + 1, held + found.held, visits + read
        if visits * (tree.dimensions + 8) > WORK_PER_CALL:
            break
    return at, held


@Kernel
def _unpack(keys: Span, pairs: Span) -> None:
    for at in range(len(keys)):
        pairs[2 * at], pairs[2 * at + 1] = keys[at] >> 32, keys[at] & 0xFFFFFFFF


def pairs_of(keys: Span) -> NDArray[np.int64]:
    """Ascending rows (i, j). Sorts the keys."""
    keys.sort()
    pairs = np.empty((len(keys), 2), np.int64)
    _unpack.run(None, keys, pairs)
    return pairs
