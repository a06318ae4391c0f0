"""Other tests trust these heads' marks and roles, so they are checked here."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from expression_transfer.solver.geometry.mesh import area_normals, edge_uses, islands
from expression_transfer.solver.model.names import LIPS, Role, lids
from tools import heads


def assert_marks_are_loops(head):
    edges = edge_uses(head.triangles, len(head.vertices))
    for names in [LIPS, *map(lids, head.sides)]:
        upper, lower = (head.marks[name] for name in names)
        assert set(upper) & set(lower) == {upper[0], upper[-1]}
        for chain in (upper, lower):
            assert head.having(Role.SKIN)[chain].all()
            assert edges[chain[:-1], chain[1:]].min() > 0
            assert head.vertices[chain[0], 0] < head.vertices[chain[-1], 0]


def opening(head, names):
    upper, lower = (head.vertices[head.marks[name], 2] for name in names)
    return upper.mean() - lower.mean()


def test_built_in_face_has_the_arkit_keys_and_all_parts(built_in):
    assert len(built_in.keys) == 52
    assert set(built_in.objects) == {"head", "eyes", "teeth", "tongue", "lashes", "brows"}
    assert_marks_are_loops(built_in)
    assert built_in.vertices[built_in.marks["lid_upper.L"], 0].min() > 0
    assert opening(built_in, lids("L")) > 0.004


@pytest.mark.parametrize("role", [Role.EYEBALL, Role.UPPER_TEETH, Role.LOWER_TEETH])
def test_hard_parts_are_closed_face_outwards_and_stay_rigid(built_in, role):
    part = built_in.only(built_in.having(role))
    assert set(edge_uses(part.triangles, len(part.vertices)).data) == {2}
    assert (area_normals(part.vertices, part.triangles) * part.vertices[part.triangles[:, 0]]).sum() > 0
    start, end = part.triangles[:, :2].T
    rest = np.linalg.norm(part.vertices[start] - part.vertices[end], axis=1)
    for offsets in part.keys.values():
        posed = part.vertices + offsets
        assert np.linalg.norm(posed[start] - posed[end], axis=1) == pytest.approx(rest, abs=1e-7)


def test_parts_move_with_their_keys(built_in):
    jaw, gaze = built_in.keys["jawOpen"], built_in.keys["eyeLookOutLeft"]
    assert jaw[built_in.having(Role.LOWER_TEETH), 2].mean() < -0.01
    assert not jaw[built_in.having(Role.UPPER_TEETH)].any()
    left_eye = built_in.having(Role.EYEBALL) & (built_in.vertices[:, 0] > 0)
    assert gaze[left_eye][built_in.vertices[left_eye, 1].argmin(), 0] > 0.004
    assert built_in.keys["browInnerUp"][built_in.objects == "brows", 2].max() > 0.003


@pytest.mark.parametrize("shape", heads.SHAPES)
def test_every_shape_keeps_its_marks(make_head, shape):
    head = make_head(1, shape)
    assert_marks_are_loops(head)
    assert head.sides == (["L"] if shape == "one_eye" else ["L", "R"])
    gap = opening(head, lids("L"))
    assert abs(gap) < 0.0005 if shape == "shut_eyes" else gap > 0.001


@pytest.mark.parametrize("mesh", ["subdivided", "decimated", "remeshed"])
def test_other_meshes_are_manifold_and_keep_their_marks(make_head, mesh):
    head, original = make_head(2, mesh=mesh), make_head(2)
    skin = head.only(head.having(Role.SKIN))
    edges = edge_uses(skin.triangles, len(skin.vertices))
    assert edges.max() == 2 and islands(edges).max() == 0
    assert len(head.vertices) != len(original.vertices)
    assert_marks_are_loops(head)
    for name, chain in head.marks.items():
        assert cKDTree(original.vertices[original.marks[name]]).query(head.vertices[chain])[0].max() < 0.004


@pytest.mark.parametrize("split", ["seams", "flat"])
def test_splitting_keeps_the_surface_and_marks_all_twins(make_head, split):
    head, whole = make_head(2, split=split), make_head(2)
    assert len(head.vertices) > len(whole.vertices)
    assert np.array_equal(head.vertices[head.triangles], whole.vertices[whole.triangles])
    distances = cKDTree(whole.vertices[whole.marks["lip_upper"]]).query(head.vertices)[0]
    assert set(head.marks["lip_upper"]) == set(np.flatnonzero(distances == 0))


def test_holes_end_the_skin_at_the_marks(make_head):
    head = make_head(3, holes=True)
    edges, chain = edge_uses(head.triangles, len(head.vertices)), head.marks["lid_upper.L"]
    assert edges[chain[:-1], chain[1:]].max() == 1


def test_a_seed_gives_one_head():
    first, again, other = (heads.make_head(seed).vertices for seed in (4, 4, 5))
    assert np.array_equal(first, again)
    assert np.abs(first - other).max() > 0.005
