"""From a recipe to a stored run."""

import logging

from storage import reach, runs
from storage.archive import Archive
from storage.runs import Recipe
from tasks.choices import AUTO, METRICS
from tasks.learning import register
from tasks.learning.job import describe_faces, learn_kind
from tasks.runner import Runner

FULL_EVERY = 7  # runs, so that those which build on one another never drift far from a full one
log = logging.getLogger("cutline")


def make_run(archive: Archive, recipe: Recipe, runner: Runner, *, relearn: bool, trial: bool = False) -> str:
    """As a user asks: with `relearn`, the recipe's kind is learned first."""
    from tasks.naming.name import name_archive

    describe_faces(archive, recipe.features, runner)
    metric_id = _learned(archive, recipe, runner) if relearn else _serving(archive, recipe, runner, None)
    return runner.step(name_archive, archive, recipe, metric_id, False, trial)


def make_nightly_run(archive: Archive, runner: Runner, metric: str | None = None, *, full: bool = False) -> str | None:
    """With the current run's recipe, and on top of that run unless a `full` one is due. None if nothing has changed.

    The recipe comes from the archive, so a user's class in it is imported only if the night has it as `metric` too.
    """
    last = runs.current(archive)
    recipe = register.recipe(archive, metric=metric and register.check_kind(metric))
    if last and not full and (last.inputs, last.recipe) == (runs.inputs(archive), recipe):
        return None
    from tasks.naming.name import name_archive

    describe_faces(archive, recipe.features, runner)
    metric_id, notes = _serving(archive, recipe, runner, metric), None
    if last and not full and (last.recipe, last.metric_id) == (recipe, metric_id):
        notes = reach.left(archive) if len(archive.catalogue().layers_of(last.run_id)) < FULL_EVERY else None
    run_id = runner.step(name_archive, archive, recipe, metric_id, True, False, notes)
    runs.retire_old_nights(archive)
    return run_id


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
