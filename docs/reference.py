"""Write the Python reference from the numpydoc docstrings: `python docs/reference.py`."""

import inspect
import re
import textwrap
from collections import defaultdict
from pathlib import Path

import knear
import knear.neighbors

PAGE = Path(__file__).with_suffix(".md")
MODULES = {
    knear: knear.__all__,
    knear.neighbors: ["BallTree", "KDTree"],
    knear.textbook: ["Tree", "Search"],
    knear.plot: knear.plot.__all__,
    knear.distributed: knear.distributed.__all__,
}
LISTS = "Parameters", "Other Parameters", "Attributes", "Returns", "Yields", "Raises"


def public_names():
    for module, names in MODULES.items():
        for name in names:
            yield f"{module.__name__}.{name}", getattr(module, name)


def public_methods(thing):
    """The name and function of each method that knear defines, as opposed to scikit-learn."""
    for name, member in inspect.getmembers(thing) if inspect.isclass(thing) else ():
        function = getattr(member, "__func__", member)
        is_ours = inspect.isfunction(function) and function.__module__.startswith("knear")
        if is_ours and not name.startswith("_"):
            yield name, function


def signature(function):
    shown = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in ("self", "cls")
    ]
    return inspect.Signature(shown)


def sections(thing):
    """The docstring's text under each heading. The summary's heading is ""."""
    parts = ["", *re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.M)]
    return {heading: text.strip() for heading, text in zip(parts[::2], parts[1::2], strict=True)}


def items(section):
    """The name, type and description of each entry of a list."""
    for head, body in re.findall(r"^(\S.*)((?:\n+[ ].*)*)", section, re.M):
        name, _, kind = head.partition(" : ")
        yield name.strip(" :"), kind.strip(), " ".join(body.split())


class Page:
    """Text that several docstrings share is written where it first occurs, and then named."""

    def __init__(self):
        self._first_seen = {}

    def entry(self, title, thing):
        yield f"## `{title}`\n\n`{thing.__name__}{signature(thing)}`"
        yield from self._docstring(title, thing)
        shared = defaultdict(list)
        for name, method in public_methods(thing):
            head = f"**`{name}{signature(method)}`**"
            if (owner := self._owner((head, inspect.getdoc(method)), title)) != title:
                shared[owner].append(name)
            else:
                yield head
                yield from self._docstring(f"{title}.{name}", method)
        if shared:
            yield f"Other methods: {self._references(shared)}."

    def _docstring(self, title, thing):
        for heading, text in sections(thing).items():
            if heading in LISTS:
                yield self._list(title, heading, text)
                continue
            for paragraph in textwrap.dedent(text).split("\n\n"):
                yield f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else paragraph

    def _list(self, title, heading, text):
        lines, shared = [], defaultdict(list)
        for name, kind, description in items(text):
            label = f"`{name}` ({kind})" if kind else f"`{name}`"
            line = f"{label}: {description}" if description else label
            if heading not in LISTS[:3]:
                lines.append(f"- {heading} {line}")
            elif (owner := self._owner(line, title)) == title:
                lines.append(f"- {line}")
            else:
                shared[owner].append(name)
        if shared:
            lines.append(f"- {self._references(shared)}.")
        return ("Attributes:\n\n" if heading == "Attributes" else "") + "\n".join(lines)

    def _owner(self, text, title):
        return self._first_seen.setdefault(text, title)

    @staticmethod
    def _references(shared):
        return "; ".join(
            f"{', '.join(f'`{name}`' for name in names)} as in `{owner.removeprefix('knear.')}`"
            for owner, names in shared.items()
        )


def page():
    parts = ["# Python reference", "`docs/reference.py` writes this from the docstrings."]
    writer = Page()
    for title, thing in public_names():
        parts += writer.entry(title, thing)
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
