"""The Yahoo photos as the naming benchmarks use them: two halves, small archives, and photos without their names."""

import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from gmsl.naming.sweeps import Parts
from storage import faces, frames, photos
from storage.archive import Archive, records
from storage.ids import name_id
from storage.index import FaceIndex
from storage.names import NamedFace
from storage.snapshot import Snapshot
from tasks.choices import MIN_CONFIDENCE
from tasks.faces.geometry import boxes_of, same_faces
from tasks.ingest.job import ingest_sources
from tasks.learning.learn import learn_metric
from tasks.learning.metric import embed_with
from tasks.naming import evaluate, proposals
from tasks.naming.name import given
from tasks.naming.problem import read_problem
from tasks.naming.solve import solve
from tasks.naming.survey import Survey
from tasks.runner import Runner


class Named:
    """An archive's naming, without a stored run."""

    def __init__(
        self, archive: Archive, metric_id: str | None = None, method: str = "em", parts: Parts | None = None
    ) -> None:
        now, self.index = Snapshot(archive), FaceIndex(archive)
        self.archive, self.survey, self.problem = archive, Survey.of(now, self.index), read_problem(now)
        face_ids = self.problem.faces["face_id"]
        embedded = partial(embed_with, archive, metric_id or learn_metric(archive, "euclidean", "deep"), face_ids)
        self.solution = solve(self.problem, embedded, self.survey.neighbours_among(face_ids), method, parts or Parts())

    def given(self, least: float = MIN_CONFIDENCE) -> pa.Table:
        return given(proposals.rows(self.problem, self.solution, least))

    def names(self, least: float = MIN_CONFIDENCE) -> list[NamedFace]:
        return records(
            NamedFace, self.archive.table("FROM made JOIN faces USING (face_id, photo_id)", made=self.given(least))
        )


@dataclass(frozen=True)
class Yahoo:
    archive: Archive
    truth: evaluate.Truth
    batch: photos.Batch
    true_name: dict[str, str]  # of each face that the truth lists
    halves: tuple[list[str], list[str]]  # of the photo ids. Settings are chosen on the first

    @classmethod
    def ingested(cls, folder: Path, cache: Path) -> "Yahoo":
        ingest_sources(archive := Archive(cache), [folder / "manifest.csv"], Runner())
        truth, pictures = evaluate.read_truth(archive, folder / "truth.csv"), photos.first(archive)
        ids = [photo.photo_id for photo in pictures]
        found = faces.in_photos(archive, ids)
        face_ids = [face.face_id for face in found]
        deep = dict(zip(face_ids, faces.vectors(archive, "deep", face_ids)[0], strict=True))
        sizes = [photos.Picture(p.photo_id, p.width, p.height, p.orientation, p.ingested_at) for p in pictures]
        of_photo, true_name = {photo_id: [] for photo_id in ids}, {}
        for face in found:
            of_photo[face.photo_id].append(face)
        for photo_id, own in of_photo.items():
            true = truth.get(photo_id, [])
            true_name |= {own[i].face_id: true[j].name for i, j in same_faces(boxes_of(own), boxes_of(true)).items()}
        halves = tuple([photo_id for photo_id in ids if int(photo_id, 16) % 2 == half] for half in (0, 1))
        return cls(
            archive, truth, photos.Batch(photos.files_of(archive, ids), [], sizes, found, deep), true_name, halves
        )

    def batch_of(self, kept: Collection[str], unnamed: Collection[str] = ()) -> photos.Batch:
        """Of these photos, in which the `unnamed` ones have lost their names."""
        whole = self.batch
        return photos.Batch(
            [
                replace(d, names=[], mentions=[]) if d.photo_id in unnamed else d
                for d in whole.deliveries
                if d.photo_id in kept
            ],
            pictures=[picture for picture in whole.pictures if picture.photo_id in kept],
            faces=[face for face in whole.faces if face.photo_id in kept],
            deep=whole.deep,
        )

    def part(self, photo_ids: Collection[str] | None = None, unnamed: Collection[str] = ()) -> Iterator[Archive]:
        """Yields once: an archive of these photos, or of all."""
        kept = set(photo_ids or self.halves[0] + self.halves[1])
        with tempfile.TemporaryDirectory() as scratch:
            photos.add(archive := Archive(scratch), self.batch_of(kept, unnamed), self.archive.settings().models)
            frames.add(archive, [], [copy for copy in frames.copies(self.archive, kept) if copy.photo_id in kept])
            yield archive

    def draw(self, half: int, size: int, seed: int) -> set[str]:
        return set(np.random.default_rng([half, size, seed]).choice(self.halves[half], size, replace=False).tolist())

    def figures(self, names: list[NamedFace], among: Collection[str] | None = None) -> dict[str, float]:
        among = None if among is None else set(among)
        truth = {photo_id: true for photo_id, true in self.truth.items() if among is None or photo_id in among}
        return evaluate.score_names([n for n in names if among is None or n.photo_id in among], truth).figures()

    def identities(self) -> dict[str, set[str]]:
        """For each true name, the people that it may stand for: the tagger spelled one person in several ways."""
        found: dict[str, set[str]] = {name: {name_id(name)} for name in self.true_name.values()}
        for archive in self.part():
            for row in Named(archive).given().to_pylist():
                found.get(row["mention"], set()).add(row["person_id"])
        return found

    def lookalikes_judged(self, rows: list[dict], identities: dict[str, set[str]]) -> np.ndarray:
        """1 for right, 0 for wrong, and nan for a face whose name the truth does not give."""
        names = [self.true_name.get(row["face_id"]) for row in rows]
        return np.array(
            [row["person_id"] in identities[n] if n else np.nan for row, n in zip(rows, names, strict=True)], float
        )
