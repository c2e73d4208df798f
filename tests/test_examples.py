"""The examples and the script behind the README's pictures run, and get the right answers."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot
from PIL import Image

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        runpy.run_path(ROOT / script, run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    yield run
    pyplot.close("all")


def test_textbook_search(run):
    assert "Nearest: (2,3) at 1.5." in run("examples/textbook_search.py")
    assert "Reach the leaf (4,7)." in Path("search.html").read_text("utf-8")


def test_choosing_k(run):
    [accuracy] = re.findall(r"([\d.]+)%", run("examples/choosing_k.py"))
    assert float(accuracy) > 98
    assert Image.open("choosing_k.png").format == "PNG"


def test_reverse_geocoding(run):
    lines = run("examples/reverse_geocoding.py").splitlines()
    assert [line[-2:] for line in lines] == ["FR", "PE", "NP", "FJ"]


def test_point_cloud_outliers(run):
    dust, ring = map(int, re.findall(r"Removed (\d+)", run("examples/point_cloud_outliers.py")))
    assert dust > 150  # the rest landed on the ring
    assert ring < 20


def test_the_scripts_draw_the_committed_pictures(run):
    run("docs/pictures/draw.py", ".")
    run("docs/pictures/speed.py", ".")
    run("docs/pictures/accuracy.py", ".")
    drawn, committed = (
        {path.name: Image.open(path).size for path in folder.glob("*.png")}
        for folder in (Path(), ROOT / "docs/pictures")
    )
    assert drawn == committed != {}
