"""What a photo's page shows."""

from dataclasses import dataclass

from storage.archive import Archive
from storage.subjects.faces import Box

MAX_RELATIVES = 48
LIKELY = 0.5  # the confidence from which a name is offered for confirmation


@dataclass(frozen=True)
class ShownFace(Box):
    """A face, with the name that it has or else the one that is proposed for it."""

    face_id: str
    score: float
    person_id: str | None
    person: str | None
    origin: str | None  # None unless the face has the name
    confidence: float | None
    decision: str | None  # the kind of an editor's last decision on it
    editor: str | None
    decided_on: str | None
    is_open: bool  # it waits for an answer
    is_first: bool  # the queue asks about it before the photo's other faces
    face_share: float | None
    misplaced: bool | None
    runner_up: str | None
    runner_up_confidence: float | None

    @property
    def is_offered(self) -> bool:
        """Whether the page offers to confirm its name with one key."""
        return self.is_open and (self.confidence or 0) >= max(LIKELY, self.runner_up_confidence or 0)


def relatives(archive: Archive, photo_id: str) -> list[str]:
    """Return the ids of the photo's other copies, and of the other pictures of its agency item."""
    return archive.values(
        f"""SELECT photo_id FROM _latest_metadata WHERE photo_id <> $1 AND photo_id IN (
            SELECT photo_id FROM _stored_copies
            WHERE frame_id IN (SELECT frame_id FROM _stored_copies WHERE photo_id = $1)
            UNION SELECT unnest(photos) FROM _stored_items WHERE list_contains(photos, $1)
        ) ORDER BY sequence LIMIT {MAX_RELATIVES}""",
        photo_id,
    )


def faces_in(archive: Archive, photo_id: str) -> list[ShownFace]:
    """Return the photo's faces from left to right, including those that were marked as not a face."""
    return archive.records(
        ShownFace,
        """SELECT f.*, coalesce(n.person_id, p.person_id) AS person_id, coalesce(n.person, p.person) AS person, origin,
            coalesce(n.confidence, p.confidence) AS confidence, v.kind AS decision, editor, v.decided_on,
            p.face_id IS NOT NULL OR f.face_id IN (SELECT unnest(face_ids) FROM _queue WHERE photo_id = $1) AS is_open,
            f.face_id IN (SELECT first_face_id FROM _queue WHERE photo_id = $1) AS is_first,
            p.face_share, misplaced, p.runner_up, p.runner_up_confidence
        FROM (FROM _stored_faces WHERE photo_id = $1) f
        LEFT JOIN (FROM _names WHERE photo_id = $1) n USING (face_id)
        LEFT JOIN (SELECT DISTINCT ON (face_id) * FROM _proposals WHERE photo_id = $1 ORDER BY confidence DESC) p
            ON p.face_id = f.face_id
        LEFT JOIN _face_decisions v ON v.face_id = f.face_id
        LEFT JOIN (SELECT sequence, editor FROM _stored_decisions) USING (sequence) ORDER BY x""",
        photo_id,
    )
