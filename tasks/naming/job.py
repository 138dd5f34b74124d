"""From a recipe to a stored run."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from storage import last_run, runs
from storage.archive import Archive
from storage.runs import Recipe
from storage.snapshot import Snapshot
from tasks.choices import AUTO, METRICS
from tasks.faces.compute import describe_faces
from tasks.learning import register
from tasks.runner import Runner

if TYPE_CHECKING:
    from tasks.learning.lesson import Lesson

FULL_EVERY = 7  # runs, so that those which build on one another never drift far from a full one
log = logging.getLogger("cutline")


def make_run(archive: Archive, recipe: Recipe, runner: Runner, *, relearn: bool, trial: bool = False) -> str:
    """As a user asks: with `relearn`, the recipe's kind is learned first."""
    from tasks.naming.name import name_archive

    describe_faces(archive, recipe.features, runner)
    metric_id = _learned(archive, recipe, runner) if relearn else _serving(archive, recipe, runner, None)
    return runner.step(name_archive, archive, recipe, metric_id, trial=trial, dask=runner.dask)


def make_nightly_run(archive: Archive, runner: Runner, metric: str | None = None, *, full: bool = False) -> str | None:
    """With the current run's recipe, and on top of that run unless a `full` one is due. None if nothing has changed.

    The recipe comes from the archive, so a user's class in it is imported only if the night has it as `metric` too.
    """
    last = runs.current(archive)
    recipe = register.recipe(archive, metric=metric and register.check_kind(metric))
    describe_faces(archive, recipe.features, runner)
    if full or not (last and last.recipe == recipe and runs.can_be_built_on(archive, last)):
        last = None
    elif not _has_changed(archive, recipe):
        return None
    from tasks.naming.name import name_archive

    metric_id = _serving(archive, recipe, runner, metric)
    if last and (last.metric_id != metric_id or len(archive.catalogue().layers_of(last.run_id)) >= FULL_EVERY):
        last = None
    run_id = runner.step(name_archive, archive, recipe, metric_id, nightly=True, last=last, dask=runner.dask)
    runs.retire_old_nights(archive)
    return run_id


def _has_changed(archive: Archive, recipe: Recipe) -> bool:
    snapshot = Snapshot(archive)
    return bool(last_run.changed_photos(snapshot, last_run.digests(snapshot, recipe.features)))


def learn_kind(archive: Archive, kind: Any, features: str, settings: Mapping[str, str], runner: Runner) -> str:
    """Learn a metric and give its id. `kind` is a built-in one, `module:Class`, or an estimator."""
    from tasks.learning.learn import learn_metric

    describe_faces(archive, features, runner)
    return runner.step(learn_metric, archive, lesson_of(archive, features, runner.dask), kind, settings)


def lesson_of(archive: Archive, features: str, dask: str | None = None) -> "Lesson":
    """A metric learns from a fresh naming by the cosine. A stored run might still show a decision that was undone."""
    from tasks.learning.lesson import Lesson
    from tasks.naming.name import names_by_cosine

    return Lesson(archive, features, partial(names_by_cosine, archive, dask))


def _learned(archive: Archive, recipe: Recipe, runner: Runner) -> str:
    return learn_kind(archive, register.kind_of(recipe.metric), recipe.features, recipe.settings, runner)


def _serving(archive: Archive, recipe: Recipe, runner: Runner, named: str | None) -> str:
    from tasks.learning.own import Unimportable

    stored, kind = register.latest(archive, recipe), register.kind_of(recipe.metric)
    if stored and (stored.metric_id == recipe.metric or not register.is_due(archive, stored)):
        if stored.transforms and register.is_due(archive, stored):
            log.warning("%s has no vectors for newer faces, which get names from captions alone.", stored.metric_id)
        return stored.metric_id
    try:
        if kind in (AUTO, *METRICS, named):
            return _learned(archive, recipe, runner)
        cause = (
            f"The metric {recipe.metric} is due to be learned, and was not: give its class to the night as --metric."
        )
    except Unimportable as error:
        cause = str(error)
    metric_id = (
        stored.metric_id
        if stored
        else learn_kind(archive, register.default_kind(recipe.features), recipe.features, {}, runner)
    )
    log.warning("%s Naming goes on with %s.", cause, metric_id)
    return metric_id
