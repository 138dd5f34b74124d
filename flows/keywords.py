"""The keywords flow."""

import logging
from pathlib import Path

from prefect import flow

from flows.batches import in_batches, step
from storage.archive import Archive
from storage.errors import CutlineError
from storage.vectors import add_vectors


@flow(name="keywords", persist_result=False)
def keywords(archive: str | Path | None = None) -> int:
    """Suggest keywords for the photos that have none, from those that have some. Gives how many photos."""
    store = Archive(archive).require()
    with store.job("keywords"):
        return suggest_keywords(store, required=True)


def suggest_keywords(archive: Archive, *, required: bool) -> int:
    from tasks.keywords import scenes, suggest

    if shortage := suggest.shortage(archive):
        if required:
            raise CutlineError(shortage)
        logging.getLogger("cutline").warning(shortage)
        return 0
    if suggest.is_due(archive):
        vocabulary = step(scenes.vocabulary, archive)
        total, batches = scenes.undescribed(archive)
        for vectors in in_batches(scenes.describe_batch, batches, vocabulary, label="Describing photos", total=total):
            add_vectors(archive, "scenes", vectors)
        step(suggest.suggest, archive)
    return int(archive.values("SELECT count(DISTINCT photo_id) FROM suggested_keywords")[0])
