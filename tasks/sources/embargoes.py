"""When an embargo ends. A time without a zone is UTC, and a day without a time is that day's start."""

import re
from datetime import UTC, date, datetime, time

from tasks.sources.dates import time_of

# Also used for an end that cannot be read. `storage/views/use_status.sql` tests for this year.
NO_END = datetime(9999, 1, 1, tzinfo=UTC)
_UNTIL = r"(?:until|till|til|to|for release(?: until| at| on)?|bis|jusqu['’](?:au|à)|hasta(?: el| las)?|até)"
_WORD = r"(?:(?<!sin )embargo(?:ed)?|embargad[oa]|sperrfrist|gesperrt)"
_SAID = rf"\b(?:(?:hold|not) for (?:public )?(?:release|publication|use) (?:until|before)|{_WORD}\b[ :]*{_UNTIL}?)\b"
_IN_INSTRUCTIONS = re.compile(rf"(?i)(?<!no ){_SAID}(?!\W*(?:(?:is |has been )?lifted|none|aufgehoben|levé))")
# A caption may be about an embargo, such as a trade embargo. So there the word counts only as a heading, or in
# capitals.
_HEADING = r"(?:^|[\n(\[*+]|[.:–-] )\W{0,8}(?i:strictly |under |sous )?"
_AS_A_NOTICE = rf"(?={_WORD}(?:\W*{_UNTIL}\b|\W+\d|\s*[:*+)\]])|hold|not)"
_IN_A_CAPTION = re.compile(rf"{_HEADING}(?i:{_AS_A_NOTICE}{_SAID})|\b(?=EMBARGOED|SPERRFRIST)(?i:{_SAID})")
_FULL_STOP = r"(?:(?<=\w{4})|(?<=[A-Z]{3})|(?<=[a-z] \d)|(?<=[a-z] \d\d))[.:] "  # not that of "Mar." or "p.m."
_DASH = r"\s[-–—/]+\s"
_TIME = r"(?i:\d\d?[:.h]\d\d|\d\d? ?(?:[ap]\.?m|uhr)\b|\d{4} ?(?:[a-z]{2,3}t|utc|hrs|hours)\b|noon|midnight)"
# A notice goes on if a time follows, as in "until 12 March 2027 - 22:00 GMT".
_END_OF_NOTICE = re.compile(rf"[*\]]|(?:[\n+)]\s|{_DASH}|{_FULL_STOP})(?!(?i:at )?{_TIME})")
_MILITARY_TIME = re.compile(
    r"\b([01]\d|2[0-3])([0-5]\d)(?= ?(?:[A-Z]{2,3}T\b|UTC|hrs|hours|on\b|\w+day\b))", re.IGNORECASE
)
# 03/04/2027, 03-04-27 and 3/4 are in March for some agencies, and in April for others.
_EITHER_OF_TWO_DAYS = re.compile(r"(?<![\d/:-])(?:0?[1-9]|1[0-2])[/-](?:0?[1-9]|1[0-2])\b")
_FILLERS = re.compile(
    rf"(?i)\b(?:hrs|hours|uhr|on|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b|[(),]|{_DASH}|(?<=\d{{4}})\. "
)


def stated_end(text: str | None, taken: date | None = None) -> datetime:
    """Parse an embargo's end. It may leave out the year if the day on which the photo was `taken` is known."""
    if exact := time_of(text):
        return exact
    if not text or _EITHER_OF_TWO_DAYS.search(text):
        return NO_END
    from dateparser import parse  # it takes a third of a second to import

    needed = ["day", "month"] if taken else ["day", "month", "year"]
    end = parse(
        _for_dateparser(text),
        languages=["en", "de", "fr", "es", "pt"],
        settings={
            "PARSERS": ["absolute-time"],
            "REQUIRE_PARTS": needed,
            "DATE_ORDER": "DMY",
            "PREFER_DATES_FROM": "future",
            "RELATIVE_BASE": datetime.combine(taken or date.today(), time.min),
        },
    )
    return end.replace(tzinfo=end.tzinfo or UTC).astimezone(UTC) if end else NO_END


def _for_dateparser(text: str) -> str:
    """Rewrite a date and time in a form that dateparser reads."""
    text = _MILITARY_TIME.sub(r"\1:\2", text)
    text = re.sub(r"(?i)(?<![\d.:])(\d\d?) Uhr", r"\1:00", text)
    text = re.sub(r"(?i)\bmidnight\b", "23:59:59", text)  # the later of the day's two midnights
    return " ".join(_FILLERS.sub(" ", text).split())


def written_end(caption: str | None, instructions: str | None, taken: date | None) -> datetime | None:
    """Return the end of an embargo that the caption or the instructions state, or None if neither states one."""
    ends = [
        stated_end(_END_OF_NOTICE.split(text[said.end() :][:80].strip(" :"))[0].rstrip(".)"), taken)
        for text, pattern in ((caption or "", _IN_A_CAPTION), (instructions or "", _IN_INSTRUCTIONS))
        if (said := pattern.search(text))
    ]
    return max((end for end in ends if end != NO_END), default=NO_END) if ends else None
