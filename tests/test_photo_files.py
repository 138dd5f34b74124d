"""Photos and their metadata, as agencies and tools save them."""

import csv
import io
import os
from pathlib import Path

import numpy as np
import pytest
import studio
from PIL import ExifTags, Image
from studio import described, listed, packet

from tasks import limits
from tasks.sources.picture import open_picture

BOXES = "SELECT list([x, y, w, h] ORDER BY x) FROM faces JOIN files USING (photo_id) GROUP BY path"


def decoded(path):
    with open_picture(Path(path).read_bytes()) as picture:
        return picture, picture.decode()


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("progressive.JPG", "RGB", {"progressive": True}),
        ("cmyk.jpeg", "CMYK", {}),
        ("grey.jpg", "L", {}),
        ("alpha.png", "RGBA", {}),
        ("palette.png", "P", {}),
        ("packed.TIF", "RGB", {"compression": "tiff_lzw"}),
        ("deep.tiff", "I;16", {}),
        ("a.webp", "RGB", {}),
        ("a.avif", "RGB", {}),
        ("mislabelled.jpg", "RGB", {"format": "PNG"}),
    ],
)
def test_each_format_gives_the_same_picture(name, mode, options):
    grey = studio.picture(1).convert("L")
    (Image.fromarray(np.array(grey, np.uint16) * 257) if mode == "I;16" else grey.convert(mode)).save(name, **options)
    assert np.abs(decoded(name)[1].rgb - np.array(grey, float)[..., None]).mean() < 2


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_set_upright(orientation, suffix):
    picture, pixels = decoded(studio.photo(f"a.{suffix}", 1, 2, orientation=orientation))
    assert (picture.width, picture.height, picture.orientation) == (800, 420, orientation)
    assert np.abs(pixels.rgb - np.array(studio.picture(1, 2), float)).mean() < 4


def test_boxes_are_in_displayed_pixels_of_the_full_size(cutline):
    for orientation in range(1, 9):
        studio.photo(f"wire/{orientation}.jpg", 1, 4, orientation=orientation, quality=95)
    cutline("ingest", "wire")
    boxes = np.array(cutline.values(BOXES))
    assert boxes.shape == (8, 2, 4) and np.ptp(boxes, axis=0).max() <= 4
    studio.picture(1, 4).resize((9600, 5040)).save("large.jpg")
    assert max(decoded("large.jpg")[1].rgb.shape) < 2600
    cutline("ingest", "large.jpg")
    np.testing.assert_allclose(np.array(cutline.values(BOXES + " HAVING max(w) > 500")[0]) / 12, boxes[0], atol=20)


def test_a_photos_id_ignores_its_metadata_and_never_changes():
    def photo_id(path):
        with open_picture(Path(path).read_bytes()) as picture:
            return picture.photo_id()

    plain = photo_id(studio.photo("a.jpg", 1))
    assert photo_id(studio.with_iptc(studio.photo("b.jpg", 1, caption="New."), {120: b"Newer."})) == plain
    assert photo_id(studio.photo("c.jpg", 1, orientation=3)) != plain
    assert photo_id(studio.blank("d.png")) == "108cdc709e3183e0e77e"  # archives hold these ids


def test_captions_are_taken_in_order(cutline):
    sources = ["manifest", "sidecar", "text", "xmp", "iptc", "exif"]
    for n, source in enumerate(sources):
        has, exif = sources[n:], Image.Exif()
        exif[ExifTags.Base.ImageDescription] = "exif"
        path = studio.blank(f"{source}.jpg", n, exif=exif, xmp=described("xmp") if "xmp" in has else b"")
        studio.with_iptc(path, {120: b"iptc"} if "iptc" in has else {})
        path.with_suffix(".txt").write_text("text" * ("text" in has))
        Path(f"{source}.jpg.XMP" if n % 2 else f"{source}.xmp").write_bytes(described("sidecar" * ("sidecar" in has)))
    cutline("ingest", studio.sheet("m.csv", "image caption", *((f"{s}.jpg", s * (s == "manifest")) for s in sources)))
    assert cutline.values("SELECT caption FROM files WHERE parse_filename(path, true) = caption ORDER BY 1") == sorted(
        sources
    )


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_iptc_in_either_encoding(cutline, encoding):
    records = {120: "José Núñez’s rally.".encode(encoding), 80: b"Jo Lund", 55: b"20240304", 25: b"rally"}
    cutline("ingest", studio.with_iptc(studio.blank("a.jpg"), records))
    [photo] = cutline.rows("SELECT caption, credit, date, keywords FROM photos")
    assert list(photo.values()) == ["José Núñez’s rally.", "Jo Lund", "2024-03-04", ["rally"]]


def test_a_named_region_is_a_settled_name_below_an_editors(cutline):
    # Stored turned a quarter, so that the left of the displayed picture is the foot of the stored one.
    xmp = packet(studio.region("Ann Weller", 0.42, 0.75, 0.32, 0.15) + listed("Iptc4xmpExt:PersonInImage", "Tom Reyes"))
    cutline("run", studio.photo("a.jpg", 1, 4, orientation=6, xmp=xmp))
    named = "SELECT person || ' ' || origin FROM named_faces ORDER BY x"
    assert cutline.values(named) == ["Ann Weller file", "Tom Reyes run"]
    [left] = cutline.values("SELECT face_id FROM faces WHERE x < 400")
    cutline("decide", studio.sheet("fix.csv", "face_id name", (left, "Maria Lund")))
    os.utime("a.jpg", (1, 1))
    cutline("run", "a.jpg")
    assert cutline.values(named)[0] == "Maria Lund editor"


def test_litter_and_loops_of_links_are_passed_over(cutline):
    studio.blank("wire/day/a.JPG")
    for name in ("._a.jpg", ".hidden.jpg", "Thumbs.db", ".cache/b.jpg"):
        studio.blank(f"wire/{name}", 1, format="JPEG")
    Path("wire/day/up").symlink_to("..")
    Path("wire/self.jpg").symlink_to("self.jpg")
    assert "1 photos seen = 1 added" in cutline("ingest", "wire").out


def test_each_bad_file_names_its_cause(cutline):
    whole = studio.photo("wire/good.jpg", 1).read_bytes()
    Image.new("1", (12_000, 11_000)).save("wire/huge.png")
    studio.picture(1).save(png := io.BytesIO(), "PNG")
    bad = {"empty": b"", "cut": whole[:9000], "page": b"<html>404</html>", "half": png.getvalue()[:9000]}
    for name, content in bad.items():
        Path(f"wire/{name}.jpg").write_bytes(content)
    os.mkfifo("wire/pipe.jpg")
    studio.blank("wire/long.jpg", 1, xmp=described("a" * (limits.CAPTION_CHARACTERS + 1)))
    studio.blank("wire/names.jpg", 2, xmp=packet(listed("Iptc4xmpExt:PersonInImage", *range(limits.NAMES + 1))))
    studio.blank("wire/history.jpg", 3).with_suffix(".xmp").write_bytes(b" " * (limits.METADATA_BYTES + 1))
    assert "10 photos seen = 1 added + 0 known + 9 refused" in cutline("ingest", "wire").out
    reasons = {Path(row["path"]).stem: row["reason"] for row in cutline.rows("FROM rejects")}
    causes = {"empty": "empty", "cut": "truncated", "page": "not a readable", "half": "truncated", "pipe": "not a file"}
    causes |= {"huge": "megapixels", "long": "characters", "names": "200 names", "history": "16 MB"}
    assert {name: cause for name, cause in causes.items() if cause not in reasons[name]} == {}


@pytest.mark.parametrize(
    "xmp", [described("Cut")[:-9], b'<!DOCTYPE x [<!ENTITY e "Expanded">]>' + described("&e;")], ids=["cut", "entity"]
)
def test_broken_xmp_is_a_warning_and_hides_nothing(cutline, xmp):
    assert "XMP is broken" in cutline("ingest", studio.with_iptc(studio.blank("a.jpg", xmp=xmp), {120: b"Kept."})).err
    assert cutline.values("SELECT caption FROM files WHERE warning NOT NULL") == ["Kept."]


def test_a_run_that_refuses_everything_fails(cutline):
    Path("a.jpg").write_bytes(b"")
    assert "Every file was refused" in cutline.error("run", "a.jpg")


def test_real_files_give_the_captions_that_exiftool_reads(cutline, shared):
    folder = (shared / "formats").resolve()
    assert "0 refused" in cutline("ingest", folder).out
    captions = {row["path"]: (row["caption"] or "").split() for row in cutline.rows("FROM files")}
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        expected = {str(folder / row["file"]): row["caption"] for row in csv.DictReader(file)}
    expected = {path: text for path, text in expected.items() if not path.lower().endswith(".xmp")}
    stamps = ("Created with", "CREATOR", "DIGITAL CAMERA")
    real = {path: text.split() for path, text in expected.items() if text and not any(s in text for s in stamps)}
    assert len(real) > 30 and {path: captions[path] for path in real} == real
    assert np.ptp(cutline.values(BOXES + " HAVING path LIKE '%/derived/%'"), axis=0).max() <= 6
