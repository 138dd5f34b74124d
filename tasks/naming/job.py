"""From a recipe to a stored run."""

from storage.archive import Archive
from storage.runs import Recipe
from tasks.learning import register
from tasks.learning.job import describe_faces, learn_kind
from tasks.runner import Runner


def make_run(archive: Archive, recipe: Recipe, runner: Runner, *, relearn: bool = False, nightly: bool = False) -> str:
    from tasks.naming.name import name_archive

    if metric_id := None if relearn else register.usable(archive, recipe.metric, recipe.features):
        describe_faces(archive, recipe.features, runner)
    else:
        metric_id = learn_kind(archive, register.kind_of(recipe.metric), recipe.features, runner)
    return runner.step(name_archive, archive, recipe, metric_id, nightly)
