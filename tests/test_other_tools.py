"""Metadata as other programs write it."""

import hashlib
import io
from pathlib import Path

import numpy as np
import pytest
import studio
from PIL import ExifTags, Image, ImageOps, PngImagePlugin
from studio import described, listed, packet

from tasks.sources.metadata import read_metadata
from tasks.sources.picture import open_picture

CAPTION = "Ann Weller speaks."
RESOURCE = 'rdf:parseType="Resource"'


def read(path):
    with open_picture(Path(path).read_bytes()) as picture:
        return read_metadata(picture.image, {})


def dataset(record, number, value):
    return bytes([0x1C, record, number]) + len(value).to_bytes(2) + value


def resource(number, data):
    return b"8BIM" + number.to_bytes(2) + b"\0\0" + len(data).to_bytes(4) + data + b"\0" * (len(data) % 2)


def with_resources(*pieces, **options):
    data = (path := studio.blank("a.jpg", **options)).read_bytes()
    segments = (b"\xff\xed" + (len(piece) + 16).to_bytes(2) + b"Photoshop 3.0\0" + piece for piece in pieces)
    path.write_bytes(data[:2] + b"".join(segments) + data[2:])
    return path


def mwg(*regions):
    items = (
        f'<rdf:Description mwg-rs:Name="{name}" mwg-rs:Type="Face"><mwg-rs:Area '
        + " ".join(f'stArea:{side}="{value}"' for side, value in area.items())
        + "/></rdf:Description>"
        for name, area in regions
    )
    return f"<mwg-rs:Regions {RESOURCE}>{listed('mwg-rs:RegionList', *items)}</mwg-rs:Regions>"


@pytest.mark.parametrize(
    ("records", "caption"),
    [
        (dataset(1, 90, b"\x1b-L") + dataset(2, 120, "Анна".encode("iso8859-5")), "Анна"),
        (dataset(2, 120, "Zoë in Köln, café".encode()[:-1]), "Zoë in Köln, caf"),
        (dataset(2, 120, "café".encode("latin-1")), "café"),
    ],
)
def test_iim_in_its_character_set_and_over_two_segments(records, caption):
    block = resource(0x404, records)
    assert read(with_resources(block[:18], block[18:]))[0].caption == caption


@pytest.mark.parametrize(("digested", "caption"), [(b"as it was", "From IIM."), (None, CAPTION)])
def test_the_digest_says_which_is_newer(digested, caption):
    records = dataset(2, 120, b"From IIM.")
    block = resource(0x404, records) + resource(0x425, hashlib.md5(digested or records).digest())
    assert read(with_resources(block, xmp=described(CAPTION)))[0].caption == caption


@pytest.mark.parametrize("stamp", ["OLYMPUS DIGITAL CAMERA", "Digital Camera", "DCIM\\100GOPRO\\GOPR0412.JPG"])
def test_a_stamp_and_a_bare_year_hide_nothing(stamp):
    xmp = packet(listed("dc:description", stamp) + "<photoshop:DateCreated>2011</photoshop:DateCreated>")
    found, _ = read(studio.with_iptc(studio.blank("a.jpg", xmp=xmp), {120: CAPTION.encode(), 55: b"20110501"}))
    assert (found.caption, str(found.date)) == (CAPTION, "2011-05-01")


@pytest.mark.parametrize("name", ["iptc", "IPTC profile"])
def test_iim_in_a_png(name):
    block, chunks = resource(0x404, dataset(2, 120, CAPTION.encode())), PngImagePlugin.PngInfo()
    chunks.add_text("Raw profile type iptc", f"\n{name}\n{len(block):8}\n{block.hex()}\n", zip=True)
    assert read(studio.blank("a.png", pnginfo=chunks))[0].caption == CAPTION


def test_odd_regions_cost_only_themselves():
    middle = {"x": 0.5, "y": 0.5}
    regions = ("Ann", middle), ("Ida", middle | {"d": 0.5}), ("Tom", {"x": "left"}), ("Unknown 3", middle)
    found, warnings = read(studio.blank("a.jpg", xmp=packet(listed("dc:description", CAPTION) + mwg(*regions))))
    assert (found.caption, [region.name for region in found.regions]) == (CAPTION, ["Ann", "Ida"])
    assert len(warnings) == 1 and "Tom" in warnings[0]


@pytest.mark.parametrize(
    "properties",
    [
        f"<MP:RegionInfo {RESOURCE}>"
        + listed(
            "MPRI:Regions", '<rdf:Description MPReg:Rectangle="0.1, 0.2, 0.2, 0.4" MPReg:PersonDisplayName="Ann"/>'
        )
        + "</MP:RegionInfo>",
        listed(
            "Iptc4xmpExt:ImageRegion",
            '<rdf:Description><Iptc4xmpExt:RegionBoundary Iptc4xmpExt:rbX="0.1" Iptc4xmpExt:rbY="0.2" '
            f'Iptc4xmpExt:rbW="0.2" Iptc4xmpExt:rbH="0.4"/>'
            f"{listed('Iptc4xmpExt:PersonInImage', 'Ann')}</rdf:Description>",
        ),
    ],
    ids=["Microsoft", "IPTC"],
)
def test_regions_of_other_standards(properties):
    [region] = read(studio.blank("a.jpg", xmp=packet(properties)))[0].regions
    assert region.name == "Ann" and region.area == pytest.approx((0.2, 0.4, 0.2, 0.4))


def test_regions_meet_the_faces_that_are_there(cutline):
    image = Image.new("RGB", (1400, 600), "grey")
    image.paste(ImageOps.contain(studio.picture(1), (700, 600)))
    image.save("plain.jpg")
    cutline("ingest", "plain.jpg")
    [area] = cutline.rows(
        "SELECT (x + w / 2) / 1400 AS x, (y + h / 2) / 600 AS y, w / 1400 AS w, h / 600 AS h FROM faces"
    )
    missed = {"x": 0.9, "y": 0.2, "w": 0.05, "h": 0.1}
    Path("plain.jpg.xmp").write_bytes(packet(mwg(("Ann Weller", area), ("Ann Weller", area), ("Olive Trent", missed))))
    ImageOps.mirror(image).save("mirrored.jpg", xmp=packet(mwg(("Tom Reyes", area))))
    assert "skipped" in cutline("ingest", "plain.jpg", "mirrored.jpg").err
    assert cutline.values("SELECT person FROM named_faces ORDER BY x") == ["Ann Weller", "Olive Trent"]
    assert cutline.values("SELECT count(*) FROM faces") == [3]


def test_a_region_that_fits_no_face_is_never_settled_silently(cutline):
    studio.photo("turned.jpg", 1, 4, orientation=6)
    cutline("ingest", "turned.jpg")
    [area] = cutline.rows(
        "SELECT (x + w / 2) / width AS x, (y + h / 2) / height AS y, w / width AS w, h / height AS h "
        "FROM faces JOIN photos USING (photo_id) ORDER BY faces.x LIMIT 1"
    )
    Path("turned.jpg.xmp").write_bytes(packet(mwg(("Ann Weller", area))))  # as it is displayed
    studio.photo("crop.jpg", 2, xmp=packet(mwg(("Tom Reyes", {"x": 0.05, "y": 0.05, "w": 0.08, "h": 0.08}))))
    assert "Tom Reyes is on no face, and was skipped" in cutline("ingest", "turned.jpg", "crop.jpg").err
    assert cutline.values("SELECT person FROM named_faces") == ["Ann Weller"]
    assert cutline.values("SELECT count(*) FROM faces") == [3]


@pytest.mark.parametrize("text", ["binary comment", "DCIM\\100MEDIA", r"C:\Users\desk\My Pictures", "Acme ZX-10"])
def test_a_placeholder_hides_no_caption(text):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Make: "Acme", ExifTags.Base.Model: "ZX-10", ExifTags.Base.ImageDescription: CAPTION})
    assert read(studio.blank("a.jpg", xmp=studio.described(text), exif=exif))[0].caption == CAPTION


def test_an_undeclared_prefix_costs_nothing():
    found, warnings = read(
        studio.blank("a.jpg", xmp=packet(listed("dc:description", CAPTION) + "<own:Tag>1</own:Tag>"))
    )
    assert (found.caption, warnings) == (CAPTION, [])


@pytest.mark.parametrize("encoding", ["mac_roman", "cp1252"])
def test_undeclared_iim_of_macs_and_of_windows(encoding):
    caption = "Käthe Brückner’s café in Köln."
    assert read(studio.with_iptc(studio.blank("a.jpg"), {120: caption.encode(encoding)}))[0].caption == caption


def test_exif_3_has_utf8_and_a_placeholder_hides_no_date():
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = "Åse speaks.".encode()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2016:11:03 15:20:00"
    block = exif.tobytes().replace(b"\x01\x0e\x00\x02", b"\x01\x0e\x00\x81")
    assert b"\x01\x0e\x00\x81" in block
    unset = packet("<exif:DateTimeOriginal>0001-01-01T00:00:00</exif:DateTimeOriginal>")
    found = read(studio.blank("a.jpg", exif=block, xmp=unset))[0]
    assert (found.caption, str(found.date)) == ("Åse speaks.", "2016-11-03")


def test_the_day_of_digitizing_yields_to_the_captions(cutline):
    scanned = "<xmp:CreateDate>2010-05-06</xmp:CreateDate>"
    studio.blank("wire/a.jpg", xmp=packet(scanned))
    studio.blank("wire/b.jpg", 99, xmp=packet(scanned + listed("dc:description", "A parade on May 1, 1965.")))
    cutline("ingest", "wire")
    assert cutline.values("SELECT date::VARCHAR FROM photos ORDER BY path") == ["2010-05-06", "1965-05-01"]


def test_a_sidecar_turns_its_photo_and_waste_is_passed_over(cutline):
    for folder in ("wire", "wire/#recycle", "wire/@Recently-Snapshot"):
        studio.blank(f"{folder}/a.jpg")
    Path("wire/a.xmp").write_bytes(packet("<tiff:Orientation>6</tiff:Orientation>"))
    assert "1 photos seen" in cutline("ingest", "wire").out
    assert cutline.values("SELECT [width, height] FROM photos") == [[32, 48]]


def test_twelve_bits_in_sixteen_are_not_black():
    Image.fromarray(np.linspace(0, 4095, 1024).reshape(32, 32).astype(np.uint16)).save(file := io.BytesIO(), "TIFF")
    with open_picture(file.getvalue()) as picture:
        assert picture.pixels.rgb.mean() == pytest.approx(127, abs=2)


def test_real_troubles(shared):
    found = {path.stem: read(path)[0] for path in (shared / "troubles/files").glob("*.[jp][pn]g")}
    for stem in ("one_bad_region", "iim_corrected_later", "two_languages", "camera_stamp", "iim_in"):
        assert found[stem].caption == "Ann Weller, left, and Ida Brandt watch the launch."
    assert found["getty_personality"].shown == ["Ann Weller"]
