"""Calibrating the model's probability into a confidence that an editor can rely on (eq. 7).

The model treats its cues as independent and its captions as correct, and so is overconfident. A small network corrects
its log-odds, from inputs that mean the same in any archive.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from gmsl.naming import fitted, prior
from gmsl.naming.graph import Graph, first_best
from gmsl.naming.neighbours import Neighbourhood
from gmsl.naming.shards import Naming, PhotoShards, Shard

LEAST = 0.02  # a probability below this is not corrected
RECURRENCES = 2.5  # a face that surely recurs in this many photos, never with the name, is taken to be someone else's
CLEAR_MISMATCH = -4.0  # at or below this evidence, a face that the model takes for a stranger cannot be named
MAX_IF_NOT_PICTURED = 0.8  # below the default threshold, so that an editor is asked
# Log-odds subtracted from the plain reader's names, since it often misses the caption's subject.
PLAIN_READER_DOUBT = 0.7
MAX_CORRECTION = 2.0  # in log-odds. It limits the harm in an archive unlike those that the network was fitted to


@dataclass(frozen=True)
class Chances:
    """Each edge's probability at three stages. The arrays are (edges,)."""

    expected: np.ndarray  # from everything except face similarity
    swept: np.ndarray  # after the sweeps
    doubted: np.ndarray  # after each group of faces was tried under other names


@dataclass(frozen=True)
class OtherPhotos:
    """What the other photos say about each slot's person.

    The first three arrays are (slots,), and leave the slot's own photo out.
    """

    mentions: np.ndarray
    shown: np.ndarray  # the expected number of that person's faces
    shown_as_expected: np.ndarray  # how many of those faces the captions alone would have given to the person
    inseparable: np.ndarray  # (slots,)
    likeliest: np.ndarray  # for each face of the neighbourhood: its likeliest person, and that person's probability
    sureness: np.ndarray

    @classmethod
    def of(cls, photos: PhotoShards, naming: Naming, chances: Chances, neighbourhood: Neighbourhood) -> "OtherPhotos":
        g, person = photos.graph, naming.person
        of_slots = np.ones(len(person)), g.per_slot(chances.doubted), g.per_slot(chances.doubted * chances.expected)
        mentions, shown, as_expected = (
            (np.bincount(person, own)[person] - own).clip(0).astype(np.float32) for own in of_slots
        )
        best = first_best(g.face, chances.doubted)
        likeliest, sureness = neighbourhood.names_of_faces(person[g.slot[best]], chances.doubted[best])
        return cls(mentions, shown, as_expected, _inseparable(g, photos.caption, naming)[person], likeliest, sureness)


def _inseparable(g: Graph, caption: prior.CaptionCues, naming: Naming) -> np.ndarray:
    """Return (people,) flags for those who are named in exactly the same photos as someone else, with nothing to tell
    the two apart.
    """
    person = naming.person
    photo_hashes = np.random.default_rng(0).integers(2**36, size=len(g.faces))
    company = np.unique(np.bincount(person, photo_hashes[g.slot_photo]), return_inverse=True)[1]
    told = ~np.isnan(caption.place) | ~np.isnan(caption.row) | (g.per_slot(np.abs(naming.anchors)) > 1)
    untold = (np.bincount(person, told) == 0) & (np.bincount(person) > 1)
    return untold & (np.bincount(company, untold)[company] > 1)


def confidence(shard: Shard, chances: Chances, other_photos: OtherPhotos, neighbourhood: Neighbourhood) -> np.ndarray:
    """Return the (edges,) confidences of one shard."""
    g, is_open = shard.graph, shard.settled == 0
    own, context = local(shard, chances, other_photos, neighbourhood)
    corrected = _corrected(shard, own, context, is_open)
    if (together := context["inseparable"] & is_open).any():
        corrected = np.where(together, np.minimum(corrected, _as_one_photo(shard, together)), corrected)
    total = np.maximum(g.per_face(corrected)[g.face], g.per_slot(corrected)[g.slot])
    return (corrected / np.maximum(total, 1)).astype(np.float32)


def local(
    shard: Shard, chances: Chances, other_photos: OtherPhotos, neighbourhood: Neighbourhood
) -> tuple[Chances, dict[str, np.ndarray]]:
    """Return a shard's part of the probabilities, and for each of its edges the inputs that come from other photos."""
    g = shard.graph
    slots = shard.extent.slots
    near = neighbourhood.neighbours_of(shard.extent.faces)
    sureness = other_photos.sureness[near.face]
    votes = (sureness * (sureness > 0.5) * near.same())[g.face]
    is_them = other_photos.likeliest[near.face][g.face] == shard.person[g.slot, None]
    of_slots = other_photos.mentions, other_photos.shown, other_photos.shown_as_expected, other_photos.inseparable
    context = _from_other_photos(*(values[slots][g.slot] for values in of_slots))
    context["neighbour is them"] = (votes * is_them).max(1, initial=0)
    context["neighbour is another"] = (votes * ~is_them).max(1, initial=0)
    return Chances(*(of[shard.extent.edges] for of in vars(chances).values())), context


def _from_other_photos(
    mentions: np.ndarray, shown: np.ndarray, as_expected: np.ndarray, inseparable: np.ndarray
) -> dict[str, np.ndarray]:
    """Counts are capped at about the largest value that was common in the network's training data."""
    return {
        "seen once": mentions == 0,
        "other mentions": np.log1p(mentions.clip(max=30)),
        "other faces": np.log1p(shown.clip(max=30)),
        "share shown": (shown + 0.7) / (mentions + 1),
        "others expected": (as_expected + 0.7) / (shown + 1),
        "inseparable": inseparable,
    }


def _as_one_photo(shard: Shard, wanted: np.ndarray) -> np.ndarray:
    """Return the confidence that each photo would get if it were the only one in the archive."""
    nothing = np.zeros_like(shard.evidence)
    alone = replace(shard, evidence=nothing, usual=shard.usual * 0, recurs=shard.recurs * 0, weights=prior.WEIGHTS)
    chances = alone.chances(alone.prior())
    context = _from_other_photos(nothing, nothing, nothing, nothing > 0)
    context |= {"neighbour is them": nothing, "neighbour is another": nothing}
    return _corrected(alone, Chances(chances, chances, chances), context, wanted)


def _corrected(shard: Shard, chances: Chances, context: dict[str, np.ndarray], wanted: np.ndarray) -> np.ndarray:
    edges = np.flatnonzero(wanted & (chances.doubted > LEAST))
    found, slot = inputs(shard, chances, context, edges), shard.graph.slot[edges]
    model_odds = found["doubted"]
    odds = fitted.log_odds("confidence", found).clip(model_odds - MAX_CORRECTION, model_odds + MAX_CORRECTION)
    odds = np.where(np.isnan(shard.listed[edges]), odds, model_odds)  # the network has seen few line-ups
    odds -= PLAIN_READER_DOUBT * shard.caption.plainly_read[slot]
    corrected = chances.doubted.copy()
    corrected[edges] = expit(np.minimum(odds, _ceiling(shard, edges, found)))
    return corrected


def _ceiling(shard: Shard, edges: np.ndarray, found: dict[str, np.ndarray]) -> np.ndarray:
    """Return an upper limit on the log-odds, for cases that are too rare for the network to have learned them."""
    surely_without, _, _, likely_with = shard.recurs[edges].T
    is_someone_else = (found["neighbour is another"] > 0.9) & (surely_without > RECURRENCES) & (likely_with < 0.1)
    is_unlike_them = (found["evidence against"] < CLEAR_MISMATCH) & (found["doubted"] < 0)
    # A mural or a wax figure looks like its person, so no similarity overrules a caption that says they are absent.
    is_denied = shard.caption.pictured[shard.graph.slot[edges]] < 0.5
    return np.select([is_someone_else | is_unlike_them, is_denied], [-0.5, logit(MAX_IF_NOT_PICTURED)], np.inf)


def inputs(shard: Shard, chances: Chances, context: dict[str, np.ndarray], edges: np.ndarray) -> dict[str, np.ndarray]:
    """Return the network's inputs for some edges."""
    g, cues = shard.graph, shard.cues
    face, slot, photo = g.face[edges], g.slot[edges], g.photo[edges]
    surely_without, likely_without, surely_with, likely_with = np.log1p(shard.recurs[edges].T)
    from_cues = ("smaller", "out of focus", "small in frame", "pictured", "in its place")
    return {
        **{name: _odds(chance[edges]) for name, chance in vars(chances).items()},
        **{name: values[edges] for name, values in context.items()},
        **{name: cues[name][edges] for name in from_cues},
        "prior": shard.prior()[edges].clip(-4, 7),
        "evidence for": shard.evidence[edges].clip(0),
        "evidence against": shard.evidence[edges].clip(max=0),
        "face taken": _odds(g.per_face(chances.doubted)[face]),
        "slot taken": _odds(g.per_slot(chances.doubted)[slot]),
        "surely without": surely_without,
        "likely without": likely_without,
        "surely with": surely_with,
        "likely with": likely_with,
        "quality": shard.layout.quality[face],
        "turn": shard.layout.turn[face],
        "faces": np.log(g.faces[photo].clip(max=10)),
        "names": np.log(g.slots[photo].clip(max=6)),
        "caption read": ~np.isnan(shard.caption.pictured[slot]),
        "one word": shard.caption.one_word[slot],
    }


def _odds(chance: np.ndarray) -> np.ndarray:
    return logit(chance.clip(1e-3, 0.9995))
