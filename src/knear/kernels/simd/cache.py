"""Compiled kernels on disk, in the folders where Numba keeps its own.

Numba's `cache=True` would not do. It misses an edit to a callee's file, ignores a folder that it
cannot write to, and readies its whole compiler before it loads anything. It also lists all the
variants of a function in one index, which racing processes can leave pointing at the wrong code.
"""

import contextlib
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target

from knear.metrics import lp, power

_SOURCES = [
    *sorted(Path(__file__).parents[1].rglob("*.py")),
    Path(lp.__file__),
    Path(power.__file__),
]
_SOURCE_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


def name_for(function: Callable[..., Any], signature: tuple[Any, ...]) -> str:
    """A name that changes with everything that decides the machine code."""
    processor = cpu_target.target_context.codegen().magic_tuple()
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    settings = numba.config.BOUNDSCHECK, numba.config.OPT
    key = function.__module__, signature, _SOURCE_DIGEST, processor, versions, settings
    return f"{function.__name__}_{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"


def load(function: Callable[..., Any], name: str) -> Any:
    """Numba's `CompileResult`, or None if no folder has a sound one."""
    for file in _files(function, name):
        with contextlib.suppress(Exception):  # unpickling a damaged file can raise anything
            if saved := file.load(name):
                return CompileResult._rebuild(cpu_target.target_context, *saved)
    return None


def save(function: Callable[..., Any], name: str, compiled: Any) -> None:
    *_, file = _files(function, name)
    with contextlib.suppress(OSError):  # a full disk, or nowhere to write
        file.flush()  # a damaged index would stop the save
        file.save(name, compiled._reduce())


def _files(function: Callable[..., Any], name: str) -> Iterator[Any]:
    """The entry in each of Numba's folders, up to the first that this user can write to."""
    source = inspect.getfile(function)
    chosen = [caching.UserProvidedCacheLocator] if numba.config.CACHE_DIR else []
    for locator in *chosen, caching.InTreeCacheLocator, caching.UserWideCacheLocator:
        yield caching.IndexDataCacheFile(locator(function, source).get_cache_path(), name, None)
        if locator.from_function(function, source):
            return
