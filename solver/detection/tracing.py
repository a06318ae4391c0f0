"""Traces a candidate's lids or lips, and scores the doubt that it is only a dent or a crease."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.mirror import Mirror
from ..geometry.vectors import length, smoothstep, unit
from ..marks.corners import split_loop
from ..model.arrays import Floats, Ints
from .cues import Cues
from .doubt import SUPPORT_DISCOUNT, Range
from .lid_shells import shell_edges
from .margin import LID_STYLE, LIP_STYLE, SHUT_LID_STYLE, trace_margin
from .openings import Aperture, is_shut
from .pieces import Pieces
from .shell import Shell
from .trial import eye_left_showing, mouth_opened

# These three ranges judge a `Margin`'s blur and room.
BLUR = Range(0, 0.3, 0.12)
SOCKET_ROOM = Range(0.8, np.inf, 1.26, 0.3, is_ratio=True)
LINING_ROOM = Range(0.4, np.inf, 1.26, is_ratio=True)
# The line through the lips' corners is at least this many of the opening's widths. Welded lips leave only a stub.
LIPS_WIDTH = Range(0.6, np.inf, 1.2, is_ratio=True)
# These judge the cosine between the line through the corners and the face's sideways axis.
EYE_LEVEL, MOUTH_LEVEL = Range(0.7, 1, 0.1), Range(0.95, 1, 0.1)
# These judge the results of the trial blink and the trial jaw opening in `trial`.
EYE_LEFT_SHOWING, MOUTH_OPENED = Range(0, 0.05, 0.12), Range(0.3, 1, 0.1)
# A mouth counts as a snout as its middle juts out from its corners by this range of mouth widths.
_SNOUT = 0.45, 0.8
# A face that tilts by more than this from the character's up axis is lying down.
_STANDS_UPRIGHT = np.cos(np.radians(70))
# A chain of edges is the mirror image of a lid if most of it is within this many eye widths of that.
_MIRROR_TOLERANCE = 0.01
_MIRROR_ROUNDS = 4
# Skin within the first radius may hide the lids. Mirror images are looked for within the second. Both are in eye
# widths.
_AROUND_EYE, _MIRROR_REACH = 3, 1.5
# An eyeball's centre is this many eye widths behind the rim. Lashes and tear films lie farther forward.
_BEHIND_THE_LIDS = 0.1


@dataclass(frozen=True, eq=False)
class Candidate:
    """An opening at a feature's place, with its support from 0 to 1 and the doubt about its place and shape."""

    opening: Aperture
    support: float
    doubt: float


@dataclass(frozen=True, eq=False)
class Trace:
    """The upper and lower chain of an opening. There are none if it has no loop.

    chains:   each chain as vertex indices of the pieces.
    lines:    each chain as ordered (n, 3) points.
    on_shell: each chain as vertex indices of the shell, if both lie on it.
    """

    doubt: float = 0.0
    chains: tuple[Ints, ...] = ()
    lines: list[Floats] = field(default_factory=list)
    on_shell: tuple[Ints, ...] = ()


@dataclass(frozen=True, eq=False)
class Tracer:
    """`up` and `forward` are the face's unit axes."""

    pieces: Pieces
    skin: int
    shell: Shell
    cues: Cues
    character_up: Floats | None
    up: Floats
    forward: Floats

    def eye(self, candidate: Candidate) -> Trace:
        opening, pieces, shell = candidate.opening, self.pieces, self.shell
        # The skin around an eye slopes to the side or upwards although the eye looks ahead, so the view is turned
        # halfway to forward and level.
        view, up = (
            unit(opening.outward + max(float(opening.outward @ self.forward), 0) / 2 * self.forward),
            self.upright(),
        )
        frame = _frame(unit(view - up * (view @ up) / 2), up)
        edges = {}
        if balls := self.cues.eyeballs(opening):
            around = shell.triangles[length(shell.middles - opening.centre) < _AROUND_EYE * opening.width]
            # The skin under separate lid pieces says little about where the eye looks, so this view is mostly forward.
            ahead = _frame(unit(opening.outward + 2 * self.forward), self.up)
            edges = shell_edges(pieces, self.skin, balls, shell.vertices[around], ahead)
        lines = {half: pieces.vertices[edge] for half, edge in edges.items()}
        if len(edges) == 2:
            return Trace(0.0, (edges[0], edges[1]), [lines[0], lines[1]])

        behind = self.cues.eyeballs(opening, _BEHIND_THE_LIDS) or balls
        eyeball = np.concatenate([np.zeros((0, 3, 3)), *map(pieces.corners, behind)])
        margin = trace_margin(shell, opening, frame, SHUT_LID_STYLE if is_shut(shell, opening) else LID_STYLE, eyeball)
        if margin is None:
            return Trace(np.inf)
        chains = split_loop(shell, margin.loop, self.upright())
        doubt = max(
            BLUR.doubt(margin.blur) * (1 - SUPPORT_DISCOUNT * candidate.support),
            SOCKET_ROOM.doubt(margin.room, candidate.support),
            EYE_LEVEL.doubt(self._level(chains[0], frame)),
        )
        if balls:
            doubt = doubt + EYE_LEFT_SHOWING.doubt(
                eye_left_showing(shell, margin.loop, np.concatenate([*map(pieces.corners, balls)]), frame)
            )
        on_skin = self.on_skin(doubt, chains)
        if not edges:
            return on_skin
        edges, lines = dict(enumerate(on_skin.chains)) | edges, dict(enumerate(on_skin.lines)) | lines
        return Trace(on_skin.doubt, (edges[0], edges[1]), [lines[0], lines[1]])

    def mirrored(self, trace: Trace, one: Candidate, other: Candidate) -> Trace | None:
        """Return the `trace` of the eye `one` mirrored onto `other`, or None unless the two are mirror images."""
        balls = [self.cues.eyeballs(each.opening) for each in (one, other)]
        if not trace.on_shell or not all(balls) or set(balls[0]) & set(balls[1]):
            return None
        here, there = (self.pieces.centres[max(pieces, key=self.pieces.areas.__getitem__)] for pieces in balls)
        shell = self.shell
        near = np.flatnonzero(length(shell.vertices - other.opening.centre) < _MIRROR_REACH * other.opening.width)
        chains, tree = [], cKDTree(shell.vertices[near], balanced_tree=False)
        # Eyeballs are often placed by hand, so the skin itself has the last word on where the mirror is.
        mirror = Mirror.between(here, there).refined(np.vstack(trace.lines), tree, _MIRROR_ROUNDS)[0]
        for line in trace.lines:
            apart, found = tree.query(mirror.points(line))
            chain = near[found]
            is_joined = shell.edges[chain[1:], chain[:-1]].all()
            if not is_joined or np.median(apart) > _MIRROR_TOLERANCE * other.opening.width:
                return None
            chains.append(chain)
        return self.on_skin(trace.doubt, (chains[0], chains[1]))

    def mouth(self, candidate: Candidate) -> Trace:
        opening, shell = candidate.opening, self.shell
        frame = _frame(_along_snout(shell.vertices[opening.rim], self.up, self.forward), self.up)
        if (margin := trace_margin(shell, opening, frame, LIP_STYLE, np.zeros((0, 3, 3)))) is None:
            return Trace(np.inf)
        chains = split_loop(shell, margin.loop, self.up)
        doubt = max(
            BLUR.doubt(margin.blur) * (1 - SUPPORT_DISCOUNT * candidate.support),
            LINING_ROOM.doubt(margin.room),
            LIPS_WIDTH.doubt(float(np.ptp(shell.vertices[margin.loop] @ frame[0])) / opening.width),
            MOUTH_LEVEL.doubt(self._level(chains[0], frame)),
        )
        return self.on_skin(doubt + MOUTH_OPENED.doubt(mouth_opened(shell, *chains, frame)), chains)

    def upright(self) -> Floats:
        """Return the up axis by which a round eye's corners are chosen.

        The character's up axis is used where it can be, because any error in the face's pitch would make a side-facing
        eye close at a slant.
        """
        if self.character_up is None or self.character_up @ self.up < _STANDS_UPRIGHT:
            return self.up
        return unit(self.up * (self.up @ self.character_up) + self.forward * (self.forward @ self.character_up))

    def _level(self, chain: Ints, frame: Floats) -> float:
        return float(abs(unit(self.shell.vertices[chain[0]] - self.shell.vertices[chain[-1]]) @ frame[0]))

    def on_skin(self, doubt: float, chains: tuple[Ints, Ints]) -> Trace:
        shell = self.shell
        return Trace(doubt, tuple(shell.in_pieces[c] for c in chains), [shell.vertices[c] for c in chains], chains)


def _along_snout(rim: Floats, up: Floats, forward: Floats) -> Floats:
    """Return the direction from which to view the mouth with this (n, 3) `rim`.

    It turns from the face's forward axis to the snout's, since a long snout would otherwise hide the mouth.
    """
    side = unit(np.cross(up, forward))
    across = rim @ side
    corners, width = rim[[across.argmin(), across.argmax()]].mean(0), np.ptp(across) + 1e-30
    arch = np.average(rim, 0, smoothstep(width / 3, 0, np.abs(across - corners @ side)) + 1e-9) - corners
    arch -= side * (arch @ side)
    snout = smoothstep(*_SNOUT, length(arch) / width) * (arch @ forward > 0)
    return unit(forward + snout * (unit(arch) - forward))


def _frame(view: Floats, up: Floats) -> Floats:
    """Return a (3, 3) frame whose rows are sideways, up, and `view`, which points towards the viewer."""
    side = unit(np.cross(up, view))
    return np.array([side, np.cross(view, side), view])
