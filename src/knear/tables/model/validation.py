"""Whether the parts of a loaded model fit together, which a checksum cannot tell."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from knear.tables import limits, spelling
from knear.tables.schema.dataset import Dataset
from knear.tables.schema.features import OTHER, Feature, feature_weights


def check_model(data: Dataset, columns: Sequence[str], k: int, p: float, weights: str) -> None:
    _require(_are_texts(columns), "column names")
    size, classes = len(data.rows), len(data.target.categories)
    _require(type(k) is int and 1 <= k <= size and p >= 1, "k and p")
    _require(weights in ("uniform", "distance"), "weights")
    _require(data.rows.shape == data.targets.shape == (size,), "rows")
    _require(data.values.shape == (size, len(data.features)) and data.features, "features")
    kinds = [array.dtype.name for array in (data.values, data.targets, data.rows)]
    _require(kinds == ["float64", "int64" if classes else "float64", "int64"], "arrays")
    _require(_fits(data.target, data.targets) and np.isfinite(data.targets).all(), "targets")
    _require(not classes or data.targets.min() >= 0, "classes")
    for feature, values in zip(data.features, data.values.T, strict=True):
        is_sound = _fits(feature, values) and len(feature.categories) <= limits.CATEGORIES
        _require(is_sound, f"values of {feature.name!r}")
    known = set(columns)
    names = {feature.name.strip() for feature in data.features if feature.name in known}
    _require(len(names) == len(data.features), "feature names")
    feature_weights(data.features, p)


def _fits(feature: Feature, values: Any) -> bool:
    least, most = (extreme.reduce(values, initial=0) for extreme in (np.fmin, np.fmax))
    if feature.kind == "date":  # each must be a day of the calendar, or this raises
        for days in least, most, feature.fill:
            spelling.date_text(days)
    return bool(
        _are_texts([feature.name, feature.unit, feature.date_order])
        and _are_texts(feature.categories)
        and feature.kind in (["category"] if feature.categories else ["number", "date"])
        and type(feature.fill) is type(feature.scale) is float
        and 0 < feature.scale < math.inf
        and max(abs(feature.fill), -least, most) <= limits.NUMBER * min(1, feature.magnitude)
        and (feature.kind != "category" or (least >= OTHER and most < feature.width))
    )


def _are_texts(texts: Any) -> bool:
    return isinstance(texts, list) and all(isinstance(text, str) for text in texts)


def _require(condition: Any, part: str) -> None:
    if not condition:
        raise ValueError(f"its {part} are invalid")
