import csv
import datetime
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsr_jax import TsrError
from tsr_jax.data.tabular import tables, workbooks

COLUMNS = {"path": ("path", "filename"), "label": ("label",)}
CLEAN = "path,label\na.png,Überholverbot\nb.png,stop\n"


def read(path):
    return [tuple(row.cells.values()) for row in tables.read_table(path, COLUMNS, required=COLUMNS)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("cp1252"),
        ('"A title\n' + CLEAN.replace("path,", '"file\nname",')).encode(),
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
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        ("path,label\na.png,Стоп\n".encode("cp1251"), "UTF-8"),
        ("path,label\na.png,禁止停车\n".encode("gbk"), "UTF-8"),
        ("path,label\na.png,止まれ。\n".encode("shift_jis"), "UTF-8"),
        (b"path,label\na.png,#N/A\n", "line 2: a formula gives #N/A"),
        (b"PK\x03\x04 and no more", "cannot be read as a workbook"),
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


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("rows_before", [0, 40_000])
@pytest.mark.parametrize("label", ["Départementale", "€", "«\xa0créé\xa0»", "Œuvre – ÉTÉ À CÔTÉ"])
def test_one_western_word_is_read_however_late(tmp_path, label, rows_before, encoding):
    text = "path,label\n" + "a.png,stop\n" * rows_before + f"b.png,{label}\n"
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert tables.read_text(tmp_path / "t.csv") == text


def test_a_code_page_that_looks_western_is_not_garbled_in_silence(tmp_path, caplog):
    (tmp_path / "t.csv").write_bytes("path,label\na.png,Dej přednost\n".encode("cp1250"))
    read(tmp_path / "t.csv")
    assert "read as Windows-1252: pøednost" in caplog.text


def workbook(path, *, hidden=(), merged=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)
    return path


def test_a_workbook_gives_typed_cells_as_they_are_shown(tmp_path, caplog):
    labels = [10, 3.5, "007", "停", datetime.date(2026, 5, 4), 'a, "b"\tc']
    rows = [[None, "Spring survey"], [], [None, "File\nname", "Label"]]
    rows += [[None, "a.png", x] for x in labels]
    path = workbook(tmp_path / "t.xlsx", Notes=[["by Zoë"]], Crops=rows)
    found = tables.read_table(path, COLUMNS, required=COLUMNS)
    assert [x.cells["label"] for x in found] == ["10", "3.5", "007", "停", "2026-05-04", labels[-1]]
    assert found[0].line == 4
    assert "sheet Crops is read, and not Notes." in caplog.text


def test_a_merged_cell_stands_for_each_of_its_rows(tmp_path):
    rows = [[None, *x] for x in (COLUMNS, ["a", "stop"], ["b"], ["c"])]
    path = workbook(tmp_path / "t.xlsx", merged=["C2:C3"], A=rows)
    assert read(path) == [("a", "stop"), ("b", "stop"), ("c", "")]


def test_two_sheets_with_the_header_are_refused_unless_one_is_hidden(tmp_path):
    sheets = {"Old": [list(COLUMNS), ["a", "go"]], "New": [list(COLUMNS), ["a", "stop"]]}
    with pytest.raises(TsrError, match="sheets Old, New"):
        read(workbook(tmp_path / "t.xlsx", **sheets))
    assert read(workbook(tmp_path / "t.xlsx", hidden=["Old"], **sheets)) == [("a", "stop")]


def test_a_workbook_is_limited_by_its_unzipped_size(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNZIPPED_MIB", 1)
    path = workbook(tmp_path / "t.xlsx", A=[[f"{x:030000}"] for x in range(40)])
    with pytest.raises(TsrError, match="limit of 1 MiB for a workbook when unzipped"):
        read(path)


def test_an_opendocument_sheet_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, x.split(',')))}</table:table-row>"
        for x in CLEAN.split()
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="A">{rows}</table:table>')
    assert read(tmp_path / "t.ods") == [("a.png", "Überholverbot"), ("b.png", "stop")]


def test_text_under_the_name_of_a_workbook_is_text(tmp_path):
    (tmp_path / "t.xls").write_bytes(CLEAN.replace(",", "\t").encode("cp1252"))
    assert read(tmp_path / "t.xls") == [("a.png", "Überholverbot"), ("b.png", "stop")]
