"""Cut space into shards by a kd-split of a sample."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids, Points
from knear.metrics.lp import Lp

SUBSAMPLE_ROWS = 512


def subsample(sample: Points) -> Points:
    return sample[:: 1 + len(sample) // SUBSAMPLE_ROWS]


def spreads(sample: Points, lp: Lp) -> Floats:
    """The distance that each column spans. Outliers have no say."""
    ordered = np.sort(subsample(sample), axis=0).astype(np.float64)
    outliers = len(ordered) // 20
    with np.errstate(over="ignore"):
        return np.asarray((ordered[-1 - outliers] - ordered[outliers]) * lp.scales(sample.shape[1]))


def halves(node: range) -> tuple[range, range]:
    """A node is a range of shards. No two nodes' upper halves start at the same shard."""
    return node[: len(node) // 2], node[len(node) // 2 :]


def descendants(node: range, levels: int) -> list[range]:
    if len(node) == 1 or not levels:
        return [node]
    return [below for half in halves(node) for below in descendants(half, levels - 1)]


class Cut(NamedTuple):
    """Rows from (value, id) upward go to the upper half. The id divides equal points evenly."""

    axis: int
    value: float
    id: int

    def is_upper(self, points: Points, ids: Ids | None, rows: Ids) -> np.ndarray:
        """A row without an id takes the lower side of a tie, where the lowest ids are."""
        column = points[:, self.axis][rows]
        upper: np.ndarray = column > np.float64(self.value)
        if ids is not None:
            (ties,) = np.nonzero(column == np.float64(self.value))
            upper[ties] = ids[rows[ties]] >= self.id
        return upper


class Partition:
    def __init__(self, sample: Points, ids: Ids, shards: int, lp: Lp) -> None:
        self.root = range(shards)
        self.cuts: dict[int, Cut] = {}  # by the first shard of the upper half
        self._grow(self.root, sample, ids, lp)

    def split_rows(
        self, points: Points, ids: Ids | None, nodes: list[range] | None = None
    ) -> Iterator[Ids]:
        """The ascending rows in each of `nodes`, a node's descendants; by default, each shard."""

        def descend(node: range, rows: Ids) -> Iterator[Ids]:
            if len(node) == 1 or node in (nodes or ()):
                yield rows
                return
            lower, upper = halves(node)
            is_upper = self.cuts[upper.start].is_upper(points, ids, rows)
            yield from descend(lower, rows.compress(~is_upper))
            yield from descend(upper, rows.compress(is_upper))

        top = range(nodes[0].start, nodes[-1].stop) if nodes else self.root
        return descend(top, np.arange(len(points)))

    def _grow(self, node: range, sample: Points, ids: Ids, lp: Lp) -> None:
        if len(node) == 1:
            return
        lower, upper = halves(node)
        cut = self.cuts[upper.start] = _cut(sample, ids, len(ids) * len(lower) // len(node), lp)
        is_upper = cut.is_upper(sample, ids, np.arange(len(ids)))
        self._grow(lower, sample[~is_upper], ids[~is_upper], lp)
        self._grow(upper, sample[is_upper], ids[is_upper], lp)


def _cut(sample: Points, ids: Ids, rank: int, lp: Lp) -> Cut:
    """Leaves `rank` rows below it. `ids` ascend."""
    if not len(ids):
        return Cut(0, 0.0, 0)
    axis = int(spreads(sample, lp).argmax())
    row = sample[:, axis].argsort(kind="stable")[rank]
    return Cut(axis, float(sample[row, axis]), int(ids[row]))
