"""The report, in a real browser."""

import numpy as np
import pytest

from knear import plot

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
        s.locator("text").all_text_contents() for s in page.locator("svg").all()
    )
    assert {"k = 2: 0.75", MARKUP} < set(curve)
    assert [matrix.count(label) for label in labels] == [2] * 7
    assert {*labels, "长度"} < set(regions)
    assert page.locator("svg image").evaluate("e => e.decode().then(() => true)")


@pytest.mark.parametrize(("columns", "pictures"), [({}, 2), ({"size": range(20)}, 3)])
def test_a_regression_report_draws_what_its_columns_allow(visit, columns, pictures):
    page = visit(report(np.arange(20.0), regression=True, columns=columns))
    assert page.locator("svg").count() == pictures
    assert "predicted $cost$" in page.locator("svg text").all_text_contents()


def test_a_pinned_k_has_no_curve_to_show():
    assert "The choice of k" not in report(list("abab"), curves=[plot.Curve([2], [0.5])])
