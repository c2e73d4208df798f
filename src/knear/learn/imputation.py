"""Fill each missing cell from the nearest rows that have it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from knear import checks, threads
from knear.arrays import Flags, Floats, Ids
from knear.index import Index
from knear.learn.gap_patterns import COMMON_AMONG_QUERIES, PatternSearch, common_patterns
from knear.learn.neighbors import Entries, Neighbors
from knear.learn.samples import TIES
from knear.learn.vote import Vote
from knear.learn.weights import Weights
from knear.search.compile_policy import expect_work
from knear.search.ordering import Hits, rows_of
from knear.slicing import batches

_PAIRS_PER_BLOCK = 1 << 23  # at worst, every row is as near as a query's k-th donor
_COST_OF_A_CANDIDATE = 8  # in rows of the sample that bounds a search
CELLS_WORTH_PATTERNS = 4e9  # queries × rows × columns: less is done before the kernels would load


class _ColumnSet(NamedTuple):
    """Columns that the same rows have, and so share their donors and one vote."""

    columns: list[int]
    is_donor: Flags
    entries: Entries
    means: Floats

    @classmethod
    def of(cls, table: Floats, columns: list[int]) -> "_ColumnSet":
        values = table.take(columns if len(columns) > 1 else columns[0], axis=1)
        is_donor = ~np.isnan(table[:, columns[0]])
        # Sorted, so that the order of the rows cannot change the rounding.
        return cls(columns, is_donor, Entries(values), np.sort(values[is_donor], 0).mean(axis=0))


class Imputer:
    """Stored rows with NaN for gaps, which serve as *donors* of the cells that they do have.

    Rows are compared by "nan_euclidean" under `feature_weights`, or by a `metric` of two rows that
    returns NaN for an unknown distance. `ties` is as in `Regressor`. To fill a category by vote,
    give it a column for each class, and take the largest.

    >>> Imputer([[1, 10], [2, 20], [3, 30], [9, 90]]).fill([[2.4, np.nan]], k=2)
    array([[ 2.4, 25. ]])
    """

    def __init__(
        self,
        rows: ArrayLike,
        *,
        feature_weights: ArrayLike = 1.0,
        ties: str = "first",
        metric: Callable[[Floats, Floats], float] | None = None,
    ) -> None:
        checks.choice(ties, "ties", TIES)
        table, self._share_ties, self._metric = _checked(rows), ties == "share", metric
        columns = table.shape[1]
        self._scales = np.sqrt(
            checks.nonnegative(feature_weights, "feature_weights", columns, "column")
        )
        self._index = Index(table * self._scales, "nan_euclidean", workers=1)
        alike: dict[bytes, list[int]] = {}
        for column, has in enumerate(~np.isnan(table.T)):
            if has.any():
                alike.setdefault(np.packbits(has).tobytes(), []).append(column)
        self._sets = [_ColumnSet.of(table, each) for each in alike.values()]

    def fill(self, rows: ArrayLike, k: int = 5, weights: Weights = "uniform") -> Floats:
        """A copy of `rows` in which each gap has the mean of its k nearest donors.

        A gap with fewer donors at a known distance takes those that it has, and with none its
        column's mean. A column that no stored row has stays NaN.
        """
        table, k = _checked(rows).copy(), checks.positive_integer(k, "k")
        if table.shape[1] != self._index.dimensions:
            raise checks.wrong_width(table.shape, self._index.dimensions)
        gaps = np.isnan(table)
        needs = np.array([gaps[:, each.columns].any(axis=1) for each in self._sets], bool)
        needs = needs.reshape(len(self._sets), len(table))
        asked = np.flatnonzero(needs.any(axis=0))
        queries, needs = table[asked] * self._scales, needs[:, asked]
        means = np.full(queries.shape, np.nan)
        for each in self._sets:
            means[:, each.columns] = each.means

        def vote(some: Ids, found: Hits) -> None:
            for each, is_needed in zip(self._sets, needs[:, some], strict=True):
                if is_needed.any():
                    donors = found.where(is_needed[found.rows] & each.is_donor[found.ids])
                    for own, votes in self._votes(donors, each.entries, k, weights):
                        means[some[own, None], each.columns] = votes.mean().reshape(len(own), -1)

        is_left = np.ones(len(queries), bool)
        for alike in self._by_pattern(queries, k):
            is_left[alike] = False
            for run, found in self._pattern_search.candidates(queries[alike], k):
                vote(alike[run], found)
        left, radii = np.flatnonzero(is_left), np.zeros(len(queries))
        blocks = [
            left[at] for at in batches(len(left), _PAIRS_PER_BLOCK // (self._index.size or 1))
        ]
        count = 1 if self._metric else threads.useful(None, len(blocks))
        jobs = list(zip(self._sets, needs & is_left, strict=True))
        for each_set in threads.mapped(lambda job: self._radii(queries, *job, k), jobs, count):
            np.maximum(radii, each_set, out=radii)
        threads.run(lambda at: vote(at, self._candidates(queries[at], radii[at])), blocks, count)
        table[asked] = np.where(gaps[asked], means, table[asked])
        return table

    @cached_property
    def _pattern_search(self) -> PatternSearch:
        return PatternSearch(np.asarray(self._index.points, np.float64))

    def _by_pattern(self, queries: Floats, k: int) -> list[Ids]:
        """The sets of queries that are to be searched by their pattern of gaps."""
        if self._metric or queries.size * self._index.size <= CELLS_WORTH_PATTERNS:
            return []
        expect_work(len(queries), self._index.size, self._index.dimensions)
        patterns = common_patterns(queries, COMMON_AMONG_QUERIES)
        return [alike for alike in patterns if self._pattern_search.serves(queries[alike[0]], k)]

    def _radii(self, queries: Floats, columns: _ColumnSet, is_needed: Flags, k: int) -> Floats:
        """Each query's distance to the k-th of a sample of the donors, or 0 if it needs none.

        One radius search then serves all of its gaps, and is far quicker than one for the nearest.
        """
        radii, donors = np.zeros(len(queries)), np.flatnonzero(columns.is_donor)
        if is_needed.any():
            size = min(len(donors), int(sqrt(_COST_OF_A_CANDIDATE * k * self._index.size)))
            sample = self._index.take(np.random.default_rng(0).choice(donors, size, replace=False))
            found = Index(sample, "nan_euclidean", workers=1).nearest(
                queries[is_needed], min(k, size + 1)
            )
            radii[is_needed] = found.distances[:, -1]
        return radii

    def _candidates(self, queries: Floats, radii: Floats) -> Hits:
        """Rows that include the k donors of each gap."""
        if metric := self._metric:
            table = np.array([[metric(q, x) for x in self._index.points] for q in queries], float)
            rows, ids = (~np.isnan(table)).nonzero()
            return Hits(rows, ids, table[rows, ids])
        offsets, ids, distances = self._index.within(queries, radii, sort=False)
        return Hits(rows_of(offsets), ids, distances)

    def _votes(
        self, donors: Hits, entries: Entries, k: int, weights: Weights
    ) -> Iterator[tuple[Ids, Vote]]:
        """Some queries and their vote: those with k donors, then those with fewer."""
        sizes = np.bincount(donors.rows)
        ranks = np.arange(len(donors.rows)) - (sizes.cumsum() - sizes).take(donors.rows)
        table = np.full((len(sizes), sizes.max(initial=1)), np.inf)
        table[donors.rows, ranks] = donors.distances
        table.sort()  # for the k-th distance: far quicker than putting all of the donors in order
        donors = donors.inside(table[:, :k][:, -1])
        donors.grouped(len(sizes), sort=True)
        has_k = sizes.take(donors.rows) >= k
        for (owners, ids, distances), ks in (donors.where(has_k), [k]), (donors.where(~has_k), []):
            if len(ids):
                own, starts = np.unique(owners, return_index=True)
                offsets = np.append(starts, len(ids))
                found = Neighbors(offsets, ids, distances, entries, None, self._share_ties)
                yield own, Vote(found, weights, ks)


def _checked(rows: ArrayLike) -> Floats:
    table = checks.table(rows, "rows").astype(np.float64, copy=False)
    checks.finite(np.where(np.isnan(table), 0, table), "rows")
    return table
