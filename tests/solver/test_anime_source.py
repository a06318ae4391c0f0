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
