"""Votes, tuning and explanations on plain arrays, with NumPy and `Index` alone.

A model only stores its samples, so k and the weighting are arguments of each call:

>>> import numpy as np
>>> points = np.array([[0.0], [1], [2], [10], [11], [12]])
>>> model = Classifier(points, [0, 0, 0, 1, 1, 1], ties="share", p=1)
>>> best = validate(model, ks=range(1, 31), weightings=["uniform", "distance"]).best()
>>> best
Choice(k=1, weights='uniform', score=1.0, error=0.0)
>>> model.predict([[3.0], [9.0]], best.k, best.weights)
array([0, 1])

`Poll` votes on neighbours that were found elsewhere.
"""

from knear.learn.classifier import Classifier
from knear.learn.explain import Explanation, explain
from knear.learn.leave_out import LeftOut
from knear.learn.model import Model
from knear.learn.poll import Poll
from knear.learn.regressor import Regressor
from knear.learn.samples import TIES
from knear.learn.scoring import score
from knear.learn.search import Radius
from knear.learn.tally import Tally
from knear.learn.tuning import Choice, Scores, validate
from knear.learn.weights import WEIGHTINGS, Weighting

__all__ = [
    "TIES",
    "WEIGHTINGS",
    "Choice",
    "Classifier",
    "Explanation",
    "LeftOut",
    "Model",
    "Poll",
    "Radius",
    "Regressor",
    "Scores",
    "Tally",
    "Weighting",
    "explain",
    "score",
    "validate",
]
