"""Decide from a sample of the points where to cut space, and whether cutting it pays."""

from typing import NamedTuple

import numpy as np

from knear.arrays import Ids, Points
from knear.distributed.deal import stacked, taken
from knear.distributed.partition import Partition, spreads, thinned
from knear.distributed.shard import Rows, index_of
from knear.settings import Settings

SAMPLES_PER_SHARD = 1024  # shards then differ in size by about 3%
FEWEST_SAMPLES_PER_SHARD = 64
PROBES = 16


class Plan(NamedTuple):
    partition: Partition
    sampled: list[Ids]  # the ids of each shard's sampled points


def sample_share(total: int, shards: int, rows_per_task: int) -> float:
    each = max(min(rows_per_task // shards, SAMPLES_PER_SHARD), FEWEST_SAMPLES_PER_SHARD)
    return min(1, each * shards / max(1, total))


def sample(rows: Rows, share: float) -> Rows:
    """Seeded, so that the same points always give the same shards."""
    random, size = np.random.default_rng(rows.ids[:1]), len(rows.ids)
    chosen = random.choice(size, random.binomial(size, share), replace=False)
    return taken(rows, np.sort(chosen))


def planned(settings: Settings, shards: int, *samples: Rows) -> Plan | None:
    ids, points, _ = stacked(samples)
    if len(points) < 2 or not _cuts_pay(thinned(points), settings, shards):
        return None
    partition = Partition(points, ids, shards, settings.lp)
    return Plan(partition, [ids[rows] for rows in partition.divided(points, ids)])


def _cuts_pay(points: Points, settings: Settings, shards: int) -> bool:
    """Not if neighbours lie further apart than the few columns that get cut can put two cells."""
    probes = points[:: 1 + len(points) // PROBES]
    spacing = np.median(index_of(points, settings).nearest(probes, 2).distances[:, 1])
    widest = np.sort(spreads(points, settings.lp))[-(shards - 1).bit_length() :]
    return bool(spacing <= widest[-1] or np.linalg.norm(widest / spacing, settings.p) >= 1)
