"""What each browser is looking at, so that two editors are asked about different photos. None of it is stored."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from storage.archive import Archive
from storage.desk import queue
from storage.desk.queue import QueueFilter

HELD_SECONDS = 300  # after which an editor is taken to have walked away


@dataclass
class Session:
    photo_id: str = ""
    since: float = 0.0
    skipped: set[str] = field(default_factory=set)  # photos of the queue, and one face of each skipped group


class EditorSessions:
    def __init__(self) -> None:
        self._sessions = defaultdict[str, Session](Session)
        self._choosing = threading.Lock()

    def __getitem__(self, browser: str) -> Session:
        return self._sessions[browser]

    def next_photo(self, archive: Archive, browser: str, queue_filter: QueueFilter) -> str | None:
        """Choose this browser's photo. It stays the same until it has no open question, or the editor skips it."""
        with self._choosing:
            own, now = self._sessions[browser], time.monotonic()
            others = [session for session in list(self._sessions.values()) if session is not own]
            held = [session.photo_id for session in others if now - session.since < HELD_SECONDS]
            found = queue.next_photos(archive, 1, queue_filter, first=own.photo_id, without=[*own.skipped, *held])
            own.photo_id, own.since = "".join(found), now
            return own.photo_id or None
