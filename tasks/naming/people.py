"""Deciding which spellings are one person. The names must be compatible, and the faces must agree.

A full name is joined to another in all its photos. A bare surname may mean several people, so it is resolved mention by
mention.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from gmsl.naming.graph import first_best, ranges
from gmsl.naming.shards import cuts, joined
from gmsl.naming.sweeps import Sweeps
from storage.ids import words
from tasks.naming.problem import Problem
from tasks.naming.similar_names import CANDIDATES, Spellings, keys_of, similar_pairs
from tasks.spelling import may_be, related, shortens, untitled
from tasks.workers import Workers

AGREEMENT = 2.0  # log likelihood ratio at which a photo's faces agree with a person
CLEAR_AGREEMENT = 5.0  # the same, where the names are only related
CLEAR_SHARE = 0.8  # of the odds among a mention's candidates: relatives share a surname, and look alike
CLEAR_FACE = 0.6  # the quality from which a face would be expected to agree


@dataclass(frozen=True)
class Resolution:
    """Who each mention is. The arrays are (slots,)."""

    person: np.ndarray  # who the mention is
    model: np.ndarray  # whose faces it is compared with. Where no face agreed, that is its spelling's usual person
    repeat: np.ndarray  # true where the photo has a fuller mention of the same person
    whole: np.ndarray  # true where the spelling means that person in every photo, also in those without faces

    @classmethod
    def as_written(cls, problem: Problem) -> "Resolution":
        none = np.zeros(len(problem.person), bool)
        return cls(problem.person, problem.person, none, none)


def resolve(problem: Problem, sweeps: Sweeps, workers: Workers) -> Resolution:
    g, person, naming = problem.graph, problem.person, sweeps.naming
    people = len(problem.people)
    support = np.bincount(person[g.slot], naming.posterior, people)
    source, target, needed = _candidates(problem, support, workers)
    # Each unresolved slot is tried against each candidate for its spelling, the most mentioned first.
    tries = np.bincount(source, minlength=people)[person] * ~problem.fixed
    slot = np.arange(len(person)).repeat(tries)
    pair = ranges(np.searchsorted(source, person), tries)
    candidate = target[pair]
    present = g.has_slot_for(person, g.slot_photo[slot], candidate)
    agreement = _agreement(problem, sweeps, slot, candidate)
    own_face = g.per_slot(naming.posterior * (naming.evidence > AGREEMENT)) > 0.8
    # After an editor has split a person, the faces that stayed must not follow those that were moved.
    left_behind = own_face[slot] & problem.people["split"].to_numpy()[candidate]
    fits = (agreement > needed[pair]) & ~present & ~left_behind
    # No spelling is linked to one whose own faces mostly prove to be someone else's. Faces of low quality do not count
    # in this.
    leaving = np.bincount(person[np.unique(slot[fits])], minlength=people)
    may_agree = np.isin(np.arange(len(person)), slot[agreement > -AGREEMENT])
    has_clear_face = g.per_slot(naming.posterior * (problem.layout.quality[g.face] > CLEAR_FACE)) > 0.5
    stays = leaving <= np.bincount(person, has_clear_face & ~may_agree, people)
    odds = np.exp(agreement) * support[candidate] * stays[candidate]
    # Between two people who both match beyond doubt, as twins do, the difference is noise.
    matches = (agreement > 2 * AGREEMENT) & stays[candidate]
    rivalled = np.bincount(slot, matches)[slot] > matches
    agreed = np.flatnonzero(fits & ~rivalled & (odds > CLEAR_SHARE * np.bincount(slot, odds)[slot]))
    linked = person.copy()
    linked[slot[agreed]] = candidate[agreed]
    # Where no face agreed, "Weller" is still most likely the archive's usual Weller, and not some other face.
    # That is so unless the slot's face matches those of other such slots, who are then someone else.
    usual = _usual(person[slot[agreed]], candidate[agreed], people)
    goes_whole = ~stays & (usual >= 0)
    goes_whole[goes_whole] = [
        len(untitled(name)) > 1 for name in problem.people["person"].filter(goes_whole).to_pylist()
    ]
    whole = goes_whole[person] & ~problem.fixed
    linked = np.where(whole, usual[person], linked)
    open_ = (linked == person) & ~problem.fixed
    model = np.where(open_ & (usual[person] >= 0) & ~own_face, usual[person], linked)
    repeat = np.zeros(len(person), bool)
    repeat[slot[present]] = True
    return Resolution(linked, model, (repeat & open_ & ~own_face) | _repeats(problem, model), whole)


def _candidates(problem: Problem, support: np.ndarray, workers: Workers) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (sorted people, a more often mentioned person whom each could be, the face agreement needed to join them).

    A person is compared under all their spellings, so that a rename or a merge loses no candidate.
    """
    spellings = Spellings.of(problem.spellings["spelling"], problem.spellings["number"].to_numpy(), workers)
    keys, is_first_name, is_full = keys_of(spellings, workers)
    rank = _rank_by_fame(problem, is_full, workers)
    listed, place, _ = keys[support[keys.person] > 0.3].by_key(rank)
    merged_only_by_editors = problem.people["edited"].to_numpy() & is_full
    seeking = keys[~is_first_name & ~merged_only_by_editors[keys.person]]
    source, target, needed = similar_pairs(
        spellings, seeking, listed[place < CANDIDATES], rank, _agreement_needed, workers
    )

    kept = np.flatnonzero(~np.isin(source * len(rank) + target, problem.apart @ (len(rank), 1)))
    kept = kept[np.arange(len(kept)) - np.searchsorted(source[kept], source[kept]) < CANDIDATES]
    # Two full names that merely look alike and share a caption are two people, as Paul and Paula are.
    photos = sparse.csr_array(
        (np.ones(len(problem.person), np.float32), (problem.person, problem.graph.slot_photo)),
        (len(rank), len(problem.graph.slots)),
    )
    together = kept[(photos[source[kept]] * photos[target[kept]]).sum(1) > 0]
    names_of = spellings.reader()
    kept = np.setdiff1d(kept, [n for n in together if not _one_shortens(names_of(source[n]), names_of(target[n]))])
    return source[kept], target[kept], needed[kept]


def _rank_by_fame(problem: Problem, is_full: np.ndarray, workers: Workers) -> np.ndarray:
    """Rank the people by how often they are mentioned. Joined spellings take the id of the first in this order.

    Only captions and decisions count, so the order does not depend on earlier runs.
    """
    edited, kept = (problem.people[column].to_numpy() for column in ("edited", "id_is_kept"))
    blocks = cuts(np.arange(len(edited)), len(edited), workers.shard_size // 8)
    titled = (
        joined(workers.map(_have_titles, (problem.people["person"][rows].to_pylist() for rows in blocks))) & ~edited
    )
    # An editor's person keeps their id against a spelling that is only somewhat more common.
    mentions = np.bincount(problem.person, minlength=len(edited)) * np.where(edited, 3, 1)
    return np.argsort(np.lexsort((-mentions, titled, ~kept, ~is_full))).astype(np.int32)


def _have_titles(names: list[str]) -> np.ndarray:
    return np.array([len(untitled(name)) < len(words(name)) for name in names], bool)


def _agreement_needed(own: list[tuple[str, ...]], others: list[tuple[str, ...]]) -> float:
    """Return the face agreement that is needed to join two people with these names, or 0 if the names rule it out."""
    if any(may_be(a, b) for a, b in product(own, others)):
        return AGREEMENT
    return CLEAR_AGREEMENT * any(len(b) > 1 and related(a, b) for a, b in product(own, others))


def _one_shortens(own: list[tuple[str, ...]], others: list[tuple[str, ...]]) -> bool:
    return any(shortens(*sorted((a, b), key=len)) or "".join(a) == "".join(b) for a, b in product(own, others))


def _agreement(problem: Problem, sweeps: Sweeps, slot: np.ndarray, candidate: np.ndarray) -> np.ndarray:
    """Return, for each slot, the strongest evidence that one of its possible faces is the candidate."""
    g, naming = problem.graph, sweeps.naming
    counts = g.faces[g.slot_photo[slot]]
    trial = np.arange(len(slot)).repeat(counts)
    face = ranges(g.first_face[g.slot_photo[slot]], counts)
    # A face that clearly belongs to another name in the photo is no evidence for this one.
    plain = naming.posterior * (naming.evidence > AGREEMENT)
    edge = g.edge(face, slot[trial])
    held = g.per_face(plain)[face] - plain[edge] > 0.9
    evidence = np.where(held | (naming.settled[edge] < 0), -np.inf, sweeps.probe(face, candidate[trial]))
    return evidence[first_best(trial, evidence)] - np.log(counts)


def _usual(spelling: np.ndarray, person: np.ndarray, people: int) -> np.ndarray:
    """Return, for each spelling, the person whom most of its agreeing faces belong to, or -1."""
    pairs, votes = np.unique(spelling.astype(int) * people + person, return_counts=True)
    top = first_best(pairs // people, votes)
    top = top[votes[top] > 0.6 * np.bincount(spelling, minlength=people)[pairs[top] // people]]
    usual = np.full(people, -1, np.int32)
    usual[pairs[top] // people] = pairs[top] % people
    return usual


def _repeats(problem: Problem, model: np.ndarray) -> np.ndarray:
    """Flag all but one of a photo's slots for the same person.

    A slot that an editor fixed is kept, or else one with the person's own spelling.
    """
    pinned = np.isin(np.arange(len(model)), problem.pins[:, 1])
    key = problem.graph.slot_photo.astype(int) * len(problem.people) + model
    order = np.lexsort((model != problem.person, ~pinned, key))
    repeat = np.zeros(len(model), bool)
    repeat[order[1:]] = np.diff(key[order]) == 0
    return repeat & ~pinned
