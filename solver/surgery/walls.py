"""What runs in from the cut round an eye: the lids' thickness, and under a jutting brow a whole upper lid."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..anatomy.frame import FORWARD, UP
from ..geometry.curves import fractions
from ..geometry.vectors import length, smoothstep, unit
from ..model.arrays import Floats
from .eyeballs import Ball
from .lids import Eye
from .liner import skin_spot
from .paint import Paint
from .patch import Patch
from .picture import Picture
from .pieces import OWN_PAINT, Piece, pouch
from .rims import BEVEL, Rim

_JUTTING = np.radians(25)  # the overhang from the lower lid to the skin just above the eye, if that is brow
# In widths of the eye.
_LID_HEIGHTS = (0.3, 0.2, 0.1, 0.015, 0)  # of a new lid's rings above its rim, from its crease down
_LID_THICKNESS = 0.008, 0.035
_ABOVE_EYE = 0.15  # where a brow is looked for
_BEAD_RINGS = ((0.93, 0.04), (0.8, 0.25))  # round a bead: each ring's share of the rim's size, and its depth
# The power of a hump between the corners that gives the lid's height, and the share of that from which it is a lid.
_ARCH, _BY_CORNER = 0.4, 0.3
_CORNER_SHARES = (0.3, 0.6)  # of the way from the rim to the ball: a new lid's first and last ring, at the corners
_SOCKET_DEPTH = 0.5  # of the way from the ball's middle forward to the lids: where the last ring lies
_LAST_HELD = 0.5  # how much that ring goes with the rim


def is_hooded(eye: Eye, picture: Picture) -> bool:
    """Whether a brow juts out straight above the eye, and leaves no room for a lid."""
    upper, lower = (lid[len(lid) // 3 : -len(lid) // 3] for lid in np.array_split(eye.line, 2))
    above, below = (np.median(picture.surface_at(places), axis=0) for places in (upper + (0, _ABOVE_EYE), lower))
    return bool(np.arctan2(*(above - below)[[FORWARD, UP]]) > _JUTTING)


def walls_on_bead(patch: Patch, eye: Eye, rim: Rim) -> Piece:
    edge = eye.inward(patch.points[rim.ring])
    return _walls(patch, eye, rim, [edge * (size, size, 1) - (0, 0, depth) for size, depth in _BEAD_RINGS])


def walls_on_ball(patch: Patch, eye: Eye, rim: Rim, ball: Ball, margin: float, marks: tuple[str, str] | None) -> Piece:
    """They narrow by the cut's `margin`, so that the eye is no larger than it was painted.

    With the lids' `marks`, it makes an upper lid under the brow and marks that, or a blink would pull the brow.
    """
    edge, count = eye.inward(patch.points[rim.ring]), len(rim.upper)
    seat = ball.under(edge - margin * unit(edge * (1, 1, 0)))
    socket = ball.centre + (seat - ball.centre) * (1, 1, _SOCKET_DEPTH)
    if marks is None:
        return _walls(patch, eye, rim, [seat, socket])

    # Towards the corners the brow comes close to the ball, and the lid between them is thinner.
    thickness = np.clip((length(edge - ball.centre) - ball.radius) / 2, *_LID_THICKNESS)[:, None]
    arch = np.pad(np.sin(np.pi * fractions(edge[:count])).clip(0) ** _ARCH, (0, len(edge) - count))
    hood, rings = smoothstep(0, _BY_CORNER, arch)[:, None], []
    for share, height in zip(np.linspace(*_CORNER_SHARES, len(_LID_HEIGHTS)), _LID_HEIGHTS, strict=True):
        on_ball = ball.under(edge + np.outer(height * arch, np.eye(3)[UP]))
        on_ball += thickness * unit(on_ball - ball.centre)
        rings.append(hood * on_ball + (1 - hood) * (edge + share * (seat - edge)))
    ring = len(rings) * len(edge) + np.arange(len(edge))
    chains = ring[:count], np.r_[ring[count - 1 :], ring[0]]
    return replace(_walls(patch, eye, rim, [*rings, seat, socket]), marks=dict(zip(marks, chains, strict=True)))


def in_skin_colour(walls: Piece, rim: Rim, eye: Eye, picture: Picture, paint: Paint) -> Piece:
    """Walls that have a new upper lid, with that in the usual colour round the eye, and only its edge in the rim's."""
    band, place = np.divmod(np.arange(len(walls.triangles)) // 2, len(rim.ring))
    is_lid = (band > 0) & (band < len(_LID_HEIGHTS)) & (place < len(rim.upper) - 1)
    return walls.repainted(is_lid, skin_spot(eye, picture, paint))


def _walls(patch: Patch, eye: Eye, rim: Rim, rings: list[Floats]) -> Piece:
    edge = eye.inward(patch.points[rim.ring])
    bevel = edge + unit(rings[0] - edge) * np.minimum(BEVEL, length(rings[0] - edge) / 2)[:, None]
    held = np.r_[np.ones(len(rings)), _LAST_HELD]
    return pouch(patch, rim.ring, eye.outward(np.array([bevel, *rings])), held, np.full(len(held), OWN_PAINT))
