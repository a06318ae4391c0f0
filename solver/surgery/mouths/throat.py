"""Gives a throat to a mouth that stands open but is only a dent in a closed surface, as a generated character's is.

The back of such a dent joins the two jaws, so opening them would smear its teeth and tongue over the gap. It is slit
between the roof and the floor, and a dark pouch behind the slit stretches in their place. Lengths are in mouth widths.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ...anatomy.frame import FORWARD, LEFT, UP
from ...detection.cut import links_by_bend, minimum_cut
from ...geometry import mesh
from ...geometry.vectors import length, mask_of
from ...model.arrays import Floats, Ints
from ..patch import Patch
from ..pieces import LINING, NewPiece, pouch
from ..rims import CutRim
from .lips import parting_edges, slit
from .mouth import Cavity

_FACING_WEIGHT = 10  # A unit of area that faces the other jaw costs this much, where a unit of flat cut costs 1.
_SMOOTHING_ROUNDS = 3  # The cut's zigzag along the edges is smoothed this many times.
_OFF_LIPS = 0.08  # The slit ends this far from the lips, whose corners must stay joined.
_FEWEST_POINTS = 5  # A slit with fewer points is too short to open.
_DEPTHS = np.array([0.02, 0.1, 0.25, 0.45])  # The pouch's rings lie this far behind the slit.
_HEIGHTS = np.array([0.002, 0.02, 0.04, 0.03])  # They reach this far above and below it.
_HELD = np.array([1, 0.7, 0.3, 0])  # Each ring inherits this fraction of the slit's skin weights and keys.
_COVER = 0.05  # The pouch stays this far under the skin.


def open_throat(patch: Patch, lips: CutRim, lining: Ints, cavity: Cavity) -> NewPiece | None:
    """Slit the points `lining` behind the `lips`, and return the pouch. It is None if the roof meets no floor."""
    width = float(length(np.subtract(*patch.points[lips.upper[[0, -1]]])))
    field = patch.cut(_roof_or_floor(patch, lips, lining, width))
    one, other = parting_edges(patch, field)
    on_cut = np.union1d(one, other)
    on_cut = on_cut[cKDTree(patch.points[lips.ring]).query(patch.points[on_cut])[0] > _OFF_LIPS * width]
    if len(on_cut) < _FEWEST_POINTS:
        return None
    ends = [on_cut[length(patch.points[on_cut] - corner).argmin()] for corner in patch.points[lips.upper[[0, -1]]]]
    if len(chain := patch.path(one, other, *ends)) < _FEWEST_POINTS:
        return None
    rim = slit(patch, chain, field, width * np.eye(3)[UP])
    edge = patch.points[rim.ring]
    # The pouch narrows towards its end, and its two walls stand a little apart.
    backward = np.outer(edge[:, LEFT].mean() - edge[:, LEFT], np.eye(3)[LEFT]) - width * np.eye(3)[FORWARD]
    apart = np.outer(width * np.sin(np.pi * rim.along(patch.points)), np.eye(3)[UP])
    rings = edge + np.multiply.outer(_DEPTHS, backward) + np.multiply.outer(_HEIGHTS, apart)
    rings[1:] = cavity.tucked(rings[1:].reshape(-1, 3), _COVER).reshape(rings[1:].shape)
    return pouch(patch, rim.ring, rings, _HELD, np.full(len(rings), LINING))


def _roof_or_floor(patch: Patch, lips: CutRim, lining: Ints, width: float) -> Floats:
    """Return a field on the patch's points: above 0 on the mouth's roof, below on its floor, and NaN elsewhere.

    The two part where the least skin is cut, by preference in a crease, so a tooth or a tongue stays with its root.
    """
    points, count = patch.points / width, len(patch.points)
    triangles = patch.welded[mesh.touching(mask_of(lining, count), patch.welded)]
    if mesh.area_normals(points, triangles)[:, FORWARD].sum() < 0:  # The head is inside out.
        triangles = triangles[:, ::-1]
    sides, beyond, costs = links_by_bend(points, triangles, prefers_ridges=False)
    bias = -_FACING_WEIGHT * mesh.area_normals(points, triangles)[:, UP].astype(float)
    for lip, label in ((lips.upper, np.inf), (lips.lower, -np.inf)):
        bias[mesh.touching(mask_of(lip[1:-1], count), triangles)] = label
    is_roof = minimum_cut(sides // 3, beyond, costs, bias)
    to_points = mesh.row_normalised(mesh.corner_sums(triangles, count).tocsr())
    field = to_points @ (is_roof - 0.5)
    for _ in range(_SMOOTHING_ROUNDS):
        field = to_points @ field[triangles].mean(axis=1)
    return np.where(mask_of(lining, count), field, np.nan)
