"""Spreading an editor's decision on one face to the faces that are surely the same person's (eq. 5).

A decision says who a face is, but not that its vector is reliable. So a blurred or covered face counts for little.
"""

import numpy as np
from scipy.special import expit
from sklearn.utils import gen_batches

from gmsl.naming.appearance import Embedded
from gmsl.naming.graph import ranges
from gmsl.naming.neighbours import SOFTNESS, SURE
from gmsl.naming.shards import PersonShards, PhotoShards
from gmsl.naming.strangers import COHORT, TENTH, Strangers, widening

# In log-odds. It outweighs a stated position such as "(left)". It applies before the first sweep, so that wrong guesses
# cannot build up against it.
STRENGTH = 8.0
CLEAR = 0.5  # the face quality from which a settled face has the full strength
APART = -2  # marks an edge in `settled` that must not hold, but that is no evidence about similar faces
MOST = 12  # settled faces that are used for each person and each answer, which keeps the work linear


def anchored(photos: PhotoShards, faces: Embedded, person: np.ndarray, settled: np.ndarray) -> np.ndarray:
    """Return (edges,) log-odds.

    They are positive where the edge's face resembles one that is settled as the slot's person, and negative where it
    resembles one that is settled as not that person.
    """
    g, anchors = photos.graph, np.zeros(len(photos.graph), np.float32)
    has_answers = np.isin(person, person[g.slot[np.abs(settled) == 1]])
    if len(edges := np.flatnonzero(has_answers[g.slot] & faces.known[g.face])):
        face = g.face[edges]
        people = PersonShards(faces, face, person[g.slot[edges]], g.photo[edges], Embedded.positive, photos.workers)
        strangers = Strangers.among(faces.sample(COHORT).positive())
        anchors[edges] = people.map(_likeness_to_answers, (photos.layout.quality[face], settled[edges]), strangers)
    return anchors


def _likeness_to_answers(
    z: np.ndarray, person: np.ndarray, photo: np.ndarray, quality: np.ndarray, settled: np.ndarray, strangers: Strangers
) -> np.ndarray:
    likeness = np.zeros((2, len(person)), np.float32)
    for best, answer in zip(likeness, (1, -1), strict=True):
        anchors = np.flatnonzero(settled == answer)
        anchors = anchors[np.lexsort((-quality[anchors], person[anchors]))]  # each person's best first
        first, last = (np.searchsorted(person[anchors], person, side) for side in ("left", "right"))
        tried = np.minimum(last - first, MOST) * (settled == 0)
        edges = np.arange(len(person)).repeat(tried)
        their_anchors = anchors[ranges(first, tried)]
        for some in gen_batches(len(edges), 2**14) if len(edges) else ():
            edge, anchor = edges[some], their_anchors[some]
            closeness = strangers.closeness(np.linalg.norm(z[edge] - z[anchor], axis=1), strangers.distance_at(TENTH))
            same = expit((closeness / widening(quality[edge], quality[anchor]) - SURE) / SOFTNESS)
            same *= np.minimum(quality[anchor] / CLEAR, 1)
            np.maximum.at(best, edge, same * (photo[edge] != photo[anchor]))  # two faces of one photo are two people
    return STRENGTH * (likeness[0] - likeness[1])
