"""Cut space into shards by a kd-split of a sample."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from knear.engines.protocol import Ids, Points
from knear.metrics.lp import Floats, Lp
from knear.settings import Settings
from knear.spaces import is_lp

ROWS_TO_JUDGE_SPREAD = 512


def lp_of(settings: Settings) -> Lp | None:
    """The distance, if boxes can bound it."""
    return settings.lp if is_lp(settings) else None


def halves(node: range) -> tuple[range, range]:
    """A node is a range of shards. No two nodes' upper halves start at the same shard."""
    return node[: len(node) // 2], node[len(node) // 2 :]


def descendants(node: range, levels: int) -> list[range]:
    if len(node) == 1 or not levels:
        return [node]
    return [below for half in halves(node) for below in descendants(half, levels - 1)]


class Cut(NamedTuple):
    """Rows from (value, id) upward go to the upper half. The id divides equal points evenly."""

    axis: int | None  # None cuts by id alone
    value: float
    id: int

    def is_upper(self, points: Points, ids: Ids | None, rows: Ids) -> np.ndarray:
        """A row without an id takes the lower side of a tie, where the lowest ids are."""
        column = np.zeros(len(rows)) if self.axis is None else points[:, self.axis][rows]
        upper: np.ndarray = column > np.float64(self.value)
        if ids is not None:
            (ties,) = np.nonzero(column == np.float64(self.value))
            upper[ties] = ids[rows[ties]] >= self.id
        return upper


class Partition:
    def __init__(self, sample: Points, ids: Ids, shards: int, lp: Lp | None) -> None:
        """Without `lp`, position says nothing about distance, and each shard is a run of ids."""
        self.root = range(shards)
        self.cuts: dict[int, Cut] = {}  # by the first shard of the upper half
        scales = None if lp is None else lp.scales(sample.shape[1])
        self._grow(self.root, sample, ids, scales)

    def divided(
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

    def _grow(self, node: range, sample: Points, ids: Ids, scales: Floats | None) -> None:
        if len(node) == 1:
            return
        lower, upper = halves(node)
        cut = self.cuts[upper.start] = _cut(sample, ids, len(ids) * len(lower) // len(node), scales)
        is_upper = cut.is_upper(sample, ids, np.arange(len(ids)))
        self._grow(lower, sample[~is_upper], ids[~is_upper], scales)
        self._grow(upper, sample[is_upper], ids[is_upper], scales)


def _cut(sample: Points, ids: Ids, rank: int, scales: Floats | None) -> Cut:
    """Leaves `rank` rows below it. `ids` ascend."""
    if scales is None or not len(ids):
        return Cut(None, 0.0, int(ids[rank]) if len(ids) else 0)
    few = sample[:: 1 + len(sample) // ROWS_TO_JUDGE_SPREAD]
    low, high = np.quantile(few, np.array([0.05, 0.95]), axis=0)  # outliers have no say
    with np.errstate(over="ignore"):
        axis = int(np.argmax((high - low) * scales))
    row = sample[:, axis].argsort(kind="stable")[rank]
    return Cut(axis, float(sample[row, axis]), int(ids[row]))
