"""The compiled scan, for data on which a tree prunes too little."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from knear.engines import threads
from knear.engines.compiled import NO_EXCLUSIONS, NO_MASK, CollectorFor, CompiledEngine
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
from knear.metrics.lp import Lp, Power

TILE = 8 if dots.HAS_MANY_REGISTERS else 2
QUERIES_PER_BLOCK = 256
WORDS_PER_STEP = 1 << 28  # some tens of milliseconds, so Ctrl-C gets through
WORDS_PER_THREAD = 1 << 21


class ScanEngine(CompiledEngine):
    def __init__(self, store: Store, metric: Lp, thread_count: int) -> None:
        super().__init__(store.size, store.dimensions, metric, thread_count)
        self._store, self._points = store, np.ascontiguousarray(store.points())
        self._centre, self._scales, self._unit = _frame(self._points, metric)
        self._slots = _scattered_slots(self.size)
        self._ids = np.full(-(-self.size // LEAF) * LEAF, SPARE_ID, np.int32)
        self._ids[self._slots] = np.arange(self.size)
        *coarser, finest = _screens(self.metric, self.dimensions, self.is_euclidean)
        for screen in coarser:
            self._use(screen)
            if self.survivors(10) < 100 + self.size / 400:
                return
        self._use(finest)

    def survivors(self, k: int) -> float:
        """How many points are left to measure for a query like the stored points."""
        probes = self._points[:: -(-self.size // 8)].astype(np.float64)
        lists = self._shortlists(len(probes), k)
        for _ in self._screen_all(self._batch(Request(probes)), lists):
            pass
        held = lists.held[: len(probes)]
        return float(np.where(held == scan.OVERFLOWED, self.size, held).mean())

    def search(self, request: Request, collector_for: CollectorFor, k: int) -> None:
        def work(rows: slice) -> Iterator[object]:
            part = request.take(rows)
            queries, batch = len(part.queries), self._batch(part)
            lists, collector = self._shortlists(queries, k), collector_for(rows)
            yield from self._screen_all(batch, lists)
            cells = int(lists.held.clip(0).sum()) * self.dimensions
            for some in threads.slices(queries, 16 * cells // WORDS_PER_STEP):
                arguments = self._points, self.size, self.metric, batch, lists, collector
                yield scan.measure(*arguments, some.start, some.stop)
            # Ties or a loose screen left too many. The tree prunes ties by id, in fixed memory.
            for row in np.flatnonzero(lists.held[:queries] == scan.OVERFLOWED) + rows.start:
                one = slice(row, row + 1)
                tree = TreeEngine(self._store, self.metric, 1)
                yield from tree.steps(request.take(one), collector_for(one))

        queries = len(request.queries)
        useful = min(queries * self.size * self.screen.words // WORDS_PER_THREAD, queries // TILE)
        thread_count = max(1, min(self.thread_count, useful))
        block = max(TILE, min(QUERIES_PER_BLOCK, (1 << 23) // self._capacity(k)))
        rounds = -(-queries // (thread_count * block))
        threads.run(work, threads.slices(queries, rounds * thread_count), thread_count)

    def _use(self, screen: Screen) -> None:
        self.screen = screen
        self._codes = _empty_codes(screen, self.size, LEAF)

        def work(rows: slice) -> None:
            self._encode(self._points[rows], self._slots[rows], self._codes, True)

        parts = threads.slices(self.size, self._points.size >> 19)
        threads.run(work, parts, self.thread_count)

    def _encode(self, rows: Points, slots: Any, codes: Codes, is_point: bool) -> None:
        frame = scan.Frame(
            self._centre, self._scales, np.zeros(-(-self.dimensions // LANES) * LANES)
        )
        scan.encode(self.screen, frame, rows, slots, codes, is_point)

    def _batch(self, request: Request) -> Batch:
        queries, radius, mask, exclude = request
        return Batch(
            queries,
            np.array(radius, np.float64, ndmin=1),
            NO_MASK if mask is None else mask,
            NO_EXCLUSIONS if exclude is None else exclude.clip(-1, self.size),
        )

    def _capacity(self, k: int) -> int:
        return min(4 * k + 256 + min(self.size // 8, 1 << 15), 2 * self.size)

    def _shortlists(self, queries: int, k: int) -> scan.Shortlists:
        tiled, capacity = -(-queries // TILE) * TILE, self._capacity(k)
        held = np.full(tiled, scan.OVERFLOWED)
        held[:queries] = 0
        limits = np.full(tiled, min(k or capacity, capacity))
        shape = (queries, capacity + 2 * LEAF)
        lower, upper = np.empty(shape, np.float32), np.empty(shape, np.float32)
        radii, spare = np.full(tiled, -np.inf, np.float32), np.empty(shape[1], np.float32)
        ids = np.empty(shape, np.int32)
        return scan.Shortlists(k, capacity, radii, held, limits, ids, lower, upper, spare)

    def _screen_all(self, batch: Batch, lists: scan.Shortlists) -> Iterator[object]:
        queries = len(batch.queries)
        codes = _empty_codes(self.screen, queries, Fixed(TILE))
        self._encode(batch.queries, np.arange(queries), codes._replace(lanes=TILE), False)
        with np.errstate(over="ignore"):
            lists.radii[:queries] = batch.radii / self._unit * (1 + ROUNDING)
        leaves = len(self._ids) // LEAF
        words = len(lists.held) * self.size * self.screen.words
        for some in threads.slices(leaves, words // WORDS_PER_STEP):
            arguments = self.screen, self._codes, self._ids, codes, batch, lists
            yield scan.screen_leaves(*arguments, some.start, some.stop)
        scan.thin_all(lists)


def _screens(metric: Lp, dimensions: int, is_euclidean: bool) -> list[Screen]:
    """Those that can serve, fastest first."""
    if is_euclidean:
        widths = (8, 16) if dots.HAS_BYTE_DOTS else (16,)
        return [DotScreen(Fixed(bits), -(-dimensions * bits // 32)) for bits in widths]
    norm = metric.norm
    zero = np.float64(0) if type(norm) is Power else np.float32(0)
    least, most = np.finfo(zero).tiny * dimensions, np.finfo(zero).max / 2
    underflow, overflow = float(norm.finish(least)), min(float(norm.finish(most)), HUGE)
    rounding = ROUNDING + dimensions * 2.0**-23
    return [FloatScreen(norm, dimensions, zero, rounding, underflow, overflow)]


def _frame(points: Points, metric: Lp) -> tuple[Any, Any, float]:
    """A centre, column scales, and the distance that is 1 under them. Outliers move none."""
    sample = points[:: -(-len(points) // 63)].astype(np.float64)
    centre = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
    scales = metric.scales(points.shape[1])
    with np.errstate(over="ignore"):
        typical = np.sort((abs(sample - centre) * scales).max(axis=1))[len(sample) // 2]
    unit = float(np.clip(typical or 1, 1e-100, 1e100))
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
    return Codes(words, lanes, *facts, np.zeros(groups * lanes, np.int32))
