"""Naming: sweep between who each face is and what each person looks like, until nothing changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gmsl.naming import appearance, evidence, prior
from gmsl.naming.anchors import anchored
from gmsl.naming.appearance import Comparisons, Embedded, Model
from gmsl.naming.graph import CERTAIN, Graph
from gmsl.naming.neighbours import Beyond, Neighbours, elsewhere, recurrence
from gmsl.naming.prior import Cues, Layout, Wording

NULL_COST = 1.5  # in the published form, of leaving a face unnamed. Chosen on the Yahoo photos
ONE_PERSON = 0.7  # mentions of one person for each face, from which most pairs of faces are not of strangers
SAMPLE = 6000  # edges from which the evidence is calibrated: ample for its seven numbers


@dataclass(frozen=True)
class Parts:
    """What naming adds to the published form. Each can be switched off, to measure it."""

    prior: bool = True
    refit: bool = True
    soft: bool = True
    frames: bool = True
    people: bool = True
    elsewhere: bool = True
    doubt: bool = True
    confidence: bool = True


PUBLISHED = Parts(**dict.fromkeys(vars(Parts()), False))


@dataclass(frozen=True)
class Scene:
    """What is known before any sweep."""

    graph: Graph
    faces: Embedded
    layout: Layout
    wording: Wording
    neighbours: Neighbours
    parts: Parts = Parts()
    # Where only some of an archive's photos are named again:
    beyond: Beyond = field(default_factory=Beyond)
    fitted: Mapping[str, np.ndarray] | None = None  # from `Naming.fitted` on all of them, and not fitted again

    @cached_property
    def cues(self) -> Cues:
        return Cues(self.graph, self.layout, self.wording)

    def seen_with(self, **changes: Embedded | Neighbours) -> "Scene":
        scene = replace(self, **changes)  # type: ignore[arg-type]
        vars(scene)["cues"] = self.cues  # they depend on neither, and are large
        return scene


@dataclass(frozen=True)
class Naming:
    """The state after some sweeps. The arrays are (edges,), unless they say otherwise."""

    scene: Scene
    model: Model
    person: np.ndarray  # (slots,)
    settled: np.ndarray  # +1 where an edge must hold, below 0 where it must not
    frame: np.ndarray  # (photos,)
    recurs: np.ndarray  # (4, edges), from `recurrence`
    anchors: np.ndarray  # a, eq. 5
    listed: np.ndarray  # the score of an edge of a line-up, eq. 8; nan for any other
    usual: np.ndarray  # how much more often than expected the person is shown, in their other photos
    evidence: np.ndarray  # e, eq. 3
    posterior: np.ndarray  # q, eq. 1
    weights: np.ndarray = field(default_factory=lambda: prior.WEIGHTS)  # w, eq. 2
    calibration: np.ndarray = field(default_factory=lambda: evidence.CALIBRATION)  # theta, eq. 3

    def fitted(self) -> dict[str, np.ndarray]:
        gap = np.array(10 * self.scene.faces.unit)
        return {"weights": self.weights, "calibration": self.calibration, "gap": gap} | self.model.fitted()

    def without_features(self) -> "Naming":
        """What follows the sweeps compares no faces, and in a large archive it needs their memory."""
        faces = self.scene.faces
        faces = replace(faces, z=faces.z[:0].copy(), gap=10 * faces.unit)
        model = type(self.model)(faces, self.model.fitted())
        return replace(self, scene=self.scene.seen_with(faces=faces), model=model)

    def prior(self, without: tuple[str, ...] = ()) -> np.ndarray:
        """w'phi + n + a: all that speaks for an edge but the likeness of its face to its person."""
        parts = self.scene.parts
        if not parts.prior:
            return np.full(len(self.scene.graph), NULL_COST)
        scores = self.scene.cues.scores(self.weights, self.usual, without)
        if parts.elsewhere:
            scores += elsewhere(self.recurs)
        if "in its place" not in without:
            # A list outweighs a face's unnamed appearances: a family member is in many photos that do not name them.
            scores = np.where(np.isnan(self.listed), scores, self.listed)
        return scores + self.anchors

    def chances(self, scores: np.ndarray) -> np.ndarray:
        """Each edge's marginal under these scores, within what is settled."""
        return self.scene.graph.marginals(_constrained(scores, self.settled))

    def probe(self, face: np.ndarray, person: np.ndarray) -> np.ndarray:
        """The evidence that faces are these people, whom their own photos need not name."""
        return _evidence(self, face, *_compare_also(self, face, person))


def sweep(start: Naming | Scene, method: str, person: np.ndarray, settled: np.ndarray, rounds: int) -> Naming:
    """Begin, or go on with other `person`s, (slots,), or with more that is `settled`."""
    naming = _prepared(start, method, person, settled)
    g, parts = naming.scene.graph, naming.scene.parts
    compare = Comparisons(g.face, person[g.slot], naming.frame[g.photo])
    for number in range(rounds if parts.soft else 2 * rounds):
        if parts.refit and not naming.scene.fitted and number % 3 == 1:
            naming = _with_appearance_refitted(naming)
        naming = replace(naming, evidence=_evidence(naming, g.face, *compare(naming.model, _weights(naming))))
        if parts.refit:
            naming = _with_usual(naming) if naming.scene.fitted else _with_prior_refitted(_with_usual(naming))
        new, last = _posterior(naming), naming.posterior
        # Two photos that each follow the other would swap for ever, were both to move fully at once.
        moving = (np.random.default_rng(number).random(len(g.faces)) < 0.7)[g.photo]
        naming = replace(naming, posterior=(new + last) / 2 if parts.soft else np.where(moving, new, last))
        if np.abs(new - last).max(initial=0) < 0.01:
            break
    return replace(naming, posterior=new)


def _prepared(start: Naming | Scene, method: str, person: np.ndarray, settled: np.ndarray) -> Naming:
    scene = start if isinstance(start, Scene) else start.scene
    g, frame = scene.graph, np.arange(len(scene.graph.faces))
    if scene.parts.frames:
        frame = scene.layout.frame[g.first_face]
    recurs = recurrence(g, scene.neighbours, person, scene.wording, scene.beyond)
    if isinstance(start, Naming):
        listed = _listed(scene, start.evidence, settled)
        return replace(start, person=person, settled=settled, frame=frame, recurs=recurs, listed=listed)
    anchors, zeros = anchored(g, scene.faces, scene.layout.quality, person, settled), np.zeros(len(g), np.float32)
    model = appearance.MODELS[method](scene.faces, scene.fitted)
    naming = Naming(scene, model, person, settled, frame, recurs, anchors, _listed(scene, zeros, settled), *[zeros] * 3)
    if scene.fitted:
        naming = replace(naming, weights=scene.fitted["weights"], calibration=scene.fitted["calibration"])
    return replace(naming, posterior=naming.chances(naming.prior()).astype(np.float32))


def _listed(scene: Scene, evidence: np.ndarray, settled: np.ndarray) -> np.ndarray:
    """One known face in a line-up tells where the others stand."""
    scores = np.full(len(scene.graph), np.nan, np.float32)
    known = np.select([settled > 0, settled < 0], [10, -10], evidence.clip(-4, 4))
    for line in scene.cues.lineups:
        scores[line.edges] = line.scores(known)
    return scores


def _posterior(naming: Naming) -> np.ndarray:
    scores = naming.prior() + naming.evidence
    if naming.scene.parts.soft:
        return naming.chances(scores).astype(np.float32)
    return naming.scene.graph.best(_constrained(scores, naming.settled)).astype(np.float32)


def _constrained(scores: np.ndarray, settled: np.ndarray) -> np.ndarray:
    return np.where(settled == 0, scores, np.where(settled > 0, CERTAIN, -3 * CERTAIN))


def _weights(naming: Naming) -> np.ndarray:
    """How far each edge's face speaks for its person. The poorest face counts 0.4 of the best.

    The chance is squared. Otherwise the bystanders of many photos, each unlikely, would add up to a false likeness.
    """
    scene = naming.scene
    reliability = 0.4 + 0.6 * scene.layout.quality if scene.parts.soft else 1
    return naming.posterior**2 * (reliability * scene.faces.known)[scene.graph.face]


def _evidence(naming: Naming, face: np.ndarray, score: np.ndarray, count: np.ndarray) -> np.ndarray:
    """In the published form, the method's own score."""
    scene = naming.scene
    if scene.parts.soft:
        score = evidence.ratio(
            naming.calibration, naming.model.likeness(score, count), count, scene.layout.quality[face]
        )
        # Distances are judged against the archive's strangers. Without any, no face can be called unlike its name.
        if not scene.fitted and np.bincount(naming.person).max(initial=0) > ONE_PERSON * len(scene.layout.quality):
            score = score.clip(0)
    return score * scene.faces.known[face]


def _compare_also(naming: Naming, face: np.ndarray, person: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    g, weights = naming.scene.graph, _weights(naming)
    of_edge = naming.person[g.slot]
    own = np.flatnonzero(np.isin(of_edge, person) & (weights > 1e-3))
    faces = np.r_[face, g.face[own]]
    compare = Comparisons(faces, np.r_[person, of_edge[own]], naming.frame[g.face_photo[faces]])
    score, count = compare(naming.model, np.r_[np.zeros(len(face)), weights[own]])
    return score[: len(face)], count[: len(face)]


def _with_appearance_refitted(naming: Naming) -> Naming:
    g, rng = naming.scene.graph, np.random.default_rng(0)
    person, known = naming.person[g.slot], naming.scene.faces.known[g.face]
    # How one person's faces vary, from sure faces of theirs in different frames.
    sure = np.flatnonzero((naming.posterior > 0.9) & known)
    sure = sure[np.argsort(person[sure], kind="stable")]
    alike = np.flatnonzero((np.diff(person[sure]) == 0) & (np.diff(naming.frame[g.photo[sure]]) != 0))
    alike = rng.permutation(alike)[:SAMPLE]
    naming = replace(naming, model=naming.model.refitted(g.face[sure[alike]], g.face[sure[alike + 1]]))
    # What a likeness is worth. Each likely link is set against a face from a photo that does not name that person.
    likely = rng.permutation(np.flatnonzero((naming.posterior > 0.02) & known))[:SAMPLE]
    strangers = rng.permutation(g.face[likely])
    people = naming.person.max(initial=0) + 1
    apart = ~np.isin(g.face_photo[strangers] * people + person[likely], g.slot_photo * people + naming.person)
    face = np.r_[g.face[likely], strangers[apart]]
    score, count = _compare_also(naming, face, np.r_[person[likely], person[likely][apart]])
    columns = np.array([naming.model.likeness(score, count), count, naming.scene.layout.quality[face]])
    true, told = np.arange(len(face)) < len(likely), count > 0.3
    weight = naming.posterior[likely][told[true]]
    fitted = evidence.refitted(naming.calibration, columns[:, true & told], weight, columns[:, ~true & told])
    return replace(naming, calibration=fitted)


def _with_usual(naming: Naming) -> Naming:
    """Some people are named often and seldom shown: how much more than expected, in their other photos?"""
    g = naming.scene.graph
    expected = g.per_slot(g.marginals(naming.prior(without=("usually pictured",))))
    surplus, spread = g.per_slot(naming.posterior) - expected, expected * (1 - expected)
    surplus, spread = (np.bincount(naming.person, own)[naming.person] - own for own in (surplus, spread))
    return replace(naming, usual=(surplus / (spread + 1.5)).clip(-3, 2).astype(np.float32)[g.slot])


def _with_prior_refitted(naming: Naming) -> Naming:
    """Editors answer the hardest photos, which are no fair sample. So the weights are fitted as if they had not."""
    g, scores = naming.scene.graph, naming.prior() - naming.anchors
    with_faces, without = g.marginals(scores + naming.evidence), g.marginals(scores)
    with_faces = np.where(np.isnan(naming.listed), with_faces, without)  # a line-up's scores owe nothing to the weights
    return replace(naming, weights=naming.scene.cues.refitted(naming.weights, naming.usual, with_faces, without))
