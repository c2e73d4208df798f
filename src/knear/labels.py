"""The labels of groups, and the numbers that stand for them in a search."""

import datetime
import json
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import checks
from knear.arrays import Ids

_DATE = "\0date"  # begins the tuple that stands for a date or time


class Labels:
    """Numbers the labels from 0. Any other label gets the number `len(labels)`."""

    def __init__(self, keys: Sequence[Hashable]) -> None:
        """A range needs no table, which is far quicker."""
        self._keys = keys
        self._numbers = {} if isinstance(keys, range) else {key: at for at, key in enumerate(keys)}

    def __len__(self) -> int:
        return len(self._keys)

    @classmethod
    def of_points(cls, given: object, size: int) -> tuple["Labels", Ids]:
        """The labels that occur, and each point's number."""
        values = _one_each(given, size, "point")
        if _are_integers(values):
            first, last = int(np.min(values)), int(np.max(values))
            if last - first < size:
                return cls(range(first, last + 1)), np.subtract(values, first, dtype=np.int64)
        keys, places = _distinct(values)
        labels = cls(list(dict.fromkeys(keys)))
        return labels, labels._numbered(keys)[places]

    def of_queries(self, given: object, count: int) -> Ids:
        """Each query's number, from one label for all or one for each."""
        values, known = _one_each(given, count, "query"), self._keys
        if isinstance(known, range) and _are_integers(values):
            numbers = np.subtract(values, known.start, dtype=np.int64)
            return np.minimum(numbers.view(np.uint64), len(known)).view(np.int64)
        keys, places = _distinct(values)
        return self._numbered(keys)[places]

    def as_json(self) -> object:
        if isinstance(keys := self._keys, range):
            return {"start": keys.start, "stop": keys.stop}
        try:
            json.dumps(keys, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ValueError(
                "groups can be saved only if their labels are text, finite numbers, dates or "
                f"tuples of these ({error}); pickle takes any"
            ) from None
        return keys

    @classmethod
    def from_json(cls, saved: Any) -> "Labels":
        if isinstance(saved, dict):
            return cls(range(np.int64(saved["start"]), saved["stop"]))
        return cls([_key(label) for label in saved])

    def _numbered(self, keys: Iterable[Any]) -> Ids:
        if isinstance(self._keys, range) and not self._numbers:
            self._numbers = {key: at for at, key in enumerate(self._keys)}
        return np.array([self._numbers.get(key, len(self)) for key in keys], np.int64)


def _one_each(given: Any, count: int, each: str) -> NDArray[Any] | list[Any]:
    """A table gives a tuple for each row. Lists stay lists, or NumPy would turn 1 into "1"."""
    values: NDArray[Any] | list[Any]
    if isinstance(given, list | tuple | range):
        values = list(given)
    else:
        array = checks.as_array(given, "groups")
        if array.ndim == 0 and each == "query":
            return array.repeat(count)
        if array.ndim not in (1, 2):
            raise ValueError(f"groups must hold one label per {each}, not have shape {array.shape}")
        values = array if array.ndim == 1 else list(zip(*map(_listed, array.T), strict=True))
    if len(values) != count:
        raise ValueError(f"groups must hold one label per {each} ({count}), not {len(values)}")
    return values


def _are_integers(values: NDArray[Any] | list[Any]) -> bool:
    return isinstance(values, np.ndarray) and np.can_cast(values.dtype, "i8") and len(values) > 0


def _listed(values: NDArray[Any]) -> list[Any]:
    """`tolist` would turn nanosecond times into integers."""
    return list(values) if values.dtype.kind in "mM" else values.tolist()


def _distinct(values: NDArray[Any] | list[Any]) -> tuple[list[Hashable], Ids]:
    """The key of each distinct value, and which of those each row has."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufmM":
        unique, places = np.unique(values, return_inverse=True)
        distinct = _listed(unique)
    else:
        listed = values.tolist() if isinstance(values, np.ndarray) else values
        try:
            numbers = {label: at for at, label in enumerate(dict.fromkeys(listed))}
        except TypeError as error:
            raise ValueError(f"groups must hold hashable labels, such as tuples: {error}") from None
        places = np.fromiter(map(numbers.__getitem__, listed), np.int64, len(listed))
        distinct = list(numbers)
    keys = [_key(label) for label in distinct]
    if None in keys:
        raise ValueError(
            f"groups row {np.argmax(places == keys.index(None))} has a missing label; "
            "give such rows a label of their own, or drop them"
        )
    return keys, places


def _key(label: Any) -> Hashable:
    """One spelling for equal labels of different types, or None for a missing one."""
    if type(label) in (str, int):
        return label  # type: ignore[no-any-return]
    if isinstance(label, tuple | list):
        parts = tuple(map(_key, label))
        return None if None in parts else parts
    if (same := label == label) is not True and same is not np.True_:  # NaN, NaT or pandas' NA
        return None
    if hasattr(label, "to_datetime64"):
        label = label.to_datetime64()
    elif isinstance(label, datetime.datetime) and label.tzinfo:
        label = label.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(label, datetime.date | np.datetime64):
        return _DATE, str(np.datetime_as_string(np.datetime64(label), unit="auto"))
    return label.item() if isinstance(label, np.generic) else label  # type: ignore[no-any-return]
