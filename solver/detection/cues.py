"""All that speaks for an opening besides its shape, weighed here and nowhere else.

Each cue is from 0 to 1. Cues are taken as independent witnesses, so that support is one less the
chance that all of them mislead. No cue speaks against an opening: a character may lack any of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry import mesh
from ..geometry.vectors import dot, evenly, length, mask_of, smoothstep
from ..model.arrays import Floats, Ints
from ..model.colours import is_red, is_white
from ..model.evidence import OPENS_JAW, SHUTS_EYES
from ..model.face import Face
from ..model.naming import named
from ..model.vocabulary import Term
from .openings import Opening
from .pieces import LEAST_ROUNDNESS, Pieces
from .shell import Shell

# How far each cue can be trusted on its own.
EYE_CUES = {"eyeball": 1.0, "key shuts it": 1.0, "named eye": 0.7, "lid bones": 0.6, "white inside": 0.3}
MOUTH_CUES = {"key opens it": 0.9, "jaw bone": 0.8, "named mouth": 0.6, "teeth behind": 0.5, "red inside": 0.3}

# In widths of the opening.
_DEEPEST_FRONT = 0.4  # of an eyeball, behind the rim
_EYEBALL_SIZES, _TOOTH_SIZES = (0.2, 4.0), (0.05, 2.0)
_LEAST_DEPTH = -0.2  # of an eyeball's centre, behind the rim
_MOST_DEPTH, _DEPTH_PER_SIZE = 0.3, 0.6  # the same, which grows with the eyeball
_MOST_ASIDE, _ASIDE_PER_SIZE, _ASIDE_PER_DEPTH = 0.2, 0.3, 0.2  # of that centre, from the opening's axis
_TEETH_ASIDE, _TEETH_DEPTH = 0.5, 1  # at most
_PARTING = (0.04, 0.09)  # the deviation of a key's motion round the rim, from a squint to a blink
_LEAST_HEIGHT = 0.4  # of an eyeball, per its own width and per the opening's height
_LAYERS = 0.3  # from a cornea's front to the iris
_MIDDLE, _BEYOND_RIM, _NEARBY, _AROUND = 0.12, 0.6, 0.7, 1.2

_SOME = (0.03, 0.2)  # the share of vertices or triangles from which a name or colour begins to count, and counts fully
_JAW_SPLIT = (0.3, 0.7)  # how much more of the jaw bone's weight one lip has than the other
_LAID_OVER = 0.85  # the share of a piece's outskirts that is in front of the skin
_MOST_SAMPLES = 40
_FLAT = 0.4  # thickness per width: a row of teeth or a tongue, and no eyeball
_ROOM_FOR_TEETH = 1  # in squared widths of the opening
_NAMED_SAMPLES = 300
_NOWHERE = 1e9


class Cues:
    """Reads the cues of the openings of one shell."""

    def __init__(self, face: Face, pieces: Pieces, skin: int, shell: Shell) -> None:
        self._face, self._pieces, self._skin, self._shell = face, pieces, skin, shell
        self._on_face = np.zeros(len(shell.vertices), int)
        self._on_face[shell.index[shell.index >= 0]] = np.flatnonzero(shell.index >= 0)

    def supports(self, opening: Opening) -> tuple[float, float]:
        """From 0 to 1, for its being an eye and for its being the mouth."""
        face, rim = self._face, self._on_face[opening.rim]
        eye, mouth, lid_bones, jaw_bone = self._named
        colours = face.evidence.colours_of(self._shell.sources[evenly(opening.triangles, _MOST_SAMPLES)])
        cues: dict[str, float] = {
            "eyeball": bool(self.eyeballs(opening)),
            "key shuts it": self._parting(opening, SHUTS_EYES),
            "named eye": self._named_nearby(opening, eye),
            "lid bones": _some(lid_bones[rim]),
            "white inside": _some(is_white(colours)),
            "key opens it": self._parting(opening, OPENS_JAW),
            "jaw bone": float(smoothstep(*_JAW_SPLIT, np.ptp(jaw_bone[rim]))),
            "named mouth": self._named_nearby(opening, mouth),
            "teeth behind": self._holds_teeth(opening),
            "red inside": _some(is_red(colours)),
        }
        return _support(cues, EYE_CUES), _support(cues, MOUTH_CUES)

    def eyeballs(self, opening: Opening, least_depth: float = _LEAST_DEPTH) -> list[int]:
        """The round pieces that sit in the opening: eyeballs, corneas and iris cards.

        `least_depth` is how far behind the rim the centre has to be, in widths of the opening.
        """
        aside, depth, size = self._places(opening)
        most_depth = _MOST_DEPTH + _DEPTH_PER_SIZE * size
        most_aside = _MOST_ASIDE + _ASIDE_PER_SIZE * size + _ASIDE_PER_DEPTH * np.maximum(depth, 0)
        fits = (depth > least_depth) & (depth < most_depth) & (aside < most_aside)
        fits &= self._pieces.spreads[:, 1] > LEAST_ROUNDNESS * self._pieces.spreads[:, 0]
        fits &= (size > _EYEBALL_SIZES[0]) & (size < _EYEBALL_SIZES[1])
        floor = _DEEPEST_FRONT
        if fits.any() and np.isfinite(opening.room):  # a tooth behind a dent in the cheek is not in it
            floor = min(floor, opening.local(self._shell.vertices[opening.inside])[:, 2].max())
        fronts = {}
        for piece in np.flatnonzero(fits):
            points = opening.local(self._pieces.corners(piece).reshape(-1, 3))
            is_tall = np.ptp(points[:, 1]) > _LEAST_HEIGHT * max(opening.height / opening.width, np.ptp(points[:, 0]))
            if is_tall and (front := _front_in_middle(points)) < floor and not self._is_laid_over(points, opening):
                fronts[int(piece)] = front
        # Behind an eye that looks to the side lies the other one.
        return [piece for piece, front in fronts.items() if front < min(fronts.values()) + _LAYERS]

    def _is_laid_over(self, points: Floats, opening: Opening) -> bool:
        """Whether a piece spreads over the skin round the opening, as a liner's card, a lens or a fringe does."""
        points = points[evenly(np.flatnonzero(length(points) < _AROUND), _MOST_SAMPLES)]
        beyond = points[np.hypot(points[:, 0], points[:, 1] * opening.width / (opening.height + 1e-30)) > _BEYOND_RIM]
        if len(beyond) <= _SOME[1] * len(points):
            return False
        shell = self._shell
        skin = shell.sample[~mask_of(opening.triangles, len(shell.triangles))[shell.sample]]
        middles = opening.local(shell.middles[skin])
        if not len(near := np.flatnonzero(length(middles) < _EYEBALL_SIZES[1] / 2)):
            return False
        near = near[cdist(beyond, middles[near]).argmin(axis=1)]
        in_front = dot(beyond - middles[near], shell.area_normals[skin[near]] @ opening.axes.T) > 0
        return bool(in_front.mean() > _LAID_OVER and np.median(length(beyond - middles[near])) < _LAYERS)

    def _places(self, opening: Opening) -> tuple[Floats, Floats, Floats]:
        """How far each piece is off the opening's axis and behind it, and its size. The skin is nowhere."""
        centres = opening.local(self._pieces.centres)
        centres[self._skin] = _NOWHERE
        return length(centres[:, :2]), centres[:, 2], self._pieces.sizes / opening.width

    def _holds_teeth(self, opening: Opening) -> bool:
        aside, depth, size = self._places(opening)
        wide, _, thin = self._pieces.spreads.T
        is_behind = (aside < _TEETH_ASIDE) & (depth > 0) & (depth < _TEETH_DEPTH)
        fits = is_behind & (size > _TOOTH_SIZES[0]) & (size < _TOOTH_SIZES[1])
        return bool(opening.room > _ROOM_FOR_TEETH and (fits.sum() > 2 or (fits & (thin < _FLAT * wide)).any()))

    def _parting(self, opening: Opening, meaning: str) -> float:
        """1 if a key parts or joins the opening's sides as a blink or a jaw does. A source's keys may be any."""
        face, rim = self._face, self._on_face[opening.rim]
        keys: Iterable[Floats] = [*face.keys.values(), *(v for k, v in face.evidence.own_keys.items() if k == meaning)]
        sides = opening.local(face.vertices[rim])[:, 1]
        moves = [np.asarray(key)[rim] @ opening.axes[1] / opening.width for key in keys]
        # A blink brings the sides together. Which is which cannot be told on a slit that only a jaw would part.
        moves = [move for move in moves if meaning == OPENS_JAW or (move - move.mean()) @ sides < 0]
        return float(smoothstep(*_PARTING, max((float(move.std()) for move in moves), default=0.0)))

    @cached_property
    def _named(self) -> tuple[Ints, Ints, Floats, Floats]:
        """The vertices that are named as an eye's and as a mouth's, and the weights on lid and jaw bones."""
        face = self._face
        mouth = np.max([named(face, term) for term in (Term.MOUTH, Term.TEETH, Term.TONGUE)], axis=0)
        eye, mouth = (evenly(np.flatnonzero(each > 0.5), _NAMED_SAMPLES) for each in (named(face, Term.EYE), mouth))
        return eye, mouth, named(face, Term.LID), named(face, Term.JAW)

    def _named_nearby(self, opening: Opening, vertices: Ints) -> float:
        return _some(length(opening.local(self._face.vertices[vertices])) < _NEARBY) if len(vertices) else 0.0


def _front_in_middle(corners: Floats) -> float:
    """The depth at which triangles, as rows of their corners in an opening's space, first reach its axis.

    A ring of lashes never does, and a cap of hair only at the back of the head.
    """
    flat = corners[:, 0] + 1j * corners[:, 1]
    on_axis = (np.abs(flat) < _MIDDLE) | np.repeat(mesh.surround_origin(flat.reshape(-1, 3)), 3)
    return float(corners[on_axis, 2].min(initial=np.inf))


def _some(values: Floats) -> float:
    return float(smoothstep(*_SOME, values.mean())) if len(values) else 0.0


def _support(cues: Mapping[str, float], trust: Mapping[str, float]) -> float:
    return float(1 - np.prod([1 - weight * cues[name] for name, weight in trust.items()]))
