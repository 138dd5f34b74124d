"""`forget` leaves nothing but what the docs say."""

import os
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import studio
from test_models import tiny_embedder
from test_wire import agencys

from benchmarks import generated as drawn
from storage.archive import maintenance


def tables_with(cutline, *texts):
    """Of every file on disk, listed or not."""
    files = cutline.archive.folder.rglob("*.parquet")
    contents = {path: str(pq.read_table(path, columns=None).to_pydict()) for path in files}
    return {path.parent.name for path, content in contents.items() if any(repr(text) in content for text in texts)}


def test_a_persons_faces_leave_every_file_and_their_metrics_go(generated):
    person = drawn.name_of(0)
    faces = generated.values(f"SELECT face_id FROM named_faces WHERE person = '{person}'")
    generated("decide", studio.sheet("fix.csv", "face_id name", (faces[0], person)))
    generated("name", "--method", "hungarian", "--metric", "ldml")
    maintenance.compact(generated.archive, fan_in=2)
    others = generated.rows(f"SELECT face_id, person FROM named_faces WHERE person <> '{person}' ORDER BY 1")
    shown = generated("forget", person, stdin=b"n\n", code=1).out
    assert "euclidean-1, ldml-2" in shown and tables_with(generated, *faces) > {"deep", "proposals", "metrics"}
    generated("forget", person, "--yes")
    assert tables_with(generated, *faces) == set()
    assert tables_with(generated, person) == {"suppressions", "deliveries"}  # as the manifest gave it
    assert generated.rows("FROM metrics") == [] and len(generated.rows("FROM runs")) == 2
    assert generated.rows("SELECT face_id, person FROM named_faces ORDER BY 1") == others
    generated("check")
    generated("run", studio.blank("a.jpg"))
    assert generated.values("SELECT metric_id FROM metrics") == ["ldml-3"]


def test_a_stopped_forget_is_reported_and_finished_by_the_next_write(cutline, monkeypatch):
    drawn.add(cutline.archive, [drawn.Photo(0, [1], ["Ann Weller"]), drawn.Photo(1, [2], ["Tom Reyes"])])
    hers, his = cutline.values("SELECT face_id FROM faces ORDER BY photo_id")
    cutline.decide("face_id name", (hers, "Ann Weller"))
    with monkeypatch.context() as stopped:
        stopped.setattr(Path, "unlink", lambda *_, **__: None)
        stopped.setattr(maintenance, "delete_unused_files", lambda _: None)
        cutline("forget", "Ann Weller", "--yes")
    assert "deep" in tables_with(cutline, hers) and "left to erase" in str(cutline("check", code=1))
    cutline.decide("face_id name", (his, "Tom Reyes"))
    assert tables_with(cutline, hers) == set()
    cutline("check")


@pytest.fixture
def forgotten(cutline):
    studio.photo("wire/a.jpg", 1, 4, caption="Ann Weller, left, greets Tom Reyes.")
    cutline("run", "wire")
    cutline("learn", "--features", "lbp")
    cutline("forget", "ann weller", "--yes")
    return cutline


def test_the_face_does_not_come_back(forgotten):
    os.utime("wire/a.jpg", (1, 1))
    forgotten("run", "wire")
    assert forgotten.values("SELECT count(*) FROM _stored_vectors WHERE features = 'lbp'") == [1]
    forgotten("ingest", "--redetect", "--embedder", tiny_embedder("tiny.onnx"))
    assert forgotten.values("SELECT x > 400 FROM faces") == [True]


def test_the_name_is_never_given_again(forgotten):
    studio.photo("wire/b.jpg", 1, shot=2, caption="ANN WELLER WAVES.")
    forgotten("run", "wire")
    forgotten("reparse")
    assert forgotten.values("SELECT person FROM people") == ["Tom Reyes"]
    [face] = forgotten.values("SELECT face_id FROM faces ANTI JOIN named_faces USING (face_id)")
    assert "erased" in forgotten.error("decide", studio.sheet("fix.csv", "face_id name", (face, "Ann Weller")))


def test_the_demos_contact_sheet_goes_too(demo):
    demo("forget", demo.values("SELECT person FROM named_faces")[0], "--yes")
    assert list(demo.archive.folder.rglob("*.jpg")) == []
    assert "Nobody in the archive is called" in demo.error("forget", "Jo Berg", "--yes")


def test_a_killed_photos_face_goes_too_though_no_run_named_it(cutline):
    studio.photo("wire/a.jpg", 1, xmp=agencys("Ann Weller speaks.", "PICTURE KILL"))
    cutline("ingest", "wire")
    cutline("forget", "Ann Weller", "--yes")
    cutline.decide("action image", ("restore", "wire/a.jpg"))
    assert cutline.values("SELECT count(*) FROM _stored_vectors") == [0] and cutline.rows("FROM people") == []


def test_other_spellings_and_unnamed_faces_go_if_the_faces_agree_and_are_listed_if_not(generated):
    photos = [([9001], ["Zelda Quorvane"]), ([9001], ["Zelda J. Quorvane"]), ([9001], []), ([9002], ["Quorvane"])]
    ids = list(drawn.add(generated.archive, [drawn.Photo(5000 + n, *photo) for n, photo in enumerate(photos)]))
    generated.decide("face_id name", *((face, names[0]) for face, (_, names) in zip(ids, photos, strict=True) if names))
    said = generated("forget", "Zelda Quorvane", "--yes").out
    assert "whose faces are the same: Zelda J. Quorvane" in said and "Among them are 1 without a name" in said
    assert "is erased under that name" in said and "cutline forget Quorvane" in said
    assert generated.values(f"SELECT face_id FROM faces WHERE face_id IN {ids}") == ids[3:]


def test_a_withdrawn_photo_leaves_no_face_and_no_name_in_any_file(generated):
    [face] = generated.rows("FROM named_faces LIMIT 1")
    tables = ("pictures", "faces", "proposals")

    def stored():
        rows = "SELECT count(*) FROM _stored_{} WHERE photo_id = ?"
        return [generated.archive.values(rows.format(table), face["photo_id"])[0] for table in tables]

    assert all(stored())
    generated("withdraw", face["photo_id"], "--yes")
    assert stored() == [0, 0, 0]
