"""Takes the source's motion to the size and direction that suit the target."""

from __future__ import annotations

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.closure import gapes
from ..anatomy.frame import FORWARD, LEFT, UP
from ..anatomy.openings import Opening
from ..geometry.vectors import dot, smoothstep, unit
from ..model.arrays import Floats
from ..model.names import Role
from .correspondence import Correspondence

# These bound the lower face's scale along each axis, relative to the ratio of the mouths' widths.
_MOUTH_GAINS = (0.75, 0.65, 0.85), (1, 1.3, 1.15)
# A wide mouth is on no longer a jaw, so its travel up and down grows only with this power of its width.
_WIDE_OPENING = 0.25
# To stay readable, a tiny mouth opens by this fraction of the source's travel, but by at most this gain on its width.
_LEAST_OPENING, _TINY_MOUTH_GAIN = 0.47, 1.7
_LOWER_FACE = 0.85, 0.35  # The mouth's scale fades in over this height above the mouth, in face sizes.
_ALONG_TEETH = 1.0, 0.3  # Sliding round the teeth fades in over this distance from the lips, in face sizes.
_AROUND_EYE = 0.4, 0.1  # The eye's scale fades in over this distance from the lids, in face sizes.
_ABOVE_LIDS = 0.0, 0.1  # The brows' scale fades in over this height above the source's eyes, in face sizes.
_MIDLINE = 0.3  # In face sizes. The forehead is measured this far to either side of the middle.
_SPARE_FOREHEAD, _LEAST_BROW = 0.6, 0.5  # Brows move less below this ratio of foreheads, down to this scale.
_ARCH_SLOPE = 2.4  # The lips' slope at their corners is this many times the depth of their arch in mouth widths.
# A forehead slides if its normal points farther up than the source's by this range. It loses this share of its lift.
_LEANING, _MOST_SLIDING = (0.05, 0.3), 0.85
_BLUR_ROUNDS, _SKULL_BLUR_ROUNDS = 2, 6


def mouth_scale(ours: Opening, theirs: Opening) -> Floats:
    """Return the (3,) scale along each axis. For a small mouth, it lies between the mouth's ratio and the face's."""
    ratio = ours.width / theirs.width
    if gapes(ours) and not gapes(theirs):  # Open jaws span the whole head, and their lips are no looser for that.
        ratio = min(ratio, 1)
    powers = np.array([0.5, _WIDE_OPENING if ratio > 1 else 0.5, 0.5])
    scale = ratio * np.clip(ratio ** (powers - 1), *_MOUTH_GAINS)
    scale[UP] = max(scale[UP], min(_TINY_MOUTH_GAIN * ratio, _LEAST_OPENING))
    return np.asarray(scale)


def eye_scale(ours: Opening, theirs: Opening) -> Floats:
    """Return the (3, 3) scale and rotation, since the target's eye may face another way."""
    return np.asarray(ours.axes.T @ theirs.axes * (ours.width / theirs.width))


def node_scales(fit: Correspondence, source: Anatomy, target: Anatomy) -> Floats:
    """Return the (nodes, 3, 3) matrices that take the source's motion to the target."""
    proxy, ours, theirs = fit.proxy, fit.proxy.skin.mouth, fit.source.mouth
    lower_face = smoothstep(*_LOWER_FACE, fit.places[:, UP])
    scales = np.eye(3) + lower_face[:, None, None] * np.diag(mouth_scale(ours, theirs) - 1)
    # Skin that slides sideways goes round the teeth, which on a snout is mostly along it.
    sharper = ours.centre[FORWARD] / ours.width - theirs.centre[FORWARD] / theirs.width
    slope = -_ARCH_SLOPE * sharper * np.clip(2 * fit.places[:, LEFT] / theirs.width, -1, 1) * lower_face
    slope *= smoothstep(*_ALONG_TEETH, fit.source_depth)
    scales[:, LEFT, LEFT] /= np.hypot(1, slope)
    scales[:, FORWARD, LEFT] = slope * scales[:, LEFT, LEFT]
    # Brows that have little forehead above them rise less, or they would crumple against the hair or lift the crown.
    room = np.clip(_forehead(target) / _forehead(source) / _SPARE_FOREHEAD, _LEAST_BROW, 1)
    lid_top = max(eye.points[:, UP].max() for eye in fit.source.eyes.values())
    on_brow = smoothstep(*_ABOVE_LIDS, fit.places[:, UP] - lid_top)
    off_lids = 1 + np.abs(proxy.skin.side[proxy.nodes])  # A large eye does not make its brow or cheek move farther.
    for side in fit.sides:
        near = proxy.skin.nearest_to(side)[proxy.nodes] * smoothstep(*_AROUND_EYE, fit.source_depth * off_lids)
        near *= fit.matches.sample(1.0 * fit.source.nearest_to(side))  # `source_depth` is also small beside the lips.
        at_eye = eye_scale(proxy.skin.eyes[side], fit.source.eyes[side])
        scales += proxy.blurred(near, _BLUR_ROUNDS)[:, None, None] * (at_eye - scales)
    return np.asarray(_over_skull(fit, on_brow) @ scales * (1 + on_brow * (room - 1))[:, None, None])


def _over_skull(fit: Correspondence, on_brow: Floats) -> Floats:
    """Return (nodes, 3, 3) matrices that make a forehead which leans back slide over its skull, and not lift off it."""
    proxy = fit.proxy
    normals = proxy.skin.normals[proxy.nodes], fit.matches.sample(fit.source.normals)
    ours, theirs = (unit(proxy.blurred(each, _SKULL_BLUR_ROUNDS)) for each in normals)
    amount = _MOST_SLIDING * on_brow * smoothstep(*_LEANING, (ours - theirs)[:, UP])
    amount /= np.maximum(1 - dot(ours, theirs), 1)  # This keeps the matrices invertible.
    return np.asarray(np.eye(3) - amount[:, None, None] * ours[:, :, None] * (ours - theirs)[:, None])


def _forehead(anatomy: Anatomy) -> float:
    """Return the height from the top of the eyes to the hairline, or to the top of the head."""
    skin = anatomy.head.skin
    in_middle = (np.abs(skin.points[:, LEFT]) < _MIDLINE) & ~anatomy.parts.having(Role.STILL)[skin.vertices]
    top_of_eyes = max(eye.points[:, UP].max() for eye in skin.eyes.values())
    return float(np.max(skin.points[in_middle, UP] - top_of_eyes, initial=1e-3))
