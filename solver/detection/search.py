"""Searches one piece for a face: finds its openings, ranks their layouts, and traces the best."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.vectors import length, unit
from ..model.arrays import Floats, Ints
from ..model.face import Face
from .cues import Cues
from .halves import other_half
from .layout import Candidate, Layout, eyes_alone, mouths_alone, one_eyed, two_eyed
from .openings import describe, find_openings
from .pieces import Pieces
from .pockets import find_pockets
from .roughness import is_rough
from .shell import make_shell
from .tracing import Trace, Tracer

# The next five are amounts of doubt, which `layout` defines.
# A face with this much doubt is refused.
_REFUSAL_DOUBT = 2.6
# Eyes or a mouth with less doubt than this are kept even if the rest of the face was not found.
_LONE_FEATURE_DOUBT = 1.0
# The limit rises by this for each feature that the artist has pointed at.
_ALLOWANCE_PER_CLICK = 2.0
# This is added for a piece that is inside out or lacks the artist's marks, so that the skin beats a copy of it.
_NOT_THE_SKIN = 0.5
# Another layout is traced only if it could beat the best so far by this much.
_LEAST_IMPROVEMENT = 0.1
# An opening that shares more than this fraction of its rim with another is a part of that one.
_SHARED_RIM = 0.3

# Eyes without a mouth, or a mouth without eyes, need at least this support.
_WELL_SUPPORTED = 0.6
_MOST_TRACES = 18
# A mark belongs to an opening if it is within this many of the opening's widths from its centre.
_NEAR_A_MARK = 0.7

Chains = tuple[Ints, ...]


@dataclass(frozen=True, eq=False)
class Hint:
    """What the artist has marked on one opening.

    vertices: all marked vertices, including mere clicks.
    complete: whether both the upper and the lower chain are marked.
    half:     the vertices of the chains that are marked in full.
    """

    vertices: Ints
    complete: bool
    half: Ints


@dataclass(frozen=True, eq=False)
class Finding:
    """A detected face: the missing chains of each eye and the mouth, upper first, as vertex indices of the face.

    `eyes` are in the order of their hints, and `first_is_left` says which is which. `rough` means that the artist
    should check the chains.
    """

    eyes: list[Chains]
    mouth: Chains
    first_is_left: bool
    doubt: float
    rough: bool


class Search:
    """The search of the piece `skin`. If only one of the two `eyes` has marks, it must come first."""

    def __init__(self, face: Face, pieces: Pieces, skin: int, eyes: list[Hint], mouth: Hint) -> None:
        self._face, self._eyes, self._mouth = face, eyes, mouth
        self._shell = shell = make_shell(pieces, skin)
        cues = Cues(face, pieces, skin, shell)
        openings = find_openings(shell, find_pockets(face, pieces, skin, shell))
        self._candidates = [Candidate(opening, *cues.supports(opening)) for opening in openings]
        self._character_up = None if face.evidence.up is None else unit(np.asarray(face.evidence.up, float))
        self._tracer = Tracer(pieces, skin, shell, cues, self._character_up)
        elsewhere = any((shell.index[hint.vertices] < 0).mean() > 0.5 for hint in (*eyes, mouth) if len(hint.vertices))
        self._piece_doubt = _NOT_THE_SKIN * (shell.inside_out + elsewhere)

    def whole_face(self) -> Finding | None:
        hints = (*self._eyes, self._mouth)
        limit = _REFUSAL_DOUBT + _ALLOWANCE_PER_CLICK * sum(
            len(hint.vertices) > 0 and not hint.complete for hint in hints
        )
        first, second, mouths = map(self._candidates_for, hints)
        best = self._best_of(two_eyed(first, second, mouths, self._character_up), limit)
        if len(self._eyes[1].vertices) or (best and len(self._eyes[0].vertices)):
            return best
        return self._best_of(one_eyed(first, mouths, self._character_up), best.doubt if best else limit) or best

    def lone_feature(self) -> Finding | None:
        """Return only the eyes, or else only the mouth, for a face whose other features cannot be found."""
        if self._character_up is None:
            return None
        layouts = []
        if not any(len(hint.vertices) for hint in self._eyes):
            layouts += eyes_alone(
                [each for each in self._candidates if each.as_eye >= _WELL_SUPPORTED], self._character_up
            )
        found = self._best_of(layouts, _LONE_FEATURE_DOUBT)
        if found or len(self._mouth.vertices):
            return found
        mouths = [each for each in self._candidates if each.as_mouth >= _WELL_SUPPORTED > each.as_eye]
        return self._best_of(mouths_alone(mouths, self._character_up), _LONE_FEATURE_DOUBT)

    def _candidates_for(self, hint: Hint) -> list[Candidate]:
        """Return the candidates that agree with what the artist has marked."""
        if not len(hint.vertices):
            return self._candidates
        points = self._face.vertices[hint.vertices]
        if hint.complete:
            opening = describe(self._shell, hint.vertices[:0], hint.vertices[:0], self._nearest_on_shell(hint.vertices))
            fits = opening.width > 0 and length(points.mean(0) - opening.centre) < _NEAR_A_MARK * opening.width
            return [Candidate(opening, 1.0, 1.0, marked=True)] if fits else []
        return [
            replace(each, as_eye=1.0, as_mouth=1.0)
            for each in self._candidates
            if np.median(length(points - each.opening.centre)) < _NEAR_A_MARK * each.opening.width
        ]

    def _nearest_on_shell(self, vertices: Ints) -> Ints:
        """Return the shell's vertices for a mark. A mark on a separate lid piece maps to the nearest skin."""
        own = self._shell.index[vertices]
        if (own >= 0).mean() > 0.5:
            return np.unique(own[own >= 0])
        return np.unique(cKDTree(self._shell.vertices).query(self._face.vertices[vertices])[1])

    def _best_of(self, layouts: list[Layout], limit: float) -> Finding | None:
        """Return the best face with less doubt than `limit`, from layouts that are sorted by doubt.

        Tracing a layout's loops can add doubt, so later layouts are traced for as long as they could still win.
        """
        best = None
        traces: dict[tuple[Candidate, bool], Trace] = {}
        for layout in layouts:
            if layout.doubt >= limit or len(traces) >= _MOST_TRACES:
                break
            wanted = [(each, False) for each in layout.eyes] + ([(layout.mouth, True)] if layout.mouth else [])
            if _overlap(layout) or any(layout.doubt + traces[key].doubt >= limit for key in wanted if key in traces):
                continue
            for each, is_mouth in (key for key in wanted if key not in traces):
                image = None
                if not is_mouth and each is not layout.eyes[0]:
                    image = self._tracer.mirrored(traces[wanted[0]], layout.eyes[0], each)
                traces[each, is_mouth] = image or (self._tracer.mouth if is_mouth else self._tracer.eye)(each, layout)
            doubt = layout.doubt + max(traces[key].doubt for key in wanted)
            if doubt < limit:
                best, limit = self._finding(layout, [traces[key] for key in wanted], doubt), doubt - _LEAST_IMPROVEMENT
        return best

    def _finding(self, layout: Layout, traces: list[Trace], doubt: float) -> Finding:
        eyes, mouth = traces[: len(layout.eyes)], traces[-1] if layout.mouth else Trace()
        centres: list[Floats] = [each.opening.centre for each in layout.eyes]
        return Finding(
            [self._missing_chains(trace, hint) for trace, hint in zip(eyes, self._eyes, strict=False)],
            self._missing_chains(mouth, self._mouth),
            not centres or bool((centres[0] - centres[-1]) @ np.cross(layout.up, layout.forward) >= 0),
            doubt + self._piece_doubt,
            is_rough([trace.lines for trace in eyes], mouth.lines),
        )

    def _missing_chains(self, trace: Trace, hint: Hint) -> Chains:
        """Return the traced chains that the artist has not marked already."""
        if not len(hint.half) or not trace.marks:
            return trace.marks
        if trace.on_shell and len(half := np.setdiff1d(self._shell.index[hint.half], -1)):
            return (self._shell.originals(other_half(self._shell, trace.on_shell, half)),)
        return (min(trace.marks, key=lambda mark: len(np.intersect1d(mark, hint.half))),)


def _overlap(layout: Layout) -> bool:
    """Return whether one of the layout's openings is only a part of another, such as a corner of the mouth."""
    openings = [each.opening for each in (*layout.eyes, layout.mouth) if each]
    return any(np.isin(one.rim, other.rim).mean() > _SHARED_RIM for one, other in permutations(openings, 2))
