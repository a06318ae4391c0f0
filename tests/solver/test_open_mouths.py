"""Mouths that stand open at rest: their lips are found, and their jaw turns as one bone."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from face_checks import dense, norms

from expression_transfer.pipeline.opening import open_face
from expression_transfer.pipeline.typical_mixes import typical_mixes
from expression_transfer.solver import Role, find_parts, transfer
from expression_transfer.solver.anatomy.closure import gapes
from expression_transfer.solver.detection.gape import trace_gape
from expression_transfer.solver.detection.pieces import split_pieces
from expression_transfer.solver.detection.places import MARKS_OF, Place
from expression_transfer.solver.detection.rims import find_rims
from expression_transfer.solver.detection.shell import make_shell
from expression_transfer.solver.geometry.curves import resample
from expression_transfer.solver.geometry.rigid import Rigid
from expression_transfer.solver.geometry.vectors import smoothstep
from expression_transfer.solver.memo import Memo
from expression_transfer.solver.model.errors import NothingSealed
from tools import heads
from tools.heads.head import joined, piece
from tools.heads.parts import capped_tube
from tools.heads.sealing import sealed
from tools.heads.warps import muzzle, part_lips

P = {"mouthClose": 0.08, "mouthShrugLower": 0.25, "mouthRollLower": 0.25, "mouthRollUpper": 0.3}
P |= {"mouthPressLeft": 0.4, "mouthPressRight": 0.4}


@cache
def roaring(snout):
    """A head whose jaw, lower teeth and tongue are modelled wide open, with a snout of this length in metres."""
    return muzzle(part_lips(heads.make_head(3, "human", "remeshed", keys=True), 0.8, teeth_too=True), snout)


@pytest.fixture(scope="module", params=[0, 0.03])
def rigged(request, built_in):
    head, source = roaring(request.param), built_in.face()
    return head, dense(transfer(source, head.face(), mixes=typical_mixes(list(source.keys))), head)


def posed(head, keys, pose):
    return head.vertices + sum(weight * keys[name] for name, weight in pose.items())


def gap(head, points):
    upper, lower = (resample(points[head.marks[name]], 3)[1] for name in ("lip_upper", "lip_lower"))
    return upper[2] - lower[2]


def test_the_jaw_shuts_for_a_p_with_its_teeth(rigged):
    head, keys = rigged
    at_rest, shut = gap(head, head.vertices), posed(head, keys, P)
    assert abs(gap(head, shut)) < 0.25 * at_rest
    assert (shut - head.vertices)[head.having(Role.LOWER_TEETH), 2].max() > 0.45 * at_rest


def test_the_jaw_shuts_for_a_p_when_dimples_press_the_sources_lips_too(built_in):
    # In tight lips, all of these add up. That leaves a P too little, unless the dimples give up their part.
    pressing = {f"mouthDimple{side}": built_in.keys[f"mouthPress{side}"] for side in ("Left", "Right")}
    head, source = roaring(0), replace(built_in.face(), keys=built_in.keys | pressing)
    keys = dense(transfer(source, head.face(), mixes=typical_mixes(source.keys)), head)
    assert abs(gap(head, posed(head, keys, P))) < 0.15 * gap(head, head.vertices)


def test_the_jaw_shuts_for_a_p_when_some_of_its_keys_press_nothing_alone(built_in):
    slack = {
        "mouthRollUpper": 0.2 * built_in.keys["mouthShrugUpper"],
        "mouthRollLower": 2 * built_in.keys["mouthRollLower"],
    }
    head, source = roaring(0.03), replace(built_in.face(), keys=built_in.keys | slack)
    keys = dense(transfer(source, head.face(), mixes=typical_mixes(source.keys)), head)
    at_rest = gap(head, head.vertices)
    assert abs(gap(head, posed(head, keys, P))) < 0.1 * at_rest
    assert gap(head, head.vertices + keys["jawOpen"]) > 1.3 * at_rest


def test_the_lower_lip_and_teeth_turn_as_one_bone(rigged):
    head, keys = rigged
    lip = head.marks["lip_lower"]
    middle, teeth = lip[len(lip) // 3 : -len(lip) // 3], head.having(Role.LOWER_TEETH)
    bone = Rigid.fit(head.vertices[teeth], keys["jawOpen"][teeth])
    assert bone.unexplained(head.vertices[middle], keys["jawOpen"][middle]) < 0.25
    assert gap(head, head.vertices + keys["jawOpen"]) > 1.3 * gap(head, head.vertices)


def test_the_tongue_drops_whole_with_the_jaw(rigged):
    head, keys = rigged
    teeth, tongue, drop = head.having(Role.LOWER_TEETH), head.having(Role.TONGUE), keys["jawOpen"]
    assert Rigid.fit(head.vertices[teeth], drop[teeth]).unexplained(head.vertices[tongue], drop[tongue]) < 0.02


def test_a_long_fang_draws_back_whole_and_does_not_pierce_the_face(built_in):
    head, source = roaring(0), built_in.face()
    upper, lower = (resample(head.vertices[head.marks[name]], 5)[1] for name in ("lip_upper", "lip_lower"))
    turn = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    spine = np.linspace(lower + (0, 0.008, 0), upper + (0, -0.004, -0.003), 5)
    rings = spine[:, None] + np.linspace(0.002, 0.0003, 5)[:, None, None] * np.c_[np.cos(turn), np.sin(turn), 0 * turn]
    fanged = joined(head, capped_tube(rings, "fang", Role.LOWER_TEETH, np.ones_like(rings)))
    face, fang = fanged.face(), np.arange(len(head.vertices), len(fanged.vertices))
    face = replace(face, marks={**face.marks, Role.LOWER_TEETH.mark: np.flatnonzero(fanged.having(Role.LOWER_TEETH))})
    keys = dense(transfer(source, face, mixes=typical_mixes(source.keys)), fanged)
    shut, at_rest = posed(fanged, keys, P), gap(head, head.vertices)
    assert shut[fang, 2].max() < resample(shut[head.marks["lip_upper"]], 5)[1, 2] + 0.25 * at_rest
    assert abs(gap(head, shut)) < 0.25 * at_rest
    assert (shut - fanged.vertices)[fanged.having(Role.LOWER_TEETH), 2].max() > 0.45 * at_rest
    assert np.ptp(shut[fang, 2]) > 0.9 * np.ptp(fanged.vertices[fang, 2])
    assert keys["jawOpen"][fang, 2].max() < -0.2 * at_rest


def test_mouth_close_undoes_the_jaw_and_leaves_no_chin_behind(rigged):
    head, keys = rigged
    left = norms(keys["jawOpen"] + keys["mouthClose"])
    assert left.max() < 0.2 * norms(keys["jawOpen"]).max()


def test_no_typical_mix_drives_the_jaws_through_each_other(rigged):
    head, keys = rigged
    gaps = [gap(head, posed(head, keys, mix)) for mix in typical_mixes(list(keys))]
    assert min(gaps) > -0.25 * gap(head, head.vertices)


def test_parted_lips_with_no_teeth_behind_them_move_as_lips_and_not_as_a_beak(make_head, keys_on):
    person = make_head(3, "human", "remeshed", keys=True).without("teeth", "tongue")
    parted, lip = part_lips(person, 0.45), person.marks["lip_lower"]
    assert gap(parted, parted.vertices) > 0.25 * np.ptp(person.vertices[lip, 0])
    own, found = (keys_on(head, "jawForward", "jawLeft", "mouthPucker") for head in (person, parted))
    errors = [np.linalg.norm((found[name] - own[name])[lip]) / np.linalg.norm(own[name][lip]) for name in own]
    assert max(errors) < 0.2


def test_tusks_that_span_the_gap_belong_to_the_jaw_that_they_grow_from():
    head = roaring(0).without("teeth")
    upper, lower = (resample(head.vertices[head.marks[name]], 3)[1] for name in ("lip_upper", "lip_lower"))
    base = 0.003 * np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)]) + lower + (0, 0.006, -0.006)
    sides = np.array([(0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)])
    tusks = [
        piece(np.r_[base, [lower + reach * (upper - lower)]] + (x, 0, 0), sides, "bits", Role.LOWER_TEETH, (1, 1, 1))
        for x, reach in ((-0.012, 1.5), (-0.004, 0.2), (0.004, 0.2), (0.012, 1.5))
    ]
    head = joined(head, *tusks)
    face = head.face(shape_only=True)
    lower_teeth = np.concatenate([part.vertices for part in find_parts(face) if part.role is Role.LOWER_TEETH])
    assert np.isin(np.flatnonzero(head.objects == "bits"), lower_teeth).all()


def test_a_mouth_that_shows_its_inside_is_given_no_teeth():
    with pytest.raises(NothingSealed):
        open_face(roaring(0.07).without("teeth", "tongue").face())


def traced(head, marked=None):
    """The middles of the lips of open jaws, which are looked for at the upper lip of the `marked` head."""
    face, marked = head.face(shape_only=True), marked or head
    pieces = split_pieces(face, np.arange(len(face.triangles)), head.vertices, np.arange(len(head.vertices)))
    shell, lip = (
        make_shell(pieces, int(pieces.areas.argmax()), None),
        resample(marked.vertices[marked.marks["lip_upper"]], 3),
    )
    chains = trace_gape(shell, lip[1], np.ptp(lip[:, 0]), np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)]))
    return chains and [resample(shell.vertices[chain], 3)[1] for chain in chains]


def is_open_when_dented(person, depth_at):
    """Seal the lips and push them in by `depth_at(x, z)`, all in mouth widths from their middle."""
    head, lip = sealed(person, eyes=False), resample(person.vertices[person.marks["lip_upper"]], 3)
    width = np.ptp(lip[:, 0])
    x, y, z = ((head.vertices - lip[1]) / width).T
    dented = head.vertices + np.outer(depth_at(x, z) * (y < 0.6), (0, width, 0))
    return bool(traced(replace(head, vertices=dented), person))


@pytest.mark.parametrize(("depth", "is_open"), [(0.22, False), (0.7, True)])
def test_a_groove_in_sealed_lips_is_no_open_mouth_but_a_deep_hollow_is(make_head, depth, is_open):
    def groove(x, z):
        return depth * smoothstep(1, 0.6, np.hypot(x / 0.55, (z + 0.1) / 0.2))

    assert is_open_when_dented(make_head(2), groove) == is_open


@pytest.mark.parametrize(("jut", "is_open"), [(0, True), (0.8, False)])
def test_a_hollow_with_a_chin_in_it_is_no_open_mouth(make_head, jut, is_open):
    def hollow(x, z):
        chin = jut * smoothstep(1, 0.4, np.hypot(x / 0.25, (z + 0.3) / 0.15))
        return 0.7 * smoothstep(1, 0.7, np.hypot(x / 0.6, (z + 0.3) / 0.42)) * (1 - chin)

    assert is_open_when_dented(make_head(2), hollow) == is_open


@pytest.mark.parametrize("snout", [0, 0.03])
def test_open_jaws_are_traced_along_their_lips_and_shut_ones_are_left_alone(snout):
    head = roaring(snout)
    true = [resample(head.vertices[head.marks[name]], 3)[1] for name in ("lip_upper", "lip_lower")]
    assert norms(np.subtract(traced(head), true)).max() < 0.35 * gap(head, head.vertices)
    assert traced(muzzle(heads.make_head(3, "human", "remeshed"), snout)) is None


def test_open_jaws_are_found_though_an_eye_was_placed_at_another_hollow():
    head, upright = roaring(0.03), np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)], float)
    lips, lid = (resample(head.vertices[head.marks[name]], 3) for name in ("lip_upper", "lid_upper.R"))
    far_back = lid[1] * (-1, 1, 1) + (0.03, 0.08, -0.07)
    places = {"eye.L": (far_back, 0.025), "eye.R": (lid[1], 0.025), "mouth": (lips[1], np.ptp(lips[:, 0]))}
    places = {name: Place(*place, MARKS_OF[name]) for name, place in places.items()}
    lines = find_rims(head.face(marked=False), places, upright).rims["mouth"].lines
    true = [resample(head.vertices[head.marks[name]], 3) for name in ("lip_upper", "lip_lower")]
    found = [resample(line if line[0, 0] < line[-1, 0] else line[::-1], 3) for line in lines]
    assert np.linalg.norm(np.subtract(found, true), axis=2).max() < 0.35 * gap(head, head.vertices)


def test_a_cleft_upper_lip_is_no_open_jaw(make_head):
    person = make_head(3, "human", "subdivided")
    lip, points = person.marks["lip_upper"], person.vertices.copy()
    width = np.ptp(points[lip, 0])
    points[lip, 2] += 0.3 * width * smoothstep(0.1, 0, np.abs(points[lip, 0] - points[lip, 0].mean()) / width)
    mouth = Memo().anatomy(replace(person, vertices=points).face(), "target").head.skin.mouth
    assert mouth.height > 0.25 * mouth.width
    assert not gapes(mouth)
