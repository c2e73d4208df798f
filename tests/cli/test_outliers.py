import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import LocalOutlierFactor

from knear.tables.io import base


def scores(outcome):
    return np.array([cell or "nan" for cell in outcome.column("outlier_score")], float)


@pytest.fixture
def people():
    """Weight follows height, and `shoe` is in other units."""
    draw = np.random.default_rng(0)
    height = draw.uniform(150, 200, 120)
    weight = height - 100 + draw.normal(size=120)
    return pd.DataFrame({"height": height, "weight": weight, "shoe": draw.random(120) / 1000})


def test_scores_are_the_local_outlier_factors_of_the_scaled_columns(knear, people, monkeypatch):
    monkeypatch.setattr(base, "_CHUNK_ROWS", 50)
    people.loc[77, "shoe"] = 0.005
    people.to_csv("t.csv", index=False)
    outcome = knear("outliers t.csv")
    expected = LocalOutlierFactor(20).fit(people / people.std(ddof=0)).negative_outlier_factor_
    np.testing.assert_allclose(scores(outcome), -expected, 1e-6)
    assert scores(outcome).argmax() == 77
    assert outcome.column("outlier_column")[77] == "shoe"
    assert outcome.column("height") == list(map(str, people["height"]))


def test_a_gap_makes_no_outlier_and_an_empty_row_has_no_score(knear, people):
    tallest = people["height"].idxmax()
    people.loc[tallest, "weight"], people.loc[3] = np.nan, np.nan
    people[["height", "weight"]].to_csv("t.csv", index=False)
    outcome = knear("outliers t.csv")
    assert scores(outcome)[tallest] < 1.5
    assert outcome.column("outlier_column")[tallest] == "height"
    assert set(outcome.rows[3].values()) == {""}


def test_a_rare_category_stands_out(knear, write):
    write("t.csv", "x,kind", [(i / 7, "odd" if i == 7 else "usual") for i in range(60)])
    outcome = knear("outliers t.csv")
    assert scores(outcome).argmax() == 7
    assert outcome.column("outlier_column") == ["x"] * 7 + ["kind"] + ["x"] * 52


def test_a_row_among_its_twins_names_no_column(knear, write):
    write("t.csv", "x", [[0.5]] * 30 + [[1.5], [9]])
    assert knear("outliers t.csv").column("outlier_column") == [""] * 30 + ["x", "x"]


def test_a_small_table(knear, write, refusal):
    write("t.csv", "x", [[1.5], [1.25], [90], [1.0], [2]])
    assert scores(knear("outliers t.csv")).argmax() == 2
    assert "from 1 to 4" in refusal("outliers t.csv -k 5")
    write("t.csv", "x", [[1.5], [2]])
    assert "2 rows: too few" in refusal("outliers t.csv")
