"""Finds the edges of eyelids that are separate pieces: shells that cup the eyeball, as on many cartoons."""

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

# An eyeball's thickness is at least this fraction of its width. A hemisphere has 0.5. A flatter piece is an iris card,
# to which no sphere can be fitted.
_LEAST_THICKNESS = 0.2
# These are in eyeball radii: a lid's least area (radii squared), the farthest that its centre and its triangles lie
# from the eyeball's centre, and the half width of the rendered view.
_LEAST_AREA, _OFF_CENTRE, _FARTHEST, _VIEW_HALF_WIDTH = 1.0, 1.3, 1.8, 1.5
# A lid must wrap backwards within this many radii to either side of the eyeball's centre.
_OVER_THE_MIDDLE = 0.5
# A lid's normals have at least this mean cosine to the eyeball's. Lashes stick out, and have less.
_LEAST_CUPPING = 0.55
# A lid wraps at least this far over or under the eyeball, from straight ahead. An eyeliner stops well short.
_LEAST_WRAP = np.radians(65)
# A piece that hides this fraction of the visible eyeball is a cornea, not a lid.
_CORNEA_COVERAGE = 0.9
# The front of a piece is this fraction of its depth.
_NEAR_SIDE = 0.7
# The cost of a path along a lid grows as exp(this * angle), with the angle in radians from the eye's middle.
_COST_GROWTH = 8.0
# This fraction of a lid's triangles must be within `_FARTHEST`.
_MOST_OF_SHELL = 0.9
# The squared cosine between straight ahead and the eye's middle is clamped to at least this.
_LEAST_AHEAD = 0.1
# A lid is looked for up to this many pixels above and below the visible part of the eyeball.
_PAST_THE_EDGE = 4
# A lid's corner is the vertex with the least cost. It pays 1 per radian from the eye's middle, and these per radian
# behind the eyeball's equator and off the horizontal.
_PER_BEHIND, _PER_OFF_LEVEL = 10, 3
# A vertex beyond this slope into the other lid's half has its path cost multiplied by the second number.
_OTHER_HALF, _BLOCKED_COST = 0.3, 1e9
_WAYS = 1, -1  # The upper lid lies up from the eye's middle, and the lower one down.


def shell_edges(pieces: Pieces, skin: int, eyeballs: list[int], skin_corners: Floats, frame: Floats) -> dict[int, Ints]:
    """Return the vertex chain along the edge of each lid that is a shell, with key 0 for upper and 1 for lower.

    `skin_corners` are the (k, 3, 3) triangles of skin near the eye. The rows of `frame` are sideways, up and towards
    the viewer.
    """
    ball = max(eyeballs, key=lambda piece: _front_coverage(pieces.corners(piece), frame))
    wide, _, thick = pieces.spreads[ball]
    if thick < _LEAST_THICKNESS * wide:
        return {}
    centre, axes, radius = _ball_space(pieces.corners(ball)[:, 0], frame)

    def to_ball_space(points: Floats) -> Floats:
        return np.asarray((points - centre) @ axes.T)

    near = (length(to_ball_space(pieces.centres)) < _OFF_CENTRE) & (pieces.areas > _LEAST_AREA * radius**2)
    near[[skin, ball]] = False
    shells = {
        piece: corners
        for piece in np.flatnonzero(near).tolist()
        if _cups_eyeball(corners := to_ball_space(pieces.corners(piece)))
    }
    if not shells:
        return {}
    middle, lids = _lids_in_view(shells, to_ball_space(pieces.corners(ball)), to_ball_space(skin_corners))
    edges = {}
    for half, piece in lids.items():
        own = pieces.triangles[pieces.labels == piece]
        vertices, triangles = mesh.submesh(own, mask_of(own, len(pieces.vertices)))
        edges[half] = vertices[_edge(to_ball_space(pieces.vertices[vertices]), triangles, middle, _WAYS[half])]
    edges = {half: edge for half, edge in edges.items() if len(edge) > 2}
    return dict(enumerate(_trim_overlap(pieces.vertices, edges[0], edges[1]))) if len(edges) == 2 else edges


def _lids_in_view(shells: dict[int, Floats], eyeball: Floats, skin: Floats) -> tuple[Floats, dict[int, int]]:
    """Return the direction of the middle of the eye in view, and the shell that borders it above (0) and below (1).

    The shells, the eyeball and the skin are (k, 3, 3) triangles, with the eyeball as the unit sphere.
    """
    camera = Camera(np.zeros(3), np.eye(3), _VIEW_HALF_WIDTH, PIXELS)
    of_ball, of_skin = depth_buffer(camera, eyeball), depth_buffer(camera, skin)
    seen = of_ball > of_skin
    layers = {piece: depth_buffer(camera, corners) for piece, corners in shells.items()}
    most_hidden = _CORNEA_COVERAGE * seen.sum()
    layers = {piece: layer for piece, layer in layers.items() if (layer > of_ball)[seen].sum() < most_hidden}
    for layer in layers.values():
        seen &= of_ball > layer
    if not layers or not seen.any():
        return np.zeros(3), {}

    column, row = np.median(np.nonzero(seen), axis=1).astype(int)
    x, y = (np.array([column, row]) - PIXELS / 2) * camera.pixel
    middle = unit(np.array([x, y, np.sqrt(max(1 - x * x - y * y, _LEAST_AHEAD))]))
    rows = np.flatnonzero(seen[column])
    ends = np.array([[rows.max(initial=row)], [rows.min(initial=row)]])
    beyond = np.clip(ends + np.outer(_WAYS, np.arange(1, _PAST_THE_EDGE + 1)), 0, PIXELS - 1)
    shown = {piece: (layer > of_skin)[column, beyond].sum(1) for piece, layer in layers.items()}
    if any(counts.max() > 1 for counts in shown.values()):
        # If one lid is a shell, a shell opposite it is the other lid, even if a muzzle or brow hides it in this view.
        for piece in (piece for piece, counts in shown.items() if counts.max() < 2):
            shown[piece] = np.minimum(np.isfinite(layers[piece][column, beyond]).sum(1), 2)
    best = {half: max(shown, key=lambda piece: shown[piece][half]) for half in (0, 1)}
    return middle, {half: piece for half, piece in best.items() if shown[piece][half] > 1}


def _ball_space(points: Floats, frame: Floats) -> tuple[Floats, Floats, float]:
    """Fit an eyeball to its (n, 3) points, and return its centre, axes and radius.

    The axes are the rows of `frame`, scaled so that even an oval eyeball maps to the unit sphere.
    """
    extent = np.ptp(points @ frame[:2].T, axis=0) + 1e-30
    axes = frame * np.r_[np.sqrt(extent.prod()) / extent, 1][:, None]
    centre, radius = fit_sphere(points @ axes.T)
    return np.linalg.solve(axes, centre), axes / (radius + 1e-30), radius


def _trim_overlap(vertices: Floats, upper: Ints, lower: Ints) -> tuple[Ints, Ints]:
    """Trim both chains to where they come closest at each end, since one lid often overlaps the other."""
    for _ in range(2):
        apart = cdist(*(vertices[chain[: len(chain) // 4 + 1]] for chain in (upper, lower)))
        first, second = np.unravel_index(apart.argmin(), apart.shape)
        upper, lower = upper[first:][::-1], lower[second:][::-1]
    return upper, lower


def _front_coverage(corners: Floats, frame: Floats) -> float:
    """Return the fraction of its bounding rectangle that the front of (k, 3, 3) triangles fills.

    An eyeball fills more than a lid, which is a half or a ring.
    """
    local = corners @ frame.T
    low, high = local.min((0, 1)), local.max((0, 1))
    camera = Camera(np.array([0.5, 0.5, 1]), np.eye(3), 0.5, PIXELS)
    return float((depth_buffer(camera, (local - low) / (high - low + 1e-30)) > -_NEAR_SIDE * PIXELS).mean())


def _cups_eyeball(corners: Floats) -> bool:
    """Return whether (k, 3, 3) triangles lie over the unit sphere as a lid lies over its eyeball."""
    middles = corners.mean(1)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    x, y, z = corners.reshape(-1, 3).T
    return bool(
        np.abs(dot(normals, unit(middles))).sum() > _LEAST_CUPPING * length(normals).sum()
        and np.quantile(length(middles), _MOST_OF_SHELL) < _FARTHEST
        and (np.arctan2(np.abs(y), z)[np.abs(x) < _OVER_THE_MIDDLE] > _LEAST_WRAP).any()
    )


def _edge(points: Floats, triangles: Ints, middle: Floats, way: int) -> Ints:
    """Return the chain from corner to corner of a lid that stays closest to the direction of the eye's `middle`.

    `points` are (n, 3), with the eyeball as the unit sphere. `way` is 1 for the upper lid and -1 for the lower.
    """
    off_middle = np.arccos((unit(points) @ middle).clip(-1, 1))
    x, y = (points - np.outer(points @ middle, middle)).T[:2]
    behind = _PER_BEHIND * np.maximum(off_middle - np.pi / 2, 0)
    off_level = (np.abs(np.arctan2(y, side * x)) for side in (-1, 1))
    first, last = ((off_middle + behind + _PER_OFF_LEVEL * angle).argmin() for angle in off_level)
    graph = mesh.edge_lengths(points, mesh.edge_uses(triangles, len(points)))
    # If both lids form one ring, the path along the other lid is just as short, so that half is blocked.
    cost = np.exp(_COST_GROWTH * off_middle) * np.where(way * y < -_OTHER_HALF * np.abs(x), _BLOCKED_COST, 1)
    graph.data *= cost[graph.indices] + cost[mesh.row_indices(graph)]
    before = csgraph.dijkstra(graph, indices=first, return_predecessors=True)[1]
    return mesh.path_to(before, int(last))
