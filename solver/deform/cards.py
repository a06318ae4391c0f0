"""Lashes, liners and brow cards stay above the skin, which would cut holes in them.

It is the problem of `active_set` again, with the skin already solved: the unknown is a lift out of the face,
and the energy is that of a stiff sheet, so that a card rises whole and keeps its outline.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from ..anatomy.frame import FORWARD
from ..anatomy.head import Head
from ..anatomy.openings import Opening
from ..geometry import mesh
from ..geometry.fields import mixed, product, times, travel
from ..geometry.heights import heights
from ..geometry.interpolation import nearest_weights
from ..geometry.vectors import evenly
from ..matching.proxy import Proxy
from ..model.arrays import Floats, Ints
from .active_set import TOLERANCE, Compliance, constrained
from .constraints.limits import Limits
from .constraints.probes import Probes
from .poses import Poses
from .remembered import Remembered

# In eye widths.
_ROOM = 0.015  # that a card keeps above the skin, if it has as much at rest
_DEEPEST = 0.25  # a point that is farther behind the skin is not in it, but under an overhanging brow
_STIFFNESS = 0.15  # a lift spreads about this far
_PROBE_SPACING = 0.08
_SKIN_AROUND = 0.6  # the skin that cards can reach, beyond that under them and under the lids
_OUTLINE = 40  # points that are enough to say where the cards are
_MOST_HANDLES = 250  # vertices that are solved for; those of denser cards follow the nearest
_FACING = 0.6  # of a card's normal, out of the eye. Lashes that stand out and films on the lid's margin have less
_MARGIN = 0.1  # of a lid, from its edge
_LYING = 0.1  # a card that is nearer to the skin lies on it
_LINER = 0.15  # the share of a liner, at least, that lies on the skin beyond the margin
_GIVE = 1e-3  # a thousandth of what a card itself yields

LOWER_LASH, UPPER_LASH, BROW = range(3)


class Cards:
    """The cards at one eye, as `vertices` of the head. Those of one `kind` are lifted together."""

    def __init__(self, head: Head, proxy: Proxy, eye: Opening, vertices: Ints, kind: Ints, facing: Floats) -> None:
        """`facing` is the share of each vertex's normal that points out of the eye."""
        self._axes, self._width = eye.axes.astype(np.float32), eye.width
        self._last: Remembered[Floats | float] = Remembered()
        self._handles = handles = evenly(np.arange(len(vertices)), _MOST_HANDLES)
        points = head.points[vertices[handles]]
        self._to_vertices = nearest_weights(points, head.points[vertices])
        apart = cdist(points, points) / (_STIFFNESS * eye.width)
        self._green = ((1 + apart) * np.exp(-apart) * (kind[handles, None] == kind[handles])).astype(np.float32)
        place = np.full(len(head.points), -1)
        place[vertices[handles]] = np.arange(len(handles))
        triangles = place[head.triangles[place[head.triangles[:, 0]] >= 0]]
        everywhere = np.ones(len(points), bool)
        self._probes = Probes(points, triangles[triangles.min(axis=1) >= 0], everywhere, _PROBE_SPACING * eye.width)
        self._compliance = Compliance([self._probes.rows], lambda: self._green)

        reach = cdist(proxy.points, np.vstack([evenly(points, _OUTLINE), eye.points])).min(axis=1)
        nodes, self._triangles = mesh.submesh(proxy.triangles, ~proxy.inside & (reach < _SKIN_AROUND * eye.width))
        self.ground: Ints = proxy.nodes[nodes]  # the vertices of the skin that it must know the motion of
        self._skin = proxy.points[nodes, :, None].astype(np.float32)
        self._is_lower = kind[handles][self._probes.nodes[:, 0]] == LOWER_LASH
        self._on_upper_lid = proxy.skin.side[self.ground] > 0
        at_rest = self._heights(self._probes.points[..., None], self._skin)[0][:, 0]
        from_rim = cdist(self._probes.points, eye.points)
        faces_out = self._probes.rows @ facing[handles] > _FACING
        on_skin = (at_rest > 0) & np.isfinite(at_rest) & (from_rim.min(axis=1) > _MARGIN * eye.width)
        # What hangs over the eye stays in view if it is a liner's edge. A tear line or a film is meant to be covered.
        island = np.unique(head.island[vertices[handles]], return_inverse=True)[1][self._probes.nodes[:, 0]]
        lies_flat = on_skin & faces_out & (at_rest < _LYING * eye.width)
        is_liner = (np.bincount(island, lies_flat) > _LINER * np.bincount(island))[island]
        before_edge = (self._probes.points - eye.points[from_rim.argmin(axis=1)]) @ eye.axes[FORWARD]
        at_rest = np.where(np.isfinite(at_rest), at_rest, before_edge)
        stays_in_view = (on_skin | (is_liner & faces_out)) & (at_rest > 0)
        self._least = np.where(stays_in_view, np.minimum(at_rest, _ROOM * eye.width), -np.inf)[:, None]

    def _heights(self, points: Floats, skin: Floats) -> tuple[Floats, Ints]:
        return heights(self._axes @ points, self._axes @ skin, self._triangles)

    def lifted(self, cards: Floats, ground: Floats, mixes: Floats) -> Floats:
        """The field of the `cards`, changed in place, given that of the `ground`."""
        most = travel(cards[self._handles]).max(axis=0)
        if not len(keys := np.flatnonzero(most > _ROOM * self._width)) or not len(self._triangles):
            return cards
        cards[..., keys] += self._last.of(self._solve, cards[self._handles][..., keys], ground[..., keys], mixes[keys])
        return cards

    def _solve(self, own: Floats, ground: Floats, mixes: Floats) -> Floats | float:
        moved = travel(own)
        poses = Poses.of(mixes, np.ones(len(mixes)), (moved.max(axis=0) > _STIFFNESS * self._width) / 2)
        probes = self._probes.points[..., None] + mixed(times(self._probes.rows, own), poses.weights)
        above, under = self._heights(probes, self._skin + mixed(ground, poses.weights))
        above[self._is_lower[:, None] & self._on_upper_lid[under]] = np.inf  # the upper lid may cover lower lashes
        needed = np.where(above > -_DEEPEST * self._width, self._least - np.minimum(above, self._width), -np.inf)[None]
        if needed.max() < TOLERANCE:
            return 0.0
        limits = Limits(
            self._probes.rows, self._axes[FORWARD:], needed, np.full(needed.shape, np.inf), _GIVE, self._probes.patches
        )
        # A card gives way in the keys that move it, or the skin under it.
        nearby = product(self._green, moved) / self._green.sum(axis=1, keepdims=True)
        mobility = np.sqrt(np.minimum(nearby / (_STIFFNESS * self._width), 1))
        lifts = constrained(np.zeros(own.shape, np.float32), self._compliance, mobility, poses, [limits])
        return times(self._to_vertices, lifts)
