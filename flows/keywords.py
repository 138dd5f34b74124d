"""The keywords flow."""

import logging
from pathlib import Path

from flows.job import flow, job
from flows.runner import PrefectRunner
from storage.archive import Archive
from storage.archive.vectors import add_vectors
from storage.errors import CutlineError
from storage.subjects import keywords as stored


@flow("keywords")
def keywords(archive: str | Path | None = None) -> int:
    """Suggest keywords for the photos that have none, and return how many photos have suggestions."""
    store = Archive(archive).require()
    with job(store, "keywords"):
        return suggest_keywords(store, required=True)


def suggest_keywords(archive: Archive, *, required: bool) -> int:
    from tasks.keywords import scenes, suggest

    if shortage := suggest.shortage(archive):
        if required:
            raise CutlineError(shortage)
        logging.getLogger("cutline").warning(shortage)
        return 0
    if stored.needs_suggestions(archive):
        runner = PrefectRunner()
        vocabulary = runner.step(scenes.vocabulary, archive)
        for vectors in runner.in_batches(
            scenes.describe_batch, stored.undescribed(archive), vocabulary, label="Describing photos"
        ):
            add_vectors(archive, "scenes", vectors)
        runner.step(suggest.suggest, archive)
    return stored.count_suggested(archive)
