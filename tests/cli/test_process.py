"""What shows only in a whole process."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import knear as package
from knear.cli import warm_up
from knear.kernels.simd.policy import compiling
from knear.search import compile_policy

KNEAR = [sys.executable, "-m", "knear"]


def modules_after(*commands):
    calls = "".join(f"assert main({command.split()}) == 0;" for command in commands)
    setup = "import sys; from knear.cli import main;"
    program = f"{setup} {calls} print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_help_loads_no_machinery():
    assert not modules_after("--help", "fit --help") & {"numpy", "duckdb", "rich"}


def test_small_work_loads_no_heavy_library(knear):
    loaded = modules_after("fit penguins.csv --target 1 -o m -k 3 -p 2", "predict m penguins.csv")
    assert "duckdb" in loaded
    assert [name for name in ("pandas", "sklearn", "numba", "matplotlib") if name in loaded] == []


def test_version(knear):
    assert knear("--version").out == f"knear {package.__version__}\n"


@pytest.mark.parametrize("p", ["nan", "0.5"])
def test_p_is_checked_before_any_work(knear, p):
    assert "from 1 to inf" in knear(f"fit absent.csv --target y -p {p}", status=2).err


def test_a_closed_pipe_is_quiet(fruit):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*KNEAR, "predict", "fruit.knear", "fruit.csv"]
    assert subprocess.run(command, stdout=writer, stderr=subprocess.PIPE).stderr == b""
    os.close(writer)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_being_stopped_is_quiet_and_leaves_nothing_behind(fruit, tmp_path, stop):
    os.mkfifo("slow.csv")
    before = set(tmp_path.iterdir())
    with (
        subprocess.Popen(
            [*KNEAR, "predict", "fruit.knear", "slow.csv", "-o", "out.csv"],
            stderr=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(tmp_path)},
            preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
        ) as process,
        open("slow.csv", "w"),  # returns once the command is reading
    ):
        process.send_signal(stop)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert set(tmp_path.iterdir()) == before


def test_a_terminal_gets_a_progress_bar_and_no_raw_cells(fruit, write):
    write("t.csv", "mass,height,colour", [(50, 4, "\x1b]0;title\x07")])

    def on_terminal(words):
        ours, theirs = pty.openpty()
        with open(ours, "rb", 0) as screen, open(theirs, "wb") as terminal:
            environment = os.environ | {"TERM": "xterm"}
            subprocess.run(KNEAR + words.split(), stdout=terminal, stderr=terminal, env=environment)
            return screen.read(1 << 16)

    assert b"Tuning" in on_terminal("fit fruit.csv --target kind -p 2 --scaling none")
    assert rb"50,4,\x1b]0;title\x07,fig" in on_terminal("predict fruit.knear t.csv")


def test_the_penguins_example_names_the_held_back_species():
    example = Path(__file__).parents[2] / "examples" / "penguins.py"
    text = subprocess.run(
        [sys.executable, example], capture_output=True, text=True, check=True
    ).stdout
    rows = [line.split(",") for line in text.splitlines() if line.count(",") == 9][1:]
    assert len(rows) == 9
    assert [row[0] for row in rows] == [row[8] for row in rows]


def test_warm_up_leaves_nothing_to_compile(knear, monkeypatch):
    monkeypatch.setattr(warm_up, "_SHAPES", [("tree", 2)])
    monkeypatch.setattr(warm_up, "_ORDERS", [1])
    monkeypatch.setattr(compile_policy, "numpy_seconds", 0.0)  # restored afterwards
    assert knear("warm-up").out == "Compiled 4 kinds of index.\n"
    points = np.random.default_rng(0).random((5000, 2), np.float32)
    with compiling(False):
        search = package.Index(points, p=1, algorithm="tree").nearest(points, 7)
        direct = package.Index(points[:99], p=1).nearest(points[0], 7)
    assert not search.distances[:, 0].any()
    assert direct.indices[0, 0] == 0
