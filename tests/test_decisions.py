"""An editor's decision shows at once, and lasts."""

import subprocess
import sys

import pytest
import studio

from benchmarks import generated as drawn
from cutline.review.actions import Action, apply
from storage import upkeep
from tasks.desk.workspace import Workspace
from tasks.learning.pairs import training_pairs
from tasks.spelling import name_id


@pytest.fixture
def pair(cutline):
    """One photo of two people, and their faces from the left."""
    cutline("run", studio.photo("wire/a.jpg", 1, 4, caption="Ann Weller, left, greets Tom Reyes, right.").parent)
    return cutline.values("SELECT face_id FROM faces ORDER BY x")


def names(cutline):
    return cutline.values("SELECT person || ' ' || origin FROM named_faces ORDER BY x")


def decide(cutline, header, *rows):
    return cutline("decide", studio.sheet("decisions.csv", header, *rows), "--editor", "desk").out.split()[-1]


def test_a_name_survives_everything_but_undo(cutline, pair):
    action = decide(cutline, "face_id name", (pair[0], "Maria Lund"))
    corrected = ["Maria Lund editor", "Tom Reyes run"]
    assert names(cutline) == corrected
    studio.photo("wire/a.jpg", 1, 4, caption="Ann Weller greets Tom Reyes, right, warmly.")
    for command in (
        ["run", "wire"],
        ["name", "--metric", "pca", "--method", "hungarian"],
        ["reparse"],
        ["use", "run-1"],
    ):
        cutline(*command)
        upkeep.compact(cutline.archive, fan_in=2)
        assert names(cutline) == corrected
    cutline("use", "run-3")
    cutline("decide", "--undo", action)
    assert names(cutline) == ["Ann Weller run", "Tom Reyes run"]
    log = cutline.rows(
        "SELECT editor = 'desk' AS desk, kind, undone FROM decisions WHERE decided_at <= now() ORDER BY action_id"
    )
    assert log == [{"desk": True, "kind": "name", "undone": True}, {"desk": False, "kind": "undo", "undone": False}]


def test_a_name_moved_to_another_face_leaves_the_first(cutline, pair):
    decide(cutline, "face_id name", (pair[0], "tom reyes"))
    assert names(cutline) == ["Tom Reyes editor"]


@pytest.mark.parametrize(("action", "faces"), [("reject", 2), ("nobody", 2), ("Not a face", 1)])
def test_a_name_taken_away_does_not_come_back(cutline, pair, action, faces):
    box = cutline.rows("SELECT x + 3, y, w, h FROM faces ORDER BY x")[0].values()
    decide(cutline, "action image x y w h name", (action, "wire/a.jpg", *box, "Ann Weller"))
    assert names(cutline) == ["Tom Reyes run"]
    cutline("name")
    assert names(cutline) == ["Tom Reyes run"] and len(cutline.rows("FROM faces")) == faces


def test_renames_and_merges_last_and_can_be_undone(generated):
    people = "SELECT person_id, person, count(*) AS faces FROM named_faces GROUP BY ALL ORDER BY 3 DESC, 1 LIMIT 2"
    first, second = generated.rows(people)
    rows = [("rename", first["person"], "Ann Weller"), ("merge", second["person"], "Ann Weller")]
    action = decide(generated, "action from name", *rows)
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
    decide(cutline, "face_id name", *((face, "Ann Weller") for face in left))
    pairs = training_pairs(cutline.archive, ambiguous=False)
    assert [pairs.face_ids[n] for n in pairs.index[pairs.y > 0].ravel()] == left


def test_the_pages_copy_of_the_views_follows_each_decision(generated):
    workspace = Workspace(generated.archive)
    first, second = workspace.rows("FROM _names WHERE person <> ? ORDER BY face_id LIMIT 2", drawn.name_of(0))
    for action in (
        Action(kind="name", faces=[first["face_id"]], name=drawn.name_of(0)),
        Action(kind="not_a_face", faces=[second["face_id"]]),
        Action(kind="rename", person_id=name_id(drawn.name_of(0)), name="Maria Lund"),
        *(Action(kind="undo", action_id=action_id) for action_id in (2, 3, 1)),
    ):
        before = workspace.rows("FROM _names ORDER BY face_id")
        apply(action, workspace, "desk")
        assert workspace.rows("FROM _names ORDER BY face_id") != before
        for query in ("FROM _names ORDER BY face_id", "FROM _mentions ORDER BY photo_id, position"):
            assert workspace.rows(query) == generated.archive.rows(query)
