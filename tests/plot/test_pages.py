"""The HTML pages, in a real browser."""

import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from knear import plot
from knear.textbook import Tree

A = [(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)]
MARKUP = "</script><b id=x>&lt;"
ORANGE, BLUE, GREY = "rgb(255, 194, 102)", "rgb(181, 220, 245)", "rgb(236, 239, 242)"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("chromium is not on PATH")
    offline = [
        "--disable-background-networking",
        "--disable-quic",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", *offline])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML as a file, and checks afterwards that it raised nothing and loaded nothing."""
    page, file, requests, errors = browser.new_page(), tmp_path / "page.html", [], []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def visit(html):
        file.write_text(html, "utf-8")
        page.goto(file.as_uri())
        return page

    yield visit
    page.close()
    assert (requests, errors) == ([file.as_uri()], [])


def rows_filled(page, shapes, colour):
    """The rows whose shapes the browser really paints in this colour."""
    painted = page.eval_on_selector_all(
        shapes, "all => all.map(s => [s.closest('[data-state]').id, getComputedStyle(s).fill])"
    )
    return sorted(int(name.split("-")[1]) for name, fill in painted if fill == colour)


def shown(page, colour):
    points = rows_filled(page, "[id^=point-] use", colour)
    assert points == rows_filled(page, "[id^=node-] path", colour), "the two pictures disagree"
    return points


def radius(page):
    """The visible ball's radius, by the scale that (2,3) and (7,2) give."""
    balls = page.locator("[id^=overlay-][id$='-1'] path:visible")
    if not balls.count():
        return np.inf
    x = [page.locator(f"#point-{row} use").evaluate("e => e.x.baseVal.value") for row in (0, 5)]
    return round(balls.evaluate("e => e.getBBox().width") / 2 / (x[1] - x[0]) * 5, 3)


def test_stepping_through_the_worked_example(visit):
    search = Tree(A).search((2, 4.5))
    page = visit(plot.stepping_page(search))
    assert page.is_disabled("#back")
    assert shown(page, ORANGE) == shown(page, BLUE) == shown(page, GREY) == []
    seen = []
    for number, step in enumerate(search.steps, 1):
        page.keyboard.press("ArrowRight") if number % 2 else page.click("#next")
        assert page.inner_text("#story") == page.inner_text("#steps .active") == str(step)
        assert page.inner_text("#count") == f"Step {number} of 10"
        assert (
            page.locator(f"#point-{step.node.row}.active, #node-{step.node.row}.active").count()
            == 2
        )
        seen.append((shown(page, ORANGE), radius(page)))
    assert seen == [([], np.inf)] * 3 + [([3], 3.202)] + [([1], 3.041)] * 3 + [([0], 1.5)] * 3
    assert (shown(page, BLUE), shown(page, GREY)) == ([1, 3, 5], [2, 4])
    assert rows_filled(page, "[id^=box-] path", GREY) == [2, 4]

    page.keyboard.press("ArrowLeft")
    assert shown(page, GREY) == []
    page.click("#back")
    assert (page.inner_text("#count"), shown(page, BLUE)) == ("Step 8 of 10", [1, 3])
    page.keyboard.press("End")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#story") == "Nearest: (2,3) at 1.5. Examined 4 of 6 points."
    assert page.is_disabled("#next")
    page.click("#steps li >> nth=4")
    page.locator("#position").press("ArrowRight")  # the slider must not take a second step
    assert shown(page, ORANGE) == [1]
    assert page.inner_text("#count") == "Step 5 of 10"


def test_a_long_search_skips_to_its_answer_and_names_stay_text(visit):
    tree = Tree(np.random.default_rng(0).random((200, 9)), names=[MARKUP, *"bcdefghi"])
    search = tree.search([0.5] * 9)
    page = visit(plot.stepping_page(search))
    page.keyboard.press("ArrowRight")
    assert f"the query's {MARKUP} is 0.5" in page.inner_text("#story")
    page.keyboard.press("End")
    assert page.inner_text("#story").startswith(f"After {len(search.steps) - 300} more steps")
    assert page.inner_text("#story").endswith(search.conclusion())
    assert len(rows_filled(page, "[id^=node-] path", ORANGE)) == 1
    assert page.locator("#x").count() == 0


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
