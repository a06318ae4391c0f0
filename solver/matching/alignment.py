"""Recognises a copy of the source's head, even one that is remeshed or marked on other loops, and lays it over it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.surface import rim_coordinates
from ..geometry.rigid import Rigid
from ..geometry.vectors import cross, dot, length, scattered, unit
from ..model.arrays import Floats

# In face sizes.
_SIMILAR_OUTLINE = 0.03  # Skins are compared only if their rims are this close, on average.
_COMPARED_UP_TO = 1.0  # They are compared up to this distance from the rims.
_SAME_PLACE = 0.005
_SAME_SHARE = 0.9  # Two heads are the same if this fraction of the compared points are in the same place.
_COMPARED_POINTS, _ROUNDS = 200, 3


@dataclass(frozen=True, eq=False)
class Copy:
    """The target with the source's axes. Its points times `scale`, plus `shift`, lie on the source."""

    anatomy: Anatomy
    scale: float
    shift: Floats


def aligned_copy(source: Anatomy, target: Anatomy) -> Copy | None:
    """Return None unless the target is the same head as the source.

    Each frame is levelled by its own mesh and marks, and a degree of difference would tilt every key.
    """
    skin, theirs = target.head.skin, source.head.skin
    names = [name for name in skin.openings if name in theirs.openings]
    outline, goal = skin.outline(names), theirs.outline(names)
    rigid = Rigid.fit(outline, goal - outline)
    if length(outline + rigid.offsets(outline) - goal).mean() > _SIMILAR_OUTLINE:
        return None
    some = scattered(np.flatnonzero(~skin.inside & (skin.depth < _COMPARED_UP_TO)), skin.points, _COMPARED_POINTS)
    points, from_rims = skin.points[some], rim_coordinates(skin)[some]
    placed = points + rigid.offsets(points)
    for _ in range(_ROUNDS):
        matches = source.surface.nearest(placed, from_rims)
        placed += _step_towards(placed, matches.sample(theirs.points), unit(matches.sample(theirs.normals)))
    apart = length(source.surface.nearest(placed, from_rims).sample(theirs.points) - placed)
    if (apart < _SAME_PLACE).mean() < _SAME_SHARE:
        return None
    scale = float(np.sqrt(placed.var(axis=0).sum() / points.var(axis=0).sum()))
    rigid = Rigid.fit(scale * points, placed - scale * points)
    return Copy(Anatomy(target.head.turned(rigid.rotation.T), target.count), scale, rigid.offsets(np.zeros(3)))


def _step_towards(points: Floats, goals: Floats, normals: Floats) -> Floats:
    """Return the offsets of the small turn, shift and scale that best bring points to their goals' tangent planes.

    All arrays are (n, 3). This is a round of point-to-plane ICP.
    """
    rows = np.c_[cross(points, normals), normals, dot(points, normals)]
    turn, shift, growth = np.split(np.linalg.lstsq(rows, dot(goals - points, normals), rcond=None)[0], [3, 6])
    return np.asarray(np.cross(turn, points) + shift + growth * points)
