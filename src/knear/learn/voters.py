"""The neighbours that take part in a vote with shared ties."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids
from knear.learn.leave_out import Omission
from knear.learn.search import Block
from knear.learn.shared_poll import SharedPoll
from knear.learn.sites import Sites, Targets

Marks = NDArray[np.bool_]


class Voters(NamedTuple):
    """One list of sites, by query and then nearest first."""

    rows: Ids  # which queries
    owners: Ids  # each site's place among those
    distances: Floats
    sites: Ids
    counts: Ids  # how many rows vote from each
    targets: Targets

    def block(self, k: int) -> Block:
        poll = SharedPoll(self.owners, self.distances, self.counts, k)
        return Block(self.rows, poll, self.distances, self.sites, self.targets)


class Candidates(NamedTuple):
    """The sites that a search found, in tables of (queries, width)."""

    rows: Ids
    distances: Floats
    sites: Ids
    counts: Ids

    def voters(self, chosen: Marks, bounds: Floats, seen: Sites | Omission) -> Voters:
        """Those of the `chosen` queries, out to each one's bound."""
        inside = self.distances <= np.where(chosen, bounds, -np.inf)[:, None]
        cells = np.flatnonzero(inside & (self.counts > 0))
        queries = cells // inside.shape[1]
        distances, counts = self.distances.take(cells), self.counts.take(cells)
        sites = self.sites.take(cells)
        targets = seen.targets_for(self.rows.take(queries), sites)
        owners = (chosen.cumsum() - 1).take(queries)
        return Voters(self.rows[chosen], owners, distances, sites, counts, targets)
