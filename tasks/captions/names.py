"""Finding whole names. Each run of capitalised words is trimmed, then weighed by the clues around it."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from spacy.tokens import Doc, Span

from tasks.captions import lexicon as lex
from tasks.captions.lexicon import is_title, plain
from tasks.captions.places import MARKER_AFTER

_WORD = re.compile(
    r"\b(?:[^\W\d_a-z]\.){1,4}"
    r"|\b[^\W\d_]+(?:(?:-(?!era|led|style|backed|owned|themed|appointed)|['’](?!s\b))[^\W\d_]+)*(\.)?"
)
_WITHIN_NAME = re.compile(r" ?| [\"“]|[\"”] ")  # a nickname may stand in quotes
_QUOTED = re.compile(r"[\"“]([^\"“”]{2,80})[\"”]")
_AGE_OR_PARTY = re.compile(
    r", (?:aged? )?\d\d?[,.](?!\d)|,? \(?[DRI][-–,] ?[A-Z]| \(\d\d?\)| #\d|, who\b|, (?:an?|the|his|her) "
)
_AFFILIATION = re.compile(r"(?:,[^,]{1,20},| \(.{1,12}\))? of (?:the )?$")
_PLACE_BEFORE = re.compile(r"\b(?:in|at|near|outside|inside|aboard|on|into|across|throughout|over) $", re.IGNORECASE)
_VESSEL_BEFORE = re.compile(r"\b(?:USS|USNS|HMS|RMS|MV|SS|ship|carrier|destroyer|yacht|[A-Z]+-\d+[A-Z]?) $")
_HUMAN_VERB = re.compile(
    r" (?:speaks?|spoke|said|told|talks|listens|waves|smiles|poses|gestures|greets|shakes|attends|arrives|walks|sits|"
    r"testifies|addresses|celebrates|reacts|looks|meets|hugs|wears|delivers|campaigns"
    r"|(?:\w+ ){1,2}(?:his|her|he|she))\b"
)
_NOT_PEOPLE = {"GPE": -1.5, "LOC": -1.5, "FAC": -1.5, "NORP": -2, "DATE": -3, "EVENT": -1.5, "LAW": -1, "ORG": -0.5}
ENOUGH = 2


@dataclass(frozen=True)
class Word:
    text: str
    start: int
    end: int

    @property
    def plain(self) -> str:
        return plain(self.text)


def find_names(doc: Doc, text: str, known: Container[str]) -> list[tuple[int, int]]:
    """Where each name begins and ends. `known` holds people's full names and surnames, in plain spelling."""
    titles = [m.span() for m in _QUOTED.finditer(text) if not re.search(r"\b[a-z]{4}", m[1]) and " " in m[1].strip()]
    weighed = []
    for run in _runs(text):
        for words, titled in _candidates(doc, run, known):
            if span := doc.char_span(words[0].start, words[-1].end, alignment_mode="expand"):
                quoted = any(start < words[0].start < end for start, end in titles)
                weighed.append((words, _weight(span, text, words, titled, known) - 4 * quoted))
    sure = [words for words, weight in weighed if weight >= ENOUGH]
    ends = {words[-1].end for words in sure}
    starts = {words[0].start for words in sure}
    parts = {word.plain for words in sure if len(words) > 1 for word in (words[0], _surname(words))}
    found = []
    for words, weight in weighed:
        start, end = words[0].start, words[-1].end
        joints = [" and ", ", and ", " & "] + [", "] * (len(words) > 1)
        listed = any(
            (text.endswith(joint, 0, start) and start - len(joint) in ends)
            or (text.startswith(joint, end) and end + len(joint) in starts)
            for joint in joints
        )
        repeated = len(words) == 1 and words[0].plain in parts
        affiliation = _AFFILIATION.search(text, max(0, start - 30), start)
        of_someone = affiliation is not None and affiliation.start() in ends  # "Ann Weller, left, of Aston Villa"
        if weight + 1.5 * listed + 3 * repeated - 4 * of_someone >= ENOUGH:
            found.append((start, end))
    return found


def _runs(text: str) -> Iterator[list[Word]]:
    run: list[Word] = []
    for match in [*_WORD.finditer(text), None]:
        word = None
        if match:
            full_stop = bool(match[1]) and plain(match[0]) not in lex.ABBREVIATIONS
            word = Word(match[0][: -1 if full_stop else None], match.start(), match.end() - full_stop)
        joined = bool(run and word) and _joined(text, run[-1], word)  # type: ignore[arg-type]
        inside = word is not None and (_capitalised(word) or (joined and word.plain in lex.PARTICLES))
        if word and _is_date(text, word):
            inside = False
        if word and run and word.plain in ("va", "pa") and text.startswith(".", word.end):  # a state, as in "W.Va."
            run, inside = [], False
        if not (joined and inside):
            while run and not _capitalised(run[-1]):
                run.pop()
            if run:
                yield run
            run = []
        if word and inside:
            run.append(word)


def _joined(text: str, last: Word, word: Word) -> bool:
    gap = text[last.end : word.start]
    if gap == ", ":
        return word.plain in ("jr", "sr")
    if gap in (' "', " “"):
        return bool(re.match(r"[\"”] [A-Z]", text[word.end : word.end + 3]))
    return bool(_WITHIN_NAME.fullmatch(gap)) and last.plain not in ("jr", "sr")


def _capitalised(word: Word) -> bool:
    if re.match(r"[DRI]-[A-Z]", word.text):  # a party and a seat
        return False
    return word.text[0].isupper() or bool(re.match(r"(?:a[lnrs]|el|d|dell)[-'’][A-Z]", word.text))


def _is_date(text: str, word: Word) -> bool:
    return word.plain in lex.WEEKDAYS or (
        word.plain in lex.MONTHS and bool(re.match(r"\.? \d", text[word.end : word.end + 3]))
    )


def _candidates(doc: Doc, run: list[Word], known: Container[str]) -> Iterator[tuple[list[Word], bool]]:
    """The parts of a run that may be names, and whether a title stands before each."""
    part: list[Word] = []
    titled = False
    for n, word in enumerate(run):
        last = all(later.plain in lex.SUFFIXES for later in run[n + 1 :])
        surname = last and bool(part or titled) and word.plain in lex.TITLES_OR_SURNAMES
        if is_title(word.text) and not surname:
            # What stands before a title says whose it is ("Texas Gov."), unless it is a name under a title itself.
            if titled and len(part) > 1 and part[0].plain in lex.GIVEN:
                yield part, True
            part, titled = [], True
        else:
            part.append(word)
    if part:
        start = _start_of_name(doc, part, known)
        yield part[start:], titled and (start == 0 or len(part) - start > 1)


def _start_of_name(doc: Doc, words: list[Word], known: Container[str]) -> int:
    """Past a team, place or ordinary word: "Manchester United Wayne Rooney", "Yesterday Ann Weller"."""
    for n in range(len(words) - 1):
        if " ".join(word.plain for word in words[n:]) in known:
            return n
    for n, word in enumerate(words[:-1]):
        token = doc.char_span(word.start, word.end, alignment_mode="expand")[0]  # type: ignore[index]
        rest = words[n + 1 :]
        if word.plain in lex.GIVEN | lex.FAMILY_FIRST | lex.NAMED_AFTER and word.plain not in ("he", "will"):
            return n
        opens_sentence = not n and (token.i == 0 or doc[token.i - 1].is_punct)
        ordinary = opens_sentence and not token.tag_.startswith("NNP") and token.ent_type_ != "PERSON"
        acronym = (word.text.isupper() and len(word.plain) > 2) or word.plain in lex.PLACE_INITIALS
        before_name = len(rest) > 1 and (
            token.ent_type_ in ("GPE", "NORP")
            or word.plain in lex.THINGS | lex.ROLES
            or (
                any(w.plain in lex.GIVEN for w in rest[:-1])
                and (token.ent_type_ != "PERSON" or len(rest) > 2)
                and "." not in word.text
            )
            or any(w.plain in lex.THINGS for w in rest[:-2])
        )
        if not (
            (token.is_stop and "." not in word.text)
            or (ordinary and (len(rest) > 1 or token.tag_ != "NN"))
            or acronym
            or before_name
        ):
            return n
    return len(words) - 1


def _surname(words: list[Word]) -> Word:
    return next((word for word in reversed(words) if word.plain not in lex.SUFFIXES), words[0])


def _weight(span: Span, text: str, words: list[Word], titled: bool, known: Container[str]) -> float:
    first, single = words[0], len(words) == 1
    before, after = text[max(0, first.start - 40) : first.start], text[words[-1].end : words[-1].end + 120]
    previous = plain(match[1]) if (match := re.search(r"([\w.-]+),? $", before)) else ""
    following = match[1] if (match := re.match(r" ([a-z]+)", after)) else ""
    given = first.plain.partition("-")[0] in lex.GIVEN
    role = titled or (is_title(previous) and before[-2] != ",") or previous in lex.ROLES
    marked = bool(MARKER_AFTER.match(after))
    if _is_thing(words, before, following, role or given or marked) or _is_designation(words, after, titled):
        return -9
    labels = [token.ent_type_ for token in span if token.text[0].isupper()] or [""]
    weight = 2.0 if labels.count("PERSON") * 2 >= len(labels) else _NOT_PEOPLE.get(labels[-1], 0)
    weight += (2.5 if single else 6) * (" ".join(word.plain for word in words) in known)
    weight += 3 * titled + 1.5 * (role and not titled) + 2.5 * marked + 1 * bool(_AGE_OR_PARTY.match(after))
    weight += 2.5 * bool(_HUMAN_VERB.match(after))
    if single:
        weight += 1 * given - 3 * (not span[0].tag_.startswith("NNP") and not titled) - 3 * first.text.isupper()
    else:
        initial = any(len(word.plain) == 1 for word in words[:-1])
        arabic = any(re.match(r"(?:al|el|bin|ibn|bint|abu)(?:-|$)|abd", word.plain) for word in words[1:])
        weight += 3 * (given or initial or arabic) + 2.5 * (first.plain in lex.FAMILY_FIRST and len(words) < 4)
        weight += (
            0.5 + 2 * bool(re.search(r"[A-Z]\w+['’]s? $", before)) + 1 * bool(re.match(r",? of (?:the )?[A-Z]", after))
        )
        weight -= 2.5 * (not given and not role and bool(following) and is_title(following))  # "Acme Steel founder"
    if not titled:
        modifier = single and labels[0] == "PERSON" and span.end < len(span.doc) and span.doc[span.end].tag_[:2] == "NN"
        weight -= 3 * (previous in ("the", "a", "an") and not modifier)  # but "a Weller supporter"
        weight -= 2 * bool(_PLACE_BEFORE.search(before) and not re.match(r"['’]s", after))
    return weight


def _is_thing(words: list[Word], before: str, following: str, personal: bool) -> bool:
    """A building, ship, place or prize, though it may be named after someone."""
    plains = [word.plain for word in words]
    if (
        len(words) > 6
        or all(len(word) < 2 or word in lex.SUFFIXES for word in plains)
        or (len(words) == 1 and plains[0] in lex.STATES | lex.MONTHS - {"may"})
    ):
        return True
    if plains[0] in lex.NAMED_AFTER or _VESSEL_BEFORE.search(before):
        return True
    things = [word for word in (plains[1:] or plains) if word in lex.THINGS]
    if things:
        located = re.search(r"\b(?:the|in|at|on|outside|near) $", before, re.IGNORECASE)
        return not (
            things == plains[-1:]
            and things[0] in lex.THINGS_OR_SURNAMES
            and 1 < len(words) < 4
            and personal
            and not located
        )
    return following in lex.NAMED_IN_LOWER_CASE and bool(re.search(r"\b(?:the|at) $", before, re.IGNORECASE))


def _is_designation(words: list[Word], after: str, titled: bool) -> bool:
    """A mission or a machine: "Apollo IV", "Navy MH-60". A monarch has a title, and a son a full name."""
    numbered = len(words) > 1 and words[1].plain in lex.SUFFIXES - {"jr", "sr"}
    return (numbered and not titled) or (words[-1].text.isupper() and bool(re.match(r"-\d", after)))
