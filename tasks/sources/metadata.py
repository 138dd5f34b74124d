"""What a photo's sidecars and its own XMP, IPTC and EXIF say of it."""

import contextlib
import datetime
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path

from PIL import ExifTags, Image, IptcImagePlugin

from storage.errors import Refused
from tasks import limits
from tasks.sources import xmp
from tasks.sources.picture import Picture
from tasks.sources.text import clean, clean_list, decode

_XMP = re.compile(rb"(?:http|XMP\x00)://ns\.adobe\.com/xap/1\.0/\x00")
_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\x00"
_SOFTWARE_STAMP = re.compile(r"Created with GIMP|CREATOR: gd-jpeg.*|[A-Z ]+ (DIGITAL CAMERA|DSC)|default", re.DOTALL)


@dataclass(frozen=True)
class Description:
    caption: str | None = None
    credit: str | None = None
    date: datetime.date | None = None
    keywords: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)  # IPTC's PersonInImage
    regions: list[xmp.Region] = field(default_factory=list)

    def __or__(self, fallback: "Description") -> "Description":
        """Field by field, so that a sidecar with no caption does not hide the file's own."""
        return Description(**{f.name: getattr(self, f.name) or getattr(fallback, f.name) for f in fields(self)})


def read_metadata(picture: Picture, sidecars: Sequence[Path]) -> tuple[Description, list[str]]:
    """The description, and a warning for each part that could not be read."""
    description, warnings = Description(), []
    for name, read in _parts(picture.image, sidecars):
        try:
            description |= read()
        except Refused:
            raise
        except Exception as error:  # parsers raise every kind on damaged data
            if isinstance(error, OSError) and error.errno:
                raise  # a sidecar that is unreadable now may hold the caption: try again later
            warnings.append(f"{name} is broken and was passed over ({error}): save it again")
    return description, warnings


def _parts(image: Image.Image, sidecars: Sequence[Path]) -> Iterator[tuple[str, Callable[[], Description]]]:
    """Each source of metadata, the most trusted first."""
    for path in sidecars:
        yield f"the sidecar {path.name}", partial(_from_sidecar, path)
    segments = [data for _, data in getattr(image, "applist", ())]
    whole = image.info.get("xmp") or b""
    # A JPEG may hold several packets. As in ExifTool, the last is read first.
    packets = [data[match.end() :] for data in reversed(segments) if (match := _XMP.match(data))]
    _within_limit(max(len(whole), sum(map(len, segments))))
    for packet in packets or [whole if isinstance(whole, bytes) else whole.encode()]:
        if packet.strip(b"\x00 \n"):
            yield "the XMP", partial(_from_xmp, packet)
    # After the namespace come a 32-byte id, the total length and this piece's offset.
    if pieces := sorted(data[len(_EXTENDED_XMP) :] for data in segments if data.startswith(_EXTENDED_XMP)):
        yield ("the extended XMP", partial(_from_xmp, b"".join(p[40:] for p in pieces if p[:32] == pieces[0][:32])))
    yield "the IPTC block", partial(_from_iim, image)
    yield "the EXIF", partial(_from_exif, image)


def _within_limit(size: int) -> None:
    if size > limits.METADATA_BYTES:
        raise Refused(f"its metadata is over the limit of {limits.METADATA_BYTES >> 20} MB: strip its edit history")


def _from_sidecar(path: Path) -> Description:
    _within_limit(path.stat().st_size)
    data = path.read_bytes()
    return _from_xmp(data) if path.suffix.lower() == ".xmp" else Description(caption=clean(decode(data)))


def _from_xmp(packet: bytes) -> Description:
    node = xmp.parse(packet)
    return Description(
        caption=_caption(node.text("dc:description")),
        credit=clean(", ".join(node.texts("dc:creator")) or node.text("photoshop:Credit")),
        date=_date(node.text("photoshop:DateCreated", "exif:DateTimeOriginal")),
        keywords=clean_list(node.texts("dc:subject")),
        shown=clean_list(node.texts("Iptc4xmpExt:PersonInImage")),
        regions=xmp.regions(node),
    )


def _from_iim(image: Image.Image) -> Description:
    records = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]

    def texts(dataset: int) -> list[str]:
        values = records.get((2, dataset)) or []
        return [decode(value) for value in ([values] if isinstance(values, bytes) else values) if value]

    return Description(
        caption=_caption("\n".join(texts(120))),
        credit=clean(", ".join(texts(80) or texts(110))),
        date=_date("".join(texts(55))),
        keywords=clean_list(texts(25)),
    )


def _from_exif(image: Image.Image) -> Description:
    exif = image.getexif()

    def text(value: str | bytes | None) -> str:
        # Pillow reads EXIF's bytes as Latin-1, whatever they are.
        return decode(value.encode("latin-1") if isinstance(value, str) else value or b"")

    return Description(
        caption=_caption(text(exif.get(ExifTags.Base.ImageDescription))),
        credit=clean(text(exif.get(ExifTags.Base.Artist))),
        date=_date(text(exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal))),
    )


def _caption(text: str | None) -> str | None:
    text = clean(text)
    return None if text and _SOFTWARE_STAMP.fullmatch(text) else text


def _date(text: str | None) -> datetime.date | None:
    """All three standards put the year first. Cameras write zeros for a date that was never set."""
    if match := re.match(r"\s*(\d{4})[-:]?(\d\d)[-:]?(\d\d)", text or ""):
        with contextlib.suppress(ValueError):
            return datetime.date(*map(int, match.groups()))
    return None
