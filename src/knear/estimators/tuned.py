"""Estimators that choose k, the weighting and p by cross-validation."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from itertools import product
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing as take_rows
from sklearn.utils import indexable
from sklearn.utils.validation import check_is_fitted

from knear import learn
from knear.arrays import Floats, Ids
from knear.estimators import parameters
from knear.estimators.base import Estimator
from knear.estimators.classifiers import KNeighborsClassifier
from knear.estimators.labels import ClassWeight
from knear.estimators.regressors import KNeighborsRegressor
from knear.estimators.supervised import checked_targets
from knear.estimators.trial import Trial
from knear.learn.tuning import usable

_GRID = ("n_neighbors", "p", "weights")  # GridSearchCV's order: the last varies fastest
_SHOWN = {"classes_", "n_features_in_", "feature_names_in_"}  # of the best estimator
_Untuned = KNeighborsClassifier | KNeighborsRegressor


def _fitted_copy(template: Any, X: Any, y: Any, sample_weight: Any, p: float) -> Any:
    return clone(template).set_params(p=p).fit(X, y, sample_weight)


@dataclass(eq=False, repr=False)
class _TunedEstimator(Estimator):
    _kind: ClassVar[Any]
    n_neighbors: Iterable[int] | int = tuple(range(1, 31))
    _: KW_ONLY
    weights: Iterable[learn.Weights | None] | learn.Weights | None = ("uniform", "distance")
    p: Iterable[float] | float = (2,)
    cv: Any = None
    scoring: Any = None
    ties: str = "first"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Score every setting, then fit the best to all rows as `best_estimator_`.

        Parameters
        ----------
        {training X}
        {y}
        groups : array-like of shape (n_samples,), optional
            They go to the splitter. With `cv=None`, each row's whole group is left out.
        {sample_weight}

        Returns
        -------
        {self}

        Examples
        --------
        >>> X, y = [[0], [1], [2], [7], [8], [9]], list("aaabbb")
        >>> KNeighborsClassifierCV().fit(X, y).best_score_
        1.0
        """
        ks, ps, weightings = (self._choices(name) for name in _GRID)
        if isinstance(self.scoring, list | tuple | set | Mapping):
            raise ValueError(f"scoring must be one name or callable, not {self.scoring!r}")
        fixed = self.get_params(deep=False).items()
        template = self._kind(**{n: v for n, v in fixed if n not in (*_GRID, "cv", "scoring")})
        on_all_rows = cache(partial(_fitted_copy, template, X, y, sample_weight))  # for each p
        counts = on_all_rows(ps[0])._model.single_rows.counts  # which checks the arguments
        weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
        X, targets, groups = indexable(X, self._dense_targets(y), groups)
        if self.cv is None:
            left_out = learn.LeftOut(groups=groups)
            ks = usable(ks, left_out.fewest_kept(len(targets), counts))
            trials: Any = [[Trial(on_all_rows(p), X, targets, weights, left_out)] for p in ps]
        else:
            splits = self._splits(X, targets, groups)
            sizes = [len(train) if counts is None else counts[train].sum() for train, _ in splits]
            ks = usable(ks, min(sizes))
            trials = [self._folds(on_all_rows(ps[0]), p, X, targets, weights, splits) for p in ps]
        rules = [each or "uniform" for each in weightings]
        results = [[trial.scores(ks, rules, self.scoring) for trial in each] for each in trials]
        # From (ps, splits, score or error, ks, weightings) to settings in grid order.
        scores, errors = np.transpose(results, (2, 3, 0, 4, 1)).reshape(2, -1, len(results[0]))
        observations = len(targets) if groups is None else len(np.unique(groups))
        self._report(product(ks, ps, weightings), scores, errors[:, 0], observations)
        best: _Untuned = on_all_rows(self.best_params_["p"]).set_params(**self.best_params_)
        self.best_estimator_ = best
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update({name: vars(best)[name] for name in vars(best).keys() & _SHOWN})
        return self

    def _dense_targets(self, y: Any) -> Any:
        y = checked_targets(y)
        if len(y) == 1:
            raise ValueError("cross-validation needs at least two rows, but n_samples = 1")
        return y[:, 0] if is_classifier(self) and y.shape[1:] == (1,) else y

    def _choices(self, name: str) -> list[Any]:
        given = getattr(self, name)
        several = isinstance(given, Iterable) and not isinstance(given, str)
        choices = list(given) if several else [given]
        if not choices:
            raise ValueError(f"{name} must offer at least one value")
        for choice in choices:
            if choice is not None or name == "n_neighbors":  # no p for most metrics, or no weights
                parameters.check(name, choice)
        return choices

    def _splits(self, X: Any, y: Any, groups: Any) -> list[tuple[Any, Any]]:
        """Row numbers for training, in their original order, and for testing."""
        splitter, rows = check_cv(self.cv, y, classifier=is_classifier(self)), np.arange(len(y))
        splits = [
            (np.sort(rows[train]), rows[test]) for train, test in splitter.split(X, y, groups)
        ]
        if not splits:
            raise ValueError("cv gave no splits")
        return splits

    def _folds(
        self, whole: Any, p: float, X: Any, y: Any, weights: Any, splits: list[Any]
    ) -> Iterator[Trial]:
        """Each split's trial, with the class weights that `whole` took from all rows."""
        template = clone(whole)
        if getattr(whole, "class_weight", None) is not None:
            by_label = map(zip, whole._classes, whole._model.class_weights)
            template.class_weight = list(map(dict, by_label))
        for train, test in splits:
            seen, unseen = take_rows(X, train), take_rows(X, test)
            if self.metric == "precomputed":
                seen, unseen = take_rows(seen, train, axis=1), take_rows(unseen, train, axis=1)
            own, held = (None, None) if weights is None else (weights[train], weights[test])
            yield Trial(_fitted_copy(template, seen, y[train], own, p), unseen, y[test], held)

    def _report(self, grid: Any, scores: Floats, errors: Floats, observations: int) -> None:
        """Sets the results from scores of shape (settings, splits)."""
        settings = [dict(zip(_GRID, values, strict=True)) for values in grid]
        self.n_splits_ = scores.shape[1]
        mean, spread = scores.mean(axis=1), errors * np.sqrt(observations - 1)
        if self.cv is not None:
            spread = scores.std(axis=1)
            errors = spread / np.sqrt(max(1, self.n_splits_ - 1))
        if np.isnan(mean).all():
            raise ValueError("every score is NaN: the folds may be too small for this scoring")
        ranks = rankdata(np.where(np.isnan(mean), np.inf, -mean), "min").astype(np.int32)
        self.cv_results_ = {
            "params": settings,
            **{f"param_{name}": np.ma.array([s[name] for s in settings]) for name in _GRID},
            **{f"split{split}_test_score": column for split, column in enumerate(scores.T)},
            "mean_test_score": mean,
            "std_test_score": spread,
            "sem_test_score": errors,
            "rank_test_score": ranks,
        }
        self.best_index_ = int(ranks.argmin())
        self.best_params_ = settings[self.best_index_]
        self.best_score_ = float(mean[self.best_index_])

    def predict(self, X: ArrayLike | None) -> NDArray[Any]:
        """Predict each row with `best_estimator_`.

        Parameters
        ----------
        {queries}

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            Each row's label or value.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [7], [8], [9]], list("aaabbb")
        >>> KNeighborsClassifierCV().fit(X, y).predict([[6]]).tolist()
        ['b']
        """
        return self._best().predict(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score `best_estimator_` by `scoring`, to set beside `best_score_`.

        Parameters
        ----------
        {scored}

        Returns
        -------
        float
            The score. Higher is better.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [7], [8], [9]], list("aaabbb")
        >>> KNeighborsClassifierCV().fit(X, y).score([[3], [4]], ["a", "b"])
        0.5
        """
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(check_scoring(self._best(), self.scoring)(self._best(), X, y, **weighted))

    def explain(self, x: ArrayLike) -> learn.Explanation:
        """List the rows behind one prediction of `best_estimator_`.

        Parameters
        ----------
        {one row}

        Returns
        -------
        {explanation}

        Examples
        --------
        >>> X, y = [[0], [1], [2], [7], [8], [9]], list("aaabbb")
        >>> KNeighborsClassifierCV().fit(X, y).explain([6]).rows
        array([3])
        """
        return self._best().explain(x)

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[Floats, Ids] | Ids:
        """Find each query's nearest training rows, as `best_estimator_` measures them.

        Parameters
        ----------
        {queries}
        {k}
        {return_distance}

        Returns
        -------
        {nearest}

        Examples
        --------
        >>> X, y = [[0], [1], [2], [7], [8], [9]], list("aaabbb")
        >>> KNeighborsClassifierCV().fit(X, y).kneighbors([[6]])
        (array([[1.]]), array([[3]]))
        """
        return self._best().kneighbors(X, n_neighbors, return_distance)

    def _best(self) -> _Untuned:
        if "best_estimator_" not in vars(self):
            check_is_fitted(self, "best_estimator_")
        self.best_estimator_.n_jobs = self.n_jobs
        return self.best_estimator_


@dataclass(eq=False, repr=False, kw_only=True)
class KNeighborsClassifierCV(ClassifierMixin, _TunedEstimator):
    """A `KNeighborsClassifier` with k, p and the weighting chosen by cross-validation.

    One search for each p and fold gives the scores of refitting every setting.

    Parameters
    ----------
    {grid}
    {class_weight}

    Attributes
    ----------
    {search results}

    Examples
    --------
    >>> X, y = [[0], [1], [2], [7], [8], [9]], list("aaabbb")
    >>> KNeighborsClassifierCV().fit(X, y).best_params_
    {'n_neighbors': 1, 'p': 2, 'weights': 'uniform'}
    """

    _kind, score = KNeighborsClassifier, _TunedEstimator.score

    class_weight: ClassWeight = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        # Tuned for accuracy, it may pick a k at which class weights have no effect.
        tags.classifier_tags.poor_score = True
        return tags

    def predict_proba(self, X: ArrayLike | None) -> Floats | list[Floats]:
        """Give each class's share of each row's vote in `best_estimator_`.

        Parameters
        ----------
        {queries}

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            In the order of `classes_`. For several outputs, a list of such arrays.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [7], [8], [9]], list("aaabbb")
        >>> KNeighborsClassifierCV().fit(X, y).predict_proba([[6]])
        array([[0., 1.]])
        """
        return cast("KNeighborsClassifier", self._best()).predict_proba(X)


class KNeighborsRegressorCV(RegressorMixin, _TunedEstimator):
    """A `KNeighborsRegressor` with k, p and the weighting chosen by cross-validation.

    One search for each p and fold gives the scores of refitting every setting.

    Parameters
    ----------
    {grid}

    Attributes
    ----------
    {search results}

    Examples
    --------
    >>> X = np.arange(20.0)[:, None]
    >>> KNeighborsRegressorCV().fit(X, 2 * X[:, 0]).best_params_
    {'n_neighbors': 2, 'p': 2, 'weights': 'distance'}
    """

    _kind, score = KNeighborsRegressor, _TunedEstimator.score
