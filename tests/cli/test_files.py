"""Files and folders, from the command's side: whatever the machine, the same cells come out."""

import io
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def origin(write):
    write("o.csv", "x", [[0]])


@pytest.fixture
def hive_like_scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "user=bob").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))


@pytest.mark.usefixtures("hive_like_scratch")
@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
def test_no_path_of_ours_or_above_the_table_adds_a_column(knear, save):
    getattr(pd.DataFrame({"x": [3], "user": ["al"]}), save)("user=bob/t", index=False)
    assert knear("join user=bob/t o.csv").out == "x,user,x_right,distance\n3,al,0,3.0\n"


@pytest.mark.usefixtures("hive_like_scratch")
def test_a_folder_of_parquet_parts_keeps_its_order_and_partitions(knear, refusal):
    for part, town in (10, "S%C3%A3o"), (2, "S%C3%A3o"), (5, "__HIVE_DEFAULT_PARTITION__"):
        (folder := Path(f"user=bob/t/town={town}")).mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"x": [part]}).to_parquet(folder / f"part.{part}.parquet")
    Path("user=bob/t/_SUCCESS").touch()
    lines = knear("join user=bob/t o.csv").out.splitlines()
    assert lines == ["x,town,x_right,distance", "2,São,0,2.0", "10,São,0,10.0", "5,,0,5.0"]
    assert "cannot go into it" in refusal("join user=bob/t o.csv -o user=bob/t/out.parquet")
    Path("user=bob/t/notes.txt").touch()
    assert "notes.txt is not one" in refusal("join user=bob/t o.csv")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_empty_row_keeps_its_place_in_every_command(knear, fruit, refusal, suffix):
    frame = pd.DataFrame({"mass": [50, None, 170], "height": [4, None, 9], "colour": None})
    save = frame.to_csv if suffix == "csv" else frame.to_excel
    save(name := f"t.{suffix}", index=False)
    assert knear(f"predict fruit.knear {name}").column("prediction")[::2] == ["fig", "pear"]
    assert knear(f"explain fruit.knear {name} --row 3 --json").json["prediction"] == "pear"
    assert knear(f"join {name} fruit.csv --on mass").column("kind") == ["fig", "", "pear"]


def test_messages_count_rows_as_the_output_does(refusal):
    Path("t.csv").write_text("Title\nx,z\n1,1\n\n# so\n,\n2,2\nsix,3\n4,4\n5,5\n")
    assert "row 4, column 'x': 'six'" in refusal("join t.csv o.csv --on x")


def test_a_header_from_savetxt_gives_every_coordinate(knear, write):
    Path("t.csv").write_text("# x,y,z\n3,0,4\n")
    write("r.csv", "x,y,z", [(0, 0, 0)])
    assert knear("join t.csv r.csv").column("distance") == ["5.0"]


@pytest.mark.parametrize("sep", [",", " "])
def test_a_line_break_in_a_cell_stays_one_where_text_files_get_two(knear, monkeypatch, sep):
    def open_as_on_windows(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None):
        if newline is None and mode in ("w", "a"):
            newline = "\r\n"
        return open(file, mode, buffering, encoding, errors, newline)

    Path("t.csv").write_bytes(f'x{sep}note\n1{sep}"a\nb"\n'.encode())
    monkeypatch.setattr(io, "open", open_as_on_windows)
    assert '1,"a\nb",0,1.0\n' in knear("join t.csv o.csv --sep", sep.strip() or "space").out


def test_a_sheet_counts_an_emoji_as_two_characters(knear, write, refusal):
    write("t.csv", "x,note", [(1, "😀" * 16_383)])
    knear("join t.csv o.csv -o out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").active["B2"].value == "😀" * 16_383
    write("t.csv", "x,note", [(1, "😀" * 16_384)])
    assert "row 1 has a cell too long for a sheet" in refusal("join t.csv o.csv -o out.xlsx")
    assert knear("join t.csv o.csv").column("note") == ["😀" * 16_384]


def test_a_sheet_may_pass_the_size_of_a_plain_zip_file(knear, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    knear("join o.csv o.csv -o out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").active["C1"].value == "distance"


def test_zoned_times_are_in_utc_on_any_machine_and_durations_in_their_stored_unit(knear):
    moment = pd.Timestamp("2024-06-01 12:00", tz="Europe/Oslo")
    frame = pd.DataFrame(
        {"x": [1], "at": [moment], "took": pd.to_timedelta([90], "s").as_unit("ms")}
    )
    frame.to_parquet("t.parquet")
    command = [sys.executable, "-m", "knear", "join", "t.parquet", "o.csv"]
    text = subprocess.check_output(command, env=os.environ | {"TZ": "Asia/Tokyo"}, text=True)
    assert text.splitlines()[1] == "1,2024-06-01 10:00:00+00,90000,0,1.0"
    knear("join t.parquet o.csv -o out.parquet")
    assert pd.read_parquet("out.parquet").loc[0, ["at", "took"]].tolist() == [moment, 90_000]


def test_an_output_that_cannot_be_opened_is_refused_before_the_work(refusal, monkeypatch):
    def locked(path, *_):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(Path, "open", locked)
    assert refusal("join absent.csv absent.csv -o o.csv") == "Error: o.csv: Permission denied"
