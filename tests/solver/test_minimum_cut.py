import numpy as np
import pytest

from expression_transfer.solver.detection.cut import minimum_cut


@pytest.mark.parametrize("side", [40, 200])
def test_the_cut_runs_along_a_cheap_ring_on_a_small_grid_and_on_one_that_is_coarsened(side):
    radius = np.hypot(*(np.indices((side, side)) - side / 2)).ravel() / side
    node = np.arange(side * side).reshape(side, side)
    one, other = np.r_[node[:-1].ravel(), node[:, :-1].ravel()], np.r_[node[1:].ravel(), node[:, 1:].ravel()]
    start, end = np.r_[one, other], np.r_[other, one]
    is_outside = radius > 0.3
    costs = np.where(is_outside[start] != is_outside[end], 0.1, np.random.default_rng(side).uniform(1, 2, len(start)))
    bias = np.select([radius < 0.1, radius > 0.45], [-np.inf, np.inf], 0)
    assert np.array_equal(minimum_cut(start, end, costs, bias), is_outside)
