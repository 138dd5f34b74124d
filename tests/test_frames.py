"""Copies of one exposure."""

from pathlib import Path

import pytest
import studio
from conftest import Cutline

from benchmarks.frames import COPIES


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    cutline = Cutline(folder / "archive")
    cutline.image = studio.picture(1, 4, 7)
    studio.photo(folder / "a.jpg", 1, 4, 7, quality=95)
    studio.photo(folder / "next.jpg", 1, 4, 7, shot=2)
    cutline("ingest", folder / "a.jpg", folder / "next.jpg")
    return cutline


@pytest.fixture
def framed(original):
    cutline = original.copy_to(Path("archive").resolve())
    [cutline.face] = cutline.values(
        "SELECT arg_min(face_id, x) FROM faces JOIN photos USING (photo_id) WHERE path LIKE '%/a.jpg'"
    )
    cutline.deliver = lambda *kinds, **options: deliver(cutline, original.image, kinds, options)
    return cutline


def deliver(cutline, image, kinds, options):
    Path("copies").mkdir(exist_ok=True)
    for kind in kinds:
        COPIES[kind](image, 3).save(f"copies/{kind}.jpg", quality=60, **options)
    cutline("ingest", "copies")


def stems(cutline, rows="photos"):
    return sorted(cutline.values(f"SELECT parse_filename(path, true) FROM {rows}"))


def test_copies_share_a_frame_and_the_next_shot_does_not(framed):
    framed.deliver(*COPIES)
    frames = framed.values("SELECT list(parse_filename(path, true) ORDER BY 1) FROM photos GROUP BY frame_id")
    assert sorted(map(sorted, frames)) == sorted([sorted(["a", *COPIES]), ["next"]])


def test_a_decision_reaches_later_copies_and_goes_with_its_undo(framed):
    action = framed.decide("face_id name", (framed.face, "Ann Weller"))
    framed.deliver("half size")
    assert stems(framed, f"named_faces WHERE decided_on = '{framed.face}' AND x < 300") == ["a", "half size"]
    framed("decide", "--undo", action)
    assert stems(framed, "named_faces") == []


def test_withdrawal_covers_later_copies(framed):
    framed("withdraw", *framed.values("SELECT path FROM photos WHERE path LIKE '%/a.jpg'"), "--yes")
    framed.deliver("toned")
    assert stems(framed) == ["next"]


def test_a_kill_on_a_copy_hides_the_frame(framed):
    framed.deliver("banner", xmp=studio.described("PICTURE KILL"))
    assert stems(framed) == ["next"]


def test_forget_covers_later_copies(framed):
    framed.decide("face_id name", (framed.face, "Ann Weller"))
    framed("forget", "Ann Weller", "--yes")
    framed.deliver("toned")
    assert stems(framed, "faces JOIN photos USING (photo_id)").count("toned") == 2
