"""A distance that is learned from the targets, as a map from rows to points.

- `curves.py`: piecewise linear functions of single columns, of which the map is made.
- `columns.py`: each column's knots, plain coordinates and terms in the additive model.
- `additive.py`: the additive model, whose effects become further coordinates.
- `coordinates.py`: those coordinates in blocks, for training rows and for rows left out.
- `leave_out.py`: the left-out rows' neighbours, and the k and scale that suit them best.
- `block_weights.py`: a weight for each block, by the error of those neighbours' vote.
- `embedding.py`: the map that results, and `fit.py`: the steps above in order.
"""

from knear.learn.distance.columns import ValueColumn
from knear.learn.distance.curves import Curves, Knots
from knear.learn.distance.embedding import Embedding
from knear.learn.distance.fit import KS, Learned, Unseen, learn_distance

__all__ = [
    "KS",
    "Curves",
    "Embedding",
    "Knots",
    "Learned",
    "Unseen",
    "ValueColumn",
    "learn_distance",
]
