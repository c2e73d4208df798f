"""The model of `knear fit` as scikit-learn estimators."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from knear import checks, learn
from knear.arrays import Floats
from knear.estimators.parameters import workers
from knear.learn.samples import checked_row_weights
from knear.settings import DEVICES
from knear.tables.arguments import (
    checked_table,
    checked_targets,
    class_codes,
    column_names,
    target_values,
)
from knear.tables.io.base import BaseTable
from knear.tables.model import training
from knear.tables.model.fitted import Answering, Classifying, Regressing, TableModel
from knear.tables.model.model_file import Saved
from knear.tables.model.objectives import OBJECTIVES
from knear.tables.model.roles import RowRoles
from knear.tables.model.training_set import TrainingSet
from knear.tables.model.tuning import LEARNED, Pins, tune
from knear.tables.schema.dataset import Dataset
from knear.tables.schema.features import SCALINGS, Feature
from knear.tables.schema.known import python_table
from knear.tables.schema.selection import Roles, select_features
from knear.tables.schema.target import class_order
from knear.tables.spelling import distinct_names

Columns = str | int | Sequence[str | int]

_PARAMETERS = """
    Parameters
    ----------
    n_neighbors : int, optional
        Pins k.
    p : float, optional
        Pins the order of the distance. Like `weights` and `scaling`, it gives the textbook
        method in place of a learned distance, with whatever is not pinned tuned.
    weights : str, optional
        Pins the vote: "uniform", "distance", "gaussian", "triangular" or "epanechnikov".
    scaling : {"learned", "standard", "range", "none"}, optional
        Pins the scaling of numbers and dates.
    optimize : str, optional
        What to tune for: "accuracy", "balanced-accuracy", "f1" or "log-loss" for classes, and
        "r2" or "mae" for values. The first of each is the default.
    features : list of str or int
        Use exactly these columns, as is the default for an array of numbers. A column goes by its
        name, or by its position from 0.
    ignore : list of str or int
        Leave these columns out.
    categorical : list of str or int
        Take these columns as categories.
    missing : list of str
        More markers of a missing cell, each as `MARKER` or `COLUMN=MARKER`.
    group : str, int or False, optional
        The column by which rows are held out together. By default that is a repeating id, if there
        is one. False holds rows out singly.
    time : str or int, optional
        A column of dates or numbers. Settings are then judged on later rows only.
    n_jobs : int, optional
        The number of threads that search; by default, as many as the process may use.
    device : {"cpu", "cuda"}
        Where to search.

    Attributes
    ----------
    n_neighbors_ : int
        The k in use.
    dropped_ : dict
        The reason for each column that was left out.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share in choosing neighbours.
"""


@dataclass(eq=False, repr=False, kw_only=True)
class TableEstimator(BaseEstimator, Answering):
    n_neighbors: int | None = None
    p: float | None = None
    weights: str | None = None
    scaling: str | None = None
    optimize: str | None = None
    features: Columns = ()
    ignore: Columns = ()
    categorical: Columns = ()
    missing: Sequence[str] = ()
    group: str | int | Literal[False] | None = None
    time: str | int | None = None
    n_jobs: int | None = None
    device: str = "cpu"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__doc__:
            cls.__doc__ = cls.__doc__.replace("\n    {parameters}\n", _PARAMETERS)

    def fit(self, X: object, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Infer what each column holds, and learn the distance and k.

        Each guess, such as a column that is dropped, gives a warning.

        Parameters
        ----------
        X : data frame, dict of columns, 2-D array or path
            Numbers, dates, text and vectors, with any gaps.
        y : array-like of shape (rows,)
            The targets.
        sample_weight : array-like of shape (rows,), optional
            How much each row counts, in the votes and in tuning. None may be negative or missing.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> rows = {"rooms": [2, 3, 5, 2, 4, 5], "town": ["Ayr", "Ayr", "Ayr", "Ely", "Ely", "Ely"]}
        >>> TableRegressor().fit(rows, [90, 120, 180, 140, 200, 230]).dropped_
        {}
        """
        pins = self._pins()
        self.__dict__.pop("model_", None)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        with python_table(X := checked_table(X), self.missing) as table:
            name = getattr(y, "name", None)
            own = name if isinstance(name, str) and name else "target"
            columns = distinct_names([*table.names, own], str.strip)
            targets = checked_targets(y, table.size)
            if table.size < 2:
                raise ValueError(f"X has {table.size} sample(s): too few to learn from")
            weights = None
            if sample_weight is not None:
                weights = checked_row_weights(sample_weight, table.size, "sample_weight")
            roles, row_roles = self._roles(table, X)
            select = partial(self._dataset, name=columns[-1], y=targets)
            roles, data, dropped = training.gather_grouped(select, table, roles, row_roles)
            _note_dropped(table, roles, dropped)
            rows = TrainingSet(data, weights)
            self._prepared = training.prepare(table, rows, roles, row_roles, pins, dropped)
            predictor = tune(self._prepared.rows, pins, self.device, workers(self.n_jobs)).predictor
        self.n_features_in_, self.dropped_, self._pinned = len(table.names), dropped, pins
        self.n_neighbors_ = predictor.setting.k
        self.__dict__.pop("feature_names_in_", None)
        if table.has_header:
            self.feature_names_in_ = np.array(table.names, object)
        self.model_ = self._finished(Saved(predictor, columns, table.has_header))
        return self

    def summary(self) -> dict[str, Any]:
        """Score the model on held-out rows, which takes about five fits.

        Returns
        -------
        dict
            What `knear fit --json` prints: the columns, the setting, the score and its interval.

        Examples
        --------
        >>> x = np.random.default_rng(0).random((200, 3))
        >>> TableRegressor().fit(x, x[:, 0] + x[:, 1]).summary()["score"] > 0.95
        True
        """
        check_is_fitted(self)
        threads = workers(self.n_jobs)
        return training.summarise(self._prepared, self._pinned, iter, self.device, threads)[2]

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def _model(self) -> TableModel:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        model, threads = self.model_, workers(self.n_jobs)
        if threads != model.predictor.workers:
            model.predictor.use_workers(threads)
        return model

    def _values(self, X: object) -> Floats:
        schema, X = self._model.schema, checked_table(X)
        if isinstance(X, np.ndarray) and X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return schema.read(X)

    def _pins(self) -> Pins:
        if self.n_neighbors is not None:
            checks.positive_integer(self.n_neighbors, "n_neighbors")
        if self.p is not None and not (isinstance(self.p, Real) and float(self.p) >= 1):
            raise ValueError(f"p must be a number from 1 to infinity, not {self.p!r}")
        checks.choice(self.device, "device", DEVICES)
        named = {
            "weights": learn.WEIGHTINGS,
            "scaling": (LEARNED, *SCALINGS),
            "optimize": OBJECTIVES,
        }
        for name, choices in named.items():
            if (given := getattr(self, name)) is not None:
                checks.choice(given, name, tuple(choices))
        k = self.n_neighbors and int(self.n_neighbors)
        return Pins(k, self.p and float(self.p), self.weights, self.scaling, self.optimize)

    def _roles(self, table: BaseTable, X: object) -> tuple[Roles, RowRoles]:
        features, ignore, categorical, group, time = (
            column_names(table, each)
            for each in (self.features, self.ignore, self.categorical, self.group, self.time)
        )
        if isinstance(X, np.ndarray) and X.dtype.kind in "fiub" and not features:
            apart = table.columns(group[:1])  # a matrix holds no ids or row numbers to drop
            features = [name for at, name in enumerate(table.names) if at not in apart]
        roles = Roles("", None, features, ignore, categorical, next(iter(group), None))
        return roles, RowRoles(None, next(iter(time), None), self.group is not False)

    @abstractmethod
    def _dataset(
        self, table: BaseTable, roles: Roles, name: str, y: NDArray[Any]
    ) -> tuple[Dataset, dict[str, str]]: ...

    def _finished(self, saved: Saved) -> TableModel:
        return TableModel(saved)


class TableClassifier(ClassifierMixin, TableEstimator, Classifying):
    """Classify the rows of a raw table by their nearest neighbours, under a learned distance.

    {parameters}
    classes_ : ndarray
        The classes, sorted.

    Examples
    --------
    >>> fruit = {"mass": [50, 60, None, 170, 180, 190], "skin": ["dark"] * 3 + ["green"] * 3}
    >>> model = TableClassifier().fit(fruit, ["fig"] * 3 + ["pear"] * 3)
    >>> model.predict({"mass": 175, "skin": "green"}).tolist()
    ['pear']
    """

    def _dataset(
        self, table: BaseTable, roles: Roles, name: str, y: NDArray[Any]
    ) -> tuple[Dataset, dict[str, str]]:
        self.classes_, codes = class_codes(y)
        features, values, dropped, ids = select_features(table, roles, codes, "classification")
        self._order = class_order(values, codes, len(self.classes_))
        target = Feature(name, "category", [str(each) for each in self.classes_[self._order]])
        rows = np.arange(table.size)
        return Dataset(features, target, values, self._order.argsort()[codes], rows, ids), dropped

    def _finished(self, saved: Saved) -> TableModel:
        labels = self.classes_[self._order]
        plain = labels.tolist()  # a file holds other kinds of class, such as intervals, as text
        is_plain = labels.dtype.kind in "biufU" or all(isinstance(each, str) for each in plain)
        model = TableModel(saved._replace(labels=plain if is_plain else None))
        model.labels = labels
        return model


class TableRegressor(RegressorMixin, TableEstimator, Regressing):
    """Predict a value for the rows of a raw table from their nearest neighbours' adjusted values.

    {parameters}

    Examples
    --------
    >>> area = np.random.default_rng(0).uniform(40, 200, 100)
    >>> houses = {"area": area, "town": ["Ayr", "Ely"] * 50}
    >>> model = TableRegressor().fit(houses, 2 * area + [0, 90] * 50)
    >>> model.predict({"area": 100, "town": "Ely"}).round()
    array([290.])
    """

    def _dataset(
        self, table: BaseTable, roles: Roles, name: str, y: NDArray[Any]
    ) -> tuple[Dataset, dict[str, str]]:
        targets, rows = target_values(y), np.arange(table.size)
        features, values, dropped, ids = select_features(table, roles, targets)
        return Dataset(features, Feature(name, "number"), values, targets, rows, ids), dropped


def _note_dropped(table: BaseTable, roles: Roles, dropped: dict[str, str]) -> None:
    """Only those that the user has not left out."""
    asked = table.columns([*roles.ignore, *filter(None, [roles.group])])
    for column, reason in dropped.items():
        if not roles.features and table.column(column) not in asked:
            table.note(f"dropped {column!r}: {reason}")
