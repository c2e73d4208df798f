"""The page that steps through a search, in a real browser."""

import numpy as np
import pytest

from knear import plot
from knear.textbook import Tree, spell
from tests.plot.legibility import FAULTS, faults

A = [(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)]
SOLID = [(2, 3, 1), (5, 4, 8), (9, 6, 2), (4, 7, 9), (8, 1, 5), (7, 2, 3), (1, 8, 4), (6, 5, 7)]
rng = np.random.default_rng(0)
# Ten villages in one valley, and thirty towns a continent away.
TOWNS = np.vstack([rng.normal((42.5, 1.55), 0.05, (10, 2)), rng.normal((30, 62), 5, (30, 2))])
SEARCHES = {
    "three columns": Tree(SOLID).search((4, 5, 2)),
    "p = 1": Tree(rng.integers(0, 99, (20, 3))).search((40, 50, 60), k=2, p=1),
    "towns": Tree(TOWNS.round(5), ["lat", "lon"]).search((42.5, 1.55)),
    "one column": Tree([[1], [4], [9], [1_700_000_000]]).search([3]),
}
MARKUP = "</script><b id=x>&lt;"
ORANGE, BLUE, GREY = "rgb(255, 194, 102)", "rgb(181, 220, 245)", "rgb(236, 239, 242)"

# For each step: what cannot be read, the named point's two labels, and what the ball holds.
EVERY_STEP = f"""count => Array.from({{length: count}}, (_, step) => {{
  show(step + 1);
  const words = (label) => [...label.querySelectorAll("text")].map((line) => line.textContent);
  const [ball, dot, plane] = ["#ball", "#named", ".plane.active"].map((each) =>
    document.querySelector(each));
  const end = document.querySelector("#measured")?.points[1];
  return {{
    faults: ({FAULTS})(),
    labels: [".label.named", ".node.named"].map((each) => words(document.querySelector(each))),
    endInBall: Boolean(ball && end) && ball.isPointInFill(end),
    dotInView: document.querySelector(".frame").isPointInFill(
      new DOMPoint(dot.cx.baseVal.value, dot.cy.baseVal.value)),
    hasPlane: Boolean(plane),
  }};
}})"""


def rows_filled(page, shapes, colour):
    """The rows whose shapes the browser really paints in this colour."""
    painted = page.eval_on_selector_all(
        shapes,
        "all => all.map(s => [s.closest('[data-row]').dataset.row, getComputedStyle(s).fill])",
    )
    return sorted(int(row) for row, fill in painted if fill == colour)


def shown(page, colour):
    points = rows_filled(page, ".point", colour)
    assert points == rows_filled(page, ".node rect", colour), "the two pictures disagree"
    return points


def radius(page):
    """The ball's radius, by the scale that (2,3) and (7,2) give."""
    return page.evaluate("""() => {
      const x = (row) => document.querySelector(`.point[data-row="${row}"]`).cx.baseVal.value;
      return (document.querySelector("#ball")?.getBBox().width ?? Infinity) * 2.5 / (x(5) - x(0));
    }""")


def test_stepping_through_the_worked_example(visit):
    search = Tree(A).search((2, 4.5))
    page = visit(plot.stepping_page(search))
    assert page.is_disabled("#back")
    assert page.locator("#position").bounding_box()["width"] > 300
    assert shown(page, ORANGE) == shown(page, BLUE) == shown(page, GREY) == []
    held, radii = [], []
    for number, step in enumerate(search.steps, 1):
        page.keyboard.press("ArrowRight") if number % 5 else page.click("#next")
        assert page.inner_text("#story") == page.inner_text("#steps .active") == str(step)
        assert page.inner_text("#count") == f"Step {number} of 10"
        held.append(shown(page, ORANGE))
        radii.append(radius(page))
    assert held == [[]] * 3 + [[3]] + [[1]] * 3 + [[0]] * 3
    assert radii == pytest.approx([np.inf] * 3 + [3.202] + [3.041] * 3 + [1.5] * 3, abs=0.003)
    assert (shown(page, BLUE), shown(page, GREY)) == ([1, 3, 5], [2, 4])
    assert rows_filled(page, ".box", GREY) == [2, 4]

    page.keyboard.press("ArrowLeft")
    assert shown(page, GREY) == []
    page.click("#back")
    assert (page.inner_text("#count"), shown(page, BLUE)) == ("Step 8 of 10", [1, 3])
    assert page.locator(".label.named").all_text_contents() == ["(2,3)", "(5,4)"]  # kept, dropped
    page.keyboard.press("End")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#story") == "Nearest: (2,3) at 1.5. Examined 4 of 6 points."
    assert page.is_disabled("#next")
    page.click("#steps li >> nth=4")
    page.locator("#position").press("ArrowRight")  # the slider must not take a second step
    assert shown(page, ORANGE) == [1]
    assert page.inner_text("#count") == "Step 5 of 10"


@pytest.mark.parametrize("name", SEARCHES)
def test_each_step_is_legible_and_shows_what_its_sentence_says(visit, name):
    search = SEARCHES[name]
    page = visit(plot.stepping_page(search))
    for step, seen in zip(search.steps, page.evaluate(EVERY_STEP, len(search.steps)), strict=True):
        assert seen["faults"] == [], str(step)
        labels = [",".join(lines).strip("()") for lines in seen["labels"]]
        assert labels == [spell(step.node.point).strip("()")] * 2, str(step)
        assert seen["dotInView"], str(step)
        assert seen["hasPlane"] == (step.kind not in ("keep", "discard")), str(step)
        if " the radius " in str(step) and abs(step.distance / step.radius - 1) > 0.01:
            assert seen["endInBall"] == ("within the radius" in str(step)), str(step)


def test_the_view_closes_in_on_the_search_and_comes_back_after_a_click_far_below(visit):
    page = visit(plot.stepping_page(SEARCHES["towns"]))
    page.click("#steps li >> nth=-1")
    assert page.locator("#ball").bounding_box()["width"] > 50
    for part in "#story", "#space", "#tree":
        box = page.locator(part).bounding_box()
        assert 0 <= box["y"] < box["y"] + box["height"] <= page.viewport_size["height"]


def test_a_long_search_skips_to_its_answer_and_names_stay_text(visit):
    tree = Tree(np.random.default_rng(0).random((200, 9)), names=[MARKUP, *"bcdefghi"])
    search = tree.search([0.5] * 9)
    page = visit(plot.stepping_page(search))
    page.keyboard.press("ArrowRight")
    assert f"the query's {MARKUP} is 0.5" in page.inner_text("#story")
    assert page.inner_text("#across") == f"{MARKUP} →"
    page.keyboard.press("End")
    assert page.inner_text("#story").startswith(f"After {len(search.steps) - 300} more steps")
    assert page.inner_text("#story").endswith(search.conclusion())
    assert rows_filled(page, ".node rect", ORANGE) == search.rows
    assert (page.locator("#x").count(), faults(page)) == (0, [])


def test_a_tree_without_a_search_has_just_the_pictures(visit):
    page = visit(plot.stepping_page(Tree(A)))
    assert sorted(page.locator(".node").all_text_contents()) == sorted(map(spell, A))
    assert (page.locator(".point").count(), page.locator("nav").count()) == (6, 0)
    assert faults(page) == []
