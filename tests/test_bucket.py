"""Photos in S3, on a real server that listens on loopback."""

from pathlib import Path

import pytest
import studio
from moto.s3.models import s3_backends

from benchmarks.bucket import SECRET, serving
from tasks.sources.picture import stored_pixels

KEY = "in/Zoë à Köln + 1%.jpg"


@pytest.fixture(scope="module")
def served():
    with serving() as bucket:
        yield bucket


@pytest.fixture
def bucket(served):
    served.before = lambda _: None
    served.put(KEY, studio.photo("a.jpg", 1).read_bytes())
    served.put(f"{KEY}.xmp", studio.described("Ann Weller speaks."))
    return served


def test_a_prefix_is_read_once_and_then_only_listed(cutline, bucket):
    printed = cutline("run", "s3://wire/in/")
    [face] = cutline.rows("SELECT path, photo_id, person FROM named_faces")
    assert (face["path"], face["person"]) == (f"s3://wire/{KEY}", "Ann Weller")
    bucket.requests.clear()
    cutline("ingest", "s3://wire/in")
    assert bucket.requests and all("list-type" in request for request in bucket.requests)
    assert stored_pixels(face["path"], face["photo_id"]).rgb.size
    stored = b"".join(path.read_bytes() for path in cutline.archive.folder.rglob("*") if path.is_file())
    assert SECRET not in printed.out + printed.err + stored.decode("latin-1")
    cutline("export", "xmp", "out", "--min-confidence", 0)
    assert Path("out", Path(KEY).name + ".xmp").exists()


def test_a_manifest_names_objects(cutline, bucket):
    rows = (f"s3://wire/{KEY}", "Tom Reyes speaks."), ("s3://wire/in/gone.jpg", "")
    cutline("ingest", studio.sheet("list.csv", "image caption", *rows))
    assert cutline.values("SELECT caption FROM photos") == ["Tom Reyes speaks."]
    assert cutline.values("SELECT path FROM rejects") == ["s3://wire/in/gone.jpg"]


def test_a_listing_that_fails_on_its_second_page_drops_nothing(cutline, bucket):
    for n in range(1000):
        s3_backends["123456789012"]["aws"].put_object("wire", f"many/{n}.raw", b"")
    bucket.put("many/z.jpg", studio.blank("z.jpg").read_bytes())
    assert "1 added" in cutline("ingest", "s3://wire/many").out
    bucket.before = lambda request: "403 Forbidden" if "continuation-token" in request else None
    assert "s3://wire/many cannot be read" in cutline.error("run", "s3://wire/many")
    assert cutline.values("SELECT path FROM photos") == ["s3://wire/many/z.jpg"]


def test_a_key_in_an_address_is_refused_and_not_repeated(cutline, bucket):
    said = cutline.error("ingest", f"s3://test:{SECRET}@wire/in")
    assert "AWS_SECRET_ACCESS_KEY" in said and SECRET not in said


def test_a_key_with_two_slashes_is_one_reject(cutline, bucket):
    bucket.put("odd/a.jpg", studio.blank("z.jpg").read_bytes())
    s3_backends["123456789012"]["aws"].put_object("wire", "odd//b.jpg", b"")
    assert "1 added + 0 known + 1 refused" in cutline("ingest", "s3://wire/odd").out


def test_an_emptied_prefix_needs_no_right_to_the_bucket(cutline, bucket):
    bucket.put("drop/a.jpg", studio.blank("z.jpg").read_bytes())
    cutline("ingest", "s3://wire/drop")
    s3_backends["123456789012"]["aws"].delete_object("wire", "drop/a.jpg")
    bucket.before = lambda request: None if "drop" in request else "403 Forbidden"
    assert "has no photos" in cutline("ingest", "s3://wire/drop").err
