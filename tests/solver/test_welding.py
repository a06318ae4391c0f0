import numpy as np
import pytest

from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.welding import weld


def sheets(*wings):
    """Loose triangles on the edge from (0, 0, 0) to (1, 0, 0), each as its third corner's y and z, and its winding."""
    vertices = np.array([[(0, 0, 0), (1, 0, 0), (0.5, y, z)][::way] for y, z, way in wings], float).reshape(-1, 3)
    return vertices, np.arange(len(vertices)).reshape(-1, 3)


def joined_with_first(vertices, triangles, kinds=None):
    vertices, triangles, _ = weld(vertices, triangles, kinds=kinds)
    island = mesh.islands(mesh.edge_uses(triangles, len(vertices)))[triangles[:, 0]]
    return np.flatnonzero(island == island[0]).tolist()


@pytest.mark.parametrize("winding", [1, -1])
def test_a_seam_is_closed_however_it_is_wound(winding):
    assert joined_with_first(*sheets((1, 0, 1), (-1, 0, winding))) == [0, 1]


def test_a_layer_on_another_is_no_seam():
    assert joined_with_first(*sheets((1, 0, 1), (2, 0.01, 1))) == [0]


def test_lips_that_touch_along_their_seams_stay_apart():
    upper_outside, lower_outside, lower_inside, upper_inside = (1, 1, 1), (1, -1, -1), (-1, -1, 1), (-1, 1, -1)
    vertices, triangles = sheets(upper_outside, lower_outside, lower_inside, upper_inside)
    outward = mesh.area_normals(vertices, triangles)[0, 1] > 0
    assert joined_with_first(vertices, triangles if outward else triangles[:, ::-1]) == [0, 3]


def test_the_crack_between_two_quantised_materials_is_closed():
    vertices, triangles = sheets((1, 0, 1), (-1, 0, -1))
    vertices[3:] += 0.002
    assert joined_with_first(vertices, triangles) == [0, 1]


@pytest.mark.parametrize(("crack", "kinds", "islands"), [(0.02, [0, 1], 1), (0.02, [0, 0], 2), (0.3, [0, 1], 2)])
def test_a_wider_crack_is_closed_only_between_two_materials(crack, kinds, islands):
    random = np.random.default_rng(1)
    seam = np.c_[np.arange(60), random.normal(0, 0.3, (60, 2))] + random.normal(0, 0.1, (60, 3))
    vertices = np.vstack([np.r_[seam, seam + (0, side, 0)] for side in (1, -1)])
    vertices[120:] += crack * random.choice([-1, 1], (120, 3))
    strip = (np.arange(59)[:, None, None] + [[0, 1, 60], [1, 61, 60]]).reshape(-1, 3)
    joined = joined_with_first(vertices, np.r_[strip, strip[:, ::-1] + 120], np.repeat(kinds, 118))
    assert len(joined) == 236 // islands


def test_an_outline_shell_is_not_joined_to_its_skin_at_their_border():
    vertices, triangles = sheets((1, 0, 1), (1, 0, -1))
    vertices[3:, 2] += 0.02
    assert joined_with_first(vertices, triangles, np.array([0, 1])) == [0]


def test_a_lash_that_ends_on_a_seam_of_the_lid_stays_apart():
    lid, margin, lash = (1, 0, 1), (0, 1, -1), (-1, 0, -1)
    assert joined_with_first(*sheets(lid, margin, lash), np.array([0, 0, 1])) == [0, 1]
    assert joined_with_first(*sheets(lid, lash), np.array([0, 1])) == [0, 1]


def test_a_blush_that_repeats_some_of_a_flat_shaded_face_stays_apart():
    squares = np.array([[(x, 0, 0), (x + 1, 0, 0), (x + 1, 1, 0), (x, 1, 0)] for x in (*range(12), 5, 6)], float)
    vertices, kinds = squares[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), np.repeat([0, 1], [24, 4])
    assert joined_with_first(vertices, np.arange(len(vertices)).reshape(-1, 3), kinds) == list(range(24))
