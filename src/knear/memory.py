"""Refuse a result that the machine cannot hold, before any of it is allocated."""

import os
from collections.abc import Callable

import numpy as np

from knear.engines.protocol import Ids

BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if os.name == "posix" else 2**40
NEIGHBOURS = BYTES // 16  # each takes an id and a distance
_PROBES = 64


def too_large(argument: str, neighbours: float) -> ValueError:
    return ValueError(
        f"{argument} is too large: about {int(neighbours):,} neighbours would not fit in this "
        f"machine's {BYTES / 2**30:.0f} GiB of memory; lower it, or query in batches"
    )


def check_balls(argument: str, queries: int, size: int, count: Callable[[Ids], Ids]) -> None:
    """`count` gives the number of neighbours, among `size` points, of the queries it is passed.

    Counting them all is as slow as the search, so a sample settles the clear cases.
    """
    if queries * size <= NEIGHBOURS:
        return
    sample = count(np.random.default_rng(0).integers(queries, size=_PROBES))
    total = sample.mean() * queries
    if total < NEIGHBOURS / 8:
        return
    if np.median(sample) * queries < 5 * NEIGHBOURS:
        total = count(np.arange(queries)).sum()
    if total > NEIGHBOURS:
        raise too_large(argument, total)
