"""Gives each vertex of a head a role, which decides how it moves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ...geometry import mesh
from ...geometry.vectors import mask_of
from ...model.arrays import Bools, Ints
from ...model.names import Role
from ..frame import UP
from ..head import Head
from .copies import copy_rows, find_copies
from .fused import find_fused
from .islands import Islands
from .joined_eyes import joined_eye
from .lip_pieces import beak_halves
from .placing import place_islands
from .teeth import Mouthparts, sort_mouthparts

_SNAPPED = 1e-4  # in face sizes: a vertex this near to one of the skin was snapped to it
ROLES = list(Role)
MOUTH_ROLES = (Role.UPPER_TEETH, Role.LOWER_TEETH, Role.MOUTH, Role.TONGUE)


@dataclass(frozen=True, eq=False)
class Parts:
    """The role of each of a head's vertices."""

    codes: Ints  # (n,) indices into ROLES
    eye_of: Ints  # (n,) for an eyeball or a lash, the index of its eye in `Skin.eyes`; else -1
    mouth: Mouthparts
    copies: Ints  # the vertices of levels of detail and outline shells. Their role is skin, but `Skin` lacks them
    rigid: Ints  # the vertices of followers that do not bend, such as a ring or a cigar
    protruding: Bools  # (n,) tusks and buck teeth, which the lips are not meant to cover
    in_doubt: Ints  # the vertices whose role won by a narrow margin
    tied: Ints  # vertices whose motion is a fixed mix of others': copies, roots of hair, and rigid studs
    ties: sparse.csr_matrix  # (tied, n): gives the motion of the `tied` from that of all vertices

    def having(self, *roles: Role) -> Bools:
        return np.asarray(mask_of(np.array([ROLES.index(role) for role in roles]), len(ROLES))[self.codes])

    def of_eye(self, number: int, role: Role) -> Ints:
        return np.flatnonzero((self.eye_of == number) & self.having(role))

    @property
    def on_skin(self) -> Ints:
        """The vertices of brows, beards and whatever else follows the skin, but not those of lashes."""
        return self.of_eye(-1, Role.FOLLOWER)


def classify(head: Head) -> Parts:
    """Return the roles. The artist's `part_<role>` marks override what is found."""
    count = len(head.points)
    given = np.full(count, -1)
    for code, role in enumerate(ROLES):
        given[head.marks.get(role.mark, [])] = code
    codes, eye_of = np.full(count, ROLES.index(Role.SKIN)), np.full(count, -1)
    (rigid, protruding), copies = np.zeros((2, count), bool), np.zeros(0, int)
    fused, in_doubt = find_fused(head)
    codes[fused] = ROLES.index(Role.STILL)

    islands = Islands(head, np.flatnonzero(~mask_of(head.skin.vertices, count)))
    if len(islands.vertices) and len(copies := islands.vertices_of(find_copies(head, islands))):
        islands, copies = Islands(head, np.setdiff1d(islands.vertices, copies)), copies[given[copies] < 0]
    if len(islands.vertices):
        places = place_islands(head, islands)
        found = {Role.EYEBALL: places.eyeball, Role.MOUTH: places.in_mouth, Role.FOLLOWER: places.follows}
        roles = np.select(list(found.values()), [ROLES.index(role) for role in found], ROLES.index(Role.STILL))
        codes[islands.vertices], eye_of[islands.vertices] = roles[islands.number], places.eye[islands.number]
        rigid[islands.vertices_of(places.rigid)] = protruding[islands.vertices_of(places.protruding)] = True
        rigid[rigid] = ~beak_halves(head.skin.mouth, head.points[rigid], head.island[rigid])  # A beak must turn too.
        in_doubt = np.r_[in_doubt, islands.vertices_of(places.in_doubt)]
    codes = np.where(given < 0, codes, given)

    _assign_eyeballs(head, given, codes, eye_of)
    in_mouth = np.isin(codes, [ROLES.index(role) for role in MOUTH_ROLES])
    mouth = sort_mouthparts(head, in_mouth, {role: given == ROLES.index(role) for role in MOUTH_ROLES})
    for role, vertices in mouth.roles.items():
        codes[vertices] = ROLES.index(role)
    codes = np.where(given < 0, codes, given)

    studs = np.flatnonzero(rigid & (codes == ROLES.index(Role.FOLLOWER)))
    is_loose = np.isin(codes, [ROLES.index(Role.FOLLOWER), ROLES.index(Role.STILL)]) & (given < 0) & ~rigid
    is_loose[fused] = False
    roots, under = _roots(head, np.flatnonzero(is_loose))
    # A still piece in another object gets no keys, so the skin above the jaw is held where the two meet.
    is_own = head.hints.objects[roots] == head.hints.objects[under]
    is_still = codes[roots] == ROLES.index(Role.STILL)
    codes[under[~is_own & is_still & (given[under] < 0) & (head.points[under, UP] > 0)]] = ROLES.index(Role.STILL)
    tied, ties = np.r_[studs, roots[is_own], copies], _ties(head, codes, studs, under[is_own], copies)
    # No doubt is reported for a piece, or for the outer skin, once the artist has given any of it a role.
    is_given = (given >= 0) & ~mask_of(head.skin.vertices[head.skin.inside], count)
    in_doubt = in_doubt[~np.isin(head.island[in_doubt], head.island[is_given])]
    return Parts(codes, eye_of, mouth, copies, studs, protruding, in_doubt, tied, ties)


def _assign_eyeballs(head: Head, given: Ints, codes: Ints, eye_of: Ints) -> None:
    """Give each eyeball to its nearest eye, in place. An eye with no loose ball takes one joined to the skin."""
    centres = cKDTree([eye.centre for eye in head.skin.eyes.values()])
    is_eyeball = codes == ROLES.index(Role.EYEBALL)
    eye_of[is_eyeball] = centres.query(head.points[is_eyeball])[1]
    for number, side in enumerate(head.skin.eyes):
        if number not in eye_of[is_eyeball]:
            joined = joined_eye(head, side)
            joined = joined[given[joined] < 0]
            codes[joined], eye_of[joined] = ROLES.index(Role.EYEBALL), number


def _ties(head: Head, codes: Ints, studs: Ints, under_roots: Ints, copies: Ints) -> sparse.csr_matrix:
    """Return `Parts.ties`. A stud follows its island's mean, a root the skin under it, and a copy its original."""
    count = len(head.points)
    same_island = sparse.csr_matrix((np.ones(len(studs), np.float32), (head.island[studs], studs)), (count, count))
    rows = [
        mesh.row_normalised(same_island)[head.island[studs]],
        mesh.weighted_rows(under_roots[:, None], np.ones((len(under_roots), 1)), count),
    ]
    return sparse.vstack([*rows, copy_rows(head, copies, codes)] if len(copies) else rows, "csr", np.float32)


def _roots(head: Head, vertices: Ints) -> tuple[Ints, Ints]:
    """Return the `vertices` that are snapped to the skin, and the skin's vertices there."""
    apart, nearest = head.skin.nearest_outer(head.points[vertices], 2, _SNAPPED)
    under = head.skin.vertices[nearest[:, 0]]
    # Where lips or lids touch, two vertices are equally near, and neither is taken.
    is_root = np.isfinite(apart[:, 0]) & np.isinf(apart[:, 1])
    return vertices[is_root], under[is_root]
