"""What naming makes of captions, faces and decisions, on archives whose people are known."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import studio

from benchmarks import generated as drawn
from benchmarks.generated import Photo
from benchmarks.labelled import Named
from gmsl.naming.doubt import doubted
from storage.archive import index
from storage.archive.commit import commit, create
from storage.desk import queue
from storage.ids import name_id
from storage.subjects import frames, photo_batches
from tasks.choices import METRICS, MIN_CONFIDENCE, Method
from tasks.learning.metric import Metric

CROWD = [Photo(1000 + photo.number, photo.faces, photo.names) for photo in drawn.photos(300)]
LIKELY = "--min-confidence", 0.55  # for the tests of which name a face would get, however sure that is


def accuracy(cutline):
    named = cutline.rows("SELECT face_id, person FROM named_faces")
    return np.mean([cutline.truth[row["face_id"]] == row["person"] for row in named]), len(named)


def named(cutline, *some, options=()):
    """The names of these photos' faces, from left to right. A photo is its people and its caption's names."""
    drawn.add(cutline.archive, CROWD + [Photo(n, *photo) for n, photo in enumerate(some)])
    cutline("name", *options)
    return names_now(cutline)[: len(some)]


def names_now(cutline):
    return cutline.values(
        """SELECT list(person ORDER BY x) FROM faces LEFT JOIN (SELECT face_id, person FROM named_faces) USING (face_id)
        GROUP BY photo_id ORDER BY photo_id"""
    )


def test_the_demo_scores_well_and_says_what_it_is(demo_original):
    out = demo_original.printed.out
    precision, recall = (float(out.split(word)[1][:6]) for word in ("Precision", "recall"))
    assert "composed" in out and precision > 0.97 and recall > 0.93
    assert (demo_original.archive.folder / "contact-sheet.jpg").stat().st_size > 50_000
    assert "Flow run" not in demo_original.printed.err


def test_the_demo_keeps_out_of_a_real_archive(generated):
    assert "holds other photos" in generated.error("demo")


@pytest.mark.parametrize(
    "kind",
    [kind if kind in ("euclidean", "gmsl") else pytest.param(kind, marks=pytest.mark.slow) for kind in METRICS],
)
def test_each_metric_names_well_and_admissibly_with_both_methods(generated, kind):
    metric_id = generated("learn", "--metric", kind).last_line
    assert generated.rows(f"SELECT kind, note FROM metrics WHERE metric_id = '{metric_id}'") == [
        {"kind": kind, "note": None}
    ]
    for method in get_args(Method):
        generated("name", "--metric", metric_id, "--method", method, *LIKELY)
        right, count = accuracy(generated)
        assert right > 0.9 and count > 1000
    unmentioned = "FROM assignments ANTI JOIN mentions USING (photo_id, mention)"
    twice = "SELECT 1 FROM assignments GROUP BY GROUPING SETS ((run_id, face_id), (run_id, photo_id, person_id))"
    assert generated.rows(unmentioned) == generated.rows(f"{twice} HAVING count(*) > 1") == []


@pytest.mark.parametrize("method", get_args(Method))
def test_naming_as_in_the_paper_uses_faces_alone(generated, method):
    generated("name", "--no-priors", "--method", method)
    right, count = accuracy(generated)
    assert right > 0.8 and count > 800


@pytest.mark.slow
def test_the_same_inputs_give_the_same_run(generated):
    generated("name", "--metric", "ldml", "--trial")
    generated("name", "--metric", "ldml", "--trial")
    assert "\n0 faces changed" in generated("diff", "run-2", "run-3").out


def test_em_takes_no_evidence_from_dimensions_that_features_do_not_span(cutline):
    drawn.add(cutline.archive, CROWD)
    with commit(cutline.archive) as change:
        change.edit("deep", "true", "SELECT face_id, vector[:64] || vector[:64] AS vector FROM old")
    assert Metric.load(cutline.archive, cutline("learn", "--metric", "euclidean").last_line).projection.shape == (
        64,
        128,
    )


def test_confidence_is_not_overstated_and_trades_recall_for_precision(generated):
    generated("name", "--metric", "euclidean", *LIKELY)
    right, count = accuracy(generated)
    # Drawn faces are cleaner than real ones, so it may claim less than it delivers, but never more.
    assert right - 0.08 < generated.values("SELECT avg(confidence) FROM named_faces")[0] < right + 0.01
    generated("name", "--metric", "euclidean", "--min-confidence", "0.95")
    surer, fewer = accuracy(generated)
    assert surer > right and fewer < count
    assert generated.values("SELECT min(confidence) >= 0.95 AND max(confidence) < 1 FROM named_faces") == [True]


def test_too_few_pairs_are_said_to_be_so(cutline):
    drawn.add(cutline.archive, CROWD[:20])
    assert "Euclidean" in cutline("learn", "--metric", "gmsl").err


@pytest.mark.slow
@pytest.mark.parametrize("features", ["sift", "lbp"])
def test_the_papers_features_are_computed_once_and_name_faces(demo, features):
    faces = demo.values("SELECT face_id FROM faces ORDER BY 1")
    assert "Computing" in demo("name", "--features", features, "--metric", "pca").err
    assert "Computing" not in demo("learn", "--features", features, "--metric", "euclidean").err
    agreeing = "SELECT count(*) FROM (SELECT 1 FROM assignments GROUP BY face_id, person HAVING count(*) = 2)"
    assert demo.values(agreeing)[0] > 0.85 * len(demo.rows("FROM assignments WHERE run_id = 'run-1'"))
    assert demo.values("SELECT face_id FROM faces ORDER BY 1") == faces
    assert f"learned on {features} features" in demo.error("name", "--metric", "pca-2", "--features", "deep")


def test_short_forms_are_one_person_where_the_faces_agree(cutline):
    tom, ann = [([1], ["Tom W. Weller"])] * 4, [([2], ["Ann Weller"])] * 4
    doubtful = [([1], ["Weller"]), ([1], ["President Weller"]), ([2], ["Weller"]), ([3], ["Tom Weller"])]
    names = named(cutline, *doubtful, *tom, *ann)
    assert names[:3] == [["Tom W. Weller"], ["Tom W. Weller"], ["Ann Weller"]]
    assert names[3] != ["Tom W. Weller"] and names[-1] == ["Ann Weller"]


def test_a_surname_is_not_linked_to_a_spelling_that_is_itself_someone_else(cutline):
    tom, garbled = [([1], ["Tom Weller"])] * 6, [([1], ["Weller Tom Weller"])] * 3
    assert named(cutline, *[([1], ["Weller"])] * 4, *garbled, *tom) == [["Tom Weller"]] * 13


def test_one_matching_face_does_not_join_a_full_name_whose_other_faces_differ(cutline):
    other_tom, famous_tom = [([3], ["Tom Weller"])] * 5, [([1], ["Tom W. Weller"])] * 8
    names = named(cutline, ([1], ["Tom Weller"]), *other_tom, *famous_tom)
    assert names[:6] == [["Tom W. Weller"]] + [["Tom Weller"]] * 5


def test_a_surname_stays_unlinked_between_twins(cutline):
    twins = [([1], ["Ann Weller"]), ([1], ["Maria Weller"])] * 12
    assert named(cutline, *[([1], ["Weller"])] * 3, *twins)[:3] == [["Weller"]] * 3


def test_a_wife_is_not_her_husband_even_with_his_face(cutline):
    wife, *husband = named(cutline, ([1], ["Ann Weller"]), *[([1], ["Tom Weller"])] * 4)
    assert wife in (["Ann Weller"], [None]) and husband == [["Tom Weller"]] * 4


def test_an_absent_persons_name_is_not_given_to_a_stranger(cutline):
    assert named(cutline, ([2], ["Ann Weller"]), *[([1], ["Ann Weller"])] * 5)[:2] == [[None], ["Ann Weller"]]


def test_a_couple_always_together_is_doubtful_until_an_editor_decides(cutline):
    named(cutline, *[([1, 2] if n % 2 else [2, 1], ["Ann Weller", "Tom Reyes"]) for n in range(6)])
    theirs = "FROM named_faces WHERE person IN ('Ann Weller', 'Tom Reyes')"
    assert cutline.rows(f"{theirs} AND confidence > 0.8") == []
    cutline("decide", studio.sheet("fix.csv", "face_id name", ("0" * 16, "Tom Reyes")))
    cutline("name")
    assert names_now(cutline)[:6] == [["Tom Reyes", "Ann Weller"], ["Ann Weller", "Tom Reyes"]] * 3


@pytest.mark.parametrize("rounding", [-1e-9, 1e-9])
def test_faces_that_say_nothing_cast_no_doubt(generated, rounding):
    solution = Named(generated.archive, "euclidean-1").solution
    g, frame, chances = solution.photos.graph, solution.photos.layout.frame, solution.chances.expected
    naming = replace(solution.naming, evidence=np.full(len(g), rounding))
    np.testing.assert_allclose(doubted(g, frame, naming, chances, chances), chances, atol=1e-6)


def test_stated_places_name_strangers_and_a_wrong_one_is_listed(cutline):
    portraits = [([1], ["Ann Weller"]), ([2], ["Tom Reyes"])] * 4
    pairs = [([3, 4], ["Maria Lund", "Jo Berg"]), ([1, 2], ["Ann Weller", "Tom Reyes"])]
    batch, _ = drawn.batch(CROWD + [Photo(n, *photo) for n, photo in enumerate(pairs + portraits)])
    for delivery in batch.deliveries[len(CROWD) :][:2]:
        first, second = delivery.mentions
        delivery.mentions[:] = replace(first, pictured=0.99, place=-1), replace(second, pictured=0.99, place=1)
    photo_batches.add(create(cutline.archive), batch, drawn.models())
    cutline("name")
    assert names_now(cutline)[0] == ["Jo Berg", "Maria Lund"]
    assert cutline.values("SELECT DISTINCT path FROM caption_conflicts") == ["/generated/1.jpg"]
    assert cutline.values("SELECT DISTINCT caption_share FROM named_faces WHERE path = '/generated/0.jpg'") == [1]


def test_rows_tell_apart_people_with_the_same_place(cutline):
    people = ["Ann Weller", "Tom Reyes", "Maria Lund", "Jo Berg"]
    batch, _ = drawn.batch([*CROWD, Photo(0, [1, 2, 3, 4], people)])
    # From the left, the faces are at the back, the front, the back and the front.
    batch.faces[-4:] = [replace(face, y=(100, 330)[n % 2]) for n, face in enumerate(batch.faces[-4:])]
    mentions, stated = batch.deliveries[-1].mentions, [(1, 1), (1, 2), (-1, 1), (-1, 2)]
    mentions[:] = [replace(m, pictured=0.99, row=r, place_in_row=p) for m, (r, p) in zip(mentions, stated, strict=True)]
    photo_batches.add(create(cutline.archive), batch, drawn.models())
    cutline("name")
    assert names_now(cutline)[0] == ["Maria Lund", "Ann Weller", "Jo Berg", "Tom Reyes"]


def test_recrops_of_one_frame_count_as_one_photo(cutline):
    drawn.add(
        cutline.archive, CROWD + [Photo(n, [1 + n // 4], [["Ann Weller", "Tom Reyes"][n // 4]]) for n in range(8)]
    )
    frames.add(cutline.archive, [], [frames.Copy(photo_id=f"{n:020}", frame_id="0" * 20) for n in range(4)])
    cutline("name")
    shares = {
        r["person"]: r["share"]
        for r in cutline.rows("SELECT person, share: max(face_share) FROM named_faces GROUP BY 1")
    }
    assert shares["Ann Weller"] == 0 < shares["Tom Reyes"]


@pytest.mark.slow
def test_aliases_override_and_keep_namesakes_apart(cutline):
    named(cutline, ([1], ["The Boss"]), ([2], ["Tom Reyes"]), ([3], ["Tom Reyes"]), ([1], ["Ann Weller"]))
    rows = [
        ("The Boss", "Ann Weller", "", "Q1"),
        *(("", "Tom Reyes", f"/generated/{n}.jpg", f"Q{n + 1}") for n in (1, 2)),
    ]
    cutline("decide", studio.sheet("aliases.csv", "alias name image external_id", *rows))
    cutline("name")
    who = (
        "SELECT person || external_id FROM named_faces JOIN people USING (person_id, person) WHERE external_id NOT NULL"
    )
    assert cutline.values(f"{who} ORDER BY face_id") == ["Ann WellerQ1", "Tom ReyesQ2", "Tom ReyesQ3", "Ann WellerQ1"]
    assert cutline.values("SELECT person_id FROM people WHERE external_id = 'Q1'") == [name_id("Ann Weller")]


def test_an_uncertain_name_is_suggested_and_asked_about_but_not_given(cutline):
    assert named(cutline, ([1, 2], ["Ann Weller", "Tom Reyes"])) == [[None, None]]
    suggested = cutline.rows("FROM suggested_names WHERE path = '/generated/0.jpg'")
    assert {row["person"] for row in suggested} == {"Ann Weller", "Tom Reyes"}
    assert all(0.3 < row["confidence"] < MIN_CONFIDENCE for row in suggested)
    assert {row["photo_id"] for row in suggested} <= set(queue.next_photos(cutline.archive, 10**4))
    cutline.decide("face_id name", (suggested[0]["face_id"], suggested[0]["person"]))
    assert len(cutline.rows("FROM suggested_names WHERE path = '/generated/0.jpg'")) == 1


@pytest.mark.parametrize("change", ["(v + 1) * 1000", pytest.param("v - 0.113", marks=pytest.mark.slow)])
def test_names_do_not_depend_on_the_embedders_scale_or_centre(generated, change):
    names = "SELECT face_id || person FROM named_faces"
    generated("name", "--metric", "euclidean", *LIKELY)
    before = set(generated.values(names))
    with commit(generated.archive) as edit:
        edit.edit("deep", "true", f"SELECT face_id, [{change} FOR v IN vector] AS vector FROM old")
    index.drop(generated.archive)
    generated("name", "--metric", "euclidean", *LIKELY)
    assert len(before ^ set(generated.values(names))) < 0.03 * len(before)


def test_the_default_night_learns_a_metric_where_that_wins_and_keeps_a_chosen_one(cutline):
    """Eight of the features vary widely within a person, as with lighting, which misleads the cosine."""
    batch, _ = drawn.batch([Photo(n, [n % 25], [drawn.name_of(n % 25)]) for n in range(400)])
    for n, vector in enumerate(batch.deep.values()):
        vector[:8] += np.random.default_rng(n).normal(0, 0.2, 8)
    photo_batches.add(create(cutline.archive), batch, drawn.models())
    said = cutline("run", studio.blank("a.jpg")).err
    [metric] = cutline.rows("FROM metrics")
    assert metric["kind"] in ("ldml", "gmsl") and metric["note"] in said and "for the cosine" in said
    cutline("name", "--metric", "euclidean")
    cutline("run", "a.jpg", "--full")
    assert cutline.values("SELECT metric_id FROM runs WHERE is_current") == ["euclidean-2"]


def test_the_default_stays_the_cosine_where_pairs_are_few(cutline):
    drawn.add(cutline.archive, CROWD[:20])
    assert "too early to learn" in cutline("name").err
    assert cutline.values("SELECT kind FROM metrics") == ["euclidean"]
