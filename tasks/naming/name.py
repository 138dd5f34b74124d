"""Naming an archive's faces, and storing the result as a run."""

import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.sweeps import PUBLISHED, Parts
from storage import runs
from storage.archive import Archive
from tasks.choices import METHOD, MIN_CONFIDENCE
from tasks.learning.kinds.plain import euclidean
from tasks.learning.lesson import Lesson
from tasks.learning.metric import embed_with
from tasks.naming import proposals
from tasks.naming.problem import read_problem
from tasks.naming.solve import solve
from tasks.naming.survey import Survey


def name_archive(archive: Archive, recipe: runs.Recipe, metric_id: str, nightly: bool, trial: bool = False) -> str:
    """Make a run and give its id."""
    inputs = runs.inputs(archive)  # taken first: should an editor decide meanwhile, the next night sees a change
    survey, problem = Survey.of(archive), read_problem(archive)
    face_ids = problem.faces["face_id"]
    faces, neighbours = embed_with(archive, metric_id, face_ids), survey.neighbours_among(face_ids)
    solution = solve(problem, faces, neighbours, recipe.method, parts_of(recipe))
    proposed = proposals.rows(problem, solution, recipe.min_confidence)
    named = given(proposed)
    tables = {
        "proposals": proposed,
        "links": proposals.links(problem, solution),
        "lookalikes": proposals.with_displaced(problem, solution, survey.lookalike_rows(named)),
        "groups": survey.group_rows(named),
    }
    return runs.add(
        archive, recipe, runs.Origin(metric_id, nightly, problem.last_decision, inputs), tables, trial=trial
    )


def parts_of(recipe: runs.Recipe) -> Parts:
    return Parts() if recipe.priors else PUBLISHED


def given(proposed: pa.Table) -> pa.Table:
    return proposed.filter(pc.is_in(proposed["status"], pa.array(["given", "settled"])))


def first_names(archive: Archive) -> pa.Table:
    """The names that a run with the default settings would give, without storing it."""
    problem, plain = read_problem(archive), euclidean(Lesson(archive, "deep"))
    face_ids = problem.faces["face_id"]
    faces, neighbours = plain.embed(archive, "deep", face_ids), Survey.of(archive).neighbours_among(face_ids)
    return given(proposals.rows(problem, solve(problem, faces, neighbours, METHOD, Parts()), MIN_CONFIDENCE))
