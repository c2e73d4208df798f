"""Neighbour lists in a periodic box, as a simulation makes them: build and search together."""

import itertools
from functools import partial

import numpy as np
import vesin

import knear
from benchmarks.race import Options, Table, race, with_threads
from benchmarks.workloads import uniform
from knear.search.compile_policy import compile_at_once


def ours(points, radius, threads, call, boxsize=1.0):
    return getattr(knear.Index(points, boxsize=boxsize, workers=threads), call)(radius=radius)


def vesins(points, radius, threads, call):
    """Its lists are in no order, and knear's are sorted. It has no count."""
    lists = vesin.NeighborList(cutoff=radius, full_list=call != "pairs", n_threads=threads)
    found = lists.compute(points, np.eye(3), True, {"pairs": "P", "within": "ijd"}.get(call, "i"))
    return np.bincount(found[0], minlength=len(points)) if call == "count" else found[0]


def run(options: Options) -> None:
    compile_at_once()  # or NumPy takes the small sample that sizes an answer
    points, open_space = uniform(200_000, 3), {}
    table = Table("A periodic box, uniform 3-D, 200k points")
    rows = itertools.product(("pairs", "within", "count"), (6, 50), options.threads)
    for call, hits, threads in rows:
        if not options.wants(label := with_threads(f"{call}, {hits} neighbours", threads)):
            continue
        work = points, (hits / len(points) * 3 / 4 / np.pi) ** (1 / 3), threads, call
        found, expected = ours(*work), vesins(*work)
        assert len(found.indices if call == "within" else found) == len(expected)
        calls = {"knear": partial(ours, *work), "vesin": partial(vesins, *work)}
        times = race(calls | {"no box": partial(ours, *work, None)}, seconds=0.3)
        open_space[label] = {"knear": times["knear"], "knear with no box": times.pop("no box")}
        table.add(label, times)
    table.close()
    table = Table("The same, against open space")
    for label, times in open_space.items():
        table.add(label, times)
    table.close()
