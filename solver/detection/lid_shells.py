"""Lids that are pieces of their own: shells that cup the eyeball, as many cartoons have."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from ..geometry import mesh
from ..geometry.spheres import fit_sphere
from ..geometry.vectors import dot, length, mask_of, unit
from ..model.arrays import Floats, Ints
from .pieces import Pieces
from .trial import PIXELS, View, eye_in_view

# In radii of the eyeball.
_LEAST_AREA, _FARTHEST = 1.0, 1.8
_LEAST_CUPPING = 0.55  # the mean cosine between a shell's normals and the ball's. Lashes stand off it
_REACHES_BACK = np.radians(65)  # from straight ahead, over the top or under the bottom. A liner stops well short
_CORNEA = 0.9  # the share of the eyeball that a piece must hide to be a layer of it, and no lid
_HUGGING = 8.0  # per radian from the middle of the eye: how steeply a path along a shell grows dearer


def shell_edges(pieces: Pieces, skin: int, eyeballs: list[int], skin_corners: Floats, frame: Floats) -> dict[int, Ints]:
    """The edge of the upper lid (under 0) and of the lower (under 1), for those that are shells."""
    ball = max(eyeballs, key=lambda piece: _wholeness(pieces.corners(piece), frame))
    centre, radius = fit_sphere(pieces.corners(ball)[:, 0])
    if radius > pieces.spreads[ball, 0]:  # flat
        return {}
    near = (length(pieces.centres - centre) < 1.3 * radius) & (pieces.areas > _LEAST_AREA * radius**2)
    near[[skin, ball]] = False
    shells = [piece for piece in np.flatnonzero(near) if _cups((pieces.corners(piece) - centre) @ frame.T / radius)]
    if not shells:
        return {}
    view = View(centre, frame, 1.5 * radius)
    seen = eye_in_view(view, pieces.corners(ball), skin_corners)
    of_ball, of_skin = view.nearness(pieces.corners(ball)), view.nearness(skin_corners)
    layers = {piece: view.nearness(pieces.corners(piece)) for piece in shells}
    layers = {piece: layer for piece, layer in layers.items() if (layer > of_ball)[seen].sum() < _CORNEA * seen.sum()}
    for layer in layers.values():
        seen &= of_ball > layer
    if not layers or not seen.any():
        return {}
    column, row = np.median(np.nonzero(seen), axis=1).astype(int)
    x, y = (np.array([column, row]) - PIXELS / 2) / (PIXELS / 3)
    middle = np.array([x, y, np.sqrt(max(1 - x * x - y * y, 0.1))]) @ frame
    rows, edges = np.flatnonzero(seen[column]), {}
    for half, (edge, way) in enumerate(((rows.max(initial=row), 1), (rows.min(initial=row), -1))):
        beyond = np.clip(edge + way * np.arange(1, 5), 0, PIXELS - 1)
        shown = {piece: int((layer > of_skin)[column, beyond].sum()) for piece, layer in layers.items()}
        if max(shown.values()) > 1:
            edges[half] = _edge(pieces, max(shown, key=shown.__getitem__), centre, unit(middle), frame, way)
    edges = {half: edge for half, edge in edges.items() if len(edge) > 2}
    return dict(enumerate(_meeting(pieces.vertices, edges[0], edges[1]))) if len(edges) == 2 else edges


def _meeting(vertices: Floats, upper: Ints, lower: Ints) -> tuple[Ints, Ints]:
    """Both chains, cut where they come closest at each end, since one lid often overlaps the other."""
    for _ in range(2):
        apart = cdist(*(vertices[chain[: len(chain) // 4 + 1]] for chain in (upper, lower)))
        first, second = np.unravel_index(apart.argmin(), apart.shape)
        upper, lower = upper[first:][::-1], lower[second:][::-1]
    return upper, lower


def _wholeness(corners: Floats, frame: Floats) -> float:
    """The share of a square that a piece's near side fills: most for a ball, since lids are halves or rings."""
    local = corners.reshape(-1, 3) @ frame.T
    middle = (local.min(0) + local.max(0)) / 2
    view = View(np.r_[middle[:2], local[:, 2].max()] @ frame, frame, float(np.ptp(local[:, :2], axis=0).max()) / 2)
    return float((view.nearness(corners) > -PIXELS / 2).mean())


def _cups(corners: Floats) -> bool:
    """Whether (k, 3, 3) triangles, in the frame of an eyeball of radius one, lie over it as a lid does."""
    middles = corners.mean(1)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    x, y, z = corners.reshape(-1, 3).T
    return bool(
        np.abs(dot(normals, unit(middles))).sum() > _LEAST_CUPPING * length(normals).sum()
        and np.quantile(length(middles), 0.9) < _FARTHEST
        and (np.arctan2(np.abs(y), z)[np.abs(x) < 0.5] > _REACHES_BACK).any()
    )


def _edge(pieces: Pieces, piece: int, centre: Floats, middle: Floats, frame: Floats, way: int) -> Ints:
    """The chain along the piece, from side to side, that keeps closest to the `middle` of the eye."""
    own = pieces.triangles[pieces.labels == piece]
    vertices, triangles = mesh.submesh(own, mask_of(own, len(pieces.vertices)))
    points = pieces.vertices[vertices] - centre
    off_middle = np.arccos((unit(points) @ middle).clip(-1, 1))
    x, y = ((points - np.outer(points @ middle, middle)) @ frame[:2].T).T
    behind = 10 * np.maximum(off_middle - np.pi / 2, 0)
    first, last = ((off_middle + behind + 3 * np.abs(np.arctan2(y, side * x))).argmin() for side in (-1, 1))
    graph = mesh.edge_lengths(points, mesh.edge_uses(triangles, len(points)))
    # On a ring, the way round the other half is as short.
    price = np.exp(_HUGGING * off_middle) * np.where(way * y < -0.3 * np.abs(x), 1e9, 1)
    graph.data *= price[graph.indices] + price[mesh.row_indices(graph)]
    before = csgraph.dijkstra(graph, indices=first, return_predecessors=True)[1]
    return np.asarray(vertices[mesh.path_to(before, int(last))])
