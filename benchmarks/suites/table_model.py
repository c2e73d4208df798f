"""What the default model of a table costs: whole `knear fit` processes, and one record."""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import pandas as pd

import knear
from benchmarks.race import Options, duration, race, timed
from benchmarks.suites.command_line import MEASURED, PENGUINS, Shell


def run(options: Options) -> None:
    print("\n### The default model\n\n| Work | Time | Peak memory |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        shell = Shell(Path(name), options.threads[-1])
        tables = {"penguins": (PENGUINS, "species")}
        if options.data:
            tables["wine"] = options.data.resolve() / "tables/winequality-white.csv", "quality"
            tables["adult"] = options.data.resolve() / "tables/adult.data", "15"
        for label, (path, target) in tables.items():
            if options.wants(label):
                fit(shell, label, f"{path} --target {target} -o {label}", repeats=4)
        if options.wants("penguins"):
            one_record(shell.folder / "penguins")
        for rows in 200_000, 2_000_000:
            if options.wants(label := f"{rows:,} rows, six columns of 80 categories"):
                codes = [f"hash(range, {column}) % 80" for column in range(6)]
                columns = ", ".join(f"'kind ' || {code} || 'x'" for code in codes)
                effects = " + ".join(f"sin({code})" for code in codes)
                shell.generate(
                    "t.csv", rows, f"{columns}, {effects} + hash(range) % 1000 / 500 AS y"
                )
                fit(shell, label, "t.csv --target y", repeats=2 if rows < 1e6 else 1)


def fit(shell: Shell, label: str, words: str, repeats: int) -> None:
    peaks, command = [], [sys.executable, "-c", MEASURED, sys.executable, "-m", "knear", "fit"]

    def measure() -> None:
        peaks.append(int(shell.run(*command, *words.split()).split()[-1]))

    seconds = min(timed(measure) for _ in range(repeats))  # the first may compile
    megabytes = peaks[-1] / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"| `fit` {label} | {duration(seconds)} | {megabytes:.0f} MB |", flush=True)


def one_record(path: Path) -> None:
    record = pd.read_csv(PENGUINS).iloc[0].to_dict()
    with warnings.catch_warnings(action="ignore"):
        [seconds] = race({"knear": partial(knear.load_model(path).predict, record)}).values()
    print(f"| One penguin through a loaded model | {duration(seconds)} | |", flush=True)
