"""Cutting the work of naming into shards, so that it fits in memory and can run on many workers.

Given what each person looks like, photos are independent of each other. Given how likely each edge is, people are. So
the heavy steps run on shards of photos or on shards of people, and only a few numbers for each edge pass between them.
No result depends on where the shards are cut.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Protocol, TypeVar

import numpy as np

from gmsl.naming.appearance import Embedded
from gmsl.naming.graph import CERTAIN, Graph
from gmsl.naming.neighbours import elsewhere
from gmsl.naming.prior import CaptionCues, Cues, Layout

T = TypeVar("T")
NULL_COST = 1.5  # the cost of leaving a face unnamed when there are no priors. Chosen on the Yahoo photos


class Workers(Protocol):
    """Runs a step on every shard, on this machine or on a cluster."""

    shard_size: int  # in edges

    def map(self, step: Callable[..., T], shards: Iterable[Any], *shared: Any) -> Iterator[T]:
        """Return `step(shard, *shared)` for each shard, in order.

        A step may be run twice. It must use the `shared` arrays only by indexing them, since they may be files.
        """

    def array_store(self) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function that a step can call to move a large array out of memory.

        Its result can be indexed like the array.
        """


def cuts(starts: np.ndarray, total: int, size: int) -> list[slice]:
    """Return ranges of about `size` that cover `total` items, and that begin only at the sorted `starts`."""
    bounds = [0, *starts[np.diff(starts // size, prepend=0) > 0].tolist(), total]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def map_arrays(function: Callable[[np.ndarray], np.ndarray], arrays: T) -> T:
    """Apply a function to each field of a dataclass whose fields are all arrays."""
    return replace(arrays, **{name: function(array) for name, array in vars(arrays).items()})  # type: ignore[type-var]


def joined(parts: Iterable[Any]) -> Any:
    """Concatenate the shards' arrays. If each shard gave a tuple of arrays, return a tuple."""
    parts = list(parts)
    if isinstance(parts[0], tuple):
        return tuple(map(np.concatenate, zip(*parts, strict=True)))
    return np.concatenate(parts)


@dataclass(frozen=True)
class Naming:
    """The model's state after some sweeps. The arrays are (edges,), unless their comment says otherwise."""

    person: np.ndarray  # (slots,) whose faces each slot is compared with
    usual: np.ndarray  # (slots,) how much more often than expected that person is shown, in their other photos
    settled: np.ndarray  # +1 where an edge must hold, below 0 where it must not
    recurs: np.ndarray  # (edges, 4), from `recurrence`
    anchors: np.ndarray  # a, eq. 5
    listed: np.ndarray  # the score of an edge of a line-up, eq. 8; nan for any other
    evidence: np.ndarray  # e, eq. 3
    posterior: np.ndarray  # q, eq. 1
    weights: np.ndarray  # (cues,) w, eq. 2


@dataclass(frozen=True)
class Extent:
    """The slices that a shard takes of the arrays over all photos."""

    photos: slice
    faces: slice
    slots: slice
    edges: slice


@dataclass(frozen=True)
class Shard(Naming):
    """Some photos, with the model's state for them.

    People keep their archive-wide numbers, and all else is numbered from 0.
    """

    extent: Extent
    graph: Graph
    layout: Layout
    caption: CaptionCues
    cues: Cues
    priors: bool  # false for the method as in the paper, in which faces alone decide

    def prior(self, without: tuple[str, ...] = ()) -> np.ndarray:
        """Return w'phi + n + a: all the evidence for an edge, except its face's similarity to its person."""
        if not self.priors:
            return np.full(len(self.graph), NULL_COST)
        scores = self.caption_scores(without) + elsewhere(self.recurs)
        if "in its place" not in without:
            # A line-up outweighs a face's appearances without the name, since a family member is in many photos that do
            # not name them.
            scores = np.where(np.isnan(self.listed), scores, self.listed)
        return scores + self.anchors

    def caption_scores(self, without: tuple[str, ...] = ()) -> np.ndarray:
        """Return w'phi: the evidence from the caption and the layout."""
        return self.cues.scores(self.weights, self.usual[self.graph.slot], without)

    def constrained(self, scores: np.ndarray) -> np.ndarray:
        return np.where(self.settled == 0, scores, np.where(self.settled > 0, CERTAIN, -3 * CERTAIN))

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """Return each edge's marginal probability under these scores, given what is settled."""
        return self.graph.marginals(self.constrained(scores)).astype(np.float32)


@dataclass(frozen=True)
class _Scene:
    face_photo: np.ndarray
    slot_photo: np.ndarray
    layout: Layout
    caption: CaptionCues
    priors: bool

    def part(self, extent: Extent) -> tuple[Graph, Layout, CaptionCues]:
        first = extent.photos.start
        graph = Graph(self.face_photo[extent.faces] - first, self.slot_photo[extent.slots] - first)
        layout = map_arrays(lambda of_faces: of_faces[extent.faces], self.layout)
        caption = map_arrays(lambda of_slots: of_slots[extent.slots], self.caption)
        return graph, layout, caption


class PhotoShards:
    """All the photos that are being named, cut into shards."""

    def __init__(self, graph: Graph, layout: Layout, caption: CaptionCues, priors: bool, workers: Workers) -> None:
        self.graph, self.layout, self.caption, self.priors, self.workers = graph, layout, caption, priors, workers
        self._scene = _Scene(graph.face_photo, graph.slot_photo, layout, caption, priors)
        extents = [self._extent(edges) for edges in cuts(graph.first_edge, len(graph), workers.shard_size)]
        self.store = workers.array_store()  # for large arrays that only the shards read
        self._shards = list(zip(extents, workers.map(_cues, extents, self._scene, self.store), strict=True))

    def each(self, step: Callable[..., T], naming: Naming, *shared: Any) -> Iterator[T]:
        """Return `step(shard, *shared)` for each shard."""
        return self.workers.map(_on_photos, self._shards, step, self._scene, naming, *shared)

    def map(self, step: Callable[..., Any], naming: Naming, *shared: Any) -> Any:
        """Like `each`, but concatenate the resulting arrays."""
        return joined(self.each(step, naming, *shared))

    def _extent(self, edges: slice) -> Extent:
        g = self.graph
        ends = [edges.start, edges.stop]
        photos = np.searchsorted(g.first_edge, ends)
        faces, slots = (np.searchsorted(of, photos) for of in (g.face_photo, g.slot_photo))
        return Extent(slice(*photos.tolist()), slice(*faces.tolist()), slice(*slots.tolist()), edges)


def _cues(extent: Extent, scene: _Scene, keep: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return keep(Cues.of(*scene.part(extent)).values)


def _on_photos(
    shard: tuple[Extent, np.ndarray], step: Callable[..., T], scene: _Scene, naming: Naming, *shared: Any
) -> T:
    extent, cue_values = shard
    rows = dict.fromkeys(("person", "usual"), shard[0].slots) | {"weights": slice(None)}
    beliefs = {name: array[rows.get(name, extent.edges)] for name, array in vars(naming).items()}
    graph, layout, caption = scene.part(extent)
    own = Shard(
        **beliefs,
        extent=extent,
        graph=graph,
        layout=layout,
        caption=caption,
        cues=Cues(graph, cue_values[:]),
        priors=scene.priors,
    )
    return step(own, *shared)


class PersonShards:
    """Pairs of a face and a person, sorted by person and frame and cut into shards.

    Each shard keeps a copy of its faces' vectors.
    """

    def __init__(
        self,
        faces: Embedded,
        face: np.ndarray,
        person: np.ndarray,
        frame: np.ndarray,
        prepare: Callable[[Embedded], np.ndarray],
        workers: Workers,
    ) -> None:
        """`prepare` turns some faces into the vectors that the steps need."""
        self._workers = workers
        self._order = np.lexsort((frame, person)).astype(np.int32)
        self._person, self._frame = person[self._order], frame[self._order]
        first_of_person = np.flatnonzero(np.diff(self._person, prepend=-1))
        self._rows = cuts(first_of_person, len(face), workers.shard_size)
        wanted = (face[self._order[rows]] for rows in self._rows)
        self._keep = workers.array_store()
        self._vectors = list(workers.map(_gathered, wanted, faces, prepare, self._keep))

    def map(self, step: Callable[..., Any], arrays: tuple[np.ndarray, ...], *shared: Any) -> np.ndarray:
        """Run `step(vectors, person, frame, *arrays, *shared)` on each shard.

        `arrays` and the result have one row for each pair.
        """
        shards = (
            (vectors, rows, [array[self._order[rows]] for array in arrays])
            for vectors, rows in zip(self._vectors, self._rows, strict=True)
        )
        by_person = joined(self._workers.map(_on_people, shards, step, self._person, self._frame, *shared))
        result = np.empty_like(by_person)
        result[self._order] = by_person
        return result


def _gathered(
    face: np.ndarray,
    faces: Embedded,
    prepare: Callable[[Embedded], np.ndarray],
    keep: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    return keep(prepare(faces[face]))


def _on_people(
    shard: tuple[np.ndarray, slice, list[np.ndarray]],
    step: Callable[..., T],
    person: np.ndarray,
    frame: np.ndarray,
    *shared: Any,
) -> T:
    vectors, rows, arrays = shard
    return step(vectors[:], person[rows], frame[rows], *arrays, *shared)
