"""An index as a JSON header and plain arrays, for files and pickles alike."""

from typing import Any

import numpy as np

from knear import checks, spaces
from knear.archive import Archive
from knear.frames import Names
from knear.settings import Settings, checked

KIND, VERSION = "index", 1


def taken(
    space: spaces.Space, settings: Settings, shape: tuple[int, int], names: Names | None
) -> Archive:
    """Numbers go into arrays, because JSON has no infinity."""
    numbers = {"p": settings.p, "feature_weights": settings.weights, "boxsize": settings.boxsize}
    header: dict[str, Any] = {
        "shape": shape,
        "metric": settings.metric,
        "algorithm": settings.algorithm,
        "columns": names,
    }
    if callable(settings.metric):
        header["metric_params"] = settings.params
    else:
        numbers |= {f"metric_params.{key}": value for key, value in settings.params.items()}
    arrays = {name: np.asarray(value) for name, value in numbers.items() if value is not None}
    arrays |= {f"space.{name}": array for name, array in space.arrays().items()}
    return Archive(KIND, VERSION, header, arrays)


def restored(
    snapshot: Archive, device: str, workers: int | None
) -> tuple[spaces.Space, Settings, tuple[int, int], Names | None]:
    header, arrays = snapshot.header, snapshot.arrays
    size, columns = map(int, header["shape"])
    checks.check_shape((size, columns), "points")
    params = {key: value[()] for key, value in _group(snapshot, "metric_params.").items()}
    for name in "feature_weights", "boxsize":  # or one number would be repeated for each column
        if name in arrays and arrays[name].shape != (columns,):
            raise ValueError(f"its {name} do not have one entry per column")
    given = Settings(
        header["metric"],
        float(arrays["p"]),
        arrays.get("feature_weights"),
        arrays.get("boxsize"),
        header.get("metric_params", params),
        header["algorithm"],
        device,
        workers,
    )
    settings = checked(given, np.empty((0, columns)))
    space = spaces.restore(_group(snapshot, "space."), settings, (size, columns))
    return space, settings, (size, columns), tuple(map(str, header.get("columns") or ())) or None


def _group(snapshot: Archive, prefix: str) -> dict[str, Any]:
    items = snapshot.arrays.items()
    return {name.removeprefix(prefix): array for name, array in items if name.startswith(prefix)}
