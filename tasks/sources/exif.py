"""The texts in a picture's EXIF."""

import contextlib
import struct

from PIL import ExifTags, Image

from tasks.sources.text import decode

_UTF8 = 129  # the type of a tag
_TEXTS = ("ImageDescription", "Artist", "Copyright", "Make", "Model", "Software")
_READ = {ExifTags.Base[name] for name in (*_TEXTS, "DateTimeOriginal", "DateTimeDigitized")}


def read_exif(image: Image.Image) -> dict[int, str]:
    exif = image.getexif()
    tags = {**exif.get_ifd(ExifTags.IFD.Exif), **exif, **_utf8_tags(image.info.get("exif") or b"")}
    # Pillow reads EXIF's bytes as Latin-1, whatever they are.
    return {
        tag: decode(value.encode("latin-1") if isinstance(value, str) else value)
        for tag, value in tags.items()
        if isinstance(value, str | bytes) and tag in _READ
    }


def _utf8_tags(block: bytes) -> dict[int, bytes]:
    """Read the tags of type UTF-8. Exif 3.0 added this type, and Pillow skips it."""
    tiff, found = block.removeprefix(b"Exif\x00\x00"), {}
    order = "<" if tiff.startswith(b"II") else ">"
    with contextlib.suppress(struct.error):
        [start] = struct.unpack_from(f"{order}L", tiff, 4)
        [count] = struct.unpack_from(f"{order}H", tiff, start)
        for entry in range(start + 2, start + 2 + 12 * count, 12):
            tag, kind, length, offset = struct.unpack_from(f"{order}HHLL", tiff, entry)
            if kind == _UTF8:
                at = offset if length > 4 else entry + 8
                found[tag] = tiff[at : at + length]
    return found
