"""A fitted model of a table, as `knear.load_model` returns it and the estimators hold it."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import archive
from knear.arrays import Floats, Ids
from knear.learn.search import require_k
from knear.slicing import batches
from knear.tables.io.base import BaseTable
from knear.tables.model import explanation, model_file
from knear.tables.model.far_rows import NAMED_ROWS, far_note
from knear.tables.model.predictor import Answers, Predictor
from knear.tables.schema.known import Schema, Track

_MOST_DETAILS = 1 << 22  # probabilities at a time


class Answering(ABC):
    """The methods that a loaded model shares with both table estimators."""

    @property
    @abstractmethod
    def _model(self) -> "TableModel": ...

    @abstractmethod
    def _values(self, X: object) -> Floats: ...

    def predict(self, X: object) -> NDArray[Any]:
        """Predict each row's class or value.

        Missing cells, new categories and rows far from all training rows give a warning.

        Parameters
        ----------
        X : data frame, dict of columns, record, 2-D array or path
            The rows. Columns match by name, or by position if either table has no names.

        Returns
        -------
        ndarray of shape (rows,)
            Values or classes. Those from a file come as typed, or as integers if all are.

        Examples
        --------
        >>> import knear
        >>> model = knear.TableClassifier().fit({"mass": [4, 5, 7, 40, 52, 60]}, [*"aaabbb"])
        >>> model.predict({"mass": 45}).tolist()
        ['b']
        """
        model, found = self._model, self._answers(X, "").predictions
        return model.labels.take(found) if model.predictor.classes else found

    def kneighbors(self, X: object, n_neighbors: int | None = None) -> tuple[Floats, Ids]:
        """Find each row's nearest training rows, under the model's distance.

        Parameters
        ----------
        X : data frame, dict of columns, record, 2-D array or path
            The rows. Columns match by name, or by position if either table has no names.
        n_neighbors : int, optional
            How many; by default the model's k.

        Returns
        -------
        distances : ndarray of shape (rows, n_neighbors)
            Ascending along each row.
        indices : ndarray of shape (rows, n_neighbors)
            Places in the training table, from 0. Of equally near rows, the earlier comes first.
            A row that was pasted more than once appears once.

        Examples
        --------
        >>> import knear
        >>> model = knear.TableClassifier().fit({"mass": [4, 5, 7, 40, 52, 60]}, [*"aaabbb"])
        >>> model.kneighbors({"mass": 42}, 2)[1]
        array([[3, 4]])
        """
        predictor = self._model.predictor
        k = predictor.setting.k if n_neighbors is None else n_neighbors
        require_k(k, predictor.rows.size)
        rows, index = predictor.in_table_order
        distances, ids = index.nearest(predictor.distance.embed(self._values(X))[0], k)
        return distances, rows[ids]

    def explain(self, X: object) -> list[dict[str, Any]]:
        """List the training rows behind each prediction.

        Parameters
        ----------
        X : data frame, dict of columns, record, 2-D array or path
            The rows. Columns match by name, or by position if either table has no names.

        Returns
        -------
        list of dict
            For each row, what `knear explain --json` prints. Its rows count from 1.

        Examples
        --------
        >>> import knear
        >>> model = knear.TableClassifier().fit({"mass": [4, 5, 7, 40, 52, 60]}, [*"aaabbb"])
        >>> [why] = model.explain({"mass": 42})
        >>> why["prediction"], why["neighbours"][0]["values"]
        ('b', {'mass': '40'})
        """
        predictor, rows = self._model.predictor, enumerate(self._values(X), 1)
        return [explanation.explain(predictor, each[None], row) for row, each in rows]

    @property
    def feature_importances_(self) -> Floats:
        """Each training column's share in choosing neighbours; 0 if it was dropped."""
        model = self._model
        names = [feature.name for feature in model.schema.features]
        found = dict(zip(names, model.predictor.importances, strict=True))
        return np.array([found.get(name, 0.0) for name in model.feature_names_in_])

    def save(self, path: archive.FilePath) -> None:
        """Write the model to one file, for `load_model` and the command line.

        Parameters
        ----------
        path : str or path
            An existing file is replaced whole or not at all.

        Examples
        --------
        >>> import knear
        >>> model = knear.TableClassifier().fit({"mass": [4, 5, 7, 40, 52, 60]}, [*"aaabbb"])
        >>> model.save("mass.knear")
        """
        model_file.save(path, self._model.saved)

    def _answers(self, X: object, detail: str) -> Answers:
        found = self._model.predictor.answer(self._values(X), detail)
        if len(far := np.flatnonzero(found.trust < 1)):
            warnings.warn(far_note(len(far), far.tolist()), stacklevel=3)
        return found


class Classifying(Answering):
    def predict_proba(self, X: object) -> Floats:
        """Give each row's probability of each class.

        Parameters
        ----------
        X : data frame, dict of columns, record, 2-D array or path
            The rows. Columns match by name, or by position if either table has no names.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.

        Examples
        --------
        >>> import knear
        >>> model = knear.TableClassifier().fit({"mass": [4, 5, 7, 40, 52, 60]}, [*"aaabbb"])
        >>> model.predict_proba({"mass": 45}).round()
        array([[0., 1.]])
        """
        self._model.require("classification", "predict_proba")
        return self._answers(X, "probabilities").details.take(self._model.class_order, axis=1)


class Regressing(Answering):
    def predict_interval(self, X: object, level: float = 0.9) -> Floats:
        """Give a conformal interval for each row, which is wider where its neighbours disagree.

        Parameters
        ----------
        X : data frame, dict of columns, record, 2-D array or path
            The rows. Columns match by name, or by position if either table has no names.
        level : float
            The share of new rows whose true values should fall within their intervals.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper end.

        Examples
        --------
        >>> import knear, numpy as np
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> model = knear.TableRegressor().fit({"x": x}, 10 * x + noise)
        >>> model.predict_interval({"x": 1.0}).round()
        array([[ 8., 12.]])
        """
        self._model.require("regression", "predict_interval")
        return self._model.intervals(self._answers(X, "spreads"), level)


class TableModel(Classifying, Regressing):
    """What `knear.load_model` returns: the methods of the table estimators, less `fit`."""

    def __init__(self, saved: model_file.Saved, missing: Sequence[str] = ()) -> None:
        self.saved, self.predictor, self._missing = saved, saved.predictor, missing
        self.data = data = saved.predictor.rows.data
        self.schema = Schema(data.features, saved.columns, saved.has_header, data.target.name)

    @classmethod
    def of(cls, predictor: Predictor, columns: Sequence[str], has_header: bool) -> "TableModel":
        return cls(model_file.Saved(predictor, columns, has_header))

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The training table's columns, less the target."""
        return np.array(
            [name for name in self.schema.columns if name != self.schema.target], object
        )

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, sorted. There are none in regression."""
        return self.labels[self.class_order]

    @cached_property
    def labels(self) -> NDArray[Any]:
        """The classes by their codes."""
        classes = self.data.target.categories
        whole = [int(name) for name in classes if name.removeprefix("-").isdecimal()]
        found = self.saved.labels or (whole if list(map(str, whole)) == list(classes) else classes)
        return np.array(found, object if found and isinstance(found[0], str) else None)

    @cached_property
    def class_order(self) -> Ids:
        return self.labels.argsort()

    def require(self, task: str, feature: str) -> None:
        if (own := self.data.task) != task:
            raise ValueError(f"{feature} needs a model of {task}, and this is one of {own}")

    def intervals(self, answers: Answers, level: float) -> Floats:
        widths = self.predictor.calibration.half_widths(answers.details, level)
        return np.column_stack([answers.predictions - widths, answers.predictions + widths])

    def answers(
        self, table: BaseTable, detail: str, track: Track = iter
    ) -> Iterator[tuple[range, Answers]]:
        """Each chunk of rows, with its answers. The rows that are far are noted at the end."""
        count, named = 0, list[int]()
        step = _MOST_DETAILS // (self.predictor.classes if detail == "probabilities" else 1)
        for rows, values in self.schema.chunks(table, track):
            for some in batches(max(len(rows), 1), step):
                found = self.predictor.answer(values[some], detail)
                far = np.flatnonzero(found.trust < 1) + rows.start + some.start
                count, named = count + len(far), (named + far[:NAMED_ROWS].tolist())[:NAMED_ROWS]
                yield rows[some], found
        if count:
            table.note(far_note(count, named))

    @property
    def _model(self) -> "TableModel":
        return self

    def _values(self, X: object) -> Floats:
        return self.schema.read(X, self._missing)


def load_model(
    path: archive.FilePath, device: str = "cpu", missing: Sequence[str] = ()
) -> TableModel:
    """Open a model that `knear fit` or `save` wrote. The file holds only data, and runs no code.

    Parameters
    ----------
    path : str or path
        The model's file, from this or an earlier version of knear.
    device : {"cpu", "cuda"}
        Where to search. The answers are the same.
    missing : sequence of str
        More markers of a missing cell in new rows, each as `MARKER` or `COLUMN=MARKER`.

    Returns
    -------
    TableModel
        It has the methods of `TableClassifier` or `TableRegressor`, less `fit`.

    Examples
    --------
    >>> import knear
    >>> rows = {"mass": [4, 5, 7, 40, 52, 60]}
    >>> knear.TableClassifier().fit(rows, [*"aaabbb"]).save("mass.knear")
    >>> load_model("mass.knear").predict({"mass": 45})
    array(['b'], dtype=object)
    """
    return TableModel(model_file.load(path, device), missing)
