"""Reading stored captions again with a newer reader or roster, while keeping editors' decisions about their names."""

from dataclasses import replace
from datetime import datetime

from storage.archive import Archive, Batches
from storage.errors import Refused
from storage.ids import words
from storage.subjects import photos
from storage.subjects.photo_batches import Batch, Respelling
from storage.subjects.photos import Delivery
from tasks.captions import reader_version
from tasks.captions.mentions import ReaderContext, positions, with_mentions

BATCH = 256


def outdated(archive: Archive, reader: str, *, also_its_own: bool = False) -> Batches[Delivery]:
    """Find the captions to read again.

    The plain reader is the weakest, so it never replaces another reader's result.
    """
    others = set() if reader == reader_version.PLAIN else photos.readers(archive) - {reader}
    return photos.captioned(archive, others | ({reader} if also_its_own else set()), BATCH)


def reread_batch(deliveries: list[Delivery], reader_context: ReaderContext) -> Batch:
    """Return the deliveries whose mentions or reader version have changed."""
    batch = Batch()
    for old in deliveries:
        try:
            new = with_mentions(old, reader_context)
        except Refused as error:
            new = replace(old, reader=reader_context.reader.id, warning=f"its caption was not read again, as {error}")
        if differs(old, new) or new.reader != old.reader:
            batch.deliveries.append(new)
            batch.respellings += _respellings(old, new, reader_context)
    return batch


def differs(old: Delivery, new: Delivery) -> bool:
    """Whether two readings differ. Probabilities are compared in single precision, as they are stored."""
    a, b = ([replace(m, pictured=m.pictured and round(m.pictured, 2)) for m in d.mentions] for d in (old, new))
    return a != b


def _respellings(old: Delivery, new: Delivery, reader_context: ReaderContext) -> list[Respelling]:
    """Pair each spelling that has gone with the one new spelling that covers the same words of the caption."""
    before = {mention.name_id: mention.mention for mention in old.mentions}
    before |= {name.name_id: name.name for name in reader_context.erased_from(old.photo_id)}
    after = {mention.name_id: mention.mention for mention in new.mentions}
    text = words(new.caption or "")
    fresh = {name_id: positions(after[name_id], text) for name_id in after.keys() - before.keys()}
    found = []
    for former in before.keys() - after.keys() if fresh else ():
        held = positions(before[former], text)
        heirs = [name_id for name_id in fresh if fresh[name_id] & held]
        if len(heirs) == 1:
            found.append(Respelling(new.photo_id, heirs[0], former))
    return found


def keep_better_readings(archive: Archive, deliveries: list[Delivery], job: datetime) -> list[Delivery]:
    """If a caption is delivered again while the encoder is unavailable, keep the reading that it already has."""
    plain = {delivery.photo_id for delivery in deliveries if delivery.reader == reader_version.PLAIN}
    stored = photos.files_of(archive, plain) if plain else []
    better = {(d.photo_id, d.caption): d for d in stored if d.reader != reader_version.PLAIN}
    reader_context = ReaderContext.of(archive, job) if better else None
    return [
        replace(with_mentions(d, reader_context, old.mentions), reader=old.reader)
        if reader_context and (old := better.get((d.photo_id, d.caption)))
        else d
        for d in deliveries
    ]
