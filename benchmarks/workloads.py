"""The points and queries that the search benchmarks run on."""

from collections.abc import Iterator

import numpy as np

from benchmarks.race import Options

Workload = tuple[str, np.ndarray, np.ndarray]


def uniform(n, d, seed=0):
    return np.random.default_rng(seed).random((n, d))


def gaussian(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


def clustered(n, d, seed=0):
    centres = uniform(100, d, seed=100)
    return centres[np.random.default_rng(seed).integers(100, size=n)] + 0.02 * gaussian(n, d, seed)


def globe(m):
    """Latitudes and longitudes in degrees, spread evenly over the sphere."""
    height, turn = 2 * uniform(2, m, seed=1) - 1
    return np.column_stack([np.degrees(np.arcsin(height)), 180 * turn])


def narrowed(points, queries, dtype):
    """Far-off coordinates are moved to the origin first, or float32 would merge them."""
    if dtype == "float32" and points.min() > 1e3:
        points, queries = points - points.min(axis=0), queries - points.min(axis=0)
    return np.ascontiguousarray(points, dtype), np.ascontiguousarray(queries, dtype)


def low_dimensional(options: Options) -> Iterator[Workload]:
    yield "uniform 3-D 10k × 10k", uniform(10_000, 3), uniform(10_000, 3, 1)
    yield "uniform 3-D 1M × 300k", uniform(1_000_000, 3), uniform(300_000, 3, 1)
    yield "uniform 8-D 200k × 10k", uniform(200_000, 8), uniform(10_000, 8, 1)
    if data := options.real("lonestar"):
        yield "lonestar × itself", data["X"], data["X"]
    if data := options.real("cities"):
        yield "cities × 100k", data["X"], globe(100_000)
    if data := options.real("letter"):
        yield "letter 16k × 4k", data["X"][:16_000], data["X"][16_000:]
    if data := options.real("skin"):
        rows = np.random.default_rng(0).permutation(data["X"])
        yield "skin 200k × 45k", rows[:200_000], rows[200_000:245_000]
