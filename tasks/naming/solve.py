"""Solving a naming problem: run the sweeps, join spellings, try groups of faces under other names, and compute the
confidence.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gmsl.naming.appearance import Embedded
from gmsl.naming.confidence import Chances, OtherPhotos, confidence
from gmsl.naming.doubt import doubted
from gmsl.naming.shards import Naming, PhotoShards, Shard, map_arrays
from gmsl.naming.sweeps import Sweeps
from tasks.naming.people import Resolution, resolve
from tasks.naming.problem import Problem
from tasks.workers import Workers

ROUNDS = 6, 9  # sweeps before and after spellings are joined. More change nothing on the Yahoo photos


@dataclass(frozen=True)
class Solution:
    """The arrays of `naming`, `chances` and `other_photos` may be files, which support only indexing."""

    photos: PhotoShards
    naming: Naming
    resolution: Resolution
    fitted: dict[str, np.ndarray]  # the model's parameters
    chances: Chances
    other_photos: OtherPhotos
    confidence: np.ndarray  # (edges,)


def solve(
    problem: Problem,
    faces: Embedded,
    method: str,
    priors: bool,
    workers: Workers,
    fitted: Mapping[str, np.ndarray] | None = None,
) -> Solution:
    """`fitted` parameters are given when the problem is a part of the archive, and too small to fit the model to."""
    g, around = problem.graph, problem.neighbourhood
    photos = PhotoShards(g, problem.layout, problem.caption, priors, workers)
    sweeps = Sweeps(photos, faces, around, method, fitted)
    sweeps.run(problem.person, problem.settled(problem.person), ROUNDS[0])
    resolution = resolve(problem, sweeps, workers) if priors else Resolution.as_written(problem)
    settled = np.where(resolution.repeat[g.slot], np.int8(-1), problem.settled(resolution.person))
    sweeps.run(resolution.model, settled, ROUNDS[1])

    naming = sweeps.naming
    expected, swept = photos.map(_without_and_with_faces, naming)
    chances = Chances(expected, swept, doubted(g, problem.layout.frame, naming, expected, swept) if priors else swept)
    other_photos = OtherPhotos.of(photos, naming, chances, around)
    final = photos.map(confidence, naming, chances, other_photos, around) if priors else swept
    final = _with_kept_names(problem, faces.known, naming.settled, final)
    naming = map_arrays(photos.store, naming)
    chances = map_arrays(photos.store, chances)
    other_photos = map_arrays(photos.store, other_photos)
    return Solution(photos, naming, resolution, sweeps.fitted(), chances, other_photos, final)


def _without_and_with_faces(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    prior = shard.prior()
    return shard.chances(prior), shard.chances(prior + shard.evidence)


def _with_kept_names(
    problem: Problem, has_features: np.ndarray, settled: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """A face whose photo file was missing when the archive changed its embedder keeps the name that it had then."""
    g = problem.graph
    face, slot, former = (problem.kept[column].to_numpy() for column in ("face", "slot", "confidence"))
    edges = g.edge(face, slot)
    holds = ~has_features[face] & (settled[edges] == 0)
    chances = np.where(np.isin(g.face, face[holds]) | np.isin(g.slot, slot[holds]), 0, chances)
    chances[edges[holds]] = former[holds]
    return chances
