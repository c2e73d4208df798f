"""Whether the running call may wait for the compiler. Importing this does not import Numba."""

from contextvars import ContextVar

may_compile = ContextVar("may_compile", default=True)


class NotCompiledError(Exception):
    """A kernel is neither loaded nor cached, and `may_compile` is off."""
