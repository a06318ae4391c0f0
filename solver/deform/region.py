"""The nodes around one opening. Contact there moves no others, so each eye and the mouth is a problem of its own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.factor import inverse
from ..geometry.fields import travel
from ..geometry.vectors import mask_of, smoothstep
from ..matching.correspondence import Correspondence
from ..model.arrays import Bools, Floats, Ints
from .active_set import Constraint, constrained, softened
from .constraints.folds import Hinges, Unfolded
from .poses import Poses
from .rim import Rim

# In face sizes: a key that moves a region less than the first takes no part in its contacts, and one that
# moves it less than the second gives way less in a mix.
_TAKES_PART, _YIELDS_IN_FULL = 0.004, 0.15
_INNER_LIP = 0.25  # in face sizes: this much of the mouth's lining comes into view
_ALIKE = 0.9  # of `likeness`


class Region:
    """Its constraints number the nodes by their place in `nodes`."""

    def __init__(
        self, fit: Correspondence, rim: Rim, chosen: Bools, hessian: sparse.csr_matrix, smoothing: float
    ) -> None:
        self.nodes = rim.zone[chosen[rim.zone]]
        self.points, self.edges = fit.proxy.points[self.nodes], fit.proxy.graph[self.nodes][:, self.nodes]
        self.depth, self.likeness = fit.proxy.depth[self.nodes], fit.likeness[self.nodes]
        self.gaps = rim.gaps[:, self.nodes]
        self._hessian, self._fit, self._smoothing = hessian, fit, smoothing
        self._on_rim, self._ends = np.searchsorted(self.nodes, rim.nodes), np.abs(rim.opening.rungs).astype(np.float32)
        self._from_rim, self._by_rim = rim.spread[chosen[rim.zone]], rim.near[chosen[rim.zone], None]
        self._blur = mesh.row_normalised(self.edges.sign() + sparse.identity(len(self.nodes))).astype(np.float32)
        self._yields_in_full = max(_YIELDS_IN_FULL, rim.opening.height / 2)
        self._near = smoothstep(rim.reach, rim.reach / 2, self.depth).astype(np.float32)[:, None]

    @cached_property
    def _green(self) -> Floats:
        return inverse(self._hessian[self.nodes][:, self.nodes].toarray())

    @cached_property
    def _hinges(self) -> Hinges:
        """Where the faces are alike, a fold is the source's own."""
        proxy = self._fit.proxy
        in_view = (~proxy.inside | (proxy.depth < _INNER_LIP)) & (self._fit.likeness < _ALIKE)
        triangles = mesh.submesh(proxy.well_shaped, mask_of(self.nodes, len(in_view)))[1]
        links = proxy.weights[self.nodes][:, self.nodes]
        bending = sparse.csr_matrix(sparse.identity(len(self.nodes)) - mesh.row_normalised(links), dtype=np.float32)
        # A node on the region's border lacks some of its neighbours here.
        free = np.diff(links.indptr) == np.diff(proxy.weights.indptr)[self.nodes]
        return Hinges(self.points, triangles[in_view[self.nodes][triangles].all(axis=1)], bending, free)

    def moving_keys(self, motion: Floats) -> tuple[Ints, Floats]:
        """The keys that take part, and how readily each gives way at each node, from 0 to 1.

        A key gives up a share of its own motion, and gains none where it had none: a sneer does not lift a lid.
        """
        moved = travel(motion[self.nodes])
        keys = np.flatnonzero((self._near * moved).max(axis=0) > _TAKES_PART)
        moved = self._blur @ (self._blur @ moved[:, keys])
        # The two sides of the opening yield alike, or moving both would be a cheap way to change the gap.
        at_rim = self._from_rim @ (self._ends @ moved[self._on_rim])
        moved += self._by_rim * (at_rim - moved)
        return keys, np.minimum(moved / self._yields_in_full, 1)

    def field(self, values: Floats, keys: Ints) -> Floats:
        """The region's and those keys' part of values over all nodes and keys."""
        return values.take(self.nodes, axis=0).take(keys, axis=-1)

    def constrain(
        self,
        motion: Floats,
        keys: Ints,
        mobility: Floats,
        poses: Poses,
        constraints: Sequence[Constraint],
        taut: Floats,
    ) -> None:
        """Change those `keys` of the `motion` of all nodes."""
        folds = softened([Unfolded(self._hinges, poses.is_whole_key, taut)], self._smoothing)
        solved = constrained(self.field(motion, keys), lambda: self._green, mobility, poses, [*constraints, *folds])
        motion[np.ix_(self.nodes, np.arange(3), keys)] = solved
