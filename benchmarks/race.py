"""Time contenders in turn and print each result as a row of a Markdown table."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Options:
    """What the command line passes to each suite's `run`."""

    data: Path | None = None  # the folder of real data; rows that need it are skipped without it
    threads: tuple[int, ...] = (1, 2)
    only: str = ""  # run just the rows whose label contains this

    def wants(self, label: str) -> bool:
        return self.only in label

    def real(self, name: str) -> Mapping[str, np.ndarray] | None:
        path = self.data and self.data / f"{name}.npz"
        return np.load(path) if path and path.exists() else None


def race(
    contenders: Mapping[str, Callable[[], object]], rounds: int = 5, seconds: float = 0.5
) -> dict[str, float]:
    """Each contender's best time. They take turns, so that drift touches all alike.

    A turn is two calls in a row. A virtual machine may hand freed memory back within seconds, and
    a single call would then pay, or not, according to who ran before it. A call of microseconds
    is repeated to fill a millisecond. A contender that has used up its `seconds` sits out the
    remaining rounds.
    """
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            if sum(times[name]) < seconds:
                first = timed(call)
                times[name] += [first, timed(call, repeats=math.ceil(1e-3 / first))]
    return {name: min(taken) for name, taken in times.items()}


def timed(call: Callable[[], object], repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def with_threads(label: str, threads: int) -> str:
    return f"{label}, {threads} thread{'s' * (threads > 1)}"


def duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


class Table:
    """Prints rows as they are measured, and their worst and geometric mean ratio on `close`."""

    def __init__(self, title: str) -> None:
        self.ratios: list[float] = []
        print(f"\n### {title}\n\n| Work | knear | Fastest rival | Ratio |\n|---|--:|---|--:|")

    def add(self, label: str, times: Mapping[str, float]) -> None:
        """`times` holds "knear" and its rivals."""
        rival = min((name for name in times if name != "knear"), key=times.__getitem__)
        self.ratios.append(times[rival] / times["knear"])
        cells = label, duration(times["knear"]), f"{rival} {duration(times[rival])}"
        print("|", " | ".join(cells), f"| {self.ratios[-1]:.2f}x |", flush=True)

    def close(self) -> None:
        if self.ratios:
            mean = math.exp(np.mean(np.log(self.ratios)))
            print(f"\nWorst {min(self.ratios):.2f}x, geometric mean {mean:.2f}x.", flush=True)
