"""Model files: where they are looked for, how they are fetched, and their pinned hashes."""

import asyncio
import importlib.util
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from storage.disk.atomic import atomic_write
from storage.disk.catalogue import sha256
from storage.errors import CutlineError

YUNET = "face_detection_yunet_2023mar.onnx"
YUNET_REPOSITORY = "opencv/face_detection_yunet"
SFACE = "face_recognition_sface_2021dec_int8bq.onnx"
SFACE_REPOSITORY = "opencv/face_recognition_sface"
RESNET = "dlib_face_recognition_resnet_model_v1.dat"
FIVE_POINTS = "shape_predictor_5_face_landmarks.dat"
ENCODER = "bert-base-multilingual-cased"  # a folder, with the two files below
ENCODER_REPOSITORY = f"google-bert/{ENCODER}"
ENCODER_WEIGHTS, ENCODER_WORDS = "model.safetensors", "tokenizer.json"
ENGLISH = "en_core_web_sm"
ENGLISH_VERSION = "3.8.0"

SHA256 = {
    YUNET: "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    SFACE: "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    RESNET: "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
    FIVE_POINTS: "c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888",
    ENCODER_WEIGHTS: "876f584f15ebf14887dec17539c114bb99a032e96b9e72507a51c41e205337fc",
    ENCODER_WORDS: "f4a4d5bf7301717e261fafbe26e1eb967f6ba4cb3ae0ab7a29f4642ec229f386",
    ENGLISH: "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121",  # conda-forge's package
}


class ModelUnavailable(CutlineError):
    """A model is not on this machine, and cannot be downloaded."""


def cache_folder() -> Path:
    return user_cache_path("cutline", ensure_exists=True)


def package_folder(package: str) -> Path | None:
    """Where a package is installed, found without importing it."""
    spec = importlib.util.find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None


def find_local(name: str) -> Path | None:
    """Look for `name` in CUTLINE_MODELS, and then in the user's cache."""
    folders = [os.environ.get("CUTLINE_MODELS"), cache_folder()]
    return next((path for folder in folders if folder and (path := Path(folder, name)).exists()), None)


def _verified(path: Path) -> Path:
    if sha256(path) != SHA256[path.name]:
        raise CutlineError(
            f"{path} does not have the pinned SHA-256 {SHA256[path.name]}. "
            "It is damaged or another version: delete it or replace it."
        )
    return path


def dlib_model(name: str) -> Path:
    # The package's own __init__ needs pkg_resources, which is gone from current setuptools.
    package = package_folder("face_recognition_models")
    path = find_local(name) or (package and package / "models" / name)
    if not path:
        raise ModelUnavailable(f"{name} is missing. Install the package face-recognition-models.")
    return _verified(path)


def yunet_model() -> Path:
    return _from_hub(YUNET_REPOSITORY, YUNET, "YuNet")


def sface_model() -> Path:
    return _from_hub(SFACE_REPOSITORY, SFACE, "SFace")


def _from_hub(repository: str, name: str, what: str) -> Path:
    remedy = f"put {name} (huggingface.co/{repository}) in a folder and set CUTLINE_MODELS to it"
    return _verified(find_local(name) or _fetch(repository, name, cache_folder(), what, remedy))


def encoder_file(name: str) -> Path:
    remedy = (
        f"put {ENCODER_WEIGHTS} and {ENCODER_WORDS} (huggingface.co/{ENCODER_REPOSITORY}) "
        f"in a folder {ENCODER} in CUTLINE_MODELS"
    )
    local = find_local(f"{ENCODER}/{name}")
    return _verified(local or _fetch(ENCODER_REPOSITORY, name, cache_folder() / ENCODER, "The encoder", remedy))


def downloads() -> dict[str, Callable[[], Path]]:
    """Return the model files that are not part of an installed package: each one's path in a models folder, and the
    function that gets it.
    """
    encoder = {f"{ENCODER}/{name}": partial(encoder_file, name) for name in (ENCODER_WORDS, ENCODER_WEIGHTS)}
    return {YUNET: yunet_model, SFACE: sface_model} | encoder


def copy_to(target: Path, source: Path) -> Path:
    if not target.exists() or sha256(target) != SHA256[target.name]:
        with atomic_write(target) as temporary:
            shutil.copyfile(source, temporary)
    return target


def _fetch(repository: str, name: str, folder: Path, what: str, remedy: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read as the client is imported
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(repository, name, local_dir=folder))
    except Exception as error:  # the hub's client raises many unrelated kinds
        raise ModelUnavailable(f"{what} could not be downloaded: {remedy}.") from error


@cache
def english_model() -> str | Path:
    """Return what to give `spacy.load`: the installed package, or a folder that is downloaded once."""
    if package_folder(ENGLISH):
        return ENGLISH
    name = f"{ENGLISH}-{ENGLISH_VERSION}"
    with FileLock(cache_folder() / "english.lock"):
        return find_local(name) or _fetch_english(cache_folder() / name)


def _fetch_english(target: Path) -> Path:
    from rattler import Client, Gateway, package_streaming

    async def download(folder: Path) -> None:
        spec = f"spacy-model-{ENGLISH} =={ENGLISH_VERSION}"
        records = await Gateway().query(["conda-forge"], ["noarch"], [spec], recursive=False)
        pinned = bytes.fromhex(SHA256[ENGLISH])
        (url,) = {record.url for record in records[0] if record.sha256 == pinned}
        await package_streaming.download_and_extract(Client(), url, folder, pinned)

    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        try:
            asyncio.run(download(Path(scratch, "package")))
        except Exception as error:  # rattler's errors share no base class
            raise ModelUnavailable(
                f"spaCy's English model could not be fetched from conda-forge ({error}). "
                f"Install it with `python -m spacy download {ENGLISH}`, "
                f"or put its folder {target.name} in CUTLINE_MODELS."
            ) from error
        return Path(scratch, "package", "site-packages", ENGLISH, target.name).rename(target)
