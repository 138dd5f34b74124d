"""Sidecars, as ExifTool and Cutline itself read them."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import studio
from conftest import Cutline
from PIL import Image, ImageOps

NAME = "Zoë <O'Weller> & Co"


def confirm_left_faces(cutline):
    faces = cutline.values("SELECT face_id FROM faces WHERE x < 400")
    cutline("decide", studio.sheet("fix.csv", "face_id name", *((face, NAME) for face in faces)))


@pytest.fixture
def confirmed(cutline):
    cutline("run", studio.photo("wire/a.jpg", 1, 4, caption="Ann Weller, left, greets Tom Reyes.").parent)
    confirm_left_faces(cutline)
    return cutline


@pytest.mark.slow
def test_exiftool_finds_the_face_in_each_orientation(cutline, exiftool):
    photos = [studio.photo(f"wire/{n}.jpg", 1, 4, orientation=n) for n in range(1, 9)]
    before = [path.read_bytes() for path in photos]
    cutline("ingest", "wire")
    confirm_left_faces(cutline)
    assert "8 sidecars written" in cutline("export", "xmp", "out").out
    for path in photos:
        [tags] = json.loads(subprocess.check_output([exiftool, "-json", "-struct", f"out/{path.name}.xmp"]))
        [region], stored = tags["RegionInfo"]["RegionList"], Image.open(path)
        assert tags["PersonInImage"] == [region["Name"]] == [NAME]
        assert tuple(tags["RegionInfo"]["AppliedToDimensions"][side] for side in "WH") == stored.size
        # Paint the region on the stored picture, and let Pillow turn that upright.
        centre, size = (np.array([region["Area"][key] for key in keys]) * stored.size for keys in ("XY", "WH"))
        stored.paste("black", (0, 0, *stored.size))
        stored.paste("white", np.r_[centre - size / 2, centre + size / 2].round().astype(int).tolist())
        [box] = cutline.values(f"SELECT [x, y, x + w, y + h] FROM named_faces WHERE path = '{path}'")
        np.testing.assert_allclose(ImageOps.exif_transpose(stored).getbbox(), box, atol=1)
    assert [path.read_bytes() for path in photos] == before
    cutline("export", "xmp", "wire")
    (again := Cutline("again"))("ingest", "wire")
    assert (
        again.rows("SELECT person, origin FROM named_faces WHERE x < 400") == [{"person": NAME, "origin": "file"}] * 8
    )


def test_suggestions_are_never_ingested_as_settled(confirmed):
    confirmed("export", "xmp", "wire", "--min-confidence", "0.5")
    assert "Tom Reyes" in Path("wire/a.jpg.xmp").read_text(encoding="utf-8")
    (again := Cutline("again"))("ingest", "wire")
    assert again.values("SELECT person FROM named_faces") == [NAME]
    assert again.values("SELECT caption FROM photos") == confirmed.values("SELECT caption FROM photos")


def test_another_programs_sidecar_is_left_alone(confirmed):
    confirmed("export", "xmp", "wire")
    edited = Path("wire/a.jpg.xmp").read_bytes().replace(b"Face", b"Pet")
    for content in (edited, studio.described("Theirs.")):
        Path("wire/a.jpg.xmp").write_bytes(content)
        assert "left alone" in confirmed("export", "xmp", "wire").err
        assert Path("wire/a.jpg.xmp").read_bytes() == content


def test_an_undone_name_leaves_its_sidecar(confirmed):
    confirmed("export", "xmp", "out")
    confirmed("decide", "--undo", 1)
    assert "1 outdated ones removed" in confirmed("export", "xmp", "out").out
    assert list(Path("out").glob("[!.]*")) == []


def test_an_undone_name_does_not_come_back_through_cutlines_own_sidecar(confirmed):
    confirmed("export", "xmp", "wire")
    confirmed("run", "wire")
    confirmed("decide", "--undo", 1)
    assert NAME not in confirmed.values("SELECT person FROM people")
    assert "1 outdated ones removed" in confirmed("export", "xmp", "wire").out


@pytest.mark.slow
def test_a_rebuilt_archive_keeps_the_sidecars_of_the_lost_one(confirmed):
    confirmed("export", "xmp", "wire")
    (rebuilt := Cutline("rebuilt"))("ingest", "wire")
    assert "belongs to the archive that was at" in rebuilt.error("export", "xmp", "wire")
    rebuilt("export", "xmp", "wire", "--take-over")
    assert "Zoë" in Path("wire/a.jpg.xmp").read_text(encoding="utf-8")


def test_exiftool_reads_every_field(cutline, exiftool):
    row = studio.photo("a.jpg", 1), "Ann Weller & <b>.", "Jo Berg/AP", "talks;Bern"
    cutline("ingest", studio.sheet("list.csv", "image caption credit keywords", row))
    cutline.decide("face_id name external_id", (*cutline.values("SELECT face_id FROM faces"), "Ann Weller", "Q1"))
    cutline("export", "xmp", "out", "--lightroom")
    [tags] = json.loads(subprocess.check_output([exiftool, "-json", "-struct", "out/a.xmp"]))
    assert (tags["Description"], tags["Credit"], tags["Subject"]) == (*row[1:3], ["talks", "Bern"])
    assert tags["PersonInImageWDetails"] == [
        {"PersonName": "Ann Weller", "PersonId": ["http://www.wikidata.org/entity/Q1"]}
    ]
    [iptc], [mwg] = tags["ImageRegion"], tags["RegionInfo"]["RegionList"]
    assert iptc["PersonInImage"] == ["Ann Weller"]
    outline = iptc["RegionBoundary"]
    assert outline["RbX"] + outline["RbW"] / 2 == pytest.approx(mwg["Area"]["X"], abs=1e-5)


@pytest.mark.slow
def test_a_suggestion_that_lost_its_description_is_still_no_name(confirmed):
    confirmed("export", "xmp", "wire", "--min-confidence", "0.5")
    sidecar = Path("wire/a.jpg.xmp")
    sidecar.write_bytes(sidecar.read_bytes().replace(b"Suggested by Cutline", b""))
    (again := Cutline("again"))("ingest", "wire")
    assert again.values("SELECT person FROM named_faces") == [NAME]


@pytest.mark.slow
def test_a_sidecars_copy_of_a_caption_never_hides_its_correction(confirmed):
    confirmed("export", "xmp", "wire")
    studio.photo("wire/a.jpg", 1, 4, caption="Ann Weller greets Jo Berg.")
    confirmed("ingest", "wire")
    assert confirmed.values("SELECT caption FROM photos") == ["Ann Weller greets Jo Berg."]


@pytest.mark.slow
def test_a_mirror_keeps_its_layout_and_follows_its_photos(confirmed):
    def mirror():
        return confirmed("export", "xmp", "out").out, [str(path) for path in Path("out").rglob("*.xmp")]

    mirror()
    confirmed("ingest", studio.blank("second/b.jpg").parent)
    assert mirror() == ("0 sidecars written, 1 unchanged, 0 outdated ones removed, 0 left alone.\n", ["out/a.jpg.xmp"])
    Path("wire/a.jpg").rename("wire/c.jpg")
    confirmed("ingest", "wire")
    assert mirror()[1] == ["out/c.jpg.xmp"]
    confirmed("withdraw", "wire/c.jpg", "--yes")
    assert mirror()[1] == []


def test_a_forgotten_name_leaves_the_caption_of_a_sidecar_too(confirmed):
    confirmed("run", "wire", "--export-xmp", "out")
    assert "Reyes" in Path("out/a.jpg.xmp").read_text(encoding="utf-8")
    confirmed("forget", "Tom Reyes", "--yes")
    confirmed("export", "xmp", "out")
    assert "Reyes" not in Path("out/a.jpg.xmp").read_text(encoding="utf-8")


def test_a_failed_write_names_its_file_and_leaves_no_part(confirmed):
    Path("out/a.jpg.xmp").mkdir(parents=True)
    assert "out/a.jpg.xmp cannot be written" in confirmed.error("export", "xmp", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == [".cutline-export.json", "a.jpg.xmp"]


def rights(instructions):
    return studio.packet(
        studio.listed("dc:description", "Ann Weller speaks.")
        + studio.listed("dc:creator", "Jo Berg", "Ida Brandt")
        + studio.listed("dc:rights", "© 2026 Agency")
        + studio.listed("xmpRights:UsageTerms", "Editorial use only")
        + f"<photoshop:Instructions>{instructions}</photoshop:Instructions>"
        + "<photoshop:DateCreated>2026-03-12T10:30:00</photoshop:DateCreated>"
        + "<GettyImagesGIFT:AssetID>7</GettyImagesGIFT:AssetID>"
    )


def test_a_sidecar_carries_the_rights_and_never_hides_a_later_kill(cutline, exiftool):
    cutline("ingest", studio.photo("wire/a.jpg", 1, xmp=rights("Not Released")).parent)
    assert cutline.values("SELECT [copyright, usage_terms] FROM photos") == [["© 2026 Agency", "Editorial use only"]]
    cutline.decide("face_id name", (*cutline.values("SELECT face_id FROM faces"), "Ann Weller"))
    cutline("export", "xmp", "wire")
    [tags] = json.loads(subprocess.check_output([exiftool, "-json", "wire/a.jpg.xmp"]))
    assert [tags[tag] for tag in ("Rights", "UsageTerms", "Instructions", "DateCreated", "AssetID", "Creator")] == [
        *("© 2026 Agency", "Editorial use only", "Not Released", "2026:03:12 10:30:00", 7),
        ["Jo Berg", "Ida Brandt"],
    ]
    studio.photo("wire/a.jpg", 1, xmp=rights("PICTURE KILL"))
    cutline("ingest", "wire")
    assert cutline.values("SELECT status FROM restricted_photos") == ["killed"]


def test_a_folder_remembers_its_options_and_an_empty_export_says_why(cutline):
    cutline("run", studio.photo("wire/a.jpg", 1, caption="Ann Weller waves.").parent)
    assert "add --min-confidence 0.9 to export the 1 that" in cutline("export", "xmp", "out").out
    cutline("export", "xmp", "out", "--min-confidence", 0.5, "--lightroom")
    assert "0 sidecars written, 1 unchanged, 0 outdated" in cutline("export", "xmp", "out").out
    Path("out/.cutline-export.json").unlink()  # as an earlier release left it
    assert "its threshold was not recorded" in cutline.error("export", "xmp", "out")
    assert "1 outdated ones removed" in cutline("export", "xmp", "out", "--defaults").out


def test_a_reused_file_name_keeps_the_earlier_photo_and_takes_its_names_off_that_path(confirmed):
    [first] = confirmed.values("SELECT photo_id FROM photos")
    confirmed("run", "wire", "--export-xmp", "wire", "--export-changes", "out")
    studio.photo("wire/a.jpg", 7, shot=2)
    confirmed("run", "wire", "--export-xmp", "wire", "--export-changes", "out")
    [kept] = confirmed.rows("SELECT photo_id, path, person FROM named_faces WHERE origin = 'editor'")
    assert (kept["photo_id"], kept["person"], Path(kept["path"]).exists()) == (first, NAME, False)
    assert confirmed.values("SELECT caption FROM photos WHERE path LIKE '%/a.jpg'") == [None]
    assert not Path("wire/a.jpg.xmp").exists()
    lines = list(map(json.loads, Path("out/00000002.jsonl").read_bytes().splitlines()))
    assert [(line["change"], line["path"] == kept["path"]) for line in lines] == [("unnamed", False), ("named", True)]
    confirmed("withdraw", first, "--yes")
    assert confirmed.values("SELECT count(*) FROM _stored_vectors") == [1]
    confirmed("check")
