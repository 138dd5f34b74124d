"""Detectors, alignment, embedders and the papers' descriptors."""

import dlib
import numpy as np
import pytest
import studio
from PIL import Image, ImageOps
from PIL.ImageFilter import GaussianBlur

from cutline.demo.collection import Sitter, compose, portrait
from storage.disk.features import Models
from tasks import models
from tasks.faces import descriptors, embedders, geometry
from tasks.faces.detectors import Hog
from tasks.faces.feature_sets import DLIB


@pytest.fixture(scope="module", params=["yunet", "hog"])
def detector(request):
    return Hog() if request.param == "hog" else request.getfixturevalue("yunet")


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


def test_a_missing_subject_is_sought_again(yunet, shared):
    """A face seen from below, which the first search scores too low."""
    rgb = np.array(Image.open(shared / "wire" / "images" / "deea80d052.jpg"))
    subject = np.array([315, 115, 40, 48])
    first, second = (geometry.overlaps(subject, yunet(rgb, people).boxes).max(initial=0) for people in (0, 1))
    assert first == 0 and second > 0.5


def test_a_blurred_face_is_less_sharp():
    image, [box] = compose([Sitter(4, 1)])
    sharp, blurred = (geometry.sharpness(np.array(image.filter(GaussianBlur(r))), np.array(box)) for r in (0, 4))
    assert sharp > blurred + 0.3
