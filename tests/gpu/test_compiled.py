"""What the interpreter cannot show: the kernels compile for an H100, and round as NumPy does."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import triton

from knear import Index
from knear.search.gpu import prefilters, traversal
from tests.contract import uniform

VARIANTS = [  # algorithm, dtype, columns, k, options
    ("tree", "f4", 3, 16, {}),
    ("tree", "f8", 1, 1, {"p": np.inf, "feature_weights": [2]}),
    ("scan", "f4", 128, 10, {}),
    ("scan", "f8", 3, 1, {"p": 1, "feature_weights": [1, 2, 3]}),
]
ROUNDED_ONCE = {"add.rn.f64", "sub.rn.f64", "mul.rn.f64", "sqrt.rn.f64", "cvt.f64.f32"}
# The one conversion to float32 is of a power of two, in the walk up the tree.
EXACT = re.compile(r"(abs|max|min|mov|neg|selp|setp|ld|st)\.|cvt\.rn\.f32\.[su]32")


def test_every_kernel_compiles_with_exact_arithmetic(launches, tmp_path):
    for algorithm, dtype, columns, k, options in VARIANTS:
        points = uniform(20, columns).astype(dtype)
        Index(points, algorithm=algorithm, device="cuda", **options).nearest(points[:2], k)
    (tmp_path / "launches").write_bytes(pickle.dumps([tuple(launch) for launch in launches]))
    program = Path(__file__).with_name("ahead_of_time.py")
    environment = {**os.environ, "TRITON_INTERPRET": "0"}
    subprocess.run([sys.executable, program, tmp_path], env=environment, check=True)

    listings = [(path.name.split(".")[0], path.read_text()) for path in tmp_path.glob("*.ptx")]
    assert {name for name, _ in listings} == {
        name
        for module in (prefilters, traversal)
        for name, value in vars(module).items()
        if isinstance(value, triton.KernelInterface) and value.fn.__module__ == module.__name__
        if not name.startswith("_")
    }
    used = set()
    for name, ptx in listings:
        assert ".target sm_90" in ptx
        if name == "filter_codes":
            assert re.search(r"mma\S*\.s32\.s8\.s8", ptx)
        else:
            operations = re.findall(r"^\s*(?:@!?%p\d+ +)?([a-z]\S*\.f(?:32|64)\S*)\s", ptx, re.M)
            used |= {operation for operation in operations if not EXACT.match(operation)}
    assert used == ROUNDED_ONCE
