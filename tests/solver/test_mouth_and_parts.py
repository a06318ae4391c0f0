from dataclasses import replace

import numpy as np
import pytest
from face_checks import dense, in_view, lip_shift, norms, strain, width

from expression_transfer.solver import Role, Settings, find_parts, transfer
from tools.heads import joined
from tools.heads.parts import eyeball
from tools.heads.warps import scale_mouth

TEETH = [Role.UPPER_TEETH, Role.LOWER_TEETH]


@pytest.mark.parametrize(
    ("seed", "shape", "mesh", "split", "extras"),
    [
        (20, "human", "quads", "seams", {"hair": True, "beard": True}),
        (21, "anime", "decimated", "flat", {"turned": True}),
        (22, "muzzle", "remeshed", "none", {"holes": True}),
        (23, "side_eyes", "triangles", "none", {}),
        (24, "flat_eyes", "decimated", "none", {"body": True}),
    ],
)
def test_parts_are_told_by_their_shape(make_head, seed, shape, mesh, split, extras):
    head = make_head(seed, shape, mesh, split, **extras)
    found = np.empty(len(head.vertices), object)
    for part in find_parts(head.face()):
        found[part.vertices] = part.role.value
    is_part = head.objects != "head"
    assert (found == head.roles)[is_part].all()


@pytest.mark.parametrize("behind_lips", [0.022, 0.029, 0.036])
def test_a_loose_tooth_beside_the_nostril_is_not_taken_for_a_nose(built_in, behind_lips):
    centre = built_in.vertices[built_in.marks["lip_upper"]].mean(axis=0) + (0.02, behind_lips, 0.012)
    head = joined(built_in, eyeball(centre, 0.005))  # Any small closed piece will do.
    (role,) = (part.role for part in find_parts(head.face()) if len(head.vertices) - 1 in part.vertices)
    assert role is Role.UPPER_TEETH


def test_an_eyeball_that_shares_one_vertex_with_the_skin_is_still_an_eyeball(make_head):
    head = make_head(1, "human", "remeshed")
    face, lid = head.face(shape_only=True), head.vertices[head.marks["lid_upper.L"]].mean(axis=0)
    ball = np.flatnonzero(head.having(Role.EYEBALL) & (head.vertices[:, 0] > 0))
    skin = np.flatnonzero((head.objects == "head") & (head.vertices[:, 2] > lid[2] + 0.008))
    top = ball[head.vertices[ball, 2].argmax()]
    shared = skin[norms(head.vertices[skin] - head.vertices[top] + (0, 0.01, 0)).argmin()]
    merged = replace(face, triangles=np.where(face.triangles == top, shared, face.triangles))
    (found,) = (part.vertices for part in find_parts(merged) if part.role is Role.EYEBALL)
    assert np.isin(ball[ball != top], found).all()
    assert shared not in found


def test_the_artist_can_correct_a_part(make_head, keys_on):
    head = make_head(1, "human", "remeshed")
    tongue = np.flatnonzero(head.having(Role.TONGUE))
    face = replace(head.face(), marks=head.marks | {Role.STILL.mark: tongue})
    assert keys_on(head, "jawOpen")["jawOpen"][tongue].any()
    assert not keys_on(head, "jawOpen", face=face)["jawOpen"][tongue].any()


def test_a_separate_piece_that_is_called_skin_deforms_with_the_face(make_head, keys_on):
    head, name = make_head(1, "human", "remeshed"), "browOuterUpLeft"
    brows = np.flatnonzero(head.objects == "brows")
    as_skin = keys_on(head, name, face=replace(head.face(), marks=head.marks | {Role.SKIN.mark: brows}))[name][brows]
    as_followers = keys_on(head, name)[name][brows]
    assert np.linalg.norm(as_skin - as_followers) < 0.3 * np.linalg.norm(as_followers)


@pytest.mark.parametrize("source_has_teeth", [True, False])
@pytest.mark.parametrize("joined", [True, False])
def test_lower_teeth_ride_the_jaw_and_upper_teeth_stay(built_in, make_head, source_has_teeth, joined):
    head = make_head(25, "human", "triangles", joined_teeth=joined)
    source = built_in if source_has_teeth else built_in.without("teeth", "tongue")
    keys = dense(transfer(source.face(), head.face(), keys=["jawOpen", "mouthSmileLeft"]), head)
    front = head.vertices[:, 1] < head.vertices[head.marks["lip_upper"], 1].max() + 0.3 * width(head, "lip_upper")
    upper, lower = (head.having(role) & front for role in TEETH)
    lip_drop = keys["jawOpen"][head.marks["lip_lower"], 2].min()
    assert 0.7 < np.median(keys["jawOpen"][lower, 2]) / lip_drop < 1.3
    assert np.median(norms(keys["jawOpen"][upper])) < 0.01 * abs(lip_drop)
    assert not np.median(norms(keys["mouthSmileLeft"][upper | lower]))
    assert joined or strain(head, keys["jawOpen"], Role.LOWER_TEETH) < 1e-3


@pytest.mark.parametrize("shape", ["human", "anime", "muzzle"])
def test_the_mouth_opens_and_the_tongue_comes_out(built_in, make_head, keys_on, shape):
    head = make_head(26, shape, "decimated")
    keys = keys_on(head, "jawOpen", "tongueOut")
    assert 0.7 < lip_shift(head, keys["jawOpen"])[2] / lip_shift(built_in, built_in.keys["jawOpen"])[2] < 1.5
    assert (keys["jawOpen"][head.marks["lip_lower"][2:-2], 2] < keys["jawOpen"][head.marks["lip_upper"], 2].max()).all()
    tip = (head.vertices + keys["tongueOut"])[head.having(Role.TONGUE), 1].min()
    assert tip < head.vertices[head.marks["lip_upper"], 1].min()


@pytest.mark.parametrize("thickness", [0.2, 2])
def test_a_thin_tongue_and_a_thick_one_come_out_between_the_lips(make_head, keys_on, thickness):
    head = make_head(26)
    tongue, points = head.having(Role.TONGUE), head.vertices.copy()
    top = points[tongue, 2].max()
    points[tongue, 2] = top + thickness * (points[tongue, 2] - top)
    head = replace(head, vertices=points, marks={**head.marks, Role.TONGUE.mark: np.flatnonzero(tongue)})
    lips = np.mean([points[head.marks[lip][len(head.marks[lip]) // 2]] for lip in ("lip_upper", "lip_lower")], axis=0)
    out = ((points + keys_on(head, "tongueOut")["tongueOut"])[tongue] - lips) / width(head, "lip_upper")
    heights = out[(np.abs(out[:, :2]) < 0.12).all(axis=1), 2]
    assert -0.2 < heights.min() < 0 < heights.max() < 0.15


def test_teeth_do_not_come_through_lips_that_are_drawn_back(built_in, make_head):
    head = make_head(25, "human", "triangles")
    above_lips = built_in.vertices[built_in.marks["lip_upper"]].mean(axis=0) + (0, -0.008, 0.008)
    near = np.exp(-((norms(built_in.vertices - above_lips) / 0.025) ** 2)) * built_in.having(Role.SKIN)
    source = replace(built_in.face(), keys={"back": np.outer(near, (0, 0.024, 0))})
    guarded, unguarded = (
        in_view(head, dense(transfer(source, head.face(), Settings(lips=lips)), head)["back"], TEETH, "lip_upper")[
            :, 54:
        ]
        for lips in (True, False)
    )
    assert unguarded.sum() > 50
    assert not guarded.any()


def test_a_thin_fang_does_not_pierce_the_lip_when_the_jaw_comes_forward(make_head, keys_on):
    head = make_head(25, "human", "triangles")
    teeth, mouth = np.flatnonzero(head.having(Role.LOWER_TEETH)), width(head, "lip_upper")
    vertices, skin = head.vertices.copy(), head.vertices[head.having(Role.SKIN)]
    tip = vertices[head.marks["lip_upper"]].mean(axis=0) + mouth * np.array([0.25, 0, 0.25])
    tip[1] = skin[norms((skin - tip)[:, ::2]) < 0.05 * mouth, 1].min() + 0.05 * mouth
    vertices[teeth[norms(vertices[teeth] - tip).argmin()]] = tip
    head = replace(head, vertices=vertices)
    thrust = keys_on(head, "jawForward")["jawForward"]
    assert not in_view(head, 0, TEETH, "lip_upper").any()
    assert not in_view(head, thrust, TEETH, "lip_upper")[:, 54:].any()


def test_a_beard_follows_the_chin_and_hair_stays(make_head, keys_on):
    head = make_head(20, "human", "quads", "seams", hair=True, beard=True)
    keys = keys_on(head)
    assert np.median(keys["jawOpen"][head.objects == "beard", 2]) < -0.3 * width(head, "lip_upper")
    assert not any(offsets[head.objects == "hair"].any() for offsets in keys.values())


def test_brows_move_as_far_as_the_sources(built_in, make_head, keys_on):
    head = make_head(2, "anime", "triangles")
    name = "browOuterUpLeft"
    ours, theirs = keys_on(head, name)[name][head.objects == "brows"], built_in.keys[name][built_in.objects == "brows"]
    assert 0.7 < ours[:, 2].max() / theirs[:, 2].max() < 1.5


def test_a_key_that_moves_only_brow_cards_moves_a_head_without_any(built_in, make_head):
    head = make_head(1, "human", "remeshed", without=("brows",))
    raised = np.outer(built_in.objects == "brows", (0, 0, 0.005))
    result = transfer(replace(built_in.face(), keys={"raised": raised}), head.face())
    assert result.keys["raised"].offsets[:, 2].max() == pytest.approx(0.005, rel=0.35)


def test_keys_of_parts_that_cannot_be_carried_are_named(built_in, make_head):
    head, teeth = make_head(1, "human", "remeshed", without=("tongue",)), built_in.objects == "teeth"
    hidden = (built_in.vertices[teeth].mean(axis=0) - built_in.vertices) * teeth[:, None]
    stretched = built_in.keys["tongueOut"] * built_in.having(Role.TONGUE)[:, None]
    result = transfer(replace(built_in.face(), keys={"no teeth": hidden, "tongue": stretched}), head.face())
    assert list(result.skipped) == ["no teeth"]
    assert not len(result.keys["tongue"].vertices)
    assert any(note.endswith(": tongue") for note in result.notes)


def test_a_wide_mouth_smiles_wider_but_its_jaw_drops_little_farther(make_head, keys_on):
    narrow = make_head(3, "human", "remeshed")
    wide, lip = scale_mouth(narrow, 1.5), narrow.marks["lip_lower"]
    before, after = (keys_on(head, "jawOpen", "mouthSmileLeft") for head in (narrow, wide))
    assert after["mouthSmileLeft"][lip, 0].max() > 1.1 * before["mouthSmileLeft"][lip, 0].max()
    assert 1 < after["jawOpen"][lip, 2].min() / before["jawOpen"][lip, 2].min() < 1.15
