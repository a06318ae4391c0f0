"""What lies behind the lids of one eye."""

from __future__ import annotations

import numpy as np

from ..anatomy.eyeballs import Eyeball, eye_obstacle
from ..anatomy.frame import FORWARD
from ..anatomy.head import Head
from ..geometry import mesh
from ..geometry.obstacle import Obstacle
from ..geometry.vectors import mask_of, smoothstep
from ..matching.proxy import Proxy
from ..model.arrays import Floats
from .rim import ProxyRim

# In eye widths over the skin from the rim.
_LID_MARGIN = 0.03  # Skin up to this depth moves as one with the lid's edge.
_THICKEST_LID = 0.3, 0.15  # So does the first row of a coarse socket, and in full within the second depth.
_BEHIND_BALL, _BEFORE_WHITE = 0.5, 0.15  # The back of the lid ends here: with an eyeball, and with a sculpted white.
_WHITE_BEGINS = 0.1
_BLUR_ROUNDS = 6
_BEHIND_CENTRE = 0.5  # In radii. The depth map is taken from this far back, to cover the ball's top and bottom.


def eye_surface(head: Head, side: str, eyeball: Eyeball | None) -> Obstacle:
    """Return what the lids slide over: the eyeball, or else the white that is sculpted into the skin, and its iris."""
    if eyeball and eyeball.is_round:
        centre = eyeball.centre - _BEHIND_CENTRE * eyeball.radius * eyeball.eye.axes[FORWARD]
        return Obstacle(eyeball.points, eyeball.triangles, centre, eyeball.eye.axes)
    if eyeball and not eyeball.is_iris:
        return eyeball.obstacle
    skin, eye = head.skin, head.skin.eyes[side]
    is_eye = mask_of(skin.vertices[skin.insides[side] & (skin.depth > _WHITE_BEGINS * eye.width)], len(head.points))
    is_eye[eyeball.vertices if eyeball else []] = True
    vertices, triangles = mesh.submesh(head.triangles, is_eye)
    return eye_obstacle(eye, head.points[vertices], triangles)


def socket_weights(proxy: Proxy, rim: ProxyRim, eyeball: Eyeball | None) -> Floats:
    """Return the (zone, rim) weights with which the back of the lids follows their edges."""
    end = _BEHIND_BALL if eyeball and not eyeball.is_iris else _BEFORE_WHITE
    depth, is_next = rim.depth / rim.opening.width, proxy.weights[rim.zone][:, rim.nodes].getnnz(axis=1) > 0
    fade = np.maximum(smoothstep(end, _LID_MARGIN, depth), is_next * smoothstep(*_THICKEST_LID, depth))[:, None]
    # Neighbours in the corner of the eye can be nearest to different lids, and would fold as those close.
    inside, weights = np.flatnonzero(proxy.inside[rim.zone]), rim.spread.copy()
    mean = mesh.row_normalised(proxy.weights[rim.zone[inside]][:, rim.zone])
    for _ in range(_BLUR_ROUNDS):
        weights[inside] = (weights[inside] + mean @ weights) / 2
    return np.asarray(weights * fade, np.float32)
