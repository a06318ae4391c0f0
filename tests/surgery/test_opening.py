"""Seeded heads are sealed, opened again and rigged, on arrays."""

from dataclasses import replace

import numpy as np
import pytest
from opening_checks import SKIN_SRGB, front_view, is_like, share_showing, with_keys
from scipy.spatial.transform import Rotation

from expression_transfer.opening import NothingSealed, OutlineError, open_face
from expression_transfer.pipeline.opening import plan
from expression_transfer.solver import Bone, Face, MarkError, Role, TransferError, check_marks
from expression_transfer.solver.anatomy.head import Cutout, Head
from expression_transfer.solver.detection import complete_marks
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.vectors import smoothstep
from expression_transfer.solver.geometry.welding import weld
from expression_transfer.solver.surgery.dentition import suited_teeth
from expression_transfer.solver.surgery.pieces import LINING, OWN_PAINT
from tools import heads
from tools.heads.head import joined, piece
from tools.heads.parts import HAIR, IRIS, SCLERA
from tools.heads.sealing import sealed, true_outlines
from tools.heads.texturing import Chart, layers
from tools.heads.topology import with_holes
from tools.heads.warps import muzzle

EVERYTHING = ("lids", "eyeballs", "lips", "a mouth", "teeth", "a tongue")
INSIDE = ("upper_teeth", "lower_teeth", "tongue")


@pytest.fixture(scope="module")
def person(make_head):
    return make_head(2)


@pytest.fixture(scope="module")
def scan(person):
    return sealed(person).face(), true_outlines(person)


def assert_blinks(face, keys, outline):
    at_rest, shut = (front_view(face, outline, offsets) for offsets in (0, keys["eyeBlinkLeft"]))
    was_eye = np.isin(face.triangles[at_rest[1], 0], face.marks["part_eyeball"])
    assert was_eye.mean() > 0.05
    assert share_showing(face, shut[1], "part_eyeball") < 0.03 * was_eye.mean()
    assert is_like(shut[0][was_eye], SKIN_SRGB).mean() > 0.6  # the rest is the lash line
    assert not is_like(shut[0], np.array(SCLERA) ** (1 / 2.2)).mean() > 0.002


def assert_talks(face, keys, outline):
    inside = ("part_upper_teeth", "part_lower_teeth", "part_tongue")
    at_rest, gaping = (front_view(face, outline, offsets, 1)[1] for offsets in (0, keys["jawOpen"]))
    assert sum(share_showing(face, at_rest, mark) for mark in inside) < 0.001
    upper, lower, tongue = (share_showing(face, gaping, mark) for mark in inside)
    assert upper + lower > 0.003 and tongue > 0.003
    assert (gaping[35:65, 30:60] >= 0).all()


@pytest.mark.parametrize(
    ("seed", "shape", "topology", "split"),
    [
        (1, "human", "quads", None),
        (2, "human", "decimated", heads.seam_split),
        (3, "muzzle", "remeshed", None),
        (4, "huge_eyes", "decimated", heads.flat_split),
    ],
)
def test_a_sealed_head_looks_the_same_and_then_blinks_and_talks(make_head, seed, shape, topology, split):
    head = make_head(seed, shape, topology)
    outlines, before = true_outlines(head), (split or (lambda same: same))(sealed(head)).face()
    opened = open_face(before, outlines)
    face = opened.face
    assert opened.made == EVERYTHING and check_marks(face) == ()
    for outline in outlines.values():
        assert is_like(front_view(face, outline)[0], front_view(before, outline)[0], 0.15).mean() > 0.93
    keys = with_keys(face)
    assert_blinks(face, keys, outlines["eye.L"])
    assert_talks(face, keys, outlines["mouth"])


def test_the_skin_behind_small_cut_lips_does_not_stand_across_the_open_mouth(scan):
    lips = scan[1]["mouth"][1] + 0.35 * (scan[1]["mouth"] - scan[1]["mouth"][1])
    opened = open_face(scan[0], scan[1] | {"mouth": lips})
    triangles = front_view(opened.face, lips, with_keys(opened.face)["jawOpen"], 1)[1]
    assert (opened.materials[triangles[opened.is_added[triangles]]] == OWN_PAINT).mean() < 0.06


def test_a_brow_that_juts_out_over_a_sealed_eye_stays_in_a_blink(person):
    head, outlines = sealed(person), true_outlines(person)
    top, size = outlines["eye.L"][1], np.ptp(outlines["eye.L"][:, 0])
    above = (head.vertices[:, 2] - top[2]) / size
    jutting = smoothstep(-0.02, 0.08, above) * smoothstep(1.5, 0.3, above) * (head.vertices[:, 1] < top[1] + size)
    face = open_face(
        replace(head, vertices=head.vertices - np.outer(jutting, (0, 0.3 * size, 0))).face(), outlines
    ).face
    on_brow = (np.abs(face.vertices[:, 0] - top[0]) < 0.2 * size) & (face.vertices[:, 1] < top[1] - 0.2 * size)
    on_brow &= np.abs(face.vertices[:, 2] - top[2]) < 0.3 * size
    drop = -with_keys(face)["eyeBlinkLeft"][:, 2]
    assert on_brow.sum() > 5 and drop[on_brow].max() < 0.25 * drop[face.marks["lid_upper.L"]].max()


def test_the_cut_leaves_no_crack_and_every_new_face_winds_as_the_skin_does(scan):
    def faults(face):
        points, triangles, _ = weld(face.vertices, face.triangles)
        one_way = np.unique(np.c_[mesh.half_edges(triangles)], axis=0)
        return mesh.border_vertices(mesh.edge_uses(triangles, len(points))).sum(), triangles.size - len(one_way)

    assert faults(open_face(*scan).face) == faults(scan[0])


def test_the_iris_turns_with_the_eye_and_is_whole_where_the_lid_hid_it(scan):
    face, outline = open_face(*scan).face, scan[1]["eye.L"]
    looking = with_keys(face)["eyeLookOutLeft"]
    at_rest, turned = (is_like(front_view(face, outline, by)[0], np.array(IRIS) ** (1 / 2.2)) for by in (0, looking))
    assert np.argwhere(turned)[:, 0].mean() - np.argwhere(at_rest)[:, 0].mean() > 7
    ball = np.isin(face.triangles, face.marks["part_eyeball"]).all(axis=1)
    bare = replace(face, triangles=np.where(ball[:, None], face.triangles, 0))
    across, high = np.ptp(np.argwhere(is_like(front_view(bare, outline)[0], np.array(IRIS) ** (1 / 2.2))), axis=0)
    assert abs(across - high) < 0.15 * across and across > 30


def test_keys_and_weights_go_through_the_cut_and_new_parts_go_with_the_skull(scan):
    before, outlines = scan
    heights, level = before.vertices[:, 2], outlines["mouth"][1, 2]
    jaw = np.clip((level + 0.02 - heights) / 0.1, 0, 1)
    bones = tuple(Bone(name, np.zeros(3), np.arange(len(jaw)), w) for name, w in (("jaw", jaw), ("head", 1 - jaw)))
    face = replace(
        before, keys={"taller": before.vertices * (0, 0, 0.1)}, evidence=replace(before.evidence, bones=bones)
    )
    opened = open_face(face, outlines)
    after = opened.face
    on_skin = np.unique(after.triangles[~opened.is_added])
    assert after.keys["taller"][on_skin] == pytest.approx(after.vertices[on_skin] * (0, 0, 0.1), abs=4e-5)
    jaw, skull = (np.bincount(bone.vertices, bone.weights, len(after.vertices)) for bone in after.evidence.bones)
    assert jaw + skull == pytest.approx(1)
    assert jaw[after.marks["lip_lower"]].min() > 0.1
    assert not jaw[np.r_[after.marks["part_upper_teeth"], after.marks["part_eyeball"]]].any()
    far = np.flatnonzero(before.vertices[:, 1] > 0)  # the back of the head
    assert np.array_equal(after.vertices[np.isin(opened.originals, far)], before.vertices[far])


def test_any_place_size_and_turn_give_the_same_mouth(scan):
    face, outlines = scan
    matrix = 250 * Rotation.random(random_state=5).as_matrix()
    moved = Face(face.vertices @ matrix + 40, face.triangles, evidence=replace(face.evidence, up=matrix[2]))
    first = open_face(replace(face, evidence=replace(face.evidence, up=np.eye(3)[2])), outlines).face
    second = open_face(moved, {name: points @ matrix + 40 for name, points in outlines.items()}).face
    for mark in ("part_upper_teeth", "part_eyeball", "lid_upper.L"):
        here, there = (one.vertices[one.marks[mark]].mean(axis=0) for one in (first, second))
        assert there == pytest.approx(here @ matrix + 40, abs=250 * 0.001)


def test_only_what_is_sealed_is_opened(person):
    outlines = true_outlines(person)
    painted_eyes = open_face(sealed(person, mouth=False).face(marked=False), outlines)
    assert painted_eyes.made == ("lids", "eyeballs")
    assert_blinks(painted_eyes.face, with_keys(painted_eyes.face), outlines["eye.L"])
    assert open_face(sealed(person, eyes=False).face(marked=False), outlines).made == EVERYTHING[2:]
    with pytest.raises(NothingSealed):
        open_face(person.face(marked=False), outlines)


def test_balls_that_show_through_the_skin_are_kept_and_get_lids(person):
    head, outlines = sealed(person, beads=True), true_outlines(person)
    vertices = head.vertices.copy()
    for side in (1, -1):
        ball = (head.objects == "eyes") & (side * vertices[:, 0] > 0)
        middle, size = vertices[ball].mean(axis=0), np.ptp(vertices[ball], axis=0)
        shape = (vertices[ball] - vertices[ball].min(axis=0)) / size - 0.5
        vertices[ball] = middle + size[0] * (2 * shape + (0, 0.78, 0))
    opened = open_face(replace(head, vertices=vertices).face(), outlines)
    assert "lids" in opened.made and "eyeballs" not in opened.made
    assert np.array_equal(opened.originals[opened.face.marks["part_eyeball"]], np.flatnonzero(head.objects == "eyes"))
    shut = front_view(opened.face, outlines["eye.L"], with_keys(opened.face)["eyeBlinkLeft"])[1]
    assert share_showing(opened.face, shut, "part_eyeball") < 0.005


def test_a_thick_lash_line_keeps_its_thickness_in_a_blink(make_head):
    head = make_head(3, "anime")
    before, outlines = sealed(head, liner=0.2).face(), true_outlines(head)
    face, dark = open_face(before, outlines).face, np.array(HAIR) ** (1 / 2.2)
    painted, at_rest, shut = (
        is_like(front_view(one, outlines["eye.L"], by)[0], dark).mean()
        for one, by in ((before, 0), (face, 0), (face, with_keys(face)["eyeBlinkLeft"]))
    )
    assert at_rest == pytest.approx(painted, rel=0.15)
    assert 0.4 * painted < shut < 1.3 * painted


def test_under_a_jutting_brow_a_new_lid_shuts_the_eye(scan):
    before, outlines = scan
    middle, width = outlines["eye.L"].mean(axis=0), np.ptp(outlines["eye.L"][:, 0])

    def with_brow(points):
        rise = (points[:, 2] - middle[2]) / width
        return points - np.outer(
            np.interp(rise, (-0.2, 0.4, 2), (0, 0.4, 0)) * (points[:, 1] < middle[1] + width), (0, width, 0)
        )

    face = replace(before, vertices=with_brow(before.vertices))
    opened = open_face(face, {name: with_brow(points) for name, points in outlines.items()})
    assert not np.isin(opened.face.marks["lid_upper.L"], opened.face.triangles[~opened.is_added]).any()
    assert_blinks(opened.face, with_keys(opened.face), outlines["eye.L"])


def test_a_hollow_mouth_gets_teeth_and_a_hole_gets_a_lining_too(person):
    hollow = person.without("teeth", "tongue")
    opened = open_face(hollow.face())
    assert opened.made == ("teeth", "a tongue") and opened.is_intact.sum() == len(hollow.triangles)
    assert_talks(opened.face, with_keys(opened.face), true_outlines(person)["mouth"])
    assert open_face(person.without("teeth").face()).made == ("teeth",)
    lined = open_face(with_holes(hollow).face())
    assert (lined.materials == LINING).any()
    assert_talks(lined.face, with_keys(lined.face), true_outlines(person)["mouth"])


@pytest.mark.parametrize("make", [heads.game_head, heads.anime_head, heads.cartoon_head])
def test_teeth_of_any_kind_are_not_doubled(make):
    with pytest.raises(NothingSealed):
        open_face(make(1).face())


def test_teeth_can_be_left_out(scan):
    opened = open_face(*scan, teeth=False)
    assert "teeth" not in opened.made and "part_upper_teeth" not in opened.face.marks


def test_a_single_eye_needs_no_second_outline(make_head):
    head = make_head(1, "one_eye")
    face = open_face(sealed(head).face(), true_outlines(head)).face
    assert sum(mark.startswith("lid_upper") for mark in face.marks) == 1 and check_marks(face) == ()


def test_outlines_may_run_either_way_and_under_each_others_names(scan):
    face, outlines = scan
    muddled = {
        "eye.L": outlines["eye.R"][[2, 1, 0, 3]],
        "eye.R": outlines["eye.L"][[0, 3, 2, 1]],
        "mouth": outlines["mouth"][::-1],
    }
    first, second = open_face(face, outlines).face, open_face(face, muddled).face
    for mark in ("lid_upper.L", "lid_lower.R", "lip_upper"):
        here, there = (one.vertices[one.marks[mark]].mean(axis=0) for one in (first, second))
        assert there == pytest.approx(here, abs=0.001)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("eye.L", lambda all: all["eye.L"] + (0, -0.04, 0), "left eye lies off the surface"),
        ("eye.L", lambda all: all["eye.L"][[0, 2, 1, 3]], "left eye crosses itself"),
        ("eye.R", lambda all: all["eye.L"] + (0.002, 0, 0), "left eye crosses that of the right eye"),
        ("eye.L", lambda all: all["eye.L"][:3], "needs at least 4"),
        ("mouth", lambda all: all["mouth"][[0, 2, 1]], "mouth turns back on itself"),
        ("mouth", lambda all: all["mouth"] * np.nan, "three finite numbers"),
        ("nose", lambda all: all["mouth"], "no outline 'nose'"),
    ],
)
def test_a_wrong_outline_is_named(scan, name, spoil, message):
    with pytest.raises(OutlineError, match=message):
        open_face(scan[0], {**scan[1], name: spoil(scan[1])})


@pytest.mark.parametrize(("seed", "yaw"), [(1, 0), (2, 180), (5, 90)])
def test_outlines_are_proposed_on_a_person_who_faces_any_way(make_head, seed, yaw):
    head, turn = make_head(seed, body=yaw == 180), Rotation.from_euler("z", yaw, degrees=True).as_matrix()
    face, truth = sealed(head).face(), true_outlines(head)
    with pytest.raises(MarkError):
        complete_marks(face)
    proposed = open_face(replace(face, vertices=face.vertices @ turn.T)).outlines
    for name, clicks in truth.items():
        misses = ((proposed[name] @ turn)[:: 3 if name == "mouth" else 2] - clicks)[:, ::2]
        assert np.linalg.norm(misses, axis=1).mean() < 0.12 * np.ptp(clicks[:, 0])


def test_a_lone_eye_is_proposed_alone(make_head):
    assert list(open_face(sealed(make_head(1, "one_eye")).face()).outlines) == ["eye.L", "mouth"]


def test_clicks_are_asked_for_where_no_face_is_seen(make_head):
    head = make_head(3, body=True)
    below_chin = head.vertices[:, 2] < head.vertices[head.marks["lip_lower"], 2].min() - 0.05
    with pytest.raises(OutlineError, match="Place Outlines"):
        open_face(head.only(below_chin).face(marked=False))


@pytest.mark.parametrize(("kind", "pieces"), [("band", 1), ("rodent", 3), ("fangs", 13)])
def test_each_kind_of_teeth_is_hidden_at_rest_and_shows_in_an_open_mouth(scan, kind, pieces):
    face = open_face(*scan, teeth=kind).face
    island = mesh.islands(mesh.edge_uses(face.triangles, len(face.vertices)))
    assert len(np.unique(island[face.marks["part_upper_teeth"]])) == pieces
    assert_talks(face, with_keys(face), scan[1]["mouth"])


def test_a_muzzle_gets_fangs_and_a_person_human_teeth(make_head, scan):
    def tooth_count(*arguments, **options):
        return len(open_face(*arguments, **options).face.marks["part_upper_teeth"])

    dog = make_head(2, "muzzle")
    human, fangs = (tooth_count(*scan, teeth=kind) for kind in ("human", "fangs"))
    assert tooth_count(*scan) == human != fangs == tooth_count(sealed(dog).face(), true_outlines(dog))
    with pytest.raises(TransferError, match="no teeth of the kind 'tusks'"):
        open_face(*scan, teeth="tusks")


def test_a_dark_nose_tells_a_long_snout_from_a_beak_and_side_eyes_tell_a_grazer(person):
    head = muzzle(person, 0.17)
    outlines, bare = true_outlines(head), replace(sealed(head), texturing=None)
    corners = outlines["mouth"][1] + 0.025 * np.array([(-1, -1, 0.5), (1, -1, 0.5), (1, -1, 2), (-1, -1, 2)])
    face = joined(bare, piece(corners, np.array([(0, 1, 2, 3)]), "head", Role.FOLLOWER, (0, 0, 0))).face()
    is_nose = face.triangles[:, 0] >= len(bare.vertices)

    def teeth(nose, sweep=0):
        def swept(points):
            return points + np.outer(sweep * np.abs(points[:, 0]), (0, 1, 0))

        tints = np.where(is_nose, nose, 0.8)[:, None, None] * np.ones((3, 3))
        lines = {name: swept(line) for name, line in outlines.items()}
        return suited_teeth(plan(replace(face, vertices=swept(face.vertices)), lines, tints))

    assert [teeth(0.8), teeth(0.1), teeth(0.1, sweep=1)] == ["none", "fangs", "human"]


def test_lips_that_end_just_inside_get_a_lining(person):
    head = person.without("teeth", "tongue")
    skin = Head.of(cutout := Cutout.of(head.face()), cutout.twins)
    deep = skin.originals[skin.skin.vertices[skin.skin.lining & (skin.skin.depth > 0.12)]]
    head = head.only_faces(head.face_means(np.isin(np.arange(len(head.vertices)), deep)) == 0)
    opened = open_face(head.face())
    assert opened.made == ("a mouth", "teeth", "a tongue")
    near = np.linalg.norm(opened.face.vertices - true_outlines(person)["mouth"][1], axis=1) < 0.03
    on_skin = ~np.isin(np.arange(len(near)), np.concatenate([opened.face.marks[f"part_{n}"] for n in INSIDE]))
    assert not (mesh.border_vertices(mesh.edge_uses(opened.face.triangles, len(near))) & near & on_skin).any()


@pytest.mark.parametrize(("colour", "is_tooth"), [((0.9, 0.9, 0.85), True), ((0.2, 0.1, 0.05), False)])
def test_a_buck_tooth_gets_no_second_row_behind_it_but_a_cigar_stub_does(person, colour, is_tooth):
    outlines = true_outlines(person)
    middle = outlines["mouth"][len(outlines["mouth"]) // 2]
    corners = middle + 0.004 * np.array([(-1, -0.5, 0), (1, -0.5, 0), (0, 1, 0), (0, -1, -3)])
    bit = piece(corners, np.array([(0, 1, 2), (0, 3, 1), (1, 3, 2), (2, 3, 0)]), "bit", Role.STILL, colour)
    bit = bit.painted(Chart("Bit", layers(colour)), corners[:, ::2])
    assert ("teeth" in open_face(joined(sealed(person), bit).face(), outlines).made) != is_tooth


@pytest.mark.parametrize(("liner", "has_lashes"), [(0.04, True), (0, False)])
def test_a_thin_lash_line_runs_unbroken_along_a_shut_eye(person, liner, has_lashes):
    outlines = true_outlines(person)
    face = open_face(sealed(person, liner=liner).face(), outlines).face
    assert ("part_follower" in face.marks) == has_lashes
    if has_lashes:
        shut = front_view(face, outlines["eye.L"], with_keys(face)["eyeBlinkLeft"], 0.4)[0]
        assert is_like(shut[:, :70], np.array(HAIR) ** (1 / 2.2)).sum(axis=1).min() >= 2
