"""Build the shards: sample the points, cut space, and send each point to its shard."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import numpy as np
from dask import persist

from knear import checks
from knear.distributed import inputs
from knear.distributed.boxes import Boxes
from knear.distributed.deal import Deal, stacked, taken
from knear.distributed.graph import Graph, Ref, fetched, held, inline
from knear.distributed.partition import Partition, descendants, lp_of
from knear.distributed.shard import Rows, Shard
from knear.engines.protocol import Ids
from knear.engines.ragged import runs
from knear.settings import Settings
from knear.spaces.lp import placed

SAMPLES_PER_SHARD = 1024  # shards then differ in size by about 3%
FEWEST_SAMPLES_PER_SHARD = 64
LEVELS_PER_STAGE = 5  # a task deals its rows 32 ways at most, so tasks grow as shards × log shards

Plan = tuple[Partition, list[Ids]]  # with the ids of each shard's sampled points


def whole(points: Any, targets: Any, settings: Settings) -> Any:
    """A persisted array whose one chunk is a `Shard` of all the points."""
    graph = Graph()
    build = graph.add(
        "knear-build", Shard, settings, None, *_loaded(graph, points, targets, settings)
    )
    return held(graph.array([build]))


def sharded(
    points: Any, targets: Any, settings: Settings, shards: int, rows_per_task: int
) -> tuple[Any, Boxes]:
    """A persisted array with a `Shard` for each chunk, and their boxes."""
    partition, sampled = _planned(points, settings, shards, rows_per_task)
    graph, budget = Graph(), max(1, sum(map(len, sampled)) // shards)

    def shuffled(node: range, parts: list[Ref], starts: Ids) -> Iterator[Ref]:
        """The node's shards, from parts that hold its rows from each of `starts` on."""
        if len(node) == 1:
            yield graph.add("knear-build", Shard, settings, len(points), *parts)
            return
        # Neighbouring parts join into about a shard's worth of rows, as the sample foretells.
        owners = starts.searchsorted(np.concatenate(sampled[node.start : node.stop]), "right") - 1
        groups = list(runs(np.bincount(owners, minlength=len(parts)), budget))
        nodes = descendants(node, LEVELS_PER_STAGE)
        deals = [graph.add("knear-deal", _deal, partition, nodes, *parts[few]) for few in groups]
        for number, below in enumerate(nodes):
            hands = [graph.hand(deal, number) for deal in deals]
            yield from shuffled(below, hands, starts[[few.start for few in groups]])

    chunks = _loaded(graph, points, targets, settings)
    stored = graph.array(list(shuffled(partition.root, chunks, np.array(inputs.starts(points)))))
    # Together, so that each box is read before its shard can be spilled.
    stored, boxes = persist(stored, stored.map_blocks(attrgetter("box"), meta=np.empty(0, object)))
    return stored, Boxes(partition, list(fetched(boxes)), lp_of(settings))


def _planned(points: Any, settings: Settings, shards: int, rows_per_task: int) -> Plan:
    graph = Graph()
    each = np.clip(rows_per_task // shards, FEWEST_SAMPLES_PER_SHARD, SAMPLES_PER_SHARD)
    share = min(1, each * shards / max(1, len(points)))
    chunks = _loaded(graph, points, None, settings)
    samples = [graph.add("knear-sample", _sample, rows, share) for rows in chunks]
    plan: Plan = fetched(graph.array([graph.add("knear-plan", _plan, settings, shards, *samples)]))[
        0
    ]
    return plan


def _loaded(graph: Graph, points: Any, targets: Any, settings: Settings) -> list[Ref]:
    """Each chunk as checked `Rows`."""
    starts = inputs.starts(points)
    labels = [None] * len(starts) if targets is None else graph.chunks(targets)
    chunks = zip(graph.chunks(points), labels, starts, strict=True)
    return [inline(_load, *chunk, settings) for chunk in chunks]


def _load(chunk: Any, targets: Any, start: int, settings: Settings) -> Rows:
    with inputs.naming("points", start):
        points = checks.table(chunk, "points")
    inputs.checked_rows(points, start, "points", settings)
    if settings.boxsize is not None:
        points, _ = placed(points, settings.boxsize, "points")
    return Rows(np.arange(start, start + len(points)), points, targets)


def _sample(rows: Rows, share: float) -> Rows:
    """Seeded, so that the same points always give the same shards."""
    random, size = np.random.default_rng(rows.ids[:1]), len(rows.ids)
    chosen = random.choice(size, random.binomial(size, share), replace=False)
    return taken(rows, np.sort(chosen))


def _plan(settings: Settings, shards: int, *samples: Rows) -> Plan:
    ids, points, _ = stacked(samples)
    partition = Partition(points, ids, shards, lp_of(settings))
    return partition, [ids[rows] for rows in partition.divided(points, ids)]


def _deal(partition: Partition, nodes: list[range], *parts: Rows) -> Deal:
    rows = stacked(parts)
    return Deal.of(rows, partition.divided(rows.points, rows.ids, nodes))
