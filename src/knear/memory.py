"""Refuse a result that the machine cannot hold, before any of it is allocated."""

import os
from collections.abc import Callable

import numpy as np

from knear.arrays import Ids

BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if os.name == "posix" else 2**40
NEIGHBOUR_BYTES = 16  # an id and a distance
NEIGHBOURS = BYTES // NEIGHBOUR_BYTES
_PROBES = 64


def too_large(argument: str, neighbours: float) -> ValueError:
    return ValueError(
        f"{argument} is too large: about {int(neighbours):,} neighbours would not fit in this "
        f"machine's {BYTES / 2**30:.0f} GiB of memory; lower it, or query in batches"
    )


def check_room(argument: str, neighbours: float, bytes_each: int = NEIGHBOUR_BYTES) -> None:
    if neighbours * bytes_each > NEIGHBOURS * NEIGHBOUR_BYTES:
        raise too_large(argument, neighbours)


def check_balls(queries: int, size: int, count: Callable[[Ids], Ids]) -> None:
    """`count` gives the number of neighbours, among `size` points, of the queries it is passed.

    Counting them all is as slow as the search, so samples settle the clear cases.
    """
    random = np.random.default_rng(0)
    sample = count(random.integers(queries, size=_PROBES))
    if np.median(sample) * queries >= 5 * NEIGHBOURS:
        raise too_large("radius", sample.mean() * queries)
    # It takes NEIGHBOURS / size full balls to fill memory: this sample expects to meet eight.
    if (probes := 8 * queries * size // NEIGHBOURS) > _PROBES:
        sample = count(random.integers(queries, size=min(probes, queries)))
    if sample.mean() * queries >= NEIGHBOURS / 8:
        check_room("radius", int(count(np.arange(queries)).sum()))
