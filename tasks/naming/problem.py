"""An archive's faces, mentions and what is settled, as the arrays that naming works on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.graph import Graph
from gmsl.naming.prior import Layout, Wording
from storage import slots
from storage.archive import Archive

PROFILE = 0.7  # the nose's shift, in distances between the eyes, at which a face counts as a profile


@dataclass(frozen=True)
class Problem(slots.Numbered):
    graph: Graph
    layout: Layout
    wording: Wording
    person: np.ndarray  # (slots,) row of `people`
    fixed: np.ndarray  # (slots,) true where an editor has said who the mention is

    def settled(self, person: np.ndarray) -> np.ndarray:
        """(edges,) +1 where an edge must hold and -1 where it must not, given who each slot is."""
        g, people = self.graph, len(self.people)
        pinned_face, pinned_slot = self.pins.T
        barred = np.isin(g.face, np.r_[pinned_face, self.nobody]) | np.isin(g.slot, pinned_slot)
        for identity in (person, self.person):
            barred |= np.isin(g.face * people + identity[g.slot], self.barred @ (people, 1))
        settled = -barred.astype(np.int8)
        settled[g.edge(pinned_face, pinned_slot)] = 1
        return settled


def read_problem(archive: Archive, *, decided: bool = True) -> Problem:
    numbered = slots.read(archive, decided=decided)

    def face(column: str) -> np.ndarray:
        return numbered.faces[column].to_numpy()

    def slot(column: str) -> np.ndarray:
        return numbered.slots[column].to_numpy()

    one_word = ~pc.match_substring(numbered.slots["mention"], " ").to_numpy()
    surname = pc.dictionary_encode(pc.replace_substring_regex(pc.utf8_lower(numbered.slots["mention"]), ".* ", ""))
    places = (slot(column).astype(float) for column in ("place", "row", "place_in_row"))
    return Problem(
        **vars(numbered),
        graph=Graph(face("photo").astype(int), slot("photo").astype(int)),
        layout=Layout(face("x"), face("y"), face("height"), *quality_of(numbered.faces), face("frame").astype(int)),
        wording=Wording(slot("pictured"), one_word, surname.combine_chunks().indices.to_numpy().astype(int), *places),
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
