"""Each energy on a case that can be worked by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from expression_transfer.solver.anatomy.closure import closed_fraction, crosses_lips, uncovered_fraction
from expression_transfer.solver.anatomy.openings import Opening
from expression_transfer.solver.anatomy.skin import Skin
from expression_transfer.solver.deform.energies.anchor import anchor_weights
from expression_transfer.solver.deform.energies.eyelids import Eyelids
from expression_transfer.solver.deform.energies.gradients import Gradients
from expression_transfer.solver.deform.energies.lips import LipTerm
from expression_transfer.solver.deform.energies.smoothness import Smoothness
from expression_transfer.solver.deform.rim import ProxyRim
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.fields import product
from expression_transfer.solver.marks.tracing import MOUTH
from expression_transfer.solver.matching.correspondence import Correspondence
from expression_transfer.solver.matching.fitting import by_index
from expression_transfer.solver.matching.proxy import Proxy

TOP, BOTTOM = 1, 3


def diamond(name, width, height):
    """A flat ring of eight vertices around an opening of four: a corner, the top, a corner and the bottom."""
    ring = np.array([(-1, 0, 0), (0, 1, 0), (1, 0, 0), (0, -1, 0)]) / 2
    points = np.vstack([ring * (width, height, 1), ring * (width + 2, height + 2, 1)])
    here, after = np.arange(4), (np.arange(4) + 1) % 4
    triangles = np.r_[np.c_[here, after, after + 4], np.c_[here, after + 4, here + 4]]
    upper, lower = np.array([0, TOP, 2]), np.array([0, BOTTOM, 2])
    opening = Opening.of(upper, lower, points[np.r_[upper, lower]], np.empty((0, 2, 3)))
    edges, areas = mesh.edge_uses(triangles, 8), mesh.vertex_areas(points, triangles)
    return Skin(np.arange(8), points, triangles, edges, areas, np.zeros(8, int), {name: opening})


def matched(source, target):
    proxy = Proxy(target, np.arange(8), np.arange(8), target.openings)
    return Correspondence(source, proxy, by_index(source, proxy.nodes), np.zeros(8), False)


def one_key(moves):
    field = np.zeros((8, 3, 1), np.float32)
    for vertex, offset in moves.items():
        field[vertex, :, 0] = offset
    return field


def minimum(squares, goal):
    """The smallest motion that has no energy."""
    return np.linalg.pinv(squares.rows.toarray()) @ goal[..., 0]


def closing(lids, drop):
    key = one_key({TOP: (0, -drop, 0)})
    return lids.closure(key, key[lids.source_eye.rim], np.full(1, np.nan), np.zeros((1, 0)), 0).goal


@pytest.mark.parametrize(("drop", "closed", "uncovered"), [(0.1, 0.25, 0.75), (0.6, 1.5, 0), (-0.2, -0.5, 1.5)])
def test_closure_is_the_fraction_of_the_gap_that_a_lid_covers(drop, closed, uncovered):
    eye = diamond("L", 2, 0.4).eyes["L"]
    key = one_key({TOP: (0, -drop, 0)})[eye.rim]
    assert closed_fraction(eye, key) == pytest.approx([closed], abs=1e-5)
    assert uncovered_fraction(eye, key[..., 0]) == pytest.approx(uncovered, abs=1e-5)


def test_lips_that_only_sink_into_each_other_do_not_count_as_crossed():
    mouth = diamond(MOUTH, 2, 0.4).mouth
    keys = np.dstack([one_key({BOTTOM: (0, rise, 0)}) for rise in (0.6, 3)])
    assert crosses_lips(mouth, keys[mouth.rim]).tolist() == [False, True]


def test_gradients_turn_a_taller_target_as_the_source_turns():
    source, target = diamond(MOUTH, 2, 0.4), diamond(MOUTH, 2, 3)
    fit = matched(source, target)
    turn = np.array([[1, 0, 0], [0, 0.8, -0.6], [0, 0.6, 0.8]]) - np.eye(3)
    guess = (source.points @ turn.T).astype(np.float32)
    term = Gradients(fit, np.tile(np.eye(3), (8, 1, 1)), fit.proxy.weights)
    motion = guess + np.linalg.pinv(term.hessian.toarray()) @ term.rhs(guess[..., None])[..., 0]
    # The top is 1.5 above the axis, where the source's is 0.2, and so swings 0.6 x 1.5 forwards.
    assert guess[TOP] == pytest.approx((0, -0.04, 0.12))
    assert motion[TOP] == pytest.approx((0, -0.3, 0.9), abs=1e-4)
    assert motion == pytest.approx(target.points @ turn.T, abs=1e-4)


def test_the_anchor_goes_by_area_and_holds_a_brow_firmly():
    fit = matched(diamond(MOUTH, 2, 0.4), diamond(MOUTH, 2, 0.4))
    firmness = anchor_weights(fit, [fit.places[5]], np.eye(8)[7]) / fit.proxy.areas * 0.3**2
    assert firmness == pytest.approx([1, 1, 1, 1, 1, 101, 1, 101])


@pytest.mark.parametrize(
    ("drop", "gap_change"),
    [
        (0.1, -0.2),  # a quarter of the source's eye, and so of the target's
        (0.38, -0.8 * 1.035),  # nearly shut: shut, with the overlap
        (0.55, -0.8 * 1.035),  # too far: the same
    ],
)
def test_virtual_triangles_lose_the_same_share_of_their_altitude(drop, gap_change):
    source, target = diamond("L", 2, 0.4), diamond("L", 2, 0.8)
    lids = Eyelids(ProxyRim(matched(source, target), "L", 5), source.eyes["L"], 1, 1, 0)
    motion = minimum(lids.squares, closing(lids, drop))
    assert motion[TOP, 1] - motion[BOTTOM, 1] == pytest.approx(gap_change, rel=0.01)


def test_the_upper_lid_makes_up_most_of_what_a_taller_eye_needs():
    source, target = diamond("L", 2, 0.4), diamond("L", 2, 0.8)
    lids = Eyelids(ProxyRim(matched(source, target), "L", 5), source.eyes["L"], 1, 1, 0)
    motion = minimum(lids.squares, closing(lids, 0.1))
    # The source's own 0.1, and a further 0.1 that is shared 82 to 18.
    assert motion[[TOP, BOTTOM], 1] == pytest.approx((-0.182, 0.018), abs=1e-5)


def test_lip_pairs_keep_the_targets_bite_and_take_the_sources_change():
    source, target = diamond(MOUTH, 2, 0.4), diamond(MOUTH, 4, 0.4)
    target.points[TOP, 2] = 0.3  # an overbite
    fit = matched(source, target)
    lips, thrust = LipTerm(fit, ProxyRim(fit, MOUTH, 5), 1), one_key({BOTTOM: (0, 0, 0.1)})
    motion = minimum(lips.squares, lips.parting(thrust, 0 * thrust, on_lips := thrust[lips.pressing.vertices]).goal)
    # Twice as wide a mouth moves 0.85 x 2 times as far in depth.
    assert motion[TOP] - motion[BOTTOM] == pytest.approx((0, 0, -0.17), abs=1e-5)
    assert not lips.parting(0 * thrust, 0 * thrust, 0 * on_lips).goal.any()


@pytest.mark.parametrize(
    ("certainty", "lid", "goal"),
    [
        (0, 0, (0, 0, 0)),  # the guess's spike goes
        (1, 0, (0, 0, 0.5)),  # or stays, where the match is certain
        (0, 1, (0, -1, 0)),  # a flattening lid also loses its fold at rest
    ],
)
def test_the_laplacian_on_three_nodes_in_a_row(certainty, lid, goal):
    links = sparse.csr_matrix(np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0.0]]))
    proxy = SimpleNamespace(weights=links, points=np.array([(-1, 0, 0), (0, 1, 0), (1, 0, 0.0)]))
    fit = SimpleNamespace(proxy=proxy, certainty=np.full(3, certainty))
    term = Smoothness(fit, links, np.full((3, 1), lid, np.float32), 1)
    guess = np.zeros((3, 3, 1), np.float32)
    guess[1, 2] = 0.5
    hessian = term.squares.hessian.toarray()
    # A unit spike is 1 off its neighbours' mean, and puts each of them 1 off theirs.
    assert hessian[1, 1] == pytest.approx(3 * (4 + 15 * lid))
    middle = guess[1, :, 0] + term.rhs(guess, np.ones((1, 1), np.float32), np.zeros((3, 1)))[1, :, 0] / hessian[1, 1]
    assert middle == pytest.approx(goal, abs=1e-6)


@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_a_dense_product_is_numpys_in_any_memory_layout(orders):
    a, b = (
        np.asarray(np.arange(12.0).reshape(shape), order=o) for shape, o in zip([(3, 4), (4, 3)], orders, strict=True)
    )
    assert np.array_equal(product(a, b), a @ b) and np.array_equal(product(a[:1], b[:, ::2]), a[:1] @ b[:, ::2])
    assert product(a[:0], b).shape == (0, 3)
