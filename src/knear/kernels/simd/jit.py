"""How kernels and their helpers are typed and compiled.

A kernel's arguments are numbers, C-contiguous arrays (seen as spans), and named tuples of these
whose methods it may call. It is compiled once for each combination of argument types, on first
use, and runs without the interpreter lock.
"""

import functools
import gc
import hashlib
import inspect
import types as python_types
from collections.abc import Callable, Hashable
from linecache import getlines
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import models, overload_method, register_jitable, register_model

from knear.kernels.simd import cache
from knear.kernels.simd.pipeline import Pipeline
from knear.kernels.simd.policy import NotCompiledError, may_compile
from knear.kernels.simd.span import MAX_RANK, SpanType

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they do without Numba's reference-counting runtime.
_OPTIONS = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "pipeline_class": Pipeline,
}
_INLINED = {**_OPTIONS, "forceinline": True}


def inline(function: F) -> F:
    """A helper that kernels may call, merged into each caller."""
    register_jitable(**_INLINED)(function)
    return function


def subroutine(function: F) -> F:
    """A helper that is too long to be worth a copy in each caller."""
    register_jitable(**_OPTIONS, forceinline=False)(function)  # or it would inherit its caller's
    return function


class Fixed(int):
    """An integer argument that the compiler treats as a constant."""


class _RecordType(types.NamedTuple):  # type: ignore[misc]
    source_digest = ""

    def __init__(self, fields: list[Any], cls: type) -> None:
        super().__init__(fields, cls)
        self.name += self.source_digest  # so the cache's key covers a norm from any file

    def __unliteral__(self) -> "_RecordType":
        return self


@functools.cache
def _record_type(cls: type) -> Any:
    """Let kernels call this named tuple's methods, inlined."""
    methods = [item for item in inspect.getmembers(cls, inspect.isfunction) if item[0][0] != "_"]
    codes = [method.__code__ for _, method in methods]
    source = [(getlines(code.co_filename), code.co_code, code.co_consts) for code in codes]
    digest = hashlib.sha256(repr(source).encode()).hexdigest()[:16]
    name = f"_{cls.__name__}_{digest}"
    kind = type(name, (_RecordType,), {"__module__": __name__, "source_digest": digest})
    globals()[name] = kind  # the cache pickles it by name
    register_model(kind)(models.TupleModel)
    for name, method in methods:
        overload_method(kind, name, jit_options=_INLINED)(_returning(method))
    return kind


def _returning(method: Callable[..., Any]) -> Callable[..., Any]:
    return functools.wraps(method)(lambda *_: method)


def variant_of(value: Any) -> Any:
    """A dictionary key that two arguments share exactly when they share a `_numba_type`."""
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
        return _record_type(type(value))([_numba_type(field) for field in value], type(value))
    return types.literal(int(value)) if isinstance(value, Fixed) else numba.typeof(value)


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._compiled: dict[Hashable, Any] = {}  # None for a variant that the cache lacks
        self._by_kind: dict[object, Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled_for(*arguments)(*arguments)

    def run(self, kind: object, *arguments: Any) -> Any:
        return self.entry(kind, arguments)(*arguments)

    def entry(self, kind: object, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        """`compiled_for`, far quicker: the caller vouches that `kind` decides every type.

        With NUMBA_BOUNDSCHECK=1 that is checked on every call.
        """
        if (entry := self._by_kind.get(kind)) is None:
            entry = self._by_kind[kind] = self.compiled_for(*arguments)
        elif numba.config.BOUNDSCHECK and entry is not self.compiled_for(*arguments):
            raise TypeError(f"{kind} does not decide the types of {self._function.__name__}")
        return entry

    def compiled_for(self, *arguments: Any) -> Callable[..., Any]:
        """The machine code's entry point, which trusts its arguments to have these types."""
        variant = variant_of(arguments)
        if self._compiled.get(variant) is None:
            if variant not in self._compiled or may_compile.get():
                self._load(variant, tuple(map(_numba_type, arguments)))
            if self._compiled[variant] is None:
                raise NotCompiledError
        entry: Callable[..., Any] = self._compiled[variant].entry_point
        return entry

    def _load(self, variant: Hashable, signature: tuple[Any, ...]) -> None:
        with global_compiler_lock:
            numba.config.reload_config()  # as the compiler will, in case the environment changed
            name = cache.name_for(self._function, signature)
            compiled = self._compiled.get(variant) or cache.load(self._function, name)
            if compiled is None and may_compile.get():
                compiled = _compile(self._function, name, signature)
                cache.save(self._function, name, compiled)
            self._compiled[variant] = compiled


def _compile(function: Callable[..., Any], name: str, signature: tuple[Any, ...]) -> Any:
    # Code from many processes is loaded into one, so each variant needs symbols of its own.
    renamed = python_types.FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ = name
    # NUMBA_DISABLE_JIT is for stepping through the user's functions. Kernels use vector
    # instructions that have no Python form, so they compile all the same.
    disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
    collects = gc.isenabled()
    gc.disable()  # the compiler makes millions of objects, and frees few
    try:
        return numba.njit([signature], nogil=True, **_OPTIONS)(renamed).overloads[signature]
    finally:
        numba.config.DISABLE_JIT = disabled
        if collects:
            gc.enable()
