"""A `DynamicIndex` seen as an `Index` of its live points, so that the contract suite applies."""

import numpy as np

from knear import DynamicIndex


class Ranked:
    """Takes and gives each id's rank among the live ids, and n for a missing neighbour."""

    def __init__(self, index):
        self.index, self.ids = index, index.ids

    def __len__(self):
        return len(self.index)

    def nearest(self, queries, k, **options):
        distances, ids = self.index.nearest(queries, k, **self._with_ids(options))
        return distances, self._ranks(ids)

    def within(self, queries, radius, **options):
        offsets, ids, distances = self.index.within(queries, radius, **self._with_ids(options))
        return offsets, self._ranks(ids), distances

    def count(self, queries, radius, **options):
        return self.index.count(queries, radius, **self._with_ids(options))

    def pairs(self, radius):
        offsets, ranks, _ = self.within(None, radius, sort=False)
        pairs = np.column_stack([np.arange(len(self)).repeat(np.diff(offsets)), ranks])
        return pairs[pairs[:, 0] < pairs[:, 1]]

    def _ranks(self, ids):
        assert np.isin(ids, [*self.ids, -1]).all()
        return np.where(ids == -1, len(self), self.ids.searchsorted(ids))

    def _with_ids(self, options):
        if "exclude" not in options:
            return options
        return options | {"exclude": [self.ids[ranks] for ranks in options["exclude"]]}


def grown(points, **options):
    """Three segments with interleaved ids, each of which also holds removed copies of points."""
    random, size = np.random.default_rng(0), len(points)
    ids = (np.arange(size) - size // 2) * 2**50 + 2
    index = DynamicIndex(points.shape[1], **options)
    for rows in np.split(random.permutation(size), [size * 3 // 4, size * 15 // 16]):
        copies = rows[::5]
        index.add(points[np.append(rows, copies)], np.append(ids[rows], ids[copies] - 1))
        index.remove(ids[copies] - 1)
    return index
