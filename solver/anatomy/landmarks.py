"""Nose, chin, brows and the back of the skull, read from a head's profiles, and the artist's own landmarks."""

from __future__ import annotations

import numpy as np

from ..geometry import mesh
from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from ..model.names import POINT_PREFIX
from .frame import FORWARD, LEFT, UP
from .head import Head
from .openings import Opening
from .skin import Skin

_DEPTH, _OVER_MOUTH, _SPAN = 3, 4, 5  # a profile's columns after the position
_CREST = 0.85  # a ridge's top is the part above this fraction of its height
_OUT_OF_CHIN = np.array([0, -1, 1])
_HANGING = 0.5  # skin below the lips is a hanging nose, not a chin, if `Skin.over_mouth` exceeds this
_CHINLESS = 0.7  # on a chinless head, the chin is put this fraction of the way from the lips to the neck
_OVER_THE_PUPIL = 0.25  # a brow card is measured this far to either side of the pupil, in eye widths

# In face sizes.
_OFF_PLANE = 1e-4  # keeps a profile clear of the vertices on a midline
_LEAST_NOSE, _LEAST_CHIN, _LEAST_BROW = 0.06, 0.1, 0.02  # how far each must stand out
_LEAST_NECK = 0.2  # a neck is at least this far behind the line from lips to chest. A lip's groove is less
_NOSE_ABOVE_LIPS, _NOSE_BEHIND_LIPS = 0.15, 1  # at least, and at most
_UNDER_LIP, _THROAT, _TOP_OF_FOREHEAD = 0.25, 1.2, 1.2  # distances over the skin from the nearest rim
_SKULL_BEHIND_EYES, _BROW_LEVEL, _SKULL_BAND = 1.5, 0.3, 0.3  # the band is to either side of that level
# Heights above the top of the eye.
_ABOVE_LID, _HIGHEST_CARD, _HIGHEST_FOREHEAD = 0.03, 0.6, 0.7
_LOWEST_RIDGE, _HIGHEST_RIDGE = 0.08, 0.45


def find_landmarks(head: Head, on_skin: Floats) -> dict[str, Floats]:
    """Return each landmark's (3,) point by name. `on_skin` are (k, 3) points of parts that may be brow cards.

    A landmark that the head does not clearly have is left out.
    """
    skin = head.skin
    midline = _profile(skin, skin.mouth.centre, np.eye(3)[LEFT])
    found = {"nose": _nose(skin, midline), "skull": _back_of_skull(skin, midline)}
    found["chin"], found["neck"] = _chin_and_neck(skin, midline)
    for side, eye in skin.eyes.items():
        found[f"brow.{side}"] = _brow(skin, eye, on_skin)
    for name, mark in head.marks.items():
        if name.startswith(POINT_PREFIX):
            found[name] = head.points[mark].mean(axis=0)
    return {name: point for name, point in found.items() if point is not None}


def _profile(skin: Skin, through: Floats, normal: Floats) -> Floats:
    """Cut the outer skin's edges with a plane. Return (k, 6): position, `depth`, `over_mouth` and edge length."""
    side = (skin.points - through) @ normal - _OFF_PLANE
    start, end = mesh.row_indices(skin.edges), skin.edges.indices
    above = side > 0
    cut = np.flatnonzero(above[start] & ~above[end])
    cut = cut[~skin.inside[start[cut]] & ~skin.inside[end[cut]]]
    a, b = (np.c_[skin.points[ends], skin.depth[ends], skin.over_mouth[ends]] for ends in (start[cut], end[cut]))
    share = side[start[cut]] / (side[start[cut]] - side[end[cut]])
    return np.asarray(np.c_[a + share[:, None] * (b - a), skin.graph.data[cut]])


def _over_chord(profile: Floats, start: Floats, end: Floats, out: Floats) -> Floats:
    chord = unit(end[:3] - start)
    return np.asarray((profile[:, :3] - start) @ unit(out - chord * (out @ chord)))


def _most_prominent(profile: Floats, start: Floats, end: Floats, out: Floats, least: float) -> Floats | None:
    """Return the middle of the ridge that is farthest on the `out` side of the chord, or None if under `least`."""
    height = _over_chord(profile, start, end, out)
    if height.max(initial=0) < least:
        return None
    # A broad ridge has no sharp top, and its highest point would jump about from mesh to mesh.
    weights = profile[:, _SPAN] * np.maximum(height - _CREST * height.max(), 0)
    return np.asarray(weights @ profile[:, :3] / weights.sum())


def _nose(skin: Skin, midline: Floats) -> Floats | None:
    eye_level = np.mean([eye.centre[UP] for eye in skin.eyes.values()])
    lips, height = skin.mouth.centre, midline[:, UP]
    is_ahead = midline[:, FORWARD] > -_NOSE_BEHIND_LIPS
    front = midline[is_ahead & (height > lips[UP] + _NOSE_ABOVE_LIPS) & (height < eye_level)]
    if not len(front):
        return None
    return _most_prominent(front, lips, front[front[:, UP].argmax()], np.eye(3)[FORWARD], _LEAST_NOSE)


def _chin_and_neck(skin: Skin, midline: Floats) -> tuple[Floats | None, Floats | None]:
    """Return the chin and the neck. A neck is only found where a chest stands out close under the jaw."""
    lips = skin.mouth.centre
    below = midline[(midline[:, UP] < lips[UP]) & (midline[:, _DEPTH] < _THROAT + max(lips[FORWARD], 0))]
    below = below[below[:, _OVER_MOUTH] < _HANGING]
    neck = None
    while len(below):
        throat = below[below[:, _DEPTH].argmax()]
        chin = _most_prominent(below[below[:, _DEPTH] > _UNDER_LIP], lips, throat, _OUT_OF_CHIN, _LEAST_CHIN)
        end = throat[:3] if chin is None else chin
        # If the profile dips deeply before this point, the point is on the chest, so search again above the dip.
        before = below[below[:, _DEPTH] < below[length(below[:, :3] - end).argmin(), _DEPTH]]
        sunk = -_over_chord(before, lips, end, _OUT_OF_CHIN)
        if sunk.max(initial=0) < _LEAST_NECK:
            if chin is None and neck is not None:  # otherwise the chest would be matched to the source's chin
                chin = below[np.abs(below[:, _DEPTH] - _CHINLESS * throat[_DEPTH]).argmin(), :3]
            return chin, neck
        below, neck = before[before[:, _DEPTH] <= before[sunk.argmax(), _DEPTH]], before[sunk.argmax(), :3]
    return None, None


def _back_of_skull(skin: Skin, midline: Floats) -> Floats | None:
    """Return the back of the skull, level with the brows, or None for a mask."""
    eyes = np.mean([eye.centre for eye in skin.eyes.values()], axis=0)
    is_level = np.abs(midline[:, UP] - eyes[UP] - _BROW_LEVEL) < _SKULL_BAND
    behind = midline[(midline[:, FORWARD] < eyes[FORWARD] - _SKULL_BEHIND_EYES) & is_level]
    if not len(behind):
        return None
    level = eyes[UP] + _BROW_LEVEL
    behind = behind[np.argsort(behind[:, UP])]
    return np.array([np.interp(level, behind[:, UP], axis) for axis in behind[:, :3].T])


def _brow(skin: Skin, eye: Opening, cards: Floats) -> Floats | None:
    """Return the skin under the middle of a brow card, or else the ridge above the eye."""
    across, up, out = eye.axes
    top = eye.points[(eye.points @ up).argmax()]
    profile = _profile(skin, eye.centre, across)
    rise = (profile[:, :3] - top) @ up
    forehead = np.flatnonzero(
        (rise > _ABOVE_LID) & (rise < _HIGHEST_FOREHEAD) & (profile[:, _DEPTH] < _TOP_OF_FOREHEAD)
    )
    if not len(forehead):
        return None
    forehead = forehead[np.argsort(rise[forehead])]
    profile, rise = profile[forehead], rise[forehead]

    card_rise = (cards - top) @ up
    in_middle = np.abs((cards - eye.centre) @ across) < _OVER_THE_PUPIL * eye.width
    over = in_middle & (card_rise > _ABOVE_LID) & (card_rise < _HIGHEST_CARD)
    if over.any():
        return np.array([np.interp(card_rise[over].mean(), rise, axis) for axis in profile[:, :3].T])
    return _most_prominent(
        profile[(rise > _LOWEST_RIDGE) & (rise < _HIGHEST_RIDGE)], top, profile[-1], out, _LEAST_BROW
    )
