"""The report, in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest

from knear import plot
from knear.cli import main
from tests.plot.legibility import faults

MARKUP = "</script><b id=x>&lt;"


def report(targets, **changes):
    x, y = np.random.default_rng(0).random((2, len(targets)))
    parts = {
        "title": MARKUP,
        "facts": {MARKUP: MARKUP},
        "used": {"长度": "number", MARKUP: MARKUP},
        "dropped": {"id": "one value for each row"},
        "curves": [plot.Curve([1, 2, 3], [0.5, 0.75, 0.6], [0.1] * 3, MARKUP)],
        "score": "accuracy",
        "actual": targets,
        "predicted": targets[::-1],
        "columns": {"长度": x, MARKUP: np.where(y < 0.1, np.nan, y)},
        "targets": targets,
        "target": "$cost$",
        "regression": False,
        "k": 2,
    }
    return plot.report(**parts | changes)


@pytest.mark.filterwarnings("error")
def test_a_report_shows_labels_in_any_script_as_text(visit):
    labels = ["企鹅", "بطريق", "पेंगुइन", "🐧", "$x^2$", "_a", MARKUP]
    page = visit(report(labels * 3))
    assert page.title() == page.inner_text("h1") == page.inner_text("dd") == MARKUP
    assert page.locator("#x").count() == 0
    assert page.locator("caption").all_inner_texts() == ["Used: 2", "Dropped: 1"]
    assert page.locator("th").all_inner_texts() == ["number", MARKUP, "one value for each row"]
    assert page.locator("td bdi").all_inner_texts() == ["长度", MARKUP, "id"]
    curve, matrix, regions = (
        s.locator("text").all_text_contents() for s in page.locator("svg:visible").all()
    )
    assert {"k = 2: 0.75", MARKUP} < set(curve)
    assert [matrix.count(label) for label in labels[:-1]] == [2] * 6
    assert {*labels, "长度"} < set(regions)
    assert page.locator("svg:visible image").evaluate("e => e.decode().then(() => true)")
    assert faults(page) == []


@pytest.mark.parametrize(("columns", "pictures"), [({}, 2), ({"size": range(20)}, 3)])
def test_a_regression_report_draws_what_its_columns_allow(columns, pictures):
    page = report(np.arange(20.0), regression=True, columns=columns)
    assert page.count('role="img"') == pictures
    assert ">predicted $cost$<" in page


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """From the command line: 12 classes with long names, and prices, beside one stray size."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("reports")
    size, age = rng.uniform(20, 80, (2, 240)).round(1)
    kinds = [
        f"A detached house in the northern part of district {n} of the old town" for n in range(12)
    ]
    table = pd.DataFrame({"size": size, MARKUP: age, "flat": rng.choice(["yes", "no"], 240)})
    table["kind"] = np.array(kinds)[((size - 20) // 15.01 * 3 + (age - 20) // 20.01).astype(int)]
    table["price"] = (9000 * size - 1500 * age + rng.normal(0, 9000, 240)).round()
    table.loc[0, "size"], table.loc[1:3, MARKUP] = 9999, np.nan
    table.to_csv(folder / "t.csv", index=False)
    for target, other in ("kind", "price"), ("price", "kind"):
        options = f"--target {target} --ignore {other} --report".split()
        assert not main(["fit", str(folder / "t.csv"), *options, str(folder / f"{target}.html")])
    return {path.stem: path.read_text("utf-8") for path in folder.glob("*.html")}


def pictures_of(page):
    """The text in each picture that shows, by the picture's name."""
    return {
        each.get_attribute("aria-label"): each.locator("svg:visible text").all_text_contents()
        for each in page.locator("[role=img]").all()
    }


def test_a_classifiers_report_is_legible_and_its_labels_differ(visit, reports):
    page = visit(reports["kind"])
    assert (faults(page), page.locator("#x").count()) == ([], 0)
    pictures = pictures_of(page)
    assert list(pictures) == ["Validation curve", "Confusion", "Calibration", "Decision regions"]
    assert {f"…{number}…" for number in range(12)} < set(pictures["Decision regions"])
    assert "1 far point lies outside" in pictures["Decision regions"]
    assert f"{MARKUP} (3)" in page.inner_text("dl")
    assert page.locator("#importance th").all_inner_texts()[-1] == "flat"
    assert "This row is made up" in page.inner_text("main")


def test_a_regressors_report_is_legible_and_its_prices_read_as_prices(visit, reports):
    page = visit(reports["price"])
    assert faults(page) == []
    pictures = pictures_of(page)
    assert list(pictures) == ["Validation curve", "Residuals", "Interval coverage", "Predictions"]
    assert "200,000" in pictures["Predictions"]
    assert not re.search(r"\de[+−-]?\d", page.inner_text("main"))
    held = re.search(r"The 90% intervals held (\S+)%", page.inner_text("main"))[1]
    assert 84 < float(held) < 96


def test_two_classes_with_long_names_in_capitals_are_not_cut_off(visit):
    assert faults(visit(report(["WOMEN WHO WERE WELL WHEN WE MET " * 2, "NO"] * 300))) == []


def test_a_pinned_k_has_no_curve_to_show():
    assert "The choice of k" not in report(list("abab"), curves=[plot.Curve([2], [0.5])])
