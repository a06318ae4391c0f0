"""Where each loose island sits: in an eye, on a lid, in the mouth, on the skin, or apart from the face.

Lengths are in face sizes unless they are said to be in eye widths.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..geometry import mesh
from ..geometry.closest import closest_points
from ..geometry.curves import resample
from ..geometry.vectors import dot, evenly, length, mask_of, unit
from ..model.arrays import Bools, Floats, Ints
from ..model.vocabulary import Term
from .frame import FORWARD, LEFT, UP
from .head import Head
from .islands import Islands
from .openings import Opening

# The face ends this far above the eyes' tops, behind the eyes, and below the lips.
_HAIRLINE, _EARS, _THROAT = 0.75, 1.35, 1.1
_TOUCHING, _LYING, _FLOATING = 0.035, 0.06, 0.2  # distances from the skin: of a root, a card, a cartoon's brow
_MOSTLY = 0.6  # of an island's samples
_STRAND = 0.7  # the size up to which a piece that stands off the skin grows from it
_STUD, _SOLID = 0.3, 0.25  # the size up to which a piece that is this thick, per its length, is jewellery
_STILL_OBJECT = 0.7  # of an object's area
# The box round the lips that holds the middles of teeth: beyond the corners, above or below, and behind.
_BESIDE_LIPS, _OFF_LIPS, _BEHIND_LIPS = 0.3, 0.55, 1.5
_UNDER_THE_SKIN = 0.1
_MASK = (0.15, -0.2)  # heights from the lips that a mask covers and a moustache does not
# In eye widths.
_ON_THE_RIM, _LENS, _BEHIND_THE_WHITE = 0.12, 1.0, 0.03


@dataclass(frozen=True, eq=False)
class Places:
    """Per island. `eye` is the position among the skin's eyes for an eyeball or a lash, and else -1."""

    eyeball: Bools
    in_mouth: Bools
    follows: Bools
    rigid: Bools  # of those that follow
    eye: Ints


def place_islands(head: Head, islands: Islands) -> Places:
    skin, points = head.skin, islands.samples
    distance, is_under = _over_skin(head, islands)
    low, high = islands.bounds(points)
    has_faces = islands.areas > 0
    in_mouth = _in_mouth(head, islands, distance, is_under) & has_faces

    lying, touching = islands.mean(distance < _LYING) > _MOSTLY, islands.bounds(distance)[0] < _TOUCHING
    tucked = (islands.mean(is_under) > _MOSTLY) & (islands.mean(distance < 2 * _UNDER_THE_SKIN) > _MOSTLY)
    size = length(high - low)
    eyeball, lash, brow, spare = np.zeros((4, len(size)), bool)
    eye_of = np.full(len(size), -1)
    for number, (side, eye) in enumerate(skin.eyes.items()):
        ball, on_lid = _around_eye(eye, islands, lying, islands.mean(is_under))
        # Anime heads keep spare eyes, such as > and <, hidden behind the whites.
        front = islands.bounds((points - eye.centre) @ eye.axes[FORWARD])[1] / eye.width
        is_hidden = front < -skin.socket_floor(side) - _BEHIND_THE_WHITE
        spare, ball = spare | (ball & is_hidden), ball & ~is_hidden
        eye_of[(ball & has_faces) | on_lid] = number
        eyeball, lash = eyeball | (ball & has_faces), lash | on_lid
        brow |= _over_eye(eye, low, high) & (islands.bounds(distance)[1] < _FLOATING)

    on_face = (high[:, UP] < max(eye.points[:, UP].max() for eye in skin.eyes.values()) + _HAIRLINE) & (
        (low[:, FORWARD] > min(eye.centre[FORWARD] for eye in skin.eyes.values()) - _EARS) & (high[:, UP] > -_THROAT)
    )
    hairy = islands.mean(head.hints.named(Term.LASH_OR_BROW, by_bones=False)[islands.sampled]) > 0.5
    worn = (islands.mean(head.hints.named(Term.WORN)[islands.sampled]) > 0.5) & ~(brow & lying)
    worn |= np.logical_and.reduce([islands.cover(skin.mouth.centre + (0, up, 0), np.eye(3)[:FORWARD]) for up in _MASK])
    grows = touching & ((size < _STRAND) | (islands.areas < 0.02 * size**2))  # whiskers are long, but thin
    follows = on_face & (lying | tucked | grows | brow | (hairy & touching)) & (hairy | ~worn) & ~in_mouth
    # The pads of a pair of glasses touch the nose, and are no more hair than the rest of them.
    objects = islands.objects
    still = ~(follows | eyeball | lash | in_mouth)
    still_object = np.bincount(objects, islands.areas * still) > _STILL_OBJECT * np.bincount(objects, islands.areas)
    follows &= ~(still_object[objects] & (objects > 0)) | hairy | (brow & lying)

    rigid = follows & ~lash & ~brow & ~hairy & (size < _STUD) & ((high - low).min(axis=1) > _SOLID * size) & ~lying
    return Places(eyeball, in_mouth & ~eyeball & ~lash, (follows | lash) & ~eyeball & ~spare, rigid, eye_of)


def _over_skin(head: Head, islands: Islands) -> tuple[Floats, Bools]:
    """Each sample's distance from the outer skin, and whether it is under it."""
    skin, points, (distance, nearest) = head.skin, islands.samples, islands.nearest_skin
    distance = distance.copy()
    under = dot(points - skin.points[nearest], skin.normals[nearest]) < 0
    # On coarse skin the nearest vertex is far even from a part that lies on it.
    if len(near := np.flatnonzero(distance < 2 * _FLOATING + 2 * np.sqrt(skin.areas[nearest]))):
        around = skin.nearest_outer(points[near], 3)[1].ravel()
        triangles = skin.triangles[mesh.touching(mask_of(around, len(skin.points)), skin.triangles)]
        triangles = triangles[~mesh.touching(skin.inside, triangles)]
        if len(triangles):
            found, weights, distance[near] = closest_points(skin.points, triangles, points[near], 6)
            foot, normal = (
                np.einsum("kj,kji->ki", weights, of[triangles[found]]) for of in (skin.points, skin.normals)
            )
            under[near] = dot(points[near] - foot, normal) < 0
    return distance, under


def _in_mouth(head: Head, islands: Islands, distance: Floats, is_under: Bools) -> Bools:
    skin, points = head.skin, islands.samples
    low, high = islands.bounds(points)
    middle = (low + high) / 2
    eye_top = max(eye.points[:, UP].max() for eye in skin.eyes.values())
    near = (np.abs(middle[:, LEFT]) < skin.mouth.width / 2 + _BESIDE_LIPS) & (np.abs(middle[:, UP]) < _OFF_LIPS)
    near &= (middle[:, FORWARD] > -_BEHIND_LIPS) & (high[:, UP] < eye_top) & (low[:, UP] > -_BEHIND_LIPS)

    lips = np.vstack([resample(line, 33) for line in skin.mouth.lines])
    lip_distance, lip = cKDTree(lips).query(points)
    lining = skin.points[evenly(np.flatnonzero(skin.lining), 2000)]
    from_cavity = np.minimum(lip_distance, cKDTree(lining).query(points)[0] if len(lining) else np.inf)
    # A blush or a tear that waits under the cheek is much nearer to the skin than to the mouth.
    tucked = islands.mean((distance < _UNDER_THE_SKIN) & (2 * distance < from_cavity)) > 0.8
    # A tusk or a buck tooth is mostly in the open, but comes from behind the lips.
    throat = np.array([0, 0, -0.6])
    behind_lips = (lip_distance < 0.2) & (length(points - throat) < length(lips[lip] - throat) - 0.04)
    behind_lips &= np.abs(points[:, UP] - lips[lip, UP]) < 0.1
    within = is_under | ((from_cavity < distance + 1e-6) & (length(points - throat) < length(lips[lip] - throat)))
    named = islands.mean(np.maximum(*map(head.hints.named, (Term.TEETH, Term.TONGUE)))[islands.sampled]) > 0.5
    return np.asarray(
        near & (named | (((islands.mean(within) > _MOSTLY) | (islands.mean(behind_lips) > 0.1)) & ~tucked))
    )


def _over_eye(eye: Opening, low: Floats, high: Floats) -> Bools:
    """The islands whose bounds are those of this eye's brow."""
    middle, extent = (low + high) / 2, high - low
    rise = middle[:, UP] - eye.points[:, UP].max()
    beside = np.abs(middle[:, LEFT] - eye.centre[LEFT]) < 0.6 * max(eye.width, 0.5)
    return np.asarray(beside & (rise > 0) & (rise < _HAIRLINE) & (extent[:, UP] < np.minimum(extent[:, LEFT], 0.5)))


def _around_eye(eye: Opening, islands: Islands, lying: Bools, hidden: Floats) -> tuple[Bools, Bools]:
    """Which islands are this eye's ball, and which are lashes, liners or tear lines on its lids. In eye widths."""
    rim = np.vstack([resample(line, 33) for line in eye.lines])
    rim, points = ((found - eye.centre) @ eye.axes.T / eye.width for found in (rim, islands.samples))
    distance, nearest = cKDTree(rim).query(points, distance_upper_bound=4)
    distance, nearest = np.minimum(distance, 4), np.minimum(nearest, len(rim) - 1)
    low, high = islands.bounds(points)
    middle, extent = (low + high) / 2, high - low
    off_centre = np.hypot(middle[:, LEFT] / 0.5, middle[:, UP] / max(eye.height / eye.width / 2, 0.3))
    close = (extent.max(axis=1) < 4) & (middle[:, FORWARD] > -2) & (middle[:, FORWARD] < 0.7)

    hugs_rim = (islands.mean(distance < 0.1) > 0.7) & (extent[:, LEFT] > 0.7)
    outward = unit(rim - (0, 0, rim[:, FORWARD].min() - 0.35))[nearest]
    in_front = islands.mean(dot(points - rim[nearest], outward) > -0.02) > 0.55
    # A lens or a liner's card also lies before the pupil, but it is wider than the eye and wholly outside the head.
    outside = in_front & (hidden < 0.1) & (extent[:, LEFT] > _LENS)
    cornea = (off_centre < 0.35) & (extent[:, UP] > 0.6 * extent[:, LEFT]) & (extent[:, LEFT] > 0.1) & ~outside
    cornea |= (hidden > 0.3) & (extent[:, :FORWARD].min(axis=1) > 0.7)  # a flat eye, tucked behind the lids
    cornea &= islands.cover(eye.centre, eye.axes[:FORWARD])
    # A highlight floats on the eye, clear of the lids.
    afloat = (islands.bounds(distance)[0] > 0.1) & (off_centre < 0.8) & (extent[:, LEFT] < 0.8)
    large = extent[:, :FORWARD].min(axis=1) > 0.7
    eyeball = close & (off_centre < np.where(large, 1.5, 0.9)) & ~hugs_rim & (~in_front | cornea | afloat)
    on_rim = (islands.mean(distance < _ON_THE_RIM) > 0.2) | (lying & (islands.bounds(distance)[0] < _ON_THE_RIM))
    return eyeball, close & ~eyeball & on_rim & (islands.mean(distance) < 0.5)
