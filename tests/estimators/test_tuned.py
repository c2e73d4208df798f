import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneGroupOut, LeaveOneOut
from sklearn.model_selection import cross_val_predict as refitted

from knear import (
    Index,
    KNeighborsClassifier,
    KNeighborsClassifierCV,
    KNeighborsRegressor,
    KNeighborsRegressorCV,
)
from knear.learn import TIES
from tests.learn.oracle import grid

rng = np.random.default_rng(0)
X, GROUPS = grid(60), np.arange(60) // 5
LABELS = np.array(["ant", "bee", "cat"])[(X[:, 0] + rng.integers(0, 2, 60)).astype(int) % 3]
VALUES = X[:, 0] + rng.normal(size=60)
GRID = {"n_neighbors": [6, 1], "p": [2, 1], "weights": ["uniform", "distance"]}
TUNED = {KNeighborsClassifier: KNeighborsClassifierCV, KNeighborsRegressor: KNeighborsRegressorCV}


def penalised(estimator, X, y):
    """A scorer that reads a parameter and predicts rows of its own."""
    return estimator.score(X, y) + estimator.score(X[::2] + 1, y[::2]) - estimator.n_neighbors / 99


@pytest.mark.parametrize(
    ("kind", "y", "fixed", "cv", "scoring"),
    [
        (KNeighborsClassifier, LABELS, {}, 3, None),
        (KNeighborsClassifier, LABELS, {"ties": "share"}, GroupKFold(3), "neg_log_loss"),
        (KNeighborsClassifier, LABELS, {"class_weight": {"ant": 3}}, 2, "f1_macro"),
        (KNeighborsClassifier, np.sort(LABELS), {}, KFold(2), None),
        (KNeighborsClassifier, np.c_[LABELS == "ant", LABELS == "cat"], {}, 2, None),
        (
            KNeighborsRegressor,
            VALUES,
            {"ties": "share"},
            KFold(3, shuffle=True, random_state=0),
            None,
        ),
        (KNeighborsRegressor, np.c_[VALUES, X[:, 1]], {}, 2, "neg_mean_absolute_error"),
        (KNeighborsRegressor, VALUES, {}, 2, penalised),
        (KNeighborsRegressor, VALUES, {"metric": "precomputed"}, 2, "r2"),
    ],
)
def test_results_equal_grid_search(kind, y, fixed, cv, scoring):
    points = metrics.pairwise_distances(X) if "metric" in fixed else X
    groups = GROUPS if isinstance(cv, GroupKFold) else None
    ours = TUNED[kind](**GRID, **fixed, cv=cv, scoring=scoring).fit(points, y, groups)
    theirs = GridSearchCV(kind(**fixed), GRID, cv=cv, scoring=scoring).fit(points, y, groups=groups)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key, expected in theirs.cv_results_.items():
        if key.endswith("_score"):
            assert_allclose(ours.cv_results_[key], expected, atol=1e-14, err_msg=key)
    errors = theirs.cv_results_["std_test_score"] / np.sqrt(theirs.n_splits_ - 1)
    assert_allclose(ours.cv_results_["sem_test_score"], errors, atol=1e-14)
    assert ours.best_params_ == theirs.best_params_
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert_array_equal(ours.predict(points), theirs.predict(points))
    assert ours.score(points + 1, y) == theirs.score(points + 1, y)


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("groups", [None, GROUPS], ids=["rows", "groups"])
@pytest.mark.parametrize(
    ("kind", "y", "scoring", "metric"),
    [
        (KNeighborsClassifier, LABELS, None, metrics.accuracy_score),
        (KNeighborsClassifier, LABELS, "balanced_accuracy", metrics.balanced_accuracy_score),
        (KNeighborsRegressor, VALUES, None, metrics.r2_score),
    ],
)
def test_leaving_out_scores_the_pooled_refits(kind, y, scoring, metric, groups, ties):
    tuned = TUNED[kind]([2, 7], weights="distance", scoring=scoring, ties=ties).fit(X, y, groups)
    cv = LeaveOneOut() if groups is None else LeaveOneGroupOut()
    results = tuned.cv_results_
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        pooled = refitted(kind(**params, ties=ties), X, y, cv=cv, groups=groups)
        assert score == pytest.approx(metric(y, pooled), abs=1e-14)
    assert (results["sem_test_score"] > 0).all()


def test_the_jackknife_estimates_the_same_error_as_the_formula():
    usual, custom = (
        KNeighborsClassifierCV(3, scoring=scoring).fit(X, LABELS, np.arange(60) % 10).cv_results_
        for scoring in (None, metrics.make_scorer(metrics.accuracy_score))
    )
    assert_allclose(custom["sem_test_score"], usual["sem_test_score"])


@pytest.mark.parametrize("scoring", [None, "f1_macro"])
@pytest.mark.parametrize("weights", [None, [None, "distance"]])
def test_no_weights_mean_uniform(weights, scoring):
    ours = KNeighborsClassifierCV([6, 3], weights=weights, cv=3, scoring=scoring).fit(X, LABELS)
    grid = {"n_neighbors": [6, 3], "p": [2], "weights": weights or [None]}
    theirs = GridSearchCV(KNeighborsClassifier(), grid, cv=3, scoring=scoring).fit(X, LABELS)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_a_score_may_weigh_the_rows(scoring):
    tuned, weights = KNeighborsClassifierCV(3, scoring=scoring).fit(X, LABELS), np.arange(60)
    assert tuned.score(X, LABELS, weights) == tuned.best_estimator_.score(X, LABELS, weights)


def test_balanced_class_weights_are_held_fixed_across_folds():
    labels, counts = np.unique(LABELS, return_counts=True)
    balanced, explicit = (
        KNeighborsClassifierCV(cv=KFold(3), class_weight=rule).fit(X, LABELS).cv_results_
        for rule in ("balanced", dict(zip(labels, 60 / (3 * counts), strict=True)))
    )
    assert_array_equal(balanced["mean_test_score"], explicit["mean_test_score"])


def test_large_ks_are_dropped_and_equal_scores_go_to_the_first():
    points, y = [[0], [1], [2], [10], [11], [12]], list("aaabbb")
    tuned = KNeighborsClassifierCV([6, 2, 1, 5], weights=["distance", "uniform"]).fit(points, y)
    assert tuned.cv_results_["param_n_neighbors"].tolist() == [2, 2, 1, 1, 5, 5]
    assert tuned.best_params_ == {"n_neighbors": 2, "p": 2, "weights": "distance"}
    assert tuned.set_params(cv=3).fit(points, y).cv_results_["param_n_neighbors"].max() == 2


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_neighbors": []}, "at least one value"),
        ({"n_neighbors": [1, 0]}, "n_neighbors must be"),
        ({"n_neighbors": [60]}, "only 59 rows"),
        ({"weights": ["near"]}, "weights must be"),
        ({"scoring": ["r2"]}, "one name or callable"),
        ({"scoring": penalised}, "the very X"),
        ({"cv": []}, "no splits"),
        ({"cv": [([0, 1], [2])]}, "every score is NaN"),
    ],
)
def test_bad_settings_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsRegressorCV(**params).fit(X, VALUES)


@pytest.mark.parametrize("cv", [None, 3])
def test_class_weights_go_by_labels_that_look_like_numbers(cv):
    names = {"ant": "007", "bee": "07", "cat": "7"}
    digits = np.array([names[label] for label in LABELS])
    for rule, renamed in ("balanced", "balanced"), ({"bee": 4}, {"07": 4}):
        model = KNeighborsClassifierCV([6], cv=cv, class_weight=renamed).fit(X, digits)
        expected = KNeighborsClassifierCV([6], cv=cv, class_weight=rule).fit(X, LABELS)
        assert model.best_score_ == expected.best_score_
        assert_array_equal(model.predict_proba(X), expected.predict_proba(X))
    with pytest.raises(ValueError, match="class_weight names"):
        KNeighborsClassifierCV(cv=cv, class_weight={7: 4}).fit(X, digits)


def test_a_rare_class_costs_leave_one_out_only_its_standard_error():
    rare = np.arange(60) % 30 == 0
    model = KNeighborsClassifierCV([20], weights="uniform", scoring="neg_log_loss").fit(X, rare)
    shares = refitted(KNeighborsClassifier(20), X, rare, cv=LeaveOneOut(), method="predict_proba")
    assert_allclose(model.best_score_, -metrics.log_loss(rare, shares))
    assert np.isnan(model.cv_results_["sem_test_score"]).all()


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_kernels_are_tuned_from_one_search(scoring, monkeypatch):
    settings = {"n_neighbors": [2, 9], "weights": ["gaussian", "triangular", "epanechnikov"]}
    theirs = GridSearchCV(KNeighborsRegressor(), settings, cv=2, scoring=scoring).fit(X, VALUES)
    searches, nearest = [], Index.nearest
    monkeypatch.setattr(Index, "nearest", lambda *a, **k: searches.append(1) or nearest(*a, **k))
    ours = KNeighborsRegressorCV(**settings, cv=2, scoring=scoring).fit(X, VALUES)
    assert_allclose(*(each.cv_results_["mean_test_score"] for each in (ours, theirs)))
    assert len(searches) == 2
