"""Scoring runs against a truth file, or against editors' decisions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from storage.archive import Archive
from storage.errors import CutlineError
from storage.ids import name_id
from storage.subjects import decisions, runs
from storage.subjects.faces import Box
from storage.subjects.names import NamedFace
from tasks.faces.geometry import boxes_of, same_faces
from tasks.sources.sheet import PhotoFinder, read_sheet

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class TrueFace(Box):
    name: str  # empty for nobody


Truth = dict[str, list[TrueFace]]  # by photo_id


@dataclass(frozen=True)
class Score:
    confidence: np.ndarray  # of each judged name, the highest first
    right: np.ndarray
    true_names: int
    unjudged: int = 0

    @classmethod
    def of(cls, judged: list[tuple[float, bool]], true_names: int, unjudged: int = 0) -> "Score":
        confidence, right = np.array(sorted(judged, key=lambda name: -name[0]), float).reshape(-1, 2).T
        return cls(confidence, right, true_names, unjudged)

    def curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each threshold with its precision and recall."""
        cuts = np.flatnonzero(np.diff(self.confidence, append=-1) < 0)
        right = np.cumsum(self.right)[cuts]
        return self.confidence[cuts], right / (cuts + 1), right / max(self.true_names, 1)

    def figures(self) -> dict[str, float]:
        right = self.right.sum()
        judged = len(self.right)
        _, precision, recall = self.curve()
        gaps = np.bincount((self.confidence * 10).astype(int).clip(0, 9), self.confidence - self.right)
        figures = {
            "precision": right / max(judged, 1),
            "recall": right / max(self.true_names, 1),
            "f1": 2 * right / max(judged + self.true_names, 1),
            "recall_at_95": recall[precision >= 0.95].max(initial=0),
            "recall_at_98": recall[precision >= 0.98].max(initial=0),
            "calibration_error": np.abs(gaps).sum() / max(judged, 1),
            "unjudged": self.unjudged / max(judged + self.unjudged, 1),
        }
        return {name: round(float(value), 4) for name, value in figures.items()}


def read_truth(archive: Archive, path: Path) -> Truth:
    """Each photo's true faces. The file has the columns image, x, y, w, h and name, which is empty for nobody."""
    photos = PhotoFinder(archive, path)
    truth = defaultdict(list)
    for row in read_sheet(path, required=("image", "x", "y", "w", "h", "name")):
        truth[photos.find(row["image"]) or row["image"]].append(TrueFace(**vars(row.box()), name=row["name"]))
    if not any(map(photos.find, truth)):
        raise CutlineError(f"No image of {path} is in this archive. Give their paths from that file's folder.")
    return truth


def score_names(names: Sequence[NamedFace], truth: Truth) -> Score:
    """A name is unjudged where the truth lists neither its face nor any face with that name."""
    of_photo = defaultdict(list)
    for name in names:
        of_photo[name.photo_id].append(name)
    judged = []
    for photo_id, rows in of_photo.items():
        faces = truth.get(photo_id, [])
        true_ids = [face.name and name_id(face.name) for face in faces]
        pairs = same_faces(boxes_of(rows), boxes_of(faces))
        for n, row in enumerate(rows):
            ids = {name_id(row.mention), name_id(row.person)}
            if n in pairs or ids.intersection(true_ids):
                judged.append((row.confidence, n in pairs and true_ids[pairs[n]] in ids))
    true_names = sum(bool(face.name) for faces in truth.values() for face in faces)
    return Score.of(judged, true_names, len(names) - len(judged))


def against_truth(archive: Archive, run_id: str, truth: Truth) -> Score:
    return score_names(runs.names(archive, run_id), truth)


def against_decisions(archive: Archive, run_id: str, *, known: bool) -> tuple[int, Score]:
    """Return how many decisions the run knew of when it was made, or how many it did not, and its score on those."""
    last = runs.by_id(archive, run_id).last_decision
    decided = {v.face_id: v.person_id for v in decisions.on_faces(archive) if (v.sequence <= last) == known}
    rejected = {(b.face_id, b.person_id) for b in decisions.rejections(archive) if (b.sequence <= last) == known}
    judged = [
        (name.confidence, decided.get(name.face_id) == name.person_id)
        for name in runs.names(archive, run_id, decided=True)
        if name.face_id in decided or (name.face_id, name.person_id) in rejected
    ]
    return len(decided) + len(rejected), Score.of(judged, sum(map(bool, decided.values())))


def draw_curves(scores: dict[str, Score], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, score in scores.items():
        _, precision, recall = score.curve()
        axes.plot(recall, precision, label=label, marker="." if len(recall) < 30 else None)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01))
    axes.grid(alpha=0.3)
    axes.legend()
    save(figure, path)


def save(figure: "Figure", path: Path) -> None:
    try:
        figure.savefig(path, dpi=110)
    except ValueError as error:
        raise CutlineError(f"{path} cannot be drawn: {error}.") from None
