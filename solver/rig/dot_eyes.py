"""Dot eyes, which are drawn on a face or stuck on it. A blink squashes one to an arc, and it slides to look about.

An eye is a dot if it has a blink line (see `surgery.eyes.dots`). The source's lids are not transferred to the skin
around it. Each key that works them is read as four numbers, which pose the dot, the edges of its hole, and the line.
A lash that is a piece of its own comes down onto the line.
"""

from __future__ import annotations

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.closure import NEARLY_SHUT, closed_fraction, is_open
from ..anatomy.eyeballs import Eyeball
from ..anatomy.frame import FORWARD, LEFT, UP
from ..anatomy.openings import Opening
from ..anatomy.probe import Probe
from ..geometry.vectors import length, mask_of, smoothstep, unit
from ..model.arrays import Floats, Ints
from ..model.names import LINE_AT_REST, Role
from .missing_eye import MissingEye
from .pupils import Pupil

# These lengths are in widths of the hole.
_MOST_SAG = 0.16  # The arc's middle is at most this far below or above its ends.
_LINE_LIFT, _DOT_SUNK = 0.025, 0.015  # In a blink the line is this far in front of the lids, and the dot behind them.
_UPPER_LID_LIFT = 0.006  # Keys add up, so lids may pass each other. The upper one is then this far in front.
_LINE_CLEARANCE = 0.1  # The line clears the skin that is this near to it.
_LONGEST_STROKE = 0.75  # Shut, a lash reaches at most this far from the hole's middle.
_SKIN_REACH = 0.6  # Skin this near to the hole gives way as the dot slides or widens.

_SQUASHED = 0.02  # A shut dot keeps this fraction of its height and depth, so that no face loses its area.
_BEHIND_LINE = 0.88  # It is at most this fraction as wide as the line, whose thin ends would not hide it.
_LID_LINE = 0.25  # Unless a key says otherwise, the lids meet this fraction of the way up the eye.
_TRAVEL = 0.7  # A dot slides this fraction as far as the source's pupil, each in widths of its own eye.
_LOOKING = 0.02, 0.06  # A key becomes a look, which squashes nothing, as the pupil travels this many eye widths.
_MOST_SQUASH = 1.08  # A mix may shut a dot by this many blinks, since the line hides a little overlap.
_SQUINT = 0.6  # A key that is no blink narrows the dot by this fraction of what it does to the source's eye.


class DotEye:
    """One of the target's dot eyes, and the source's eye on that side.

    It moves k vertices: the hole's edges and socket, the dot, the line and lashes, and the skin around. Their (3, k)
    `_local` places are in widths of the hole, from its middle.
    """

    def __init__(self, source: Anatomy, target: Anatomy, side: str) -> None:
        self.side, self._theirs, head = side, source.head.skin.eyes[side], source.head
        self.lids = MissingEye(source, head.skin.eyes.keys() - {side})
        self._rim, self._pupil = Probe(head, head.skin.vertices[self._theirs.rim], len(self._theirs.rim)), None
        if ball := Eyeball.of(source, side):
            ahead = ball.points @ ball.sight[FORWARD]
            self._pupil = Probe(head, ball.vertices[ahead >= np.quantile(ahead, 0.9)])

        head, skin = target.head, target.head.skin
        eye = skin.eyes[side]
        dot, line = (_of_eye(target, side, role) for role in (Role.EYEBALL, Role.BLINK_LINE))
        own = mask_of(eye.rim, len(skin.points)) | skin.insides[side]
        around = np.flatnonzero(~own & skin.nearest_to(side) & (skin.depth < _SKIN_REACH * eye.width))
        lashes = target.parts.of_eye(list(skin.eyes).index(side), Role.FOLLOWER)
        groups = skin.vertices[own], np.setdiff1d(dot, skin.vertices), np.r_[line, lashes], skin.vertices[around]
        self._vertices = np.concatenate(groups)
        kinds = np.repeat(np.eye(4, dtype=bool), list(map(len, groups)), axis=1)
        self._is_lid, self._is_dot, self._is_line, self._is_skin = kinds
        self._is_own, self._is_lash = ~self._is_skin, np.isin(self._vertices, lashes)

        centre, self._axes = _hole_frame(eye, head.points[line])
        self._local, rim = (
            self._axes @ (points - centre).T / eye.width**2 for points in (head.points[self._vertices], eye.points)
        )
        self._height = float(np.ptp(rim[UP]))
        self._own_pupil = Pupil(head, groups[1], self._local[:FORWARD, self._is_dot].T)
        self._giving = np.ones(len(self._vertices))
        self._giving[self._is_skin] = smoothstep(_SKIN_REACH * eye.width, 0, skin.depth[around])

        nearest = length(self._local.T[:, None, :FORWARD] - rim.T[:, :FORWARD]).argmin(axis=1)
        across, rise = self._squashed(head.island[self._vertices])
        shut = np.c_[across, rise, self._shut_depths(across, rise, rim, nearest)]
        self._shutting, self._arc = (shut - self._local.T) * self._is_own[:, None], (1 - 4 * across**2) * self._is_own
        # The socket goes with the nearest edge, so that none of its faces turns over.
        edge = np.searchsorted(np.flatnonzero(own), eye.rim)[nearest[self._is_lid]]
        self._shutting[self._is_lid], self._arc[self._is_lid] = self._shutting[edge], self._arc[edge]
        # The middle of its floor is already where the lids meet, and either edge would take it far past the other.
        off_middle = length(self._local[:FORWARD].T)
        middle = np.flatnonzero(self._is_lid)[off_middle[self._is_lid] < off_middle[edge] / 2]
        self._shutting[middle], self._arc[middle] = 0, 1

        # Other keys carry the dot with the skin at its hole.
        self._border = np.setdiff1d(skin.vertices[skin.edges[eye.rim].indices], skin.vertices[own])
        apart = length(head.points[self._vertices[self._is_own], None] - head.points[self._border])
        weights = 1 / (apart / eye.width + _SQUASHED) ** 3
        self._carrying = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

    def _squashed(self, island: Ints) -> tuple[Floats, Floats]:
        """Return the (k,) places across and up when all lies along the hole's middle, given the (k,) islands."""
        x, y, _ = self._local
        across, rise, is_sliver = x.copy(), _SQUASHED * y, self._is_line & ~self._is_lash
        # At rest the line is shrunk to a sliver. It grows back to its full length and thickness.
        sliver = self._local.T[is_sliver]
        opposite = sliver[length(sliver[:, None] - sliver).argsort(axis=1)[:, 1]]
        across[is_sliver] /= LINE_AT_REST[LEFT]
        rise[is_sliver] = ((sliver - opposite)[:, UP] / 2 / LINE_AT_REST[UP]).clip(-_MOST_SAG, _MOST_SAG)
        across[self._is_dot] = x[self._is_dot].clip(*_BEHIND_LINE * np.sort(across[is_sliver])[[0, -1]])
        # A lash loses its arch, and keeps its thickness.
        for stroke in (self._is_lash & (island == number) for number in np.unique(island[self._is_lash])):
            across[stroke] *= min(_LONGEST_STROKE / np.abs(across[stroke]).max(), 1)
            terms = np.vander(x[stroke], 3)
            off_middle = y[stroke] - terms @ np.linalg.lstsq(terms, y[stroke], rcond=None)[0]
            rise[stroke] = off_middle.clip(-_MOST_SAG, _MOST_SAG)
        return across, rise

    def _shut_depths(self, across: Floats, rise: Floats, rim: Floats, nearest: Ints) -> Floats:
        """Return the (k,) places forward when shut: the lids on the skin, the dot behind them and the line in front.

        `rim` holds the (3, r) places of the hole's edge, and `nearest` each vertex's index into those.
        """
        (x, y, z), lift = self._local, np.zeros(len(across))
        level = np.polyval(np.polyfit(rim[LEFT], rim[FORWARD], 2), across)
        lift[self._is_lid] = _UPPER_LID_LIFT * y[self._is_lid] / self._height
        lift[self._is_dot] = np.minimum(z - rim[FORWARD, nearest], _SQUASHED * (z - z.max()))[self._is_dot] - _DOT_SUNK
        # The line's ends reach past the hole, where the skin may stand higher.
        is_level = np.abs(y) < _MOST_SAG + np.ptp(rise[self._is_line]) / 2
        beside = self._is_skin & is_level & (z < level + _SKIN_REACH / 2)
        is_near = np.abs(across[self._is_line, None] - x[beside]) < _LINE_CLEARANCE
        lift[self._is_line] = _LINE_LIFT + (is_near * (z - level)[beside]).max(axis=1, initial=0)
        lift[self._is_lash] += _UPPER_LID_LIFT
        return np.asarray(level + lift)

    def read(self, offsets: Floats, lid_line: float) -> Floats:
        """Return what the source's (n, 3) `offsets` mean: the closed fraction, the arc's sag, and a (2,) slide."""
        theirs, rim = self._theirs, self._rim.read(offsets)
        pupil = self._pupil.read(offsets) if self._pupil else None
        look = np.zeros(2) if pupil is None else theirs.axes[:FORWARD] @ pupil.mean(axis=0) / theirs.width
        is_worked = rim is not None and is_open(theirs) and self.lids.works_lids(offsets)
        closed = float(closed_fraction(theirs, rim)) if rim is not None and is_worked else 0.0
        shut = smoothstep(*NEARLY_SHUT, closed)
        closed *= _SQUINT * float(smoothstep(*_LOOKING[::-1], length(look)))
        sag = np.clip((0.5 - np.nan_to_num(lid_line, nan=_LID_LINE)) * self._height, -_MOST_SAG, _MOST_SAG)
        return np.asarray(np.r_[closed + shut * (1 - closed), sag, _TRAVEL * (1 - shut) * look], np.float32)

    def pose(self, moves: Floats, reading: Floats) -> None:
        """Add the dot's motion to a key's (points, 3) `moves` of the head, given what `read` returned for that key."""
        closed, sag, *slide = reading
        moves[self._vertices[self._is_own]] = self._carrying @ moves[self._border]
        local = max(closed, 0) * (self._shutting - np.outer(sag * self._arc, np.eye(3)[UP]))
        within = self._own_pupil.share(np.array(slide))
        local[:, :FORWARD] += np.outer((1 - within) * self._giving * ~self._is_lash, slide)
        local[self._is_dot, :FORWARD] += np.outer(within * self._own_pupil.weights, slide)
        local[:, UP] -= min(closed, 0) * self._giving * self._local[UP].clip(-self._height, self._height) / 2
        moves[self._vertices] += local @ self._axes


def within_mixes(readings: Floats, mixes: Floats) -> Floats:
    """Return (keys, 4) readings in which squints are weakened, so that no mix of (keys, mixes) squashes a dot too far.

    Keys add up, and a dot that is squashed beyond shut turns inside out and pulls its line under the skin.
    """
    closed = readings[:, 0]
    squint = np.where(closed < 1, closed.clip(0), 0)
    room = (_MOST_SQUASH - (closed - squint) @ mixes).clip(0) / (squint @ mixes + 1e-9)
    kept = np.where(mixes > 0, room, 1).min(axis=1, initial=1)
    return np.asarray(np.c_[closed - (1 - kept) * squint, readings[:, 1:]], np.float32)


def _hole_frame(eye: Opening, line: Floats) -> tuple[Floats, Floats]:
    """Return the hole's (3,) middle, and (3, 3) axes that are as long as it is wide.

    They lie in the hole's plane, so that the dot slides along the skin. The (n, 3) blink `line` says what is level.
    """
    out = np.linalg.svd(eye.points - eye.points.mean(axis=0), full_matrices=False)[2][2]
    out *= np.sign(out @ eye.axes[FORWARD])
    ends = line[np.argsort(line @ eye.axes[LEFT])]
    left = ends[-2:].mean(axis=0) - ends[:2].mean(axis=0)
    left = unit(left - out * (out @ left))
    axes = np.array([left, np.cross(out, left), out])
    return ((eye.points @ axes.T).min(axis=0) + (eye.points @ axes.T).max(axis=0)) / 2 @ axes, axes * eye.width


def dot_eyes(source: Anatomy, target: Anatomy, sides: list[str]) -> list[DotEye]:
    """Return the target's eyes, among `sides`, that have a blink line."""
    return [DotEye(source, target, side) for side in sides if len(_of_eye(target, side, Role.BLINK_LINE)) > 2]


def _of_eye(face: Anatomy, side: str, role: Role) -> Ints:
    """Return the vertices of a role that are nearer to this eye than to the other."""
    eyes, vertices = face.head.skin.eyes, np.flatnonzero(face.parts.having(role))
    apart = length(face.head.points[vertices, None] - np.array([eye.centre for eye in eyes.values()]))
    return np.asarray(vertices[apart.argmin(axis=1) == list(eyes).index(side)])
