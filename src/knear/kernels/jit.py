"""The compile policy: how kernels and their helpers are typed, compiled and cached.

A kernel's arguments are numbers, C-contiguous arrays (seen as spans), and named tuples of these
whose methods it may call. It is compiled once for each combination of argument types, on first
use, and runs without the interpreter lock.
"""

import contextlib
import functools
import hashlib
import inspect
import types as python_types
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import models, overload_method, register_jitable, register_model

from knear.kernels.permission import NotCompiledError, may_compile
from knear.kernels.span import MAX_RANK, SpanType
from knear.metrics import lp

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they do without Numba's reference-counting runtime.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_INLINED = {**_OPTIONS, "forceinline": True}

# Numba's cache notices neither an edit to a callee's file nor these settings.
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(lp.__file__)]
_SETTINGS = numba.config.BOUNDSCHECK, numba.config.CPU_NAME, numba.config.CPU_FEATURES
_VERSION = hashlib.sha256(repr(([path.read_bytes() for path in _SOURCES], _SETTINGS)).encode())


def inline(function: F) -> F:
    """A helper that kernels may call, merged into each caller."""
    register_jitable(**_INLINED)(function)
    return function


def subroutine(function: F) -> F:
    """A helper that is too long to be worth a copy in each caller."""
    register_jitable(**_OPTIONS)(function)
    return function


class Fixed(int):
    """An integer argument that the compiler treats as a constant."""


class _RecordType(types.NamedTuple):  # type: ignore[misc]
    def __unliteral__(self) -> "_RecordType":
        return self


_RECORD_TYPES: dict[Any, Any] = {}


def record(cls: F) -> F:
    """Let kernels call this named tuple's methods, inlined."""
    name = f"_{cls.__name__}Type"
    kind = _RECORD_TYPES[cls] = type(name, (_RecordType,), {"__module__": __name__})
    globals()[name] = kind  # the cache pickles it by name
    register_model(kind)(models.TupleModel)
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            overload_method(kind, name, jit_options=_INLINED)(_returning(method))
    return cls


def _returning(method: Callable[..., Any]) -> Callable[..., Any]:
    return functools.wraps(method)(lambda *_: method)


def variant_of(value: Any) -> Any:
    """Equal for two arguments exactly when `_numba_type` is, and far quicker."""
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        assert value.ndim <= MAX_RANK
        return value.dtype
    if isinstance(value, tuple):
        return type(value), *map(variant_of, value)
    return value if isinstance(value, Fixed) else type(value)


def _numba_type(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return SpanType(numba.from_dtype(value.dtype))
    if isinstance(value, tuple):
        kind = _RECORD_TYPES.get(type(value), types.NamedTuple)
        return kind([_numba_type(field) for field in value], type(value))
    return types.literal(int(value)) if isinstance(value, Fixed) else numba.typeof(value)


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._entries: dict[Hashable, Callable[..., Any]] = {}
        self._by_kind: dict[object, Callable[..., Any]] = {}
        self._uncached: set[Hashable] = set()
        self._dispatchers: list[Any] = []  # an entry point lives only as long as its dispatcher

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled_for(*arguments)(*arguments)

    def run(self, kind: object, *arguments: Any) -> Any:
        return self.entry(kind, arguments)(*arguments)

    def entry(self, kind: object, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        """`compiled_for`, far quicker: the caller vouches that `kind` decides every type."""
        if (entry := self._by_kind.get(kind)) is None:
            entry = self._by_kind[kind] = self.compiled_for(*arguments)
        return entry

    def compiled_for(self, *arguments: Any) -> Callable[..., Any]:
        """The machine code's entry point, which trusts its arguments to have these types."""
        variant = variant_of(arguments)
        if entry := self._entries.get(variant):
            return entry
        if variant in self._uncached and not may_compile.get():
            raise NotCompiledError
        with global_compiler_lock:
            if variant not in self._entries:
                self._entries[variant] = self._load(variant, tuple(map(_numba_type, arguments)))
        return self._entries[variant]

    def _load(self, variant: Hashable, signature: tuple[Any, ...]) -> Callable[..., Any]:
        dispatcher = self._dispatcher(signature, cache=True)
        if not may_compile.get() and not _cache_files(dispatcher):
            self._uncached.add(variant)
            raise NotCompiledError
        try:
            dispatcher.compile(signature)
        except Exception:
            # A damaged or full cache can raise anything. A fault of ours raises again below.
            for path in _cache_files(dispatcher):
                with contextlib.suppress(OSError):
                    path.unlink()
            if not dispatcher.signatures:
                dispatcher = self._dispatcher(signature, cache=False)
        self._dispatchers.append(dispatcher)
        entry: Callable[..., Any] = dispatcher.compile(signature)
        return entry

    def _dispatcher(self, signature: tuple[Any, ...], cache: bool) -> Any:
        # A name for each variant gives it cache files of its own. Processes that add different
        # variants to one index file at once can leave it pointing at the wrong code.
        digest = _VERSION.copy()
        digest.update(repr(signature).encode())
        twin = python_types.FunctionType(self._function.__code__, self._function.__globals__)
        twin.__qualname__ = f"{twin.__name__}_{digest.hexdigest()[:16]}"
        dispatcher = numba.njit(nogil=True, **_OPTIONS)(twin)
        if cache:
            with contextlib.suppress(RuntimeError):  # nowhere to write
                dispatcher.enable_caching()
            # Before loading, Numba readies its whole compiler. That takes longer than importing it,
            # and a kernel that is compiled already needs none of it.
            with contextlib.suppress(AttributeError):
                dispatcher._cache.load_overload = dispatcher._cache._load_overload
        return dispatcher


def _cache_files(dispatcher: Any) -> list[Path]:
    folder = dispatcher.stats.cache_path
    return list(Path(folder).glob(f"*.{dispatcher.__qualname__}-*")) if folder else []
