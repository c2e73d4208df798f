import math
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from knear.cli import main
from knear.cli import tree as command
from knear.cli.points import parse_points, parse_query
from knear.textbook import Tree

TYPED = "2,3 5,4 9,6 4,7 8,1 7,2"
POINTS = [(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)]


@pytest.fixture
def tree(capsys, tmp_path, monkeypatch):
    def run(*arguments, status=0):
        assert main(["tree", *arguments]) == status
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


def test_it_prints_the_tree_and_tells_the_search(tree):
    built = Tree(POINTS)
    assert tree(TYPED).out == tree(*TYPED.split()).out == f"{built}\n"
    told = tree(TYPED, "--query", "2,4.5", "-k", "2", "-p", "inf").out
    assert told == f"{built}\n\n{built.search((2, 4.5), 2, math.inf)}\n"


def test_negative_numbers_are_not_options(tree):
    assert "Nearest: (-1,-2) at 1." in tree("-1,-2 3,4e-1", "--query", "-1,-3").out


def test_a_tall_tree_prints_its_top_and_says_so(tree):
    assert tree(TYPED, "--levels", "1").out.splitlines() == [
        "(7,2)  splits x",
        "These are the top 1 of 3 levels; --levels 3 prints them all.",
    ]


def test_a_table_gives_its_columns_of_numbers(tree):
    rows = [f"{n};town {n};{x},0;{y}" for n, (x, y) in enumerate([*POINTS, (1, "NA")])]
    Path("towns.csv").write_text("\n".join(["row;name;east;north", *rows]))
    out, notes = tree("towns.csv")
    assert out == f"{Tree(POINTS, ['east', 'north'])}\n"
    assert "the coordinates are 'east', 'north'" in notes
    assert "left out 1 row" in notes
    assert tree("towns.csv", "--on", "north,east").out.startswith("(4,5)      splits north")


def test_a_column_name_cannot_command_the_terminal(tree):
    Path("t.csv").write_text("a\x1b[2Jb,y\n1,2\n5,3\n")
    assert "\x1b" not in tree("t.csv", "--query", "0,0").out


def test_each_kind_of_output(tree):
    for name in "a.svg", "a.PNG", "a.pdf", "a.html":
        tree(TYPED, "--query", "2,4.5", "-o", name)
    assert ElementTree.parse("a.svg").find(".//*[@id='query']") is not None
    assert Path("a.PNG").read_bytes().startswith(b"\x89PNG")
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    assert "Reach the leaf (4,7)." in Path("a.html").read_text("utf-8")
    tree(TYPED, "-o", "a.html")
    assert "The partition" in Path("a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([""], "there are no points"),
        (["2,3 5"], "2 in the first point, but 1 in point 2"),
        (["2,3 5,x"], "'5,x' is not a point"),
        (["2,3 5,nan"], "'5,nan' is not a point"),
        (["(2,3) 5,4"], "'5' stands outside"),
        (["2024.csv"], "2024.csv"),
        ([TYPED, "--query", "1,2,3"], "query must have 2 coordinates"),
        ([TYPED, "--on", "x"], "typed out"),
        ([TYPED, "-o", "a.gif"], "end its name with"),
        (["0,0 1e200,1", "-o", "old.svg"], "cannot be drawn"),
        (["old.svg", "-o", "old.svg"], "is an input"),
        (["words.csv"], "no column of coordinates"),
        (["odd.csv"], "row 3, column 'y': 'six' is not a number"),
        (["big.csv"], "exceeds the textbook tree's 8 numbers"),
    ],
)
def test_a_mistake_gets_one_message_and_loses_nothing(tree, monkeypatch, arguments, message):
    files = {
        "old.svg": "precious",
        "words.csv": "a,b\nc,d\n",
        "odd.csv": "x,y\n1,2\n3,4\n5,six\n",
        "big.csv": "x,y\n" + "1,2\n" * 5,
    }
    for name, text in files.items():
        Path(name).write_text(text)
    monkeypatch.setattr(command, "MOST_NUMBERS", 8)
    out, error = tree(*arguments, status=2)
    assert (out, error.count("\n")) == ("", 1)
    assert message in error
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


STYLES = [
    ("{}", ",", " "),
    ("{}", ", ", "  "),
    ("{}", ",", ", "),
    ("{}", " ", "; "),
    ("{}", ", ", ";"),
    ("{}", "\t", "\r\n"),
    ("({})", ",", ""),
    ("[{}]", ", ", ",\n"),
    ("[{}]", " ", " "),
    ("（{}）", "，", "、"),
]
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-99, 99)


@seed(0)
@settings(
    max_examples=200, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
@given(
    st.integers(2, 4).flatmap(
        lambda d: st.lists(st.lists(NUMBERS, min_size=d, max_size=d), min_size=2, max_size=5)
    ),
    st.sampled_from(STYLES),
    st.sampled_from("-−"),
)
def test_points_are_read_however_they_are_typed(points, style, minus):
    wrapping, within, between = style
    typed = [wrapping.format(within.join(map(str, point))).replace("-", minus) for point in points]
    assert parse_points(f" {between.join(typed)}\n") == points
    assert parse_query(typed[0]) == points[0]


@seed(0)
@settings(
    max_examples=500, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
@given(st.text("0123456789,,  ;.-+e()[]\n_naif，²") | st.text())
def test_any_text_is_either_points_or_a_value_error(text):
    try:
        points = parse_points(text)
    except ValueError as error:
        assert "point" in str(error)  # noqa: PT017
    else:
        assert len({len(point) for point in points}) == 1
        assert all(point and all(map(math.isfinite, point)) for point in points)


def test_an_axis_that_counts_up_is_still_a_coordinate(tree):
    Path("t.csv").write_text("x1,x2\n1,5\n2,7\n3,1\n")
    assert tree("t.csv").out.startswith("(2,7)")


def test_a_table_of_one_column_of_words_suggests_a_separator(knear, refusal):
    Path("t.txt").write_text("2_3\n5_4\n9_6\n")
    assert "--sep" in refusal("tree t.txt")
    assert knear("tree t.txt --sep _").out == knear("tree", "2,3 5,4 9,6").out
