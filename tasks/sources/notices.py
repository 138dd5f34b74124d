"""Recognising the wording with which agencies kill and correct pictures."""

import re

from storage.ids import words

KILL, DOUBTFUL_KILL, CORRECTION, WITHHELD = "kill", "doubtful kill", "correction", "withheld"
_PICTURE = r"(?:picture|photo(?:graph)?|image|pix|pic)"
# These count anywhere if they are in capitals. In ordinary case they count only as a heading, since a caption may
# report that a "photo kill" was ordered.
_KILLING = rf"(?:mandatory|{_PICTURE})[ -]+(?:kill|elimination|withdrawal)|kill (?:notice|notification|order|advisory)"
_KILLING += (
    r"|(?:bild|foto)-?(?:r(?:ü|ue)ckzug|r(?:ü|ue)ckruf|eliminierung)|(?:bild|foto) zur(?:ü|ue)ckgezogen"
    r"|(?:annulation|retrait) (?:de (?:la )?)?photo|photo (?:annul[ée]e|retir[ée]e)"
    r"|(?:foto|fotograf[ií]a|imagen|imagem) (?:anulada|cancelada|eliminada|retirada)"
    r"|(?:anula|elimina)(?:ci[óo]n|[çc][ãa]o) (?:obligatoria|obrigat[óo]ria|d[ea] foto)"
)
_NO_CREDIT = r"(?! (?:de|del|d[aou]s?|des) )"  # "Foto retirada de ..." says where a photo was taken from
_HEADING = r"(?:^|[\n(\[*+/]|[.:–-] )[\s*+]{0,9}(?i:(?:attention |attn:? )?(?:editors?|eds|clients)(?:'? note)?\W+)?"
_KILL = re.compile(rf"\b(?:{_KILLING.upper()})\b|{_HEADING}(?i:{_KILLING})\b{_NO_CREDIT}|\bKILL\W+KILL\b")
_DOUBTFUL = re.compile(
    rf"(?i)\b(?:(?:{_KILLING}){_NO_CREDIT}|(?:kill|withdraw) th(?:is|e) {_PICTURE}"
    rf"|{_PICTURE} (?:is |has been )?(?:killed|withdrawn)"
    r"|(?:bild|foto) (?:\w+ ){1,3}zur(?:ü|ue)ck(?:gezogen|ziehen))\b"
)
_CORRECTS = re.compile(
    r"[\s*+(\[]*(?i:(?:attention |attn:? )?(?:editors?|eds|clients)(?:'?s? note)?\W+)?"
    r"(?:(?:REFILE|RETRANSMISSION|CAPTION) ?\W* ?)?"
    r"(?:(?:CORRECT(?:S|ION|ING|ED)|KORREKTUR|BERICHTIGUNG|KORRIGIERT|CORRIGE|CORRECCI[ÓO]N|CORRE[ÇC][ÃA]O)\b"
    r"|Correct(?:s\b|ion(?= ?[:/–-])|ing (?=name|spelling|id)))[\s:/–-]*"
)
# A notice ends at a dash or a bracket, at a sentence's end, or where its capitals do.
_ENDS = re.compile(r"\s[-–—/]+\s|--|[)\]\n*+]+|(?<=\w\w)[.:] ")
_ORDINARY_CASE = re.compile(r"(?<!\S)(?!Mc|Mac)\S*[a-z]")
_NAME = r"\[?[\"“']?((?:(?!(?i:not|instead|from|to|as|in|and)\b)[^\W\d_][\w'’.-]* ?){1,5})"
_WRONG = re.compile(rf"\b(?i:not|instead of|rather than|from) {_NAME}")


def notice_in(caption: str | None, instructions: str | None) -> str | None:
    texts = [
        re.sub(r"[\s*+]{9,}", "\n", text) for text in (caption, instructions) if text
    ]  # so _HEADING can be bounded
    if any(map(_KILL.search, texts)) or re.fullmatch(r"(?i)\W*kill\W*", instructions or ""):
        return KILL
    if any(map(_DOUBTFUL.search, texts)) or re.match(r"\W*KILL\b", instructions or ""):
        return DOUBTFUL_KILL
    return CORRECTION if any(map(_CORRECTS.match, texts)) else None


def without_correction(caption: str) -> tuple[str, str]:
    """Split a caption into its opening correction notice, if it has one, and the rest."""
    if not (opening := _CORRECTS.match(caption)):
        return "", caption
    rest = caption[opening.end() :]
    if not opening[0].rstrip().endswith(("S", "s", "ING", "ing", "IERT", "IGE")) and not re.match(
        r"[A-Z]+ [A-Z]{2}|[^.]*instead of", rest
    ):
        return opening[0], rest  # a bare "CORRECTION:", and then the caption
    shouted = _ORDINARY_CASE.search(rest) if re.match(r"[A-Z]{2,}\b", rest) else None
    end = _ENDS.search(rest)
    # A name in ordinary case may stand inside a notice that a dash ends.
    at = (
        end.end()
        if end and (not shouted or end.start() < shouted.start() or "." not in end[0])
        else shouted and shouted.start()
    )
    return (caption[: opening.end() + at], rest[at:]) if at else (caption, caption)


def wrong_names(caption: str | None, instructions: str | None) -> set[tuple[str, ...]]:
    """Return the names that a correction quotes as wrong, as `ids.words` gives them."""
    notices = [without_correction(caption or "")[0], instructions if _CORRECTS.match(instructions or "") else ""]
    return {words(match[1]) for notice in notices for match in _WRONG.finditer(notice or "")}
