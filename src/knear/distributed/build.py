"""Build the shards: as cells of space if that spares queries some visits, else as runs of rows."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from dask import persist

from knear import checks
from knear.arrays import Ids
from knear.distributed import inputs, sampling
from knear.distributed.boxes import Boxes
from knear.distributed.graph import Graph, Ref, fetch, fetch_if_small, inline, persist_checked
from knear.distributed.partition import Partition, descendants
from knear.distributed.scatter import Scatter, concatenate
from knear.distributed.shard import BoxedShard, Rows, Shard
from knear.settings import Settings, metric_class
from knear.slicing import runs

LEVELS_PER_STAGE = 5  # a task splits rows 32 ways at most, so tasks grow as shards × log shards
INLINE_BYTES = 16 << 10  # bytes: indexing so few in every task is quicker than sharing one index


class Builder(NamedTuple):
    points: Any
    targets: Any
    settings: Settings

    def shards(self, count: int, rows_per_task: int) -> tuple[Any, Boxes | None]:
        """Each `Shard`, for `Graph.chunks`, and their boxes if any. Bad points are refused here."""
        if count == 1:
            return self._whole(), None
        has_boxes = self.settings.metric == "minkowski" and self.settings.algorithm != "pairwise"
        cuts = self._cuts(count, rows_per_task) if has_boxes else None
        return self._cells(*cuts) if cuts else (self._runs(count), None)

    def _whole(self) -> Any:
        (points, targets, settings), graph = self, Graph()
        build = graph.add("knear-build", Shard, settings, len(points), *self._loaded(graph))
        here, labels = fetch_if_small(points), None if targets is None else fetch_if_small(targets)
        if here is None or (labels is None and targets is not None):
            return persist_checked(graph.array([build]))
        rows = _load(settings, here, labels, 0)  # raises now whatever the task would
        if sum(field.nbytes for field in rows if field is not None) <= INLINE_BYTES:
            return [inline(Shard, settings, len(points), rows)]
        return persist(graph.array([build]))[0]

    def _runs(self, count: int) -> Any:
        graph, total = Graph(), len(self.points)
        lengths = tuple(np.diff(total * np.arange(count + 1) // count).tolist())
        targets = None if self.targets is None else inputs.rechunk_rows(self.targets, lengths)
        even = Builder(inputs.rechunk_rows(self.points, lengths), targets, self.settings)
        build = partial(graph.add, "knear-build", Shard, self.settings, total)
        return persist_checked(graph.array(list(map(build, even._loaded(graph)))))

    def _cuts(self, count: int, rows_per_task: int) -> Any:
        """The result of `sampling.cut`."""
        graph, share = Graph(), sampling.sample_share(len(self.points), count, rows_per_task)
        chunks = self._replace(targets=None)._loaded(graph)
        samples = [graph.add("knear-sample", sampling.sample, rows, share) for rows in chunks]
        cutting = graph.add("knear-cut", sampling.cut, self.settings, count, *samples)
        return fetch(graph.array([cutting]))[0]

    def _cells(self, partition: Partition, sampled: list[Ids]) -> tuple[Any, Boxes]:
        graph, budget = Graph(), max(1, sum(map(len, sampled)) // len(sampled))
        settings = graph.shared(self.settings)

        def shuffle(node: range, parts: list[Ref], starts: Ids) -> Iterator[Ref]:
            """The node's shards, from parts that hold its rows from each of `starts` on."""
            if len(node) == 1:
                yield graph.add("knear-build", BoxedShard, settings, len(self.points), *parts)
                return
            # Neighbouring parts join into about a shard's worth of rows, as the sample foretells.
            ids = np.concatenate(sampled[node.start : node.stop])
            sizes = np.bincount(starts.searchsorted(ids, "right") - 1, minlength=len(parts))
            groups, nodes = list(runs(sizes, budget)), descendants(node, LEVELS_PER_STAGE)
            tasks = [
                graph.add("knear-scatter", _scatter, partition, nodes, *parts[g]) for g in groups
            ]
            for number, below in enumerate(nodes):
                pieces = [graph.split(number, Scatter.part, each, number) for each in tasks]
                yield from shuffle(below, pieces, starts[[group.start for group in groups]])

        starts = np.array(inputs.starts(self.points))
        stored = graph.array(list(shuffle(partition.root, self._loaded(graph), starts)))
        boxes = stored.map_blocks(attrgetter("box"), meta=np.empty(0, object))
        stored, boxes = persist(stored, boxes)  # together, so no shard is spilled before it is read
        return stored, Boxes(partition, list(fetch(boxes)), self.settings.lp)

    def _loaded(self, graph: Graph) -> list[Ref]:
        starts = inputs.starts(self.points)
        targets = [None] * len(starts) if self.targets is None else graph.chunks(self.targets)
        chunks = zip(graph.chunks(self.points), targets, starts, strict=True)
        return [inline(_load, self.settings, *chunk) for chunk in chunks]


def _load(settings: Settings, chunk: Any, targets: Any, start: int) -> Rows:
    """Checked, and with periods wrapped."""
    with inputs.global_row_numbers(start):
        given = checks.table(chunk, "points")
        wrapped, _ = metric_class(settings)(settings, given[:0]).checked(given, "points")
    points = given if settings.boxsize is None else wrapped
    return Rows(np.arange(start, start + len(points)), points, targets)


def _scatter(partition: Partition, nodes: list[range], *parts: Rows) -> Scatter:
    rows = concatenate(parts)
    return Scatter.of(rows, partition.split_rows(rows.points, rows.ids, nodes))
