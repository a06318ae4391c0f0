"""A good rig is broken in one way at a time, and the review has to name that fault."""

from dataclasses import replace

import numpy as np
import pytest

from expression_transfer.solver import Evidence, Material, Motion, Role, Solver, transfer
from expression_transfer.solver.model.evidence import SHUTS_EYES
from expression_transfer.solver.model.stepping import finished
from expression_transfer.solver.review.faults import Cure, Fault, cure_for
from expression_transfer.solver.review.mixes import MIXES, Mix, extremes
from expression_transfer.solver.review.quality import Reviewer
from tools.heads import anime_head, cartoon_head, game_head, warps
from tools.heads.head import joined, piece

FORWARD, UP = np.array([0, -1.0, 0]), np.array([0, 0, 1.0])


def review(head, face=None, mixes=MIXES, **changed):
    """What needs a look, with its faults. Only the changed keys are checked alone, if there are any."""
    keys = {name: Motion.of(offsets) for name, offsets in (head.keys | changed).items()}
    steps = Reviewer.of(face or head.face()).steps(
        keys.get, list(changed or keys), {name: name for name in keys}, mixes
    )
    found = {name: quality for name, quality in finished(steps)[0].items() if quality.problems}
    assert all(len(quality.trouble) for quality in found.values())
    return {name: {fault for fault in Fault if fault.text in quality.problems} for name, quality in found.items()}


def in_mixes(found):
    return {fault for name, faults in found.items() if name.startswith("Mix: ") for fault in faults}


def only(chosen, offsets):
    return np.where(chosen[:, None], offsets, 0)


def near(head, mark, reach):
    """Skin, fading out from a mark."""
    apart = np.linalg.norm(head.vertices[:, None] - head.vertices[head.marks[mark]], axis=2).min(axis=1)
    return ((1 - apart / reach).clip(0) * head.having(Role.SKIN))[:, None]


@pytest.fixture(scope="module")
def good(make_head):
    return make_head(None, keys=True)


@pytest.mark.parametrize(
    "kind", [{}, {"split": "seams", "turned": True}, {"body": True, "hair": True}, {"mesh": "subdivided"}]
)
def test_a_good_rig_is_clean(make_head, kind):
    assert review(make_head(None, keys=True, **kind)) == {}


def test_a_rig_in_another_style_is_clean(good):
    gentler = {name: 0.7 * key for name, key in good.keys.items() if not name.startswith("eyeBlink")}
    assert review(good, **gentler) == {}


def test_a_blink_that_stops_short(good):
    assert review(good, eyeBlinkLeft=0.6 * good.keys["eyeBlinkLeft"]) == {"eyeBlinkLeft": {Fault.EYE_OPEN}}


@pytest.mark.parametrize(("own", "is_flagged"), [(0.75, False), (1, True)])
def test_a_short_blink_is_no_fault_if_it_is_the_characters_own(good, own, is_flagged):
    evidence = Evidence(own_keys={SHUTS_EYES: own * (good.keys["eyeBlinkLeft"] + good.keys["eyeBlinkRight"])})
    keys = {"eyeBlinkLeft": Motion.of(0.75 * good.keys["eyeBlinkLeft"])}
    reviewer = Solver().reviewer(good.face(), replace(good.face(), evidence=evidence))
    found = finished(reviewer.steps(keys.get, list(keys), {name: name for name in keys}))[0]
    assert any(quality.problems for quality in found.values()) == is_flagged


def test_a_blink_of_the_other_eye(good):
    assert review(good, mixes=(), eyeBlinkLeft=good.keys["eyeBlinkRight"]) == {"eyeBlinkLeft": {Fault.OTHER_EYE}}


def test_an_eyeball_through_its_lids(good):
    bulge = only(good.having(Role.EYEBALL), 0.006 * FORWARD)
    found = review(good, mixes=(), eyeBlinkLeft=good.keys["eyeBlinkLeft"] + bulge, eyeWideLeft=1.5 * bulge)
    assert Fault.EYE_SHOWS in found["eyeBlinkLeft"] and Fault.EYE_THROUGH_LID in found["eyeWideLeft"]


def test_an_iris_that_was_taken_for_a_lash_is_still_the_eye(good):
    eyes = np.flatnonzero(good.having(Role.EYEBALL))
    face = replace(good.face(), marks=good.marks | {Role.FOLLOWER.mark: eyes})
    assert review(good, face, (), eyeBlinkLeft=0.5 * good.keys["eyeBlinkLeft"]) == {"eyeBlinkLeft": {Fault.EYE_OPEN}}


def test_lids_marked_where_the_visible_eye_is_not(good):
    on_forehead = good.vertices + only(good.having(Role.EYEBALL), 0.04 * UP + 0.012 * FORWARD)
    found = review(replace(good, vertices=on_forehead), mixes=(), eyeBlinkLeft=good.keys["eyeBlinkLeft"])
    assert Fault.EYE_ELSEWHERE in found["eyeBlinkLeft"]


def test_lids_with_nothing_behind_them(make_head):
    head = make_head(None, keys=True, holes=True, without=("eyes",))
    assert in_mixes(review(head, eyeBlinkLeft=head.keys["eyeBlinkLeft"])) == {Fault.NO_EYE}


def test_eyes_that_do_not_turn_are_one_entry(good):
    lids_only = {name: only(~good.having(Role.EYEBALL), key) for name, key in good.keys.items() if "eyeLook" in name}
    assert list(review(good, **lids_only).values()) == [{Fault.EYE_STILL}]


def test_lids_that_cross_only_in_a_mix(good):
    side = good.vertices[:, 2] < good.vertices[good.marks["lid_lower.L"], 2].mean() + 0.002
    lift = only(side, near(good, "lid_lower.L", 0.012) * (0.005 * UP + 0.003 * FORWARD))
    found = review(
        good, eyeSquintLeft=good.keys["eyeSquintLeft"] + lift, cheekSquintLeft=good.keys["cheekSquintLeft"] + lift
    )
    assert Fault.LIDS_CROSS in in_mixes(found)
    assert not any(Fault.LIDS_CROSS in found.get(name, ()) for name in good.keys)


def test_a_brow_left_behind_under_the_skin(good):
    raised = only(good.having(Role.SKIN), good.keys["browDownLeft"] + near(good, "lid_upper.L", 0.04) * 0.008 * FORWARD)
    assert Fault.CARD_CUT in review(good, mixes=(), browDownLeft=raised)["browDownLeft"]


@pytest.mark.parametrize(("sunk", "faults"), [(0, set()), (0.008, {Fault.LINER_LOST})])
def test_a_painted_liner_that_sinks_in_a_blink(make_head, sunk, faults):
    head = make_head(None, keys=True, without=("lashes",))
    lid = head.vertices[head.marks["lid_upper.L"]]
    painted = (near(head, "lid_upper.L", 0.003)[:, 0] > 0) & (head.vertices[:, 2] > lid[:, 2].min())
    image = np.array([[(220, 180, 160, 255), (10, 10, 10, 255)]], np.uint8)
    uvs = np.repeat(np.where(painted[head.triangles].all(axis=1), 0.75, 0.25), 6).reshape(-1, 3, 2)
    evidence = Evidence(materials=(Material("", image),), material_of=np.zeros(len(uvs), int), uvs=uvs)
    blink = head.keys["eyeBlinkLeft"] - only(painted, sunk * (FORWARD - UP))
    found = review(head, replace(head.face(), evidence=evidence), eyeBlinkLeft=blink)
    assert in_mixes(found) & {Fault.LINER_LOST} == faults


def test_glued_lips(good):
    assert Fault.MOUTH_GLUED in review(good, mixes=(), jawOpen=0.04 * good.keys["jawOpen"])["jawOpen"]


def test_a_mouth_that_opens_on_clenched_teeth(good):
    teeth, jaw = good.having(Role.LOWER_TEETH) | good.having(Role.UPPER_TEETH), good.keys["jawOpen"]
    halfway = 0.35 * jaw[good.having(Role.LOWER_TEETH)].mean(axis=0)
    found = review(good, mixes=(), jawOpen=np.where(teeth[:, None], halfway, 0.5 * jaw))
    assert Fault.CLENCHED in found["jawOpen"]


def with_card(head, role, low, high):
    """The head with a card in front of its mouth, between two heights from the lips, that no key moves."""
    lips = head.vertices[head.marks["lip_upper"]]
    middle = lips[len(lips) // 2] + 0.008 * FORWARD
    corners = middle + [(-0.02, 0, low), (0.02, 0, low), (0.02, 0, high), (-0.02, 0, high)]
    both = joined(head, piece(corners, np.array([(0, 1, 2, 3)]), "card", role, (0, 0, 0)))
    return replace(both, marks=both.marks | {role.mark: len(head.vertices) + np.arange(4)})


def test_a_piece_that_hangs_across_the_open_mouth(good):
    head = with_card(good, Role.FOLLOWER, -0.03, 0)
    assert Fault.MOUTH_COVERED in review(head, mixes=(), jawOpen=head.keys["jawOpen"])["jawOpen"]


def test_a_collar_that_the_jaw_drops_through(good):
    head = with_card(good, Role.STILL, -0.06, -0.012)
    head = replace(head, vertices=head.vertices - only(head.objects == "card", 0.03 * FORWARD))
    assert Fault.JAW_IN_COLLAR in review(head, mixes=(), jawOpen=head.keys["jawOpen"])["jawOpen"]


def test_a_piece_on_the_skin_does_not_come_through_it_though_taken_for_teeth(good):
    head = with_card(good, Role.UPPER_TEETH, 0.006, 0.008)
    taller = np.zeros_like(head.vertices)
    taller[-2:] = 0.008 * UP
    assert review(head, mixes=(), mouthShrugUpper=taller) == {}


def test_a_small_jaw_is_no_clench(make_head):
    head = make_head(3, "huge_eyes", "decimated")
    jaw = transfer(make_head(None, keys=True).face(), head.face(), keys=["jawOpen"]).keys["jawOpen"]
    assert review(head, mixes=(), jawOpen=0.5 * jaw.dense(len(head.vertices))) == {}


def test_a_mouth_without_a_lining(make_head):
    head = make_head(None, keys=True, holes=True)
    assert review(head, mixes=(), jawOpen=head.keys["jawOpen"]) == {"jawOpen": {Fault.HOLLOW}}


def test_lips_that_do_not_seal(good):
    assert review(good, mouthClose=0.3 * good.keys["mouthClose"]) == {"Mix: Chewing": {Fault.LIPS_APART}}


def test_lips_that_cross(good):
    assert Fault.LIPS_CROSS in review(good, mixes=(), mouthClose=1.6 * good.keys["mouthClose"])["mouthClose"]


@pytest.mark.parametrize("taken_for", [Role.LOWER_TEETH, Role.STILL])
def test_teeth_through_the_chin(good, taken_for):
    teeth = good.having(Role.LOWER_TEETH)
    face = replace(good.face(), marks=good.marks | {taken_for.mark: np.flatnonzero(teeth)})
    thrust = good.keys["jawForward"] + only(teeth, 0.014 * FORWARD - 0.016 * UP)
    assert review(good, face, (), jawForward=thrust) == {"jawForward": {Fault.TEETH_THROUGH}}


def test_lining_through_a_cheek(good, make_head):
    outer = {tuple(vertex) for vertex in make_head(None, keys=True, holes=True).vertices}
    lining = np.array([tuple(vertex) not in outer for vertex in good.vertices]) & good.having(Role.SKIN)
    lining &= good.vertices[:, 2] < good.vertices[good.marks["lip_upper"], 2].mean() + 0.025
    swollen = only(lining, good.vertices * (1.2, 0, 0))
    assert Fault.LINING_THROUGH in review(good, mixes=(), cheekPuff=swollen)["cheekPuff"]


def test_lower_teeth_that_were_taken_for_the_tongue(good):
    found = review(good, mixes=(), tongueOut=only(good.having(Role.LOWER_TEETH), 0.02 * FORWARD))
    assert Fault.TEETH_OUT in found["tongueOut"] and "taken for the tongue" in Fault.TEETH_OUT.text
    assert cure_for(Fault.TEETH_OUT.text) is Cure.LOWER_TEETH and cure_for("The lids do not meet") is Cure.SCULPT


@pytest.mark.parametrize(
    ("colour", "faults"), [((240, 235, 220), {"tongueOut": {Fault.TEETH_OUT}}), ((220, 130, 130), {})]
)
def test_a_tongue_is_told_from_teeth_by_its_colour_too(good, colour, faults):
    materials = tuple(Material("", np.array([[(*rgb, 255)]], np.uint8)) for rgb in ((200, 150, 120), colour))
    evidence = Evidence(materials=materials, material_of=good.having(Role.TONGUE)[good.triangles[:, 0]].astype(int))
    assert review(good, replace(good.face(), evidence=evidence), (), tongueOut=good.keys["tongueOut"]) == faults


def test_a_chest_and_clothes_that_move_with_the_jaw(make_head):
    head = make_head(None, keys=True, body=True)
    chest = head.having(Role.SKIN) & (head.vertices[:, 2] < head.vertices[head.marks["lip_upper"], 2].mean() - 0.2)
    jaw, smile = (only(chosen, 0.002 * UP) for chosen in (chest, head.objects == "clothes"))
    found = review(
        head, mixes=(), jawOpen=head.keys["jawOpen"] + jaw, mouthSmileLeft=head.keys["mouthSmileLeft"] + smile
    )
    assert found == {"jawOpen": {Fault.SKIN_DRIFTS}, "mouthSmileLeft": {Fault.PART_DRIFTS}}


def test_a_torn_seam(make_head):
    head = make_head(None, keys=True, split="seams")
    first = np.zeros(len(head.vertices), bool)
    first[np.unique(head.vertices, axis=0, return_index=True)[1]] = True
    assert Fault.SEAM_TEARS in review(head, mixes=(), cheekPuff=only(first, head.keys["cheekPuff"]))["cheekPuff"]


def test_crumpled_skin(good):
    noise = np.random.default_rng(1).normal(0, 0.003, good.vertices.shape) * near(good, "lid_lower.L", 0.04)
    assert Fault.FOLDS in review(good, mixes=(), cheekSquintLeft=noise)["cheekSquintLeft"]


def test_folds_behind_the_chin_are_not_seen(good):
    lips = good.vertices[good.marks["lip_lower"]].mean(axis=0)
    throat = np.linalg.norm(good.vertices - (lips - 0.055 * FORWARD - 0.04 * UP), axis=1) < 0.025
    noise = np.random.default_rng(1).normal(0, 0.004, good.vertices.shape)
    jaw = good.keys["jawOpen"] + only(throat & good.having(Role.SKIN), noise)
    quality = Reviewer.of(good.face()).measure({"jawOpen": Motion.of(jaw)})["jawOpen"]
    assert quality.folds > 100 and Fault.FOLDS.text not in quality.problems


def test_a_fault_is_found_however_the_head_is_turned(good):
    head = warps.turned(replace(good, keys=good.keys | {"mouthClose": 0.3 * good.keys["mouthClose"]}), 5)
    assert review(head) == {"Mix: Chewing": {Fault.LIPS_APART}}


def test_a_take_gives_the_mixes_that_reach_its_extremes(good):
    weights = np.random.default_rng(2).uniform(0, 0.1, (3000, 3))
    weights[1200], weights[2400] = (0, 0.1, 1), (1, 0, 0)
    mixes = extremes(["eyeBlinkLeft", "jawOpen", "mouthClose"], weights, np.arange(3000) / 60)
    assert {"Take at 20.00 s", "Take at 40.00 s"} <= {mix.name for mix in mixes} and len(mixes) <= 24
    assert Fault.LIPS_CROSS in review(good, mixes=mixes, jawOpen=good.keys["jawOpen"])["Mix: Take at 20.00 s"]


def test_a_mix_of_keys_that_the_rig_lacks_is_left_out(good):
    head = replace(good, keys={"jawOpen": good.keys["jawOpen"]})
    assert review(head, mixes=[*MIXES, Mix("Nothing", {"cheekPuff": 1})]) == {}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [game_head, anime_head, cartoon_head])
def test_wild_keys_on_any_head_are_reviewed_without_an_error(make):
    head, random = make(1), np.random.default_rng(3)
    size, middle = np.ptp(head.vertices), head.vertices.mean(axis=0)
    ruins = [0 * head.vertices, middle - head.vertices, -2 * (head.vertices - middle), 0 * head.vertices + 50 * size]
    ruins.append(random.normal(0, size / 100, head.vertices.shape))
    for shift in range(len(ruins)):
        names = ["eyeBlinkLeft", "jawOpen", "mouthClose", "tongueOut", "browDownLeft"]
        keys = {name: ruins[(place + shift) % len(ruins)] for place, name in enumerate(names)}
        assert review(replace(head, keys=keys))
