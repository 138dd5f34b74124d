"""Finding the words of a caption that may say where someone is, such as "second from left". `caption-places.toml` lists
them.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from spacy.tokens import Doc

from storage.errors import CutlineError
from tasks.sources.text import decode

_GAP = r"[ ./–-]{0,3}"
_SIDES = {"left": 1, "right": -1, "centre": 0, "from_left": 1, "from_right": -1}
_END = r"(?![^\W\d_])"
Kind = Literal["one", "list", "absent"]


@dataclass(frozen=True)
class Cue:
    start: int  # in words
    end: int
    kind: Kind
    place: int | None = None  # for a list, its first name's: 1 or -1
    row: int | None = None  # 1, 2, ... from the front, -1 for the back, 0 for the middle


class _Language(BaseModel, extra="forbid"):
    left: list[str]
    right: list[str]
    centre: list[str] = []
    from_left: list[str] = []
    from_right: list[str] = []
    ordinals: list[str] = []
    endings: list[str] = []
    fillers: list[str] = []
    rows: dict[int, list[str]] = {}
    elsewhere: list[str] = []
    absent: list[str] = []
    unnamed: list[str] = []
    determiners: list[str] = []
    companions: list[str] = []
    relatives: list[str] = []


def _languages(table: Path) -> list[_Language]:
    try:
        return [_Language.model_validate(words) for words in tomllib.loads(decode(table.read_bytes())).values()]
    except ValueError as error:
        cause = " ".join(str(error).splitlines()[:3])
        raise CutlineError(f"{table} is no table of places ({cause}). Follow the one that Cutline ships.") from None


class Cues:
    """Matches the cues of all languages at once, since captions do not say which language they are in."""

    def __init__(self, tables: Iterable[Path]) -> None:
        words: dict[str, list[str]] = defaultdict(list)
        self._numbers: dict[tuple[str, str], int] = {}
        for language in chain.from_iterable(map(_languages, tables)):
            ordinals = {count: forms.split() for count, forms in enumerate(language.ordinals, 1)}
            for name, numbered in (("ordinal", ordinals), ("row", language.rows)):
                for number, phrases in numbered.items():
                    words[name] += phrases
                    self._numbers |= {(name, _key(phrase)): number for phrase in phrases}
            for name, phrases in language.model_dump(exclude={"ordinals", "rows"}).items():
                words[name] += phrases
        for name, side in _SIDES.items():
            self._numbers |= {("side", _key(phrase)): side for phrase in words[name]}
        companion = rf"{_any(words['determiners'])} {_any(words['companions'])}(?=[,;]| \w{{1,3}} ?$)"
        self.unnamed = re.compile(rf"\b(?:{_any(words['unnamed'])}|{companion})", re.IGNORECASE)
        self.relatives = frozenset(word.casefold() for word in words["relatives"])
        self._pattern = _grammar(words)

    def __call__(self, doc: Doc) -> Iterator[Cue]:
        for match in self._pattern.finditer(doc.user_data["text"]):
            if span := doc.char_span(*match.span(), alignment_mode="expand"):
                listing = match["list"] and not match["ordinal"]  # "second from left" is one person's place
                kind: Kind = "absent" if match["absent"] else "list" if listing else "one"
                row = match["row"] or match["row_after"] or match["row_alone"]
                yield Cue(span.start, span.end, kind, self._place(match), self._number("row", row))

    def _place(self, match: re.Match[str]) -> int | None:
        side = self._number("side", match["list"] or match["side"])
        if side is None or match["elsewhere"] or match["vague"]:
            return None
        count = match["figure"] or match["count"] or self._number("ordinal", match["ordinal"])
        return side * int(count or 1)

    def _number(self, name: str, phrase: str | None) -> int | None:
        return self._numbers.get((name, _key(phrase or "")))


def _grammar(words: dict[str, list[str]]) -> re.Pattern[str]:
    """[row] [top] [second] (left | from left) [2] [top] [row]; or a row, "top" or "not pictured" alone."""
    sides = words["left"] + words["right"] + words["centre"]
    whole = _any(word for word in sides if len(word) > 3)
    short = _any(word for word in sides if len(word) <= 3)
    row, elsewhere = _any(words["row"]), _any(words["elsewhere"])
    lead = rf"(?:{_any(words['fillers'])} ){{0,3}}"
    ordinal = rf"{_any(words['ordinal'])}|(?P<figure>[1-9]\d?)(?:{'|'.join(map(re.escape, words['endings']))})?"
    side = rf"{whole}|{short}(?=\.?(?:[ -]?\d|-\w)?(?:[)\],:]| {row}))"
    stated = (
        rf"{lead}(?:(?P<row>{row})[ ,:(-]{{1,3}}{lead})?"
        rf"(?:(?P<elsewhere>{elsewhere})(?: \w+ {elsewhere})?[ ,-]{{1,2}}{lead})?"
        rf"(?:(?P<ordinal>{ordinal}){_GAP}{lead})?"
        rf"(?:(?P<list>{_any(words['from_left'] + words['from_right'])})"
        rf"|(?P<side>{side})(?:[ -]?(?P<count>[1-9])(?=\)))?)"
        rf"(?:[ -](?P<vague>{elsewhere}|{side}))?(?:,? {lead}(?P<row_after>{row})(?! \w))?"
    )
    loose = rf"{lead}(?:(?P<row_alone>{row})|{elsewhere})"
    return re.compile(rf"(?<![\w'’])(?:(?P<absent>{_any(words['absent'])})|{stated}|{loose})", re.IGNORECASE)


def _any(phrases: Iterable[str]) -> str:
    longest_first = sorted(set(phrases), key=lambda phrase: (-len(phrase), phrase))
    return f"(?:(?:{'|'.join(_joined(phrase) for phrase in longest_first)}){_END})"


def _joined(phrase: str) -> str:
    parts = re.split(r"[ ./-]+", phrase)
    # "vlnr" may be written without gaps, but two letters without one are another word.
    gap = _GAP if len("".join(parts)) > 3 else r"[ ./–-]{1,3}"
    return gap.join(map(re.escape, parts))


def _key(phrase: str) -> str:
    return re.sub(r"\W", "", phrase.casefold())
