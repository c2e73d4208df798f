"""The estimators beside scikit-learn's, each row one change away from a plain classification."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

import knear
from benchmarks.race import Options, Table, race, with_threads
from benchmarks.suites.wide import FORMS, far_away, heavy_tails, integer_grid
from benchmarks.workloads import clustered, uniform
from knear.search.compile_policy import compile_at_once

CLASSIFIER, REGRESSOR = "KNeighborsClassifier", "KNeighborsRegressor"
GRID = {"n_neighbors": range(1, 11), "weights": ("uniform", "distance")}


@dataclass(frozen=True)
class Work:
    kind: str = CLASSIFIER
    method: str = "predict"
    n: int = 10_000
    m: int = 10_000
    d: int = 3
    classes: int = 10
    outputs: int = 1
    named: bool = False  # string labels
    make: object = uniform
    form: object = np.asarray
    params: dict = field(default_factory=dict)
    own_params: dict = field(default_factory=dict)  # those that scikit-learn lacks

    def data(self):
        """Points, targets and queries. A target is a noisy rank along one of the columns."""
        points = self.make(self.n, self.d)
        ranks = points[:, np.arange(self.outputs) % self.d].argsort(axis=0).argsort(axis=0) / self.n
        targets = (ranks + uniform(*ranks.shape, seed=2) / 100).squeeze()
        if "Classifier" in self.kind:
            targets = (targets * self.classes).astype(int) % self.classes
        if self.named:
            targets = np.char.add("class ", targets.astype(str)).astype(object)
        return self.form(points), targets, self.form(self.make(self.m, self.d, 1))


def predictions():
    yield "classifier", Work()
    yield "regressor", Work(REGRESSOR)
    yield "100 points, batch of 100", Work(n=100, m=100)
    yield "100 points, batch of 100, 50-D regressor", Work(REGRESSOR, n=100, m=100, d=50)
    yield "1,000,000 points", Work(n=10**6)
    yield from ((f"batch of {m:,}", Work(m=m)) for m in (1, 100, 10**6))
    yield from ((f"{d:,}-D", Work(m=1000, d=d)) for d in (1, 10, 100, 1000))
    yield from ((f"k = {k:,}", Work(m=2000, params={"n_neighbors": k})) for k in (1, 1000))
    yield from ((f"{classes:,} classes", Work(classes=classes)) for classes in (2, 1000))
    yield "1,000 classes, probabilities", Work(classes=1000, method="predict_proba")
    yield "string labels", Work(named=True)
    yield "3 outputs", Work(outputs=3)
    yield "100 outputs, regressor", Work(REGRESSOR, outputs=100)
    yield 'weights="distance"', Work(params={"weights": "distance"})
    yield 'ties="share"', Work(REGRESSOR, own_params={"ties": "share"})
    yield 'ties="share", 100 outputs', Work(REGRESSOR, outputs=100, own_params={"ties": "share"})
    for make in clustered, integer_grid, heavy_tails, far_away:
        yield make.__name__.replace("_", " "), Work(make=make)
    yield from ((name, Work(form=form)) for name, form in FORMS.items())
    yield from ((f"p = {p}", Work(params={"p": p})) for p in (1, 1.5, np.inf))


def balls_and_graphs():
    for kind in "RadiusNeighborsClassifier", "RadiusNeighborsRegressor":
        yield kind, Work(kind, params={"radius": 0.1})
    yield "radius regressor, 100 points", Work(kind, n=100, m=100, params={"radius": 0.5})
    yield "radius regressor, clustered", Work(kind, make=clustered, params={"radius": 0.1})
    yield "KNeighborsTransformer", Work("KNeighborsTransformer", "transform")
    kind = "RadiusNeighborsTransformer"
    yield kind, Work(kind, "transform", params={"radius": 0.1})


def tunings():
    base = Work(n=2000, m=100, params={"cv": 3})
    yield "tuning a classifier", base
    yield "tuning a regressor", replace(base, kind=REGRESSOR)
    yield "tuning on 100 points", replace(base, n=100)
    yield "tuning by F1", replace(base, params={"cv": 3, "scoring": "f1_macro"})


def estimators(work: Work, threads: int):
    rival = partial(getattr(neighbors, work.kind), **work.params)
    contenders = {
        "knear": getattr(knear, work.kind)(**work.params, **work.own_params, n_jobs=threads),
        "scikit-learn": rival(n_jobs=threads),
    }
    if threads > 1 and max(work.n, work.m) < 10**6:  # a small job does not repay joblib's threads
        contenders["scikit-learn without n_jobs"] = rival()
    return contenders


def tuners(work: Work, threads: int):
    return {
        "knear": getattr(knear, f"{work.kind}CV")(**GRID, **work.params, n_jobs=threads),
        "GridSearchCV": GridSearchCV(getattr(neighbors, work.kind)(), GRID, **work.params),
    }


def measure(work: Work, contenders) -> dict[str, float]:
    points, targets, queries = work.data()

    def job(estimator):
        answer = getattr(estimator.fit(points, targets), work.method)(queries)
        return answer.data if work.method == "transform" else answer

    ours, theirs, *_ = map(job, contenders.values())
    if work.make is integer_grid:  # the libraries choose differently among rows that tie for k-th
        distances, _ = contenders["knear"].kneighbors(queries, 6)
        ours, theirs = (answer[distances[:, 4] < distances[:, 5]] for answer in (ours, theirs))
    if not (np.allclose if ours.dtype.kind == "f" else np.array_equal)(ours, theirs):
        raise AssertionError("the answers differ")
    del ours, theirs  # their memory serves the timed calls
    return race({who: partial(job, each) for who, each in contenders.items()}, seconds=0.3)


def run(options: Options) -> None:
    compile_at_once()  # as in a process that has been at work for a few seconds
    for title, works, contenders in [
        ("Fit and predict: 10k uniform 3-D points, 10k queries, k = 5", predictions, estimators),
        ("Within a radius, and graphs", balls_and_graphs, estimators),
        ("Tuning k = 1..10 and two weightings, 3 folds of 2,000 points", tunings, tuners),
    ]:
        table = Table(title)
        for name, work in works():
            for threads in options.threads:
                if options.wants(label := with_threads(name, threads)):
                    with threadpool_limits(threads):
                        table.add(label, measure(work, contenders(work, threads)))
        table.close()
