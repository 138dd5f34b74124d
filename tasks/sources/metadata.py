"""Reading a photo's metadata from its sidecars and from its own XMP, IPTC and EXIF."""

import datetime as dt
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from os.path import basename
from typing import Any

from PIL import ExifTags, Image

from storage.errors import Refused
from storage.ids import words
from storage.subjects.photos import PhotoMetadata
from tasks import limits
from tasks.sources import xmp
from tasks.sources.dates import day_of, time_of
from tasks.sources.embargoes import NO_END
from tasks.sources.exif import read_exif
from tasks.sources.iim import read_iim
from tasks.sources.item_fields import embedded_key
from tasks.sources.notices import KILL
from tasks.sources.own_sidecars import COPIED, checksum
from tasks.sources.regions import Region, people_in, read_regions
from tasks.sources.text import clean, clean_list, decode

IIM_CAPTION = 1800  # characters: about where IIM's length limit cuts a caption
_OBJECT_KILL = "01"  # in IIM's Action Advised
_XMP = re.compile(rb"(?:http|XMP\x00)://ns\.adobe\.com/xap/1\.0/\x00")
_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\x00"
# What cameras and programs write where a caption belongs.
_STAMP = re.compile(
    r"(?is)(?:\S+ ){0,3}(?:digital|dig\.) ?(?:still )?(?:camera|image|photo)|\S+ (?:dsc|csc|camera|camera pictures)"
    r"|(?:created|processed|edited|taken|shot) (?:with|by|on) (?:the )?(?:gimp|vsco|snapseed|\w+cam)\b.{0,40}"
    r"|creator: gd-jpeg.*|default|untitled|exif_jpeg\w*|binary comment|user ?comments?|(?:image )?description"
    r"|(?:[a-z]:\\|\\\\|/(?=\w+/)|dcim[\\/]).*|\S+\.(?:jpe?g|tiff?|png|heic)|(?:\w+[\\/]){2,}\S*"
    r"|(?:dsc[fn]?|img|dcim|gopr|dji)[\w\\]*\d(?:\.\w+)?|sdr|hdr|dav|mde|cof|oznor|rhdr|<.{1,40}>|\W*"
)


@dataclass(frozen=True, kw_only=True)
class Description(PhotoMetadata):
    regions: list[Region] = field(default_factory=list)
    orientation: int | None = None  # a sidecar's
    device: str | None = None  # the camera's and the program's names, which some write as the caption too
    digitized: dt.date | None = None  # for a scan, that is not when it was taken
    by_digest: bool = False  # it is IIM, whose digest shows it to be newer than the XMP
    late: bool = False  # it only repeats what Cutline exported, so every other source comes first

    def __or__(self, fallback: "Description") -> "Description":
        """Merge field by field, so that a sidecar with no caption does not hide the file's own."""
        own = {f.name: value for f in fields(self) if (value := getattr(self, f.name)) not in (None, [], False)}
        return replace(fallback, **own)


def read_metadata(image: Image.Image, sidecars: Mapping[str, bytes]) -> tuple[Description, list[str]]:
    """Return the description, and a warning for each part that could not be read."""
    parts, warnings = [], list[str]()
    for name, read in _parts(image, sidecars, warnings):
        try:
            parts += read()
        except Refused:
            raise
        except Exception as error:  # parsers raise every kind on damaged data
            warnings.append(f"{name} is broken and was skipped ({error}): save it again")
    description = Description()
    parts = [
        replace(part, late=True) if _is_poorer_copy(part, parts[n + 1 :]) else part for n, part in enumerate(parts)
    ]
    device = {word for part in parts for word in words(part.device or "")}
    for part in sorted(parts, key=lambda part: part.late):
        description |= replace(part, caption=None) if device.issuperset(words(part.caption or "") or "?") else part
    return description, warnings


def _is_poorer_copy(part: Description, later: list[Description]) -> bool:
    """Whether the IIM is only a copy of the XMP, cut short or without accents.

    Programs that write both often leave IIM's digest stale.
    """
    own = words(part.caption or "") if part.by_digest else ()
    other = words(next((other.caption for other in later if other.caption), ""))
    if len(part.caption or "") >= IIM_CAPTION:
        own, other = own[:-1], other[: len(own) - 1]
    return bool(own) and set(own) == set(other) and sum(map(operator.ne, own, other)) < 2


def _parts(
    image: Image.Image, sidecars: Mapping[str, bytes], warnings: list[str]
) -> Iterator[tuple[str, Callable[[], list[Description]]]]:
    """Each source of metadata, the most trusted first."""
    from_xmp = partial(_from_xmp, image.size, warnings)
    for path, data in sidecars.items():
        is_xmp = path.lower().endswith(".xmp")
        yield (
            f"the sidecar {basename(path)}",
            partial(from_xmp, data, sidecar=True) if is_xmp else partial(_from_text, data),
        )
    segments = [data for _, data in getattr(image, "applist", ())]
    whole = image.info.get("xmp") or b""
    if max(len(whole), sum(map(len, segments))) > limits.METADATA_BYTES:
        raise too_much_metadata()
    yield "the IPTC block", partial(_from_iim, image, only_if_newer=True)
    # A JPEG may hold several packets. As in ExifTool, the last is read first.
    packets = [data[match.end() :] for data in reversed(segments) if (match := _XMP.match(data))]
    for packet in packets or [whole if isinstance(whole, bytes) else whole.encode()]:
        if packet.strip(b"\x00 \n"):
            yield "the XMP", partial(from_xmp, packet)
    # After the namespace come a 32-byte id, the total length and this piece's offset.
    if pieces := sorted(data[len(_EXTENDED_XMP) :] for data in segments if data.startswith(_EXTENDED_XMP)):
        yield "the extended XMP", partial(from_xmp, b"".join(p[40:] for p in pieces if p[:32] == pieces[0][:32]))
    yield "the IPTC block", partial(_from_iim, image)
    yield "the EXIF", partial(_from_exif, image)


def too_much_metadata() -> Refused:
    return Refused(f"its metadata is over the limit of {limits.METADATA_BYTES >> 20} MB: strip its edit history")


def _from_text(data: bytes) -> list[Description]:
    return [Description(caption=clean(decode(data)))]


def _from_xmp(size: tuple[int, int], warnings: list[str], packet: bytes, *, sidecar: bool = False) -> list[Description]:
    node = xmp.parse(packet)
    creators = clean_list(node.texts("dc:creator"))
    agency = clean(node.text("photoshop:Credit"))
    photographer = ", ".join(creators) or None
    said = Description(
        caption=_caption(node.text("dc:description")),
        credit=photographer or agency,
        keywords=clean_list(node.texts("dc:subject")),
    )
    supplier = next((item.text("plus:ImageSupplierName") for item in node.items("plus:ImageSupplier")), None)
    getty = node.text("GettyImagesGIFT:AssetID", "GettyImagesGIFT:AssetId")
    supplied = node.text("plus:ImageSupplierImageID", "plus:ImageSupplierImageId")
    rest = Description(
        headline=clean(node.text("photoshop:Headline")),
        instructions=clean(node.text("photoshop:Instructions")),
        city=clean(node.text("photoshop:City")),
        country=clean(node.text("photoshop:Country")),
        copyright=clean(node.text("dc:rights")),
        usage_terms=clean(node.text("xmpRights:UsageTerms")),
        created=clean(node.text("photoshop:DateCreated")),
        date=day_of(node.text("photoshop:DateCreated")) or day_of(node.text("exif:DateTimeOriginal")),
        digitized=day_of(node.text("xmp:CreateDate", "exif:DateTimeDigitized")),
        device=" ".join(text for name in ("tiff:Make", "tiff:Model", "xmp:CreatorTool") for text in node.texts(name))
        or None,
        issued_at=time_of(node.text("xmp:MetadataDate", "xmp:ModifyDate")),
        shown=people_in(node),
        regions=read_regions(node, size, warnings),
        orientation=int(turn)
        if sidecar and (turn := (node.text("tiff:Orientation") or "").strip()) in set("12345678")
        else None,
    )
    rest = _with_item(rest, "Getty Images", getty) if getty else _with_item(rest, clean(supplier) or agency, supplied)
    if copied := node.texts("cutline:Copied"):
        unchanged: dict[str, Any] = {name: None for name in COPIED if checksum(name, getattr(rest, name)) in copied}
        if checksum("item_id", clean(getty or supplied)) in copied:
            unchanged |= {"item_id": None, "item_key": None, "agency": None}
        rest = replace(rest, **unchanged)
    if node.text("cutline:Echo") == checksum(said.caption, said.credit, *said.keywords):
        return [rest, replace(said, late=True)]
    return [said | rest | Description(photographer=photographer, creators=creators or None, agency=agency)]


def _from_iim(image: Image.Image, *, only_if_newer: bool = False) -> list[Description]:
    iim = read_iim(image)
    if only_if_newer and not iim.is_newer:
        return []
    described = Description(
        caption=_caption("\n".join(iim.texts(120))),
        credit=clean(iim.text(80) or iim.text(110)),
        date=day_of(iim.text(55)),
        keywords=clean_list(iim.texts(25)),
        headline=clean(iim.text(105)),
        instructions=clean(iim.text(40)),
        photographer=clean(iim.text(80)),
        creators=clean_list(iim.texts(80)) or None,
        copyright=clean(iim.text(116)),
        agency=clean(iim.text(110)),
        city=clean(iim.text(90)),
        country=clean(iim.text(101)),
        digitized=day_of(iim.text(62)),
        embargoed_until=_release(iim.text(30), iim.text(35)),
        notice=KILL if iim.text(42) == _OBJECT_KILL else None,
    )
    if only_if_newer:  # even newer IIM does not replace the fields that it holds only in short, or not at all
        return [replace(described, agency=None, by_digest=True)]
    return [_with_item(described, described.agency, iim.text(187))]


def _release(day: str | None, time: str | None) -> dt.datetime | None:
    """IIM's Release Date and Release Time. Programs write zeros for none."""
    if not day or not day.strip("0 "):
        return None
    return time_of(f"{day}T{time or '000000'}") or time_of(f"{day}T235959") or NO_END


def _with_item(described: Description, agency: str | None, item_id: str | None) -> Description:
    """Add the agency item's key. An id is unique only within its agency."""
    if not (agency and (item_id := clean(item_id)) and item_id.strip("0")):
        return described
    agency = "AP" if re.search(r"\bAP\b|(?i:associated press)", agency) else re.sub(r"^EPA\b.*", "EPA", agency)
    return replace(described, agency=agency, item_id=item_id, item_key=embedded_key(agency, item_id))


def _from_exif(image: Image.Image) -> list[Description]:
    exif, tag = read_exif(image), ExifTags.Base
    return [
        Description(
            caption=_caption(exif.get(tag.ImageDescription)),
            credit=clean(exif.get(tag.Artist)),
            photographer=clean(exif.get(tag.Artist)),
            copyright=clean(exif.get(tag.Copyright)),
            date=day_of(exif.get(tag.DateTimeOriginal)),
            digitized=day_of(exif.get(tag.DateTimeDigitized)),
            device=" ".join(exif.get(name, "") for name in (tag.Make, tag.Model, tag.Software)).strip() or None,
        )
    ]


def _caption(text: str | None) -> str | None:
    text = clean(text)
    return None if text and len(text) < 200 and _STAMP.fullmatch(text) else text
