"""Naming: sweep between who each face is and what each person looks like, until nothing changes."""

from dataclasses import dataclass

import numpy as np

from gmsl.naming import appearance
from gmsl.naming.appearance import Comparisons, Embedded
from gmsl.naming.evidence import Evidence
from gmsl.naming.graph import CERTAIN, Graph
from gmsl.naming.prior import Layout, Prior, Wording

NULL_COST = 1.5  # in the published form, of leaving a face unnamed
SAMPLE = 6000  # edges from which evidence is calibrated


@dataclass(frozen=True)
class Parts:
    """What naming adds to the published form. Each can be switched off, to measure it."""

    prior: bool = True
    refit: bool = True
    soft: bool = True
    quality: bool = True
    frames: bool = True
    people: bool = True
    doubt: bool = True


PUBLISHED = Parts(prior=False, refit=False, soft=False, quality=False, frames=False, doubt=False)


class Naming:
    """The state of the sweeps. `posterior`, `evidence` and `prior_scores` are (edges,)."""

    def __init__(
        self, method: str, graph: Graph, faces: Embedded, layout: Layout, wording: Wording, parts: Parts
    ) -> None:
        self.graph, self.faces, self.parts = graph, faces, parts
        self.model = appearance.MODELS[method](faces)
        self.prior, self.calibration = Prior(graph, layout, wording), Evidence()
        self.quality = layout.quality if parts.quality else np.ones(len(layout.quality))
        self.evidence = np.zeros(len(graph))
        self.posterior: np.ndarray = np.zeros(0)

    @property
    def prior_scores(self) -> np.ndarray:
        return self.prior() if self.parts.prior else np.full(len(self.graph), NULL_COST)

    def sweep(self, person: np.ndarray, settled: np.ndarray, rounds: int) -> None:
        """`person` is (slots,). `settled` is (edges,): +1 where an edge must hold, -1 where it must not."""
        g = self.graph
        self.person, self.settled = person, settled
        self.frame = np.arange(len(g.faces))
        if self.parts.frames:
            self.frame = appearance.frames(self.faces, g.face_photo, g.face, person[g.slot], len(g.faces))
        compare = Comparisons(g.face, person[g.slot], self.frame[g.photo])
        if not len(self.posterior):
            self.posterior = self.chances(self.prior_scores)
        for number in range(rounds if self.parts.soft else 2 * rounds):
            if self.parts.refit and number % 3 == 1:
                self._refit_appearance()
            score, count = compare(self.model, self._weights())
            self.evidence = self._evidence(g.face, score, count)
            if self.parts.refit:
                self._refit_prior()
            last, new = self.posterior, self._assign(score)
            # Two photos that each follow the other would swap for ever, were both to move fully at once.
            moving = np.random.default_rng(number).random(len(g.faces))[g.photo] < 0.7
            self.posterior = (new + last) / 2 if self.parts.soft else np.where(moving, new, last)
            if np.abs(new - last).max(initial=0) < 0.01:
                break
        self.posterior = self._assign(score)

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """Each edge's marginal under these scores, within what is settled."""
        return self.graph.marginals(self._constrained(scores))

    def probe(self, face: np.ndarray, person: np.ndarray) -> np.ndarray:
        """The evidence that faces are these people, whom their own photos need not name."""
        return self._evidence(face, *self._compare_also(face, person))

    def _compare_also(self, face: np.ndarray, person: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        g, weights = self.graph, self._weights()
        own = np.flatnonzero(np.isin(self.person[g.slot], person) & (weights > 1e-3))
        faces = np.r_[face, g.face[own]]
        compare = Comparisons(faces, np.r_[person, self.person[g.slot[own]]], self.frame[g.face_photo[faces]])
        score, count = compare(self.model, np.r_[np.zeros(len(face)), weights[own]])
        return score[: len(face)], count[: len(face)]

    def _constrained(self, scores: np.ndarray) -> np.ndarray:
        return np.where(self.settled == 0, scores, np.where(self.settled > 0, CERTAIN, -3 * CERTAIN))

    def _assign(self, score: np.ndarray) -> np.ndarray:
        if self.parts.soft:
            return self.chances(self.prior_scores + self.evidence)
        score = np.where(self.faces.known[self.graph.face], score, 0)
        return self.graph.best(self._constrained(self.prior_scores + score)).astype(float)

    def _weights(self) -> np.ndarray:
        reliability = (0.4 + 0.6 * self.quality) * self.faces.known
        return self.posterior * reliability[self.graph.face]

    def _evidence(self, face: np.ndarray, score: np.ndarray, count: np.ndarray) -> np.ndarray:
        likeness = self.model.likeness(score, count)
        return self.calibration(likeness, count, self.quality[face]) * self.faces.known[face]

    def _refit_appearance(self) -> None:
        g, rng = self.graph, np.random.default_rng(0)
        person = self.person[g.slot]
        sure = np.flatnonzero((self.posterior > 0.9) & self.faces.known[g.face])
        sure = sure[np.argsort(person[sure], kind="stable")]
        alike = np.flatnonzero((np.diff(person[sure]) == 0) & (np.diff(self.frame[g.photo[sure]]) != 0))
        alike = rng.permutation(alike)[:SAMPLE]
        self.model.refit(g.face[sure[alike]], g.face[sure[alike + 1]])
        # Each likely link is set against a stranger: a face from a photo that does not name that person.
        likely = rng.permutation(np.flatnonzero((self.posterior > 0.02) & self.faces.known[g.face]))[:SAMPLE]
        strangers = rng.permutation(g.face[likely])
        people = self.person.max(initial=0) + 1
        apart = ~np.isin(g.face_photo[strangers] * people + person[likely], g.slot_photo * people + self.person)
        face = np.r_[g.face[likely], strangers[apart]]
        score, count = self._compare_also(face, np.r_[person[likely], person[likely][apart]])
        columns = self.model.likeness(score, count), count, self.quality[face]
        true, told = np.arange(len(face)) < len(likely), count > 0.3
        self.calibration.refit(
            tuple(column[true & told] for column in columns),
            self.posterior[likely][told[true]],
            tuple(column[~true & told] for column in columns),
        )

    def _refit_prior(self) -> None:
        g = self.graph
        # Some people are named often and seldom shown: how much more than expected, in their other photos?
        expected, found = (
            g.per_slot(g.marginals(self.prior(without=("usually pictured",)))),
            g.per_slot(self.posterior),
        )
        surplus, spread = found - expected, expected * (1 - expected)
        others = [np.bincount(self.person, of_slot)[self.person] - of_slot for of_slot in (surplus, spread)]
        self.prior["usually pictured"][:] = (others[0] / (others[1] + 1.5)).clip(-3, 2)[g.slot]
        scores = self.prior()
        self.prior.refit(self.chances(scores + self.evidence), g.marginals(scores))
