"""A photo's pixels and its identity, apart from its metadata."""

import contextlib
import io
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageFile, PngImagePlugin, UnidentifiedImageError

from storage import ids
from storage.errors import Refused
from tasks import limits
from tasks.sources import files

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "BMP", "GIF", "PPM")
WORKING_SIDE = 1280  # larger pictures are reduced by whole factors, to no less than this
LARGE_PIXELS, LARGE_JPEG_PIXELS = 16_000_000, 64_000_000  # a JPEG is reduced as it is decoded

_JPEGS = "JPEG", "MPO"
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_ONE_LARGE_PICTURE = threading.Lock()  # keeps memory the same on any number of cores


def tune_pillow() -> None:
    """Change Pillow's global settings. Only the command calls this, so importing Cutline leaves Pillow as it is."""
    Image.core.set_blocks_max(4)  # reusing memory is quicker
    warnings.filterwarnings("ignore", module="PIL")  # its remarks on odd EXIF and large pictures name no file


@dataclass(frozen=True)
class Pixels:
    """An upright RGB picture, perhaps reduced."""

    rgb: np.ndarray
    scale: float  # pixels of `rgb` for each pixel of the full-size photo


class Picture:
    """An open photo. `width` and `height` are as displayed, after `orientation`."""

    def __init__(self, data: bytes, image: Image.Image) -> None:
        self._data, self.image = data, image
        self._pixels: Pixels | None = None
        try:
            stated = image.getexif().get(ExifTags.Base.Orientation)
        except (OSError, SyntaxError, ValueError):
            stated = None  # `read_metadata` reports the broken EXIF
        # The TIFF and HEIF decoders turn the picture themselves.
        self._turn = 1 if image.format == "TIFF" or stated not in _UPRIGHT else int(stated)
        stated = image.info.get("original_orientation") or stated
        self.orientation = int(stated) if stated in _UPRIGHT else 1
        self.width, self.height = image.size[::-1] if self._turn > 4 else image.size

    def turn(self, orientation: int) -> None:
        """Apply a sidecar's orientation, unless the decoder has rotated the picture already."""
        if self._turn == self.orientation:
            self._turn = self.orientation = orientation
            self.width, self.height = self.image.size[::-1] if orientation > 4 else self.image.size

    @property
    def pixels(self) -> Pixels:
        """Decode the picture once. Before Python 3.12, `cached_property` would let only one thread decode at a time."""
        self._pixels = self._pixels or self.decode()
        return self._pixels

    def photo_id(self) -> str:
        with _decoding():
            return ids.photo_id(self.width, self.height, self._turn, self._content())

    def _content(self) -> Iterator[bytes]:
        if self.image.format in _JPEGS:
            yield from _jpeg_picture_segments(self._data)
            return
        self.image.load()
        yield bytes(self.image.getpalette() or ())
        width, height = self.image.size
        for top in range(0, height, 256):
            yield self.image.crop((0, top, width, min(top + 256, height))).tobytes()

    def decode(self, side: int = WORKING_SIDE) -> Pixels:
        """The pixels, reduced while the longer side stays at `side` or more."""
        image = self.image
        with _decoding():
            shrink = side / max(image.size)
            image.draft("RGB", (max(1, int(image.width * shrink)), max(1, int(image.height * shrink))))
            image = _eight_bit(image)
            if (factor := max(image.size) // side) > 1:
                image = image.reduce(factor)
            if self._turn in _UPRIGHT:
                image = image.transpose(_UPRIGHT[self._turn])
            rgb = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        return Pixels(rgb, max(rgb.shape[:2]) / max(self.width, self.height))


def read_photo(path: str) -> bytes:
    """Raises `Refused` or `OSError`."""
    try:
        data = files.read(path, limits.FILE_BYTES)
    except IsADirectoryError:
        raise Refused("it is not a file: give the path of a photo") from None
    if data is None:
        raise Refused(f"the file is over the limit of {limits.FILE_BYTES >> 20} MB: save a smaller copy")
    if not data:
        raise Refused("the file is empty: deliver it again")
    return data


@contextlib.contextmanager
def open_picture(data: bytes) -> Iterator[Picture]:
    """Open a photo by its content, whatever its extension says. Raises `Refused`."""
    with io.BytesIO(data) as file:
        with _decoding():
            image = _opened(file)
        pixels = image.width * image.height
        if pixels > limits.PIXELS:
            raise Refused(
                f"{image.width} x {image.height} pixels is over the limit of "
                f"{limits.PIXELS // 10**6} megapixels: save a smaller copy"
            )
        large = pixels > (LARGE_JPEG_PIXELS if image.format in _JPEGS else LARGE_PIXELS)
        with _ONE_LARGE_PICTURE if large else contextlib.nullcontext(), image:
            yield Picture(data, image)


def _opened(file: BinaryIO) -> ImageFile.ImageFile:
    start = file.read(32)
    file.seek(0)
    if start.startswith(b"\x89PNG"):  # Pillow has no way to allow one file's compressed XMP more than 1 MB
        PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, limits.METADATA_BYTES)
    heif = pillow_heif.get_file_mimetype(start).startswith("image/hei") and b"avif" not in start
    image = pillow_heif.HeifImageFile(file) if heif else Image.open(file, formats=FORMATS)
    image.decodermaxblock = 8 * 2**20  # decoding in few calls is quicker
    return image


def stored_pixels(path: str | None, photo_id: str, side: int = WORKING_SIDE) -> Pixels | None:
    """Return the pixels of a stored photo, or None if its file has gone or now holds another picture."""
    with contextlib.suppress(OSError, Refused), open_picture(read_photo(path or "")) as picture:
        for orientation in (picture.orientation, *range(1, 9)):  # a sidecar may have turned it
            picture.turn(orientation)
            if picture.photo_id() == photo_id:
                return picture.decode(side)
    return None


@contextlib.contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except Image.DecompressionBombError:
        raise Refused(f"it is over the limit of {limits.PIXELS // 10**6} megapixels: save a smaller copy") from None
    except UnidentifiedImageError:
        raise Refused("not a readable JPEG, PNG, TIFF, WebP, HEIC or AVIF picture: export it again") from None
    except Exception as error:  # decoders raise every kind on damaged data
        raise Refused(f"the picture is damaged or truncated ({error}): deliver it again") from None


def _jpeg_picture_segments(data: bytes) -> Iterator[bytes]:
    """A JPEG's tables and scans, without its APPn and comment segments or anything after its end."""
    at = 2
    while 0 <= (at := data.find(b"\xff", at)) < len(data) - 4:
        marker = data[at + 1]
        if marker in (0x00, 0xFF):  # padding
            at += 1
            continue
        if marker == 0xDA:  # start of scan
            if (end := data.find(b"\xff\xd9", at)) < 0:
                break
            yield data[at:end]
            return
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if not (0xE0 <= marker <= 0xEF or marker == 0xFE):
            yield data[at:end]
        at = min(end, len(data))
    raise Refused("the picture is truncated (the JPEG has no end marker): deliver it again")


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow's own conversion clips at 255
        values = np.asarray(image)
        bits = max(int(values.max()).bit_length() + 1, 8) // 2 * 2  # 10, 12 or 14 may be stored as 16
        return Image.fromarray((values.clip(0) >> (bits - 8)).astype(np.uint8))
    if image.mode == "F":
        return image.point(lambda value: value * 255).convert("L")
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")
