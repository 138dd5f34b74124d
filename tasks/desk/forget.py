"""Forgetting a person: finding everything that is theirs, asking, erasing it, and saying what remains."""

import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from gmsl.naming.neighbours import SURE
from gmsl.naming.strangers import COHORT, Strangers, widening
from storage.archive import Archive, maintenance
from storage.desk.people import Card, cards
from storage.disk.features import DEEP
from storage.subjects import erasure, faces
from storage.subjects.people import Person, everyone, kept_apart_from
from tasks.desk.directory import Directory
from tasks.spelling import related, untitled
from tasks.wire.erase import carry_out

EXAMPLES = 200  # of the person's faces, with which every other face is compared


@dataclass(frozen=True)
class Forgetting:
    asked: list[Person]
    other_spellings: list[Person]  # a similar name, and faces that are surely the same
    doubtful_spellings: list[Card]  # only a similar name. It may be a relative's, so it is kept
    unnamed_faces: int
    erasure: erasure.Erasure

    def question(self) -> str:
        planned = self.erasure
        photos = len({face.photo_id for face in planned.faces})
        lines = [
            f"{_listed(self.asked)}: {len(planned.faces):,} faces in {photos:,} photos, with their features, boxes, "
            "decisions and names in every run.",
            f"Among them are {self.unnamed_faces:,} without a name, which look surely the same or are in a killed "
            "photo that mentions them." * bool(self.unnamed_faces),
            f"Other spellings whose faces are the same: {_listed(self.other_spellings)}" * bool(self.other_spellings),
            f"Names never given again: {', '.join(sorted({row.name for row in planned.spellings}))}",
            f"Metrics learned from those faces: {', '.join(planned.metrics) or 'none'}",
            self._doubts(),
        ]
        return "\n".join(filter(None, lines))

    def outcome(self) -> str:
        remains = (
            "What remains: the source photos, their captions and metadata, a record that keeps the name and these "
            "faces out, any face of theirs that was not recognised, exports until you run them again, and your backups."
        )
        lines = [f"{_listed(self.asked)} is erased{' under that name' * bool(self.doubtful_spellings)}."]
        return "\n".join(filter(None, [*lines, self._doubts(), remains]))

    def _doubts(self) -> str:
        if not self.doubtful_spellings:
            return ""
        each = "; ".join(f"{card.person} ({card.faces:,} faces)" for card in self.doubtful_spellings)
        command = shlex.join(["cutline", "forget", *(card.person for card in self.doubtful_spellings)])
        return (
            f"These may be the same person, but their faces do not show it, so they remain: {each}\n"
            f"To erase them too: {command}"
        )


def forget(archive: Archive, names: Sequence[str], confirm: Callable[[str], None]) -> str:
    """Erase the people, and return a report of what was erased and what remains.

    `confirm` is first shown what would be erased, and can raise an exception to prevent it.
    """
    with archive.job("forget"):
        maintenance.delete_unused_files(archive)  # files that an interrupted `forget` has left
        decisions_made = archive.settings().decisions_made
        planned = _plan(archive, names)
        confirm(planned.question())
        with archive.commit_lock():
            if archive.settings().decisions_made != decisions_made:  # an editor may have named another face since
                planned = _plan(archive, names)
            carry_out(archive, planned.erasure)
    return planned.outcome()


def _plan(archive: Archive, names: Sequence[str]) -> Forgetting:
    directory = Directory(archive)
    asked = [
        directory.find(name) or erasure.only_in_hidden_photos(archive, name) or directory.require(name)
        for name in names
    ]
    known = [face_id for face_id, is_known in erasure.faces_of(archive, asked).items() if is_known]
    owners = erasure.owners(archive, asked, _surely_the_same(archive, known))
    similar = _with_like_names(archive, asked)
    same = [person for person in similar if person.person_id in owners.values()]
    doubtful = cards(archive, [person.person_id for person in similar if person not in same])
    theirs = erasure.faces_of(archive, [*asked, *same])
    unnamed = {face_id for face_id, owner in owners.items() if not owner and face_id not in theirs}
    planned = erasure.plan(archive, [*asked, *same], {*theirs, *unnamed})
    return Forgetting(asked, same, doubtful, len(unnamed) + list(theirs.values()).count(False), planned)


def _with_like_names(archive: Archive, asked: Sequence[Person]) -> list[Person]:
    ids = [person.person_id for person in asked]
    excluded = {*ids, *kept_apart_from(archive, ids)}
    names = [untitled(person.person) for person in asked]
    return [
        other
        for other in everyone(archive)
        if other.person_id not in excluded and any(related(name, untitled(other.person)) for name in names)
    ]


def _surely_the_same(archive: Archive, face_ids: Collection[str]) -> list[str]:
    """Return the faces in other photos that are surely the same person as one of these."""
    examples = sorted(face_ids)[:EXAMPLES]
    vectors, has_features = faces.vectors(archive, DEEP, examples)
    if not has_features.any():
        return []
    vectors = _unit(vectors[has_features])
    reliability = faces.reliability(archive, examples)[has_features]
    cohort = _unit(faces.vectors(archive, DEEP, faces.sample(archive, DEEP, COHORT))[0])
    strangers = Strangers.among(cohort)
    crowding = strangers.crowding(vectors, cohort)
    near: dict[str, np.ndarray] = {}
    for ids, block in faces.blocks(archive, DEEP):
        closeness = strangers.closeness(np.sqrt((2 - 2 * _unit(block) @ vectors.T).clip(0)), crowding)
        near |= {ids[row].as_py(): closeness[row] for row in np.flatnonzero(closeness.max(1) > SURE)}
    their_photos = {face.photo_id for face in faces.by_ids(archive, face_ids)}
    candidates = [face.face_id for face in faces.by_ids(archive, near) if face.photo_id not in their_photos]
    return [
        face_id
        for face_id, own in zip(candidates, faces.reliability(archive, candidates), strict=True)
        if (near[face_id] / widening(own, reliability)).max() > SURE
    ]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def _listed(people: Sequence[Person]) -> str:
    return ", ".join(person.person for person in people)
