"""Naming a problem's faces: the sweeps, the merging of spellings, the doubt and the confidence."""

from dataclasses import dataclass

import numpy as np

from gmsl.naming.appearance import Embedded
from gmsl.naming.confidence import confidence
from gmsl.naming.doubt import doubted
from gmsl.naming.neighbours import Neighbours
from gmsl.naming.sweeps import Naming, Parts, Scene, sweep
from tasks.naming.people import Resolution, resolve
from tasks.naming.problem import Problem

FIRST_ROUNDS, ROUNDS = 6, 9  # before spellings are merged, and after. More change nothing on the Yahoo photos


@dataclass(frozen=True)
class Solution:
    naming: Naming
    resolution: Resolution
    swept: np.ndarray  # (edges,) each: the chance after the sweeps, after the doubt, and as it is published
    doubted: np.ndarray
    chances: np.ndarray

    def chosen(self) -> np.ndarray:
        """The edges of the assignment with the most names expected to be right; in the published form, the last."""
        scene = self.naming.scene
        return np.flatnonzero(scene.graph.best(self.chances - 1e-3) if scene.parts.soft else self.naming.posterior > 0)


def solve(problem: Problem, faces: Embedded, neighbours: Neighbours, method: str, parts: Parts) -> Solution:
    scene = Scene(problem.graph, faces, problem.layout, problem.wording, neighbours, parts)
    naming = sweep(scene, method, problem.person, problem.settled(problem.person), FIRST_ROUNDS)
    as_written = Resolution(problem.person, problem.person, np.zeros(len(problem.person), bool))
    resolution = resolve(problem, naming) if parts.people else as_written
    settled = np.where(resolution.repeat[problem.graph.slot], -1, problem.settled(resolution.person))
    naming = sweep(naming, method, resolution.model, settled, ROUNDS)
    swept = naming.chances(naming.prior() + naming.evidence)
    after = doubted(naming, swept) if parts.doubt else swept
    return Solution(naming, resolution, swept, after, confidence(naming, swept, after) if parts.confidence else after)
