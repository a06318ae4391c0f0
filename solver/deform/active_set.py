"""Brings keys that each minimise an energy within constraints on their sums, by a dual active-set method.

With u_k the motion of key k, w_p the weights of pose p, and m_k how readily each node gives way in that key,

    minimise    sum_k  c_k' H c_k  +  sum_i  slack_i^2 / give_i,          u_k = free_k + m_k c_k,
    subject to  n_i . s_i (sum_k w_pk u_k) + slack_i >= b_i               for each constraint i, in its pose p,

where n_i is a direction, and the row s_i reads a point of the skin or a gap. All keys share H, so its inverse is
made once. The multipliers f >= 0 of the few constraints that bind then solve a small dense problem, whose
matrix is a product of three, entry by entry:

    (A + softness) f = b - n . s free,        A_ij = (s_i H^-1 s_j') (n_i . n_j) (w_i m_i . w_j m_j).

Each round looks for the worst violations in all poses, linearises them where the skin is now, and adds
them to the working set. That also makes up for taking m as even over the few nodes of a row. Keys that no pose
couples have working sets of their own, so that neither their result nor their cost depends on other keys.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.optimize import nnls

from ..geometry import mesh
from ..geometry.fields import mixed, product, times
from ..model.arrays import Bools, Floats, Ints
from ..model.errors import TransferError
from .poses import Poses

TOLERANCE = 5e-4  # in face sizes, about a thirtieth of a millimetre: a smaller violation is let be
_GOOD_ENOUGH = 4e-3  # the same, a quarter of a millimetre: nothing smaller is worth a further round
_ROUNDS = 6  # what is still violated after as many is a conflict, which more rounds would only shift about
_NEW_ROWS = 160  # for each group and round, whose cost grows with their cube
_PIVOTS = 20  # exchanges of active rows in a round


@dataclass(frozen=True, eq=False)
class Violations:
    """Each needs what its row reads to move by `shortfall` along its direction, in its pose."""

    rows: Ints
    poses: Ints
    shortfall: Floats
    directions: Floats  # (k, 3)
    kinds: Ints | int = 0  # below `KINDS`: tells apart the violations of one row in one pose


KINDS = 8


class Constraint(Protocol):
    rows: sparse.csr_matrix  # over the nodes
    softness: float  # the slack that a unit of force opens; a node of free skin yields about 0.2 to it
    patches: Ints  # per row: rows of one patch are so alike that a round adds only the worst in each pose

    def violations(self, posed: Floats) -> Violations:
        """All that fall short, under the (nodes, 3, poses) field."""
        ...


class Compliance:
    """How the nodes, and the `rows` of all constraints on them, answer a unit force on each row."""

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
        """(rows, nodes) and (rows, rows): the answer of the nodes, and of those rows themselves."""
        distinct, place = np.unique(rows, return_inverse=True)
        chosen = self._rows[distinct]
        of_nodes = chosen @ self._inverse
        return of_nodes[place], (chosen @ np.ascontiguousarray(of_nodes.T)).take(place, axis=0).take(place, axis=1)


def softened(constraints: list[Constraint], weight: float) -> list[Constraint]:
    """Constraints give more under a setting's weight below 1, and are off at 0."""
    for constraint in constraints if 0 < weight < 1 else ():
        constraint.softness /= weight
    return constraints if weight else []


def constrained(
    free: Floats, compliance: Compliance, mobility: Floats, poses: Poses, constraints: Sequence[Constraint]
) -> Floats:
    """The field of the keys. `mobility` is m, (nodes, keys)."""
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


# A linearised constraint. Its bound is what the correction must add to the free pose.
_ROW = np.dtype(
    [
        *((field, np.int64) for field in ("name", "patch", "row", "pose")),
        *((field, np.float64) for field in ("bound", "softness", "force")),
        ("direction", np.float32, 3),
    ]
)


def _rows(number: int, constraint: Constraint, posed: Floats, compliance: Compliance) -> Floats:
    """Its violations, with their shortfall as their bound so far."""
    found = constraint.violations(posed)
    rows = np.zeros(len(found.rows), _ROW)
    place = ((number * posed.shape[2] + found.poses) * KINDS + found.kinds).astype(np.int64) << 32
    rows["name"], rows["patch"] = place + found.rows, place + constraint.patches[found.rows]
    rows["row"], rows["pose"] = compliance.first_of(constraint.rows) + found.rows, found.poses
    rows["bound"], rows["softness"], rows["direction"] = found.shortfall, constraint.softness, found.directions
    return rows


class _WorkingSet:
    """The rows that carry a force, in one group of coupled keys, and the field c of their `correction`."""

    def __init__(self, compliance: Compliance, mobility: Floats, poses: Poses, group: int) -> None:
        self.keys = np.flatnonzero(poses.weights[:, poses.groups == group].any(axis=1))
        self._compliance, self._mobility, self._weights = compliance, mobility[:, self.keys], poses.weights[self.keys].T
        self._rows = np.empty(0, _ROW)

    def add(self, found: Floats) -> bool:
        """Take in the worst of the violations that are new, or that exceed their slack. False if there are none."""
        excess = found["bound"] - self._slack(found["name"])
        if len(self._rows) and excess.max() < _GOOD_ENOUGH:
            return False
        found = found[excess > TOLERANCE]
        order = np.argsort(-found["bound"], kind="stable")
        found = found[order[np.sort(np.unique(found["patch"][order], return_index=True)[1])[:_NEW_ROWS]]]
        if not len(found):
            return False
        old, rows = len(self._rows), np.concatenate([self._rows, found])
        shares = np.asarray(self._weights[rows["pose"]] * self._mobility[rows["row"]], np.float32)
        directions = np.ascontiguousarray(rows["direction"])
        of_nodes, matrix = self._compliance.of(rows["row"])
        matrix *= product(directions, directions.T)
        matrix *= product(shares, shares.T)
        rows["bound"][old:] += matrix[old:, :old] @ self._rows["force"]
        is_current = np.r_[~np.isin(self._rows["name"], found["name"]), np.ones(len(found), bool)]
        rows["force"] = _multipliers(matrix + np.diag(rows["softness"]), rows["bound"], is_current)
        pulls = (rows["force"][:, None] * directions).astype(np.float32)
        self.correction = times(of_nodes.T, pulls[..., None] * shares[:, None])
        rows = rows[rows["force"] > 0]
        self._rows = rows[np.argsort(rows["name"])]
        return True

    def _slack(self, names: Ints) -> Floats:
        if not len(self._rows):
            return np.zeros(len(names))
        rows = self._rows[np.searchsorted(self._rows["name"], names).clip(max=len(self._rows) - 1)]
        return np.asarray(rows["softness"] * rows["force"] * (rows["name"] == names))


def _multipliers(matrix: Floats, bounds: Floats, allowed: Bools) -> Floats:
    """The f >= 0 that minimises f' matrix f / 2 - bounds' f over the `allowed` rows, by block pivoting."""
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
        found[allowed] = nnls((vectors * roots).T, bounds[allowed] @ vectors / roots, maxiter=50 * len(roots))[0]
    except (np.linalg.LinAlgError, RuntimeError) as error:
        raise TransferError(
            "The lids or lips cannot be solved. Check their marks, or lower Eyelid Weight and Lip Weight"
        ) from error
    return found
