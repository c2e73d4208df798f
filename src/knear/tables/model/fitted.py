"""A model of a table: its preprocessing, its samples and its setting, and the file of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear import archive, learn
from knear.arrays import Floats
from knear.tables.io.store import open_store
from knear.tables.io.table import Table
from knear.tables.model.validation import check_model
from knear.tables.schema.dataset import Dataset
from knear.tables.schema.features import OTHER, Feature, count_by_column, encode, feature_weights
from knear.tables.schema.reader import Reader
from knear.tables.spelling import distinct_names, name_key
from knear.tables.wording import counted, listing

Track = Callable[[Sequence[Any]], Iterable[Any]]  # lets a caller watch the steps of long work
Answers = dict[str, NDArray[Any]]  # "prediction" and, if that holds class codes, "confidence"

_KIND, _VERSION = "model", 1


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
        reader, features = self.reader(table), self.data.features
        filled, unseen = np.zeros((2, len(features)), np.int64)
        for rows in track(table.grid.chunks(sum(feature.width for feature in features))):
            values = reader.values(rows)
            filled += count_by_column(np.isnan(values))
            unseen += count_by_column(values == OTHER)
            yield rows, self._answer(values)
        unseen *= [feature.kind == "category" for feature in features]
        names = np.array([feature.name for feature in features], object)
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

    def reader(self, table: Table) -> Reader:
        columns = self.locate(table, [feature.name for feature in self.data.features])
        return Reader(table, dict(zip(columns, self.data.features, strict=True)))

    def locate(self, table: Table, names: Sequence[str]) -> list[int]:
        """Where a table has these training columns: by position if either table has no header."""
        alike = Counter(map(name_key, self.columns))  # as v and V are
        found = {name: table.find(name, exactly=alike[name_key(name)] > 1) for name in names}
        for place, name in enumerate(distinct_names(table.names, name_key)):
            if found.get(name, place) is None:  # some saved models know that V as V_2
                found[name] = place
        if not table.has_header or (not self.has_header and None in found.values()):
            untargeted = [name for name in self.columns if name != self.data.target.name]
            layout = self.columns if len(table.names) == len(self.columns) else untargeted
            if len(table.names) != len(layout):
                raise ValueError(
                    f"{table.title} has {counted(len(table.names), 'column')}. Without a header "
                    f"to match, it needs the training table's {len(self.columns)}, "
                    f"or {len(untargeted)} without the target"
                )
            places = {name: place for place, name in enumerate(layout)}
            found = {name: places.get(name) for name in names}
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
