import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from knear import learn, load_model
from knear.tables.model import predictor, training, training_set, tuning

QUICK = "-p 2 --scaling standard --json"


def test_penguins_get_a_tuned_model_and_an_account_of_it(knear):
    summary = knear("fit penguins.csv --target Species --json").json
    assert (summary["task"], summary["rows"], summary["dropped"]) == ("classification", 344, {})
    assert summary["score"] > 0.97
    assert summary["scaling"] != "none"
    assert summary["baseline"] == pytest.approx(152 / 344)
    assert summary["missing"]["sex"] == 11


def test_ids_constants_and_free_text_are_dropped_with_reasons(knear):
    text = knear("fit penguins-raw.csv --target species -p 2 --scaling standard").out
    assert "Sample Number: names the groups" in text
    assert "Region, Stage: the same value throughout" in text
    assert "Individual ID: an id" in text
    assert "Comments: free text" in text
    assert "Dates       Date Egg" in text


def test_row_numbers_and_row_order_change_nothing(knear):
    clean = knear(f"fit penguins.csv --target species {QUICK}").json
    pd.read_csv("penguins.csv").sample(frac=1, random_state=0).to_csv("numbered.csv")
    numbered = knear(f"fit numbered.csv --target species {QUICK}").json
    assert numbered == clean | {"dropped": {"column 1": "row numbers"}}


def test_folds_of_a_sorted_file_are_shuffled(knear, write):
    write(
        "t.csv",
        "x,y",
        [(kind * 10 + i / 20, "abcde"[kind]) for kind in range(5) for i in range(12)],
    )
    assert knear(f"fit t.csv --target y {QUICK}").json["score"] == 1


def test_no_scaling_wins_where_scaling_would_magnify_noise(knear, write):
    random = np.random.default_rng(0)
    kinds = random.integers(2, size=80)
    noise = random.normal(size=(80, 30)) / 100
    write("t.csv", "", np.column_stack([kinds + random.normal(size=80) / 5, noise, kinds]))
    assert knear("fit t.csv --target 32 -p 2 --json").json["scaling"] == "none"


def test_the_choice_of_k_is_the_best_by_leave_one_out(knear, write):
    random = np.random.default_rng(1)
    points = random.normal(size=(40, 2))
    kinds = (points[:, 0] + random.normal(size=40) > 0).astype(int)
    write("t.csv", "a,b,y", np.column_stack([points, kinds]))
    k = knear("fit t.csv --target y -p 1 --weights distance --scaling none --json").json["k"]
    gaps = abs(points[:, None] - points).sum(axis=2) + np.diag([np.inf] * 40)
    nearest = gaps.argsort(axis=1)[:, :30]
    votes = ((2 * kinds - 1)[nearest] / np.take_along_axis(gaps, nearest, 1)).cumsum(axis=1)
    assert k == 1 + ((votes > 0) == kinds[:, None]).sum(axis=0).argmax()


@pytest.mark.parametrize(("p", "scaling"), [(1, "standard"), (2, "range"), (np.inf, "standard")])
def test_predictions_equal_a_scaled_pipelines(knear, write, p, scaling):
    points, queries = np.random.default_rng(2).normal(size=(2, 50, 3)) * [1, 100, 0.01]
    targets = points @ [1, 0.01, 100]
    write("t.csv", "a,b,c,y", np.column_stack([points, targets]))
    knear(f"fit t.csv --target y -o m -k 4 -p {p} --weights distance --scaling {scaling}")
    scale = {"standard": StandardScaler, "range": MinMaxScaler}[scaling]().fit(points).transform
    rival = KNeighborsRegressor(4, p=p, weights="distance").fit(scale(points), targets)
    found = load_model("m").predict(dict(zip("abc", queries.T, strict=True)))
    np.testing.assert_allclose(found, rival.predict(scale(queries)))


def test_the_score_is_not_flattered_by_the_tuning(knear, write):
    """On pure noise the best of many settings looks well above chance; held-out rows do not."""
    scores = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        write("t.csv", "a,b,c,y", np.column_stack([random.random((60, 3)), np.arange(60) % 2]))
        scores.append(knear("fit t.csv --target y --scaling none --json").json["score"])
    assert np.mean(scores) < 0.55


def test_groups_stay_together(knear, write):
    random = np.random.default_rng(3)
    people = [(f"p{i}", random.random(), random.integers(2)) for i in range(40)]
    rows = [(name, x + random.random() / 1e4, y) for name, x, y in people for _ in range(4)]
    write("t.csv", "person,x,y", rows)
    assert knear(f"fit t.csv --target y --ignore person --no-group {QUICK}").json["score"] > 0.95
    grouped = knear(f"fit t.csv --target y --group person {QUICK}").json
    assert grouped["score"] < 0.7
    assert grouped["dropped"] == {"person": "names the groups"}


def test_rows_without_a_twin_get_their_own_score(knear, write):
    random = np.random.default_rng(4)
    rows = [(random.random(), random.integers(4)) for _ in range(120)]
    write("t.csv", "x,y", rows + 59 * rows[:4])  # a few very common rows are no copies
    summary = knear(f"fit t.csv --target y {QUICK}").json
    assert summary["twins"] == 240
    assert summary["score_without_twins"] < 0.5 < 0.7 < summary["score"]


def test_a_large_table_has_one_hold_out_and_keeps_every_row(knear, monkeypatch):
    monkeypatch.setattr(training_set, "MOST_ROWS_TO_FOLD", 300)
    monkeypatch.setattr(tuning, "MOST_LEFT_OUT", 100)
    summary = knear(f"fit penguins.csv --target species -o m {QUICK}").json
    assert (summary["folds"], summary["held_out"]) == (1, 69)
    assert summary["score"] > 0.9
    assert len(load_model("m").data.values) == 344


def test_options_choose_the_task_and_the_columns(knear):
    options = "--task regression --features 3,ISLAND,body_mass_g --categorical body_mass_g"
    summary = knear(f"fit penguins.csv --target year {options} {QUICK}").json
    assert summary["task"] == "regression"
    kinds = {"island": "category", "bill_length_mm": "number", "body_mass_g": "category"}
    assert summary["kinds"] == kinds
    assert summary["baseline"] == pytest.approx(0)


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_the_report_lists_the_columns_and_keeps_text_as_text(knear, target):
    Path("t.csv").write_text(Path("penguins.csv").read_text().replace("island", "<b>island"))
    knear(f"fit t.csv --target {target} --ignore year --report r.html {QUICK}")
    page = Path("r.html").read_text("utf-8")
    assert "&lt;b&gt;island" in page
    assert "given to --ignore" in page
    assert page.count('role="img"') == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target specie", "did you mean 'species'"),
        ("--target species --task regression", "row 1, column 'species': 'Adelie' is not a number"),
        ("--target species --features species", "both the target and a feature"),
        ("--target species --group sex --ignore 2,3,4,5,6,8", "no column to learn from"),
        ("--target species -k 300", "only 274 rows"),
        ("--target species -o penguins.csv", "is an input"),
        ("--target species --report ./penguins.csv", "is an input"),
        ("--target species -o m --report m", "different files"),
        ("--target species -o nowhere/m", "folder that exists"),
    ],
)
def test_mistakes_are_named(refusal, options, message):
    assert message in refusal(f"fit penguins.csv {options}")


@pytest.mark.parametrize(
    ("twins", "words"), [(60, "the others score"), (120, "may score far less")]
)
def test_twins_are_told_in_the_summary_and_the_report(knear, write, twins, words):
    random = np.random.default_rng(4)
    rows = [(random.random(), random.integers(4)) for _ in range(120)]
    write("t.csv", "x,y", rows + [(x, random.integers(4)) for x, _ in rows[:twins]])
    assert words in knear("fit t.csv --target y -k 1 -p 2 --report r.html").out
    assert words in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("targets", [["a", "b"], [3, 8], np.arange(50) / 7])
def test_a_copy_of_the_target_is_dropped(knear, write, targets):
    random = np.random.default_rng(5)
    write("t.csv", "x,again,y", [(random.random(), y, y) for y in random.choice(targets, 100)])
    summary = knear(f"fit t.csv --target y {QUICK}").json
    assert summary["dropped"] == {"again": "a copy of the target"}
    assert summary["score"] < 0.7


def test_a_recoding_of_the_target_is_named(knear, write):
    write("t.csv", "x,code,y", [(i % 7 / 3, i % 2, "ab"[i % 2]) for i in range(40)])
    notes = knear(f"fit t.csv --target y {QUICK}").err
    assert "'code' all but determines the target" in notes
    assert "'x'" not in notes


def test_a_model_cannot_go_to_standard_output(refusal):
    assert "name a file" in refusal("fit penguins.csv --target species -o -")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [2.0**664, 2.0**-664, 2.0**990], ids="{:.0e}".format)
@pytest.mark.parametrize("scaling", ["standard", "range", "none"])
def test_the_size_of_the_numbers_changes_nothing(knear, write, unit, scaling):
    points = np.random.default_rng(6).normal(size=(40, 2))
    found = []
    for size in 1, unit:
        write("t.csv", "a,b,y", np.column_stack([points, points.sum(axis=1)]) * size)
        pins = f"--scaling {scaling} -k 3 -p 2 --weights uniform"
        assert 0.7 < knear(f"fit t.csv --target y -o m {pins} --json").json["score"] < 1
        scores = knear("evaluate m t.csv --json").json
        shares = knear("explain m t.csv --json").json["shares"]
        figures = scores["r2"], scores["error"], scores["rmse"] / size
        found.append([*figures, *shares.values(), *load_model("m").predict("t.csv") / size])
    np.testing.assert_allclose(*found, atol=1e-12)


def test_a_number_past_the_limit_is_named(write, refusal):
    write("t.csv", "x,y", [(1, "a"), (1.7e308, "b"), (3, "a")])
    assert "row 2, column 'x': '1.7e+308' is too large" in refusal("fit t.csv --target y")


def test_the_order_of_rows_and_columns_of_zeros_and_ones_changes_nothing(knear):
    frame = pd.DataFrame(np.random.default_rng(7).integers(2, size=(120, 7)), columns=[*"abcdefy"])
    frame.to_csv("t.csv", index=False)
    frame.iloc[::-1, ::-1].to_csv("reversed.csv", index=False)
    first, second = (
        knear(f"fit {t}.csv --target y -p 2 --scaling none --json").json for t in ("t", "reversed")
    )
    assert first.pop("importance") == pytest.approx(second.pop("importance"), abs=0.1)  # sampled
    assert first == second | {"features": first["features"]}
    assert first["twins"] == frame.duplicated([*"abcdef"], keep=False).sum()


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1.2K", "950", "3.4K", "7K"], "'950' lacks the K"),
        (["1.2K", "1,950", "3.4K", "7K"], "'1,950' lacks the K"),
        ([12, "15%", 8, 31], "'12' lacks the %"),
    ],
)
def test_numbers_on_two_scales_are_refused(write, refusal, cells, cause):
    write("t.csv", "x,y", zip(cells, "abab", strict=True))
    assert cause in refusal("fit t.csv --target y")


def test_metres_and_remarks_are_not_numbers_on_two_scales(knear, write):
    depths, remarks = ["5 m", 7, "9 m", "3 m", "4 m"] * 2, ["5%", 12, "low", "low", "high"] * 2
    write("t.csv", "depth,remark,y", zip(depths, remarks, "ab" * 5, strict=True))
    kinds = knear("fit t.csv --target y --json").json["kinds"]
    assert kinds == {"depth": "number", "remark": "category"}


def test_a_class_with_thousands_is_not_one_with_decimal_zeros(knear, write):
    write("t.csv", "x,y", enumerate(["10", "10,000", "10.0", "10.000"] * 2))
    summary = knear("fit t.csv --target y --task classification --json").json
    assert summary["classes"] == ["10,000", "10.0", "10.000"]


def test_a_pinned_setting_gets_a_report_without_a_curve(knear, refusal):
    pinned = "fit penguins.csv --target species -p 2 --weights distance --scaling range"
    assert knear(f"{pinned} -k 7 --report r.html --json").json["score"] > 0.98
    page = Path("r.html").read_text("utf-8")
    assert ("The errors" in page, "The choice of k" in page) == (True, False)
    assert "from 1 to 275" in refusal(f"{pinned} -k 300")


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_a_report_survives_numbers_whose_squares_are_out_of_range(knear, write, unit):
    write("t.csv", "a,b,y", np.random.default_rng(0).random((30, 3)) * [unit, 1, unit])
    knear("fit t.csv --target y -p 2 --scaling range --report r.html")
    typical = re.search(r"root mean square (\S+)<", Path("r.html").read_text("utf-8"))[1]
    assert 0.1 < float(typical) / unit < 1


def test_a_percent_sign_in_words_leaves_a_column_of_categories(knear, write):
    write("t.csv", "x,y", zip([10, 12, "top 5%"] * 6, "aab" * 6, strict=True))
    assert knear("fit t.csv --target y --json").json["kinds"] == {"x": "category"}


def test_equal_rows_are_found_once_for_each_split(knear, monkeypatch):
    command = "fit penguins.csv --target body_mass_g --features species,sex,bill_depth_mm --json"
    command += " --weights uniform"
    find, splits = learn.UniquePoints.of, []
    monkeypatch.setattr(training, "_SMALL_TABLE", 0)  # one attempt at a time
    monkeypatch.setattr(learn.UniquePoints, "of", lambda *given: splits.append(1) or find(*given))
    kept = knear(command).json
    assert len(splits) == kept["folds"] + 1
    monkeypatch.setattr(tuning, "Predictor", lambda *given: predictor.Predictor(*given[:-1]))
    assert knear(command).json == kept


@pytest.mark.parametrize("form", ["({})", "{}-", "$({})"])
def test_a_ledgers_negatives_do_not_turn_numbers_into_ids(write, refusal, form):
    cells = [form.format(i + 0.5) if i % 3 else i + 0.5 for i in range(30)]
    write("t.csv", "x,z,y", zip(cells, [1, 5, 2] * 10, "ab" * 15, strict=True))
    assert f"row 2, column 'x': '{cells[1]}' is not a number" in refusal("fit t.csv --target y")
