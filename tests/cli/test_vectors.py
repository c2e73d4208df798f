import numpy as np
import pandas as pd
import polars as pl
import pytest

from knear import load_model

VECTORS = np.random.default_rng(0).normal(size=(30, 4)).round(3) * [1, 10, 1, 1]
Y = np.where(VECTORS[:, 1] > 0, "up", "down")
FIT = "--target y -o m -k 1 -p 2 --weights uniform --scaling standard --json"


def save(path, cells):
    frame = pd.DataFrame({"side": [*"lr"] * 15, "v": cells, "z": VECTORS[:, 0], "y": Y})
    frame.to_parquet(path) if path.endswith("parquet") else frame.to_csv(path, index=False)
    return frame


@pytest.mark.parametrize(
    ("path", "cells"),
    [("t.parquet", VECTORS.tolist()), ("t.csv", VECTORS.tolist()), ("t.csv", list(VECTORS))],
)
def test_a_column_of_vectors_is_one_feature_with_one_scale(knear, path, cells):
    frame = save(path, [*cells[:-1], None])
    summary = knear(f"fit {path} {FIT} --report r.html").json
    assert summary["kinds"] == {"side": "category", "v": "vector", "z": "number"}
    assert summary["missing"] == {"v": 1}
    model = load_model("m")
    np.testing.assert_allclose(model.data.values[model.data.rows.argsort()[:-1], 1:5], VECTORS[:-1])
    scale = VECTORS[:-1].var(axis=0).sum() ** 0.5
    assert model.data.features[1].scale == pytest.approx(scale)
    assert knear(f"predict m {path}").column("prediction") == Y.tolist()
    assert model.predict(frame[:-1]).tolist() == Y[:-1].tolist()

    pd.DataFrame([{"side": "l", "v": (VECTORS[0] + 0.01).tolist(), "z": VECTORS[0, 0]}]).to_csv("q")
    why = knear("explain m q --json").json
    assert why["neighbours"][0]["distance"] == pytest.approx(0.02 / scale)
    assert why["shares"] == {"side": 0, "v": pytest.approx(1), "z": 0}
    assert "...]*" in knear(f"explain m {path} --row 30").out


def test_arrays_of_one_length_and_lone_vectors(knear):
    frame = pl.DataFrame({"v": VECTORS.astype(np.float32), "y": Y})
    frame.write_parquet("t.parquet")
    knear(f"fit t.parquet {FIT}")
    model = load_model("m")
    assert model.predict(frame).tolist() == model.predict({"v": VECTORS}).tolist() == Y.tolist()
    assert model.predict({"v": VECTORS[3].tolist()}).tolist() == [Y[3]]
    with pytest.raises(ValueError, match=r"row 1, .* has length 3, but the others have 4"):
        model.predict({"v": VECTORS[:, :3]})


@pytest.mark.parametrize(
    ("path", "cell", "cause"),
    [
        ("t.csv", [1.0, 2.0], "has length 2, but the others have 4"),
        ("t.parquet", [1.0, 2.0], "has length 2, but the others have 4"),
        ("t.parquet", [1.0, None, 2.0, 3.0], "is not a list of finite numbers"),
        ("t.csv", [1, "a", 2, 3], "is not a list of finite numbers"),
        ("t.csv", "[1 2 ... 4]", "is not a list of finite numbers"),
    ],
)
def test_a_faulty_vector_is_refused_by_its_row(knear, refusal, path, cell, cause):
    save(path, [cell, *VECTORS[1:].tolist()])
    message = refusal(f"fit {path} {FIT}")
    assert all(part in message for part in ("row 1, column 'v'", cause, "--ignore"))
    assert knear(f"fit {path} {FIT} --ignore v").json["features"] == ["side", "z"]
