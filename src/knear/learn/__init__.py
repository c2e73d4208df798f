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

| File | Job |
|---|---|
| `samples.py`, `unique.py` | The training rows, and the merging of equal ones |
| `leave_out.py` | A model's own rows as queries, without themselves or their groups |
| `search.py`, `neighbors.py` | Finding neighbours, and the flat list that holds them |
| `weights.py`, `vote.py` | Weights by distance, and the mean or the tally |
| `model.py`, `predictors.py` | `Classifier` and `Regressor`, which run those steps in turn |
| `tuning.py`, `scoring.py` | Every k and weighting scored from one search |
| `explain.py` | The rows behind one prediction |
| `outliers.py`, `imputation.py` | The local outlier factor, and the filling of gaps |
| `gap_patterns.py` | A quicker search for the rows that fill gaps, in large tables |
"""

from knear.learn.explain import Explanation, explain
from knear.learn.imputation import Imputer
from knear.learn.leave_out import LeftOut
from knear.learn.model import Model
from knear.learn.neighbors import Entries, Neighbors
from knear.learn.outliers import OutlierFactor
from knear.learn.predictors import Classifier, Regressor
from knear.learn.samples import TIES
from knear.learn.scoring import score
from knear.learn.search import Radius
from knear.learn.tuning import Choice, Scores, validate
from knear.learn.unique import UniquePoints
from knear.learn.vote import Tally, Vote
from knear.learn.weights import WEIGHTINGS, Weighting, Weights

__all__ = [
    "TIES",
    "WEIGHTINGS",
    "Choice",
    "Classifier",
    "Entries",
    "Explanation",
    "Imputer",
    "LeftOut",
    "Model",
    "Neighbors",
    "OutlierFactor",
    "Radius",
    "Regressor",
    "Scores",
    "Tally",
    "UniquePoints",
    "Vote",
    "Weighting",
    "Weights",
    "explain",
    "score",
    "validate",
]
