"""Listing, comparing, choosing, scoring and retiring runs."""

from itertools import islice
from pathlib import Path

import pytest
import studio
from prefect import get_client
from prefect.artifacts import Artifact

from benchmarks import generated as drawn
from cutline import open_archive

CURRENT = "SELECT method, metric_id, min_confidence FROM runs WHERE is_current"


def night(cutline, number):
    return cutline("run", studio.blank(f"wire/{number}.jpg", number).parent)


def test_runs_are_listed_compared_and_rolled_back(generated):
    before = generated.rows("FROM named_faces ORDER BY face_id")
    assert generated("name", "--method", "hungarian", "--min-confidence", "0.99").last_line == "run-2"
    was, now = {row["face_id"] for row in before}, set(generated.values("SELECT face_id FROM named_faces"))
    lost, gained = len(was - now), len(now - was)
    assert ["*", "run-2"] in [line.split()[:2] for line in generated("runs").out.splitlines()]
    assert lost > 0 and f"{gained:,} named, {lost:,} unnamed" in generated("diff", "run-1", "run-2").out
    generated("use", "run-1")
    assert generated.rows("FROM named_faces ORDER BY face_id") == before
    assert "no run run-9" in generated.error("use", "run-9")
    assert "no metric cosine" in generated.error("name", "--metric", "cosine")


def test_evaluate_scores_against_a_truth_file(cutline):
    drawn.add(cutline.archive, [drawn.Photo(n, [n], [drawn.name_of(n)]) for n in range(4)])
    cutline("name")
    box = (435, 150, 130, 130)
    rows = [("0.jpg", *box, drawn.name_of(0)), ("1.jpg", *box, ""), ("2.jpg", *box, drawn.name_of(2))]
    truth = studio.sheet(
        "truth.csv", "image x y w h name", *rows, ("2.jpg", 0, 0, 9, 9, "A"), ("2.jpg", 20, 0, 9, 9, "B")
    )
    figures = cutline("evaluate", truth).last_line.split()
    assert figures[:4] == ["run-1", "0.6667", "0.5", "0.5714"] and figures[-1] == "0.25"
    assert list(Path().glob("*.png")) == []
    cutline("evaluate", truth, "--plot", "precision-recall.png")
    assert Path("precision-recall.png").read_bytes().startswith(b"\x89PNG")
    assert "no x column" in cutline.error("evaluate", studio.sheet("bad.csv", "image name", ("0.jpg", "A")))


def test_evaluate_says_which_decisions_a_run_knew(generated):
    [face] = generated.values("SELECT face_id FROM named_faces LIMIT 1")
    generated("decide", studio.sheet("fix.csv", "face_id name", (face, "Ann Weller")))
    generated("name")
    rows = [line.split()[:4] for line in generated("evaluate").out.splitlines()[-2:]]
    assert rows == [["run-1", "1", "no", "0.0"], ["run-2", "1", "yes", "1.0"]]


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "then"), [("pca", "pca-2"), ("ldml-1", "ldml-1")])
def test_a_night_keeps_the_users_choice_and_relearns_only_a_kind(cutline, metric, then):
    photos = drawn.photos(200)
    drawn.add(cutline.archive, list(islice(photos, 40)))
    if metric == "ldml-1":
        cutline("learn")
    cutline("name", "--method", "hungarian", "--metric", metric, "--min-confidence", "0.7")
    drawn.add(cutline.archive, list(photos))
    night(cutline, 0)
    assert cutline.rows(f"{CURRENT} AND nightly") == [{"method": "hungarian", "metric_id": then, "min_confidence": 0.7}]


@pytest.mark.slow
def test_seven_nights_are_kept_with_what_users_made_or_chose(cutline):
    for number in range(10):
        drawn.add(cutline.archive, [drawn.Photo(number, [number], [drawn.name_of(number)])])
        night(cutline, number)
        if number == 1:
            cutline("use", "run-1")
            cutline("name")
    assert cutline.values("SELECT run_id[5:]::INT FROM runs ORDER BY 1") == [1, 3, 5, 6, 7, 8, 9, 10, 11]
    night(cutline, 10)  # its only new photo has neither a face nor a name
    assert cutline.values("SELECT run_id FROM runs WHERE is_current") == ["run-11"]


def test_a_night_leaves_an_artifact_in_which_text_stays_text(flows):
    cutline = flows
    studio.photo("wire/a.jpg", 1, caption="Ann Weller waves.")
    cutline("run", "wire")
    studio.photo("wire/a.jpg", 1, caption="Tom Reyes waves to us.")
    Path("wire/[x](y)|<b>.jpg").touch()
    cutline("run", "wire")
    report = Artifact.get("cutline-nightly").data
    assert "| 2 | 0 | 1 | 1 | 0 |" in report and r"\[x\](y)\|\<b\>.jpg" in report
    assert "New people: 1" in report and "Names that changed: 1" in report
    assert "Weller" not in report and "Reyes" not in report
    assert get_client(sync_client=True).read_flow_by_name("nightly")


def test_an_option_that_is_left_out_keeps_the_current_runs_value(generated):
    current = "SELECT [method, metric_id, min_confidence::VARCHAR] FROM runs WHERE is_current"
    assert "Settings changed: min_confidence from 0.93 to 0.8." in generated("name", "--min-confidence", 0.8).out
    generated("name", "--method", "hungarian")
    assert generated.values(current) == [["hungarian", "euclidean-1", "0.8"]]
    open_archive(generated.archive.folder).name(trial=False)
    assert generated.values(current) == [["hungarian", "euclidean-1", "0.8"]]
    generated("name", "--defaults", "--metric", "euclidean-1")
    assert generated.values(current) == [["em", "euclidean-1", "0.93"]]
