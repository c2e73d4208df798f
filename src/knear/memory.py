"""Refuse a result that this process cannot hold, before any of it is allocated."""

from collections.abc import Callable
from functools import cache

import numpy as np

from knear.arrays import Ids

NEIGHBOUR_BYTES = 16  # an id and a distance
_ALWAYS_AVAILABLE = 256 << 20
_PROBES = 64


def limit(wanted: float) -> float:
    """The bytes that a result may take. Only one that wants many waits to learn the real limit."""
    return _ALWAYS_AVAILABLE if wanted <= _ALWAYS_AVAILABLE else _real_limit()


@cache
def _real_limit() -> float:
    """The machine's memory or its container's. DuckDB finds both, and allows itself 80%."""
    import duckdb

    with duckdb.connect(config={"threads": 1}) as connection:
        [(allowed,)] = connection.execute("SELECT current_setting('memory_limit')").fetchall()
    number, unit = allowed.split()  # such as "1.6 GiB"
    return float(number) * (1 << 10 * "bKMGTP".index(unit[0])) / 0.8


def _too_large(argument: str, neighbours: float) -> ValueError:
    return ValueError(
        f"{argument} is too large: about {int(neighbours):,} neighbours would not fit in "
        f"{_real_limit() / 2**30:.1f} GiB of memory; lower it, or query in batches"
    )


def check_room(argument: str, neighbours: float, bytes_each: int = NEIGHBOUR_BYTES) -> None:
    if (wanted := neighbours * bytes_each) > limit(wanted):
        raise _too_large(argument, neighbours)


def check_balls(queries: int, size: int, count: Callable[[Ids], Ids]) -> None:
    """`count` gives the number of neighbours, among `size` points, of the queries it is passed.

    Counting them all is as slow as the search, so samples settle the clear cases.
    """
    most = limit(queries * size * NEIGHBOUR_BYTES) / NEIGHBOUR_BYTES
    if queries * size <= most:
        return
    random = np.random.default_rng(0)
    sample = count(random.integers(queries, size=_PROBES))
    if np.median(sample) * queries >= 5 * most:
        raise _too_large("radius", sample.mean() * queries)
    # It takes most / size full balls to fill memory: this sample expects to meet eight.
    if (probes := int(8 * queries * size / most)) > _PROBES:
        sample = count(random.integers(queries, size=min(probes, queries)))
    if sample.mean() * queries >= most / 8:
        check_room("radius", int(count(np.arange(queries)).sum()))
