"""What the queue asks about one photo, and which answers it offers."""

from dataclasses import dataclass

from storage.desk.photos import ShownFace
from storage.subjects.people import Resolved

PROMINENT = 0.5  # a face's least height in a line-up, as a share of the largest


@dataclass(frozen=True)
class PhotoQuestion:
    faces: list[ShownFace]  # from left to right
    current: ShownFace  # the face that the single-face keys apply to
    people: list[Resolved]  # the photo's people, each once, in the caption's order
    lineup: list[tuple[ShownFace, Resolved]]  # the faces from the left, under the names in that order

    @classmethod
    def of(cls, boxes: list[ShownFace], mentions: list[Resolved], face_id: str = "") -> "PhotoQuestion":
        """Build the question. It starts at the requested face, or else at the one that the queue puts first."""
        faces = [face for face in boxes if face.decision != "not_a_face" or face.face_id == face_id] or boxes
        current = max(faces, key=lambda face: (face.face_id == face_id, face.is_first, face.is_open))
        people = list({mention.person_id: mention for mention in mentions}.values())
        return cls(faces, current, people, _lineup(faces, people))

    @property
    def open(self) -> list[ShownFace]:
        return [face for face in self.faces if face.is_open]

    @property
    def offered(self) -> list[ShownFace]:
        return [face for face in self.faces if face.is_offered]

    def beside(self, step: int) -> ShownFace:
        return self.faces[(self.faces.index(self.current) + step) % len(self.faces)]


def _lineup(faces: list[ShownFace], people: list[Resolved]) -> list[tuple[ShownFace, Resolved]]:
    """Pair the prominent faces with the pictured people, if they are as many and no face's name contradicts that.

    Only a caption that states everyone's place can overrule a name that Cutline gave.
    """
    pictured = [person for person in people if person.pictured is None or person.pictured >= 0.5]
    largest = max(face.h for face in faces)
    prominent = [face for face in faces if face.h >= PROMINENT * largest and face.decision != "nobody"]
    if len(pictured) != len(prominent) or len(pictured) < 2:
        return []
    if has_places := all(person.place is not None for person in pictured):
        pictured.sort(key=lambda person: _from_the_left(person.place or 0))
    pairs = list(zip(prominent, pictured, strict=True))
    settled = [face for face in faces if face.origin in ("editor", "file")]
    binding = settled if has_places else [face for face in faces if face.origin]
    if not {(face.face_id, face.person_id) for face in binding} <= {(f.face_id, p.person_id) for f, p in pairs}:
        return []
    return [(face, person) for face, person in pairs if face not in settled]


def _from_the_left(place: int) -> tuple[bool, bool, int]:
    """Places count 1, 2, ... from the left and -1, -2, ... from the right, and 0 is the centre."""
    return place < 0, place == 0, place
