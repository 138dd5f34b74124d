"""A photo's mentions: the people of its manifest row or caption, and of its metadata."""

from collections.abc import Collection

import pyarrow as pa

from storage.archive import Archive, Row
from storage.commit import arrow_schema, commit
from tasks import limits
from tasks.captions.lexicon import SUFFIXES, plain
from tasks.spelling import name_id, shortens, untitled

SHOWN = 0.99  # the chance that someone is pictured, when the file's metadata says so


def known_people(archive: Archive) -> frozenset[str]:
    """The full names and surnames of people with a sure face, and of those whom an editor has named."""
    names = archive.values(
        """SELECT person FROM _current_proposals WHERE confidence > 0.9 AND face_share > 0.2
        UNION SELECT unnest([person, other]) FROM _decisions WHERE kind IN ('name', 'alias', 'rename')"""
    )
    full = [parts for name in names if name and len(parts := plain(name).split()) > 1]
    return frozenset(" ".join(parts) for parts in full) | {parts[-1] for parts in full} - SUFFIXES


def forgotten_names(archive: Archive) -> set[tuple[str | None, str]]:
    """Each erased name's id, after the photo that it is erased from, or None for all."""
    return {(row["photo_id"], row["name_id"]) for row in archive.rows("FROM _stored_suppressions WHERE kind = 'name'")}


def add_mentions(deliveries: list[Row], known: frozenset[str], forgotten: Collection[tuple[str | None, str]]) -> None:
    """Fill in each delivery's `mentions`, and its `credit` if it has none."""
    readings = iter(_read([delivery for delivery in deliveries if delivery["caption"]], known))
    for delivery in deliveries:
        read, credit = next(readings) if delivery["caption"] else ([], None)
        delivery["credit"] = delivery["credit"] or credit
        mentions = [_as_given(name, read) for name in delivery["names"]] or read
        for name in [*(region["name"] for region in delivery["regions"]), *delivery["shown"]]:
            _mark_shown(mentions, name, exact=any(name == region["name"] for region in delivery["regions"]))
        by_id: dict[str, Row] = {}
        for mention in mentions:
            by_id.setdefault(name_id(mention["mention"]), mention)
        allowed = {
            id_ for id_ in by_id if (None, id_) not in forgotten and (delivery["photo_id"], id_) not in forgotten
        }
        delivery["mentions"] = [row | {"name_id": id_} for id_, row in by_id.items() if id_ in allowed][: limits.NAMES]
        delivery["regions"] = [region for region in delivery["regions"] if region["name_id"] in allowed]


def _read(deliveries: list[Row], known: frozenset[str]) -> list[tuple[list[Row], str | None]]:
    if not deliveries:
        return []
    from tasks.captions.reader import Caption, read_captions  # spaCy takes seconds to load, and may not be needed

    captions = [Caption(d["caption"], [*d["names"], *d["shown"]], d["credit"]) for d in deliveries]
    return [
        ([{"mention": p.name, "pictured": p.pictured, "place": p.place} for p in reading.people], reading.credit)
        for reading in read_captions(captions, known)
    ]


def _same(name: str, mentions: list[Row]) -> Row | None:
    """The one mention that is this name, or a longer or shorter form of it."""
    parts = untitled(name)
    forms = [(untitled(mention["mention"]), mention) for mention in mentions]
    alike = [m for other, m in forms if other == parts] or [
        m for other, m in forms if parts and other and shortens(*sorted((parts, other), key=len))
    ]
    return alike[0] if len(alike) == 1 else None


def _as_given(name: str, read: list[Row]) -> Row:
    return (_same(name, read) or {"pictured": None, "place": None}) | {"mention": name}


def _mark_shown(mentions: list[Row], name: str, *, exact: bool) -> None:
    same = _same(name, mentions)
    if same is None or same.get("shown"):
        mentions.append({"mention": name, "pictured": SHOWN, "place": None, "shown": True})
    else:
        fuller = exact or len(untitled(name)) > len(untitled(same["mention"]))
        same.update(pictured=SHOWN, shown=True, mention=name if fuller else same["mention"])


def reparse(archive: Archive) -> tuple[int, int]:
    """Read the stored captions again. Returns how many there are, and how many now give other mentions."""
    query = "FROM _files WHERE caption IS NOT NULL"
    known, forgotten, read, changed = known_people(archive), forgotten_names(archive), 0, 0
    sequence = archive.values("SELECT coalesce(max(sequence), 0) FROM _stored_deliveries")[0]
    with archive.connect() as db:
        for batch in db.sql(query).to_arrow_reader(4096):
            rows = batch.to_pylist()
            add_mentions(rows, known, forgotten)
            again = pa.Table.from_pylist(rows, arrow_schema("deliveries")).column("mentions").to_pylist()
            rows = [row for row, old, new in zip(rows, batch["mentions"].to_pylist(), again, strict=True) if old != new]
            with commit(archive) as change:
                change.add("deliveries", [row | {"sequence": sequence + changed + n} for n, row in enumerate(rows, 1)])
            read, changed = read + len(batch), changed + len(rows)
    return read, changed
