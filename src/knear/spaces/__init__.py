"""A space joins a metric to the input it accepts and to the engine that searches it."""

from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol

from numpy.typing import NDArray

from knear import checks
from knear.search.protocol import Engine
from knear.settings import Settings
from knear.spaces.dense import DenseSpace
from knear.spaces.lp import LpSpace

Arrays = Mapping[str, NDArray[Any]]


class Space(Protocol):
    @property
    def engine(self) -> Engine:
        """Holds the points."""

    def route(self, queries: Any) -> tuple[Engine, Any]:
        """Check a caller's queries. Returns the engine for them, and them in its form."""

    def with_p(self, settings: Settings) -> "Space":
        """The same points under the p of these settings."""

    def arrays(self) -> Arrays:
        """All that `restore` needs besides the settings and the shape."""


def checked_points(points: Any, device: str) -> Any:
    if device == "cuda":
        return _cuda().checked_points(points)
    if not checks.is_sparse(points):
        return checks.table(points, "points")
    checks.check_shape(points.shape, "points")
    return points


def build(points: Any, settings: Settings) -> Space:
    """Copies `points`, which come from `checked_points`."""
    builder = _cuda().CudaSpace.build if settings.device == "cuda" else by_metric
    return builder(points, settings)


def by_metric(points: Any, settings: Settings) -> Space:
    if checks.is_sparse(points):
        from knear.spaces.sparse import SparseSpace

        return SparseSpace(points, settings)
    if is_lp(settings):
        return LpSpace.build(points, settings)
    return DenseSpace(points.copy(), settings)


def restore(arrays: Arrays, settings: Settings, shape: tuple[int, int]) -> Space:
    """Uses dense arrays in place. Raises ValueError unless they are safe to search."""
    if settings.device == "cuda":
        points = restore(arrays, settings._replace(device="cpu"), shape).engine.points()
        return build(checked_points(points, "cuda"), settings)
    if "indptr" in arrays:
        from knear.spaces.sparse import SparseSpace

        return SparseSpace.restore(arrays, settings, shape)
    if is_lp(settings):
        return LpSpace.restore(arrays, settings, shape)
    if arrays["points"].shape != shape:
        raise ValueError(f"its points do not have shape {shape}")
    return DenseSpace(checks.table(arrays["points"], "points"), settings)


def is_lp(settings: Settings) -> bool:
    return settings.metric == "minkowski" and not settings.is_pairwise


def _cuda() -> ModuleType:
    import_module("knear.engines.gpu")  # first, to say what to install if PyTorch is missing
    return import_module("knear.spaces.cuda")
