"""A VRM's clips, as three-vrm plays them."""

import json
from copy import deepcopy

import numpy as np
import pytest
from gltf_files import File, Opened, assert_only_morphs_added, character_file, new_findings, tube

from expression_transfer.files import transfer_file
from expression_transfer.formats.gltf.morphs import add_morphs
from expression_transfer.formats.gltf.saving import save_document
from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.formats.gltf.vrm import bind_clips
from expression_transfer.formats.vrm_clips import plan_clips
from expression_transfer.pipeline.names.platforms import platform_sets
from expression_transfer.pipeline.names.spellings import ARKIT_NAMES
from expression_transfer.solver import Motion
from tools import javascript

OWN_CLIPS = {
    0: {
        "blendShapeGroups": [
            {"name": "口", "presetName": "a", "binds": [{"mesh": 0, "index": 0, "weight": 50}]},
            {"name": "Blink", "presetName": "blink", "binds": [], "isBinary": True},
            {"name": "jawopen", "presetName": "unknown", "binds": []},
            {"name": "CheekPuff", "presetName": "unknown", "binds": [{"mesh": 0, "index": 0, "weight": 100}]},
        ]
    },
    1: {
        "preset": {"aa": {"morphTargetBinds": [{"node": 18, "index": 0, "weight": 0.5}]}, "blink": {"isBinary": True}},
        "custom": {"jawopen": {}, "CheekPuff": {"morphTargetBinds": [{"node": 18, "index": 0, "weight": 1.0}]}},
    },
}


def rigged(folder, version, eye_bones=False, **settings):
    """A head whose own key lifts its last vertex, and whose new keys each lift the vertex of their number."""
    file, (positions, triangles) = File(), tube()
    file.skeleton()
    own = np.zeros(positions.shape)
    own[-1, 1] = 1
    file.node(name="Head", mesh=file.mesh(positions, triangles, {"own": own}))
    file.node(name="Lashes", mesh=file.mesh(positions, triangles))
    if eye_bones:
        file.bones |= {eye: file.node(file.bones["head"], name=eye) for eye in ("leftEye", "rightEye")}
    file.make_vrm(version, **OWN_CLIPS[version])
    file.json["extensions"]["VRMC_vrm" if version else "VRM"] |= settings
    model = GltfStore(file.save(folder / "a.vrm"))
    keys = {name: Motion(np.array([number]), np.array([(0, 0, 1.0)])) for number, name in enumerate(ARKIT_NAMES)}
    head, lashes = model.instances
    add_morphs(model.document, {head: keys, lashes: {"eyeBlinkLeft": keys["eyeBlinkLeft"]}})
    bind_clips(model.instances)
    save_document(model.document, folder / "b.vrm")
    return folder / "a.vrm", folder / "b.vrm"


def played(path, *poses):
    """For each pose and mesh, the weights at which its keys show."""
    rest, *posed = json.loads(javascript.run("play.mjs", path, *map(json.dumps, ({}, *poses))))
    names = dict(enumerate(ARKIT_NAMES)) | {len(rest["Head"]) - 1: "own"}
    lifts = [{mesh: (np.array(pose[mesh]) - rest[mesh])[:, 1].round(3) for mesh in rest} for pose in posed]
    return [
        {mesh: {names[at]: lift[at] for at in np.flatnonzero(lift)} for mesh, lift in pose.items()} for pose in lifts
    ]


@pytest.mark.parametrize("version", [0, 1])
def test_new_clips_play_on_every_part_and_its_own_stay(tmp_path, version):
    original, output = rigged(tmp_path, version)
    assert_only_morphs_added(original, output)
    assert new_findings((original, output)) == [{}]
    blink, left, jaw, aa, puff, oh = played(
        output, *({name: 1} for name in ("blink", "EyeBlinkLeft", "jawopen", "aa", "CheekPuff", "oh"))
    )
    assert blink == {"Head": {"eyeBlinkLeft": 1, "eyeBlinkRight": 1}, "Lashes": {"eyeBlinkLeft": 1}}
    assert left == {"Head": {"eyeBlinkLeft": 1}, "Lashes": {"eyeBlinkLeft": 1}}
    assert (jaw["Head"], aa["Head"], puff["Head"]) == ({"jawOpen": 1}, {"own": 0.5}, {"own": 1})
    assert oh["Head"] == platform_sets()["vrm"].keys["oh"]
    vrm = Opened(output).json["extensions"]
    groups = (
        vrm["VRMC_vrm"]["expressions"]["custom"]
        if version
        else [group["name"] for group in vrm["VRM"]["blendShapeMaster"]["blendShapeGroups"]]
    )
    wanted = {name[0].upper() + name[1:] for name in ARKIT_NAMES} - (set() if version else {"JawOpen"}) | {"jawopen"}
    assert sorted(name for name in groups if name.lower() in map(str.lower, ARKIT_NAMES)) == sorted(wanted)


def test_a_webcam_can_move_the_brows(tmp_path):
    up, down = played(rigged(tmp_path, 0)[1], {"Brows up": 1}, {"Brows down": 1})
    assert up["Head"].keys() == {"browInnerUp", "browOuterUpLeft", "browOuterUpRight"}
    assert down["Head"].keys() == {"browDownLeft", "browDownRight"}


LOOKS_BY_BONES = {
    0: {"firstPerson": {"lookAtTypeName": "Bone", "lookAtHorizontalOuter": {"xRange": 90, "yRange": 10}}},
    1: {"lookAt": {"type": "bone", "rangeMapHorizontalOuter": {"inputMaxValue": 90, "outputScale": 10}}},
}


@pytest.mark.parametrize("version", [0, 1])
def test_a_model_without_eye_bones_looks_around_with_its_new_clips(tmp_path, version):
    (aside,) = played(rigged(tmp_path, version, **LOOKS_BY_BONES[version])[1], {"yaw": 45})
    assert aside["Head"] == {"eyeLookOutLeft": 0.5, "eyeLookInRight": 0.5}


def test_look_clips_that_an_earlier_release_bound_are_made_to_play(tmp_path):
    model = GltfStore(rigged(tmp_path, 1)[1])
    model.document.json["extensions"]["VRMC_vrm"] |= deepcopy(LOOKS_BY_BONES[1])
    bind_clips(model.instances)
    save_document(model.document, tmp_path / "again.vrm")
    assert played(tmp_path / "again.vrm", {"yaw": 45})[0]["Head"] == {"eyeLookOutLeft": 0.5, "eyeLookInRight": 0.5}


@pytest.mark.parametrize("version", [0, 1])
def test_a_model_that_looks_around_with_eye_bones_gets_no_look_clips(tmp_path, version):
    original, output = rigged(tmp_path, version, eye_bones=True, **LOOKS_BY_BONES[version])
    assert_only_morphs_added(original, output)
    assert played(output, {"lookLeft": 1}) == [{"Head": {}, "Lashes": {}}]


@pytest.mark.parametrize(
    ("version", "meta", "is_warned"),
    [
        (0, {"licenseName": "CC_BY_NC_ND"}, True),
        (0, {"licenseName": "CC_BY"}, False),
        (1, {"name": "The default prohibits changes"}, True),
        (1, {"modification": "allowModification"}, False),
    ],
)
def test_a_licence_that_forbids_changes_gets_a_warning(tmp_path, make_head, version, meta, is_warned):
    file = character_file(make_head(3, mesh="decimated"))
    file.make_vrm(version)
    file.json["extensions"]["VRMC_vrm" if version else "VRM"]["meta"] = meta
    entry = transfer_file(file.save(tmp_path / "a.vrm"), tmp_path / "b.vrm", keys=["jawOpen"])
    assert any("licence forbids" in warning for warning in entry["warnings"]) == is_warned


def test_a_blink_gives_way_to_a_smile(tmp_path):
    smile, both = played(rigged(tmp_path, 1)[1], {"happy": 1}, {"happy": 1, "blink": 1})
    assert both == smile and smile["Head"]["mouthSmileLeft"] > 0.5


def test_a_preset_prefers_the_key_of_its_name_and_perfect_sync_takes_any_spelling():
    clips = {clip.name: clip.binds for clip in plan_clips({"Face": ["blink", "eyeBlink_L", "eyeBlink_R"]})}
    assert clips["blink"] == [("Face", "blink", 1)] and clips["eyeBlinkLeft"] == [("Face", "eyeBlink_L", 1)]
    assert clips["tongueOut"] == [] and "happy" not in clips and "PP" not in clips
    assert "PP" in [clip.name for clip in plan_clips({"Face": list(platform_sets()["vrchat"].keys)})]
    assert plan_clips({"Face": ["smirk"]}) == []
