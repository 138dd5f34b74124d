"""Constrained EM. Each sweep estimates who each face is and then what each person looks like, until nothing changes."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from gmsl.naming import appearance, evidence, prior
from gmsl.naming.anchors import anchored
from gmsl.naming.appearance import Embedded, Model
from gmsl.naming.neighbours import Neighbourhood, recurrence
from gmsl.naming.shards import Naming, PersonShards, PhotoShards, Shard

ONE_PERSON = 0.7  # if one person has this many mentions for each face, most pairs of faces are not of strangers
SAMPLE = 6000  # edges from which the evidence is calibrated: ample for its seven numbers


@dataclass(frozen=True)
class _Evidence:
    """Computes the evidence that a face is a person's, from that person's other faces."""

    model: Model
    calibration: np.ndarray | None  # theta, eq. 3. Without it, the evidence is the model's own score, as in the paper

    def __call__(
        self, statistics: np.ndarray, person: np.ndarray, frame: np.ndarray, weight: np.ndarray, quality: np.ndarray
    ) -> np.ndarray:
        score, count = appearance.compare(statistics, person, frame, weight, self.model)
        if self.calibration is None:
            return score
        return evidence.ratio(self.calibration, self.model.likeness(score, count), count, quality).astype(np.float32)


class Sweeps:
    """Runs the sweeps. `naming` holds the model's state, and each call of `run` improves it."""

    def __init__(
        self,
        photos: PhotoShards,
        faces: Embedded,
        neighbourhood: Neighbourhood,
        method: str,
        fitted: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """If the `fitted` parameters of a full run are given, they are used and not fitted again."""
        self.photos, self._faces, self._neighbourhood = photos, faces, neighbourhood
        self._refits = photos.priors and not fitted
        kind, edges = appearance.MODELS[method], len(photos.graph)
        if fitted:
            self._model = kind(**{field.name: fitted[field.name] for field in fields(kind)})  # type: ignore[arg-type]
        else:
            self._model = kind.of(faces.sample())
        self._calibration = fitted["calibration"] if fitted else evidence.CALIBRATION
        zeros, not_yet = np.zeros(edges, np.float32), np.zeros(0)
        self.naming = Naming(
            person=not_yet,
            usual=np.zeros(len(photos.graph.slot_photo), np.float32),
            settled=not_yet,
            recurs=not_yet,
            anchors=zeros,
            listed=zeros,
            evidence=zeros,
            posterior=zeros,
            weights=fitted["weights"] if fitted else prior.WEIGHTS,
        )

    def fitted(self) -> dict[str, np.ndarray]:
        return {"weights": self.naming.weights, "calibration": self._calibration} | vars(self._model)

    def run(self, person: np.ndarray, settled: np.ndarray, rounds: int) -> None:
        """Start the sweeps, or continue them with other people in the slots and more edges settled."""
        photos, g = self.photos, self.photos.graph
        self._prepare(person, settled)
        people = self._by_person(g.face, person[g.slot])
        for number in range(rounds if photos.priors else 2 * rounds):
            if self._refits and number % 3 == 1:
                self._refit_appearance()
            self._update(evidence=self._evidence(people, g.face, self._face_weights()))
            if photos.priors:
                self._update(usual=self._usual())
            if self._refits:
                self._update(weights=prior.refitted(self.naming.weights, photos.each(_newton_terms, self.naming)))
            new, last = photos.map(_posterior, self.naming), self.naming.posterior
            # The update is damped. Two photos that each follow the other would otherwise swap names for ever.
            if photos.priors:
                self._update(posterior=(new + last) / 2)
            else:
                moving = np.random.default_rng(number).random(len(g.faces)) < 0.7
                self._update(posterior=np.where(moving[g.photo], new, last))
            if np.abs(new - last).max(initial=0) < 0.01:
                break
        self._update(posterior=new)

    def probe(self, face: np.ndarray, person: np.ndarray) -> np.ndarray:
        """Return the evidence that these faces are these people, whom the faces' own photos need not name."""
        people, faces, weights = self._with_their_faces(face, person)
        return self._evidence(people, faces, weights)[: len(face)]

    def _update(self, **changes: np.ndarray) -> None:
        self.naming = replace(self.naming, **changes)

    def _prepare(self, person: np.ndarray, settled: np.ndarray) -> None:
        is_first = not len(self.naming.person)
        self._update(person=person, settled=settled)
        around = self._neighbourhood.with_people(person)
        recurs, listed = map(self.photos.store, self.photos.map(_recurrence_and_lineups, self.naming, around))
        self._update(recurs=recurs, listed=listed)
        if is_first:
            self._update(anchors=anchored(self.photos, self._faces, person, settled))
            self._update(posterior=self.photos.map(_prior_chances, self.naming))

    def _by_person(self, face: np.ndarray, person: np.ndarray) -> PersonShards:
        frame = self.photos.layout.frame if self.photos.priors else self.photos.graph.face_photo
        return PersonShards(self._faces, face, person, frame[face], self._model.statistics, self.photos.workers)

    def _with_their_faces(self, face: np.ndarray, person: np.ndarray) -> tuple[PersonShards, np.ndarray, np.ndarray]:
        """Return these pairs with a weight of zero, followed by those people's own edges, together with their faces and
        weights.
        """
        g, weights = self.photos.graph, self._face_weights()
        own = np.flatnonzero(np.isin(self.naming.person, person)[g.slot] & (weights > 1e-3))
        faces = np.r_[face, g.face[own]]
        people = self._by_person(faces, np.r_[person, self.naming.person[g.slot[own]]])
        return people, faces, np.r_[np.zeros(len(face), np.float32), weights[own]]

    def _face_weights(self) -> np.ndarray:
        """Return how much each edge's face counts towards its person's appearance. The poorest face counts 0.4 of the
        best.

        The probability is squared. Otherwise the bystanders of many photos, each of them unlikely, would add up to a
        false appearance.
        """
        reliability = 0.4 + 0.6 * self.photos.layout.quality if self.photos.priors else np.float32(1)
        return self.naming.posterior**2 * (reliability * self._faces.known)[self.photos.graph.face]

    def _evidence(self, people: PersonShards, face: np.ndarray, weights: np.ndarray) -> np.ndarray:
        quality = self.photos.layout.quality
        found = people.map(
            _Evidence(self._model, self._calibration if self.photos.priors else None), (weights, quality[face])
        )
        # Distances are judged against the archive's strangers. Without any, no face can be called unlike its name.
        if self._refits and np.bincount(self.naming.person).max(initial=0) > ONE_PERSON * len(quality):
            found = found.clip(0)
        return found * self._faces.known[face]

    def _usual(self) -> np.ndarray:
        """Return how much more often than expected each slot's person is shown in their other photos.

        Some people are often named and seldom shown.
        """
        person = self.naming.person
        of_slots = self.photos.map(_surplus_and_variance, self.naming)
        surplus, variance = (np.bincount(person, own)[person] - own for own in of_slots)
        return (surplus / (variance + 1.5)).clip(-3, 2).astype(np.float32)

    def _refit_appearance(self) -> None:
        g, naming, rng = self.photos.graph, self.naming, np.random.default_rng(0)
        known = self._faces.known[g.face]

        # Learn how one person's faces vary, from pairs of their sure faces in different frames.
        sure = np.flatnonzero((naming.posterior > 0.9) & known)
        sure = sure[np.argsort(naming.person[g.slot[sure]], kind="stable")]
        face = g.face[sure]
        is_pair = (np.diff(naming.person[g.slot[sure]]) == 0) & (np.diff(self.photos.layout.frame[face]) != 0)
        pairs = rng.permutation(np.flatnonzero(is_pair))[:SAMPLE]
        self._model = self._model.refitted(self._faces[face[pairs]], self._faces[face[pairs + 1]])

        # Calibrate the evidence. Each likely edge is compared with a face from a photo that does not name its person.
        likely = rng.permutation(np.flatnonzero((naming.posterior > 0.02) & known))[:SAMPLE]
        person = naming.person[g.slot[likely]]
        strangers = rng.permutation(g.face[likely])
        apart = ~g.has_slot_for(naming.person, g.face_photo[strangers], person)
        face = np.r_[g.face[likely], strangers[apart]]
        people, _, weights = self._with_their_faces(face, np.r_[person, person[apart]])
        likeness, count = people.map(_likeness_and_count, (weights,), self._model)[: len(face)].T
        columns = np.array([likeness, count, self.photos.layout.quality[face]])
        is_true, is_informed = np.arange(len(face)) < len(likely), count > 0.3
        true, false = columns[:, is_true & is_informed], columns[:, ~is_true & is_informed]
        weight = naming.posterior[likely][is_informed[is_true]]
        self._calibration = evidence.refitted(self._calibration, true, weight, false)


def _likeness_and_count(
    statistics: np.ndarray, person: np.ndarray, frame: np.ndarray, weight: np.ndarray, model: Model
) -> np.ndarray:
    score, count = appearance.compare(statistics, person, frame, weight, model)
    return np.column_stack([model.likeness(score, count), count])


def _recurrence_and_lineups(shard: Shard, neighbourhood: Neighbourhood) -> tuple[np.ndarray, np.ndarray]:
    """One known face in a line-up tells where the others stand."""
    listed = np.full(len(shard.graph), np.nan, np.float32)
    known = np.select([shard.settled > 0, shard.settled < 0], [10, -10], shard.evidence.clip(-4, 4))
    for line in prior.lineups_in(shard.graph, shard.layout, shard.caption):
        listed[line.edges] = line.scores(known)
    return recurrence(shard.graph, shard.extent.faces, shard.person, shard.caption, neighbourhood), listed


def _prior_chances(shard: Shard) -> np.ndarray:
    return shard.chances(shard.prior())


def _posterior(shard: Shard) -> np.ndarray:
    scores = shard.prior() + shard.evidence
    return shard.chances(scores) if shard.priors else shard.graph.best(shard.constrained(scores)).astype(np.float32)


def _surplus_and_variance(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    g = shard.graph
    expected = g.per_slot(g.marginals(shard.prior(without=("usually pictured",)))).astype(np.float32)
    return g.per_slot(shard.posterior).astype(np.float32) - expected, expected * (1 - expected)


def _newton_terms(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    """Editors decide the hardest photos, which are not a fair sample.

    So the weights are fitted without their decisions.
    """
    g, scores = shard.graph, shard.prior() - shard.anchors
    with_faces, without = g.marginals(scores + shard.evidence), g.marginals(scores)
    # A line-up's scores do not depend on the weights.
    with_faces = np.where(np.isnan(shard.listed), with_faces, without)
    return shard.cues.newton_terms(shard.usual[g.slot], with_faces, without)
