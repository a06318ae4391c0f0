"""Contacts hold in sums of keys. These sums are like a tracker's, and none is among those that are solved for."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from face_checks import dense, in_view, lid_gap, norms, width

from expression_transfer.pipeline.typical_mixes import typical_mixes
from expression_transfer.solver import Role, Settings, Solver, TransferError, transfer
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.raster import depth_image
from tools import heads

SCREWED_UP = {"eyeBlink": 0.93, "eyeLookDown": 0.4, "eyeSquint": 0.62, "browDown": 0.9, "cheekSquint": 0.5}
P = {"mouthPress": 0.45, "mouthRollUpper": 0.3, "mouthRollLower": 0.3, "mouthShrugLower": 0.25, "mouthClose": 0.05}


@cache
def rigged(make, *arguments, mixes=True):
    head, source = make(*arguments), heads.built_in().face()
    return head, dense(transfer(source, head.face(), mixes=typical_mixes(source.keys) if mixes else ()), head)


def summed(keys, mix):
    return sum(weight * key for stem, weight in mix.items() for name, key in keys.items() if name.startswith(stem))


def middle_gap(head, offsets, upper="lid_upper.L", lower="lid_lower.L"):
    """From the lower chain to the upper, over the middle half of an opening."""
    posed = head.vertices + offsets
    above, below = (posed[head.marks[mark]] for mark in (upper, lower))
    above, below = (line[np.argsort(line[:, 0])] for line in (above, below))
    x = np.linspace(above[0, 0], above[-1, 0], 9)[2:-2]
    return np.array(
        [np.interp(x, above[:, 0], a) - np.interp(x, below[:, 0], b) for a, b in zip(above.T, below.T, strict=True)]
    ).T


def gaping(seed, *how):
    return heads.warps.part_lips(heads.make_head(seed, "human", "triangles", keys=True), *how)


@pytest.mark.parametrize("head", [(heads.anime_head, 1), (heads.make_head, 3, "huge_eyes", "remeshed")])
def test_lids_overlap_only_a_little_in_a_captured_blink_and_the_upper_is_in_front(head):
    (_, unmixed), (head, keys) = rigged(*head, mixes=False), rigged(*head)
    height = middle_gap(head, 0)[:, 2].mean()
    _, back, up = middle_gap(head, summed(keys, SCREWED_UP)).mean(axis=0) / height
    assert middle_gap(head, summed(unmixed, SCREWED_UP))[:, 2].mean() < -0.22 * height
    assert -0.17 < up < 0
    assert back < 0


def test_a_squint_that_gives_way_to_the_blink_is_still_a_squint(built_in, make_head):
    head, keys = make_head(3, "huge_eyes", "remeshed"), dict(built_in.keys)
    keys = {"blink": keys["eyeBlinkLeft"], "squint": 1.5 * keys["eyeSquintLeft"]}
    source = replace(built_in.face(), keys=keys)
    alone, mixed = (
        dense(transfer(source, head.face(), mixes=mixes), head) for mixes in ([], [{"blink": 1, "squint": 1}])
    )
    narrowing = [(middle_gap(head, 0) - middle_gap(head, found["squint"]))[:, 2].mean() for found in (alone, mixed)]
    assert 0.4 < narrowing[1] / narrowing[0] < 0.8
    assert lid_gap(head, mixed["blink"]) < 0.025


def test_a_cheek_gives_way_to_the_blink_before_a_squint_does(built_in, make_head):
    head, squint = make_head(3, "human", "remeshed"), built_in.keys["eyeSquintLeft"]
    keys = {"blink": built_in.keys["eyeBlinkLeft"], "squint": squint, "cheek": built_in.keys["mouthSmileLeft"] + squint}
    source, everything = replace(built_in.face(), keys=keys), dict.fromkeys(keys, 1.0)
    alone, mixed = (dense(transfer(source, head.face(), mixes=mixes), head) for mixes in ([], [everything]))

    def narrowing(offsets):
        return (middle_gap(head, 0) - middle_gap(head, offsets))[:, 2].mean()

    assert narrowing(mixed["squint"]) > 0.4 * narrowing(alone["squint"])
    assert narrowing(mixed["cheek"]) < 0.3 * narrowing(alone["cheek"])
    assert narrowing(sum(mixed.values())) < 1.25 * middle_gap(head, 0)[:, 2].mean()


@pytest.mark.parametrize("mix", [{"eyeBlink": 0.5}, {"eyeBlink": 0.5, "eyeLookDown": 0.4}, SCREWED_UP])
def test_a_bulging_eye_never_comes_through_its_upper_lid(mix):
    head, keys = rigged(heads.make_head, 4, "bulging_eyes", "quads")
    offsets, lid = summed(keys, mix), head.marks["lid_upper.L"]
    top = ((head.vertices + offsets)[lid, 2].max() - head.vertices[lid, 2].mean()) / width(head, "lid_upper.L")
    assert not in_view(head, offsets, [Role.EYEBALL], "lid_upper.L")[:, int(55 * top + 52) :].any()


def test_the_far_border_of_a_loose_lid_stays():
    head, keys = rigged(heads.cartoon_head, 1)
    assert in_view(head, 0, [Role.EYEBALL], "lid_upper.L").sum() > 500
    assert in_view(head, summed(keys, SCREWED_UP), [Role.EYEBALL], "lid_upper.L")[20:80].sum() < 5


def _card_in_view(head, offsets, card):
    """The share of a card that is in front of the skin, from the front."""
    points = (head.vertices + offsets - (head.vertices + offsets)[card].mean(axis=0))[:, [0, 2, 1]] * (1, 1, -1)
    points = points / np.ptp(head.vertices[card, 0]) * 90 + 50
    is_card = np.isin(head.triangles, card).all(axis=1)
    ours, skin = (
        depth_image(points, head.triangles[chosen], 100)
        for chosen in (is_card, head.having(Role.SKIN)[head.triangles].all(axis=1))
    )
    return (ours > skin).sum() / np.isfinite(ours).sum()


@pytest.mark.parametrize("mix", [{"eyeBlink": 0.5}, {"eyeBlink": 1}, {"browDown": 1}, SCREWED_UP])
def test_liners_and_brow_cards_stay_whole_and_keep_their_thickness(mix):
    head, keys = rigged(heads.anime_head, 1)
    offsets, (x, _, z) = summed(keys, mix), head.vertices.T
    island = mesh.islands(mesh.edge_uses(head.triangles, len(x)))
    over_eye = head.having(Role.FOLLOWER) & (x > 0) & (z > z[head.marks["lid_upper.L"]].max())
    cards = [np.flatnonzero(island == number) for number in np.unique(island[over_eye])]
    assert len(cards) == 2
    for card in cards:
        assert _card_in_view(head, offsets, card) > _card_in_view(head, 0, card) - 0.02
        middle = card[np.abs(x[card] - x[head.marks["lid_upper.L"]].mean()) < 0.1 * width(head, "lid_upper.L")]
        assert np.ptp((z + offsets[:, 2])[middle]) == pytest.approx(np.ptp(z[middle]), rel=0.2)


def test_lips_that_rest_apart_meet_for_a_p_and_do_not_cross_when_pressed_harder():
    head, keys = rigged(gaping, 2)
    tight = {"mouthShrugLower": 0.7, "mouthPress": 0.4, "mouthRollLower": 0.42, "mouthShrugUpper": 0.3}
    rest, for_p, pressed = (
        middle_gap(head, offsets, "lip_upper", "lip_lower")[:, 2] / width(head, "lip_upper")
        for offsets in (0, summed(keys, P), summed(keys, tight))
    )
    assert rest.mean() > 0.1
    assert for_p.max() < 0.01
    assert min(for_p.min(), pressed.min()) > -0.035


def test_a_trace_of_mouth_close_in_a_mix_does_not_reshape_it(built_in):
    head, source = gaping(2), built_in.face()
    pressing = {"mouthPressLeft": 0.4, "mouthPressRight": 0.4, "mouthRollLower": 0.5, "mouthShrugLower": 0.5}
    without, traced = (
        dense(transfer(source, head.face(), keys=["mouthClose"], mixes=[pressing | more]), head)["mouthClose"]
        for more in ({}, {"mouthClose": 0.08})
    )
    assert norms(traced - without).max() < 0.01 * norms(without).max()


@pytest.mark.parametrize("teeth_too", [True, False])
def test_teeth_that_rest_apart_rise_with_the_chin_for_a_p_and_clenched_ones_stay(teeth_too):
    head, keys = rigged(gaping, 2, 0.6, teeth_too)
    gap = middle_gap(head, 0, "lip_upper", "lip_lower")[:, 2].max()
    rise = summed(keys, P)[head.having(Role.LOWER_TEETH), 2].max() / gap
    assert 0.4 < rise < 1.1 if teeth_too else rise == 0


@pytest.mark.parametrize("shape", ["muzzle", "anime"])
def test_nothing_comes_through_a_chin_whose_lips_shut_over_an_open_jaw(shape):
    head, keys = rigged(heads.make_head, 10, shape, "remeshed")
    offsets = summed(keys, {"jawOpen": 0.85, "mouthClose": 0.85})
    lips = (offsets[head.marks["lip_lower"], 2].min() / width(head, "lip_upper") - 0.1) * 55 + 50
    for yaw in (0, 0.7):
        assert not in_view(head, offsets, [Role.LOWER_TEETH, Role.TONGUE], "lip_upper", yaw)[:, : int(lips)].any()


def test_a_key_is_the_same_whichever_others_are_asked_for(built_in):
    head, keys = rigged(heads.anime_head, 1)
    some = transfer(built_in.face(), head.face(), keys=["eyeSquintLeft"], mixes=typical_mixes(built_in.keys))
    assert list(some.keys) == ["eyeSquintLeft"]
    assert norms(dense(some, head)["eyeSquintLeft"] - keys["eyeSquintLeft"]).max() < 1e-6


def test_typical_mixes_are_made_in_the_sources_own_spelling_from_the_keys_that_it_has():
    mixes = typical_mixes(["Jaw_Open", "bs.mouthClose", "eyeBlink_L", "wiggle"])
    assert {"Jaw_Open": 0.7, "bs.mouthClose": 0.7} in mixes
    assert all(len(mix) > 1 and "wiggle" not in mix for mix in mixes)
    assert typical_mixes(["happy", "sad"]) == []


@pytest.mark.parametrize(
    ("mixes", "message"),
    [
        ([{"nothing": 1}], "'nothing'"),
        ([{"jawOpen": float("nan")}], "finite"),
        ({"jawOpen": 1}, "must map"),
        ([{"jawOpen": 1}] * 501, "limit"),
    ],
)
def test_a_wrong_mix_is_named(built_in, mixes, message):
    with pytest.raises(TransferError, match=message):
        transfer(built_in.face(), built_in.face(), mixes=mixes)


def test_a_lining_that_the_source_pushes_through_its_cheek_stays_inside_the_target(built_in, make_head):
    head = make_head(25, "human", "triangles")

    def lining(some):
        is_red = some.having(Role.SKIN) & (some.colours[:, 1] < 0.1)
        return is_red & (norms(some.vertices[:, None] - some.vertices[some.marks["lip_lower"]]).min(axis=1) > 0.007)

    pushed = np.outer(lining(built_in) & (built_in.vertices[:, 1] < -0.085), (0, -0.016, 0))
    source = replace(built_in.face(), keys={"pushed": pushed})
    painted = replace(head, roles=np.where(lining(head), Role.MOUTH.value, head.roles))
    held, free = (
        in_view(
            painted, dense(transfer(source, head.face(), Settings(lips=on)), head)["pushed"], [Role.MOUTH], "lip_upper"
        )
        for on in (True, False)
    )
    assert held.sum() < 0.15 * free.sum()


@pytest.mark.parametrize(("seed", "shape"), [(6, "narrow_eyes"), (30, "human"), (58, "muzzle")])
def test_a_nostril_does_not_draw_the_palate_out_of_the_face(built_in, make_head, seed, shape):
    solver, source, target = Solver(), built_in.face(), make_head(seed, shape, "remeshed").face()
    keys = solver.transfer(source, target, mixes=typical_mixes(source.keys)).keys
    assert not [name for name, quality in solver.measure(source, target, keys).items() if quality.problems]
