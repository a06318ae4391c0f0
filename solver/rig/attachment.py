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

from ..anatomy.surface import Matches
from ..geometry import mesh
from ..geometry.closest import closest_points
from ..geometry.factor import factorised
from ..geometry.fields import times
from ..geometry.rigid import Rigid
from ..geometry.vectors import dot, length, mask_of, smoothstep
from ..geometry.welding import weld
from ..matching.source_keys import sampler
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
# A hard piece moves only if the skin under it moves rigidly. This ramp is in the fraction that is not rigid.
_AS_ONE = 0.75, 0.45
_STILL = 1e-4  # A smaller motion than this, in key spans, is left out.
_SLACK = 0.15  # A match may be off the closest by this fraction of its distance, over which it is blurred anyway.
_KEYS_AT_ONCE = 16
_PROBES = 4  # This many random mixes of all keys show where the skin parts.


def attached_motions(face: Face, skin: Bools, loose: Bools, keys: Mapping[str, Motion]) -> dict[str, Motion]:
    """Return what each of the `keys`, which move the (n,) `skin` of a face, does to its (n,) `loose` vertices."""
    moving = {name: key for name, key in keys.items() if key.offsets.any()}
    loose = loose & ~mask_of(face.marks.get(Role.STILL.mark, np.zeros(0, int)), len(loose))
    if not moving or not loose.any():
        return dict.fromkeys(keys, Motion.sum(()))
    columns = np.ascontiguousarray(face.vertices.T)
    span = float(np.median([_span(columns, key) for key in moving.values()]))
    attachment, motions = _Attachment(face, skin, loose, moving, span), dict.fromkeys(keys, Motion.sum(()))
    names = list(attachment.reaching)
    for start in range(0, len(names), _KEYS_AT_ONCE):
        batch = names[start : start + _KEYS_AT_ONCE]
        motions |= zip(batch, attachment.motions(batch), strict=True)
    return motions


def _span(points: Floats, key: Motion) -> float:
    """Return the size of the region of (3, n) points that a key clearly moves, which gives a scale without marks."""
    squares = dot(key.offsets, key.offsets)
    region = points.take(key.vertices[squares >= 0.01 * squares.max()], axis=1)
    return float(length(np.ptp(region, axis=1)) + np.sqrt(squares.max()))


class _Attachment:
    """The matches of the loose vertices, with seams welded, and the factorised system that blurs them.

    reaching: each key that moves the matched skin, as a motion of the columns of the matches.
    """

    def __init__(self, face: Face, skin: Bools, loose: Bools, keys: Mapping[str, Motion], span: float) -> None:
        self._vertices, triangles = mesh.submesh(face.triangles, loose)
        self._points, triangles, self._welded = weld(face.vertices[self._vertices], triangles)
        self._count, self._least_motion, count = len(face.vertices), _STILL * span, len(self._points)
        under = face.triangles.compress(mesh.within(skin, face.triangles), axis=0)
        found, weights, distances = closest_points(face.vertices, under, self._points, _SLACK)
        used, self._matches = sampler(Matches(under.take(found, axis=0), weights), self._count)
        column = np.full(self._count, -1)
        column[used] = np.arange(len(used))
        self.reaching = {}
        for name, key in keys.items():
            if len(own := np.flatnonzero((columns := column.take(key.vertices)) >= 0)):
                self.reaching[name] = Motion(columns.take(own), key.offsets.take(own, axis=0))

        uses = mesh.edge_uses(triangles, count)
        spans, degrees, island = mesh.edge_lengths(self._points, uses), np.diff(uses.indptr), mesh.islands(uses)
        sizes = np.asarray(spans.sum(axis=1)).ravel() / np.maximum(degrees, 1)
        apart = np.maximum(distances / (sizes + 1e-30), _NEAREST)
        self._closeness = np.maximum(apart**-2.0, 1e-9)
        mixes = np.random.default_rng(0).choice((-1, 1), (len(self.reaching), _PROBES)) / np.sqrt(_PROBES)
        probes = np.zeros((_PROBES, len(used), 3), np.float32)
        for key, mix in zip(self.reaching.values(), mixes.astype(np.float32), strict=True):
            probes += mix[:, None, None] * key.dense(len(used))
        is_right = self._right_matches(spans, island, face.vertices[used], np.hstack([*probes]))
        self._closeness[~is_right] = 1e-9

        self._free = (degrees > 0) & ~(is_right & (apart < _ON_SKIN))
        links = sparse.csr_matrix((np.ones(uses.nnz), uses.indices, uses.indptr), uses.shape)
        pull = degrees * self._closeness
        system = (sparse.diags(degrees + pull) - links).tocsr()[self._free][:, self._free]
        self._solve = factorised(system) if self._free.any() else None
        self._load = (
            (links @ sparse.diags(1.0 * ~self._free) + sparse.diags(pull)).tocsr()[self._free].astype(np.float32)
        )

        nearest = np.full(island.max() + 1, np.inf)
        np.minimum.at(nearest, island, distances)
        protected = 0 if face.protect is None else face.protect[self._vertices]
        self._extent = smoothstep(*_REACH[::-1], nearest / span)[island][self._welded] * (1 - protected)
        self._extent = self._extent.astype(np.float32)
        self._bodies = self._hard_bodies(face, island, mesh.border_vertices(uses), apart < _ON_SKIN)

    def _right_matches(self, spans: sparse.csr_matrix, island: Ints, skin: Floats, probes: Floats) -> Bools:
        """Return which vertices are matched on their own side of an opening, given the skin's (k, 3) points and motion.

        An edge is torn if its ends are matched to skin that touches at rest but parts under the keys. Of the regions
        between torn edges, each island keeps the one that is closest to the skin.
        """
        start = mesh.row_indices(spans)
        is_first = start < spans.indices
        one, other, sizes = start[is_first], spans.indices[is_first], spans.data[is_first]
        parting = _apart(self._matches @ probes, one, other) / sizes
        # Few edges part by even the least strain that tears, so only those are measured further.
        some = np.flatnonzero(parting > _TEAR)
        corners = self._matches.indices.reshape(-1, 3).take(np.r_[one[some], other[some]], axis=0)
        strain = np.max([_apart(probes, a, b) / (_apart(skin, a, b) + 1e-30) for a, b in _sides(corners)], axis=0)
        is_touching = _apart(self._matches @ skin, one[some], other[some]) < _TOUCHING * sizes[some]
        is_torn = mask_of(some[is_touching & (parting[some] > 2 * strain.reshape(2, -1).max(axis=0) + _TEAR)], len(one))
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

    def motions(self, names: list[str]) -> Iterator[Motion]:
        on_skin = np.stack([self.reaching[name].dense(self._matches.shape[1]) for name in names], axis=1)
        field = times(self._matches, on_skin)  # It is (points, keys, 3), so that a key's offsets are quick to gather.
        hard = [self._rigidly(body, field[body]) for body in self._bodies]
        if self._solve:
            field[self._free] = self._solve(self._load @ field.reshape(len(field), -1)).reshape(-1, len(names), 3)
        for body, offsets in zip(self._bodies, hard, strict=True):
            field[body] = offsets
        x, y, z = (np.abs(field) > self._least_motion).reshape(-1, 3).T
        is_moved = (x | y | z).reshape(len(field), -1).take(self._welded, axis=0) & (self._extent > 0)[:, None]
        for number, rows in enumerate(map(np.flatnonzero, np.ascontiguousarray(is_moved.T))):
            offsets = field.reshape(-1, 3).take(self._welded.take(rows) * len(names) + number, axis=0)
            offsets *= self._extent.take(rows).repeat(3).reshape(-1, 3)
            yield Motion(self._vertices.take(rows), offsets)

    def _rigidly(self, body: Ints, matched: Floats) -> Floats:
        """Return the (k, keys, 3) rigid motion that best fits a body's matches. It fades out if they deform."""
        points, weights, field = self._points[body].astype(float), self._closeness[body] ** 2, np.zeros_like(matched)
        for key in np.flatnonzero(matched.any(axis=(0, 2))):
            offsets = matched[:, key].astype(float)
            fitted = Rigid.fit(points, offsets, weights).offsets(points)
            left = weights @ dot(offsets - fitted, offsets - fitted) / (weights @ dot(offsets, offsets) + 1e-300)
            field[:, key] = fitted * smoothstep(*_AS_ONE, np.sqrt(left))
        return field


def _apart(values: Floats, one: Ints, other: Ints) -> Floats:
    """Return the distances between pairs of rows of (n, d) `values`."""
    between = values.take(one, axis=0) - values.take(other, axis=0)
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", between, between)))


def _sides(corners: Ints) -> Iterator[tuple[Ints, Ints]]:
    return zip(corners.T, np.roll(corners, 1, axis=1).T, strict=True)
