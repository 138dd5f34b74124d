"""Naming an archive's faces, and storing the result as a run."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.sweeps import PUBLISHED, Parts
from storage import reach, runs, slots
from storage.archive import Archive
from storage.features import DEEP
from storage.index import FaceIndex
from storage.snapshot import Snapshot
from tasks.choices import METHOD, MIN_CONFIDENCE
from tasks.learning.kinds.plain import euclidean
from tasks.learning.lesson import Lesson
from tasks.learning.metric import embed_with
from tasks.naming import proposals, questions
from tasks.naming.part import NAMES, Part
from tasks.naming.problem import read_problem
from tasks.naming.solve import solve
from tasks.naming.survey import Survey


def name_archive(
    archive: Archive,
    recipe: runs.Recipe,
    metric_id: str,
    nightly: bool,
    trial: bool = False,
    last: reach.Notes | None = None,
) -> str:
    """Make a run and give its id. With the `last` run's notes, it builds on that run where that saves work."""
    runs.keep_earlier_ids(archive)
    now, index = Snapshot(archive), FaceIndex(archive)
    inputs, digests = runs.inputs(now), reach.digests(now)
    part = Part.since(now, index, last, digests) if last else None
    survey = part.survey if part else Survey.of(now, index)
    kept = index if part else None  # all of a large archive needs the memory
    del index
    problem = read_problem(now, part.photos if part else None)
    face_ids = problem.faces["face_id"]
    faces, beyond = partial(embed_with, archive, metric_id, face_ids), None
    if part:
        further, beyond = part.beyond(now, problem)
        face_ids = pa.chunked_array(face_ids.chunks + further.chunks, pa.string())
    fitted, builds_on = (part.last.fitted, part.last.run_id) if part else (None, None)
    solution = solve(problem, faces, survey.neighbours_among(face_ids), recipe.method, parts_of(recipe), beyond, fitted)

    proposed = proposals.rows(problem, solution, recipe.min_confidence)
    everyones = part.with_the_rest(proposed) if part else proposed.select(NAMES)
    links, index = proposals.links(problem, solution), kept or FaceIndex(archive)
    mentioned = slots.people_in(now, part.photos if part else None, links)
    now.db.close()
    tables = {
        "proposals": proposed,
        "links": links,
        "lookalikes": proposals.with_displaced(problem, solution, survey.lookalike_rows(given(everyones))),
        "duplicates": questions.duplicates(mentioned, everyones, survey),
        "namesakes": questions.namesakes(problem, solution, survey, index),
    }
    fitted = solution.naming.fitted()
    del solution
    tables["groups"] = survey.group_rows(given(everyones), index)
    if part:
        tables["groups"] = part.renumbered(tables["groups"])
        tables = {name: part.own(rows) for name, rows in tables.items()} | {"renamed": part.renamed}
    origin = runs.Origin(metric_id, nightly, problem.last_decision, inputs, builds_on=builds_on)
    run_id = runs.add(archive, recipe, origin, tables, trial=trial)
    if not trial:
        reach.leave(archive, reach.Notes(run_id, digests, fitted))
    return run_id


def parts_of(recipe: runs.Recipe) -> Parts:
    return Parts() if recipe.priors else PUBLISHED


def given(proposed: pa.Table) -> pa.Table:
    return proposed.filter(pc.is_in(proposed["status"], pa.array(["given", "settled"])))


def first_names(archive: Archive) -> pa.Table:
    """The names that a run with the default settings would give, without storing it."""
    now, plain = Snapshot(archive), euclidean(Lesson(archive, DEEP))
    problem, survey = read_problem(now), Survey.of(now, FaceIndex(archive))
    face_ids = problem.faces["face_id"]
    faces, neighbours = partial(plain.embed, archive, DEEP, face_ids), survey.neighbours_among(face_ids)
    return given(proposals.rows(problem, solve(problem, faces, neighbours, METHOD, Parts()), MIN_CONFIDENCE))
