"""Every hole and pocket of a shell: eyes and mouth, but also nostrils, ears and the neck."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.vectors import dot, length, mask_of, unit
from ..model.arrays import Bools, Floats, Ints
from .rings import SHORTEST_LOOP
from .shell import Shell

# The most telling first. Some slits stand out only at a low level, and shallow sockets only at a high one.
_EXPOSURE_LEVELS = (0.4, 0.2, 0.06, 0.6)
_LEAST_ROOM = 0.25
_SHUT = 0.15  # in widths
_SHARP_EDGE = np.cos(np.radians(50))
_MOST_PER_LEVEL = 60


@dataclass(frozen=True, eq=False)
class Opening:
    """A pocket's vertices, those on its rim, and the rim's shape.

    outward: the way that the skin around it faces, and `flatness` how much of it agrees: 0 at the end of a tube.
    along:   the direction in which it is widest, with `width`; `height` is across that and `outward`.
    room:    the pocket's area in squared widths, or infinity for a hole. A mere crease has next to none.
    """

    inside: Ints
    rim: Ints
    centre: Floats
    outward: Floats
    flatness: float
    along: Floats
    width: float
    height: float
    room: float


def find_openings(shell: Shell) -> list[Opening]:
    """Most openings come several times, a little wider at each level of exposure."""
    found: dict[bytes, Opening] = {}
    for barrier in _barriers(shell):
        for inside, rim in _pockets(shell, barrier | shell.border):
            if rim.tobytes() not in found:
                found[rim.tobytes()] = describe(shell, inside, rim)
    return [opening for opening in found.values() if opening.width > 0 and opening.room >= _LEAST_ROOM]


def describe(shell: Shell, inside: Ints, rim: Ints) -> Opening:
    points = shell.vertices[rim]
    middle = points.mean(0)
    near = shell.sample[length(shell.vertices[shell.sample] - middle) < 1.5 * length(points - middle).max()]
    near = np.r_[near[~mask_of(inside, len(shell.vertices))[near]], shell.edges[rim].indices]
    weights = shell.areas[near] * shell.exposure[near]
    facing = weights @ shell.normals[near] / (weights.sum() + 1e-30)
    outward = unit(facing)
    flat = points - middle - np.outer((points - middle) @ outward, outward)
    axes = np.linalg.eigh(flat.T @ flat)[1]
    axes = np.array([axes[:, 2], np.cross(outward, axes[:, 2])])
    low, high = (flat @ axes.T).min(0), (flat @ axes.T).max(0)
    width, height = high - low
    room = np.inf if shell.border[inside].any() else shell.areas[inside].sum() / max(width**2, 1e-30)
    centre = middle + (low + high) / 2 @ axes
    return Opening(inside, rim, centre, outward, float(length(facing)), axes[0], width, height, room)


def is_shut(shell: Shell, opening: Opening) -> bool:
    """Whether the opening's sides meet in its middle. Its `height` would not tell, since a slit may be curved."""
    offsets = (shell.vertices[opening.rim] - opening.centre) / opening.width
    middle = offsets[np.argsort(np.abs(offsets @ opening.along))[: max(len(offsets) // 4, 4)]]
    return bool(np.ptp(middle @ np.cross(opening.outward, opening.along)) < _SHUT)


def _barriers(shell: Shell) -> Iterator[Bools]:
    for level in _EXPOSURE_LEVELS:
        yield shell.exposure < level
    # A dish behind the lids, as anime heads have, is in full view, but a sharp edge runs round it.
    one, other = mesh.hinges(shell.triangles)
    normals = unit(shell.area_normals)
    sharp = one[dot(normals[one // 3], normals[other // 3]) < _SHARP_EDGE]
    start, end = mesh.half_edges(shell.triangles)
    yield mask_of(np.r_[start[sharp], end[sharp]], len(shell.vertices)) | (shell.exposure < min(_EXPOSURE_LEVELS))


def _pockets(shell: Shell, barrier: Bools) -> Iterator[tuple[Ints, Ints]]:
    """The vertices and the rim of everything that `barrier` cuts off from the open skin."""
    if barrier.all():
        return
    labels = _regions(shell.edges, ~barrier)
    in_view = shell.areas * shell.exposure
    skin = labels == np.bincount(labels[~barrier], in_view[~barrier]).argmax()
    pockets = _regions(shell.edges, ~skin)
    # A barrier may also cut the open skin in two, and neither half is a pocket of the other.
    small = np.bincount(pockets + 1, in_view)[pockets + 1] < in_view[skin].sum() / 4
    # One pocket has several rims where, say, the nose leads into the throat.
    on_rim = small & ~skin & (shell.edges @ skin > 0)
    rim = np.flatnonzero(on_rim)
    labels = _regions(shell.edges, on_rim)[rim]
    counts = np.bincount(labels)
    for label in np.argsort(-counts)[:_MOST_PER_LEVEL]:
        if counts[label] >= SHORTEST_LOOP:
            own = rim[labels == label]
            yield np.flatnonzero(pockets == pockets[own[0]]), own


def _regions(edges: sparse.csr_matrix, chosen: Bools) -> Ints:
    """The number of the connected region of each chosen vertex, and -1 for the others."""
    labels = np.full(len(chosen), -1)
    labels[chosen] = mesh.islands(edges[chosen][:, chosen])
    return labels
