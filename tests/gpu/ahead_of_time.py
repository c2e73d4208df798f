"""Compile the launches recorded in a folder for an H100, and leave their PTX there.

It is a program of its own because a process that has loaded the interpreter cannot compile.
"""

import pickle
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from triton.backends.compiler import GPUTarget
from triton.runtime import driver

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_current_target=lambda: GPUTarget("cuda", 90, 32),
        )
    )
    for module, name, arguments, options in pickle.loads((folder / "launches").read_bytes()):
        compiled = getattr(import_module(module), name).warmup(*arguments, grid=(1,), **options)
        (folder / f"{name}.{compiled.hash}.ptx").write_text(compiled.asm["ptx"])
