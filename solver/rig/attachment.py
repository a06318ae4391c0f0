"""Gives loose meshes, such as a beard or another level of detail, the motion of the skin under them. Needs no marks.

Each loose vertex i is matched to its closest point on the skin, whose motion is t_i. Its own motion u minimises

    sum over edges |u_i - u_j|^2  +  sum over vertices  degree_i (h_i / d_i)^2 |u_i - t_i|^2

where d_i is its distance from the skin and h_i the length of its edges. So the skin's motion is blurred over about the
distance from it: roots follow exactly, and tips follow their roots. A match on the wrong lip is dropped first.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.closest import closest_points
from ..geometry.factor import factorised
from ..geometry.fields import times
from ..geometry.rigid import Rigid
from ..geometry.vectors import dot, length, mask_of, smoothstep
from ..geometry.welding import weld
from ..model.arrays import Bools, Floats, Ints
from ..model.face import Face
from ..model.names import Role
from ..model.naming import named
from ..model.result import Motion
from ..model.vocabulary import Term

# These are in edge lengths of the loose mesh.
_ON_SKIN = 0.5  # A vertex this near to the skin takes its motion with no blurring.
_NEAREST = 0.1  # No vertex counts as nearer than this.
_TOUCHING = 2.0  # The two ends of an edge are matched to touching skin if their matches are this near to each other.
# An edge spans an opening if its matches part by more than twice the skin's own strain there, plus this strain.
_TEAR = 0.5
_HUGGING = 0.9  # A closed piece is soft if this fraction of its vertices is on the skin.
# A piece follows fully up to the first distance from the skin, and not beyond the second. They are in key spans.
_REACH = 0.3, 0.6
# A hard piece moves if the skin under it moves as one: by the fraction of that motion which is not rigid.
_AS_ONE = 0.75, 0.45
_STILL = 1e-4  # A smaller motion than this, in key spans, is left out.
_KEYS_AT_ONCE = 16
_PROBES = 4  # This many random mixes of all keys show where the skin parts.


def attached_motions(face: Face, skin: Bools, loose: Bools, keys: Mapping[str, Motion]) -> dict[str, Motion]:
    """Return what each of the `keys`, which move the (n,) `skin` of a face, does to its (n,) `loose` vertices."""
    moving = {name: key for name, key in keys.items() if key.offsets.any()}
    loose = loose & ~mask_of(face.marks.get(Role.STILL.mark, np.zeros(0, int)), len(loose))
    if not moving or not loose.any():
        return dict.fromkeys(keys, Motion.sum(()))
    span = float(np.median([_span(face.vertices, key) for key in moving.values()]))
    attachment, names = _Attachment(face, skin, loose, moving, span), list(moving)
    motions = dict.fromkeys(keys, Motion.sum(()))
    for start in range(0, len(names), _KEYS_AT_ONCE):
        batch = names[start : start + _KEYS_AT_ONCE]
        motions |= zip(batch, attachment.motions([moving[name] for name in batch]), strict=True)
    return motions


def _span(points: Floats, key: Motion) -> float:
    """Return the size of the region that a key clearly moves, which gives a scale without any marks."""
    squares = dot(key.offsets, key.offsets)
    region = points.take(key.vertices[squares >= 0.01 * squares.max()], axis=0)
    return float(length(np.ptp(region, axis=0)) + np.sqrt(squares.max()))


class _Attachment:
    """The matches of the loose vertices, with seams welded, and the factorised system that blurs them."""

    def __init__(self, face: Face, skin: Bools, loose: Bools, keys: Mapping[str, Motion], span: float) -> None:
        self._vertices, triangles = mesh.submesh(face.triangles, loose)
        self._points, triangles, self._welded = weld(face.vertices[self._vertices], triangles)
        self._count, self._least_motion, count = len(face.vertices), _STILL * span, len(self._points)
        under = face.triangles[mesh.within(skin, face.triangles)]
        found, weights, distances = closest_points(face.vertices, under, self._points)
        self._used, corners = np.unique(under[found], return_inverse=True)
        self._row_of = np.full(self._count, -1)
        self._row_of[self._used] = np.arange(len(self._used))
        self._matches = mesh.weighted_rows(corners.reshape(-1, 3), weights, len(self._used))

        uses = mesh.edge_uses(triangles, count)
        spans, degrees, island = mesh.edge_lengths(self._points, uses), np.diff(uses.indptr), mesh.islands(uses)
        sizes = np.asarray(spans.sum(axis=1)).ravel() / np.maximum(degrees, 1)
        apart = np.maximum(distances / (sizes + 1e-30), _NEAREST)
        self._closeness = np.maximum(apart**-2.0, 1e-9)
        mixes = np.random.default_rng(0).choice((-1, 1), (len(keys), _PROBES)) / np.sqrt(_PROBES)
        probes = np.zeros((len(self._used), 3, _PROBES), np.float32)
        for key, mix in zip(keys.values(), mixes, strict=True):
            rows, offsets = self._on_used(key)
            probes[rows] += offsets[..., None] * mix
        is_right = self._right_matches(spans, island, face.vertices[self._used], probes.reshape(len(probes), -1))
        self._closeness[~is_right] = 1e-9

        self._free = (degrees > 0) & ~(is_right & (apart < _ON_SKIN))
        links = sparse.csr_matrix((np.ones(uses.nnz), uses.indices, uses.indptr), uses.shape)
        pull = degrees * self._closeness
        system = (sparse.diags(degrees + pull) - links).tocsr()[self._free][:, self._free]
        self._solve = factorised(system) if self._free.any() else None
        self._load = (links @ sparse.diags(1.0 * ~self._free) + sparse.diags(pull)).tocsr()[self._free]

        nearest = np.full(island.max() + 1, np.inf)
        np.minimum.at(nearest, island, distances)
        protected = 0 if face.protect is None else face.protect[self._vertices]
        self._extent = smoothstep(*_REACH[::-1], nearest / span)[island][self._welded] * (1 - protected)
        self._bodies = self._hard_bodies(face, island, mesh.border_vertices(uses), apart < _ON_SKIN)

    def _on_used(self, key: Motion) -> tuple[Ints, Floats]:
        """Return the rows of the matched skin vertices that a key moves, and their (k, 3) offsets."""
        rows = self._row_of.take(key.vertices)
        return rows[rows >= 0], key.offsets.compress(rows >= 0, axis=0)

    def _right_matches(self, spans: sparse.csr_matrix, island: Ints, skin: Floats, probes: Floats) -> Bools:
        """Return which vertices are matched on their own side of an opening, given the skin's (k, 3) points and motion.

        An edge is torn if its ends are matched to skin that touches at rest but parts under the keys. Of the regions
        between torn edges, each island keeps the one that is closest to the skin.
        """
        corners = self._matches.indices.reshape(-1, 3)
        strain = np.max(
            [length(probes[a] - probes[b]) / (length(skin[a] - skin[b]) + 1e-30) for a, b in _sides(corners)], axis=0
        )
        feet, moved = self._matches @ skin, self._matches @ probes
        edges = sparse.triu(spans, format="coo")
        one, other, sizes = edges.row, edges.col, edges.data
        parting = length(moved.take(one, axis=0) - moved.take(other, axis=0))
        is_torn = parting > (2 * np.maximum(strain[one], strain[other]) + _TEAR) * sizes
        is_torn &= length(feet.take(one, axis=0) - feet.take(other, axis=0)) < _TOUCHING * sizes
        region = mesh.components(one[~is_torn], other[~is_torn], len(island))
        closeness = np.bincount(region, self._closeness)[region]
        closest = np.zeros(island.max() + 1, int)
        order = np.argsort(closeness, kind="stable")
        closest[island[order]] = region[order]
        is_right = region == closest[island]
        # A mask or a level of detail is one region that goes round the lips, so both ends of its torn edges are let go.
        within = is_torn & is_right[one] & is_right[other]
        return np.asarray(is_right & ~mask_of(np.r_[one[within], other[within]], len(island)))

    def _hard_bodies(self, face: Face, island: Ints, on_border: Bools, on_skin: Bools) -> list[Ints]:
        """Return the welded vertices of each rigid body: an object that is named as one, or a solid on the skin."""

        def by_island(values: Floats | Bools) -> Bools:
            return np.asarray(np.bincount(island[self._welded], values[self._vertices], island.max() + 1) > 0)

        def marked(*roles: Role) -> Bools:
            vertices = [face.marks[role.mark] for role in roles if role.mark in face.marks]
            return by_island(mask_of(np.concatenate([np.zeros(0, int), *vertices]), self._count))

        is_named, is_worn = (by_island(named(face, term, by_bones=False)) for term in (Term.HARD, Term.WORN))
        is_soft = by_island(named(face, Term.LASH_OR_BROW, by_bones=False)) | is_worn
        is_solid = (np.bincount(island, on_border) == 0) & (
            np.bincount(island, on_skin) < _HUGGING * np.bincount(island)
        )
        is_hard = (is_named | (is_solid & ~is_soft)) & ~marked(Role.FOLLOWER)
        is_hard |= marked(Role.EYEBALL, Role.UPPER_TEETH, Role.LOWER_TEETH)
        # The frame and the lenses of a pair of glasses are one body, while two rings in one object are not.
        body = np.where(is_named & is_worn, -1, np.arange(len(is_hard)))[island]
        members = np.flatnonzero(is_hard[island])
        members = members[np.argsort(body[members], kind="stable")]
        return np.split(members, np.flatnonzero(np.diff(body[members])) + 1) if len(members) else []

    def motions(self, keys: list[Motion]) -> Iterator[Motion]:
        on_skin = np.zeros((len(self._used), 3, len(keys)), np.float32)
        for number, key in enumerate(keys):
            rows, offsets = self._on_used(key)
            on_skin[rows, :, number] = offsets
        field = times(self._matches, on_skin)
        hard = [self._rigidly(body, field[body]) for body in self._bodies]
        if self._solve:
            load = self._load @ field.reshape(len(field), -1)
            field[self._free] = self._solve(load).reshape(-1, 3, len(keys))
        for body, offsets in zip(self._bodies, hard, strict=True):
            field[body] = offsets
        is_moved = np.einsum("ijk,ijk->ki", field, field) > self._least_motion**2
        for number in range(len(keys)):
            rows = np.flatnonzero(is_moved[number].take(self._welded) & (self._extent > 0))
            offsets = field[self._welded[rows], :, number] * self._extent[rows, None]
            yield Motion(self._vertices[rows], offsets.astype(np.float32))

    def _rigidly(self, body: Ints, matched: Floats) -> Floats:
        """Return the (k, 3, keys) rigid motion of a body whose matches move so. It stays if they do not move as one."""
        points, weights, field = self._points[body].astype(float), self._closeness[body] ** 2, np.zeros_like(matched)
        for key in np.flatnonzero(matched.any(axis=(0, 1))):
            offsets = matched[..., key].astype(float)
            fitted = Rigid.fit(points, offsets, weights).offsets(points)
            left = weights @ dot(offsets - fitted, offsets - fitted) / (weights @ dot(offsets, offsets) + 1e-300)
            field[..., key] = fitted * smoothstep(*_AS_ONE, np.sqrt(left))
        return field


def _sides(corners: Ints) -> Iterator[tuple[Ints, Ints]]:
    return zip(corners.T, np.roll(corners, 1, axis=1).T, strict=True)
