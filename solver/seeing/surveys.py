"""Chooses the views of the whole character in which to look for a head, the likeliest first."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial import cKDTree

from ..geometry import mesh
from ..geometry.camera import Camera, standing_axes
from ..geometry.mirror import Mirror
from ..geometry.vectors import evenly, length, scattered
from ..model.arrays import Bools, Floats
from ..model.face import Face
from . import framing

_MOST_TRIANGLES = 4000
_MIRRORED_POINTS = 300
# A cluster holds this share of the points of the one before it. There are at most `_MOST_CLUSTERS`.
_CLUSTER_SHARE, _MOST_CLUSTERS = 0.6, 5
_SMALL_REGION = 0.4  # A cluster gets surveys of its own if its width is below this share of the last that did.
_CLUSTER_SEEDS, _SETTLING_ROUNDS = 50, 8
_VIEWS_PER_REGION = 3
_FIGURE = 2.2  # A whole figure is more than this many times as tall as it is deep.


def surveys(face: Face, near: Floats | None) -> Iterator[Camera]:
    """Yield cameras for the whole character and for its dense regions, or for the regions round the point `near`."""
    views = [] if face.evidence.up is None else _views_round(face.evidence.up)
    # Samples are chosen along the first view's axes, since a mesh's own axes change when its file is imported.
    axes = views[0] if views else np.eye(3)
    vertices = face.vertices @ axes.T
    middles = mesh.middles(vertices, face.triangles)
    some = scattered(np.arange(len(middles)), middles, _MOST_TRIANGLES)
    triangles, points = face.triangles[some], middles[some]
    views = views or _views_by_shape(points, length(mesh.area_normals(vertices, triangles)) + 1e-30)
    regions = [region @ axes for region in _regions(points, vertices[triangles], None if near is None else axes @ near)]
    # A later view of the whole is about as likely to show the face as an earlier view of a smaller region.
    for view, region in sorted(np.ndindex(len(views), len(regions)), key=lambda at: at[0] + _VIEWS_PER_REGION * at[1]):
        yield framing.survey(regions[region], views[view])


def _views_round(up: Floats) -> list[Floats]:
    front = Camera(up, standing_axes(up), 1, 1)
    return [front.orbited(*side).axes for side in ((0, 0), (180, 0), (0, 90), (90, 0), (-90, 0), (0, -90))]


def _views_by_shape(points: Floats, areas: Floats) -> list[Floats]:
    """Return views along the principal axes of a surface, whose triangles have (m, 3) middles and (m,) areas.

    They turn with the mesh, so the result does not depend on its orientation. A character is its own mirror image
    along one axis, and is mostly taller than deep. Its triangles crowd in the face, which is in front. It is high on a
    whole figure, but low on a head.
    """
    offsets = points - np.average(points, axis=0, weights=areas)
    axes = np.linalg.eigh((offsets.T * areas) @ offsets)[1].T
    tree, some = cKDTree(offsets), offsets[evenly(np.arange(len(offsets)), _MIRRORED_POINTS)]
    mirror = np.argmin([tree.query(Mirror(axis).points(some))[0].mean() for axis in axes])
    deep, tall = (axis * np.copysign(1, offsets.mean(axis=0) @ axis) for axis in np.delete(axes, mirror, axis=0))
    side = axes[mirror]
    tall *= 1 if np.ptp(offsets @ tall) > _FIGURE * np.ptp(offsets @ deep) else -1
    pairs = [(deep, tall), (deep, -tall), (tall, deep), (-deep, tall), (tall, -deep), (-deep, -tall), (-tall, deep)]
    return [framing.axes_towards(*pair) for pair in (*pairs, (side, tall), (-side, tall))]


def _regions(points: Floats, corners: Floats, near: Floats | None) -> Iterator[Floats]:
    """Yield all the (m, 3, 3) corners, and then those of ever smaller clusters of their triangles' (m, 3) middles.

    A floor or a wing is large, but has few of the triangles.
    """
    width = np.inf
    for _ in range(_MOST_CLUSTERS + 1):
        if 0 < (extent := length(corners - points.mean(axis=0)).max()) < _SMALL_REGION * width:
            width = extent
            yield corners.reshape(-1, 3)
        seeds = points[scattered(np.arange(len(points)), points, _CLUSTER_SEEDS)] if near is None else near[None]
        is_kept = _tightest_cluster(points, seeds)
        # Rounding can change the best seed, but neighbouring seeds settle on the same cluster.
        for _ in range(_SETTLING_ROUNDS if near is None else 0):
            is_kept = _tightest_cluster(points, points[is_kept].mean(axis=0, keepdims=True))
        points, corners = points[is_kept], corners[is_kept]


def _tightest_cluster(points: Floats, centres: Floats) -> Bools:
    """Return a mask of the (m, 3) points that are nearest to one of the (k, 3) centres, where they lie closest."""
    distances = length(centres[:, None] - points)
    radii = np.quantile(distances, _CLUSTER_SHARE, axis=1)
    return np.asarray(distances[radii.argmin()] <= radii.min())
