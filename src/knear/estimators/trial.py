"""Score every k and weighting of a fitted estimator from one search, with any scorer."""

import copy
import functools
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing as take_rows  # public and documented, despite its name

from knear import learn
from knear.arrays import Floats

JACKKNIFE_PARTS = 10


class Trial(NamedTuple):
    """Held-out rows, and a fitted estimator to ask about them."""

    estimator: Any
    X: Any
    y: NDArray[Any]
    sample_weight: Floats | None
    left_out: learn.LeftOut | None = None  # set if X is the estimator's own training data

    def scores(
        self, ks: Sequence[int], weightings: Sequence[learn.Weights], scoring: Any
    ) -> tuple[Floats, Floats]:
        """Scores and standard errors, each (ks, weightings). The errors are for `left_out`."""
        model = self.estimator._model
        queries = self.left_out or self.estimator._queries(self.X)
        usual = "accuracy" if is_classifier(self.estimator) else "r2"
        if scoring in (None, usual) and self.y.ndim == 1 and len(self.y) > 1:
            curves = learn.validate(
                model,
                queries,
                self._truth(),
                ks=ks,
                weightings=weightings,
                weights=self.sample_weight,
            )
            return curves.scores, curves.errors
        found = model.search(queries, max(ks), weightings).kept()
        scorer, parts = check_scoring(self.estimator, scoring), self._jackknife()
        results = np.array(
            [self._scored(scorer, found, k, w, parts) for k, w in product(ks, weightings)]
        ).reshape(len(ks), len(weightings), -1)
        if not parts:
            return results[..., 0], np.zeros(results.shape[:2])
        return results[..., 0], results[..., 1:].std(axis=-1) * np.sqrt(len(parts) - 1)

    def _truth(self) -> NDArray[Any]:
        """`y` in the model's terms: -1 for a class that it has not seen."""
        if not is_classifier(self.estimator):
            return self.y
        classes = self.estimator.classes_
        codes = classes.searchsorted(self.y)
        return np.where(classes.take(codes, mode="clip") == self.y, codes, -1)

    def _jackknife(self) -> list[tuple[Any, NDArray[Any]]]:
        """X and its row numbers, less one part of the rows or groups at a time."""
        if self.left_out is None:
            return []
        part = self.left_out.group_codes(len(self.y)) % JACKKNIFE_PARTS
        # With the parts laid out twice over, all but one of them is a slice and needs no copy.
        rows, sizes = np.tile(part.argsort(kind="stable"), 2), np.bincount(part)
        twice = take_rows(self.X, rows)
        starts = sizes.cumsum()
        kept = map(slice, starts.tolist(), (starts + len(part) - sizes).tolist())
        return [(take_rows(twice, span), rows[span]) for span in kept]

    def _scored(
        self, scorer: Any, found: Any, k: int, weights: learn.Weights, parts: list[Any]
    ) -> list[float]:
        """One setting's score on all rows, then on each of `parts`."""
        fitted, subsets = self.estimator, [(self.X, slice(None)), *parts]
        candidate = copy.copy(fitted)
        candidate.n_neighbors, candidate.weights = k, weights
        predictions = functools.cache(lambda: fitted._model.predict(found, k, weights))
        candidate.predict = self._replay(candidate.predict, subsets, predictions, fitted._finished)
        if is_classifier(fitted):
            shares = functools.cache(lambda: fitted._model.probabilities(found, k, weights))
            candidate.predict_proba = self._replay(
                candidate.predict_proba, subsets, shares, fitted._finished_shares
            )

        def score_of(X: Any, rows: Any) -> Any:
            weights = (
                {} if self.sample_weight is None else {"sample_weight": self.sample_weight[rows]}
            )
            return scorer(candidate, X, self.y[rows], **weights)

        score = score_of(*subsets[0])
        try:
            return [score, *(score_of(*part) for part in parts)]
        except ValueError:  # a part lacks a rare class, which costs the standard error only
            return [score, *[np.nan] * len(parts)]

    def _replay(
        self, method: Any, subsets: list[Any], answers: Callable[[], Any], finish: Any
    ) -> Any:
        """`method`, answering for the held-out rows from the search already made."""

        @functools.wraps(method)
        def replay(X: Any) -> Any:
            for held_out, rows in subsets:
                if X is held_out:
                    return finish(answers()[rows].copy())
            if self.left_out:  # rows would be their own neighbours, and the score far too good
                raise ValueError("with cv=None, scoring must predict the very X that it is given")
            return method(X)

        return replay
