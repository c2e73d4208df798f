"""Whole processes, from an empty compile cache and from a full one; growth; an index's size."""

import contextlib
import gc
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from functools import partial

import knear
from benchmarks import workloads
from benchmarks.race import Options, duration, race

PRELUDE = "import knear, numpy as np; rows = np.random.default_rng(0).random; "
PROGRAMS = {
    "150-row search": "knear.Index(rows((150, 4))).nearest(k=5)",
    "200k × 10k, 3-D, k = 10": "knear.Index(rows((200_000, 3))).nearest(rows((10_000, 3)), 10)",
    "20k × 2k, 64-D, k = 10": "knear.Index(rows((20_000, 64))).nearest(rows((2000, 64)), 10)",
}


def seconds(program: str, cache: str) -> float:
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", PRELUDE + program], env=environment, check=True)
    return time.perf_counter() - start


def run(options: Options) -> None:
    print("\n### Start-up\n\n| Process | Empty cache | Full cache |\n|---|--:|--:|")
    for label in filter(options.wants, PROGRAMS):
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (seconds(PROGRAMS[label], cache) for _ in range(4))
        print(f"| {label} | {duration(cold)} | {duration(min(warm))} |", flush=True)

    for algorithm in "tree", "scan":
        if options.wants(label := f"Ctrl-C in a long {algorithm} search"):
            print(f"\n{label} takes effect within {duration(slowest_interrupt(algorithm))}.")

    print("\n### Growth: uniform 3-D points, each a query at k = 10, on one thread\n")
    print("| Points | Build | Search | Peak memory, over the points and the answer |")
    print("|--:|--:|--:|--:|")
    for n in 10**4, 10**5, 10**6, 10**7:
        if options.wants(f"{n:,} points"):
            print(f"| {n:,} |", " | ".join(growth(workloads.uniform(n, 3))), "|", flush=True)

    print("\n### Index size, over that of the points plus 8 bytes each\n")
    print("| Work | Built | After a batch at k = 10 |\n|---|--:|--:|")
    for name, *data in workloads.low_dimensional(options):
        for dtype in "float64", "float32":
            if options.wants(label := f"{name}, {dtype}"):
                built, used = sizes(*workloads.narrowed(*data, dtype))
                print(f"| {label} | {built:.2f} | {used:.2f} |", flush=True)


def slowest_interrupt(algorithm: str) -> float:
    points, delays = workloads.uniform(1_000_000, 24), []
    index = knear.Index(points, algorithm=algorithm)
    index.nearest(points[:9], 10)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    for wait in 0.2, 0.3, 0.4, 0.5, 0.6:
        due = time.perf_counter() + wait
        threading.Timer(wait, signal.raise_signal, [signal.SIGINT]).start()
        with contextlib.suppress(KeyboardInterrupt):
            index.nearest(points, 10)
        delays.append(time.perf_counter() - due)
    return max(delays)


def growth(points) -> list[str]:
    build = partial(knear.Index, points, algorithm="tree", workers=1)
    times = race({"build": build, "search": partial(build().nearest, points, 10)})
    tracemalloc.start()
    answer = sum(array.nbytes for array in build().nearest(points, 10))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [*map(duration, times.values()), f"{peak / (points.nbytes + answer):.2f}"]


def sizes(points, queries) -> list[float]:
    knear.Index(points).nearest(queries, 10)  # loads the kernels
    tracemalloc.start()
    index = knear.Index(points)
    held = [tracemalloc.get_traced_memory()[0]]
    index.nearest(queries, 10)
    gc.collect()
    held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    return [size / (points.nbytes + 8 * len(points)) for size in held]
