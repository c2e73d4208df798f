"""The estimators and the command line search on the device, and answer as on the processor."""

import os
import subprocess
import sys

import numpy as np
import pytest

import knear
from knear.cli import main
from tests.contract import GRID, assert_same
from tests.test_docs import ROOT, code_of

POINTS, TARGETS, QUERIES = GRID[:14], np.arange(14) % 3, GRID[14:18]


@pytest.mark.parametrize(
    ("kind", "options", "method"),
    [
        ("KNeighborsClassifier", {"ties": "share"}, "predict_proba"),
        ("KNeighborsRegressor", {"weights": "distance"}, "predict"),
        ("KNeighborsClassifierCV", {"n_neighbors": [1, 3], "p": [1, 2]}, "predict_proba"),
        ("KNeighborsRegressorCV", {"n_neighbors": [1, 3], "cv": 2}, "predict"),
        ("NearestNeighbors", {}, "kneighbors"),
        ("RadiusNeighborsRegressor", {"radius": 3}, "predict"),
    ],
)
def test_estimators(kind, options, method, launches):
    models = (getattr(knear, kind)(device=device, **options) for device in ("cuda", "cpu"))
    assert_same(*(getattr(model.fit(POINTS, TARGETS), method)(QUERIES) for model in models))
    assert bool(launches) == ("radius" not in options)


def test_commands(tmp_path, monkeypatch, capsys, launches):
    monkeypatch.chdir(tmp_path)
    rows = np.column_stack([POINTS + 0.5, TARGETS])
    np.savetxt("t.csv", rows, "%g", ",", header="a,b,c,kind", comments="")
    for command in [
        "fit t.csv --target kind -k 2 -p 2 --scaling standard -o model --json",
        "predict model t.csv",
        "evaluate model t.csv",
        "explain model t.csv",
        "join t.csv t.csv -k 2",
    ]:
        outputs = []
        for device in "cpu", "cuda":
            launches.clear()
            assert main([*command.split(), "--device", device]) == 0
            assert bool(launches) == (device == "cuda")
            outputs.append(capsys.readouterr().out)
        assert outputs[0] == outputs[1] != ""


def test_the_manual():
    names = {}
    exec(code_of(ROOT / "docs/gpu.md"), names)
    assert names["indices"][:, 0].tolist() == [0, 1, 2, 3, 4]


def test_a_command_without_a_device_says_so_in_one_line(tmp_path):
    (table := tmp_path / "t.csv").write_text("a,b\n1,2\n3,5\n")
    command = [sys.executable, "-m", "knear", "join", table, table, "--device", "cuda"]
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "TRITON_INTERPRET": "0"}
    done = subprocess.run(command, env=hidden, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert line.endswith("or use device 'cpu'")
