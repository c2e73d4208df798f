"""What `fit` makes of a column rests on its values, and each refusal's advice works."""

import re
import shlex
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from knear import load_model

PINNED = "-k 1 -p 2 --weights uniform --scaling standard"
NOISE = np.random.default_rng(0).normal(size=(3, 600)).round(4)


@pytest.fixture
def save(knear):
    return lambda path="t.csv", **columns: pd.DataFrame(columns).to_csv(path, index=False)


@pytest.fixture
def fit(knear, save):
    """Fits some columns, beside one of noise, and gives the summary with its notes."""

    def run(*options, **columns):
        if columns:
            size = len(next(iter(columns.values())))
            save(**{"noise": NOISE[0, :size], "y": NOISE[1, :size]} | columns)
        outcome = knear(f"fit t.csv --target y -o m --json {PINNED}", *options)
        return outcome.json | {"notes": outcome.err}

    return run


def feature(name):
    return next(each for each in load_model("m").data.features if each.name == name)


def advised(message):
    """Each `--missing MARKER` in a message, as a shell would split it."""
    return [shlex.split(each) for each in re.findall(r"--missing (?:'[^']+'|[^\s,]+)", message)]


def test_hours_in_time_order_are_kept(fit):
    hour = np.arange(480) % 24
    summary = fit(hour=hour, y=np.sin(hour / 4))
    assert (summary["dropped"], summary["score"] > 0.9) == ({}, True)


@pytest.mark.parametrize("first", [0, 1, 5001])
def test_years_are_kept_and_row_numbers_dropped(fit, first):
    year, row = np.arange(1960, 2020), np.random.default_rng(0).permutation(60) + first
    assert fit(year=year, row=row, y=year / 7)["dropped"] == {"row": "row numbers"}


def test_row_numbers_of_a_sorted_table_are_dropped(fit):
    assert fit(row=range(1, 61), y=np.repeat([*"abc"], 20))["dropped"] == {"row": "row numbers"}


def test_a_series_that_the_target_follows_may_be_either(fit, save, refusal):
    save(age=range(18, 78), noise=NOISE[0, :60], y=np.arange(60) / 7)
    assert re.search("'age' may only .* --ignore.* --features", refusal("fit t.csv --target y"))
    assert fit("--ignore", "age")["features"] == ["noise"]
    assert fit("--features", "age")["score"] > 0.99


@pytest.mark.parametrize("mark", ["1", "1.0", "x", "TRUE"])
def test_one_mark_or_nothing_is_yes_or_no(fit, knear, save, mark):
    summary = fit(smoker=[mark, "", ""] * 20, y=["ill", "well", "well"] * 20)
    assert (summary["dropped"], summary["missing"]) == ({}, {})
    assert "'smoker' is read as yes or no" in summary["notes"]
    save("new.csv", noise=0, smoker=[mark, "", "0", "no"])
    outcome = knear("predict m new.csv")
    assert (outcome.column("prediction"), outcome.err) == (["ill", "well", "well", "well"], "")


def test_empty_rows_do_not_make_a_constant_yes_or_no(fit):
    gaps = np.where(np.arange(40) % 4 == 1, np.nan, 1)
    summary = fit(c=gaps, noise=NOISE[0, :40] * gaps, y=NOISE[1, :40] * gaps)
    assert summary["dropped"] == {"c": "the same value throughout"}


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["AABB", "AaBb", "aabb"], ["AABB", "AaBb", "aabb"]),
        (["AABB", "AaBb", "aabb", "CCDD"], ["AABB", "AaBb", "CCDD", "aabb"]),
        (["AABB", "aabb"], ["AABB", "aabb"]),
        (["Male", "Male", "MALE", "male", "Female"], ["Female", "Male"]),
    ],
)
def test_letter_case_counts_where_it_is_more_than_style(fit, cells, categories):
    assert fit(x=cells * 12)["dropped"] == {}
    assert feature("x").categories == categories


def test_none_among_categories_is_one_of_them(fit):
    summary = fit(veneer=["None"] * 30 + [""] * 10 + ["Brick"] * 20)
    assert (summary["missing"], feature("veneer").categories) == ({"veneer": 10}, ["Brick", "None"])
    assert "'None' is a category and not a gap (--missing overrides)" in summary["notes"]
    assert fit("--missing", "None")["dropped"] == {}
    assert feature("veneer").categories == ["Brick"]


@pytest.mark.parametrize("form", ["%H:%M", "%H:%M:%S", "%I:%M %p"])
def test_times_of_day_are_hours(fit, form):
    times = pd.date_range("2024-01-01", periods=90, freq="15min")
    assert fit(at=times.strftime(form))["kinds"]["at"] == "number"
    data = load_model("m").data
    assert data.values[data.rows.argsort(), 1].tolist() == [i / 4 for i in range(90)]


def test_minutes_and_hours_in_one_column_are_refused(save, refusal):
    save(time=["59:30", "1:02:10", "1:15:00"], y=[*"aba"])
    assert "'59:30' may be hours or minutes" in refusal("fit t.csv --target y")


@pytest.mark.parametrize(
    ("name", "decides", "is_dropped"),
    [("Sample code number", True, True), ("x", False, True), ("price", True, False)],
)
def test_long_codes_are_ids_unless_they_look_like_amounts(fit, name, decides, is_dropped):
    codes = np.random.default_rng(1).integers(10**6, 14 * 10**5, 190)[np.arange(200) % 190]
    summary = fit(**{name: codes, "y": codes / 7 if decides else NOISE[1, :200]})
    assert (name in summary["dropped"]) == is_dropped


def test_a_name_alone_does_not_make_an_id(fit):
    assert fit(pipe_id=NOISE[2, :50])["kinds"]["pipe_id"] == "number"


@pytest.mark.parametrize("form", ["06/15/{:02}", "15-Jun-{:02}", "Jun 15, {:02}"])
def test_two_digit_years_are_not_in_the_future(fit, knear, save, form):
    years = [1955, 1968, 1990, 2004] * 5
    summary = fit(
        born=[form.format(year % 100) for year in years], y=np.array(years) + 0.5, noise=0
    )
    assert "two-digit years are read as 1955 to 2004" in summary["notes"]
    save("new.csv", born=[form.format(56), form.format(40)])
    assert knear("predict m new.csv").column("prediction") == ["1955.5", "1955.5"]


def test_two_digit_years_may_run_on_through_this_one(fit):
    years = range(date.today().year - 2, date.today().year + 4)
    notes = fit(expires=[f"06/15/{year % 100}" for year in years])["notes"]
    assert f"read as {years[0]} to {years[-1]}" in notes


@pytest.mark.parametrize("marker", [-999, -99.9, 9999])
@pytest.mark.parametrize("name", ["y", "air temp"])
def test_a_marker_among_numbers_stops_until_it_is_named(fit, save, refusal, name, marker):
    columns = {"air temp": 20 + NOISE[0, :100], "y": 20 + NOISE[1, :100]}
    columns[name][[5, 50, 70]] = marker
    save(**columns)
    message = refusal("fit t.csv --target y")
    assert f"row 6, column {name!r}" in message
    as_gap, as_real = advised(message)
    assert as_gap == ["--missing", "-999" if marker == -999 else f"{name}={marker}"]
    summary = fit(*as_gap)
    assert (summary["rows"], summary["missing"]) == ((97, {}) if name == "y" else (100, {name: 3}))
    assert load_model("m").data.targets.max() < 30
    summary = fit(*as_real)
    assert (summary["rows"], summary["missing"]) == (100, {})


@pytest.mark.parametrize("command", ["predict", "evaluate", "explain"])
def test_a_model_remembers_markers_and_stops_at_others(fit, knear, save, refusal, command):
    fit("--missing", "x=0", "--missing", "n.d.", x=[0, "n.d.", 5, 7, 9, 11], noise=[0, 1] * 3)
    assert np.isnan(load_model("m").data.values).sum(axis=0).tolist() == [0, 2]
    save("new.csv", x=["0.0", "N.D."], noise=0, y=[1, 2])
    told = "".join(knear(f"{command} m new.csv"))
    assert "missing values (2) in 'x'" in told or "8*" in told
    save("new.csv", x=[-999, 7], noise=0, y=[1, 2])
    for option in advised(refusal(f"{command} m new.csv")):
        knear(f"{command} m new.csv", *option)


@pytest.mark.parametrize(
    "cells",
    [["20,5", "21,25", "19,5", "-99,9"], ["2024-01-05", "2023-03-01", "2024-07-09", "9999-12-31"]],
)
def test_markers_are_found_among_decimal_commas_and_dates(fit, save, refusal, cells):
    save(x=cells, y=[*"abab"])
    as_gap, as_real = advised(refusal("fit t.csv --target y"))
    assert (fit(*as_gap)["missing"], fit(*as_real)["missing"]) == ({"x": 1}, {})


@pytest.mark.parametrize(
    ("cells", "kind", "unit"),
    [
        (["3 kg", "4 kg"], "number", "kg"),
        (["[1, 2]", "[3, 4]"], "vector", ""),
        (["13:05", "7:10"], "number", ":"),
    ],
)
def test_a_few_cells_in_a_long_empty_column_are_read(fit, cells, kind, unit):
    fit(x=cells + [""] * 598)
    assert (feature("x").kind, feature("x").unit) == (kind, unit)


def test_a_marker_for_no_column_is_refused(refusal):
    assert "did you mean 'year'" in refusal("fit penguins.csv --target sex --missing yeer=0")


@pytest.mark.parametrize("copies", [3, 25])
def test_lab_values_with_limits_of_detection_are_refused(fit, save, refusal, copies):
    remarks = ["<0.1", "<0.2", "<0.3", "ND"]
    y = [*(np.arange(54) / 10 + 0.4).round(1), *remarks * copies]
    save(x=NOISE[0, : len(y)], y=y)
    message = refusal("fit t.csv --target y")
    assert re.search("'<0.1' is not a number.*--missing.*--task classification", message)
    assert len(fit("--task", "classification")["classes"]) == 58
    summary = fit(*(f"--missing={each}" for each in remarks))
    assert (summary["task"], summary["rows"]) == ("regression", 54)


def test_remarks_among_a_features_numbers_have_three_ways_out(fit, save, refusal):
    save(x=[*range(0, 90, 3), "<1", "<2", "<5", "ND"] * 2, z=NOISE[0, :68], y=NOISE[1, :68])
    assert re.search("--missing.*--categorical or --ignore", refusal("fit t.csv --target y"))
    assert fit("--categorical", "x")["kinds"]["x"] == "category"
    assert fit("--ignore", "x")["features"] == ["z"]
    assert fit(*(f"--missing=x={x}" for x in ["<1", "<2", "<5", "ND"]))["missing"] == {"x": 8}


@pytest.mark.parametrize(
    ("name", "values", "x", "task", "other"),
    [
        ("class_id", 26, "noise", "classification", "regression"),
        ("y", 26, "scrambled", "classification", "regression"),
        ("score", 20, "noise", "regression", "classification"),
        ("score", 20, "rising", "regression", "classification"),
    ],
)
def test_codes_are_classes_and_scores_are_amounts(knear, save, name, values, x, task, other):
    y = np.arange(520) % values
    signal = {"noise": 0, "rising": y, "scrambled": np.random.default_rng(2).permutation(values)[y]}
    save(x=signal[x] + NOISE[0, :520], **{name: y + 1})
    outcome = knear(f"fit t.csv --target {name} --json {PINNED}")
    assert (outcome.json["task"], "--task" in outcome.err) == (task, True)
    assert knear(f"fit t.csv --target {name} --json --task {other} {PINNED}").json["task"] == other


def test_list_prices_that_repeat_are_amounts(fit):
    prices, x = np.random.default_rng(3).permutation(40)[np.arange(400) % 40], np.arange(400) % 40
    assert fit(x=x, y=prices * 50 + 999)["task"] == "regression"


@pytest.mark.parametrize(
    ("learnt", "given"),
    [("TRUE FALSE", "1 0"), ("yes no", "True False"), ("1 0", "TRUE FALSE"), ("Y N", "1.0 0.0")],
)
def test_truth_is_the_same_in_any_spelling(fit, knear, save, learnt, given):
    fit(x=learnt.split() * 5, y=learnt.split() * 5, noise=0)
    save("new.csv", x=given.split(), y=given.split())
    assert knear("predict m new.csv").column("prediction") == learnt.split()
    assert knear("evaluate m new.csv --json").json["accuracy"] == 1


def test_postcodes_match_without_their_zeros_where_that_is_clear(fit):
    codes = ["02134", "00501", "90210", "007", "07"]
    fit("--categorical", "zip", zip=codes * 3, y=[*"abcde"] * 3, noise=0)
    assert load_model("m").predict(pd.DataFrame({"zip": [2134, 501.0]})).tolist() == ["a", "b"]
    with pytest.warns(UserWarning, match=r"new or rare categories \(1\) in 'zip'"):
        load_model("m").predict({"zip": [7, 90210]})


@pytest.mark.parametrize("command", ["predict", "evaluate", "explain"])
def test_a_column_of_only_new_values_is_refused(fit, knear, save, refusal, command):
    fit(sex=[*"MF"] * 5)
    save("new.csv", sex=[0, 1, 1], noise=0, y=[1, 2, 3])
    assert re.search("'0' is new .* 'F', 'M'.*--missing", refusal(f"{command} m new.csv"))
    knear(f"{command} m new.csv --missing sex=0 --missing sex=1")
    with pytest.raises(ValueError, match=r"'0' is new .* make them NaN"):
        load_model("m").predict("new.csv")


def test_classes_that_are_all_new_are_refused(fit, save, refusal):
    fit(y=[*"ab"] * 5)
    save("new.csv", noise=0, y=[0, 1])
    assert "as is every class here" in refusal("evaluate m new.csv")


def test_features_keeps_columns_that_would_all_be_dropped(fit, save, refusal):
    save(row=range(30), c=5, y=NOISE[0, :30])
    assert "see --features" in refusal("fit t.csv --target y")
    assert fit("--features", "row")["features"] == ["row"]


def test_columns_too_large_to_scale_can_go_unscaled(knear, save, refusal):
    save(x=NOISE[0, :30] * 1e20, y=NOISE[1, :30])
    assert "add --scaling none" in refusal("fit t.csv --target y -k 1 -p 20")
    knear("fit t.csv --target y -k 1 -p 20 --scaling none")


def test_a_report_must_be_named_as_a_page(knear, refusal):
    assert "end its name with .html" in refusal("fit absent.csv --target y --report r.pdf")
    assert not Path("r.pdf").exists()


@pytest.mark.parametrize("seed", range(4))
def test_neither_the_order_of_rows_nor_the_names_of_classes_matter(knear, seed):
    random, size = np.random.default_rng(seed), 150
    tied = seed % 2  # few values, so that distances and votes tie
    columns = {
        "row": np.arange(size),
        "hour": np.arange(size) % (3 if tied else 24),
        "tick": random.choice(["1", ""], size),
        "kind": random.choice(["None", "", "Brick", "BRICK", "brick"], size),
        "mass": random.choice(["5 kg", "5"] * 2 + ["7 kg"], size),
        "y": random.permutation(size) % 3,
    }
    if not tied:
        columns["born"] = [f"06/15/{year}" for year in random.integers(50, 99, size)]
        columns["rare"] = random.choice(["", "2,5", "3"], size, p=[0.9, 0.02, 0.08])
    frame, found = pd.DataFrame(columns), []
    for names, rows in ("abc", frame), ("zyx", frame.sample(frac=1, random_state=seed)):
        rows.assign(y=[names[code] for code in rows["y"]]).to_csv("t.csv", index=False)
        outcome = knear("fit t.csv --target y -o m -p 2 --scaling range --json")
        with pytest.warns(UserWarning, match="missing values"):
            answers = load_model("m").predict(frame)
        summary = outcome.json | {"classes": None}
        found.append((summary, outcome.err, [names.index(name) for name in answers]))
    assert found[0] == found[1]
