"""The chance that a person whom a caption names is in the picture."""

import re

from scipy.special import expit

from tasks.captions.boilerplate import sentences
from tasks.captions.lexicon import ROLES, is_title
from tasks.captions.people import Named

# Between a cue and the name may stand what describes them: "supporters of former U.S. President Ann Weller".
_PROPER = r"[A-Z][\w.'’-]*|\(\w+\)"
_TO_NAME = (
    rf" (?:(?:{_PROPER}|the|his|her|their|former|late|then|new|outgoing|slain|fellow|of"
    r"|\w+(?:al|ive|ing|er|or|ee|ate|ent|ist|ary|el|man)),? ){0,7}$"
)
_ABOUT = re.compile(
    r"(?i:\b(?:of|for|against|about|on|into|over|after|before|from|honou?r(?:s|ing)?"
    r"|remember(?:s|ing)?|mourns?|support(?:s|ing)?"
    r"|hear|awaits?|replaces?|succeeds?|endors\w+|accus\w+|blam\w+|critici[sz]\w+|urg\w+|that|whe(?:n|re)|if"
    r"|(?<!joined )(?<!flanked )(?<!accompanied )(?<!greeted )(?<!welcomed )(?<!watched )"
    r"(?<!followed )(?<!challenged )(?<!tackled )by))" + _TO_NAME
)
_TOGETHER = re.compile(
    r"(?i:\b(?:with|alongside|beside|next to|behind|between|past|greets?|meets?|hugs?|embraces?|kisses|welcomes?"
    r"|escorts?|joins?|congratulates?|challenges?|tackles?|shows?|(?:talks?|speaks?|listens?) to"
    r"|(?:joined|flanked|accompanied|greeted|welcomed|watched|followed|challenged|tackled) by"
    r"|(?:photo(?:graph)?|picture|portrait|image|\d{4}) of|as|while))" + _TO_NAME
)
_ABSENT = re.compile(
    r"(?i)[^.;]{0,40}?[,(] ?(?:both |all )?(?:not (?:pictured|seen|shown|in (?:the )?(?:picture|photo|frame))"
    r"|un(?:seen|pictured)|(?:out of|off)[ -](?:frame|camera|shot))"
)
_OTHER_SUBJECT = re.compile(
    r"(?i)\b(?:people|m[ae]n|wom[ae]n|boys?|girls?|child(?:ren)?|crowds?|police|members|fans?|supporters?|protest[eo]rs?|"
    r"demonstrators?|mourners?|activists|students|workers?|residents|voters?|officers|visitors?|attendees?|relatives|"
    r"signs?|view|flowers|memorial|home|house|copy|copies|letter|motorcade|cover)\b(?! [A-Z])"
)
_MODIFIES = re.compile(
    r" (?:campaign|administration|supporters?|fans?|rally|family|signs?|era|government|voters?|backers?|team"
    r"|ally|allies)\b|-"
)
_JOINT = re.compile(
    r"(?: ?\([^)]*\))?(?:,[^,;]{1,40}(?=[,;]))?(?:,|;|[,;]? and| &) "
    rf"(?:(?:{_PROPER}|his|her|former|of|\w+(?:er|or|ife|and|ady|aut|ist)),? ){{0,8}}"
)
# What came earlier or comes later is not what the picture shows: "A capsule is lifted after Ann Weller landed".
_OTHER_TIME = re.compile(r"\w \b(?:after|before|following|ahead of|prior to|until)\b(?!.*\b(?:as|while|with)\b)")
# In "Speaker of the House", "of" is no cue.
_OFFICE = re.compile(
    r"\b(?:(?<=\w )[A-Z]\w+|Speaker|Secretary|secretary|director|president|minister|head|leader|chair\w*) $"
)
# A picture of a vehicle, or of people who watch it, seldom shows who is inside.
_VEHICLE = (
    r"\b(?:car|van|bus|truck|ambulance|limousine|vehicle|convoy|motorcade|train|boat|ship|(?:air)?plane|jet|helicopter"
    r"|(?:air|space)craft|rocket|shuttle|capsule)s?,? "
)
_CARRIED = re.compile(_VEHICLE + "(?:carrying|transporting)" + _TO_NAME)
_ABOARD = re.compile(_VEHICLE + r"with (?:(?!\bas\b).){1,240}?\b(?:aboard|on ?board)\b")
_SEEN = re.compile(r"[^.;]{0,30}?\b(?:is|are) (?:seen|pictured|shown|photographed)\b")


def estimate_pictured(text: str, people: list[Named]) -> None:
    """Log-odds by rule of thumb. Naming refits how far to trust them, from the archive's own faces."""
    spans = sentences(text)
    named = sorted(((*extent, n) for n, person in enumerate(people) for extent in person.extents))
    odds: list[list[float]] = [[] for _ in people]
    aboard = [match.span() for span in spans for match in _ABOARD.finditer(text, *span)]
    other_subject = any(cue.search(text, 0, spans[0][1]) for cue in (_OTHER_SUBJECT, _ABOARD))
    last_end, last_odds, subject_named = 0, 0.0, False
    for start, end, n in named:
        number, (opening, _) = next((i, span) for i, span in enumerate(spans) if start < span[1])
        before, after = text[max(opening, start - 160) : start], text[end : end + 120]
        value = _in_sentence(before, after, first=not subject_named, alone=len(people) == 1)
        if _CARRIED.search(before) or any(left < start < right for left, right in aboard):
            value = -1.8
        if number:
            value = min(value, 1.5) - (3 if subject_named or other_subject else 1)
        if last_end > opening and _JOINT.fullmatch(text, last_end, start) and not re.match(r"['’]s", after):
            value = min(last_odds, 2.5)
        if text.endswith(" as ", 0, start) and last_end == start - 4:
            value = -4  # an actor's part
        if absent := _ABSENT.match(after):
            own = (
                not any(end <= other < end + absent.end() for other, _, _ in named)
                or "both" in absent[0]
                or "all" in absent[0]
            )
            if own:
                people[n].pointed_at, people[n].place, value = False, None, -99
        odds[n].append(value)
        last_end, last_odds, subject_named = (end, 2.5 if people[n].pointed_at else value, subject_named or value > 1)
    for person, values in zip(people, odds, strict=True):
        best = -4 if min(values) == -99 else 4.5 if person.pointed_at else max(values)
        person.pictured = round(float(expit(best)), 2)


def _in_sentence(before: str, after: str, *, first: bool, alone: bool) -> float:
    following = re.match(r" ([a-z]+)", after)
    if _MODIFIES.match(after) or (
        following and not following[1].endswith("s") and (is_title(following[1]) or following[1] in ROLES)
    ):
        return -2.5
    upstaged = bool(_OTHER_SUBJECT.search(before))
    if re.match(r"['’]s?\s", after):
        return 0.3 if first and alone and not upstaged else -1.8
    if _SEEN.match(after) and not _ABOUT.search(before):
        return 3.0
    together, about = _TOGETHER.search(before), _ABOUT.search(before)
    if about and about[0][:2] in ("of", "fo") and _OFFICE.search(before[: about.start()]):
        about = None
    if together and not (about and about.start() > together.start() + 12):  # the nearer cue counts
        return 2.5 if first and not upstaged else 1.5
    if about:
        mourned = re.search(r"(?i)\b(?:death|killing|murder|funeral|memory|grave|honou?r) of|taken by", before)
        return 0.4 if first and alone and not upstaged and not mourned else -1.8
    if _OTHER_TIME.search(before) and not (first and before.endswith(", ")):
        return -0.8
    if first:
        return 0.2 if upstaged else 3.0
    return 0.4
