"""Selecting the photos that a run names: all of them, or those that changed and those whose names the changes can
affect.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage.archive import Archive
from storage.archive.index import Searcher
from storage.ids import words
from storage.jobs import last_run, naming_input
from storage.subjects import runs
from tasks.naming.nearest import likely_the_same
from tasks.workers import Workers

# All of a person's photos are named again if the changes amount to this SHARE of them. One more photo changes little
# for someone who has many. A decision has more effect, and counts as DECISION photos.
SHARE, DECISION = 1 / 8, 50
SURE = 0.9  # a name with this confidence is not changed by one more similar face
# How many other photos of a person are solved too, to show what they look like. The first number is for people whom a
# changed photo names.
CONTEXT, LESS_CONTEXT = 16, 5
LARGEST = 1 / 2  # if the scope is a larger share of the archive than this, a full run is made


@dataclass(frozen=True)
class Scope:
    stored: pa.Table  # photo_id of the photos whose names the run stores
    # Those photos and some other photos of their people. All other photos stay as the last run left them.
    solved: pa.Table
    builds_on: runs.Run | None = None
    first_group: int = 0  # the first number that is free for a group of unnamed faces

    def keeps(self, rows: pa.Table) -> np.ndarray:
        """Return, for each row, whether the run stores its photo."""
        return is_among(rows, self.stored) if self.builds_on else np.ones(len(rows), bool)

    def kept_rows(self, rows: pa.Table) -> pa.Table:
        return rows.filter(self.keeps(rows))


def everything(digests: pa.Table) -> Scope:
    return Scope(digests.select(["photo_id"]), digests.select(["photo_id"]))


def since(archive: Archive, last: runs.Run, digests: pa.Table, searcher: Searcher, workers: Workers) -> Scope:
    """Return the scope that has to be named again after the `last` run.

    If that is most of the archive, return everything.
    """
    changes = last_run.changed_photos(archive, digests)
    if len(changes) > LARGEST * len(digests):
        return everything(digests)
    alike = _alike(archive, changes, searcher, workers)
    stored = _moved(archive, changes, alike)
    solved = _photo_ids(stored, _context(archive, stored, changes, alike))
    if len(solved) > LARGEST * len(digests):
        return everything(digests)
    return Scope(stored, solved, last, last_run.next_group(archive))


def _alike(archive: Archive, changes: pa.Table, searcher: Searcher, workers: Workers) -> pa.Table:
    """Return the last run's results for the faces that resemble a face in a changed photo.

    That face is their `changed_id`.
    """
    faces = naming_input.faces_in(archive, changes)
    face, other_ids = likely_the_same(faces["face_id"], searcher, workers)
    pairs = pa.table({"changed_id": faces["photo_id"].take(face), "face_id": other_ids})
    found = pairs.join(last_run.results_for(archive, other_ids), "face_id", join_type="inner")
    return found.join(changes, "changed_id", "photo_id")


def _moved(archive: Archive, changes: pa.Table, alike: pa.Table) -> pa.Table:
    """Return the photos whose names may change.

    They are the changed photos, all photos of the people who have changed enough, and the photos of similar faces. A
    similar face with a confident name is included only along with its person, or after a decision.
    """
    named, looking = (pc.greater_equal(alike[column], SURE) for column in ("confidence", "likeness"))
    touching = pa.concat_tables(
        [
            last_run.people_of(archive, changes),
            pa.table({"photo_id": alike["changed_id"], "person_id": alike["person_id"]}).filter(named),
            pa.table({"photo_id": alike["changed_id"], "person_id": alike["lookalike_id"]}).filter(looking),
        ]
    )
    touching = touching.group_by(["photo_id", "person_id"]).aggregate([]).join(changes, "photo_id")
    weights = touching.append_column("weight", pc.if_else(touching["decided"], DECISION, 1))
    weights = weights.group_by("person_id").aggregate([("weight", "sum")])
    theirs = last_run.photos_of(archive, weights)
    counts = theirs.group_by("person_id").aggregate([("photo_id", "count")]).join(weights, "person_id")
    moved_people = counts.filter(pc.field("weight_sum") >= pc.field("photo_id_count") * SHARE)
    unsure = alike.filter(pc.or_(alike["decided"], pc.invert(pc.or_(named, looking))))
    return _photo_ids(changes, theirs.filter(is_among(theirs, moved_people, "person_id")), unsure)


def _context(archive: Archive, stored: pa.Table, changes: pa.Table, alike: pa.Table) -> pa.Table:
    """Return a few photos of each person whom the stored photos may name, preferring those with decisions.

    A spelling may also mean the person whom it means in other photos, or a person with a similar name and a similar
    face.
    """
    mentions = naming_input.mentions_in(archive, stored)
    linked = mentions.select(["photo_id", "name_id"]).join(last_run.linked_people(archive, mentions), "name_id")
    beside = alike.select(["changed_id", "person_id", "person"]).drop_null()
    beside = mentions.select(["photo_id", "mention"]).join(beside, "photo_id", "changed_id", join_type="inner")
    has_like_name = [not _stems(row["mention"]).isdisjoint(_stems(row["person"])) for row in beside.to_pylist()]
    parts = last_run.people_of(archive, stored), linked, beside.filter(pa.array(has_like_name, pa.bool_()))
    people = pa.concat_tables(part.select(["photo_id", "person_id"]) for part in parts).drop_null()

    order = [("person_id", "ascending"), ("has_decision", "descending"), ("as_written", "descending")]
    theirs = last_run.photos_of(archive, people).sort_by([*order, ("photo_id", "ascending")])
    person = theirs["person_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    rank = np.arange(len(person)) - np.searchsorted(person, person)
    is_in_a_change = is_among(theirs, people.filter(is_among(people, changes)), "person_id")
    return theirs.filter(rank < np.where(is_in_a_change, CONTEXT, LESS_CONTEXT))


def _stems(name: str) -> set[str]:
    return {word[:3] for word in words(name)}


def _photo_ids(*tables: pa.Table) -> pa.Table:
    ids = pa.chunked_array([chunk for table in tables for chunk in table["photo_id"].chunks], pa.string())
    return pa.table({"photo_id": ids.unique()})


def is_among(rows: pa.Table, others: pa.Table, column: str = "photo_id") -> np.ndarray:
    return pc.is_in(rows[column], others[column].combine_chunks()).to_numpy()
