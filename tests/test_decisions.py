"""An editor's decision shows at once, and lasts."""

import subprocess
import sys
from dataclasses import replace

import pytest
import studio
from test_naming import LIKELY

from benchmarks import generated as drawn
from cutline.review.actions import Action, apply
from storage.archive import maintenance
from storage.archive.commit import create
from storage.archive.snapshot import ReviewArchive
from storage.ids import name_id
from storage.subjects import photo_batches, photos
from tasks.learning.pairs import training_pairs


@pytest.fixture
def pair(cutline):
    """One photo of two people, and their faces from the left."""
    cutline("run", studio.photo("wire/a.jpg", 1, 4, caption="Ann Weller, left, greets Tom Reyes, right.").parent)
    return cutline.values("SELECT face_id FROM faces ORDER BY x")


def names(cutline):
    return cutline.values("SELECT person || ' ' || origin FROM named_faces ORDER BY x")


def test_a_name_survives_everything_but_undo(cutline, pair):
    cutline("name", *LIKELY)
    action = cutline.decide("face_id name", (pair[0], "Maria Lund"))
    corrected = ["Maria Lund editor", "Tom Reyes run"]
    assert names(cutline) == corrected
    studio.photo("wire/a.jpg", 1, 4, caption="Ann Weller greets Tom Reyes, right, warmly.")
    for command in (
        ["run", "wire"],
        ["name", "--metric", "pca", "--method", "hungarian", *LIKELY],
        ["reparse"],
        ["use", "run-1"],
    ):
        cutline(*command)
        maintenance.compact(cutline.archive, fan_in=2)
        assert names(cutline) == corrected
    cutline("use", "run-4")
    cutline("decide", "--undo", action)
    assert names(cutline) == ["Ann Weller run", "Tom Reyes run"]
    log = cutline.rows(
        "SELECT editor = 'desk' AS desk, kind, undone FROM decisions WHERE decided_at <= now() ORDER BY action_id"
    )
    assert log == [{"desk": True, "kind": "name", "undone": True}, {"desk": False, "kind": "undo", "undone": False}]


def test_a_name_moved_to_another_face_leaves_the_first(cutline, pair):
    cutline.decide("face_id name", (pair[0], "tom reyes"))
    assert names(cutline) == ["Tom Reyes editor"]


@pytest.mark.parametrize(("action", "faces"), [("reject", 2), ("nobody", 2), ("Not a face", 1)])
def test_a_name_taken_away_does_not_come_back(cutline, pair, action, faces):
    box = cutline.rows("SELECT x + 3, y, w, h FROM faces ORDER BY x")[0].values()
    cutline.decide("action image x y w h name", (action, "wire/a.jpg", *box, "Ann Weller"))
    assert names(cutline) == ["Tom Reyes run"]
    cutline("name", *LIKELY)  # with one place contradicted, the other is less sure
    assert names(cutline) == ["Tom Reyes run"] and len(cutline.rows("FROM faces")) == faces


@pytest.mark.slow
def test_renames_and_merges_last_and_can_be_undone(generated):
    people = "SELECT person_id, person, count(*) AS faces FROM named_faces GROUP BY ALL ORDER BY 3 DESC, 1 LIMIT 2"
    first, second = generated.rows(people)
    rows = [("rename", first["person"], "Ann Weller"), ("merge", second["person"], "Ann Weller")]
    action = generated.decide("action from name", *rows)
    for _ in range(2):
        merged = generated.rows(people)[0]
        assert (merged["person_id"], merged["person"]) == (first["person_id"], "Ann Weller")
        assert merged["faces"] > first["faces"]
        generated("name")
    generated("decide", "--undo", action)
    generated("name")
    assert generated.rows(people) == [first, second]


def test_a_file_with_one_bad_row_stores_nothing(cutline, pair):
    sheet = studio.sheet("fix.csv", "face_id name", (pair[0], "Maria Lund"), ("nonesuch", "Jo Berg"))
    assert "row 3: There is no face nonesuch" in cutline.error("decide", sheet)
    assert cutline.rows("FROM decisions") == []


def test_editors_work_at_once_and_during_a_job(cutline, pair):
    sheets = [studio.sheet(f"{n}.csv", "face_id name", (pair[n % 2], f"Maria Lund{n % 2}")) for n in range(4)]
    with cutline.archive.job("nightly"):
        command = [sys.executable, "-m", "cutline", "decide", "--archive", cutline.archive.folder]
        assert [editor.wait() for editor in [subprocess.Popen([*command, sheet]) for sheet in sheets]] == [0] * 4
    assert cutline.values("SELECT action_id FROM decisions ORDER BY 1") == [1, 2, 3, 4]


def test_decisions_become_training_pairs(cutline):
    drawn.add(cutline.archive, [drawn.Photo(n, [1, 2], ["Ann Weller", "Tom Reyes"]) for n in range(2)])
    assert training_pairs(cutline.archive, ambiguous=False).count(1) == 0
    left = cutline.values("SELECT face_id FROM faces WHERE x < 400 ORDER BY 1")
    cutline.decide("face_id name", *((face, "Ann Weller") for face in left))
    pairs = training_pairs(cutline.archive, ambiguous=False)
    assert [pairs.face_ids[n] for n in pairs.index[pairs.y > 0].ravel()] == left


def test_the_pages_copy_of_the_views_follows_each_decision(generated):
    workspace = ReviewArchive(generated.archive)
    first, second = workspace.table(
        "FROM _names WHERE person <> ? ORDER BY face_id LIMIT 2", drawn.name_of(0)
    ).to_pylist()
    for action in (
        Action(kind="name", faces=[first["face_id"]], name=drawn.name_of(0)),
        Action(kind="not_a_face", faces=[second["face_id"]]),
        Action(kind="rename", person_id=name_id(drawn.name_of(0)), name="Maria Lund"),
        *(Action(kind="undo", action_id=action_id) for action_id in (2, 3, 1)),
    ):
        before = workspace.table("FROM _names ORDER BY face_id").to_pylist()
        apply(action, workspace, "desk")
        assert workspace.table("FROM _names ORDER BY face_id").to_pylist() != before
        for query in ("FROM _names ORDER BY face_id", "FROM _mentions ORDER BY photo_id, position"):
            assert workspace.table(query).to_pylist() == generated.archive.table(query).to_pylist()


def test_a_files_name_that_an_editor_rejected_is_no_match_to_learn_from(cutline):
    batch, _ = drawn.batch([drawn.Photo(n, [n, 9], ["Ann Weller"]) for n in range(2)])
    for delivery, face in zip(batch.deliveries, batch.faces[::2], strict=True):
        delivery.regions.append(photos.Region(face.x, face.y, face.w, face.h, "Ann Weller", name_id("Ann Weller")))
    photo_batches.add(create(cutline.archive), batch, drawn.models())
    assert training_pairs(cutline.archive).count(1) == 1
    cutline.decide("action face_id name", ("reject", batch.faces[0].face_id, "Ann Weller"))
    pairs = training_pairs(cutline.archive)
    assert batch.faces[0].face_id not in [pairs.face_ids[n] for n in pairs.index[pairs.y > 0].ravel()]


def test_a_context_is_whole_words(cutline):
    batch, _ = drawn.batch([drawn.Photo(n, [n], ["Weller"]) for n in range(2)])
    captions = ["Weller at a rally.", "Weller thanks them ALL."]
    batch.deliveries[:] = [replace(d, caption=text) for d, text in zip(batch.deliveries, captions, strict=True)]
    photo_batches.add(create(cutline.archive), batch, drawn.models())
    cutline.decide("from name context", ("Weller", "Ann Weller", "all"))
    assert cutline.values("SELECT person FROM mentions ORDER BY photo_id") == ["Weller", "Ann Weller"]


@pytest.mark.slow
def test_a_person_has_one_name_in_every_view(cutline):
    def shown():
        views = ("named_faces", "mentions", "people", "assignments")
        return cutline.values(" UNION ".join(f"SELECT person FROM {view}" for view in views))

    drawn.add(cutline.archive, [drawn.Photo(n, [1], ["JOSE NUNEZ"]) for n in range(3)])
    cutline("name")
    cutline.decide("face_id name", ("0" * 16, "jose nunez"))
    drawn.add(cutline.archive, [drawn.Photo(3, [1], ["Jose NUNEZ"]), drawn.Photo(4, [1], ["Jose Nunez"])])
    assert shown() == ["Jose Nunez"]
    roster = cutline.decide("name", ["José Núñez"])
    assert shown() == ["José Núñez"]
    cutline("decide", "--undo", roster)
    assert shown() == ["Jose Nunez"]
