"""A quicker search for donors, where many rows have their gaps in the same columns.

Between rows of two given patterns, "nan_euclidean" is a fixed multiple of the Euclidean distance
over fixed columns. So each common pattern's rows go into an ordinary `Index`, which prunes.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from knear.arrays import Flags, Floats, Ids
from knear.index import Index
from knear.learn.unique import unique_rows
from knear.metrics.missing import pair_distances
from knear.search.ordering import Hits, rows_of
from knear.slicing import runs

COMMON_AMONG_DONORS, COMMON_AMONG_QUERIES = 1000, 128  # rows: fewer do not repay an index
_HITS_PER_RUN = 1 << 20
_MARGIN = 1 + 1e-9  # far above the rounding of either distance


class _Search(NamedTuple):
    """A radius search among some of the stored rows, for the queries that are `asking`."""

    ids: Ids
    among: Index
    queries: Floats  # in the index's columns
    radii: Floats
    asking: Flags


def pattern_numbers(rows: Floats) -> Ids:
    """Equal for rows that have their gaps in the same columns."""
    return unique_rows(np.packbits(np.isnan(rows), axis=1).astype(np.float64))[1]


def common_patterns(rows: Floats, least: int) -> list[Ids]:
    """The rows of each pattern that at least so many have."""
    numbers = pattern_numbers(rows)
    return [np.flatnonzero(numbers == x) for x in np.flatnonzero(np.bincount(numbers) >= least)]


class PatternSearch:
    """Keeps `rows` itself. Its complete rows have every column that any row has."""

    def __init__(self, rows: Floats) -> None:
        self._rows, self._patterns, self._complete = rows, list[Ids](), np.empty(0, np.int64)
        is_rare, is_empty = np.ones(len(rows), bool), np.isnan(rows).all(axis=0)
        for ids in common_patterns(rows, COMMON_AMONG_DONORS):
            is_rare[ids] = False
            if not len(self._complete) and (np.isnan(rows[ids[0]]) == is_empty).all():
                self._complete = ids
            else:
                self._patterns.append(ids)
        self._rare = np.flatnonzero(is_rare)
        self._rare_index = Index(rows[self._rare], "nan_euclidean")

    def serves(self, query: Floats, k: int) -> bool:
        """Whether the complete rows have enough donors to bound this query's search."""
        return len(self._complete) > k and self._shared(query, self._complete).size > 0

    def candidates(self, queries: Floats, k: int) -> Iterator[tuple[slice, Hits]]:
        """For runs of `queries`, all of one pattern: rows that include the k donors of each gap."""
        columns = self._shared(queries[0], self._complete)
        index = Index(self._rows[np.ix_(self._complete, columns)])
        distances, nearest = index.nearest(queries[:, columns], k + 1)
        radii = distances[:, k - 1] * _MARGIN + sys.float_info.min
        is_tied = distances[:, k] <= radii
        searches = [_Search(self._complete, index, queries[:, columns], radii, is_tied)]
        searches += self._among_gappy(queries, radii / np.sqrt(len(columns)))
        # Counting the rare rows would take as long as finding them, so they count as an eighth.
        counts = np.full(len(queries), k + len(self._rare) // 8)
        for _, each, asked, limits, asking in searches[:-1]:
            counts[asking] += each.count(asked[asking], limits[asking])
        for run in runs(counts, _HITS_PER_RUN):
            untied = np.flatnonzero(~is_tied[run])
            pairs = [(untied.repeat(k), self._complete[nearest[run][untied, :k].ravel()])]
            for ids, each, asked, limits, asking in searches:
                own = np.flatnonzero(asking[run])
                found = each.within(asked[run][own], limits[run][own], sort=False)
                pairs.append((own[rows_of(found.offsets)], ids[found.indices]))
            rows, ids = map(np.concatenate, zip(*pairs, strict=True))
            order = np.lexsort((ids, rows))
            rows, ids = rows[order], ids[order]
            yield run, Hits(rows, ids, pair_distances(queries[run], self._rows, rows, ids))

    def _among_gappy(self, queries: Floats, radii_a_column: Floats) -> Iterator[_Search]:
        """The last is among the rows of rare patterns."""
        everyone, is_lacking = np.ones(len(queries), bool), np.isnan(queries[0])
        for ids in self._patterns:
            columns = self._shared(queries[0], ids)
            if len(columns) and not np.isnan(self._rows[ids[0], is_lacking]).all():
                index = Index(self._rows[np.ix_(ids, columns)])
                radii = radii_a_column * np.sqrt(len(columns))
                yield _Search(ids, index, queries[:, columns], radii, everyone)
        radii = radii_a_column * np.sqrt(queries.shape[1])
        yield _Search(self._rare, self._rare_index, queries, radii, everyone)

    def _shared(self, query: Floats, ids: Ids) -> Ids:
        return np.flatnonzero(~np.isnan(query) & ~np.isnan(self._rows[ids[0]]))
