"""The main jobs, by an installed knear. The Makefile runs this in new environments."""

import platform
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from scipy import spatial
from sklearn import neighbors

import knear

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.random((300, 2)), columns=["x", "y"])
TABLE["side"] = np.where(TABLE.x > 0.5, "côté est", "côté ouest")
FEATURES = TABLE[["x", "y"]]


def compiled_searches():
    for dimensions, algorithm in (3, "auto"), (3, "tree"), (64, "scan"):
        points, queries = np.split(RANDOM.random((202_000, dimensions)), [200_000])
        found = knear.Index(points, algorithm=algorithm, workers=2).nearest(queries, k=10)
        expected = knear.Index(points, algorithm="plain").nearest(queries[:5], k=10)
        assert_array_equal([array[:5] for array in found], expected)
    assert "numba" in sys.modules
    ours, theirs = (library.KDTree(points[:20_000, :3]) for library in (knear, spatial))
    assert ours.query_pairs(0.02) == theirs.query_pairs(0.02)


def estimators_on_a_frame():
    new = FEATURES[:50] + 0.01
    ours, theirs = (
        library.KNeighborsClassifier(weights="distance").fit(FEATURES, TABLE.side)
        for library in (knear, neighbors)
    )
    assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-12)
    assert list(ours.feature_names_in_) == ["x", "y"]
    for model in knear.KNeighborsRegressorCV(), knear.TableRegressor():
        assert model.fit(FEATURES, TABLE.x).score(new, new.x) > 0.9


def commands_on_files():
    def run(command):
        subprocess.run([sys.executable, "-m", "knear", *command.split()], check=True)

    TABLE.to_csv("table.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    FEATURES.to_csv("new.csv", index=False)
    run("fit table.csv --target side -o model.knear --report report.html")
    run("predict model.knear new.csv -o predicted.csv")
    assert (pd.read_csv("predicted.csv").prediction == TABLE.side).mean() > 0.9
    run("evaluate model.knear table.csv")
    run("explain model.knear new.csv --row 2")
    for command in "similar table.csv --by side", "outliers table.csv":
        run(f"{command} -o rows.csv")
        assert pd.read_csv("rows.csv", sep=None, engine="python").shape[0] == len(TABLE)
    TABLE.assign(side=TABLE.side.where(TABLE.index % 9 > 0)).to_csv("gaps.csv", index=False)
    run("impute gaps.csv -o filled.csv")
    assert (pd.read_csv("filled.csv").side == TABLE.side).mean() > 0.98
    for name in "pairs.parquet", "pairs.xlsx":  # each is written, and then read
        run(f"join new.csv table.csv --on x,y -o {name}")
        run(f"join {name} new.csv --on x,y -o again.csv")
        assert_allclose(pd.read_csv("again.csv").iloc[:, -1], np.zeros(len(TABLE)), atol=1e-12)


def shards_on_dask():
    found = knear.distributed.Index(FEATURES.to_numpy(), shards=3).nearest(k=4).indices
    assert_array_equal(found.compute(), knear.Index(FEATURES).nearest(k=4).indices)


assert knear.__file__.startswith(sys.prefix), f"{knear.__file__} is not an installed copy"
jobs = [compiled_searches, estimators_on_a_frame, commands_on_files]
for job in jobs + ([shards_on_dask] if find_spec("dask") else []):
    job()
    print(f"Right on Python {platform.python_version()}: {job.__name__.replace('_', ' ')}")
