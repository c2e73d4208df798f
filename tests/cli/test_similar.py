import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from knear import load_model
from knear.tables.io import base


def gems(seed, count):
    draw = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": [f"g{seed}-{i}" for i in range(count)],
            "carat": np.where(np.arange(count) % 9 == 4, np.nan, draw.random(count)),
            "price": draw.normal(5000 + 300 * seed, 900, count),
            "sold": pd.to_datetime(draw.integers(19_000, 19_900, count), unit="D"),
            "cut": draw.choice(["Fair", "Good", "Ideal"], count),
        }
    )


def distances(left, right):
    def points(frame):
        days = frame.assign(sold=(frame["sold"] - pd.Timestamp(0)).dt.days)
        return days[["carat", "price", "sold"]]

    middle, spread = points(right).median(), points(right).std(ddof=0)
    sides = ((points(x).fillna(middle) / spread, pd.get_dummies(x["cut"])) for x in (left, right))
    return cdist(*(np.hstack(parts) for parts in sides))


@pytest.fixture
def tables(knear):
    left, right = gems(1, 30), gems(0, 90)
    left.to_csv("l.csv", index=False)
    right.assign(shop=np.arange(90) % 4).to_csv("r.csv", index=False)
    return left, right


def test_every_shared_kind_of_column_counts_on_its_own_scale(knear, tables, monkeypatch):
    monkeypatch.setattr(base, "_CHUNK_ROWS", 16)
    outcome, expected = knear("similar l.csv r.csv -k 3"), distances(*tables)
    assert outcome.column("id_right") == [f"g0-{i}" for i in expected.argsort()[:, :3].ravel()]
    found = np.array(outcome.column("distance"), float)
    np.testing.assert_allclose(found, np.sort(expected)[:, :3].ravel())
    assert "compared rows by 'carat', 'price', 'sold', 'cut'" in outcome.err
    assert "left out 'id' (an id" in outcome.err
    assert "l.csv: 'carat' has gaps, which count as typical values" in outcome.err


def test_one_table_by_a_key(knear, tables):
    left, _ = tables
    expected = distances(left, left) + np.diag(np.full(30, np.inf))
    expected[left["cut"].to_numpy()[:, None] != left["cut"].to_numpy()] = np.inf
    found = knear("similar l.csv --by cut")
    assert found.column("id_right") == [f"g1-{i}" for i in expected.argmin(axis=1)]


def test_once_prints_the_balance_of_each_column(knear, tables):
    left, right = tables
    outcome = knear("similar l.csv r.csv --once --on price,cut")
    matched = right.set_index("id").loc[outcome.column("id_right")]
    assert matched.index.is_unique
    spread = np.sqrt((left["price"].var(ddof=0) + right["price"].var(ddof=0)) / 2)
    before, after = ((left["price"].mean() - x["price"].mean()) / spread for x in (right, matched))
    assert abs(after) < abs(before)
    assert f"{before:6.2f}  {after:6.2f}  price\n" in outcome.err
    assert "  0.00  cut\n" in outcome.err


def test_nothing_within_reach_leaves_no_balance_after(knear, tables):
    outcome = knear("similar l.csv r.csv --once --on price --within 0")
    assert set(outcome.column("distance")) == {""}
    assert "nan  price" in outcome.err


def test_a_vector_counts_as_one_column_and_an_empty_row_matches_nothing(knear, write):
    write("t.csv", "v,x", [("[0, 0]", 0.5), ("", ""), ("[6, 8]", 2.5)])
    found = knear("similar t.csv").column("distance")
    assert (float(found[0]), found[1]) == (pytest.approx(np.hypot(2, 2)), "")


def test_a_model_brings_its_own_distance(knear, fruit, write, refusal):
    write("t.csv", "mass,height,colour", [(58, 8, "purple")])
    [row] = knear("similar t.csv fruit.csv --model fruit.knear").rows
    why = knear("explain fruit.knear t.csv --json").json["neighbours"][0]
    assert row["mass_right"] == why["values"]["mass"]
    assert float(row["distance"]) == pytest.approx(why["distance"])
    assert "leave out --on" in refusal("similar t.csv fruit.csv --model fruit.knear --on mass")


@pytest.mark.filterwarnings("ignore:l.csv")
def test_a_learned_distance_gives_the_models_own_neighbours(knear, tables):
    knear("fit r.csv --target price --ignore shop -o m")
    distances, rows = load_model("m").kneighbors("l.csv", 2)
    found = knear("similar l.csv r.csv --model m -k 2")
    assert found.column("id_right") == [f"g0-{i}" for i in rows.ravel()]
    np.testing.assert_allclose(np.array(found.column("distance"), float), distances.ravel(), 1e-5)


@pytest.mark.parametrize("following", ["--ignore size", "--categorical size", "--missing big"])
def test_the_advice_on_an_odd_cell_can_be_followed(knear, write, refusal, following):
    write("t.csv", "x,size", [(i / 7, "big" if i == 9 else i % 3) for i in range(30)])
    assert following.split()[0] in refusal("similar t.csv")
    assert len(knear(f"similar t.csv {following}").rows) == 30
