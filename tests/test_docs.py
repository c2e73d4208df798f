"""The examples in the manual and in the docstrings run, and its links lead somewhere."""

import doctest
import importlib
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import knear

ROOT = Path(__file__).parents[1]
PACKAGE = Path(knear.__file__).parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ELSEWHERE = {"gpu.md", "scaling-out.md"}  # their code runs in the tests of those parts
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8") and "gpu" not in path.relative_to(PACKAGE).parts
]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module):
    assert not doctest.testmod(importlib.import_module(module)).failed


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if code_of(page) and page.name not in ELSEWHERE],
    ids=lambda page: page.name,
)
def test_the_code_on_a_page(page):
    if code_of(page).startswith(">>>"):
        assert not doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed
    else:
        exec(code_of(page), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_matches_the_docstrings():
    script = runpy.run_path(str(ROOT / "docs" / "reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run python docs/reference.py"
