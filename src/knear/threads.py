"""One pool of threads for the kernels, which run without the interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
MAX_THREADS = 1024


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(MAX_THREADS, "knear")  # threads start only when needed


_pool: ThreadPoolExecutor
_new_pool()


def thread_count(workers: int | None) -> int:
    """`workers`, or for -1 the cores that this process may use, or for None those `capped`."""
    if workers is None:
        return capped(_cores())
    return min(workers, MAX_THREADS) if workers > 0 else _cores()


def capped(cores: int) -> int:
    """No more than OMP_NUM_THREADS."""
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(cap)) if cap.isdecimal() and int(cap) > 0 else cores


@cache
def _cores() -> int:
    """Within a container's quota. Importing joblib takes 50 ms, so small work does not ask."""
    from joblib import cpu_count

    return int(cpu_count())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)  # a child inherits the pool but no threads
    os.register_at_fork(after_in_child=_cores.cache_clear)  # and may be pinned to fewer cores


def useful(workers: int | None, shares: float) -> int:
    """How many threads to use on work that has so many `shares` worth waking one for."""
    return 1 if shares < 2 else min(int(shares), thread_count(workers))


def mapped(work: Callable[[Job], Outcome], jobs: Sequence[Job], threads: int) -> Iterator[Outcome]:
    """Each job's result, in order. Only a few are held at a time."""
    if threads == 1:
        yield from map(work, jobs)
        return
    results: dict[int, Outcome] = {}

    def keep(number: int) -> None:
        results[number] = work(jobs[number])

    for first in range(0, len(jobs), 8 * threads):
        numbers = range(len(jobs))[first : first + 8 * threads]
        run(keep, numbers, threads)
        yield from map(results.pop, numbers)


def run(work: Callable[[Job], Iterator[object] | None], jobs: Iterable[Job], threads: int) -> None:
    """Do every job, on the calling thread and up to `threads - 1` others.

    Long work is a generator that yields between steps. An error or Ctrl-C then stops every
    thread at its next step.
    """
    queue = deque(jobs)
    stopped = False

    def drain() -> None:
        nonlocal stopped
        try:
            while not stopped:
                try:
                    job = queue.popleft()
                except IndexError:
                    return
                for _ in work(job) or ():
                    if stopped:
                        return
        except BaseException:
            stopped = True
            raise

    helpers = []
    try:
        for _ in range(min(threads, len(queue)) - 1):
            helpers.append(_pool.submit(copy_context().run, drain))
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        stopped = True
