"""The estimators against scikit-learn and, where it is installed, scikit-learn-intelex."""

import importlib.util
import time
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

import knear
from benchmarks.race import Options, Table, race, with_threads
from benchmarks.workloads import uniform

# Training rows, test rows, and the columns and distinct values of a generated stand-in.
SHAPES = {
    "letter": (16_000, 4_000, 16, 16),
    "skin": (200_000, 45_057, 3, 256),
    "mnist5k": (4_000, 1_000, 784, 256),
    "ccpp": (7_568, 2_000, 4, 4_000),
}
GRID = {"n_neighbors": range(1, 31), "weights": ("uniform", "distance")}
SINGLE_ROWS = 100


class Task(NamedTuple):
    label: str
    X: np.ndarray
    y: np.ndarray
    queries: np.ndarray
    kind: str


def task(options: Options, name: str) -> Task:
    """The real data set, shuffled and split, or else clusters of the same shape."""
    train, test, columns, values = SHAPES[name]
    rng, label = np.random.default_rng(0), name
    if data := options.real(name):
        order = rng.permutation(train + test)
        X, y = data["X"][order].astype(float), data["y"][order]
    else:
        y, label = rng.integers(0, 10, train + test), f"generated like {name}"
        X = rng.random((10, columns))[y] + rng.normal(0, 0.02 * columns**0.5, (len(y), columns))
        X = (X * values).round()
    kind = "KNeighborsRegressor" if name == "ccpp" else "KNeighborsClassifier"
    return Task(label, X[:train], y[:train], X[train:], kind)


def fit_and_predict(library, work: Task, threads: int, **params) -> np.ndarray:
    estimator = getattr(library, work.kind)(n_jobs=threads, **params)
    return estimator.fit(work.X, work.y).predict(work.queries)


def require_agreement(ours: np.ndarray, theirs: np.ndarray) -> None:
    """Libraries order tied neighbours differently, which may change a few predictions."""
    same = (
        np.isclose(ours, theirs) if np.asarray(ours).dtype.kind == "f" else np.equal(ours, theirs)
    )
    if same.mean() < 0.97:
        raise AssertionError("the predictions differ")


def whole_jobs(options: Options, rival: str, library) -> None:
    table = Table(f"Fit and predict, against {rival}")
    for name, threads, label in rows(options, SHAPES, f"fit and predict {{}}, {rival}"):
        work = task(options, name)
        calls = {
            who: partial(fit_and_predict, module, work, threads)
            for who, module in (("knear", knear), (rival, library))
        }
        with threadpool_limits(threads):
            require_agreement(*(call() for call in calls.values()))
            table.add(label.replace(name, work.label), race(calls))
    table.close()


def tuning(options: Options) -> None:
    table, work = Table("Tuning k = 1..30 and two weightings"), task(options, "letter")
    for _, threads, label in rows(options, ["letter"], "grid on {}"):
        with threadpool_limits(threads):
            start = time.perf_counter()  # once is enough: it is 300 fits
            rival = GridSearchCV(neighbors.KNeighborsClassifier(n_jobs=threads), GRID)
            expected = rival.fit(work.X, work.y).cv_results_["mean_test_score"]
            taken = {"GridSearchCV, 5 folds": time.perf_counter() - start}
        for cv, how in (None, "leave-one-out"), (5, "5 folds"):
            tuned = knear.KNeighborsClassifierCV(**GRID, cv=cv, n_jobs=threads)
            times = race({"knear": partial(tuned.fit, work.X, work.y)})
            table.add(f"{label.replace('letter', work.label)}, {how}", times | taken)
        np.testing.assert_allclose(tuned.cv_results_["mean_test_score"], expected, atol=0.005)
    table.close()


def single_rows(options: Options) -> None:
    table = Table("Predicting one row")
    for name, threads, label in rows(options, ["letter", "skin", "ccpp"], "one row of {}"):
        work = task(options, name)
        calls = {
            who: partial(
                lambda model, queries: [model.predict(row) for row in queries],
                getattr(module, work.kind)().fit(work.X, work.y),  # n_jobs would slow the rival
                list(work.queries[:SINGLE_ROWS, None]),
            )
            for who, module in (("knear", knear), ("scikit-learn", neighbors))
        }
        fit_and_predict(knear, work, threads)  # loads the compiled engines, as a server soon would
        with threadpool_limits(threads):
            require_agreement(*(call() for call in calls.values()))
            times = {who: taken / SINGLE_ROWS for who, taken in race(calls).items()}
        table.add(label.replace(name, work.label), times)
    table.close()


def graphs(options: Options) -> None:
    table, data = Table("kneighbors_graph, k = 16"), options.real("lonestar")
    points = data["X"] if data else uniform(518_862, 3)
    for _, threads, label in rows(options, ["lonestar" if data else "uniform 3-D"], "graph of {}"):
        calls = {
            who: partial(module.kneighbors_graph, points, 16, mode="distance", n_jobs=threads)
            for who, module in (("knear", knear), ("scikit-learn", neighbors))
        }
        np.testing.assert_allclose(*(call().data for call in calls.values()))
        table.add(label, race(calls))
    table.close()


def shared_ties(options: Options) -> None:
    table, work = Table('Fit and predict with ties="share"'), task(options, "skin")
    for _, threads, label in rows(options, ["skin"], "shared ties on {}"):
        calls = {
            who: partial(fit_and_predict, knear, work, threads, ties=ties)
            for who, ties in (("knear", "share"), ('knear with ties="first"', "first"))
        }
        require_agreement(*(call() for call in calls.values()))
        table.add(label.replace("skin", work.label), race(calls))
    table.close()


def groupings(points: np.ndarray) -> dict[str, np.ndarray]:
    """Groups of several sizes, as runs of rows that lie close together and as scattered rows."""
    count = len(points)
    cells = (points * 16).astype(int)
    along_space = np.lexsort([points[:, 0], *((cells >> bit) % 2 @ [1, 2, 4] for bit in range(4))])
    skewed = np.arange(count).repeat(1 + 20_000 // np.arange(1, count + 1))[:count]
    runs = {f"{size:,}": np.arange(count) // size for size in (2, 10, 60, 100, 500, 20_000)}
    return {
        f"{layout} groups of {size}": labels[order]
        for size, labels in (runs | {"1 to 20,000": skewed}).items()
        for layout, order in (("clustered", along_space.argsort()), ("scattered", slice(None)))
    }


def groups(options: Options) -> None:
    table, points = Table("Leaving groups out of 200,000 rows"), uniform(200_000, 3)
    labels, each = points[:, 0] + uniform(len(points), 1, seed=1)[:, 0] > 1, groupings(points)
    for name, threads, label in rows(options, each, "{}"):
        fit = partial(knear.KNeighborsClassifierCV(n_jobs=threads).fit, points, labels)
        table.add(
            label, race({"knear": partial(fit, each[name]), "knear without groups": fit}, rounds=1)
        )
    table.close()


def rows(options: Options, names, pattern: str):
    """The wanted (data set, threads, label) triples."""
    for name in names:
        for threads in options.threads:
            label = with_threads(pattern.format(name), threads)
            if options.wants(label):
                yield name, threads, label


def run(options: Options) -> None:
    whole_jobs(options, "scikit-learn", neighbors)
    if importlib.util.find_spec("sklearnex"):
        whole_jobs(options, "intelex", importlib.import_module("sklearnex.neighbors"))
    tuning(options)
    single_rows(options)
    graphs(options)
    shared_ties(options)
    groups(options)
