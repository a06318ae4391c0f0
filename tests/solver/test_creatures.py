"""What creatures have and people lack: bulging eyes, lids that are loose shells, snouts and receding chins."""

from dataclasses import replace

import numpy as np
import pytest
from face_checks import in_view, lip_shift, norms, width
from scipy.spatial.transform import Rotation

from expression_transfer.pipeline.typical_mixes import typical_mixes
from expression_transfer.solver import Evidence, Role, Solver, check_marks, transfer
from expression_transfer.solver.detection import complete_marks
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.spheres import fit_sphere
from expression_transfer.solver.geometry.vectors import smoothstep
from expression_transfer.solver.model.names import LIPS, lids
from tools import heads
from tools.heads.head import joined, piece
from tools.heads.modelled.anime import SKULL

UPPER, LOWER = lids("L")


def island_of(head, mark):
    island = mesh.islands(mesh.edge_uses(head.triangles, len(head.vertices)))
    return island == island[head.marks[mark][0]]


def blink(keys_on, head, face=None):
    return sum(keys_on(head, "eyeBlinkLeft", "eyeBlinkRight", face=face).values())


def eye_showing(head, offsets):
    """The worse of two views, as a share of the open eye."""
    shown = [in_view(head, offsets, [Role.EYEBALL], UPPER, yaw)[15:85].sum() for yaw in (0, 0.5)]
    return max(shown) / in_view(head, 0, [Role.EYEBALL], UPPER).sum()


@pytest.mark.parametrize("seed", [1, 5])
def test_a_lid_turns_over_a_bulging_eye_and_stays_round(keys_on, seed):
    head = heads.cartoon_head(seed)
    centre, radius = fit_sphere(head.vertices[head.having(Role.EYEBALL) & (head.vertices[:, 0] > 0)])
    lid = island_of(head, UPPER) & (np.abs(head.vertices[:, 0] - centre[0]) < 0.3 * radius)
    shut = head.vertices + blink(keys_on, head)
    before, after = (norms(points[lid] - centre) / radius for points in (head.vertices, shut))
    swell = (after - before)[shut[lid, 1] < centre[1]]
    assert -0.03 < swell.min() < swell.max() < 0.3
    # Its margin has rolled with it, and still points at the middle of the eye.
    inner = np.flatnonzero(lid)[before < 1.03]
    outer = np.flatnonzero(lid)[norms(head.vertices[inner, None] - head.vertices[lid]).argsort(axis=1)[:, 1]]
    margin, outward = shut[outer] - shut[inner], shut[inner] - centre
    assert ((margin * outward).sum(axis=1) / norms(margin) / norms(outward)).mean() > 0.8


def pupil_travels(keys_on, lids_turned, *names):
    """Of the left eye, in its radii. Its loose lids are turned about it by a rotation vector, and the right's alike."""
    head = heads.cartoon_head(1)
    vertices = head.vertices.copy()
    for sign in (-1, 1):
        on_side = sign * head.vertices[:, 0] > 0
        ball, shells = head.having(Role.EYEBALL) & on_side, (head.objects == "lids") & on_side
        centre, radius = fit_sphere(vertices[ball])
        turn = Rotation.from_rotvec(np.multiply(lids_turned, (1, sign, sign)), degrees=True)
        vertices[shells] = centre + turn.apply(vertices[shells] - centre)
    pupil = np.flatnonzero(ball)[vertices[ball, 1].argmin()]
    keys = keys_on(replace(head, vertices=vertices), *names)
    return [keys[name][pupil] / radius for name in names]


@pytest.mark.parametrize("slant", [-20, 20])
def test_slanted_eyes_look_level_and_straight_down(keys_on, slant):
    aside, down = pupil_travels(keys_on, (0, slant, 0), "eyeLookOutLeft", "eyeLookDownLeft")
    assert abs(aside[2]) < 0.1 * aside[0]
    assert abs(down[0]) < 0.1 * -down[2]


def test_a_pupil_by_the_nose_turns_less_far_in_than_out(keys_on):
    inwards, outwards = pupil_travels(keys_on, (0, 0, 75), "eyeLookInLeft", "eyeLookOutLeft")
    assert 0.5 * outwards[0] < -inwards[0] < 0.8 * outwards[0]


def test_a_squint_does_not_push_the_upper_lid_off_a_bulging_eye(built_in):
    head, source = heads.cartoon_head(1), built_in.face()
    squint = transfer(source, head.face(), keys=["eyeSquintLeft"], mixes=typical_mixes(source.keys))
    squint = squint.keys["eyeSquintLeft"].dense(len(head.vertices)) / width(head, UPPER)
    assert squint[head.marks[LOWER], 2].max() > 0.06
    assert -squint[head.marks[UPPER], 1].min() < 0.07


def test_a_lid_follows_an_oval_eye_and_is_not_cut_by_it_halfway(keys_on):
    head = heads.cartoon_head(1)
    ball = head.having(Role.EYEBALL) & (head.vertices[:, 0] > 0)
    (centre, radius), squash = fit_sphere(head.vertices[ball]), (1, 0.45, 1.5)
    oval = replace(head, vertices=head.vertices * squash)
    lid = island_of(head, UPPER) & (np.abs(head.vertices[:, 0] - centre[0]) < 0.3 * radius)
    offsets = blink(keys_on, oval) / squash
    half, shut = (head.vertices[lid] + weight * offsets[lid] - centre for weight in (0.5, 1))
    assert shut[:, 2].max() < 1.25 * radius
    assert eye_showing(oval, offsets * squash) < 0.01
    assert norms(half[(half[:, 1] < 0) & (norms(head.vertices[lid] - centre) > 1.03 * radius)]).min() > radius


@pytest.fixture(scope="module")
def close_set(make_head, built_in):
    """Tall eyes beside a narrow nose, whose lids' edges are sunk in the eyeballs. With its keys and their solver."""
    head = make_head(2, "huge_eyes", without=("lashes", "brows"))
    vertices, size = head.vertices.copy(), width(head, UPPER)
    x, _, z = vertices[np.r_[head.marks[UPPER], head.marks[LOWER]]].mean(axis=0)
    for sign in (1, -1):
        ball = head.having(Role.EYEBALL) & (sign * vertices[:, 0] > 0)
        vertices[ball] += 0.15 * (vertices[ball] - vertices[ball].mean(axis=0))
    vertices[:, 2] += 1.2 * size * np.tanh((vertices[:, 2] - z) / (0.6 * size))
    vertices[:, 0] -= 0.7 * (x - size / 2) * np.tanh(vertices[:, 0] / (x - size / 2))
    head, source, solver = replace(head, vertices=vertices), built_in.face(), Solver()
    return head, solver.transfer(source, head.face(), mixes=typical_mixes(source.keys)).keys, solver


@pytest.mark.parametrize("name", ["eyeSquintLeft", "eyeLookDownLeft"])
def test_only_a_blink_brings_a_sunk_lid_out_of_its_eyeball(close_set, name):
    head, keys, _ = close_set
    forward = -keys[name].dense(len(head.vertices))[head.marks[UPPER], 1]
    assert forward.max() < 0.07 * width(head, UPPER)
    assert (
        eye_showing(head, sum(keys[f"eyeBlink{side}"].dense(len(head.vertices)) for side in ("Left", "Right"))) < 0.02
    )


def test_a_wink_is_not_faulted_for_the_open_eye_beside_it(close_set, built_in):
    head, keys, solver = close_set
    (wink,) = solver.measure(built_in.face(), head.face(), {"eyeBlinkLeft": keys["eyeBlinkLeft"]}).values()
    assert wink.eye_showing < 1


def test_loose_lids_whose_marks_end_short_of_each_other_shut_up_to_their_corners(keys_on):
    head = heads.cartoon_head(1)
    head = replace(head, marks={**head.marks, **{lid: head.marks[lid][1:-1] for lid in (UPPER, LOWER)}})
    shut = head.vertices + blink(keys_on, head)
    ends = [shut[head.marks[lid][[0, -1]]] for lid in (UPPER, LOWER)]
    assert (ends[0][:, 2] - ends[1][:, 2]).max() < 0.02 * width(head, UPPER)
    assert eye_showing(head, shut - head.vertices) < 0.02


def test_loose_lids_keep_their_shape_under_a_brow_or_a_cheek(keys_on):
    head = heads.cartoon_head(1)
    for offsets in keys_on(head, "browInnerUp", "browDownLeft", "cheekSquintLeft").values():
        edges = norms(offsets[np.r_[head.marks[UPPER], head.marks[LOWER]]]).max()
        assert norms(offsets[head.objects == "lids"]).max() < 1.2 * edges + 0.01 * width(head, UPPER)


def test_a_brow_that_rises_does_not_lift_the_socket_off_a_loose_lid(keys_on):
    head = heads.cartoon_head(1)
    rise, is_face = keys_on(head, "browInnerUp")["browInnerUp"][:, 2], head.objects == "head"
    from_lid = norms(head.vertices[is_face, None] - head.vertices[island_of(head, UPPER)]).min(axis=1)
    assert rise[is_face][from_lid < 0.05 * width(head, UPPER)].max() < 0.25 * rise.max()


def test_a_loose_upper_lid_shuts_on_a_lower_one_of_skin(keys_on):
    head = heads.cartoon_head(2)
    bare = head.only_faces(head.face_means(island_of(head, LOWER) | island_of(head, lids("R")[1])) == 0)
    face = bare.face(marked=False)
    bare = replace(bare, marks={**(marks := complete_marks(face).marks), UPPER: bare.marks[UPPER]})
    assert set(bare.objects[marks[UPPER]]) == {"lids"} and "lids" not in bare.objects[marks[LOWER]]
    assert eye_showing(bare, blink(keys_on, bare, replace(face, marks=marks))) < 0.03


def with_small_jaw(head, snout, overbite):
    """The mouth drawn out, and the jaw set back under it. Both are in mouth widths."""
    drop = norms(head.keys["jawOpen"])
    on_jaw = smoothstep(0.1, 0.6, drop / drop[head.marks[LIPS[1]]].max())
    lips, size = head.vertices[head.marks[LIPS[0]]].mean(axis=0), width(head, LIPS[0])
    near = np.exp(-((norms((head.vertices - lips) * (1, 0.6, 1)) / size) ** 2))
    return replace(head, vertices=head.vertices + np.outer(near * (overbite * on_jaw - snout) * size, (0, 1, 0)))


def test_an_overbite_on_a_long_snout_is_not_taken_for_a_mouth_upside_down(make_head, keys_on):
    head = with_small_jaw(make_head(3, "muzzle", keys=True), snout=1.5, overbite=0.7)
    assert check_marks(head.face()) == ()
    assert lip_shift(head, keys_on(head, "jawOpen")["jawOpen"])[2] > 0.2


def test_hair_that_is_snapped_to_the_skin_keeps_its_roots_there(make_head, keys_on):
    bald = make_head(2)
    plain = keys_on(bald, "browInnerUp")["browInnerUp"]
    root = int((norms(plain) * bald.having(Role.SKIN)).argmax())
    lock = bald.vertices[root] + np.array([(0, 0, 0), (0.03, -0.03, 0.12), (-0.03, -0.03, 0.12)])
    head = joined(bald, piece(lock, np.array([[0, 1, 2]]), bald.objects[root], Role.STILL, (0, 0, 0)))
    offsets = keys_on(head, "browInnerUp")["browInnerUp"]
    assert np.array_equal(offsets[-3], offsets[root]) and offsets[root].any() and not offsets[-2:].any()


def test_the_skin_stays_where_hair_in_another_object_is_snapped_to_it(make_head, keys_on):
    bald = make_head(2)
    plain = keys_on(bald, "browInnerUp")["browInnerUp"]
    root = int((norms(plain) * bald.having(Role.SKIN)).argmax())
    lock = bald.vertices[root] + np.array([(0, 0, 0), (0.03, -0.03, 0.12), (-0.03, -0.03, 0.12)])
    head = joined(bald, piece(lock, np.array([[0, 1, 2]]), "hair", Role.STILL, (0, 0, 0)))
    objects = Evidence(objects=("head", "hair"), object_of=1 * (head.objects == "hair"))
    offsets = keys_on(head, "browInnerUp", face=replace(head.face(), evidence=objects))["browInnerUp"]
    assert not offsets[-3:].any() and not offsets[root].any() and offsets.any()


def test_one_stray_vertex_does_not_make_a_symmetric_head_lopsided(built_in, keys_on):
    head = heads.cartoon_head(3)
    images = norms(head.vertices[head.marks[LIPS[1]], None] * (-1, 1, 1) - head.vertices[head.marks[LIPS[1]]]).argmin(
        axis=1
    )
    cheek = norms(head.vertices - head.vertices[head.marks[LIPS[1]][0]] - (0, 0, 0.02)).argmin()
    head = replace(head, vertices=head.vertices + np.outer(np.arange(len(head.vertices)) == cheek, (0, -0.002, 0)))
    pucker = keys_on(head, "mouthPucker")["mouthPucker"][head.marks[LIPS[1]]]
    assert norms(pucker - pucker[images] * (-1, 1, 1)).max() < 1e-3 * norms(pucker).max()


def test_a_chest_that_juts_out_under_the_jaw_is_not_taken_for_the_chin(make_head, keys_on):
    head = make_head(3, "muzzle", body=True)
    lips = head.vertices[head.marks[LIPS[0]]]
    below, behind = lips[:, 2].mean() - head.vertices[:, 2], head.vertices[:, 1] - lips[:, 1].max()
    chest = smoothstep(0.045, 0.055, below) * smoothstep(0.105, 0.055, below) * smoothstep(0.12, 0.09, behind)
    head = replace(head, vertices=head.vertices - np.outer(chest, (0, 0.06, 0)))
    assert norms(keys_on(head, "jawOpen")["jawOpen"])[chest > 0.9].max() < 0.008


@pytest.mark.parametrize("drop", [0.7, 1.8])
def test_a_nose_that_hangs_before_the_mouth_does_not_ride_the_jaw(keys_on, drop):
    head = heads.cartoon_head(1)
    rise = head.vertices[head.marks[UPPER], 2].mean() - head.vertices[head.marks[LIPS[0]], 2].mean()
    tip = head.vertices[head.vertices[:, 1].argmin()]
    nose = smoothstep(0.3 * rise, 0, norms(head.vertices - tip))
    head = replace(head, vertices=head.vertices - rise * np.c_[0 * nose, 0.6 * np.sqrt(nose), drop * nose**2])
    moved = norms(keys_on(head, "jawOpen")["jawOpen"])
    assert head.vertices[nose > 0, 2].min() < head.vertices[head.marks[LIPS[1]], 2].min()
    assert moved[nose > 0.2].max() < 0.1 * moved[head.marks[LIPS[1]]].max()


@pytest.mark.parametrize("smile", [-0.7, 0.7])
def test_a_smile_or_a_frown_at_rest_does_not_tilt_the_way_that_the_jaw_opens(make_head, keys_on, smile):
    head = make_head(2, mesh="decimated")
    offsets = (head.vertices - head.vertices[head.marks[LIPS[0]]].mean(axis=0)) / width(head, LIPS[0])
    curl = smile * width(head, LIPS[0]) * offsets[:, 0] ** 2 * np.exp(-(norms(offsets) ** 4))
    curled = replace(head, vertices=head.vertices + np.outer(curl, (0, 0, 1)))
    drops = [keys_on(each, "jawOpen")["jawOpen"][head.marks[LIPS[1]]].mean(axis=0) for each in (head, curled)]
    assert np.degrees(np.ptp([np.arctan2(back, -up) for _, back, up in drops])) < 15


@pytest.mark.parametrize("seed", [1, 91])
def test_the_lining_of_thin_lips_stays_behind_their_skin(keys_on, seed):
    head = heads.cartoon_head(seed)
    lips = head.vertices[np.r_[head.marks[LIPS[0]], head.marks[LIPS[1]]]]
    is_red = head.having(Role.SKIN) & (head.colours[:, :2] < (0.5, 0.1)).all(axis=1)
    is_lining = is_red & (norms(head.vertices[:, None] - lips).min(axis=1) > 0.001)
    painted = replace(head, roles=np.where(is_lining, Role.MOUTH.value, head.roles))
    puff = keys_on(head, "cheekPuff")["cheekPuff"]
    at_rest, puffed = (in_view(painted, offsets, [Role.MOUTH], LIPS[0]).sum() for offsets in (0, puff))
    assert puffed < at_rest


def test_the_chest_of_a_creature_with_no_chin_does_not_stand_in_for_one(keys_on):
    body = [(-190, 60, -85, 58), (-125, 55, -90, 52), (-98, 40, -80, 46), (-80, 32, -58, 46), (-70, 48, -70, 56)]
    head = heads.anime_head(1, replace(SKULL, sections=np.r_[body, SKULL.sections[5:]]))
    keys = keys_on(head, "jawOpen", "mouthSmileLeft")
    assert norms(keys["jawOpen"][head.vertices[:, 2] < -0.125]).max() < 0.001
    assert norms(keys["mouthSmileLeft"][head.vertices[:, 2] < -0.1]).max() < 0.0005


def test_round_eyes_that_face_aside_get_level_corners_over_a_receding_mouth():
    head = heads.anime_head(1, replace(SKULL, eye_height=20, eye_box=(29, 28), flatness=0, eye_x=52)).without("hair")
    _, y, z = head.vertices.T
    receding = smoothstep(-0.025, -0.09, z) * smoothstep(0.03, -0.05, y)
    head = replace(head, vertices=head.vertices + np.outer(receding, (0, 0.045, 0)))
    marks = complete_marks(head.face(marked=False)).marks
    assert np.ptp(z[np.intersect1d(marks[UPPER], marks[LOWER])]) < 0.05 * width(head, UPPER)
