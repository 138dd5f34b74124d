"""The spaCy pipeline that reads captions."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import use_ops

from tasks import models
from tasks.captions.boilerplate import sentences, split_caption
from tasks.captions.capitals import recase
from tasks.captions.entities import mark_entities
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
    data = doc.user_data
    data["people"] = gather(data["body"], find_names(doc, data["text"], data["known"]))
    return doc


@Language.component("cutline_photographer")
def _photographer(doc: Doc) -> Doc:
    """Drop the photographer where the name stands as a credit, in a style that no rule knows."""
    text, photographer = doc.user_data["text"], plain(doc.user_data["photographer"] or "")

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
    read_places(doc, doc.user_data["text"], doc.user_data["people"])
    return doc


@Language.component("cutline_pictured")
def _pictured(doc: Doc) -> Doc:
    estimate_pictured(doc.user_data["text"], doc.user_data["people"])
    return doc


@cache
def _pipeline() -> tuple[Language, frozenset[str]]:
    """The pipeline, and the language's ordinary words."""
    with use_ops("numpy", use_blis=False):  # NumPy's matrix products take a quarter of the time of spaCy's own
        nlp = spacy.load(models.english_model(), exclude=["parser", "senter", "attribute_ruler"], disable=["ner"])
    index = nlp.remove_pipe("lemmatizer")[1].lookups.get_table("lemma_index")  # type: ignore[attr-defined]
    for component in ("names", "photographer", "places", "pictured"):
        nlp.add_pipe(f"cutline_{component}")
    return nlp, frozenset(nlp.Defaults.stop_words).union(*index.values())


_ONE_READER = threading.Lock()  # a pipeline's vocabulary is not safe to share between threads


def read_captions(captions: Iterable[Caption], known: frozenset[str] = frozenset()) -> list[Reading]:
    """`known` holds people's full names and surnames, as `lexicon.plain` spells them."""
    readings = []
    for some in minibatch(captions, 32):
        with _ONE_READER:
            nlp, common = _pipeline()
            with nlp.memory_zone():  # or the vocabulary would keep every word that it has seen
                docs = [_prepared(nlp, common, caption, known) for caption in some]
                mark_entities(nlp.get_pipe("ner"), docs)
                readings += [Reading(doc.user_data["people"], doc.user_data["credit"]) for doc in nlp.pipe(docs)]
    return readings


def _prepared(nlp: Language, common: frozenset[str], caption: Caption, known: frozenset[str]) -> Doc:
    body, credit = split_caption(caption.text)
    doc = nlp.make_doc(text := recase(body, common))
    # `doc.text` joins the tokens again at each call, so the components take the text from here.
    doc.user_data.update(text=text, body=body, credit=credit, photographer=caption.photographer)
    doc.user_data["known"] = _Known(known, frozenset(map(plain, caption.shown)))
    return doc
