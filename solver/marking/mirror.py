"""The marks of one eye, carried over to the other."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from .. import mesh
from ..arrays import Floats, Ints, length, unit
from ..errors import MarkError
from ..face import Face
from ..names import SIDES, lids
from .opening import mark_opening
from .patch import cut_patch

# All in widths of the eye.
_EXACT = 0.002
_TOLERANCE = 0.12
_SURROUNDINGS = 4.0


def mirror_eye(face: Face, side: str) -> dict[str, Ints]:
    """The other eye's marks, from those of the eye on `side`. The head need not be exactly symmetric."""
    marks, mirrored_marks = lids(side), lids(SIDES[side == SIDES[0]])
    if not all(len(face.marks.get(mark, ())) for mark in marks):
        raise MarkError("Mark one eye first", marks[0])
    upper, lower = (np.asarray(face.marks[mark]) for mark in marks)
    vertices = face.vertices.astype(float)
    eye = vertices[np.r_[upper, lower]]
    width = float(length(np.ptp(eye, axis=0)))
    normal, offset = _mirror_plane(vertices, eye.mean(0), width)
    image = _reflect(eye, normal, offset)
    refusal = MarkError("No eye was found opposite this one. Mark the other eye by hand", mirrored_marks[0])
    near = np.flatnonzero(length(vertices - image.mean(0)) < width)
    if length(image.mean(0) - eye.mean(0)) < width / 2 or len(near) < 3:
        raise refusal

    # Lashes and the eyeball come as close to the image as the lids do, but only the skin is large.
    patch = cut_patch(face, near)
    island = mesh.islands(patch.edges)
    areas = length(mesh.area_normals(patch.vertices, patch.triangles))
    skin = np.flatnonzero(island == np.bincount(island[patch.triangles[:, 0]], areas).argmax())
    tree = cKDTree(patch.vertices[skin])
    for _ in range(8):
        distances, nearest = tree.query(image)
        image += np.median(tree.data[nearest] - image, axis=0)
    if distances.mean() > _TOLERANCE * width:
        raise refusal

    # Shut lids lie in one place, but face each other.
    original = cut_patch(face, np.r_[upper, lower])
    facing = mesh.vertex_normals(original.vertices, original.triangles)[original.index[np.r_[upper, lower]]]
    normals = mesh.vertex_normals(patch.vertices, patch.triangles)[skin]
    exact = distances.max() <= _EXACT * width
    weight = width * (_EXACT if exact else _TOLERANCE)
    _, nearest = cKDTree(np.c_[tree.data, weight * normals]).query(np.c_[image, weight * _reflect(facing, normal, 0)])
    halves = np.split(skin[nearest], [len(upper)])
    if exact and len(np.intersect1d(*halves)) <= 2:
        return {mark: patch.originals(half) for mark, half in zip(mirrored_marks, halves, strict=True)}

    # The two sides differ, so the image only says where to click.
    up = _reflect(_skin_centre(face, upper) - _skin_centre(face, lower), normal, 0)
    clicks = skin[nearest if exact else nearest[_four_clicks(image, len(upper))]]
    try:
        return mark_opening(face, patch.originals(clicks), mirrored_marks, up)
    except MarkError:
        raise refusal from None


def _reflect(points: Floats, normal: Floats, offset: float) -> Floats:
    return np.asarray(points - 2 * (points @ normal - offset)[..., None] * normal)


def _mirror_plane(vertices: Floats, eye: Floats, width: float) -> tuple[Floats, float]:
    """The plane `x . normal = offset` that best mirrors the eye's surroundings onto the mesh."""
    distances = length(vertices - eye)
    random = np.random.default_rng(0)
    head = vertices[distances < 3 * _SURROUNDINGS * width]
    sample = random.permutation(vertices[distances < _SURROUNDINGS * width])[:400]
    tree = cKDTree(head, balanced_tree=False, compact_nodes=False)
    fits = []
    for normal in (*np.eye(3), *np.linalg.eigh(np.cov(head.T))[1].T, *np.linalg.eigh(np.cov(vertices.T))[1].T):
        offset = float(np.median(head @ normal))
        for _ in range(20):
            errors, nearest = tree.query(_reflect(sample, normal, offset), eps=0.5)
            close = errors <= np.quantile(errors, 0.8)
            across, middles = sample[close] - head[nearest[close]], (sample[close] + head[nearest[close]]) / 2
            # Pairs are to lie along the normal, and their middles in the plane.
            spread = np.cov(across.T, bias=True) + np.outer(across.mean(0), across.mean(0)) - 4 * np.cov(middles.T)
            normal = unit(np.linalg.eigh(spread)[1][:, -1])
            offset = float(np.mean(middles @ normal))
        fits.append((errors.mean(), normal, offset))
        if errors.mean() < _EXACT * width:
            break
    return min(fits, key=lambda fit: fit[0])[1:]


def _skin_centre(face: Face, lid: Ints) -> Floats:
    """The middle of the triangles at a lid, which tells the lids apart also when they are shut."""
    return np.asarray(face.vertices[face.triangles[np.isin(face.triangles, lid).any(1)]].mean((0, 1)))


def _four_clicks(points: Floats, upper_count: int) -> list[int]:
    """Both corners and the middle of each lid, out of the upper lid's points followed by the lower's."""
    first = int(length(points - points.mean(0)).argmax())
    second = int(length(points - points[first]).argmax())
    off_middle = np.abs(length(points - points[first]) - length(points - points[second]))
    return [first, second, int(off_middle[:upper_count].argmin()), upper_count + int(off_middle[upper_count:].argmin())]
