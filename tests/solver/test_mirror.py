"""Reflection in a plane, and the fit of that plane."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from expression_transfer.solver.geometry.mirror import Mirror


def test_points_are_reflected_about_the_plane_and_vectors_about_the_origin():
    mirror = Mirror.between(np.array([3.0, 0, 0]), np.array([1.0, 0, 0]))
    assert mirror.points(np.array([5.0, 1, 2])) == pytest.approx((-1, 1, 2))
    assert mirror.vectors(np.array([5.0, 1, 2])) == pytest.approx((-5, 1, 2))


def test_a_nearby_plane_is_found_although_a_tenth_of_the_points_have_no_image():
    random, true = np.random.default_rng(0), Mirror(np.array([np.cos(0.06), np.sin(0.06), 0]), 0.03)
    half = random.uniform(-1, 1, (90, 3))
    points = np.vstack([half, true.points(half), random.uniform(-1, 1, (20, 3))])
    found = Mirror(np.array([1.0, 0, 0])).refined(points, cKDTree(points), 30)[0]
    assert found.normal == pytest.approx(true.normal, abs=1e-6)
    assert found.offset == pytest.approx(true.offset, abs=1e-6)
