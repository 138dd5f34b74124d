"""A photo's mentions: the people of its manifest row or caption, and of its metadata."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from storage.archive import Archive
from storage.errors import Refused
from storage.ids import name_id, words
from storage.subjects import people
from storage.subjects.people import ErasedName, Mention
from storage.subjects.photos import Delivery
from tasks import limits
from tasks.captions.credit import credit_of
from tasks.sources import notices
from tasks.spelling import shortens, untitled

if TYPE_CHECKING:
    from tasks.captions.people import CaptionPerson
    from tasks.captions.reader import LearnedReader, PlainReader

SHOWN = 0.99  # the chance that someone is pictured, when the file's metadata says so


@dataclass(frozen=True)
class ReaderContext:
    """Everything that the reading of a caption depends on, besides the photo itself."""

    job: datetime  # when the job began
    # Two contexts of one job compare equal, so that a worker's cache of readings stays valid from one batch to the
    # next.
    roster: frozenset[tuple[str, ...]] = field(compare=False)
    erased: Sequence[ErasedName] = field(compare=False)

    @classmethod
    def of(cls, archive: Archive, job: datetime | None = None) -> "ReaderContext":
        return cls(
            job or datetime.now(UTC), frozenset(map(words, people.roster(archive))), people.erased_names(archive)
        )

    @property
    def reader(self) -> "LearnedReader | PlainReader":
        from tasks.captions import reader  # spaCy and the encoder take seconds to load, and may not be needed

        return reader.load(self.job)

    def erased_from(self, photo_id: str | None) -> list[ErasedName]:
        return [name for name in self.erased if name.photo_id in (None, photo_id)]


def with_mentions(delivery: Delivery, reader_context: ReaderContext, read: list[Mention] | None = None) -> Delivery:
    """Return the delivery with its mentions, and with the caption's credit if it has none.

    Raises `Refused` if it has too many names.
    """
    caption, boxed = delivery.caption, [region.name for region in delivery.regions]
    read = read_caption(caption, reader_context, *delivery.names, *delivery.shown) if read is None else read
    check_names([] if delivery.names else [mention.mention for mention in read])
    mentions = _combined(read, delivery.names, boxed, delivery.shown)
    check_names([mention.mention for mention in mentions])
    mentions = _without_wrong(mentions, delivery)
    mentions = _without_erased(mentions, caption, reader_context.erased_from(delivery.photo_id))
    kept = {mention.name_id for mention in mentions}
    return replace(
        with_date(delivery) if caption else replace(delivery, caption_date=None),
        mentions=mentions,
        regions=[region for region in delivery.regions if region.name_id in kept],
        credit=delivery.credit or credit_of(caption or ""),
        reader=reader_context.reader.id if caption else None,
    )


def with_date(delivery: Delivery) -> Delivery:
    from tasks.captions.dates import date_of  # it needs spaCy, which takes seconds to load

    caption = notices.without_correction(delivery.caption or "")[1]  # a correction often quotes the wrong date
    return replace(delivery, caption_date=date_of(caption), date_read=True)


@lru_cache(256)  # the photos of one event often share a caption
def read_caption(caption: str | None, reader_context: ReaderContext, *hints: str) -> list[Mention]:
    """`hints` are names that the photo's manifest row or metadata gives."""
    if not caption:
        return []
    roster = reader_context.roster.union(map(words, hints)) if hints else reader_context.roster
    named = reader_context.reader(notices.without_correction(caption)[1], roster)
    return [Mention(p.name, name_id(p.name), p.pictured, p.place, p.row, p.place_in_row, _family_id(p)) for p in named]


def _family_id(person: "CaptionPerson") -> str | None:
    return person.relative_of and name_id(person.name, f"relative of {name_id(person.relative_of)}")


def _combined(read: list[Mention], given: Sequence[str], boxed: Sequence[str], shown: Sequence[str]) -> list[Mention]:
    """Combine the mentions. A manifest's names, which are `given`, replace the caption's.

    Names from regions and metadata are added.
    """
    mentions = [_spelled(read[n] if (n := _same(name, read)) is not None else None, name) for name in given] or read[:]
    marked: set[int] = set()
    for name in [*boxed, *shown]:
        n = _same(name, mentions)
        if n is None or n in marked:
            n = len(mentions)
            mentions.append(_spelled(None, name))
        elif name in boxed or len(untitled(name)) > len(untitled(mentions[n].mention)):
            mentions[n] = _spelled(mentions[n], name)
        mentions[n] = replace(mentions[n], pictured=SHOWN)
        marked.add(n)
    by_id: dict[str, Mention] = {}
    for mention in mentions:
        by_id.setdefault(mention.name_id, mention)
    return list(by_id.values())


def _without_wrong(mentions: list[Mention], delivery: Delivery) -> list[Mention]:
    """Remove a name that a correction quotes as the wrong one.

    It stays if the caption itself has it too, since two names may have been swapped.
    """
    if not (wrong := notices.wrong_names(delivery.caption, delivery.instructions)):
        return mentions
    notice, body = notices.without_correction(delivery.caption or "")
    quoted, text = words(notice or delivery.instructions or ""), words(body)
    right = [m for m in mentions if words(m.mention) not in wrong and positions(m.mention, quoted)]
    swapped = any(positions(mention.mention, text) for mention in right) and body != notice
    return [m for m in mentions if words(m.mention) not in wrong or (swapped and positions(m.mention, text))]


def _without_erased(mentions: list[Mention], caption: str | None, erased: Sequence[ErasedName]) -> list[Mention]:
    """Remove the erased names.

    Also remove a name that occurs only inside an erased one, which an older reader may have taken as one longer name.
    """
    if not erased:
        return mentions
    ids = {name.name_id for name in erased}
    text = words(caption or "")
    covered = set().union(*(positions(name.name, text) for name in erased))
    return [
        mention
        for mention in mentions
        if mention.name_id not in ids and not set() < positions(mention.mention, text) <= covered
    ]


def positions(name: str, text: tuple[str, ...]) -> set[int]:
    """Return the positions of this name's words in the caption."""
    parts = words(name)
    if not parts or parts[0] not in text:
        return set()
    starts = (n for n in range(len(text)) if text[n : n + len(parts)] == parts)
    return {start + n for start in starts for n in range(len(parts))}


def check_names(names: Sequence[str]) -> None:
    if len(set(names)) > limits.NAMES:
        raise Refused(f"it has over the limit of {limits.NAMES} names: list only those who may be pictured")
    if any(len(name) > limits.NAME_CHARACTERS for name in names):
        raise Refused(
            f"a name is over the limit of {limits.NAME_CHARACTERS} characters: "
            "put ; between the names of a list, and commas between those of a caption"
        )


def _same(name: str, mentions: Sequence[Mention]) -> int | None:
    """Return the only mention that is this name, or a longer or shorter form of it."""
    parts = untitled(name)
    forms = dict(enumerate(untitled(mention.mention) for mention in mentions))
    equal = [n for n, form in forms.items() if form == parts]
    alike = equal or [n for n, form in forms.items() if parts and form and shortens(*sorted((parts, form), key=len))]
    return alike[0] if len(alike) == 1 else None


def _spelled(mention: Mention | None, name: str) -> Mention:
    if not mention:
        return Mention(name, name_id(name))
    # A full name needs no relative to identify it.
    family_id = mention.family_id if name_id(name) == mention.name_id else None
    return replace(mention, mention=name, name_id=name_id(name), family_id=family_id)
