"""IPTC's IIM records, wherever a picture keeps them."""

import hashlib
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image

from tasks.sources.text import decode

_PHOTOSHOP = b"Photoshop 3.0\x00"
_RECORDS, _DIGEST = 0x0404, 0x0425  # of Photoshop's resources
_TIFF_RECORDS, _TIFF_RESOURCES = 33723, 34377
# ISO 2022's escapes, as dataset 1:90 declares a character set.
_CHARSETS = {b"%G": "utf-8", b"-B": "iso8859-2", b"-L": "iso8859-5", b"-G": "iso8859-6", b"-F": "iso8859-7"}
_CHARSETS |= {b"-H": "iso8859-8", b"-M": "iso8859-9", b"-b": "iso8859-15", b"-D": "iso8859-4", b"-T": "iso8859-11"}
_CUT_LETTER = re.compile(rb"(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z")
# Undeclared text of old Macs. Its accented letters are, in Windows-1252, signs and capitals that no word has inside it.
_MAC_LETTER = re.compile(rb"[A-Za-z][\x81\x83\x87-\x8b\x8d-\x90\x98\x9a\x9d\x9f]|[a-z]\x8e|[a-z]\xd5s\b|i\x97n\b")
_WINDOWS_LETTER = re.compile(rb"[A-Za-z][\xe0-\xfd]|[a-z]\x92s\b|[a-z]\x9ai|\x9aek|\x8a[a-z]+[\xe0-\xfd]")


@dataclass(frozen=True)
class Iim:
    datasets: dict[tuple[int, int], list[bytes]]
    is_newer: bool  # it is newer than the XMP: a program that knows no XMP has changed it since its digest was taken

    def texts(self, dataset: int) -> list[str]:
        declared = b"".join(self.datasets.get((1, 90), [])).rpartition(b"\x1b")[2]
        charset = _CHARSETS.get(declared.replace(b".", b"-"))
        return [_decoded(value, charset) for value in self.datasets.get((2, dataset), []) if value]

    def text(self, dataset: int) -> str | None:
        return ", ".join(self.texts(dataset)) or None


def read_iim(image: Image.Image) -> Iim:
    resources = dict(_resources(_block(image)))
    tags = getattr(image, "tag_v2", None)
    records = resources.get(_RECORDS) or (tags._tagdata.get(_TIFF_RECORDS) if tags else None) or b""
    datasets = defaultdict(list)
    for key, value in _datasets(records):
        datasets[key].append(value)
    digest = resources.get(_DIGEST, b"")
    sums = {hashlib.md5(form, usedforsecurity=False).digest() for form in (records, records.rstrip(b"\x00"))}
    return Iim(datasets, len(digest) == 16 and any(digest) and digest not in sums)


def _block(image: Image.Image) -> bytes:
    """Return Photoshop's resource block. A JPEG splits it over as many segments as it needs."""
    if profile := image.info.get("Raw profile type iptc") or image.info.get("Raw profile type 8bim"):
        block = bytes.fromhex(profile.lstrip().split("\n", 2)[2])  # after its name and its length
        return block if block.startswith(b"8BIM") else b"8BIM\x04\x04\x00\x00" + len(block).to_bytes(4) + block
    if tags := getattr(image, "tag_v2", None):
        return bytes(tags.get(_TIFF_RESOURCES) or b"")
    return b"".join(data[len(_PHOTOSHOP) :] for _, data in getattr(image, "applist", ()) if data.startswith(_PHOTOSHOP))


def _resources(block: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while (at := block.find(b"8BIM", at)) >= 0 and at + 12 <= len(block):
        number, name_length = struct.unpack_from(">HB", block, at + 4)
        at += 6 + (name_length + 2) // 2 * 2
        size = int.from_bytes(block[at : at + 4])
        yield number, block[at + 4 : at + 4 + size]
        at += 4 + size


def _datasets(records: bytes) -> Iterator[tuple[tuple[int, int], bytes]]:
    at = 0
    while records[at : at + 1] == b"\x1c" and at + 5 <= len(records):
        record, dataset, size = struct.unpack_from(">BBH", records, at + 1)
        at += 5
        if size & 0x8000:  # the size is in so many further bytes
            at, size = at + (size & 0x7FFF), int.from_bytes(records[at : at + (size & 0x7FFF)])
        yield (record, dataset), records[at : (at := at + size)]


def _decoded(value: bytes, charset: str | None) -> str:
    if charset not in ("utf-8", None):
        return value.decode(charset, "replace")
    # A field's length limit counts bytes, and may cut the last letter in half. If no character set is declared, the cut
    # letter is dropped only from text that is otherwise UTF-8.
    whole = _CUT_LETTER.sub(b"", value)
    is_utf8 = (charset or not whole.isascii()) and "\ufffd" not in whole.decode(errors="replace")
    if not is_utf8 and len(_MAC_LETTER.findall(value)) > len(_WINDOWS_LETTER.findall(value)):
        return value.decode("mac_roman")
    return decode(whole if is_utf8 else value)
