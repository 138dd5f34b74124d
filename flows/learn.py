"""The learn flow."""

from pathlib import Path

from prefect import flow

from flows.batches import in_batches, step
from storage.archive import Archive
from storage.errors import CutlineError
from storage.vectors import add_vectors
from tasks.choices import Features, Kind


@flow(name="learn", persist_result=False)
def learn(metric: Kind = "ldml", features: Features = "deep", archive: str | Path | None = None) -> str:
    """Learn a metric from the archive's captions and decisions, store it, and give its id."""
    store = Archive(archive).require()
    with store.job("learn"):
        describe_faces(store, features)
        return learn_kind(store, metric, features)


def learn_kind(archive: Archive, kind: str, features: str) -> str:
    from tasks.learning.learn import learn_metric

    return step(learn_metric, archive, kind, features)


def describe_faces(archive: Archive, features: str) -> None:
    """Give these features to the faces that lack them."""
    if archive.catalogue().rows(features) == archive.catalogue().rows("faces"):
        return
    from tasks.faces.describe import describe_batch, undescribed
    from tasks.faces.finder import Choice

    total, batches = undescribed(archive, features)
    models = Choice(**archive.setting("models"))
    label = f"Computing {features} features"
    for vectors in in_batches(describe_batch, batches, features, models, label=label, total=total):
        add_vectors(archive, features, vectors)
    if not archive.catalogue().rows(features):
        raise CutlineError(
            f"{features} features are computed from the photos, and none of their files was found. Mount their share."
        )
