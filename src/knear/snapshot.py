"""An index as a JSON header and plain arrays, for files and pickles alike."""

from typing import Any

import numpy as np

from knear import checks
from knear.archive import Archive
from knear.frames import Names
from knear.labels import Labels
from knear.search.groups import Groups
from knear.search.searcher import Searcher, searcher_class
from knear.search.store import PointStore
from knear.settings import Settings, checked, metric_class

KIND, VERSION = "index", 2  # only an index with groups needs format 2


def to_archive(searcher: Searcher, names: Names | None, labels: Labels | None = None) -> Archive:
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
    if groups := searcher.store.groups:
        header["labels"], arrays["groups"] = labels, groups.numbers.astype(np.int32)
    return Archive(KIND, VERSION if groups else 1, header, arrays)


def labels_of(saved: Archive) -> Labels | None:
    """A pickle holds them as they are, and a file as JSON."""
    if saved.version < 2:
        return None
    labels = saved.header["labels"]
    return labels if isinstance(labels, Labels) else Labels.from_json(labels)


def from_archive(
    saved: Archive, device: str, workers: int | None, labels: Labels | None = None
) -> tuple[Searcher, Names | None]:
    """Uses dense arrays in place. Raises ValueError unless they are safe to search."""
    header, arrays = saved.header, saved.arrays
    size, columns = map(int, header["shape"])
    checks.check_shape(shape := (size, columns), "points")
    params = {key: value[()] for key, value in _under(saved, "metric_params.").items()}
    per_column = arrays.get("feature_weights"), arrays.get("boxsize")
    # Else one number would be repeated for each column.
    if any(array is not None and array.shape != (columns,) for array in per_column):
        raise ValueError("its weights or periods do not have one entry per column")
    options = header.get("metric_params", params), header["algorithm"], device, workers
    given = Settings._make([header["metric"], float(arrays["p"]), *per_column, *options])
    groups = None if labels is None else _groups(arrays["groups"], len(labels), size)
    settings = checked(given, np.empty((0, columns)))
    searcher = _searcher(_under(saved, "space."), settings, shape, groups)
    return searcher, tuple(map(str, header.get("columns") or ())) or None


def _groups(numbers: Any, count: int, size: int) -> Groups:
    is_sound = numbers.dtype == np.int32 and numbers.shape == (size,) and count <= size
    if not (is_sound and ((numbers >= 0) & (numbers < count)).all()):
        raise ValueError("its groups do not match its points and labels")
    return Groups(numbers.astype(np.int64), count)


def _searcher(
    arrays: dict[str, Any], settings: Settings, shape: tuple[int, int], groups: Groups | None
) -> Searcher:
    if "leaves" in arrays:
        from knear.search.tree.building import restored_tree  # and so Numba

        tree, extent = restored_tree(
            groups, *(arrays[name] for name in ("leaves", "ids", "splits", "axes"))
        )
        store = PointStore(no_points := np.empty((0, tree.dimensions)))
        store.keep_tree(tree)
        if settings.device == "cpu" and (tree.size, tree.dimensions) == shape:
            metric = metric_class(settings)(settings, no_points)
            return Searcher(store, metric, extent).set_up(groups=groups)
        points = store.points()
    elif "indptr" in arrays:
        from scipy.sparse import csr_array

        if (np.diff(arrays["indptr"].astype(np.int64)) < 0).any():  # SciPy skips this if nnz is 0
            raise ValueError("its row offsets decrease")
        points = csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape)
    else:
        points = arrays["points"]
    kind = searcher_class(points, settings.device)
    if (table := kind.table(points)).shape != shape:
        raise ValueError(f"its points do not have shape {shape}")
    return kind.build(table, settings, False, groups)


def _under(saved: Archive, prefix: str) -> dict[str, Any]:
    items = saved.arrays.items()
    return {name.removeprefix(prefix): array for name, array in items if name.startswith(prefix)}
