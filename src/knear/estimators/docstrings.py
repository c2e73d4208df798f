"""Text that several docstrings share. Each names a passage below on a line of its own, in braces.

{n_neighbors}
n_neighbors : int, default=5
    How many of the nearest rows count.

{radius}
radius : float, default=1.0
    Rows at this distance or less count.

{weights}
weights : str, callable or None, default="uniform"
    What a neighbour at distance d weighs: "uniform" or None (1), "distance" (1/d),
    "squared_distance" (1/d²), "exponential" (exp(-d)), or what a function returns for a table of
    distances. With `n_neighbors`, also the kernels "gaussian", "triangular" and "epanechnikov",
    of d over the distance of the next row.

{class_weight}
class_weight : "balanced", dict or list of those, optional
    Multiplies each class's votes. A dict goes by label, and a list has an entry for each output.

{ties}
ties : {"first", "share"}, default="first"
    "first" takes exactly k rows, the earliest of any that tie, and gives a tied vote to the
    smallest label. With "share", rows tied at the k-th distance share the places that remain, a
    tied vote goes to the class with the nearest member, and the order of the rows has no say.

{mode}
mode : {"distance", "connectivity"}, default="distance"
    Whether the graph holds distances or ones.

{graph mode}
mode : {"connectivity", "distance"}, default="connectivity"
    Whether the graph holds ones or distances.

{p}
p : float, default=2
    The order of the Minkowski distance: 1 is Manhattan, 2 Euclidean and `np.inf` the largest
    difference.

{metric}
metric : str, callable or DistanceMetric, default="minkowski"
    Any metric of `knear.Index` or scikit-learn, a function of two rows, or "precomputed".
metric_params : dict, optional
    The metric's own arguments, such as "w" for column weights or "VI" for "mahalanobis".

{n_jobs}
n_jobs : int, optional
    The number of threads. None uses every core that the process may, up to `OMP_NUM_THREADS`.
    -1 uses them all regardless, and -2 all but one.

{device}
device : {"cpu", "cuda"}, default="cpu"
    Where to search.

{search}
{p}
{metric}
algorithm : str, default="auto"
    One of `knear.Index`'s, which differ in speed only. "kd_tree", "ball_tree" and "brute" mean
    "auto".
leaf_size : int, default=30
    Checked, then ignored.
{n_jobs}
{device}

{grid}
n_neighbors : int or iterable of int, default=1 to 30
    The values to try. Any larger than the smallest training set are dropped.
weights : str, callable or iterable of those, default=("uniform", "distance")
    The weightings to try, as the plain estimator takes them.
p : float or iterable of float, default=(2,)
    The orders of the Minkowski distance to try.
cv : int, splitter or iterable of splits, optional
    As in `GridSearchCV`. None is leave-one-out, scored once on the pooled predictions.
scoring : str or callable, optional
    One scikit-learn scorer. By default accuracy, or R² for a regressor.
{metric}
{ties}
{n_jobs}
{device}

{search results}
best_params_, best_score_, best_index_, best_estimator_, n_splits_
    As in `GridSearchCV`. Of equal scores, the first in the grid wins.
cv_results_ : dict
    As in `GridSearchCV`, without timings and with the standard error as "sem_test_score".

{tree}
X : array-like of shape (n_samples, n_features)
    The points, which are copied.
leaf_size : int, default=40
    Checked, then ignored.
metric : str, callable or DistanceMetric, default="minkowski"
    Any metric of `knear.Index` or scikit-learn, or a function of two rows.
sample_weight : array-like, optional
    Kept, but unused: it bears only on density estimates, which are left to scikit-learn.
{n_jobs}
**kwargs
    The metric's own arguments, such as `p`.

{training X}
X : array-like or sparse matrix of shape (n_samples, n_features)
    The training rows, or under "precomputed" the distances between them. They are copied.

{y}
y : array-like of shape (n_samples,) or (n_samples, n_outputs)
    Each row's label or value.

{ignored y}
y : None
    Ignored.

{sample_weight}
sample_weight : array-like of shape (n_samples,), optional
    A row of weight w counts as w copies of it: it has w votes, and fills w of the `n_neighbors`
    places, rounded up. Negative and missing weights are refused.

{queries}
X : array-like or sparse matrix of shape (n_queries, n_features), or None
    The rows to ask about. None stands for the training rows, each with itself left out.

{scored}
X : array-like of shape (n_queries, n_features)
    The rows to predict.
y : array-like of shape (n_queries,) or (n_queries, n_outputs)
    Their true labels or values.
sample_weight : array-like of shape (n_queries,), optional
    How much each row counts in the score.

{one row}
x : array-like of shape (n_features,) or (1, n_features)
    A sequence, a series, or an array or data frame of one row.

{explanation}
knear.learn.Explanation
    The `prediction`, and for each neighbour its place in `rows`, `distances`, `targets`,
    `vote_shares` and `feature_shares`.

{k}
n_neighbors : int, optional
    How many neighbours to find. By default, the estimator's own number.

{own radius}
radius : float or array-like of shape (n_queries,), optional
    Rows at this distance or less are found. By default, the estimator's own radius.

{return_distance}
return_distance : bool, default=True
    Whether to return the distances too.

{nearest}
distances : array of shape (n_queries, n_neighbors)
    Nearest first. Only with `return_distance`.
indices : array of shape (n_queries, n_neighbors)
    The neighbours' row numbers. Equal distances are in row order.

{graph}
sparse CSR matrix of shape (n_queries, n_samples)
    An entry for each query and each of its neighbours.

{graph options}
{graph mode}
{metric}
{p}
include_self : bool or "auto", default=False
    Whether each row is a neighbour of itself. "auto" means that it is in mode "connectivity".
{n_jobs}

{self}
self
    The fitted estimator.
"""

import inspect
import re
from typing import TypeVar

Described = TypeVar("Described")
_PASSAGES = dict(re.findall(r"\n\n\{([\w ]+)\}\n(.+(?:\n.+)*)", __doc__ or ""))


def with_shared_text(thing: Described) -> Described:
    """Writes the shared passages into a class's or a function's docstring."""
    if thing.__doc__:
        thing.__doc__ = _expanded(inspect.cleandoc(thing.__doc__))
    return thing


def _expanded(text: str) -> str:
    return re.sub(r"^\{([\w ]+)\}$", lambda name: _expanded(_PASSAGES[name[1]]), text, flags=re.M)


class Documented:
    """A subclass's docstring, and those of its methods, may name shared passages."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("knear."):
            methods = [getattr(each, "fn", each) for each in vars(cls).values()]  # `available_if`
            for each in cls, *filter(inspect.isfunction, methods):
                with_shared_text(each)
