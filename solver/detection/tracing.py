"""From a candidate to the chains of its lids or lips, and the doubt that they are no more than a dent or a crease."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry.vectors import length, smoothstep, unit
from ..marks.corners import split_loop
from ..model.arrays import Floats, Ints
from .cues import Cues
from .layout import EXCUSED, Candidate, Layout, Range
from .lid_shells import shell_edges
from .margin import LID_STYLE, LIP_STYLE, SHUT_LID_STYLE, trace_margin
from .openings import is_shut
from .pieces import Pieces
from .shell import Shell
from .trial import eye_left_showing, mouth_opened

BLUR = Range(0, 0.3, 0.12)
SOCKET_ROOM = Range(0.8, np.inf, 1.26, (0.3, np.inf), is_ratio=True)
LINING_ROOM = Range(0.4, np.inf, 1.26, is_ratio=True)
CHIN = Range(0.06, np.inf, 0.02)  # how far the skin goes on below the lips, in their widths. It ends at a neck
# The cosine between the line through the corners and the face's sideways axis.
EYE_LEVEL, MOUTH_LEVEL = Range(0.7, 1, 0.1), Range(0.95, 1, 0.1)
# What the trials show.
EYE_LEFT_SHOWING, MOUTH_OPENED = Range(0, 0.05, 0.12), Range(0.3, 1, 0.1)
_SNOUT = 0.45, 0.8  # how far the middle of the lips is from between their corners, in their width
_STANDS_UPRIGHT = np.cos(np.radians(70))  # a face that leans farther from the way that its character stands is lying
_EXACT = 0.003  # in eye widths
_AROUND_EYE, _IMAGE_REACH = 3, 1.5  # in eye widths: the skin that may hide lids, and that may be their mirror image
_BEHIND_THE_LIDS = 0.1  # in eye widths. Lashes and tear films lie further forward than eyeballs


@dataclass(frozen=True, eq=False)
class Trace:
    """The upper and the lower chain, or none for an opening that is marked already or has no loop.

    marks: as the face's vertices. `lines`: their points, in order. `on_shell`: the shell's vertices, if both are on it.
    """

    doubt: float = 0.0
    marks: tuple[Ints, ...] = ()
    lines: list[Floats] = field(default_factory=list)
    on_shell: tuple[Ints, ...] = ()


@dataclass(frozen=True, eq=False)
class Tracer:
    pieces: Pieces
    skin: int
    shell: Shell
    cues: Cues
    standing: Floats | None

    def eye(self, candidate: Candidate, layout: Layout) -> Trace:
        if candidate.marked:
            return Trace()
        opening, pieces, shell = candidate.opening, self.pieces, self.shell
        # The skin round a human eye slopes away to the side, though the eye looks ahead.
        frame = _frame(
            unit(opening.outward + max(float(opening.outward @ layout.forward), 0) / 2 * layout.forward), layout
        )
        edges = {}
        if balls := self.cues.eyeballs(opening):
            around = shell.triangles[length(shell.middles - opening.centre) < _AROUND_EYE * opening.width]
            # The skin under loose lids says little about where the eye looks.
            ahead = _frame(unit(opening.outward + 2 * layout.forward), layout)
            edges = shell_edges(pieces, self.skin, balls, shell.vertices[around], ahead)
        marks = {half: np.flatnonzero(np.isin(pieces.index, edge)) for half, edge in edges.items()}
        lines = {half: pieces.vertices[edge] for half, edge in edges.items()}
        if len(edges) == 2:
            return Trace(0.0, (marks[0], marks[1]), [lines[0], lines[1]])

        behind = self.cues.eyeballs(opening, _BEHIND_THE_LIDS) or balls
        eyeball = np.concatenate([np.zeros((0, 3, 3)), *map(pieces.corners, behind)])
        margin = trace_margin(shell, opening, frame, SHUT_LID_STYLE if is_shut(shell, opening) else LID_STYLE, eyeball)
        if margin is None:
            return Trace(np.inf)
        chains = split_loop(shell, margin.loop, self._upright(layout))
        doubt = max(
            BLUR.doubt(np.array(margin.blur)) * (1 - EXCUSED * candidate.as_eye),
            SOCKET_ROOM.doubt(np.array(margin.room), candidate.as_eye),
            EYE_LEVEL.doubt(self._level(chains[0], frame)),
        )
        if balls:
            doubt = doubt + EYE_LEFT_SHOWING.doubt(
                np.array(eye_left_showing(shell, margin.loop, np.concatenate([*map(pieces.corners, balls)]), frame))
            )
        on_skin = self._on_skin(float(doubt), chains)
        if not edges:
            return on_skin
        marks, lines = dict(enumerate(on_skin.marks)) | marks, dict(enumerate(on_skin.lines)) | lines
        return Trace(on_skin.doubt, (marks[0], marks[1]), [lines[0], lines[1]])

    def mirrored(self, trace: Trace, one: Candidate, other: Candidate) -> Trace | None:
        """The trace of the `other` eye, where its eyeball and its lids are the very images of the `one`'s."""
        balls = [self.cues.eyeballs(each.opening) for each in (one, other)]
        if not trace.on_shell or other.marked or not all(balls) or set(balls[0]) & set(balls[1]):
            return None
        here, there = (self.pieces.centres[max(pieces, key=self.pieces.areas.__getitem__)] for pieces in balls)
        side, shell = unit(here - there), self.shell
        near = np.flatnonzero(length(shell.vertices - other.opening.centre) < _IMAGE_REACH * other.opening.width)
        chains = []
        for line in trace.lines:
            apart = cdist(line - 2 * np.outer((line - (here + there) / 2) @ side, side), shell.vertices[near])
            if ((apart < _EXACT * other.opening.width).sum(1) != 1).any():
                return None
            chains.append(near[apart.argmin(1)])
        return self._on_skin(trace.doubt, (chains[0], chains[1]))

    def mouth(self, candidate: Candidate, layout: Layout) -> Trace:
        if candidate.marked:
            return Trace()
        opening, shell = candidate.opening, self.shell
        frame = _frame(_along_snout(shell.vertices[opening.rim], layout), layout)
        if (margin := trace_margin(shell, opening, frame, LIP_STYLE, np.zeros((0, 3, 3)))) is None:
            return Trace(np.inf)
        chains = split_loop(shell, margin.loop, layout.up)
        heights = shell.vertices @ frame[1]
        doubt = max(
            BLUR.doubt(np.array(margin.blur)) * (1 - EXCUSED * candidate.as_mouth),
            LINING_ROOM.doubt(np.array(margin.room)),
            MOUTH_LEVEL.doubt(self._level(chains[0], frame)),
            CHIN.doubt(np.asarray((heights[margin.loop].min() - heights.min()) / opening.width)),
        )
        return self._on_skin(float(doubt + MOUTH_OPENED.doubt(np.array(mouth_opened(shell, *chains, frame)))), chains)

    def _upright(self, layout: Layout) -> Floats:
        """Up, for the corners of a round eye. If it faces aside, any error in the face's pitch shuts it askew."""
        if self.standing is None or self.standing @ layout.up < _STANDS_UPRIGHT:
            return layout.up
        return unit(layout.up * (layout.up @ self.standing) + layout.forward * (layout.forward @ self.standing))

    def _level(self, chain: Ints, frame: Floats) -> Floats:
        return np.asarray(abs(unit(self.shell.vertices[chain[0]] - self.shell.vertices[chain[-1]]) @ frame[0]))

    def _on_skin(self, doubt: float, chains: tuple[Ints, Ints]) -> Trace:
        return Trace(doubt, tuple(map(self.shell.originals, chains)), [self.shell.vertices[c] for c in chains], chains)


def _along_snout(rim: Floats, layout: Layout) -> Floats:
    """The way that the mouth faces. From where the rest of the face looks, a long snout would hide it."""
    side = unit(np.cross(layout.up, layout.forward))
    across = rim @ side
    corners, width = rim[[across.argmin(), across.argmax()]].mean(0), np.ptp(across) + 1e-30
    arch = np.average(rim, 0, smoothstep(width / 3, 0, np.abs(across - corners @ side)) + 1e-9) - corners
    arch -= side * (arch @ side)
    snout = smoothstep(*_SNOUT, length(arch) / width) * (arch @ layout.forward > 0)
    return unit(layout.forward + snout * (unit(arch) - layout.forward))


def _frame(view: Floats, layout: Layout) -> Floats:
    """Sideways, up, and towards the viewer."""
    side = unit(np.cross(layout.up, view))
    return np.array([side, np.cross(view, side), view])
