"""A night names again only what its changes can reach, and its run still reads as complete."""

import pytest
import studio
from test_naming import LIKELY

from benchmarks import generated as drawn
from storage.subjects import runs
from tasks import workers
from tasks.naming import job
from tasks.runner import Runner

NEW = list(drawn.photos(1600))[-30:]


def night(cutline, **options):
    return job.make_nightly_run(cutline.archive, Runner(), **options)


def names(cutline, run_id):
    return {row.face_id: row.person for row in runs.names(cutline.archive, run_id)}


def stored_rows(cutline, run_id):
    return sum(file.rows for file in cutline.archive.catalogue().files_of("proposals", run_id))


def test_a_night_stores_the_difference_and_agrees_with_a_full_run(cutline):
    drawn.add(cutline.archive, list(drawn.photos(1500)))
    cutline("name", *LIKELY)
    before, truth = names(cutline, "run-1"), drawn.add(cutline.archive, NEW[:15])
    assert (night(cutline), night(cutline), night(cutline, full=True)) == ("run-2", None, "run-3")
    assert cutline.values("SELECT builds_on FROM runs ORDER BY created_at") == [None, "run-1", None]
    assert 0 < stored_rows(cutline, "run-2") < stored_rows(cutline, "run-3") / 8
    part, full = names(cutline, "run-2"), names(cutline, "run-3")
    assert len(part.items() ^ full.items()) < 0.01 * len(full)
    assert sum(part.get(face) == name for face, name in truth.items()) > len(truth) / 2
    assert names(cutline, "run-1") == before
    cutline("check")


def test_a_correction_reaches_its_persons_other_photos_without_a_full_run(cutline):
    couple = [drawn.Photo(5000 + n, [7001, 7002], ["Ann Weller", "Tom Reyes"]) for n in range(3)]
    drawn.add(cutline.archive, list(drawn.photos(300)) + couple)
    night(cutline)
    cutline.decide("face_id name", (f"{5000:014}00", "Tom Reyes"))
    given = names(cutline, night(cutline))
    assert [given.get(f"{photo.number:014}00") for photo in couple] == ["Tom Reyes"] * 3
    assert cutline.values("SELECT builds_on FROM runs WHERE is_current") == ["run-1"]


def test_a_photo_whose_names_have_gone_loses_them_in_the_run(generated):
    [row] = generated.rows("FROM named_faces QUALIFY count(*) OVER (PARTITION BY person_id) = 1 LIMIT 1")
    generated.decide("action name", ("not_a_person", row["mention"]))
    assert row["face_id"] not in names(generated, night(generated))
    assert row["face_id"] in names(generated, "run-1")


@pytest.mark.slow
def test_a_full_run_comes_in_time_and_a_run_outlives_those_it_builds_on(cutline, monkeypatch):
    monkeypatch.setattr(job, "FULL_EVERY", 3)
    monkeypatch.setattr(runs, "NIGHTS_KEPT", 1)
    drawn.add(cutline.archive, list(drawn.photos(300)))
    seen = []
    for number in range(4):
        drawn.add(cutline.archive, [drawn.Photo(5000 + number, [7000 + number], [drawn.name_of(7000 + number)])])
        given = len(names(cutline, night(cutline)))
        seen += [(row["builds_on"], given > 100) for row in cutline.rows("FROM runs")]
    assert seen == [(None, True), ("run-1", True), ("run-2", True), (None, True)]
    assert {file.tag for file in cutline.archive.catalogue().files if file.table == "proposals"} == {"run-4"}


@pytest.mark.slow
@pytest.mark.parametrize("upset", ["forget", "change the metric"])
def test_where_the_last_run_cannot_be_built_on_all_is_named_again(generated, upset):
    drawn.add(generated.archive, NEW[:3])
    if upset == "forget":
        night(generated)
        generated("forget", name := NEW[0].names[0], "--yes")
        assert name not in generated.values("SELECT person FROM _stored_proposals")
    generated("run", studio.blank("a.jpg"), *["--metric", "pca"] * (upset == "change the metric"))
    assert generated.values("SELECT builds_on FROM runs WHERE is_current") == [None]
    generated("check")


def test_a_withdrawal_and_a_lost_cache_force_no_full_run(generated):
    generated("withdraw", f"{5:020}", "--yes")
    night(generated)
    assert generated.values("SELECT builds_on FROM runs WHERE is_current") == ["run-1"]
    generated("check")


@pytest.mark.parametrize(
    "options", [[], pytest.param(["--method", "hungarian", "--no-priors"], marks=pytest.mark.slow)]
)
def test_the_names_do_not_depend_on_the_shards(generated, monkeypatch, options):
    generated.decide("face_id name", *list(generated.truth.items())[:20:2])
    generated("name", *options)
    monkeypatch.setattr(workers, "SHARD_SIZE", 700)
    monkeypatch.setattr(workers, "SMALL", 1000)
    monkeypatch.setattr(workers, "WINDOW", 100_000)
    generated("name", *options)
    for table in ("proposals", "lookalikes", "duplicates", "groups"):
        whole, sharded = (
            generated.rows(f"SELECT * EXCLUDE (run_id) FROM _stored_{table} WHERE run_id = '{run}' ORDER BY ALL")
            for run in ("run-2", "run-3")
        )
        assert whole == sharded and (whole or table == "duplicates")


def test_a_photo_that_two_nights_named_has_the_later_nights_names(generated):
    [face] = generated.rows("FROM named_faces QUALIFY count(*) OVER (PARTITION BY photo_id) = 1 LIMIT 1")
    for person in ("Ann Weller", "Tom Reyes"):
        generated.decide("face_id name", (face["face_id"], person))
        assert names(generated, night(generated))[face["face_id"]] == person
    assert generated.values("SELECT builds_on FROM runs ORDER BY created_at") == [None, "run-1", "run-2"]


def test_a_nights_new_group_of_unnamed_faces_is_not_mixed_with_an_older_one(generated):
    def groups():
        return [set(ids) for ids in generated.values("SELECT list(face_id) FROM _current_groups GROUP BY number")]

    before = groups()
    stranger = drawn.add(generated.archive, [drawn.Photo(5000 + n, [7001], []) for n in range(3)])
    night(generated)
    assert generated.values("SELECT builds_on FROM runs WHERE is_current") == ["run-1"]
    assert len(before) > 1 and set(stranger) in groups()
