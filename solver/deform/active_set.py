"""Brings keys that each minimise an energy within constraints on their sums, by a dual active-set method.

With u_k the motion of key k, w_p the weights of pose p, and m_k how free each node is in that key,

    minimise    sum_k  c_k' H c_k  +  sum_i  slack_i^2 / give_i,          u_k = free_k + m_k c_k,
    subject to  a_i . (sum_k w_pk u_k) + slack_i >= b_i                   for each constraint i of each pose p.

All keys share H, so its inverse G is made once. The multipliers f >= 0 of the few constraints that
bind then solve a small dense problem, whose matrix is a product of three entry by entry:

    (A + give) f = b - a . free,        A_ij = G[node_i, node_j] (a_i . a_j) (w_i m_i . w_j m_j).

Each round looks for the worst violations in all poses, linearises them where the skin is now, and
adds them to the working set. Keys that no pose couples have working sets of their own, so that
neither their result nor their cost depends on what else is solved.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ..geometry.fields import mixed, times
from ..model.arrays import Bools, Floats, Ints
from .poses import Poses

TOLERANCE = 5e-4  # in face sizes, about a thirtieth of a millimetre: a smaller violation is let be
_ROUNDS = 8  # what is still violated after as many is a conflict, which more rounds would only shift about
_NEW_ROWS = 160  # for each constraint, group and round: the cost of a round grows with their cube
_PIVOTS = 12  # exchanges of active rows in a round


@dataclass(frozen=True, eq=False)
class Violations:
    """Some rows of a constraint, linearised: each needs `sum(gradients . more motion of nodes) >= shortfall`."""

    rows: Ints  # the constraint's own numbers for them
    poses: Ints
    shortfall: Floats
    nodes: Ints  # (k, terms)
    gradients: Floats  # (k, terms, 3)

    def only(self, chosen: Ints | Bools) -> Violations:
        return Violations(*(getattr(self, field.name)[chosen] for field in fields(self)))


class Constraint(Protocol):
    give: float  # the slack that a unit of force opens; a node of free skin yields about 0.2 to it
    patches: Ints  # per row: rows of one patch are so alike that a round adds only the worst in each pose

    def violations(self, posed: Floats) -> Violations:
        """All rows that fall short by more than `TOLERANCE`, under the (nodes, 3, poses) field."""
        ...


def softened(constraints: list[Constraint], weight: float) -> list[Constraint]:
    """Constraints give more under a setting's weight below 1, and are off at 0."""
    for constraint in constraints if 0 < weight < 1 else ():
        constraint.give /= weight
    return constraints if weight else []


def constrained(
    free: Floats, green: Callable[[], Floats], mobility: Floats, poses: Poses, constraints: Sequence[Constraint]
) -> Floats:
    """The field of the keys. `green` gives G, if it is needed, and `mobility` is m, (nodes, keys)."""
    motion, free_posed = free, mixed(free, poses.weights)
    posed, forces = free_posed, np.zeros(free.shape, np.float32)
    sets: dict[int, _WorkingSet] = {}
    for _ in range(_ROUNDS):
        grown = set()
        for number, constraint in enumerate(constraints):
            found = constraint.violations(posed)
            names = (found.rows.astype(np.int64) * len(poses) + found.poses) * len(constraints) + number
            groups = poses.groups[found.poses]
            for group in np.unique(groups).tolist():
                if group not in sets:
                    sets[group] = _WorkingSet(green(), mobility, poses, group)
                among = np.flatnonzero(groups == group)
                among = among[sets[group].lacks(names[among], found.shortfall[among])]
                patches = constraint.patches[found.rows[among]] * len(poses) + found.poses[among]
                if len(among := among[_worst_of_each(patches, found.shortfall[among])[:_NEW_ROWS]]):
                    sets[group].add(found.only(among), names[among], constraint.give, posed - free_posed)
                    grown.add(group)
        if not grown:
            break
        for group in grown:
            forces[..., sets[group].keys] = sets[group].forces()
        motion = free + mobility[:, None] * times(green(), forces)
        posed = mixed(motion, poses.weights)
    return motion


def _worst_of_each(patches: Ints, shortfall: Floats) -> Ints:
    """The worst first."""
    order = np.argsort(-shortfall, kind="stable")
    return np.asarray(order[np.sort(np.unique(patches[order], return_index=True)[1])])


class _WorkingSet:
    """The linearised rows of one group of coupled keys. A row is a sum of terms, each on one node."""

    def __init__(self, green: Floats, mobility: Floats, poses: Poses, group: int) -> None:
        self.keys = np.flatnonzero(poses.weights[:, poses.groups == group].any(axis=1))
        self._green, self._mobility, self._weights = green, mobility[:, self.keys], poses.weights[self.keys].T
        self._names, self._bounds, self._gives, self._multipliers = np.empty(0, np.int64), *np.empty((3, 0))
        self._matrix = np.empty((0, 0), np.float32)
        self._owners, self._nodes = np.empty((2, 0), np.intp)
        self._gradients, self._shares = np.empty((0, 3), np.float32), np.empty((0, len(self.keys)), np.float32)

    def lacks(self, names: Ints, shortfall: Floats) -> Bools:
        """Which violations are new, or are more than the slack that their row was allowed."""
        if not len(self._names):
            return np.ones(len(names), bool)
        order = np.argsort(self._names)
        place = order[np.searchsorted(self._names[order], names).clip(max=len(order) - 1)]
        slack = (self._gives * self._multipliers)[place] * (self._names[place] == names)
        return np.asarray(shortfall > slack + TOLERANCE)

    def add(self, new: Violations, names: Ints, give: float, moved: Floats) -> None:
        """`moved` is how far the poses are from the free ones, where the rows were linearised."""
        self._keep(~np.isin(self._names, names))
        old, count = len(self._names), len(names)
        owners, term = np.nonzero(new.gradients.any(axis=2))
        nodes, gradients = new.nodes[owners, term], new.gradients[owners, term].astype(np.float32)
        shares = self._weights[new.poses[owners]] * self._mobility[nodes]
        done = np.bincount(owners, (gradients * moved[nodes, :, new.poses[owners]]).sum(axis=1), count)
        self._owners, self._nodes = np.r_[self._owners, owners + old], np.r_[self._nodes, nodes]
        self._gradients, self._shares = np.vstack([self._gradients, gradients]), np.vstack([self._shares, shares])
        self._names, self._bounds = np.r_[self._names, names], np.r_[self._bounds, new.shortfall + done]
        self._gives, self._multipliers = (
            np.r_[self._gives, np.full(count, give)],
            np.r_[self._multipliers, np.zeros(count)],
        )

        terms = self._green.take(nodes, axis=0).take(self._nodes, axis=1)
        terms *= gradients @ self._gradients.T
        terms *= shares @ self._shares.T
        block = _sums(self._owners, old + count) @ (_sums(owners, count) @ terms).T
        self._matrix = np.block([[self._matrix, block[:old]], [block.T]])

    def forces(self) -> Floats:
        """The (nodes, 3, keys) forces that meet the rows. Rows that carry none are then dropped."""
        self._multipliers = _multipliers(self._matrix + np.diag(self._gives), self._bounds)
        self._keep(self._multipliers > 0)
        pulls = self._multipliers[self._owners, None].astype(np.float32) * self._gradients
        return times(_sums(self._nodes, len(self._green)), pulls[:, :, None] * self._shares[:, None])

    def _keep(self, rows: Bools) -> None:
        if rows.all():
            return
        terms = rows[self._owners]
        self._owners = (np.cumsum(rows) - 1)[self._owners[terms]]
        self._nodes, self._gradients, self._shares = self._nodes[terms], self._gradients[terms], self._shares[terms]
        self._names, self._bounds = self._names[rows], self._bounds[rows]
        self._gives, self._multipliers = self._gives[rows], self._multipliers[rows]
        self._matrix = self._matrix[rows][:, rows]


def _sums(owners: Ints, count: int) -> sparse.csc_matrix:
    """(count, terms): adds each term to its owner."""
    ones = np.ones(len(owners), np.float32)
    return sparse.csc_matrix((ones, owners, np.arange(len(owners) + 1)), (count, len(owners)))


def _multipliers(matrix: Floats, bounds: Floats) -> Floats:
    """The f >= 0 that minimises f' matrix f / 2 - bounds' f, by block pivoting."""
    active, found = np.ones(len(bounds), bool), np.zeros(len(bounds))
    for pivot in range(2 * _PIVOTS):
        found[:] = 0
        if active.any():
            found[active] = lapack.dposv(matrix[active][:, active], bounds[active], overwrite_a=True)[1]
        # Block pivoting can cycle, so in the end rows only leave.
        entering = ~active & (matrix @ found < bounds - TOLERANCE / 2) & (pivot < _PIVOTS)
        if not entering.any() and found.min() >= 0:
            break
        active = (found > 0) | entering
    return np.asarray(found.clip(0))
