"""Choose between the tree and the scan."""

from functools import cached_property

from knear.engines.compiled import CompiledEngine
from knear.engines.scan import ScanEngine
from knear.engines.store import Store
from knear.engines.tree import TreeEngine
from knear.metrics.lp import Lp


class Choice:
    def __init__(self, store: Store, metric: Lp, algorithm: str, thread_count: int) -> None:
        self._store, self._metric = store, metric
        self._algorithm, self._thread_count = algorithm, thread_count

    def engine_for(self, queries: int, k: int) -> CompiledEngine:
        if self._algorithm == "scan" and self._metric.boxsize is None:
            return self._scan
        return self._tree

    @cached_property
    def _scan(self) -> ScanEngine:
        return ScanEngine(self._store, self._metric, self._thread_count)

    @cached_property
    def _tree(self) -> TreeEngine:
        return TreeEngine(self._store, self._metric, self._thread_count)
