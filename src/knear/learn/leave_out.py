"""Query a model's own rows as if each one, or its whole group, had not been stored."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids
from knear.learn.sites import Sites, split_totals


class LeftOut(NamedTuple):
    """Stands in for the queries of any call to a model, to ask about its own rows.

    `LeftOut()` is leave-one-out. `rows` picks the rows to ask about, such as a sample of a large
    table. `groups` gives every stored row a label, and no row then hears from its own group.
    """

    rows: Any = None
    groups: Any = None

    def queried(self, size: int) -> Ids:
        """The numbers of the rows asked about, among `size`."""
        return np.arange(size) if self.rows is None else np.arange(size)[self.rows]

    def group_codes(self, size: int) -> Ids:
        if self.groups is None:
            return np.arange(size)
        if np.shape(self.groups) != (size,):
            raise ValueError(f"groups must have shape ({size},), not {np.shape(self.groups)}")
        return np.unique(self.groups, return_inverse=True)[1]

    def fewest_kept(self, size: int) -> int:
        """The largest k that all of the queries can have."""
        if self.groups is None:
            return size - 1
        codes = self.group_codes(size)
        return size - int(np.bincount(codes)[codes[self.queried(size)]].max(initial=0))


class Omission:
    """What each query's group contributes to each site, to be taken back out of it."""

    def __init__(self, left_out: LeftOut, sites: Sites, targets: NDArray[Any]) -> None:
        size, site = len(sites.order), sites.site_of_each_row()
        rows, groups = left_out.queried(size), left_out.group_codes(size)
        self.homes = site[rows]  # each query's own site
        self._site_counts = sites.counts()
        self._alone = left_out.groups is None
        self._groups, self._group_sizes = groups[rows], np.bincount(groups)
        # A part is the rows that one group has at one site. Alone, row r is part r.
        self._keys, part = np.unique(groups * size + site, return_inverse=True)
        self._counts = np.bincount(part)
        self._other_sums = [  # for each output and part, the sum of the rest of its site
            np.add(*(split_totals(site, values)[:, self._keys % size] - split_totals(part, values)))
            for values in targets
            if values.dtype.kind == "f"
        ]
        self._size = size

    def batches(self) -> Iterator[tuple[Ids, NDArray[np.bool_] | None]]:
        """Queries to search together, with a mask of the sites worth finding.

        Stepping over a large group's own rows would be quadratic, so it gets a search of its own.
        """
        asked = np.bincount(self._groups, minlength=len(self._group_sizes))
        large = asked * self._group_sizes > 8 * self._size
        yield np.flatnonzero(~large[self._groups]), None
        for group in np.flatnonzero(large):
            parts = slice(*self._keys.searchsorted([group * self._size, (group + 1) * self._size]))
            others = self._site_counts.copy()
            others[self._keys[parts] % self._size] -= self._counts[parts]
            yield np.flatnonzero(self._groups == group), others > 0

    def subtract(self, rows: Ids, sites: Ids, counts: Any, targets: NDArray[Any]) -> Ids:
        """The counts of the `sites` found for queries `rows`, less their groups' parts.

        Sums of values in `targets` lose those parts in place.
        """
        if self._alone:
            cells = np.flatnonzero(sites == self.homes[rows, None])
            parts = self._groups[rows[cells // sites.shape[1]]]
        else:
            keys = self._groups[rows, None] * self._size + sites
            parts = self._keys.searchsorted(keys)
            cells = np.flatnonzero((self._keys.take(parts, mode="clip") == keys) & (counts > 0))
            parts = parts.take(cells)
        remaining: Ids = counts.astype(np.int64, copy=False)
        remaining.ravel()[cells] -= self._counts[parts]
        for output, sums in enumerate(self._other_sums):
            targets[output].ravel()[cells] = sums[parts]
        return remaining
