"""The options of an index, checked and reduced to one spelling, and the metric that they name."""

from collections.abc import Mapping
from typing import Any

from knear import checks
from knear.arrays import Points
from knear.frames import Names, by_name
from knear.metrics.base import METRICS as METRICS
from knear.metrics.base import Metric
from knear.metrics.base import Settings as Settings
from knear.metrics.library import Function

ALGORITHMS = ("auto", "tree", "scan", "plain", "pairwise")
DEVICES = ("cpu", "cuda")
_ARGUMENTS = {"weights": "feature_weights", "params": "metric_params"}  # where the names differ


def checked(given: Settings, points: Points, names: Names | None = None) -> Settings:
    """`given` holds a caller's raw arguments. Labelled ones are put in the order of `names`."""
    metric, p, weights, boxsize, params, algorithm, device, workers = given
    checks.choice(algorithm, "algorithm", ALGORITHMS)
    checks.choice(device, "device", DEVICES)
    if params is not None and not isinstance(params, Mapping):
        raise ValueError(f"metric_params must be a dict or None, not {params!r}")
    params = dict(params) if params else {}
    if not callable(metric):
        checks.choice(metric, "metric", METRICS)
        for key, value in params.items():
            if key not in METRICS[metric][1]:
                unknown = params.keys() - METRICS[metric][1]
                raise ValueError(f"metric_params holds {unknown}, which {metric!r} does not take")
            params[key] = by_name(value, names, key, is_square=True)
    weights, boxsize = (
        by_name(weights, names, "feature_weights"),
        by_name(boxsize, names, "boxsize"),
    )
    given = Settings(
        metric, p, weights, boxsize, params, algorithm, device, checks.workers(workers)
    )
    return metric_class(given).completed(given, points)


def options_of(settings: Settings) -> dict[str, Any]:
    """The arguments for an `Index` with these settings."""
    return {_ARGUMENTS.get(name, name): value for name, value in settings._asdict().items()}


def metric_class(settings: Settings) -> type[Metric]:
    return Function if callable(settings.metric) else METRICS[settings.metric][0]
