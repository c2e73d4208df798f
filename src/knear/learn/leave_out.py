"""Query a model's own rows as if each one, or its whole group, had not been stored."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids
from knear.learn.exact_sums import digit_totals, digits, rounded
from knear.learn.sites import Sites, are_values
from knear.metrics.lp import Floats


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
        keys = groups * self._size + sites.of_row
        self._keys, self._parts, self._part_counts = np.unique(
            keys, return_inverse=True, return_counts=True
        )

    def batches(self) -> Iterator[tuple[Ids, NDArray[np.bool_] | None]]:
        """Queries to search together, with a mask of the sites worth finding.

        Stepping over a large group's own rows would be quadratic, so it gets a search of its own.
        """
        asked = np.bincount(self._groups, minlength=len(self._group_sizes))
        large = asked * self._group_sizes > 8 * self._size
        yield np.flatnonzero(~large[self._groups]), None
        for group in np.flatnonzero(large):
            parts = slice(*self._keys.searchsorted([group * self._size, (group + 1) * self._size]))
            others = self._sites.counts[:-1].copy()
            others[self._keys[parts] % self._size] -= self._part_counts[parts]
            yield np.flatnonzero(self._groups == group), others > 0

    def counts(self, rows: Ids, sites: Ids) -> Ids:
        """How many rows are left at the `sites` that queries `rows` have found."""
        counts = self._sites.counts.take(sites)
        self._take_out(rows, sites, counts)
        return counts

    def read(self, rows: Ids, sites: Ids) -> tuple[Ids, NDArray[Any]]:
        """Those counts, and the sites' targets."""
        counts, targets = self._sites.read(sites)
        cells, parts = self._take_out(rows, sites, counts)
        for output, (by_site, by_part) in enumerate(self._sums):
            rest = by_site.take(sites.take(cells), axis=1) - by_part.take(parts, axis=1)
            targets[output].ravel()[cells] = rounded(rest)
        return counts, targets

    def _take_out(self, rows: Ids, sites: Ids, counts: Ids) -> tuple[Ids, Ids]:
        """Lowers `counts`. Returns the cells that hold a part of their query's group, and which."""
        if self._alone:
            cells = np.flatnonzero(sites == self.homes[rows, None])
            parts = self._groups[rows[cells // sites.shape[1]]]
        else:
            keys = self._groups[rows, None] * self._size + sites
            parts = self._keys.searchsorted(keys)
            cells = np.flatnonzero((self._keys.take(parts, mode="clip") == keys) & (counts > 0))
            parts = parts.take(cells)
        counts.ravel()[cells] -= self._part_counts[parts]
        return cells, parts

    @cached_property
    def _sums(self) -> list[tuple[Floats, Floats]]:
        """Each output's exact sums of values, by site and by part."""
        return [
            (digit_totals(self._sites.of_row, values), digit_totals(self._parts, values))
            for values in (map(digits, self._targets) if are_values(self._targets) else ())
        ]
