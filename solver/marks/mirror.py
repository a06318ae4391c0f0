"""Finds the marks of one eye by mirroring those of the other."""

from __future__ import annotations

from itertools import product

import numpy as np
from scipy.spatial import cKDTree

from ..geometry import mesh
from ..geometry.mirror import Mirror
from ..geometry.vectors import farthest_pair, length, mask_of
from ..model.arrays import Floats, Ints
from ..model.errors import MarkError
from ..model.face import Face
from ..model.names import SIDES, lids
from .opening import mark_opening
from .patch import DENSE, WeldedPatch, cut_patch, triangles_at

# All are in eye widths.
_EXACT = 0.002  # A fit with a smaller error ends the search.
_FACING = 0.05  # Unit normals count as this long in the search for the nearest vertex.
_TOLERANCE = 0.08  # The mirrored rim must lie this near to the mesh, on average.
_SURROUNDINGS, _HEAD = 4.0, 12.0  # The plane reflects the mesh within the first radius onto that within the second.
_AROUND_EYE, _AROUND_IMAGE = 0.6, 0.7  # The skin within these radii of the eye and of its image is fitted.
_START_SHIFTS = (0, -0.07, 0.07)  # The fit starts from these shifts along each axis.

_SAMPLES = 400
_FIT_ROUNDS, _SHIFT_ROUNDS = 16, 6  # The first 6 rounds only translate the eye.
_PLANE_ROUNDS = 20
_SEARCH_SLACK = 0.5  # A search may miss the nearest vertex by this fraction of the distance.
_LINKS_PER_MISSING = 10  # The image is the same loop if it lacks at most one edge in this many.


def mirror_eye(face: Face, side: str) -> dict[str, Ints]:
    """Return the other eye's marks, given those on `side`. The head need not be exactly symmetric."""
    marks, mirrored_marks = lids(side), lids(SIDES[side == SIDES[0]])
    if not all(len(face.marks.get(mark, ())) for mark in marks):
        raise MarkError("Mark one eye first", marks[0])
    upper, lower = (np.asarray(face.marks[mark]) for mark in marks)
    vertices = face.vertices.astype(float)
    eye = vertices[np.r_[upper, lower]]
    width = float(length(np.ptp(eye, axis=0)))
    mirror = _mirror_plane(vertices, eye.mean(0), width)
    centre = mirror.points(eye.mean(0))
    refusal = MarkError("No eye was found opposite this one. Mark the other eye by hand", mirrored_marks[0])
    near = np.flatnonzero(length(vertices - centre) < _AROUND_IMAGE * width)
    if length(centre - eye.mean(0)) < width / 2 or len(near) < 3:
        raise refusal

    here, there = cut_patch(face, np.r_[upper, lower]), cut_patch(face, near)
    rim = here.index[np.r_[upper, lower]]
    around = np.union1d(rim, here.index[length(vertices - eye.mean(0)) < _AROUND_EYE * width])
    around = around[np.isin(around, rim) | np.isin(around, _skin(here))]
    # Shut lids lie in one place, but face each other, so normals count too.
    points, facing = here.vertices[around], mesh.vertex_normals(here.vertices, here.triangles)[around]
    skin, normals = _skin(there), mesh.vertex_normals(there.vertices, there.triangles)
    tree = cKDTree(np.c_[there.vertices[skin], _FACING * width * normals[skin]])
    image, facing = mirror.points(points), _FACING * width * mirror.vectors(facing)
    image = _fitted(image, facing, tree, width)[np.searchsorted(around, rim)]
    nearest = skin[tree.query(np.c_[image, facing[np.searchsorted(around, rim)]])[1]]
    distances = length(image - there.vertices[nearest])
    if distances.mean() > _TOLERANCE * width or length(np.ptp(image, axis=0)) < width / 2:
        raise refusal

    halves = nearest[: len(upper)], nearest[len(upper) :]
    own_links, links = here.edges[rim][:, rim] > 0, there.edges[nearest][:, nearest] > 0
    is_linked = (own_links > links).nnz <= own_links.nnz / _LINKS_PER_MISSING
    is_same_loop = len(np.unique(nearest)) == len(np.unique(rim)) and is_linked
    if is_same_loop and len(np.intersect1d(*halves)) <= 2:
        return {mark: there.originals(half) for mark, half in zip(mirrored_marks, halves, strict=True)}

    # The two sides differ, so a loop is traced anew through four points of the mirror image.
    up = mirror.vectors(_skin_centre(face, upper) - _skin_centre(face, lower))
    clicks = nearest if is_same_loop else nearest[_four_clicks(image, len(upper))]
    try:
        return mark_opening(face, there.originals(clicks), mirrored_marks, up)
    except MarkError:
        raise refusal from None


def _fitted(points: Floats, facing: Floats, tree: cKDTree, width: float) -> Floats:
    """Return the (k, 3) points after an affine ICP fit to the tree's points. `facing` has their scaled normals.

    A rim has many parallel loops and the fit settles on the nearest, so it starts from several places.
    """
    affine = np.c_[(points - points.mean(0)) / width, np.ones(len(points))]
    few = slice(None, None, len(points) // _SAMPLES + 1)
    solve, fits = np.linalg.pinv(affine[few]), []
    for shift in product(_START_SHIFTS, repeat=3):
        moved = points[few] + np.multiply(shift, width)
        for step in range(_FIT_ROUNDS):
            errors, nearest = tree.query(np.c_[moved, facing[few]])
            goals = tree.data[nearest, :3]
            moved = moved + (goals - moved).mean(0) if step < _SHIFT_ROUNDS else affine[few] @ (solve @ goals)
        fits.append((errors.mean(), solve @ goals))
        if errors.mean() < _EXACT * width:
            break
    return np.asarray(affine @ min(fits, key=lambda fit: fit[0])[1])


def _skin(patch: WeldedPatch) -> Ints:
    """Return the vertices of the largest island. Lashes and the eyeball are as close to the rim as the lids are."""
    island = mesh.islands(patch.edges)
    areas = length(mesh.area_normals(patch.vertices, patch.triangles))
    return np.flatnonzero(island == np.bincount(island[patch.triangles[:, 0]], areas).argmax())


def _mirror_plane(vertices: Floats, eye: Floats, width: float) -> Mirror:
    """Return the plane that best reflects the eye's surroundings onto the mesh."""
    distances = length(vertices - eye)
    random = np.random.default_rng(0)
    head = vertices[distances < _HEAD * width]
    sample = random.permutation(vertices[distances < _SURROUNDINGS * width])[:_SAMPLES]
    head = random.permutation(head)[: 2 * DENSE]  # The plane need not be exact, since the eye is fitted afterwards.
    tree = cKDTree(head)
    fits = []
    for normal in (*np.eye(3), *np.linalg.eigh(np.cov(head.T))[1].T, *np.linalg.eigh(np.cov(vertices.T))[1].T):
        fits.append(Mirror(normal, float(np.median(head @ normal))).refined(sample, tree, _PLANE_ROUNDS, _SEARCH_SLACK))
        if fits[-1][1] < _EXACT * width:
            break
    return min(fits, key=lambda fit: fit[1])[0]


def _skin_centre(face: Face, lid: Ints) -> Floats:
    """Return the centre of the triangles at a lid, which tells the lids apart even when they are shut."""
    return np.asarray(face.vertices[triangles_at(face, mask_of(lid, len(face.vertices)))].mean((0, 1)))


def _four_clicks(points: Floats, upper_count: int) -> list[int]:
    """Pick both corners and the middle of each lid from (k, 3) points, of which the upper lid's come first."""
    first, second = farthest_pair(points)
    off_middle = np.abs(length(points - points[first]) - length(points - points[second]))
    return [first, second, int(off_middle[:upper_count].argmin()), upper_count + int(off_middle[upper_count:].argmin())]
