"""Finds every hole and pocket of a shell: the eyes and mouth, but also nostrils, ears and the neck.

A pocket is a region that some barrier separates from the exposed skin. Several kinds of barrier are tried, since each
finds pockets that the others miss.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ..geometry import mesh
from ..geometry.fields import homogeneous, product
from ..geometry.vectors import dot, evenly, length, mask_of, scattered, unit
from ..model.arrays import Bools, Ints
from ..model.face import Face
from .pieces import LEAST_ROUNDNESS, Pieces
from .rings import SHORTEST_LOOP
from .shell import Shell

# Triangles below each of these exposures form a barrier. The most useful level comes first. Some slits appear only at a
# low level, and shallow sockets only at a high one.
_EXPOSURE_LEVELS = (0.4, 0.2, 0.06, 0.6, 0.8)
_SHARP_EDGE = np.cos(np.radians(50))
# Each barrier yields at most this many pockets, those with the most rim edges.
_MOST_PER_CUT = 40
# At most this many pieces are tested as eyeballs. Each test begins with this many planes of the convex hull.
_MOST_BALLS, _FIRST_PLANES = 16, 30
# At most this many round pieces are looked at, and each hull is built from at most this many points.
_MOST_PIECES, _HULL_SAMPLES = 8 * _MOST_BALLS, 300
# An eyeball's size is at most this fraction of the skin's.
_LARGEST_BALL = 0.6
# Triangles inside an eyeball are looked for within this many of its widths from its centre.
_BALL_REACH = 0.7
# A triangle within this many eyeball widths of the eyeball's hull counts as inside it.
_HULL_TOLERANCE = 0.02
_MOST_SKINS = 4
# A region counts as exposed skin if its visible area is over this fraction of the largest region's.
_SMALLEST_SKIN = 0.02
# A pocket's visible area is less than this fraction of the exposed skin's.
_LARGEST_POCKET = 0.25
# UV coordinates that differ by less than this are equal.
_SAME_UV = 1e-4
_UV_JUMP = 2  # On a reduced copy, UVs jump at a seam by this many times what their scale explains.

# A pocket is its triangles, the vertices of the hole at its end if there is one, and the vertices of its rim.
Pocket = tuple[Ints, Ints, Ints]


def find_pockets(face: Face, pieces: Pieces, skin: int, shell: Shell) -> Iterator[Pocket]:
    """Yield the pockets. Most are yielded several times, a little wider or narrower."""
    graph = _DualGraph(shell)
    one, other = (side // 3 for side in shell.hinges)
    normals = unit(shell.area_normals)
    for level in _EXPOSURE_LEVELS:
        yield from graph.behind(shell.exposure < level)
    # A low-poly socket is too shallow to be occluded, but it lies inside its eyeball.
    if (buried := _inside_eyeballs(pieces, skin, shell)).any():
        yield from graph.behind(buried)
    # The dish behind an anime head's lids is fully visible, but a sharp edge or a seam runs around it.
    yield from graph.behind(shell.exposure < min(_EXPOSURE_LEVELS), dot(normals[one], normals[other]) < _SHARP_EDGE)
    if (seams := _seams(face, shell)).any():
        yield from graph.patches(seams)


class _DualGraph:
    """The shell's dual graph. Its nodes are the triangles followed by the holes, linked across shared edges."""

    def __init__(self, shell: Shell) -> None:
        one, other = shell.hinges
        self._shell, self._count = shell, len(shell.triangles)
        self._start, self._end = mesh.half_edges(shell.triangles)
        boundary = np.flatnonzero(~mask_of(np.r_[one, other], len(self._start)))
        loop = mesh.components(self._start[boundary], self._end[boundary], len(shell.vertices))[self._start[boundary]]
        holes = np.unique(loop, return_inverse=True)[1].ravel()
        self._sides, self._hinge_count = np.r_[one, boundary], len(one)
        self._here, self._beyond = self._sides // 3, np.r_[other // 3, self._count + holes]
        self._visible_area = np.r_[shell.areas * shell.exposure, np.zeros(holes.max(initial=-1) + 1)]

    def _regions(self, linked: Bools) -> Ints:
        return mesh.components(self._here[linked], self._beyond[linked], len(self._visible_area))

    def _cut_at(self, hinges: Bools | None) -> Bools:
        """Return a mask of the links between triangles, without those that cross the given hinges."""
        linked = self._beyond < self._count
        if hinges is not None:
            linked[: self._hinge_count] = ~hinges
        return np.asarray(linked)

    def behind(self, triangles: Bools, hinges: Bools | None = None) -> Iterator[Pocket]:
        """Yield the pockets that these masks of triangles and hinges separate from the exposed skin."""
        barrier = np.r_[triangles, np.ones(len(self._visible_area) - self._count, bool)]
        regions = self._regions(self._cut_at(hinges) & ~barrier[self._here] & ~barrier[self._beyond])
        visible_area = np.bincount(regions, self._visible_area * ~barrier)
        # A collar may separate the head from the body, so several regions are tried as the exposed skin.
        for region in np.argsort(-visible_area)[:_MOST_SKINS]:
            if visible_area[region] > _SMALLEST_SKIN * visible_area.max():
                skin = regions == region
                pockets = self._regions(~skin[self._here] & ~skin[self._beyond])
                small = (np.bincount(pockets, self._visible_area) < _LARGEST_POCKET * visible_area[region])[pockets]
                yield from self._with_rims(pockets, small & ~skin, skin)

    def patches(self, seams: Bools) -> Iterator[Pocket]:
        """Yield each small region that the seams enclose."""
        regions = self._regions(self._cut_at(seams))
        visible_area = np.bincount(regions, self._visible_area)
        small = (visible_area < _LARGEST_POCKET * visible_area.max())[regions]
        return self._with_rims(regions, small, ~small)

    def _with_rims(self, regions: Ints, chosen: Bools, around: Bools) -> Iterator[Pocket]:
        """Yield a pocket for each connected border between a `chosen` region and the nodes `around` it.

        One region may have several rims, for example where the nose leads into the throat.
        """
        here, beyond = self._here, self._beyond
        crossing = np.flatnonzero((chosen[here] & around[beyond]) | (around[here] & chosen[beyond]))
        region = regions[np.where(chosen[here], here, beyond)[crossing]]
        ends = np.stack([self._start[self._sides[crossing]], self._end[self._sides[crossing]]])
        # Vertices are numbered per region, so that two pockets that touch at a vertex keep separate rims.
        places, ends_in_region = np.unique(
            ends + len(self._shell.vertices) * region.astype(np.int64), return_inverse=True
        )
        start, end = ends_in_region.reshape(2, -1)
        rims = mesh.components(start, end, len(places))[start] if len(start) else start
        counts = np.bincount(rims)
        on_holes, holes = self._start[self._sides[self._hinge_count :]], beyond[self._hinge_count :]
        for rim in np.argsort(-counts, kind="stable")[:_MOST_PER_CUT]:
            if counts[rim] >= SHORTEST_LOOP:
                own = rims == rim
                inside = regions == region[own][0]
                yield np.flatnonzero(inside[: self._count]), on_holes[inside[holes]], np.unique(ends[:, own])


def _inside_eyeballs(pieces: Pieces, skin: int, shell: Shell) -> Bools:
    """Return a mask of the triangles that lie inside another piece which is round and small enough to be an eyeball."""
    wide, high, _ = pieces.spreads.T
    is_ball = (high > LEAST_ROUNDNESS * wide) & (pieces.sizes < _LARGEST_BALL * pieces.sizes[skin])
    buried = np.zeros(len(shell.triangles), bool)
    tried = 0
    for piece in np.flatnonzero(is_ball)[np.argsort(-pieces.sizes[is_ball])][:_MOST_PIECES]:
        near = np.flatnonzero(length(shell.middles - pieces.centres[piece]) < _BALL_REACH * wide[piece])
        if len(near) < SHORTEST_LOOP or len(near) > len(buried) / 3:
            continue
        points = pieces.vertices[np.unique(pieces.triangles[pieces.labels == piece])] - pieces.centres[piece]
        try:
            planes = ConvexHull(points[scattered(np.arange(len(points)), points, _HULL_SAMPLES)]).equations
        except QhullError:  # A flat card has no convex hull.
            continue
        # A few of the planes rule out most of the triangles.
        for some in (evenly(planes, _FIRST_PLANES), planes):
            outside = product(some, homogeneous(shell.middles[near] - pieces.centres[piece]).T).max(0)
            near = near[outside < _HULL_TOLERANCE * wide[piece]]
        buried[near] = True
        if (tried := tried + 1) == _MOST_BALLS:
            break
    return buried


def _seams(face: Face, shell: Shell) -> Bools:
    """Return a mask of the hinges that lie on a material border or a UV seam."""
    evidence = face.evidence
    one, other = (shell.sources[side // 3] for side in shell.hinges)
    seams = np.zeros(len(one), bool)
    if evidence.material_of is not None:
        seams |= evidence.material_of[one] != evidence.material_of[other]
    if evidence.uvs is not None and shell.is_reduced:
        # The two triangles lie a little apart. Where there is no seam, their UVs are no farther apart than they are.
        places, uvs = face.vertices[face.triangles[shell.sources]], evidence.uvs[shell.sources]
        on_mesh, on_image = (length(each - np.roll(each, 1, axis=1)) for each in (places, uvs))
        scale, ends = (on_image / (on_mesh + 1e-30)).max(axis=1), np.array(shell.hinges) // 3
        apart, in_image = (length(np.subtract(*each.mean(axis=1)[ends])) for each in (places, uvs))
        seams |= in_image > _UV_JUMP * scale[ends].max(axis=0) * apart + _SAME_UV
    elif evidence.uvs is not None:
        # Where there is no seam, the two triangles share the UVs of two corners.
        ours, theirs = (evidence.uvs[each] @ (1, np.pi) for each in (one, other))
        seams |= (np.abs(ours[:, :, None] - theirs[:, None]).min(2) < _SAME_UV).sum(1) < 2
    return seams
