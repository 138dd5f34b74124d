"""The learn flow."""

from pathlib import Path

from flows.job import flow, job
from flows.runner import PrefectRunner
from storage.archive import Archive
from storage.disk.features import DEEP
from tasks.learning import registry
from tasks.learning.settings import read_settings
from tasks.naming.job import learn_kind


@flow("learn")
def learn(
    metric: str = "ldml", features: str = DEEP, archive: str | Path | None = None, set: list[str] | None = None
) -> str:
    """Learn a metric from the archive's captions and decisions, store it, and return its id."""
    store = Archive(archive).require()
    with job(store, "learn"):
        return learn_kind(
            store,
            registry.check_kind(metric),
            registry.check_features(store, features),
            read_settings(set),
            PrefectRunner(),
        )
