"""Self-contained HTML pages, in which a plain string is always text."""

import io
import warnings
from html import escape
from importlib.resources import files
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# A page loads nothing, so it works offline and can tell nobody that it was opened.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


class Html(str):
    """Markup, which `tag` leaves unescaped."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. In an attribute's name `_` stands for `-`, and a final one is dropped."""
    pairs = (
        f' {k.rstrip("_").replace("_", "-")}="{escape(str(v))}"' for k, v in attributes.items()
    )
    inside = "".join(c if isinstance(c, Html) else escape(str(c)) for c in children)
    return Html(
        f"<{name}{''.join(pairs)}>" + ("" if name in ("meta", "input") else f"{inside}</{name}>")
    )


def asset(name: str) -> Html:
    return Html(files(__package__).joinpath(name).read_text("utf-8"))


def svg(figure: Figure, name: str) -> Html:
    """With its text left for the browser to set. `name` keeps its ids apart from other figures'."""
    buffer = io.StringIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": name, "svg.image_inline": True}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(
            buffer,
            format="svg",
            dpi=160,
            metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")),
        )
    drawing = buffer.getvalue()
    return Html(drawing[drawing.index("<svg") :])


def page(title: str, *body: Html) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", asset("page.css")),
    )
    main = tag("main", tag("h1", title), *body)
    return f"<!doctype html>\n{tag('html', head, tag('body', main), lang='en')}\n"
