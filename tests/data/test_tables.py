import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsr_jax import TsrError
from tsr_jax.data import tables

COLUMNS = {"path": ("path", "filename"), "label": ("label",)}
CLEAN = "path,label\na.png,Überholverbot\nb.png,stop\n"


def read(path):
    return [tuple(row.cells.values()) for row in tables.read_table(path, COLUMNS, required=COLUMNS)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace(",", ";").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", " , ").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", ",,\n,,\n\n").encode(),
        CLEAN.replace("path,label", "File Name,LABEL").encode(),
        ("Survey, spring\n\n" + CLEAN).encode(),
        ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
        "score;label;path\n0,5;Überholverbot;a.png\n1,5;stop;b.png".encode(),
        CLEAN.replace("b.png", "path,label\nb.png").encode(),
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    assert read(tmp_path / "t.csv") == [("a.png", "Überholverbot"), ("b.png", "stop")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no header"),
        (b"a.png,stop\n", "under a line such as `path,label`"),
        (CLEAN.encode("cp1252"), "UTF-8"),
        (b"path,label\na.png,weight_3,5\n", "line 2: more cells"),
        (b'path,label\na.png,"stop\nb.png,stop\n', "check the quotes"),
        (b'path,label,note\na.png,stop,"bent\nb.png,stop,\n', "check the quotes"),
        (b"path,label,Label\na.png,stop,go\n", "two columns"),
    ],
)
def test_ambiguous_tables_name_the_cause(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(TsrError, match=message):
        read(tmp_path / "t.csv")


cells = st.text("ab=+-@',;\"| Üß", min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), min_size=1), st.sampled_from(",;\t|"))
def test_written_cells_are_not_formulas_and_read_back(tmp_path_factory, rows, delimiter):
    written = [[tables.as_text_cell(cell) for cell in row] for row in rows]
    assert not any(cell[0] in "=+-@" for row in written for cell in row)
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([COLUMNS, *written])
    assert read(path) == rows
