"""What each way of searching costs, in nanoseconds unless named otherwise, on a Zen 5 core.

These decide which engine runs and on how many threads. They never change an answer.
"""

from math import log1p
from typing import NamedTuple

SECONDS_TO_LOAD = 0.2  # importing Numba and reading kernels from their cache
SECONDS_TO_COMPILE = 3.0
SECONDS_OF_A_LARGE_CALL = 0.4  # it compiles at once: the cache repays that in every later process
WAKING_A_THREAD = 1e5  # a thread is woken only for this much work
PROBE = 2e5
SORTING_A_HIT = 5  # of a large ball
RADIUS_AS_K = 16  # a ball is taken to cost as much as so many nearest points
CDIST_SPEED = 3  # times that of NumPy, for a term in each column
LEAF = 32  # points

ALWAYS_PRUNES = 4  # dimensions, up to which a tree needs no probe
TREE_FIRST_POINTS, TREE_FIRST_DIMENSIONS = 4096, 15
POINTS_WORTH_COMPILING = 100_000  # nobody indexes this many to ask NumPy about them
MANY_OWN_QUERIES = 2048  # fewer are quicker fetched and routed like any others
SUBSET_QUERIES = 100  # no fewer can repay an index of the points that a mask leaves
EMBEDDED_SAMPLE_CELLS = 1 << 21  # coordinates that are embedded for a probe
AXES_SAMPLE = 4096  # points, from which principal axes are found
GPU_TREE_DIMENSIONS = 8
LARGE_GROUP = 1 / 32  # of the points: a tree reads so many as fast as the scan filters them all
KEPT_GROUP = 256  # points, from which a group's own index is kept between calls


class Processor(NamedTuple):
    code_bits: int = 16  # of the narrowest integers that it has dot products for
    has_many_registers: bool = False


def numpy_seconds(queries: int, size: int, dimensions: int, is_costly: bool = False) -> float:
    return 1e-4 + queries * (1e-6 + size * (dimensions + 3) * (1e-8 if is_costly else 1e-9))


def brute(queries: int, k: int, size: int, dimensions: int, is_costly: bool = False) -> float:
    per_point = 0.4 + dimensions * (1 if is_costly else 0.035)
    return 4e3 + size * (1 + 0.17 * dimensions) + queries * (150 + 15 * k + size * per_point)


def subset_setup(eligible: int, size: int) -> float:
    """In masked points that a search could pass over meanwhile."""
    return 30 * eligible + size + 100_000


def gathering_rows(size: int, dimensions: int) -> float:
    """Out of a tree's leaves."""
    return size * (5 + 2 * dimensions)


def tree_setup(size: int, dimensions: int) -> float:
    return 2.5e4 + 5 * size * dimensions


def tree_query(leaves_read: float, k: int, size: int, dimensions: int) -> float:
    beyond_cache = min(1, max(0, size * dimensions - 2e5) / 1.2e7)
    return leaves_read * (35 + 1.8 * dimensions + beyond_cache * (170 + 0.8 * dimensions)) + 15 * k


def tree_per_neighbour(size: int, dimensions: int) -> float:
    """A guess, from uniform points."""
    return 20 * min(1.7 ** min(dimensions - 3, 40), 1 + size / LEAF / 8)


def coding(size: int, dimensions: int) -> float:
    return size * (45 + 0.3 * dimensions)


def scan_setup(size: int, dimensions: int) -> float:
    return 4e5 + coding(size, dimensions) + size * (10 + dimensions)  # and faulting memory in


def scan(queries: int, k: int, size: int, dimensions: int, p: float, processor: Processor) -> float:
    """Filtering every leaf for a whole tile of queries, then measuring each shortlist."""
    per_column = 0.33 * processor.code_bits / 32 if p == 2 else 0.5
    per_leaf = (2 + dimensions * per_column) * (1 if processor.has_many_registers else 2)
    measured = min(size, 12 + 1.3 * k)
    shortlist = 500 + 15 * (k + 3) * log1p(size / k) + dimensions * (0.5 + 0.25 * measured)
    return 5e4 + max(queries, 8) * size / LEAF * per_leaf + queries * shortlist


def may_rotate(size: int, dimensions: int) -> bool:
    """Fewer columns leave too little to skip. With more, a rotation rounds as much as a code."""
    return size >= 2 * AXES_SAMPLE and 128 <= dimensions <= 2048


def rotated_setup(size: int, dimensions: int) -> float:
    axes = dimensions**2 * (0.25 * dimensions + 0.03 * AXES_SAMPLE)
    return axes + 2 * scan_setup(size, dimensions) + size * _rotation(dimensions)


def rotated_scan(plain_scan: float, queries: int, dimensions: int) -> float:
    """A guess, from text embeddings. Images gain more."""
    return 1e5 + 0.6 * plain_scan + queries * _rotation(dimensions)


def _rotation(dimensions: int) -> float:
    return 0.009 * dimensions * (dimensions + 150)
