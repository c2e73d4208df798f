"""A model's file, and whether its parts fit together, which a checksum cannot tell.

docs/model-format.md gives the layout.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from knear import archive, learn
from knear.learn.distance import Curves, Embedding, Knots
from knear.tables import limits, spelling
from knear.tables.model.calibration import Calibration
from knear.tables.model.distances import Embedded, Scaled
from knear.tables.model.predictor import Predictor, Setting
from knear.tables.model.training_set import TrainingSet
from knear.tables.schema.cells import OTHER
from knear.tables.schema.dataset import Dataset
from knear.tables.schema.features import Feature, Kind, by_feature, feature_weights

_KIND, _VERSION = "model", 2
# Format 1 read two-digit years as 1969 to 2068. Without a span, no number is taken for a marker.
_SINCE_FORMAT_1: dict[str, Any] = {"missing": [], "span": [], "last_year": 2068, "centre": []}
_CURVES, _CURVE_PARTS = ("coordinates", "baseline"), ("columns", "heights", "outputs")
_MOST_HEIGHT = 1e30  # of a coordinate, which is a float32

Arrays = Mapping[str, NDArray[Any]]


class Saved(NamedTuple):
    predictor: Predictor
    columns: Sequence[str]  # all those of the training table
    has_header: bool
    labels: Sequence[object] | None = None  # the classes as a program gave them


def save(path: archive.FilePath, model: Saved) -> None:
    predictor, data = model.predictor, model.predictor.rows.data
    fitted = predictor.calibration._asdict()
    arrays = {"values": data.values, "targets": data.targets, "rows": data.rows}
    arrays |= {name: np.atleast_1d(part) for name, part in fitted.items()}
    optional = {"weights": predictor.rows.weights, "class_factors": predictor.class_factors}
    arrays |= {name: part for name, part in optional.items() if part is not None}
    arrays |= {
        "far_distance": np.array([predictor.far_distance]),
        "importances": predictor.importances,
    }
    if isinstance(predictor.distance, Embedded):
        knots, *curves = predictor.distance.embedding
        arrays["knots"] = knots.table
        for name, each in zip(_CURVES, curves, strict=True):
            arrays |= {f"{name}_{part}": getattr(each, part) for part in _CURVE_PARTS}
    header = {
        "setting": predictor.setting.as_json(),
        "features": [feature._asdict() for feature in data.features],
        "target": data.target._asdict(),
        "columns": model.columns,
        "has_header": model.has_header,
        "labels": model.labels,
    }
    archive.save(path, archive.Archive(_KIND, _VERSION, header, arrays))


def load(path: archive.FilePath, device: str) -> Saved:
    """A model of format 1 has no calibration or importances, and finds them when first asked."""
    _, version, header, arrays = archive.load(path, _KIND, _VERSION)
    with archive.refusing_damage(path):
        added = _SINCE_FORMAT_1 if version == 1 else {}
        target, *features = (Feature(**added | x) for x in [header["target"], *header["features"]])
        data = Dataset(features, target, arrays["values"], arrays["targets"], arrays["rows"])
        setting = Setting(**header["setting"] | {"p": float(header["setting"]["p"])})
        _check_data(data, header["columns"], *setting[:3])
        if (weights := arrays.get("weights")) is not None:
            is_sound = _is_table(weights, data.rows.shape) and (weights / weights.max() > 0).all()
            _require(is_sound and weights.max() > 0, "row weights")
        distance = (
            Embedded(features, _embedding(arrays, data.values.shape[1]))
            if "knots" in arrays
            else Scaled(features, setting.p)
        )
        predictor = Predictor(TrainingSet(data, weights), distance, setting, device=device)
        if version > 1:
            _restore_findings(predictor, arrays)
        if (labels := header.get("labels")) is not None:
            is_sound = isinstance(labels, list) and len(labels) == predictor.classes
            kinds = set(map(type, labels))
            _require(is_sound and len(kinds) == 1 and kinds <= {bool, int, float, str}, "labels")
        return Saved(predictor, header["columns"], header["has_header"], labels)


def _embedding(arrays: Arrays, columns: int) -> Embedding:
    table = arrays["knots"]
    _require(table.dtype == np.float64 and table.ndim == 2 and len(table) == columns, "knots")
    is_there = ~np.isnan(table)
    is_sound = is_there[:, 0].all() and not is_there[:, -1].any()
    is_ascending = (table[:, 1:] > table[:, :-1]) == is_there[:, 1:]
    _require(
        is_sound and is_ascending.all() and abs(table[is_there]).max() <= limits.NUMBER, "knots"
    )
    found = [Curves(*(arrays[f"{name}_{part}"] for part in _CURVE_PARTS)) for name in _CURVES]
    for curves, most in zip(found, (_MOST_HEIGHT, 1e3 * limits.NUMBER), strict=True):
        shape, steps = curves.columns.shape, np.diff(curves.outputs, prepend=-1)
        _require(
            curves.columns.dtype == curves.outputs.dtype == np.int64
            and curves.outputs.shape == shape
            and _is_table(curves.heights, (shape[0], table.shape[1]), most)
            and len(shape) == 1
            and ((curves.columns >= 0) & (curves.columns < columns)).all()
            and ((steps == 0) | (steps == 1)).all()
            and not curves.outputs[:1].any(),
            "curves",
        )
    _require(found[0].width > 0 and found[1].width <= 1, "curves")
    return Embedding(Knots(table), *found)


def _restore_findings(predictor: Predictor, arrays: Arrays) -> None:
    """What left-out rows showed, which cannot be found again without their groups or times."""
    smoothing, power, floor, errors = (arrays[name] for name in Calibration._fields)
    predictor.calibration = found = Calibration(
        smoothing.item(), power.item(), floor.item(), errors
    )
    predictor.class_factors = factors = arrays.get("class_factors")
    predictor.far_distance, predictor.importances = (
        arrays["far_distance"].item(),
        arrays["importances"],
    )
    _require(_is_table(predictor.importances, (len(predictor.rows.data.features),)), "importances")
    _require(
        predictor.far_distance > 0
        and 0 <= found.smoothing <= 1
        and 0 < found.power <= 10
        and 0 <= found.spread_floor < math.inf
        and (
            factors is None
            or (_is_table(factors, (predictor.classes,), 1e30) and factors.min() > 0)
        )
        and _is_table(errors, (errors.size,))
        and (np.diff(errors, prepend=0) >= 0).all(),
        "calibration figures",
    )


def _is_table(array: NDArray[Any], shape: tuple[int, ...], most: float = 1e308) -> bool:
    return array.dtype == np.float64 and array.shape == shape and bool((abs(array) <= most).all())


def _check_data(data: Dataset, columns: Sequence[str], k: int, p: float, weights: str) -> None:
    _require(_are_texts(columns), "column names")
    size, classes = len(data.rows), len(data.target.categories)
    _require(type(k) is int and 1 <= k <= size and p >= 1, "k and p")
    _require(weights in learn.WEIGHTINGS, "weights")
    _require(data.rows.shape == data.targets.shape == (size,), "rows")
    width = sum(feature.size for feature in data.features)
    _require(data.values.shape == (size, width) and data.features, "features")
    kinds = [array.dtype.name for array in (data.values, data.targets, data.rows)]
    _require(kinds == ["float64", "int64" if classes else "float64", "int64"], "arrays")
    _require(_fits(data.target, data.targets) and np.isfinite(data.targets).all(), "targets")
    _require(not classes or data.targets.min() >= 0, "classes")
    for feature, values in by_feature(data.features, data.values):
        is_sound = _fits(feature, values) and len(feature.categories) <= limits.CATEGORIES
        _require(is_sound, f"values of {feature.name!r}")
    known = set(columns)
    names = {feature.name.strip() for feature in data.features if feature.name in known}
    _require(len(names) == len(data.features), "feature names")
    feature_weights(data.features, p)


def _fits(feature: Feature, values: Any) -> bool:
    least, most = (extreme.reduce(values, None, initial=0) for extreme in (np.fmin, np.fmax))
    if feature.kind == "date":  # each must be a day of the calendar, or this raises
        for days in least, most, feature.fill:
            spelling.date_text(days)
    return bool(
        _are_texts([feature.name, feature.unit, feature.date_order])
        and _are_texts(feature.categories)
        and _are_texts(feature.missing)
        and _are_numbers(feature.centre)
        and _are_numbers(feature.span)
        and len(feature.span) in (0, 2)
        and type(feature.last_year) is int
        and (feature.kind != "date" or 100 <= feature.last_year <= 9999)
        and feature.kind in get_args(Kind)
        and (feature.kind == "category") == bool(feature.categories)
        and (feature.kind == "vector") == bool(feature.centre)
        and type(feature.fill) is type(feature.scale) is float
        and 0 < feature.scale < math.inf
        and max(abs(feature.fill), -least, most) <= limits.NUMBER * min(1, feature.magnitude)
        and (feature.kind != "category" or (least >= OTHER and most < feature.width))
    )


def _are_texts(texts: Any) -> bool:
    return isinstance(texts, list) and all(isinstance(text, str) for text in texts)


def _are_numbers(numbers: Any) -> bool:
    are_floats = isinstance(numbers, list) and all(type(each) is float for each in numbers)
    return are_floats and all(abs(each) <= limits.NUMBER for each in numbers)


def _require(condition: Any, part: str) -> None:
    if not condition:
        raise ValueError(f"its {part} are invalid")
