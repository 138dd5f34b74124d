"""Finding the pairs of people whose names may be one person's, without comparing every name with every other.

Two names are compared only if they share a blocking key, such as an initial with the start of a surname.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa

from gmsl.naming.graph import ranges
from gmsl.naming.shards import cuts, joined
from tasks.spelling import are_plainly_unrelated, two_word_table, untitled
from tasks.workers import Workers

CANDIDATES = 12  # the most people who are listed under one key, and who are tried for one spelling

Name = tuple[str, ...]  # its words, without titles
Judge = Callable[[list[Name], list[Name]], float]  # scores two people's names, with 0 if they cannot be one person's


@dataclass(frozen=True)
class Spellings:
    """Every person's names, as plain arrays, so that workers can share them."""

    text: np.ndarray  # in UTF-8, with each name's words as `untitled` gives them
    offsets: np.ndarray  # (names + 1,) in the text
    first: np.ndarray  # (people + 1,) where each person's names begin in the offsets
    two_words: np.ndarray  # each person's row of a `two_word_table`, which is empty if they have several spellings

    @classmethod
    def of(cls, spellings: pa.ChunkedArray, person: np.ndarray, workers: Workers) -> "Spellings":
        """`person` is sorted, and says whose each spelling is."""
        blocks = cuts(np.arange(len(person)), len(person), workers.shard_size // 4)
        shards = (spellings[rows].to_pylist() for rows in blocks)
        text, lengths, two_words = joined(workers.map(_normalised, shards))
        first = np.searchsorted(person, np.arange(person.max(initial=-1) + 2))
        two_words = two_words[first[:-1]]
        two_words[np.diff(first) > 1] = b""
        return cls(text, np.r_[0, np.cumsum(lengths)], first, two_words)

    def reader(self) -> Callable[[int], list[Name]]:
        """Return a function from a person to their names."""
        text, offsets, first = self.text[:].data, self.offsets[:].data, self.first[:].data

        @cache
        def names_of(person: int) -> list[Name]:
            bounds = pairwise(offsets[first[person] : first[person + 1] + 1])
            return [tuple(str(text[start:end], "utf-8").split()) for start, end in bounds if end > start]

        return names_of


def _normalised(spellings: list[str]) -> tuple[np.ndarray, ...]:
    names = [untitled(spelling) for spelling in spellings]
    encoded = [" ".join(name).encode() for name in names]
    return np.frombuffer(b"".join(encoded), np.uint8), np.array(list(map(len, encoded)), int), two_word_table(names)


@dataclass(frozen=True)
class Keys:
    """Blocking keys. The arrays are (n,): a person, and the hash of one of their keys."""

    person: np.ndarray
    key: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Keys":
        return Keys(self.person[rows], self.key[rows])

    def by_key(self, rank: np.ndarray) -> tuple["Keys", np.ndarray, np.ndarray]:
        """Sort by key and then by people's `rank`.

        Also return each row's position under its key, and how many rows share that key.
        """
        ordered = self[np.lexsort((rank[self.person], self.key))]
        first, last = (np.searchsorted(ordered.key, ordered.key, side) for side in ("left", "right"))
        return ordered, np.arange(len(first)) - first, last - first


def keys_of(spellings: Spellings, workers: Workers) -> tuple[Keys, np.ndarray, np.ndarray]:
    """Return everyone's keys, whether each key is only a first name, and which people have a full name."""
    people = len(spellings.first) - 1
    blocks = cuts(np.arange(people), people, workers.shard_size // 8)
    person, key, is_first_name, is_full = joined(workers.map(_keys, blocks, spellings))
    return Keys(person, key), is_first_name, is_full


def _keys(people: slice, spellings: Spellings) -> tuple[np.ndarray, ...]:
    names_of, rows, is_full = spellings.reader(), [], []
    for person in range(people.start, people.stop):
        names = names_of(person)
        keys = dict.fromkeys((key for name in names for key in _blocking_keys(name)), False)
        keys |= {name[0]: True for name in names if name[0] not in keys}
        rows += [(person, _hashed(key), is_first_name) for key, is_first_name in keys.items()]
        is_full.append(any(len(name) > 1 for name in names))
    person_of, key_of, first_names = np.array(rows, np.int64).reshape(-1, 3).T
    return person_of.astype(np.int32), key_of.copy(), first_names > 0, np.array(is_full, bool)


def _blocking_keys(name: Name) -> list[str]:
    if len(name) == 1:
        return [name[0]]
    with_initial = [f"{name[0][0]} {word[:3]}" for word in name[1:]]
    neighbouring = [f"{first[0]} {second[:3]}" for first, second in pairwise(name)]
    return [*with_initial, *neighbouring, f"{name[0]} {name[-1][0]}", " ".join(sorted(name)), name[-1]]


def _hashed(key: str) -> int:
    """Hash a key. Python's own hash cannot be used, since it differs from process to process."""
    return zlib.crc32(key.encode()) << 31 ^ zlib.adler32(key.encode())


def similar_pairs(
    spellings: Spellings, seeking: Keys, listed: Keys, rank: np.ndarray, judge: Judge, workers: Workers
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pair each `seeking` person with those of an earlier `rank` who are `listed` under one of their keys, and add the
    judge's score.

    `seeking` is sorted by person, and `listed` by key. Pairs that the judge rules out are left out.
    """
    starts = np.flatnonzero(np.diff(seeking.person, prepend=-1))
    blocks = (seeking[rows] for rows in cuts(starts, len(seeking.person), workers.shard_size // 8))
    return joined(workers.map(_judged, blocks, spellings, listed, rank, judge))


def _judged(
    seeking: Keys, spellings: Spellings, listed: Keys, rank: np.ndarray, judge: Judge
) -> tuple[np.ndarray, ...]:
    first, last = (np.searchsorted(listed.key[:], seeking.key, side) for side in ("left", "right"))
    person = seeking.person.repeat(last - first)
    other = listed.person[ranges(first, last - first)]
    is_earlier, names_of = rank[other] < rank[person], spellings.reader()
    person, other = person[is_earlier], other[is_earlier]
    is_tried = ~are_plainly_unrelated(spellings.two_words[person], spellings.two_words[other])
    pairs = dict.fromkeys(zip(person[is_tried].tolist(), other[is_tried].tolist(), strict=True))
    found = [(a, b, value) for a, b in pairs if (value := judge(names_of(a), names_of(b)))]
    person, other, values = np.array(found, float).reshape(-1, 3).T
    return person.astype(int), other.astype(int), values
