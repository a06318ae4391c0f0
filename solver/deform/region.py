"""The nodes around one opening. Contact there moves no others, so each eye and the mouth is a problem of its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.factor import inverse
from ..geometry.fields import travel
from ..geometry.vectors import mask_of
from ..matching.correspondence import Correspondence
from ..model.arrays import AnyArray, Bools, Floats
from .active_set import Compliance, Constraint, constrained, shortfalls, softened
from .constraints.containment import Lining
from .constraints.folds import Hinges, Unfolded
from .constraints.probes import Probes
from .poses import Poses
from .remembered import Remembered
from .rim import ProxyRim

# In face sizes. A key takes part in the contacts if it moves the rim by the first, or farther skin by the second.
_TAKES_PART = 0.008, 0.04
_LEAST_MOBILITY = 0.6  # It also needs this mobility there. That leaves out an open jaw, which only tugs at the lids.
_YIELDS_IN_FULL = 0.15  # In face sizes. Where a key moves the skin less than this, it is corrected less.
_INNER_LIP = 0.35  # In face sizes. The mouth's lining can be seen up to this depth, at the corners of a smile.
# A lip rolls, so its normals at rest are useless within the lesser of these face sizes and mouth widths of its edge.
_LIP_EDGE = 0.13, 0.17
# In face sizes, about 2.5 mm on a person. Soft contacts leave up to 0.025 on faces that look right.
_VISIBLE_VIOLATION = 0.04
_ALIKE = 0.9  # Above this `likeness`, a fold is the source's own and is kept.


@dataclass(frozen=True, eq=False)
class Energy:
    hessian: sparse.csr_matrix
    smoothing: float  # The user's smoothing weight.


@dataclass(frozen=True, eq=False)
class Contacts:
    """The constraints of an eye or the mouth, and the poses in which they hold."""

    poses: Poses
    constraints: list[Constraint]
    flattening: Floats  # (nodes, poses), as in `smoothness`.
    yield_scale: Floats | float = 1.0  # (keys,) factors on the mobility.


class Region:
    """The `chosen` nodes of a rim's zone, with probes `spacing` apart. Its constraints index into `nodes`."""

    def __init__(self, fit: Correspondence, rim: ProxyRim, chosen: Bools, energy: Energy, spacing: float) -> None:
        proxy = fit.proxy
        self.nodes = nodes = rim.zone[chosen[rim.zone]]
        self.depth, self.likeness, self.gaps = proxy.depth[nodes], fit.likeness[nodes], rim.gaps[:, nodes]
        self.mean_gaps = sparse.csr_matrix(rim.segments @ self.gaps, dtype=np.float32)
        points, edges = proxy.points[nodes], proxy.weights[nodes][:, nodes]
        is_ours = mask_of(nodes, len(chosen))
        self.probes = Probes(points, mesh.submesh(proxy.triangles, is_ours)[1], ~proxy.inside[nodes], spacing)

        in_view = ((~proxy.inside | (proxy.depth < _INNER_LIP)) & (fit.likeness < _ALIKE))[nodes]
        triangles = mesh.submesh(proxy.well_shaped, is_ours)[1]
        self._hinges = Hinges(points, triangles[mesh.within(in_view, triangles)])
        self._rim, self._smoothing = rim, energy.smoothing
        self.normals = proxy.skin.normals[proxy.nodes[nodes]]
        lip_edge = min(_LIP_EDGE[0], _LIP_EDGE[1] * rim.opening.width)
        off_rim, inside = (self.depth > lip_edge) & (self.likeness < _ALIKE), proxy.inside[nodes]
        inner = np.flatnonzero(off_rim & inside)
        self.lining = Lining(points, inner, np.flatnonzero(off_rim & ~inside), self.normals)
        rows = [self.gaps, self.mean_gaps, self.probes.rows, self.lining.rows, self._hinges.bending]
        self._compliance = Compliance(rows, lambda: inverse(energy.hessian[nodes][:, nodes]))

        self._on_rim, self._ends = np.searchsorted(nodes, rim.nodes), np.abs(rim.opening.gap_rows).astype(np.float32)
        self._from_rim, self._by_rim = rim.spread[chosen[rim.zone]], rim.near[chosen[rim.zone], None]
        self._blur = mesh.row_normalised(edges.sign() + sparse.identity(len(nodes))).astype(np.float32)
        self._yields_in_full = max(_YIELDS_IN_FULL, rim.opening.height / 2)
        self._noticeable = np.interp(self.depth, (0, rim.reach / 2), _TAKES_PART)[:, None]
        self._last: Remembered[tuple[Floats, Floats]] = Remembered()

    def constrain(
        self, motion: Floats, mobility: Floats, mixes: Floats, contacts: Callable[..., Contacts], *per_key: AnyArray
    ) -> Bools:
        """Correct the (nodes, 3, keys) `motion` in place, and return the (keys,) that still visibly break a contact.

        `contacts` gets the region's motion, the mixes and the `per_key` arrays (keys last) of the keys that take part.
        If those have not changed, the last result is reused, so editing a jaw key costs nothing at the eyes.
        """
        free = motion.take(self.nodes, axis=0)
        mobility, is_unresolved = mobility.take(self.nodes, axis=0), np.zeros(len(mixes), bool)
        keys = np.flatnonzero(((travel(free) > self._noticeable) & (mobility > _LEAST_MOBILITY)).any(axis=0))
        if not len(keys):
            return is_unresolved

        def solve(mixes: Floats, mobility: Floats, free: Floats, *per_key: Floats) -> tuple[Floats, Floats]:
            asked = contacts(free, mixes, *per_key)
            folds = softened([Unfolded(self._hinges, asked.poses.is_whole_key, asked.flattening)], self._smoothing)
            mobility = mobility * self._yielding(free) * asked.yield_scale
            solved = constrained(free, self._compliance, mobility, asked.poses, asked.constraints + folds)
            return solved, shortfalls(solved, asked.poses, asked.constraints)

        given = (values.take(keys, axis=-1) for values in (mobility, free, *per_key))
        free[..., keys], shortfall = self._last.of(solve, mixes[keys][:, mixes[keys].any(axis=0)], *given)
        motion[self.nodes], is_unresolved[keys] = free, shortfall > _VISIBLE_VIOLATION
        return is_unresolved

    def _yielding(self, free: Floats) -> Floats:
        """Return the (nodes, keys) yield y. A key gains no motion where it had none, so a sneer lifts no lid."""
        moved = self._blur @ (self._blur @ travel(free))
        # The two sides of the opening yield alike, or moving both would be a cheap way to change the gap.
        at_rim = self._from_rim @ self._rim.evened(self._ends @ moved[self._on_rim])
        moved += self._by_rim * (at_rim - moved)
        return np.asarray(np.minimum(moved / self._yields_in_full, 1))
