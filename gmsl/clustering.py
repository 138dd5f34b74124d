"""Average-linkage clustering that never needs all the pairwise distances of a large set."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import MiniBatchKMeans

PART = 3000  # points whose distances are held at one time


def cluster(points: np.ndarray, distance: float) -> np.ndarray:
    """(n,) labels. Clusters are joined while their points are on average within `distance`.

    A large set is first halved by 2-means until its parts are small, so a cluster on a cut comes out as two.
    """
    labels, parts, used = np.zeros(len(points), int), [np.arange(len(points))], 0
    while parts:
        part = parts.pop()
        if len(part) > PART:
            centres = (
                MiniBatchKMeans(2, n_init=1, random_state=0).fit(points[part[:: len(part) // PART]]).cluster_centers_
            )
            along = points[part] @ (centres[1] - centres[0])
            near = np.sum(along < centres.mean(0) @ (centres[1] - centres[0]))
            parts += np.split(part[np.argsort(along)], [np.clip(near, len(part) // 5, len(part) * 4 // 5)])
        elif len(part):
            labels[part] = used + (
                fcluster(linkage(points[part], "average"), distance, "distance") if len(part) > 1 else 1
            )
            used = labels[part].max()
    return labels
