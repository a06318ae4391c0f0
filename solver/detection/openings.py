"""Measures the position, size and shape of a hole or pocket, which may be an eye or the mouth."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.vectors import cross, length, mask_of, unit
from ..model.arrays import Floats, Ints
from .pockets import Pocket
from .shell import Shell

# A pocket with less area than this, in squared widths of its rim, is only a crease.
_LEAST_ROOM = 0.18
# Some triangle on the rim must have more exposure than this.
_LEAST_RIM_EXPOSURE = 0.2
# An opening is shut if the gap in its middle is less than this fraction of its width.
_SHUT_GAP = 0.15
# The skin within this many rim radii of the centre gives the opening's normal.
_SURROUNDINGS = 1.5


@dataclass(frozen=True, eq=False)
class Aperture:
    """A pocket's triangles, its vertices (`inside`), the vertices of its `rim`, and the rim's shape.

    outward:  the unit mean normal of the skin around the rim.
    flatness: that mean's length before normalising: 1 on a plane, and 0 at the end of a tube.
    along:    the unit direction of the rim's `width`. `height` is perpendicular to it and to `outward`.
    room:     the pocket's area in squared widths, or infinity for a hole. A crease has almost none.
    """

    triangles: Ints
    inside: Ints
    rim: Ints
    centre: Floats
    outward: Floats
    flatness: float
    along: Floats
    width: float
    height: float
    room: float

    @cached_property
    def axes(self) -> Floats:
        """The (3, 3) local axes, whose rows point along the opening, across it and into it."""
        return np.array([self.along, cross(self.outward, self.along), -self.outward])

    def local(self, points: Floats) -> Floats:
        """Return (n, 3) points in local coordinates: on `axes`, from the centre, in widths of the opening."""
        return np.asarray((points - self.centre) @ self.axes.T / self.width)


def find_openings(shell: Shell, pockets: Iterable[Pocket]) -> list[Aperture]:
    distinct = {rim.tobytes(): (triangles, hole, rim) for triangles, hole, rim in pockets}
    # A tooth or a seam can cut a pocket out of the mouth's lining. Its rim is hidden, so it is dropped here.
    in_view = [rim for rim, pocket in distinct.items() if shell.vertex_exposure[pocket[2]].max() > _LEAST_RIM_EXPOSURE]
    openings = (describe(shell, *distinct[rim]) for rim in in_view)
    return [opening for opening in openings if opening.width > 0 and opening.room >= _LEAST_ROOM]


def describe(shell: Shell, triangles: Ints, hole: Ints, rim: Ints) -> Aperture:
    """Measure a pocket, given as indices of its triangles, its hole's vertices and its rim's vertices."""
    points = shell.vertices[rim]
    middle = points.mean(0)
    reach = _SURROUNDINGS * length(points - middle).max()
    near = shell.sample[length(shell.sample_middles - middle.astype(np.float32)) < reach]
    near = np.r_[near, shell.at_vertices[rim].indices]
    near = near[~mask_of(triangles, len(shell.triangles))[near]]
    facing = shell.exposure[near] @ shell.area_normals[near] / (shell.exposure[near] @ shell.areas[near] + 1e-30)
    outward = unit(facing)
    flat = points - middle - np.outer((points - middle) @ outward, outward)
    axes = np.linalg.eigh(flat.T @ flat)[1]
    axes = np.array([axes[:, 2], cross(outward, axes[:, 2])])
    low, high = (flat @ axes.T).min(0), (flat @ axes.T).max(0)
    width, height = high - low
    room = np.inf if len(hole) else shell.areas[triangles].sum() / max(width**2, 1e-30)
    inside = np.flatnonzero(mask_of(np.r_[shell.triangles[triangles].ravel(), hole, rim], len(shell.vertices)))
    centre = middle + (low + high) / 2 @ axes
    return Aperture(triangles, inside, rim, centre, outward, float(length(facing)), axes[0], width, height, room)


def is_shut(shell: Shell, opening: Aperture) -> bool:
    """Return whether the opening's sides meet in its middle. `height` cannot tell, since a shut slit may be curved."""
    offsets = (shell.vertices[opening.rim] - opening.centre) / opening.width
    middle = offsets[np.argsort(np.abs(offsets @ opening.along))[: max(len(offsets) // 4, 4)]]
    return bool(np.ptp(middle @ opening.axes[1]) < _SHUT_GAP)
