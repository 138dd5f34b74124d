"""Whole-picture descriptors for an archive's photos, computed once each."""

from collections.abc import Iterator

import numpy as np

from storage.archive import Archive, Row
from storage.commit import commit
from storage.errors import CutlineError
from tasks.keywords import descriptors
from tasks.keywords.descriptors import Vocabulary
from tasks.sources.picture import stored_pixels

SAMPLE = 400  # photos, from which visual words are learned


def vocabulary(archive: Archive) -> Vocabulary:
    """The archive's visual words. They are learned once, since every stored descriptor counts them."""
    if not archive.catalogue().rows("vocabulary"):
        photos = archive.rows(f"SELECT photo_id, path FROM _photos ORDER BY photo_id LIMIT {SAMPLE}")
        samples = [descriptors.sample_patches(rgb) for _, rgb in _pictures(photos)]
        if not samples:
            raise CutlineError(
                "Keywords are suggested from the photos, and none of their files was found. Mount their share."
            )
        learned = descriptors.learn_vocabulary(samples)
        with commit(archive) as change:
            change.add("vocabulary", [{"kind": kind, "centre": centre} for kind in learned for centre in learned[kind]])
    rows = archive.rows("FROM _stored_vocabulary")
    return {kind: np.array([r["centre"] for r in rows if r["kind"] == kind], np.float32) for kind in descriptors.WORDS}


def undescribed(archive: Archive) -> tuple[int, Iterator[list[Row]]]:
    photos = archive.table("SELECT photo_id, path FROM _photos ANTI JOIN _stored_scenes USING (photo_id)")
    return len(photos), (batch.to_pylist() for batch in photos.to_batches(64))


def describe_batch(photos: list[Row], words: Vocabulary) -> dict[str, np.ndarray]:
    return {photo_id: np.concatenate(descriptors.describe(rgb, words)) for photo_id, rgb in _pictures(photos)}


def _pictures(photos: list[Row]) -> Iterator[tuple[str, np.ndarray]]:
    for photo in photos:
        if pixels := stored_pixels(photo["path"], photo["photo_id"], descriptors.SIDE):
            yield photo["photo_id"], pixels.rgb
