"""The default model: its accuracy, its explanations and its file."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from knear import TableRegressor, load_model


@pytest.fixture
def houses(knear):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 5)).round(3), columns=[*"abcde"])
    frame["area"] = random.uniform(40, 200, 400).round(1)
    frame["town"] = random.choice(["Ayr", "Ely", "Rye"], 400)
    rate = frame.town.map({"Ayr": 1500, "Ely": 2000, "Rye": 3000})
    frame["price"] = (frame.area * rate + random.normal(0, 10_000, 400)).round()
    frame.to_csv("houses.csv", index=False)
    return frame


def test_a_learned_distance_sees_past_columns_of_noise(knear, houses):
    learned = knear("fit houses.csv --target price --json").json
    textbook = knear("fit houses.csv --target price --scaling standard -p 2 --json").json
    assert (learned["scaling"], textbook["scaling"]) == ("learned", "standard")
    assert learned["score"] > 0.98 > 0.9 > textbook["score"]
    assert sum(learned["importance"].values()) == pytest.approx(1)
    assert max(learned["importance"][name] for name in "abcde") < 0.01


@pytest.mark.parametrize("pin", ["-p 2", "--weights uniform", "--scaling none"])
def test_a_pin_gives_the_textbook_method(knear, refusal, fruit, pin):
    summary = knear(f"fit fruit.csv --target kind {pin} --json").json
    assert summary["weights"] in ("uniform", "distance")
    if "scaling" not in pin:
        assert "takes no -p" in refusal(f"fit fruit.csv --target kind --scaling learned {pin}")


@pytest.mark.parametrize("weights", ["gaussian", "triangular", "epanechnikov"])
def test_a_kernel_can_be_pinned(knear, fruit, weights):
    summary = knear(f"fit fruit.csv --target kind --weights {weights} -o m --json").json
    assert summary["weights"] == weights
    assert knear("predict m fruit.csv").column("prediction") == ["fig"] * 3 + ["pear"] * 3


def test_what_explain_shows_of_a_value_adds_up_to_it(knear, write, houses):
    knear("fit houses.csv --target price -o m")
    write("new.csv", "a,b,c,d,e,area,town", [(0, 1, "", 0, 0, 120, "Ely")])
    why = knear("explain m new.csv --json").json
    [predicted] = map(float, knear("predict m new.csv").column("prediction"))
    assert why["prediction"] == predicted == pytest.approx(240_000, rel=0.05)
    total = 0
    for each in why["neighbours"]:
        assert each["target"] == houses.price[each["row"] - 1]
        assert sum(each["shares"].values()) == pytest.approx(1)
        total += each["vote"] * (each["target"] + sum(each["adjustments"].values()))
    assert total == pytest.approx(predicted, rel=1e-12)
    assert why["unadjusted"] + sum(why["adjustments"].values()) == pytest.approx(predicted, 1e-12)
    nearest = why["neighbours"][0]
    change = f"{nearest['adjustments']['area']:+,.0f} for area"
    assert change in knear("explain m new.csv").out


@pytest.mark.parametrize("options", ["", "--optimize f1"])
def test_what_explain_shows_of_a_class_adds_up_to_it(knear, houses, options):
    houses.assign(price=np.where(houses.price > 4e5, "dear", "cheap")).to_csv("t.csv", index=False)
    knear(f"fit t.csv --target price -o m {options}")
    model, new = load_model("m"), houses[:40].assign(area=houses.area + 3)
    for why, predicted in zip(model.explain(new), model.predict(new), strict=True):
        votes = pd.DataFrame(why["neighbours"]).groupby("target").vote.sum()
        assert (votes.idxmax(), votes.sum()) == (predicted, pytest.approx(1))
        assert why["votes"] == pytest.approx(votes[votes > 0].to_dict())


def test_the_neighbours_are_the_nearest_and_weigh_by_their_distance(knear, houses):
    knear("fit houses.csv --target price -k 9 -o m")
    model, new = load_model("m"), houses[:1].assign(area=77.7)
    embed = model.predictor.distance.embed
    points, query = (embed(model.schema.read(each))[0].astype(float) for each in (houses, new))
    gaps = np.linalg.norm(points - query, axis=1)
    nearest = gaps.argsort()[:9]
    found = pd.DataFrame(model.explain(new)[0]["neighbours"])
    assert (found.row - 1).tolist() == nearest.tolist() == model.kneighbors(new)[1][0].tolist()
    np.testing.assert_allclose(found.vote, np.exp(-gaps[nearest]) / np.exp(-gaps[nearest]).sum())


def test_the_order_of_rows_changes_no_bit_and_python_learns_the_same(knear, houses):
    houses.sample(frac=1, random_state=1).to_csv("shuffled.csv", index=False)
    summaries = [
        knear(f"fit {t}.csv --target price -o {t} --json").json for t in ("houses", "shuffled")
    ]
    assert summaries[0] == summaries[1]
    new, estimator = houses.assign(area=houses.area + 0.5), TableRegressor()
    expected = estimator.fit(houses.drop(columns="price"), houses.price).predict(new)
    for name in "houses", "shuffled":
        np.testing.assert_array_equal(load_model(name).predict(new), expected)
    assert estimator.summary()["score"] == summaries[0]["score"]


def test_the_score_is_not_flattered_by_the_learning(knear, write):
    scores = []
    for seed in range(4):
        noise = np.random.default_rng(seed).random((80, 25))
        write("t.csv", "", np.column_stack([noise, np.arange(80) % 2]))
        scores.append(knear("fit t.csv --target 26 --json").json["score"])
    assert np.mean(scores) < 0.56


def test_a_vector_is_learnt_as_one_column(knear, write):
    random = np.random.default_rng(1)
    vectors = random.normal(size=(200, 12)).round(3)
    rows = [(str(v.tolist()), random.random(), "ab"[int(v[0] > v[5])]) for v in vectors]
    write("t.csv", "v,noise,y", rows)
    summary = knear("fit t.csv --target y -o m --json").json
    assert summary["score"] > 0.88
    assert summary["importance"]["v"] > 0.95
    assert list(knear("explain m t.csv --json").json["shares"]) == ["v", "noise"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [2.0**664, 2.0**-664], ids="{:.0e}".format)
def test_the_size_of_the_numbers_changes_nothing(knear, write, unit):
    points, found = np.random.default_rng(6).normal(size=(60, 2)), []
    for size in 1, unit:
        write("t.csv", "a,b,y", np.column_stack([points, points.prod(axis=1)]) * size)
        knear("fit t.csv --target y -o m")
        found.append(load_model("m").predict_interval("t.csv") / size)
    np.testing.assert_allclose(*found, atol=1e-3)


def test_the_penguins_need_no_compiler(knear):
    code = "import sys; from knear.cli import main; main(); assert 'numba' not in sys.modules"
    words = ["fit", "penguins.csv", "--target", "species", "-o", "m"]
    subprocess.run([sys.executable, "-c", code, *words], check=True, capture_output=True)
