"""The reader's heads: linear models on the encoder's vectors, and on the relative positions of names and cues."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from scipy.special import expit, log_softmax
from spacy.tokens import Doc

from storage.errors import CutlineError
from tasks.captions.cues import Cue
from tasks.captions.people import CaptionPerson, Extent
from tasks.captions.words import text_of

# A word is outside a name; begins, continues or closes one; is one by itself; or is a first name that shares the
# next name's surname, as in "Ann and Tom Weller".
TAGS = OUTSIDE, BEGINS, CONTINUES, CLOSES, ALONE, SHARES = range(6)
_OPEN = np.isin(TAGS, (BEGINS, CONTINUES))
_INSIDE = np.isin(TAGS, (CONTINUES, CLOSES))
_STEPS = np.where(_OPEN[:, None] == _INSIDE, 0, -np.inf)  # from one tag to the next
# The value of a true binary feature. It is larger than the encoder's values, so that fitting shrinks its weight less.
FACT = 4.0
_SHIRT_NUMBER = re.compile(r"[#(] ?\d")
SPAN = 40  # words, at most, that a feature looks at


@dataclass(frozen=True)
class Heads:
    """A head's weights are (features, classes); a head with one column gives log-odds."""

    centre: np.ndarray  # of the encoder's values
    spread: np.ndarray
    extent: np.ndarray
    cue: np.ndarray
    listed: np.ndarray
    shown: np.ndarray
    genitive: np.ndarray

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as arrays:
                return cls(**arrays)
        except (ValueError, TypeError, EOFError, BadZipFile):
            raise CutlineError(
                f"{path} is damaged, or was fitted by an earlier release. "
                "Remove it, or make it again with `cutline fit-reader`."
            ) from None

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(file, **vars(self))

    def standardised(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.centre) / self.spread

    def extents(self, doc: Doc, favour: np.ndarray) -> list[Extent]:
        """Return the likeliest tags that form whole names, by the Viterbi algorithm.

        `favour` is added to the (words, tags) log-odds.
        """
        scores = log_softmax(word_features(doc) @ self.extent + favour, axis=1)
        best, before = np.where(_INSIDE, -np.inf, 0), []
        for score in scores:
            before.append((best[:, None] + _STEPS).argmax(0))
            best = (best[:, None] + _STEPS).max(0) + score
        tag, end, found = np.where(_OPEN, -np.inf, best).argmax(), 0, []
        for word in reversed(range(len(scores))):
            end = word + 1 if tag in (CLOSES, ALONE, SHARES) else end
            if tag in (BEGINS, ALONE, SHARES):
                found.append(Extent(word, end, shares=tag == SHARES))
            tag = before[word][tag]
        return found[::-1]

    def name_at(self, doc: Doc, extent: Extent) -> str:
        """Return the name, without the ending of a German genitive as in "Jonas Kepplers Ehefrau"."""
        text = text_of(doc, extent.start, extent.end)
        is_genitive = may_be_genitive(doc, extent) and genitive_features(doc, extent) @ self.genitive > 0
        return text[:-1] if is_genitive else text

    def chance_of_link(self, doc: Doc, names: Sequence[Extent], n: int, cue: Cue) -> float:
        weights = self.listed if cue.kind == "list" else self.cue
        return float(expit(link_features(doc, names, n, cue) @ weights)[0])

    def chance_shown(self, doc: Doc, people: Sequence[CaptionPerson], n: int, pointing: bool) -> float:
        return float(expit(person_features(doc, people, n, pointing) @ self.shown)[0])


def word_features(doc: Doc) -> np.ndarray:
    shapes = [(w.text[0].isupper(), w.text.islower(), not w.text[0].isalnum(), not w.whitespace_) for w in doc]
    padded = FACT * np.pad(np.array(shapes, np.float32).reshape(-1, 4), ((1, 1), (0, 0)))
    return np.hstack([doc.tensor, padded[:-2], padded[1:-1], padded[2:], np.full((len(doc), 1), FACT, np.float32)])


def may_be_genitive(doc: Doc, name: Extent) -> bool:
    """Whether the name ends in s and is directly followed by a capitalised word."""
    return doc[name.end - 1].text.endswith("s") and text_of(doc, name.end, name.end + 1)[:1].isupper()


def genitive_features(doc: Doc, name: Extent) -> np.ndarray:
    return np.concatenate([doc.tensor[name.end - 1], doc.tensor[name.end], [FACT]], dtype=np.float32)


def possible_links(names: Sequence[Extent], cues: Sequence[Cue]) -> Iterator[tuple[int, Cue]]:
    """Pair each name with the nearest cues of each kind on either side of it."""
    for kind, nearest in (("one", 2), ("list", 1), ("absent", 1)):
        alike = [cue for cue in cues if cue.kind == kind]
        starts = [cue.start for cue in alike]
        for n, name in enumerate(names):
            at = bisect_left(starts, name.start)
            near = alike[max(at - nearest, 0) : at + nearest]
            yield from ((n, cue) for cue in near if cue.end <= name.start or cue.start >= name.end)


def link_features(doc: Doc, names: Sequence[Extent], n: int, cue: Cue) -> np.ndarray:
    """Return the features that tell whether the cue belongs to the n-th name."""
    name, follows = names[n], cue.start >= names[n].end
    at = bisect_left(names, (cue.start,))
    between = at - n - 1 if follows else n - at
    # A list continues from name to name, so what counts is the text up to the next name in the direction of the cue.
    if follows:
        start, end = name.end, names[n + 1].start if between else cue.start
    else:
        start, end = names[n - 1].end if between else cue.end, name.start
    step = text_of(doc, start, min(end, start + SPAN))
    sentence = doc.user_data["sentence"]
    opener = text_of(doc, cue.start - 1, cue.start)
    closer = text_of(doc, cue.end, cue.end + 2).lstrip(". ")[:1]
    name_before = at > 0 and cue.start - names[at - 1].end <= 1
    name_after = at < len(names) and names[at].start - cue.end <= 7 and sentence[names[at].start] == sentence[cue.start]
    touches = not between and end - start <= 1
    facts = [
        *(between == count for count in (0, 1)),
        *(end - start <= words for words in (1, 2, 4, 7, 12, 20)),
        *(mark in step for mark in ",;:"),
        *(opener == mark for mark in ("(", ",", ".", ":", "")),
        *(closer == mark for mark in (")", ",", ":", "")),
        sentence[name.start] != sentence[cue.start],
        text_of(doc, name.end, name.end + 1) in ("'", "’"),
        closer.islower(),
        touches,
        touches and opener in ",(" and closer in ",).",
        name_before and not touches,
        name_after,
        name_after and not touches,
        n == 0,
        cue.place is None,
        True,
    ]
    sided = np.outer([follows, not follows], facts).ravel()
    vectors = [_mean(doc, *span) for span in ((cue.start, cue.end), (start, end), (name.start - 2, name.end + 1))]
    return np.concatenate([4 * FACT * sided, *vectors], dtype=np.float32)


def person_features(doc: Doc, people: Sequence[CaptionPerson], n: int, pointing: bool) -> np.ndarray:
    """Return the features that tell whether the n-th person is pictured.

    `pointing` says that the caption states someone's place.
    """
    person, sentence = people[n], doc.user_data["sentence"]
    start, end, _ = person.extents[0]
    previous_end = people[n - 1].extents[0].end if n else 0
    following = text_of(doc, end, end + 3)
    facts = [
        n == 0,
        n == 1,
        len(people) == 1,
        len(person.extents) > 1,
        " " not in person.name,
        person.pointed_at,
        pointing and not person.pointed_at,
        sentence[start] > 0,
        following.startswith(("'", "’")),
        may_be_genitive(doc, person.extents[0]),
        following.startswith("("),
        bool(_SHIRT_NUMBER.match(following)),
        *(start <= words for words in (0, 4, 12, 24)),
        *(n > 0 and start - previous_end <= words for words in (2, 6)),
        n > 0 and people[n - 1].pointed_at and start - previous_end <= 8,
        n > 0 and sentence[start] == sentence[previous_end - 1],
        True,
    ]
    # The words since the previous name hold the verb that joins the two: "shakes hands with", or "serves against".
    spans = (start, end), (start - 4, start), (end, end + 1), (end, end + 3), (0, start), (previous_end, start)
    return np.concatenate([2 * FACT * np.array(facts), *(_mean(doc, *span) for span in spans)], dtype=np.float32)


def _mean(doc: Doc, start: int, end: int) -> np.ndarray:
    vectors = doc.tensor[max(start, end - SPAN, 0) : max(end, 0)]
    return vectors.sum(0) / max(len(vectors), 1)
