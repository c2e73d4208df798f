"""Query a model's own rows as if each one, or its whole group, had not been stored."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Ids
from knear.learn import exact_sums
from knear.learn.sites import Sites, Targets, are_values

Batch = tuple[Ids, NDArray[np.bool_] | None]  # queries to search together, and a mask of sites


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
    """Sites as each query sees them: without the rows of its own group.

    A *part* is the rows that one group has at one site. Without groups, row r is part r.
    """

    def __init__(self, left_out: LeftOut, sites: Sites, targets: NDArray[Any]) -> None:
        self._sites, self._targets, self._size = sites, targets, len(sites.of_row)
        rows, groups = left_out.queried(self._size), left_out.group_codes(self._size)
        self.homes = sites.of_row[rows]  # each query's own site
        self._alone = left_out.groups is None
        self._groups, self._group_sizes = groups[rows], np.bincount(groups)
        self._asked = np.bincount(self._groups, minlength=len(self._group_sizes))
        keys = groups * self._size + sites.of_row
        self._keys, self._parts, self._part_counts = (
            (keys, groups, self._group_sizes)
            if self._alone
            else np.unique(keys, return_inverse=True, return_counts=True)
        )

    def batches(self) -> Iterator[Batch]:
        """Stepping over a large group's own rows would be quadratic, so it is masked instead."""
        large = self._asked * self._group_sizes > 8 * self._size
        yield np.flatnonzero(~large[self._groups]), None
        for group in np.flatnonzero(large):
            parts = slice(*self._keys.searchsorted([group * self._size, (group + 1) * self._size]))
            others = self._sites.counts[:-1].copy()
            others[self._keys[parts] % self._size] -= self._part_counts[parts]
            yield np.flatnonzero(self._groups == group), others > 0

    def counts_for(self, queries: Ids, sites: Ids) -> Ids:
        """How many rows are left at `sites` for the `queries` that found them."""
        counts = self._sites.counts_for(queries, sites)
        cells, parts = self._own_parts(queries, sites)
        counts.ravel()[cells] -= self._part_counts[parts]
        return counts

    def targets_for(self, queries: Ids, sites: Ids) -> Targets:
        """The class or the sum of those rows, at sites where there are any."""
        targets = self._sites.targets_for(queries, sites)
        if are_values(targets.table):
            cells, parts = self._own_parts(queries, sites)
            if len(cells):
                targets.entries[cells] = self._rests.entries[parts]
                return targets._replace(table=self._rests.table)
        return targets

    def _own_parts(self, queries: Ids, sites: Ids) -> tuple[Ids, Ids]:
        """The cells of `sites` that hold a part of their query's group, and which part."""
        groups = self._groups[queries]
        if self._alone:
            cells = np.flatnonzero(sites == self.homes[queries])
            return cells, np.broadcast_to(groups, sites.shape).flat[cells]
        keys = groups * self._size + sites
        parts = self._keys.searchsorted(keys)
        is_own = self._keys.take(parts, mode="clip") == keys
        cells = np.flatnonzero(is_own & (sites < len(self._sites.first_rows)))
        return cells, parts.take(cells)

    @cached_property
    def _rests(self) -> Targets:
        """For each part that is asked about, the sum of the other values at its site."""
        sites, repeats = self._sites, self._sites.repeats()
        cells, parts = sites.of_row[repeats], self._parts[repeats]
        places = np.full(len(self._keys), -1)
        places[parts] = np.arange(len(parts))  # of one row of each
        wanted = (places >= 0) & (self._asked[self._keys // self._size] > 0)
        rests = exact_sums.rests(self._targets, repeats, cells, parts, places[wanted])
        table = np.empty_like(sites.targets, shape=(len(rests), self._size + rests.shape[1]))
        np.concatenate([sites.targets, rests], axis=1, out=table)  # in the same memory order
        return Targets(table, self._size + wanted.cumsum() - 1)
