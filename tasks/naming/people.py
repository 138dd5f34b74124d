"""Which spellings are one person. The names must allow it, and the faces must agree.

A full name is joined as a whole. A bare surname may mean several people, and is settled mention by mention.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from scipy import sparse

from gmsl.naming.graph import first_best, ranges
from gmsl.naming.sweeps import Naming
from storage.ids import words
from tasks.naming.problem import Problem
from tasks.spelling import may_be, related, shortens, untitled

AGREEMENT = 2.0  # log likelihood ratio at which a photo's faces agree with a person
CLEAR_AGREEMENT = 5.0  # the same, where the names are only related
CLEAR_SHARE = 0.8  # of the odds among a mention's candidates: relatives share a surname, and look alike
CLEAR_FACE = 0.6  # the quality from which a face would be expected to agree
CANDIDATES = 12  # people tried for a spelling, the best known first


@dataclass(frozen=True)
class Resolution:
    """(slots,) each."""

    person: np.ndarray  # who the mention is
    model: np.ndarray  # whose faces it is compared with: also its spelling's usual person, where no face agreed
    repeat: np.ndarray  # true where the photo has a fuller mention of the same person
    whole: np.ndarray  # true where the spelling means that person in every photo, also in those without faces

    @classmethod
    def as_written(cls, problem: Problem) -> "Resolution":
        none = np.zeros(len(problem.person), bool)
        return cls(problem.person, problem.person, none, none)


def resolve(problem: Problem, naming: Naming) -> Resolution:
    g, person = problem.graph, problem.person
    people = len(problem.people)
    support = np.bincount(person[g.slot], naming.posterior, people)
    source, target, needed = _candidates(problem, support)
    # Each open slot, against each candidate for its spelling, the best known first.
    tries = np.bincount(source, minlength=people)[person] * ~problem.fixed
    slot = np.arange(len(person)).repeat(tries)
    pair = ranges(np.searchsorted(source, person), tries)
    candidate = target[pair]
    present = np.isin(g.slot_photo[slot] * people + candidate, g.slot_photo * people + person)
    agreement = _agreement(problem, naming, slot, candidate)
    own_face = g.per_slot(naming.posterior * (naming.evidence > AGREEMENT)) > 0.8
    # The faces that an editor left behind in a split do not follow those that went.
    left_behind = own_face[slot] & problem.people["split"].to_numpy()[candidate]
    fits = (agreement > needed[pair]) & ~present & ~left_behind
    # A spelling whose faces mostly prove to be someone else's is no one to be linked to. Unclear faces have no vote.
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
    is_full = np.array([len(untitled(name)) > 1 for name in problem.people["person"].to_pylist()], bool)
    whole = (is_full & ~stays & (usual >= 0))[person] & ~problem.fixed
    linked = np.where(whole, usual[person], linked)
    open_ = (linked == person) & ~problem.fixed
    model = np.where(open_ & (usual[person] >= 0) & ~own_face, usual[person], linked)
    repeat = np.zeros(len(person), bool)
    repeat[slot[present]] = True
    return Resolution(linked, model, (repeat & open_ & ~own_face) | _repeats(problem, model), whole)


def blocking_keys(name: tuple[str, ...]) -> list[str]:
    """Two names are compared only if they share a key, so that the work does not grow with the square of the names."""
    if len(name) == 1:
        return [name[0]]
    neighbouring = [f"{first[0]} {second[:3]}" for first, second in pairwise(name)]
    with_initial = [f"{name[0][0]} {word[:3]}" for word in name[1:]]
    return list(
        dict.fromkeys([*with_initial, *neighbouring, f"{name[0]} {name[-1][0]}", " ".join(sorted(name)), name[-1]])
    )


def _candidates(problem: Problem, support: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sorted people, each with a better-known one whom they could be, and the agreement of faces that it takes.

    A person is compared by every spelling that they have, so that a rename or a merge loses them none.
    """
    names = [list(filter(None, map(untitled, own))) for own in problem.people["spellings"].to_pylist()]
    edited, apart = problem.people["edited"].to_numpy(), set(map(tuple, problem.apart.tolist()))
    better_known: dict[str, list[int]] = defaultdict(list)
    pairs = []
    for n in _best_known_first(problem, names):
        keys = [key for name in names[n] for key in blocking_keys(name)]
        if not (edited[n] and any(len(name) > 1 for name in names[n])):  # those are merged only by an editor
            others = dict.fromkeys(other for key in keys for other in better_known[key] if (n, other) not in apart)
            needs = ((n, other, _agreement_needed(names[n], names[other])) for other in others)
            pairs += [pair for pair in needs if pair[2]][:CANDIDATES]
        for key in {*keys, *(name[0] for name in names[n])} if support[n] > 0.3 else ():
            if len(better_known[key]) < CANDIDATES:
                better_known[key].append(n)
    rows = np.array(sorted(pairs, key=lambda pair: pair[0])).reshape(-1, 3)
    source, target = rows[:, :2].T.astype(int)
    # Two full names that merely look alike and share a caption are two people, as Paul and Paula are.
    alike = np.array([not _one_shortens(names[a], names[b]) for a, b in zip(source, target, strict=True)], bool)
    photos = sparse.csr_array(
        (np.ones(len(problem.person)), (problem.person, problem.graph.slot_photo)),
        (len(names), len(problem.graph.slots)),
    )
    kept = np.ones(len(source), bool)
    kept[alike] = (photos[source[alike]] * photos[target[alike]]).sum(1) == 0
    return source[kept], target[kept], rows[kept, 2]


def _best_known_first(problem: Problem, names: list[list[tuple[str, ...]]]) -> list[int]:
    """A person gets the id of their first spelling. Only captions and decisions count, never an earlier run."""
    edited, kept = (problem.people[column].to_numpy() for column in ("edited", "id_is_kept"))
    shown = problem.people["person"].to_pylist()
    full = np.array([any(len(name) > 1 for name in own) for own in names], bool)
    titled = np.array([len(untitled(name)) < len(words(name)) for name in shown], bool) & ~edited
    # An editor's person keeps their id against a spelling that is only somewhat more common.
    mentions = np.bincount(problem.person, minlength=len(names)) * np.where(edited, 3, 1)
    return np.lexsort((-mentions, titled, ~kept, ~full)).tolist()


def _agreement_needed(own: list[tuple[str, ...]], others: list[tuple[str, ...]]) -> float:
    """0 where the names rule it out."""
    if any(may_be(a, b) for a, b in product(own, others)):
        return AGREEMENT
    return CLEAR_AGREEMENT * any(len(b) > 1 and related(a, b) for a, b in product(own, others))


def _one_shortens(own: list[tuple[str, ...]], others: list[tuple[str, ...]]) -> bool:
    return any(shortens(*sorted((a, b), key=len)) or "".join(a) == "".join(b) for a, b in product(own, others))


def _agreement(problem: Problem, naming: Naming, slot: np.ndarray, candidate: np.ndarray) -> np.ndarray:
    """The evidence of the best face that each slot could take, for being the candidate."""
    g = problem.graph
    counts = g.faces[g.slot_photo[slot]]
    trial = np.arange(len(slot)).repeat(counts)
    face = ranges(g.first_face[g.slot_photo[slot]], counts)
    # A face that is plainly another name's is no witness for this one.
    plain = naming.posterior * (naming.evidence > AGREEMENT)
    edge = g.edge(face, slot[trial])
    held = g.per_face(plain)[face] - plain[edge] > 0.9
    evidence = np.where(held | (naming.settled[edge] < 0), -np.inf, naming.probe(face, candidate[trial]))
    return evidence[first_best(trial, evidence)] - np.log(counts)


def _usual(spelling: np.ndarray, person: np.ndarray, people: int) -> np.ndarray:
    """(people,) for each spelling, the person whom most of its agreeing faces are; -1 if there is none."""
    pairs, votes = np.unique(spelling * people + person, return_counts=True)
    top = first_best(pairs // people, votes)
    top = top[votes[top] > 0.6 * np.bincount(spelling, minlength=people)[pairs[top] // people]]
    usual = np.full(people, -1)
    usual[pairs[top] // people] = pairs[top] % people
    return usual


def _repeats(problem: Problem, model: np.ndarray) -> np.ndarray:
    """All but one of a photo's slots for one person. A pinned slot stays, else one spelled as the person is."""
    pinned = np.isin(np.arange(len(model)), problem.pins[:, 1])
    key = problem.graph.slot_photo * len(problem.people) + model
    order = np.lexsort((model != problem.person, ~pinned, key))
    repeat = np.zeros(len(model), bool)
    repeat[order[1:]] = np.diff(key[order]) == 0
    return repeat & ~pinned
