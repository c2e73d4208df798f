"""Choose among the compiled engines, from the work so far and how well a tree prunes on it."""

from functools import cached_property
from math import sqrt

import numpy as np

from knear.engines import costs
from knear.engines.compiled import CompiledEngine
from knear.engines.direct import DirectEngine
from knear.engines.layout import unsplit_tree
from knear.engines.scan import RADIUS_AS_K, ScanEngine, scan_cost
from knear.engines.sieve import screens_for
from knear.engines.small import MOST_QUERIES, SmallEngine, is_small
from knear.engines.store import Store
from knear.engines.tree import TreeEngine
from knear.kernels.tree import LEAF
from knear.metrics.lp import Lp, Power
from knear.search.protocol import Request

ALWAYS_PRUNES = 4  # dimensions
UNSPLIT_POINTS, UNSPLIT_DIMENSIONS = 128, 16
PROBES = 16
SAMPLE_STEP = 8


class Choice:
    """An engine is set up once it would have repaid that, over this call and earlier ones."""

    _tree: TreeEngine | None = None
    _scan: ScanEngine | None = None
    _direct: DirectEngine | None = None  # kept only if it is to stay, as it holds the rows
    _measured = 0.0  # the cost of the direct searches so far
    _scanned = 0.0  # and of the scans
    _forgone = 0.0  # what the engine that is not set up yet would have saved
    _awaits_scan = False  # the tree was last chosen only because the scan is not set up

    def __init__(self, store: Store, metric: Lp, algorithm: str) -> None:
        self._store, self._metric, self._algorithm = store, metric, algorithm
        self._leaves_read: dict[tuple[int, int, bool], float] = {}

    def engine_for(self, request: Request, k: int) -> CompiledEngine:
        """`k` is 0 for a radius search."""
        store, metric, queries = self._store, self._metric, len(request.queries)
        if self._algorithm != "auto":
            may_scan = self._algorithm == "scan" and metric.boxsize is None  # screens cannot wrap
            return self._the_scan(request) if may_scan else self._the_tree(request)
        if not (store.has_tree or self._scan) and self._is_too_soon_to_build(queries):
            return DirectEngine(store.points(), metric)
        if type(metric.norm) is Power:  # each power is dear, in a screen too, so pruning pays
            return self._the_tree(request)
        is_tiny = store.size <= UNSPLIT_POINTS and store.dimensions <= UNSPLIT_DIMENSIONS
        if not k and is_tiny and queries <= MOST_QUERIES:
            return self._unsplit_tree
        if metric.boxsize is None and store.dimensions > ALWAYS_PRUNES:
            return self._cheaper(request, k or RADIUS_AS_K)
        return self._the_tree(request)

    def for_small_calls(
        self, engine: CompiledEngine, request: Request, k: int
    ) -> SmallEngine | None:
        """A quicker form of the engine just chosen, if calls this small will always go to it."""
        if type(engine) is TreeEngine and not self._awaits_scan and is_small(engine, request, k):
            return SmallEngine(engine)
        return None

    def _is_too_soon_to_build(self, queries: int) -> bool:
        shape = self._store.size, self._store.dimensions
        self._measured += costs.direct(queries, *shape, type(self._metric.norm) is Power)
        return self._measured < min(costs.tree_setup(*shape), costs.scan_setup(*shape))

    def _cheaper(self, request: Request, k: int) -> CompiledEngine:
        store, queries = self._store, len(request.queries)
        shape = store.size, store.dimensions
        tree_setup = 0 if store.has_tree else max(costs.tree_setup(*shape) - self._forgone, 0)
        scan_setup = 0 if self._scan else max(costs.scan_setup(*shape) - self._forgone, 0)
        unpruned = queries * costs.tree_query(store.size / LEAF, k, *shape)
        if tree_setup + unpruned < costs.SCAN_CALL + scan_setup and unpruned < 4 * costs.SCAN_CALL:
            return self._the_tree(request)  # too little is at stake for a probe
        scan = scan_cost(screens_for(self._metric, store.dimensions)[0], queries, k, *shape)
        direct = costs.direct(queries, *shape) + queries * k * costs.KEEPING_A_NEIGHBOUR
        if is_direct := direct < scan:  # a screen would leave most of so few points
            scan, scan_setup = direct, 0
        is_hopeless = tree_setup > self._scanned + scan + scan_setup  # so not worth a probe either
        tree = scan if is_hopeless else queries * self._tree_cost(k, request.workers)
        if is_hopeless or tree + tree_setup >= scan + scan_setup:
            self._forgone += max(scan - tree, 0)
            self._scanned += scan
            return self._the_direct() if is_direct else self._the_scan(request)
        if not store.has_tree:
            self._the_tree(request)  # an estimate is on the hopeful side, so ask the real tree
            return self._cheaper(request, k)
        self._forgone += max(tree - scan, 0)
        self._awaits_scan = tree > scan
        return self._the_tree(request)

    def _tree_cost(self, k: int, workers: int | None) -> float:
        probed = 1 << (k - 1).bit_length()
        leaves = self._leaves(probed, workers) * sqrt(k / probed)
        return costs.tree_query(leaves, k, self._store.size, self._store.dimensions)

    def _leaves(self, k: int, workers: int | None) -> float:
        """How many a query reads. Until the tree is built, a throwaway tree gives an estimate.

        That tree holds a sample, until scans have taken so long that a full one costs little more.
        """
        store = self._store
        is_cheap = self._scanned > 5 * costs.tree_setup(store.size, store.dimensions)
        step = 1 if store.has_tree or is_cheap else SAMPLE_STEP
        key = k, step, store.has_tree
        if key not in self._leaves_read:
            if not store.has_tree:
                sample = store.points()[::step]
                store = Store(sample, *sample.shape)
            ids = np.linspace(0, store.size - 1, PROBES, dtype=np.int64)
            probes = Request(store.points(ids).astype(np.float64), exclude=ids)
            k = min(k, max(2, k // step), store.size)  # as far in the sample as k in the whole
            read = TreeEngine(store, self._metric, workers).leaves_read(probes, k)
            # Where the sample's tree prunes nothing, the leaves read grow with the points.
            self._leaves_read[key] = read * step ** (read / -(-store.size // LEAF)) ** 2
        return self._leaves_read[key]

    @cached_property
    def _unsplit_tree(self) -> TreeEngine:
        """Its leaves hold the points in id order. Reading so few is quicker than sorting a ball."""
        points = self._store.points()
        return TreeEngine(Store(unsplit_tree(points), *points.shape), self._metric, 1)

    def _the_direct(self) -> DirectEngine:
        self._direct = self._direct or DirectEngine(self._store.points(), self._metric)
        return self._direct

    def _the_tree(self, request: Request) -> TreeEngine:
        self._tree = self._tree or TreeEngine(self._store, self._metric, request.workers)
        return self._tree

    def _the_scan(self, request: Request) -> ScanEngine:
        with self._store.setting_up():
            self._scan = self._scan or ScanEngine(self._store, self._metric, request.workers)
        return self._scan
