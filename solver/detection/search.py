"""The search of one piece for a face: its openings, the best way to arrange them, and their loops."""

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

# Doubts.
HOPELESS = 2.6  # from which a face is refused
_CONVINCING_ALONE = 1.0  # below which a feature is kept although the rest of the face was not found
_CLICKED = 2.0  # how much more is accepted of a face for each feature that the artist has pointed at
_NOT_THE_SKIN = 0.5  # so that the skin wins over a copy of it that faces inwards, or lacks the marks
_WORTH_ANOTHER_TRY = 0.1
_SHARED_RIM = 0.3  # share of its vertices that an opening has in common with another, above which it is a part of it

_WELL_SUPPORTED = 0.6
_MOST_TRACES = 18
_NEAR_A_MARK = 0.7  # in widths of the opening, from its centre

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


class Search:
    """Of the two `eyes`, one that has marks comes first."""

    def __init__(self, face: Face, pieces: Pieces, skin: int, eyes: list[Hint], mouth: Hint) -> None:
        self._face, self._eyes, self._mouth = face, eyes, mouth
        self._shell = shell = make_shell(pieces, skin)
        cues = Cues(face, pieces, skin, shell)
        openings = find_openings(shell, find_pockets(face, pieces, skin, shell))
        self._candidates = [Candidate(opening, *cues.supports(opening)) for opening in openings]
        self._standing = None if face.evidence.up is None else unit(np.asarray(face.evidence.up, float))
        self._tracer = Tracer(pieces, skin, shell, cues, self._standing)
        elsewhere = any((shell.index[hint.vertices] < 0).mean() > 0.5 for hint in (*eyes, mouth) if len(hint.vertices))
        self._handicap = _NOT_THE_SKIN * (shell.inside_out + elsewhere)

    def whole_face(self) -> Finding | None:
        hints = (*self._eyes, self._mouth)
        limit = HOPELESS + _CLICKED * sum(len(hint.vertices) > 0 and not hint.complete for hint in hints)
        first, second, mouths = map(self._fitting, hints)
        best = self._best_of(two_eyed(first, second, mouths, self._standing), limit)
        if len(self._eyes[1].vertices) or (best and len(self._eyes[0].vertices)):
            return best
        return self._best_of(one_eyed(first, mouths, self._standing), best.doubt if best else limit) or best

    def lone_feature(self) -> Finding | None:
        """The eyes, or else the mouth, of a face whose other features are not there or cannot be made out."""
        if self._standing is None:
            return None
        layouts = []
        if not any(len(hint.vertices) for hint in self._eyes):
            layouts += eyes_alone([each for each in self._candidates if each.as_eye >= _WELL_SUPPORTED], self._standing)
        found = self._best_of(layouts, _CONVINCING_ALONE)
        if found or len(self._mouth.vertices):
            return found
        mouths = [each for each in self._candidates if each.as_mouth >= _WELL_SUPPORTED > each.as_eye]
        return self._best_of(mouths_alone(mouths, self._standing), _CONVINCING_ALONE)

    def _fitting(self, hint: Hint) -> list[Candidate]:
        """The candidates that agree with what is marked."""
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
        """Marks on lids that are pieces of their own stand for the skin beside them."""
        own = self._shell.index[vertices]
        if (own >= 0).mean() > 0.5:
            return np.unique(own[own >= 0])
        return np.unique(cKDTree(self._shell.vertices).query(self._face.vertices[vertices])[1])

    def _best_of(self, layouts: list[Layout], limit: float) -> Finding | None:
        """Tracing a layout's loops and trying them may add to its doubt, and then the next layout gets a try."""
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
                best, limit = self._finding(layout, [traces[key] for key in wanted], doubt), doubt - _WORTH_ANOTHER_TRY
        return best

    def _finding(self, layout: Layout, traces: list[Trace], doubt: float) -> Finding:
        eyes, mouth = traces[: len(layout.eyes)], traces[-1] if layout.mouth else Trace()
        centres: list[Floats] = [each.opening.centre for each in layout.eyes]
        return Finding(
            [self._lacking(trace, hint) for trace, hint in zip(eyes, self._eyes, strict=False)],
            self._lacking(mouth, self._mouth),
            not centres or bool((centres[0] - centres[-1]) @ np.cross(layout.up, layout.forward) >= 0),
            doubt + self._handicap,
            is_rough([trace.lines for trace in eyes], mouth.lines),
        )

    def _lacking(self, trace: Trace, hint: Hint) -> Chains:
        if not len(hint.half) or not trace.marks:
            return trace.marks
        if trace.on_shell and len(half := np.setdiff1d(self._shell.index[hint.half], -1)):
            return (self._shell.originals(other_half(self._shell, trace.on_shell, half)),)
        return (min(trace.marks, key=lambda mark: len(np.intersect1d(mark, hint.half))),)


def _overlap(layout: Layout) -> bool:
    """Whether an eye is a mere corner of the mouth, or of the other eye."""
    openings = [each.opening for each in (*layout.eyes, layout.mouth) if each]
    return any(np.isin(one.rim, other.rim).mean() > _SHARED_RIM for one, other in permutations(openings, 2))
