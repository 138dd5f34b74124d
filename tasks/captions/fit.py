"""Fitting the reader's heads to labelled captions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from spacy.tokens import Doc

from storage.ids import words
from tasks.captions.cues import Cue, Cues
from tasks.captions.heads import (
    ALONE,
    BEGINS,
    CLOSES,
    CONTINUES,
    OUTSIDE,
    SHARES,
    TAGS,
    Heads,
    genitive_features,
    link_features,
    may_be_genitive,
    person_features,
    possible_links,
    word_features,
)
from tasks.captions.labels import Label
from tasks.captions.people import CaptionPerson, Extent
from tasks.captions.reader import Encode
from tasks.captions.words import split

# How strongly each head is pulled towards its starting weights. Chosen by cross-validation, on the benchmark's
# captions.
REGULARISATION = {"extent": 25.0, "cue": 300.0, "listed": 300.0, "shown": 1000.0, "genitive": 100.0}
ABSENT_WEIGHT = 6  # few named people are absent, and to name one of them is the worse mistake
UNLABELLED = -1
Examples = Iterator[tuple[str, np.ndarray, int]]


def encoded(caption: str, encode: Encode) -> Doc:
    doc = split(caption)
    doc.tensor = encode([word.text for word in doc]).astype(np.float16)  # halves the memory
    return doc


def fit_heads(docs: Sequence[Doc], labels: Sequence[Sequence[Label]], cues: Cues, start: Heads | None) -> Heads:
    """Fit the heads. The vectors in `docs` are freed along the way.

    With a `start`, the weights move from it only as far as the labels require.
    """
    heads = start or _blank(docs)
    examples: dict[str, list[tuple[np.ndarray, int]]] = {name: [] for name in REGULARISATION}
    for doc, people in zip(docs, labels, strict=True):
        doc.tensor = heads.standardised(doc.tensor)
        for name, features, answer in _examples(doc, people, cues):
            examples[name].append((features, answer))
        doc.tensor = np.zeros((0, 0), np.float32)
    for name in REGULARISATION:
        if found := examples.pop(name):
            x, y = map(np.array, zip(*found, strict=True))
            zeros = np.zeros((x.shape[1], len(TAGS) if name == "extent" else 1))
            heads = replace(heads, **{name: _logistic(x, y, getattr(start, name) if start else zeros, name)})
    return heads


def _blank(docs: Sequence[Doc]) -> Heads:
    sample = np.vstack([doc.tensor for doc in docs[:: len(docs) // 300 + 1]]).astype(np.float32)
    return Heads(sample.mean(0), sample.std(0) + 1e-3, *[np.zeros(0)] * len(REGULARISATION))


def _logistic(x: np.ndarray, y: np.ndarray, start: np.ndarray, head: str) -> np.ndarray:
    """Fit a logistic regression that is regularised towards `start`. scikit-learn's can only be regularised towards
    zero.
    """
    binary = start.shape[1] == 1
    weight = np.where(y == 0, ABSENT_WEIGHT, 1) if head == "shown" else np.ones(len(y))

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        scores = x @ (start + change.reshape(start.shape)).astype(np.float32)
        chances = log_softmax(np.pad(scores, ((0, 0), (binary, 0))), axis=1)
        errors = (np.exp(chances) - np.eye(chances.shape[1])[y]) * weight[:, None]
        gradient = x.T @ errors[:, binary:].astype(np.float32)
        penalty = REGULARISATION[head] * change
        return penalty @ change / 2 - weight @ chances[np.arange(len(y)), y], gradient.ravel() + penalty

    change = minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options={"maxiter": 150}).x
    return (start + change.reshape(start.shape)).astype(np.float32)


def _examples(doc: Doc, labels: Sequence[Label], table: Cues) -> Examples:
    people, tags = _located(doc, labels)
    rng = np.random.default_rng(len(doc))
    beside_name = np.convolve(tags > OUTSIDE, np.ones(5))[2:-2] > 0 if len(doc) else tags
    for word, features, tag in zip(doc, word_features(doc), tags, strict=True):
        # Most words are obviously not names, so a sample of those is enough.
        plain = not word.text[0].isupper() and not beside_name[word.i]
        if tag != UNLABELLED and (not plain or rng.random() < 0.15):
            yield "extent", features.copy(), tag
    named = sorted(((extent, n) for n, (person, _) in enumerate(people) for extent in person.extents))
    names = [extent for extent, _ in named]
    links = list(possible_links(names, list(table(doc))))
    yield from _link_examples(doc, names, [people[n] for _, n in named], links)
    everyone = [person for person, _ in people]
    pointing = any(person.pointed_at for person in everyone)
    for n, (person, label) in enumerate(people):
        for extent in person.extents:
            if may_be_genitive(doc, extent):
                is_genitive = doc[extent.end - 1].text == label.name.split()[-1] + "s"
                yield "genitive", genitive_features(doc, extent), int(is_genitive)
        if label.pictured is not None:
            yield "shown", person_features(doc, everyone, n, pointing), int(label.pictured)


def _link_examples(
    doc: Doc, names: list[Extent], people: list[tuple[CaptionPerson, Label]], links: list[tuple[int, Cue]]
) -> Examples:
    """Labels give places, not the words that state them.

    So a person's cue is taken to be the nearest one that agrees with their label.
    """

    def distance(link: tuple[int, Cue]) -> tuple[bool, int]:
        n, cue = link
        return cue.kind == "list", max(cue.start - names[n].end, names[n].start - cue.end + 2)

    taken = set()
    for n, cue in sorted(links, key=distance):
        (person, label), near = people[n], distance((n, cue))[1] <= 2
        place = label.place if label.place_in_row is None else label.place_in_row
        if cue.kind == "absent":
            agrees = label.pictured is False
        elif cue.place is None or (cue.row is not None and label.row is None and place is None):
            if label.row is None and label.pictured and (near or cue.kind == "list"):
                continue  # "top left" has no place, so the label cannot say whose it is
            agrees = cue.row is not None and (cue.row, None) == (label.row, place)
        elif label.row not in (None, cue.row):
            agrees = False
        elif cue.kind == "list":
            agrees = place is not None and place * cue.place > 0
        else:
            agrees = place == cue.place
        theirs = agrees and not person.pointed_at and cue not in taken
        if theirs and cue.kind != "absent":
            person.pointed_at = True
            taken |= {cue} if cue.kind == "one" else set()
        yield "listed" if cue.kind == "list" else "cue", link_features(doc, names, n, cue), int(theirs)


def _located(doc: Doc, labels: Sequence[Label]) -> tuple[list[tuple[CaptionPerson, Label]], np.ndarray]:
    """Return where each person is named, in the order of first mention, and each word's tag."""
    tags = np.full(len(doc), OUTSIDE)
    people = [(CaptionPerson(label.name), label) for label in sorted(labels, key=lambda label: -len(label.name))]

    def occurrences(text: str) -> Iterator[Extent]:
        """Find where a name occurs in the caption, also with the s of a German genitive."""
        for match in re.finditer(re.escape(text) + r"(?:s(?= (?-i:[A-ZÄÖÜ])))?", doc.user_data["text"], re.IGNORECASE):
            span = doc.char_span(*match.span())
            if span and not (match[0].islower() and not text.islower()) and (tags[span.start : span.end] <= 0).all():
                yield Extent(span.start, span.end)

    def mark(person: CaptionPerson, extent: Extent) -> None:
        person.extents.append(extent)
        tags[extent.start : extent.end] = CONTINUES
        tags[[extent.start, extent.end - 1]] = (BEGINS, CLOSES) if extent.end - extent.start > 1 else ALONE

    for person, _ in people:
        for extent in occurrences(person.name):
            mark(person, extent)
    for person, _ in people:
        parts = person.name.split()
        # The caption may have only the first name ("Ann and Tom Weller"), or use the surname later on.
        for part in parts if len(parts) > 1 else []:
            for extent in occurrences(part) if len("".join(words(part))) > 2 else ():
                in_longer_name = any(word.text[0].isupper() for word in doc[extent.end : extent.end + 1])
                if in_longer_name or (person.extents and part != parts[-1]):
                    tags[extent.start : extent.end] = UNLABELLED
                else:
                    mark(person, extent)
                    if len(person.extents) == 1 and part == parts[0]:
                        tags[extent.start] = SHARES
    for person, _ in people:
        person.extents.sort()
    return sorted((pair for pair in people if pair[0].extents), key=lambda pair: pair[0].extents[0]), tags
