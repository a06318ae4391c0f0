"""Platform keys, mixed from an ARKit source."""

import re

import numpy as np
import pytest
from scene_helpers import add_pair, motions, set_motion
from scipy.spatial import KDTree

from expression_transfer import api
from expression_transfer.pipeline.built_in import built_in_key_names
from expression_transfer.pipeline.names.platforms import mix_recipes, platform_sets
from expression_transfer.scene.meshes import key_blocks

SIDED = re.compile(r"(?<!^jaw)(?<!^mouth)(Left|Right)$")
UNIFIED = {"eyeBlinkLeft": "EyeClosedLeft", "mouthClose": "MouthClosed", "mouthPucker": "LipPucker"}
SPELLINGS = {
    "EyeBlinkLeft": lambda name: name[0].upper() + name[1:],
    "eyeBlink_L": lambda name: SIDED.sub(lambda side: "_" + side[0][0], name),
    "eyeBlink.L": lambda name: SIDED.sub(lambda side: "." + side[0][0], name),
    "eye_blink_left": lambda name: re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), name),
    "AK_09_EyeBlinkLeft": lambda name: "AK_09_" + name[0].upper() + name[1:],
    "A14_Eye_Blink_Left": lambda name: "A14_" + re.sub("[A-Z]", lambda letter: "_" + letter[0], name).title(),
    "EyeClosedLeft": lambda name: UNIFIED.get(name, name[0].upper() + name[1:]),
    "blendShape1.eyeBlinkLeft": lambda name: "blendShape1." + name,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_usual_spelling_gives_the_same_mixes(spelling):
    spell = SPELLINGS[spelling]
    assert spell("eyeBlinkLeft") == spelling
    names = [spell(name) for name in built_in_key_names()]
    plain, unmixed = mix_recipes(list(platform_sets()), built_in_key_names())
    spelled, _ = mix_recipes(list(platform_sets()), names)
    assert not unmixed and len(plain) == sum(len(platform.keys) for platform in platform_sets().values())
    plain = {name: mix for name, mix in plain.items() if name not in names}
    assert spelled == {name: {spell(key): weight for key, weight in mix.items()} for name, mix in plain.items()}


def test_a_key_that_the_source_splits_by_side_is_mixed_from_both_halves():
    names = ["browInnerUp_L", "browInnerUp_R", "browOuterUp_L", "browOuterUp_R"]
    assert mix_recipes(["mmd"], names)[0]["上"] == dict.fromkeys(names, 0.8)


def test_a_source_without_a_tongue_still_gives_every_viseme():
    recipes, unmixed = mix_recipes(["vrchat"], [name for name in built_in_key_names() if name != "tongueOut"])
    assert not unmixed and "jawOpen" in recipes["vrc.v_th"]


def test_the_sources_own_key_wins_and_what_cannot_be_mixed_is_named():
    source, target = add_pair()
    for name in ("vrc.v_aa", "twin"):
        set_motion(source, name, motions(source)["jawOpen"])
    report = api.transfer(source, target, platforms=["vrchat"])
    assert np.abs(motions(target)["vrc.v_aa"] - motions(target)["twin"]).max() < 2e-5
    assert "vrc.blink" in key_blocks(target) and "vrc.v_ou" not in key_blocks(target)
    assert "mouthPucker" in report.skipped["vrc.v_ou"]


def gap(head, offsets, upper, lower):
    """The widest opening between two chains, as seen from the front, in widths of the opening."""
    above, below = ((head.vertices + offsets)[head.marks[mark]][:, ::2] for mark in (upper, lower))
    dense = np.concatenate([np.linspace(a, b, 20) for a, b in zip(below, below[1:], strict=False)])
    distances, nearest = KDTree(dense).query(above)
    return (distances * (above[:, 1] > dense[nearest, 1])).max() / np.ptp(above[:, 0])


@pytest.mark.parametrize("shape", ["human", "anime"])
def test_closed_lips_seal_and_mixed_blinks_shut(make_head, add_object, shape):
    head = make_head(6, shape, "remeshed")
    target = add_object(head, "Target")
    blinks = ["vrc.blink", "blink", "blinkLeft", "まばたき", "笑い", "ウィンク", "ウィンク２"]
    visemes = ["vrc.v_sil", "vrc.v_pp", "vrc.v_aa"]
    report = api.transfer(None, target, platforms=platform_sets(), keys=[*blinks, *visemes, "じと目"])
    keys, quality = motions(target), api.measure(report, blinks)
    for name in blinks:
        assert gap(head, keys[name], "lid_upper.L", "lid_lower.L") < 0.03 and quality[name].eye_showing < 1, name
    assert gap(head, keys["じと目"], "lid_upper.L", "lid_lower.L") > 0.1
    assert gap(head, keys["vrc.v_pp"], "lip_upper", "lip_lower") < 0.01
    assert gap(head, keys["vrc.v_aa"], "lip_upper", "lip_lower") > 0.2
    assert 1e-5 < np.abs(keys["vrc.v_sil"]).max() < 3e-4, "Unity drops an empty key"


def test_the_looking_keys_move_the_lids_and_leave_the_eyeballs_to_the_bones(make_head, add_object):
    head = make_head(6, mesh="decimated")
    target = add_object(head, "Target")
    api.transfer(None, target, platforms=["vrchat"], keys=["vrc.looking_up", "vrc.looking_down", "eyeLookDownLeft"])
    keys, eyes, lid = motions(target), head.objects == "eyes", head.marks["lid_upper.L"]
    assert keys["eyeLookDownLeft"][eyes].any()
    assert not keys["vrc.looking_up"][eyes].any() and not keys["vrc.looking_down"][eyes].any()
    assert keys["vrc.looking_down"][lid, 2].min() < -0.001 and keys["vrc.looking_up"][lid, 2].max() > 0.0003


def test_unified_shapes_are_split_by_side_and_by_lip_and_add_up(make_head, add_object):
    head = make_head(6, mesh="decimated")
    target = add_object(head, "Target")
    quarters = [f"LipFunnel{lip}{side}" for lip in ("Upper", "Lower") for side in ("Left", "Right")]
    brows = ["BrowPinchLeft", "BrowLowererLeft", "BrowDownLeft"]
    api.transfer(None, target, platforms=["unified"], keys=[*quarters, *brows, "LipFunnel", "CheekPuffLeft"])
    keys, x = motions(target), head.vertices[:, 0]
    for parts, whole in ((quarters, "LipFunnel"), (brows[:2], brows[2])):
        assert np.linalg.norm(sum(keys[name] for name in parts) - keys[whole]) < 0.2 * np.linalg.norm(keys[whole])
    assert np.abs(keys["CheekPuffLeft"][x < -0.02]).max() < 0.1 * np.abs(keys["CheekPuffLeft"][x > 0.02]).max()
    upper, lower = (
        chain[np.abs(x[chain] - 0.008) < 0.006] for chain in map(head.marks.get, ("lip_upper", "lip_lower"))
    )
    for name, own, other in ((quarters[0], upper, lower), (quarters[2], lower, upper)):
        assert np.abs(keys[name][other]).max() < 0.3 * np.abs(keys[name][own]).max()


def test_web_visemes_are_the_same_mixes_under_other_names():
    recipes = mix_recipes(["oculus", "vrchat"], built_in_key_names())[0]
    assert recipes["viseme_PP"] == recipes["vrc.v_pp"] and recipes["viseme_U"] == recipes["vrc.v_ou"]
    assert sum(name.startswith("viseme_") for name in recipes) == 15
