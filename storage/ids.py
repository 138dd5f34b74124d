"""The ids that archives hold. What these functions give must never change, so they depend on nothing else here."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable


def words(name: str) -> tuple[str, ...]:
    """Without case, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", name.replace(".", " ").casefold().replace("’", "'"))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple(re.findall(r"[^\W_]+", plain.replace("'", "")))


def name_id(name: str, external_id: str | None = None) -> str:
    """Equal for spellings that differ only in case, accents or punctuation."""
    key = " ".join(words(name)) or name
    return hashlib.sha256(f"{key}\n{external_id or ''}".encode()).hexdigest()[:14]


def face_id(photo_id: str, detector: str, left: int, top: int, right: int, bottom: int) -> str:
    return hashlib.sha256(f"{photo_id} {detector} {left} {top} {right} {bottom}".encode()).hexdigest()[:16]


def photo_id(width: int, height: int, turn: int, picture: Iterable[bytes]) -> str:
    """`picture` is a JPEG's encoded data, or any other format's palette and pixels: never its metadata."""
    digest = hashlib.sha256(f"{width}x{height}:{turn}".encode())
    for part in picture:
        digest.update(part)
    return digest.hexdigest()[:20]
