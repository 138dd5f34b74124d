"""Detectors, alignment, embedders and the papers' descriptors."""

from unittest.mock import Mock

import dlib
import numpy as np
import onnx
import pytest
import studio
from onnx import helper, numpy_helper
from PIL import Image, ImageOps

from cutline.demo.collection import Sitter, compose, portrait
from storage.commit import commit
from storage.errors import CutlineError
from storage.features import Models
from tasks import models
from tasks.faces import descriptors, embedders, finder, geometry
from tasks.faces.detectors import Hog
from tasks.faces.feature_sets import DLIB


@pytest.fixture(scope="module", params=["yunet", "hog"])
def detector(request):
    return Hog() if request.param == "hog" else request.getfixturevalue("yunet")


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


def test_the_converted_network_agrees_with_dlibs():
    chips = [np.array(studio.picture(person).crop((325, 100, 475, 250))) for person in range(3)]
    theirs = dlib.face_recognition_model_v1(str(models.dlib_model(models.RESNET))).compute_face_descriptor(chips)
    np.testing.assert_allclose(embedders.load(Models("hog", DLIB))(chips), np.array(theirs), atol=1e-5)


def test_faces_are_found_where_they_are(detector):
    image, boxes = compose([Sitter(person, 1) for person in (0, 4, 7)])
    found = detector(np.array(image))
    assert len(found) == len(geometry.same_faces(np.array(boxes), found.boxes)) == 3


@pytest.mark.parametrize("degrees", [-15, 15])
def test_a_tilted_face_is_set_upright(detector, degrees):
    upright, embedder = studio.picture(4), embedders.load(Models("hog", DLIB))
    images = [np.array(upright), np.array(upright.rotate(degrees))]
    points = [detector(image).points[0] for image in images]
    tilts = [np.angle((five[1] - five[0]) @ (1, -1j), deg=True) for five in points]
    assert tilts[1] - tilts[0] == pytest.approx(degrees, abs=7)
    first, second = embedder([embedder.chip(image, five) for image, five in zip(images, points, strict=True)])
    assert np.linalg.norm(first - second) < 0.3


def test_a_close_up_that_fills_the_frame(detector):
    found = detector(np.array(portrait(Sitter(4, 1)).resize((1104, 1344)).convert("RGB")))
    assert len(found) == 1 and found.boxes[0, 3] > 700


def test_a_group_of_forty(detector):
    wall = Image.new("RGB", (3000, 2000), "grey")
    for person in range(40):
        wall.paste(portrait(Sitter(person, 1)).resize((150, 183)), (100 + person % 10 * 290, 400 + person // 10 * 320))
    assert 39 <= len(detector(np.array(wall))) <= 40


@pytest.mark.parametrize(("name", "size"), [("sift", 3456), ("lbp", 7080)])
def test_the_papers_descriptors_tell_people_apart(detector, name, size):
    images = [studio.picture(person, shot=shot) for person in (1, 4, 7) for shot in (1, 2)]
    x = np.array(
        [getattr(descriptors, name)(np.array(ImageOps.grayscale(i)), detector(np.array(i)).points[0]) for i in images]
    )
    distances = np.linalg.norm(x[:, None] - x, axis=2) + 1e6 * np.eye(6)
    assert x.shape == (6, size) and distances.argmin(1).tolist() == [1, 0, 3, 2, 5, 4]


def test_a_model_with_another_hash_is_refused(tmp_path, monkeypatch):
    (tmp_path / models.YUNET).write_bytes(b"another version")
    monkeypatch.setenv("CUTLINE_MODELS", str(tmp_path))
    with pytest.raises(CutlineError, match="pinned SHA-256"):
        models.yunet_model()


@pytest.fixture
def without_yunet(monkeypatch):
    def unavailable():
        raise models.ModelUnavailable("Set CUTLINE_MODELS.")

    monkeypatch.setattr(models, "yunet_model", unavailable)
    monkeypatch.setattr(finder, "load", finder.Finder)  # not one that an earlier test loaded
    return monkeypatch


def test_without_yunet_a_new_archive_takes_hog_and_says_so(cutline, without_yunet):
    result = cutline("ingest", studio.photo("a.jpg", 1, 4))
    assert "HOG" in result.err and "CUTLINE_MODELS" in result.err and "2 new faces" in result.out


def test_an_archive_never_falls_back_to_another_detector(generated, without_yunet):
    with commit(generated.archive) as change:
        change.set(models=Models("yunet", DLIB))
    assert "CUTLINE_MODELS" in generated.error("ingest", studio.photo("a.jpg", 1))


@pytest.mark.parametrize("batch", ["n", 1])
def test_a_users_embedder(cutline, batch):
    cutline("ingest", studio.photo("a.jpg", 1, 4), "--embedder", tiny_embedder("one.onnx", batch=batch))
    cutline("ingest", studio.photo("b.jpg", 7))
    vectors = np.array(cutline.values("SELECT vector FROM _stored_vectors"))
    assert vectors.shape == (3, 32) and np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert "--redetect" in cutline.error("ingest", "b.jpg", "--embedder", tiny_embedder("two.onnx", seed=1))


def test_a_file_that_is_no_embedder(cutline):
    assert "cannot be used as an embedder" in cutline.error("ingest", studio.photo("a.jpg", 1), "--embedder", "a.jpg")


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
        patch.setattr("storage.upkeep.compact", Mock(side_effect=CutlineError("stopped")))
        assert "stopped" in cutline.error(*move)
    assert cutline.values("SELECT DISTINCT len(vector) FROM _stored_vectors") == [128]
    assert "2/2" in cutline(*move).err
    assert cutline.values("SELECT DISTINCT len(vector) FROM _stored_vectors") == [32]
    assert "another embedder" in cutline.error("name", "--metric", "euclidean-1")
    cutline("run", "wire")
    assert cutline.values("SELECT face_id FROM faces ORDER BY 1") == faces
    assert cutline.values("SELECT person FROM named_faces WHERE origin = 'editor'") == ["Tom Reyes"]
    cutline("check")


def test_redetection_moves_an_archive_from_hog_to_yunet(cutline, yunet, without_yunet):
    cutline("ingest", studio.photo("a.jpg", 1, 4))
    before = cutline.rows("SELECT face_id, x FROM faces ORDER BY x")
    without_yunet.setattr(models, "yunet_model", lambda: models.find_local(models.YUNET))
    cutline("ingest", "--redetect")
    after = cutline.rows("SELECT face_id, x FROM faces ORDER BY x")
    assert after != before and [face["face_id"] for face in after] == [face["face_id"] for face in before]
