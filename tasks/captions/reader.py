"""The spaCy pipelines that read captions: the learned reader, and a plain one for when its encoder is unavailable."""

import logging
import re
import threading
from collections.abc import Callable
from datetime import datetime
from functools import cache, lru_cache

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from storage.ids import words
from tasks import models
from tasks.captions import reader_version
from tasks.captions.credit import credit_of
from tasks.captions.cues import Cues
from tasks.captions.encoder import Encoder
from tasks.captions.heads import BEGINS, CLOSES, CONTINUES, TAGS, Heads, possible_links
from tasks.captions.people import CaptionPerson, find_relatives, gather, place_people
from tasks.captions.words import split

ROSTER_ODDS = 6.0  # added to each word's log-odds: enough for a known name that is made of ordinary words
LONGEST_KNOWN = 8  # words

Roster = frozenset[tuple[str, ...]]  # each name as `ids.words` gives it
Encode = Callable[[list[str]], np.ndarray]


class LearnedReader:
    def __init__(self, encode: Encode, heads: Heads, cues: Cues, id: str = "") -> None:
        self.encode, self.heads, self.cues, self.id = encode, heads, cues, id
        self._nlp = Language()
        for component in ("encoder", "names", "places", "pictured"):
            self._nlp.add_pipe(f"cutline_{component}")

    def __call__(self, caption: str, roster: Roster = frozenset()) -> list[CaptionPerson]:
        doc = split(caption)
        doc.user_data.update(reader=self, roster=roster)
        return self._nlp(doc).user_data["people"]


@Language.component("cutline_encoder")
def _encoder(doc: Doc) -> Doc:
    reader = doc.user_data["reader"]
    doc.tensor = reader.heads.standardised(reader.encode([word.text for word in doc]))
    return doc


@Language.component("cutline_names")
def _names(doc: Doc) -> Doc:
    reader = doc.user_data["reader"]
    extents = reader.heads.extents(doc, _known(doc, doc.user_data["roster"]))
    doc.user_data["people"] = gather(doc, extents, [reader.heads.name_at(doc, extent) for extent in extents])
    find_relatives(doc, doc.user_data["people"], reader.cues)
    return doc


@Language.component("cutline_places")
def _places(doc: Doc) -> Doc:
    reader, people = doc.user_data["reader"], doc.user_data["people"]
    names = sorted(extent for person in people for extent in person.extents)
    possible = possible_links(names, list(reader.cues(doc)))
    links = [(reader.heads.chance_of_link(doc, names, n, cue), names[n], cue) for n, cue in possible]
    place_people(doc, people, links, reader.cues)
    return doc


@Language.component("cutline_pictured")
def _pictured(doc: Doc) -> Doc:
    heads, people = doc.user_data["reader"].heads, doc.user_data["people"]
    pointing = any(person.pointed_at for person in people)
    for n, person in enumerate(people):
        chance = 0 if person.absent else 1 if person.pointed_at else heads.chance_shown(doc, people, n, pointing)
        person.pictured = round(min(max(chance, 0.02), 0.99), 2)
    return doc


def _known(doc: Doc, roster: Roster) -> np.ndarray:
    """Return (words, tags) log-odds in favour of the roster's full names, except where the caption has one as its
    credit.
    """
    favour = np.zeros((len(doc), len(TAGS)))
    plain = [words(word.text) for word in doc] if roster else []
    credited = set(words(credit_of(doc.user_data["text"]) or "")) if roster else set()
    for start in (n for n, parts in enumerate(plain) if not credited.issuperset(parts)):
        for last in range(start + 1, min(start + LONGEST_KNOWN, len(doc))):
            if plain[last] and sum(plain[start : last + 1], ()) in roster:
                favour[start, BEGINS] = favour[start + 1 : last, CONTINUES] = favour[last, CLOSES] = ROSTER_ODDS
    return favour


class PlainReader:
    """Takes the names from spaCy's English entity recogniser, unchanged."""

    id = reader_version.PLAIN

    def __init__(self) -> None:
        self._nlp = spacy.load(models.english_model(), enable=["ner"])
        self._lock = threading.Lock()  # a vocabulary is not safe to share between threads

    def __call__(self, caption: str, roster: Roster = frozenset()) -> list[CaptionPerson]:
        text = re.sub(r"\S{60,}", " ", caption)  # the tokenizer's time grows with the square of such a run
        with self._lock, self._nlp.memory_zone():
            names = [" ".join(entity.text.split()) for entity in self._nlp(text).ents if entity.label_ == "PERSON"]
        return [CaptionPerson(name) for name in dict.fromkeys(names)]


def load(job: datetime) -> LearnedReader | PlainReader:
    """Return the best available reader. A process looks for it once in each job, and its threads share it."""
    with _LOADING:
        return _load(job)


@lru_cache(1)
def _load(job: datetime) -> LearnedReader | PlainReader:
    try:
        encoder = shared_encoder()
    except models.ModelUnavailable as error:
        logging.getLogger("cutline").warning("Using spaCy's plain English entities, which miss many names. %s", error)
        return PlainReader()
    return LearnedReader(
        encoder, Heads.load(reader_version.heads_file()), _cues(reader_version.installed()), reader_version.installed()
    )


@lru_cache(1)
def _cues(version: str) -> Cues:
    return Cues(reader_version.places())


_LOADING = threading.Lock()
shared_encoder = cache(Encoder)
