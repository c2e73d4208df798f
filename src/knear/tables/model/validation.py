"""Whether the parts of a loaded model fit together, which a checksum cannot tell."""

import math
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from knear.tables import limits, spelling
from knear.tables.schema.cells import OTHER
from knear.tables.schema.dataset import Dataset
from knear.tables.schema.features import Feature, Kind, by_feature, feature_weights


def check_model(data: Dataset, columns: Sequence[str], k: int, p: float, weights: str) -> None:
    _require(_are_texts(columns), "column names")
    size, classes = len(data.rows), len(data.target.categories)
    _require(type(k) is int and 1 <= k <= size and p >= 1, "k and p")
    _require(weights in ("uniform", "distance"), "weights")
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
