"""Join a tree with itself. A point looks only further along the leaves, to meet each pair once."""

from collections import namedtuple

import numpy as np

from knear.arrays import Ids
from knear.kernels.bound import Bound
from knear.kernels.collectors import Collector
from knear.kernels.simd.lowering import popcount
from knear.kernels.simd.pack import pack
from knear.kernels.simd.vector import LANES, Vector, bits, convert, load, store
from knear.kernels.tree.arrays import LEAF
from knear.metrics.lp import Norm


class Partners(Collector, namedtuple("Partners", "ids keys filled")):
    """Collects ids, which become keys: the lower id of each pair is in the upper 32 bits.

    `filled[0]` counts the keys.
    """

    def pairs_up(self) -> bool:
        return True

    def is_full(self) -> bool:
        return bool(self.filled[0] + len(self.ids) > len(self.keys))

    def take(self, norm: Norm, bound: Bound, reduced: Vector, ids: Vector) -> Bound:
        chosen = bits(reduced <= bound.cutoff)
        pack(self.ids, bound.held, ids, chosen)
        return Bound(bound.cutoff, bound.tie, bound.last_id, bound.held + popcount(chosen), 0)

    def report(self, norm: Norm, bound: Bound, row: int) -> None:
        for first in range(0, bound.held, LANES):
            others = convert(load(self.ids, first, LANES), np.int64)
            keys = np.minimum(others, row) << 32 | np.maximum(others, row)
            store(self.keys, self.filled[0] + first, keys)
        self.filled[0] += bound.held

    def emptied(self) -> Ids:
        """The keys so far."""
        keys: Ids = self.keys[: self.filled[0]].copy()
        self.filled[0] = 0
        return keys


def partners_for(size: int, keys: int) -> Partners:
    """With room for so many keys, and for all that one more point could add."""
    ids = np.empty(size + LEAF, np.int32)
    return Partners(ids, np.empty(keys + len(ids), np.int64), np.zeros(1, np.int64))
