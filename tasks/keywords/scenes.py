"""Whole-picture descriptors for an archive's photos, computed once each."""

from collections.abc import Iterator

import numpy as np

from storage.archive import Archive
from storage.errors import CutlineError
from storage.subjects import keywords, photos
from tasks.keywords import descriptors
from tasks.keywords.descriptors import Vocabulary
from tasks.sources.picture import stored_pixels

SAMPLE = 400  # photos, from which visual words are learned


def vocabulary(archive: Archive) -> Vocabulary:
    """Return the archive's visual words.

    They are learned only once, since every stored descriptor is a histogram of them.
    """
    if not keywords.vocabulary(archive):
        samples = [descriptors.sample_patches(rgb) for _, rgb in _pictures(photos.first(archive, SAMPLE))]
        if not samples:
            raise CutlineError(
                "Keywords are suggested from the photos, and none of their files was found. Mount their share."
            )
        keywords.add_vocabulary(archive, descriptors.learn_vocabulary(samples))
    stored = keywords.vocabulary(archive)
    return {kind: stored[kind] for kind in descriptors.WORDS}


def describe_batch(some: list[photos.Photo], words: Vocabulary) -> dict[str, np.ndarray]:
    return {photo_id: np.concatenate(descriptors.describe(rgb, words)) for photo_id, rgb in _pictures(some)}


def _pictures(some: list[photos.Photo]) -> Iterator[tuple[str, np.ndarray]]:
    for photo in some:
        if pixels := stored_pixels(photo.path, photo.photo_id, descriptors.SIDE):
            yield photo.photo_id, pixels.rgb
