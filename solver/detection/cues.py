"""Scores the evidence, other than its shape, that an opening is an eye or the mouth.

Each cue is a number from 0 to 1. Cues are treated as independent, so an opening's support is 1 - prod(1 - weight *
cue). A missing cue never counts against an opening, since a character may lack any of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry import mesh
from ..geometry.vectors import dot, evenly, length, mask_of, smoothstep
from ..model.arrays import Bools, Floats, Ints
from ..model.colours import is_red, is_white
from ..model.evidence import OPENS_JAW, SHUTS_EYES
from ..model.face import Face
from ..model.naming import named
from ..model.vocabulary import Term
from .openings import Aperture
from .pieces import LEAST_ROUNDNESS, Pieces
from .shell import Shell

# The weight of each cue is the support that it gives on its own.
EYE_CUES = {"eyeball": 1.0, "key shuts it": 1.0, "named eye": 0.7, "lid bones": 0.6, "white inside": 0.3}
MOUTH_CUES = {"key opens it": 0.9, "jaw bone": 0.8, "named mouth": 0.6, "teeth behind": 0.5, "red inside": 0.3}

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
# A key counts as a blink or a jaw opening as the standard deviation of its rim motion rises over this range.
_RIM_MOTION = (0.04, 0.09)
# An eyeball's height is at least this fraction of its own width, and of the opening's height.
_LEAST_HEIGHT = 0.4
# Layers of one eye, such as cornea and iris, are at most this far apart. So are skin and a card that lies on it.
_LAYER_GAP = 0.3
# These are distances from the opening's centre: a point is on the axis, is outside the rim (measured on an ellipse of
# the opening's aspect), supports the opening by its name, and is sampled by `_covers_skin`.
_ON_AXIS, _BEYOND_RIM, _NAME_RADIUS, _COVER_RADIUS = 0.12, 0.6, 0.7, 1.2

# A name or colour cue fades in as the fraction of samples that have it rises over this range.
_CUE_FRACTION = (0.03, 0.2)
# The jaw bone cue fades in as the spread of that bone's weights around the rim rises over this range.
_JAW_SPLIT = (0.3, 0.7)
# A piece covers the skin if more than this fraction of its points outside the rim are in front of the skin.
_COVERING_FRACTION = 0.85
_MOST_SAMPLES = 40
# A piece whose thickness is below this fraction of its width may be a row of teeth or a tongue.
_TEETH_THICKNESS = 0.4
# A pocket needs this area, in squared widths of the opening, to hold teeth.
_ROOM_FOR_TEETH = 1
_NAMED_SAMPLES = 300
_FAR_AWAY = 1e9


class Cues:
    """Evaluates the cues for the openings of one shell."""

    def __init__(self, face: Face, pieces: Pieces, skin: int, shell: Shell) -> None:
        self._face, self._pieces, self._skin, self._shell = face, pieces, skin, shell
        self._on_face = np.zeros(len(shell.vertices), int)
        self._on_face[shell.index[shell.index >= 0]] = np.flatnonzero(shell.index >= 0)

    def support(self, opening: Aperture, is_mouth: bool) -> float:
        """Return from 0 to 1 how much speaks for the opening as a real mouth or eye, and not a dent."""
        face, rim = self._face, self._on_face[opening.rim]
        eye, mouth, lid_bones, jaw_bone = self._named
        colours = face.evidence.colours_of(self._shell.sources[evenly(opening.triangles, _MOST_SAMPLES)])
        cues: dict[str, float] = {
            "eyeball": bool(self.eyeballs(opening)),
            "key shuts it": self._key_cue(opening, SHUTS_EYES),
            "named eye": self._named_nearby(opening, eye),
            "lid bones": _fraction_cue(lid_bones[rim]),
            "white inside": _fraction_cue(is_white(colours)),
            "key opens it": self._key_cue(opening, OPENS_JAW),
            "jaw bone": float(smoothstep(*_JAW_SPLIT, np.ptp(jaw_bone[rim]))),
            "named mouth": self._named_nearby(opening, mouth),
            "teeth behind": self._holds_teeth(opening),
            "red inside": _fraction_cue(is_red(colours)),
        }
        return _support(cues, MOUTH_CUES if is_mouth else EYE_CUES)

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
        points = points[evenly(np.flatnonzero(length(points) < _COVER_RADIUS), _MOST_SAMPLES)]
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

    def _key_cue(self, opening: Aperture, meaning: str) -> float:
        """Return from 0 to 1 how strongly some key closes the rim like a blink, or opens it like a jaw.

        All of a source's keys are tried. Of the mesh's own keys, only the one with this `meaning` is.
        """
        face, rim = self._face, self._on_face[opening.rim]
        keys: Iterable[Floats] = [*face.keys.values(), *(v for k, v in face.evidence.own_keys.items() if k == meaning)]
        sides = opening.local(face.vertices[rim])[:, 1]
        moves = [np.asarray(key)[rim] @ opening.axes[1] / opening.width for key in keys]
        # A blink must bring the sides together. A shut mouth's sides coincide, so any direction counts for the jaw.
        moves = [move for move in moves if meaning == OPENS_JAW or (move - move.mean()) @ sides < 0]
        return float(smoothstep(*_RIM_MOTION, max((float(move.std()) for move in moves), default=0.0)))

    @cached_property
    def _named(self) -> tuple[Ints, Ints, Floats, Floats]:
        """Return sampled vertices named as eye and as mouth, then the vertex weights of lid and of jaw bones."""
        face = self._face
        mouth = np.max([named(face, term) for term in (Term.MOUTH, Term.TEETH, Term.TONGUE)], axis=0)
        eye, mouth = (evenly(np.flatnonzero(each > 0.5), _NAMED_SAMPLES) for each in (named(face, Term.EYE), mouth))
        return eye, mouth, named(face, Term.LID), named(face, Term.JAW)

    def _named_nearby(self, opening: Aperture, vertices: Ints) -> float:
        return (
            _fraction_cue(length(opening.local(self._face.vertices[vertices])) < _NAME_RADIUS) if len(vertices) else 0.0
        )


def _depth_on_axis(corners: Floats) -> float:
    """Return the least depth at which a piece meets the opening's axis, or infinity if it never does.

    `corners` are the (3k, 3) corners of its triangles in the opening's local coordinates. A ring of lashes never meets
    the axis, and a cap of hair meets it only at the back of the head.
    """
    flat = corners[:, 0] + 1j * corners[:, 1]
    on_axis = (np.abs(flat) < _ON_AXIS) | np.repeat(mesh.surround_origin(flat.reshape(-1, 3)), 3)
    return float(corners[on_axis, 2].min(initial=np.inf))


def _fraction_cue(values: Floats | Bools) -> float:
    return float(smoothstep(*_CUE_FRACTION, values.mean())) if len(values) else 0.0


def _support(cues: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return float(1 - np.prod([1 - weight * cues[name] for name, weight in weights.items()]))
