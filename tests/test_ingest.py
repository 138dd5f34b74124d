"""Ingest reads only what changed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import studio
from conftest import Cutline

FACES = "SELECT face_id FROM faces ORDER BY 1"
NAMES = "SELECT person FROM named_faces"


@pytest.fixture
def wire(cutline):
    studio.photo("wire/a.jpg", 1, caption="Ann Weller waves.")
    assert "1 photos seen = 1 added + 0 known + 0 refused; 1 new faces" in cutline("run", "wire").out
    return Path("wire").resolve()


def test_a_quiet_night_opens_no_file_and_makes_no_run(cutline, wire, monkeypatch):
    monkeypatch.setattr("tasks.ingest.read.open_picture", opened := Mock())
    assert "0 added + 1 known" in cutline("run", wire).out
    assert not opened.called and cutline.values("SELECT run_id FROM runs") == ["run-1"]


def test_a_photo_copied_or_moved_is_one_photo(cutline, wire):
    faces = cutline.values(FACES)
    shutil.copy(wire / "a.jpg", wire / "copy.jpg")
    (wire / "a.jpg").rename(wire / "moved.jpg")
    assert "0 added + 2 known" in cutline("run", wire).out
    assert cutline.values("SELECT parse_filename(path) FROM files ORDER BY 1") == ["copy.jpg", "moved.jpg"]
    assert cutline.values(FACES) == faces and cutline.values(NAMES) == ["Ann Weller"]


def test_a_photo_twice_in_one_ingest_is_one_photo(cutline):
    for n in range(9):
        studio.photo(f"wire/{n}.jpg", 1)
    assert "1 added + 8 known + 0 refused; 1 new faces" in cutline("ingest", "wire").out
    cutline("check")


@pytest.mark.parametrize(
    "where", ["file", *(pytest.param(where, marks=pytest.mark.slow) for where in ("resent", "sidecar", "manifest"))]
)
def test_a_corrected_caption_replaces_the_names_and_keeps_the_faces(cutline, wire, where):
    faces, source, caption = cutline.values(FACES), wire, "Tom Reyes waves at us."
    if where == "sidecar":
        (wire / "a.txt").write_text(caption)
    elif where == "manifest":
        source = studio.sheet("m.csv", "image caption", ("wire/a.jpg", caption))
    else:
        studio.photo(wire / ("a.jpg" if where == "file" else "again.jpg"), 1, caption=caption)
    cutline("ingest", source)
    assert cutline.values(NAMES) == []  # the old name goes at once
    os.utime(wire / "a.jpg")  # touching a file does not bring its old caption back
    cutline("run", wire)
    assert cutline.values(NAMES) == ["Tom Reyes"] and cutline.values(FACES) == faces


def test_another_picture_under_an_old_path_gets_new_faces(cutline, wire):
    [old] = cutline.values(FACES)
    studio.photo(wire / "a.jpg", 4, caption="Tom Reyes waves.")
    cutline("run", wire)
    [face] = cutline.rows("FROM named_faces WHERE path LIKE '%/a.jpg'")
    assert face["person"] == "Tom Reyes" and face["face_id"] != old and old in cutline.values(FACES)


def test_a_file_still_being_copied_is_picked_up_the_next_night(cutline, wire):
    whole = studio.photo(wire / "b.jpg", 4).read_bytes()
    (wire / "b.jpg").write_bytes(whole[: len(whole) // 2])
    assert "1 refused" in cutline("run", wire).out
    (wire / "b.jpg").write_bytes(whole)
    assert "1 added + 1 known + 0 refused" in cutline("run", wire).out
    assert cutline.rows("FROM rejects") == []


def test_a_file_that_could_not_be_read_is_tried_again(cutline, wire, monkeypatch):
    studio.photo(wire / "b.jpg", 4)
    with monkeypatch.context() as patch:
        patch.setattr("tasks.ingest.read.open_picture", Mock(side_effect=PermissionError(13, "Permission denied")))
        assert "Permission denied" in cutline("ingest", wire).err
    assert "1 added" in cutline("ingest", wire).out


def test_a_photo_is_withdrawn_during_a_job_and_erased_after_it(cutline, wire):
    command = [sys.executable, "-m", "cutline", "withdraw", "wire/a.jpg", "--yes", "--editor", "desk"]
    with cutline.archive.job("nightly"):
        subprocess.run([*command, "--archive", cutline.archive.folder], check=True)
    assert cutline.rows("FROM faces") == [] and cutline.values("SELECT editor FROM withdrawals") == ["desk"]
    cutline("ingest", wire)
    assert cutline.rows("FROM _stored_vectors") == []
    cutline("check")


def test_a_withdrawn_photo_stays_out(cutline, wire):
    assert "Nothing was changed" in cutline.error("withdraw", "wire/a.jpg", stdin=b"n\n")
    cutline("withdraw", "wire/a.jpg", "--yes")
    studio.photo(wire / "again.jpg", 1, caption="Ann Weller waves again.")
    cutline("run", wire)
    assert cutline.rows("FROM photos") == cutline.rows("FROM assignments") == cutline.rows("FROM _stored_vectors") == []
    assert cutline.values("SELECT DISTINCT reason FROM rejects") == ["it was withdrawn from this archive"]
    cutline("check")


def test_reparse_applies_a_roster_without_touching_the_faces(cutline):
    cutline("ingest", studio.photo("a.jpg", 1, caption="The stand of Summer Rain at the fair."))
    faces = cutline.values(FACES)
    Path("a.jpg").unlink()
    cutline("decide", studio.sheet("roster.csv", "name", ["Summer Rain"]))
    assert "1 captions read; 1 now give other mentions" in cutline("reparse").out
    assert cutline.values("SELECT mention FROM mentions") == ["Summer Rain"] and cutline.values(FACES) == faces


@pytest.mark.slow
@pytest.mark.parametrize("people", [(), (1,)], ids=["no faces", "no names"])
def test_an_archive_with_nothing_to_name(cutline, people):
    assert "0 names given" in cutline("run", studio.photo("a.jpg", *people)).out
    assert "0 names given" in cutline("name", "--method", "hungarian", "--metric", "gmsl", "--no-priors").out


def test_an_empty_folder_makes_an_empty_archive(cutline):
    Path("wire").mkdir()
    assert "has no photos" in cutline("run", "wire").err
    assert cutline.rows("FROM named_faces") == []


@pytest.mark.slow
def test_the_same_photos_in_any_order_give_the_same_rows(tmp_path):
    size = '<mwg-rs:AppliedToDimensions stDim:w="{}" stDim:h="{}"/>'.format(*studio.picture(4).size)
    on_a_missed_face = studio.region("Ida Brandt", 0.1, 0.2, 0.1, 0.2)
    boxed = studio.packet(on_a_missed_face.replace("<mwg-rs:RegionList>", size + "<mwg-rs:RegionList>"))
    files = [
        studio.photo("a.jpg", 1, caption="The stand of Summer Rain at the fair."),
        studio.photo("b.jpg", 4),
        studio.photo("c.jpg", 4, xmp=boxed),
        *(studio.photo(f"d{shot}.jpg", 2, shot=shot, caption="Singer Summer Rain waves.") for shot in (1, 2, 3)),
    ]
    rows = []
    for name, ordered in (("forwards", files), ("backwards", files[::-1])):
        cutline = Cutline(tmp_path / name)
        for half in (ordered[:2], ordered[2:4], ordered[4:]):
            cutline("run", *half)
        rows.append([cutline.rows(f"FROM {view} ORDER BY ALL") for view in ("files", "faces", "mentions")])
    assert rows[0] == rows[1] and len(rows[0][1]) == 6


def test_importing_leaves_pillow_and_the_environment_alone():
    state = "Image.MAX_IMAGE_PIXELS, ImageFile.MAXBLOCK, 'HEIF' in Image.OPEN, os.environ.get('CUTLINE_ARCHIVE')"
    script = f"""import os; from PIL import Image, ImageFile; before = {state}
import tasks.sources.picture; from cutline.__main__ import app
app(['--archive', 'elsewhere', 'sql', 'SELECT 1'], standalone_mode=False); assert before == ({state})"""
    assert b"elsewhere" in subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stderr
