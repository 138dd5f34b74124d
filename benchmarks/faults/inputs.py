"""Input at and past each limit, files as other programs save them, and names that look like code."""

import csv
import io
import json
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bs4 import BeautifulSoup
from defusedxml import ElementTree
from fastapi.testclient import TestClient
from PIL import Image

from benchmarks.faults.accidents import Cases
from benchmarks.faults.rig import Rig, cutline, expect, sheet
from benchmarks.generated import name_of
from cutline.review.app import create_app
from tasks import limits
from tasks.sources.xmp import NAMESPACES

ENCODINGS = ("utf-8-sig", "utf-16", "cp1252")
HOSTILE = ("=HYPERLINK(A1)", "@SUM(1) Weller", "<script>alert(1)</script>", 'A&B "x" ]]> {{ 7 * 7 }}')


def _photo() -> str:
    Image.new("RGB", (2000, 1500), "grey").save("new/a.jpg")
    return "new/a.jpg"


def _picture(pixels: int) -> str:
    Image.new("RGB", (10_000, -(-pixels // 10_000)), "grey").save("new/a.png", compress_level=1)
    return "new"


def _file(size: int) -> str:
    os.truncate(_photo(), size)
    return "new"


def _sidecar(properties: str, size: int = 0) -> str:
    spaces = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items() if prefix != "xml")
    packet = f"<x:xmpmeta {spaces}><rdf:RDF><rdf:Description>{properties}</rdf:Description></rdf:RDF></x:xmpmeta>"
    Path(f"{_photo()}.xmp").write_text(packet.ljust(size), encoding="utf-8")
    return "new"


def _regions(count: int) -> str:
    areas = (
        f'<rdf:li><rdf:Description mwg-rs:Name="{name_of(n % 100)}" mwg-rs:Type="Face"><mwg-rs:Area stArea:w="0.02" '
        f'stArea:h="0.02" stArea:x="{(n % 40 + 1) / 42}" stArea:y="{(n // 40 + 1) / 28}"/></rdf:Description></rdf:li>'
        for n in range(count)
    )
    listed = f"<mwg-rs:RegionList><rdf:Bag>{''.join(areas)}</rdf:Bag></mwg-rs:RegionList>"
    return _sidecar(f'<mwg-rs:Regions rdf:parseType="Resource">{listed}</mwg-rs:Regions>')


def _row(column: str, text: str) -> str:
    return sheet("new/list.csv", f"image {column}", [(Path(_photo()).resolve(), text)])


def _manifest(size: int) -> str:
    """Of rows that all say the same."""
    row = f"{Path(_photo()).name},{'Rain falls. ' * 80}\n"
    Path("new/list.csv").write_text(f"image,caption\n{row * (size // len(row) - 1)}".ljust(size), encoding="utf-8")
    return "new/list.csv"


LIMITS: list[tuple[int, Callable[[int], str]]] = [
    (limits.PIXELS, _picture),
    (limits.FILE_BYTES, _file),
    (limits.METADATA_BYTES, partial(_sidecar, "")),
    (limits.MANIFEST_BYTES, _manifest),
    (limits.CAPTION_CHARACTERS, lambda size: _row("caption", ("Ann Weller waves. " * size)[: size - 1] + ".")),
    (limits.NAME_CHARACTERS, lambda size: _row("names", "A" * size)),
    (limits.NAMES, lambda count: _row("names", ";".join(map(name_of, range(count))))),
    (limits.FACES, _regions),
]


def each_limit(rig: Rig) -> Cases:
    def case(make: Callable[[int], str], size: int, message: str) -> None:
        rig.fresh()
        shutil.rmtree("new", ignore_errors=True)
        Path("new").mkdir()
        cutline("run", make(size)).naming(message)
        rig.expect_whole()

    for limit, make in LIMITS:
        yield partial(case, make, limit, "1 added")
        yield partial(case, make, limit + 1, "over the limit")


def files_as_they_are_saved(rig: Rig) -> Cases:
    def decisions(**form: object) -> None:
        rig.fresh()
        cutline("decide", sheet("saved.csv", "face_id name", [(rig.faces[0], "Núñez, José")], **form)).well()
        expect("Núñez, José" in rig.archive.values("SELECT person FROM named_faces"), f"misread: {form}")

    def truth(**form: object) -> None:
        rig.fresh()
        rows = [
            row.values() for row in rig.archive.table("SELECT path, x, y, w, h, person FROM named_faces").to_pylist()
        ]
        clean, saved = (sheet(f"{n}.csv", "image x y w h name", rows, **how) for n, how in enumerate([{}, form]))
        cutline("evaluate", saved).naming(cutline("evaluate", clean).well().said)

    def feed(encoding: str) -> None:
        rig.fresh()
        item = {"uri": "urn:agency:1", "type": "picture", "description_text": "José Núñez waves."}
        text = json.dumps(item | {"renditions": {"main": {"href": "a.jpg"}}}, ensure_ascii=False, indent=1)
        shutil.rmtree("new", ignore_errors=True)
        Path("new").mkdir()
        Path(_photo()).with_suffix(".json").write_text(text, encoding=encoding, newline="\r\n")
        cutline("ingest", "new").well()
        expect(item["description_text"] in rig.archive.values("SELECT caption FROM photos"), f"misread: {encoding}")

    for encoding, delimiter in zip(ENCODINGS, ",\t;", strict=True):
        yield from (partial(reader, encoding=encoding, delimiter=delimiter) for reader in (decisions, truth))
        yield partial(feed, encoding)


def names_that_look_like_code(rig: Rig) -> Cases:
    def case(name: str) -> None:
        rig.fresh()
        cutline("decide", sheet("odd.csv", "face_id name", [(face := rig.faces[0], name)]), "--editor", name).well()
        table = cutline("sql", "--csv", f"SELECT person FROM named_faces WHERE face_id = '{face}'").said
        expect(list(csv.reader(io.StringIO(table)))[1] == ["'" * (name[0] in "=@") + name], table)
        shutil.rmtree("sidecars", ignore_errors=True)
        cutline("export", "xmp", "sidecars").well()
        texts = [
            text for path in Path("sidecars").rglob("*.xmp") for text in ElementTree.parse(path).getroot().itertext()
        ]
        expect(name in texts, f"{name} is in no sidecar")
        client = TestClient(
            create_app(rig.archive, "secret", name), "http://127.0.0.1", headers={"Authorization": "Bearer secret"}
        )
        for address in (f"/faces/{face}", "/people", "/history"):
            page = BeautifulSoup(client.get(address).text, "html.parser").main
            expect(name in page.text and not page.script, f"{name} is not text in {address}")

    return (partial(case, name) for name in HOSTILE)
