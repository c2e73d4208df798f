"""Query a model's own rows as if each one, or its whole group, had not been stored."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from knear.arrays import Flags, Floats, Ids, Points
from knear.index import Index
from knear.learn.neighbors import Entries, changes, totals
from knear.learn.samples import Samples, as_rows
from knear.learn.unique import pooled

_LARGE_GROUP = 64  # points. Beyond this, a search with a mask beats asking for as many more
_READS_PER_BUILT_POINT = 200  # what building an index costs, for each of its points
_MIXED = -1  # in place of a group, for a point with rows of several


class LeftOut(NamedTuple):
    """Stands in for the queries of any call to a model, to ask about its own rows.

    `LeftOut()` is leave-one-out. `rows` picks the rows to ask about, such as a sample of a large
    table. `groups` gives every stored row a label, and no row then hears from its own group.
    `points`, one for each row asked about, are searched from in place of those rows' own.
    """

    rows: Sequence[int] | Ids | slice | None = None
    groups: ArrayLike | None = None
    points: ArrayLike | None = None

    def queried(self, size: int) -> Ids:
        """The numbers of the rows asked about, among `size`."""
        return np.arange(size)[slice(None) if self.rows is None else self.rows]

    def group_codes(self, size: int) -> Ids:
        if self.groups is None:
            return np.arange(size)
        if np.shape(self.groups) != (size,):
            raise ValueError(f"groups must have shape ({size},), not {np.shape(self.groups)}")
        return np.unique(self.groups, return_inverse=True)[1]

    def fewest_kept(self, size: int, counts: Ids | None = None) -> int:
        """The largest k that all of the queries can have, if the rows fill `counts` places."""
        codes = self.group_codes(size)
        sizes = np.bincount(codes, counts)
        return int(sizes.sum() - sizes[codes[self.queried(size)]].max(initial=0))


class Omission:
    """The samples as each left-out row sees them. A row with no group is one by itself.

    Where a point has rows of several groups, `entries` gains what each of them leaves there.
    """

    def __init__(self, samples: Samples, left_out: LeftOut) -> None:
        rows, groups = left_out.queried(samples.size), left_out.group_codes(samples.size)
        self._samples, self.entries, self._alone = samples, samples.entries, left_out.groups is None
        of_row = np.arange(samples.size) if samples.unique is None else samples.unique.of_row
        self._homes, self._groups = of_row.take(rows), groups.take(rows)
        given = left_out.points
        self.points = samples.index.take(self._homes) if given is None else as_rows(given, "points")
        if self.points.shape[0] != len(rows):
            raise ValueError(f"there are {self.points.shape[0]} points for {len(rows)} rows")

        counts = samples.single_rows.counts
        voting = np.arange(samples.size) if counts is None else np.flatnonzero(counts)
        points, own = of_row.take(voting), groups.take(voting)
        self._group_of = np.full(samples.index.size + 1, _MIXED)  # the last is for padding
        self._group_of[points] = own
        self._group_of[points[self._group_of.take(points) != own]] = _MIXED
        # A query must look past the points that its group has to itself.
        self._hidden = np.bincount(self._group_of + 1, None, samples.size + 1)[self._groups + 1]
        self.order = np.lexsort((self._groups, self._hidden))
        self._last = _MIXED, self._search_without(_MIXED)  # kept, as a group may span blocks

        self._asked = np.bincount(self._groups, minlength=samples.size)
        is_asked = self._asked > 0
        asked = voting[is_asked.take(own) & (self._group_of.take(points) == _MIXED)]
        keys = groups.take(asked) * samples.size + of_row.take(asked)
        self._keys, firsts, parts = np.unique(keys, return_index=True, return_inverse=True)
        if len(asked):
            self._add_remainders(of_row, asked, firsts, parts)

    def nearest(self, queries: Ids, k: int) -> tuple[Floats, Ids]:
        """A search that holds k points of other groups, for a stretch of the queries' `order`."""
        is_large = self._hidden[queries] > _LARGE_GROUP
        k += int(self._hidden[queries].max(initial=0, where=~is_large))
        masked, found = np.where(is_large, self._groups[queries], _MIXED), []
        for start, stop in pairwise([*np.flatnonzero(changes(masked)), len(queries)]):
            if (group := int(masked[start])) != self._last[0]:
                self._last = group, self._search_without(group)
            found.append(self._last[1](self.points[queries[start:stop]], k))
        distances, ids = zip(*found, strict=True)
        return np.concatenate(distances), np.concatenate(ids)

    def _search_without(self, group: int) -> Callable[[Points, int], tuple[Floats, Ids]]:
        """A search that passes over the points which this group has to itself."""
        samples, index = self._samples, self._samples.index
        if group == _MIXED:
            return partial(index.nearest, mask=samples.mask)
        others = self._group_of[:-1] != group
        others &= True if samples.mask is None else samples.mask
        # At worst, each of the group's queries reads all of the points that a mask hides.
        reads = self._asked[group] * (index.size - np.count_nonzero(others))
        if reads < _READS_PER_BUILT_POINT * index.size or samples.settings.metric == "precomputed":
            return partial(index.nearest, mask=others)
        ids = np.append(np.flatnonzero(others), index.size)  # the last is for padding
        smaller = Index(index.take(ids[:-1]), **samples.options)

        def search(points: Points, k: int) -> tuple[Floats, Ids]:
            distances, places = smaller.nearest(points, k)
            return distances, ids.take(places)

        return search

    def seen(self, queries: Ids, ids: Ids) -> tuple[Ids, Flags]:
        """The entry of each point that `queries` found, and whether it has rows of other groups."""
        size, groups = self._samples.index.size, self._groups[queries]
        found = self._group_of.take(ids)
        is_heard = (ids < size) & (found != groups)
        if len(self._keys):
            maybe = ids == self._homes[queries] if self._alone else is_heard
            at = (maybe & (found == _MIXED)).nonzero()
            keys = np.broadcast_to(groups, ids.shape)[at] * self._samples.size + ids[at]
            parts = self._keys.searchsorted(keys)
            ids[at] = np.where(self._keys.take(parts, mode="clip") == keys, size + parts, ids[at])
        return ids, is_heard

    def _add_remainders(self, of_row: Ids, asked: Ids, firsts: Ids, parts: Ids) -> None:
        """`parts` numbers the `asked` rows by group and point, and `firsts` has one of each."""
        homes = of_row.take(asked.take(firsts))
        (members,) = np.bincount(homes, minlength=len(of_row)).take(of_row).nonzero()
        points, asked = of_row.take(members), members.searchsorted(asked)

        def others(amounts: Floats | Ids | None) -> Floats:
            own = totals(parts, None if amounts is None else amounts[asked])
            return totals(points, amounts)[homes] - own

        more = pooled(self._samples.single_rows.take(members), asked.take(firsts), others)
        self.entries = Entries._make(np.r_[both] for both in zip(self.entries, more, strict=True))
