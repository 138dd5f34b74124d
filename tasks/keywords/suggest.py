"""Suggesting keywords with TagProp."""

from collections import Counter

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit
from sklearn.preprocessing import MultiLabelBinarizer

import gmsl
from storage.archive import Archive
from storage.archive.vectors import read_vectors
from storage.subjects import keywords as stored
from tasks.keywords import descriptors, scenes

ENOUGH_PHOTOS = 20
MAX_PHOTOS, MAX_KEYWORDS = 20_000, 1_000  # the most that TagProp learns from
SUGGESTIONS = 5


def shortage(archive: Archive) -> str | None:
    count = stored.count_keyworded(archive)
    if count >= ENOUGH_PHOTOS:
        return None
    return (
        f"Too few photos have keywords to learn from: {count}, and it takes {ENOUGH_PHOTOS}. "
        "Give more in a manifest's keywords column, or in the files."
    )


def suggest(archive: Archive) -> None:
    known = stored.described(archive, keyworded=True, limit=MAX_PHOTOS)
    wanted = stored.described(archive, keyworded=False)["photo_id"]
    if len(known) < 2:
        return
    sizes = descriptors.sizes(scenes.vocabulary(archive))
    x = np.empty((len(known), sum(sizes)), np.float32)
    for rows, vectors in read_vectors(archive, "scenes", known["photo_id"]):
        x[rows] = vectors
    words, y = _word_matrix(known["keywords"].to_pylist())
    model = gmsl.TagProp(descriptor_sizes=sizes).fit(x, y)
    # TagProp takes presence and absence as equally likely. A confidence must allow for how rare the word is.
    rarity = logit((y.sum(0) + 0.5) / (len(y) + 1))
    found = []
    for rows, vectors in read_vectors(archive, "scenes", wanted):
        chances = model.predict_proba(vectors)
        top = np.argsort(-chances, kind="stable")[:, :SUGGESTIONS]
        confidence = expit(logit(np.take_along_axis(chances, top, 1).clip(1e-6, 1 - 1e-6)) + rarity[top])
        photo_ids = wanted.take(rows.repeat(top.shape[1]))
        found.append(
            pa.table({"photo_id": photo_ids, "keyword": words[top].ravel(), "confidence": confidence.ravel().round(4)})
        )
    stored.replace_suggestions(archive, found)


def _word_matrix(keywords: list[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the commonest keywords, each in its commonest letter case, and a matrix of which photo has which."""
    spellings = Counter(word for words in keywords for word in words)
    usual = {word.casefold(): word for word, _ in reversed(spellings.most_common())}
    folded = [{usual[word.casefold()] for word in words} for words in keywords]
    kept = {word for word, _ in Counter(w for words in folded for w in sorted(words)).most_common(MAX_KEYWORDS)}
    binarizer = MultiLabelBinarizer(classes=sorted(kept))
    return np.array(sorted(kept)), binarizer.fit_transform([words & kept for words in folded]).astype(bool)
