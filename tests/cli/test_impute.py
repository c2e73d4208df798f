import re
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.impute import KNNImputer

from knear.tables.io import base


def test_numbers_equal_scikit_learns_on_the_scaled_columns(knear, monkeypatch):
    monkeypatch.setattr(base, "_CHUNK_ROWS", 32)
    draw = np.random.default_rng(0)
    frame = pd.DataFrame(draw.normal(size=(80, 4)) * [1, 10, 100, 1000], columns=list("abcd"))
    frame = frame.mask(draw.random(frame.shape) < 0.1)
    frame.to_csv("t.csv", index=False)
    knear("impute t.csv -k 3 -o out.csv")
    spread = frame.std(ddof=0).to_numpy()
    expected = KNNImputer(n_neighbors=3).fit_transform(frame / spread) * spread
    np.testing.assert_allclose(pd.read_csv("out.csv"), expected, 1e-9)


@pytest.mark.parametrize(
    ("cells", "fill"),
    [
        (["1,50", "2,25", "NA", "9,00"], "1,88"),
        (["3 kg", "5 kg", "?", "90 kg"], "4 kg"),
        (["12%", "14%", "", "90%"], "13%"),
        (["30/01/2024", "03/02/2024", "", "01/01/2030"], "2024-02-01"),
        (["13:00", "14:10", "", "20:00"], "13:35"),
        (["[1.5, 2]", "[2.5, 4]", "", "[9, 9]"], "[2.0, 3.0]"),
        (["red", "red", "N/A", "blue"], "red"),
    ],
)
def test_a_fill_is_written_as_its_column_is_and_the_rest_stays(knear, cells, fill):
    lines = (f"{x};{cell}\n" for x, cell in zip(["01", "3", "2", "70"], cells, strict=True))
    Path("t.csv").write_text("x;y\n" + "".join(lines))
    outcome = knear("impute t.csv -k 2")
    assert outcome.column("y") == [*cells[:2], fill, cells[3]]
    assert outcome.column("x") == ["01", "3", "2", "70"]
    assert "filled 1 cell in 'y'" in outcome.err


def test_parquet_keeps_its_types(knear):
    frame = pl.DataFrame(
        {
            "x": [0.5, 0.75, 0.6, 9.5],
            "count": pl.Series([2, 4, None, 50], dtype=pl.Int16),
            "day": [date(2024, 1, 1), date(2024, 1, 3), None, date(2030, 1, 1)],
            "ok": [True, True, None, False],
            "v": [[1.0], [2.0], None, [9.5]],
        }
    )
    frame.write_parquet("t.parquet")
    knear("impute t.parquet -k 2 -o out.parquet")
    found = pl.read_parquet("out.parquet")
    assert found.schema == frame.schema
    assert found.row(2) == (0.6, 3, date(2024, 1, 2), True, [1.5])


def test_the_trial_shows_which_columns_the_others_can_tell(knear):
    draw = np.random.default_rng(0)
    x = draw.random(400)
    frame = pd.DataFrame({"x": x, "side": np.where(x > 0.5, "up", "down"), "twice": 2 * x})
    frame["noise"] = draw.random(400)
    frame.iloc[:9, 1:] = None
    notes = []
    for rows in frame, frame[::-1]:
        rows.to_csv("t.csv", index=False)
        notes.append([x for x in knear("impute t.csv").err.splitlines() if "filled 9 cells" in x])
    assert notes[0] == notes[1]
    side, twice, noise = ([*map(float, re.findall(r"\d[\d.]*", x)[-2:])] for x in notes[0])
    assert side[0] > 95 > 65 > side[1]
    assert twice[0] < twice[1] / 3
    assert noise[0] > 0.9 * noise[1]


def test_what_is_no_gap_or_has_no_neighbours_stays_empty(knear, write):
    rows = [(f"n{i}", i / 3, "x" * (i % 2)) for i in range(12)]
    write("t.csv", "name,size,member", [("", 0.5, "x"), ("Bo", "", ""), *rows])
    outcome = knear("impute t.csv")
    assert outcome.out == Path("t.csv").read_text()
    assert "left out 'name'" in outcome.err
    assert "left out 1 row with no value in these columns" in outcome.err


def test_a_gap_among_rare_categories_gets_no_common_one(knear, write):
    common = [(i / 1000, f"c{i % 100}") for i in range(400)]
    write("t.csv", "x,kind", [*common, *((9 + i / 10, f"rare{i}") for i in range(6)), (9.25, "")])
    outcome = knear("impute t.csv")
    assert outcome.column("kind")[-1] == ""
    assert "left 1 gap in 'kind'" in outcome.err


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("area", "02134", "10001"), ("day", "20240131", "20240201"), ("zip", "10001", "94110")],
)
def test_codes_are_filled_by_vote(knear, name, low, high):
    rows = [f"{x}.5,{code}" for x, code in enumerate([low, low, "", high, low, high, high, high])]
    Path("t.csv").write_text("\n".join([f"x,{name}", *rows]))
    assert knear("impute t.csv -k 4").column(name)[2] == low


@pytest.mark.parametrize(
    ("cells", "fill"),
    [
        (["$10.50", "$12.00", "", "$90.25"], "$11.25"),
        (["-$10.50", "-$12.00", "", "$90.25"], "-$11.25"),
        (["10,50 €", "12,00 €", "", "90,25 €"], "11,25 €"),
        (["$10.50", "£12.00", "", "$90.25"], "11.25"),
    ],
)
def test_a_filled_amount_has_the_columns_currency(knear, cells, fill):
    rows = [f"{x};{cell}" for x, cell in zip([10, 30, 20, 900], cells, strict=True)]
    Path("t.csv").write_text("\n".join(["x;price", *rows]), "utf-8")
    knear("impute t.csv -k 2 -o out.xlsx")
    assert pd.read_excel("out.xlsx", dtype=str).price[2] == fill
