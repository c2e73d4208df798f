"""Which rows are data: a row is left out only on the evidence of its values."""

import pytest

SALES = "shop,x,y\na,12,3.5\nb,7,4.25\nc,9,1.5\nd,11,2\n"
ANSWERS = "red,yes,a\nblue,no,b\nred,no,a\nblue,yes,b\n" * 2


def first_cells(table):
    return next(table.grid.texts([0], range(table.size)))


@pytest.mark.parametrize(
    "ending",
    [
        "Sum,39,11.25\n",
        "Yhteensä,39,11.25\n",
        ",39,11.25\n",
        "Total,39,\n",
        "Average,9.8,2.81\n",
        "Total,39,11.25\nMean,9.75,2.8\n",
    ],
)
def test_a_row_that_sums_up_the_others_is_skipped(read, ending):
    table = read(SALES + ending)
    assert first_cells(table) == list("abcd")
    assert "as a summary of the others" in table.notes[0]
    assert read(SALES + ending, odd_rows="keep").size == 4 + ending.count("\n")


def test_a_total_may_come_first_or_above_a_footnote(read):
    assert first_cells(read(SALES.replace("\na", "\nWorld,39,11.25\na"))) == list("abcd")
    assert first_cells(read(SALES + "All,39,11.25\nIn tonnes,,\n")) == [*"abcd", "In tonnes"]


def test_a_total_is_found_beyond_the_glance_and_under_decimal_commas(read):
    rows = "".join(f"s{i};{i},5 €\n" for i in range(1000))
    assert read(f"shop;x\n{rows}Alle;500.000,00 €\n").size == 1000


@pytest.mark.parametrize(
    "content",
    [
        "brand,x,y,phone\nShell,1,1,123\nTotal,9,9,\n",
        SALES + "Total,8,\n",
        SALES + "e,40,12\n",
        "name,x,y\na,1,1\nb,2,2\nc,3,3\n",
        "name,size\n" + "".join(f"n,{2**i}\n" for i in range(14)),
    ],
)
def test_a_row_that_only_resembles_a_total_is_kept(read, content):
    assert read(content).size == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "row", "doubtful"),
    [
        ("colour,likes,kind\nstring,string,string\n" + ANSWERS, 1, 1),
        ("Q1,Q2,Q3\nWhich colour?,Do you like it?,\n{id 1},{id 2},\n" + ANSWERS * 3, 1, 2),
        (SALES.replace("\na", "\n,kg,cm\na"), 1, 1),
        (SALES.replace("\na", "\n,-,-\na"), 1, 1),
        ("x,y,z\n" + "2,1,5\n" * 6 + "12,1,5\n", 7, 1),
    ],
)
def test_a_doubtful_row_is_left_to_the_user(read, content, row, doubtful):
    with pytest.raises(ValueError, match=f"row {row} .* --odd-rows skip or --odd-rows keep"):
        read(content)
    assert read(content, odd_rows="keep").size == content.count("\n") - 1
    assert read(content, odd_rows="skip").size == content.count("\n") - 1 - doubtful


def test_skipping_takes_no_row_that_fits(read):
    assert read("colour,likes,kind\ngreen,yes,c\n" + ANSWERS, odd_rows="skip").size == 9


def test_a_date_in_another_spelling_is_no_unit(read):
    assert read("born\n15-Jun-56\n1956-01-01\n1957-01-01\n").size == 3


def test_a_marker_of_missing_cells_is_no_unit(read):
    assert read("name,x\na,unk\nb,1\nc,2\n", missing=("x=unk",)).size == 3


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        (",\nx,z\n,\n1,1\n\n,\n# so\n-1,1\n,\n", ["", "1", "", "-1"]),
        ('x\n1\n\n""\n2\n\n', ["1", "", "", "2"]),
    ],
)
def test_a_row_of_empty_cells_among_the_data_keeps_its_place(read, content, cells):
    assert first_cells(read(content)) == cells


def test_a_first_row_without_numbers_or_names_for_them_is_left_to_the_user(read):
    content = "p,,x\nq,1,y\nr,2,z\n"
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(content)
    assert [read(content, header=header).size for header in (True, False)] == [2, 3]
