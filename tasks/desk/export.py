"""Writing names back, as XMP sidecars."""

import hashlib
import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree as tree

from storage import names, photos
from storage.archive import Archive
from tasks.sources.orientation import box_to_area
from tasks.sources.regions import SUGGESTION
from tasks.sources.xmp import NAMESPACES, qualified

_RESOURCE = {qualified("rdf:parseType"): "Resource"}


@dataclass
class Exported:
    written: int = 0
    removed: int = 0  # Cutline's own, whose names no longer stand
    foreign: list[Path] = field(default_factory=list)


def export_xmp(archive: Archive, folder: Path, min_confidence: float | None) -> Exported:
    """A photo inside `folder` gets its sidecar beside it; the others' folders are mirrored there."""
    folder, of_photo, done = folder.resolve(), defaultdict(list), Exported()
    for face in names.standing(archive, min_confidence):
        of_photo[face.photo_id].append(face)
    everything = photos.first(archive)
    root = Path(os.path.commonpath([photo.path.rpartition("/")[0] or "/" for photo in everything] or "/"))
    folder.mkdir(parents=True, exist_ok=True)
    for photo in everything:
        sidecar, faces = Path(photo.path + ".xmp"), of_photo.get(photo.photo_id, [])
        if not sidecar.is_relative_to(folder):
            sidecar = folder / sidecar.relative_to(root)
        existing = sidecar.read_bytes() if sidecar.exists() else None
        news = any(face.origin != "file" for face in faces)
        if existing is not None and not _is_ours(existing):
            done.foreign += [sidecar] * news
        elif news or (existing and faces):  # names that another archive exported are not ours to remove
            if (content := _sealed(_packet(photo, faces))) != existing:
                sidecar.parent.mkdir(parents=True, exist_ok=True)
                partial = sidecar.with_name(f".{sidecar.name}.part")
                partial.write_bytes(content)
                partial.replace(sidecar)
            done.written += 1
        elif existing:
            sidecar.unlink()
            done.removed += 1
    return done


def _sealed(packet: bytes) -> bytes:
    """A sidecar ends with its own hash, so that one which another program has since edited counts as theirs."""
    return packet + b"\n<!-- Cutline " + hashlib.sha256(packet).hexdigest().encode() + b" -->\n"


def _is_ours(content: bytes) -> bool:
    return content == _sealed(content.rpartition(b"\n<!-- Cutline ")[0])


def _packet(photo: photos.Photo, faces: list[names.Standing]) -> bytes:
    for prefix, namespace in NAMESPACES.items():
        tree.register_namespace(prefix, namespace)
    root = tree.Element(qualified("x:xmpmeta"), {qualified("x:xmptk"): "Cutline"})
    description = _add(_add(root, "rdf:RDF"), "rdf:Description", {qualified("rdf:about"): ""})
    if people := dict.fromkeys(face.person for face in faces if face.origin != "run"):
        shown = _add(_add(description, "Iptc4xmpExt:PersonInImage"), "rdf:Bag")
        for person in people:
            _add(shown, "rdf:li").text = person
    size = photo.width, photo.height
    width, height = size[::-1] if photo.orientation > 4 else size
    regions = _add(description, "mwg-rs:Regions", _RESOURCE)
    _fill(_add(regions, "mwg-rs:AppliedToDimensions", _RESOURCE), "stDim", w=width, h=height, unit="pixel")
    listed = _add(_add(regions, "mwg-rs:RegionList"), "rdf:Bag")
    for face in faces:
        region = _add(listed, "rdf:li", _RESOURCE)
        _fill(region, "mwg-rs", Name=face.person, Type="Face")
        if face.origin == "run":
            _fill(region, "mwg-rs", Description=f"{SUGGESTION}, with confidence {face.confidence:.2f}")
        elif face.origin == "editor":
            _fill(region, "mwg-rs", Description=face.signature)
        area = box_to_area((face.x, face.y, face.w, face.h), photo.orientation, *size)
        shares = {side: f"{share:.6f}" for side, share in zip("xywh", area, strict=True)}
        _fill(_add(region, "mwg-rs:Area", _RESOURCE), "stArea", **shares, unit="normalized")
    tree.indent(root, " ")
    return bytes(tree.tostring(root, encoding="utf-8"))


def _add(parent: tree.Element, name: str, attributes: dict[str, str] | None = None) -> tree.Element:
    return tree.SubElement(parent, qualified(name), attributes or {})


def _fill(parent: tree.Element, prefix: str, **values: object) -> None:
    for name, value in values.items():
        _add(parent, f"{prefix}:{name}").text = str(value)
