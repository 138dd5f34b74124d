"""A photo's pixels and its identity, apart from its metadata."""

import contextlib
import mmap
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageFile, PngImagePlugin, UnidentifiedImageError

from storage import ids
from storage.errors import Refused
from tasks import limits

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "BMP", "GIF", "PPM")
WORKING_SIDE = 1280  # larger pictures are reduced by whole factors, to no less than this
LARGE_PIXELS = 16_000_000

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
    """For a program that owns its process, as the command does. Importing Cutline leaves Pillow as it is."""
    Image.core.set_blocks_max(4)  # reusing memory is quicker
    warnings.filterwarnings("ignore", module="PIL")  # its remarks on odd EXIF and large pictures name no file


@dataclass(frozen=True)
class Pixels:
    """An upright RGB picture, perhaps reduced."""

    rgb: np.ndarray
    scale: float  # pixels of `rgb` for each pixel of the full-size photo


class Picture:
    """An open photo. `width` and `height` are as displayed, after `orientation`."""

    def __init__(self, path: Path, image: Image.Image) -> None:
        self.path, self.image = path, image
        try:
            stated = image.getexif().get(ExifTags.Base.Orientation)
        except (OSError, SyntaxError, ValueError):
            stated = None  # `read_metadata` reports the broken EXIF
        # The TIFF and HEIF decoders turn the picture themselves.
        self._turn = 1 if image.format == "TIFF" or stated not in _UPRIGHT else int(stated)
        stated = image.info.get("original_orientation") or stated
        self.orientation = int(stated) if stated in _UPRIGHT else 1
        self.width, self.height = image.size[::-1] if self._turn > 4 else image.size

    def photo_id(self) -> str:
        with _decoding():
            return ids.photo_id(self.width, self.height, self._turn, self._content())

    def _content(self) -> Iterator[bytes]:
        if self.image.format in ("JPEG", "MPO"):
            with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                yield from _jpeg_picture_segments(data)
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


@contextlib.contextmanager
def open_picture(path: Path) -> Iterator[Picture]:
    """Open a photo by its content, whatever its extension says. Raises `Refused` or `OSError`."""
    size = path.stat().st_size
    if not path.is_file():
        raise Refused("it is not a file: give the path of a photo")
    if size == 0:
        raise Refused("the file is empty: deliver it again")
    if size > limits.FILE_BYTES:
        raise Refused(f"the file is over the limit of {limits.FILE_BYTES >> 20} MB: save a smaller copy")
    with path.open("rb") as file:
        with _decoding():
            image = _opened(file)
        pixels = image.width * image.height
        if pixels > limits.PIXELS:
            raise Refused(
                f"{image.width} x {image.height} pixels is over the limit of "
                f"{limits.PIXELS // 10**6} megapixels: save a smaller copy"
            )
        with _ONE_LARGE_PICTURE if pixels > LARGE_PIXELS else contextlib.nullcontext(), image:
            yield Picture(path, image)


def _opened(file: BinaryIO) -> ImageFile.ImageFile:
    start = file.read(32)
    file.seek(0)
    if start.startswith(b"\x89PNG"):  # Pillow has no way to allow one file's compressed XMP more than 1 MB
        PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, limits.METADATA_BYTES)
    heif = pi_heif.get_file_mimetype(start).startswith("image/hei") and b"avif" not in start
    image = pi_heif.HeifImageFile(file) if heif else Image.open(file, formats=FORMATS)
    image.decodermaxblock = 8 * 2**20  # decoding in few calls is quicker
    return image


def stored_pixels(path: str | None, photo_id: str, side: int = WORKING_SIDE) -> Pixels | None:
    """A photo of the archive; None if its file has gone, or now holds another picture."""
    with contextlib.suppress(OSError, Refused), open_picture(Path(path or "")) as picture:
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
        if isinstance(error, OSError) and error.errno:
            raise  # the disk's fault, not the picture's
        raise Refused(f"the picture is damaged or truncated ({error}): deliver it again") from None


def _jpeg_picture_segments(data: mmap.mmap) -> Iterator[bytes]:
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
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode == "F":
        return image.point(lambda value: value * 255).convert("L")
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")
