"""What lies behind the lids of one eye."""

from __future__ import annotations

import numpy as np

from ..anatomy.eyeballs import Eyeball, eye_obstacle
from ..anatomy.frame import FORWARD
from ..anatomy.head import Head
from ..geometry import mesh
from ..geometry.fields import times, travel
from ..geometry.obstacle import Obstacle
from ..geometry.vectors import mask_of, smoothstep
from ..matching.correspondence import Correspondence
from ..model.arrays import Floats
from .rim import Rim

# In eye widths over the skin from the rim.
_LID_MARGIN = 0.03  # moves as one with the lid's edge
_BEHIND_BALL, _BEFORE_WHITE = 0.5, 0.15  # the lid's back ends, in a socket with a ball, and in one that is the white
_WHITE_BEGINS = 0.1
_BEHIND_CENTRE = 0.5  # in radii: from there a ball is seen up to its top and bottom, which loose lids cover
# Skin between the moving edge and the still socket would fold forwards, and show through the lid. It goes back by
_TUCK = 0.3  # of the edge's travel


def eye_surface(head: Head, side: str, eyeball: Eyeball | None) -> Obstacle:
    """What the lids slide over: the eyeball, or else the white that is sculpted into the skin, with its iris."""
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


class Socket:
    """The hidden `nodes` have no counterpart worth matching, so they are no unknowns: they follow the lid's edge."""

    def __init__(self, fit: Correspondence, side: str, rim: Rim, eyeball: Eyeball | None) -> None:
        proxy, width = fit.proxy, rim.opening.width
        self.nodes, self._rim = np.flatnonzero(proxy.skin.insides[side][proxy.nodes]), rim.nodes
        end = _BEHIND_BALL if eyeball and not eyeball.is_iris else _BEFORE_WHITE
        follows = np.zeros((len(proxy.nodes), len(rim.nodes)), np.float32)
        follows[rim.zone] = rim.spread * smoothstep(end * width, _LID_MARGIN * width, rim.depth)[:, None]
        self.following = follows[rim.zone].sum(axis=1)  # over the rim's zone
        following = follows[self.nodes].sum(axis=1)
        tucked = _TUCK * 4 * following * (1 - following) * (1 - fit.likeness[self.nodes])
        self._tucks, self._back = (
            (tucked / (following + 1e-9))[:, None] * follows[self.nodes],
            -rim.opening.axes[FORWARD, :, None],
        )
        self._follows, self._own = follows[self.nodes], fit.likeness[self.nodes, None, None]

    def follow(self, motion: Floats, guess: Floats, turning: Floats) -> None:
        """It keeps what the guess does beyond following where it is like the source's, or (nodes, keys) `turning`."""
        turning = turning[self.nodes, None]
        beyond = guess[self.nodes] - times(self._follows, guess[self._rim])
        motion[self.nodes] = times(self._follows, motion[self._rim]) + np.maximum(self._own, turning) * beyond
        motion[self.nodes] += (self._tucks @ travel(motion[self._rim]))[:, None] * (1 - turning) * self._back
