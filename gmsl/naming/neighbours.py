"""What a face's nearest neighbours in the whole archive say about its name (eq. 4)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from gmsl.naming.graph import Graph, ranges
from gmsl.naming.prior import CaptionCues

# Closeness is measured in standard deviations of the distances between strangers. On the first half of the Yahoo
# photos, half of the pairs at LIKELY are of one person, and nearly all from SURE.
SURE, LIKELY, SOFTNESS = 6.0, 4.8, 0.45
ELSEWHERE = 3.5  # log-odds against a name that none of its face's other photos has; chosen on the same photos
NEIGHBOURS = 10  # of each face
FAINTEST = 0.01  # a neighbour is skipped if its probability of being the same person is below this


@dataclass(frozen=True)
class Neighbours:
    """Each face's nearest neighbours in other photos. The arrays are (faces, k), with the nearest first."""

    face: np.ndarray  # -1 where there is none
    closeness: np.ndarray  # 0 where there is none. In half precision, since this is a large archive's largest array

    @classmethod
    def none(cls, faces: int, k: int) -> "Neighbours":
        return cls(np.full((faces, k), -1, np.int32), np.zeros((faces, k), np.float16))

    def __getitem__(self, rows: np.ndarray | slice | tuple) -> "Neighbours":
        return Neighbours(self.face[rows], self.closeness[rows])

    def same(self, level: float = LIKELY) -> np.ndarray:
        return expit((self.closeness.astype(np.float32) - level) / SOFTNESS) * (self.face >= 0)

    def among(self, rows: np.ndarray) -> "Neighbours":
        """Restrict the neighbours to some faces, renumbered from 0. A row of -1 has no neighbours."""
        known = rows >= 0
        place = np.full(self.face.shape[0] + 1, -1, np.int32)  # the last is for a neighbour of -1
        place[rows[known]] = np.flatnonzero(known)
        some = self.none(len(rows), self.face.shape[1])
        some.face[known], some.closeness[known] = place[self.face[rows[known]]], self.closeness[rows[known]]
        some.closeness[some.face < 0] = 0
        return some


@dataclass(frozen=True)
class Neighbourhood:
    """The faces near those that are being named, and what their photos say.

    Its faces have numbers of their own. Photos and slots are numbered as in the graph, and after those come the ones
    that are not being named, as the last run left them.
    """

    neighbours: Neighbours
    row: np.ndarray  # for each face of the graph: its number here, or -1 if it has no features
    photo: np.ndarray  # for each face here, and a last one for -1: its photo, or -1 if that has no names
    # Likewise, for a face outside the graph: its person in the last run, or -1, and that name's probability.
    last_person: np.ndarray
    last_chance: np.ndarray
    first_slot: np.ndarray  # (photos + 1,)
    person: np.ndarray  # (slots,) each. A person is -1 if no slot of the graph names them
    surname: np.ndarray
    one_word: np.ndarray

    def with_people(self, person: np.ndarray) -> "Neighbourhood":
        """Return a copy with these people in the graph's slots."""
        return replace(self, person=np.r_[person, self.person[len(person) :]])

    def neighbours_of(self, faces: slice) -> Neighbours:
        """Return the neighbours of some faces of the graph, in the photos that have names."""
        rows = self.row[faces]
        found = Neighbours.none(len(rows), NEIGHBOURS)
        some = self.neighbours[rows[rows >= 0]]
        has_names = self.photo[some.face] >= 0
        found.face[rows >= 0] = np.where(has_names, some.face, -1)
        found.closeness[rows >= 0] = some.closeness * has_names
        return found

    def names_of_faces(self, person: np.ndarray, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each face's person and its probability: as given for the graph's faces, and from the last run for the
        others.
        """
        people = self.last_person.copy()
        chances = self.last_chance.copy()
        known = self.row >= 0
        people[self.row[known]], chances[self.row[known]] = person[known], chance[known]
        return people, chances


def add_reverse_neighbours(faces: np.ndarray, found: np.ndarray, distance: np.ndarray) -> None:
    """Improve the result of an approximate search in place: if one face found another, the other may have it too.

    `faces` are the sorted numbers of the faces that were searched for. `found` and `distance` are (faces, k), with the
    nearest first. The result of an exact search does not change.
    """
    row_of = np.full(max(found.max(initial=0), faces.max(initial=0)) + 2, -1, np.int32)  # the last is for a -1
    row_of[faces] = np.arange(len(faces))
    for rank in range(found.shape[1]):
        other, apart = row_of[found[:, rank]], distance[:, rank].copy()
        own = np.flatnonzero((other >= 0) & (apart < distance[other, -1]))
        own = own[~(found[other[own]] == faces[own, None]).any(1)]
        rows, first = np.unique(other[own], return_index=True)
        found[rows, -1], distance[rows, -1] = faces[own[first]], apart[own[first]]
        order = np.argsort(distance[rows], axis=1, kind="stable")
        found[rows] = np.take_along_axis(found[rows], order, 1)
        distance[rows] = np.take_along_axis(distance[rows], order, 1)


def recurrence(g: Graph, faces: slice, person: np.ndarray, caption: CaptionCues, around: Neighbourhood) -> np.ndarray:
    """Count how often each edge's face recurs in other photos, as (edges, 4).

    The columns are sure and likely recurrences in photos without the edge's name, and then in photos with it. A bare
    surname may mean anyone who has that surname, so it counts as their name, and the other way round.
    """
    neighbours = around.neighbours_of(faces)
    counts = np.zeros((len(g), 4), np.float32)
    sure = neighbours.same(SURE)
    likely = neighbours.same(LIKELY)
    photo_of = around.photo[neighbours.face]
    photos = np.unique(photo_of[likely > FAINTEST])
    first = around.first_slot[photos]
    lengths = around.first_slot[photos + 1] - first
    slots = ranges(first, lengths)
    slot_photo = photos.repeat(lengths)
    of_people, of_surnames = (_paired(key[slots], slot_photo) for key in (around.person, around.surname))
    of_bare = np.sort(of_surnames[around.one_word[slots]])
    of_people, of_surnames = np.sort(of_people), np.sort(of_surnames)
    for rank in range(NEIGHBOURS):
        edges = np.flatnonzero(likely[g.face, rank] > FAINTEST)
        face, slot = g.face[edges], g.slot[edges]
        by_person, by_surname = (_paired(key[slot], photo_of[face, rank]) for key in (person, caption.surname))
        has_name = _contains(of_people, by_person) | _contains(of_bare, by_surname)
        has_name[caption.one_word[slot]] |= _contains(of_surnames, by_surname[caption.one_word[slot]])
        counts[edges, 2 * has_name] += sure[face, rank]
        counts[edges, 2 * has_name + 1] += likely[face, rank]
    return counts


def elsewhere(recurs: np.ndarray) -> np.ndarray:
    """Return n of eq. 4: (edges,) log-odds against a name whose face recurs in photos that do not have that name."""
    surely_without, _, _, likely_with = recurs.T
    return -ELSEWHERE * surely_without / (surely_without + likely_with + 0.5)


def _paired(key: np.ndarray, photo: np.ndarray) -> np.ndarray:
    return key.astype(np.int64) << 32 | photo


def _contains(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    if not len(ordered):
        return np.zeros(len(values), bool)
    return ordered[np.searchsorted(ordered, values).clip(max=len(ordered) - 1)] == values
