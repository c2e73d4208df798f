"""The compiled scan, for data on which a tree prunes too little."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from knear.engines import threads
from knear.engines.compiled import CollectorFor, CompiledEngine, batch_of
from knear.engines.layout import aligned
from knear.engines.protocol import Points, Request
from knear.engines.store import Store
from knear.engines.tree import TreeEngine
from knear.kernels import dots, scan
from knear.kernels.jit import Fixed
from knear.kernels.screens import HUGE, ROUNDING, Codes, DotScreen, FloatScreen, Screen
from knear.kernels.traversal import Batch
from knear.kernels.tree import LEAF, SPARE_ID
from knear.kernels.vector import LANES
from knear.metrics.lp import Euclidean, Lp, Power

TILE = 8 if dots.HAS_MANY_REGISTERS else 2
QUERIES_PER_BLOCK = 256
ENTRIES_PER_BLOCK = 1 << 22  # of all its shortlists
WORDS_PER_STEP = 1 << 27  # a few milliseconds, so that Ctrl-C gets through
WORDS_PER_THREAD = 1 << 21
FRAME_SAMPLE = 63


class ScanEngine(CompiledEngine):
    def __init__(self, store: Store, metric: Lp, workers: int | None) -> None:
        """`workers` code the points."""
        self._store, self._points = store, np.ascontiguousarray(store.points())
        super().__init__(store.size, store.dimensions, self._points.dtype, metric)
        self._centre, self._scales, self._unit = frame_for(self._points, metric)
        self._slots = _scattered_slots(self.size)
        self._ids = np.full(-(-self.size // LEAF) * LEAF, SPARE_ID, np.int32)
        self._ids[self._slots] = np.arange(self.size)
        *coarser, finest = screens_for(metric, self.dimensions)
        for screen in coarser:
            self._use(screen, workers)
            if self.survivors(10) < 60 + self.size / 400:
                return
        self._use(finest, workers)

    def survivors(self, k: int) -> float:
        """How many points are left to measure for a query like the stored points."""
        probes = self._points[:: -(-self.size // 8)].astype(np.float64)
        lists = self._shortlists(len(probes), k)
        for _ in self._screened(batch_of(Request(probes)), lists):
            pass
        held = lists.held[: len(probes)]
        return float(np.where(held == scan.OVERFLOWED, self.size, held).mean())

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        queries = len(request.queries)
        shares = min(queries * self.size * self.screen.words // WORDS_PER_THREAD, queries // TILE)
        thread_count = threads.useful(request.workers, shares)
        block = max(TILE, min(QUERIES_PER_BLOCK, ENTRIES_PER_BLOCK // self._capacity(k)))
        rooms = [self._shortlists(min(block, queries), k) for _ in range(thread_count)]

        def work(rows: slice) -> Iterator[object]:
            room = rooms.pop()  # used again, since fresh memory costs a page fault for each list
            yield from self._search_block(request, rows, collector_for, room)
            rooms.append(room)

        threads.run(work, threads.slabs(queries, block, thread_count), thread_count)

    def _search_block(
        self, request: Request, rows: slice, collector_for: CollectorFor, lists: scan.Shortlists
    ) -> Iterator[object]:
        part, collector = request.take(rows), collector_for(rows)
        batch = batch_of(part, None if part.exclude is None else part.exclude.clip(-1, self.size))
        yield from self._screened(batch, lists)
        held = lists.held[: len(batch.queries)]
        cells = int(held.clip(0).sum()) * self.dimensions
        for some in threads.slices(len(held), 16 * cells // WORDS_PER_STEP):
            arguments = self._points, self.size, self.metric, batch, lists, collector
            yield scan.measure(*arguments, some.start, some.stop)
        # Ties or a loose screen left too many. The tree prunes ties by id, in fixed memory.
        edges = np.flatnonzero(np.diff(held == scan.OVERFLOWED, prepend=False, append=False))
        for first, last in edges.reshape(-1, 2) + rows.start:
            run = slice(first, last)
            yield from self._tree.steps(request.take(run), collector_for(run))

    @cached_property
    def _tree(self) -> TreeEngine:
        return TreeEngine(self._store, self.metric, 1)

    def _use(self, screen: Screen, workers: int | None) -> None:
        self.screen = screen
        self._codes = _empty_codes(screen, self.size, LEAF)

        def work(rows: slice) -> None:
            self._encode(self._points[rows], self._slots[rows], self._codes, True)

        parts = threads.slices(self.size, self._points.size >> 19)
        threads.run(work, parts, threads.thread_count(workers))

    def _encode(self, rows: Points, slots: Any, codes: Codes, is_point: bool) -> None:
        frame = scan.Frame(
            self._centre, self._scales, np.zeros(-(-self.dimensions // LANES) * LANES)
        )
        scan.encode(self.screen, frame, rows, slots, codes, is_point)

    def _capacity(self, k: int) -> int:
        return min(4 * k + 160 + min(self.size // (64 if k else 8), 1 << 15), 2 * self.size)

    def _shortlists(self, queries: int, k: int) -> scan.Shortlists:
        tiled, capacity = -(-queries // TILE) * TILE, self._capacity(k)
        radii, (held, limits) = np.empty(tiled, np.float32), np.empty((2, tiled), np.int64)
        ids = np.empty((queries, capacity + 2 * LEAF), np.int32)
        lower, upper = np.empty((2, *ids.shape), np.float32)
        spare = np.empty(ids.shape[1], np.float32)
        return scan.Shortlists(k, capacity, radii, held, limits, ids, lower, upper, spare)

    def _screened(self, batch: Batch, room: scan.Shortlists) -> Iterator[object]:
        """Fill the shortlists, yielding now and then."""
        queries = len(batch.queries)
        codes = _empty_codes(self.screen, queries, Fixed(TILE))
        self._encode(batch.queries, np.arange(queries), codes._replace(lanes=TILE), False)
        lists = room._replace(held=room.held[: len(codes.steps)])
        lists.held[:queries], lists.held[queries:] = 0, scan.OVERFLOWED
        lists.radii[queries:] = -np.inf
        with np.errstate(over="ignore"):
            lists.radii[:queries] = batch.radii / self._unit * (1 + ROUNDING)
        lists.limits.fill(min(lists.k or lists.capacity, lists.capacity))
        words = len(lists.held) * self.size * self.screen.words
        for some in threads.slices(len(self._ids) // LEAF, words // WORDS_PER_STEP):
            arguments = self.screen, self._codes, self._ids, codes, batch, lists
            yield scan.screen_leaves(*arguments, some.start, some.stop)
        scan.thin_all(lists)


def screens_for(metric: Lp, dimensions: int) -> list[Screen]:
    """Those that can serve, fastest first."""
    if type(metric.norm) is Euclidean:
        widths = (8, 16) if dots.HAS_BYTE_DOTS else (16,)
        return [DotScreen(Fixed(bits), -(-dimensions * bits // 32)) for bits in widths]
    norm = metric.norm
    zero = np.float64(0) if type(norm) is Power else np.float32(0)
    least, most = np.finfo(zero).tiny * dimensions, np.finfo(zero).max / 2
    underflow, overflow = float(norm.finish(least)), min(float(norm.finish(most)), HUGE)
    rounding = ROUNDING + dimensions * 2.0**-23
    return [FloatScreen(norm, dimensions, zero, rounding, underflow, overflow)]


def frame_for(points: Points, metric: Lp) -> tuple[Any, Any, float]:
    """A centre, column scales, and the distance that is 1 under them. Outliers move none."""
    sample = points[:: -(-len(points) // FRAME_SAMPLE)].astype(np.float64)
    centre = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
    scales = metric.scales(points.shape[1])
    with np.errstate(over="ignore"):
        typical = np.sort((abs(sample - centre) * scales).max(axis=1))[len(sample) // 2]
    unit = float(np.clip(typical or 1, max(1e-100, scales.max() * 1e-300), 1e100))
    return centre, scales / unit, unit


def _scattered_slots(size: int) -> Any:
    """Leaves in a scrambled order: in sorted data each would beat all those before it."""
    leaves = -(-size // LEAF)
    stride = int(leaves * 0.618) + 1
    while math.gcd(stride, leaves) > 1:
        stride += 1
    firsts = np.arange(leaves) * stride % leaves * LEAF
    return (firsts[:, None] + np.arange(LEAF)).ravel()[:size]


def _empty_codes(screen: Screen, rows: int, lanes: int) -> Codes:
    groups = -(-rows // lanes)
    words, facts = (
        aligned((groups, screen.words, lanes), np.int32),
        aligned((3, groups * lanes), np.float32),
    )
    words.fill(0)
    facts.fill(0)
    steps, squares, errors = facts
    return Codes(words, lanes, steps, squares, errors, np.zeros(groups * lanes, np.int32))
