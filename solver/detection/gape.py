"""Traces the lips of a mouth that stands open, which is a wedge between two jaws and has no slit to find.

The inside of such a mouth is the skin from which a steep ray meets the other jaw. The lips are the ridge round that
skin, and are found as a minimum cut between triangles. Lengths and areas are in widths of the mouth.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..geometry import mesh
from ..geometry.closest import closest_points
from ..geometry.curves import resample
from ..geometry.vectors import length, unit
from ..marks.tracing import GAPING
from ..model.arrays import Bools, Floats, Ints
from .cut import links_by_bend, longest_cycle, minimum_cut
from .exposure import covered_along
from .shell import Shell

_REACH = 1.2, 1.5, 3.5  # The jaws lie within this distance sideways, vertically and in depth. A snout is long.
# The rays lean from the vertical by these angles in radians: to each side, so that a nose is no roof, and in depth.
_SIDEWAYS, _TILTS = np.radians([-12, 12]), np.radians(np.linspace(-60, 60, 8))
_RAYS = unit(np.array([(np.tan(aside), np.cos(tilt), np.sin(tilt)) for aside in _SIDEWAYS for tilt in _TILTS]))
# Skin tends to the inside if more than this fraction of its rays are blocked. The first level takes in the roof of an
# overbite. The later ones part the mouth from the hollow under a thin chin.
_COVERED = 0.25, 0.4, 0.55
_AREA_WEIGHT = 60  # A unit of area on the wrong side costs this much, where a unit of length on flat skin costs 1.
_OFF_PLACE = 0.2  # Seen from the front, the middle of the upper lip is at most this far from the mouth's given place.
_BEHIND_PLACE = 0.4  # It is at most this far behind that place, which may itself lie deep in the mouth.
_WIDTHS = 0.55, 2.0  # The lips' own width lies in this range.
_MOST_BULGE = 0.05  # Real jaws bulge by 0 or less, and the skin between a snout and a chest by 0.1 or more.
# The point midway between open lips is at least this fraction of their gap from any skin. Real jaws have 0.3.
_LEAST_CLEARANCE = 0.15
_LEAST_WEDGE = 1.05  # The roof and floor of two jaws have an area of 1.2 or more, and a groove has up to 0.9.
_LEAST_THROAT = 0.1  # A mouth with less room reaches this far behind its corners.
_FEWEST_VERTICES = 6


def trace_gape(shell: Shell, centre: Floats, width: float, axes: Floats) -> tuple[Ints, Ints] | None:
    """Return the upper and the lower lip as chains of the shell's vertices, or None unless the mouth stands open.

    `centre` and `width` place the mouth roughly. The rows of the (3, 3) `axes` are the face's left, up and forward.
    """
    points = (shell.vertices - centre) @ axes.T / width
    is_near = np.asarray((np.abs(points) < _REACH).all(axis=1))
    if not len(triangles := shell.triangles[mesh.touching(is_near, shell.triangles)]):
        return None
    for loop, hollow in _rims_of_hollows(points, triangles, ~mesh.within(is_near, triangles)):
        if len(loop) < _FEWEST_VERTICES or not _WIDTHS[0] < np.ptp(points[loop, 0]) < _WIDTHS[1]:
            continue
        chains = _lips(points, loop)
        upper, lower = (resample(points[chain], 3)[1] for chain in chains)
        # The eye sockets and the throat under a chin are hollows too, but lie elsewhere.
        is_in_place = length(upper[:2]) < _OFF_PLACE and upper[2] > -_BEHIND_PLACE
        if is_in_place and _bulge(points, triangles[hollow]) < _MOST_BULGE:
            clearance = closest_points(points, triangles, (upper + lower)[None] / 2)[2][0]
            if upper[1] - lower[1] > GAPING and clearance > _LEAST_CLEARANCE * length(upper - lower):
                return None if _is_groove(points, triangles[hollow], chains[0][[0, -1]]) else chains
    return None


def _bulge(points: Floats, hollow: Ints) -> float:
    """Return how far (m, 3) triangles stand out of their rim on average, in their own width, as seen from the side.

    The hollow under a snout begins at the lips, as a mouth does, but a chin and a neck stand out of it. The flux of the
    field (x, 0, 0) is the volume between the triangles and the lines that run across their rim from left to right.
    """
    across, area_normals = mesh.middles(points, hollow)[:, 0], mesh.area_normals(points, hollow)
    volume = (across - across.mean()) @ area_normals[:, 0]
    return float(volume / length(area_normals).sum() / np.ptp(points[hollow, 0]))


def _is_groove(points: Floats, hollow: Ints, corners: Ints) -> bool:
    """Tell whether the (m, 3) triangles between two lips are only a groove, which a jaw would stretch and not open.

    A wedge between two jaws has room, and a shallow bowl goes on behind the (2,) `corners`. A groove does neither.
    """
    width = np.ptp(points[hollow, 0])
    room = length(mesh.area_normals(points, hollow)).sum() / width**2
    throat = (points[corners, 2].mean() - points[hollow, 2].min()) / width
    return bool(room < _LEAST_WEDGE and throat < _LEAST_THROAT)


def _rims_of_hollows(points: Floats, triangles: Ints, is_outside: Bools) -> Iterator[tuple[Ints, Bools]]:
    """Yield the loop round each hollow of the (m, 3) triangles, and its mask. Those `is_outside` are in none."""
    used, own = np.unique(triangles, return_inverse=True)
    covered = covered_along(points[used], own.reshape(-1, 3), _RAYS)
    areas, (start, end) = length(mesh.area_normals(points, triangles)), mesh.half_edges(triangles)
    sides, beyond, costs = links_by_bend(points, triangles, prefers_ridges=True)
    here = sides // 3
    for level in _COVERED:
        bias = np.where(is_outside, np.inf, _AREA_WEIGHT * areas * (level - covered))
        inside = ~minimum_cut(here, beyond, costs, bias)
        linked, on_rim = inside[here] & inside[beyond], sides[inside[here] & ~inside[beyond]]
        hollow = mesh.components(here[linked], beyond[linked], len(triangles))
        for number in np.unique(hollow[on_rim // 3]):
            own = on_rim[hollow[on_rim // 3] == number]
            yield longest_cycle(points, start[own], end[own]), hollow == number


def _lips(points: Floats, loop: Ints) -> tuple[Ints, Ints]:
    """Split a loop into its upper and lower lip. On each side, the corner is the point farthest from their middles."""
    midline = (points[loop, 0].min() + points[loop, 0].max()) / 2
    is_left = points[loop, 0] > midline
    crossings = np.flatnonzero(is_left != np.roll(is_left, 1))
    bottom, *_, top = crossings[np.argsort(points[loop[crossings], 1])]
    loop, bottom = np.roll(loop, -top), (bottom - top) % len(loop)
    middles = (points[loop[[0, bottom]]] + points[loop[[-1, bottom - 1]]]) / 2
    middles[:, 0] = midline
    apart = length(points[loop, None] - middles).sum(axis=1)
    first, second = apart[:bottom].argmax(), bottom + apart[bottom:].argmax()
    return np.r_[loop[second:], loop[: first + 1]], loop[first : second + 1]
