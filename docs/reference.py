"""Write the Python reference from the docstrings: `python docs/reference.py`."""

import inspect
import re
from pathlib import Path

import knear

PAGE = Path(__file__).with_suffix(".md")
MODULES = {
    knear: knear.__all__,
    knear.textbook: ["Tree", "Search"],
    knear.plot: knear.plot.__all__,
    knear.distributed: knear.distributed.__all__,
}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("knear")


def signature(function):
    shown = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self"
    ]
    return inspect.Signature(shown)


def prose(thing):
    """The docstring as Markdown, with its examples and parameter lists in fenced blocks."""
    paragraphs = []
    for paragraph in inspect.cleandoc(thing.__doc__).split("\n\n"):
        if paragraph.startswith(">>>"):
            paragraph = f"```pycon\n{paragraph}\n```"
        elif re.match(r"\w+\n-+\n", paragraph):
            paragraph = f"```text\n{paragraph}\n```"
        paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def entry(title, thing, described):
    """`described` maps each method to the class under which it first appeared."""
    yield f"## `{title}`\n\n`{thing.__name__}{signature(thing)}`\n\n{prose(thing)}"
    shared = []
    for name, member in inspect.getmembers(thing) if inspect.isclass(thing) else ():
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if name.startswith("_") or not is_ours(function) or not function.__doc__:
            continue
        if described.setdefault(function, title) != title:
            shared.append(f"`{name}`")
        elif inspect.isfunction(function):
            parameters = signature(member) if callable(member) else ""
            yield f"**`{name}{parameters}`**\n\n{prose(function)}"
    if shared:
        yield f"As above: {', '.join(shared)}."


def page():
    parts, described = (
        ["# Python reference", "`docs/reference.py` writes this from the docstrings."],
        {},
    )
    for module, names in MODULES.items():
        for name in names:
            parts += entry(f"{module.__name__}.{name}", getattr(module, name), described)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
