"""The log of decisions. It is only ever added to, and needs no job lock."""

import getpass
from collections.abc import Sequence
from datetime import UTC, datetime

from storage import upkeep
from storage.archive import Archive, Row
from storage.commit import commit
from storage.errors import CutlineError


def record(archive: Archive, entries: Sequence[Row], editor: str | None) -> int:
    """Store entries as one action, which one undo takes back, and give its id."""
    with archive.commit_lock():
        # Checked under the lock, so that no decision slips in behind `forget`.
        _refuse_erased(archive, entries)
        first = archive.setting("decisions_made", 0) + 1
        signed = {"action_id": first, "decided_at": datetime.now(UTC), "editor": editor or getpass.getuser()}
        with commit(archive) as change:
            change.add("decisions", [entry | signed | {"sequence": n} for n, entry in enumerate(entries, first)])
            change.settings["decisions_made"] = first + len(entries) - 1
        upkeep.compact(archive, ["decisions"])
    return int(first)


def undo(archive: Archive, action_id: int, editor: str | None) -> int:
    with archive.commit_lock():
        if not archive.values("SELECT 1 FROM _decisions WHERE action_id = ? LIMIT 1", action_id):
            raise CutlineError(
                f"Action {action_id} does not exist or is undone already. The view `decisions` lists them."
            )
        return record(archive, [{"kind": "undo", "undoes": action_id}], editor)


def _refuse_erased(archive: Archive, entries: Sequence[Row]) -> None:
    if not archive.catalogue().rows("suppressions"):
        return
    erased = set(archive.values("SELECT name_id FROM _stored_suppressions WHERE kind = 'name' AND photo_id IS NULL"))
    for entry in entries:
        if erased & {entry.get("person_id"), entry.get("other_id")}:
            raise CutlineError(
                f"{entry['person']} was erased with `cutline forget`, and that name is never given again."
            )
    faces = list({entry["face_id"] for entry in entries if entry.get("face_id")})
    if archive.values("SELECT unnest(?::VARCHAR[]) EXCEPT SELECT face_id FROM _stored_faces", faces):
        raise CutlineError("That face has just been erased or withdrawn, so nothing was stored.")
