import numpy as np
import polars as pl
import pytest
from scipy.spatial import KDTree

from knear.tables.io import base


@pytest.fixture
def places(write):
    towns = [(-16.41667, 179.38333, "Labasa"), (-13.28163, -176.17453, "Mata-Utu"), ("", 1, "?")]
    write("towns.csv", "Latitude,Longitude,name", towns)
    write("boats.csv", "name,lon,lat", [("a", -179.99, -16.8), ("b", "NA", 0), ("c", 0, 0)])


@pytest.mark.parametrize(("k", "p"), [(1, 2), (3, 1)])
def test_matches_equal_scipys_in_the_left_order(knear, write, monkeypatch, k, p):
    monkeypatch.setattr(base, "_CHUNK_ROWS", 16)
    left, right = np.random.default_rng(0).random((2, 50, 2))
    write("l.csv", "id,x,y", [(i, x, y) for i, (x, y) in enumerate(left)])
    write("r.csv", "Y,X,id", [(y, x, i) for i, (x, y) in enumerate(right)])
    found = knear(f"join l.csv r.csv -k {k} -p {p}")
    distances, ids = KDTree(right).query(left, k, p=p)
    assert list(found.rows[0]) == ["id", "x", "y", "Y_right", "X_right", "id_right", "distance"]
    assert found.column("id") == [str(i) for i in np.arange(50).repeat(k)]
    assert found.column("id_right") == [str(i) for i in ids.ravel()]
    np.testing.assert_allclose(np.array(found.column("distance"), float), distances.ravel())


def test_geo_matches_columns_by_name_and_crosses_the_date_line(knear, places):
    first, second, _ = knear("join boats.csv towns.csv --geo").rows
    assert first["name_right"] == "Labasa"
    assert float(first["distance"]) == pytest.approx(79.22, abs=0.01)
    assert list(second.values()) == ["b", "NA", "0", "", "", "", ""]


@pytest.mark.parametrize(
    ("within", "towns"),
    [
        ("80km", ["Labasa"]),
        ("79000 m", [""]),
        ("50mi", ["Labasa"]),
        ("600", ["Labasa", "Mata-Utu"]),
    ],
)
def test_within_caps_the_distance_and_keeps_unmatched_rows(knear, places, within, towns):
    found = knear("join boats.csv towns.csv --geo -k 5 --within", within)
    assert found.column("name_right") == [*towns, "", ""]


def test_a_reported_distance_is_within_itself(knear, places):
    distance = knear("join boats.csv towns.csv --geo").rows[0]["distance"]
    assert (
        knear("join boats.csv towns.csv --geo --within", distance).rows[0]["distance"] == distance
    )


def test_columns_may_be_named_apart(knear, write):
    write("l.csv", "a,label", [(1, "u"), (8, "v")])
    write("r.csv", "b", [[0], [10]])
    assert knear("join l.csv r.csv --on a --right-on b").column("distance") == ["1.0", "2.0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("boats.csv towns.csv --no-geo", "share no column of numbers"),
        ("boats.csv boats.csv --no-geo --within 10km", "units need --geo"),
        ("boats.csv towns.csv --geo --within 3parsecs", "such as 10km"),
        ("boats.csv penguins.csv --geo", "penguins.csv has no clear latitude"),
        ("boats.csv penguins.csv --geo --right-on 5,3", "'181' is not a latitude"),
        ("boats.csv towns.csv --on lat,lon --right-on 1", "as many columns"),
        ("penguins-raw.csv penguins-raw.csv", "'Sample Number' may only number the rows"),
        ("boats.csv towns.csv --geo -o towns.csv", "is an input"),
    ],
)
def test_mistakes_are_named(refusal, places, arguments, message):
    assert message in refusal(f"join {arguments}")


def test_a_long_join_keeps_each_match_beside_its_own_row(knear):
    """Long enough for the store to work on several parts at once."""
    places = np.random.default_rng(0).permutation(300_000) % 1000
    pl.DataFrame({"x": places}).write_parquet("l.parquet")
    pl.DataFrame({"x": np.arange(20) * 50}).write_parquet("r.parquet")
    knear("join l.parquet r.parquet -o out.parquet")
    nearest = np.minimum((places + 24) // 50 * 50, 950)
    expected = np.column_stack([places, nearest, abs(places - nearest)])
    np.testing.assert_array_equal(pl.read_parquet("out.parquet"), expected)


@pytest.mark.parametrize("header", ["Longitude,Lattitude", "x,lat"])
def test_one_clear_name_settles_which_is_the_latitude(knear, write, header):
    write("a.csv", header, [(10, 50)])
    write("b.csv", "lat,lon,town", [(10, 50, "far"), (50, 10, "here")])
    outcome = knear(f"join a.csv b.csv --geo --on {header} --right-on lat,lon")
    assert outcome.column("town") == ["here"]


@pytest.mark.parametrize("command", ["join t.csv t.csv", "tree t.csv"])
def test_whole_numbers_that_a_float_would_round_are_refused(write, refusal, command):
    write("t.csv", "ns", [[17 * 10**17], ["1.8e18"], [17 * 10**17 + 40]])
    assert "row 3, column 'ns': '1700000000000000040' has more" in refusal(f"{command} --on ns")


@pytest.mark.parametrize("tables", ["one.csv both.csv", "both.csv one.csv"])
def test_a_name_meets_its_own_case_where_a_table_has_both(knear, write, tables):
    write("one.csv", "v", [[0.5]])
    write("both.csv", "V,v", [(9.5, 2.5)])
    assert knear(f"join {tables}").column("distance") == ["2.0"]


@pytest.fixture
def cities(write):
    write("l.csv", "name,lat,lon,population", [("Oxford", 51.75, -1.26, 154_000)])
    rows = [("London", 51.51, -0.13, 8_900_000), ("Cairns", -16.92, 145.77, 153_000)]
    write("r.csv", "name,lat,lon,population", rows)


@pytest.mark.parametrize("more", ["", "--on lon,lat", "--on lon=3,lat=2", "--within 90km"])
def test_latitude_and_longitude_mean_great_circles(knear, cities, more):
    outcome = knear(f"join l.csv r.csv {more}")
    assert outcome.column("name_right") == ["London"]
    assert float(outcome.rows[0]["distance"]) == pytest.approx(82.4, abs=0.1)
    assert "r.csv: the latitude is 'lat' and the longitude is 'lon'" in outcome.err


@pytest.mark.parametrize(
    ("words", "advice", "following", "distance"),
    [
        ("--no-geo", "different units; name the coordinates with --on", "--on lat", 0.24),
        ("--within 90", "add --geo for km", "--geo", 82.4),
        ("--on lat,lon --within 2", "or --no-geo", "--no-geo", 1.155),
        ("--on lat,lon -p 1", "use --no-geo", "--no-geo", 1.37),
        ("--on lat,lon --no-geo --within 90km", "units need --geo", "--geo", 82.4),
        ("--on lat,lon --right-on lat", "--on and --right-on", "--right-on lon", 82.4),
    ],
)
def test_advice_leads_to_an_answer(knear, refusal, cities, words, advice, following, distance):
    assert advice in refusal(f"join l.csv r.csv {words}")
    [found] = knear(f"join l.csv r.csv {words} {following}").column("distance")
    assert float(found) == pytest.approx(distance, rel=0.01)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("lon1,lat1", "lon,lat"),
        ("a,b", "lon,lat"),
        ("lon,lat", "a,b"),
        ("X,Y", "X,Y"),
        ("a,b", "x,y"),
    ],
)
def test_the_users_pairing_holds_and_x_is_the_longitude(knear, write, ours, theirs):
    write("l.csv", ours, [(10, 60)])
    write("r.csv", theirs, [(11, 60)])
    outcome = knear(f"join l.csv r.csv --geo --on {ours} --right-on {theirs}")
    assert float(outcome.rows[0]["distance"]) == pytest.approx(55.597, abs=0.001)
    assert f"l.csv: the latitude is '{ours.split(',')[1]}'" in outcome.err


def test_x_paired_with_a_latitude_is_left_to_the_user(knear, write, refusal):
    write("l.csv", "X,Y", [(10, 60)])
    write("r.csv", "lat,lon,town", [(10, 60, "sea"), (60, 10, "Oslo")])
    words = "join l.csv r.csv --geo --right-on lat,lon --on"
    assert "as lat=Y,lon=X or as lat=X,lon=Y" in refusal(words, "X,Y")
    assert knear(words, "lat=Y,lon=X").column("town") == ["Oslo"]
    assert knear(words, "lat=X,lon=Y").column("town") == ["sea"]


def test_a_name_that_only_contains_long_is_no_longitude(knear, write, refusal):
    write("t.csv", "Lat,Long Stay Spaces,Lo", [(60, 120, 10)])
    write("r.csv", "stop_lat,stop_lon", [(60, 11)])
    assert "name the two with --on LAT,LON" in refusal("join t.csv r.csv --geo")
    [distance] = knear("join t.csv r.csv --geo --on Lat,Lo --right-on 1,2").column("distance")
    assert float(distance) == pytest.approx(55.597, abs=0.001)


def test_numbers_too_large_for_degrees_need_no_geo(knear, write, refusal):
    write("t.csv", "lat,long", [(500, 600)])
    assert "use --no-geo" in refusal("join t.csv t.csv")
    assert knear("join t.csv t.csv --no-geo").column("distance") == ["0.0"]
