"""Which models an archive uses: fallbacks, a user's own, and moving from one to another."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import onnx
import pytest
import studio
from onnx import helper, numpy_helper

from benchmarks import generated as drawn
from storage.archive.commit import commit
from storage.disk.features import Models
from storage.errors import CutlineError
from tasks import models
from tasks.faces import embedders, finder, onnx_files
from tasks.faces.feature_sets import DLIB, SFACE
from tasks.runtime import open_session


def tiny_embedder(path, seed=0, batch="n"):
    """An ONNX model with an ArcFace-style input: a random projection of the chip's 8 x 8 means."""
    weights = numpy_helper.from_array(np.random.default_rng(seed).normal(size=(192, 32)).astype(np.float32), "w")
    nodes = [
        helper.make_node("AveragePool", ["x"], ["pooled"], kernel_shape=[14, 14], strides=[14, 14]),
        helper.make_node("Flatten", ["pooled"], ["flat"]),
        helper.make_node("MatMul", ["flat", "w"], ["y"]),
    ]
    x, y = (
        helper.make_tensor_value_info(n, 1, shape) for n, shape in (("x", [batch, 3, 112, 112]), ("y", [batch, 32]))
    )
    graph = helper.make_graph(nodes, "tiny", [x], [y], [weights])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


def test_a_model_with_another_hash_is_refused(tmp_path, monkeypatch):
    (tmp_path / models.YUNET).write_bytes(b"another version")
    monkeypatch.setenv("CUTLINE_MODELS", str(tmp_path))
    with pytest.raises(CutlineError, match="pinned SHA-256"):
        models.yunet_model()


def without(patch, *finders):
    for name in finders:
        patch.setattr(models, name, Mock(side_effect=models.ModelUnavailable("Set CUTLINE_MODELS.")))
    patch.setattr(finder, "load", finder.Finder)  # not one that an earlier test loaded


@pytest.fixture
def without_yunet(monkeypatch):
    without(monkeypatch, "yunet_model")


def test_without_yunet_a_new_archive_takes_hog_and_says_so(cutline, without_yunet):
    result = cutline("ingest", studio.photo("a.jpg", 1, 4))
    assert "HOG" in result.err and "CUTLINE_MODELS" in result.err and "2 new faces" in result.out


def test_an_archive_never_falls_back_to_another_detector(generated, without_yunet):
    with commit(generated.archive) as change:
        change.set(models=Models("yunet", DLIB))
    assert "CUTLINE_MODELS" in generated.error("ingest", studio.photo("a.jpg", 1))


@pytest.mark.slow
@pytest.mark.parametrize("batch", ["n", 1])
def test_a_users_embedder(cutline, batch):
    cutline("ingest", studio.photo("a.jpg", 1, 4), "--embedder", tiny_embedder("one.onnx", batch=batch))
    cutline("ingest", studio.photo("b.jpg", 7))
    vectors = np.array(cutline.values("SELECT vector FROM _stored_vectors"))
    assert vectors.shape == (3, 32) and np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert "--redetect" in cutline.error("ingest", "b.jpg", "--embedder", tiny_embedder("two.onnx", seed=1))


def test_a_file_that_is_no_embedder(cutline):
    assert "cannot be used as an embedder" in cutline.error("ingest", studio.photo("a.jpg", 1), "--embedder", "a.jpg")


@pytest.mark.slow
def test_redetection_keeps_face_ids_and_decisions_and_can_resume(cutline, monkeypatch):
    for n in range(18):  # more than a batch
        if n % 6:
            studio.blank(f"wire/{n:02}.jpg", n)
        else:
            studio.photo(f"wire/{n:02}.jpg", n, caption="Ann Weller waves.")
    cutline("run", "wire")
    faces = cutline.values("SELECT face_id FROM faces ORDER BY 1")
    cutline("decide", studio.sheet("fix.csv", "face_id name", (faces[0], "Tom Reyes")))
    move = ("ingest", "--redetect", "--embedder", tiny_embedder("tiny.onnx"))
    with monkeypatch.context() as patch:
        patch.setattr("storage.archive.maintenance.compact", Mock(side_effect=CutlineError("stopped")))
        assert "stopped" in cutline.error(*move)
    assert cutline.values("SELECT DISTINCT len(vector) FROM _stored_vectors") == [128]
    assert "2/2" in cutline(*move).err
    assert cutline.values("SELECT DISTINCT len(vector) FROM _stored_vectors") == [32]
    assert "another embedder" in cutline.error("name", "--metric", "euclidean-1")
    cutline("run", "wire")
    assert cutline.values("SELECT face_id FROM faces ORDER BY 1") == faces
    assert cutline.values("SELECT person FROM named_faces WHERE origin = 'editor'") == ["Tom Reyes"]
    cutline("check")


def test_the_summary_of_each_run_names_the_fallbacks(cutline, monkeypatch):
    without(monkeypatch, "yunet_model", "sface_model")
    for command in (["run", studio.photo("a.jpg", 1)], ["run", "a.jpg"], ["name"]):
        assert "HOG detector instead of YuNet; dlib's face features instead of SFace" in cutline(*command).out


def portraits(count):
    for n in range(count):
        studio.photo(f"wire/{n}.jpg", 4, shot=n + 1, caption="Ann Weller waves.")


def test_nights_move_an_archive_to_better_models_in_steps_and_lose_nothing(cutline, yunet, sface, monkeypatch):
    portraits(4)
    with monkeypatch.context() as patch:
        without(patch, "yunet_model", "sface_model")
        cutline("run", "wire")
    faces = cutline.values("SELECT face_id FROM named_faces ORDER BY path")
    cutline.decide("face_id name", (faces[0], "Ann Weller"))
    names, boxes = "SELECT face_id, person, origin FROM named_faces ORDER BY path", "FROM faces ORDER BY face_id"
    before, old_boxes = cutline.rows(names), cutline.rows(boxes)
    Path("wire/3.jpg").unlink()
    monkeypatch.setattr("tasks.ingest.job.UPGRADE_STEP", 3)
    assert "1 photos left" in cutline("run", "wire").err
    assert cutline.rows(boxes) == old_boxes and cutline.archive.settings().models == Models("hog", DLIB)
    assert "weaker" not in cutline("run", "wire").out
    assert cutline.rows(boxes) != old_boxes and cutline.archive.settings().models == Models("yunet", SFACE)
    assert len(before) == 4 and cutline.rows(names) == before
    assert cutline.values("SELECT face_id FROM embeddings WHERE features = 'former-dlib'") == faces[3:]
    cutline("check")
    cutline("forget", "Ann Weller", "--yes")
    assert cutline.rows("FROM _stored_vectors") == cutline.rows("FROM _stored_kept_names") == []


def test_a_chosen_embedder_stays_and_a_better_detector_keeps_the_vectors_of_missing_photos(cutline, yunet, sface):
    portraits(2)
    with pytest.MonkeyPatch.context() as patch:
        without(patch, "yunet_model")
        cutline("ingest", "wire", "--embedder", "dlib")
    Path("wire/1.jpg").unlink()
    cutline("ingest", "wire")
    assert cutline.archive.settings().models == Models("yunet", DLIB, chosen=True)
    assert cutline.values("SELECT features FROM embeddings") == ["deep", "deep"]


def test_sface_loads_as_published_and_preparing_it_changes_no_vector(cutline, sface):
    cutline("ingest", studio.photo("a.jpg", 1), "--embedder", sface)
    assert cutline.archive.settings().models.embedder.input == "rgb:0..255"
    published, chip = onnx.load(sface), np.random.default_rng(0).uniform(0, 255, (1, 3, 112, 112)).astype("f")
    del published.graph.input[1:]
    theirs, ours = (open_session(model) for model in (published.SerializeToString(), onnx_files.prepared(sface)))
    np.testing.assert_allclose(ours.run(None, {"data": chip})[0], theirs.run(None, {"data": chip})[0], atol=1e-4)


def test_the_range_of_a_models_input_is_measured_and_a_wrong_one_is_refused(sface):
    model = onnx.load(sface)
    next(node for node in model.graph.node if node.op_type == "Conv").input[0] = "data"  # as InsightFace's take it
    onnx.save(model, "unscaled.onnx")
    assert embedders.checked(Path("unscaled.onnx"), None).features.input == "rgb:-1..1"
    with pytest.raises(CutlineError, match=r"probably --embedder-input bgr:0\.\.255"):
        embedders.checked(sface, "bgr:-1..1")


def test_a_stated_channel_order_is_followed():
    chip = np.random.default_rng(0).integers(255, size=(112, 112, 3), dtype=np.uint8) // [1, 2, 4]
    rgb, bgr = (embedders.checked(Path(tiny_embedder("a.onnx")), f"{order}:-1..1") for order in ("rgb", "bgr"))
    np.testing.assert_allclose(bgr([chip]), rgb([chip[..., ::-1]]))
    assert not np.allclose(bgr([chip]), rgb([chip]), atol=0.01)


def test_a_model_that_gives_all_faces_one_vector_is_refused(cutline):
    model = onnx.load(tiny_embedder("blind.onnx"))
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.zeros((192, 32), np.float32), "w"))
    onnx.save(model, "blind.onnx")
    assert "nearly the same vector" in cutline.error("ingest", studio.photo("a.jpg", 1), "--embedder", "blind.onnx")


def test_an_undeclared_table_is_not_taken_for_features(cutline):
    drawn.add(cutline.archive, [drawn.Photo(0, [1], [])])
    with pytest.raises(TypeError, match="declared"), commit(cutline.archive) as change:
        change.add("depe", [{"face_id": "0", "vector": [1.0]}])
    assert cutline.archive.catalogue().features() == ["deep"]
