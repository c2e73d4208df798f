"""Cut a range of items into consecutive slices."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

CELLS_IN_CACHE = 1 << 15  # NumPy's temporaries of this size stay in the processor's cache


def batches(count: int, step: int) -> Iterator[slice]:
    """Of `step` items each, but for the last."""
    step = max(1, step)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def slices(count: int, parts: int) -> list[slice]:
    """So many of equal length, and at least one."""
    parts = max(1, min(parts, count))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def slabs(count: int, largest: int, thread_count: int) -> list[slice]:
    """Of equal length up to `largest`, the same number of them for each thread."""
    return slices(count, -(-count // (thread_count * largest)) * thread_count)


def runs(costs: NDArray[Any], budget: int) -> Iterator[slice]:
    """At least one, each of items that cost about `budget` together."""
    shares = costs.cumsum() // budget
    cuts = (shares[1:] != shares[:-1]).nonzero()[0] + 1
    return map(slice, [0, *cuts], [*cuts, len(costs)])
