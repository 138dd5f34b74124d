"""Credits, datelines and notes to editors: the parts of a caption that are not about the picture."""

import re

from tasks.captions.lexicon import ABBREVIATIONS, plain

_AGENCY = (
    r"(?:AP|AFP|REUTERS|Reuters|Getty|GETTY|PA|dpa|DPA|EPA|EFE|UPI|AAP|ANSA|TASS|Xinhua|Bloomberg|Sipa|ZUMA|Zuma|Corbis"
    r"|Shutterstock|Alamy|Anadolu|NurPhoto|WireImage|Pool|POOL|NASA|Associated Press|THE CANADIAN PRESS"
    r"|picture.alliance)"
)
_CAPITAL = r"[^\W\d_a-z]"
_PHOTO = r"(?:Photo(?:graph(?:er|y)?)?|PHOTO(?:GRAPH)?|Picture|PICTURE|Pic|PIC|Image|IMAGE|Illustration|Foto|Bild)[sS]?"
_DASH = r"\s(?:-{1,3}|[–—])\s"
_DATE = r"(?:[A-Za-z]{3,9}\.? \d\d?,? \d{4}|\d\d? [A-Za-z]{3,9}\.?,? \d{4}|\d\d?\.\d\d?\.\d{4})"

_DATELINE = re.compile(
    r"^(?:\W{0,3}(?:FILES?(?: PHOTO| PICTURE)?|TOPSHOTS?|FILED|ARCHIV|HANDOUT|RETRANSMISSION|Cover(?: image)?"
    r"|Caption)\s*[-–—:)]+"
    rf"|[^a-z:]{{3,60}}{_DASH}[A-Za-z]{{3,9}}\.? \d\d?(?:,? \d{{4}})?\s*:"  # Getty
    rf"|{_DATE},[^:]{{0,80}}?(?:{_DASH}|:\s)"  # Corbis and dpa
    rf"|{_DATE}{_DASH}.{{3,60}}?{_DASH}"  # Zuma
    rf"|\(\d{{6}}\){_DASH}.{{3,80}}?{_DASH}"  # Xinhua
    rf"|(?:\S{{0,30}}\d\S{{0,30}}\s+)?(?:[A-Z]{{3}}[\w .,'-]{{0,60}})?\({_DATE}\)\s*[-–—]*"  # press offices
    rf"|[A-Z][A-Z .,]{{2,40}}(?:\({_AGENCY}\))?{_DASH}(?=[A-Z][a-z])"
    r")\s*"
)
_BRACKET = re.compile(r"[(\[]([^()\[\]]{2,200})[)\]]")
_CREDIT_IN_BRACKET = re.compile(
    rf"^\s*(?:{_PHOTO}|Credit|Courtesy|Source|Handout|©)(?!\w| (?:left|right|cent))|\b{_AGENCY}\b"
    rf"|\b[Pp]hotos? (?:by|courtesy)\b"
    rf"|[^\W\d_]{{2}}\.? ?/ ?{_CAPITAL}\w|\bvia {_CAPITAL}"
)
# Each of these runs to the end of its line.
_CREDIT = re.compile(
    rf"(?:\s\|\s|©|\s---\s"
    rf"|(?<=[\s.])(?:(?:{_PHOTO} )?(?:[Cc]redits?|CREDITS?)(?: should read)?|{_PHOTO}|Source|Byline)\s?:"
    rf"|\b[Pp]hoto credit should read"
    rf"|\b{_AGENCY}(?: {_PHOTO})? ?/"
    rf"|(?:{_CAPITAL}[\w'’-]{{0,20}} ){{1,2}}{_CAPITAL}[\w'’-]{{0,20}} ?/ ?{_AGENCY}\b"
    r").*"
)
_CREDIT_SENTENCE = re.compile(
    rf"(?:[\w.]+ ){{0,4}}(?i:{_PHOTO}) (?i:by|courtesy)\b(?!.* (?:shows?|of [a-z]))|Courtesy\b"
    rf"|(?:(?:{_CAPITAL}[\w'’.-]*|de|van|von|da|la|via|for),? ?){{1,6}}(?:/| for (?:The|NPR|{_AGENCY})\b"
    rf"| via )(?!.* [a-z]{{4}})"
    rf"|[\w .]{{0,30}}\b{_AGENCY}(?: {_PHOTO})?\.?$"
)
_NOTE = re.compile(
    r"\W*(?:PRESS ASSOCIATION|PA Photo|(?:Picture|Issue|Photo) (?:date|taken)\b|See PA story"
    r"|Th(?:is|e) (?:official .{0,30})?(?:photo(?:graph)?|image) (?:is being made available|may (?:not|only) be))"
    r"|.{0,40}?(?i:\b(?:notes? to (?:editors?|users?)|editor'?s'? note|attention editors|eds:|editorial use"
    r"|mandatory credit|must credit|no (?:sales|resales?|archives?|use)\b|all rights reserved|must be bylined"
    r"|for more information|contact:))"
)
_MARKED_NOTE = re.compile(r"\*{3} ?Local Caption ?\*{3}.*|\+{3}.{0,200}?\+{3}|\*{2,3}[^*a-z]{3,200}\*{2,3}")
_SENTENCE_END = re.compile(rf"(?<!\w)(\w*)[.!?][\"”’')]*\s+(?=[\"“‘(]?{_CAPITAL})|\n\s*\n")


def split_caption(caption: str) -> tuple[str, str | None]:
    """The caption's body on one line, and its credit."""
    credits = []

    def cut(match: re.Match[str]) -> str:
        credits.append(match[0])
        return " "

    text = re.sub(r"[^\S\n]+", " ", caption).strip()
    while match := _DATELINE.match(text):
        text = text[match.end() :]
    text = _MARKED_NOTE.sub(" ", text)
    text = _BRACKET.sub(lambda match: cut(match) if _is_credit(match, len(text)) else match[0], text)
    text = _CREDIT.sub(lambda match: cut(match) if match.start() else match[0], text)
    body = []
    for start, end in sentences(text):
        sentence = " ".join(text[start:end].split())
        if start and len(sentence) < 200 and _CREDIT_SENTENCE.match(sentence):
            credits.append(sentence)
        elif not (_NOTE.match(sentence) and (start or end < len(text))):
            body.append(sentence)
    credit = re.sub(
        rf"^\W*(?:(?:{_PHOTO} ?)?(?i:credits?)?(?: should read:?| by|:))?|[\s)\]]+$", "", "".join(credits[:1])
    )
    return " ".join(body), credit.strip() or None


def sentences(text: str) -> list[tuple[int, int]]:
    """Where each begins and ends. Captions are too clipped for the parser, which also doubles the cost."""
    ends = [
        match.end()
        for match in _SENTENCE_END.finditer(text)
        if not match[1] or not (plain(match[1]) in ABBREVIATIONS or (len(match[1]) == 1 and match[1].isupper()))
    ]
    return list(zip([0, *ends], [*ends, len(text)], strict=True))


def _is_credit(bracket: re.Match[str], length: int) -> bool:
    # An agency's name alone in the middle of a sentence is an abbreviation, as in "Pennsylvania (PA)".
    return bool(_CREDIT_IN_BRACKET.search(bracket[1])) and (
        " " in bracket[1] or "/" in bracket[1] or bracket.end() == length
    )
