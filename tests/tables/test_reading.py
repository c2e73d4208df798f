"""However a table was saved, it gives the same data or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from datetime import date

import numpy as np
import openpyxl
import polars as pl
import pytest

from knear.tables import limits
from knear.tables.schema.selection import Roles, gather

NAMES = ["mass", "length", "laid", "place", "kind"]
ROWS = [
    [3750, 39.5, date(2007, 11, 13), "北京市", "企鹅"],
    [4200, None, date(2008, 1, 2), "上海市", "海鸥"],
    [3100, -1.25, date(2008, 3, 4), "北京市", "企鹅"],
    [5050, 46.0, date(2009, 12, 1), None, "海鸥"],
]
VALUES = [
    [3750, 39.5, 13830, 1],
    [4200, np.nan, 13880, 0],
    [3100, -1.25, 13942, 1],
    [5050, 46, 14579, np.nan],
]


def text(sep=",", missing="", names=NAMES):
    rows = [[missing if cell is None else str(cell) for cell in row] for row in ROWS]
    return "".join(sep.join(row) + "\n" for row in [names, *rows] if row)


def workbook(**sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet():
    file = io.BytesIO()
    pl.DataFrame(ROWS, NAMES, orient="row").write_parquet(file)
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


ARFF = """% Birds, and where they lay

@RELATION birds
@attribute mass numeric
@attribute 'length' real
@attribute laid date "yyyy-MM-dd"
@attribute place {Beijing,Shanghai}
@attribute kind {penguin,gull}
@data
3750,39.5,2007-11-13,Beijing,penguin
% measured twice
4200,?,2008-01-02,?,gull
"""


def dates_as(pattern):
    return re.sub(r"(\d{4})-(\d\d)-(\d\d)", pattern, text())


SAME = {
    "clean": text(),
    "tabs": text("\t"),
    "bars": text("|"),
    "spaces after commas": text(", ", "?"),
    "decimal commas": text(";").replace(".", ","),
    "decimal commas, no header": text(";", names=[]).replace(".", ","),
    "thousands commas": re.sub(r"(?m)^(\d)(\d{3})", r'"\1,\2"', text()),
    "thousands points": re.sub(r"(?m)^(\d)(\d{3})", r"\1.\2", text(";").replace(".", ",")),
    "units": re.sub(r"(?m)^(\d{4})", r"\1 g", text()),
    "currency": re.sub(r"(?m)^(\d{4})", r"$\1", text()),
    "full-width digits": text().replace("39.5", "３９．５"),
    "no header": text(names=[]),
    "titles": "Birds\nRows,4\n\n" + text(),
    "padded title": "Birds,,,,\n,,,,\n" + text(),
    "two-row header": "size,size,,other,other\n" + text(),
    "separator line": "sep=;\n" + text(";"),
    "blank lines": text().replace("\n", "\n\n  \n,\n") + ",,,,\n",
    "comments": "# Birds, 1, 2, 3, 4, 5, 6\n#a,b,c,d,e\n" * 60 + text().replace("\n", "\n#so\n"),
    "savetxt": "# From the log, page 2\n# " + text(),
    "savetxt, with blanks": "# " + text(" ", "NA").replace(" ", ",", 4),
    "blanks": "The birds that we weighed last spring\n" + text("   ", "?"),
    "blanks, no header": text(" ", "?", names=[]),
    "blanks and decimal commas": text("  ", "NA").replace(".", ","),
    "the header again": text().replace("\n3100", f"\n{','.join(NAMES)}\n3100"),
    "gzip": gzip.compress(text().encode()),
    "bzip2": bz2.compress(text().encode()),
    "xz": lzma.compress(text().encode()),
    "zip": zipped({"a/": "", "a/t.csv": text(), "__MACOSX/a/._t.csv": "?"}),
    "zipped xlsx": zipped({"t.xlsx": workbook(data=[NAMES, *ROWS])}),
    "margins": "," + text().replace("\n", ",\n,"),
    "a separator after each row": text().replace("\n", ",\n").replace(",\n", "\n", 1),
    "totals": text() + "Total,84.25,,,海鸥\n",
    "mixed line ends": text().replace("\n", "\r\n", 2).rstrip(),
    "old line ends": text().replace("\n", "\r"),
    "BOM": text().encode("utf-8-sig"),
    "UTF-16": text("\t").encode("utf-16"),
    "GBK": text().encode("gbk"),
    "day first": dates_as(r"\3.\2.\1"),
    "month first": dates_as(r"\2/\3/\1 12:00 AM"),
    **{f"missing as {word}": text(missing=word) for word in ["NA", "null", "-", "#N/A", "None"]},
    "xlsx": workbook(
        notes=[["See data"]], data=[["Birds"], [], *([None, *r] for r in [NAMES, *ROWS])]
    ),
    "Parquet": parquet(),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_data(read, name):
    table = read(SAME[name])
    data, dropped = gather(table, Roles("5"))
    np.testing.assert_array_equal(data.values, VALUES)
    assert [data.target.text(code) for code in data.targets] == [row[4] for row in ROWS]
    assert table.names == (NAMES if "no header" not in name else [f"column {i}" for i in "12345"])
    assert not dropped


@pytest.mark.parametrize(
    ("content", "flag", "dialect", "first"),
    [
        ('x,y\n"1,500",a\n"2,500",b\n"4,000",a\n', "--decimal", {"decimal": "."}, 1500),
        ('x,y\n"1,500",a\n"2,500",b\n"4,000",a\n', "--decimal", {"decimal": ","}, 1.5),
        ("x;y\n1.500;a\n2.500;b\n4.000;a\n", "--decimal", {"decimal": ","}, 1500),
        ("x,y\n2/1/1970,a\n3/1/1970,b\n4/2/1970,a\n", "--dates", {"dates": "mdy"}, 31),
        ("x:y\n7:a\n5:b\n2:a\n", "--sep", {"sep": ":"}, 7),
        ("x\ty\n1\t7\ta\n2\t5\tb\n3\t2\ta\n", "--row-names", {"row_names": True}, 7),
        ("x,y\nkg,text\n7,a\n5,b\n2,a\n", "--odd-rows", {"odd_rows": "skip"}, 7),
        ("x,y\n7,a\n5,b\n2,a\n".encode("utf-16-le"), "utf-16-le", {"encoding": "utf-16-le"}, 7),
        ("x,y\n7,a\n5,b\n2,a\n", "--encoding", {"encoding": "utf-8"}, 7),
        ("x,0,4,y\n7,1,1,a\n5,2,1,b\n2,1,3,a\n", "--header", {"header": True}, 7),
        (
            workbook(a=[["x", "y"], [1, "a"]], b=[["x", "y"], [7, "a"], [5, "b"], [2, "a"]]),
            "--sheet",
            {"sheet": "B"},
            7,
        ),
    ],
    ids=lambda value: value if str(value).startswith("--") else "",
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(read, content, flag, dialect, first):
    unsettled = {"encoding": "utf-32"} if flag == "--encoding" else {}
    with pytest.raises(ValueError, match=flag):
        gather(read(content, **unsettled), Roles("y"))
    assert gather(read(content, **dialect), Roles("y", features=["x"]))[0].values[0, 0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (text().replace("39.5", "39,5"), "row 1 has more than the 5 cells"),
        (text().replace("企鹅\n4200", "企鹅,\n4200"), "row 1 has more .* unlike row 2, it ends"),
        (text().replace("3100", "31€50"), "row 3, column 'mass': '31€50' is not a number"),
        *((SAME[name][:-9], "cannot be read") for name in ["gzip", "bzip2", "xz", "zip"]),
        (zipped({"a.csv": text(), "b.csv": text()}), "it holds 2 files"),
        (b"t.csv" + bytes(500), "not utf-8 text, nor another format"),
        (ARFF.replace("real", "string"), "cannot be read as ARFF"),
        (text().replace("-1.25,", ""), "row 3 .* has 4 cells, but the table has 5"),
        (text().replace("3100", "31OO"), "row 3, column 'mass': '31OO' is not a number"),
        (text().replace("3100", "inf"), "row 3, column 'mass': 'inf' is not a number"),
        (text().replace("01-02", "02-30"), "row 2, column 'laid': '2008-02-30' is not a date"),
        (text().replace("上海市", '"上海市'), "cannot be read"),
        (
            text() + "1,2,,,a\n" * 1500 + '"3,4,,,b\n5,6,,,c\n',
            r"near row 1,50\d, .* opens with a quote",
        ),
        (text() + "x" * limits.LINE_BYTES + ",1,2,3,4\n", "longer than the limit"),
        ("," * limits.COLUMNS + "x\n", "16,385 columns, and the limit is 16,384"),
        (SAME["xlsx"][:500], "cannot be read"),
        (SAME["Parquet"][:500], "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_faulty_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        gather(read(content), Roles("5"))


@pytest.mark.parametrize("name", ["xlsx", "zip", "gzip", "bzip2", "xz"])
def test_the_unpacked_size_has_a_limit(read, monkeypatch, name):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    with pytest.raises(ValueError, match="bytes unpacked"):
        read(SAME[name])


def test_arff(read):
    table = read(ARFF)
    assert table.names == NAMES
    assert table.grid.text([0, 1]) == [
        ["3750", "39.5", "2007-11-13", "Beijing", "penguin"],
        ["4200", "", "2008-01-02", "?", "gull"],
    ]


def test_a_hidden_sheet_is_read_only_by_its_name(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook(old=[["a"], *[[1]] * 50], new=[["b"], [2]])))
    book["old"].sheet_state, book.active = "hidden", 1
    book.save(file := io.BytesIO())
    found = [read(file.getvalue(), sheet=sheet).names for sheet in (None, "1", "old")]
    assert found == [["b"], ["b"], ["a"]]


@pytest.mark.parametrize(
    ("encoding", "town"), [("cp1252", "Besançon"), ("cp1250", "Třebíč"), ("cp1251", "Казань")]
)
def test_code_pages(read, encoding, town):
    assert read(f"x;town\n1;{town}\n2;{town}\n".encode(encoding)).sample[1] == [town, town]


def test_late_cells_are_read_as_well_as_early_ones(read):
    table = read("x,y\n" + "1,a\n2,b\n" * 60_000 + '1.5,"é, é"\n')
    data, _ = gather(table, Roles("y"))
    assert (data.values[-1, 0], sorted(data.target.categories)) == (1.5, ["a", "b", "é, é"])


@pytest.mark.parametrize(
    ("content", "names", "size"),
    [
        ("colour,kind\nred,a\nblue,b\nred,b\n", ["colour", "kind"], 3),
        ("red,a\nblue,b\nred,a\n", ["column 1", "column 2"], 3),
        ("0,1,label\n5,2.5,1\n3,1.5,0\n", ["0", "1", "label"], 2),
        ("x,y,tags\n1,2,a;b\n3,4,c;d\n", ["x", "y", "tags"], 2),
        ("x\ttags\n1\ta, b, c\n3\td, e, f\n", ["x", "tags"], 2),
        ("5.1,3.5,setosa\n\t\n", ["column 1", "column 2", "column 3"], 1),
        ("a,NA,NA\na,1,5\nb,7,2\n", ["column 1", "column 2", "column 3"], 3),
        (",kind\n0,a\n1,b\n", ["column 1", "kind"], 2),
        (",kind,mass\nAda,a,NA\nBo,b,2\nCy,a,3\n", ["column 1", "kind", "mass"], 3),
        ("x,X,\n1,2,3\n", ["x", "X", "column 3"], 1),
        ("p,NA,NA\nq,1,5\nr,7,2\n", ["column 1", "column 2", "column 3"], 3),
        ("p,ND\nq,1\nr,ND\ns,7\nt,2\nu,3\n", ["column 1", "column 2"], 6),
        ("region,NA,EU\nq,1,5\nr,7,2\n", ["region", "NA", "EU"], 2),
        ("# x,y,z\n1,2,3\n7,2,5\n", ["x", "y", "z"], 2),
        ("#,name\n1,a\n2,b\n", ["#", "name"], 2),
        ("colour,x\n#ff0000,1\nred,2\n#00ff00,NA\n# a, remark\n", ["colour", "x"], 3),
        ("tag,kind\n#a,p\n#b,q\n", ["tag", "kind"], 2),
        ('"x" "kind"\n"1" 2.5 "a, b"\n"2" 3 "c"\n', ["column 1", "x", "kind"], 2),
        ('"x","kind"\n"Ada",2.5,"a"\n"Bo",3,"c"\n', ["column 1", "x", "kind"], 2),
        ('18.0  8\t"a b"\n15.5  6\t"c"\n', ["column 1", "column 2", "column 3"], 2),
        ("2\nwater\nO 0.0 0.5 0\nH 0.7 0.5 0\n", [f"column {i}" for i in "1234"], 2),
        ("mass\n3 kg\n4 kg\n", ["mass"], 2),
        ("start time\n2024-01-01 12:00\n2024-01-02 13:00\n", ["start time"], 2),
        ("full name\nAda King\nBo Li\n", ["full name"], 2),
        ("My data\nstart time,x\n2024-01-01 12:00,5\n2024-01-02 13:00,6\n", ["start time", "x"], 2),
        ("?,,,5\n1,2,7,4\n2,2,3,4\n", [f"column {i}" for i in "1234"], 3),
    ],
)
def test_headers(read, content, names, size):
    table = read(content)
    assert (table.names, table.size) == (names, size)


@pytest.mark.parametrize("sep", ",;")
def test_cells_of_several_lines_run_past_the_sniffed_sample(read, sep):
    table = read(f"x{sep}note\n" + f'1{sep}"a\nb"\n' * 700)
    assert (table.names, table.size) == (["x", "note"], 700)


def test_a_repeated_name_is_noted(read):
    assert read("x,x\n1,2\n").notes == ["the name 'x' repeats, so a later column goes by 'x_2'"]


@pytest.mark.parametrize("cell", ["x+ZeVnLIqe-y", "a~{<:Ky~}b"])
def test_plain_text_is_not_taken_for_an_escaped_encoding(read, cell):
    assert read(f"x,code\n1,{cell}\n").sample[1] == [cell]


def test_parquet_names_may_differ_only_in_case(read):
    pl.DataFrame({"v": [1], "V": [2], "w_1": [3]}).write_parquet(file := io.BytesIO())
    assert read(file.getvalue()).names == ["v", "V", "w_1"]


def test_columns_aligned_with_spaces(read):
    content = '  x     y  name\n 1.5   -20\t"a  b"  \n\n12.0     3  5\'11"\r\n   7   4e2  ""'
    table = read(content)
    assert table.names == ["x", "y", "name"]
    assert table.sample == [["1.5", "12.0", "7"], ["-20", "3", "4e2"], ["a  b", "5'11\"", ""]]


def test_a_single_space_may_separate_empty_cells(read):
    assert read("x y z\n1  3\n", sep=" ").sample == [["1"], [""], ["3"]]
