"""Reading an XMP packet."""

import re
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from tasks.sources.text import decode

NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xml": "http://www.w3.org/XML/1998/namespace",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "plus": "http://ns.useplus.org/ldf/xmp/1.0/",
    "GettyImagesGIFT": "http://xmp.gettyimages.com/gift/1.0/",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "cutline": "urn:cutline:xmp:1/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
}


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
        """A property's value, or its list's values with the default language first, and then English."""
        listed = sorted(self._find(f"{name}/*/rdf:li"), key=_foreignness)
        values = [e.get(qualified(name)) for e in self._elements] + [e.text for e in listed or self._find(name)]
        return [value for value in values if value and value.strip()]

    def text(self, *names: str) -> str | None:
        return next((text for name in names for text in self.texts(name)), None)

    def number(self, name: str) -> float:
        return float(self.text(name) or "nan")

    def _find(self, path: str) -> list[Element]:
        return [found for element in self._elements for found in element.findall(path, NAMESPACES)]


def _foreignness(item: Element) -> int:
    language = item.get(qualified("xml:lang"), "x-default").lower()
    return 0 if language == "x-default" else 1 if language.partition("-")[0] == "en" else 2


def parse(packet: bytes) -> Node:
    """Raises SyntaxError or ValueError for broken XML, and for any with a DTD: entities are never expanded."""
    text = re.sub(r"(?s)^<\?xml .*?\?>|<\?xpacket end.*", "", decode(packet).replace("\x00", "").strip())
    # Some programs use a prefix that they never declare. The packet's own declarations override these.
    prefixes = set(re.findall(r"[<\s]([A-Za-z_][\w.-]{0,40}):[A-Za-z_]", text, re.ASCII)) - {"xml", "xmlns"}
    declared = " ".join(f'xmlns:{prefix}="{NAMESPACES.get(prefix, prefix)}"' for prefix in prefixes)
    root = ElementTree.fromstring(f"<packet {declared}>{text}</packet>", forbid_dtd=True)
    return Node(list(root.iter(qualified("rdf:RDF"))))
