"""Where a caption says that people stand: 1, 2, ... from the left, -1, -2, ... from the right, 0 in the centre."""

import re
from itertools import pairwise

from spacy.tokens import Doc

from tasks.captions.boilerplate import sentences
from tasks.captions.people import Named

_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_ROW = r"(?:front|back|rear|foreground|background|seated|sitting|standing|kneeling|pictured|seen|shown)(?: row)?"
_LEVEL = r"top|bottom|upper|lower|above|below|inset"
_MARKER = (
    rf"(?i:(?:{_ROW},? )?(?:(?:at|on|to|in) (?:the )?)?(?:(?P<level>{_LEVEL})[ -])?"
    rf"(?:(?:far|extreme) |(?P<ordinal>{'|'.join(_ORDINALS)}|\d\d?)(?:st|nd|rd|th)?[ -]?(?:from[ -])?(?:the )?)?"
    r"(?P<side>left|right|cent(?:er|re)|middle|(?-i:[LRC]))(?:[ -]?(?P<count>\d\d?))?"
    rf"(?:[ -](?P<vague>left|right|{_LEVEL}))?(?:,? (?:in )?{_ROW})?|(?P<loose>(?:in (?:the )?)?(?:{_ROW}|{_LEVEL})))"
)
MARKER_AFTER = re.compile(
    rf"(?:,? ?[(\[]|, | [-–—] | (?=(?:at|on) (?:the )?(?:far )?(?:left|right))){_MARKER}(?=[)\],.;:]| [-–—] "
    rf"| and | with | in | of |$)"
)
_MARKER_BEFORE = re.compile(
    rf"(?:^|(?<=[.;] )|\(|\b(?=[Aa]t (?:far )?(?:left|right|cent))){_MARKER}(?:[):,]| is| are"
    rf"| by) (?:[\w.'’-]+ ){{0,5}}$"
)
_LIST = re.compile(
    r"(?<!\w)(?<!(?:st|nd|rd|th)[ -])(?<!\d[ -])(?i:(?:from (?:the )?)?(?P<start>left|right|l|r)(?: to |-to-"
    r"| ?[-–/] ?)(?:right|left|r|l)"
    r"|from (?:the )?(?P<side>left|right|(?-i:[LR])))\b(?!-| (?:field|wing|side))"
)
_NO_ROW = re.compile(r"(?i)\bclockwise\b|\b(?:back|second|top|bottom|middle) row\b|\b(?:top|bottom) (?:left|right)\b")
_UNNAMED = re.compile(r"(?i)\b(?:unidentified|unknown|unnamed|guest)\b")
_STATE_OFFICE = re.compile(r"\b(?:Gov\.|Governor|Mayor) $")
_FINITE = ("VBZ", "VBP", "VBD")


def read_places(doc: Doc, text: str, people: list[Named]) -> None:
    for start, end in sentences(text):
        named = sorted(((*e, p) for p in people for e in p.extents if start <= e[0] < end), key=lambda n: n[0])
        bounds = [(start, start), *((n[0], n[1]) for n in named), (end, end)]
        taken = 0  # a marker belongs to one name
        for (first, last, person), (previous, following) in zip(
            named, zip(bounds, bounds[2:], strict=False), strict=True
        ):
            marker = _marker_after(doc, text, last, following[0])
            if marker:
                taken = marker.end()
                if _is_party(text, first, marker, len(people)):
                    continue
            else:
                marker = _MARKER_BEFORE.search(text, max(previous[1], taken, first - 120), first)
            if marker and not person.pointed_at and not text.endswith(" as ", 0, first):
                person.place, person.pointed_at = _place(marker), True
        if listing := _LIST.search(text, start, end):
            _number(doc, listing, named, ordered=not _NO_ROW.search(text))


def _marker_after(doc: Doc, text: str, start: int, end: int) -> re.Match[str] | None:
    """A marker after a name, past what describes them: "Ann Weller of Kenya, 34, a nurse, left,"."""
    for at in range(start, min(end, start + 110)):
        if text[at] in ", ([" and (marker := MARKER_AFTER.match(text, at)):
            between = doc.char_span(start, at, alignment_mode="contract") or ()
            other = any(
                (t.tag_ in (*_FINITE, "VBG") and t.is_lower) or t.lower_ in ("with", "as", ";") for t in between
            )
            return None if other or re.match(r",? and |['’]s [a-z]", text[start:at]) else marker
    return None


def _is_party(text: str, name_start: int, marker: re.Match[str], people: int) -> bool:
    if marker[0].strip(" ,(") != "R" or re.search(r"\((?:\w+[ -]?)?[LC]\)", text):
        return False
    american = re.search(r"\b(?:Sen|Rep)\. $", text[:name_start]) and people == 1
    return bool(american or "(D)" in text or _STATE_OFFICE.search(text[:name_start]))


def _place(marker: re.Match[str]) -> int | None:
    if marker["loose"] or marker["level"] or marker["vague"]:
        return None
    ordinal = (marker["ordinal"] or marker["count"] or "1").lower()
    count = _ORDINALS.index(ordinal) + 1 if ordinal in _ORDINALS else int(ordinal)
    return {"l": count, "r": -count}.get(marker["side"][0].lower(), 0)


def _number(doc: Doc, listing: re.Match[str], named: list[tuple[int, int, Named]], *, ordered: bool) -> None:
    """Number the names of a "from left" list, which may begin before those words or end with them."""
    text = listing.string
    named = [n for n in named if not text.endswith(" as ", 0, n[0]) and not re.match(r"['’]s", text[n[1] : n[1] + 2])]
    later = [n for n in named if n[0] >= listing.end()]
    earlier = [n for n in named if n[1] <= listing.start()]
    if earlier and len(text[earlier[-1][1] : listing.start()].strip(" ,(")) == 0:
        continues = later and not _has_verb(doc, listing.end(), later[0][0])
        later = [earlier[-1], *later] if continues else earlier
    step = -1 if (listing["start"] or listing["side"])[0] in "rR" else 1
    place = 0
    for (_, before, _), (start, _, person) in pairwise([(0, listing.end(), Named("")), *later]):
        gap = text[before:start]
        if place and (
            not re.search(r"[,;&]|\b(?:and|with|as)\b", gap) or (abs(place) > 1 and _has_verb(doc, before, start))
        ):
            break
        place += step * (1 + len(_UNNAMED.findall(gap)))
        if person.place is None:
            person.place, person.pointed_at = place if ordered and len(later) > 1 else None, True


def _has_verb(doc: Doc, start: int, end: int) -> bool:
    return any(t.tag_ in _FINITE and t.is_lower for t in doc.char_span(start, end, alignment_mode="contract") or ())
