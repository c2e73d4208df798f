"""An index as a JSON header and plain arrays, for files and pickles alike."""

from typing import Any

import numpy as np

from knear import checks
from knear.archive import Archive
from knear.frames import Names
from knear.search.searcher import Searcher, searcher_class
from knear.search.store import PointStore
from knear.settings import Settings, checked, metric_class

KIND, VERSION = "index", 1


def to_archive(searcher: Searcher, names: Names | None) -> Archive:
    """Numbers go into arrays, because JSON has no infinity."""
    metric, p, weights, boxsize, params, algorithm, _, _ = searcher.metric.settings
    shape = searcher.store.size, searcher.store.dimensions
    header: dict[str, Any] = {
        "shape": shape,
        "metric": metric,
        "algorithm": algorithm,
        "columns": names,
    }
    numbers = {"p": p, "feature_weights": weights, "boxsize": boxsize}
    numbers["space.extent"] = np.array(searcher.extent)
    if callable(metric):
        header["metric_params"] = params
    else:
        numbers |= {f"metric_params.{key}": value for key, value in params.items()}
    arrays = {name: np.asarray(value) for name, value in numbers.items() if value is not None}
    arrays |= {f"space.{name}": array for name, array in searcher.store.arrays().items()}
    return Archive(KIND, VERSION, header, arrays)


def from_archive(saved: Archive, device: str, workers: int | None) -> tuple[Searcher, Names | None]:
    """Uses dense arrays in place. Raises ValueError unless they are safe to search."""
    header, arrays = saved.header, saved.arrays
    size, columns = map(int, header["shape"])
    checks.check_shape(shape := (size, columns), "points")
    params = {key: value[()] for key, value in _group(saved, "metric_params.").items()}
    per_column = arrays.get("feature_weights"), arrays.get("boxsize")
    # Else one number would be repeated for each column.
    if any(array is not None and array.shape != (columns,) for array in per_column):
        raise ValueError("its weights or periods do not have one entry per column")
    options = header.get("metric_params", params), header["algorithm"], device, workers
    given = Settings._make([header["metric"], float(arrays["p"]), *per_column, *options])
    searcher = _searcher(_group(saved, "space."), checked(given, np.empty((0, columns))), shape)
    if (searcher.store.size, searcher.store.dimensions) != shape:
        raise ValueError(f"its points do not have shape {shape}")
    return searcher, tuple(map(str, header.get("columns") or ())) or None


def _searcher(arrays: dict[str, Any], settings: Settings, shape: tuple[int, int]) -> Searcher:
    if "leaves" in arrays:
        from knear.search.tree.building import restored_tree  # and so Numba

        tree, extent = restored_tree(
            *(arrays[name] for name in ("leaves", "ids", "splits", "axes"))
        )
        store = PointStore(no_points := np.empty((0, tree.dimensions)))
        store.keep_tree(tree)
        if settings.device == "cpu" and tree.dimensions == shape[1]:
            return Searcher(store, metric_class(settings)(settings, no_points), extent).set_up()
        points = store.points()
    elif "indptr" in arrays:
        from scipy.sparse import csr_array

        if (np.diff(arrays["indptr"].astype(np.int64)) < 0).any():  # SciPy skips this if nnz is 0
            raise ValueError("its row offsets decrease")
        points = csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape)
    else:
        points = arrays["points"]
    kind = searcher_class(points, settings.device)
    return kind.build(kind.table(points), settings, copy=False)


def _group(saved: Archive, prefix: str) -> dict[str, Any]:
    items = saved.arrays.items()
    return {name.removeprefix(prefix): array for name, array in items if name.startswith(prefix)}
