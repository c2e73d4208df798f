"""Whether the running call may wait for the compiler. Importing this does not import Numba."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

may_compile = ContextVar("may_compile", default=True)


class NotCompiledError(Exception):
    """A kernel is neither loaded nor cached, and `may_compile` is off."""


@contextmanager
def compiling(is_allowed: bool) -> Iterator[None]:
    token = may_compile.set(is_allowed and may_compile.get())
    try:
        yield
    finally:
        may_compile.reset(token)
