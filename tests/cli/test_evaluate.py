import numpy as np
import pytest


def test_classes_get_precision_recall_and_confusion(knear, write, fruit):
    truths = [(50, "fig"), (52, "Fig"), (170, "fig"), (171, "pear"), (172, "plum"), (173, "NA")]
    write("t.csv", "mass,kind,height,colour", [(*row, 5, "green") for row in truths])
    result = knear("evaluate fruit.knear t.csv --json").json
    assert (result["rows"], result["accuracy"], result["baseline"]) == (5, 0.6, 0.6)
    assert result["classes"] == {
        "fig": {"precision": 1, "recall": 2 / 3, "rows": 3},
        "pear": {"precision": 1 / 3, "recall": 1, "rows": 1},
        "plum": {"precision": None, "recall": 0, "rows": 1},
    }
    assert knear("evaluate fruit.knear t.csv").out.splitlines()[-4:] == [
        "true \\ predicted  fig  pear  plum",
        "fig                 2     1     0",
        "pear                0     1     0",
        "plum                0     1     0",
    ]


def test_values_get_r2_rmse_and_mae(knear, write):
    write("train.csv", "x,y", [(0, 1.5), (10, 2.5), (20, 7.5), (30, 9.5)])
    write("t.csv", "y,x", [(0.5, 1), (5.5, 11), (7.5, 19)])
    knear("fit train.csv --target y -k 1 -p 2 -o m")
    result = knear("evaluate m t.csv --json").json
    expected = [1 - 10 / 26, np.sqrt(10 / 3), 4 / 3]
    assert [result["r2"], result["rmse"], result["mae"]] == pytest.approx(expected)
    assert "RMSE 1.826, MAE 1.333" in knear("evaluate m t.csv").out


def test_a_missing_target_is_named(refusal, write, fruit):
    write("t.csv", "mass,height,colour", [(50, 5, "green")])
    assert "lacks 'kind'" in refusal("evaluate fruit.knear t.csv")


@pytest.mark.parametrize(("learnt", "given"), [("d", ".3f"), (".3f", "d")])
def test_three_decimal_places_name_the_same_class(knear, write, learnt, given):
    for name, form in ("t.csv", learnt), ("new.csv", given):
        write(name, "x,y", [(i * i, format(i // 5 - 1, form)) for i in range(15)])
    knear("fit t.csv --target y -o m -k 1")
    assert knear("evaluate m new.csv --json").json["accuracy"] == 1


def test_a_thousand_is_not_the_class_one(knear, write):
    names = ["1", "1.000", "1,000", "-1", "-1,000"]
    write("t.csv", "x,y", [(i * i, names[i // 3]) for i in range(15)])
    knear("fit t.csv --target y --task classification -o m -k 1")
    result = knear("evaluate m t.csv --json").json
    assert (result["accuracy"], set(result["classes"])) == (1, set(names))
