"""What each browser has before it, so that two editors are asked about different photos. None of it is stored."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from storage.archive import Archive
from storage.desk import queue
from storage.desk.queue import Narrowing, Waiting

HELD_SECONDS = 300  # after which an editor is taken to have walked away


@dataclass
class Seat:
    photo_id: str = ""
    since: float = 0.0
    skipped: set[str] = field(default_factory=set)  # faces, in the queue
    passed: set[str] = field(default_factory=set)  # faces, whose groups were skipped


class Seats:
    def __init__(self) -> None:
        self._seats, self._dealing = defaultdict[str, Seat](Seat), threading.Lock()

    def __getitem__(self, browser: str) -> Seat:
        return self._seats[browser]

    def deal(self, archive: Archive, browser: str, narrowing: Narrowing) -> Waiting | None:
        with self._dealing:
            own, now = self._seats[browser], time.monotonic()
            held = [s.photo_id for s in list(self._seats.values()) if s is not own and now - s.since < HELD_SECONDS]
            head = next(iter(queue.heads(archive, 1, narrowing, list(own.skipped), held)), None)
            own.photo_id, own.since = head.photo_id if head else "", now
            return head
