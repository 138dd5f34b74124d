"""Captions that list people in order."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from test_naming import CROWD, names_now

from benchmarks import generated as drawn
from benchmarks.generated import Photo
from gmsl.naming.lineups import lineup
from storage.archive.commit import create
from storage.subjects import photo_batches


def test_the_chances_are_those_of_summing_over_every_alignment():
    rng = np.random.default_rng(0)
    x, y, height, quality = np.linspace(0.1, 0.9, 5), *rng.uniform(0.3, 0.5, (3, 5))
    line = lineup(np.arange(15).reshape(5, 3), np.array([1, 3, -1]), x, y, height, quality)
    weights = np.zeros((5, 4))
    total = 0
    for size in range(5):
        for faces in combinations(range(5), size):
            for positions in combinations(range(4), size):
                weight = paths(line, dict(zip(faces, positions, strict=True)))
                weights[faces, positions] += weight
                total += weight
    np.testing.assert_allclose(line.chances(np.zeros(15)), line.swaps @ weights[:, [0, 2, 3]] / total)


def paths(line, pairs, face=0, position=0):
    """The summed weight of every order of skipping the faces and positions that are not paired."""
    faces, positions = line.fit.shape
    total = float((face, position) == (faces, positions))
    if pairs.get(face) == position:
        total += np.exp(line.fit[face, position]) * paths(line, pairs, face + 1, position + 1)
    if face < faces and face not in pairs:
        total += np.exp(line.intruder[face, position]) * paths(line, pairs, face + 1, position)
    if position < positions and position not in pairs.values():
        total += np.exp(line.missed[face]) * paths(line, pairs, face, position + 1)
    return total


def named_in_a_row(cutline, count, places, change=lambda faces: faces):
    """`count` strangers stand in a row, and the caption lists those at these places."""
    names = {place: drawn.name_of(9000 + place) for place in places}
    batch, _ = drawn.batch([*CROWD, Photo(0, list(range(9000, 9000 + count)), list(names.values()))])
    mentions = batch.deliveries[-1].mentions
    mentions[:] = [replace(m, pictured=0.99, place=place) for m, place in zip(mentions, places, strict=True)]
    batch.faces[-count:] = change(batch.faces[-count:])
    photo_batches.add(create(cutline.archive), batch, drawn.models())
    cutline("name")
    place_of = {name: place for place, name in names.items()}
    return [place_of.get(name) for name in names_now(cutline)[0]]


@pytest.mark.parametrize("count", [3, 15])
def test_everyone_in_a_line_up_is_named(cutline, count):
    assert named_in_a_row(cutline, count, range(1, count + 1)) == list(range(1, count + 1))


def test_someone_without_a_name_takes_a_place(cutline):
    assert named_in_a_row(cutline, 4, [1, 3, 4]) == [1, None, 3, 4]


def test_a_bystander_in_the_background_takes_none(cutline):
    def with_bystander(faces):
        return [*faces[:2], replace(faces[2], w=50, h=50), *faces[3:]]

    assert named_in_a_row(cutline, 6, range(1, 6), with_bystander) == [1, 2, None, 3, 4, 5]


def test_a_missed_face_shifts_no_name(cutline):
    named = named_in_a_row(cutline, 8, range(1, 9), lambda faces: faces[:3] + faces[4:])
    assert all(given in (None, true) for given, true in zip(named, [1, 2, 3, 5, 6, 7, 8], strict=True))
    assert cutline.values(
        """SELECT mention FROM (FROM suggested_names UNION ALL BY NAME FROM named_faces)
        WHERE path = '/generated/0.jpg' ORDER BY x"""
    ) == [drawn.name_of(9000 + place) for place in (1, 2, 3, 5, 6, 7, 8)]


def test_one_face_too_many_leaves_the_names_uncertain(cutline):
    assert named_in_a_row(cutline, 4, [1, 2, 3]).count(None) >= 2


def test_a_bystander_beside_someone_who_is_left_is_no_conflict(cutline):
    portraits = [Photo(n, [1 + n % 2], [["Ann Weller", "Tom Reyes"][n % 2]]) for n in range(1, 9)]
    batch, _ = drawn.batch([*CROWD, *portraits, Photo(0, [9, 1, 2], ["Ann Weller", "Tom Reyes"])])
    first, second = batch.deliveries[-1].mentions
    batch.deliveries[-1].mentions[:] = replace(first, pictured=0.99, place=1), replace(second, pictured=0.99)
    photo_batches.add(create(cutline.archive), batch, drawn.models())
    cutline("name")
    assert names_now(cutline)[0] == [None, "Ann Weller", "Tom Reyes"] and cutline.rows("FROM caption_conflicts") == []
