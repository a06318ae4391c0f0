"""A dual active-set method for keys that each minimise an energy, under constraints on their weighted sums.

With u_k the motion of key k, w_p the weights of pose p, and m_k the mobility of each node in that key,

    minimise    sum_k  c_k' H c_k  +  sum_i  slack_i^2 / softness_i,      u_k = free_k + m_k c_k,
    subject to  n_i . s_i (sum_k w_pk u_k) + slack_i >= b_i               for each constraint i, in its pose p,

where n_i is a direction, and the row s_i samples a point of the skin or a gap. All keys share H, so it is inverted
once. The multipliers f >= 0 of the few active constraints then solve a small dense problem:

    (A + softness) f = b - n . s free,        A_ij = (s_i H^-1 s_j') (n_i . n_j) (w_i m_i . w_j m_j).

Each round finds the worst violations in all poses, linearises them at the current motion, and adds them to the working
set. That also corrects the error of treating m as constant over the nodes of a row. Keys that share no pose have
separate working sets, so a key's result and cost do not depend on unrelated keys.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import lapack

from ..geometry import mesh
from ..geometry.fields import mixed, product, times
from ..model.arrays import Bools, Floats, Ints
from ..model.errors import TransferError
from .poses import Poses

TOLERANCE = 5e-4  # In face sizes, about 0.03 mm. A smaller violation is ignored.
_GOOD_ENOUGH = 4e-3  # In face sizes, about 0.25 mm. A smaller violation does not start another round.
_ROUNDS = 6  # Constraints that are still violated after this many rounds conflict with each other.
_NEW_ROWS = 160  # A round adds at most this many rows to a working set, since its cost is cubic in them.
_PIVOTS = 20  # A round exchanges its active rows at most this many times.


@dataclass(frozen=True, eq=False)
class Violations:
    """For each of k violations, the point of a row must move by `shortfall` along a direction, in one pose."""

    rows: Ints
    poses: Ints
    shortfall: Floats
    directions: Floats  # (k, 3)
    kinds: Ints | int = 0  # Values below `KINDS`, which tell apart several violations of one row in one pose.


KINDS = 8


class Constraint(Protocol):
    rows: sparse.csr_matrix  # (rows, nodes): samples the constrained points or gaps.
    softness: float  # The slack per unit of force. A free node of skin moves about 0.2 under that force.
    patches: Ints  # (rows,) labels of nearly equal rows. A round adds only the worst row of each patch and pose.

    def violations(self, posed: Floats) -> Violations:
        """Return the violations under the (nodes, 3, poses) motion."""
        ...


class Compliance:
    """The displacement of the nodes, and of the constraints' `rows`, under a unit force on each row."""

    def __init__(self, rows: Sequence[sparse.csr_matrix], inverse_hessian: Callable[[], Floats]) -> None:
        self._blocks, self._inverse_hessian = rows, inverse_hessian
        self._rows = sparse.vstack(rows, format="csr", dtype=np.float32)
        self.means = mesh.row_normalised(abs(self._rows)).astype(np.float32)

    def first_of(self, rows: sparse.csr_matrix) -> int:
        sizes = [block.shape[0] for block in self._blocks]
        return int(sum(sizes[: [block is rows for block in self._blocks].index(True)]))

    @cached_property
    def _inverse(self) -> Floats:
        return self._inverse_hessian()

    def of(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return the (k, nodes) response of the nodes to a force on each of k rows, and the rows' own (k, k)."""
        distinct, place = np.unique(rows, return_inverse=True)
        chosen = self._rows[distinct]
        of_nodes = chosen @ self._inverse
        return of_nodes[place], (chosen @ np.ascontiguousarray(of_nodes.T)).take(place, axis=0).take(place, axis=1)


def softened(constraints: list[Constraint], weight: float) -> list[Constraint]:
    """Soften the constraints if the user's `weight` is below 1, and drop them if it is 0."""
    for constraint in constraints if 0 < weight < 1 else ():
        constraint.softness /= weight
    return constraints if weight else []


def constrained(
    free: Floats, compliance: Compliance, mobility: Floats, poses: Poses, constraints: Sequence[Constraint]
) -> Floats:
    """Return the constrained (nodes, 3, keys) motion, given the `free` one and the (nodes, keys) mobility m."""
    motion, row_mobility = free.copy(), compliance.means @ mobility
    sets: dict[int, _WorkingSet] = {}
    for _ in range(_ROUNDS if constraints else 0):
        posed = mixed(motion, poses.weights)
        found = np.concatenate([_rows(number, one, posed, compliance) for number, one in enumerate(constraints)])
        groups, is_done = poses.groups[found["pose"]], True
        for group in np.unique(groups).tolist():
            if group not in sets:
                sets[group] = _WorkingSet(compliance, row_mobility, poses, group)
            if sets[group].add(found[groups == group]):
                keys, is_done = sets[group].keys, False
                motion[..., keys] = free[..., keys] + mobility[:, None, keys] * sets[group].correction
        if is_done:
            break
    return motion


def shortfalls(motion: Floats, poses: Poses, constraints: Sequence[Constraint]) -> Floats:
    """Return the (keys,) largest violation that `motion` leaves in each key alone at full weight."""
    posed, worst = mixed(motion, poses.weights), np.zeros(len(poses))
    for constraint in constraints:
        found = constraint.violations(posed)
        np.maximum.at(worst, found.poses, found.shortfall)
    return np.asarray(poses.weights @ (worst * poses.is_whole_key))


_LABELS = [(field, np.int64) for field in ("name", "patch", "row", "pose")]
# A linearised constraint. Its bound is how far the correction must move it from the free pose.
_ROW = np.dtype([*_LABELS, ("bound", float), ("softness", float), ("force", float), ("direction", np.float32, 3)])


def _rows(number: int, constraint: Constraint, posed: Floats, compliance: Compliance) -> NDArray[np.void]:
    """Return the constraint's violations as `_ROW`s. For now, each bound is the shortfall."""
    found = constraint.violations(posed)
    rows = np.zeros(len(found.rows), _ROW)
    place = ((number * posed.shape[2] + found.poses) * KINDS + found.kinds).astype(np.int64) << 32
    rows["name"], rows["patch"] = place + found.rows, place + constraint.patches[found.rows]
    rows["row"], rows["pose"] = compliance.first_of(constraint.rows) + found.rows, found.poses
    rows["bound"], rows["softness"], rows["direction"] = found.shortfall, constraint.softness, found.directions
    return rows


class _WorkingSet:
    """The active rows of one group of coupled keys, and the (nodes, 3, keys) `correction` c that they give."""

    def __init__(self, compliance: Compliance, mobility: Floats, poses: Poses, group: int) -> None:
        self.keys = np.flatnonzero(poses.weights[:, poses.groups == group].any(axis=1))
        self._compliance, self._mobility = compliance, mobility[:, self.keys]
        self._weights = (poses.weights * poses.gives_way)[self.keys].T
        self._rows = np.empty(0, _ROW)

    def add(self, found: NDArray[np.void]) -> bool:
        """Add the worst violations that are new or exceed their slack, and solve again. Return False if none do."""
        excess = found["bound"] - self._slack(found["name"])
        if len(self._rows) and excess.max() < _GOOD_ENOUGH:
            return False
        found = found[excess > TOLERANCE]
        order = np.argsort(-found["bound"], kind="stable")
        found = found[order[np.sort(np.unique(found["patch"][order], return_index=True)[1])[:_NEW_ROWS]]]
        if not len(found):
            return False
        old, rows = len(self._rows), np.concatenate([self._rows, found])
        scales = np.asarray(self._weights[rows["pose"]] * self._mobility[rows["row"]], np.float32)
        directions = np.ascontiguousarray(rows["direction"])
        of_nodes, matrix = self._compliance.of(rows["row"])
        matrix *= product(directions, directions.T)
        matrix *= product(scales, scales.T)
        rows["bound"][old:] += matrix[old:, :old] @ self._rows["force"]
        is_current = np.r_[~np.isin(self._rows["name"], found["name"]), np.ones(len(found), bool)]
        rows["force"] = _multipliers(matrix + np.diag(rows["softness"]), rows["bound"], is_current)
        forces = (rows["force"][:, None] * directions).astype(np.float32)
        self.correction = times(of_nodes.T, forces[..., None] * scales[:, None])
        rows = rows[rows["force"] > 0]
        self._rows = rows[np.argsort(rows["name"])]
        return True

    def _slack(self, names: Ints) -> Floats:
        if not len(self._rows):
            return np.zeros(len(names))
        rows = self._rows[np.searchsorted(self._rows["name"], names).clip(max=len(self._rows) - 1)]
        return np.asarray(rows["softness"] * rows["force"] * (rows["name"] == names))


def _multipliers(matrix: Floats, bounds: Floats, allowed: Bools) -> Floats:
    """Find the (k,) f >= 0 that minimises f' matrix f / 2 - bounds' f over the `allowed` rows, by block pivoting."""
    active, found = np.flatnonzero(allowed), np.zeros(len(bounds))
    for _ in range(_PIVOTS):
        found[:] = 0
        if len(active):
            block = matrix.take(active, axis=0).take(active, axis=1).T
            _, found[active], failed = lapack.dposv(block, bounds[active], overwrite_a=True)
            if failed:
                break
        entering = allowed & (matrix @ found < bounds - TOLERANCE / 2) & (found == 0)
        if not entering.any() and found.min() >= 0:
            return found
        active = np.flatnonzero((found > 0) | entering)
    # Rows that are nearly the same can make the pivoting cycle, or the matrix indefinite by rounding. Lawson and
    # Hanson's method on the clipped eigenvalues survives both, but takes 30 times as long.
    found[:] = 0
    try:
        values, vectors = np.linalg.eigh(matrix[allowed][:, allowed])
        roots = np.sqrt(values.clip(1e-9))
        rows, goal = (vectors * roots).T, bounds[allowed] @ vectors / roots
        found[allowed] = scipy.optimize.nnls(rows, goal, maxiter=50 * len(roots))[0]
    except (np.linalg.LinAlgError, RuntimeError) as error:
        raise TransferError(
            "The lids or lips cannot be solved. Check their marks, or lower Eyelid Weight and Lip Weight"
        ) from error
    return found
