"""Scores what lies in an opening, which tells a real eye or mouth from a dent.

Each cue is a number from 0 to 1. Cues are treated as independent, so an opening's support is 1 - prod(1 - weight *
cue). A missing cue never counts against an opening, since a character may lack any of them.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry import mesh
from ..geometry.vectors import dot, length, mask_of, scattered, smoothstep
from ..model.arrays import Floats
from ..model.colours import is_red, is_white
from ..model.face import Face
from .openings import Aperture
from .pieces import LEAST_ROUNDNESS, Pieces
from .shell import Shell

# The weight of each cue is the support that it gives on its own.
_EYEBALL_CUE, _TEETH_CUE, _COLOUR_CUE = 1.0, 0.5, 0.3

# Lengths below are in widths of the opening. Depth runs inwards from the rim, along the opening's axis.
# The front of an eyeball is at most this deep.
_DEEPEST_FRONT = 0.4
# A piece's size must be in these ranges for it to be an eyeball, or teeth.
_EYEBALL_SIZES, _TOOTH_SIZES = (0.2, 4.0), (0.05, 2.0)
# The centre of an eyeball is at least this deep. A negative depth is in front of the rim.
_LEAST_DEPTH = -0.2
# That centre is at most _MOST_DEPTH + _DEPTH_PER_SIZE * size deep.
_MOST_DEPTH, _DEPTH_PER_SIZE = 0.3, 0.6
# Its greatest distance from the axis is a constant, plus terms that grow with its size and its depth.
_MOST_OFF_AXIS, _OFF_AXIS_PER_SIZE, _OFF_AXIS_PER_DEPTH = 0.2, 0.3, 0.2
# The centre of a piece of teeth is at most this far from the axis, and this deep.
_TEETH_OFF_AXIS, _TEETH_DEPTH = 0.5, 1
# An eyeball's height is at least this fraction of its own width, and of the opening's height.
_LEAST_HEIGHT = 0.4
# Layers of one eye, such as cornea and iris, are at most this far apart. So are skin and a card that lies on it.
_LAYER_GAP = 0.3
# These are distances from the opening's centre: a point is on the axis, is outside the rim (measured on an ellipse of
# the opening's aspect), and is sampled by `_covers_skin`.
_ON_AXIS, _BEYOND_RIM, _COVER_RADIUS = 0.12, 0.6, 1.2

# A colour cue fades in as the fraction of samples that have it rises over this range.
_CUE_FRACTION = (0.03, 0.2)
# A piece covers the skin if more than this fraction of its points outside the rim are in front of the skin.
_COVERING_FRACTION = 0.85
_MOST_SAMPLES = 40
# A piece whose thickness is below this fraction of its width may be a row of teeth or a tongue.
_TEETH_THICKNESS = 0.4
# A pocket needs this area, in squared widths of the opening, to hold teeth.
_ROOM_FOR_TEETH = 1
_FAR_AWAY = 1e9


class Cues:
    """Evaluates the cues for the openings of one shell."""

    def __init__(self, face: Face, pieces: Pieces, skin: int, shell: Shell) -> None:
        self._face, self._pieces, self._skin, self._shell = face, pieces, skin, shell

    def support(self, opening: Aperture, is_mouth: bool) -> float:
        """Return from 0 to 1 how much speaks for the opening as a real mouth or eye, and not a dent."""
        some = scattered(opening.triangles, self._shell.middles, _MOST_SAMPLES)
        colours = self._face.evidence.colours_of(self._shell.sources[some])
        coloured = smoothstep(*_CUE_FRACTION, (is_red if is_mouth else is_white)(colours).sum() / max(len(colours), 1))
        filled = _TEETH_CUE * self._holds_teeth(opening) if is_mouth else _EYEBALL_CUE * bool(self.eyeballs(opening))
        return float(1 - (1 - filled) * (1 - _COLOUR_CUE * coloured))

    def eyeballs(self, opening: Aperture, least_depth: float = _LEAST_DEPTH) -> list[int]:
        """Return the round pieces that sit in the opening: eyeballs, corneas and iris cards.

        `least_depth` is how far behind the rim a piece's centre must be, in widths of the opening.
        """
        off_axis, depth, size = self._piece_positions(opening)
        most_depth = _MOST_DEPTH + _DEPTH_PER_SIZE * size
        most_off_axis = _MOST_OFF_AXIS + _OFF_AXIS_PER_SIZE * size + _OFF_AXIS_PER_DEPTH * np.maximum(depth, 0)
        fits = (depth > least_depth) & (depth < most_depth) & (off_axis < most_off_axis)
        fits &= self._pieces.spreads[:, 1] > LEAST_ROUNDNESS * self._pieces.spreads[:, 0]
        fits &= (size > _EYEBALL_SIZES[0]) & (size < _EYEBALL_SIZES[1])
        floor = _DEEPEST_FRONT
        # A piece behind the pocket's floor, such as a tooth behind a dimple, is not in the opening.
        if fits.any() and np.isfinite(opening.room):
            floor = min(floor, opening.local(self._shell.vertices[opening.inside])[:, 2].max())
        fronts = {}
        for piece in np.flatnonzero(fits):
            points = opening.local(self._pieces.corners(piece).reshape(-1, 3))
            is_tall = np.ptp(points[:, 1]) > _LEAST_HEIGHT * max(
                opening.height / opening.width, float(np.ptp(points[:, 0]))
            )
            if is_tall and (front := _depth_on_axis(points)) < floor and not self._covers_skin(points, opening):
                fronts[int(piece)] = front
        # Keep only the front layers. On a head whose eyes face sideways, the other eye lies on the same axis.
        return [piece for piece, front in fronts.items() if front < min(fronts.values()) + _LAYER_GAP]

    def _covers_skin(self, points: Floats, opening: Aperture) -> bool:
        """Return whether a piece lies over the skin around the opening, as an eyeliner card, a lens or a fringe does.

        `points` are the piece's (n, 3) vertices in the opening's local coordinates.
        """
        points = points[scattered(np.flatnonzero(length(points) < _COVER_RADIUS), points, _MOST_SAMPLES)]
        beyond = points[np.hypot(points[:, 0], points[:, 1] * opening.width / (opening.height + 1e-30)) > _BEYOND_RIM]
        if len(beyond) <= _CUE_FRACTION[1] * len(points):
            return False
        shell = self._shell
        skin = shell.sample[~mask_of(opening.triangles, len(shell.triangles))[shell.sample]]
        middles = opening.local(shell.middles[skin])
        if not len(near := np.flatnonzero(length(middles) < _EYEBALL_SIZES[1] / 2)):
            return False
        near = near[cdist(beyond, middles[near]).argmin(axis=1)]
        in_front = dot(beyond - middles[near], shell.area_normals[skin[near]] @ opening.axes.T) > 0
        return bool(in_front.mean() > _COVERING_FRACTION and np.median(length(beyond - middles[near])) < _LAYER_GAP)

    def _piece_positions(self, opening: Aperture) -> tuple[Floats, Floats, Floats]:
        """Return each piece's distance from the opening's axis, its depth and its size, in widths of the opening.

        The skin is put far away, so that no test selects it.
        """
        centres = opening.local(self._pieces.centres)
        centres[self._skin] = _FAR_AWAY
        return length(centres[:, :2]), centres[:, 2], self._pieces.sizes / opening.width

    def _holds_teeth(self, opening: Aperture) -> bool:
        off_axis, depth, size = self._piece_positions(opening)
        wide, _, thin = self._pieces.spreads.T
        is_behind = (off_axis < _TEETH_OFF_AXIS) & (depth > 0) & (depth < _TEETH_DEPTH)
        fits = is_behind & (size > _TOOTH_SIZES[0]) & (size < _TOOTH_SIZES[1])
        return bool(
            opening.room > _ROOM_FOR_TEETH and (fits.sum() > 2 or (fits & (thin < _TEETH_THICKNESS * wide)).any())
        )


def _depth_on_axis(corners: Floats) -> float:
    """Return the least depth at which a piece meets the opening's axis, or infinity if it never does.

    `corners` are the (3k, 3) corners of its triangles in the opening's local coordinates. A ring of lashes never meets
    the axis, and a cap of hair meets it only at the back of the head.
    """
    flat = corners[:, 0] + 1j * corners[:, 1]
    on_axis = (np.abs(flat) < _ON_AXIS) | np.repeat(mesh.surround_origin(flat.reshape(-1, 3)), 3)
    return float(corners[on_axis, 2].min(initial=np.inf))
