"""Deliveries, notices, editors' actions, nights and exports in any order, against a plain model of what may be used.

CUTLINE_TEST_EXAMPLES=200 searches for longer.
"""

import json
import os
import tempfile
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from benchmarks import generated
from storage.archive import Archive, commit
from storage.ids import name_id
from storage.subjects import decisions, erasure, frames, photo_batches, photos, wire
from storage.subjects.people import Person
from tasks.desk.forget import forget
from tasks.export.changes import export_changes
from tasks.export.folder import Request
from tasks.naming.job import make_nightly_run
from tasks.runner import Runner
from tasks.sources.embargoes import NO_END
from tasks.wire.update import erase_from_copies, update_items

NAMES = ["Ann Weller", "Tom Reyes", "Ida Brandt", "Jo Berg"]
ITEM_OF = ["a", "a", "b", None]  # photos 0 and 1 are two crops of one item, and photo 3 is a copy of photo 2
FRAMES = [{0}, {1}, {2, 3}, {2, 3}]
BATCHES = [generated.batch([generated.Photo(n, [n], [name])])[0] for n, name in enumerate(NAMES)]
IDS = [batch.pictures[0].photo_id for batch in BATCHES]
ENDS = {"past": datetime(2001, 1, 1, tzinfo=UTC), "future": datetime(2999, 1, 1, tzinfo=UTC), "endless": NO_END}
some_photo = st.integers(0, 3)


@dataclass(frozen=True)
class Notice:
    item: str
    version: int
    status: str | None
    step: int  # at which it first arrived


class Model:
    def __init__(self):
        self.delivered, self.withdrawn, self.forgotten = set(), set(), set()
        self.notices, self.embargoes = [], {}
        self.restores = []  # (photo, the step of the notice that the editor saw)

    def frame(self, photo):
        return FRAMES[photo] & self.delivered

    def stop(self, item):
        """A kill is for ever, and a withholding lasts until a higher version. A restore lifts what came before it."""
        own = [notice for notice in self.notices if notice.item == item]
        kills = [notice for notice in own if notice.status == "kill"]
        stop = max(kills, key=lambda n: n.step) if kills else max(own, key=lambda n: (n.version, n.step), default=None)
        covered = {copy for photo in self.delivered if ITEM_OF[photo] == item for copy in self.frame(photo)}
        if stop and stop.status and not any(photo in covered and seen >= stop.step for photo, seen in self.restores):
            return stop
        return None

    def restriction(self, photo):
        """Its status, and the step at which that began."""
        frame = self.frame(photo)
        if frame & self.withdrawn:
            return "withdrawn", 0
        for stop in filter(None, (self.stop(ITEM_OF[copy]) for copy in frame)):
            return "killed" if stop.status == "kill" else "withheld", stop.step
        lifted = max((seen for restored, seen in self.restores if restored in frame), default=0)
        stated = [self.embargoes[copy] for copy in frame if copy in self.embargoes]
        standing = [(end, step) for end, step in stated if end != "endless" or step > lifted]
        if any(end != "past" for end, _ in standing):
            return "embargoed", max(step for _, step in standing)
        return None, 0


class Wire(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.archive, self.outbox = (
            commit.create(Archive(f"{self.scratch.name}/archive")),
            Path(self.scratch.name, "out"),
        )
        self.model, self.step, self.library, self.undoable = Model(), 0, {}, []

    def teardown(self):
        self.scratch.cleanup()

    def ingest(self, batch):
        with self.archive.job("ingest"):
            photo_batches.add(self.archive, batch, generated.models())
            if {2, 3} <= self.model.delivered:
                frames.add(self.archive, [], [frames.Copy(photo_id=IDS[n], frame_id=IDS[2]) for n in (2, 3)])
            update_items(self.archive, datetime.now(UTC), Runner())
            erase_from_copies(self.archive)

    def live(self):
        return [photo for photo in sorted(self.model.delivered) if self.model.restriction(photo)[0] != "withdrawn"]

    @rule(photo=some_photo, embargo=st.sampled_from([None, None, *ENDS]))
    def deliver(self, photo, embargo):
        if photo in self.model.delivered:
            return
        self.step, now = self.step + 1, datetime.now(UTC)
        [delivery], item = BATCHES[photo].deliveries, ITEM_OF[photo]
        embargo = None if item == "a" else embargo  # one crop's embargo would pass to the other, with its words
        said = {"item_id": item, "item_key": item, "embargoed_until": ENDS.get(embargo)}
        self.model.delivered.add(photo)
        self.model.embargoes |= {photo: (embargo, self.step)} if embargo else {}
        self.ingest(
            replace(BATCHES[photo], deliveries=[replace(delivery, metadata_seen_at=now, delivered_at=now, **said)])
        )
        if self.model.restriction(photo)[0] != "withdrawn" and not self.model.frame(photo) & self.model.forgotten:
            name = decisions.Name(BATCHES[photo].faces[0], Person(name_id(NAMES[photo]), NAMES[photo]))
            decisions.record(self.archive, [name] if photo < 3 else [decisions.Dismiss("nothing")], "desk")

    @rule(item=st.sampled_from("ab"), version=st.integers(1, 3), status=st.sampled_from([None, "withheld", "kill"]))
    def send_feed_item(self, item, version, status):
        self.step += 1
        if (item, version, status) not in [(n.item, n.version, n.status) for n in self.model.notices]:
            self.model.notices.append(Notice(item, version, status, self.step))
        said = {"item_id": item, "item_key": item, "version": version, "notice": status}
        sent = photos.FeedItem(path=f"/feed/{self.step}.json", arrived_at=datetime.now(UTC), **said)
        self.ingest(photo_batches.Batch(feed_items=[sent]))

    @precondition(live)
    @rule(data=st.data())
    def restore(self, data):
        photo = data.draw(st.sampled_from(self.live()))
        self.model.restores.append((photo, self.model.restriction(photo)[1]))
        self.undoable.append(decisions.record(self.archive, [wire.restore(self.archive, IDS[photo])], "desk"))

    @precondition(lambda self: self.undoable)
    @rule()
    def undo_restore(self):
        self.model.restores.pop()
        decisions.undo(self.archive, self.undoable.pop(), "desk")

    @precondition(lambda self: len(self.live()) > 1)
    @rule(data=st.data())
    def withdraw(self, data):
        self.model.withdrawn.add(photo := data.draw(st.sampled_from(self.live())))
        erasure.withdraw(self.archive, IDS[photo], "desk")

    @precondition(lambda self: 0 in self.live() and not self.model.forgotten)
    @rule()
    def forget_ann(self):
        self.model.forgotten.add(0)
        forget(self.archive, [NAMES[0]], lambda _: None)
        assert BATCHES[0].faces[0].face_id not in self.archive.values("SELECT face_id FROM _stored_vectors")

    @precondition(live)
    @rule()
    def night(self):
        with self.archive.job("nightly"):
            make_nightly_run(self.archive, Runner())

    @precondition(lambda self: self.model.notices)
    @rule()
    def delete_the_cache(self):
        with commit.commit(self.archive) as change:
            change.retire(lambda file: file.table == "items")
            change.set(followed=0)
        self.ingest(photo_batches.Batch())

    @precondition(lambda self: self.model.delivered)
    @rule()
    def export(self):
        export_changes(self.archive, self.outbox, Request())
        for path in sorted(self.outbox.rglob("*.jsonl")):
            for line in map(json.loads, path.read_bytes().splitlines()):
                self.library[line["photo_id"], path.parent.name] = line["change"]
            path.unlink()
        for photo in self.model.delivered:
            status = self.model.restriction(photo)[0]
            is_named = self.library.get((IDS[photo], "out"), "unnamed") != "unnamed"
            assert not (is_named and status)
            if photo < 2:  # the two copies share their names
                assert is_named == (not status and photo not in self.model.forgotten)
            if status != "embargoed":
                assert self.library.get((IDS[photo], "photos"), "restored") == (status or "restored")

    @invariant()
    def the_views_agree_with_the_model(self):
        rows = self.archive.table(
            "SELECT photo_id, status FROM _use_status UNION ALL SELECT photo_id, 'shown' FROM photos"
        )
        statuses = {IDS[photo]: self.model.restriction(photo)[0] for photo in self.model.delivered}
        expected = [(photo_id, status) for photo_id, status in statuses.items() if status]
        expected += [(photo_id, "shown") for photo_id, status in statuses.items() if status in (None, "embargoed")]
        assert sorted(tuple(row.values()) for row in rows.to_pylist()) == sorted(expected)


TestWire = Wire.TestCase
TestWire.settings = settings(
    max_examples=int(os.environ.get("CUTLINE_TEST_EXAMPLES", 3)), stateful_step_count=14, phases=[Phase.generate]
)
