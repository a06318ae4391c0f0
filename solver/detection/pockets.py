"""Every hole and pocket of a shell: eyes and mouth, but also nostrils, ears and the neck.

A pocket is whatever is cut off from the open skin. Each way of cutting finds some that the others miss.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ..geometry import mesh
from ..geometry.fields import homogeneous, product
from ..geometry.vectors import dot, evenly, length, mask_of, unit
from ..model.arrays import Bools, Ints
from ..model.face import Face
from .pieces import LEAST_ROUNDNESS, Pieces
from .rings import SHORTEST_LOOP
from .shell import Shell

# The most telling first. Some slits stand out only at a low level, and shallow sockets only at a high one.
_EXPOSURE_LEVELS = (0.4, 0.2, 0.06, 0.6, 0.8)
_SHARP_EDGE = np.cos(np.radians(50))
_MOST_PER_CUT = 40
_MOST_BALLS, _FIRST_PLANES = 16, 30
_MOST_PIECES, _HULL_SAMPLES = 8 * _MOST_BALLS, 300
_LARGEST_BALL = 0.6  # its size, per the skin's
_BALL_REACH = 0.7  # in widths of a ball, from its centre: where triangles within it are looked for
_SNUG = 0.02  # in widths of a ball: a socket this close round it counts as within it
_MOST_SKINS = 4
_SMALLEST_SKIN = 0.02  # its area in view, per that of the largest
_LARGEST_POCKET = 0.25  # its area in view, per that of the open skin
_SAME_UV = 1e-4  # in sides of the texture

# A pocket's triangles, the vertices of a hole at its end, and the vertices of its rim.
Pocket = tuple[Ints, Ints, Ints]


def find_pockets(face: Face, pieces: Pieces, skin: int, shell: Shell) -> Iterator[Pocket]:
    """Most come several times, a little wider or narrower."""
    graph = _Graph(shell)
    one, other = (side // 3 for side in shell.hinges)
    normals = unit(shell.area_normals)
    for level in _EXPOSURE_LEVELS:
        yield from graph.behind(shell.exposure < level)
    # A coarse socket is a mere dent, unless its eyeball is in it.
    if (buried := _in_balls(pieces, skin, shell)).any():
        yield from graph.behind(buried)
    # A dish behind the lids, as anime heads have, is in full view, but a sharp edge or a seam runs round it.
    yield from graph.behind(shell.exposure < min(_EXPOSURE_LEVELS), dot(normals[one], normals[other]) < _SHARP_EDGE)
    if (seams := _seams(face, shell)).any():
        yield from graph.patches(seams)


class _Graph:
    """Triangles and, after them, holes, linked across the `sides` of triangles."""

    def __init__(self, shell: Shell) -> None:
        one, other = shell.hinges
        self._shell, self._count = shell, len(shell.triangles)
        self._start, self._end = mesh.half_edges(shell.triangles)
        free = np.flatnonzero(~mask_of(np.r_[one, other], len(self._start)))
        loop = mesh.components(self._start[free], self._end[free], len(shell.vertices))[self._start[free]]
        holes = np.unique(loop, return_inverse=True)[1].ravel()
        self._sides, self._hinge_count = np.r_[one, free], len(one)
        self._here, self._beyond = self._sides // 3, np.r_[other // 3, self._count + holes]
        self._in_view = np.r_[shell.areas * shell.exposure, np.zeros(holes.max(initial=-1) + 1)]

    def _regions(self, linked: Bools) -> Ints:
        return mesh.components(self._here[linked], self._beyond[linked], len(self._in_view))

    def _cut_at(self, hinges: Bools | None) -> Bools:
        """The links that are left between triangles."""
        linked = self._beyond < self._count
        if hinges is not None:
            linked[: self._hinge_count] = ~hinges
        return np.asarray(linked)

    def behind(self, triangles: Bools, hinges: Bools | None = None) -> Iterator[Pocket]:
        """All that these triangles and hinges cut off from the open skin."""
        barrier = np.r_[triangles, np.ones(len(self._in_view) - self._count, bool)]
        regions = self._regions(self._cut_at(hinges) & ~barrier[self._here] & ~barrier[self._beyond])
        in_view = np.bincount(regions, self._in_view * ~barrier)
        # A collar may cut the head off from the body, so the largest region is not the only open skin.
        for region in np.argsort(-in_view)[:_MOST_SKINS]:
            if in_view[region] > _SMALLEST_SKIN * in_view.max():
                skin = regions == region
                pockets = self._regions(~skin[self._here] & ~skin[self._beyond])
                small = (np.bincount(pockets, self._in_view) < _LARGEST_POCKET * in_view[region])[pockets]
                yield from self._with_rims(pockets, small & ~skin, skin)

    def patches(self, seams: Bools) -> Iterator[Pocket]:
        """Each of the small regions between the seams."""
        regions = self._regions(self._cut_at(seams))
        in_view = np.bincount(regions, self._in_view)
        small = (in_view < _LARGEST_POCKET * in_view.max())[regions]
        return self._with_rims(regions, small, ~small)

    def _with_rims(self, regions: Ints, chosen: Bools, around: Bools) -> Iterator[Pocket]:
        """One pocket has several rims where, say, the nose leads into the throat."""
        here, beyond = self._here, self._beyond
        crossing = np.flatnonzero((chosen[here] & around[beyond]) | (around[here] & chosen[beyond]))
        region = regions[np.where(chosen[here], here, beyond)[crossing]]
        ends = np.stack([self._start[self._sides[crossing]], self._end[self._sides[crossing]]])
        # Two pockets that touch at a vertex do not share their rims.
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


def _in_balls(pieces: Pieces, skin: int, shell: Shell) -> Bools:
    """The triangles that lie within another piece which is round and small enough for an eyeball."""
    wide, high, _ = pieces.spreads.T
    is_ball = (high > LEAST_ROUNDNESS * wide) & (pieces.sizes < _LARGEST_BALL * pieces.sizes[skin])
    buried = np.zeros(len(shell.triangles), bool)
    tried = 0
    for piece in np.flatnonzero(is_ball)[np.argsort(-pieces.sizes[is_ball])][:_MOST_PIECES]:
        near = np.flatnonzero(length(shell.middles - pieces.centres[piece]) < _BALL_REACH * wide[piece])
        if len(near) < SHORTEST_LOOP or len(near) > len(buried) / 3:
            continue
        points = pieces.corners(piece)[:, 0] - pieces.centres[piece]
        try:
            planes = ConvexHull(points[evenly(np.arange(len(points)), _HULL_SAMPLES)]).equations
        except QhullError:  # a flat card
            continue
        # A few of the planes rule out most of the triangles.
        for some in (evenly(planes, _FIRST_PLANES), planes):
            outside = product(some, homogeneous(shell.middles[near] - pieces.centres[piece]).T).max(0)
            near = near[outside < _SNUG * wide[piece]]
        buried[near] = True
        if (tried := tried + 1) == _MOST_BALLS:
            break
    return buried


def _seams(face: Face, shell: Shell) -> Bools:
    """Per hinge, whether the material or the place in the texture jumps there."""
    evidence = face.evidence
    one, other = (shell.sources[side // 3] for side in shell.hinges)
    seams = np.zeros(len(one), bool)
    if evidence.material_of is not None:
        seams |= evidence.material_of[one] != evidence.material_of[other]
    if evidence.uvs is not None:
        # Across a plain hinge, two of the one triangle's corners are also the other's.
        ours, theirs = (evidence.uvs[each] @ (1, np.pi) for each in (one, other))
        seams |= (np.abs(ours[:, :, None] - theirs[:, None]).min(2) < _SAME_UV).sum(1) < 2
    return seams
