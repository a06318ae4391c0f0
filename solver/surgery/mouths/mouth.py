"""Builds the inside of a mouth: a donor's teeth and tongue are fitted into the head, with a lining around them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ...anatomy.frame import FORWARD, LEFT, UP
from ...geometry import mesh
from ...geometry.camera import Camera
from ...geometry.curves import resample
from ...geometry.heights import DepthMap
from ...geometry.vectors import evenly, length, mask_of, unit
from ...model.arrays import Bools, Floats, Ints
from ...model.names import MOUTH_OUTLINE, Role
from ..patch import Patch
from ..pieces import GUMS, LINING, OWN_PAINT, TEETH, TONGUE, NewPiece, pouch
from ..rims import BEVEL, CutRim
from ..surface import Surface

# These lengths are in mouth widths.
_TEETH_COVER, _LINING_COVER = 0.1, 0.05  # The teeth and the lining stay this far under the skin.
_HUMAN_ARCH = 0.3  # On a person, the middle of the lips is this far in front of their corners.
# Each ring behind a lip has a depth, a gap and a rise. The slit slants, so that no teeth show through it.
_LIP = np.array([(BEVEL, 0.0005, 0.004), (0.045, 0.002, 0.012), (0.09, 0.05, 0)])
# Each ring of the lining has a half width, a depth, an extra depth at its sides, and a height above and below.
_LINING = np.array([
    (0.55, 0.10, 0.40, 0.22, 0.20), (0.66, 0.22, 0.48, 0.36, 0.33), (0.70, 0.55, 0.32, 0.40, 0.44),
    (0.66, 1.00, 0.12, 0.40, 0.46), (0.45, 1.30, 0.02, 0.28, 0.38), (0.18, 1.42, 0.00, 0.10, 0.16),
])  # fmt: skip
# Each ring inherits this fraction of the lips' skin weights and keys.
_HELD = np.array([1, 1, 1, 0.6, 0.3, 0, 0, 0, 0])
# Each ring of the lining follows the lips' height, and their depth, by these fractions.
_AT_LIP_HEIGHT, _AT_LIP_DEPTH = (1, 0.6, 0.3, 0, 0, 0), (1, 0.7, 0.3, 0, 0, 0)
_ARCH = 0.4  # A ring's height is a parabola between the corners, raised to this power.
_SMOOTHING_PARTS = 60  # The rim is smoothed over its length divided by this.
_THROAT = np.array([0, 0, -0.6])
_SMALLEST_MOUTH = 0.5  # In face sizes. Lips that are drawn smaller than this do not make the jaw smaller.
_TALLEST_MOUTH = 0.7  # In face sizes. A mouth that is wider than this does not get taller.
_VIEWS = [(0, 0), (65, 0), (-65, 0), (0, -70), (0, 50)]  # These are in degrees of yaw and pitch.
_PIXELS = 95
_GAP_PIXELS = 3  # Gaps of up to this many pixels in a depth map are closed.
_VIEW = 1.4  # This is half of a picture's side, in units of the cavity's largest scale.
_WALL_EDGE = 0.08  # The head inside a muzzle is split into edges of this many of its widths.
_FLOOR_DROP = 0.05  # Skin this many half pictures below the centre is also seen from inside the head.

# These control the fit of the teeth.
_TEETH_SAMPLES = 140
# Teeth are this many times a modelled lining's size, and at least this fraction of their own.
_OVERFILL, _LEAST_SCALE = 1.15, 0.5
_TRIAL_WIDTHS, _TRIAL_HEIGHTS = (1, 0.88, 0.76, 0.64, 0.5), (1, 0.85, 0.7, 0.5)  # These are fractions of the full size.
_TRIAL_SETBACKS = np.arange(-1, 9) * 0.04  # These are in mouth heights.
_TRIAL_SLOPES = 0, 0.5, 1  # These are fractions of the lips' own slope along a muzzle.
_BARE_COST, _SETBACK_COST = 20, 3  # These are costs per mouth height. Shrinking to nothing along an axis costs 1.

# These control how exposed points are pulled under the skin.
_THROAT_LIFT = 0.12  # They aim this many mouth heights above the throat, to clear a receding chin.
_TUCK_ROUNDS, _TUCK_STEP = 16, 0.2  # Each round goes at most this fraction of the way to the throat.

# The donor's parts are reshaped, in widths of its mouth.
_TEETH_SCALE, _TEETH_DROP = (0.9, 1, 1), 0.015
_TEETH_SLOPE, _TEETH_PIVOT = 0.14, 0.16  # The teeth are tilted about a line this far behind the lips.
_TONGUE_SCALE, _TONGUE_DROP = (0.76, 0.55, 0.66), 0.05


@dataclass(frozen=True, eq=False)
class Donor:
    """Teeth and a tongue, in mouth widths from the middle of the lips. The axes are left, up and forward.

    parts: for each role, the (n, 3) points, the (m, 3) triangles, and the (m,) mask of those that are gum.
    """

    parts: dict[Role, tuple[Floats, Ints, Bools]]

    @property
    def teeth(self) -> Floats:
        return np.vstack([self.parts[role][0] for role in (Role.UPPER_TEETH, Role.LOWER_TEETH)])


class Flesh:
    """Tells how deep points lie in a head, from depth maps taken round the mouth, so it needs no closed surface."""

    def __init__(self, points: Floats, triangles: Ints, centre: Floats, reach: float) -> None:
        front = Camera(centre, np.eye(3), reach, _PIXELS)
        views = [DepthMap.of(front.orbited(*angles), points, triangles) for angles in _VIEWS]
        self._views = [replace(view, nearness=ndimage.grey_closing(view.nearness, _GAP_PIXELS)) for view in views]
        # A chest can hide the underside of a chin from every side, so that is also looked at from inside the head.
        below = triangles[mesh.within(points[:, UP] < centre[UP] - _FLOOR_DROP * reach, triangles)]
        self._floor = DepthMap.of(front.orbited(0, 90), points, below)
        seen = np.vstack([view.surface_points() for view in (*views, self._floor)])
        self._tree = cKDTree(seen, balanced_tree=False, compact_nodes=False)

    def bareness(self, points: Floats, cover: Floats | float) -> Floats:
        """Return how much deeper each of (k, 3) points would have to lie to be `cover` under the skin."""
        is_hidden = self._floor.heights(points) > 0
        for view in self._views:
            is_hidden &= view.heights(points) < 0
        distance = np.minimum(self._tree.query(points, distance_upper_bound=np.max(cover))[0], cover)
        return np.where(is_hidden, cover - distance, cover + distance)


@dataclass(frozen=True, eq=False)
class Cavity:
    """Places a donor's mouth in this head: its points are multiplied by the (3,) `scale`, and moved to `origin`.

    In a snout that droops, they also rise by `slope` for each unit of depth.
    """

    flesh: Flesh
    origin: Floats
    scale: Floats
    slope: float

    @classmethod
    def behind(cls, line: Floats, points: Floats, triangles: Ints, donor: Donor, room: Floats | None = None) -> Cavity:
        """Fit the largest and most forward cavity that the skin covers, behind the (k, 3) `line` of the lips.

        `room` holds the points of a lining that the head already has.
        """
        line = resample(line, 21)
        width = max(float(np.ptp(line[:, LEFT])), _SMALLEST_MOUTH)
        origin = np.array([line[[0, -1], LEFT].mean(), line[5:16, UP].mean(), line[7:14, FORWARD].mean()])
        height = min(width, _TALLEST_MOUTH)
        arch = origin - line[[0, -1]].mean(axis=0)
        muzzle = max(arch[FORWARD] - _HUMAN_ARCH * height, 0)
        slope = max(-arch[UP] / arch[FORWARD], 0) if muzzle else 0.0
        scale = np.array([width, height, height + muzzle])
        flesh = Flesh(points, triangles, origin + _THROAT * scale, _VIEW * scale.max())
        teeth = donor.teeth[evenly(np.arange(len(donor.teeth)), _TEETH_SAMPLES)]
        if room is not None:
            scale = np.clip(_OVERFILL * np.ptp(room, axis=0) / np.ptp(teeth, axis=0), _LEAST_SCALE * scale, scale)

        slopes = np.unique(np.multiply(_TRIAL_SLOPES, slope))
        trials = np.array(list(product(_TRIAL_WIDTHS, _TRIAL_HEIGHTS, _TRIAL_SETBACKS, slopes)))
        scales = scale * np.c_[trials[:, :2], np.sqrt(trials[:, 0])]
        origins = origin + height * trials[:, 2:3] * np.c_[0 * trials[:, 3], trials[:, 3], -np.ones(len(trials))]
        cavities = [cls(flesh, *each) for each in zip(origins, scales, trials[:, 3], strict=True)]
        bare = flesh.bareness(np.concatenate([each.placed(teeth) for each in cavities]), _TEETH_COVER * height)
        bare = bare.reshape(len(trials), -1).max(axis=1) / height
        costs = _BARE_COST * bare + _SETBACK_COST * np.abs(trials[:, 2]) + (1 - trials[:, :2]).sum(axis=1)
        return cavities[int(costs.argmin())]

    def placed(self, points: Floats) -> Floats:
        scaled = points * self.scale
        return np.asarray(scaled - self.slope * scaled[..., FORWARD, None] * np.eye(3)[UP] + self.origin)

    def tucked(self, points: Floats, cover: Floats | float) -> Floats:
        """Return the (k, 3) points, moved towards the throat until they lie `cover` mouth heights under the skin."""
        throat, points = self.placed(_THROAT + (0, _THROAT_LIFT, 0)), points.copy()
        for _ in range(_TUCK_ROUNDS):
            bare = self.flesh.bareness(points, cover * self.scale[UP])
            points += unit(throat - points) * np.minimum(bare, _TUCK_STEP * length(throat - points))[:, None]
        return points


class Muzzle:
    """A muzzle that is a piece of its own. The head inside it is never seen, until it walls off the open mouth.

    `walls` is a mask of the head's triangles that are in it or beside it. It is empty on any other face.
    """

    def __init__(self, surface: Surface) -> None:
        is_muzzle = surface.island == surface.under[MOUTH_OUTLINE]
        self.walls = self._is_head = surface.is_skin & ~is_muzzle
        if self._is_head.any():
            muzzle = surface.points[np.unique(surface.welded[is_muzzle])]
            front = Camera(muzzle.mean(axis=0), np.eye(3), float(np.ptp(muzzle, axis=0).max()), _PIXELS)
            self._views = [DepthMap.of(front.orbited(*at), surface.points, surface.welded[is_muzzle]) for at in _VIEWS]
            self._back, self._edge = muzzle[:, FORWARD].min(), _WALL_EDGE * np.ptp(muzzle[:, LEFT])
            near = mesh.touching(self._holds(surface.points), surface.welded) & self._is_head
            near = mesh.touching(mask_of(surface.welded[near], len(surface.points)), surface.welded)
            self.walls = near & self._is_head

    def remove_walls(self, patch: Patch, lids: Ints) -> None:
        """Remove the head inside the muzzle, except at the points `lids`. Coarse triangles are split first."""
        if self.walls.any():
            patch.refine(self._edge, lambda places: np.where(self._holds(places, self._edge), self._edge, np.inf))
            is_inside = self._holds(patch.points) & ~mask_of(lids, len(patch.points))
            patch.remove(self._is_head[patch.parents] & mesh.within(is_inside, patch.welded))

    def _holds(self, points: Floats, cover: float = 0) -> Bools:
        flat = points.reshape(-1, 3)
        is_hidden = np.all([view.heights(flat) < -cover for view in self._views], axis=0)
        return np.asarray(is_hidden & (flat[:, FORWARD] > self._back)).reshape(points.shape[:-1])


def lining(patch: Patch, rim: CutRim, cavity: Cavity, inward: Floats, up: Floats) -> NewPiece:
    """Return the mouth's lining. The (ring, 3) `inward` vectors point into the lips, and the (3,) `up` parts them."""
    along = rim.along(patch.points)
    across, is_upper = 1 - 2 * np.abs(1 - along), along < 1
    rise = np.where(is_upper, 1, -1) * np.maximum(1 - across**2, 0) ** _ARCH
    # A rim wiggles from vertex to vertex, and rings that copied it would cross each other.
    edge = patch.points[rim.ring]
    even = ndimage.gaussian_filter1d(edge, len(edge) / _SMOOTHING_PARTS, axis=0, mode="wrap")
    lips = [
        start + cavity.scale[UP] * (depth * inward + np.outer(apart * rise + lift * np.abs(rise), up))
        for start, (depth, apart, lift) in zip((edge, even, even), _LIP, strict=True)
    ]
    lips[-1] = cavity.tucked(lips[-1], _LINING_COVER / 2 * np.abs(rise))
    half, middle, sides, above, below = _LINING.T[..., None]
    rings = np.stack([half * across, np.where(is_upper, above, below) * rise, -middle - sides * across**2], axis=-1)
    rings = cavity.placed(rings)
    # The lining leaves the lips at their own height and depth, which need not be the donor's.
    misfit, above_cavity = lips[-1] - rings[0], (even - cavity.origin) @ (0, 1, cavity.slope)
    rings[..., UP] += np.outer(_AT_LIP_HEIGHT, above_cavity)
    rings[..., FORWARD] += np.outer(_AT_LIP_DEPTH, np.minimum(misfit[:, FORWARD], 0))
    cover = np.tile(_LINING_COVER * (1 + across**2), len(rings))  # A smile thins the cheeks.
    rings = cavity.tucked(rings.reshape(-1, 3), cover).reshape(rings.shape)
    # An open jaw stretches the lips' bands across the corners, where anything but darkness would show as a wedge.
    materials = np.r_[OWN_PAINT, np.full(len(rings) + 2, LINING)]
    return pouch(patch, rim.ring, np.concatenate([lips, rings]), _HELD, materials)


def mouthparts(cavity: Cavity, donor: Donor, roles: list[Role]) -> Iterator[NewPiece]:
    for role in roles:
        points, triangles, is_gum = donor.parts[role]
        if role is Role.TONGUE:
            points, materials = cavity.tucked(cavity.placed(points), _TEETH_COVER), np.full(len(triangles), TONGUE)
        else:
            points, materials = cavity.tucked(cavity.placed(points), _LINING_COVER), np.where(is_gum, GUMS, TEETH)
        yield NewPiece(role, points, triangles, materials)


def donor_of(points: Floats, triangles: Ints, roles: dict[Role, Bools], is_gum: Bools, lip: Ints) -> Donor:
    """Build a donor from an upright head in face space, (n,) masks of its roles and gums, and a lip's vertices."""
    line = resample(points[lip], 3)
    points = (points - line[1]) / length(line[2] - line[0])
    parts = {}
    for role, chosen in roles.items():
        vertices, own = mesh.submesh(triangles, chosen)
        reshape = _tongue if role is Role.TONGUE else _teeth
        parts[role] = reshape(points[vertices]), own, np.asarray(is_gum[vertices][own].any(axis=1))
    return Donor(parts)


def _teeth(points: Floats) -> Floats:
    """Make the teeth narrower, lower and level. Otherwise back teeth show like fangs where the lips' corners droop."""
    rise = _TEETH_SLOPE * (points[:, FORWARD] + _TEETH_PIVOT) - _TEETH_DROP
    return np.asarray(points * _TEETH_SCALE + np.outer(rise, (0, 1, 0)))


def _tongue(points: Floats) -> Floats:
    """Shrink the tongue towards its tip, since the donor's fills its mouth and has a root far down the throat."""
    tip = points[points[:, FORWARD].argmax()] * (0, 1, 1)
    return np.asarray(tip + (points - tip) * _TONGUE_SCALE - (0, _TONGUE_DROP, 0))
