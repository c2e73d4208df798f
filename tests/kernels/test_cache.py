"""The cache of compiled kernels. A tiny kernel, defined afresh, stands for a new process."""

import sys
import tempfile
from contextvars import copy_context

import llvmlite
import numba
import numpy as np
import pytest
from numba.core.registry import cpu_target

from knear.kernels.simd.jit import Kernel
from knear.kernels.simd.policy import NotCompiledError, may_compile
from tests.processes import run_python

VALUES = np.array([2.0, 3.0])


def first(values):
    return values[0]


def is_cached():
    def without_compiling():
        may_compile.set(False)
        return Kernel(first)(VALUES) == 2

    try:
        return copy_context().run(without_compiling)
    except NotCompiledError:
        return False


@pytest.fixture
def filled(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert not is_cached()
    assert Kernel(first)(VALUES) == 2
    assert is_cached()
    return tmp_path


def test_the_cache_serves_the_next_process(filled):
    program = """
    from tests.kernels.test_cache import is_cached
    print(is_cached(), "numba.np.linalg" in sys.modules)
    """
    # That module is loaded with the rest of the compiler.
    assert run_python(program, NUMBA_CACHE_DIR=filled) == "True False"


@pytest.mark.parametrize("damage", [b"", b"\x80\x04junk"])
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_file_is_replaced(filled, suffix, damage):
    (path,) = filled.rglob(f"*.{suffix}")
    path.write_bytes(damage)
    assert not is_cached()
    assert Kernel(first)(VALUES) == 2
    assert is_cached()


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (cpu_target.target_context.codegen(), "_get_host_cpu_name", lambda: "another"),
        (cpu_target.target_context.codegen(), "_tm_features", "+another"),
        (numba, "__version__", "0.1"),
        (llvmlite, "__version__", "0.1"),
        (sys.implementation, "cache_tag", "cpython-399"),
    ],
    ids=["processor", "features", "numba", "llvmlite", "python"],
)
def test_another_machine_has_files_of_its_own(filled, monkeypatch, owner, name, value):
    ours = {path: path.read_bytes() for path in filled.rglob("*.nb?")}
    monkeypatch.setattr(owner, name, value)
    assert not is_cached()
    Kernel(first)(VALUES)
    assert len(list(filled.rglob("*.nb?"))) == 2 * len(ours)
    assert all(path.read_bytes() == content for path, content in ours.items())


def test_a_folder_that_cannot_be_written_is_read(filled, monkeypatch):
    def refuse(**_):
        raise PermissionError

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)  # Numba's probe; no mode stops root
    monkeypatch.setenv("XDG_CACHE_HOME", str(filled / "user"))
    assert is_cached()
