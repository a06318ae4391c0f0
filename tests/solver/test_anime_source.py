"""An anime head as the source, with the tricks that its artists use."""

from dataclasses import replace

import numpy as np
import pytest
from face_checks import dense, norms, width

from expression_transfer.solver import Role, Solver, transfer
from expression_transfer.solver.geometry.vectors import smoothstep
from tools import heads


@pytest.fixture(scope="module")
def source(built_in):
    head = heads.anime_head(0)
    jaw = dense(transfer(built_in.face(), head.face(), keys=["jawOpen"]), head)["jawOpen"]
    lip = head.vertices[head.marks["lip_lower"]]
    from_lip = np.linalg.norm(head.vertices[:, None] - lip, axis=2).min(axis=1) / width(head, "lip_lower")
    vowel = jaw * np.where(head.having(Role.LOWER_TEETH), 2.5, smoothstep(0.6, 0.1, from_lip))[:, None]
    iris = head.having(Role.EYEBALL)
    keys = {"aa": vowel, "star": np.outer(iris, (0, -0.006, 0)), "swapped out": np.outer(iris, (0.02, 0.06, 0))}
    return replace(head, keys=keys)


def test_a_vowel_with_a_still_chin_opens_the_jaw_of_a_person(source, make_head):
    head, solver = make_head(5), Solver()
    result = solver.transfer(source.face(), head.face())
    drop = -dense(result, head)["aa"][:, 2]
    lips = head.vertices[head.marks["lip_lower"]].mean(axis=0)
    skin = np.flatnonzero(head.having(Role.SKIN))
    chin = skin[norms(head.vertices[skin] - lips - (0, -0.005, -0.04)).argmin()]
    assert drop[chin] > 0.25 * drop[head.having(Role.LOWER_TEETH)].mean() > 0.001
    assert not solver.measure(source.face(), head.face(), result.keys)["aa"].problems


def test_the_same_face_keeps_its_still_chin(source):
    found = dense(transfer(source.face(), replace(source, keys={}).face()), source)["aa"]
    assert norms(found - source.keys["aa"])[source.having(Role.SKIN)].max() < 0.001


@pytest.mark.parametrize("name", ["star", "swapped out"])
def test_a_key_that_swaps_the_layers_of_an_eye_leaves_an_eyeball_in_its_socket(source, make_head, name):
    assert source.keys[name].any()
    head = make_head(5)
    assert not dense(transfer(source.face(), head.face(), keys=[name]), head)[name][head.having(Role.EYEBALL)].any()


def arch(head, offsets):
    """The height of the middle of the upper lid's edge above the line through its corners, in eye widths."""
    x, _, z = (head.vertices + offsets)[head.marks["lid_upper.L"]].T
    return -np.polyfit((x - x.mean()) / np.ptp(x), z / np.ptp(x), 2)[0] / 4


@pytest.fixture(scope="module")
def shutting(built_in):
    """An anime head whose lids meet near the middle of the eye in a blink, and higher up in a smile."""
    head, blink = heads.anime_head(0), built_in.keys["eyeBlinkLeft"]
    lines = {"blink": 0.4, "smile": 0.6}
    donor = replace(built_in.face(), keys=dict.fromkeys(lines, blink), lid_lines=lines)
    return replace(head, keys=dense(transfer(donor, head.face()), head))


@pytest.mark.parametrize("head", [(heads.make_head, 3, "human", "remeshed"), (heads.anime_head, 1)])
def test_a_blink_sags_and_a_smiling_eye_arches_on_an_eye_of_any_height(shutting, head):
    head = head[0](*head[1:])
    keys = dense(transfer(shutting.face(), head.face()), head)
    assert arch(shutting, shutting.keys["blink"]) < 0 < arch(shutting, shutting.keys["smile"])
    assert arch(head, keys["blink"]) < 0.5 * arch(shutting, shutting.keys["blink"])
    assert arch(head, keys["smile"]) > 0.8 * arch(shutting, shutting.keys["smile"])


def test_a_lower_lip_that_is_drawn_down_and_back_stays_before_the_teeth(make_head):
    head, donor = heads.game_head(0), make_head(5)
    teeth, edge = head.having(Role.LOWER_TEETH), head.marks["lip_lower"]
    room = head.vertices[teeth, 1].min() - head.vertices[edge, 1].min()
    head = replace(head, vertices=head.vertices - np.outer(teeth, (0, 0.8 * room, 0)))
    lip, skin = donor.vertices[donor.marks["lip_lower"]], donor.having(Role.SKIN)
    from_lip, from_upper = (
        np.linalg.norm(donor.vertices[:, None] - line, axis=2).min(axis=1)
        for line in (lip[len(lip) // 4 : -len(lip) // 4], donor.vertices[donor.marks["lip_upper"]])
    )
    baring = np.outer(skin * smoothstep(0.014, 0, from_lip) * (from_lip < from_upper), (0, 0.004, -0.004))
    posed = head.vertices + dense(transfer(replace(donor, keys={"ee": baring}).face(), head.face()), head)["ee"]
    assert posed[edge, 1].min() < posed[teeth, 1].min() + 0.0015
