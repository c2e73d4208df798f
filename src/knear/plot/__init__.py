"""Pictures of the method and of a model, in Matplotlib, and self-contained HTML pages.

Each picture takes `ax=`, or else makes a pyplot figure, and returns its axes.
"""

from knear.plot.diagram import tree
from knear.plot.mistakes import confusion, residuals
from knear.plot.predictions import regions, regression
from knear.plot.scores import Curve, validation_curve
from knear.plot.space import partition, search
from knear.plot.stepper import overview, stepping_page
from knear.plot.summary import report

__all__ = [
    "Curve",
    "confusion",
    "overview",
    "partition",
    "regions",
    "regression",
    "report",
    "residuals",
    "search",
    "stepping_page",
    "tree",
    "validation_curve",
]
