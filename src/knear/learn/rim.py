"""Count the rows that tie at the largest possible distance, without finding them.

Under p = ∞, nearly all rows of binary or one-hot columns lie on a query's *rim*: as far away as
the farthest face of the points' box. The rim holds whatever is not nearer.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from knear.arrays import Floats
from knear.checks import query_table
from knear.learn.flat import totals_by_output
from knear.learn.leave_out import LeftOut, Omission
from knear.learn.samples import Samples
from knear.learn.search import spans
from knear.learn.sites import Sites, Targets, are_values
from knear.learn.voters import Candidates, Marks, Voters


class Rim:
    """Stands in for a query's rim with what is left of the samples' `pools`."""

    def __init__(self, samples: Samples, left_out: LeftOut | None) -> None:
        self._samples, self._left_out = samples, left_out

    @staticmethod
    def forms_in(samples: Samples) -> bool:
        return samples.merged and samples.settings.p == np.inf and samples.settings.boxsize is None

    def distances(self, queries: Any) -> Floats:
        """How far each query's rim is, to the bit."""
        (low, high), metric = self._samples.box, self._samples.settings.lp
        queries = query_table(queries, len(low))
        steps = np.maximum(queries - low, high - queries) * metric.scales(len(low))
        farthest: Floats = steps.max(axis=1)
        return farthest

    def voters(
        self, found: Candidates, chosen: Marks, rims: Floats, seen: Sites | Omission
    ) -> Iterator[Voters]:
        """For the `chosen` queries, the sites nearer than `rims` and then the pools on them."""
        if not chosen.any():
            return
        width = found.sites.shape[1] + len(self._samples.pools.first_rows)
        for span in spans(len(rims), width * len(self._samples.targets)):
            if (some := chosen[span]).any():
                part = Candidates._make(table[span] for table in found)
                near = part.voters(some, np.nextafter(rims[span], -1), seen)
                yield self._completed(near, rims[span][some])

    @cached_property
    def _pools_seen(self) -> Sites | Omission:
        samples, left_out = self._samples, self._left_out
        return Omission(left_out, samples.pools, samples.targets) if left_out else samples.pools

    def _completed(self, near: Voters, rims: Floats) -> Voters:
        samples = self._samples
        each = len(samples.pools.first_rows)
        owners, pools = np.divmod(np.arange(len(rims) * each), each)
        rest = self._pools_seen.counts_for(near.rows[owners], pools)
        pooled = self._pools_seen.targets_for(near.rows[owners], pools).of_all_outputs()
        cells = near.owners * each + samples.pools.of_row[samples.sites.first_rows[near.sites]]
        np.subtract.at(rest, cells, near.counts)
        nearer = near.targets.of_all_outputs()
        if are_values(nearer):
            # Nearer rows outweigh the rim's, so this rounds no worse than the mean itself does.
            pooled -= totals_by_output(cells, nearer, len(rest))
        added = owners, rims[owners], np.full_like(pools, samples.index.size), rest
        lists: list[Any] = list(map(np.append, near[1:5], added))
        order = lists[0].argsort(kind="stable")
        order = order[lists[-1][order] > 0]
        owners, distances, sites, counts = (each[order] for each in lists)
        targets = Targets(np.hstack([nearer, pooled]), order)
        return Voters(near.rows, owners, distances, sites, counts, targets)
