"""Which rows `join` pairs up: in one table, by keys, all within reach, and once each."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from knear.tables.io import base
from knear.tables.match import pairs, scaled


def by_definition(left, right, k, within, by, once):
    """Every pair in order of distance, taken while there is room. Rows are (id, key, x, y)."""
    edges = [
        (abs(a[2] - b[2]) + abs(a[3] - b[3]), a[0], j)
        for a, (j, b) in itertools.product(left, enumerate(right))
        if a is not b and "" not in (a[2], b[2]) and (not by or a[1] == b[1] != "")
    ]
    found, used = {row[0]: [] for row in left}, set()
    for distance, name, j in sorted(edges):
        if distance <= within and len(found[name]) < k and not (once and j in used):
            found[name].append((right[j][0], f"{distance:.1f}"))
            used.add(j)
    return [(name, *match) for name, own in found.items() for match in own or [("", "")]]


def random_rows(seed, count, keys):
    """On a small grid, so that there are many ties and twins."""
    draw = np.random.default_rng(seed)
    return [
        (f"r{i}", draw.choice(keys), draw.integers(6) if i % 11 else "", draw.integers(6))
        for i in draw.permutation(count)
    ]


@pytest.mark.parametrize("is_alone", [False, True], ids=["two tables", "one table"])
@pytest.mark.parametrize("once", ["", "--once"])
@pytest.mark.parametrize(
    ("words", "k", "within"),
    [
        ("", 1, np.inf),
        ("-k 3 --by key", 3, np.inf),
        ("-k 2 --within 1", 2, 1),
        ("--all --within 2", np.inf, 2),
        ("--all --within 3 --by key", np.inf, 3),
    ],
)
def test_matches_follow_the_definition(knear, write, monkeypatch, is_alone, once, words, k, within):
    monkeypatch.setattr(base, "_CHUNK_ROWS", 32)
    monkeypatch.setattr(pairs, "_MOST_PAIRS", 300)
    left = random_rows(0, 70, ["a", "b", "b", "c", ""])
    right = left if is_alone else random_rows(1, 50, ["a", "b", "d", ""])
    write("l.csv", "id,key,x,y", left)
    write("r.csv", "id,key,x,y", right)
    rows = knear(f"join l.csv {'r.csv' * (not is_alone)} --on x,y -p 1 {words} {once}").rows
    found = [(row["id"], row["id_right"], row["distance"]) for row in rows]
    assert found == by_definition(left, right, k, within, "--by" in words, once)


def test_once_where_every_left_row_wants_the_same_right_rows(knear, write):
    write("l.csv", "x", [[-i] for i in range(300)])
    write("r.csv", "x", [[1 + i // 3] for i in range(200)])
    found = knear("join l.csv r.csv --on x --once").column("x_right")
    assert found == [str(1 + i // 3) for i in range(200)] + [""] * 100


def test_several_keys_are_equal_as_categories_are(knear, write):
    write("l.csv", "cut,zip,x", [("ideal ", 2134, 0), ("Good", 2134, 0), ("Good", 99, 0)])
    write("r.csv", "zip,cut,x", [("02134", "Ideal", 3), ("99", "Ideal", 1), ("02134", "Good", 2)])
    assert knear("join l.csv r.csv --by cut,zip").column("distance") == ["3.0", "2.0", ""]


@pytest.mark.parametrize("words", ["", "--once", "--all --within 1", "--by k"])
def test_a_table_without_rows_gets_a_header(knear, write, words):
    write("l.csv", "x,k", [])
    write("r.csv", "x,k", [(1, "a")])
    assert knear(f"join l.csv r.csv {words}").out == "x,k,x_right,k_right,distance\n"


@pytest.fixture
def trades(write):
    times = ["2024-03-31T03:00:00+02:00", "2024-03-31 01:30:00.000001", "31/03/2024 00:55:54"]
    write("l.csv", "time,price", zip(times, [5, 6, 7], strict=True))
    write("r.csv", "time,price", [("2024-03-31 01:00:00", 5.5), ("2024-03-30 12:00:00", 6.5)])


@pytest.mark.parametrize(
    ("words", "distances"),
    [
        ("--on time", ["0.0", "1800.000001", "246.0"]),
        ("--within 30min", ["0.0", "", "246.0"]),
        ("--within 4.1minutes", ["0.0", "", "246.0"]),
        ("--within 245999ms", ["0.0", "", ""]),
    ],
)
def test_times_are_seconds_apart_to_the_microsecond(knear, trades, words, distances):
    assert knear(f"join l.csv r.csv {words}").column("distance") == distances


def test_times_of_day(knear, write):
    write("t.csv", "at", [["13:05"], ["13:35"], ["9:00"]])
    assert knear("join t.csv --within 30min").column("distance") == ["1800.0", "1800.0", ""]


@pytest.mark.parametrize(
    ("words", "advice", "following"),
    [
        ("join --on time --within 30", "such as 90s, 30min", "join --on time --within 30min"),
        ("join --on time --within 30m", "such as 90s, 30min", "join --on time --within 30min"),
        ("join --on time,price", "`knear similar` scales", "similar --on time,price"),
        ("join --all", "give --within, and no -k", "join --all --within 9"),
        ("join --all --within 9 -k 2", "give --within, and no -k", "join --all --within 9"),
        ("join --metric manhattan -p 1", "give only one", "join --metric manhattan"),
        ("join --missing cost=0", "no column 'cost'", "join --missing price=0"),
    ],
)
def test_advice_leads_to_an_answer(knear, refusal, trades, words, advice, following):
    assert advice in refusal(words, "l.csv", "r.csv")
    assert knear(following, "l.csv", "r.csv").rows[0]["price_right"] == "5.5"


def test_of_two_columns_of_dates_the_user_chooses(knear, write, refusal):
    write("t.csv", "born,died", [("1815-12-10", "1852-11-27"), ("1815-12-11", "1900-01-01")])
    assert "any of 'born', 'died'; name them with --on" in refusal("join t.csv")
    assert knear("join t.csv --on born").column("distance") == ["86400.0"] * 2


def test_a_marker_of_missing_cells_is_no_coordinate(knear, write, refusal):
    write("t.csv", "x", [[1], [-999], [4], [-999]])
    assert "add --missing -999" in refusal("join t.csv")
    assert knear("join t.csv --missing -999").column("distance") == ["3.0", "", "3.0", ""]


@pytest.mark.parametrize(("metric", "nearest"), [("cosine", "far"), ("euclidean", "near")])
def test_vectors_in_text_meet_those_in_parquet(knear, refusal, metric, nearest):
    Path("l.csv").write_text('v,year\n"[1, 0]",2001\n,2002\n')
    right = {"v": [[1.0, 1.0], [9.0, 0.5]], "year": [2001, 1990], "name": ["near", "far"]}
    pd.DataFrame(right).to_parquet("r.parquet")
    found = knear(f"join l.csv r.parquet --metric {metric}")
    assert found.column("name") == [nearest, ""]
    expected = 1 - 9 / np.hypot(9, 0.5) if metric == "cosine" else 1
    assert float(found.rows[0]["distance"]) == pytest.approx(expected)
    Path("l.csv").write_text('v\n"[1, 0, 0]"\n')
    assert "has length 3, but the others have 2" in refusal("join l.csv r.parquet")


@pytest.mark.parametrize(
    "words", ["--geo", *(f"--metric {x}" for x in ("cosine", "correlation", "hamming", "jaccard"))]
)
def test_keys_change_no_distance(knear, write, words):
    points = np.random.default_rng(0).integers(0, 4, (12, 3)) + np.eye(3)[np.arange(12) % 3] * 5
    rows = [(*point, i % 2) for i, point in enumerate(points)]
    write("t.csv", "lat,lon,z,key", rows)
    write("even.csv", "lat,lon,z,key", rows[::2])
    words += " --on lat,lon" + ",z" * (words != "--geo")
    assert knear(f"join t.csv {words} --by key").rows[::2] == knear(f"join even.csv {words}").rows


@pytest.mark.parametrize("form", ["parquet", "xlsx", "day first"])
def test_a_date_is_the_same_key_however_it_is_saved(knear, form):
    frame = pd.DataFrame({"day": pd.to_datetime(["2024-05-02", "2024-05-13"]), "x": [1.5, 2.5]})
    save = {"parquet": frame.to_parquet, "xlsx": frame.to_excel}
    if form in save:
        save[form](name := f"l.{form}", index=False)
    else:
        frame.to_csv(name := "l.csv", index=False, date_format="%d/%m/%Y")
    Path("r.csv").write_text("day,x\n2024-05-02,2.5\n2024-05-13,0.5\n")
    assert knear(f"join {name} r.csv --by day --on x").column("distance") == ["1.0", "2.0"]


@pytest.mark.parametrize(
    ("ours", "theirs", "distances"),
    [
        (["1,5", "2,25"], ["2.25", "1.50"], ["3.0", "1.0"]),
        (["1.1", "1.10"], ["1.10", "1.1"], ["3.0", "1.0"]),
        (["007", "7"], ["7", "8"], ["", "1.0"]),
        (["2134", "501"], ["00501", "02134"], ["3.0", "1.0"]),
    ],
)
def test_keys_that_are_numbers(knear, ours, theirs, distances):
    Path("l.csv").write_text(f"key;x\n{ours[0]};10\n{ours[1]};11\n")
    Path("r.csv").write_text(f"key,x\n{theirs[0]},12\n{theirs[1]},13\n")
    knear("join l.csv r.csv --by key --on x -o out.parquet")
    found = pd.read_parquet("out.parquet").distance
    assert ["" if np.isnan(each) else str(each) for each in found] == distances


def test_rare_categories_stay_apart(knear, monkeypatch):
    rows = [f"town {i % 150}x,{i % 7 + i / 1000}" for i in range(3000)]
    Path("r.csv").write_text("\n".join(["town,x", *rows, "Rome,2.6", "Paris,2.5"]))
    Path("l.csv").write_text("town,x\nRome,2.5\n")
    assert knear("similar l.csv r.csv").column("town_right") == ["Rome"]
    assert knear("outliers r.csv -k 5").column("outlier_column")[-2:] == ["town", "town"]
    monkeypatch.setattr(scaled, "_MOST_CATEGORIES", 120)
    assert "'town' has 152 categories" in knear("similar l.csv r.csv", status=2).err
    assert knear("similar l.csv r.csv --ignore town").column("distance") == ["0.0"]
