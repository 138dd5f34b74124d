"""Which detector and embedder an archive uses, and when it moves to better ones."""

import importlib.util
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from storage.disk.catalogue import sha256
from storage.disk.features import Models
from storage.errors import CutlineError
from tasks import models
from tasks.faces.feature_sets import DLIB, EMBEDDERS, INPUTS, SFACE

log = logging.getLogger("cutline")


@dataclass(frozen=True)
class EmbedderOption:
    """What the user gave as --embedder and --embedder-input."""

    name: str | None = None  # a built-in embedder's name, or a model file
    input: str | None = None


def for_new_photos(current: Models | None, option: EmbedderOption) -> Models:
    """Return the archive's own models, since all its vectors must be comparable.

    A new archive gets the best available ones.
    """
    if not current:
        return best(None, option)
    asked = _as_asked(current.detector, option, current) or current
    if asked.embedder.space != current.embedder.space:
        raise CutlineError(
            f"This archive's faces were embedded by {current.embedder_file or current.embedder.name}, and features of "
            "two embedders cannot be compared. To move the whole archive, give the new one to "
            "`cutline ingest --redetect`."
        )
    return asked


def best(current: Models | None, option: EmbedderOption) -> Models:
    """Return the best available models.

    They are never weaker than the current ones, and an embedder that the user chose is kept.
    """
    detector = "yunet"
    if (not current or current.detector != "yunet") and (lack := _lack(models.yunet_model)):
        if not current and not importlib.util.find_spec("dlib"):
            raise models.ModelUnavailable(f"{lack} Or install cutline[hog], for a weaker detector.")
        log.warning("Using the HOG detector, which misses turned faces. %s", lack)
        detector = "hog"
    if asked := _as_asked(detector, option, current):
        return asked
    if current and (current.chosen or current.embedder.name == SFACE.name):
        return replace(current, detector=detector)
    if lack := _lack(models.sface_model):
        log.warning("Using dlib's face features, which recognise fewer people. %s", lack)
    return Models(detector, DLIB if lack else SFACE)


def are_alike(a: Models, b: Models) -> bool:
    return (a.detector, a.embedder.space) == (b.detector, b.embedder.space)


def _lack(find: Callable[[], Path]) -> str | None:
    """Return why the model is unavailable, or None if it is available."""
    try:
        find()
    except models.ModelUnavailable as error:
        return str(error)
    return None


def _as_asked(detector: str, option: EmbedderOption, current: Models | None) -> Models | None:
    if option.input and (option.input not in INPUTS or option.name in (None, *EMBEDDERS)):
        raise CutlineError(f"--embedder-input goes with --embedder FILE.onnx, and is one of {', '.join(INPUTS)}.")
    if not option.name:
        return None
    if option.name in EMBEDDERS:
        return Models(detector, EMBEDDERS[option.name], chosen=True)
    if not (file := Path(option.name).resolve()).is_file():
        raise CutlineError(f"The embedder {file} does not exist. Give an ONNX file, `sface` or `dlib`.")
    from tasks.faces.embedders import checked

    is_current = current and current.embedder.sha256 == current.embedder.name == sha256(file)
    if current and is_current and option.input in (None, current.embedder.input):
        return Models(detector, current.embedder, str(file), chosen=True)
    return Models(detector, checked(file, option.input).features, str(file), chosen=True)
