import pytest


@pytest.fixture
def checked_kinds(monkeypatch):
    """Kernels trust their callers' word for the arguments' types. This holds them to it."""
    from knear.kernels.simd.jit import Kernel

    def checked(kernel, kind, arguments, entry=Kernel.entry):
        assert entry(kernel, kind, arguments) is kernel.compiled_for(*arguments)
        return entry(kernel, kind, arguments)

    monkeypatch.setattr(Kernel, "entry", checked)
