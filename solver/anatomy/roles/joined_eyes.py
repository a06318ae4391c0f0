"""Eyes that are one surface with the skin: a ball joined to its socket, or an eye painted on a dish."""

from __future__ import annotations

import numpy as np

from ...geometry import mesh
from ...geometry.spheres import fit_sphere
from ...geometry.vectors import dot, length, mask_of, unit
from ...model.arrays import Ints
from ...model.colours import is_white
from ...model.vocabulary import Term
from ..frame import FORWARD
from ..head import Head

# In eye widths.
_MIDDLE, _DEEPEST = 0.42, 0.4  # how far from the axis, and behind the lids, the eye in view is looked for
_NEAR_THE_AXIS = 0.2  # what is in view comes this close to the axis, or covers it
_ROUND = (0.3, 1.5)  # the range of radii of a bulge that counts as a ball
_OUTWARD = 0.3  # the least cosine between a ball's normal and its radius. The socket's wall faces inwards
_SOME_WHITE = 0.1  # a flat surface is an eye if this fraction of it in view is white
_MOSTLY_NAMED = 0.5  # or if this fraction of it in view is named as an eye
_FACING_AHEAD = 0.7  # a triangle in view has at least this cosine to the eye's axis


def joined_eye(head: Head, side: str) -> Ints:
    """Return the head's vertices that are this eye, or none if the socket is empty."""
    skin, eye = head.skin, head.skin.eyes[side]
    inside = mask_of(skin.vertices[skin.insides[side]], len(head.points))
    among = np.flatnonzero(mesh.touching(inside, head.triangles))
    triangles = head.triangles[among]
    middles, normals = mesh.middles(head.points, triangles), head.area_normals(triangles)
    local = (middles - eye.centre) @ eye.axes.T / eye.width
    in_view = (length(local[:, :FORWARD]) < _MIDDLE) & (local[:, FORWARD] > -_DEEPEST)
    in_view &= unit(normals) @ eye.axes[FORWARD] > _FACING_AHEAD
    flat = ((head.points - eye.centre) @ eye.axes[:FORWARD].T @ np.array([1, 1j]))[triangles[in_view]]
    if not len(flat) or np.abs(flat).min() > _NEAR_THE_AXIS * eye.width and not mesh.surround_origin(flat).any():
        return among[:0]
    centre, radius = fit_sphere(head.points[np.unique(triangles[in_view])])
    bulges = _ROUND[0] < radius / eye.width < _ROUND[1] and (eye.centre - centre) @ eye.axes[FORWARD] > 0
    if bulges:
        ball = np.unique(triangles[dot(unit(normals), unit(middles - centre)) > _OUTWARD])
        return np.asarray(ball[inside[ball]])
    seen = np.unique(triangles[in_view])
    is_painted = is_white(head.hints.colours(among[in_view])).mean() > _SOME_WHITE
    if is_painted or head.hints.named(Term.EYE)[seen].mean() > _MOSTLY_NAMED:
        return np.flatnonzero(inside)
    return among[:0]
