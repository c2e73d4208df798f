"""Choose between the tree and the scan, from how well a tree prunes on these very points.

The costs are nanoseconds, fitted on a Zen 5 core. Only their ratios matter.
"""

from functools import cached_property
from math import log1p, sqrt
from typing import Any

import numpy as np

from knear.engines import single
from knear.engines.compiled import CompiledEngine
from knear.engines.protocol import Request
from knear.engines.scan import TILE, ScanEngine, screens_for
from knear.engines.store import Store
from knear.engines.tree import TreeEngine
from knear.kernels.dots import HAS_MANY_REGISTERS
from knear.kernels.screens import DotScreen
from knear.kernels.tree import LEAF
from knear.metrics.lp import Lp, Power

ALWAYS_PRUNES = 4  # dimensions
PROBES = 16
SAMPLE_STEP = 8
RADIUS_AS_K = 16


class Choice:
    def __init__(self, store: Store, metric: Lp, algorithm: str, thread_count: int) -> None:
        self._store, self._metric, self._thread_count = store, metric, thread_count
        # Screens cannot wrap, and other powers cost a screen as much as they cost the tree.
        pointless = store.dimensions <= ALWAYS_PRUNES or type(metric.norm) is Power
        if metric.boxsize is not None or (algorithm == "auto" and pointless):
            algorithm = "tree"
        self._algorithm = algorithm
        self._leaves_read: dict[tuple[int, int, bool], float] = {}
        self._tree_setup = 5 * store.size * store.dimensions
        self._scan_setup = 3e5 + store.size * (45 + store.dimensions)
        self._scanned = 0.0
        self._forgone = 0.0  # what the engine that is not built yet would have saved so far

    def engine_for(self, queries: int, k: int) -> CompiledEngine:
        if self._algorithm == "auto":
            return self._cheaper(queries, k or RADIUS_AS_K)
        return self._tree if self._algorithm == "tree" else self._scan

    @staticmethod
    def prepared(engine: CompiledEngine, method: str, *arguments: Any) -> Any:
        """The method for one query a call, if this engine has such a form."""
        return getattr(single, method)(engine, *arguments) if type(engine) is TreeEngine else None

    def _cheaper(self, queries: int, k: int) -> CompiledEngine:
        """An engine is set up once it would have repaid that, over this call and earlier ones."""
        store = self._store
        scan = self._scan_cost(queries, k)
        tree_setup = 0 if store.has_tree else max(self._tree_setup - self._forgone, 0)
        scan_setup = 0 if "_scan" in vars(self) else max(self._scan_setup - self._forgone, 0)
        is_hopeless = tree_setup > self._scanned + scan + scan_setup  # so not worth a probe
        tree = scan if is_hopeless else queries * self._tree_cost(k)
        if is_hopeless or tree + tree_setup >= scan + scan_setup:
            self._forgone += max(scan - tree, 0)
            self._scanned += scan
            return self._scan
        if not store.has_tree:
            _ = self._tree  # an estimate is on the hopeful side, so ask the real tree
            return self._cheaper(queries, k)
        self._forgone += max(tree - scan, 0)
        return self._tree

    def _tree_cost(self, k: int) -> float:
        size, dimensions = self._store.size, self._store.dimensions
        beyond_cache = min(1, max(0, size * dimensions - 1e6) / 1.2e7)
        per_leaf = 30 + 1.6 * dimensions + beyond_cache * (170 + 0.8 * dimensions)
        probed = 1 << (k - 1).bit_length()
        return self._leaves(probed) * sqrt(k / probed) * per_leaf + 15 * k

    def _scan_cost(self, queries: int, k: int) -> float:
        size, dimensions = self._store.size, self._store.dimensions
        screen = screens_for(self._metric, dimensions)[0]
        per_leaf = 2 + screen.words * (0.33 if isinstance(screen, DotScreen) else 0.5)
        per_leaf *= 1 if HAS_MANY_REGISTERS else 2
        per_query = 700 + (k + 3) * (15 * log1p(size / k) + 0.3 * dimensions)
        return 5e4 + max(queries, TILE) * size / LEAF * per_leaf + queries * per_query

    def _leaves(self, k: int) -> float:
        """How many a query reads. Until the tree is built, a throwaway tree gives an estimate.

        That tree holds a sample, until scans have taken so long that a full one costs little more.
        """
        store = self._store
        step = 1 if store.has_tree or self._scanned > 5 * self._tree_setup else SAMPLE_STEP
        key = k, step, store.has_tree
        if key not in self._leaves_read:
            if not store.has_tree:
                sample = store.points()[::step]
                store = Store(sample, *sample.shape)
            ids = np.linspace(0, store.size - 1, PROBES, dtype=np.int64)
            probes = Request(store.points(ids).astype(np.float64), exclude=ids)
            tree = TreeEngine(store, self._metric, self._thread_count)
            k = min(k, max(2, k // step), store.size)  # as far in the sample as k in the whole
            self._leaves_read[key] = tree.leaves_read(probes, k)
        return self._leaves_read[key]

    @cached_property
    def _tree(self) -> TreeEngine:
        return TreeEngine(self._store, self._metric, self._thread_count)

    @cached_property
    def _scan(self) -> ScanEngine:
        return ScanEngine(self._store, self._metric, self._thread_count)
