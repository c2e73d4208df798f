"""A write that is cut short leaves the old file as it was."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

# A limit on the size of files stands in for a full disk. Passing it fails the write, or kills
# the process without warning if the signal is left to act.
LIMITED = """
import resource, signal, sys
from knear import plot
from knear.cli import main
signal.signal(signal.SIGXFSZ, signal.Handlers[sys.argv[1]])
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
sys.exit(main(sys.argv[2:]))
"""
FIT = "fit t.csv --target y -k 1 -p 2 --scaling none"


@pytest.mark.parametrize("killed", [False, True], ids=["full disk", "killed"])
@pytest.mark.parametrize(
    "command",
    [
        f"{FIT} -o old.knear",
        *(f"join t.csv t.csv -k 9 -o old.{suffix}" for suffix in ("csv", "parquet", "xlsx")),
    ],
)
def test_the_old_file_survives(write, tmp_path, command, killed):
    write("t.csv", "a,b,y", np.random.default_rng(0).integers(100, size=(300, 3)))
    old = Path(command.split()[-1])
    old.write_text("precious")
    before = set(tmp_path.iterdir())
    done = subprocess.run(
        [sys.executable, "-B", "-c", LIMITED, "SIG_DFL" if killed else "SIG_IGN", *command.split()],
        capture_output=True,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    assert old.read_text() == "precious"
    if killed:
        assert done.returncode == -signal.SIGXFSZ
        assert list(tmp_path.glob(".knear-*")), "it should have died while writing its draft"
    else:
        assert (done.returncode, done.stderr) == (2, f"Error: {os.strerror(errno.EFBIG)}\n")
        assert set(tmp_path.iterdir()) == before
