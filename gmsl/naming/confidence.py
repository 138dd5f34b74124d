"""From the model's chance to one that an editor can publish on (eq. 7).

The model takes its cues as independent and its captions as sound, and so is too sure. A small network corrects its
log-odds, from signs that mean the same in any archive.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from gmsl.naming import fitted, prior
from gmsl.naming.graph import first_best
from gmsl.naming.sweeps import Naming

LEAST = 0.02  # a chance below this is left as it is
WITNESSES = 2.5  # photos in which a face must surely recur, never with the name, to be taken for someone else's
CLEAR_MISMATCH = -4.0  # evidence at which a face that the model takes for a stranger stays one
MOST_IF_DENIED = 0.8  # the confidence of a name whom the caption probably does not show, so that an editor is asked
PLAIN_READER_DOUBT = 0.7  # log-odds taken from its names, since it often misses the caption's subject
BLOCK = 2**17  # edges
REACH = 2.0  # the most that the log-odds are corrected, so that an archive unlike those it was fitted to is safe


def confidence(naming: Naming, swept: np.ndarray, doubted: np.ndarray) -> np.ndarray:
    """(edges,) from each edge's chance before the doubt, and after it."""
    g = naming.scene.graph
    chances = _corrected(naming, swept, doubted, (doubted > LEAST) & (naming.settled == 0))
    if (together := inseparable(naming)[naming.person[g.slot]] & (naming.settled == 0)).any():
        chances = np.where(together, np.minimum(chances, _as_one_photo(naming, together)), chances)
    return chances / np.maximum(np.maximum(g.per_face(chances)[g.face], g.per_slot(chances)[g.slot]), 1)


def inseparable(naming: Naming) -> np.ndarray:
    """(people,) true for those named in just the same photos as someone else, with nothing to tell them apart."""
    g, wording, person = naming.scene.graph, naming.scene.wording, naming.person
    photos = np.bincount(person, np.random.default_rng(0).integers(2**36, size=len(g.faces))[g.slot_photo])
    company = np.unique(photos, return_inverse=True)[1]  # equal for equal sets of photos
    told = ~np.isnan(wording.place) | ~np.isnan(wording.row) | (g.per_slot(np.abs(naming.anchors)) > 1)
    untold = (np.bincount(person, told) == 0) & (np.bincount(person) > 1)
    return untold & (np.bincount(company, untold)[company] > 1)


def _as_one_photo(naming: Naming, wanted: np.ndarray) -> np.ndarray:
    """The confidence that each photo would get in an archive of its own."""
    scene, nothing = naming.scene, np.zeros_like(naming.evidence)
    none = scene.neighbours[:, :0]
    alone = replace(
        naming, scene=scene.seen_with(neighbours=none), person=np.arange(len(naming.person)), weights=prior.WEIGHTS
    )
    alone = replace(alone, evidence=nothing, usual=nothing, recurs=np.zeros_like(naming.recurs))
    chances = alone.chances(alone.prior())
    return _corrected(alone, chances, chances, wanted & (chances > LEAST))


def _corrected(naming: Naming, swept: np.ndarray, doubted: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    chances, signs_of = doubted.copy(), signs(naming, swept, doubted)
    for edges in np.array_split(np.flatnonzero(wanted), len(wanted) // BLOCK + 1):
        found = signs_of(edges)
        odds = fitted.log_odds("confidence", found).clip(found["doubted"] - REACH, found["doubted"] + REACH)
        odds = np.where(np.isnan(naming.listed[edges]), odds, found["doubted"])  # the network has seen few line-ups
        odds -= PLAIN_READER_DOUBT * naming.scene.wording.plainly_read[naming.scene.graph.slot[edges]]
        # A mural or a wax figure looks like its person, so no likeness settles what the caption denies.
        denied = naming.scene.wording.pictured[naming.scene.graph.slot[edges]] < 0.5
        odds = np.where(denied, odds.clip(max=logit(MOST_IF_DENIED)), odds)
        # Such captions are too rare in any archive for the network to have learned that they are wrong.
        surely_without, _, _, likely_with = naming.recurs[:, edges]
        is_another = (found["neighbour is another"] > 0.9) & (surely_without > WITNESSES) & (likely_with < 0.1)
        is_unlike = (found["evidence against"] < CLEAR_MISMATCH) & (found["doubted"] < 0)
        chances[edges] = expit(np.where(is_another | is_unlike, odds.clip(max=-0.5), odds))
    return chances


def signs(naming: Naming, swept: np.ndarray, doubted: np.ndarray) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    """From some edges to their signs. Counts stop growing at about the largest that the network has seen often."""
    scene, g, scores = naming.scene, naming.scene.graph, naming.prior()
    expected, face_taken, slot_taken = naming.chances(scores), g.per_face(doubted), g.per_slot(doubted)
    mentions, shown, others_expected = (
        (np.bincount(naming.person, of_slot)[naming.person] - of_slot).clip(0)  # in the person's other photos
        for of_slot in (np.ones(len(naming.person)), slot_taken, g.per_slot(doubted * expected))
    )
    best, together = first_best(g.face, doubted), inseparable(naming)
    likeliest = np.r_[naming.person[g.slot[best]], scene.beyond.face_person]
    sureness = np.r_[doubted[best], scene.beyond.chance].astype(np.float32)

    def of(edges: np.ndarray) -> dict[str, np.ndarray]:
        face, slot, photo = g.face[edges], g.slot[edges], g.photo[edges]
        person, near = naming.person[slot], scene.neighbours[face]
        surely_without, likely_without, surely_with, likely_with = np.log1p(naming.recurs[:, edges])
        witness = sureness[near.face] * (sureness[near.face] > 0.5) * near.same()
        theirs = likeliest[near.face] == person[:, None]
        return {
            "doubted": _odds(doubted[edges]),
            "swept": _odds(swept[edges]),
            "expected": _odds(expected[edges]),
            "prior": scores[edges].clip(-4, 7),
            "evidence for": naming.evidence[edges].clip(0),
            "evidence against": naming.evidence[edges].clip(max=0),
            "face taken": _odds(face_taken[face]),
            "slot taken": _odds(slot_taken[slot]),
            "surely without": surely_without,
            "likely without": likely_without,
            "surely with": surely_with,
            "likely with": likely_with,
            "neighbour is them": (witness * theirs).max(1, initial=0),
            "neighbour is another": (witness * ~theirs).max(1, initial=0),
            "seen once": mentions[slot] == 0,
            "other mentions": np.log1p(mentions[slot].clip(max=30)),
            "other faces": np.log1p(shown[slot].clip(max=30)),
            "share shown": (shown[slot] + 0.7) / (mentions[slot] + 1),
            "others expected": (others_expected[slot] + 0.7) / (shown[slot] + 1),
            "inseparable": together[person],
            "quality": scene.layout.quality[face],
            "turn": scene.layout.turn[face],
            "smaller": scene.cues["smaller"][edges],
            "faces": np.log(g.faces[photo].clip(max=10)),
            "names": np.log(g.slots[photo].clip(max=6)),
            "out of focus": scene.cues["out of focus"][edges],
            "small in frame": scene.cues["small in frame"][edges],
            "caption read": ~np.isnan(scene.wording.pictured[slot]),
            "pictured": scene.cues["pictured"][edges],
            "in its place": scene.cues["in its place"][edges],
            "one word": scene.wording.one_word[slot],
        }

    return of


def _odds(chance: np.ndarray) -> np.ndarray:
    return logit(chance.clip(1e-3, 0.9995))
