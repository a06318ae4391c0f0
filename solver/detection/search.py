"""The search of one piece for a face: its openings, the best way to arrange them, and their loops."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.vectors import length, mask_of, unit
from ..marks.corners import split_loop
from ..model.arrays import Ints
from ..model.face import Face
from .evidence import eyeballs, liveliness
from .halves import other_half
from .layout import Candidate, Layout, one_eyed, two_eyed
from .margin import LID_STYLE, LIP_STYLE, SHUT_LID_STYLE, trace_margin
from .openings import describe, find_openings, is_shut
from .pieces import Pieces
from .roughness import is_rough
from .shell import make_shell

HOPELESS = 2.4  # the doubt from which a face is refused
_MOST_TRACES = 12
_BEHIND_THE_LIDS = 0.1  # in eye widths. Lashes and tear films lie further forward than eyeballs
_NEAR_A_MARK = 0.2  # in widths of the opening
_INSIDE_OUT = 0.3  # doubt, so that the skin wins over a toon outline: a copy of it that faces inwards

Chains = tuple[Ints, ...]


@dataclass(frozen=True, eq=False)
class Hint:
    """What is marked on one opening: any `vertices`, whether that is all it needs, and a lone upper or lower `half`."""

    vertices: Ints
    complete: bool
    half: Ints


@dataclass(frozen=True, eq=False)
class Finding:
    """The chains that each eye and the mouth lack, upper before lower, as the face's vertices.

    `eyes` follow the order of their hints, and `first_is_left` tells how they lie. `rough` chains need a look.
    """

    eyes: list[Chains]
    mouth: Chains
    first_is_left: bool
    doubt: float
    rough: bool


def search(face: Face, pieces: Pieces, skin: int, eyes: list[Hint], mouth: Hint) -> Finding | None:
    """The face on the piece `skin`, if it has one. Of the two `eyes`, one that has marks comes first."""
    on_skin = mask_of(pieces.triangles[pieces.labels == skin], len(pieces.vertices))
    if any(2 * on_skin[pieces.index[hint.vertices]].sum() < len(hint.vertices) for hint in (*eyes, mouth)):
        return None
    state = _Search(face, pieces, skin, eyes, mouth)
    first, second, mouths = (state.fitting(hint) for hint in (*eyes, mouth))
    best = state.best_of(two_eyed(first, second, mouths))
    if len(eyes[1].vertices) or (best and len(eyes[0].vertices)):
        return best
    return state.best_of(one_eyed(first, mouths), best.doubt if best else HOPELESS) or best


class _Search:
    def __init__(self, face: Face, pieces: Pieces, skin: int, eyes: list[Hint], mouth: Hint) -> None:
        self.eyes, self.mouth = eyes, mouth
        self.pieces, self.skin, self.shell = pieces, skin, make_shell(pieces, skin)
        self.candidates = []
        for opening in find_openings(self.shell):
            filled = eyeballs(pieces, skin, self.shell, opening)
            self.candidates.append(Candidate(opening, 1.0 if filled else liveliness(face, self.shell, opening)))

    def fitting(self, hint: Hint) -> list[Candidate]:
        """The candidates that agree with what is marked."""
        if not len(hint.vertices):
            return self.candidates
        marked = self._on_shell(hint.vertices)
        if hint.complete:
            opening = describe(self.shell, marked, marked)
            return [Candidate(opening, 1.0, marked=True)] if opening.width > 0 else []
        tree = cKDTree(self.shell.vertices[marked])
        return [
            Candidate(opening, 1.0)
            for opening in (each.opening for each in self.candidates)
            if tree.query(self.shell.vertices[opening.rim])[0].min() < _NEAR_A_MARK * opening.width
            and np.median(length(tree.data - opening.centre)) < 0.7 * opening.width
        ]

    def best_of(self, layouts: list[Layout], limit: float = HOPELESS) -> Finding | None:
        """Tracing a layout's loops may add to its doubt, and then the next layout gets a try."""
        best = None
        traces: dict[tuple[Candidate, bool], tuple[Chains, float]] = {}
        for layout in layouts:
            if layout.doubt >= limit or len(traces) >= _MOST_TRACES:
                break
            wanted = [(each, each is layout.mouth) for each in (*layout.eyes, layout.mouth)]
            traces |= {key: self._trace(*key, layout) for key in wanted if key not in traces}
            doubt = layout.doubt + max(traces[key][1] for key in wanted)
            if doubt < limit:
                hints = [*self.eyes[: len(layout.eyes)], self.mouth]
                *eyes, mouth = map(self._lacking, (traces[key][0] for key in wanted), hints)
                leftwards = layout.eyes[0].opening.centre - layout.eyes[-1].opening.centre
                first_is_left = bool(leftwards @ np.cross(layout.up, layout.forward) >= 0)
                *lids, lips = ([self.shell.vertices[chain] for chain in traces[key][0]] for key in wanted)
                rough = is_rough(lids, lips)
                best = Finding(eyes, mouth, first_is_left, doubt + _INSIDE_OUT * self.shell.inside_out, rough)
                limit = doubt - 0.1
        return best

    def _trace(self, candidate: Candidate, is_mouth: bool, layout: Layout) -> tuple[Chains, float]:
        """The opening's chains, and the doubt that they are lids or lips and not a dent or a crease."""
        if candidate.marked:
            return (), 0.0
        opening, pieces = candidate.opening, self.pieces
        view, eyeball, style = layout.forward, [], LIP_STYLE
        if not is_mouth:
            # The skin round a human eye slopes away to the side, though the eye looks ahead.
            view = unit(opening.outward + max(float(opening.outward @ view), 0) / 2 * view)
            eyeball = eyeballs(pieces, self.skin, self.shell, opening, _BEHIND_THE_LIDS)
            style = SHUT_LID_STYLE if is_shut(self.shell, opening) else LID_STYLE
        side = unit(np.cross(layout.up, view))
        frame = np.array([side, np.cross(view, side), view])
        corners = np.concatenate([np.zeros((0, 3, 3)), *eyeball])
        margin = trace_margin(self.shell, opening, frame, style, corners)
        if margin is None:
            return (), np.inf
        upper, lower = split_loop(self.shell, margin.loop, layout.up)
        level = abs(unit(self.shell.vertices[upper[0]] - self.shell.vertices[upper[-1]]) @ side)
        least_room = 0.6 if is_mouth else 0.8 - 0.45 * candidate.support
        doubts = [
            (margin.blur - 0.3) / 0.12,
            -3 * np.log2(max(margin.room, 1e-9) / least_room),
            ((0.95 if is_mouth else 0.7) - level) / 0.1,
        ]
        return (upper, lower), max(0.0, *map(float, doubts))

    def _lacking(self, chains: Chains, hint: Hint) -> Chains:
        if len(half := self._on_shell(hint.half)) and chains:
            chains = (other_half(self.shell, chains, half),)
        return tuple(map(self.shell.originals, chains))

    def _on_shell(self, vertices: Ints) -> Ints:
        return np.setdiff1d(self.shell.index[vertices], -1)
