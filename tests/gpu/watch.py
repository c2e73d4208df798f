"""Catch what a device would punish and the interpreter lets pass."""

from contextlib import contextmanager
from typing import NamedTuple

import torch
from triton.runtime import interpreter

from knear.search.gpu import cuda
from knear.search.gpu.prefilters import measure


class Launch(NamedTuple):
    module: str
    name: str
    arguments: tuple
    options: dict


@contextmanager
def poisoned_memory():
    """In this mode PyTorch fills new tensors with NaN or the largest integer."""
    torch._C._set_deterministic_algorithms(cuda.INTERPRETED)  # the public call imports a compiler
    yield
    torch._C._set_deterministic_algorithms(False)


def refuse_numpy(array, dtype=None, copy=None):
    """As an array on a device does, where a tensor on the processor would convert silently."""
    raise TypeError("implicit conversion to NumPy is not allowed")


def launches(monkeypatch):
    seen, run = [], type(measure).run

    def recorded(kernel, *arguments, grid, warmup, **options):
        seen.append(Launch(kernel.fn.__module__, kernel.fn.__name__, arguments, options))
        with monkeypatch.context() as patch:
            if cuda.INTERPRETED:
                _check_accesses(patch, list(_tensors(arguments)))
                _prepare_once(patch)
            return run(kernel, *arguments, grid=grid, warmup=warmup, **options)

    monkeypatch.setattr(type(measure), "run", recorded)
    return seen


def _tensors(value):
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from _tensors(part)


def _check_accesses(patch, tensors):
    """Each access stays inside one argument, and no place is written twice or after a read."""
    assert all(tensor.is_contiguous() for tensor in tensors)
    spans = [(tensor.data_ptr(), tensor.data_ptr() + tensor.nbytes) for tensor in tensors]
    builder, read, written = interpreter.interpreter_builder, set(), set()
    load, store = builder.create_masked_load, builder.create_masked_store

    def checked(pointers, mask):
        addresses = pointers.data[mask.data]
        if addresses.size:
            first, last = addresses.min(), addresses.max()
            assert any(start <= first and last < stop for start, stop in spans), "out of bounds"
        return addresses.tolist()

    def checked_load(pointers, mask, *others):
        read.update(addresses := checked(pointers, mask))
        assert written.isdisjoint(addresses), "a load races with a store"
        return load(pointers, mask, *others)

    def checked_store(pointers, value, mask, *others):
        before = len(written)
        written.update(addresses := checked(pointers, mask))
        assert len(written) == before + len(addresses), "two stores race"
        assert read.isdisjoint(addresses), "a store races with a load"
        return store(pointers, value, mask, *others)

    patch.setattr(builder, "create_masked_load", checked_load)
    patch.setattr(builder, "create_masked_store", checked_store)


def _prepare_once(patch):
    """The interpreter sets itself up again at each call inside a kernel, which takes most time."""
    prepare, done = interpreter._patch_lang, set()

    def once(function):
        if function.__module__ in done:
            return None
        done.add(function.__module__)
        return prepare(function)

    patch.setattr(interpreter, "_patch_lang", once)
