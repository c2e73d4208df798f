import pytest

pytestmark = pytest.mark.usefixtures("fruit")


def test_neighbours_are_the_users_rows_with_votes_and_shares(knear, write):
    write("t.csv", "mass,height,colour", [(0, 0, "green"), (52, 5, "purple")])
    why = knear("explain fruit.knear t.csv --row 2 --json").json
    assert (why["prediction"], why["votes"], why["far"]) == ("fig", {"fig": 1}, False)
    first, _, third = why["neighbours"]
    assert [each["row"] for each in why["neighbours"]] == [1, 2, 3]
    assert first["values"] == {"mass": "50", "height": "4", "colour": "green"}
    assert [first["distance"], first["vote"]] == pytest.approx([7**0.5, 1 / 3])
    assert first["shares"] == pytest.approx({"mass": 4 / 7, "height": 1 / 7, "colour": 2 / 7})
    assert (third["values"]["height"], third["filled"]) == ("9", ["height"])


def test_the_text_marks_filled_values_and_far_rows(knear, write):
    write("t.csv", "mass,height,colour", [(900, "NA", "green")])
    text = knear("explain fruit.knear t.csv --row 1").out
    assert "far from all" in text
    assert ["this", "900", "9*", "green"] in [line.split() for line in text.splitlines()]


def test_no_cell_commands_the_terminal(knear, write):
    write("t.csv", "x,y", [(x, "[red]\x1b[2J" if x < 5 else "b") for x in (1, 2, 4, 7, 8, 11)])
    knear("fit t.csv --target y -o m")
    for command in "explain", "evaluate":
        text = knear(f"{command} m t.csv").out
        assert "[red]\\x1b[2J" in text
        assert "\x1b" not in text


def test_a_row_past_the_end_is_refused(refusal):
    assert "has 6 rows" in refusal("explain fruit.knear fruit.csv --row 7")
