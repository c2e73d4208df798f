"""What each way of searching costs, in nanoseconds as fitted on a Zen 5 core.

They decide which engine runs and on how many threads, and never change an answer.
"""

from math import log1p

WAKING_A_THREAD = 1e5  # a thread is woken only for this much work
SCAN_CALL = 5e4
KEEPING_A_NEIGHBOUR = 15
SORTING_A_HIT = 5  # of a large ball


def direct(queries: int, size: int, dimensions: int, by_powers: bool = False) -> float:
    per_point = 0.4 + dimensions * (1 if by_powers else 0.035)
    return 4e3 + size * (1 + 0.17 * dimensions) + queries * (150 + size * per_point)


def gathering_rows(size: int, dimensions: int) -> float:
    """Out of a tree's leaves."""
    return size * (5 + 2 * dimensions)


def tree_setup(size: int, dimensions: int) -> float:
    return 1e4 + 5 * size * dimensions


def tree_query(leaves_read: float, k: int, size: int, dimensions: int) -> float:
    beyond_cache = min(1, max(0, size * dimensions - 2e5) / 1.2e7)
    per_leaf = 35 + 1.8 * dimensions + beyond_cache * (170 + 0.8 * dimensions)
    return leaves_read * per_leaf + KEEPING_A_NEIGHBOUR * k


def tree_query_unprobed(leaves: int, k: int, dimensions: int) -> float:
    """A guess, from uniform points."""
    return 20 * (3 + k) * min(1.7 ** min(dimensions - 3, 40), 1 + leaves / 8)


def coding(size: int, dimensions: int) -> float:
    return size * (45 + 0.3 * dimensions)


def scan_setup(size: int, dimensions: int) -> float:
    return 4e5 + coding(size, dimensions) + size * (10 + dimensions)  # and faulting memory in


def screening_a_leaf(words: int, by_dots: bool, has_many_registers: bool) -> float:
    return (2 + words * (0.33 if by_dots else 0.5)) * (1 if has_many_registers else 2)


def shortlist(k: int, size: int, dimensions: int) -> float:
    """Keeping and measuring one query's."""
    measured = min(size, 12 + 1.3 * k)
    return 500 + 15 * (k + 3) * log1p(size / k) + dimensions * (0.5 + 0.25 * measured)
