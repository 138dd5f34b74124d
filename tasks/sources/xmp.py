"""Reading an XMP packet."""

import math
import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from tasks.sources.text import clean_list, decode

NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xml": "http://www.w3.org/XML/1998/namespace",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
}
SUGGESTION = "Suggested by Cutline"  # begins the description of a region that no editor has confirmed


@dataclass(frozen=True)
class Region:
    """A named face: its centre and size as shares of the picture, before EXIF rotation."""

    name: str
    area: tuple[float, float, float, float]
    aspect: float | None  # width over height of the picture that it was drawn on
    description: str


def qualified(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


class Node:
    """Properties, in any of RDF's spellings: attributes, elements, or those of a nested description."""

    def __init__(self, elements: list[Element]) -> None:
        self._elements = elements + [inner for e in elements for inner in e.findall("rdf:Description", NAMESPACES)]

    def child(self, name: str) -> "Node":
        return Node(self._find(name))

    def items(self, name: str) -> list["Node"]:
        return [Node([item]) for item in self._find(f"{name}/*/rdf:li")]

    def texts(self, name: str) -> list[str]:
        """A property's value, or its list's values with the default language first."""
        listed = sorted(self._find(f"{name}/*/rdf:li"), key=lambda e: e.get(qualified("xml:lang")) != "x-default")
        values = [e.get(qualified(name)) for e in self._elements] + [e.text for e in listed or self._find(name)]
        return [value for value in values if value and value.strip()]

    def text(self, *names: str) -> str | None:
        return next((text for name in names for text in self.texts(name)), None)

    def number(self, name: str) -> float:
        return float(self.text(name) or "nan")

    def _find(self, path: str) -> list[Element]:
        return [found for element in self._elements for found in element.findall(path, NAMESPACES)]


def parse(packet: bytes) -> Node:
    """Raises SyntaxError or ValueError for broken XML, and for any with a DTD: entities are never expanded."""
    text = decode(packet).replace("\x00", "").strip()
    root = ElementTree.fromstring(re.sub(r"(<\?xpacket end[^>]*>).*", r"\1", text, flags=re.DOTALL), forbid_dtd=True)
    return Node(list(root.iter(qualified("rdf:RDF"))))


def regions(xmp: Node) -> list[Region]:
    """The named faces, without Cutline's own suggestions."""
    info = xmp.child("mwg-rs:Regions")
    size = info.child("mwg-rs:AppliedToDimensions")
    width, height = size.number("stDim:w"), size.number("stDim:h")
    found = []
    for item in info.items("mwg-rs:RegionList"):
        names = clean_list(item.texts("mwg-rs:Name"))
        kind, description = item.text("mwg-rs:Type") or "Face", item.text("mwg-rs:Description") or ""
        if names and kind.strip() == "Face" and not description.startswith(SUGGESTION):
            x, y, w, h = (item.child("mwg-rs:Area").number(f"stArea:{side}") for side in "xywh")
            if not (0 <= x <= 1 and 0 <= y <= 1 and 0 < w <= 2 and 0 < h <= 2):
                raise ValueError(f"the region of {names[0]} is not within the picture")
            known = math.isfinite(width + height) and min(width, height) > 0
            found.append(Region(names[0], (x, y, w, h), width / height if known else None, description))
    return found
