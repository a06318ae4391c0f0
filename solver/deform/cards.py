"""Keeps lashes, liners and brow cards above the skin, which would otherwise cut holes in them.

This is the problem of `active_set` again, with the skin already solved. The unknown is a lift out of the face, and the
energy is that of a stiff sheet, so that a card rises as a whole and keeps its outline.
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
from ..geometry.vectors import scattered
from ..matching.proxy import Proxy
from ..model.arrays import Floats, Ints
from .active_set import TOLERANCE, Compliance, constrained
from .constraints.limits import Limits
from .constraints.probes import Probes
from .poses import Poses
from .remembered import Remembered

# In eye widths.
_ROOM = 0.015  # A card stays this far above the skin, or as far as it is at rest if that is less.
_DEEPEST = 0.25  # A point farther behind the skin than this is under an overhanging brow, and is left alone.
_STIFFNESS = 0.15  # A lift spreads about this far.
_PROBE_SPACING = 0.08
_SKIN_AROUND = 0.6  # Skin is tested up to this far from the cards and the lids.
_MARGIN = 0.1  # A lid's margin reaches this far from its edge.
_LYING = 0.1  # A card that is nearer to the skin than this lies on it.

_OUTLINE = 40  # This many points of the cards are used to find the skin near them.
_MOST_HANDLES = 250  # At most this many vertices are solved for. The others follow the nearest of them.
_FACING = 0.6  # A card faces out of the eye above this cosine. Standing lashes and films on the lid's margin do not.
_LINER = 0.15  # A card is a liner if more than this fraction of it lies on the skin beyond the margin.
_SOFTNESS = 1e-3  # This is a thousandth of a card's own compliance.

LOWER_LASH, UPPER_LASH, BROW = range(3)


class CardContact:
    """The cards at one eye, as (k,) `vertices` of the head. Cards of the same `kind` are lifted together."""

    def __init__(self, head: Head, proxy: Proxy, eye: Opening, vertices: Ints, kind: Ints, facing: Floats) -> None:
        """`facing` has the (k,) cosines between the vertices' normals and the direction out of the eye."""
        self._axes, self._width = eye.axes.astype(np.float32), eye.width
        self._last: Remembered[Floats | float] = Remembered()
        self._handles = handles = scattered(np.arange(len(vertices)), head.points[vertices], _MOST_HANDLES)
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

        reach = cdist(
            proxy.points, np.vstack([points[scattered(np.arange(len(points)), points, _OUTLINE)], eye.points])
        ).min(axis=1)
        nodes, self._triangles = mesh.submesh(proxy.triangles, ~proxy.inside & (reach < _SKIN_AROUND * eye.width))
        self.drivers: Ints = proxy.nodes[nodes]  # `lifted` needs the motion of these vertices of the skin.
        self._skin = proxy.points[nodes, :, None].astype(np.float32)
        self._is_lower = kind[handles][self._probes.nodes[:, 0]] == LOWER_LASH
        self._on_upper_lid = proxy.skin.side[self.drivers] > 0
        at_rest = self._heights(self._probes.points[..., None], self._skin)[0][:, 0]
        from_rim = cdist(self._probes.points, eye.points)
        faces_out = self._probes.rows @ facing[handles] > _FACING
        on_skin = (at_rest > 0) & np.isfinite(at_rest) & (from_rim.min(axis=1) > _MARGIN * eye.width)
        # The part of a liner that hangs over the eye stays visible. A tear line or a film may be covered.
        island = np.unique(head.island[vertices[handles]], return_inverse=True)[1][self._probes.nodes[:, 0]]
        lies_flat = on_skin & faces_out & (at_rest < _LYING * eye.width)
        is_liner = (np.bincount(island, lies_flat) > _LINER * np.bincount(island))[island]
        before_edge = (self._probes.points - eye.points[from_rim.argmin(axis=1)]) @ eye.axes[FORWARD]
        at_rest = np.where(np.isfinite(at_rest), at_rest, before_edge)
        stays_in_view = (on_skin | (is_liner & faces_out)) & (at_rest > 0)
        self._least = np.where(stays_in_view, np.minimum(at_rest, _ROOM * eye.width), -np.inf)[:, None]

    def _heights(self, points: Floats, skin: Floats) -> tuple[Floats, Ints]:
        return heights(self._axes @ points, self._axes @ skin, self._triangles)

    def lifted(self, cards: Floats, drivers: Floats, mixes: Floats) -> Floats:
        """Lift the (k, 3, keys) motion of the `cards` in place, given the (drivers, 3, keys) motion of the skin."""
        most = travel(cards[self._handles]).max(axis=0)
        if not len(keys := np.flatnonzero(most > _ROOM * self._width)) or not len(self._triangles):
            return cards
        cards[..., keys] += self._last.of(self._solve, cards[self._handles][..., keys], drivers[..., keys], mixes[keys])
        return cards

    def _solve(self, own: Floats, drivers: Floats, mixes: Floats) -> Floats | float:
        moved = travel(own)
        poses = Poses.of(mixes, np.ones(len(mixes)), (moved.max(axis=0) > _STIFFNESS * self._width) / 2)
        probes = self._probes.points[..., None] + mixed(times(self._probes.rows, own), poses.weights)
        above, under = self._heights(probes, self._skin + mixed(drivers, poses.weights))
        above[self._is_lower[:, None] & self._on_upper_lid[under]] = np.inf  # The upper lid may cover lower lashes.
        needed = np.where(above > -_DEEPEST * self._width, self._least - np.minimum(above, self._width), -np.inf)[None]
        if needed.max() < TOLERANCE:
            return 0.0
        limits = Limits(self._probes.rows, self._axes[FORWARD:], needed, np.full(needed.shape, np.inf), _SOFTNESS)
        limits.patches = self._probes.patches
        # A card is only lifted in the keys that move it.
        nearby = product(self._green, moved) / self._green.sum(axis=1, keepdims=True)
        mobility = np.sqrt(np.minimum(nearby / (_STIFFNESS * self._width), 1))
        lifts = constrained(np.zeros(own.shape, np.float32), self._compliance, mobility, poses, [limits])
        return times(self._to_vertices, lifts)
