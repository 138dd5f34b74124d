"""TagProp, its descriptors, and the keywords flow."""

import tracemalloc
from typing import get_args

import numpy as np
import pytest
import studio
from PIL import Image

import gmsl
from gmsl import tagprop

COLOURS = {"fire": (200, 40, 20), "sea": (20, 60, 200), "field": (30, 170, 50)}


def scenes(count, seed):
    """The first descriptor tells an image's word, and the second is noise. The last word is rare."""
    rng = np.random.default_rng(seed)
    word = rng.choice(4, count, p=[0.32, 0.32, 0.32, 0.04])
    return np.hstack([np.eye(4)[word] + rng.normal(0, 0.25, (count, 4)), rng.normal(size=(count, 4))]), np.eye(4)[word]


@pytest.mark.parametrize("weights", get_args(tagprop.Weights))
def test_each_variant_predicts_unseen_images(weights):
    model, (x, y) = gmsl.TagProp(weights, n_neighbors=10, descriptor_sizes=[4, 4]).fit(*scenes(400, 0)), scenes(200, 1)
    assert (model.predict(x, 1) * y).sum(1).mean() > 0.85


def test_learned_weights_find_the_telling_descriptor_and_sigmoids_lift_a_rare_word():
    x, y = scenes(400, 1)
    plain, lifted = (gmsl.TagProp(sigmoids=s, descriptor_sizes=[4, 4]).fit(*scenes(400, 0)) for s in (False, True))
    assert plain.coef_[0] > 5 * plain.coef_[1] >= 0
    assert lifted.predict_proba(x)[y[:, 3] > 0, 3].mean() > plain.predict_proba(x)[y[:, 3] > 0, 3].mean()


def test_an_image_is_left_out_of_its_own_neighbours():
    rng = np.random.default_rng(0)
    model = gmsl.TagProp("rank", n_neighbors=10).fit(rng.normal(size=(300, 4)), rng.random((300, 20)) < 0.3)
    assert np.exp(model.coef_[0]) / np.exp(model.coef_).sum() < 0.3


def test_neighbours_are_searched_in_blocks(monkeypatch):
    monkeypatch.setattr(tagprop, "BLOCK", 2**16)
    tracemalloc.start()
    gmsl.TagProp("equal", n_neighbors=3, sigmoids=False).fit(*scenes(6000, 0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 / 4


@pytest.mark.slow
def test_photos_without_keywords_get_them_from_those_alike(cutline):
    rng, rows = np.random.default_rng(0), []
    for n, (word, colour) in enumerate(list(COLOURS.items()) * 9):
        Image.fromarray(rng.normal(colour, 20, (64, 96, 3)).clip(0, 255).astype(np.uint8)).save(f"{word}-{n}.png")
        rows.append((f"{word}-{n}.png", f"{word};{word} view;take {n % 2}" * (n < 24)))
    cutline("ingest", studio.sheet("few.csv", "image keywords", *rows[:6]))
    assert "Too few photos have keywords" in cutline.error("keywords")
    cutline("ingest", studio.sheet("m.csv", "image keywords", *rows))
    assert cutline.archive.catalogue().rows("scenes") == 0
    cutline("run", "m.csv", "--keywords")
    suggested = cutline.rows(
        "SELECT path, list(keyword ORDER BY confidence DESC) AS words FROM suggested_keywords GROUP BY 1"
    )
    assert len(suggested) == 3
    for row in suggested:
        assert len(row["words"]) == 5 and f"/{row['words'][0].split()[0]}-" in row["path"]
    again = cutline("keywords")
    assert "3 photos" in again.out and "Describing" not in again.err
