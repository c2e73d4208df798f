"""Turn a classifier's labels into codes, and its `class_weight` into a factor for each code."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

from knear.arrays import Floats
from knear.learn.weights import checked_class_weights

ClassRule = str | Mapping[Any, float] | None
ClassWeight = ClassRule | list[ClassRule]  # a list has one for each output


def encoded(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each label's place among them."""
    are_numbers = labels.dtype.kind in "iuf" and labels.size
    if are_numbers and labels.min() >= 0 and float(labels.max()) < 1 << 16:
        whole = labels.astype(np.intp, copy=False)
        if labels.dtype.kind != "f" or (whole == labels).all():
            present = np.bincount(whole) > 0  # counting beats `unique`'s sort
            return np.flatnonzero(present).astype(labels.dtype), (present.cumsum() - 1).take(whole)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        row = np.isfinite(labels).argmin()
        raise ValueError(f"y row {row} holds {labels[row]}, which is no label")
    objects = labels.tolist() if labels.dtype == object else None  # hashed far faster than sorted
    try:
        classes = np.unique(labels if objects is None else np.fromiter(set(objects), object))
    except TypeError as error:
        raise ValueError(f"y holds missing labels, or labels of mixed types: {error}") from None
    if labels.dtype.kind not in "biuSU":
        check_classification_targets(classes.repeat(2))  # it warns if most labels occur only once
    if objects is None:
        return classes, classes.searchsorted(labels)
    places = {label: place for place, label in enumerate(classes)}
    return classes, np.fromiter(map(places.__getitem__, objects), np.intp, len(objects))


def class_factors(rule: Any, classes: NDArray[Any], counts: NDArray[Any]) -> Floats:
    """Each class's weight. `compute_class_weight` would look up "07" and "7" alike, as 7."""
    if rule == "balanced":
        shares = np.count_nonzero(counts) * counts  # a class of weightless rows has no vote anyway
        return np.asarray(counts.sum() / np.where(shares > 0, shares, 1))
    if not isinstance(rule, Mapping | None):
        raise ValueError(f"class_weight must be 'balanced', a dict or None, not {rule!r}")
    given, labels = rule or {}, set(classes)
    # Weights for every class may include some that this fold of the data happens to lack.
    if (unknown := given.keys() - labels) and labels - given.keys():
        raise ValueError(f"class_weight names {unknown}, but the classes are {classes}")
    return checked_class_weights([given.get(label, 1) for label in classes])
