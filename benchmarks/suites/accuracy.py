"""Held-out scores and times of the table estimators, beside tree models at their defaults.

`--only design`, `large` or `unseen` picks one set of tables. CatBoost takes minutes, so it runs at
the last number of threads only.
"""

import time
import warnings
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd
from sklearn import ensemble, metrics
from threadpoolctl import threadpool_limits

import knear
from benchmarks.accuracy_tables import Problem, design_tables, large_tables, unseen_tables
from benchmarks.race import Options, with_threads

LEVEL = 0.9


def _texts(X: pd.DataFrame) -> list[str]:
    return [name for name in X if X[name].dtype.kind not in "fiub"]


def ours(problem: Problem, threads: int):
    kind = knear.TableClassifier if problem.has_classes else knear.TableRegressor
    return partial(kind, n_jobs=threads), problem.X


def forest(problem: Problem, threads: int):
    kind = (
        ensemble.RandomForestClassifier if problem.has_classes else ensemble.RandomForestRegressor
    )
    return partial(kind, n_jobs=threads, random_state=0), pd.get_dummies(problem.X, dtype=float)


def boosting(problem: Problem, threads: int):
    classifier, regressor = (
        ensemble.HistGradientBoostingClassifier,
        ensemble.HistGradientBoostingRegressor,
    )
    X = problem.X.astype(dict.fromkeys(_texts(problem.X), "category"))
    return partial(classifier if problem.has_classes else regressor, random_state=0), X


def catboost(problem: Problem, threads: int):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind, texts = (
        CatBoostClassifier if problem.has_classes else CatBoostRegressor,
        _texts(problem.X),
    )
    options = {"thread_count": threads, "verbose": False, "allow_writing_files": False}
    return partial(kind, cat_features=texts, **options), problem.X.fillna(dict.fromkeys(texts, ""))


def trial(rival: Callable, problem: Problem, threads: int) -> dict[str, float]:
    """Only `fit` and `predict` are timed. The rivals get their categories ready coded."""
    (make, X), y = rival(problem, threads), problem.y
    seconds, truth, predicted, more = 0.0, [], [], []
    for held in problem.folds():
        seen, known, new = X[~held], y[~held], X[held]
        start = time.perf_counter()
        model = make().fit(seen, known)
        predicted.append(np.ravel(model.predict(new)))
        seconds += time.perf_counter() - start
        truth.append(y[held])
        if problem.has_classes:
            is_true = y[held].to_numpy()[:, None] == np.asarray(model.classes_)
            more.append((model.predict_proba(new) * is_true).sum(axis=1))
        elif rival is ours:
            more.append(model.predict_interval(new, LEVEL))
    truth, predicted = np.concatenate(truth), np.concatenate(predicted)
    if problem.has_classes:
        loss = -np.log(np.concatenate(more).clip(1e-15)).mean()
        return {"score": np.mean(truth == predicted), "seconds": seconds, "log loss": loss}
    found = {"score": metrics.r2_score(truth, predicted), "seconds": seconds}
    if more:
        lower, upper = np.concatenate(more).T
        covered = np.mean((lower <= truth) & (truth <= upper))
        constant = 2 * np.quantile(abs(truth - predicted), covered)
        found |= {
            "rows": len(truth),
            "covered": covered,
            "width": np.mean(upper - lower) / constant,
        }
    return found


def compare(
    title: str, problems: Iterable[Problem], options: Options, with_catboost: bool = True
) -> None:
    if not options.wants(title) or not (problems := list(problems)):
        return
    for threads in options.threads:
        rivals = {"knear": ours, "forest": forest}
        if threads == options.threads[-1]:
            rivals["boosting"] = boosting
            rivals |= {"CatBoost": catboost} if with_catboost else {}
        with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
            for problem in problems:  # compiles
                trial(ours, problem, threads)
            results = pd.DataFrame(
                {
                    (each.name, name): trial(rival, each, threads)
                    for each in problems
                    for name, rival in rivals.items()
                }
            ).T
        show(with_threads(title, threads), results, list(rivals))


def show(title: str, results: pd.DataFrame, names: list[str]) -> None:
    scores, seconds, losses = (
        results[key].unstack()[names] for key in ("score", "seconds", "log loss")
    )
    print(f"\n### {title}\n\n| Table | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    rows = dict(scores.iterrows()) | {"Mean": scores.mean(), "Mean log loss": losses.mean()}
    for label, row in (rows | {"Seconds in all": seconds.sum()}).items():
        print(f"| {label} | {' | '.join(f'{each:.3f}' for each in row)} |")
    wins = [f"{np.sum(scores.knear >= scores[name])} of {len(scores)}" for name in names[1:]]
    print(f"| Tables where knear is no worse | | {' | '.join(wins)} |")
    if "covered" not in results:
        return
    print(f"\n### {title}: intervals\n")
    print("| Table | Rows | Covered | Width over a constant one's |\n|---|--:|--:|--:|")
    for (name, _), row in results.dropna(subset="covered").iterrows():
        print(f"| {name} | {row.rows:,.0f} | {row.covered:.3f} | {row.width:.2f} |", flush=True)


def run(options: Options) -> None:
    compare("The design tables", design_tables(options.data), options)
    compare("The large tables", large_tables(options.data), options, with_catboost=False)
    compare("The unseen tables", unseen_tables(), options)
