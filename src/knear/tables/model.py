"""A model of a table: its preprocessing, its samples and its setting, and the file of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear import archive, learn
from knear.tables import columns
from knear.tables.columns import Floats
from knear.tables.dataset import Dataset
from knear.tables.features import OTHER, Feature, encode, feature_weights
from knear.tables.soundness import check_model
from knear.tables.store import open_store
from knear.tables.table import Table, counted, listing

Track = Callable[[Sequence[Any]], Iterable[Any]]  # lets a caller watch the steps of long work
Answers = dict[str, NDArray[Any]]  # "prediction" and, if that holds class codes, "confidence"

_KIND, _VERSION = "model", 1
_COMPLAINTS = {  # for each kind of feature, of a cell that is not of that kind
    "number": "is not a number",
    # Day numbers are not converted, since spreadsheets count from 1900 or from 1904.
    "date": "is not a date, as in training; save it as 2024-01-31 is, not as a day number",
    "category": "",
}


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

    def predict(self, frame: Any) -> NDArray[Any]:
        """A class or value for each row of a data frame, a dict of columns or a file.

        Columns match by name. Classes come as typed, or as integers if all of them are.
        """
        with open_store() as store:
            table = Table(store, frame)
            found = np.concatenate([each["prediction"] for _, each in self.answers(table)])
        if self.data.task == "regression":
            return found
        classes = self.data.target.categories
        whole = [int(name) for name in classes if name.removeprefix("-").isdecimal()]
        are_whole = list(map(str, whole)) == list(classes)
        labels: NDArray[Any] = np.array(whole) if are_whole else np.array(classes, object)
        return labels.take(found)

    def answers(self, table: Table, track: Track = iter) -> Iterator[tuple[range, Answers]]:
        """Each chunk of rows, with its answers."""
        read = self.reader(table)
        filled, unseen = np.zeros((2, len(self.data.features)), np.int64)
        for rows in track(table.chunks(sum(feature.width for feature in self.data.features))):
            values = read(rows)
            filled += np.isnan(values).sum(axis=0)
            unseen += (values == OTHER).sum(axis=0)
            yield rows, self._answer(values)
        names = np.array([feature.name for feature in self.data.features], object)
        for what, counts in ("missing values", filled), ("new or rare categories", unseen):
            if counts.any():
                table.note(f"{what} ({counts.sum():,}) in {listing(names[counts > 0].tolist())}")

    def _answer(self, values: Floats) -> Answers:
        question = encode(self.data.features, values), self.setting.k, self.setting.weights
        if isinstance(self.learner, learn.Classifier):
            codes, confidence = self.learner.predict_with_confidence(*question)
            return {"prediction": codes, "confidence": confidence}
        return {"prediction": self.learner.predict(*question)}

    @cached_property
    def learner(self) -> learn.Model:
        return learner(self.data, self.setting.p, device=self.device)

    def reader(self, table: Table) -> Callable[[range], Floats]:
        """A function from some rows of a table to their values."""
        features = self.data.features
        places = self.locate(table, [feature.name for feature in features])
        readers = [each.reader(table, place) for each, place in zip(features, places, strict=True)]
        return lambda rows: np.column_stack(
            [
                columns.values(table, place, reader, rows, _COMPLAINTS[feature.kind])
                for feature, place, reader in zip(features, places, readers, strict=True)
            ]
        )

    def locate(self, table: Table, names: Sequence[str]) -> list[int]:
        """Where a table has these training columns: by position if either table has no header."""
        found = {name: table.find(name) for name in names}
        if not table.has_header or (not self.has_header and None in found.values()):
            untargeted = [name for name in self.columns if name != self.data.target.name]
            layout = self.columns if len(table.names) == len(self.columns) else untargeted
            if len(table.names) != len(layout):
                raise ValueError(
                    f"{table.title} has {counted(len(table.names), 'column')}. Without a header "
                    f"to match, it needs the training table's {len(self.columns)}, "
                    f"or {len(untargeted)} without the target"
                )
            found = {name: layout.index(name) if name in layout else None for name in names}
        if missing := [name for name, place in found.items() if place is None]:
            raise ValueError(
                f"{table.title} lacks {listing(missing)}, which the model needs; "
                f"it has {listing(table.names)}"
            )
        return [place for place in found.values() if place is not None]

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

    >>> model = load_model("penguins.knear")  # doctest: +SKIP
    >>> model.predict({"bill_length_mm": [39.1], "bill_depth_mm": [18.7]})  # doctest: +SKIP
    array(['Adelie'], dtype=object)
    """
    _, _, header, arrays = archive.load(path, _KIND, _VERSION)
    with archive.refusing_damage(path):
        features = [Feature(**fields) for fields in header["features"]]
        data = Dataset(features, Feature(**header["target"]), **arrays)
        setting = Setting(**header["setting"] | {"p": float(header["setting"]["p"])})
        model = Model(data, setting, header["columns"], header["has_header"], device)
        check_model(data, model.columns, *setting[:3])
    return model
