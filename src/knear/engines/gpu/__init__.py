"""Nearest neighbours on an NVIDIA GPU: PyTorch holds the arrays, and Triton runs the kernels.

Within a launch no place is written twice, or both written and read, so lanes cannot race.
"""

from importlib.util import find_spec

if not (find_spec("torch") and find_spec("triton")):
    raise ValueError(
        "device 'cuda' needs PyTorch and Triton: run pip install 'knear[gpu]', or use device 'cpu'"
    )
