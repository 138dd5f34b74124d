"""The name flow."""

from pathlib import Path

from prefect import flow

from flows import report
from flows.batches import step
from flows.learn import describe_faces, learn_kind
from storage.archive import Archive
from storage.errors import CutlineError
from tasks import choices
from tasks.choices import Features, Method
from tasks.learning import register
from tasks.naming import runs


@flow(name="name", persist_result=False)
def name(
    method: Method = choices.METHOD,
    metric: str | None = None,
    features: Features | None = None,
    priors: bool = True,
    min_confidence: float = choices.MIN_CONFIDENCE,
    archive: str | Path | None = None,
) -> str:
    """Name the faces in a new run, which becomes the current one, and give its id.

    `metric` is a kind, which is learned first, or a stored metric's id.
    """
    if not 0 <= min_confidence <= 1:
        raise CutlineError("min_confidence is a probability: give a number from 0 to 1.")
    store = Archive(archive).require()
    with store.job("name"):
        space = features or "deep"
        if metric and metric not in register.KINDS:
            space = register.by_id(store, metric, features)["features"]
        before = store.setting("current_run")
        settings = runs.Settings(method, metric or choices.KIND[space], space, priors, min_confidence)
        run_id = make_run(store, settings, relearn=metric in register.KINDS, nightly=False)
        report.report("name", report.named(store, before, run_id))
    return run_id


def make_run(archive: Archive, settings: runs.Settings, *, relearn: bool, nightly: bool) -> str:
    from tasks.naming.name import name_archive

    describe_faces(archive, settings.features)
    metric_id = None if relearn else register.usable(archive, settings.metric, settings.features)
    metric_id = metric_id or learn_kind(archive, register.kind_of(settings.metric), settings.features)
    return step(name_archive, archive, settings, metric_id, nightly)
