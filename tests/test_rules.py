"""Random decisions, undos, merges, runs and compactions, against a plain model of who wins."""

import os
import tempfile
from dataclasses import replace

import pyarrow as pa
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from benchmarks import generated as drawn
from storage.archive import Archive, commit, maintenance
from storage.archive.commit import create
from storage.archive.snapshot import ReviewArchive
from storage.ids import name_id
from storage.subjects import decisions, photo_batches, photos, runs
from storage.subjects.decisions import Merge, Name, Nobody, NotAFace, NotAPerson, Reject, Rename
from storage.subjects.people import Person

ANN, TOM, IDA, JO = NAMES = ["Ann Weller", "Tom Reyes", "Ida Brandt", "Jo Berg"]
BATCH, _ = drawn.batch([drawn.Photo(0, [1, 2], [ANN, TOM]), drawn.Photo(1, [1, 3], [ANN, IDA])])
FACES = BATCH.faces
MENTIONS = {delivery.photo_id: delivery.names for delivery in BATCH.deliveries}
FROM_FILE = {FACES[3].face_id: IDA}
_BOXED = photos.Region(FACES[3].x, FACES[3].y, FACES[3].w, FACES[3].h, IDA, name_id(IDA))
BATCH.deliveries[1] = replace(BATCH.deliveries[1], regions=[_BOXED])
faces, names = st.sampled_from(FACES), st.sampled_from(NAMES)
ORIGINAL = {name_id(name): name for name in NAMES}


class Model:
    """A person is known by the name that they began with."""

    def __init__(self):
        self.log, self.run = {}, {}

    def standing(self, *kinds):
        return [decision for decision in self.log.values() if isinstance(decision, kinds)]

    def now(self, name):
        merged = {ORIGINAL[m.person.person_id]: ORIGINAL[m.into.person_id] for m in self.standing(Merge)}
        while name in merged:
            name = merged[name]
        return name

    def who(self, person):
        return self.now(ORIGINAL[person.person_id])

    def verdict(self, face):
        """Whom an editor says that it is, in a tuple; or nothing."""
        last = ()
        for decision in self.standing(Name, Nobody, NotAFace, Reject):
            if decision.face != face:
                continue
            if not isinstance(decision, Reject):
                last = (self.who(decision.person) if isinstance(decision, Name) else None,)
            elif last == (self.who(decision.person),):
                last = ()
        return last

    def allows(self, face, name):
        barred = {self.who(reject.person) for reject in self.standing(Reject) if reject.face == face}
        return self.now(name) not in barred and name not in {entry.spelling for entry in self.standing(NotAPerson)}

    def names(self):
        settled = {face.face_id: (*self.verdict(face), "editor") for face in FACES if self.verdict(face)}
        claims = [(face, FROM_FILE.get(face.face_id), "file") for face in FACES]
        claims += [(face, self.run.get(face.face_id), "run") for face in FACES]  # the surest first
        for face, name, origin in claims:
            taken = {settled.get(other.face_id, [None])[0] for other in FACES if other.photo_id == face.photo_id}
            if name and face.face_id not in settled and self.allows(face, name) and self.now(name) not in taken:
                settled[face.face_id] = self.now(name), origin
        return {face_id: (name_id(name), origin) for face_id, (name, origin) in settled.items() if name}


class Desk(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.archive, self.model = Archive(self.folder.name), Model()
        photo_batches.add(create(self.archive), BATCH, drawn.models())
        self.page = ReviewArchive(self.archive)

    def teardown(self):
        self.folder.cleanup()

    def person(self, name):
        return Person(name_id(self.model.now(name)), self.model.now(name))

    def decide(self, decision):
        self.model.log[decisions.record(self.archive, [decision], "desk")] = decision

    @rule(kind=st.sampled_from([Name, Reject]), face=faces, name=names)
    def judge_a_name(self, kind, face, name):
        self.decide(kind(face, self.person(name)))

    @rule(kind=st.sampled_from([Nobody, NotAFace]), face=faces)
    def judge_a_face(self, kind, face):
        self.decide(kind(face))

    @rule(name=names, into=names)
    def merge(self, name, into):
        if self.person(name) != self.person(into):
            self.decide(Merge(self.person(name), self.person(into)))

    @rule(name=names, rename=st.booleans())
    def rename_or_strike(self, name, rename):
        self.decide(Rename(self.person(name), f"Dr {name}") if rename else NotAPerson(name))

    @precondition(lambda self: self.model.log)
    @rule(data=st.data())
    def undo(self, data):
        action_id = data.draw(st.sampled_from(sorted(self.model.log)))
        decisions.undo(self.archive, action_id, "desk")
        del self.model.log[action_id]

    @rule(swapped=st.tuples(st.booleans(), st.booleans()))
    def run(self, swapped):
        given = [
            name for names, swap in zip(MENTIONS.values(), swapped, strict=True) for name in names[:: 1 - 2 * swap]
        ]
        self.model.run = {face.face_id: name for face, name in zip(FACES, given, strict=True)}
        rows = [
            {"face_id": face.face_id, "photo_id": face.photo_id, "status": "given", "confidence": 0.9 - n / 20}
            | {"mention": name, "name_id": name_id(name), "person_id": name_id(name), "person": name}
            for n, (face, name) in enumerate(zip(FACES, given, strict=True))
        ]
        proposals = pa.Table.from_pylist(rows, commit.arrow_schema("proposals")).drop_columns("run_id")
        recipe, origin = (
            runs.NamingSettings("em", "euclidean", "deep", True, 0.5, {}),
            runs.Origin("euclidean-1", False, 0, ""),
        )
        runs.add(self.archive, self.archive, recipe, origin, {"proposals": [proposals]}, proposals, {})

    @rule()
    def compact(self):
        maintenance.compact(self.archive, fan_in=2, decisions=True)
        maintenance.compact(self.archive, fan_in=2)

    @invariant()
    def names_are_the_models(self):
        for source in (self.archive, self.page):
            rows = source.table("FROM named_faces").to_pylist()
            assert {row["face_id"]: (row["person_id"], row["origin"]) for row in rows} == self.model.names()
            assert len({(row["person_id"], row["person"]) for row in rows}) == len({row["person_id"] for row in rows})


TestDesk = Desk.TestCase
TestDesk.settings = settings(
    settings.default, max_examples=int(os.environ.get("CUTLINE_TEST_EXAMPLES", 2)), stateful_step_count=16
)
