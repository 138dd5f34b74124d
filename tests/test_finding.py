"""Searching for photos, and handing them over."""

import io
import re
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest
import studio
from browsing import opened
from conftest import Cutline
from fastapi.testclient import TestClient
from PIL import ImageFilter
from playwright.sync_api import expect

from cutline.review.app import create_app

ANN, TOM = "Ann Weller", "Tom Reyes"


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harbour")
    studio.picture(1, shot=2).filter(ImageFilter.GaussianBlur(1.5)).save(folder / "blurred.jpg")
    photos = [
        (studio.photo(folder / "sharp.jpg", 1), ANN, "=Café opening", "2024-03-01", "Agence Nord", ""),
        (folder / "blurred.jpg", ANN, "A speech", "2025-05-05", "Agence Nord", ""),
        (studio.photo(folder / "pair.jpg", 1, 2, shot=3), f"{ANN}; {TOM}", "A meeting", "", "Wirephoto", ""),
        (studio.photo(folder / "held.jpg", 8, shot=4), ANN, "An award", "2025-06-01", "Wirephoto", "2999-01-01"),
        (studio.photo(folder / "killed.jpg", 12, shot=5), ANN, "PICTURE KILL", "", "Wirephoto", ""),
    ]
    manifest = studio.sheet(folder / "list.csv", "image names caption date credit embargo", *photos)
    cutline = Cutline(folder / "archive")
    cutline("run", manifest, shutil.copy(folder / "sharp.jpg", folder / "second-name.jpg"))
    hers = cutline.values("SELECT arg_min(face_id, x) FROM faces GROUP BY photo_id")
    cutline("decide", studio.sheet(folder / "fix.csv", "face_id name", *((face, ANN) for face in hers)))
    cutline.client = TestClient(create_app(cutline.archive, "secret", "desk"), "http://127.0.0.1")
    cutline.client.headers["Authorization"] = "Bearer secret"
    return cutline


def found(desk, search):
    return re.findall(r"(\w+)\.jpg</small>", desk.client.get(f"/photos?{search}").text)


@pytest.mark.parametrize(
    ("search", "files"),
    [
        (f"person={ANN};{TOM}", "pair"),
        (f"person={ANN}&alone=1&status=usable", "blurred sharp"),
        ("taken_from=2025-01-01&taken_to=2025-05-31", "blurred"),
        ("agency=nord", "blurred sharp"),
        ("since=2999-01-01", ""),
        ("status=embargoed", "held"),
        (f"person={ANN}&status=killed", "killed"),
        ("q=cafe+open", "sharp"),
        ("q=pening", ""),
        ("q=harbour", ""),
        ("q=second", "sharp"),
    ],
)
def test_a_search_is_in_its_address(desk, search, files):
    assert sorted(found(desk, search)) == files.split()


def test_the_best_or_the_latest_comes_first(desk):
    search = f"person={ANN}&agency=nord"
    assert (found(desk, search), found(desk, f"{search}&sort=date")) == (["sharp", "blurred"], ["blurred", "sharp"])


def test_a_date_filter_says_what_it_left_out(desk):
    assert "2 more left out for having no date" in desk.client.get("/photos?taken_from=2020-01-01").text


def test_a_download_has_the_originals_and_nothing_that_may_not_be_used(desk):
    package = zipfile.ZipFile(io.BytesIO(desk.client.get(f"/download?person={ANN}").content))
    photos = [f"{name}.jpg{suffix}" for name in ("blurred", "pair", "sharp") for suffix in ("", ".xmp")]
    assert sorted(package.namelist()) == sorted([*photos, "contact-sheet.html", "photos.xlsx"])
    assert package.read("sharp.jpg") == (desk.archive.folder.parent / "sharp.jpg").read_bytes()
    rows = {row[0].value: row for row in openpyxl.load_workbook(package.open("photos.xlsx")).active}
    _, caption, names, *_ = rows["sharp.jpg"]
    assert (caption.value, caption.data_type, names.value) == ("=Café opening", "s", ANN)
    assert "Left out: 2 killed or embargoed" in package.read("contact-sheet.html").decode()


def test_ticked_photos_make_a_contact_sheet(browser, desk):
    with opened(browser, desk) as page:
        page.goto("/photos?q=meeting")
        page.get_by_label("Words of").fill("")
        page.get_by_role("button", name="Search").click()
        expect(page.get_by_label("Select this photo")).to_have_count(3)
        page.get_by_label("Select this photo").first.check()
        with page.expect_popup() as sheet:
            page.get_by_role("button", name="Contact sheet").click()
        expect(sheet.value.locator("figure")).to_have_count(1)
        expect(sheet.value.locator("img")).not_to_have_js_property("naturalWidth", 0)


def test_the_command_exports_what_a_query_finds(desk):
    assert "3 photos written" in desk("export", "photos", "picks", "--query", "FROM photos").out
    assert sorted(path.stem for path in Path("picks").glob("*.jpg")) == ["blurred", "pair", "sharp"]
    assert "is not empty" in desk.error("export", "photos", "picks", "--query", "FROM photos")
    assert "no column photo_id" in desk.error("export", "photos", "other", "--query", "SELECT path FROM photos")
