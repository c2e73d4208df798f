"""Scores that do not flatter, probabilities, intervals, rare classes and weights."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from knear import load_model

METHODS = pytest.mark.parametrize("method", ["", "-p 2 --scaling standard"])


def noisy(count, seed=0, digits=4):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(count, 3)).round(digits), columns=[*"abc"])
    return frame.assign(y=np.where(frame.a + random.normal(size=count) > 0, "up", "down"))


@pytest.fixture
def fit(knear):
    def run(frame, options=""):
        frame.to_csv("t.csv", index=False)
        return knear(f"fit t.csv --target y -o m --json {options}").json

    return run


@METHODS
@pytest.mark.parametrize(("times", "digits"), [(2, 4), (2, 1), (7, 4)])
def test_a_table_pasted_again_gets_the_setting_and_score_of_the_table(fit, method, times, digits):
    table = noisy(300, digits=digits).drop_duplicates()
    once, again = fit(table, method), fit(pd.concat([table] * times), method)
    assert (again["k"], again["score"], again["interval"]) == (
        once["k"],
        once["score"],
        once["interval"],
    )
    assert (again["rows"], again["copies"]) == (times * len(table), (times - 1) * len(table))


def test_copies_are_held_out_together_under_a_given_k(fit):
    pinned = "-k 1 -p 2 --weights uniform --scaling none"
    assert fit(pd.concat([noisy(300)] * 2), pinned)["score"] < 0.8
    assert len(load_model("m").data.rows) == 600


@METHODS
def test_a_table_with_few_distinct_rows_by_nature_keeps_its_score(fit, method):
    frame = pd.DataFrame([*product(["yes", "no"], repeat=3)] * 30, columns=[*"abc"])
    summary = fit(frame.assign(y=np.where((frame == "yes").sum(axis=1) % 2, "odd", "even")), method)
    assert (summary["score"], summary["copies"]) == (1, 0)


def test_twins_that_disagree_give_their_own_proportion(fit):
    frame = pd.DataFrame({"a": ["p", "q"] * 500, "y": np.repeat(["up", "down"], [700, 300])})
    fit(frame)
    assert load_model("m").predict_proba({"a": "p"})[0] == pytest.approx([0.3, 0.7], abs=0.04)


@pytest.mark.parametrize("ids", [np.arange(60) + 1001, [f"P{i:03}" for i in range(60)]])
@pytest.mark.parametrize("options", ["", "--ignore patient_id", "--features a,b,c -p 2"])
def test_a_repeating_id_is_a_group(fit, ids, options):
    random = np.random.default_rng(1)
    patients = noisy(60).assign(patient_id=ids, y=random.permutation(["ill", "well"] * 30))
    visits = pd.concat([patients] * 5)
    visits[[*"abc"]] += random.normal(size=(300, 3)).round(4) / 50
    summary = fit(visits, options)
    assert (summary["group"], summary["beats_baseline"]) == ("patient_id", False)
    assert summary["score"] < 0.65
    assert fit(visits, f"{options} --no-group")["score"] > 0.9


@METHODS
def test_later_rows_get_their_own_score(knear, fit, method):
    random = np.random.default_rng(2)
    months = pd.date_range("2012-01-01", periods=120, freq="MS")
    sales = 100 + 3 * random.normal(0.5, 1, 120).cumsum()
    frame = pd.DataFrame({"month": months, "ads": random.random(120).round(3), "y": sales.round(2)})
    shuffled, timed = fit(frame, method), fit(frame, f"{method} --time month")
    assert shuffled["score"] > 0.9 > 0.5 > shuffled["later"]["score"]
    assert (shuffled["later"]["by"], shuffled["later"]["rows"]) == ("month", 24)
    assert (timed["held_out"], timed["later"], timed["score"] < 0.5) == (24, None, True)
    assert "on the last 24 by month" in knear(f"fit t.csv --target y {method}").out


def test_a_time_must_be_there_in_each_row(refusal):
    assert "'Adelie' is not a time" in refusal("fit penguins.csv --target sex --time species")
    assert "row 4" in refusal("fit penguins.csv --target species --time body_mass_g")
    assert "one of them" in refusal("fit penguins.csv --target sex --time year --group island")


@pytest.mark.parametrize("leak", [lambda y: 1.2 * y, lambda y: np.exp(-y), lambda y: y.round(1)])
def test_a_column_that_determines_the_target_is_named(knear, fit, leak):
    frame = noisy(200).assign(y=lambda f: 3 * (f.a + f.b) + f.c)
    assert fit(frame)["determining"] == []
    assert fit(frame.assign(with_tax=leak(frame.y)))["determining"] == ["with_tax"]
    assert "'with_tax' all but determines the target" in knear("fit t.csv --target y").err


def test_a_perfect_score_has_an_honest_interval(fit):
    x = np.random.default_rng(3).random(99).round(4)
    summary = fit(pd.DataFrame({"x": x + 9 * (x > 0.5), "y": x > 0.5}))
    assert (summary["score"], summary["interval"]) == (1, pytest.approx([0.9626, 1], abs=1e-4))
    assert summary["error"] > 0


@METHODS
def test_far_rows_are_named_and_claim_no_certainty(knear, write, fit, method):
    fit(noisy(200).assign(y=lambda f: f.a > 0), method)
    write("new.csv", "a,b,c", [(1.5, 0, 0), (1_000_000, 0, 0), (-1.5, 0, 0), ("NA", "NA", "NA")])
    outcome = knear("predict m new.csv")
    assert "2 rows are far from all training rows: rows 2, 4" in outcome.err
    confidence = np.array(outcome.column("confidence"), float)
    assert confidence[[0, 2]].min() > 0.9 > 0.51 > confidence[[1, 3]].max()
    with pytest.warns(UserWarning, match="far from all training rows: row 1"):
        load_model("m").predict({"a": 1e6, "b": 0, "c": 0})


def test_probabilities_are_written_scored_and_near_the_truth(knear, fit):
    fit(noisy(600))
    (new := noisy(1000, seed=1)).to_csv("new.csv", index=False)
    found = pd.DataFrame(knear("predict m new.csv --probabilities").rows)
    chances = found[["probability_down", "probability_up"]].to_numpy(float)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_allclose(chances.max(axis=1), found.confidence.astype(float))
    np.testing.assert_allclose(
        chances.max(axis=1), np.array(knear("predict m new.csv").column("confidence"), float)
    )
    np.testing.assert_array_equal(chances, load_model("m").predict_proba(new))
    scores = knear("evaluate m new.csv --json").json
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(new.y, chances))
    assert scores["log_loss"] < 0.54  # the true probabilities give 0.5
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(new.y, chances[:, 1]))
    balanced = metrics.balanced_accuracy_score(new.y, found.prediction)
    assert scores["balanced_accuracy"] == pytest.approx(balanced)


def rare(count, seed):
    frame = noisy(count, seed)
    luck = np.random.default_rng(seed + 9).normal(size=count)
    return frame.assign(y=np.where(0.6 * frame.a + luck > 1.8, "fraud", "fine"))


@METHODS
def test_rare_classes_are_found_by_following_the_advice(knear, fit, method):
    new = rare(2000, 1)
    assert not fit(rare(700, 0), method)["beats_baseline"]
    assert (
        "--optimize balanced-accuracy or --optimize f1"
        in knear(f"fit t.csv --target y {method}").out
    )
    summary = fit(rare(700, 0), f"{method} --optimize balanced-accuracy")
    assert (summary["metric"], summary["baseline"], summary["beats_baseline"]) == (
        "balanced-accuracy",
        0.5,
        True,
    )
    model, threshold = load_model("m"), summary["threshold"]
    found = model.predict(new)
    assert metrics.balanced_accuracy_score(new.y, found) > 0.62  # the best possible is about 0.7
    assert (threshold["class"], threshold["probability"] < 0.2) == ("fraud", True)
    is_clear = abs((chances := model.predict_proba(new)[:, 1]) - threshold["probability"]) > 1e-9
    agrees = (found == "fraud") == (chances > threshold["probability"])
    assert agrees[is_clear].mean() > 0.995  # the rest are far rows, whose probabilities are blunted
    fit(rare(700, 0), f"{method} --optimize f1")
    assert metrics.f1_score(new.y, load_model("m").predict(new), pos_label="fraud") > 0.2


@METHODS
def test_a_loss_can_be_tuned_for(fit, refusal, method):
    summary = fit(noisy(200), f"{method} --optimize log-loss")
    assert 0.45 < summary["score"] < 0.62 < summary["baseline"]
    assert "takes one of 'accuracy'" in refusal("fit t.csv --target y --optimize mae")
    summary = fit(noisy(200).assign(y=lambda f: f.a + f.b), f"{method} --optimize mae")
    assert summary["interval"][0] < summary["score"] < 0.35 < 1 < summary["baseline"]


@METHODS
def test_weights_count_in_the_vote_and_the_score(fit, method):
    frame = noisy(300).assign(w=lambda f: np.where(f.y == "up", 9, 1))
    summary = fit(frame, f"{method} --weight w")
    assert summary["dropped"] == {"w": "weighs the rows"}
    assert summary["baseline"] == pytest.approx(np.average(frame.y == "up", weights=frame.w))
    assert np.mean(load_model("m").predict(noisy(300, 1)) == "up") > 0.8
    ignored = pd.concat([frame, noisy(50, 2).assign(w=0)])
    assert fit(ignored, f"{method} --weight w")["score"] == summary["score"]


@pytest.mark.parametrize(("cell", "cause"), [(-1, "'-1' is a negative"), ("", "is not a weight")])
def test_a_negative_or_missing_weight_is_refused(write, refusal, cell, cause):
    write("t.csv", "x,w,y", [(1, 2, "a"), (3, cell, "b"), (7, 1, "a"), (9, 1, "b")])
    assert cause in (line := refusal("fit t.csv --target y --weight w"))
    assert "row 2" in line


@METHODS
def test_intervals_cover_and_widen_where_neighbours_disagree(knear, refusal, fit, method):
    def table(count, seed):
        luck = np.random.default_rng(seed + 5).normal(size=count)
        return noisy(count, seed).assign(y=lambda f: f.a + luck * np.where(f.b > 0, 2, 0.3))

    fit(table(800, 0), method)
    (new := table(3000, 1)).to_csv("new.csv", index=False)
    found = pd.DataFrame(knear("predict m new.csv --interval 0.9").rows).astype(float)
    assert 0.87 < np.mean((found.lower <= new.y) & (new.y <= found.upper)) < 0.93
    widths = found.upper - found.lower
    assert widths[new.b > 0.5].mean() > 1.4 * widths[new.b < -0.5].mean()
    assert "between 0 and 1" in refusal("predict m new.csv --interval 90")
    assert "at most 0.9987" in refusal("predict m new.csv --interval 0.9999")
    assert "needs a model of classification" in refusal("predict m new.csv --probabilities")


def test_an_oversampled_class_is_not_found_by_its_own_copies(fit):
    table = noisy(300).assign(y=np.where(np.arange(300) < 25, "rare", "usual"))
    summary = fit(pd.concat([table, *[table[:25]] * 10]))
    assert (summary["copies"], summary["beats_baseline"]) == (250, False)


def test_rows_drawn_from_a_small_set_are_no_copies_though_columns_agree(fit):
    age = np.random.default_rng(0).integers(18, 80, 400)
    summary = fit(pd.DataFrame({"age": age, "band": age // 10, "y": age % 7 > 3}))
    assert summary["copies"] == 0
    assert summary["score"] > 0.9


def test_a_determining_column_is_named_despite_its_gaps(fit):
    frame = noisy(200).assign(y=lambda f: f.a + f.b, c=lambda f: (1.2 * f.y).where(f.c < 0.8))
    assert fit(frame.drop(columns="b"))["determining"] == ["c"]


def test_few_groups_give_a_wide_interval(fit):
    summary = fit(noisy(120).assign(y=lambda f: f.a + f.b**3, g=np.arange(120) % 4), "--group g")
    t = (summary["score"] - summary["interval"][0]) / summary["error"]
    assert t == pytest.approx(3.18, abs=0.05)  # Student's, for three degrees of freedom


def test_extreme_targets_are_named_and_their_logarithm_is_learnt(knear, fit):
    frame = noisy(200).assign(y=lambda f: np.exp(3 * f.a + 3 * f.b)).drop(columns="b")
    assert fit(frame)["extreme_row"] == (row := frame.y.argmax() + 1)
    assert f"as in row {row}; mend them, or predict their log" in knear("fit t.csv --target y").out
    summary = fit(frame.assign(y=np.log(frame.y)))
    assert (summary["extreme_row"], summary["beats_baseline"]) == (None, True)


def test_no_rare_class_is_sought_among_even_ones(knear, fit):
    fit(noisy(100, seed=1).assign(y=["up", "down"] * 50))
    assert "baseline: these rows and columns say little" in knear("fit t.csv --target y").out


def test_the_advice_on_later_rows_can_be_followed(knear, fit):
    days = pd.Series(pd.date_range("2020", periods=40).repeat(2))
    frame = noisy(80).assign(day=days.where(days.index > 0), shop=np.arange(80) % 7)
    fit(frame)
    advice = "fill its gaps and give it to --time in place of the groups"
    assert advice in knear("fit t.csv --target y --group shop").out
    assert fit(frame.assign(day=days), "--time day")["held_out"] == 16


def test_a_k_that_is_too_large_names_one_that_works(fit, refusal):
    assert fit(noisy(21), "-k 15")["k"] == 15
    assert "only 15 rows to learn from, once some" in refusal("fit t.csv --target y -k 17")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("light", "heavy"), [(1e-150, 1), (1e-200, 1e200)])
def test_rows_of_next_to_no_weight_have_no_say(fit, light, heavy):
    frame = noisy(180).assign(w=[light, light, heavy] * 60)
    frame["y"] = np.where((frame.a > 0) == (frame.w == heavy), "up", "down")
    assert fit(frame, "--weight w")["score"] > 0.85
    assert load_model("m").predict({"a": [-1, 1], "b": [0, 0], "c": [0, 0]}).tolist() == [
        "down",
        "up",
    ]
