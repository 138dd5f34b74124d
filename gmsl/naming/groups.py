"""Clustering faces into people, by average linkage along the links between nearest neighbours."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gmsl.naming.neighbours import Neighbours
from gmsl.naming.shards import cuts
from gmsl.naming.strangers import Strangers

# The least mean closeness of a group's faces. It was chosen on the Yahoo photos, where a mixed group costs an editor
# more work than a split one.
WITHIN = 5.8


def groups(
    neighbours: Neighbours, vectors: np.ndarray, strangers: Strangers, crowd: np.ndarray, photo: np.ndarray
) -> np.ndarray:
    """Return (faces,) labels. `vectors` have unit length. Two faces of one photo never share a label."""
    first, rank = np.nonzero(neighbours.closeness > WITHIN)
    order = np.argsort(-neighbours.closeness[first, rank], kind="stable")
    label = list(range(len(photo)))
    members: dict[int, list[int]] = {}
    sums: dict[int, tuple[np.ndarray, float, set[int]]] = {}

    def summary(group: int) -> tuple[np.ndarray, float, set[int]]:
        return sums.get(group) or (vectors[group].astype(np.float32), float(crowd[group]), {int(photo[group])})

    for one, other in zip(first[order].tolist(), neighbours.face[first, rank][order].tolist(), strict=True):
        if label[one] == label[other]:
            continue
        small, large = sorted((label[one], label[other]), key=lambda group: len(members.get(group, ())))
        sum_a, crowd_a, photos_a = summary(small)
        sum_b, crowd_b, photos_b = summary(large)
        a, b = members.get(small, [small]), members.get(large, [large])
        mean_square = 2 - 2 * sum_a @ sum_b / (len(a) * len(b))
        closeness = strangers.closeness(np.sqrt(max(mean_square, 0)), (crowd_a / len(a) + crowd_b / len(b)) / 2)
        if closeness > WITHIN and photos_a.isdisjoint(photos_b):
            for face in a:
                label[face] = large
            b += a
            photos_b |= photos_a
            members[large], sums[large] = b, (sum_a + sum_b, crowd_a + crowd_b, photos_b)
            members.pop(small, None)
            sums.pop(small, None)
    return np.array(label, int)


def independent_parts(neighbours: Neighbours, size: int) -> list[np.ndarray]:
    """Split the linked faces into sets of about `size` that no link joins, so that each can be clustered alone."""
    first, rank = np.nonzero(neighbours.closeness > WITHIN)
    count = len(neighbours.face)
    links = sparse.csr_array((np.ones(len(first), bool), (first, neighbours.face[first, rank])), (count, count))
    component = connected_components(links, directed=False)[1]
    linked = np.flatnonzero(np.bincount(component)[component] > 1)
    linked = linked[np.argsort(component[linked], kind="stable")]
    starts = np.flatnonzero(np.diff(component[linked], prepend=-1))
    return [linked[rows] for rows in cuts(starts, len(linked), size)]
