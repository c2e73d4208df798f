"""The classifiers, which translate between labels and the codes that `learn` votes on."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import neighbors
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d

from knear import learn
from knear.arrays import Floats
from knear.estimators.labels import ClassWeight, class_factors, encoded
from knear.estimators.queries import KNeighbors
from knear.estimators.supervised import RadiusSupervised, Supervised


class _ClassifierBase(ClassifierMixin, Supervised):
    class_weight: ClassWeight = None
    _model: learn.Classifier

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def predict_proba(self, X: ArrayLike | None) -> Floats | list[Floats]:
        """Give each class's share of each row's vote.

        Parameters
        ----------
        {queries}

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            In the order of `classes_`. For several outputs, a list of such arrays.

        Examples
        --------
        >>> KNeighborsClassifier(2).fit([[0], [1], [9]], ["a", "b", "b"]).predict_proba([[0]])
        array([[0.5, 0.5]])
        """
        question = self._question(X)
        return self._finished_shares(self._model.probabilities(*question))

    def _new_model(self, points: Any, y: Any, **options: Any) -> learn.Classifier:
        if y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        self.outputs_2d_ = y.ndim == 2
        classes, by_output = zip(*map(encoded, np.atleast_2d(y.T)), strict=True)
        self._classes: list[NDArray[Any]] = list(classes)
        self.classes_ = self._classes if self.outputs_2d_ else self._classes[0]
        codes = np.transpose(by_output) if self.outputs_2d_ else by_output[0]
        self._class_totals = [np.bincount(each, options.get("row_weights")) for each in by_output]
        return learn.Classifier(points, codes, class_weights=self._class_weights(), **options)

    def _class_weights(self) -> NDArray[np.float64] | None:
        if self.class_weight is None:
            return None
        rules, columns = self.class_weight, self._class_totals
        rules = rules if isinstance(rules, list) else [rules] * len(columns)
        if len(rules) != len(columns):
            raise ValueError(f"class_weight has {len(rules)} entries for {len(columns)} outputs")
        table = np.ones((len(columns), max(map(len, self._classes))))
        for row, rule, classes, totals in zip(table, rules, self._classes, columns, strict=True):
            row[: len(classes)] = class_factors(rule, classes, totals)
        return table

    def _decoded(self, targets: NDArray[Any]) -> NDArray[Any]:
        if self.outputs_2d_:
            return np.stack(list(map(np.take, self._classes, targets.T)), axis=1)
        return self._classes[0].take(targets)

    def _finished_shares(self, shares: Floats) -> Floats | list[Floats]:
        if not self.outputs_2d_:
            return shares
        return [shares[:, : len(classes), output] for output, classes in enumerate(self._classes)]


@dataclass(eq=False, repr=False)
class KNeighborsClassifier(KNeighbors, _ClassifierBase):
    """Predicts the class that wins the vote of the k nearest rows.

    Parameters
    ----------
    {n_neighbors}
    {weights}
    {class_weight}
    {ties}
    {search}

    Attributes
    ----------
    classes_ : ndarray, or a list of them for several outputs
        The sorted labels.

    Examples
    --------
    >>> model = KNeighborsClassifier(2, ties="share").fit([[1], [90]], ["near", "far"])
    >>> model.predict([[0]]).tolist()
    ['near']
    """

    n_neighbors: int = 5
    _: KW_ONLY
    class_weight: ClassWeight = None
    ties: str = "first"


# imbalanced-learn's samplers take a classifier only if `isinstance` says that it is this one.
neighbors.KNeighborsClassifier.register(KNeighborsClassifier)


@dataclass(eq=False, repr=False)
class RadiusNeighborsClassifier(RadiusSupervised, _ClassifierBase):
    """Predicts the class that wins the vote of the rows within a radius.

    Parameters
    ----------
    {radius}
    {weights}
    outlier_label : label, list of labels or "most_frequent", optional
        What a query without neighbours gets. By default, such a query is an error.
    {search}

    Attributes
    ----------
    classes_ : ndarray, or a list of them for several outputs
        The sorted labels.

    Examples
    --------
    >>> model = RadiusNeighborsClassifier(outlier_label="b").fit([[0], [5]], ["a", "b"])
    >>> model.predict([[1], [-9]]).tolist()
    ['a', 'b']
    """

    radius: float = 1.0
    _: KW_ONLY
    outlier_label: Any = None

    # scikit-learn's checks of `sample_weight` predict rows without neighbours, which is an error.
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # type: ignore[override]
        """Store the rows and their labels.

        Parameters
        ----------
        {training X}
        {y}

        Returns
        -------
        {self}

        Examples
        --------
        >>> RadiusNeighborsClassifier().fit([[0], [5]], ["a", "b"]).classes_.tolist()
        ['a', 'b']
        """
        super().fit(X, y)
        self.outlier_label_ = None if self.outlier_label is None else self._outlier_labels()
        return self

    def _outlier_labels(self) -> list[Any]:
        given, outputs = self.outlier_label, len(self._classes)
        if isinstance(given, str) and given == "most_frequent":
            return list(map(np.take, self._classes, map(np.argmax, self._class_totals)))
        labels = list(given) if np.ndim(given) else [given] * outputs
        if len(labels) != outputs:
            raise ValueError(f"outlier_label has {len(labels)} entries for {outputs} outputs")
        for label, classes in zip(labels, self._classes, strict=True):
            alike = isinstance(label, str | bytes) == (classes.dtype.kind in "STU")
            if np.ndim(label) or not (alike or classes.dtype == object):
                raise TypeError(f"outlier_label {label!r} is not a single label like {classes}")
        return labels

    def _finished(self, predictions: NDArray[Any]) -> NDArray[Any]:
        labels = self._decoded(predictions)
        alone = predictions < 0
        if not alone.any():
            return labels
        fill = self._labels_for(np.atleast_2d(alone.T)[0])
        return np.where(alone, np.array(fill, object if labels.dtype == object else None), labels)

    def _finished_shares(self, shares: Floats) -> Floats | list[Floats]:
        by_output = np.atleast_3d(shares)
        alone = ~by_output[..., 0].any(axis=1)
        if alone.any():
            for output, label in enumerate(self._labels_for(alone)):
                classes = self._classes[output]
                by_output[alone, : len(classes), output] = classes == label
        return super()._finished_shares(shares)

    def _labels_for(self, alone: Any) -> list[Any]:
        """Each output's label for the queries that have no neighbours."""
        if self.outlier_label_ is None:
            raise ValueError(
                f"rows {np.flatnonzero(alone)} have no neighbors within radius {self.radius}: "
                "widen it, or set outlier_label"
            )
        for label, classes in zip(self.outlier_label_, self._classes, strict=True):
            if label not in classes:
                message = f"outlier_label {label} is not in training classes: it has no probability"
                warnings.warn(message, stacklevel=4)
        return self.outlier_label_
