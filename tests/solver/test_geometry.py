"""The geometric queries, each on a case worked by hand and on seeded meshes against a slow and simple answer."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull, Delaunay

from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.camera import Camera
from expression_transfer.solver.geometry.closest import closest_points, signed_distances
from expression_transfer.solver.geometry.heights import DepthMap, heights, lowest_hits
from expression_transfer.solver.geometry.interpolation import fading_weights, interpolation, nearest_weights
from expression_transfer.solver.geometry.obstacle import Obstacle
from expression_transfer.solver.geometry.raster import covering, depth_image
from expression_transfer.solver.geometry.rays import hits
from expression_transfer.solver.geometry.vectors import length, scattered, unit
from expression_transfer.solver.model.colours import is_white

SEEDS = range(3)
ONE_TRIANGLE = np.array([[0, 1, 2]])
FLAT = np.array([(0.0, 0, 0), (2, 0, 0), (0, 2, 0)])
RAMP = np.array([(0.0, 0, 1), (2, 0, 3), (0, 2, 1)])  # on the plane z = 1 + x


def soup(random, count):
    """Loose triangles whose sizes differ a hundredfold, so that the nearest centre is seldom the nearest triangle's."""
    sizes = 10 ** random.uniform(-2, 0, (count, 1, 1))
    corners = random.normal(size=(count, 1, 3)) + sizes * random.normal(size=(count, 3, 3))
    return corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3)


def sphere():
    points = unit(np.random.default_rng(0).normal(size=(3000, 3)))
    return points, ConvexHull(points).simplices


def grid(side):
    """A flat square of `side` by `side` vertices, from 0 to 1."""
    flat = np.mgrid[:side, :side].reshape(2, -1).T / (side - 1)
    return np.c_[flat, np.zeros(len(flat))], Delaunay(flat).simplices


def distances_by_brute_force(corners, points):
    """The least distance to any side, or to any plane where the foot lies in the triangle."""
    sides, offsets = np.roll(corners, -1, 1) - corners, points[:, None, None] - corners
    along = ((offsets * sides).sum(-1) / (sides**2).sum(-1)).clip(0, 1)
    to_sides = length(offsets - along[..., None] * sides).min(-1)
    normals = unit(np.cross(sides[:, 0], sides[:, 1]))[:, None]
    is_over = ((np.cross(sides, offsets) * normals).sum(-1) > 0).all(-1)
    return np.where(is_over, np.abs((offsets * normals).sum(-1)[..., 0]), to_sides).min(1)


@pytest.mark.parametrize(
    ("point", "weights", "distance"),
    [
        ((0.5, 1, 3), (0.25, 0.25, 0.5), 3),
        ((0.5, -3, 4), (0.75, 0.25, 0), 5),
        ((-1, 1, 0), (0.5, 0, 0.5), 1),
        ((2, 2, 0), (0, 0.5, 0.5), 2**0.5),
        ((5, -4, 0), (0, 1, 0), 5),
    ],
)
def test_the_closest_point_is_on_the_face_a_side_or_a_corner(point, weights, distance):
    _, found_weights, found = closest_points(FLAT, ONE_TRIANGLE, np.array([point], float))
    assert found_weights[0] == pytest.approx(weights) and found[0] == pytest.approx(distance)


@pytest.mark.parametrize(("xs", "distance"), [((0, 2, 4), 4), ((4, 0, 0), 4), ((0, 0, 0), 5)])
def test_a_triangle_with_no_area_is_measured_as_its_line_or_point(xs, distance):
    corners = np.outer(xs, (1.0, 0, 0))
    assert closest_points(corners, ONE_TRIANGLE, np.array([(3.0, 4, 0)]))[2] == pytest.approx([distance])


@pytest.mark.parametrize(("count", "queries"), [(1, 50), (5, 2500), (64, 300), (401, 300)])
def test_closest_points_agree_with_brute_force(count, queries):
    random = np.random.default_rng(count)
    vertices, triangles = soup(random, count)
    points = random.normal(size=(queries, 3)) * random.choice([1, 5], (queries, 1))
    found, weights, distances = closest_points(vertices, triangles, points)
    assert weights.min() >= 0 and weights.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert distances == pytest.approx(distances_by_brute_force(vertices[triangles], points), abs=1e-5)
    feet = np.einsum("kj,kji->ki", weights, vertices[triangles[found]])
    assert length(feet - points) == pytest.approx(distances, abs=1e-5)


def test_a_fourth_coordinate_can_make_the_nearer_triangle_the_farther():
    vertices = np.c_[np.r_[FLAT, FLAT + (0, 0, 1)], [1, 1, 1, 0, 0, 0]]
    found, _, distances = closest_points(vertices, np.arange(6).reshape(2, 3), np.array([(0.5, 0.5, 0.25, 0)]))
    assert found == [1] and distances == pytest.approx([0.75])


def test_the_tests_of_what_is_under_a_surface_agree_on_a_sphere():
    random = np.random.default_rng(1)
    vertices, triangles = sphere()
    radii = random.choice([0.8, 0.9, 1.1, 1.2], 200)
    points = radii[:, None] * unit(np.c_[random.uniform(-0.5, 0.5, (200, 2)), np.ones(200)])
    assert signed_distances(vertices, vertices, triangles, points) == pytest.approx(radii - 1, abs=0.01)
    obstacle = Obstacle(vertices, triangles, np.zeros(3), np.eye(3), widest=1.2)
    assert obstacle.clearance(points) == pytest.approx(radii - 1, abs=0.01)
    in_front = points[:, 2] - np.sqrt(1 - length(points[:, :2]) ** 2)
    assert heights(points[..., None], vertices[..., None], triangles)[0][:, 0] == pytest.approx(in_front, abs=0.01)
    depth_map = DepthMap.of(Camera(np.zeros(3), np.eye(3), 1.5, 300), vertices, triangles)
    assert depth_map.heights(points) == pytest.approx(in_front, abs=0.015)
    assert length(depth_map.surface_points()) == pytest.approx(1, abs=0.01)
    assert depth_map.heights(np.array([(1.2, 0, -5), (9, 9, 0)])).tolist() == [np.inf, np.inf]


def test_a_ray_reports_a_triangle_ahead_of_its_point_or_behind_it():
    points = np.array([(0.5, 0.5, 0), (1, 0.5, 5), (1.5, 1.5, 0)])
    point, triangle, ahead = hits(points.T, RAMP.T, ONE_TRIANGLE.T, 0)
    assert dict(zip(point, ahead, strict=True)) == pytest.approx({0: 1.5, 1: -3}) and not triangle.any()


@pytest.mark.parametrize(("x", "margin", "count"), [(0.1, 0, 1), (0.1, 0.1, 0), (-0.1, 0, 0), (0, -1e-4, 1)])
def test_the_margin_shrinks_or_grows_a_triangle(x, margin, count):
    assert len(hits(np.array([(x, 1.0, 0)]).T, RAMP.T, ONE_TRIANGLE.T, margin)[0]) == count


def test_a_ray_misses_a_triangle_that_is_edge_on():
    assert not len(hits(np.array([(0.5, 0, 0)]).T, FLAT[:, [0, 2, 1]].T, ONE_TRIANGLE.T, -0.1)[0])


@pytest.mark.parametrize("seed", SEEDS)
def test_rays_agree_with_brute_force(seed):
    random = np.random.default_rng(seed)
    vertices, triangles = soup(random, 200)
    points = random.normal(size=(300, 3)) * random.choice([0.05, 1, 10], (300, 1))
    corners = vertices[triangles]
    to_weights = np.linalg.inv(np.dstack([corners[..., :2], np.ones(triangles.shape)]))
    weights = np.einsum("pi,tij->ptj", np.c_[points[:, :2], np.ones(len(points))], to_weights)
    point, triangle, ahead = hits(points.T, vertices.T, triangles.T, 0)
    assert len(point) > 100
    assert sorted(np.c_[point, triangle].tolist()) == np.argwhere((weights > 0).all(axis=2)).tolist()
    assert ahead == pytest.approx((weights[point, triangle] * corners[triangle, :, 2]).sum(1) - points[point, 2])


def test_a_height_is_measured_from_the_frontmost_triangle():
    points = np.array([(0.5, 0.5, 2), (1, 0.5, 0.5), (3, 3, 0)])
    found, vertex = heights(points[..., None], np.r_[FLAT, RAMP][..., None], np.arange(6).reshape(2, 3))
    assert found[:, 0] == pytest.approx([0.5, -1.5, np.inf]) and min(vertex[:2, 0]) >= 3


def test_no_height_is_measured_from_a_steep_triangle():
    assert heights(np.array([(0.5, 0.5, 0)])[..., None], (RAMP * (1, 1, 10))[..., None], ONE_TRIANGLE)[0] == np.inf


def test_no_ray_slips_through_an_edge_or_a_vertex():
    vertices, triangles = grid(5)
    assert heights(grid(9)[0][..., None] + [[0], [0], [2]], vertices[..., None], triangles)[0] == pytest.approx(2)


@pytest.mark.parametrize("seed", SEEDS)
def test_heights_in_many_poses_are_those_of_each_pose_alone(seed):
    random = np.random.default_rng(seed)
    vertices, triangles = grid(6)
    surface = vertices[..., None] + random.normal(0, 0.02, (len(vertices), 3, 7)) + random.normal(0, 0.3, (3, 7))
    points = random.uniform(-0.5, 1.5, (80, 3, 7))
    together, vertex = heights(points, surface, triangles)
    assert 0.1 < np.isfinite(together).mean() < 0.9
    for pose in range(7):
        alone = heights(points[..., [pose]], surface[..., [pose]], triangles)
        assert together[:, pose] == pytest.approx(alone[0][:, 0]) and (vertex[:, pose] == alone[1][:, 0]).all()


def test_clearance_from_a_wall_is_measured_along_the_ray_from_the_centre():
    vertices, triangles = grid(41)
    wall = Obstacle(10 * vertices - (5, 5, 0), triangles, np.array([0, 0, -4.0]), np.eye(3))
    points = np.array([(0, 0, 1.0), (0, 0, -1), (6, 0, 4)])  # the last ray meets the wall at 5 of its 10 units
    assert wall.clearance(points) == pytest.approx([1, -1, 5], abs=0.02)
    assert wall.outward(points) == pytest.approx(np.array([(0, 0, 1), (0, 0, 1), (0.6, 0, 0.8)]))


@pytest.mark.parametrize("seed", SEEDS)
def test_outward_is_the_gradient_of_clearance_on_a_squashed_obstacle(seed):
    random = np.random.default_rng(seed)
    axes, centre = np.linalg.qr(random.normal(size=(3, 3)))[0] * [[0.5], [1], [1]], random.normal(size=3)
    vertices, triangles = sphere()
    obstacle = Obstacle(centre + vertices @ np.linalg.inv(axes).T, triangles, centre, axes, widest=1.2)
    points = centre + 1.5 * vertices[vertices[:, 2] > 0.8] @ np.linalg.inv(axes).T
    assert obstacle.clearance(points) == pytest.approx(0.5, abs=0.01)
    slopes = [(obstacle.clearance(points + step) - obstacle.clearance(points - step)) / 0.2 for step in np.eye(3) / 10]
    assert obstacle.outward(points) == pytest.approx(np.transpose(slopes), abs=0.04)


def test_blunting_keeps_a_tip_that_is_thinner_than_a_pixel():
    vertices, triangles = sphere()
    tip = np.array([0.2, 0.1, 1.5])
    needle = np.array([tip, unit(tip) + (1e-4, 0, 0), unit(tip) + (0, 1e-4, 0)])
    shape = np.r_[needle, vertices], np.r_[ONE_TRIANGLE, triangles + 3], np.zeros(3), np.eye(3)
    assert Obstacle(*shape, widest=1.2).clearance(0.9 * tip[None]) > 0
    assert Obstacle(*shape, blunting=1, widest=1.2).clearance(0.9 * tip[None]) < 0


def test_clearance_changes_gradually_past_the_edge_of_a_blunted_obstacle():
    row = Obstacle(FLAT + (-0.5, -0.5, 2), ONE_TRIANGLE, np.zeros(3), np.eye(3), blunting=1)
    path = np.linspace((0, -0.4, 2.1), (0, -0.8, 2.1), 81)
    assert row.clearance(path[:1]) < 0.1 and row.clearance(path[-1:]) > 0.5
    assert np.abs(np.diff(row.clearance(path))).max() < 10 * length(path[1] - path[0])


def test_an_obstacle_with_nothing_in_view_blocks_nothing():
    behind = Obstacle(FLAT - (0.5, 0.5, 9), ONE_TRIANGLE, np.zeros(3), np.eye(3))
    assert behind.clearance(np.array([(0, 0, 2.0)])) == pytest.approx([2])


def interpolated(nodes, triangles, between, cells=None, total=1.0, blur=0.0):
    """The weights of the nodes at themselves, and then at the points `between`."""
    points = np.r_[nodes, between]
    cells = length(points[:, None] - nodes).argmin(axis=1) if cells is None else cells
    links, ones = mesh.edge_uses(triangles, len(nodes)), np.ones(len(points))
    return interpolation(points, np.arange(len(nodes)), cells, links, total * ones, blur * ones).toarray()


def test_the_middle_of_an_equilateral_triangle_takes_a_third_from_each_corner():
    weights = interpolated(np.eye(3), ONE_TRIANGLE, np.full((1, 3), 1 / 3))
    assert weights == pytest.approx(np.r_[np.eye(3), np.full((1, 3), 1 / 3)], abs=1e-4)


@pytest.mark.parametrize("blur", [0, 1])
@pytest.mark.parametrize("seed", SEEDS)
def test_interpolation_keeps_linear_motion_and_each_rows_total(seed, blur):
    random = np.random.default_rng(seed)
    nodes, triangles = grid(9)
    nodes[:, :2] += random.normal(0, 0.015, (len(nodes), 2))
    between = random.uniform(0.1, 0.9, (200, 3)) * (1, 1, 0)
    weights = interpolated(nodes, triangles, between, total=0.5, blur=blur)
    assert weights.sum(axis=1) == pytest.approx(0.5, abs=1e-4)
    assert 2 * weights[len(nodes) :] @ nodes == pytest.approx(between, abs=0.0075)  # 6% of an edge
    assert (weights.diagonal() == 0.5).all() == (blur == 0)


def test_no_weight_jumps_by_half_a_percent_where_the_nearest_node_changes():
    nodes = grid(9)[0] @ [(1, 0, 0), (0.5, 0.87, 0), (0, 0, 1)]  # equilateral triangles
    triangles = Delaunay(nodes[:, :2]).simplices
    line = np.linspace((0.5, 0.3, 0), (1, 0.55, 0), 20_000)
    assert np.abs(np.diff(interpolated(nodes, triangles, line)[len(nodes) :], axis=0)).max() < 0.005


def test_rounding_does_not_choose_between_two_nodes_that_are_equally_far_from_a_cell():
    turns = np.exp(2j * np.pi * np.arange(24) / 24)
    nodes = np.r_[[(0, 0, 0)], np.c_[turns.real, turns.imag, np.zeros(24)]]
    fan = np.c_[np.zeros(24, int), np.arange(24) + 1, np.roll(np.arange(24), -1) + 1]
    rounded = nodes + np.random.default_rng(0).normal(0, 1e-6, (2, *nodes.shape))
    one, other = (interpolated(each, fan, 0.4 * nodes[1:]) for each in rounded)
    assert one == pytest.approx(other, abs=1e-3)


def test_interpolation_takes_nothing_from_a_nearer_sheet_that_is_not_linked():
    sheet, triangles = grid(5)
    nodes, cells = np.r_[sheet, sheet + (0, 0, 0.01)], np.r_[np.arange(50), 12]
    weights = interpolated(nodes, np.r_[triangles, triangles + 25], np.array([(0.52, 0.52, 0.01)]), cells)[-1]
    assert weights[:25].sum() == pytest.approx(1, abs=1e-4) and not weights[25:].any()


def test_fading_weights_are_squared_inverse_distances_less_that_of_the_farthest():
    assert fading_weights(np.array([(1.0, 2, 4, 4)]))[0] == pytest.approx([0.9, 0.1, 0], abs=1e-5)


@pytest.mark.parametrize("count", [1, 3, 30])
def test_nearest_weights_copy_a_node_and_average_between_nodes(count):
    random = np.random.default_rng(count)
    nodes = random.normal(size=(count, 3))
    weights = nearest_weights(nodes, np.r_[nodes, random.normal(size=(20, 3))])
    assert weights.min() >= 0 and weights @ np.ones(count) == pytest.approx(1, abs=1e-5)
    assert weights[:count].toarray() == pytest.approx(np.eye(count), abs=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_linear_field_has_no_kinks_on_any_flat_mesh(seed):
    points = np.random.default_rng(seed).random((40, 3)) * (1, 0.05, 0)
    triangles = Delaunay(points[:, :2]).simplices
    kinks = mesh.kinks(points, mesh.hinge_corners(triangles, *mesh.hinges(triangles)), 0.01)
    assert kinks @ (points @ (3, -2, 1) + 5) == pytest.approx(0, abs=1e-4)


def test_two_sheets_that_are_pinched_at_an_edge_make_two_hinges_only_on_request():
    triangles = np.array([(0, 1, 2), (1, 0, 3), (0, 1, 4), (1, 0, 5), (2, 1, 6)])
    assert np.array(mesh.hinges(triangles)).T.tolist() == [[1, 12]]
    assert np.array(mesh.hinges(triangles, across_pinches=True)).T.tolist() == [[1, 12], [0, 3], [6, 9]]


def test_a_kink_is_the_jump_in_slope_and_is_capped_on_a_sliver():
    points, corners = np.array([(0, 0, 0), (1, 0, 0), (0.5, 0.25, 0), (0.5, -1, 0)]), np.array([[0, 1, 2, 3]])
    assert mesh.kinks(points, corners, 0.1) @ (0, 0, 1, 1) == pytest.approx(0.1 * (4 + 1))
    assert mesh.kinks(points, corners, 0.5) @ (0, 0, 1, 0) == pytest.approx(1)


def test_scattered_points_are_the_same_in_any_order_and_mostly_so_after_rounding():
    random = np.random.default_rng(0)
    points, order, every = random.normal(size=(3000, 3)), random.permutation(3000), np.arange(3000)
    chosen = scattered(every, points, 300)
    assert len(chosen) == 300 and set(order[scattered(every, points[order], 300)]) == set(chosen)
    assert np.isin(scattered(every, points.round(3), 300), chosen).mean() > 0.8


def test_white_is_enamel_in_light_or_shade_and_not_pink_dark_or_unknown():
    enamel, shaded, gum, skin = (0.97, 0.95, 0.85), (0.55, 0.55, 0.6), (0.95, 0.72, 0.75), (0.9, 0.72, 0.63)
    colours = np.array([enamel, shaded, gum, skin, (0.3, 0.3, 0.3), (np.nan,) * 3])
    assert is_white(colours).tolist() == [True, True, False, False, False, False]


def test_only_triangles_whose_bounds_hold_a_pixels_centre_are_drawn():
    random, low, high = np.random.default_rng(0), np.array([0, 3]), np.array([9, 12])
    corners = random.uniform(-3, 15, (5000, 1, 3)) + random.normal(0, 0.4, (5000, 3, 3))
    corners[::2] = np.round(2 * corners[::2]) / 2  # These have corners on the centres.
    corners[::50, 0] *= 1e7
    first, last = np.ceil(corners.min(axis=1)[:, :2]), corners.max(axis=1)[:, :2]
    expected = np.flatnonzero((np.maximum(first, low) <= np.minimum(last, high)).all(axis=1))
    assert np.array_equal(covering(corners.reshape(-1, 3), np.arange(15000).reshape(-1, 3), low, high), expected)


def test_a_mesh_that_is_finer_than_the_pixels_is_drawn_without_holes():
    side, random = 400, np.random.default_rng(0)
    places = (np.argwhere(np.ones((side, side))) + random.uniform(-0.3, 0.3, (side**2, 2))) * 0.6 - 2
    first = np.arange(side**2).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    triangles = np.r_[np.add(first, (0, side, side + 1)), np.add(first, (0, 1, side + 1))]  # They are wound both ways.
    image = depth_image(np.c_[places, places @ (1, 2)].astype(np.float32), triangles, 230)
    assert np.allclose(image, np.add.outer(np.arange(230), 2 * np.arange(230)), atol=0.01)


def test_lowest_hits_finds_the_lower_of_two_sheets_along_any_axis():
    sheet = np.array([(0.0, 0, 0), (1, 0, 0), (0, 0, 1)])
    vertices, triangles = np.r_[sheet + (0, 3, 0), sheet + (0, 1, 0)], np.arange(6).reshape(2, 3)
    points = np.array([(0.2, 0, 0.2), (0.2, 2, 0.2), (2, 0, 2)])
    for shift in range(3):
        found = lowest_hits(
            np.roll(points, shift, axis=1), np.roll(vertices, shift, axis=1), triangles, (1 + shift) % 3
        )
        assert found.tolist() == [1, -1, np.inf]


def test_closest_points_with_slack_are_within_it(built_in):
    skin = built_in.only_object("head")
    points = skin.vertices[::7] + np.random.default_rng(0).normal(0, 0.004, skin.vertices[::7].shape)
    exact, rough = (closest_points(skin.vertices, skin.triangles, points, slack)[2] for slack in (0, 0.3))
    assert (rough > exact).any() and (0.7 * rough <= exact + 1e-7).all()
