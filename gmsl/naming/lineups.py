"""Line-ups: a caption that lists people in order makes one statement about the whole photo (eq. 8).

The names are aligned with the faces from left to right, as two sequences are. A name may be skipped, since the detector
misses faces, and so may a face, since bystanders are not listed.
"""

from dataclasses import dataclass

import numpy as np

# Log-odds, set by judgement: the labelled photos have too few line-ups to fit them to.
MEMBER = 3.5  # that a face with the line-up's size and height in the picture belongs to it
MISSED = -3.5  # that a listed person's face was not found
INTRUDER = -2.0  # that a face which looks like a member stands where the caption leaves no room for one
# The probability that a name belongs to a face that the list does not give it, since captions have mistakes.
WRONG_LIST = 0.002


@dataclass(frozen=True)
class Lineup:
    """One row of people."""

    edges: np.ndarray  # (faces, names), both from left to right
    position: np.ndarray  # (names,) in the row, from 0. People without a name have positions too
    fit: np.ndarray  # (faces, positions) log-odds that a face stands at a position
    intruder: np.ndarray  # (faces, positions + 1) log-odds of a face being skipped before a position
    missed: np.ndarray  # (faces + 1,) log-odds of a position being skipped before a face
    swaps: np.ndarray  # (faces, faces) the probability that the caption's writer counted two faces in the other order

    def chances(self, evidence: np.ndarray) -> np.ndarray:
        """Return each pair's probability over all alignments, as (faces, names).

        `evidence` has log-odds for every edge.
        """
        fit = self.fit.copy()
        fit[:, self.position] += evidence[self.edges]
        before = _alignments(fit, self.intruder, self.missed)
        after = _alignments(fit[::-1, ::-1], self.intruder[::-1, ::-1], self.missed[::-1])[::-1, ::-1]
        return self.swaps @ np.exp(before[:-1, :-1] + fit + after[1:, 1:] - before[-1, -1])[:, self.position]

    def scores(self, evidence: np.ndarray) -> np.ndarray:
        """Return (faces, names) log-odds against the name taking no face, leaving out each pair's own evidence."""
        chances = self.chances(evidence)
        no_face = (1 - chances.sum(0)).clip(0)
        without_own = chances * np.exp(-evidence[self.edges])
        total = without_own.sum(0) + no_face
        return np.log((without_own / total + WRONG_LIST) / (no_face / total + WRONG_LIST))


def is_lineup(places: np.ndarray) -> bool:
    """Whether the stated places make a line-up: two people counted from one side, or any three. "Left" and "right"
    alone do not.
    """
    return len(set(places)) == len(places) and (len(places) > 2 or (len(places) == 2 and places.prod() > 0))


def lineup(
    edges: np.ndarray, places: np.ndarray, x: np.ndarray, y: np.ndarray, height: np.ndarray, quality: np.ndarray
) -> Lineup:
    """`edges` is (faces, names). `places` count 1, 2, ... from the left and -1, -2, ... from the right."""
    from_left, from_right = int(places.max(initial=0)), int(-places.min(initial=0))
    count = from_left + from_right
    position = np.where(places > 0, places - 1, count + places).astype(int)
    by_x, by_position = np.argsort(x, kind="stable"), np.argsort(position)
    x, member = x[by_x], _membership(y, height, quality, count)[by_x]
    looks_like_member = (member / MEMBER).clip(0, 1)
    intruder = np.outer(INTRUDER * looks_like_member, np.ones(count + 1))
    intruder[:, from_left] = 0  # any number of people may stand between those counted from the left and from the right
    # Where most faces were missed, only a face's position in the picture tells which name it has.
    expected_x = (np.arange(count) + 0.5) / count
    fit = member[:, None] - 3 * np.abs(x[:, None] - expected_x) * (len(x) < count)
    members = np.flatnonzero(looks_like_member > 0.5)
    missed = MISSED + _room(x, members)
    return Lineup(edges[by_x][:, by_position], position[by_position], fit, intruder, missed, _swaps(x, members))


def _membership(y: np.ndarray, height: np.ndarray, quality: np.ndarray, count: int) -> np.ndarray:
    """Return (faces,) log-odds of being in the line-up.

    Bystanders differ from the most prominent faces in size and level.
    """
    prominent = np.argsort(-height * (0.2 + quality))[:count]
    usual_y, usual_height, usual_quality = (np.median(values[prominent]) for values in (y, height, quality))
    other_size = (np.abs(np.log(height / usual_height)) - 0.2).clip(0)
    other_level = (np.abs(y - usual_y) / usual_height - 2).clip(0, 3)
    poorer = (np.log((usual_quality + 0.05) / (quality + 0.05)) - 0.7).clip(0)
    return MEMBER - 8 * other_size - other_level / 2 - 4 * poorer


def _room(x: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return (faces + 1,) log-odds of a missed face before each face and after the last.

    A wide gap has room for one.
    """
    room = np.zeros(len(x) + 1)
    if len(members) > 3:
        gaps = np.diff(x[members]).clip(1e-3)
        room[members[1:]] = (4 * np.log(gaps / np.median(gaps)) - 0.5).clip(-1.5, 2.5)
    return room


def _swaps(x: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Where one head is nearly above another, the caption's writer may have counted either first."""
    swaps = np.zeros((len(x), len(x)))
    if len(members) > 2:
        gaps = np.diff(x[members])
        chance = 0.45 * np.exp(-((4 * gaps / max(gaps.mean(), 1e-3)) ** 2))
        swaps[members[:-1], members[1:]] = swaps[members[1:], members[:-1]] = chance
    return swaps + np.diag(1 - swaps.sum(1))


def _alignments(fit: np.ndarray, intruder: np.ndarray, missed: np.ndarray) -> np.ndarray:
    """Return the forward table, (faces + 1, positions + 1).

    Each cell is the log of the summed weights of all alignments of that many faces with that many positions.
    """
    faces, positions = fit.shape
    total = np.full((faces + 1, positions + 1), -np.inf)
    steps = np.arange(positions + 1)
    total[0] = missed[0] * steps
    for i in range(faces):
        arriving = total[i] + intruder[i]
        arriving[1:] = np.logaddexp(arriving[1:], total[i, :-1] + fit[i])
        skipping = missed[i + 1] * steps
        total[i + 1] = np.logaddexp.accumulate(arriving - skipping) + skipping
    return total
