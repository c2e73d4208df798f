"""What `knear fit --report` says. tests/plot checks how it looks."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from knear.plot.reporting import sections
from knear.tables import load_model


def text_of(path):
    return html.unescape(re.sub("<[^>]*>", " ", Path(path).read_text("utf-8")))


@pytest.mark.parametrize(
    ("pins", "reason"),
    [
        ("", "was the smallest k tried that came close to the least squared error"),
        ("-p 1 --scaling range", "fixed p and scaling. Of all that was tried for k and weights"),
    ],
)
def test_the_report_says_what_the_terminal_does_and_why_the_setting_won(knear, pins, reason):
    printed = knear(f"fit penguins.csv --target species --report r.html {pins}").out
    lines = dict(re.split(" {2,}", line, maxsplit=1) for line in printed.splitlines())
    page = text_of("r.html")
    for heading in "Task", "Missing", "Chosen", "Score", "Held out":
        assert lines[heading] in page
    assert reason in page


def test_the_picture_is_of_the_model_itself_at_typical_values(knear, write, monkeypatch):
    random = np.random.default_rng(0)
    a, b, noise = random.random((3, 200))
    shift = random.choice(["none", "large"], 200, p=[0.7, 0.3])
    y = 3 * a + 2 * b + 10 * (shift == "large")
    write("t.csv", "noise,b,shift,a,y", zip(noise, b, shift, a, y, strict=True))
    drawn = []
    monkeypatch.setattr(sections, "everywhere", lambda *parts: drawn.append(parts) or [])
    knear("fit t.csv --target y --report r.html -o m.knear")
    [(_, grid, image, *_)] = drawn
    assert grid.names == ["a", "b"]
    across, up = grid.pixels[::30, ::30].reshape(-1, 2).T
    rows = {"a": across, "b": up, "noise": np.median(noise), "shift": "none"}
    assert image[::30, ::30].ravel() == pytest.approx(
        load_model("m.knear").predict(pd.DataFrame(rows))
    )
