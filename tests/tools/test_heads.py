"""Other tests trust these heads' marks and roles, so they are checked here."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from expression_transfer.solver.geometry.mesh import area_normals, edge_uses, half_edges, islands
from expression_transfer.solver.geometry.raster import depth_image
from expression_transfer.solver.model.names import LIPS, Role, lids
from tools import heads
from tools.heads.people import MOUTH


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


def test_eye_keys_leave_the_inside_of_the_mouth_still(built_in):
    is_lining = built_in.having(Role.SKIN) & np.isclose(built_in.colours, MOUTH).all(axis=1)
    assert is_lining.sum() > 100
    assert not any(offsets[is_lining].any() for name, offsets in built_in.keys.items() if name.startswith("eye"))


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


MODELLED = [heads.game_head, heads.anime_head, heads.cartoon_head]
INSIDE_THE_MOUTH = [Role.UPPER_TEETH, Role.LOWER_TEETH, Role.TONGUE]


def count_pieces(head):
    return islands(edge_uses(head.triangles, len(head.vertices))).max() + 1


def area_in_view(head, chosen, yaw=0):
    """Square millimetres of the chosen vertices' triangles that nothing else hides, from the front or `yaw` degrees."""
    x, y, z = 1000 * Rotation.from_euler("z", yaw, degrees=True).apply(head.vertices).T
    points, theirs = np.c_[x + 150, z + 150, -y], chosen[head.triangles].all(axis=1)
    return (depth_image(points, head.triangles[theirs], 300) > depth_image(points, head.triangles[~theirs], 300)).sum()


def colours_of(head, vertices):
    """Mean sRGB colour and painted share of the vertices' triangles, as the solver reads them."""
    return head.face().evidence.colours_of(np.flatnonzero(vertices[head.triangles].all(axis=1))).mean(axis=0)


def of_material(head, word):
    texturing = head.texturing
    return np.array([word in chart.material for chart in texturing.charts])[texturing.chart_of]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("make", MODELLED)
def test_modelled_heads_are_sound_and_show_their_eyes_but_not_their_teeth(make, seed):
    head = make(seed).without("hair")
    sides = np.c_[half_edges(head.triangles)]
    assert len(np.unique(sides, axis=0)) == len(sides), "manifold, and wound one way"
    assert np.linalg.norm(area_normals(head.vertices, head.triangles), axis=1).min() > 1e-9
    assert sum(bone.weights for bone in head.bones.values()) == pytest.approx(1)
    assert head.vertices[head.marks["lid_upper.L"], 0].min() > 0
    assert opening(head, lids("L")) > 0.004 and 0 < opening(head, LIPS) < 0.0005
    if make is not heads.cartoon_head:
        assert_marks_are_loops(head)
    bare = head.only(~head.having(Role.FOLLOWER))
    assert area_in_view(bare, bare.having(Role.EYEBALL)) > 250
    for yaw in (0, 60):
        assert area_in_view(head, np.isin(head.roles, [role.value for role in INSIDE_THE_MOUTH]), yaw) < 15


@pytest.mark.parametrize("make", MODELLED)
def test_modelled_pieces_face_outwards(make):
    head = make()
    for role in [Role.SKIN, Role.EYEBALL, Role.FOLLOWER, *([] if make is heads.game_head else INSIDE_THE_MOUTH)]:
        part = head.triangles[head.having(role)[head.triangles].all(axis=1)]
        assert not len(part) or (area_normals(head.vertices, part) * head.vertices[part[:, 0]]).sum() > 0, role


@pytest.mark.parametrize("make", MODELLED)
def test_a_seed_gives_one_modelled_head(make):
    first, again, other = (make(seed) for seed in (4, 4, 5))
    assert np.array_equal(first.vertices, again.vertices)
    assert abs(np.ptp(first.vertices[:, 2]) - np.ptp(other.vertices[:, 2])) > 0.001


@pytest.mark.parametrize("make", MODELLED)
def test_evidence_has_white_teeth_and_a_red_tongue_through_every_change(make):
    original = make(1)
    changed = heads.turned(heads.shuffled(heads.seam_split(heads.subdivided(original))), 3)
    for head in (original, changed):
        assert colours_of(head, head.having(Role.LOWER_TEETH)).min() > 0.85
        red, green, _, _ = colours_of(head, head.having(Role.TONGUE))
        assert red > 1.5 * green
        evidence = head.face().evidence
        eyes = [bone for bone in evidence.bones if bone.name.lower().endswith(("eye", "eye.l", "eye.r"))]
        assert len(eyes) == 2 and all(head.having(Role.EYEBALL)[bone.vertices].all() for bone in eyes)
        assert (eyes[0].head - head.vertices[head.marks["lip_upper"][0]]) @ evidence.up > 0
        assert abs((eyes[0].head - eyes[1].head) @ evidence.up) < 1e-6
    assert not original.face(shape_only=True).evidence.materials


def test_game_head_is_small_and_joined():
    head, fused, split = heads.game_head(), heads.game_head(joined_eyes=True), heads.game_head(seams=True)
    assert 900 < len(head.vertices) < 1100 and len(head.marks["lid_upper.L"]) == 6
    assert set(head.objects) == {"head"}
    assert (count_pieces(head), count_pieces(fused)) == (3, 1)
    assert area_in_view(fused, fused.having(Role.EYEBALL)) > 250
    assert count_pieces(split) > 8
    assert np.array_equal(split.vertices[split.triangles], head.vertices[head.triangles])


def turned_by_bone(head, name, degrees):
    bone = head.bones[name]
    arms = head.vertices - bone.ends[0]
    motion = Rotation.from_euler("x", degrees, degrees=True).apply(arms) - arms
    return replace(head, vertices=head.vertices + bone.weights[:, None] * motion)


def test_game_heads_bones_open_its_mouth_and_lower_its_lids():
    head = heads.game_head(2)
    gaping = turned_by_bone(head, "Bip01 Jaw", 18)
    upper, lower = (gaping.vertices[head.marks[name], 2] for name in LIPS)
    assert (upper - lower).max() > 0.02
    assert area_in_view(gaping, head.having(Role.LOWER_TEETH)) > 30
    still = head.having(Role.UPPER_TEETH) | (head.vertices[:, 2] > -0.02) | (head.vertices[:, 2] < -0.15)
    assert np.array_equal(gaping.vertices[still], head.vertices[still])
    winking = turned_by_bone(head, "Bip01 LEyelidTop", 25)
    assert opening(winking, lids("L")) < 0.4 * opening(winking, lids("R"))


@pytest.mark.parametrize("seed", range(3))
def test_anime_head_is_built_of_cards(seed):
    head = heads.anime_head(seed)
    assert set(head.objects) == {"head", "body", "hair"}
    assert count_pieces(head.only(of_material(head, "Face_00_SKIN") | of_material(head, "EyeWhite"))) == 1
    assert count_pieces(head.only(head.having(Role.EYEBALL))) == 4
    for word in ("Highlight", "Eyeline", "Eyelash", "Brow"):
        assert 0.02 < colours_of(head, of_material(head, word))[3] < 0.3
    liner = head.vertices[of_material(head, "Eyeline") & (head.vertices[:, 0] > 0)]
    assert np.ptp(liner, axis=0)[::2] == pytest.approx((0.066, 0.029), abs=0.003)
    for role in INSIDE_THE_MOUTH:
        part = head.only(head.having(role))
        assert count_pieces(part) == 1 and 200 < len(part.vertices) < 240 and of_material(part, "FaceMouth").all()
    assert head.vertices[head.having(Role.LOWER_TEETH), 1].min() < head.vertices[head.having(Role.TONGUE), 1].min()
    bald = head.without("hair")
    brows, bare_brows = (area_in_view(each, of_material(each, "Brow")) for each in (head, bald))
    assert bare_brows > 1400 and brows < bare_brows / 2


def test_cartoons_lids_are_shells_outside_its_bulging_eyeballs():
    head = heads.cartoon_head(1)
    left = head.vertices[:, 0] > 0
    shells, ball = (head.vertices[(head.objects == name) & left] for name in ("lids", "eyes"))
    centre = head.bones["eye.L"].ends[0]
    assert count_pieces(head.only_object("lids")) == 4
    assert all((head.objects[head.marks[name]] == "lids").all() for side in "LR" for name in lids(side))
    assert np.linalg.norm(shells - centre, axis=1).min() > np.linalg.norm(ball - centre, axis=1).max()
    assert area_in_view(head, (head.objects == "eyes") & left, -90) > 300
    assert np.ptp(head.vertices[head.marks["lip_upper"], 0]) > 2.5 * centre[0]


@pytest.mark.parametrize("make", [heads.make_head, *MODELLED])
def test_accessories_leave_the_head_as_it_was(make):
    head = make(2).without("hair")
    count = len(head.vertices)
    glasses, outlined, blushing = heads.with_glasses(head), heads.with_outline(head), heads.with_blush(head)
    for worn in (glasses, outlined, blushing):
        assert np.array_equal(worn.vertices[:count], head.vertices)
        assert all(np.array_equal(worn.marks[name], chain) for name, chain in head.marks.items())
        assert not head.bones or sum(bone.weights for bone in worn.bones.values()) == pytest.approx(1)
    lenses = of_material(glasses, "Lens")
    assert glasses.vertices[lenses, 1].max() < head.vertices[head.having(Role.EYEBALL), 1].min()
    assert colours_of(glasses, lenses)[3] == 0
    shell = outlined.only_object("outline")
    assert len(shell.vertices) == len(head.only(head.having(Role.SKIN)).vertices)
    assert (area_normals(shell.vertices, shell.triangles) * shell.vertices[shell.triangles[:, 0]]).sum() < 0
    assert [area_in_view(blushing, of_material(blushing, "Blush"), yaw) for yaw in (0, 45, 90)] == [0, 0, 0]
