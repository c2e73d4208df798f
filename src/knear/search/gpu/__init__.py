"""Nearest neighbours on an NVIDIA GPU: PyTorch holds the arrays, and Triton runs the kernels.

searcher.py    tensors in, tensors out      engine.py      the points on the device, and batches
tree.py        the kd-tree                  traversal.py   its kernels
scan.py        the scan                     prefilters.py  its kernels, and codes.py their codes
distances.py   queries and norms, for Triton
cuda.py        the device, its memory, and launching on it

Within a launch no place is written twice, or both written and read, so lanes cannot race.
"""

from importlib.util import find_spec

if not (find_spec("torch") and find_spec("triton")):
    raise ValueError(
        "device 'cuda' needs PyTorch and Triton: run pip install torch triton, or use device 'cpu'"
    )
