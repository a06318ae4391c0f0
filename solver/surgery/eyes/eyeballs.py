"""Builds an eyeball behind new lids, textured with the eye that was painted there.

It uses the head's own texture. The part that the lids hid was never painted, so each ring around the pupil continues
in the colour of its visible part. The iris thus stays round when the eye turns.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy import sparse

from ...anatomy.frame import FORWARD
from ...geometry import mesh
from ...geometry.vectors import evenly, length, unit
from ...model.arrays import Floats, Ints
from ...model.names import Role
from ..paint import Paint
from ..picture import SurfacePicture
from ..pieces import OWN_PAINT, NewPiece, cap, halved, tube
from .iris import PaintedEye
from .lids import Eye

# These lengths are in eye widths.
_LID_THICKNESS = 0.025
# The radius is in this range, so that the ball fills the corners and is still round enough to turn.
_RADII = (0.56, 0.95)
_USUAL_RADIUS = 0.62
_SKIN_REACH = 2.5  # Skin farther than this from the eye is left out of the fit.
# The ball's centre is at most this far sideways and vertically from the eye's.
_MOST_ASIDE, _MOST_RISE = 0.25, 0.3
# The ball's centre is at most the first behind the eye's centre, and at least the second behind the rim.
_DEEPEST, _SHALLOWEST = 3, 0.2
_FIRST_DEPTH = 0.6  # The fit starts with the centre this far behind the rim's deepest point.

# These weight the fit's residuals. The gap between the ball and the rim has weight 1.
_THROUGH_RIM_WEIGHT, _PAINT_WEIGHT, _RADIUS_WEIGHT, _CENTRING = 4, 0.7, 0.05, 0.12
_SKIN_SAMPLES = 1500

# These are distances from the view axis, in radii of the ball: the most that `Ball.under` uses, and the last ring's.
_FRONT_REACH, _OUTERMOST_RING = 0.97, 0.93

# The ball is shifted to keep the pupil in place only if the eye faces within this angle of forward.
_MOSTLY_FRONTAL = np.cos(np.radians(50))
_SEGMENTS = 32
_IRIS_RINGS = np.array([0.2, 0.4, 0.55, 0.7, 0.85, 1])  # These are in radii of the iris.
_WHITE_RINGS = 6
_WHITE_SPACING = 1.4  # This exponent packs the rings of the white more densely near the iris.
# The rings on the back of the ball are at these angles from its front.
_HIDDEN_RINGS = np.radians([90, 120, 150])


@dataclass(frozen=True, eq=False)
class Ball:
    """A sphere in the local coordinates of an `Eye`."""

    centre: Floats
    radius: float

    @classmethod
    def behind(cls, rim: Floats, painted: Floats, skin: Floats, centring: float = _CENTRING) -> Ball:
        """Fit a sphere that lies just behind the `rim` and the `painted` eye, without poking through the `skin`.

        All three are (n, 3) points.
        """
        skin = skin[evenly(np.flatnonzero(length(skin) < _SKIN_REACH), _SKIN_SAMPLES)]

        def residuals(values: Floats) -> Floats:
            centre, radius = values[:3], values[3]
            gaps, off, under = (length(points - centre) - radius - _LID_THICKNESS for points in (rim, painted, skin))
            misses = np.where(gaps < 0, _THROUGH_RIM_WEIGHT * gaps, gaps) / np.sqrt(len(rim))
            return np.asarray(
                np.r_[
                    misses,
                    _PAINT_WEIGHT * off / np.sqrt(len(off) or 1),
                    np.minimum(under, 0),
                    _RADIUS_WEIGHT * (radius - _USUAL_RADIUS),
                    centring * centre[:2],
                ]
            )

        least = [-_MOST_ASIDE, -_MOST_RISE, -_DEEPEST, _RADII[0]]
        most = [_MOST_ASIDE, _MOST_RISE, rim[:, 2].mean() - _SHALLOWEST, _RADII[1]]
        start = [0, 0, rim[:, 2].min() - _FIRST_DEPTH, _USUAL_RADIUS]
        *centre, radius = scipy.optimize.least_squares(residuals, start, bounds=(least, most)).x
        ball = cls(np.array(centre), radius)
        over = rim[length(rim[:, :2] - ball.centre[:2]) < radius]
        sunk = (ball.under(over)[:, 2] - over[:, 2]).max(initial=-1) + _LID_THICKNESS / 2
        return cls(ball.centre - (0, 0, max(sunk, 0)), radius)

    def under(self, places: Floats) -> Floats:
        """Project (n, 2 or 3) positions onto the front of the ball, clamping those that miss it. Return (n, 3)."""
        offsets = places[:, :2] - self.centre[:2]
        offsets = unit(offsets) * np.minimum(length(offsets), _FRONT_REACH * self.radius)[:, None]
        return np.asarray(self.centre + np.c_[offsets, np.sqrt(self.radius**2 - length(offsets) ** 2)])


def eyeball(eye: Eye, ball: Ball, picture: SurfacePicture, paint: Paint) -> NewPiece:
    """Return the textured eyeball. `picture` and `paint` are of the skin before the eye was cut out."""
    painted = PaintedEye(eye, picture, paint)
    pupil, iris = painted.iris.pupil, painted.iris.radius

    # The ball lies deeper than the painted skin did, so it is shifted to keep the pupil in place from the front.
    view, depth = eye.axes[:, FORWARD], picture.surface_at(pupil[None])[0, 2] - ball.under(pupil[None])[0, 2]
    shift = -depth * view * (1, 1, 0) / view[2] if view[2] > _MOSTLY_FRONTAL else np.zeros(3)
    ball = replace(ball, centre=ball.centre - shift)

    # The inner rings are centred on the pupil, and the outer ones move over to the ball's own axis.
    outermost = _OUTERMOST_RING * ball.radius
    across_white = np.linspace(0, 1, _WHITE_RINGS + 1)[1:] ** _WHITE_SPACING
    radii = np.r_[iris * _IRIS_RINGS, iris + (outermost - iris) * across_white]
    angles = np.arange(_SEGMENTS) * 2 * np.pi / _SEGMENTS
    circle = np.c_[np.cos(angles), np.sin(angles)]
    middles = pupil + (ball.centre[:2] - pupil) * np.clip((radii - iris) / (outermost - iris), 0, 1)[:, None] ** 2
    front = ball.under(np.r_[(middles[:, None] + radii[:, None, None] * circle).reshape(-1, 2), [pupil]])
    back = [np.c_[np.sin(angle) * circle, np.full(_SEGMENTS, np.cos(angle))] for angle in _HIDDEN_RINGS]
    points = np.r_[front[:-1], ball.centre + ball.radius * np.vstack([*back, (0, 0, -1)]), front[-1:]]
    quads = tube(len(radii) + len(back), _SEGMENTS)
    caps = cap(quads[0, ::-1, 0], len(points) - 1), cap(quads[-1, :, 1], len(points) - 2)
    polygons = np.r_[quads.reshape(-1, 4), np.vstack(caps)[:, [0, 1, 2, 2]]]

    spread = np.where(
        points[:, 2:] > ball.centre[2], points[:, :2], ball.centre[:2] + unit(points[:, :2] - ball.centre[:2] + 1e-9)
    )
    flat = painted.sources(spread, polygons)
    centre_triangles, sources, weights = _sources(picture, paint, flat)

    count = quads[..., 0].size
    order = np.r_[
        halved(np.arange(4 * count).reshape(-1, 4)), np.arange(4 * count, polygons.size).reshape(-1, 4)[:, :3]
    ]
    columns = 3 * sources.ravel()[order.ravel(), None] + np.arange(3)
    assert paint.corners is not None
    interpolation = mesh.weighted_rows(columns, weights.reshape(-1, 3)[order.ravel()], paint.corners.shape[0])
    return NewPiece(
        Role.EYEBALL,
        eye.outward(points + shift),
        polygons.ravel()[order],
        np.full(len(order), OWN_PAINT),
        sparse.csr_matrix(interpolation @ paint.corners),
        paint.parents[centre_triangles[order[:, 0] // 4]],
        is_glossy=True,
    )


def _sources(picture: SurfacePicture, paint: Paint, flat: Floats) -> tuple[Ints, Ints, Floats]:
    """Find where polygons, with (k, 4, 2) corners in the picture, take their texture from.

    Return the (k,) triangle under each polygon, and each corner's (k, 4) triangle and (k, 4, 3) barycentric weights. A
    polygon that spans a UV seam stays on the side of its centre.
    """
    centre_triangles = picture.triangles_at(flat.mean(axis=1))
    own, extended = picture.triangles_at(flat), np.repeat(centre_triangles[:, None], 4, axis=1)
    weights = [picture.weights_in(triangles, flat) for triangles in (own, extended)]
    uvs = [np.einsum("kqc,kqci->kqi", mix, paint.uvs[at]) for mix, at in zip(weights, (own, extended), strict=True)]
    size = length(np.ptp(uvs[1], axis=1))[:, None]
    across = (paint.materials[own] != paint.materials[extended]) | (length(uvs[0] - uvs[1]) > size)
    return centre_triangles, np.where(across, extended, own), np.where(across[..., None], weights[1], weights[0])
