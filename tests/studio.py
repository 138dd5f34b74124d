"""Photos, metadata and sheets made to order."""

import csv
import io
from pathlib import Path

from PIL import ExifTags, Image

from cutline.demo.collection import Sitter, compose
from tasks.sources.xmp import NAMESPACES

# What to do to an upright picture, so that this orientation turns it upright again.
_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def picture(*people, shot=1):
    """These people from left to right. Each shot shows other portraits of them."""
    return compose([Sitter(person, shot) for person in people], seed=shot)[0]


def photo(path, *people, shot=1, orientation=1, caption=None, **options):
    image, exif = picture(*people, shot=shot), Image.Exif()
    if orientation != 1:
        image, exif[ExifTags.Base.Orientation] = image.transpose(_STORED[orientation]), orientation
        options["exif"] = exif
    if caption:
        options["xmp"] = described(caption)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return Path(path).resolve()


def blank(path, shade=0, **options):
    """A photo of nobody, which is quick to search."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (48 + shade // 16, 32 + shade % 16), "grey").save(path, **options)
    return Path(path).resolve()


def packet(properties):
    spaces = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items() if prefix != "xml")
    description = f'<rdf:Description rdf:about="">{properties}</rdf:Description>'
    return f"<x:xmpmeta {spaces}><rdf:RDF>{description}</rdf:RDF></x:xmpmeta>".encode()


def listed(name, *values):
    return f"<{name}><rdf:Bag>{''.join(f'<rdf:li>{value}</rdf:li>' for value in values)}</rdf:Bag></{name}>"


def described(caption):
    return packet(listed("dc:description", caption))


def region(name, x, y, w, h):
    area = f'<mwg-rs:Area stArea:x="{x}" stArea:y="{y}" stArea:w="{w}" stArea:h="{h}"/>'
    item = f'<rdf:Description mwg-rs:Name="{name}" mwg-rs:Type="Face">{area}</rdf:Description>'
    return f'<mwg-rs:Regions rdf:parseType="Resource">{listed("mwg-rs:RegionList", item)}</mwg-rs:Regions>'


def with_iptc(path, datasets):
    """Put IIM records, by their number in record 2, into a JPEG."""
    records = b"".join(b"\x1c\x02" + bytes([n]) + len(value).to_bytes(2) + value for n, value in datasets.items())
    block = b"Photoshop 3.0\x008BIM\x04\x04\x00\x00" + len(records).to_bytes(4) + records + b"\x00" * (len(records) % 2)
    data = path.read_bytes()
    path.write_bytes(data[:2] + b"\xff\xed" + (len(block) + 2).to_bytes(2) + block + data[2:])
    return path


def delimited(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue()


def sheet(path, header, *rows):
    Path(path).write_bytes(delimited([header.split(), *rows]).encode())
    return Path(path).resolve()
