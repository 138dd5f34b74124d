"""Which spellings are one person. The names must allow it and the faces must agree, mention by mention."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gmsl.naming.graph import first_best, ranges
from gmsl.naming.sweeps import Naming
from storage.ids import words
from tasks.naming.problem import Problem
from tasks.spelling import may_be, shortens, untitled

AGREEMENT = 2.0  # log likelihood ratio at which a photo's faces agree with a person
CLEAR_SHARE = 0.8  # of the odds among a mention's candidates: relatives share a surname, and look alike
CANDIDATES = 12  # people tried for a spelling, the best known first


@dataclass(frozen=True)
class Resolution:
    """(slots,) each."""

    person: np.ndarray  # who the mention is
    model: np.ndarray  # whose faces it is compared with: also its spelling's usual person, where no face agreed
    repeat: np.ndarray  # true where the photo has a fuller mention of the same person


def resolve(problem: Problem, naming: Naming) -> Resolution:
    g, person = problem.graph, problem.person
    people = len(problem.people)
    support = np.bincount(person[g.slot], naming.posterior, people)
    source, target = _candidates(problem, support)
    # Each open slot, against each candidate for its spelling, the best known first.
    tries = np.bincount(source, minlength=people)[person] * ~problem.fixed
    slot = np.arange(len(person)).repeat(tries)
    candidate = target[ranges(np.searchsorted(source, person), tries)]
    present = np.isin(g.slot_photo[slot] * people + candidate, g.slot_photo * people + person)
    agreement = _agreement(problem, naming, slot, candidate)
    own_face = g.per_slot(naming.posterior * (naming.evidence > AGREEMENT)) > 0.8
    # The faces that an editor left behind in a split do not follow those that went.
    left_behind = own_face[slot] & problem.people["split"].to_numpy()[candidate]
    fits = (agreement > AGREEMENT) & ~present & ~left_behind
    # A spelling whose own mentions mostly prove to be someone else's is no one to be linked to.
    leaving = np.bincount(person[np.unique(slot[fits])], minlength=people)
    stays = 2 * leaving <= np.bincount(person, minlength=people)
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
    open_ = (linked == person) & ~problem.fixed
    model = np.where(open_ & (usual[person] >= 0) & ~own_face, usual[person], linked)
    repeat = np.zeros(len(person), bool)
    repeat[slot[present]] = True
    return Resolution(linked, model, (repeat & open_ & ~own_face) | _repeats(problem, model))


def _candidates(problem: Problem, support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted spellings, each with a better-known one that it could stand for."""
    spellings = problem.people["person"].to_pylist()
    names = [untitled(spelling) for spelling in spellings]
    edited, heads = (problem.people[name].to_numpy() for name in ("edited", "heads"))
    full = np.array([len(name) > 1 for name in names], bool)
    titled = np.array([len(name) < len(words(raw)) for name, raw in zip(names, spellings, strict=True)], bool)
    better_known: dict[str, list[int]] = defaultdict(list)
    pairs = []
    for n in np.lexsort((-support, titled, ~heads, ~edited, ~full)).tolist():
        name = names[n]
        if not name:
            continue
        keys = (
            [name[0]]
            if len(name) == 1
            else [f"{name[0][0]} {word[:3]}" for word in name[1:]] + [" ".join(sorted(name)), name[-1]]
        )
        if not (edited[n] and full[n]):  # people whom an editor has named are merged by an editor
            others = dict.fromkeys(other for key in keys for other in better_known[key])
            pairs += [(n, other) for other in others if may_be(name, names[other])][:CANDIDATES]
        if support[n] > 0.3:
            for key in {*keys, name[0]}:
                if len(better_known[key]) < CANDIDATES:
                    better_known[key].append(n)
    source, target = np.array(sorted(pairs, key=lambda pair: pair[0]), int).reshape(-1, 2).T
    # Two full names that merely look alike and share a caption are two people, as Paul and Paula are.
    alike = np.array(
        [not shortens(*sorted((names[a], names[b]), key=len)) for a, b in zip(source, target, strict=True)], bool
    )
    photos = sparse.csr_array(
        (np.ones(len(problem.person)), (problem.person, problem.graph.slot_photo)),
        (len(names), len(problem.graph.slots)),
    )
    kept = np.ones(len(source), bool)
    kept[alike] = (photos[source[alike]] * photos[target[alike]]).sum(1) == 0
    return source[kept], target[kept]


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
