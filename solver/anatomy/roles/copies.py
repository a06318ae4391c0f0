"""Finds copies of a head's surface: levels of detail and outline shells. They only follow the solved motion."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry import mesh
from ...geometry.closest import closest_points
from ...geometry.vectors import dot, evenly, mask_of
from ...model.arrays import Bools, Floats, Ints
from ..frame import UP
from ..head import Head
from .islands import Islands

# In face sizes.
_FACE = 0.6  # the face is the skin within this distance of the lids and lips
_ON_THE_SKIN = 0.05
_FACING, _SIDE = 0.02, 0.04  # search weights of the normal and of `Skin.side`, which keep the two lips apart
_COVERED = 0.7  # a copy covers at least this fraction of the face
_LARGE = 0.2  # its largest piece has at least this fraction of the face's area
_MOSTLY = 0.5  # this fraction of an island's samples must lie on the skin. The rest may line the mouth
_SAMPLES = 60
_COARSE_SKIN = 1.5  # the extra distance allowed to the nearest vertex, in vertex spacings of the skin
_FACING_IN = -0.5  # an outline shell's normals have at most this mean cosine to the skin's
_ISLAND_SAMPLES = 200


def find_copies(head: Head, islands: Islands) -> Bools:
    """Return which islands copy the face's skin. If a copy is a separate object, that whole object counts."""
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
    """Return (copies, n) weights that bind each copy to the nearest surface with its island's role in `kinds` (n,)."""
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
