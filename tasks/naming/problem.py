"""Loading a scope's faces, mentions and decisions as the arrays that naming works on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.anchors import APART
from gmsl.naming.appearance import Embedded
from gmsl.naming.graph import Graph
from gmsl.naming.neighbours import Neighbourhood
from gmsl.naming.prior import CaptionCues, Layout
from storage.archive import Archive
from storage.archive.index import Searcher, face_ids_of
from storage.archive.vectors import read_vectors
from storage.jobs import last_run, naming_input
from tasks.learning.metric import Metric
from tasks.naming.nearest import NearestFaces
from tasks.naming.scope import Scope, is_among
from tasks.workers import ArrayStore, Workers


@dataclass(frozen=True)
class Problem(naming_input.Numbered):
    graph: Graph
    layout: Layout
    caption: CaptionCues
    person: np.ndarray  # (slots,) a row of `people`
    fixed: np.ndarray  # (slots,) true where an editor has said who the mention is
    nearest: NearestFaces
    neighbourhood: Neighbourhood
    last_results: pa.Table  # the last run's results for the neighbouring faces whose photos this run does not store
    array_store: ArrayStore  # owns the files that the tables and the vectors are read from

    def settled(self, person: np.ndarray) -> np.ndarray:
        """Return (edges,) values, given who each slot is: +1 where an edge must hold, and below 0 where it must not."""
        g, (pinned_face, pinned_slot) = self.graph, self.pins.T
        rejected = np.isin(g.face, self.nobody)
        suspects = np.flatnonzero(np.isin(g.face, self.rejected[:, 0]))
        for identity in (person, self.person):
            pairs = np.column_stack([g.face[suspects], identity[g.slot[suspects]]])
            rejected[suspects] |= np.isin(pairs @ (len(self.people), 1), self.rejected @ (len(self.people), 1))
        # That a face has one name is no evidence against similar faces having another, since both names may be one
        # person's.
        taken = np.isin(g.face, pinned_face) | np.isin(g.slot, pinned_slot)
        settled = np.select([np.isin(g.face, self.split), rejected, taken], np.array([APART, -1, APART], np.int8))
        settled[g.edge(pinned_face, pinned_slot)] = 1
        return settled

    def embedded(self, archive: Archive, metric: Metric, features: str) -> Embedded:
        """Return the faces transformed by a metric.

        The vectors are kept in their stored order, after a first row of zeros.
        """
        row = np.zeros(len(self.faces), np.int32)
        own = np.zeros(len(self.faces), np.float32)

        def blocks() -> Iterator[np.ndarray]:
            count = 1
            for faces, vectors in read_vectors(archive, features, self.faces["face_id"]):
                z, own[faces] = metric.apply(vectors)
                yield from [np.zeros((1, z.shape[1]), np.float32)] * (count == 1)
                row[faces] = np.arange(count, count + len(z))
                count = count + len(z)
                yield z.astype(np.float32, copy=False)
            yield from [np.zeros((1, 1), np.float32)] * (count == 1)

        z = self.array_store.stacked(blocks())
        signs = np.ones(z.shape[1], np.float32) if metric.signs is None or not row.any() else metric.signs
        return Embedded(_Rearranged(z, row), signs, own, float(metric.threshold), row > 0)  # type: ignore[arg-type]


@dataclass(frozen=True)
class _Rearranged:
    array: np.ndarray
    row: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.array[self.row[rows]]


def load(archive: Archive, scope: Scope, searcher: Searcher, workers: Workers, *, decided: bool = True) -> Problem:
    """Load a scope. If `decided` is false, editors' decisions on faces are left out."""
    array_store = workers.array_store()
    nearest = NearestFaces.of(archive, scope.solved, searcher, workers, array_store)
    numbered = naming_input.read(archive, scope.solved, array_store.table, decided=decided)

    def of_faces(*columns: str) -> list[np.ndarray]:
        return [numbered.faces[column].to_numpy() for column in columns]

    def of_slots(*columns: str) -> list[np.ndarray]:
        return [numbered.slots[column].to_numpy() for column in columns]

    graph = Graph(*of_faces("photo"), *of_slots("photo"))
    person, fixed = of_slots("number", "fixed")
    is_stored = scope.keeps(pa.table({"photo_id": nearest.photo_ids}))[nearest.photo]
    last_results = last_run.results_for(archive, face_ids_of(nearest.keys[~is_stored]))
    around = _neighbourhood(
        archive, numbered, graph, nearest, last_results.filter(~is_among(last_results, scope.solved))
    )
    words = around.one_word[: len(person)], around.surname[: len(person)]
    said = [*of_slots("pictured", "plainly_read"), *words, *of_slots("place", "row", "place_in_row")]
    return Problem(
        **vars(numbered),
        graph=graph,
        layout=Layout(*of_faces("x", "y", "height", "turn", "reliability", "sharpness", "frame")),
        caption=CaptionCues(*said),
        person=person,
        fixed=fixed,
        nearest=nearest,
        neighbourhood=around,
        last_results=last_results,
        array_store=array_store,
    )


def _neighbourhood(
    archive: Archive, numbered: naming_input.Numbered, graph: Graph, nearest: NearestFaces, outside: pa.Table
) -> Neighbourhood:
    """`outside` has the last run's results for the neighbours in photos that are not solved."""
    rows = nearest.rows_of(outside["face_id"])
    mentions = naming_input.mentions_in(archive, outside)
    outside_photos = mentions["photo_id"].combine_chunks().dictionary_encode()
    photo_ids = pa.concat_arrays([*numbered.photos["photo_id"].chunks, outside_photos.dictionary])
    slot_counts = np.r_[graph.slots, np.bincount(outside_photos.indices.to_numpy())]

    def number_of(ids: pa.Array | pa.ChunkedArray, among: pa.Array | pa.ChunkedArray) -> np.ndarray:
        return pc.index_in(ids, among).fill_null(-1).to_numpy() if len(ids) else np.zeros(0, np.int32)

    last_person = np.full(len(nearest.keys) + 1, -1, np.int32)
    last_chance = np.zeros(len(nearest.keys) + 1, np.float32)
    last_person[rows] = number_of(outside["person_id"], numbered.people["person_id"])
    last_chance[rows] = outside["confidence"].to_numpy()
    names = pa.chunked_array(numbered.slots["mention"].chunks + mentions["mention"].chunks, pa.string())
    last_words = pc.utf8_lower(pc.replace_substring_regex(names, "^.* ", "")).combine_chunks()
    return Neighbourhood(
        neighbours=nearest.neighbours,
        row=nearest.rows_of(numbered.faces["face_id"]),
        photo=np.append(number_of(nearest.photo_ids, photo_ids)[nearest.photo], np.int32(-1)),
        last_person=last_person,
        last_chance=last_chance,
        first_slot=np.r_[0, np.cumsum(slot_counts)],
        person=np.r_[
            numbered.slots["number"].to_numpy(), number_of(mentions["person_id"], numbered.people["person_id"])
        ],
        surname=last_words.dictionary_encode().indices.to_numpy(),
        one_word=~pc.match_substring(names, " ").to_numpy(),
    )
