"""An archive's faces, mentions and what is settled, as the arrays that naming works on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gmsl.naming.anchors import APART
from gmsl.naming.graph import Graph
from gmsl.naming.prior import Layout, Wording
from storage import slots
from storage.snapshot import Snapshot

PROFILE = 0.7  # the nose's shift, in distances between the eyes, at which a face counts as a profile


@dataclass(frozen=True)
class Problem(slots.Numbered):
    graph: Graph
    layout: Layout
    wording: Wording
    person: np.ndarray  # (slots,) row of `people`
    fixed: np.ndarray  # (slots,) true where an editor has said who the mention is

    def settled(self, person: np.ndarray) -> np.ndarray:
        """(edges,) +1 where an edge must hold and below 0 where it must not, given who each slot is."""
        g, people = self.graph, len(self.people)
        pinned_face, pinned_slot = self.pins.T
        rejected = np.isin(g.face, self.nobody)
        for identity in (person, self.person):
            rejected |= np.isin(g.face * people + identity[g.slot], self.barred @ (people, 1))
        # That a face has one name says nothing against its lookalikes having another, which may be the same person's.
        taken = np.isin(g.face, pinned_face) | np.isin(g.slot, pinned_slot)
        settled = np.select([np.isin(g.face, self.split), rejected, taken], [APART, -1, APART]).astype(np.int8)
        settled[g.edge(pinned_face, pinned_slot)] = 1
        return settled


def read_problem(now: Snapshot, photos: pa.Table | None = None, *, decided: bool = True) -> Problem:
    numbered = slots.read(now, photos, decided=decided)

    def face(column: str) -> np.ndarray:
        return numbered.faces[column].to_numpy()

    def slot(column: str) -> np.ndarray:
        return numbered.slots[column].to_numpy()

    boxes = face("x"), face("y"), face("height")
    places = (slot(column).astype(np.float32) for column in ("place", "row", "place_in_row"))
    return Problem(
        **vars(numbered),
        graph=Graph(face("photo").astype(int), slot("photo").astype(int)),
        layout=Layout(*boxes, *quality_of(numbered.faces), face("sharpness"), face("frame").astype(int)),
        wording=Wording(slot("pictured"), slot("plainly_read"), slot("one_word"), slot("surname").astype(int), *places),
        person=slot("number").astype(int),
        fixed=slot("fixed"),
    )


def quality_of(faces: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """From 0 to 1: how far each face is turned, and how far its features can be trusted. The ends were set by eye."""
    score, pixels, nose = (faces[column].to_numpy() for column in ("score", "pixels", "nose"))
    turn = np.nan_to_num(nose / PROFILE).clip(0, 1)
    sure = ((score - 0.65) / 0.27).clip(0, 1)  # YuNet gives a clear face 0.92
    large = (np.log2(pixels / 12) / 2.3).clip(0, 1)  # from 12 px to 60
    return turn, sure * large * (1 - 0.7 * turn**2)
