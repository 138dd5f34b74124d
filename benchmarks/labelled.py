"""Photos whose true faces are known: the Yahoo News photos, and the labelled ones among today's agency photos."""

import atexit
import contextlib
import csv
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks import report
from gmsl.naming.lookalikes import Lookalikes
from storage.archive import Archive, index, records
from storage.archive.commit import create
from storage.disk.catalogue import sha256
from storage.disk.features import DEEP
from storage.ids import name_id
from storage.jobs import last_run
from storage.subjects import faces, frames, photo_batches, photos
from storage.subjects.names import NamedFace
from tasks import models
from tasks.choices import FEATURES, MIN_CONFIDENCE
from tasks.faces.geometry import SAME_FACE_OVERLAP, boxes_of, overlaps, same_faces
from tasks.ingest.job import ingest_sources
from tasks.learning.metric import Metric, features_for
from tasks.naming import evaluate, proposals, scope, unnamed
from tasks.naming.job import learn_kind
from tasks.naming.problem import load
from tasks.naming.solve import solve
from tasks.pool import Pool
from tasks.runner import Runner
from tasks.spelling import may_be, untitled
from tasks.workers import Workers

WIRE_LABELS = Path(__file__).parent / "labels" / "wire-faces.csv"
# The models that each set-up has to do without, by the functions that load them.
SETUPS = {
    "default": (),
    "dlib": ("tasks.models.sface_model",),
    "hog-dlib": ("tasks.models.yunet_model", "tasks.models.sface_model"),
    "plain": ("tasks.captions.reader.shared_encoder",),
}


@cache
def lasting_workers() -> Workers:
    """Workers that last as long as the benchmark does."""
    scratch = tempfile.mkdtemp(dir=report.CACHE)
    atexit.register(shutil.rmtree, scratch)
    return Workers(Pool(ThreadPoolExecutor(1).submit, 1, is_remote=False), Path(scratch))


class Named:
    """An archive's naming, without a stored run."""

    def __init__(
        self,
        archive: Archive,
        metric_id: str | None = None,
        method: str = "em",
        priors: bool = True,
        searcher: index.Searcher | None = None,
    ) -> None:
        metric_id = metric_id or learn_kind(archive, FEATURES[DEEP], DEEP, {}, Runner())
        self.archive, self.searcher, self.workers = archive, searcher or index.of_faces(archive), lasting_workers()
        self.scope = scope.everything(last_run.digests(archive, DEEP))
        self.problem = load(archive, self.scope, self.searcher, self.workers)
        embedded = self.problem.embedded(archive, Metric.load(archive, metric_id), features_for(archive, metric_id))
        self.solution = solve(self.problem, embedded, method, priors, self.workers)

    def given(self, least: float = MIN_CONFIDENCE) -> pa.Table:
        proposed = proposals.propose(self.problem, self.solution, least)
        return pa.concat_tables(proposals.rows(self.problem, self.solution, proposed)).filter(proposed.is_given)

    def face_names(self) -> unnamed.FaceNames:
        proposed = proposals.propose(self.problem, self.solution, MIN_CONFIDENCE)
        return unnamed.FaceNames.of(self.problem, self.solution, proposed)

    def lookalikes(self) -> tuple[Lookalikes, pa.Table]:
        """And their face_id, photo_id, person_id and confidence."""
        [found] = unnamed.find_lookalikes(self.problem, names := self.face_names())
        rows = self.problem.nearest.table(found.face).append_column("person_id", names.person_ids.take(found.person))
        return found, rows.append_column("confidence", pa.array(found.confidence()))

    def groups(self) -> pa.Table:
        return unnamed.group_rows(self.problem, self.scope, self.face_names(), self.workers)

    def names(self, least: float = MIN_CONFIDENCE) -> list[NamedFace]:
        return records(
            NamedFace, self.archive.table("FROM made JOIN faces USING (face_id, photo_id)", made=self.given(least))
        )


class Labelled:
    """An ingested collection. Its labelled photos are in two halves, and settings are chosen on the first."""

    truth: evaluate.Truth
    halves: tuple[list[str], list[str]]

    def __init__(self, name: str, sources: list[Path], setup: str) -> None:
        self.archive = archive = Archive(report.CACHE / f"{name}-{setup}")
        with contextlib.ExitStack() as stack:
            for loader in SETUPS[setup]:
                stack.enter_context(patch(loader, side_effect=models.ModelUnavailable("Left out.")))
            ingest_sources(archive, sources, Runner())
        self.photos = photos.first(archive)
        self.photo_ids = [photo.photo_id for photo in self.photos]
        found = faces.in_photos(archive, self.photo_ids)
        face_ids = [face.face_id for face in found]
        deep = dict(zip(face_ids, faces.vectors(archive, DEEP, face_ids)[0], strict=True))
        sizes = [photos.Picture(p.photo_id, p.width, p.height, p.orientation, p.ingested_at) for p in self.photos]
        self.batch = photo_batches.Batch(photos.files_of(archive, self.photo_ids), [], sizes, found, deep)
        self.faces = defaultdict(list)
        for face in found:
            self.faces[face.photo_id].append(face)

    def _pair_faces(self) -> dict[str, str]:
        """The true name of each detected face that the truth lists."""
        return {
            self.faces[photo_id][i].face_id: true[j].name
            for photo_id, true in self.truth.items()
            for i, j in same_faces(boxes_of(self.faces[photo_id]), boxes_of(true)).items()
        }

    def is_right(self, photo_id: str, face_id: str, mention: str) -> bool | None:
        """None where the truth cannot tell."""
        raise NotImplementedError

    def score(self, names: list[NamedFace], among: Collection[str]) -> evaluate.Score:
        among = set(among)
        verdicts = [
            (n.confidence, self.is_right(n.photo_id, n.face_id, n.mention)) for n in names if n.photo_id in among
        ]
        judged = [verdict for verdict in verdicts if verdict[1] is not None]
        true_names = sum(bool(face.name) for photo_id in among for face in self.truth.get(photo_id, []))
        return evaluate.Score.of(judged, true_names, len(verdicts) - len(judged))

    def figures(self, names: list[NamedFace], among: Collection[str] | None = None) -> dict[str, float]:
        return self.score(names, among or self.halves[0] + self.halves[1]).figures()

    def batch_of(self, kept: Collection[str], unnamed: Collection[str] = ()) -> photo_batches.Batch:
        """Of these photos, in which the `unnamed` ones have lost their names."""
        whole = self.batch
        return photo_batches.Batch(
            [
                replace(d, names=[], mentions=[]) if d.photo_id in unnamed else d
                for d in whole.deliveries
                if d.photo_id in kept
            ],
            pictures=[picture for picture in whole.pictures if picture.photo_id in kept],
            faces=[face for face in whole.faces if face.photo_id in kept],
            deep=whole.deep,
        )

    @contextlib.contextmanager
    def part(self, photo_ids: Collection[str] | None = None, unnamed: Collection[str] = ()) -> Iterator[Archive]:
        """A scratch archive of these photos, or of all."""
        kept = set(photo_ids or self.photo_ids)
        with tempfile.TemporaryDirectory() as scratch:
            photo_batches.add(
                archive := create(Archive(scratch)), self.batch_of(kept, unnamed), self.archive.settings().models
            )
            frames.add(archive, [], [copy for copy in frames.copies(self.archive, kept) if copy.photo_id in kept])
            yield archive

    def draw(self, half: int, size: int, seed: int) -> set[str]:
        return set(np.random.default_rng([half, size, seed]).choice(self.halves[half], size, replace=False).tolist())

    def in_small_archives(self, size: int, draws: int = 20) -> tuple[float, float]:
        """Precision and recall over archives that are drawn from the second half."""
        scores = []
        for photo_ids in (self.draw(1, size, seed) for seed in range(draws)):
            with self.part(photo_ids) as archive:
                scores.append(self.score(Named(archive).names(), photo_ids))
        right = np.concatenate([score.right for score in scores])
        return float(right.mean()), float(right.sum() / sum(score.true_names for score in scores))


class Yahoo(Labelled):
    def __init__(self, data: Path, setup: str = "default") -> None:
        super().__init__("yahoo", [data / "yahoo-news" / "manifest.csv"], setup)
        self.truth = evaluate.read_truth(self.archive, data / "yahoo-news" / "truth.csv")
        self.true_name = self._pair_faces()
        first, second = ([i for i in self.photo_ids if int(i, 16) % 2 == half] for half in (0, 1))
        self.halves = first, second

    def is_right(self, photo_id: str, face_id: str, mention: str) -> bool | None:
        """The truth leaves out many turned faces."""
        true = self.true_name.get(face_id)
        if true is None and all(face.name != mention for face in self.truth.get(photo_id, [])):
            return None
        return bool(true) and name_id(true) == name_id(mention)

    def score(self, names: list[NamedFace], among: Collection[str]) -> evaluate.Score:
        """As `cutline evaluate` does."""
        among = set(among)
        truth = {photo_id: true for photo_id, true in self.truth.items() if photo_id in among}
        return evaluate.score_names([name for name in names if name.photo_id in among], truth)

    def identities(self) -> dict[str, set[str]]:
        """For each true name, the people that it may stand for: the tagger spelled one person in several ways."""
        found: dict[str, set[str]] = {name: {name_id(name)} for name in self.true_name.values()}
        with self.part() as archive:
            for row in Named(archive).given().to_pylist():
                found.get(row["mention"], set()).add(row["person_id"])
        return found

    def lookalikes_judged(self, rows: list[dict], identities: dict[str, set[str]]) -> np.ndarray:
        """1 for right, 0 for wrong, and nan for a face whose name the truth does not give."""
        names = [self.true_name.get(row["face_id"]) for row in rows]
        return np.array(
            [row["person_id"] in identities[n] if n else np.nan for row, n in zip(rows, names, strict=True)], float
        )


@dataclass(frozen=True)
class Label:
    """One person whom a photo's caption names. `labels/README.md` explains the states."""

    name: str
    state: str
    box: faces.Box | None


class Wire(Labelled):
    def __init__(self, data: Path, setup: str = "default") -> None:
        super().__init__("wire", [data / "wire" / "images", data / "nasa" / "manifest.csv"], setup)
        photo_of = {sha256(Path(file.path))[:16]: file.photo_id for file in self.batch.deliveries}
        self.labels, self.halves = defaultdict(list), ([], [])
        for row in csv.DictReader(WIRE_LABELS.read_text(encoding="utf-8").splitlines()):
            photo_id, box = photo_of[row["sha256"]], row["x"] and faces.Box(*(int(row[side]) for side in "xywh"))
            if photo_id not in self.labels:
                self.halves[int(row["sha256"], 16) % 2].append(photo_id)
            self.labels[photo_id].append(Label(row["name"], row["state"], box or None))
        self.truth = {
            photo_id: [evaluate.TrueFace(**vars(one.box), name=one.name) for one in labels if one.state == "face"]
            for photo_id, labels in self.labels.items()
        }
        self.true_name = self._pair_faces()

    def label_of(self, photo_id: str, mention: str) -> Label | None:
        """A reader may spell a name otherwise than the label does."""
        labels = self.labels.get(photo_id, [])
        equal = [label for label in labels if name_id(label.name) == name_id(mention)]
        alike = equal or [label for label in labels if may_be(untitled(mention) or ("",), untitled(label.name))]
        return alike[0] if len(alike) == 1 else None

    def is_right(self, photo_id: str, face_id: str, mention: str) -> bool | None:
        """A face that the labels do not list is a bystander's."""
        label = self.label_of(photo_id, mention)
        if not label or face_id in self.true_name:
            return bool(label) and label.name == self.true_name[face_id] if photo_id in self.labels else None
        [face] = (face for face in self.faces[photo_id] if face.face_id == face_id)
        # A second box on a true face, or a box on the back of the right head, is neither right nor wrong.
        on_their_head = label.box and overlaps(boxes_of([face]), boxes_of([label.box]))[0, 0] >= SAME_FACE_OVERLAP
        return None if label.state == "unjudged" or on_their_head else False
