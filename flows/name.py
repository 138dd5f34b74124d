"""The name flow."""

from pathlib import Path

from flows import report
from flows.job import flow, job
from flows.runner import PrefectRunner
from storage.archive import Archive
from tasks.choices import Method
from tasks.learning import registry
from tasks.naming.job import make_run
from tasks.naming.settings import resolve_settings


@flow("name")
def name(
    method: Method | None = None,
    metric: str | None = None,
    features: str | None = None,
    priors: bool | None = None,
    min_confidence: float | None = None,
    archive: str | Path | None = None,
    set: list[str] | None = None,
    trial: bool = False,
    defaults: bool = False,
    dask: str | None = None,
) -> str:
    """Name the faces in a new run, which becomes the current one unless it is a trial, and give its id.

    `metric` is a kind or a module:Class, which is learned first, or a stored metric's id. A parameter that is left
    out keeps the current run's value, or with `defaults` takes Cutline's own.
    """
    store = Archive(archive).require()
    with job(store, "name"):
        naming = resolve_settings(store, method, metric, features, priors, min_confidence, set, defaults=defaults)
        before = store.settings().current_run
        run_id = make_run(store, naming, PrefectRunner(dask), relearn=registry.is_kind(metric or ""), trial=trial)
        report.report("name", report.named(store, before, run_id))
    return run_id
