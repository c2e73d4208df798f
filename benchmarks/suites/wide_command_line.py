"""Whole processes of `knear` beside pandas scripts, on tables of many shapes and formats."""

import json
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from benchmarks import table_scripts
from benchmarks.race import Options, Table, timed, with_threads
from benchmarks.suites.command_line import PINNED, Shell

TRAINING_ROWS = 2000  # of the models that predict and evaluate use
SECONDS_TO_REPEAT = 1.5  # a script that takes longer runs once


@dataclass(frozen=True)
class Shape:
    """Columns of numbers and of categories, and a target `y` that follows from them."""

    rows: int
    numbers: int
    categories: int = 0  # columns, of 50 values each
    classes: int = 2  # 0: the target is a value
    suffix: str = ".csv"

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    def save(self, shell: Shell, stem: str) -> str:
        random = np.random.default_rng(list(stem.encode()))
        hidden = random.random((self.rows, 6))
        points = hidden @ np.random.default_rng(0).normal(size=(6, self.numbers))
        frame = pd.DataFrame(points.round(5)).add_prefix("x")
        for column in range(self.categories):
            frame[f"kind{column}"] = named("type", hidden[:, column % 6] * 50)
        target = hidden.mean(axis=1)
        y = named("class", target * self.classes) if self.classes else target.round(5)
        return save(shell, stem + self.suffix, pd.concat([frame, pd.Series(y, name="y")], axis=1))


def named(word: str, numbers: np.ndarray) -> np.ndarray:
    return np.strings.add(f"{word} ", numbers.astype(int).astype(str))


def save(shell: Shell, name: str, frame: pd.DataFrame) -> str:
    path = str(shell.folder / name)
    if name.endswith(".csv"):
        duckdb.from_df(frame).write_csv(path)  # pandas takes several times as long
    else:
        table_scripts.write(frame, path)
    return name


def contest(shell: Shell, ours: str, theirs: str) -> dict[str, float]:
    """Each side's best time. knear's first run may have to compile. Scores must agree."""
    printed = {}
    knear = partial(timed, lambda: printed.update(ours=shell.knear(ours)))
    script = partial(timed, lambda: printed.update(theirs=shell.script(theirs)))
    times = {"knear": min(knear(), knear()), "script": script()}
    if times["script"] < SECONDS_TO_REPEAT:
        times["script"] = min(times["script"], script())
    if printed["theirs"]:
        summary, score = json.loads(printed["ours"]), float(printed["theirs"])
        # Folds differ, and so do the winners of tied votes.
        if summary["score"] < score - 5 * summary["error"]:
            raise AssertionError(f"knear scores {summary['score']}, and the script {score}")
    return times


def fit(shape: Shape, pins: str, ks: str, shell: Shell) -> dict[str, float]:
    table = shape.save(shell, "train")
    ours = f"fit {table} --target y -o a.model --json {pins}"
    return contest(shell, ours, f"fit {table} y {shape.task} b.model {ks}")


def trained(shape: Shape, shell: Shell) -> str:
    """Both sides fit one setting. Returns a table of new rows."""
    table = replace(shape, rows=TRAINING_ROWS, suffix=".parquet").save(shell, "train")
    shell.knear(f"fit {table} --target y -o a.model {PINNED}")
    shell.script(f"fit {table} y {shape.task} b.model 5")
    return shape.save(shell, "new")


def predict(shape: Shape, shell: Shell) -> dict[str, float]:
    table, suffix = trained(shape, shell), shape.suffix
    ours, theirs = f"predict a.model {table} -o a{suffix}", f"predict b.model {table} b{suffix}"
    times = contest(shell, ours, theirs)
    shell.agree("confidence" if shape.classes else "prediction", suffix)
    return times


def evaluate(shape: Shape, shell: Shell) -> dict[str, float]:
    table = trained(shape, shell)
    return contest(shell, f"evaluate a.model {table} --json", f"evaluate b.model {table} y")


def join(
    left: int, right: int, shell: Shell, *, on="lat,lon", k=1, within=np.inf, suffix=".csv"
) -> dict[str, float]:
    random = np.random.default_rng(0)
    for stem, rows in ("left", left), ("right", right):
        frame = pd.DataFrame(random.normal(0, 15, (rows, 2)).round(5), columns=["lat", "lon"])
        save(shell, stem + suffix, frame.assign(name=named(stem, np.arange(rows))))
    tables = f"join left{suffix} right{suffix}"
    ours = f"{tables} -o a{suffix} -k {k} " + ("--geo" if on == "geo" else f"--no-geo --on {on}")
    ours += f" --within {within}" * (within < np.inf)
    times = contest(shell, ours, f"{tables} b{suffix} {on} {k} {within}")
    shell.agree("distance", suffix)
    return times


EVERY_K = "-p 2 --scaling standard"
ROWS = {
    "fit 100 × 4, 360 settings against 3": partial(fit, Shape(100, 4), "", "1 5 15"),
    "fit 10k × 10, 500 classes, 60 settings against 3": partial(
        fit, Shape(10_000, 10, classes=500), EVERY_K, "1 5 15"
    ),
    "fit 10k × 8 with 250 categories": partial(fit, Shape(10_000, 3, 5), PINNED, "5"),
    "fit 2k × 1,000": partial(fit, Shape(2000, 1000), PINNED, "5"),
    "fit 1M × 2, Parquet": partial(fit, Shape(10**6, 2, 0, 0, ".parquet"), PINNED, "5"),
    "predict 100 × 4": partial(predict, Shape(100, 4)),
    "predict 100 × 1,000": partial(predict, Shape(100, 1000)),
    "predict 10k × 10, xlsx": partial(predict, Shape(10_000, 8, 2, suffix=".xlsx")),
    "predict 1M × 2, Parquet": partial(predict, Shape(10**6, 2, 0, 0, ".parquet")),
    "evaluate 10k × 200": partial(evaluate, Shape(10_000, 200, classes=0)),
    "evaluate 1M × 2, 50 classes": partial(evaluate, Shape(10**6, 2, classes=50)),
    "join 100 to 100": partial(join, 100, 100),
    "join 10k to 10k, k = 100": partial(join, 10_000, 10_000, k=100),
    "join 10k to 10k, xlsx": partial(join, 10_000, 10_000, suffix=".xlsx"),
    "join 10k to 1M, geo, 5 within 3 km": partial(join, 10_000, 10**6, on="geo", k=5, within=3),
    "join 1M to 10k, Parquet": partial(join, 10**6, 10_000, suffix=".parquet"),
}


def run(options: Options) -> None:
    table = Table("The command line, on many shapes of table")
    with tempfile.TemporaryDirectory() as folder:
        for name, measure in ROWS.items():
            for threads in options.threads:
                if options.wants(label := with_threads(name, threads)):
                    table.add(label, measure(Shell(Path(folder), threads)))
    table.close()
