"""The part of an archive that a night names again: what has changed, and what that can move.

Their people's other photos take part as witnesses, a few of each. Neighbours beyond those stay as they were.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.neighbours import FAINTEST, LIKELY, Beyond
from gmsl.naming.strangers import Strangers
from storage import reach, slots
from storage.index import FaceIndex
from storage.snapshot import Snapshot
from tasks.naming.problem import Problem
from tasks.naming.survey import Survey, cohort_of, crowd_of, nearest

# A person's other photos are named again where the changes are this share of them all. One more photo does not move
# someone well known, but a decision reaches far, and counts as many.
SHARE, DECISION = 1 / 8, 50
SURE = 0.9  # the confidence from which one more like face does not move a face
WITNESSES, FEWER_WITNESSES = 16, 5  # for a person of a changed photo, and for the others of one that it moves
LARGEST = 1 / 2  # of the archive: a larger part saves too little
NAMES = ["face_id", "person_id", "status", "confidence"]  # what lookalikes and groups need of the proposals


@dataclass(frozen=True)
class Part:
    last: reach.Notes  # of the run that it builds on
    renamed: pa.Table  # photo_id
    photos: pa.Table  # those, and the witnesses
    survey: Survey
    before: pa.Table  # the survey's faces, as the last run left them
    next_group: int

    @classmethod
    def since(cls, now: Snapshot, index: FaceIndex, last: reach.Notes, digests: pa.Table) -> "Part | None":
        """From the `last` run to these digests. None where it would be most of the archive."""
        changes = reach.changed(now, last.digests, digests)
        if len(changes) > LARGEST * len(digests):
            return None
        alike = _alike(index, reach.faces_in(now, changes))
        renamed = reach.moved(now, changes, alike, share=SHARE, decision=DECISION, sure=SURE)
        survey = Survey.of(now, index, reach.faces_in(now, renamed)["face_id"])
        face, rank = np.nonzero(survey.neighbours.closeness > LIKELY)
        likes = survey.faces.take(face).set_column(
            0, "face_id", survey.faces["face_id"].take(survey.neighbours.face[face, rank])
        )
        witnesses = np.where(_among(renamed, changes), WITNESSES, FEWER_WITNESSES)
        photos = reach.with_witnesses(now, renamed.append_column("witnesses", pa.array(witnesses)), likes)
        if len(photos) > LARGEST * len(digests):
            return None
        return cls(last, renamed, photos, survey, reach.as_they_were(now, survey.faces), reach.next_group(now))

    def beyond(self, now: Snapshot, problem: Problem) -> tuple[pa.ChunkedArray, Beyond]:
        """The ids of the neighbours in other photos with names, and what is known of them."""
        near = self.survey.neighbours
        faces = self.before.take(np.unique(near.face[near.same() > FAINTEST]))
        faces = faces.filter(~_among(faces, self.photos))
        mentions = slots.mentioned(now, faces.select(["photo_id"]))
        faces, photo_ids = faces.filter(_among(faces, mentions)), mentions["photo_id"].unique()

        def photo(rows: pa.Table) -> np.ndarray:
            return len(problem.graph.faces) + pc.index_in(rows["photo_id"], photo_ids).to_numpy().astype(int)

        def person(rows: pa.Table) -> np.ndarray:
            return pc.index_in(rows["person_id"], problem.people["person_id"]).fill_null(-1).to_numpy().astype(int)

        words = mentions["surname"].to_numpy().astype(int), mentions["one_word"].to_numpy()
        known = photo(faces), person(faces), faces["confidence"].to_numpy(), photo(mentions), person(mentions)
        return faces["face_id"], Beyond(*known, *words)

    def own(self, rows: pa.Table) -> pa.Table:
        return rows.filter(_among(rows, self.renamed))

    def with_the_rest(self, proposed: pa.Table) -> pa.Table:
        """These proposals in the photos that are named again, and the last run's for the survey's other faces."""
        others = self.before.filter(~_among(self.before, self.renamed))
        return pa.concat_tables([self.own(proposed).select(NAMES), others.select(NAMES)])

    def renumbered(self, groups: pa.Table) -> pa.Table:
        """A group keeps the number that one of its faces had, so it joins those that were not looked at."""
        label = groups["number"].to_numpy()
        had = self.before["number"].take(self.survey.rows_of(groups["face_id"])).fill_null(2**31 - 1).to_numpy()
        number = self.next_group + np.arange(label.max(initial=0) + 1)
        np.minimum.at(number, label, had)
        return groups.set_column(2, "number", pa.array(number[label], pa.int32()))


def _alike(index: FaceIndex, faces: pa.Table) -> pa.Table:
    """Each face_id that is likely the same as one of these faces, beside that one's photo_id."""
    rows = index.rows_of(faces["face_id"])
    faces, rows = faces.filter(rows >= 0), rows[rows >= 0]
    near, distance = nearest(index, rows)
    strangers = Strangers.among(cohort_of(index))
    face, rank = np.nonzero(strangers.closeness(distance, crowd_of(index, rows, strangers)[:, None]) > LIKELY)
    return faces.take(face).set_column(0, "face_id", index.face_ids.take(near[face, rank]))


def _among(rows: pa.Table, others: pa.Table) -> np.ndarray:
    """For each row, whether its photo is one of the others'."""
    return pc.is_in(rows["photo_id"], others["photo_id"].combine_chunks()).to_numpy()
