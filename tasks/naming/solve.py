"""Naming a problem's faces: the sweeps, the merging of spellings, the doubt and the confidence."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from gmsl.naming.appearance import Embedded
from gmsl.naming.confidence import confidence, inseparable
from gmsl.naming.doubt import doubted
from gmsl.naming.neighbours import Beyond, Neighbours
from gmsl.naming.sweeps import Naming, Parts, Scene, sweep
from tasks.naming.people import Resolution, resolve
from tasks.naming.problem import Problem

ROUNDS = 6, 9  # before spellings are merged, and after. More change nothing on the Yahoo photos
FITTED_ROUNDS = 2, 4  # the same, where the model is fitted already


@dataclass(frozen=True)
class Solution:
    naming: Naming
    resolution: Resolution
    swept: np.ndarray  # (edges,) each: the chance after the sweeps, after the doubt, and as it is published
    doubted: np.ndarray
    chances: np.ndarray

    def chosen(self) -> np.ndarray:
        """The edges of the assignment with the most names expected to be right; in the published form, the last."""
        naming, g = self.naming, self.naming.scene.graph
        if not naming.scene.parts.soft:
            return np.flatnonzero(naming.posterior > 0)
        # A couple who cannot be told apart are each photo's toss-up, but they must go the same way in all of them.
        together = inseparable(naming)[naming.person[g.slot]]
        return np.flatnonzero(g.best(np.where(together, self.doubted, self.chances) - 1e-3))


def solve(
    problem: Problem,
    embed: Callable[[], Embedded],
    neighbours: Neighbours,
    method: str,
    parts: Parts,
    beyond: Beyond | None = None,
    fitted: Mapping[str, np.ndarray] | None = None,
) -> Solution:
    """`beyond` and `fitted` are given where the problem is only a part of the archive.

    The faces come from `embed`, so that no caller holds on to them.
    """
    beyond = beyond or Beyond()
    scene = Scene(problem.graph, embed(), problem.layout, problem.wording, neighbours, parts, beyond, fitted)
    if fitted:
        scene = replace(scene, faces=replace(scene.faces, gap=float(fitted["gap"])))
    before, after = FITTED_ROUNDS if fitted else ROUNDS
    naming = sweep(scene, method, problem.person, problem.settled(problem.person), before)
    del scene
    resolution = resolve(problem, naming) if parts.people else Resolution.as_written(problem)
    settled = np.where(resolution.repeat[problem.graph.slot], -1, problem.settled(resolution.person))
    naming = sweep(naming, method, resolution.model, settled, after).without_features()
    swept = naming.chances(naming.prior() + naming.evidence)
    held = doubted(naming, swept) if parts.doubt else swept
    chances = confidence(naming, swept, held) if parts.confidence else held
    return Solution(naming, resolution, swept, held, _with_kept_names(problem, naming, chances))


def _with_kept_names(problem: Problem, naming: Naming, chances: np.ndarray) -> np.ndarray:
    """A face whose photo was gone when the archive changed its embedder keeps the name that it had then."""
    g = problem.graph
    face, slot, former = (problem.kept[column].to_numpy() for column in ("face", "slot", "confidence"))
    edges = g.edge(face, slot)
    holds = ~naming.scene.faces.known[face] & (naming.settled[edges] == 0)
    chances = np.where(np.isin(g.face, face[holds]) | np.isin(g.slot, slot[holds]), 0, chances)
    chances[edges[holds]] = former[holds]
    return chances
