"""Hats, hair, tusks and trinkets, on heads and seeds that the weights were not fitted on."""

from dataclasses import replace

import numpy as np
import pytest

from expression_transfer.solver import Role, Solver
from expression_transfer.solver.anatomy.frame import UP
from expression_transfer.solver.anatomy.roles import scoring
from expression_transfer.solver.geometry.vectors import length
from expression_transfer.solver.model.evidence import Evidence, Material
from expression_transfer.solver.surgery.pieces import halved
from tools.heads.parts import grid_quads
from tools.roles import growths, pieces
from tools.roles.__main__ import fit
from tools.roles.figure import Figure

BROWS = "browInnerUp", "browDownLeft"
MOUTH = "jawOpen", "mouthSmileLeft", "mouthPucker"


@pytest.fixture(scope="module")
def figure(make_head):
    return Figure.of(make_head(31))


@pytest.fixture(scope="module")
def solve(built_in):
    solver, source = Solver(), built_in.face()
    return lambda face, names: solver.transfer(source, face, keys=names)


@pytest.fixture(scope="module")
def keys_of(solve):
    """Gives a figure's (keys, n, 3) offsets in face sizes. No name and no material says what a part is."""

    def keys(figure, names):
        result = solve(figure.face(named=False, one_material=True), names)
        return np.array([result.keys[name].dense(len(figure.points)) for name in names])

    return keys


def dressed(figure, add):
    return add(figure, np.random.default_rng(31))


@pytest.mark.parametrize("grow", [growths.hat, growths.hair_cap, growths.horns, growths.fringe])
def test_what_is_fused_to_the_forehead_stays_still_while_the_brows_move(figure, keys_of, grow):
    wearing = dressed(figure, grow)
    travel = np.linalg.norm(keys_of(wearing, BROWS), axis=2)
    assert travel[:, wearing.is_fused].max() < 0.005
    assert travel[0].max() > 0.04


@pytest.mark.parametrize("grow", growths.BLENDED)
def test_horns_and_hair_that_blend_into_the_face_stay_still(figure, keys_of, grow):
    wearing, names = dressed(figure, grow), (*BROWS, "browOuterUpLeft", "cheekSquintLeft")
    bare, travel = (np.linalg.norm(keys_of(each, names), axis=2) for each in (figure, wearing))
    grown = wearing.is_fused & (length(wearing.points - figure.points) > (0.4 if grow is growths.smooth_horns else 0))
    grown &= (figure.points[:, UP] > 0.6) & (bare.max(axis=0) > 0.02)
    assert travel[:, grown].max(axis=0).mean() < 0.2 * bare[:, grown].max(axis=0).mean()
    assert travel[0].max() > 0.04


@pytest.mark.parametrize("grow", growths.OF_SKIN)
def test_brows_noses_and_markings_move_as_skin(figure, keys_of, grow):
    bare, marked = (np.linalg.norm(keys_of(each, BROWS), axis=2) for each in (figure, dressed(figure, grow)))
    moving = bare > 0.05
    assert np.quantile(marked[moving] / bare[moving], 0.1) > 0.4


def test_the_artist_can_call_a_hat_skin(figure, solve):
    wearing = dressed(figure, growths.hat)
    hat, face = np.flatnonzero(wearing.is_fused), wearing.face()
    key = solve(replace(face, marks=face.marks | {Role.SKIN.mark: hat}), BROWS).keys[BROWS[0]]
    assert length(key.dense(len(face.vertices))[hat]).max() > 0.02


@pytest.mark.parametrize("add", [pieces.cigar, pieces.lip_ring, pieces.stud])
def test_a_trinket_rides_its_lip_whole_and_leaves_the_skin_alone(figure, keys_of, add):
    wearing, count, skin = dressed(figure, add), len(figure.points), figure.skin
    keys = keys_of(wearing, MOUTH)
    assert np.abs(keys[:, :count] - keys_of(figure, MOUTH)).max() < 0.005
    assert np.ptp(keys[:, count:], axis=1).max() < 1e-5
    touched = skin.vertices[skin.nearest_outer(wearing.points[count:])[1]]
    assert np.linalg.norm(keys[:, touched] - keys[:, -1:], axis=2).max(axis=0).min() < 0.05


def test_buck_teeth_stay_with_the_skull_and_do_not_push_the_lips(figure, keys_of):
    keys, count = keys_of(dressed(figure, pieces.buck_teeth), MOUTH), len(figure.points)
    assert not keys[:, count:].any()
    assert np.abs(keys[:, :count] - keys_of(figure, MOUTH)).max() < 0.005


def test_tusks_ride_the_jaw_and_fangs_the_skull(figure, keys_of):
    count, seen = len(figure.points), set()
    for seed in range(31, 39):
        wearing = pieces.tusks(figure, np.random.default_rng(seed))
        rises = wearing.points[-1, UP] > wearing.points[count, UP]
        drop = -keys_of(wearing, ["jawOpen"])[0, count:, UP]
        assert drop.min() > 0.1 if rises else not drop.any()
        seen.add(rises)
    assert len(seen) == 2


def test_a_long_wattle_that_is_set_into_the_chin_goes_with_the_jaw(figure, keys_of):
    path = pieces._on_skin(figure, np.array([(0, -0.35, 0.0)])) + np.outer(np.linspace(0, 1, 8), (0, -1.2, 0.4))
    wearing = figure.plus(*pieces._solid(path, np.eye(3)[0], 0.2, 0.12, 12), (0.8, 0.1, 0.1), "Material.1", 0)
    assert keys_of(wearing, ["jawOpen"])[0, len(figure.points) :, UP].max() < -0.1


def test_a_moustache_bends_with_the_lip(figure, keys_of):
    smile = keys_of(dressed(figure, pieces.moustache), ["mouthSmileLeft"])[0, len(figure.points) :]
    assert np.ptp(length(smile)) > 0.05


def with_card(figure, places, wraps=False):
    """The figure with a dark card of two rows, which lies on the skin at the (2, n, 2) `places`."""
    points = pieces._on_skin(figure, np.pad(places.reshape(-1, 2), ((0, 0), (0, 1)))) + np.array((0, 0, 0.02))
    return figure.plus(points, halved(grid_quads(2, places.shape[1], wraps)), (0.1, 0.1, 0.1), "Material.1", 0)


def test_a_card_that_hangs_far_over_the_lower_lip_is_not_torn_by_the_jaw(figure, keys_of):
    places = np.array([[(x, y) for y in np.linspace(0.32, -0.16, 12)] for x in (0.05, 0.2)])
    jaw, smile, _ = keys_of(with_card(figure, places), MOUTH)[:, len(figure.points) :]
    assert np.ptp(jaw[:, UP]) < 0.05 < length(smile).max()


def test_a_ring_of_lipstick_parts_with_the_lips(figure, keys_of):
    angles, reach = np.linspace(0, 2 * np.pi, 32, endpoint=False), figure.skin.mouth.width / 2
    oval = np.c_[np.cos(angles), np.sin(angles)]
    places = np.array([oval * (reach + 0.02, 0.1), oval * (reach + 0.08, 0.19)]) + np.array((0, 0.03))
    assert np.ptp(keys_of(with_card(figure, places, True), ["jawOpen"])[0, len(figure.points) :, UP]) > 0.2


def test_upper_gums_stay_though_their_material_is_named_for_the_tongue_too(make_head, solve):
    head = make_head(31)
    in_mouth = np.isin(head.objects, ("teeth", "tongue"))[head.triangles[:, 0]]
    named = np.where(head.colours[head.triangles[:, 0], 1] < 0.5, 1, 2) * in_mouth
    evidence = Evidence(materials=tuple(map(Material, ("Skin", "GumsTongue", "Teeth"))), material_of=named)
    key = solve(replace(head.face(), evidence=evidence), ["jawOpen"]).keys["jawOpen"].dense(len(head.vertices))
    assert not key[head.having(Role.UPPER_TEETH)].any()
    assert length(key[head.having(Role.LOWER_TEETH)]).min() > 0


@pytest.mark.parametrize(("add", "words"), [(growths.hat, "a hat"), (pieces.cigar, "at the lips")])
def test_a_narrow_margin_is_a_warning_until_the_artist_gives_a_role(figure, built_in, monkeypatch, add, words):
    def warnings(face):
        return Solver().transfer(built_in.face(), face, keys=["browInnerUp"]).warnings

    face = dressed(figure, add).face()
    assert not warnings(face)
    monkeypatch.setattr(scoring, "_NARROW_MARGIN", 1.1)
    assert any(words in warning for warning in warnings(face))
    added = np.r_[np.flatnonzero(dressed(figure, add).is_fused), len(figure.points) : len(face.vertices)]
    assert not any(words in each for each in warnings(replace(face, marks=face.marks | {Role.STILL.mark: added})))


def test_fitted_weights_recover_known_odds():
    random = np.random.default_rng(0)
    values = random.normal(5, 2, 4000)
    weights = fit({"size": values}, 1 * (random.random(4000) < 1 / (1 + np.exp(5 - values))))
    scores = scoring.Scores.of({"size": np.array([3.0, 5, 7])}, weights)
    assert scores.probabilities[:, 1] == pytest.approx([0.12, 0.5, 0.88], abs=0.03)
    assert scores.in_doubt.tolist() == [False, True, False]
