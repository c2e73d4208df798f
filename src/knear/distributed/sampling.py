"""Decide from a sample of the points where to cut space, and whether cutting it pays."""

import numpy as np

from knear.arrays import Ids, Points
from knear.distributed.partition import Partition, spreads, subsample
from knear.distributed.scatter import concatenate, take_rows
from knear.distributed.shard import Rows
from knear.index import Index
from knear.settings import Settings, options_of

SAMPLES_PER_SHARD = 1024  # shards then differ in size by about 3%
FEWEST_SAMPLES_PER_SHARD = 64
PROBES = 16


def sample_share(total: int, shards: int, rows_per_task: int) -> float:
    each = max(min(rows_per_task // shards, SAMPLES_PER_SHARD), FEWEST_SAMPLES_PER_SHARD)
    return min(1, each * shards / max(1, total))


def sample(rows: Rows, share: float) -> Rows:
    """Seeded, so that the same points always give the same shards."""
    random, size = np.random.default_rng(rows.ids[:1]), len(rows.ids)
    chosen = random.choice(size, random.binomial(size, share), replace=False)
    return take_rows(rows, np.sort(chosen))


def cut(settings: Settings, shards: int, *samples: Rows) -> tuple[Partition, list[Ids]] | None:
    """The partition and the ids of each shard's sampled points, or None if cuts do not pay."""
    ids, points, _ = concatenate(samples)
    if len(points) < 2 or not _cuts_pay(subsample(points), settings, shards):
        return None
    partition = Partition(points, ids, shards, settings.lp)
    return partition, [ids[rows] for rows in partition.split_rows(points, ids)]


def _cuts_pay(points: Points, settings: Settings, shards: int) -> bool:
    """Not if neighbours lie further apart than the few columns that get cut can put two cells."""
    probes = points[:: 1 + len(points) // PROBES]
    spacing = np.median(Index(points, **options_of(settings)).nearest(probes, 2).distances[:, 1])
    widest = np.sort(spreads(points, settings.lp))[-(shards - 1).bit_length() :]
    return bool(spacing <= widest[-1] or np.linalg.norm(widest / spacing, settings.p) >= 1)
