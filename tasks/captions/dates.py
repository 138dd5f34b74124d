"""The day on which a photo was taken, as its caption states it."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from tasks.captions.words import sentence_ends

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

LANGUAGES = ["en", "de", "fr", "es", "pt"]
FIRST_PHOTO = 1826

# Any word may be a month here. The library decides whether it is one.
_DAY, _MONTH, _YEAR = r"\d\d?(?:st|nd|rd|th|er|º|\.)?", r"[^\W\d_]{3,10}\.?", r"(?:1[89]|20)\d\d"
_FORMS = [
    rf"{_DAY} ?(?:of |de )?{_MONTH},? (?:de |del )?{_YEAR}",
    rf"{_MONTH} ?{_DAY}(?: ?, ?| ){_YEAR}",
    rf"{_YEAR}[-/]\d\d[-/]\d\d",
    rf"\d\d?(?:\.\d\d?\.|/\d\d?/){_YEAR}",
]
_CANDIDATE = re.compile(rf"(?<![\w/.–-])(?=({'|'.join(_FORMS)})(?![\d/]))")
_NUMBERS = re.compile(r"(\d\d?)([./])(\d\d?)\2(\d{4})")
# Getty opens with "LONDON, ENGLAND - JULY 03:", which is the day of the event without its year.
_DATELINE = re.compile(rf"[-–] ?({_MONTH} \d\d?) ?:")
# Words shortly before a date which say that it is that of the photo, or that of something else.
_OF_THE_PHOTO = re.compile(
    r"\b(?:taken(?: on)?|in this|aufgenommen am|prise le|tomada el|tirada em)\W+(?:\w+,? )?$", re.IGNORECASE
)
_OF_SOMETHING_ELSE = re.compile(
    r"(?:\b(?:born|b\.|died|dies|death|released?|issued|provided|obtained|received|distributed|made available|published"
    r"|transmitted|created|updated|since|until|scheduled|due|will|embargoed|ahead of"
    r"|geboren|geb\.|gestorben|starb|veröffentlicht|seit|bis"
    r"|née?|décédée?|morte?|publiée?|diffusée?|depuis|jusqu'au"
    r"|nacid[oa]|nació|falleció|murió|publicada|difundida|desde|hasta"
    r"|nascid[oa]|nasceu|morreu|faleceu|divulgada|até)(?!\w)(?:\W+\w+){0,2}?|[*†])"
    r"\W*(?:\b(?:on|am|le|el|em) )?(?:\w+day,? )?$",
    re.IGNORECASE,
)
_RELEASE = re.compile(r"\b(?:released|provided|obtained|distributed|made available) by [^.]{0,80}$", re.IGNORECASE)
_END_OF_A_RANGE = re.compile(r"\d(?:st|nd|rd|th|\.)? ?(?:[-–]|to|and|bis|au|al|a) ?$")


@dataclass(frozen=True)
class _Stated:
    day: date
    start: int
    of_the_photo: bool


@lru_cache(256)  # the photos of one event often share a caption
def date_of(caption: str | None) -> date | None:
    """Return None if the caption states no day, or states several of which any may be the photo's."""
    text = " ".join((caption or "").split())
    stated = _stated(text)
    dateline = _DATELINE.search(text[:120])
    day_in_dateline = _parsed(f"{dateline[1]}, 2000") if dateline else None
    as_in_dateline = [one for one in stated if day_in_dateline == one.day.replace(year=2000)]
    marked = [one for one in stated if one.of_the_photo]
    # The first sentence describes the photo, and later ones give the background.
    first_end = next((end for end in sentence_ends(text) if end > 40), len(text))
    leading = [one for one in stated if one.start < first_end]
    days = {one.day for one in marked or as_in_dateline or leading or stated}
    return days.pop() if len(days) == 1 else None


def _stated(text: str) -> list[_Stated]:
    found, covered = [], 0
    for match in _CANDIDATE.finditer(text):
        before = text[max(match.start() - 100, 0) : match.start()]
        if match.start() < covered or not (day := _parsed(match[1])):
            continue
        covered = match.end(1)
        of_the_photo = bool(_OF_THE_PHOTO.search(before))
        is_other = any(pattern.search(before) for pattern in (_OF_SOMETHING_ELSE, _RELEASE, _END_OF_A_RANGE))
        if (of_the_photo or not is_other) and day.year >= FIRST_PHOTO and day <= date.today() + timedelta(2):
            found.append(_Stated(day, match.start(), of_the_photo))
    return found


@lru_cache(4096)
def _parsed(text: str) -> date | None:
    order = "YMD" if text[:4].isdigit() else "DMY"
    if numbers := _NUMBERS.fullmatch(text):
        first, second = int(numbers[1]), int(numbers[3])
        if numbers[2] == "/" and first != second and max(first, second) <= 12:
            return None  # 05/10/2017 is in May for some agencies, and in October for others
        order = "MDY" if second > 12 else "DMY"
    found = _parser(order).get_date_data(text).date_obj
    return found.date() if found else None


@cache
def _parser(order: str) -> "DateDataParser":
    from dateparser.date import DateDataParser  # it takes a third of a second to import

    return DateDataParser(
        LANGUAGES, settings={"STRICT_PARSING": True, "DATE_ORDER": order, "PARSERS": ["absolute-time"]}
    )
