"""What is settled of one face, carried to the faces that are surely the same (eq. 5).

An answer says who a face is, not that its vector is good. So a blurred or covered face counts for little.
"""

import numpy as np
from scipy.special import expit
from sklearn.utils import gen_batches

from gmsl.naming.appearance import Embedded
from gmsl.naming.graph import Graph, ranges
from gmsl.naming.neighbours import SOFTNESS, SURE
from gmsl.naming.strangers import TENTH, widening

# In log-odds: more than a stated place. It acts before the first sweep, so no number of guesses can gather against it.
STRENGTH = 8.0
CLEAR = 0.5  # the quality from which a settled face has all of that strength
APART = -2  # in `settled`, an edge that must not hold, and that says nothing of any other
MOST = 12  # settled faces, for each person and each answer, which keeps the work linear


def anchored(g: Graph, faces: Embedded, quality: np.ndarray, person: np.ndarray, settled: np.ndarray) -> np.ndarray:
    """(edges,) log-odds: for a face like one that is the slot's person, and against one like a face that is not."""
    of_edge, likeness = person[g.slot], np.zeros((2, len(g)), np.float32)
    for best, answer in zip(likeness, (1, -1), strict=True):
        anchors = np.flatnonzero((settled == answer) & faces.known[g.face])
        anchors = anchors[np.lexsort((-quality[g.face[anchors]], of_edge[anchors]))]  # each person's best first
        first, last = (np.searchsorted(of_edge[anchors], of_edge, side) for side in ("left", "right"))
        tried = np.minimum(last - first, MOST) * (settled == 0) * faces.known[g.face]
        edge, anchor = np.arange(len(g)).repeat(tried), anchors[ranges(first, tried)]
        for some in gen_batches(len(edge), 2**14) if len(edge) else ():
            same = _chance_of_same(faces, quality, g.face[edge[some]], g.face[anchor[some]])
            same *= np.minimum(quality[g.face[anchor[some]]] / CLEAR, 1)
            # Two faces of one photo are two people, however alike.
            np.maximum.at(best, edge[some], same * (g.photo[edge[some]] != g.photo[anchor[some]]))
    return STRENGTH * (likeness[0] - likeness[1])


def _chance_of_same(faces: Embedded, quality: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distance = np.linalg.norm(faces.positive[a].astype(np.float32) - faces.positive[b], axis=1)
    closeness = faces.strangers.closeness(distance, faces.strangers.distance_at(TENTH))
    return expit((closeness / widening(quality[a], quality[b]) - SURE) / SOFTNESS)
