"""The character's own keys shape the new ones, and the artist's fixes spread."""

import numpy as np
import pytest
from array_transfers import parting
from scene_helpers import add_pair, assert_same_motions, motions, nudge, parts_of, scale_motion, set_motion, target_head
from scipy.spatial import KDTree
from ui_steps import ops, skin_of, state, target

from expression_transfer import api
from expression_transfer.pipeline.stores.reading import read_face
from expression_transfer.scene.meshes import rest_positions
from expression_transfer.scene.store import stored_meshes
from expression_transfer.solver.model.evidence import OPENS_JAW, SHUTS_EYES
from tools import heads


def test_own_keys_are_evidence_and_transferred_ones_never_are():
    source, target = add_pair()
    api.transfer(source, target)
    nudge(target, "jawOpen")
    assert not read_face(stored_meshes([target])).face.evidence.own_keys
    keys = motions(target)
    set_motion(target, "まばたき", keys["eyeBlinkLeft"])
    set_motion(target, "Fcl_MTH_A", keys["jawOpen"] / 2)
    found = read_face(stored_meshes([target])).face.evidence.own_keys
    assert np.allclose(found[SHUTS_EYES], keys["eyeBlinkLeft"], atol=1e-6)
    assert np.allclose(found[OPENS_JAW], keys["jawOpen"] / 2, atol=1e-6)


def rigged_head(add_objects, **options):
    """The objects of a head that is the same on both sides, and a function that transfers to it."""
    objects = add_objects(heads.make_head(3), "Target")

    def transfer(**more):
        return api.transfer(None, objects["head"], target_parts=parts_of(objects), **options, **more)

    transfer()
    return objects, transfer


def bulge(obj, name):
    """Fix a key: what it moves most comes 2 mm further forward."""
    travel = np.linalg.norm(offsets := motions(obj)[name], axis=1, keepdims=True)
    set_motion(obj, name, offsets + (fix := travel / travel.max() * (0, -0.002, 0)))
    return fix


def test_a_fixed_blink_spreads_to_the_other_eye_the_lashes_and_the_platforms(add_objects):
    objects, transfer = rigged_head(add_objects, platforms=["vrm", "vrchat", "mmd"])
    head, lashes = objects["head"], objects["lashes"]
    before, lashes_before, left = motions(head), motions(lashes), bulge(head, "eyeBlinkLeft")
    report = transfer()
    change = {name: offsets - before[name] for name, offsets in motions(head).items()}
    rest = rest_positions(head)
    right = left[KDTree(rest).query(rest * (-1, 1, 1))[1]]
    assert np.allclose(change["eyeBlinkLeft"], left, atol=1e-6) and np.allclose(
        change["eyeBlinkRight"], right, atol=5e-5
    )
    keys = motions(head)
    assert np.allclose(keys["ウィンク２"], keys["eyeBlinkLeft"], atol=1e-6)
    for name in ("blink", "vrc.blink", "まばたき"):
        assert np.allclose(keys[name], keys["eyeBlinkLeft"] + keys["eyeBlinkRight"], atol=1e-6), name
    assert change["ウィンク右"][right[:, 1].argmin(), 1] < -0.0018 and not change["jawOpen"].any()
    assert (motions(lashes)["eyeBlinkLeft"] - lashes_before["eyeBlinkLeft"])[:, 1].min() < -0.001
    assert report.shaped_by["vrc.blink"] == ["eyeBlinkLeft"]
    assert any(note.startswith("Your fix of eyeBlinkLeft also changed") for note in report.notes)
    assert not transfer().refreshed

    transfer(own_keys={"eyeBlinkLeft": None})
    assert np.array_equal(motions(head)["eyeBlinkRight"], before["eyeBlinkRight"])
    transfer(reset=["eyeBlinkLeft"])
    assert_same_motions(motions(head), before)
    assert_same_motions(motions(lashes), lashes_before)


def test_the_lips_still_seal_over_a_jaw_that_was_weakened_by_hand(add_objects):
    objects, transfer = rigged_head(add_objects, platforms=["vrm"])
    head, skin = objects["head"], skin_of(heads.make_head(3))
    before, teeth = motions(head), motions(objects["teeth"])["jawOpen"]
    scale_motion(head, "jawOpen", 0.5)
    report = transfer()
    keys, opened = motions(head), parting(skin, before["jawOpen"])
    assert abs(parting(skin, keys["jawOpen"] + keys["mouthClose"])) < 0.03 * opened
    assert parting(skin, before["aa"] - keys["aa"]) == pytest.approx(0.3 * opened, rel=0.15)
    assert motions(objects["teeth"])["jawOpen"][:, 2].min() == pytest.approx(teeth[:, 2].min() / 2, rel=0.25)
    assert not [name for name, quality in api.measure(report, ["aa", "oh", "mouthClose"]).items() if quality.problems]


def test_a_fixed_vowel_reaches_its_namesakes_and_the_jaw(add_objects):
    objects, transfer = rigged_head(add_objects, platforms=["vrm", "vrchat"])
    before, fix = motions(objects["head"]), bulge(objects["head"], "aa")
    transfer()
    keys = motions(objects["head"])
    assert np.allclose(keys["vrc.v_aa"], before["aa"] + fix, atol=1e-5)
    assert (keys["jawOpen"] - before["jawOpen"])[:, 1].min() < -0.002


def test_the_panel_lists_own_keys_takes_a_choice_and_mirrors_and_resets_a_fix(add_object):
    head = add_object(target_head(), "Target")
    state().target = head
    ops.transfer()
    before = motions(head)
    set_motion(head, "Yawn", 0.4 * before["jawOpen"])
    bulge(head, "mouthSmileLeft")
    nudge(head, "mouthSmileRight")
    ops.transfer()
    assert target().style == "REALISTIC" and target().own_rows["Yawn"].note == "not recognised"
    assert target().own_rows["mouthSmileLeft"].note == "fixed by hand"

    target().review_index = target().key_rows.find("mouthSmileLeft")
    ops.mirror_key()
    assert (motions(head)["mouthSmileRight"] - before["mouthSmileRight"])[:, 1].min() < -0.0015
    assert target().key_rows["mouthSmileRight"].shaped_by == "mouthSmileLeft"
    target().review_index = target().key_rows.find("mouthSmileRight")
    with pytest.raises(RuntimeError, match="no fix of yours"):
        ops.mirror_key()
    target().review_index = target().key_rows.find("mouthSmileLeft")
    ops.reset_key()
    assert_same_motions({name: motions(head)[name] for name in before}, before)

    ops.take_key_for(key="Yawn", meaning="aa")
    ops.transfer()
    assert target().own_rows["Yawn"].taken_for == "aa"
    assert np.linalg.norm(motions(head)["jawOpen"]) < 0.8 * np.linalg.norm(before["jawOpen"])
    assert np.allclose(motions(head)["Yawn"], 0.4 * before["jawOpen"], atol=1e-6)
