"""Every public name and method gives each parameter, its result and an example, in numpydoc."""

import inspect

import pytest

from docs import reference

PUBLIC = {}
for title, thing in reference.public_names():
    PUBLIC.setdefault(thing, title)
    for name, method in reference.public_methods(thing):
        PUBLIC.setdefault(method, f"{title}.{name}")


def omissions(thing):
    sections = reference.sections(thing)
    headings = ["Parameters", "Other Parameters", "Attributes"]  # a named tuple has the last
    described = {
        name.strip(" *\\")
        for heading in headings
        for names, _, description in reference.items(sections.get(heading, ""))
        for name in names.split(",")
        if description
    }
    missing = [name for name in reference.signature(thing).parameters if name not in described]
    returns = not inspect.isclass(thing) and inspect.signature(thing).return_annotation is not None
    if returns and not (sections.get("Returns") or sections.get("Yields")):
        missing.append("Returns")
    if ">>>" not in sections.get("Examples", ""):
        missing.append("Examples")
    return missing


@pytest.mark.parametrize("thing", PUBLIC, ids=PUBLIC.values())
def test_a_public_docstring_is_complete(thing):
    assert omissions(thing) == []


def area(width, height, unit) -> float:
    """Of a box.

    Parameters
    ----------
    width, height : float
        The sides,
        in metres.
    unit : str
    """


def test_omissions_are_noticed():
    assert omissions(area) == ["unit", "Returns", "Examples"]


def test_the_reference_writes_shared_text_once():
    page = reference.Page()
    first, second = (list(page.entry(title, area))[-1] for title in ("one", "two"))
    assert first == "- `width, height` (float): The sides, in metres.\n- `unit` (str)"
    assert second == "- `width, height`, `unit` as in `one`."
