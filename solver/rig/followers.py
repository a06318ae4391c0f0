"""Lashes, brows, tear lines and beards follow their roots, not the skin nearest their tips."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import LEFT, UP
from ..anatomy.skin import Skin
from ..deform.cards import BROW, LOWER_LASH, UPPER_LASH, CardContact
from ..geometry import mesh
from ..geometry.closest import closest_points
from ..geometry.fields import times
from ..geometry.interpolation import fading_weights
from ..geometry.vectors import length, mask_of
from ..marks.tracing import MOUTH
from ..matching.proxy import Proxy
from ..model.arrays import Bools, Floats, Ints
from .beak import BeakHalves
from .lashes import Lashes

_NEAREST, _ACROSS = 4, 12
_BROW_REACH = 0.05, 0.3, 0.3  # In face sizes along each axis. A brow's motion is smoothed over this distance.
# In face sizes. A vertex is a root if it is at most this much farther from the skin than its island's nearest vertex.
_ROOT_DEPTH = 0.04
_COARSE_SKIN = 0.6  # This many spacings of the skin's vertices are added to that.
_ON_UPPER_LIP = 0.65  # A piece between the lips rides the lower, unless this fraction of its contact is with the upper.
_MID_LIP = 0.5  # Skin is on a lip, and not at a corner, if its `Skin.side` is beyond this.
_OVERHANG = 0.12  # In face sizes. A piece may hang this far over the other lip than its own.
_DECAL, _DECAL_OFF_LIPS = 0.015, 0.1  # In face sizes. A decal is this near to the skin, and this far from the lips.
_STRAY = 0.1  # At most this fraction of a decal's vertices is farther from the skin.
_ISLANDS_APART = 1e3  # In brow reaches. Islands count as this far apart, so that no card is smoothed with another.


class Followers:
    """`vertices` are the followers' points of the head. `drivers` are the vertices of the skin that move them."""

    def __init__(self, anatomy: Anatomy, proxy: Proxy) -> None:
        head, eyes, rooted = anatomy.head, anatomy.head.skin.eyes, anatomy.parts.on_skin
        self._lashes = [Lashes(anatomy, side) for side in eyes]
        self.vertices = np.concatenate([rooted, *(lashes.vertices for lashes in self._lashes)])

        centres = np.array([eye.centre for eye in eyes.values()])
        nearest_eye = length(head.points[rooted, None] - centres).argmin(axis=1)
        is_brow = head.points[rooted, UP] > centres[:, UP].min()
        self._cards: list[tuple[Ints, CardContact]] = []
        start = len(rooted)
        for number, (eye, lashes) in enumerate(zip(eyes.values(), self._lashes, strict=True)):
            brow = np.flatnonzero(is_brow & (nearest_eye == number))
            rows = np.r_[brow, start : start + len(lashes.vertices)]
            kind = np.r_[np.full(len(brow), BROW), np.where(lashes.is_upper, UPPER_LASH, LOWER_LASH)]
            start += len(lashes.vertices)
            if len(rows):
                facing = np.r_[np.ones(len(brow)), lashes.facing]
                self._cards.append((rows, CardContact(head, proxy, eye, self.vertices[rows], kind, facing)))

        roots, rims = _rooted_rows(anatomy), [eye.rim for eye in eyes.values()]
        roots = _across_brows(head.points[rooted], head.island[rooted], is_brow) @ roots
        self._beak = BeakHalves(head.skin, head.points[rooted], head.island[rooted])
        others = self._beak.drivers, *rims, *(cards.drivers for _, cards in self._cards)
        self.drivers = np.unique(np.concatenate([roots.indices, *others]))
        self._roots, self._rims = roots[:, self.drivers], [np.searchsorted(self.drivers, rim) for rim in rims]

    def field(self, drivers: Floats, mixes: Floats) -> Floats:
        """Take (drivers, 3, keys) motion to (vertices, 3, keys). Cards also stay above the skin in the `mixes`."""
        on_lids = [lashes.field(drivers[rim]) for lashes, rim in zip(self._lashes, self._rims, strict=True)]
        moves = np.concatenate([times(self._roots, drivers), *on_lids])
        moves[self._beak.rows] = self._beak.field(drivers[np.searchsorted(self.drivers, self._beak.drivers)])
        for rows, cards in self._cards:
            moves[rows] = cards.lifted(moves[rows], drivers[np.searchsorted(self.drivers, cards.drivers)], mixes)
        return np.asarray(moves)


def _across_brows(points: Floats, island: Ints, is_brow: Bools) -> sparse.csr_matrix:
    """Return a matrix that averages motion from the top of a brow card to its bottom, to keep its thickness."""
    places = np.c_[points / _BROW_REACH, _ISLANDS_APART * island]
    near, weights = np.tile(np.arange(len(points))[:, None], _ACROSS), np.ones((len(points), _ACROSS), np.float32)
    if len(brow := np.flatnonzero(is_brow)):
        apart, found = cKDTree(places[brow]).query(places[brow], _ACROSS)
        near[brow], weights[brow] = brow[found.clip(max=len(brow) - 1)], np.exp(-(apart**2))
    return mesh.weighted_rows(near, weights / weights.sum(axis=1, keepdims=True), len(points))


def _rooted_rows(anatomy: Anatomy) -> sparse.csr_matrix:
    """Return the (parts.on_skin, skin) matrix that gives each vertex the motion of the skin under its root."""
    head, skin, vertices = anatomy.head, anatomy.head.skin, anatomy.parts.on_skin
    if not len(vertices):
        return sparse.csr_matrix((0, len(skin.points)), dtype=np.float32)
    points, edges = head.points[vertices], head.edges[vertices][:, vertices]
    island = mesh.islands(edges)
    apart, near = skin.nearest_outer(points, _NEAREST + 1)
    for lip, rides in _lips_ridden(skin, points, island, near).items():
        if not rides.any():
            continue
        own = skin.outer[skin.side[skin.outer] * lip >= 0]
        apart[rides], found = cKDTree(skin.points[own]).query(points[rides], _NEAREST + 1)
        near[rides] = own[found]
    least = np.full(island.max() + 1, np.inf)
    np.minimum.at(least, island, apart[:, 0])
    # On coarse skin the nearest vertex is far even from a part that lies on it.
    tolerance = _COARSE_SKIN * np.sqrt(skin.areas[near[:, 0]])
    roots = np.flatnonzero(apart[:, 0] <= least[island] + _ROOT_DEPTH + tolerance)
    graph = mesh.edge_lengths(points, edges)
    root = csgraph.dijkstra(graph, indices=roots, min_only=True, return_predecessors=True)[2]
    rows = mesh.weighted_rows(near[root, :-1], fading_weights(apart[root]), len(skin.points))
    smoothing = mesh.row_normalised(edges + sparse.diags(edges @ np.ones(len(points)) + 1e-9))
    rows = smoothing @ (smoothing @ (smoothing @ rows))
    rows = _with_decals(rows, skin, points, island, near)
    if (is_rigid := np.isin(vertices, anatomy.parts.rigid)).any():
        rows = sparse.diags(1.0 * ~is_rigid) @ rows + _pinned_rows(skin, island, is_rigid, apart[:, 0], near[:, 0])
    return sparse.csr_matrix(rows, dtype=np.float32)


def _with_decals(rows: sparse.csr_matrix, skin: Skin, points: Floats, island: Ints, near: Ints) -> sparse.csr_matrix:
    """Return the (k, skin) `rows`, with those of decals replaced by the very point of the skin that they lie on.

    A decal, such as a blush, is so close to the skin that any smoothed motion would sink parts of it. One at the lips
    is left out, since the closest point may be on either lip. `near` holds the (k, n) nearest vertices of the skin.
    """

    def in_decal(is_close: Bools) -> Bools:
        return np.asarray(is_close & (np.bincount(island, ~is_close) < _STRAY * np.bincount(island))[island])

    # The nearest vertices rule out beards and whiskers cheaply.
    at_lips = np.bincount(island, (skin.nearest_to(MOUTH) & (skin.depth < _DECAL_OFF_LIPS))[near[:, 0]]) > 0
    is_close = length(points - skin.points[near[:, 0]]) < _DECAL + np.sqrt(skin.areas[near[:, 0]])
    chosen = in_decal(is_close) & ~at_lips[island]
    around = mesh.touching(mask_of(near[chosen], len(skin.points)), skin.triangles)
    if not len(triangles := skin.triangles[around & ~mesh.touching(skin.inside, skin.triangles)]):
        return rows
    closest, weights, apart = closest_points(skin.points, triangles, points[chosen])
    is_close[chosen] = apart < _DECAL
    on_skin = sparse.vstack([rows, mesh.weighted_rows(triangles[closest], weights, len(skin.points))], "csr")
    return on_skin[np.where(chosen & in_decal(is_close), len(points) + np.cumsum(chosen) - 1, np.arange(len(points)))]


def _lips_ridden(skin: Skin, points: Floats, island: Ints, near: Ints) -> dict[int, Bools]:
    """Return, under 1 for the upper lip and -1 for the lower, which of (k, 3) points ride that lip alone.

    Their islands touch both lips, as a drawn mouth or a long moustache does, but lie on one. `near` holds the (k, n)
    nearest vertices of the skin.
    """
    line = skin.mouth.points[skin.mouth.points[:, LEFT].argsort()]
    rise = points[:, UP] - np.interp(points[:, LEFT], line[:, LEFT], line[:, UP])
    lips = np.where(np.bincount(island, rise) < 0, -1, 1)
    on_other = (lips[island, None] * (skin.side * skin.nearest_to(MOUTH))[near] < -_MID_LIP).any(axis=1)
    # A piece that does not go round the mouth may hang from the upper lip by any length. On both it would be torn.
    past_right, past_left = points[:, LEFT] < line[0, LEFT], points[:, LEFT] > line[-1, LEFT]
    goes_round = (np.bincount(island, past_right) > 0) & (np.bincount(island, past_left) > 0)
    hangs = ((lips > 0) & ~goes_round)[island] & ~past_right & ~past_left
    lies_on_other = (lips[island] * rise < -_OVERHANG) & ~hangs
    touches, covers = (np.bincount(island, on_other & each) > 0 for each in (True, lies_on_other))
    return {lip: (touches & ~covers & (lips == lip))[island] for lip in (1, -1)}


def _pinned_rows(skin: Skin, island: Ints, is_rigid: Bools, apart: Floats, near: Ints) -> sparse.csr_matrix:
    """Return (k, skin) rows that move each rigid island with the skin that it touches, on one lip only.

    All arguments are (k,). `near` is each vertex's nearest vertex of the skin, and `apart` the distance to it.
    """
    touch, is_upper = is_rigid / (apart + _ROOT_DEPTH) ** 4, skin.side[near] > 0
    on_upper = np.bincount(island, touch * is_upper) > _ON_UPPER_LIP * np.bincount(island, touch)
    pins = sparse.csr_matrix(
        (touch * (is_upper == on_upper[island]), (island, near)), (len(on_upper), len(skin.points))
    )
    pins.eliminate_zeros()
    return mesh.row_normalised(pins)[island]
