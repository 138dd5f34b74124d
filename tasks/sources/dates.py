"""Dates, as people, spreadsheets and metadata spell them."""

import contextlib
import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

from dateutil import parser

_YEAR_FIRST = re.compile(r"(\d{4})([-/.:]?)(\d\d?)\2(\d\d?)(?:[T ].*)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:[T ,].*)?")


class DateColumn:
    """Reads one column's dates. Whether 01/02/2024 has its day first is settled by the column's other values."""

    def __init__(self, values: Callable[[], Iterable[str]]) -> None:
        self._values = values

    def read(self, text: str) -> date:
        """Raises ValueError, with a message for the user."""
        if (match := _YEAR_LAST.fullmatch(text)) and self._ambiguous(match):
            raise ValueError(f"day and month cannot be told apart in the date {text}: write it as YYYY-MM-DD")
        try:
            return self._read(text, match)
        except (ValueError, OverflowError):
            raise ValueError(f"{text[:40]} is not a whole date: write it as YYYY-MM-DD") from None

    def _ambiguous(self, match: re.Match[str]) -> bool:
        a, b = int(match[1]), int(match[3])
        return a != b and max(a, b) <= 12 and match[2] != "." and self._day_first is None

    @cached_property
    def _day_first(self) -> bool | None:
        matches = filter(None, map(_YEAR_LAST.fullmatch, self._values()))
        orders = {int(m[1]) > 12 for m in matches if max(int(m[1]), int(m[3])) > 12}
        return orders.pop() if len(orders) == 1 else None

    def _read(self, text: str, year_last: re.Match[str] | None) -> date:
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):  # a spreadsheet's count of days
            return date(1899, 12, 30) + timedelta(int(text[:5]))
        if re.fullmatch(r"\d{9,10}|\d{12,13}", text):  # Unix seconds or milliseconds
            return date(1970, 1, 1) + timedelta(seconds=int(text) // (1000 if len(text) > 10 else 1))
        if (match := _YEAR_FIRST.fullmatch(text)) and (match[2] or (text[:8].isdigit() and len(text) >= 8)):
            return date(int(match[1]), int(match[3]), int(match[4]))
        day_first = bool(year_last and (year_last[2] == "." or self._day_first))
        # The text is parsed with two different defaults. The results differ if it lacks the year, the month or the day.
        one, other = (
            parser.parse(text, default=datetime(2000 + n, n, n), dayfirst=day_first, ignoretz=True).date()
            for n in (1, 3)
        )
        if one != other:
            raise ValueError(text)
        in_future = one > date.today() + timedelta(366) and str(one.year) not in text
        return one.replace(year=one.year - 100) if in_future else one


def day_of(text: str | None) -> date | None:
    """Parse a date from metadata, where the year comes first.

    Programs write zeros, or the year 1, for a date that was never set.
    """
    if match := re.match(r"\s*((?:1[89]|2\d)\d\d)[-:]?(\d\d)[-:]?(\d\d)", text or ""):
        with contextlib.suppress(ValueError):
            return date(*map(int, match.groups()))
    return None


def time_of(text: str | None) -> datetime | None:
    """Parse an ISO 8601 time. One without a zone is taken as UTC."""
    try:
        time = datetime.fromisoformat((text or "").strip())
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
