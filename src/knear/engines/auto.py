"""Pick the engine for Lp searches on the processor."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear.engines.plain import PlainEngine
from knear.engines.protocol import Points
from knear.metrics.lp import Lp

ALGORITHMS = ("auto", "tree", "scan", "plain")


class AutoEngine(PlainEngine):
    @classmethod
    def build(cls, points: Points, metric: Lp, algorithm: str, workers: int | None) -> "AutoEngine":
        """Copies `points`: (n, d), finite, float32 or float64, in any memory order."""
        return cls(np.array(points, order="F"), metric)

    def with_metric(self, metric: Lp) -> "AutoEngine":
        return AutoEngine(self._points, metric)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """All that `restore` needs besides its other arguments."""
        return {"points": self._points}

    @classmethod
    def restore(
        cls, arrays: Mapping[str, NDArray[Any]], metric: Lp, algorithm: str, workers: int | None
    ) -> "AutoEngine":
        """Uses `arrays` in place. Raises ValueError unless they are safe to search."""
        return cls(arrays["points"], metric)
