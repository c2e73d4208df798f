"""Count the rows that tie at the largest possible distance, without finding them.

Under p = ∞, nearly all rows of binary or one-hot columns lie on a query's *rim*: as far away as
the farthest face of the points' box. The rim holds whatever is not nearer.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from knear.learn.flat import row_starts, totals
from knear.learn.leave_out import LeftOut, Omission
from knear.learn.samples import Samples
from knear.learn.search import Voters, spans
from knear.learn.sites import Sites, are_values
from knear.metrics.lp import Floats


class Rim:
    def __init__(self, samples: Samples, left_out: LeftOut | None) -> None:
        self._samples, self._left_out = samples, left_out

    @staticmethod
    def forms_in(samples: Samples) -> bool:
        return samples.merged and samples.settings.p == np.inf and samples.settings.boxsize is None

    def distances(self, queries: Floats) -> Floats:
        """How far each query's rim is, to the bit."""
        (low, high), metric = self._samples.box, self._samples.settings.lp
        steps = np.maximum(queries - low, high - queries) * metric.scales(len(low))
        farthest: Floats = steps.max(axis=1)
        return farthest

    def completed(self, voters: Voters, rims: Floats) -> Iterator[Voters]:
        """The voters that are nearer than `rims`, and then one for each pool on the rim."""
        width = voters.sites.shape[1] + len(self._pools.first_rows)
        for span in spans(len(rims), width, len(voters.targets)):
            yield self._completed(voters.of(span), rims[span, None])

    @cached_property
    def _pools(self) -> Sites:
        """The rows as if all were at one point: a site for each class, or one for all values."""
        return Sites.of_equal_rows(np.zeros((self._samples.size, 1)), self._samples.targets)

    @cached_property
    def _omission(self) -> Omission | None:
        return self._left_out and Omission(self._left_out, self._pools, self._samples.targets)

    def _completed(self, voters: Voters, rims: Floats) -> Voters:
        rows, distances, sites, counts, targets = voters
        pools = np.tile(np.arange(len(self._pools.first_rows)), (len(rows), 1))
        rest, pooled = (
            self._omission.read(rows, pools) if self._omission else self._pools.read(pools)
        )
        counts = counts * (distances < rims)
        pool_of_each = self._pools.of_row[self._samples.sites.first_rows.take(sites, mode="clip")]
        cells = (pool_of_each + row_starts(*pools.shape)[:, None]).ravel()
        np.subtract.at(rest.ravel(), cells, counts.ravel())
        if are_values(targets):
            # Nearer rows outweigh the rim's, so this rounds no worse than the mean itself does.
            for sums, values in zip(pooled, targets * (counts > 0), strict=True):
                sums -= totals(cells, values.ravel()).reshape(sums.shape)
        nowhere = np.full(pools.shape, self._samples.index.size)
        added = rims.repeat(pools.shape[1], axis=1), nowhere, rest, pooled
        both = zip((distances, sites, counts, targets), added, strict=True)
        return Voters(rows, *(np.concatenate(pair, axis=-1) for pair in both))
