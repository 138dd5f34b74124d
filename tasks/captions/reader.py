"""The spaCy pipeline that reads captions."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from tasks import models
from tasks.captions.boilerplate import sentences, split_caption
from tasks.captions.capitals import recase
from tasks.captions.lexicon import plain
from tasks.captions.names import find_names
from tasks.captions.people import Named, gather
from tasks.captions.pictured import estimate_pictured
from tasks.captions.places import read_places


@dataclass(frozen=True)
class Caption:
    text: str
    shown: Sequence[str] = ()  # names that the photo's metadata or manifest gives
    photographer: str | None = None


@dataclass(frozen=True)
class Reading:
    people: list[Named]
    credit: str | None


class _Known:
    def __init__(self, *sets: frozenset[str]) -> None:
        self._sets = sets

    def __contains__(self, spelling: object) -> bool:
        return any(spelling in names for names in self._sets)


@Language.component("cutline_names")
def _names(doc: Doc) -> Doc:
    doc.user_data["people"] = gather(doc.user_data["body"], find_names(doc, doc.user_data["known"]))
    return doc


@Language.component("cutline_photographer")
def _photographer(doc: Doc) -> Doc:
    """Drop the photographer where the name stands as a credit, in a style that no rule knows."""
    text, photographer = doc.text, plain(doc.user_data["photographer"] or "")

    def in_prose(start: int, end: int) -> bool:
        opening, close = next(span for span in sentences(text) if start < span[1])
        signed = text.endswith((" by ", "(", "- "), 0, start) and close - end < 3
        return not signed and (not opening or any(t.tag_[:2] == "VB" for t in doc if opening <= t.idx < close))

    doc.user_data["people"] = [
        person
        for person in doc.user_data["people"]
        if plain(person.name) not in photographer or any(in_prose(*where) for where in person.extents)
    ]
    return doc


@Language.component("cutline_places")
def _places(doc: Doc) -> Doc:
    read_places(doc, doc.user_data["people"])
    return doc


@Language.component("cutline_pictured")
def _pictured(doc: Doc) -> Doc:
    estimate_pictured(doc.text, doc.user_data["people"])
    return doc


@cache
def _pipeline() -> tuple[Language, frozenset[str]]:
    """The pipeline, and the language's ordinary words."""
    nlp = spacy.load(models.english_model(), exclude=["parser", "senter", "attribute_ruler"])
    index = nlp.remove_pipe("lemmatizer")[1].lookups.get_table("lemma_index")  # type: ignore[attr-defined]
    for component in ("names", "photographer", "places", "pictured"):
        nlp.add_pipe(f"cutline_{component}")
    return nlp, frozenset(nlp.Defaults.stop_words).union(*index.values())


_ONE_READER = threading.Lock()  # a pipeline's vocabulary is not safe to share between threads


def read_captions(captions: Iterable[Caption], known: frozenset[str] = frozenset()) -> list[Reading]:
    """`known` holds people's full names and surnames, as `lexicon.plain` spells them."""
    captions = list(captions)
    if not captions:
        return []

    def docs() -> Iterator[Doc]:
        for caption in captions:
            body, credit = split_caption(caption.text)
            doc = nlp.make_doc(recase(body, common))
            doc.user_data.update(body=body, credit=credit, photographer=caption.photographer)
            doc.user_data["known"] = _Known(known, frozenset(map(plain, caption.shown)))
            yield doc

    with _ONE_READER:
        nlp, common = _pipeline()
        with nlp.memory_zone():  # or the vocabulary would keep every word that it has seen
            return [
                Reading(doc.user_data["people"], doc.user_data["credit"]) for doc in nlp.pipe(docs(), batch_size=16)
            ]
