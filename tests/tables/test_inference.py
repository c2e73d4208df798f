import numpy as np
import pytest

from knear.tables import limits, spelling
from knear.tables.schema.inference import infer_features
from knear.tables.schema.target import infer_target


def infer_feature(table, column):
    return infer_features(table, [column])[column]


@pytest.fixture
def column(read):
    return lambda cells, name="x": read(f"{name};n\n" + "".join(f"{cell};0.5\n" for cell in cells))


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["NA", "ZA", "BW", ""], ["BW", "NA", "ZA"]),
        (["M", "F", "NA"], ["F", "M"]),
        (["None", "Mild", "n/a"], ["Mild", "None"]),
        (["+", "-"], ["+", "-"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["Café", "Café", "CAFE\u0301 ", "tea", "tea", "tea."], ["Café", "tea"]),
        (["007", "07", "7"], ["007", "07", "7"]),
        ([1, 1, "1.0", 2, 3, 3], ["1", "2", "3"]),
        ([0.5, 1.5, 2.5] * 3, ()),
        (list(range(30)) * 3, ()),
    ],
)
def test_the_classes_of_a_target(column, cells, classes):
    assert infer_target(column(cells), 0, None).feature.categories == classes


@pytest.mark.parametrize(
    ("name", "cells", "kind", "drop_reason"),
    [
        ("x", [3, 1, 4, 1, 5, 9], "number", ""),
        ("x", range(101, 121), "number", "row numbers"),
        ("x", np.random.default_rng(0).permutation(200)[:150], "number", "row numbers"),
        ("price", np.random.default_rng(0).integers(10**6, size=150), "number", ""),
        ("x", [7, 7, 7, 7], "number", "the same value throughout"),
        ("x", ["", "NA", "?"], "category", "no values"),
        ("x", ["yes", "", "", "yes"], "category", ""),
        ("x", [0, 1, 2, "3+"] * 10, "category", ""),
        ("storeId", [17, 4, 17, 4], "category", ""),
        ("customer_id", [170, 42, 9, 3], "category", "an id: 4 different values in 4 rows"),
        ("x", [f"k{i % 300}" for i in range(900)], "category", "too many categories: 300"),
    ],
)
def test_the_kind_and_use_of_a_feature(column, name, cells, kind, drop_reason):
    found = infer_feature(column(cells, name), 0)
    assert (found.feature.kind, found.drop_reason) == (kind, drop_reason)


def test_rare_categories_are_pooled(column):
    cells = [f"k{i}" for i in range(limits.CATEGORIES)] * 3 + ["rare", "rarer"]
    feature, values, *_ = infer_feature(column(cells), 0)
    assert feature.width == limits.CATEGORIES
    assert [feature.text(value) for value in values[-3:]] == [cells[-3], "(other)", "(other)"]


@pytest.mark.parametrize("odd", [["<0.1"] * 20, ["2 lb"], ["1_000"]])
def test_odd_cells_do_not_turn_numbers_into_categories(column, odd):
    with pytest.raises(ValueError, match=f"row 41, column 'x': '{odd[0]}' is not a number"):
        infer_feature(column([f"{i} kg" for i in range(40)] + odd), 0)


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        ("-$1,234.50", ".", -1234.5),
        ("1\u202f234,5", ",", 1234.5),
        ("12,34,567", ".", 1234567),
        ("−7 %", ".", -0.07),
        ("0,123", ".", np.nan),
        ("1.2.3", ".", np.nan),
        ("1e999", ".", np.nan),
    ],
)
def test_numbers(cell, decimal, value):
    np.testing.assert_equal(spelling.number(cell, decimal), value)


@pytest.mark.parametrize(
    "cell",
    ["2024-01-31T15:30+02:00", "2024/1/31 13:30", "31-Jan-24 1:30 PM", "January 31, 2024 13:30:00"],
)
def test_dates(cell):
    assert spelling.date_text(spelling.day(cell, "mdy")) == "2024-01-31 13:30:00"


def test_a_long_column_of_ids_is_dropped_unless_it_is_chosen(column):
    table = column([f"k{i}" for i in range(12_000)])
    assert infer_feature(table, 0).drop_reason == "an id: 12,000 different values in 12,000 rows"
    assert infer_features(table, [0], chosen=True)[0].feature.width == limits.CATEGORIES


def test_the_first_rows_do_not_decide_for_a_sorted_column(column):
    with pytest.raises(ValueError, match="'<1' is not a number"):
        infer_feature(column(["<1"] * 150 + [i / 8 for i in range(1000)]), 0)
    assert infer_feature(column([""] * 150 + ["2 kg", "3 kg"] * 100), 0).feature.unit == "kg"


@pytest.mark.parametrize(("late", "value"), [("2,5", 2.5), ("1,234.5", 1234.5)])
def test_one_cell_shows_the_decimal_mark(column, late, value):
    assert infer_feature(column([1, 2] * 5000 + [late]), 0).values[-1] == value


def test_a_date_has_one_value_whether_duckdb_or_python_reads_it(column):
    ticks = np.random.default_rng(0).integers(-(10**15), 4 * 10**15, 50).astype("M8[us]")
    cells = [
        np.datetime_as_string(tick, unit) + end
        for tick in ticks
        for unit, end in [("D", ""), ("s", "Z"), ("us", ""), ("ms", "+00:00"), ("s", "+02:00")]
    ]
    expected = [spelling.day(cell, "") for cell in cells]
    assert infer_feature(column(cells), 0).values.tolist() == expected
