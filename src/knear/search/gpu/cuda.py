"""The device itself: finding it, its memory, and launching kernels on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import triton
from torch import Tensor

INTERPRETED: bool = triton.knobs.runtime.interpret  # the processor then stands in for the device
_DLPACK_CPU, _DLPACK_CUDA = 1, 2
_LARGEST_CHUNK = 8 << 30  # bytes; enough to keep any device busy


def current() -> torch.device:
    if INTERPRETED:
        return torch.device("cpu")
    if torch.version.cuda is None:
        raise ValueError(
            f"device 'cuda' needs a CUDA build of PyTorch, not {torch.__version__}: "
            "install one from pytorch.org, or use device 'cpu'"
        )
    if not torch.cuda.is_available():
        raise ValueError(
            "device 'cuda' found no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES, "
            "or use device 'cpu'"
        )
    return torch.device("cuda", torch.cuda.current_device())


def holds(values: Any) -> bool:
    """Whether `values` is an array in a device's own memory. PyTorch refuses managed memory."""
    if isinstance(values, np.ndarray) or not hasattr(values, "__dlpack_device__"):
        return False
    return bool(values.__dlpack_device__()[0] == (_DLPACK_CPU if INTERPRETED else _DLPACK_CUDA))


def borrowed(values: Any) -> Tensor:
    """The memory of any library's array. A reversed one is copied, or PyTorch would abort."""
    if isinstance(values, Tensor):
        return values.detach()
    is_reversed = any(stride < 0 for stride in getattr(values, "strides", ()))
    return torch.from_dlpack(values.copy() if is_reversed else values)


def uploaded(values: Any, device: torch.device) -> Tensor:
    """A row-major tensor on `device`, which may share memory with `values`."""
    if not isinstance(values, Tensor):
        # PyTorch takes neither read-only arrays nor negative strides, even over a single row.
        values = torch.from_numpy(np.array(values, order="C"))
    return values.to(device).contiguous()


def as_floats(rows: Tensor) -> Tensor:
    is_narrow = rows.dtype == torch.float32 or rows.itemsize < 4
    return rows.to(torch.float32 if is_narrow else torch.float64)


def downloaded(rows: Any) -> Any:
    """As a NumPy array, which lacks some narrow floats, such as bfloat16."""
    if not isinstance(rows, Tensor):
        return rows
    return (as_floats(rows) if rows.is_floating_point() else rows).numpy(force=True)


def multiplies_bytes(device: torch.device) -> bool:
    """Triton compiles 8-bit products for Ampere and later devices only."""
    return device.type == "cpu" or bool(torch.cuda.get_device_capability(device) >= (8, 0))


def wait(device: torch.device) -> None:
    """Before returning to a caller, who may reuse a borrowed array from another stream."""
    torch.get_device_module(device).synchronize(device)


def working_bytes(device: torch.device) -> int:
    """What one chunk of queries may take."""
    if device.type == "cpu":
        return _LARGEST_CHUNK
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(min((torch.cuda.mem_get_info(device)[0] + cached) // 2, _LARGEST_CHUNK))


@contextmanager
def memory_for(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise MemoryError(
            f"the GPU has too little free memory for {what}: {advice}, or use device 'cpu'"
        ) from error


def launch(kernel: Any, programs: int, first: Tensor, *others: Any, **options: Any) -> None:
    """Run on the device that holds `first`. A fused multiply-add would round otherwise."""
    with torch.cuda.device(first.get_device()):
        kernel[(programs,)](first, *others, enable_fp_fusion=False, **options)
