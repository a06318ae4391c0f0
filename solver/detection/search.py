"""The search for a face's eyes and mouth: over its pieces, their openings, and the ways to arrange them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints, length, unit
from ..face import Face
from ..marking.corners import split_loop
from . import margin
from .evidence import contents, liveliness
from .layout import Candidate, Layout, one_eyed, two_eyed
from .openings import Opening, describe, find_openings
from .pieces import Pieces
from .shell import Shell, make_shell

CERTAIN = 0.5  # doubt below which no other piece need be looked at
SURE = 1.2  # below which the artist is not warned
HOPELESS = 2.4
_MOST_TRIES = 4
_BEHIND_THE_LIDS = 0.1  # in eye widths. Lashes and tear films lie further forward than eyeballs


@dataclass(frozen=True, eq=False)
class Hint:
    """The vertices that are marked on one opening already, and whether they are all that it needs."""

    vertices: Ints
    complete: bool


@dataclass(frozen=True, eq=False)
class Finding:
    """The upper and lower chain of each eye and of the mouth, as the face's vertices. None for a complete hint.

    `eyes` follow the order of their hints, and `first_is_left` tells how they lie.
    """

    eyes: list[tuple[Ints, Ints] | None]
    mouth: tuple[Ints, Ints] | None
    first_is_left: bool
    centre: Floats
    size: float
    doubt: float


def search(face: Face, pieces: Pieces, eyes: Sequence[Hint], mouth: Hint) -> Iterator[Finding]:
    """The best face on each piece that has one. An eye that has marks comes first in `eyes`."""
    for skin in pieces.likely_skins():
        on_skin = np.zeros(len(pieces.vertices), bool)
        on_skin[pieces.triangles[pieces.labels == skin]] = True
        if all(2 * on_skin[pieces.index[hint.vertices]].sum() >= len(hint.vertices) for hint in (*eyes, mouth)):
            finding = _Search(face, pieces, skin).best(eyes, mouth)
            if finding is not None:
                yield finding


class _Search:
    """The search on one piece."""

    def __init__(self, face: Face, pieces: Pieces, skin: int) -> None:
        self.pieces, self.skin = pieces, skin
        self.shell: Shell = make_shell(pieces, skin)
        self.candidates = [
            Candidate(each, 1.0 if len(contents(pieces, skin, each)) else liveliness(face, self.shell, each))
            for each in find_openings(self.shell)
        ]
        self.supported = {each.opening for each in self.candidates if each.support > 0.5}
        self.marked: set[Opening] = set()
        self.margins: dict[tuple[Opening, margin.Style], margin.Margin | None] = {}

    def best(self, eyes: Sequence[Hint], mouth: Hint) -> Finding | None:
        first, second, mouths = (self._fitting(hint) for hint in (*eyes, mouth))
        best = self._best_of(two_eyed(first, second, mouths), None)
        return best if best or len(eyes[1].vertices) else self._best_of(one_eyed(first, mouths), None)

    def _fitting(self, hint: Hint) -> list[Candidate]:
        """The candidates that agree with what is marked."""
        if not len(hint.vertices):
            return self.candidates
        marked = np.setdiff1d(self.shell.index[hint.vertices], -1)
        if hint.complete:
            self.marked.add(opening := describe(self.shell, marked, marked))
            return [Candidate(opening, 1.0, marked=True)] if opening.width > 0 else []
        points = self.shell.vertices[marked]
        return [
            Candidate(each.opening, 1.0)
            for each in self.candidates
            if np.median(cKDTree(self.shell.vertices[each.opening.rim]).query(points)[0]) < 0.2 * each.opening.width
        ]

    def _best_of(self, layouts: list[Layout], best: Finding | None) -> Finding | None:
        """Tracing a layout's loops may add to its doubt, and then the next layout gets a try."""
        tried = len(self.margins)
        for layout in layouts:
            if layout.doubt >= (best.doubt - 0.1 if best else HOPELESS) or len(self.margins) - tried >= 3 * _MOST_TRIES:
                break
            finding = self._traced(layout)
            if finding is not None and finding.doubt < (best.doubt if best else HOPELESS):
                best = finding
        return best

    def _traced(self, layout: Layout) -> Finding | None:
        doubt, chains = 0.0, list[tuple[Ints, Ints] | None]()
        for opening in (*layout.eyes, layout.mouth):
            if opening in self.marked:
                chains.append(None)
                continue
            found = self._margin(opening, layout)
            if found is None:
                return None
            least_room = 0.6 if opening is layout.mouth else 0.35 if opening in self.supported else 0.8
            doubt = max(doubt, (found.blur - 0.3) / 0.12, -3 * np.log2(max(found.room, 1e-9) / least_room))
            upper, lower = split_loop(self.shell, found.loop, layout.up)
            chains.append((self.shell.originals(upper), self.shell.originals(lower)))
        eyes = np.mean([eye.centre for eye in layout.eyes], axis=0)
        leftwards = (layout.eyes[0].centre - eyes) @ np.cross(layout.up, layout.forward)
        size = float(length(eyes - layout.mouth.centre))
        return Finding(chains[:-1], chains[-1], bool(leftwards >= 0), eyes, size, layout.doubt + doubt)

    def _margin(self, opening: Opening, layout: Layout) -> margin.Margin | None:
        style = margin.LIPS if opening is layout.mouth else margin.LIDS
        if (opening, style) not in self.margins:
            view, eyeball = layout.forward, np.zeros(0, int)
            if style is margin.LIDS:
                # The skin round a human eye slopes away to the side, though the eye looks ahead.
                view = unit(opening.outward + margin.P["fwd"] * max(opening.outward @ view, 0) * view)
                eyeball = contents(self.pieces, self.skin, opening, _BEHIND_THE_LIDS)[: 99 * margin.P["ball"]]
            side = unit(np.cross(layout.up, view))
            corners = self.pieces.vertices[self.pieces.triangles[np.isin(self.pieces.labels, eyeball)]]
            frame = np.array([side, np.cross(view, side), view])
            self.margins[opening, style] = margin.trace_margin(self.shell, opening, frame, style, corners)
        return self.margins[opening, style]
