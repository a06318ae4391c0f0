"""What each island of a head is, by its shape and place alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.curves import resample
from ..geometry.vectors import dot, length, mask_of, unit
from ..model.arrays import Bools, Ints
from ..model.names import Role
from .frame import FORWARD, LEFT, UP
from .head import Head
from .islands import Islands
from .openings import Opening
from .teeth import Mouthparts, sort_mouthparts

ROLES = list(Role)
MOUTH_ROLES = (Role.UPPER_TEETH, Role.LOWER_TEETH, Role.MOUTH, Role.TONGUE)


@dataclass(frozen=True, eq=False)
class Parts:
    """The role of each of a head's vertices."""

    codes: Ints  # index into ROLES
    eye_of: Ints  # for an eyeball or a lash, the position of its eye among the skin's eyes; else -1
    mouth: Mouthparts

    def having(self, *roles: Role) -> Bools:
        return np.asarray(mask_of(np.array([ROLES.index(role) for role in roles]), len(ROLES))[self.codes])

    def of_eye(self, number: int, role: Role) -> Ints:
        return np.flatnonzero((self.eye_of == number) & self.having(role))

    @property
    def on_skin(self) -> Ints:
        """Brows, beards and whatever else follows the skin but not a lid's edge."""
        return self.of_eye(-1, Role.FOLLOWER)


def classify(head: Head) -> Parts:
    """The artist's own corrections, the marks `part_<role>`, override what is found."""
    count = len(head.points)
    codes = np.full(count, ROLES.index(Role.SKIN))
    eye_of = np.full(count, -1)
    islands = Islands(head, np.flatnonzero(~mask_of(head.skin.vertices, count)))
    if len(islands.vertices):
        roles, eyes = _by_geometry(head, islands)
        codes[islands.vertices], eye_of[islands.vertices] = roles[islands.number], eyes[islands.number]

    given = np.full(count, -1)
    for code, role in enumerate(ROLES):
        given[head.marks.get(role.mark, [])] = code
    codes = np.where(given < 0, codes, given)
    is_eyeball = codes == ROLES.index(Role.EYEBALL)
    centres = [eye.centre for eye in head.skin.eyes.values()]
    eye_of[is_eyeball] = cKDTree(centres).query(head.points[is_eyeball])[1]

    in_mouth = np.isin(codes, [ROLES.index(role) for role in MOUTH_ROLES])
    mouth = sort_mouthparts(head, in_mouth, {role: given == ROLES.index(role) for role in MOUTH_ROLES})
    for role, vertices in mouth.roles.items():
        codes[vertices] = ROLES.index(role)
    return Parts(codes, eye_of, mouth)


def _by_geometry(head: Head, islands: Islands) -> tuple[Ints, Ints]:
    """Per island, its role and its eye. All that is in the mouth is `Role.MOUTH` so far."""
    skin, points = head.skin, islands.samples
    distance, nearest = skin.nearest_outer(points)
    low, high = islands.bounds(points)
    eye_top = max(eye.points[:, UP].max() for eye in skin.eyes.values())
    eye_depth = min(eye.centre[FORWARD] for eye in skin.eyes.values())
    on_face = (high[:, UP] < eye_top + 0.75) & (low[:, FORWARD] > eye_depth - 1.35) & (high[:, UP] > -1.1)
    rooted = islands.bounds(distance)[0] < 0.15
    roles = np.where(on_face & rooted, ROLES.index(Role.FOLLOWER), ROLES.index(Role.STILL))

    throat = np.array([0, 0, -0.6])
    under_skin = islands.mean(length(points - throat) < length(skin.points[nearest] - throat)) > 0.6
    middle = (low + high) / 2
    in_mouth = (np.abs(middle[:, LEFT]) < skin.mouth.width / 2 + 0.3) & (np.abs(middle[:, UP]) < 0.55)
    in_mouth &= (middle[:, FORWARD] > -1.5) & (high[:, UP] < eye_top) & (low[:, UP] > -1.5)
    # A tusk or a buck tooth is mostly in the open, but comes from behind the lips.
    lips = resample(skin.mouth.lines[0], 33)
    lip_distance, lip = cKDTree(lips).query(points)
    behind_lips = (lip_distance < 0.2) & (length(points - throat) < length(lips[lip] - throat) - 0.04)
    behind_lips &= np.abs(points[:, UP] - lips[lip, UP]) < 0.1
    roles[in_mouth & (under_skin | (islands.mean(behind_lips) > 0.1))] = ROLES.index(Role.MOUTH)

    eyes = np.full(len(roles), -1)
    for number, eye in enumerate(skin.eyes.values()):
        eyeball, lash = _around_eye(eye, islands)
        roles[lash], roles[eyeball] = ROLES.index(Role.FOLLOWER), ROLES.index(Role.EYEBALL)
        eyes[eyeball | lash] = number
    return roles, eyes


def _around_eye(eye: Opening, islands: Islands) -> tuple[Bools, Bools]:
    """Which islands are this eye's ball, and which are lashes or tear lines on its lids."""
    rim = np.vstack([resample(line, 33) for line in eye.lines])
    rim, points = ((found - eye.centre) @ eye.axes.T / eye.width for found in (rim, islands.samples))
    distance, nearest = cKDTree(rim).query(points, distance_upper_bound=4)
    distance, nearest = np.minimum(distance, 4), np.minimum(nearest, len(rim) - 1)
    low, high = islands.bounds(points)
    middle, extent = (low + high) / 2, high - low
    off_centre = np.hypot(middle[:, LEFT] / 0.5, middle[:, UP] / max(eye.height / eye.width / 2, 0.3))
    close = (extent.max(axis=1) < 4) & (middle[:, FORWARD] > -2) & (middle[:, FORWARD] < 0.7)

    hugs_rim = (islands.mean(distance < 0.1) > 0.7) & (extent[:, LEFT] > 0.7)
    outward = unit(rim - (0, 0, rim[:, FORWARD].min() - 0.35))[nearest]
    in_front = islands.mean(dot(points - rim[nearest], outward) > -0.02) > 0.55
    cornea = (off_centre < 0.35) & (extent[:, UP] > 0.6 * extent[:, LEFT]) & (extent[:, LEFT] > 0.1)
    cornea &= islands.mean(np.hypot(points[:, LEFT], points[:, UP]) < 0.3) > 0.2
    # A highlight floats on the eye, clear of the lids.
    afloat = (islands.bounds(distance)[0] > 0.1) & (off_centre < 0.8) & (extent[:, LEFT] < 0.8)
    large = extent[:, :FORWARD].min(axis=1) > 0.7
    eyeball = close & (off_centre < np.where(large, 1.5, 0.9)) & ~hugs_rim & (~in_front | cornea | afloat)
    lash = close & ~eyeball & (islands.mean(distance < 0.12) > 0.2) & (islands.mean(distance) < 0.5)
    return eyeball, lash
