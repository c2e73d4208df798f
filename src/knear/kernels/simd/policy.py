"""Whether the running call may wait for the compiler. Importing this does not import Numba."""

from contextvars import ContextVar

may_compile = ContextVar("may_compile", default=True)


class NotCompiledError(Exception):
    """A kernel is neither loaded nor cached, and `may_compile` is off."""


class compiling:
    """A context in which kernels may compile only if that `is_allowed`, here and outside it."""

    def __init__(self, is_allowed: bool) -> None:
        self._is_allowed = is_allowed

    def __enter__(self) -> None:
        self._token = may_compile.set(self._is_allowed and may_compile.get())

    def __exit__(self, *_: object) -> None:
        may_compile.reset(self._token)
