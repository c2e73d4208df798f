import io
import os
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from knear import archive, load_model
from knear.tables.io import base

pytestmark = pytest.mark.usefixtures("fruit")

TEXTS = [
    "=1+1",
    "+cmd|x",
    "-2+3",
    "@SUM(A1)",
    " =1",
    "-5",
    "-1,5",
    "007",
    "x'); --",
    "http://a.b",
    "<r>a & b</r>",
]


def test_columns_match_by_name_and_cells_stay_as_typed(knear):
    Path("t.csv").write_text("note,COLOUR, Height ,mass\n007,pink,4.50,5e1\nx, Green ,?,0171\n")
    outcome = knear("predict fruit.knear t.csv")
    assert outcome.out.splitlines() == [
        "note,COLOUR,Height,mass,prediction,confidence",
        "007,pink,4.50,5e1,fig,1.0",
        "x, Green ,?,0171,pear,1.0",
    ]
    assert "new or rare categories (1) in 'colour'" in outcome.err
    assert "missing values (1) in 'height'" in outcome.err


@pytest.mark.parametrize("text", ["171,9,green\n52,4,green\n", "171,9,green,fig\n52,4,green,fig\n"])
def test_without_a_header_columns_match_by_position(knear, monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert knear("predict fruit.knear -").column("prediction") == ["pear", "fig"]


def test_chunks_keep_every_row_in_order(knear, write, refusal, monkeypatch):
    monkeypatch.setattr(base, "_CHUNK_ROWS", 7)
    rows = [(mass, 5, "green") for mass in range(200, 0, -5)]
    write("t.csv", "mass,height,colour", rows)
    found = knear("predict fruit.knear t.csv")
    assert found.column("mass") == [str(row[0]) for row in rows]
    assert found.column("prediction") == ["pear"] * 17 + ["fig"] * 23
    write("t.csv", "mass,height,colour", [*rows, ("heavy", 5, "green")])
    assert "row 41, column 'mass': 'heavy'" in refusal("predict fruit.knear t.csv -o out.csv")
    assert not Path("out.csv").exists()


def test_a_table_without_rows_gets_a_header(knear, write):
    write("t.csv", "mass,height,colour,prediction", [])
    header = "mass,height,colour,prediction,prediction_2,confidence\n"
    assert knear("predict fruit.knear t.csv").out == header


def test_labels_come_back_as_typed(knear, write):
    labels = ["007", "07", "7"] * 4
    write("t.csv", "x,y", [(len(label) * 10 + i / 10, label) for i, label in enumerate(labels)])
    knear("fit t.csv --target y -o m -k 1")
    assert knear("predict m t.csv").column("prediction") == labels
    assert load_model("m").predict("t.csv").tolist() == labels


@pytest.fixture
def risky(write):
    write("t*.csv", 'mass,height,colour,=a"b', [(50, -4.5, "green", text) for text in TEXTS])
    write("t2.csv", "decoy", [["a file that the pattern would match"]])


@pytest.mark.usefixtures("risky")
def test_csv_output_disarms_formulas_and_nothing_else(knear):
    found = knear("predict fruit.knear t*.csv")
    assert found.column("'=a\"b") == ["'" + text for text in TEXTS[:5]] + TEXTS[5:]
    assert set(found.column("height")) == {"-4.5"}


@pytest.mark.usefixtures("risky")
def test_xlsx_output_has_text_and_numbers_but_no_formulas(knear):
    knear("predict fruit.knear t*.csv -o out.XLSX")
    columns = list(openpyxl.load_workbook("out.XLSX").active.columns)
    assert [cell.value for cell in columns[3]] == ['=a"b', *TEXTS[:5], -5, *TEXTS[6:]]
    assert {cell.data_type for cell in columns[3]} == {"s", "n"}
    assert [column[1].value for column in columns] == [50, -4.5, "green", "=1+1", "fig", 1]


@pytest.mark.usefixtures("risky")
def test_parquet_output_has_typed_columns(knear):
    knear("predict fruit.knear t*.csv -o out*.parquet")
    frame = pl.read_parquet("out*.parquet", glob=False)
    assert frame['=a"b'].to_list() == TEXTS
    assert frame.dtypes == [pl.Int64, pl.Float64, pl.String, pl.String, pl.String, pl.Float64]
    knear("predict fruit.knear out*.parquet -o again.parquet")
    assert pl.read_parquet("again.parquet")[:, :6].equals(frame)


def test_a_workbook_keeps_its_dates_and_small_numbers(knear):
    row = [50, 1.5e-07, "green", datetime(2024, 2, 29)]
    pd.DataFrame([row], columns=["mass", "height", "colour", "day"]).to_excel("t.xlsx", index=False)
    knear("predict fruit.knear t.xlsx -o out.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2]] == [*row, "fig", 1]


def test_python_gives_no_rows_no_answers():
    assert load_model("fruit.knear").predict(pd.read_csv("fruit.csv")[:0]).tolist() == []


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, lambda path: path])
def test_python_predicts_as_the_command_does(knear, read):
    knear("fit penguins-raw.csv --target species -o m -p 1 -k 9 --scaling range")
    expected = knear("predict m penguins-raw.csv").column("prediction")
    assert load_model("m").predict(read("penguins-raw.csv")).tolist() == expected


def test_python_gets_whole_classes_as_integers(knear):
    knear("fit penguins.csv --target year -o m -p 1 -k 1 --scaling range")
    frame = pd.read_csv("penguins.csv").convert_dtypes()
    assert (load_model("m").predict(frame) == frame["year"]).all()


def test_a_file_in_the_first_format_opens():
    """Written out in full, so that a change to the format cannot go unseen."""
    number = {"name": "x", "kind": "number", "categories": [], "unit": "", "date_order": ""}
    number |= {"fill": 9.0, "scale": 2.0}
    header = {
        "setting": {"k": 1, "p": "inf", "weights": "uniform", "scaling": "range"},
        "features": [number],
        "target": number | {"name": "y", "kind": "category", "categories": ["a", "b"]},
        "columns": ["x", "y"],
        "has_header": True,
    }
    arrays = {"values": [[0.0], [10.0]], "targets": [0, 1], "rows": [0, 1]}
    arrays = {name: np.array(values) for name, values in arrays.items()}
    archive.save("m", archive.Archive("model", 1, header, arrays))
    assert load_model("m").predict({"x": [1, None, 8]}).tolist() == ["a", "b", "b"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fruit.knear penguins.csv", "lacks 'mass', 'height', 'colour'"),
        ("fruit.csv fruit.knear", "fruit.csv is not a knear model file"),
        ("fruit.knear absent.csv", "absent.csv: No such file"),
        ("fruit.knear fruit.csv -o link.csv", "link.csv is an input"),
        ("fruit.knear fruit.csv -o out.json", "end its name with .csv"),
    ],
)
def test_mistakes_are_named(refusal, arguments, message):
    os.link("fruit.csv", "link.csv")
    assert message in refusal(f"predict {arguments}")


def test_day_numbers_in_place_of_dates_are_refused(knear, write, refusal):
    write("t.csv", "day,y", [(f"2024-01-{day}", "ab"[day > 15]) for day in range(10, 20)])
    knear("fit t.csv --target y -o m -k 1")
    write("new.csv", "day", [[45300]])
    assert "'45300' is not a date; save it as" in refusal("predict m new.csv")


def test_a_percentage_without_its_sign_is_a_fraction_or_refused(knear, write, refusal):
    write("t.csv", "rate,y", [(f"{rate}%", "ab"[rate > 20]) for rate in (3, 9, 14, 31, 48, 170)])
    knear("fit t.csv --target y -o m -k 1")
    write("new.csv", "rate", [["12%"], [0.12], [0.4], ["150%"]])
    knear("predict m new.csv -o out.csv")
    assert pd.read_csv("out.csv")["prediction"].tolist() == ["a", "a", "b", "b"]
    write("new.csv", "rate", [[12]])
    assert "'12' lacks the % sign" in refusal("predict m new.csv")


def test_day_numbers_without_a_date_format_give_the_model_that_dates_give(knear, refusal):
    days, kinds = pd.Series([45300, 45303, 45304, 45309, 45311, 45320]), list("aabbab")
    dates = pd.to_datetime(days, unit="D", origin="1899-12-30")
    for name, column in ("days", days), ("dates", dates):
        pd.DataFrame({"day": column, "y": kinds}).to_excel(f"{name}.xlsx", index=False)
        summary = knear(f"fit {name}.xlsx --target y -o {name} -k 3 --weights uniform --json").json
        assert summary["kinds"] == {"day": "date" if name == "dates" else "number"}
        assert knear(f"predict {name} {name}.xlsx").column("prediction") == list("aaabbb")
    assert "'2024-01-09' is not a number" in refusal("predict days dates.xlsx")


def test_minus_one_is_a_number_and_no_new_category(knear, write):
    write("t.csv", "mass,height,colour", [(-1, -1, "green")])
    assert "new" not in knear("predict fruit.knear t.csv").err


EXACT = ["0.30000000000000004", "1234567.123456789", "2.500000000000000000000", "1.5e-300", "-12"]
INEXACT = ["0.12345678901234567891", "123456789012345.678", "1234567890123456", "1e-400", "1e+400"]


@pytest.mark.parametrize("cell", EXACT + INEXACT)
def test_a_cell_becomes_a_number_only_if_no_digit_is_lost(knear, write, cell):
    write("t.csv", "mass,height,colour,x", [(50, 4, "green", x) for x in [""] * 150 + [7, cell]])
    knear("predict fruit.knear t.csv -o out.xlsx")
    knear("predict fruit.knear t.csv -o out.parquet")
    in_sheet = openpyxl.load_workbook("out.xlsx").active["D153"].value
    assert in_sheet == pl.read_parquet("out.parquet")["x"][-1]
    assert in_sheet == (float(cell) if cell in EXACT else cell)


def test_parquet_columns_keep_their_types(knear):
    price = Decimal("0.123456789012345678901234")
    columns = {"mass": [50], "height": np.float32([4.1]), "colour": "green", "zip": "90210"}
    frame = pl.DataFrame(columns | {"price": [price]})
    frame.write_parquet("t.parquet")
    knear("predict fruit.knear t.parquet -o out.parquet")
    assert_frame_equal(pl.read_parquet("out.parquet")[:, :5], frame)
    knear("predict fruit.knear t.parquet -o out.xlsx")
    row = [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2]]
    assert (row[1], row[4]) == (4.1, str(price))


@pytest.mark.skipif(duckdb.__version__.startswith("1.4"), reason="it cannot write a VARIANT")
def test_text_in_any_parquet_type_is_disarmed(knear):
    row = "50 AS mass, -4.5 AS height, 'green' AS colour, '=1'::VARIANT AS a, '=2'::BLOB AS b"
    duckdb.sql(f"COPY (SELECT {row}) TO 't.parquet'")
    assert knear("predict fruit.knear t.parquet").out.endswith("50,-4.5,green,'=1,'=2,fig,1.0\n")


def test_a_parquet_decimal_that_would_be_rounded_is_refused(refusal):
    columns = {"mass": [50], "height": [4], "colour": ["green"], "x": [Decimal("0." + "3" * 40)]}
    pd.DataFrame(columns).to_parquet("t.parquet")
    assert "decimals of 'x' have over 38 digits" in refusal("predict fruit.knear t.parquet")


def test_a_wide_table_is_read_and_written_as_a_narrow_one_is(knear, write):
    values = np.random.default_rng(0).normal(size=(30, 250)).round(3)
    gappy = np.where(np.arange(values.size).reshape(values.shape) % 31, values.astype(str), "")
    notes = (TEXTS * 3)[:30]
    names = [f"x{i}" for i in range(250)]
    write("t.csv", ",".join([*names, "y", "note"]), zip(*gappy.T, "ab" * 15, notes, strict=True))
    knear("fit t.csv --target y --ignore note -o m -k 1 -p 2 --scaling none")
    expected = np.where(gappy == "", np.nan, values)
    data = load_model("m").data
    np.testing.assert_array_equal(data.values[data.rows.argsort()], expected)
    found = knear("predict m t.csv")
    assert [[row[name] for name in names] for row in found.rows] == gappy.tolist()
    assert found.column("note")[: len(TEXTS)] == ["'" + text for text in TEXTS[:5]] + TEXTS[5:]
    assert found.column("prediction") == list("ab" * 15)


def test_a_percent_sign_that_training_lacked_is_refused(knear, write, refusal):
    write("t.csv", "rate,y", [(rate, "ab"[rate > 20]) for rate in (3, 9, 14, 31, 48, 70)])
    knear("fit t.csv --target y -o m -k 1")
    write("new.csv", "rate", [[12], ["48%"]])
    assert "row 2, column 'rate': '48%' has a % sign" in refusal("predict m new.csv")


def test_names_that_differ_only_in_case_are_different_columns(knear, write, refusal):
    write("t.csv", "r,R,y", [(1, 9, "a"), (2, 7, "a"), (9, 1, "b"), (7, 2, "b")])
    assert knear("fit t.csv --target R -k 1 --json").json["features"] == ["r", "y"]
    knear("fit t.csv --target y -o m -k 1")
    write("new.csv", "R,r", [(9, 1)])
    outcome = knear("predict m new.csv")
    assert outcome.column("prediction") == ["a"]
    assert "'r' is written as 'r_2'" in outcome.err
    write("new.csv", "R,z", [(9, 1)])
    assert "lacks 'r'" in refusal("predict m new.csv")


def test_a_model_that_knows_a_column_by_its_numbered_name_finds_it(knear, write):
    write("t.csv", "r,R_2,y", [(1, 9, "a"), (2, 7, "a"), (9, 1, "b"), (7, 2, "b")])
    knear("fit t.csv --target y -o m -k 1")
    write("new.csv", "r,R", [(5, 9), (5, 1)])
    assert knear("predict m new.csv").column("prediction") == ["a", "b"]


@pytest.mark.parametrize("cell", ["80%", "80％"])
def test_one_percent_sign_among_thousands_of_rows_is_noticed(knear, write, refusal, cell):
    rows = [(10 + i % 90, "ab"[i % 90 > 40]) for i in range(3000)]
    write("t.csv", "rate,y", rows)
    knear("fit t.csv --target y -o m -k 1 -p 2 --scaling none")
    write("new.csv", "rate,y", [(cell, "b"), *rows])
    assert f"row 1, column 'rate': '{cell}' has a % sign" in refusal("predict m new.csv")
    assert "row 2, column 'rate': '10' lacks the % sign" in refusal("fit new.csv --target y")
