"""The numbered files of changed names."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
import studio
from conftest import Cutline
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from test_wire import agencys

from benchmarks import generated
from benchmarks.generated import Photo
from storage.subjects import wire

NAMES = ["Ann Weller", "Tom Reyes", "Jo Berg"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    cutline = Cutline(tmp_path_factory.mktemp("changes") / "archive")
    generated.add(cutline.archive, [Photo(n, [n % 3], [NAMES[n % 3]]) for n in range(9)])
    cutline("name", "--metric", "euclidean")
    cutline("name", "--metric", "euclidean", "--min-confidence", 1)
    cutline("use", "run-1")
    return cutline


def export(cutline, folder="out"):
    return cutline("export", "changes", folder, "--min-confidence", 0.5).out


def lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def night(cutline):
    generated.add(cutline.archive, [Photo(20 + cutline.archive.settings().runs_made, [1], [NAMES[1]])])
    cutline("name", "--metric", "euclidean", "--defaults")


def undo(cutline):
    for action in cutline.values("SELECT action_id FROM decisions WHERE kind <> 'undo' AND NOT undone LIMIT 1"):
        cutline("decide", "--undo", action)


def merge(cutline):
    if {*NAMES[1:]} <= {*cutline.values("SELECT person FROM people")}:
        cutline.decide("action from name", ("merge", *NAMES[1:]))


def forget(cutline):
    if NAMES[0] in cutline.values("SELECT person FROM people"):
        cutline("forget", NAMES[0], "--yes")


def kill(cutline):
    item = wire.Item("1", "1", None, 1, "killed", f"{4:020}", photos=[f"{4:020}"])
    wire.replace_items(cutline.archive, ["1"], [item], cutline.archive.settings().followed)


def correct(cutline):
    cutline.decide("face_id name", (f"{1:014}00", "Ida Brandt"))


def use(cutline):
    cutline("use", "run-2")


@pytest.mark.slow
@settings(max_examples=2, phases=[Phase.generate])
@given(st.permutations([night, undo, merge, forget, kill, correct, use]))
def test_replaying_gives_the_names_that_stand(original, steps):
    with tempfile.TemporaryDirectory() as scratch:
        cutline, library = original.copy_to(Path(scratch, "archive")), {}
        for step in [lambda _: None, *steps]:
            step(cutline)
            export(cutline, scratch)
            for path in sorted(Path(scratch).glob("*.jsonl")):
                for line in lines(path):
                    assert (line["change"] == "named") == (library.get(line["face_id"]) is None)
                    library[line["face_id"]] = line["person"]
                path.unlink()
            standing = cutline.values("SELECT [face_id, person] FROM named_faces WHERE confidence >= 0.5")
            assert {face: person for face, person in library.items() if person} == dict(standing)


def test_only_changes_are_written_and_a_removal_has_no_name(original):
    cutline = original.copy_to(Path("archive").resolve())
    assert "9 named" in export(cutline)
    shutil.rmtree("archive/exports")  # as after a restore: the files tell what was said
    assert "nothing was written" in export(cutline)
    forget(cutline)
    export(cutline)
    assert sorted(path.name for path in Path("out").glob("0*")) == ["00000001.jsonl", "00000002.jsonl"]
    assert [(line["change"], line["person"], line["person_id"]) for line in lines("out/00000002.jsonl")] == [
        ("unnamed", None, None)
    ] * 3


def test_a_folder_keeps_its_threshold_and_hears_of_a_confirmation(original):
    cutline = original.copy_to(Path("archive").resolve())
    export(cutline)
    assert "nothing was written" in cutline("export", "changes", "out").out
    cutline.decide("face_id name", (f"{1:014}00", NAMES[1]))
    cutline("export", "changes", "out")
    [line] = lines("out/00000002.jsonl")
    assert (line["change"], line["person"], line["origin"]) == ("renamed", NAMES[1], "editor")


def test_a_mistyped_archive_is_neither_made_nor_given_the_folder(original):
    export(original.copy_to(Path("archive").resolve()))
    typo = Cutline(Path("archiv").resolve())
    assert "belongs to" in typo.error("run", studio.blank("a.jpg"), "--export-changes", "out")
    assert not typo.archive.folder.exists()
    typo("ingest", "a.jpg")
    Path("out/.cutline-export.json").unlink()  # as an earlier release left it
    assert "belongs to another archive" in typo.error("export", "changes", "out")


def test_a_photo_without_names_is_reported_as_killed_restored_moved_and_withdrawn(cutline):
    def told(*command):
        cutline(*command)
        cutline("export", "changes", "out")
        return [(line["change"], line["agency_id"]) for line in lines(max(Path("out/photos").iterdir()))]

    studio.blank("wire/a.jpg", xmp=agencys("A harbour.", "PICTURE KILL"))
    assert told("ingest", "wire") == [("killed", "7")]
    assert told("decide", studio.sheet("fix.csv", "action image", ("restore", "wire/a.jpg"))) == [("restored", "7")]
    Path("wire/a.jpg").rename("wire/b.jpg")
    assert told("ingest", "wire") == [("moved", "7")]
    assert told("withdraw", "wire/b.jpg", "--yes") == [("withdrawn", "7")]
    assert list(Path("out").glob("*.jsonl")) == []
