"""Set knear against the rivals on one piece of work: check the answers, then race."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

import knear
from benchmarks.race import race, timed
from benchmarks.rivals import Searches

HEAT_SECONDS = 0.02
FINALISTS = 3
CLOSE_ENOUGH = 1.5  # a rival this much slower than the heat's best misses the final


def final(searches: Mapping[str, Searches], queries: np.ndarray, ask: Callable) -> dict[str, float]:
    """Best times on all the queries, of knear and of the rivals that do well on a part of them.

    `ask(searches, queries)` does the work.
    """
    ask(searches["knear"], queries)  # compiles
    ours = timed(partial(ask, searches["knear"], queries))
    part = queries[: max(256, int(len(queries) * HEAT_SECONDS / ours))]
    rivals = {name: each for name, each in searches.items() if name != "knear"}
    heat = race({name: partial(ask, each, part) for name, each in rivals.items()}, rounds=1)
    best = sorted(heat, key=heat.get)[:FINALISTS]
    finalists = [name for name in best if heat[name] <= CLOSE_ENOUGH * heat[best[0]]]
    return race({name: partial(ask, searches[name], queries) for name in ["knear", *finalists]})


def nearest(searches: Mapping[str, Searches], queries: np.ndarray, k: int, exact: bool = True):
    """Rivals round in other ways, and some in float32, so distances need only agree closely.

    With `exact` off, the work is known to defeat some rivals, and only knear must be right.
    """
    part = queries[:: max(1, len(queries) // 200)].copy()
    found = {
        name: np.reshape(each.distances(each.nearest(part, k)), (len(part), k))
        for name, each in searches.items()
    }
    for name in found if exact else ():
        scale = 1e-3 * found["knear"].max()
        np.testing.assert_allclose(found[name], found["knear"], 1e-3, scale, err_msg=name)
    return final(searches, queries, lambda each, some: each.nearest(some, k))


def within(searches: Mapping[str, Searches], queries: np.ndarray, radius: float):
    able = {name: each for name, each in searches.items() if each.within}
    hits = {name: each.hits(each.within(queries[:200], radius)) for name, each in able.items()}
    assert len(set(hits.values())) == 1, hits
    return final(able, queries, lambda each, some: each.within(some, radius))


def check_against_plain(points, queries, ours: Searches, k: int, p=2) -> None:
    """A few rows of knear's answer to the whole batch have the bits of a NumPy loop."""
    some = slice(None, None, -(-len(queries) // 8))
    expected = knear.Index(points, p=p, algorithm="plain").nearest(queries[some], k)
    for found, wanted in zip(ours.nearest(queries, k), expected, strict=True):
        np.testing.assert_allclose(found[some], wanted, 0 if p in (1, 2, np.inf) else 1e-12)
