"""Settings, estimators and features of a user's own, and comparing what they give."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import studio
from PIL import Image
from test_naming import LIKELY, accuracy

from benchmarks import generated as drawn
from cutline import open_archive

MODULE = """
import numpy as np
open("imported", "w").close()

class Flat:
    def __init__(self, keep=100): self.keep = keep
    def fit(self, pairs, y): assert pairs.shape[1:] == (2, 128) and set(y) == {1, -1}
    def transform(self, X): return X[:, :self.keep] + 1

class Bent(Flat):
    def transform(self, X): return np.tanh(20 * X)

class Broken(Flat):
    def fit(self, pairs, y): raise KeyError("colour")
"""


@pytest.fixture
def mine(monkeypatch):
    Path("mine.py").write_text(MODULE)
    monkeypatch.syspath_prepend(".")
    yield
    sys.modules.pop("mine", None)


def grow(cutline):
    more = [drawn.Photo(9000 + photo.number, photo.faces, photo.names) for photo in drawn.photos(600)]
    drawn.add(cutline.archive, more)
    return studio.blank("wire/a.jpg").parent


@pytest.mark.slow
def test_settings_are_checked_recorded_and_kept_by_the_night(generated):
    assert "Choose from n_components, alpha" in generated.error("name", "--metric", "ldml", "--set", "rank=8")
    assert "positive whole number" in generated.error("name", "--metric", "pca", "--set", "n_components=many")
    generated("name", "--metric", "pca", "--set", "n_components=32")
    generated("run", grow(generated))
    stored = generated.rows("SELECT settings, arrays[-1].shape FROM _stored_metrics WHERE kind = 'pca'")
    assert [list(row.values()) for row in stored] == [[{"n_components": "32"}, [32, 128]]] * 2


@pytest.mark.parametrize(("name", "features"), [("Flat", ["deep"]), ("Bent", ["deep", "own-2"])])
def test_an_estimator_is_stored_as_arrays_or_as_vectors(generated, mine, name, features):
    generated("name", "--metric", f"mine:{name}", "--set", "keep=120", *LIKELY)
    right, count = accuracy(generated)
    assert right > 0.9 and count > 1000
    assert generated.values("SELECT DISTINCT features FROM embeddings ORDER BY 1") == features
    assert generated.values("SELECT DISTINCT same FROM training_pairs WHERE metric_id = 'own-2' ORDER BY 1") == [
        False,
        True,
    ]
    generated("forget", drawn.name_of(0), "--yes")
    assert generated.archive.catalogue().features() == ["deep"] and generated.rows("FROM training_pairs") == []


@pytest.mark.slow
def test_a_night_imports_only_the_class_that_it_is_given(generated, mine):
    generated("name", "--metric", "mine:Flat")
    wire = grow(generated)
    Path("imported").unlink()
    del sys.modules["mine"]
    assert "give its class to the night" in generated("run", wire).err and not Path("imported").exists()
    Path("mine.py").rename("away.py")
    told = generated("run", studio.photo("b.jpg", 1), "--metric", "mine:Flat").err
    assert "cannot be imported" in told and "goes on with own-2" in told
    Path("away.py").rename("mine.py")
    generated("run", studio.photo("c.jpg", 2), "--metric", "mine:Flat")
    assert generated.values("SELECT metric_id FROM runs WHERE is_current") == ["own-3"]
    assert "Broken.fit failed (KeyError('colour'))" in generated.error("name", "--metric", "mine:Broken")


def write_vectors(ids, vectors):
    pq.write_table(pa.table({"face_id": ids, "vector": list(vectors)}), "v.parquet")
    return "v.parquet"


def test_imported_features_name_faces_and_are_erased(generated):
    ids, x = open_archive(generated.archive.folder).features()
    said = generated(
        "features", "import", "theirs", write_vectors([*ids[5:], "nonesuch"], x[[*range(5, len(x)), 0]])
    ).out
    assert f"{len(ids) - 5:,} vectors of length 128 imported; 1 unknown ids skipped; 5 faces have none" in said
    assert "0 faces have none" in generated("features", "import", "theirs", write_vectors(ids[:9], x[:9])).out
    generated("name", "--features", "theirs")
    assert accuracy(generated)[0] > 0.9
    generated("forget", drawn.name_of(0), "--yes")
    counts = generated.values("SELECT count(*) FROM _stored_vectors GROUP BY features")
    assert counts[0] == counts[1] < len(ids)


@pytest.mark.parametrize(
    ("name", "faces", "vectors", "cause"),
    [
        ("theirs", [0, 1], [[1.0], [np.nan]], "hold NaN"),
        ("theirs", [0, 1], [[1.0], [1.0, 2.0]], "lengths 1 to 2"),
        ("theirs", [0, 0], [[1.0], [2.0]], "repeat a face_id"),
        ("theirs", [9999], [[1.0]], "No face_id"),
        ("theirs", [0], ["one"], "vector as numbers"),
        ("deep", [0], [[1.0]], "cannot name your features"),
        ("../up", [0], [[1.0]], "cannot name your features"),
    ],
)
def test_bad_vectors_are_refused_with_the_cause(generated, name, faces, vectors, cause):
    assert cause in generated.error("features", "import", name, write_vectors([f"{n:014}00" for n in faces], vectors))
    assert generated.archive.catalogue().features() == ["deep"]


def test_crops_are_named_by_their_faces(cutline):
    cutline("ingest", studio.photo("a.jpg", 1, 4))
    assert "2 of 2 faces" in cutline("features", "crops", "crops").out
    assert [Image.open(f"crops/{face}.png").size for face in cutline.values("SELECT face_id FROM faces")] == [
        (112, 112)
    ] * 2


def test_a_trial_is_not_current_and_can_be_deleted(generated):
    assert generated("name", "--trial", "--metric", "pca", "--min-confidence", "0.99").last_line == "run-2"
    assert [(run["run_id"], run["is_current"]) for run in json.loads(generated("runs", "--json").out)] == [
        ("run-1", True),
        ("run-2", False),
    ]
    assert json.loads(generated("diff", "run-1", "run-2", "--json").out)[0].keys() >= {"face_id", "before", "after"}
    assert "current run" in generated.error("delete", "run-1") and "current run" in generated.error(
        "delete", "euclidean-1"
    )
    generated("delete", "run-2", "pca-2")
    assert generated.values("SELECT run_id FROM assignments UNION SELECT metric_id FROM metrics ORDER BY 1") == [
        "euclidean-1",
        "run-1",
    ]


@pytest.mark.slow
def test_compare_prefers_real_features_to_noise_and_calls_a_tie(generated):
    ids, x = open_archive(generated.archive.folder).features()
    generated("features", "import", "noise", write_vectors(ids, np.random.default_rng(0).normal(size=x.shape)))
    for features in ("noise", "deep", "deep"):
        generated("name", "--trial", "--no-priors", "--features", features)
    generated.decide("face_id name", *((face, generated.truth[face]) for face in ids[:60]))
    result = generated("compare", "run-2", "run-3", "run-4", "--json", "--plot", "comparison.png")
    first, _, last = json.loads(result.out)
    assert (first["run_id"], first["too_close_to"], last["run_id"]) == ("run-3", ["run-4"], "run-2")
    assert last["editors_f1"] < first["editors_f1"] < 1 and "too close to call" in result.err
    assert Path("comparison.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_notebook_needs_no_prefect(generated):
    script = f"""import sys, cutline
archive = cutline.open_archive({str(generated.archive.folder)!r})
pairs, y = archive.pairs()
assert pairs.shape == (len(y), 2, 128) and archive.name("pca", n_components=16) == "run-2"
assert archive.sql("SELECT run_id FROM runs WHERE is_current").fetchall() == [("run-1",)]
assert "prefect" not in sys.modules"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
