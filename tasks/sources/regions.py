"""Named faces in XMP: MWG's regions, IPTC's and Microsoft's."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from tasks.sources.orientation import Quad
from tasks.sources.text import clean_list
from tasks.sources.xmp import Node

SUGGESTION = "Suggested by Cutline"  # begins the description of a region that no editor has confirmed
SUGGESTED = " (suggested)"  # ends its name, which is the one thing that every tool keeps
_NO_NAME = re.compile(
    r"(?i)\W*|(unknown|unnamed|unidentified|unconfirmed|ignored?|untitled|no name|none|n/?a|face|person"
    r"|unbekannt|inconnue?|desconocid[oa]|desconhecid[oa]|onbekend|sconosciut[oa])"
    r"( (person|face|man|woman|people))?[ _#-]*\d*|.* \(suggested\)"
)
POINT = 0.02  # of the picture: the side that a region gets which is only a point


@dataclass(frozen=True)
class Region:
    """Its centre and size as shares of the picture."""

    name: str
    area: Quad
    description: str = ""
    drawn_on: tuple[float, float] | None = None  # the size that the picture had
    upright: bool = False  # it is of the picture as displayed, not as stored


def is_name(text: str) -> bool:
    return not _NO_NAME.fullmatch(text)


def read_regions(xmp: Node, size: tuple[int, int], warnings: list[str]) -> list[Region]:
    """Read the regions of the first standard that has any, since tools write each region in several.

    `size` is the stored picture's.
    """
    for standard in (_mwg, _iptc, _microsoft):
        regions = []
        for names, make in standard(xmp, size):
            if (name := next(iter(clean_list(names)), "")) and is_name(name):
                try:
                    region = make(name)
                    x, y, w, h = region.area
                    if not (0 <= x <= 1 and 0 <= y <= 1 and 0 < w <= 2 and 0 < h <= 2):
                        raise ValueError
                    regions.append(region)
                except ValueError:
                    warnings.append(
                        f"the region of {name[:60]} is not within the picture, and was skipped: draw it again"
                    )
        if regions:
            return [region for region in dict.fromkeys(regions) if not region.description.startswith(SUGGESTION)]
    return []


_Found = Iterator[tuple[list[str], Callable[[str], Region]]]


def _mwg(xmp: Node, size: tuple[int, int]) -> _Found:
    info = xmp.child("mwg-rs:Regions")

    def region(item: Node, name: str) -> Region:
        width, height = (info.child("mwg-rs:AppliedToDimensions").number(f"stDim:{side}") for side in "wh")
        drawn_on = (width, height) if math.isfinite(width + height) and min(width, height) > 0 else None
        area, (width, height) = item.child("mwg-rs:Area"), drawn_on or size
        x, y, w, h, d = (area.number(f"stArea:{side}") for side in "xywhd")
        if area.text("stArea:unit") == "pixel":
            x = x / width
            y = y / height
            w = w / width
            h = h / height
            d = d / min(width, height)
        if d > 0:  # a circle, whose diameter is a share of the shorter side
            w = d * min(width, height) / width
            h = d * min(width, height) / height
        elif math.isnan(w) and math.isnan(h):
            w = h = POINT
        return Region(name, (x, y, w, h), item.text("mwg-rs:Description") or "", drawn_on)

    for item in info.items("mwg-rs:RegionList"):
        if (item.text("mwg-rs:Type") or "Face").strip() == "Face":
            yield item.texts("mwg-rs:Name"), partial(region, item)


def _iptc(xmp: Node, size: tuple[int, int]) -> _Found:
    def region(item: Node, name: str) -> Region:
        outline = item.child("Iptc4xmpExt:RegionBoundary")
        x, y, w, h, radius = (outline.number(f"Iptc4xmpExt:rb{side}") for side in ("X", "Y", "W", "H", "Rx"))
        width, height = size if outline.text("Iptc4xmpExt:rbUnit") == "pixel" else (1, 1)
        if corners := outline.items("Iptc4xmpExt:rbVertices"):
            xs, ys = ([corner.number(f"Iptc4xmpExt:rb{axis}") for corner in corners] for axis in "XY")
            x = min(xs)
            y = min(ys)
            w = max(xs) - min(xs)
            h = max(ys) - min(ys)
        area = (x + w / 2) / width, (y + h / 2) / height, w / width, h / height
        if radius > 0:  # measured along the width
            area = x / width, y / height, 2 * radius / width, 2 * radius / width * size[0] / size[1]
        return Region(name, area, item.text("dc:description") or "")

    for item in xmp.items("Iptc4xmpExt:ImageRegion"):
        kinds = " ".join(text for kind in item.items("Iptc4xmpExt:rCtype") for text in kind.texts("xmp:Identifier"))
        yield people_in(item) or item.texts("Iptc4xmpExt:Name") * ("human" in kinds), partial(region, item)


def _microsoft(xmp: Node, size: tuple[int, int]) -> _Found:
    def region(item: Node, name: str) -> Region:
        x, y, w, h = map(float, (item.text("MPReg:Rectangle") or "").split(","))
        return Region(name, (x + w / 2, y + h / 2, w, h), upright=True)

    for item in xmp.child("MP:RegionInfo").items("MPRI:Regions"):
        if item.text("MPReg:Rectangle"):
            yield item.texts("MPReg:PersonDisplayName"), partial(region, item)


def people_in(node: Node) -> list[str]:
    detailed = [
        person.text("Iptc4xmpExt:PersonName") or "" for person in node.items("Iptc4xmpExt:PersonInImageWDetails")
    ]
    getty = [name for text in node.texts("GettyImagesGIFT:Personality") for name in re.split("[;,](?! ?[JS]r)", text)]
    return list(filter(is_name, clean_list([*node.texts("Iptc4xmpExt:PersonInImage"), *detailed, *getty])))
