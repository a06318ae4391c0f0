"""Lids that are pieces of their own: shells that cup the eyeball, as many cartoons have."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from ..geometry import mesh
from ..geometry.camera import Camera
from ..geometry.spheres import fit_sphere
from ..geometry.vectors import dot, length, mask_of, unit
from ..model.arrays import Floats, Ints
from .pieces import Pieces
from .trial import PIXELS, depth_buffer

_LEAST_THICKNESS = 0.2  # per its width. Half a ball has 0.5, and a sphere that is fitted to an iris card means nothing
# In radii of the eyeball.
_LEAST_AREA, _OFF_CENTRE, _FARTHEST, _IN_VIEW = 1.0, 1.3, 1.8, 1.5
_OVER_THE_MIDDLE = 0.5  # to either side: where a lid must reach back
_LEAST_CUPPING = 0.55  # the mean cosine between a shell's normals and the ball's. Lashes stand off it
_REACHES_BACK = np.radians(65)  # from straight ahead, over the top or under the bottom. A liner stops well short
_CORNEA = 0.9  # the share of the eyeball that a piece must hide to be a layer of it, and no lid
_NEAR_SIDE = 0.7  # of a piece's depth
_HUGGING = 8.0  # per radian from the middle of the eye: how steeply a path along a shell grows dearer
_MOST_OF_SHELL = 0.9  # the share of its triangles that is within `_FARTHEST`
_LEAST_AHEAD = 0.1  # the squared cosine between straight ahead and the middle of the eye
_PAST_THE_EDGE = 4  # in pixels: where a lid is looked for, beyond the eyeball in view
_PER_BEHIND, _PER_OFF_LEVEL = 10, 3  # a corner's cost per radian, against 1 for one from the middle of the eye
_OTHER_HALF, _BARRED = 0.3, 1e9  # the slope from which a vertex is on the other lid's side, and its price there


def shell_edges(pieces: Pieces, skin: int, eyeballs: list[int], skin_corners: Floats, frame: Floats) -> dict[int, Ints]:
    """The edge of the upper lid (under 0) and of the lower (under 1), for those that are shells."""
    ball = max(eyeballs, key=lambda piece: _wholeness(pieces.corners(piece), frame))
    wide, _, thick = pieces.spreads[ball]
    if thick < _LEAST_THICKNESS * wide:
        return {}
    centre, axes, radius = _ball_space(pieces.corners(ball)[:, 0], frame)

    def placed(points: Floats) -> Floats:
        return np.asarray((points - centre) @ axes.T)

    near = (length(placed(pieces.centres)) < _OFF_CENTRE) & (pieces.areas > _LEAST_AREA * radius**2)
    near[[skin, ball]] = False
    shells = {piece: corners for piece in np.flatnonzero(near) if _cups(corners := placed(pieces.corners(piece)))}
    if not shells:
        return {}
    camera = Camera(np.zeros(3), np.eye(3), _IN_VIEW, PIXELS)
    of_ball, of_skin = depth_buffer(camera, placed(pieces.corners(ball))), depth_buffer(camera, placed(skin_corners))
    seen = of_ball > of_skin
    layers = {piece: depth_buffer(camera, corners) for piece, corners in shells.items()}
    layers = {piece: layer for piece, layer in layers.items() if (layer > of_ball)[seen].sum() < _CORNEA * seen.sum()}
    for layer in layers.values():
        seen &= of_ball > layer
    if not layers or not seen.any():
        return {}

    column, row = np.median(np.nonzero(seen), axis=1).astype(int)
    x, y = (np.array([column, row]) - PIXELS / 2) * camera.pixel
    middle = unit(np.array([x, y, np.sqrt(max(1 - x * x - y * y, _LEAST_AHEAD))]))
    rows, edges, ways = np.flatnonzero(seen[column]), {}, (1, -1)
    ends = np.array([[rows.max(initial=row)], [rows.min(initial=row)]])
    beyond = np.clip(ends + np.outer(ways, np.arange(1, _PAST_THE_EDGE + 1)), 0, PIXELS - 1)
    shown = {piece: (layer > of_skin)[column, beyond].sum(1) for piece, layer in layers.items()}
    if any(counts.max() > 1 for counts in shown.values()):
        # Where one lid is a shell, so is another that lies opposite, though a muzzle or a brow may hide it from here.
        for piece in (piece for piece, counts in shown.items() if counts.max() < 2):
            shown[piece] = np.minimum(np.isfinite(layers[piece][column, beyond]).sum(1), 2)
    for half, way in enumerate(ways):
        if shown[piece := max(shown, key=lambda piece: shown[piece][half])][half] > 1:
            own = pieces.triangles[pieces.labels == piece]
            vertices, triangles = mesh.submesh(own, mask_of(own, len(pieces.vertices)))
            edges[half] = vertices[_edge(placed(pieces.vertices[vertices]), triangles, middle, way)]
    edges = {half: edge for half, edge in edges.items() if len(edge) > 2}
    return dict(enumerate(_meeting(pieces.vertices, edges[0], edges[1]))) if len(edges) == 2 else edges


def _ball_space(points: Floats, frame: Floats) -> tuple[Floats, Floats, float]:
    """A ball's centre, the `frame` scaled so that even an oval one is the unit sphere, and its radius."""
    extent = np.ptp(points @ frame[:2].T, axis=0) + 1e-30
    axes = frame * np.r_[np.sqrt(extent.prod()) / extent, 1][:, None]
    centre, radius = fit_sphere(points @ axes.T)
    return np.linalg.solve(axes, centre), axes / (radius + 1e-30), radius


def _meeting(vertices: Floats, upper: Ints, lower: Ints) -> tuple[Ints, Ints]:
    """Both chains, cut where they come closest at each end, since one lid often overlaps the other."""
    for _ in range(2):
        apart = cdist(*(vertices[chain[: len(chain) // 4 + 1]] for chain in (upper, lower)))
        first, second = np.unravel_index(apart.argmin(), apart.shape)
        upper, lower = upper[first:][::-1], lower[second:][::-1]
    return upper, lower


def _wholeness(corners: Floats, frame: Floats) -> float:
    """The share of its bounds that a piece's near side fills: most for a ball, since lids are halves or rings."""
    local = corners @ frame.T
    low, high = local.min((0, 1)), local.max((0, 1))
    camera = Camera(np.array([0.5, 0.5, 1]), np.eye(3), 0.5, PIXELS)
    return float((depth_buffer(camera, (local - low) / (high - low + 1e-30)) > -_NEAR_SIDE * PIXELS).mean())


def _cups(corners: Floats) -> bool:
    """Whether (k, 3, 3) triangles, in the frame of an eyeball of radius one, lie over it as a lid does."""
    middles = corners.mean(1)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    x, y, z = corners.reshape(-1, 3).T
    return bool(
        np.abs(dot(normals, unit(middles))).sum() > _LEAST_CUPPING * length(normals).sum()
        and np.quantile(length(middles), _MOST_OF_SHELL) < _FARTHEST
        and (np.arctan2(np.abs(y), z)[np.abs(x) < _OVER_THE_MIDDLE] > _REACHES_BACK).any()
    )


def _edge(points: Floats, triangles: Ints, middle: Floats, way: int) -> Ints:
    """The chain along a shell in the ball's space, from side to side, that keeps closest to the eye's `middle`."""
    off_middle = np.arccos((unit(points) @ middle).clip(-1, 1))
    x, y = (points - np.outer(points @ middle, middle)).T[:2]
    behind = _PER_BEHIND * np.maximum(off_middle - np.pi / 2, 0)
    off_level = (np.abs(np.arctan2(y, side * x)) for side in (-1, 1))
    first, last = ((off_middle + behind + _PER_OFF_LEVEL * angle).argmin() for angle in off_level)
    graph = mesh.edge_lengths(points, mesh.edge_uses(triangles, len(points)))
    # On a ring, the way round the other half is as short.
    price = np.exp(_HUGGING * off_middle) * np.where(way * y < -_OTHER_HALF * np.abs(x), _BARRED, 1)
    graph.data *= price[graph.indices] + price[mesh.row_indices(graph)]
    before = csgraph.dijkstra(graph, indices=first, return_predecessors=True)[1]
    return mesh.path_to(before, int(last))
