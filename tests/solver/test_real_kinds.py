"""Heads as games, anime and cartoons have them, and what is worn on them, rigged with no marks."""

from dataclasses import replace

import numpy as np
import pytest
from face_checks import dense, in_view, norms, strain, width

from expression_transfer.solver import Evidence, Face, MarkError, Material, Role, find_parts, transfer
from expression_transfer.solver.detection import complete_marks
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.model.evidence import OPENS_JAW
from expression_transfer.solver.model.names import LIPS, lids
from expression_transfer.solver.model.vocabulary import Term
from tools import heads
from tools.heads.accessories import shell_over
from tools.heads.head import joined, piece
from tools.heads.loops import region
from tools.heads.modelled import anime

KINDS = {
    "game": lambda seed: heads.game_head(seed, seams=True),
    "joined eyes": lambda seed: heads.game_head(seed, joined_eyes=True),
    "anime": heads.anime_head,
    "cartoon": heads.cartoon_head,
}
KEYS = ["eyeBlinkLeft", "eyeLookOutLeft", "jawOpen", "tongueOut", "browInnerUp", "mouthSmileLeft"]


def rigged(built_in, head, face=None):
    face = face or head.face()
    face = replace(face, marks={**face.marks, **complete_marks(face).marks})
    return dense(transfer(built_in.face(), face, keys=KEYS), head)


def roles_of(face):
    found = np.empty(len(face.vertices), object)
    for part in find_parts(face):
        found[part.vertices] = part.role
    return found


@pytest.mark.parametrize("shape_only", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_one_click_blinks_looks_and_opens_the_mouth(built_in, kind, shape_only):
    head = KINDS[kind](11)
    keys = rigged(built_in, head, head.face(marked=False, shape_only=shape_only))
    eye, mouth = width(head, "lid_upper.L"), width(head, "lip_upper")
    open_eye, shut = (in_view(head, offsets, [Role.EYEBALL], "lid_upper.L").sum() for offsets in (0, keys[KEYS[0]]))
    assert shut < 0.03 * open_eye

    left_eye = np.flatnonzero(head.having(Role.EYEBALL) & (head.vertices[:, 0] > 0))
    pupil = left_eye[norms(head.vertices[left_eye] - head.vertices[head.marks["lid_upper.L"]].mean(0)).argmin()]
    assert keys["eyeLookOutLeft"][pupil, 0] > 0.08 * eye
    assert norms(keys["eyeBlinkLeft"][pupil]) < 0.02 * eye

    upper, lower, tongue = (head.having(role) for role in (Role.UPPER_TEETH, Role.LOWER_TEETH, Role.TONGUE))
    assert np.median(norms(keys["jawOpen"][upper])) < 0.01 * mouth
    assert np.median(keys["jawOpen"][lower, 2]) < -0.15 * mouth
    assert np.median(norms(keys["mouthSmileLeft"][upper | lower])) < 0.01 * mouth
    assert keys["tongueOut"][tongue, 1].min() < -0.2 * mouth
    assert norms(keys["tongueOut"][upper | lower]).max() < 0.02 * mouth


def test_a_liner_card_that_covers_the_whole_eye_is_no_eyeball():
    head = heads.anime_head(2)
    top = head.vertices[head.marks["lid_upper.L"], 2].max()
    island = mesh.islands(mesh.edge_uses(head.triangles, len(head.vertices)))
    cards = head.having(Role.FOLLOWER)
    liner = np.isin(
        island, np.intersect1d(*(island[cards & (way * (head.vertices[:, 2] - top) > 0)] for way in (1, -1)))
    )
    down = liner * (head.vertices[liner, 2].max() - head.vertices[:, 2])
    face = replace(head.face(marked=False), vertices=head.vertices - np.outer(down, (0, 0.03, 0.6)))
    detection = complete_marks(face)
    assert not detection.warnings
    assert all(set(detection.marks[lid]) == set(head.marks[lid]) for lid in lids("L"))
    assert (roles_of(replace(face, marks=head.marks))[liner] == Role.FOLLOWER).all()


def test_a_cap_of_hair_round_large_eyes_is_no_eyeball():
    bare = heads.anime_head(2, replace(anime.SKULL, eye_width=27, eye_height=20, eye_box=(33, 27)))
    _, back, above = (bare.vertices - bare.vertices[bare.marks["lid_upper.L"][0]]).T
    scalp = replace(bare, marks={}).only(bare.having(Role.SKIN) & (above > np.where(back > 0.05, -0.03, 0.04)))
    middle = scalp.vertices.mean(axis=0)
    cap = piece(middle + 1.1 * (scalp.vertices - middle), scalp.triangles, "hair", Role.STILL, (0, 0, 0))
    marks = complete_marks(joined(bare, cap).face(marked=False, shape_only=True)).marks
    assert all(set(marks[lid]) == set(bare.marks[lid]) for lid in (*lids("L"), *lids("R")))


def test_a_hood_behind_large_eyes_is_no_eyeball():
    bare = heads.anime_head(2, replace(anime.SKULL, eye_width=27, eye_height=20, eye_box=(33, 27))).without("hair")
    _, back, above = (bare.vertices - bare.vertices[bare.marks["lid_upper.L"][0]]).T
    covered = (
        ((back > 0.08) | ((np.abs(bare.vertices[:, 0]) < 0.012) & (above > 0.04))) & (back < 0.14) & (above > -0.09)
    )
    hood = shell_over(bare, bare.having(Role.SKIN) & covered, 0.005)
    roles = roles_of(joined(bare, hood.labelled("wool", Role.STILL, (1, 1, 1))).face(shape_only=True))
    assert Role.EYEBALL not in set(roles[len(bare.vertices) :])


def test_loose_lids_are_marked_and_the_marks_are_accepted_again():
    head = heads.cartoon_head(4)
    face = head.face(marked=False)
    marks = complete_marks(face).marks
    for name in (*lids("L"), *lids("R")):
        assert (head.objects[marks[name]] == "lids").all()
        apart = norms(head.vertices[marks[name], None] - head.vertices[head.marks[name]]).min(axis=1)
        assert apart.max() < 0.08 * width(head, name)
    assert (roles_of(replace(face, marks=marks))[head.objects == "lids"] == Role.SKIN).all()
    assert complete_marks(replace(face, marks={name: marks[name] for name in lids("L")})).marks.keys() >= set(LIPS)


@pytest.mark.parametrize("shape_only", [False, True])
def test_glasses_and_hair_get_no_keys(built_in, shape_only):
    head = heads.with_glasses(heads.anime_head(2))
    keys = rigged(built_in, head, head.face(shape_only=shape_only))
    assert not any(offsets[head.having(Role.STILL)].any() for offsets in keys.values())


def test_a_hidden_blush_stays_hidden_and_changes_nothing(built_in):
    bare = heads.anime_head(3)
    head, count = heads.with_blush(bare), len(bare.vertices)
    keys, without = (
        rigged(built_in, head, head.face(shape_only=True)),
        rigged(built_in, bare, bare.face(shape_only=True)),
    )
    for name, offsets in keys.items():
        assert np.abs(offsets[:count] - without[name]).max() < 0.01 * width(head, "lip_upper")
        painted = replace(head, roles=np.r_[bare.roles, [Role.MOUTH.value] * (len(offsets) - count)])
        # The lowest row is level with a smile's corner, where the card can be seen between the lips.
        assert not in_view(painted, offsets, [Role.MOUTH], "lid_lower.L")[:, 1:].any()


@pytest.mark.parametrize("name", ["outline", "head"])
def test_an_outline_shell_repeats_the_skin_and_changes_nothing(built_in, name):
    bare = heads.anime_head(5)
    head, count = heads.with_outline(bare, name=name), len(bare.vertices)
    keys, without = rigged(built_in, head), rigged(built_in, bare)
    outer = np.flatnonzero(bare.having(Role.SKIN))
    under = outer[norms(head.vertices[count::7, None] - bare.vertices[outer]).argmin(axis=1)]
    for key in ("eyeBlinkLeft", "jawOpen"):
        assert np.abs(keys[key][:count] - without[key]).max() < 1e-6
        assert np.quantile(norms(keys[key][count::7] - without[key][under]), 0.97) < 0.1 * norms(without[key]).max()


def test_doubled_back_faces_move_as_their_fronts(built_in):
    head = heads.game_head(4, seams=True)
    face, count = head.face(marked=False, shape_only=True), len(head.vertices)
    doubled = Face(np.tile(face.vertices, (2, 1)), np.r_[face.triangles, face.triangles[:, ::-1] + count])
    result = transfer(built_in.face(), replace(doubled, marks=complete_marks(doubled).marks), keys=KEYS)
    for name, offsets in rigged(built_in, head, face).items():
        assert np.abs(result.keys[name].dense(2 * count).reshape(2, -1, 3) - offsets).max() < 1e-4


def test_a_second_level_of_detail_gets_the_same_keys(built_in, make_head):
    full, lower = make_head(6, "human"), make_head(6, "human", "decimated")
    head, count = joined(full, replace(lower, marks={})), len(full.vertices)
    evidence = Evidence(objects=("full", "lower"), object_of=1 * (np.arange(len(head.vertices)) >= count))
    keys, alone = rigged(built_in, head, replace(head.face(), evidence=evidence)), rigged(built_in, full)
    on_lower = {name: offsets[count:] for name, offsets in keys.items()}
    assert all(np.abs(keys[name][:count] - alone[name]).max() < 1e-6 for name in KEYS)
    assert in_view(lower, on_lower["eyeBlinkLeft"], [Role.EYEBALL], "lid_upper.L").sum() < 30
    assert strain(lower, on_lower["jawOpen"], Role.LOWER_TEETH) < 0.02
    assert np.median(on_lower["jawOpen"][lower.marks["lip_lower"], 2]) < -0.15 * width(lower, "lip_upper")


def test_a_stud_rides_the_skin_and_keeps_its_shape(built_in, make_head):
    bare = make_head(1, "human")
    corner = bare.vertices[bare.marks["lip_upper"][-1]]
    outer = np.flatnonzero(bare.objects == "head")
    root = outer[norms(bare.vertices[outer] - corner - (0.012, -0.004, 0.01)).argmin()]
    points = bare.vertices[root] + 0.004 * np.r_[np.eye(3), -np.eye(3)] + (0.002, -0.003, 0)
    faces = np.array([(x, y, z) for x in (0, 3) for y in (1, 4) for z in (2, 5)])
    head = joined(bare, piece(points, faces, "stud", Role.FOLLOWER, (1, 1, 1)))
    smile = rigged(built_in, head)["mouthSmileLeft"]
    assert np.ptp(smile[-6:], axis=0).max() < 1e-6
    assert norms(smile[-1] - smile[root]) < 0.4 * norms(smile[root])


@pytest.mark.parametrize("place", [(0, 0.02, 0), (0, 0.04, -0.005), (0.01, 0.01, 0.01)])
def test_a_loose_vertex_in_the_mouth_changes_nothing(built_in, place):
    head = heads.game_head(1)
    face = head.face(shape_only=True)
    loose = np.r_[face.vertices, [face.vertices[face.marks["lip_upper"]].mean(axis=0) + place]]
    result = transfer(built_in.face(), replace(face, vertices=loose), keys=["jawOpen"])
    assert np.allclose(
        result.keys["jawOpen"].dense(len(loose))[:-1], rigged(built_in, head, face)["jawOpen"], atol=1e-5
    )


def test_a_tongue_that_is_one_with_the_lower_teeth_leaves_them_behind(built_in):
    head = heads.anime_head(6)
    teeth, tongue = (np.flatnonzero(head.having(role)) for role in (Role.LOWER_TEETH, Role.TONGUE))
    back = [each[head.vertices[each, 1].argsort()[-2:]] for each in (teeth, tongue)]
    face = head.face(shape_only=True)
    keys = rigged(built_in, head, replace(face, triangles=np.r_[face.triangles, [[*back[0], back[1][0]]]]))
    assert not keys["tongueOut"][teeth].any()
    assert keys["tongueOut"][tongue, 1].min() < -0.2 * width(head, "lip_upper")


def test_long_front_teeth_that_are_joined_to_the_lining_stay_with_the_skull(built_in):
    head = heads.game_head(1)
    front = np.flatnonzero(head.having(Role.UPPER_TEETH) & (np.abs(head.vertices[:, 0]) < 0.008))
    tips = front[head.vertices[front, 2] < head.vertices[front, 2].min() + 0.002]
    vertices = head.vertices.copy()
    vertices[tips, 2] -= 0.01
    keys = rigged(built_in, head, replace(head.face(shape_only=True), vertices=vertices))
    assert norms(keys["jawOpen"][tips]).max() < 0.02 * width(head, "lip_upper")


def rows_side_by_side(head):
    """The head with its lower teeth drawn up behind the upper ones, where their shape cannot tell them."""
    upper, lower = (head.having(role) for role in (Role.UPPER_TEETH, Role.LOWER_TEETH))
    lift = 0.9 * (head.vertices[upper, 2].mean() - head.vertices[lower, 2].mean())
    return replace(head.face(shape_only=True), vertices=head.vertices + np.outer(lower, (0, 0, lift)))


@pytest.mark.parametrize("cue", ["names", "own key"])
def test_evidence_tells_the_lower_teeth_where_shape_cannot(cue):
    head = heads.anime_head(7)
    face, lower = rows_side_by_side(head), head.having(Role.LOWER_TEETH)
    assert (roles_of(face)[lower] == Role.UPPER_TEETH).all()
    below_lips = (face.vertices[:, 2] < face.vertices[head.marks["lip_lower"], 2].min()) & ~head.having(
        Role.UPPER_TEETH
    )
    evidence = {
        "names": Evidence(objects=("顔", "上の歯", "TeethDown"), object_of=head.having(Role.UPPER_TEETH) + 2 * lower),
        "own key": Evidence(own_keys={OPENS_JAW: np.outer(lower | below_lips, (0, 0, -0.01))}),
    }
    found = roles_of(replace(face, evidence=evidence[cue]))
    assert (found[lower] == Role.LOWER_TEETH).all()
    assert (found[head.having(Role.UPPER_TEETH)] == Role.UPPER_TEETH).all()


def test_shape_overrules_names_that_are_the_wrong_way_round():
    head = heads.anime_head(7)
    upper, lower = head.having(Role.UPPER_TEETH), head.having(Role.LOWER_TEETH)
    evidence = Evidence(objects=("hair", "lower_teeth", "upper_teeth"), object_of=upper + 2 * lower)
    found = roles_of(replace(head.face(), evidence=evidence))
    assert (found[lower] == Role.LOWER_TEETH).all()
    assert (found[upper] == Role.UPPER_TEETH).all()


def test_an_eye_that_is_painted_on_a_dish_slides(built_in):
    head = heads.anime_head(8)
    head = head.only(~head.having(Role.EYEBALL))
    face = head.face(shape_only=True)
    off_middle = norms(
        (face.vertices - face.vertices[np.r_[*(face.marks[lid] for lid in lids("L"))]].mean(0)) * (1, 0.1, 1)
    )
    middle = np.where(head.having(Role.SKIN), off_middle, np.inf).argmin()
    white = Evidence(materials=(Material("", np.full((1, 1, 4), 255, np.uint8)),), material_of=0 * face.triangles[:, 0])
    empty, painted = (rigged(built_in, head, one)["eyeLookOutLeft"] for one in (face, replace(face, evidence=white)))
    assert painted[middle, 0] > 0.08 * width(head, "lid_upper.L") > 2 * empty[middle, 0]


def test_a_refusal_keeps_the_eyes_and_names_the_lips():
    head = heads.game_head(2)
    upper, lower = (head.vertices[head.marks[name]] for name in LIPS)
    in_front = np.abs(head.vertices - upper.mean(0)) < (0.6 * width(head, "lip_upper"), 0.09, 0.025)
    front = min(upper[:, 1].min(), lower[:, 1].min())
    sealed = np.where(in_front.all(1)[:, None], head.vertices * (1, 0, 1) + (0, front, 0), head.vertices)
    with pytest.raises(
        MarkError, match="the eyes are modelled and the mouth is painted or sculpted. Point at the lips"
    ) as refusal:
        complete_marks(replace(head.face(marked=False), vertices=sealed))
    assert {name: set(found) for name, found in refusal.value.found.items()} == {
        name: set(head.marks[name]) for name in (*lids("L"), *lids("R"))
    }


def test_one_click_on_a_lid_becomes_the_whole_loop():
    head = heads.game_head(3)
    marks = complete_marks(replace(head.face(), marks={"lid_upper.R": head.marks["lid_lower.R"][2:3]})).marks
    assert {name: set(found) for name, found in marks.items()} == {name: set(mark) for name, mark in head.marks.items()}


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("Bip01 LEye", {Term.EYE}),
        ("Bip01 REyeBlinkTop", {Term.LID, Term.UPPER}),
        ("N00_000_00_FaceEyeline_00_FACE", {Term.LASH_OR_BROW}),
        ("h_TeethDown", {Term.TEETH, Term.LOWER}),
        ("char:eyebrows", {Term.LASH_OR_BROW}),
        ("眼鏡", {Term.WORN, Term.HARD}),
        ("白目", {Term.EYE}),
        ("舌", {Term.TONGUE}),
        ("that_chair", set()),
    ],
)
def test_names_are_read_word_by_word(name, terms):
    assert {term for term in Term if term.is_in(name)} == terms


def test_a_joined_row_of_teeth_stays_whole_though_its_ends_seem_to_be_on_the_other_jaw(built_in):
    head = heads.game_head(3)
    upper, lower = head.having(Role.UPPER_TEETH), head.having(Role.LOWER_TEETH)
    edges = mesh.edge_uses(head.triangles, len(head.vertices))
    head = head.only(upper | lower | ~((edges @ upper > 0) & (edges @ lower > 0)))
    upper, size = head.having(Role.UPPER_TEETH), width(head, "lip_upper")
    ends = upper & (head.vertices[:, 1] > np.quantile(head.vertices[upper, 1], 0.75))
    sloppy = {OPENS_JAW: np.outer(ends | head.having(Role.LOWER_TEETH), (0, 0, -0.3 * size))}
    face = replace(head.face(), evidence=replace(head.face().evidence, own_keys=sloppy))
    moved = norms(dense(transfer(built_in.face(), face, keys=["jawOpen"]), head)["jawOpen"])
    assert moved[upper].max() < 0.01 * size < 0.2 * size < moved[head.having(Role.LOWER_TEETH)].min()


def rippled(head, seed):
    """Bent smoothly and alike on both sides, by a few millimetres."""
    random, (x, y, z) = np.random.default_rng(seed), head.vertices.T
    waves = np.sin(np.c_[np.hypot(x, 0.01), y, z] @ random.normal(0, 20, (3, 3)) + random.uniform(0, 7, 3))
    return replace(head, vertices=head.vertices + 0.005 * waves * np.c_[np.tanh(x / 0.03), np.ones((len(x), 2))])


@pytest.mark.parametrize("seed", [1, 6, 17])
def test_cards_are_no_loose_lids_and_the_tongue_is_no_teeth_however_an_anime_head_is_bent(seed):
    head = rippled(heads.anime_head(seed), seed)
    face = head.face(marked=False, shape_only=True)
    marks = complete_marks(face).marks
    assert all(set(marks[lid]) == set(head.marks[lid]) for lid in (*lids("L"), *lids("R")))
    found = roles_of(replace(face, marks=marks))
    assert all((found[head.having(role)] == role).all() for role in (Role.TONGUE, Role.LOWER_TEETH))


@pytest.mark.parametrize("seed", range(4))
def test_a_lid_comes_straight_down_over_a_flat_eye(keys_on, seed):
    head = rippled(heads.anime_head(seed), seed) if seed else heads.make_head(2, "flat_eyes", without=("eyes",))
    blink = keys_on(head, "eyeBlinkLeft")["eyeBlinkLeft"][head.having(Role.SKIN)]
    assert -blink[:, 1].min() < 0.15 * width(head, "lid_upper.L")


def test_a_blush_that_lies_on_the_cheek_does_not_sink_into_it(built_in, make_head):
    bare = make_head(3, "anime")
    lid = bare.vertices[bare.marks["lid_lower.L"]]
    size, top = np.ptp(lid[:, 0]), lid[:, 2].min() - 0.15 * np.ptp(lid[:, 0])
    on_cheek = (
        bare.having(Role.SKIN) & (norms(bare.vertices - lid.mean(axis=0)) < 0.8 * size) & (bare.vertices[:, 2] < top)
    )
    on_cheek &= region(bare, np.concatenate(list(bare.marks.values())), int(bare.vertices[:, 1].argmin()))
    blush = shell_over(bare, on_cheek, 0.0001)
    under = norms(blush.vertices[:, None] - bare.vertices).argmin(axis=1)
    for offsets in rigged(built_in, joined(bare, blush)).values():
        assert norms(offsets[len(bare.vertices) :] - offsets[under]).max() < 0.0001
