"""The XMP of one photo's sidecar."""

import re
from collections.abc import Iterable
from urllib.parse import quote
from xml.etree import ElementTree as tree

from storage.subjects.names import CurrentName
from storage.subjects.photos import Photo
from tasks.sources.dates import day_of
from tasks.sources.orientation import box_to_area
from tasks.sources.own_sidecars import COPIED, checksum, sealed
from tasks.sources.regions import SUGGESTED, SUGGESTION
from tasks.sources.xmp import NAMESPACES, qualified

_RESOURCE = {qualified("rdf:parseType"): "Resource"}
_HUMAN = "http://cv.iptc.org/newscodes/imageregiontype/human"


def packet(photo: Photo, faces: list[CurrentName]) -> bytes:
    for prefix, namespace in NAMESPACES.items():
        tree.register_namespace(prefix, namespace)
    root = tree.Element(qualified("x:xmpmeta"), {qualified("x:xmptk"): "Cutline"})
    description = _add(_add(root, "rdf:RDF"), "rdf:Description", {qualified("rdf:about"): ""})
    _metadata(description, photo)
    _people(description, [face for face in faces if face.origin != "run"])
    _regions(description, photo, faces)
    tree.indent(root, " ")
    return sealed(bytes(tree.tostring(root, encoding="utf-8")))


def _metadata(parent: tree.Element, photo: Photo) -> None:
    """Copy the photo's own metadata.

    Some programs read only the sidecar if there is one, and would otherwise show none.
    """
    credit = photo.agency or photo.credit if photo.credit == photo.photographer else photo.credit
    has_its_time = photo.created and day_of(photo.created) == photo.date
    created = photo.created if has_its_time else photo.date and photo.date.isoformat()
    _listed(parent, "dc:description", [photo.caption], "rdf:Alt")
    _listed(parent, "dc:creator", _creators(photo), "rdf:Seq")
    _listed(parent, "dc:subject", photo.keywords)
    _listed(parent, "dc:rights", [photo.copyright], "rdf:Alt")
    _listed(parent, "xmpRights:UsageTerms", [photo.usage_terms], "rdf:Alt")
    _fill(parent, "photoshop", Credit=credit, Headline=photo.headline, Instructions=photo.instructions)
    _fill(parent, "photoshop", DateCreated=created, City=photo.city, Country=photo.country)
    if photo.item_id:
        _fill(parent, "plus", ImageSupplierImageID=photo.item_id)
        _fill(parent, "GettyImagesGIFT", AssetID=photo.item_id if photo.agency == "Getty Images" else None)
    copied = vars(photo) | {"created": created}
    _listed(parent, "cutline:Copied", [checksum(field, copied[field]) for field in COPIED if copied[field]])
    echo = checksum(photo.caption, photo.photographer or credit, *photo.keywords)
    _fill(parent, "cutline", Echo=echo, PhotoId=photo.photo_id)


def _creators(photo: Photo) -> list[str | None]:
    """Return the photographers. A manifest or a feed may have replaced the file's own."""
    is_current = photo.creators and ", ".join(photo.creators) == photo.photographer
    return [*(photo.creators or ())] if is_current else [photo.photographer]


def _uri(external_id: str) -> str:
    """IPTC requires a person's id to be a URI."""
    if re.fullmatch(r"Q\d+", external_id):
        return f"http://www.wikidata.org/entity/{external_id}"
    if re.match(r"(?i)https?://|urn:", external_id):
        return quote(external_id, safe="%/:?#[]@!$&'()*+,;=")
    return f"urn:cutline:person:{quote(external_id, safe='')}"


def _people(parent: tree.Element, faces: list[CurrentName]) -> None:
    people = {face.person: face.external_id for face in faces}
    _listed(parent, "Iptc4xmpExt:PersonInImage", people)
    if any(people.values()):
        bag = _add(_add(parent, "Iptc4xmpExt:PersonInImageWDetails"), "rdf:Bag")
        for person, external_id in people.items():
            details = _add(bag, "rdf:li", _RESOURCE)
            _listed(details, "Iptc4xmpExt:PersonName", [person], "rdf:Alt")
            _listed(details, "Iptc4xmpExt:PersonId", [external_id and _uri(external_id)])


def _regions(parent: tree.Element, photo: Photo, faces: list[CurrentName]) -> None:
    """Write each face twice, as an MWG region and as an IPTC region.

    Both refer to the picture as stored, before any rotation.
    """
    size = photo.width, photo.height
    width, height = size[::-1] if photo.orientation > 4 else size
    info = _add(parent, "mwg-rs:Regions", _RESOURCE)
    _fill(_add(info, "mwg-rs:AppliedToDimensions", _RESOURCE), "stDim", w=width, h=height, unit="pixel")
    mwg = _add(_add(info, "mwg-rs:RegionList"), "rdf:Bag")
    iptc = _add(_add(parent, "Iptc4xmpExt:ImageRegion"), "rdf:Bag")
    for face in faces:
        name, remark = face.person, face.signature if face.origin == "editor" else None
        if face.origin == "run":
            name, remark = name + SUGGESTED, f"{SUGGESTION}, with confidence {face.confidence:.2f}"
        x, y, w, h = box_to_area((face.x, face.y, face.w, face.h), photo.orientation, *size)

        region = _add(mwg, "rdf:li", _RESOURCE)
        _fill(region, "mwg-rs", Name=name, Type="Face", Description=remark)
        _fill(_add(region, "mwg-rs:Area", _RESOURCE), "stArea", x=x, y=y, w=w, h=h, unit="normalized")

        region = _add(iptc, "rdf:li", _RESOURCE)
        outline = _add(region, "Iptc4xmpExt:RegionBoundary", _RESOURCE)
        _fill(
            outline, "Iptc4xmpExt", rbShape="rectangle", rbUnit="relative", rbX=x - w / 2, rbY=y - h / 2, rbW=w, rbH=h
        )
        kind = _add(_add(_add(region, "Iptc4xmpExt:rCtype"), "rdf:Bag"), "rdf:li", _RESOURCE)
        _listed(kind, "xmp:Identifier", [_HUMAN])
        _listed(region, "Iptc4xmpExt:Name", [name], "rdf:Alt")
        _listed(region, "dc:description", [remark], "rdf:Alt")
        _people(region, [face] * (face.origin != "run"))


def _add(parent: tree.Element, name: str, attributes: dict[str, str] | None = None) -> tree.Element:
    return tree.SubElement(parent, qualified(name), attributes or {})


def _fill(parent: tree.Element, prefix: str, **values: object) -> None:
    for name, value in values.items():
        if value is not None:
            _add(parent, f"{prefix}:{name}").text = f"{value:.6f}" if isinstance(value, float) else str(value)


def _listed(parent: tree.Element, name: str, values: Iterable[str | None], kind: str = "rdf:Bag") -> None:
    if given := list(filter(None, values)):
        container = _add(_add(parent, name), kind)
        for value in given:
            _add(container, "rdf:li", {qualified("xml:lang"): "x-default"} if kind == "rdf:Alt" else {}).text = value
