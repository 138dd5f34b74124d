"""The prior over a photo's assignments: log-linear in what the caption and the layout say of each edge (eq. 2)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from gmsl.naming import lineups
from gmsl.naming.graph import Graph

# The weights w for an archive that is too small to fit its own. They lie between the best weights for the wire photos
# and for the Yahoo photos, fitted on the first half of each.
DEFAULTS = {
    "edge": 5.1,
    "pictured": 0.9,
    "said to be absent": -1.5,
    "later mention": -1.4,
    "rank of mention": -0.7,
    "one word": -1.5,
    "other names": 0.3,
    "smaller": -3.2,
    "not the largest": -0.2,
    "small in frame": -0.6,
    "off centre": -1.6,
    "low in frame": -1.3,
    "turned": 0.5,
    "poor": -3.2,
    "other faces": -0.9,
    "out of focus": -0.8,
    "blurred": -0.8,
    "subject off centre": -1.4,
    "subject smaller": -1.7,
    "no face left": -1.1,
    "out of order": -0.45,
    "in its place": 2.0,
    "out of place": -2.2,
    "out of row": -3.0,
    "usually pictured": 0.9,
}
WEIGHTS = np.array(list(DEFAULTS.values()))
REGULARISATION = 15.0  # pulls the weights towards the defaults, as strongly as about fifteen photos
USUALLY = 3.3  # the usual log-odds of being pictured, which the cue "edge" already includes
PROMINENT = 0.45  # of the largest face's height
SHARP = -0.5  # the sharpness of a face that is in focus
ROW_GAP = 0.3  # of a face's height: heads that differ by less in level are one row, of people of unequal height
MAX_ROWS = 8
BLOCK = 2**12  # edges that are processed at once


@dataclass(frozen=True)
class Layout:
    """Where each face is in its photo. The arrays are (faces,), and lengths are shares of the photo's sides."""

    x: np.ndarray  # of the centre
    y: np.ndarray
    height: np.ndarray
    turn: np.ndarray  # 0 for a frontal face, 1 for a profile
    quality: np.ndarray  # from 0 to 1
    sharpness: np.ndarray  # a logarithm; nan where it was not measured
    frame: np.ndarray  # of its photo: equal for copies of one exposure


@dataclass(frozen=True)
class CaptionCues:
    """What the caption says about each slot. The arrays are (slots,), in the order of mention."""

    pictured: np.ndarray  # nan where there is no caption to tell
    plainly_read: np.ndarray  # true where the fallback reader found it, which often misses the caption's subject
    one_word: np.ndarray
    surname: np.ndarray  # a number, equal for names that end alike
    place: np.ndarray  # nan where none is stated, as below
    row: np.ndarray  # 1, 2, ... from the front, -1 for the back, 0 for the middle
    place_in_row: np.ndarray


def refitted(weights: np.ndarray, terms: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Take one damped Newton step from the shards' `newton_terms`.

    The result is rounded, so that the order of the shards does not matter.
    """
    hessian = REGULARISATION * np.eye(len(weights))
    gradient = -REGULARISATION * (weights - WEIGHTS)
    for hessian_part, gradient_part in terms:
        hessian, gradient = hessian + hessian_part, gradient + gradient_part
    return (weights + np.linalg.solve(hessian, gradient).clip(-0.5, 0.5)).round(5)


class Cues:
    """The features phi of each edge, except "usually pictured", which changes from sweep to sweep."""

    def __init__(self, graph: Graph, values: np.ndarray) -> None:
        self.graph, self.values = graph, values  # (cues, edges)

    @classmethod
    def of(cls, graph: Graph, layout: Layout, caption: CaptionCues) -> "Cues":
        cues = cls(graph, np.zeros((len(DEFAULTS) - 1, len(graph)), np.float32))
        cues._describe(layout, caption)
        return cues

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[list(DEFAULTS).index(name)]

    def scores(self, weights: np.ndarray, usual: np.ndarray, without: tuple[str, ...] = ()) -> np.ndarray:
        """Return (edges,) w'phi.

        It is summed cue by cue, so that an edge's rounding does not depend on its position in the shard.
        """
        total = np.zeros(len(usual), np.float32)
        for name, weight, cue in zip(DEFAULTS, weights.tolist(), [*self.values, usual], strict=True):
            if name not in without:
                total += weight * cue
        return total

    def newton_terms(
        self, usual: np.ndarray, posterior: np.ndarray, prior: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return these edges' part of the likelihood's Hessian and gradient, from their probabilities with and without
        face evidence.

        Only photos with face evidence move the weights, since elsewhere the two probabilities are equal.
        """
        informed = np.bincount(self.graph.photo, np.abs(posterior - prior)).clip(0, 0.1)[self.graph.photo] * 10
        curvature, error = prior * (1 - prior) * informed, posterior - prior
        hessian, gradient = np.zeros((len(DEFAULTS),) * 2), np.zeros(len(DEFAULTS))
        for start in range(0, len(usual), BLOCK):
            some = slice(start, start + BLOCK)
            phi = np.vstack([self.values[:, some], usual[some]], dtype=float)
            hessian += (phi * curvature[some]) @ phi.T
            gradient += phi @ error[some]
        return hessian, gradient

    def _describe(self, layout: Layout, caption: CaptionCues) -> None:
        g = self.graph
        relative, prominent = _prominence(g, layout)
        rank = np.arange(len(g.slot_photo)) - g.first_slot[g.slot_photo]
        told = ~np.isnan(caption.pictured)
        for name, of_slot in {
            "edge": np.ones(len(rank)),
            "pictured": np.where(told, logit(caption.pictured.clip(0.01, 0.99)) - USUALLY, 0),
            "said to be absent": caption.pictured < 0.1,
            "later mention": (rank > 0) & ~told,
            "rank of mention": np.log(np.maximum(rank, 1)) * ~told,
            "one word": caption.one_word & ~told,
            "other names": np.log(g.slots[g.slot_photo]) * ~told,
        }.items():
            self[name][:] = of_slot[g.slot]
        crowd = np.bincount(g.face_photo, prominent, len(g.faces))
        sharpest = np.full(len(g.faces), -np.inf)
        np.fmax.at(sharpest, g.face_photo[prominent], layout.sharpness[prominent])
        for name, of_face in {
            "smaller": -np.log(relative),
            "not the largest": relative < 1,
            "small in frame": np.log(0.15 / layout.height).clip(0),
            "off centre": 2 * np.abs(layout.x - 0.5),
            "low in frame": (2 * layout.y - 1).clip(0),
            "turned": layout.turn,
            "poor": 1 - layout.quality,
            "out of focus": np.nan_to_num(sharpest[g.face_photo] - layout.sharpness).clip(0),
            "blurred": np.nan_to_num(SHARP - layout.sharpness).clip(0),
            "other faces": np.log(crowd[g.face_photo]),
        }.items():
            self[name][:] = of_face[g.face]
        subject = (rank == 0)[g.slot] & (g.slots[g.photo] > 1)
        off_centre = 2 * np.abs(layout.x - 0.5)
        self["subject off centre"][:] = (
            subject * (off_centre - (np.bincount(g.face_photo, off_centre) / g.faces)[g.face_photo])[g.face]
        )
        self["subject smaller"][:] = subject * self["smaller"]
        self["no face left"][:] = (rank[g.slot] >= crowd[g.photo]) & ~told[g.slot]
        self._describe_places(layout, caption, prominent, rank)

    def _describe_places(self, layout: Layout, caption: CaptionCues, prominent: np.ndarray, rank: np.ndarray) -> None:
        g = self.graph
        placed, counted = _counted(g, layout, caption, prominent)
        face_row, slot_row = _rows(g, layout, caption, counted)
        in_rows = ~np.isnan(slot_row)[g.slot]
        self["out of row"][:] = in_rows & (face_row[g.face] != slot_row[g.slot])
        # For each edge: how many faces are to the left of its face, and how many there are. If the caption states a
        # row, only that row counts.
        whole = _line(g.face_photo, layout.x, counted)[:, g.face]
        own_row = _line(np.unique(g.face_photo * MAX_ROWS + face_row, return_inverse=True)[1], layout.x, counted)
        from_left, length = np.where(in_rows, own_row[:, g.face], whole)
        place = np.where(in_rows, caption.place_in_row[g.slot], caption.place[g.slot])
        x, counted = layout.x[g.face], counted[g.face]
        wanted = np.where(place > 0, place - 1, np.where(place < 0, length + place, (length - 1) / 2))
        miss = np.abs(from_left - wanted)
        # "Centre" is as often the middle of the picture as the middle of the row.
        miss = np.where(place == 0, np.minimum(np.floor(miss), np.floor(8 * np.abs(x - 0.5))), miss)
        # The only face found may be on the wrong side for its name, whose owner has turned away.
        wrong_side = (length == 1) & (np.sign(np.nan_to_num(place)) * (x - 0.5) > 0.1)
        stated = ~np.isnan(place)
        fits = counted & (miss == 0) & ~wrong_side & (self["out of row"] == 0)
        self["in its place"][:] = stated & fits & (length > 1)
        self["out of place"][:] = np.where(stated, np.minimum(np.sqrt(miss) + wrong_side + 0.5 * ~counted, 1.5), 0)
        no_evidence = np.zeros(len(g), np.float32)
        for line in _lineups(g, layout, caption, face_row, slot_row):
            chances = line.chances(no_evidence)
            self["in its place"][line.edges], self["out of place"][line.edges] = chances > 0.5, chances < 0.05
        # Without stated places, names still tend to run from left to right.
        names = g.slots[g.photo]
        disorder = np.abs(from_left / np.maximum(length - 1, 1) - rank[g.slot] / np.maximum(names - 1, 1)).clip(0, 1)
        self["out of order"][:] = np.where((length > 1) & (names > 1) & (placed[g.photo] == 0), disorder - 0.5, 0)


def _prominence(g: Graph, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Return each face's height as a share of the largest in its photo, and whether that makes it prominent."""
    largest = np.zeros(len(g.faces))
    np.maximum.at(largest, g.face_photo, layout.height)
    relative = layout.height / largest[g.face_photo]
    return relative, (relative >= PROMINENT) & ((layout.quality > 0.2) | (relative == 1))


def _counted(g: Graph, layout: Layout, caption: CaptionCues, prominent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how many people each caption places, and which faces count for those places: the prominent ones, or that
    many of the largest.
    """
    placed = np.bincount(g.slot_photo, ~np.isnan(caption.place) | ~np.isnan(caption.row), len(g.faces))
    return placed, prominent | (_ranks(g.face_photo, -layout.height) < placed[g.face_photo])


def lineups_in(g: Graph, layout: Layout, caption: CaptionCues) -> Iterator[lineups.Lineup]:
    _, counted = _counted(g, layout, caption, _prominence(g, layout)[1])
    return _lineups(g, layout, caption, *_rows(g, layout, caption, counted))


def _lineups(
    g: Graph, layout: Layout, caption: CaptionCues, face_row: np.ndarray, slot_row: np.ndarray
) -> Iterator[lineups.Lineup]:
    """Return a line-up for each row whose people the caption lists, or one for the whole photo if it states no rows."""
    in_rows = ~np.isnan(slot_row)
    place = np.nan_to_num(np.where(in_rows, caption.place_in_row, caption.place))
    row = np.where(in_rows, slot_row, -1)
    for photo in np.flatnonzero(np.bincount(g.slot_photo, place != 0) > 1).tolist():
        all_faces = g.first_face[photo] + np.arange(g.faces[photo])
        placed = g.first_slot[photo] + np.flatnonzero(place[g.first_slot[photo] :][: g.slots[photo]])
        for number in np.unique(row[placed]):
            slots = placed[row[placed] == number]
            faces = all_faces if number < 0 else all_faces[face_row[all_faces] == number]
            if len(faces) and lineups.is_lineup(place[slots]):
                edges = g.edge(faces[:, None], slots)
                looks = (values[faces] for values in (layout.x, layout.y, layout.height, layout.quality))
                yield lineups.lineup(edges, place[slots], *looks)


def _ranks(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each value's rank within its group, from 0."""
    order = np.lexsort((values, group))
    sizes = np.bincount(group)
    ranks = np.empty(len(group), int)
    ranks[order] = np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group[order]]
    return ranks


def _line(group: np.ndarray, x: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Return (2, faces): how many counted faces of its group are to a face's left, and how many the group has."""
    order = np.lexsort((x, group))
    lengths = np.bincount(group, counted)
    to_left = np.empty(len(group))
    to_left[order] = np.cumsum(counted[order]) - counted[order] - (np.cumsum(lengths) - lengths)[group[order]]
    return np.array([to_left, lengths[group]])


def _rows(g: Graph, layout: Layout, caption: CaptionCues, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each face's row and each slot's row, from 0 at the front. It is nan for a slot whose row is not stated or
    not visible.

    A photo's faces are split into rows at the widest vertical gaps, and the front row is the lowest.
    """
    face_row = np.zeros(len(g.face_photo), int)
    slot_row = np.full(len(g.slot_photo), np.nan)
    for photo in np.unique(g.slot_photo[~np.isnan(caption.row)]).tolist():
        faces = g.first_face[photo] + np.arange(g.faces[photo])
        slots = g.first_slot[photo] + np.arange(g.slots[photo])
        stated = caption.row[slots]
        behind = (0 in stated) + (0 in stated or -1 in stated)  # a middle row has one behind it
        rows = int(np.clip(max(np.nanmax(stated), 1) + behind, 2, MAX_ROWS))
        levels = np.sort(layout.y[faces[counted[faces]]])
        gaps = np.diff(levels)
        widest = np.argsort(-gaps, kind="stable")[: rows - 1]
        widest = widest[gaps[widest] > ROW_GAP * np.median(layout.height[faces])]
        if len(widest) >= rows - 1:
            face_row[faces] = (layout.y[faces, None] < levels[widest] + gaps[widest] / 2).sum(1)
            slot_row[slots] = np.select(
                [stated > 0, stated == 0, stated < 0], [stated - 1, rows // 2, rows - 1], np.nan
            )
    return face_row, slot_row
