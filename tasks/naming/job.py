"""Making a run from naming settings, which includes learning its metric when needed."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from storage.archive import Archive
from storage.archive.snapshot import Snapshot
from storage.jobs import last_run
from storage.subjects import runs
from storage.subjects.runs import NamingSettings
from tasks.choices import AUTO, METRICS
from tasks.faces.compute import describe_faces
from tasks.learning import registry
from tasks.naming.settings import resolve_settings
from tasks.runner import Runner

if TYPE_CHECKING:
    from tasks.learning.training_data import TrainingData

FULL_EVERY = 7  # every so many runs is a full one, so that incremental runs never drift far
log = logging.getLogger("cutline")


def make_run(archive: Archive, naming: NamingSettings, runner: Runner, *, relearn: bool, trial: bool = False) -> str:
    """Make the run that a user asks for. With `relearn`, a new metric of the settings' kind is learned first."""
    from tasks.naming.name import name_archive

    describe_faces(archive, naming.features, runner)
    metric_id = _learned(archive, naming, runner) if relearn else _serving(archive, naming, runner, None)
    return runner.step(name_archive, archive, naming, metric_id, trial=trial, dask=runner.dask)


def make_nightly_run(archive: Archive, runner: Runner, metric: str | None = None, *, full: bool = False) -> str | None:
    """Make a night's run with the current run's settings. Return None if nothing has changed.

    It is incremental, unless `full` is set or a full run is needed. The settings come from the archive, so a user's
    class in them is imported only if the night was also given it as `metric`.
    """
    last = runs.current(archive)
    naming = resolve_settings(archive, metric=metric and registry.check_kind(metric))
    describe_faces(archive, naming.features, runner)
    if full or not (last and last.naming == naming and runs.can_be_built_on(archive, last)):
        last = None
    elif not _has_changed(archive, naming):
        return None
    from tasks.naming.name import name_archive

    metric_id = _serving(archive, naming, runner, metric)
    if last and (last.metric_id != metric_id or len(archive.catalogue().layers_of(last.run_id)) >= FULL_EVERY):
        last = None
    run_id = runner.step(name_archive, archive, naming, metric_id, nightly=True, last=last, dask=runner.dask)
    runs.retire_old_nights(archive)
    return run_id


def _has_changed(archive: Archive, naming: NamingSettings) -> bool:
    snapshot = Snapshot(archive)
    return bool(last_run.changed_photos(snapshot, last_run.digests(snapshot, naming.features)))


def learn_kind(archive: Archive, kind: Any, features: str, settings: Mapping[str, str], runner: Runner) -> str:
    """Learn a metric and return its id. `kind` is a built-in kind, `module:Class`, or an estimator."""
    from tasks.learning.learn import learn_metric

    describe_faces(archive, features, runner)
    return runner.step(learn_metric, archive, training_data_of(archive, features, runner.dask), kind, settings)


def training_data_of(archive: Archive, features: str, dask: str | None = None) -> "TrainingData":
    """Return the training data, whose confident names come from a fresh naming by the cosine.

    A stored run might still reflect a decision that was undone.
    """
    from tasks.learning.training_data import TrainingData
    from tasks.naming.name import names_by_cosine

    return TrainingData(archive, features, partial(names_by_cosine, archive, dask))


def _learned(archive: Archive, naming: NamingSettings, runner: Runner) -> str:
    return learn_kind(archive, registry.kind_of(naming.metric), naming.features, naming.settings, runner)


def _serving(archive: Archive, naming: NamingSettings, runner: Runner, named: str | None) -> str:
    from tasks.learning.own import Unimportable

    stored = registry.latest(archive, naming)
    kind = registry.kind_of(naming.metric)
    if stored and (stored.metric_id == naming.metric or not registry.needs_relearning(archive, stored)):
        if stored.transforms and registry.needs_relearning(archive, stored):
            log.warning("%s has no vectors for newer faces, which get names from captions alone.", stored.metric_id)
        return stored.metric_id
    try:
        if kind in (AUTO, *METRICS, named):
            return _learned(archive, naming, runner)
        cause = (
            f"The metric {naming.metric} needs to be learned again. For that, give its class to the night as --metric."
        )
    except Unimportable as error:
        cause = str(error)
    metric_id = (
        stored.metric_id
        if stored
        else learn_kind(archive, registry.default_kind(naming.features), naming.features, {}, runner)
    )
    log.warning("%s Naming goes on with %s.", cause, metric_id)
    return metric_id
