"""A model of a table: its preprocessing, its samples and its setting, and the file of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear import archive, learn
from knear.arrays import Floats
from knear.tables.io.base import BaseTable
from knear.tables.model.validation import check_model
from knear.tables.schema.dataset import Dataset
from knear.tables.schema.features import Feature, encode, feature_weights
from knear.tables.schema.known import Schema
from knear.tables.schema.known import Track as Track

Answers = dict[str, NDArray[Any]]  # "prediction" and, if that holds class codes, "confidence"

_KIND, _VERSION = "model", 2
# Format 1 read two-digit years as 1969 to 2068. Without a span, no number is taken for a marker.
_SINCE_FORMAT_1: dict[str, Any] = {"missing": [], "span": [], "last_year": 2068, "centre": []}
_MOST_COORDINATES = 1 << 22  # encoded at a time


class Setting(NamedTuple):
    k: int
    p: float
    weights: str
    scaling: str

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"p": "inf" if np.isinf(self.p) else self.p}


def learner(data: Dataset, p: float, **options: Any) -> learn.Model:
    points = encode(data.features, data.values)
    kind = learn.Classifier if data.task == "classification" else learn.Regressor
    weights = feature_weights(data.features, p)
    return kind(points, data.targets, ties="share", p=p, feature_weights=weights, **options)


@dataclass(frozen=True, eq=False)
class Model:
    """What `knear fit` saves, and `knear.load_model` returns."""

    data: Dataset
    setting: Setting
    columns: Sequence[str]  # all those of the training table
    has_header: bool
    device: str = "cpu"  # not saved

    def predict(self, frame: Any, missing: Sequence[str] = ()) -> NDArray[Any]:
        """A class or value for each row of a data frame, a dict of columns, a record or a file.

        Columns match by name. Classes come as typed, or as integers if all of them are.
        `missing` has more markers of a missing cell, each as `MARKER` or `COLUMN=MARKER`.
        """
        values = self.schema.read(frame, missing)
        step = max(1, _MOST_COORDINATES // sum(each.width for each in self.data.features))
        parts = (values[at : at + step] for at in range(0, max(len(values), 1), step))
        found = np.concatenate([self._answer(part)["prediction"] for part in parts])
        if self.data.task == "regression":
            return found
        classes = self.data.target.categories
        whole = [int(name) for name in classes if name.removeprefix("-").isdecimal()]
        are_whole = list(map(str, whole)) == list(classes)
        labels: NDArray[Any] = np.array(whole) if are_whole else np.array(classes, object)
        return labels.take(found)

    def answers(self, table: BaseTable, track: Track = iter) -> Iterator[tuple[range, Answers]]:
        """Each chunk of rows, with its answers."""
        return ((rows, self._answer(values)) for rows, values in self.schema.chunks(table, track))

    def _answer(self, values: Floats) -> Answers:
        question = encode(self.data.features, values), self.setting.k, self.setting.weights
        if isinstance(self.learner, learn.Classifier):
            codes, confidence = self.learner.predict_with_confidence(*question)
            return {"prediction": codes, "confidence": confidence}
        return {"prediction": self.learner.predict(*question)}

    @cached_property
    def learner(self) -> learn.Model:
        return learner(self.data, self.setting.p, device=self.device)

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.data.features, self.columns, self.has_header, self.data.target.name)

    def save(self, path: archive.FilePath) -> None:
        data = self.data
        header = {
            "setting": self.setting.as_json(),
            "features": [feature._asdict() for feature in data.features],
            "target": data.target._asdict(),
            "columns": self.columns,
            "has_header": self.has_header,
        }
        arrays = {"values": data.values, "targets": data.targets, "rows": data.rows}
        archive.save(path, archive.Archive(_KIND, _VERSION, header, arrays))


def load_model(path: archive.FilePath, device: str = "cpu") -> Model:
    """Open a model that `knear fit` saved. The file holds only data, so loading runs no code.

    Parameters
    ----------
    path : str or path
        The model's file, from this or an earlier version of knear.
    device : {"cpu", "cuda"}
        Where to search. The answers are the same.

    Returns
    -------
    Model
        Its `predict` takes a data frame, a dict of columns, one record or a path.

    Examples
    --------
    >>> model = load_model("penguins.knear")  # doctest: +SKIP
    >>> model.predict({"bill_length_mm": 39.1, "bill_depth_mm": 18.7})  # doctest: +SKIP
    array(['Adelie'], dtype=object)
    """
    _, version, header, arrays = archive.load(path, _KIND, _VERSION)
    with archive.refusing_damage(path):
        added = _SINCE_FORMAT_1 if version == 1 else {}
        target, *features = (Feature(**added | x) for x in [header["target"], *header["features"]])
        data = Dataset(features, target, arrays["values"], arrays["targets"], arrays["rows"])
        setting = Setting(**header["setting"] | {"p": float(header["setting"]["p"])})
        model = Model(data, setting, header["columns"], header["has_header"], device)
        check_model(data, model.columns, *setting[:3])
    return model
