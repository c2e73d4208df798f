"""Outlier factors, imputation and `BallTree` against scikit-learn and, if installed, intelex."""

import importlib.util
from functools import partial

import numpy as np
from sklearn import impute, neighbors
from threadpoolctl import threadpool_limits

import knear
import knear.neighbors
from benchmarks.race import Options, Table, race, timed
from benchmarks.suites.learning import rows
from benchmarks.workloads import gaussian, globe, uniform


def against_slow(ours, rivals: dict, agree) -> dict[str, float]:
    """A rival that takes seconds runs once."""
    answers = []
    times = {who: timed(lambda call=call: answers.append(call())) for who, call in rivals.items()}
    for answer in answers:
        agree(ours(), answer)
    return race({"knear": ours}) | times


def outlier_factors(options: Options) -> None:
    data = options.real("lonestar")
    points, libraries = data["X"] if data else uniform(518_862, 3), {"scikit-learn": neighbors}
    if importlib.util.find_spec("sklearnex"):
        libraries["intelex"] = importlib.import_module("sklearnex.neighbors")

    def factors(library, threads):
        return library.LocalOutlierFactor(n_jobs=threads).fit(points).negative_outlier_factor_

    def agree(ours, theirs):  # but for the few rows near a tie
        assert np.isclose(ours, theirs, rtol=1e-4).mean() > 0.99

    table, name = Table("LocalOutlierFactor, k = 20"), "lonestar" if data else "uniform 3-D"
    for rival, threads, label in rows(options, libraries, f"outliers of {name}, {{}}"):
        with threadpool_limits(threads):
            theirs = {rival: partial(factors, libraries[rival], threads)}
            table.add(label, against_slow(partial(factors, knear, threads), theirs, agree))
    table.close()


def imputation(options: Options) -> None:
    table, X = Table("KNNImputer, k = 5"), gaussian(19_000, 10)
    X[uniform(*X.shape, seed=1) < 0.05] = np.nan
    for _, threads, label in rows(options, ["19,000 × 10 with 5% missing"], "imputing {}"):
        ours, theirs = (partial(each.KNNImputer().fit_transform, X) for each in (knear, impute))
        with threadpool_limits(threads):
            agree = partial(np.testing.assert_allclose, atol=1e-12)
            table.add(label, against_slow(ours, {"scikit-learn": theirs}, agree))
    table.close()


def ball_trees(options: Options) -> None:
    data = options.real("cities")
    points = np.radians(data["X"] if data else globe(150_000)[::-1] * [0.99, 1])
    queries, name = np.radians(globe(100_000)), "cities" if data else "a uniform globe"
    jobs = {
        "query, k = 5": lambda tree: tree.query(queries, 5)[0],
        "query_radius, 50 km": lambda tree: tree.query_radius(queries, 50 / 6371),
    }

    def agree(ours, theirs):
        if ours.dtype == object:
            ours, theirs = (list(map(len, each)) for each in (ours, theirs))
        np.testing.assert_allclose(ours, theirs, atol=1e-9)

    table = Table(f"BallTree, haversine: build on {name}, and 100,000 queries")
    for job, threads, label in rows(options, jobs, "BallTree {}"):

        def call(kind, ask=jobs[job], **more):
            return ask(kind(points, metric="haversine", **more))

        ours = partial(call, knear.neighbors.BallTree, n_jobs=threads)
        theirs = {"scikit-learn": partial(call, neighbors.BallTree)}
        table.add(label, against_slow(ours, theirs, agree))
    table.close()


def run(options: Options) -> None:
    outlier_factors(options)
    imputation(options)
    ball_trees(options)
