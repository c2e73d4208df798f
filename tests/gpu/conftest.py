"""These tests use a GPU if there is one, and Triton's interpreter if not."""

import os
from importlib.util import find_spec

import pytest

if find_spec("torch") and find_spec("triton"):
    import torch

    if not torch.cuda.is_available():
        os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import
else:
    collect_ignore_glob = ["*.py"]


@pytest.fixture(autouse=True)
def launches(monkeypatch):
    """Each kernel launch so far. In the interpreter, a stray load or store also fails the test."""
    from tests.gpu import watch

    monkeypatch.setattr(torch.Tensor, "__array__", watch.refuse_numpy)
    with watch.poisoned_memory():
        yield watch.launches(monkeypatch)
