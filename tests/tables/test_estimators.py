import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from knear import TableClassifier, TableRegressor, load_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@parametrize_with_checks([TableClassifier(), TableRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def orders(count=150):
    random = np.random.default_rng(0)
    size, shop = random.uniform(1, 9, count).round(2), random.choice(["east", "west", None], count)
    return {
        "note": [f"order {i} was packed by hand" for i in range(count)],
        "size": [None if i % 13 == 0 else x for i, x in enumerate(size.tolist())],
        "shop": shop.tolist(),
        "day": [date(2024, 1 + i % 12, 1 + i % 28) for i in range(count)],
    }, size + 4 * (shop == "east")


def test_every_kind_of_table_gives_the_same_model(tmp_path):
    columns, y = orders()
    pd.DataFrame(columns).to_csv(path := tmp_path / "t.csv", index=False)
    array = np.array(list(columns.values()), object).T
    expected = TableRegressor().fit(columns, y).predict(columns)
    assert np.corrcoef(expected, y)[0, 1] > 0.95
    for X in pd.DataFrame(columns), pl.DataFrame(columns), path, array:
        np.testing.assert_allclose(TableRegressor().fit(X, y).predict(X), expected, 1e-4)


def test_a_dropped_column_is_told_and_has_no_importance():
    columns, y = orders()
    with pytest.warns(UserWarning, match="dropped 'note': free text"):
        model = TableRegressor().fit(columns, y)
    note, size, shop, day = model.feature_importances_
    assert (note, model.dropped_) == (0, {"note": "free text"})
    assert min(size, shop) > 10 * day


@pytest.mark.parametrize("labels", [[False, True], [7, -1], ["2", "1"], [1.0, 2.0], ["b", "B"]])
def test_a_saved_or_pickled_model_answers_as_the_estimator_does(tmp_path, labels):
    columns, y = orders()
    model = TableClassifier().fit(X := pd.DataFrame(columns), np.take(labels, y > 6))
    model.save(tmp_path / "m")
    record = {name: cells[3] for name, cells in columns.items()}
    for other in load_model(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert other.classes_.tolist() == model.classes_.tolist() == sorted(labels)
        assert other.predict(X).tolist() == model.predict(X).tolist()
        assert type(other.predict(record).tolist()[0]) is type(labels[0])
        np.testing.assert_array_equal(other.predict_proba(record), model.predict_proba(X)[3:4])
        np.testing.assert_array_equal(other.feature_importances_, model.feature_importances_)
        assert other.explain(record) == model.explain(X[3:4])


@pytest.mark.parametrize(("dtype", "kind"), [("Int64", int), ("boolean", bool)])
def test_nullable_classes_keep_their_type(dtype, kind):
    columns, y = orders()
    model = TableClassifier().fit(columns, pd.Series(y > 6).astype(dtype))
    assert [type(each) for each in model.classes_.tolist()] == [kind, kind]


def test_classes_that_a_file_cannot_hold_are_saved_as_text(tmp_path):
    columns, y = orders()
    model = TableClassifier().fit(columns, pd.cut(pd.Series(y), [0, 6, 20]))
    model.save(tmp_path / "m")
    found = load_model(tmp_path / "m").predict(columns)
    assert found.tolist() == list(map(str, model.predict(columns)))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_durations_are_refused_until_they_are_numbers(frame):
    hours = np.random.default_rng(0).uniform(0, 90, 60)
    waits = [None, *(timedelta(hours=each) for each in hours[1:])]
    with pytest.raises(ValueError, match="'wait' holds durations; make them numbers"):
        TableRegressor().fit(frame({"wait": waits}), hours)
    seconds = [wait and wait.total_seconds() for wait in waits]
    model = TableRegressor().fit(frame({"wait": seconds}), hours)
    assert model.predict({"wait": 30 * 3600}) == pytest.approx(30, abs=2)
    with pytest.raises(ValueError, match="holds durations"):
        model.predict({"wait": pd.Timedelta(hours=30)})


def test_an_array_of_numbers_keeps_every_column():
    X = np.column_stack([np.arange(50), np.ones(50), np.arange(50) % 7])
    model = TableRegressor().fit(X, np.sqrt(X[:, 0]))
    assert (model.dropped_, model.feature_importances_.argmax()) == ({}, 0)


def test_columns_go_by_name_or_position():
    columns, y = orders()
    X = pd.DataFrame(columns)
    model = TableRegressor(ignore=[0, "day"]).fit(X, y)
    np.testing.assert_array_equal(model.predict(X[["shop", "size"]]), model.predict(X))
    assert TableRegressor(time="day").fit(X, y).summary()["time"] == "day"
    assert cross_val_score(model, X, y).mean() > 0.85


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"sample_weight": [-1] + [1] * 149}, "row 0 holds -1"),
        ({}, {"sample_weight": [1] * 149 + [np.nan]}, "row 149 holds nan"),
        ({}, {"y": ["a", None] * 75}, r"y\[1\] is missing"),
        ({}, {"y": ["a", "b", np.nan] * 50}, r"y\[2\] is missing"),
        ({}, {"y": pd.to_datetime(["2020", "2021", None] * 50)}, r"y\[2\] is missing"),
        ({"group": True}, {}, "no column True"),
        ({}, {"y": ["a", "b"]}, "2 targets for 150 rows"),
        ({"optimize": "mae"}, {}, "optimize takes one of 'accuracy'"),
        ({"scaling": "minmax"}, {}, "scaling"),
        ({"n_neighbors": 150}, {}, "only 149 rows"),
        ({"ignore": 9}, {}, "no column 9"),
        ({"group": "shopp"}, {}, "did you mean 'shop'"),
    ],
)
def test_mistakes_are_named(options, arguments, message):
    columns, y = orders()
    with pytest.raises(ValueError, match=message):
        TableClassifier(**options).fit(columns, **{"y": y > 6} | arguments)
