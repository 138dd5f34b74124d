"""How many keys an editor presses in the queue before the wire photos' names reach a given recall.

The labels play the editor, who is never wrong, and the queue is limited to the labelled photos. The baseline asks
about each proposed face by itself, the most doubtful first. A name that the photo lacks costs its letters and two keys.
"""

from collections.abc import Callable, Iterator

from benchmarks import report
from benchmarks.labelled import Wire
from storage.archive import Archive
from storage.archive.snapshot import ReviewArchive
from storage.desk import queue
from storage.desk.photos import ShownFace, faces_in
from storage.subjects import decisions, names, people
from storage.subjects.people import Person
from tasks.desk.entries import DecisionBuilder
from tasks.desk.questions import PhotoQuestion
from tasks.naming.job import make_nightly_run
from tasks.runner import Runner

RECALLS = 0.9, 0.95, 0.98
Step = tuple[int, list[str]]  # keys pressed, and the faces that they answer for


class Editor:
    def __init__(self, wire: Wire, archive: Archive) -> None:
        self.wire, self.archive = wire, archive
        self.unlabelled = set(wire.photo_ids) - set(wire.labels)

    def person_of(self, photo_id: str, face_id: str) -> Person | None:
        """Who the face is, among the people whom its photo mentions. A proposal that the labels cannot judge stands."""
        proposed = [face.person_id for face in faces_in(self.archive, photo_id) if face.face_id == face_id]
        mentions = people.mentioned_in(self.archive, [photo_id])
        verdicts = [(one, self.wire.is_right(photo_id, face_id, one.mention)) for one in mentions]
        right = [one for one, verdict in verdicts if verdict]
        unjudged = [one for one, verdict in verdicts if verdict is None and one.person_id in proposed]
        return next((Person(one.person_id, one.person) for one in right + unjudged), None)

    def agrees(self, photo_id: str, face_id: str, person_id: str | None) -> bool:
        person = self.person_of(photo_id, face_id)
        return bool(person and person.person_id == person_id)

    def keys_for(self, photo_id: str, face_id: str) -> int:
        name = self.wire.true_name.get(face_id)
        return len(name) + 2 if name and not self.person_of(photo_id, face_id) else 1

    def answer(self, face_ids: list[str]) -> None:
        entries, made = DecisionBuilder(self.archive, face_ids), []
        for face in map(entries.face, face_ids):
            name = self.wire.true_name.get(face.face_id)
            person = self.person_of(face.photo_id, face.face_id) or (name and entries.person(name))
            made.append(entries.name(face, person) if person else decisions.Nobody(face))
        decisions.record(self.archive, made, "labels")

    def figures(self) -> tuple[float, float]:
        """Recall among the true faces that were detected, and precision."""
        labelled = names.current(self.archive, 0, list(self.wire.labels))
        judged = [self.wire.is_right(name.photo_id, name.face_id, name.mention) for name in labelled]
        return judged.count(True) / len(self.wire.true_name), judged.count(True) / (len(judged) - judged.count(None))


def face_by_face(editor: Editor) -> Iterator[Step]:
    query = """SELECT photo_id, face_id FROM (
            SELECT photo_id, face_id, 1 - confidence AS doubt FROM named_faces WHERE origin = 'run'
            UNION ALL SELECT photo_id, face_id, confidence FROM suggested_names
        ) WHERE list_contains(?, photo_id) ORDER BY doubt DESC, face_id LIMIT 1"""
    while asked := editor.archive.table(query, list(editor.wire.labels)).to_pylist():
        yield editor.keys_for(**asked[0]), [asked[0]["face_id"]]


def photo_by_photo(editor: Editor) -> Iterator[Step]:
    photo_id = ""
    while found := queue.next_photos(editor.archive, 1, first=photo_id, without=editor.unlabelled):
        [photo_id] = found
        mentions = people.mentioned_in(editor.archive, [photo_id])
        yield _best_key(editor, photo_id, PhotoQuestion.of(faces_in(editor.archive, photo_id), mentions))


def _best_key(editor: Editor, photo_id: str, question: PhotoQuestion) -> Step:
    """L if the line-up is right. Else a face whose name is not offered, then Y for the rest, then R or N."""

    def ids(faces: list[ShownFace]) -> list[str]:
        return [face.face_id for face in faces]

    def arrows_to(face: ShownFace) -> int:
        apart = abs(question.faces.index(face) - question.faces.index(question.current))
        return min(apart, len(question.faces) - apart)

    if question.lineup and all(editor.agrees(photo_id, face.face_id, who.person_id) for face, who in question.lineup):
        return 1, ids([face for face, _ in question.lineup])
    right = [face for face in question.offered if editor.agrees(photo_id, face.face_id, face.person_id)]
    unanswered = [face for face in question.faces if not face.decision and face not in right]
    named = [face for face in unanswered if face.face_id in editor.wire.true_name]
    if corrected := named or [face for face in question.offered if face not in right]:
        face = min(corrected, key=arrows_to)
        return arrows_to(face) + editor.keys_for(photo_id, face.face_id), [face.face_id]
    return 1, ids(right or question.open)


def keys_needed(wire: Wire, method: Callable[[Editor], Iterator[Step]]) -> list[object]:
    """For each of the recalls; then the recall and the precision when the last is reached or the queue is empty."""
    with wire.part() as archive:
        make_nightly_run(archive, Runner())
        editor, keys, reached = Editor(wire, ReviewArchive(archive)), 0, {}
        for pressed, face_ids in method(editor):
            editor.answer(face_ids)
            keys, (recall, _) = keys + pressed, editor.figures()
            reached = {target: keys for target in RECALLS if recall >= target} | reached
            if len(reached) == len(RECALLS):
                break
        return [*(reached.get(target, f"not in {keys}") for target in RECALLS), *editor.figures()]


def main() -> None:
    wire = Wire(report.data_folder(__doc__))
    methods = {"The queue": photo_by_photo, "Face by face": face_by_face}
    rows = ([label, *keys_needed(wire, method)] for label, method in methods.items())
    report.table(["Keys to a recall of", *map(str, RECALLS), "Recall", "Precision"], rows)
    true_faces = sum(map(len, wire.truth.values()))
    report.table(["True faces", "Detected"], [(true_faces, len(wire.true_name))])


if __name__ == "__main__":
    main()
