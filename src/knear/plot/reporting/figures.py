"""Pictures that are drawn twice, since one that shrinks to fit a phone cannot be read."""

from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from knear.plot.markup import Html, svg, tag
from knear.plot.style import PhoneFigure

NARROW, WIDE = 3.3, 7.5  # inches, of 96 pixels. report.css shows the one that fits


def picture(
    description: str, draw: Callable[[Axes], object], height: float = 3.6, width: float = WIDE
) -> Html:
    figures = {
        "narrow": PhoneFigure((NARROW, 3.4), layout="constrained"),
        "wide": Figure((min(width, WIDE), min(height, WIDE)), layout="constrained"),
    }
    for figure in figures.values():
        draw(figure.subplots())
    drawings = (
        tag("div", svg(figure, f"{description} {name}"), class_=name)
        for name, figure in figures.items()
    )
    return tag("div", *drawings, role="img", aria_label=description)
