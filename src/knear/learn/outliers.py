"""The local outlier factor: how much sparser a point's surroundings are than its neighbours'."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from knear import threads
from knear.arrays import Floats, Ids, Points
from knear.learn.explain import feature_shares
from knear.learn.neighbors import Entries, Neighbors, totals
from knear.learn.samples import Samples, as_rows
from knear.learn.search import CELLS_PER_BLOCK, require_k, too_few
from knear.learn.unique import UniquePoints, unique_rows
from knear.learn.vote import Vote
from knear.search.ordering import rows_of
from knear.slicing import CELLS_IN_CACHE, batches

_TIED = 1 + 1e-9  # distances this close are equal, or else a change of unit could part them


class _Neighborhoods(NamedTuple):
    """Each query's k nearest rows, as a table. The few that no table can hold are listed too."""

    distances: Floats  # (queries, k + 1): the last only shows whether a tie goes on
    ids: Ids
    # Blocks of the queries that meet a repeated point or a tie for the last place, with their vote.
    listed: list[tuple[Ids, Vote]]


class OutlierFactor(Samples):
    """The local outlier factor of Breunig, Kriegel, Ng and Sander, with `options` for `Index`.

    A point's *radius* is the distance to its k-th nearest row, and the *reachability* of a
    neighbour is the larger of its distance and its radius. A point's factor is its mean
    reachability, times the mean of the inverse of that for its neighbours: about 1 among others,
    and more for an outlier. Rows that tie for the last places share them. A point with c ≥ k
    other copies would have a radius of zero, so it takes the distance to the nearest different
    point, over 1 + ln(c / k).

    >>> OutlierFactor([[0.0], [0.0], [0.0], [1.0], [2.0], [20.0]], k=2).factors.round(1)
    array([ 1. ,  1. ,  1. ,  1.1,  1.4, 13.6])
    """

    def __init__(self, points: ArrayLike, k: int = 20, **options: Any) -> None:
        rows = as_rows(points, "points")
        require_k(k, rows.shape[0] - 1)
        no_targets = np.zeros(rows.shape[0], np.int64)
        unique = _repeats(rows, no_targets) if options.get("metric") != "precomputed" else None
        super().__init__(
            rows, no_targets, ties="share" if unique else "first", unique=unique, **options
        )
        self.k, points = k, rows if unique is None else rows[unique.entries.rows]
        found = self._search(points, np.arange(self.index.size))
        # `feature_shares` needs these, but not the votes, which can be many times larger.
        self._neighbors, self._bounds = found.ids[:, :-1], found.distances[:, -2].copy()
        self._is_uneven = np.zeros(self.index.size, bool)
        for uneven, _ in found.listed:
            self._is_uneven[uneven] = True
        self._radii = self._radii_of(found, points)
        reachability = self._reachability(found)
        self._densities = 1 / reachability
        factors = reachability * self._density_around(found)
        self.factors: Floats = factors if unique is None else factors.take(unique.of_row)

    def factors_of(self, queries: ArrayLike) -> Floats:
        """The factor of each new point, among the stored ones."""
        found = self._search(as_rows(queries, "queries"), None)
        return self._reachability(found) * self._density_around(found)

    def feature_shares(self, rows: ArrayLike) -> Floats:
        """For these stored rows, each column's mean share of the distances to their neighbours.

        The shares are those of `explain`, so the metric must be an Lp distance.
        """
        if self.settings.metric != "minkowski":
            raise ValueError(f"columns have no shares under metric {self.settings.metric!r}")
        own = (np.arange(self.size) if self.unique is None else self.unique.of_row).take(rows)  # type: ignore[arg-type]
        shares = np.empty((len(own), self.index.dimensions))
        is_uneven = self._is_uneven[own]
        step = CELLS_PER_BLOCK // (self.k * self.index.dimensions)
        for is_chosen, of in (~is_uneven, self._even_shares), (is_uneven, self._listed_shares):
            chosen = np.flatnonzero(is_chosen)
            for some in batches(len(chosen), step):
                shares[chosen[some]] = of(self.index.take(own[chosen[some]]), own[chosen[some]])
        return shares

    def _even_shares(self, points: Points, own: Ids) -> Floats:
        neighbors = self.index.take(self._neighbors[own].ravel())
        each = feature_shares(self.settings, neighbors, points.repeat(self.k, axis=0))
        return np.asarray(each.reshape(len(own), self.k, -1).mean(axis=1))

    def _listed_shares(self, points: Points, own: Ids) -> Floats:
        vote = self._listed(points, own, self._bounds[own])
        found = vote.neighbors
        each = feature_shares(self.settings, self.index.take(found.rows), points[found.owners])
        return totals(found.owners, each * vote.shares()[:, None])

    def _search(self, points: Points, own: Ids | None) -> _Neighborhoods:
        distances, ids = self.index.nearest(points, self.k + 1, exclude=own)
        last, counts = distances[:, -2].copy(), self.entries.counts
        is_uneven = distances[:, -1] <= last * _TIED
        if counts is not None:
            is_repeated = counts > 1
            is_uneven |= is_repeated.take(ids, mode="clip").any(axis=1)
            is_uneven |= False if own is None else is_repeated
        (uneven,) = is_uneven.nonzero()

        def listed(rows: Ids) -> tuple[Ids, Vote]:
            return rows, self._listed(points[rows], None if own is None else rows, last[rows])

        jobs = [uneven[some] for some in batches(len(uneven), 2 * CELLS_IN_CACHE // self.k)]
        thread_count = threads.useful(self.settings.workers, len(jobs))
        return _Neighborhoods(distances, ids, list(threads.mapped(listed, jobs, thread_count)))

    def _listed(self, points: Points, own: Ids | None, bounds: Floats) -> Vote:
        """The neighbours of queries whose k-th row is within `bounds`, with shared ties."""
        offsets, ids, distances = self.index.within(points, bounds * _TIED)
        owners, counts = rows_of(offsets), self.entries.counts
        counts = np.ones_like(ids) if counts is None else counts.take(ids)
        if own is not None:
            counts -= ids == own.take(owners)
        if totals(owners, counts, len(bounds)).min() < self.k:
            raise too_few(self.k)
        (kept,) = counts.nonzero()
        offsets, distances, counts = kept.searchsorted(offsets), distances[kept], counts[kept]
        opens = np.append(True, distances[1:] > distances[:-1] * _TIED)
        opens[offsets[:-1]] = True
        distances = distances[opens].take(opens.cumsum() - 1)
        entries = Entries(counts, counts.astype(np.float64), counts, ids[kept])
        found = Neighbors(offsets, np.arange(len(kept)), distances, entries, share_ties=True)
        return Vote(found, ks=[self.k])

    def _radii_of(self, found: _Neighborhoods, points: Points) -> Floats:
        radii, rows = found.distances[:, -2].copy(), np.full(len(found.ids), float(self.k))
        for uneven, vote in found.listed:
            listed = vote.neighbors
            radii[uneven] = listed.distances.take(listed.offsets[1:] - 1)
            rows[uneven] = totals(listed.owners, listed.counts)
        (flat,) = (radii == 0).nonzero()
        width = int(self.index.count(points[flat], 0.0).max()) + 1 if len(flat) else 1
        for some in batches(len(flat), CELLS_PER_BLOCK // width):
            distances = self.index.nearest(points[flat[some]], width).distances
            radii[flat[some]] = distances.min(axis=1, initial=np.inf, where=distances > 0)
        # More copies are denser, but slowly: a spike must not make outliers of all that is near it.
        radii[flat] /= 1 + np.log(rows[flat] / self.k)
        radii[radii == np.inf] = 1  # all points are equal, so there is no unit to go by
        return radii

    def _density_around(self, found: _Neighborhoods) -> Floats:
        return self._mean(found, lambda _, ids: self._densities.take(ids, mode="clip"))

    def _reachability(self, found: _Neighborhoods) -> Floats:
        def each(distances: Floats, ids: Ids) -> Floats:
            radii = self._radii.take(ids, mode="clip")
            return np.maximum(radii, distances, out=radii)

        return self._mean(found, each)

    def _mean(self, found: _Neighborhoods, value: Callable[[Floats, Ids], Floats]) -> Floats:
        """Each query's mean of a value for each neighbour, given their distances and ids."""
        means = np.empty(len(found.ids))

        def add(some: slice) -> None:
            values = value(found.distances[some], found.ids[some])
            means[some] = np.einsum("ij->i", values[:, :-1]) / self.k

        def mend(block: tuple[Ids, Vote]) -> None:
            uneven, vote = block
            means[uneven] = vote.mean(value(vote.neighbors.distances, vote.neighbors.rows))

        jobs = list(batches(len(means), 2 * CELLS_IN_CACHE // self.k))
        threads.run(add, jobs, thread_count := threads.useful(self.settings.workers, len(jobs) / 8))
        threads.run(mend, found.listed, thread_count)
        return means


def _repeats(points: Points, targets: Ids) -> UniquePoints | None:
    """The unique points, if any repeat. They keep the rows' order, where near ones adjoin."""
    if not isinstance(points, np.ndarray):
        return None
    firsts, of_row = unique_rows(points)
    if len(firsts) == len(points):
        return None
    order = firsts.argsort()
    counts = np.bincount(of_row).take(order)
    entries = Entries(targets[: len(counts)], counts.astype(np.float64), counts, firsts.take(order))
    return UniquePoints(order.argsort().take(of_row), entries)
