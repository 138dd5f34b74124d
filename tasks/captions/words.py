"""Splitting a caption into spaCy tokens. spaCy's own tokenizer knows only one language, and takes minutes on a long run
of brackets.
"""

import re

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab

# Words end at spaces, punctuation and ideographs, but not at a hyphen. A mark that is repeated is one word.
_LETTERS = r"[^\s!-/:-@\[-`{-~¡-©«-´¶-¹»-¿×÷\u2000-\u9fff]+"
_WORD = re.compile(rf"{_LETTERS}(?:-{_LETTERS})*|(\S)\1*")
# A full stop after a short capitalised word belongs to an abbreviation.
_SENTENCE_END = re.compile(r"(?:\b[a-zß-ÿ]\w{1,3}|\w{5}|[\d)])[\"”’]?[.!?][\"”’)]? (?=[\"“(]?[^\W\d_a-z])")


def split(text: str) -> Doc:
    """Each document gets a vocabulary of its own, so that no vocabulary grows and threads share nothing."""
    text = " ".join(text.split())
    words = list(_WORD.finditer(text))
    doc = Doc(Vocab(), [word[0] for word in words], [text.startswith(" ", word.end()) for word in words])
    doc.user_data["text"] = text  # `doc.text` would join the words again at each call
    doc.user_data["sentence"] = np.searchsorted(sentence_ends(text), [word.start() for word in words], side="right")
    return doc


def sentence_ends(text: str) -> list[int]:
    return [end.end() for end in _SENTENCE_END.finditer(text)]


def text_of(doc: Doc, start: int, end: int) -> str:
    start = max(start, 0)
    end = min(end, len(doc))
    return doc.user_data["text"][doc[start].idx : doc[end - 1].idx + len(doc[end - 1])] if start < end else ""
