"""Further layers of a head: levels of detail and outline shells. They repeat its motion, and have no say in it."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.closest import closest_points
from ..geometry.vectors import dot, evenly, length, mask_of
from ..model.arrays import Bools, Floats, Ints
from .head import Head
from .islands import Islands

# In face sizes.
_FACE = 0.6  # from the lids and lips
_ON_THE_SKIN = 0.05
_FACING = 0.03  # what a normal counts for, so that one lip is not matched to the other
_COVERED = 0.7  # the share of the face that a copy covers
_SAMPLES = 60


def find_copies(head: Head, islands: Islands) -> Bools:
    """The islands that repeat the skin of the face, and all else in their objects but for the head's own."""
    skin, copies = head.skin, np.zeros(len(islands.sizes), bool)
    face = np.flatnonzero(~skin.inside & (skin.depth < _FACE))
    samples = skin.points[evenly(face[np.argsort(skin.points[face, 1])], _SAMPLES)]
    low, high = islands.bounds(islands.samples)
    large = (islands.areas > _COVERED * skin.areas[face].sum()) & (length((low + high) / 2) < length(high - low))
    triangles, island_of = islands.triangles
    for island in np.flatnonzero(large):
        apart = closest_points(head.points, head.triangles[triangles[island_of == island]], samples)[2]
        copies[island] = (apart < _ON_THE_SKIN).mean() > _COVERED
    objects = np.zeros(len(copies), int)
    objects[islands.number] = head.hints.objects[islands.vertices]
    others = np.setdiff1d(objects[copies], head.hints.objects[skin.vertices[skin.rims]])
    return np.asarray(copies | np.isin(objects, others))


def copy_rows(head: Head, copies: Ints, kinds: Ints) -> sparse.csr_matrix:
    """(copies, vertices of the head): each moves with the nearest surface of the kind that its island repeats."""
    is_copy = mask_of(copies, len(head.points))
    originals = head.triangles[~is_copy[head.triangles[:, 0]]]
    normals = mesh.vertex_normals(head.points, head.triangles)
    islands = Islands(head, copies, 200)
    nearest = originals[closest_points(head.points, originals, islands.samples)[0], 0]
    kind = islands.mean(kinds[nearest, None] == np.arange(kinds.max() + 1)).argmax(axis=1)[islands.number]
    is_inside_out = islands.mean(dot(normals[islands.sampled], normals[nearest])) < 0
    normals[islands.vertices_of(is_inside_out)] *= -1
    places: Floats = np.c_[head.points, _FACING * normals]
    columns, weights = np.zeros((len(copies), 3), int), np.zeros((len(copies), 3), np.float32)
    for each in np.unique(kind):
        triangles = originals[(kinds[originals] == each).any(axis=1)]
        found, weights[kind == each], _ = closest_points(places, triangles, places[copies[kind == each]], 12)
        columns[kind == each] = triangles[found]
    return mesh.weighted_rows(columns, weights, len(head.points))
