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


@dataclass(frozen=True)
class _Trials:
    """Each unresolved slot, tried as each person whom its spelling may mean. The arrays are (trials,)."""

    slot: np.ndarray
    candidate: np.ndarray
    needed: np.ndarray  # the face agreement that these two names need
    agreement: np.ndarray  # the face agreement that was found

    @classmethod
    def of(cls, problem: Problem, sweeps: Sweeps, face_counts: np.ndarray, workers: Workers) -> "_Trials":
        source, target, needed = _candidates(problem, face_counts, workers)
        per_slot = np.bincount(source, minlength=len(problem.people))[problem.person] * ~problem.fixed
        slot = np.arange(len(problem.person)).repeat(per_slot)
        pair = ranges(np.searchsorted(source, problem.person), per_slot)
        return cls(slot, target[pair], needed[pair], _agreement(problem, sweeps, slot, target[pair]))

    def total_of_slot(self, values: np.ndarray) -> np.ndarray:
        """Return, for each trial, the sum of `values` over all trials of the same slot."""
        return np.bincount(self.slot, values)[self.slot]


def resolve(problem: Problem, sweeps: Sweeps, workers: Workers) -> Resolution:
    g, written, naming = problem.graph, problem.person, sweeps.naming
    face_counts = np.bincount(written[g.slot], naming.posterior, len(problem.people))
    has_own_face = g.per_slot(naming.posterior * (naming.evidence > AGREEMENT)) > 0.8
    trials = _Trials.of(problem, sweeps, face_counts, workers)

    is_in_photo = g.has_slot_for(written, g.slot_photo[trials.slot], trials.candidate)
    # After an editor has split a person, the faces that stayed must not follow those that were moved.
    stayed_in_a_split = has_own_face[trials.slot] & problem.people["split"].to_numpy()[trials.candidate]
    fits = (trials.agreement > trials.needed) & ~is_in_photo & ~stayed_in_a_split
    is_someone_else = _mostly_someone_else(problem, naming.posterior, trials, fits)
    won = fits & _clear_winners(trials, face_counts, ~is_someone_else[trials.candidate])
    person = written.copy()
    person[trials.slot[won]] = trials.candidate[won]

    usual = _usual(written[trials.slot[won]], trials.candidate[won], len(problem.people))
    whole = _full_names(problem, is_someone_else & (usual >= 0))[written] & ~problem.fixed
    person = np.where(whole, usual[written], person)

    # Where no face agreed, "Weller" is still most likely the archive's usual Weller. That is so unless the slot's face
    # matches those of other such slots, who are then someone else.
    is_unresolved = (person == written) & ~problem.fixed & ~has_own_face
    model = np.where(is_unresolved & (usual[written] >= 0), usual[written], person)
    has_fuller_mention = np.isin(np.arange(len(written)), trials.slot[is_in_photo])
    return Resolution(person, model, (has_fuller_mention & is_unresolved) | _repeats(problem, model), whole)


def _mostly_someone_else(problem: Problem, posterior: np.ndarray, trials: _Trials, fits: np.ndarray) -> np.ndarray:
    """Flag the people whose slots more often fit another person than clearly do not. Poor faces do not count."""
    g, people = problem.graph, len(problem.people)
    fitting = np.bincount(problem.person[np.unique(trials.slot[fits])], minlength=people)
    may_fit = np.isin(np.arange(len(problem.person)), trials.slot[trials.agreement > -AGREEMENT])
    has_clear_face = g.per_slot(posterior * (problem.layout.quality[g.face] > CLEAR_FACE)) > 0.5
    return fitting > np.bincount(problem.person, has_clear_face & ~may_fit, people)


def _clear_winners(trials: _Trials, face_counts: np.ndarray, is_eligible: np.ndarray) -> np.ndarray:
    """Flag the trials whose candidate is clearly likelier than the slot's other candidates."""
    odds = np.exp(trials.agreement) * face_counts[trials.candidate] * is_eligible
    # Between two people who both match beyond doubt, as twins do, the difference is noise.
    matches = (trials.agreement > 2 * AGREEMENT) & is_eligible
    has_rival = trials.total_of_slot(matches) > matches
    return ~has_rival & (odds > CLEAR_SHARE * trials.total_of_slot(odds))


def _full_names(problem: Problem, among: np.ndarray) -> np.ndarray:
    """Of the flagged people, keep those whose name has more than one word."""
    is_full = among.copy()
    is_full[among] = [len(untitled(name)) > 1 for name in problem.people["person"].filter(among).to_pylist()]
    return is_full


def _candidates(
    problem: Problem, face_counts: np.ndarray, workers: Workers
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (sorted people, a more often mentioned person whom each could be, the face agreement needed to join them).

    A person is compared under all their spellings, so that a rename or a merge loses no candidate.
    """
    spellings = Spellings.of(problem.spellings["spelling"], problem.spellings["number"].to_numpy(), workers)
    keys, is_first_name, is_full = keys_of(spellings, workers)
    rank = _rank_by_fame(problem, is_full, workers)
    listed, place, _ = keys[face_counts[keys.person] > 0.3].by_key(rank)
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
