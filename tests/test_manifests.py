"""Every form of a manifest gives the same tables as the clean one."""

import json
import unicodedata
from datetime import date
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import studio
from conftest import Cutline
from hypothesis import given
from hypothesis import strategies as st
from studio import delimited

from storage.errors import CutlineError
from storage.subjects.faces import Box
from tasks.sources.dates import DateColumn
from tasks.sources.manifest import Manifest
from tasks.sources.sheet import SheetRow

HEADER = ["image", "caption", "names", "keywords", "date", "id", "desk"]
ROWS = [
    ["wire/café.jpg", 'José Núñez, left, says "no";\nhe waves.', "", "rally;podium", "2024-03-04", "007", "News"],
    ["wire/it's.jpg", "", "Ann Weller;Tom O’Reyes", "", "2024-12-25", "0120", "Sport"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CLEAN = delimited([HEADER, *ROWS])
TABLES = """SELECT path, source_id, caption, date, keywords, extra,
    (SELECT list(mention ORDER BY mention) FROM mentions m WHERE m.photo_id = p.photo_id) FROM photos p ORDER BY 1"""


def workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Picture export"], [], HEADER, *([*r[:4], date.fromisoformat(r[4]), int(r[5]), r[6]] for r in ROWS)):
        sheet.append(row)
    sheet["F4"].number_format, sheet["F5"].number_format = "000", "0000"
    book.save(path)


def with_lists(record):
    return record | {field: record[field].split(";") for field in ("names", "keywords")}


FORMS = {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": delimited([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "windows.csv": delimited([HEADER, *ROWS], delimiter=";").encode("cp1252"),
    "tabs.TSV": delimited([HEADER, *ROWS], delimiter="\t", lineterminator="\n").encode(),
    "old mac.csv": CLEAN.replace("\r\n", "\n").replace("\n", "\r").encode(),
    "titled.csv": delimited([["Export of 4 March"], [], HEADER, ROWS[0], [""] * 7, [], ROWS[1], []]).encode(),
    "synonyms.csv": delimited([[" FileName ", "DESCRIPTION", "People", "Tags", "Date ", "ID", "desk"], *ROWS]).encode(),
    "backslashes.csv": CLEAN.replace("wire/", ".\\wire\\").encode(),
    "decomposed.csv": unicodedata.normalize("NFD", CLEAN).encode(),
    "dates.csv": CLEAN.replace("2024-03-04", "04/03/2024").replace("2024-12-25", "25/12/2024").encode(),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)).encode(),
    "array.jsonl": json.dumps(RECORDS, indent=1).encode(),
    "envelope.json": json.dumps({"count": 2, "items": list(map(with_lists, RECORDS))}).encode("utf-8-sig"),
    "table.parquet": lambda path: pq.write_table(pa.Table.from_pylist(list(map(with_lists, RECORDS))), path),
    "book.xlsx": workbook,
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manifests")
    for shade, row in enumerate(ROWS):
        studio.blank(folder / row[0], shade)
    (folder / "clean.csv").write_bytes(CLEAN.encode())
    cutline = Cutline(folder / "archive")
    cutline("ingest", folder / "clean.csv")
    return folder, cutline.rows(TABLES)


def test_the_clean_form(clean):
    first, second = (list(row.values())[1:] for row in clean[1])
    assert first == ["007", ROWS[0][1], "2024-03-04", ["rally", "podium"], {"desk": "News"}, ["José Núñez"]]
    assert second == ["0120", None, "2024-12-25", [], {"desk": "Sport"}, ["Ann Weller", "Tom O’Reyes"]]


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_tables(cutline, clean, name):
    path, form = clean[0] / name, FORMS[name]
    form(path) if callable(form) else path.write_bytes(form)
    assert "2 photos seen = 2 added" in cutline("ingest", path).out
    assert cutline.rows(TABLES) == clean[1]


def test_other_headers_are_named_with_an_option(cutline):
    manifest = studio.sheet("m.csv", "bild text", (studio.blank("a.jpg").name, "A view."))
    assert "(found: bild, text). Name it with --column image=bild." in cutline.error("ingest", manifest)
    cutline("ingest", manifest, "--column", "image=bild", "--column", "caption=text")
    assert cutline.values("SELECT caption FROM photos") == ["A view."]


@pytest.mark.parametrize(
    "text", ["2024-03-04", "2024:03:04 10:00:00", "20240304", "4.3.2024", "4 March 2024", "Mar 4, 2024", "45355"]
)
def test_spellings_of_a_date(text):
    assert DateColumn(list).read(text) == date(2024, 3, 4)


@pytest.mark.parametrize(("text", "cause"), [("03/04/2024", "cannot be told apart"), ("March 2024", "not a whole")])
def test_a_doubtful_date_is_reported_and_kept_as_text(cutline, text, cause):
    assert cause in cutline("ingest", studio.sheet("m.csv", "image date", (studio.blank("a.jpg"), text))).err
    assert cutline.rows("SELECT date, extra FROM photos") == [{"date": None, "extra": {"date": text}}]


def test_bad_rows_are_rejected_and_the_rest_goes_on(cutline):
    studio.blank("a.jpg")
    Path("m.csv").write_text("image,caption\n,No image\ngone.jpg,Lost\nC:\\x.jpg,Far\nb.jpg,one,two\na.jpg,Fine\n")
    assert "5 photos seen = 1 added + 0 known + 4 refused" in cutline("ingest", "m.csv").out
    reasons = " ".join(cutline.values("SELECT reason FROM rejects"))
    assert all(cause in reasons for cause in ("no image", "missing", "not on this machine", "3 cells under 2"))


def test_two_rows_that_disagree_are_reported(cutline):
    path = studio.blank("a.jpg")
    assert "disagree" in cutline("ingest", studio.sheet("m.csv", "image caption", (path, "One."), (path, "Two."))).err
    assert cutline.values("SELECT caption FROM photos") == ["Two."]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.csv", b"", "is empty"),
        ("m.json", b"[{", "not a sound .json"),
        ("m.xlsx", b"image\n", "not a sound .xlsx"),
        ("m.parquet", b"image\n", "not a sound .parquet"),
        ("m.xls", b"\xd0\xcf", "Save a manifest as"),
    ],
)
def test_an_unreadable_manifest_is_explained(cutline, name, content, cause):
    Path(name).write_bytes(content)
    assert cause in cutline.error("ingest", name)


@given(st.text("ab ,;\"'\t\né", min_size=1).filter(str.strip), st.sampled_from(",;\t"))
def test_any_caption_comes_through(tmp_path_factory, caption, delimiter):
    path = tmp_path_factory.mktemp("any") / "m.csv"
    path.write_bytes(delimited([["image", "caption"], ["a.jpg", caption]], delimiter=delimiter).encode())
    assert [entry for _, _, entry in Manifest(path, {})] == [{"caption": caption.strip()}]


@pytest.mark.parametrize("x", ["1,220", "1.220"])
def test_a_box_with_a_thousands_separator_is_refused(x):
    assert SheetRow(x="1220,4", y="64.125", w="9", h="9").box() == Box(1220, 64, 9, 9)
    with pytest.raises(CutlineError, match="thousands separator"):
        SheetRow(x=x, y="1", w="9", h="9").box()
