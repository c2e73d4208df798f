"""Pictures of the method and of a model, in Matplotlib, and self-contained HTML pages.

Each picture takes `ax=`, or else makes a pyplot figure, and returns its axes.

predictions, grid   what a model predicts everywhere, and the pixels that it is asked about
scores, mistakes    the validation curve; the confusion matrix and the residuals
classes, style      the colours, markers and axes that pictures share
text                users' labels, short and as typed
markup              HTML in which users' text stays text
reporting/          the report on a fitted model
textbook/           the textbook tree and its search
"""

from knear.plot.mistakes import confusion, residuals
from knear.plot.predictions import regions, regression
from knear.plot.reporting.summary import report
from knear.plot.scores import Curve, validation_curve
from knear.plot.textbook.diagram import tree
from knear.plot.textbook.space import partition, search
from knear.plot.textbook.stepper import overview, stepping_page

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
