"""The faces' current names: those of editors and files, and for the other faces those of the current run."""

from dataclasses import dataclass

from storage.archive import AMONG, Archive
from storage.subjects.faces import Box


@dataclass(frozen=True)
class NamedFace(Box):
    face_id: str
    photo_id: str
    mention: str
    person_id: str
    person: str
    confidence: float


@dataclass(frozen=True)
class CurrentName(NamedFace):
    path: str
    source_id: str | None
    agency: str | None
    agency_id: str | None
    external_id: str | None
    origin: str
    signature: str | None  # set for an editor's name; see `decisions.signatures`


@dataclass(frozen=True)
class Summary:
    faces: int
    names: int
    people: int
    suggested: int

    def __str__(self) -> str:
        given = f"{self.names:,} names given, of {self.people:,} people"
        return f"{self.faces:,} faces in the archive; {given}; {self.suggested:,} more in suggested_names"


def current(archive: Archive, min_confidence: float | None, photo_ids: list[str] | None = None) -> list[CurrentName]:
    """Return the settled names, and the run's from `min_confidence` up (none for None), from left to right."""
    return archive.records(
        CurrentName,
        f"""SELECT n.*, signature, external_id, agency, item_id AS agency_id
        FROM named_faces n JOIN (SELECT photo_id, agency, item_id FROM _photos) USING (photo_id)
        LEFT JOIN _settled USING (face_id) LEFT JOIN _signatures USING (sequence)
        LEFT JOIN _external_ids e ON e.person_id = n.person_id
        WHERE (n.origin <> 'run' OR confidence >= ?) AND {"true" if photo_ids is None else f"n.photo_id {AMONG}"}
        ORDER BY x, face_id""",
        min_confidence,
        *([] if photo_ids is None else [photo_ids]),
    )


def publishable(archive: Archive, min_confidence: float | None) -> list[CurrentName]:
    """Return the current names, without those of photos under an embargo."""
    restricted = set(archive.values("SELECT photo_id FROM _use_status"))
    return [face for face in current(archive, min_confidence) if face.photo_id not in restricted]


def totals(archive: Archive) -> dict[str, int]:
    """Count what `cutline status` reports."""
    of = {
        "photos": "_photos",
        "faces": "_faces",
        "names": "_names",
        "rejects": "rejects",
        "inbox": "_inbox",
        "queue": "_queue",
    }
    counts = ", ".join(f"(SELECT count(*) FROM {view}) AS {name}" for name, view in of.items())
    return archive.table(f"SELECT {counts}").to_pylist()[0]


def summary(archive: Archive) -> Summary:
    [counts] = archive.records(
        Summary,
        """SELECT count(*) AS names, count(DISTINCT person_id) AS people, (SELECT count(*) FROM faces) AS faces,
            (SELECT count(*) FROM _proposals WHERE status = 'doubtful') AS suggested
        FROM named_faces""",
    )
    return counts
