"""The constrained solve, by hand and against a general optimiser."""

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.spatial import Delaunay

from expression_transfer.solver.deform.active_set import Compliance, _multipliers, constrained
from expression_transfer.solver.deform.constraints.limits import Limits
from expression_transfer.solver.deform.poses import Poses
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.factor import inverse

UP = np.array([[0, 1.0, 0]])


def solved(free, hessian, mobility, poses, least, give=2e-5):
    """Each node stays at least so high in each pose."""
    rows = sparse.identity(len(free), format="csr")
    compliance = Compliance([rows], lambda: np.linalg.inv(hessian).astype(np.float32))
    field = np.zeros((len(free), 3, free.shape[1]), np.float32)
    field[:, 1] = free
    limits = Limits(rows, UP, least[None], np.full(least.shape, np.inf)[None], give)
    return constrained(field, compliance, mobility.astype(np.float32), poses, [limits])[:, 1]


def test_two_keys_that_only_collide_in_a_sum_give_way_by_their_mobility():
    poses = Poses.of(np.ones((2, 1)), np.ones(2))
    found = solved(np.array([[-0.9, -0.6]]), np.eye(1), np.array([[1, 2]]), poses, np.full((1, 3), -1.0))
    # The sum is 0.5 too low, and the two share that as 1 to 2 squared.
    assert found[0] == pytest.approx((-0.8, -0.2), abs=2e-4)


def test_a_soft_constraint_shares_the_violation_with_the_skin():
    poses = Poses.of(np.empty((1, 0)), np.ones(1))
    found = solved(np.array([[-2.0]]), np.eye(1), np.ones((1, 1)), poses, np.array([[-1.0]]), give=3)
    assert found[0, 0] == pytest.approx(-1.75, abs=2e-4)


@pytest.mark.parametrize("seed", range(4))
def test_the_result_is_the_constrained_minimum(seed):
    random, (nodes, keys) = np.random.default_rng(seed), (6, 3)
    root = random.normal(size=(nodes, nodes))
    hessian, free = root @ root.T + np.eye(nodes), random.normal(size=(nodes, keys))
    mobility, poses = random.uniform(0.3, 1, (nodes, keys)), Poses.of(random.uniform(0, 1, (keys, 4)), np.ones(keys))
    least = random.uniform(-1, 0, (nodes, len(poses)))

    def motion(correction):
        return free + mobility * correction.reshape(nodes, keys)

    best = optimize.minimize(
        lambda c: np.einsum("ik,ij,jk", c.reshape(nodes, keys), hessian, c.reshape(nodes, keys)),
        np.zeros(free.size),
        constraints={"type": "ineq", "fun": lambda c: (motion(c) @ poses.weights - least).ravel()},
        options={"ftol": 1e-10, "maxiter": 500},
    )
    assert np.abs(motion(best.x) - free).max() > 0.1
    assert solved(free, hessian, mobility, poses, least) == pytest.approx(motion(best.x), abs=5e-3)


def test_two_identical_rows_that_have_no_cholesky_factor_share_one_force():
    matrix = np.array([[2.0, 2], [2, 2 - 1e-12]])
    forces = _multipliers(matrix, np.ones(2), np.ones(2, bool))
    assert forces.min() >= 0
    assert matrix @ forces == pytest.approx(1, abs=1e-4)


def test_a_matrix_that_is_singular_in_single_precision_still_gets_its_inverse():
    matrix = sparse.csr_matrix(np.array([[1 + 1e-8, -1], [-1, 1 + 1e-8]]))
    assert inverse(matrix) == pytest.approx(np.full((2, 2), 0.5e8), rel=1e-3)


@pytest.mark.parametrize("counts", [(3,), (48,), (49,), (400,), (150, 3, 90)])
def test_the_inverse_of_a_mesh_in_any_number_of_pieces_is_its_inverse(counts):
    random = np.random.default_rng(sum(counts))
    links = sparse.block_diag([mesh.edge_uses(Delaunay(random.random((n, 2))).simplices, n) for n in counts], "csr")
    bending = mesh.bending(links)
    matrix = sparse.csr_matrix(mesh.laplacian(links) + bending.T @ bending + sparse.diags(random.random(sum(counts))))
    assert matrix @ inverse(matrix) == pytest.approx(np.eye(sum(counts)), abs=1e-4)
