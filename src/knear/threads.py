"""One pool of threads for the kernels, which run without the interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")
MAX_THREADS = 1024


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(MAX_THREADS, "knear")  # threads start only when needed


_pool: ThreadPoolExecutor
_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)  # a child inherits the pool but no threads


def thread_count(workers: int | None) -> int:
    """`workers`, or else the cores that this process may use, capped by OMP_NUM_THREADS."""
    if workers is not None and workers > 0:
        return min(workers, MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if workers is None and cap.isdecimal() and int(cap) > 0:
        return min(cores or 1, int(cap))
    return cores or 1


def useful(workers: int | None, shares: float) -> int:
    """How many threads to use on work that has so many `shares` worth waking one for."""
    return 1 if shares < 2 else min(int(shares), thread_count(workers))


def mapped(work: Callable[[Job], Result], jobs: Sequence[Job], threads: int) -> Iterator[Result]:
    """Each job's result, in order. Only a few are held at a time."""
    if threads == 1:
        yield from map(work, jobs)
        return
    results: dict[int, Result] = {}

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
