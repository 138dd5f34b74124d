"""Face detectors: YuNet, and dlib's HOG detector for machines that cannot download YuNet."""

import threading
from dataclasses import dataclass
from typing import Any, Protocol, Self

import cv2
import numpy as np
import onnx

from tasks import models
from tasks.faces import geometry
from tasks.runtime import open_session


@dataclass(frozen=True)
class Detections:
    boxes: np.ndarray  # (n, 4): x, y, w, h
    points: np.ndarray  # (n, 5, 2)
    scores: np.ndarray  # (n,), from 0 to 1

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.boxes[rows], self.points[rows], self.scores[rows])

    def __add__(self, other: Self) -> Self:
        return type(self)(
            np.concatenate([self.boxes, other.boxes]),
            np.concatenate([self.points, other.points]),
            np.concatenate([self.scores, other.scores]),
        )

    def scaled(self, factor: float) -> Self:
        return type(self)(self.boxes * factor, self.points * factor, self.scores)


class Detector(Protocol):
    def __call__(self, rgb: np.ndarray, people: int = 0) -> Detections:
        """`people` is how many the caption says are pictured."""


def _resized(rgb: np.ndarray, scale: float) -> np.ndarray:
    size = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    # Halving averages the pixels, so that the last step does not alias. Averaging by any other factor is slow.
    while rgb.shape[1] >= 2 * size[0] and rgb.shape[0] >= 2 * size[1]:
        rgb = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR)


class YuNet:
    """YuNet on ONNX Runtime, which runs it in little more than half of OpenCV's time.

    It was trained on faces of 10 to 300 px. So a picture is searched at `SIDE`, again as a thumbnail
    for a face that fills the frame, and again at `CROWD_SIDE` if it proves to hold a crowd. A subject
    who is still missing is sought at other sizes, at which a turned or covered face is often found.
    """

    SIDE, CLOSE_UP_SIDE, CROWD_SIDE = 640, 160, 1280
    MIN_SCORE = 0.7
    SMALL_FACE, LARGE_FACE = 20, 48  # px at SIDE
    SECOND_SIDES, SECOND_MIN_SCORE = (1152, 320), 0.6  # chosen on the first half of the wire benchmark

    def __init__(self) -> None:
        model = onnx.load(models.yunet_model())
        # The file fixes its input at 640 x 640, though the network takes any multiple of 32.
        shape = model.graph.input[0].type.tensor_type.shape
        shape.dim[2].dim_param, shape.dim[3].dim_param = "height", "width"
        del model.graph.value_info[:]
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        self._session = open_session(model.SerializeToString())

    def __call__(self, rgb: np.ndarray, people: int = 0) -> Detections:
        found = self._first_search(rgb)
        large = found.boxes[:, 3] >= self.LARGE_FACE / self.SIDE * max(rgb.shape[:2])
        missing = people - int(large.sum())
        return found + self._second_search(rgb, found, missing) if missing > 0 else found

    def _second_search(self, rgb: np.ndarray, found: Detections, missing: int) -> Detections:
        """Search again for the `missing` most prominent faces.

        Those that are much smaller than the faces already found are left out.
        """
        scales = [side / max(rgb.shape[:2]) for side in self.SECOND_SIDES]
        first, second = (self.search(_resized(rgb, s), self.SECOND_MIN_SCORE).scaled(1 / s) for s in scales)
        more = (first + second)[_distinct(first + second)]
        is_new = geometry.overlaps(more.boxes, found.boxes).max(1, initial=0) < 0.1
        smallest = 0.7 * np.median(found.boxes[:, 3]) if len(found) else 0
        more = more[is_new & (more.boxes[:, 3] >= smallest)]
        return more[np.argsort(-more.boxes[:, 3] * more.scores**2)[:missing]]

    def _first_search(self, rgb: np.ndarray) -> Detections:
        longest = max(rgb.shape[:2])
        scale = min(1, self.SIDE / longest)
        small = _resized(rgb, scale)
        found = self.search(small, 0.5).scaled(1 / scale)
        tiny = np.sum(found[_distinct(found)].boxes[:, 3] * scale < self.SMALL_FACE)
        if scale < 1 and tiny >= 3:
            closer = min(1, self.CROWD_SIDE / longest)
            found += self.search(_resized(rgb, closer), self.MIN_SCORE).scaled(1 / closer)
        if longest > self.CLOSE_UP_SIDE:
            farther = self.CLOSE_UP_SIDE / longest
            thumbnail = self.search(_resized(small, farther / scale), self.MIN_SCORE).scaled(1 / farther)
            found += thumbnail[thumbnail.boxes[:, 3] * scale > 250]
        found = found[found.scores >= self.MIN_SCORE]
        return found[_distinct(found)]

    def search(self, rgb: np.ndarray, min_score: float) -> Detections:
        """Return all detections at this size, including overlapping ones."""
        height, width = (-(-side // 32) * 32 for side in rgb.shape[:2])
        blob = np.zeros((1, 3, height, width), np.float32)
        blob[0, :, : rgb.shape[0], : rgb.shape[1]] = rgb.transpose(2, 0, 1)[::-1]
        outputs = self._session.run(None, {"input": blob})
        found = Detections(np.empty((0, 4)), np.empty((0, 5, 2)), np.empty(0))
        for level, stride in enumerate((8, 16, 32)):
            face, thing, box, points = (output[0] for output in outputs[level::3])
            scores = np.sqrt(face.clip(0, 1) * thing.clip(0, 1)).ravel()
            hits = np.flatnonzero(scores >= min_score)
            cell = np.column_stack(np.divmod(hits, width // stride)[::-1])
            size = np.exp(box[hits, 2:])
            boxes = np.hstack([cell + box[hits, :2] - size / 2, size])
            found += Detections(boxes, cell[:, None] + points[hits].reshape(-1, 5, 2), scores[hits]).scaled(stride)
        return found


def _distinct(found: Detections) -> np.ndarray:
    return np.asarray(cv2.dnn.NMSBoxes(found.boxes.tolist(), found.scores.tolist(), 0, 0.3), dtype=int)


class Hog:
    """dlib's HOG detector with its five-point predictor: frontal faces of 40 px and more."""

    SIDE = 1024

    def __init__(self) -> None:
        try:
            import dlib
        except ImportError:
            raise models.ModelUnavailable(
                "The HOG detector needs an extra: install Cutline as cutline[hog]. "
                "Or get YuNet, to which `cutline ingest --redetect` moves an archive that began without it."
            ) from None
        self._dlib = dlib
        self._predictor = dlib.shape_predictor(str(models.dlib_model(models.FIVE_POINTS)))
        self._thread = threading.local()  # a detector keeps its last picture, so threads cannot share one

    def __call__(self, rgb: np.ndarray, people: int = 0) -> Detections:
        if not hasattr(self._thread, "detector"):
            self._thread.detector = self._dlib.get_frontal_face_detector()
        scale = min(1, self.SIDE / max(rgb.shape[:2]))
        rgb = _resized(rgb, scale)
        boxes, margins, _ = self._thread.detector.run(rgb, 1)
        return Detections(
            np.reshape([(box.left(), box.top(), box.width(), box.height()) for box in boxes], (-1, 4)),
            np.reshape([self._points(rgb, box) for box in boxes], (-1, 5, 2)),
            0.75 + 0.2 * np.tanh(margins),  # the SVM's margin, on about YuNet's scale
        ).scaled(1 / scale)

    def _points(self, rgb: np.ndarray, box: Any) -> np.ndarray:
        """Return the five points that give dlib's own aligned crop. dlib itself marks the eye corners and the base of
        the nose.
        """
        details = self._dlib.get_face_chip_details(self._predictor(rgb, box), 150, 0.25)
        area = details.rect
        turn = np.exp(1j * details.angle) * area.width() / 150
        centre = (area.left() + area.right()) / 2 + 1j * (area.top() + area.bottom()) / 2
        points = (geometry.DLIB_POINTS - 74.5) @ (1, 1j) * turn + centre
        return np.column_stack([points.real, points.imag])


DETECTORS: dict[str, type[Detector]] = {"yunet": YuNet, "hog": Hog}
