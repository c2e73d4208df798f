"""Whole processes: `knear similar` and `knear join --by` against pandas and SciPy scripts."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import matching_scripts
from benchmarks.race import Options, Table, race, with_threads
from benchmarks.suites.command_line import MEASURED, Shell, uniform

# For each job: its command, the script's name, and how many keys the rows have.
JOBS = {
    "`similar`, 4 numbers and a category": ("similar --on a,b,c,d,cut", "similar", 100),
    "`join --by`, 100 keys": ("join --on a,b --by site", "join_by", 100),
    "`join --by`, 10,000 keys": ("join --on a,b --by site", "join_by", 10_000),
}
FILES = "left.csv right.csv -o a.csv"


def run(options: Options) -> None:
    with tempfile.TemporaryDirectory() as name:
        shells = [Shell(Path(name), threads) for threads in options.threads]
        table = Table("Matching 1M rows against 100,000, as whole processes")
        for job, (command, script, keys) in JOBS.items():
            for shell in shells:
                if options.wants(label := with_threads(job, shell.threads)):
                    generate(shell, 1_000_000, keys)
                    table.add(label, contest(shell, f"{command} {FILES}", script))
        table.close()
        memory(shells[-1], options)


def generate(shell: Shell, rows: int, keys: int) -> None:
    numbers = ", ".join(f"{uniform(name)} * 100 AS {name}" for name in "abcd")
    site = f"'site ' || hash(range) % {keys} AS site"
    columns = f"range AS id, {numbers}, 'cut ' || range % 5 AS cut, {site}"
    shell.generate("left.csv", rows, columns)
    shell.generate("right.csv", 100_000, columns)


def contest(shell: Shell, ours: str, script: str) -> dict[str, float]:
    theirs = [matching_scripts.__file__, script, "left.csv", "right.csv", "b.csv"]
    shell.knear(ours)  # compiles any kernel that is not yet cached
    contenders = {
        "knear": partial(shell.knear, ours),
        "script": partial(shell.run, sys.executable, "-P", *theirs),
    }
    times = race(contenders, rounds=2, seconds=10)
    shell.agree("distance")
    return times


def memory(shell: Shell, options: Options) -> None:
    if not options.wants("memory"):
        return
    sizes = 1_000_000, 3_000_000
    print("\n### Peak memory of matching\n\n| Work | Left rows | Memory |\n|---|--:|--:|")
    for job, (command, _, keys) in list(JOBS.items())[:2]:
        for rows in sizes:
            generate(shell, rows, keys)
            words = [sys.executable, "-m", "knear", *f"{command} {FILES}".split()]
            peak = int(shell.run(sys.executable, "-c", MEASURED, *words))
            megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
            print(f"| {job} | {rows:,} | {megabytes:.0f} MB |", flush=True)
