"""A frame in memory reads as its file does."""

import subprocess
import sys
import warnings
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

from knear.tables.io.frame import FrameTable
from knear.tables.schema.known import Schema
from knear.tables.schema.selection import select_features

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "row": range(60),
        "mass": np.where(np.arange(60) % 7, RANDOM.normal(size=60), np.nan),
        "small": (RANDOM.normal(size=60) * 10.0 ** RANDOM.integers(-6, 9, 60)).astype("f4"),
        "count": pd.array([1, 5, None] * 20, "Int64"),
        "colour": ["red", "Red", None, "blue", "red"] * 12,
        "tick": pd.array([1, None] * 30, "Int8"),
        "flag": [True, False, False] * 20,
        "day": pd.to_datetime(["2024-01-31", None, "1969-05-01"] * 20),
        "zoned": pd.date_range("2024-01-01", periods=60, freq="7h", tz="Europe/Oslo"),
        "written": ["31/01/2024", "02/03/2021"] * 30,
        "price": ["$1,200.50", "$3"] * 30,
        "note": [f"this is remark number {i}" for i in range(60)],
    }
)
FORMS = {
    "pandas": lambda: FRAME,
    "polars": lambda: pl.from_pandas(FRAME),
    "objects": lambda: FRAME.drop(columns="small").astype(object).assign(small=FRAME["small"]),
    "dict": lambda: {name: column.to_numpy() for name, column in FRAME.items()},
}


def schema_of(frame):
    table = FrameTable(frame)
    found = select_features(table)
    return Schema(found.features, table.names, table.has_header), found.values


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_gives_what_its_file_gives(read, form):
    table = FrameTable(FORMS[form]())
    found = select_features(table)
    expected = select_features(read(FRAME[table.names].to_csv(index=False)))
    assert found.features == expected.features
    assert found.dropped == expected.dropped == {"row": "row numbers", "note": "free text"}
    np.testing.assert_array_equal(found.values, expected.values)


def test_an_array_of_objects_goes_by_position():
    array = np.array([[1.5, "a", date(2024, 1, 1)], [None, "b", None], [4, "a", "2024-01-03"]])
    schema, values = schema_of(array)
    assert [each.kind for each in schema.features] == ["number", "category", "date"]
    np.testing.assert_array_equal(values, [[1.5, 0, 19723], [np.nan, 1, np.nan], [4, 0, 19725]])
    np.testing.assert_array_equal(schema.read(array[::2].tolist()), values[::2])


def test_a_categorical_of_numbers_is_categories():
    [feature] = schema_of(pd.DataFrame({"x": pd.Categorical([10, 20, None, 10])}))[0].features
    assert feature.categories == ["10", "20"]


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"mass": None, "colour": "pink", "tick": 0},
        {"mass": "1.5", "colour": " RED", "flag": 1, "count": np.int8(3), "tick": 1.0},
        {"day": date(2020, 2, 2), "zoned": pd.NaT, "written": "01/02/2024", "count": pd.NA},
    ],
)
def test_a_record_reads_as_a_table_of_one_row(change):
    schema, _ = schema_of(FRAME)
    record = FRAME.to_dict("records")[3] | {"written": "2024-05-06", "price": 12} | change
    found = []
    for source in record, [record]:
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            found.append((schema.read(source), [(str(x.message), x.filename) for x in notes]))
    np.testing.assert_equal(*found)
    assert all(filename == __file__ for _, filename in found[0][1])


@pytest.mark.parametrize(
    "cells", [["1,234", "5,678"], ["01/02/2024", "03/04/2024"], [*range(40), "?!"], [1, 2, -999]]
)
def test_messages_to_python_name_no_flag(cells):
    with pytest.raises(ValueError, match=r"^frame, (?!.*--)"):
        select_features(FrameTable({"x": cells}))


def test_python_can_say_that_a_number_is_real():
    schema, _ = schema_of({"x": [1.5, 2, 3]})
    with pytest.raises(ValueError, match=r"pass missing=\['x='\]"):
        schema.read({"x": -999})
    assert schema.read({"x": -999}, missing=["x="]).tolist() == [[-999]]


@pytest.mark.parametrize(
    ("name", "form", "count", "repeats"),
    [
        ("patient_id", "{}", 60, True),
        ("patient_id", "P{:03}", 60, True),
        ("patient", "{}", 20, True),
        ("x", "P{:03}", 60, True),
        ("machine_id", "{}", 60, True),
        ("store_id", "{}", 8, False),
        ("class_id", "{}", 26, False),
        ("age", "{}", 60, False),
        ("patient_id", "{}", 300, False),
    ],
)
def test_an_id_that_repeats_is_reported(name, form, count, repeats):
    ids = [form.format(i % count + 1) for i in range(300)]
    found = select_features(FrameTable({name: ids, "z": np.arange(300) / 7}))
    assert found.repeating_ids == [name] * repeats


def test_a_frame_needs_no_duckdb():
    program = """if True:
        import sys, knear.tables
        from knear.tables.io.frame import FrameTable
        from knear.tables.schema import known, selection
        found = selection.select_features(FrameTable({"x": [1.5, 2.5], "c": ["a", "a"]}))
        known.Schema(found.features, ["x"], True).read({"x": ["7"]})
        sys.exit("duckdb" in sys.modules)"""
    subprocess.run([sys.executable, "-c", program], check=True)
