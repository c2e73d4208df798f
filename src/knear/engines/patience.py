"""Decide when compiled kernels are worth the wait.

NumPy answers until the process has spent on it about what the kernels would cost. Both give the
same bits, so the switch is invisible.
"""

import sys
import time
from collections.abc import Callable
from typing import TypeVar

from knear.kernels.permission import NotCompiledError, may_compile

T = TypeVar("T")

SECONDS_TO_LOAD = 0.2  # importing Numba and reading kernels from its cache
SECONDS_TO_COMPILE = 3.0
SECONDS_OF_A_LARGE_CALL = 0.4
POINTS_WORTH_A_TREE = 100_000  # nobody indexes this many to ask NumPy about them
_spent = 0.0


def plain_seconds(queries: int, points: int, dimensions: int) -> float:
    return 1e-4 + queries * (1e-6 + points * (dimensions + 3) * 1e-9)


def expect(seconds: float) -> None:
    """So much NumPy work is coming. If that would use up the budget anyway, compile at once."""
    global _spent
    if seconds > SECONDS_TO_COMPILE:
        _spent += seconds


def numba_is_loaded() -> bool:
    return "knear.kernels.jit" in sys.modules


def if_cached(call: Callable[[], T]) -> T | None:
    """The call's result, or None if it needs a kernel that has yet to be compiled."""
    token = may_compile.set(False)
    try:
        return call()
    except NotCompiledError:
        return None
    finally:
        may_compile.reset(token)


def sooner(compiled: Callable[[], T], plain: Callable[[], T], seconds: float) -> T:
    """The answer of `compiled`, unless `plain`, which takes `seconds`, is the better bet."""
    global _spent
    # One large call compiles at once: the cache repays that in every later process.
    if seconds > SECONDS_OF_A_LARGE_CALL or _spent + seconds > SECONDS_TO_COMPILE:
        return compiled()
    worth_loading = numba_is_loaded() or _spent + seconds > SECONDS_TO_LOAD
    if worth_loading and (answer := if_cached(compiled)) is not None:
        return answer
    start = time.thread_time()  # a busy machine makes the kernels no cheaper
    answer = plain()
    _spent += time.thread_time() - start
    return answer
