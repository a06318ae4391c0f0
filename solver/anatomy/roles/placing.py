"""Where each loose island sits: in an eye, on a lid, in the mouth, on the skin, or apart from the face.

Lengths are in face sizes unless they are said to be in eye widths.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...geometry import mesh
from ...geometry.closest import signed_distances
from ...geometry.vectors import dot, length, mask_of
from ...marks.tracing import MOUTH
from ...model.arrays import Bools, Floats, Ints
from ...model.names import Role
from ...model.vocabulary import Term
from ..frame import FORWARD, LEFT, UP
from ..head import Head
from ..openings import Opening
from ..skin import Skin
from .eye_islands import islands_at_eye
from .islands import Islands
from .lip_pieces import AtLips, LipPiece
from .mouth_islands import UNDER_THE_SKIN, islands_in_mouth
from .scoring import Scores, fitted_weights

# The face ends this far above the eyes' tops, behind the eyes, and below the lips.
_HAIRLINE, _EARS, _THROAT = 0.75, 1.35, 1.1
_TOUCHING, _LYING, _FLOATING = 0.035, 0.06, 0.2  # the farthest from the skin: a root, a card, a cartoon's brow
_MOSTLY, _MOSTLY_NAMED = 0.6, 0.5  # fractions of an island's samples
_STRAND = 0.7  # a piece up to this size that touches the skin grows from it
_WHISKER = 0.02  # so does a longer one with less than this ratio of area to squared size, such as a whisker
_MUZZLE = 0.15, 0.6  # a nose or a beard is set in between these distances from the lips, and a cigar nearer
_BESIDE_MIDLINE = 0.8  # it reaches no farther aside than this, unlike a collar
_STUD, _SOLID = 0.3, 0.25  # jewellery is at most this size, and at least this thick relative to its size
_STILL_OBJECT = 0.7  # an object is still as a whole if this fraction of its area is
_MASK = (0.15, -0.2)  # a mask covers both these heights from the lips, and a moustache does not
_TALLEST_BROW, _LEAST_EYE_WIDTH = 0.5, 0.5  # narrower eyes count as this wide when their brow is looked for
_COARSE_SKIN = 2  # the extra distance allowed to the nearest vertex, in vertex spacings of the skin
_NEAREST_VERTICES = 3
_STROKE = 0.2  # a drawn lash has less area than this fraction of its size squared
# In eye widths.
_BEHIND_THE_WHITE = 0.03
_BROW_OFF_CENTRE = 0.6
_LARGEST_BLOCK, _LONGEST_LASH = 2.5, 3


@dataclass(frozen=True, eq=False)
class Places:
    """Arrays with an entry for each island. `eye` is an eyeball's or a lash's index in `Skin.eyes`, and else -1."""

    eyeball: Bools
    in_mouth: Bools
    follows: Bools
    rigid: Bools  # follows the skin without bending
    protruding: Bools  # belongs to the mouth, but is mostly outside it
    in_doubt: Bools
    eye: Ints


def place_islands(head: Head, islands: Islands) -> Places:
    """Say where each island sits. What is in no eye, not in the mouth and not on the skin stays still."""
    skin, points = head.skin, islands.samples
    signed = distances_from_skin(skin, islands)
    distance, is_under = np.abs(signed), signed < 0
    low, high = islands.bounds(points)
    in_mouth, at_lips = islands_in_mouth(head, islands, distance, is_under)
    trinket, protruding, in_doubt = _judged_at_lips(at_lips, in_mouth)
    in_mouth = (in_mouth & ~trinket) | protruding
    lying, touching = islands.mean(distance < _LYING) > _MOSTLY, islands.bounds(distance)[0] < _TOUCHING
    tucked = (islands.mean(is_under) > _MOSTLY) & (islands.mean(distance < 2 * UNDER_THE_SKIN) > _MOSTLY)
    size = length(high - low)
    (eyeball, lash, brow, spare), eye_of = _at_eyes(head, islands, distance, is_under)

    hairline = max(eye.points[:, UP].max() for eye in skin.eyes.values()) + _HAIRLINE
    ears = min(eye.centre[FORWARD] for eye in skin.eyes.values()) - _EARS
    on_face = (high[:, UP] < hairline) & (low[:, FORWARD] > ears) & (high[:, UP] > -_THROAT)
    hairy = islands.mean(head.hints.named(Term.LASH_OR_BROW, by_bones=False)[islands.sampled]) > _MOSTLY_NAMED
    worn = (islands.mean(head.hints.named(Term.WORN)[islands.sampled]) > _MOSTLY_NAMED) & ~(brow & lying)
    over_lips, under_lips = (islands.hit_by_line(skin.mouth.centre + (0, up, 0), np.eye(3)[:FORWARD]) for up in _MASK)
    worn |= over_lips & under_lips
    grows = touching & ((size < _STRAND) | (islands.areas < _WHISKER * size**2))
    grows |= _set_in_by_the_mouth(skin, islands, is_under)
    follows = on_face & (lying | tucked | grows | brow | (hairy & touching)) & (hairy | ~worn) & ~in_mouth
    # The pads of a pair of glasses touch the nose, but must stay still with the rest of their object.
    objects = islands.objects
    still = ~(follows | eyeball | lash | in_mouth)
    still_object = np.bincount(objects, islands.areas * still) > _STILL_OBJECT * np.bincount(objects, islands.areas)
    follows &= ~(still_object[objects] & (objects > 0)) | hairy | (brow & lying)

    is_solid = (high - low).min(axis=1) > _SOLID * size
    rigid = follows & ~lash & ~brow & ~hairy & (size < _STUD) & is_solid & ~lying
    follows = (follows | lash | trinket) & ~eyeball & ~spare
    return Places(eyeball, in_mouth & ~eyeball & ~lash, follows, rigid | trinket, protruding, in_doubt, eye_of)


def _judged_at_lips(at_lips: AtLips, in_mouth: Bools) -> Bools:
    """Return three masks of islands: trinkets, mouthparts that stand out of the mouth, and close calls."""
    trinket, protruding, in_doubt = masks = np.zeros((3, len(in_mouth)), bool)
    if len(chosen := at_lips.chosen):
        scores = Scores.of(at_lips.features, fitted_weights("lip pieces"))
        trinket[chosen] = scores.best == LipPiece.TRINKET
        in_doubt[chosen] = scores.in_doubt & (trinket | ~in_mouth)[chosen]
        protruding[chosen] = ~in_mouth[chosen] & ~at_lips.is_above & (scores.best == LipPiece.MOUTHPART)
    return masks


def _at_eyes(head: Head, islands: Islands, distance: Floats, is_under: Bools) -> tuple[Bools, Ints]:
    """Return four masks of islands, which are eyeballs, lashes, brows and spare eyes, and then `Places.eye`.

    `distance` is each sample's from the outer skin, and `is_under` its side of it.
    """
    skin, points, has_faces = head.skin, islands.samples, islands.areas > 0
    (low, high), (nearest, farthest) = islands.bounds(points), islands.bounds(distance)
    lying, size = islands.mean(distance < _LYING) > _MOSTLY, length(high - low)
    eyeball, lash, brow, spare = np.zeros((4, len(size)), bool)
    eye_of = np.full(len(size), -1)
    for number, (side, eye) in enumerate(skin.eyes.items()):
        ball, on_lid = islands_at_eye(eye, islands, lying, islands.mean(is_under))
        # Anime heads keep spare eyes, such as > and <, hidden behind the whites.
        front = islands.bounds((points - eye.centre) @ eye.axes[FORWARD])[1] / eye.width
        is_hidden = front < -skin.socket_floor(side) - _BEHIND_THE_WHITE
        spare, ball = spare | (ball & is_hidden), ball & ~is_hidden
        if Role.BLINK_LINE.mark in head.marks:
            # A dot has no lid for a piece to lie on, so a brow or a blush at its rim follows the skin.
            brow |= on_lid
            on_lid = _arches_over(eye, islands) & (farthest < _FLOATING) & ~ball
            # Over dot eyes a brow is often a block, which only touches the skin.
            is_block = (nearest < _TOUCHING) & (size < _LARGEST_BLOCK * max(eye.width, _LEAST_EYE_WIDTH))
            brow |= is_block & _over_eye(eye, low, high, max(eye.height, _TALLEST_BROW))
        eye_of[(ball & has_faces) | on_lid] = number
        eyeball, lash = eyeball | (ball & has_faces), lash | on_lid
        brow |= _over_eye(eye, low, high, _TALLEST_BROW) & (farthest < _FLOATING)
    return np.array([eyeball, lash, brow, spare]), eye_of


def _set_in_by_the_mouth(skin: Skin, islands: Islands, is_under: Bools) -> Bools:
    """Return which islands are pushed into the skin that the mouth moves, as a nose, a wattle or a long beard is.

    Held still, such a piece would come out of the skin or into the open mouth. `is_under` goes with the samples.
    """
    near = islands.nearest_skin[1]
    by_mouth = skin.nearest_to(MOUTH)[near] & (skin.depth[near] > _MUZZLE[0]) & (skin.depth[near] < _MUZZLE[1])
    aside = islands.bounds(np.abs(islands.samples[:, LEFT] - skin.mouth.centre[LEFT]))[1]
    return np.asarray((islands.mean(is_under & by_mouth) > 0) & (aside < _BESIDE_MIDLINE))


def distances_from_skin(skin: Skin, islands: Islands) -> Floats:
    """Return each sample's distance from the outer skin, which is negative under it."""
    points, (distance, nearest) = islands.samples, islands.nearest_skin
    signed = np.where(dot(points - skin.points[nearest], skin.normals[nearest]) < 0, -distance, distance)
    # The nearest vertex is enough for far samples. On coarse skin it is far even from a part that lies on the skin.
    if len(near := np.flatnonzero(distance < 2 * _FLOATING + _COARSE_SKIN * np.sqrt(skin.areas[nearest]))):
        around = skin.nearest_outer(points[near], _NEAREST_VERTICES)[1].ravel()
        triangles = skin.triangles[mesh.touching(mask_of(around, len(skin.points)), skin.triangles)]
        if len(triangles := triangles[~mesh.touching(skin.inside, triangles)]):
            signed[near] = signed_distances(skin.points, skin.normals, triangles, points[near])
    return signed


def _arches_over(eye: Opening, islands: Islands) -> Bools:
    """Return which islands are a lash line for this dot: a thin stroke over its top, which comes down on both sides."""
    points = (islands.samples - eye.centre) @ eye.axes.T / eye.width
    (low, high), top = islands.bounds(points), eye.height / eye.width / 2
    comes_down = [islands.mean((way * points[:, LEFT] > 0.5) & (points[:, UP] < top)) > 0 for way in (1, -1)]
    is_thin = islands.areas < _STROKE * (eye.width * length(high - low)) ** 2
    is_over = (low[:, UP] > -top) & (high[:, UP] > top) & (length(high - low) < _LONGEST_LASH)
    return np.asarray(comes_down[0] & comes_down[1] & is_thin & is_over)


def _over_eye(eye: Opening, low: Floats, high: Floats, tallest: float) -> Bools:
    """Return which islands, by their (islands, 3) bounds, have the place and shape of this eye's brow."""
    middle, extent = (low + high) / 2, high - low
    rise = middle[:, UP] - eye.points[:, UP].max()
    beside = np.abs(middle[:, LEFT] - eye.centre[LEFT]) < _BROW_OFF_CENTRE * max(eye.width, _LEAST_EYE_WIDTH)
    is_level = extent[:, UP] < np.minimum(extent[:, LEFT], tallest)
    return np.asarray(beside & (rise > 0) & (rise < _HAIRLINE) & is_level)
