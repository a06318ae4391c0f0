"""Further layers of a head: levels of detail and outline shells. They repeat its motion, and have no say in it."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.closest import closest_points
from ..geometry.vectors import dot, evenly, mask_of
from ..model.arrays import Bools, Floats, Ints
from .frame import UP
from .head import Head
from .islands import Islands

# In face sizes.
_FACE = 0.6  # from the lids and lips
_ON_THE_SKIN = 0.05
_FACING, _SIDE = 0.02, 0.04  # what a normal and a side count for, so that one lip is not matched to the other
_COVERED = 0.7  # the share of the face that a copy covers
_LARGE = 0.2  # the area of its largest piece, per the face's
_MOSTLY = 0.5  # of an island's samples. The rest may be a mouth's lining
_SAMPLES = 60
_COARSE_SKIN = 1.5  # in spacings of the skin's vertices: how much farther the nearest one may be
_FACING_IN = -0.5  # the mean cosine between an outline's normals and the skin's
_ISLAND_SAMPLES = 200


def find_copies(head: Head, islands: Islands) -> Bools:
    """The islands that together repeat the skin of the face, and all else in their objects but for the head's own."""
    skin, copies = head.skin, np.zeros(len(islands.sizes), bool)
    face = np.flatnonzero(~skin.inside & (skin.depth < _FACE))
    area = skin.areas[face].sum()
    apart, nearest = islands.nearest_skin
    lying = islands.mean(apart < _ON_THE_SKIN + _COARSE_SKIN * np.sqrt(skin.areas[nearest])) > _MOSTLY
    if not (is_large := lying & (islands.areas > _LARGE * area)).any():
        return copies
    # A small piece that lies on the skin is a brow or a blush, unless it faces inwards as an outline does.
    around = head.triangles[
        mesh.touching(mask_of(islands.sampled[lying[islands.owners]], len(head.points)), head.triangles)
    ]
    facing = dot(mesh.vertex_normals(head.points, around)[islands.sampled], skin.normals[nearest])
    layers = is_large | (lying & (islands.mean(facing) * skin.winding < _FACING_IN))
    samples = skin.points[evenly(face[np.argsort(skin.points[face, UP])], _SAMPLES)]
    triangles, island_of = islands.triangles
    for number in np.unique(islands.objects[is_large]):
        is_own = number in head.hints.objects[skin.vertices[skin.rims]]
        layer = (layers if is_own else lying | is_large) & (islands.objects == number)
        apart = closest_points(head.points, head.triangles[triangles[layer[island_of]]], samples)[2]
        if (apart < _ON_THE_SKIN).mean() > _COVERED:
            copies |= layer if is_own else islands.objects == number
    return copies


def copy_rows(head: Head, copies: Ints, kinds: Ints) -> sparse.csr_matrix:
    """(copies, vertices of the head): each moves with the nearest surface of the kind that its island repeats."""
    is_copy = mask_of(copies, len(head.points))
    originals = head.triangles[~is_copy[head.triangles[:, 0]]]
    normals = mesh.vertex_normals(head.points, head.triangles)
    islands = Islands(head, copies, _ISLAND_SAMPLES)
    nearest = originals[closest_points(head.points, originals, islands.samples)[0], 0]
    kind = islands.mean(kinds[nearest, None] == np.arange(kinds.max() + 1)).argmax(axis=1)[islands.number]
    is_inside_out = islands.mean(dot(normals[islands.sampled], normals[nearest])) < 0
    normals[islands.vertices_of(is_inside_out)] *= -1
    places: Floats = np.c_[head.points, _FACING * normals, np.zeros(len(normals))]
    places[head.skin.vertices, -1] = _SIDE * head.skin.side * (head.skin.depth < _FACE / 2)
    among_neighbours = mesh.row_normalised(head.edges[copies].sign())
    columns, weights = np.zeros((len(copies), 3), int), np.zeros((len(copies), 3), np.float32)
    # Lips pass through each other, so a second round keeps each vertex to the side that its neighbours took.
    for known in (places[:, :-1], places):
        for each in np.unique(kind):
            triangles = originals[(kinds[originals] == each).any(axis=1)]
            found, weights[kind == each], _ = closest_points(known, triangles, known[copies[kind == each]])
            columns[kind == each] = triangles[found]
        rows = mesh.weighted_rows(columns, weights, len(head.points))
        places[copies, -1] = rows @ places[:, -1]
        places[copies, -1] = among_neighbours @ places[:, -1]
    return rows
