"""Ordering an agency item's versions, to tell which is current and whether the item may be used.

The order of arrival decides only where versions carry no numbers or times.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any, TypeVar

from storage.subjects.photos import FeedItem, PhotoMetadata
from tasks.sources.notices import CORRECTION, DOUBTFUL_KILL, KILL, WITHHELD

W = TypeVar("W", bound=PhotoMetadata)
_NEVER = datetime.min.replace(tzinfo=UTC)
_LATEST = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Version:
    metadata: PhotoMetadata
    # When this metadata was first seen. Moving the file or delivering it again does not change that.
    arrived: tuple[datetime, ...]
    path: str

    @property
    def is_official(self) -> bool:
        """Whether the version comes from a feed, or from a manifest row with a version number."""
        return isinstance(self.metadata, FeedItem) or self.metadata.version is not None

    def came_before(self, other: "Version") -> bool:
        if self.metadata.issued_at and other.metadata.issued_at:
            return self.metadata.issued_at <= other.metadata.issued_at
        return self.arrived[0] < other.arrived[0]


def in_order(versions: Sequence[Version]) -> list[Version]:
    """Sort the versions, the oldest first.

    A picture's embedded metadata counts as older than the official versions, unless it is a correction. A correction
    follows the first official version, and any other official version that came before it.
    """
    official = [version for version in versions if version.is_official]
    # A version is a free string, so numbers decide only where each has one.
    numbered = all(version.metadata.version is not None for version in official)
    official.sort(key=lambda version: (version.metadata.version if numbered else 0, _age(version)))
    own = sorted((version for version in versions if not version.is_official), key=_age)

    def place(version: Version) -> int:
        if version.metadata.notice != CORRECTION:
            return -1
        return max((n for n, other in enumerate(official) if other.came_before(version)), default=0)

    places = [*enumerate(official), *((place(version), version) for version in own)]
    return [version for _, version in sorted(places, key=lambda pair: pair[0])]


def _age(version: Version) -> tuple[Any, ...]:
    """Return the sort key: the version's own time stamp, then whether it is a correction, and only then its arrival.

    A correction without a time is the latest.
    """
    metadata, corrects = version.metadata, version.metadata.notice == CORRECTION
    return metadata.issued_at or (_LATEST if corrects else _NEVER), corrects, version.arrived, metadata.digest()


def current_version(versions: Sequence[Version]) -> Version:
    """Return the latest version that describes the picture, which a kill notice does not.

    A later version may still set an embargo.
    """
    ordered = in_order(versions)
    describing = [v for v in ordered if v.metadata.caption and v.metadata.notice not in (KILL, DOUBTFUL_KILL)]
    latest = (describing or ordered)[-1]
    embargo = _latest_official(ordered).metadata.embargoed_until or latest.metadata.embargoed_until
    return replace(latest, metadata=replace(latest.metadata, embargoed_until=embargo))


def stopped_by(versions: Sequence[Version]) -> Version | None:
    """Return the version that stops the item, if any.

    That is the last kill, since a restore lifts only earlier kills. A withholding lasts until a later version.
    """
    if kills := [version for version in versions if version.metadata.notice == KILL]:
        return max(kills, key=lambda version: version.arrived)
    latest = _latest_official(in_order(versions))
    return latest if latest.metadata.notice == WITHHELD else None


def _latest_official(ordered: Sequence[Version]) -> Version:
    return next((version for version in reversed(ordered) if version.is_official), ordered[-1])


def over(newer: PhotoMetadata, own: W) -> W:
    """Overlay a file's own metadata with a newer version's.

    If the caption is replaced, so are the people that the file listed.
    """
    said = {field.name: getattr(newer, field.name) for field in fields(PhotoMetadata)}
    given = {name: value for name, value in said.items() if value is not None and value != []}
    people: dict[str, Any] = {"shown": newer.shown, "names": newer.names} if newer.notice == CORRECTION else {}
    return replace(replace(own, **given | people), notice=newer.notice, instructions=newer.instructions)
