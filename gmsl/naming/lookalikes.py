"""Finding whom an unnamed face looks like, from its nearest named neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gmsl.naming import fitted
from gmsl.naming.neighbours import SURE, Neighbours


@dataclass(frozen=True)
class Lookalikes:
    """(n,) each."""

    face: np.ndarray
    person: np.ndarray
    inputs: dict[str, np.ndarray]

    def confidence(self) -> np.ndarray:
        return expit(fitted.log_odds("lookalike", self.inputs))


def lookalikes(
    face: np.ndarray, neighbours: Neighbours, person: np.ndarray, sureness: np.ndarray, quality: np.ndarray
) -> Lookalikes:
    """Find the lookalikes of some unnamed faces.

    The last three arguments are (faces,): the person whom each face is named as or -1, the confidence of that, and the
    face's quality.
    """
    own = neighbours[face]
    votes = own.same() * np.where(person[own.face] >= 0, sureness[own.face], 0).astype(np.float32)
    heard = votes.max(1, initial=0) > 0.1
    face, own, votes = face[heard], own[heard], votes[heard]
    near = own.face
    closeness = own.closeness.astype(np.float32)
    named = np.where(near >= 0, person[near], -1)
    totals = np.einsum("fij,fj->fi", named[:, :, None] == named[:, None], votes)
    first = totals.argmax(1)[:, None]  # the nearest of the likeliest person's faces
    theirs = named == np.take_along_axis(named, first, 1)
    nearest_of_theirs = np.take_along_axis(near, first, 1)[:, 0]
    inputs = {
        "nearest": np.take_along_axis(closeness, first, 1)[:, 0].clip(max=10),
        "votes": np.log1p((votes * theirs).sum(1)),
        "sure votes": np.log1p((own.same(SURE) * theirs).sum(1)),
        "their share": theirs.mean(1),
        "rivals": np.log1p((votes * ~theirs).sum(1)),
        "nearest rival": np.where(theirs | (named < 0), 0, closeness).max(1).clip(2, 10),
        "unnamed": np.log1p((own.same() * (named < 0)).sum(1)),
        "sureness": (sureness[near] * theirs).max(1),
        "quality": quality[face],
        "their quality": quality[nearest_of_theirs],
    }
    return Lookalikes(face, person[nearest_of_theirs], inputs)
