"""A VRM's clips, as three-vrm plays them."""

import json

import numpy as np
import pytest
from gltf_files import File, Opened, assert_only_morphs_added, new_findings, tube

from expression_transfer.formats.gltf.model import Model
from expression_transfer.formats.gltf.morphs import add_morphs
from expression_transfer.formats.gltf.saving import save_document
from expression_transfer.formats.gltf.vrm import bind_clips
from expression_transfer.formats.vrm_clips import plan_clips
from expression_transfer.pipeline.platforms import platform_sets
from expression_transfer.pipeline.spellings import ARKIT_NAMES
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


def rigged(folder, version):
    """A head whose own key lifts its last vertex, and whose new keys each lift the vertex of their number."""
    file, (positions, triangles) = File(), tube()
    file.skeleton()
    own = np.zeros(positions.shape)
    own[-1, 1] = 1
    file.node(name="Head", mesh=file.mesh(positions, triangles, {"own": own}))
    file.node(name="Lashes", mesh=file.mesh(positions, triangles))
    file.make_vrm(version, **OWN_CLIPS[version])
    model = Model(file.save(folder / "a.vrm"))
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
    wink = "eyeBlinkLeft" if version else "EyeBlinkLeft"
    blink, left, jaw, aa, puff, oh = played(
        output, *({name: 1} for name in ("blink", wink, "jawopen", "aa", "CheekPuff", "oh"))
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
    assert sorted(name.lower() for name in groups if name.lower() in map(str.lower, ARKIT_NAMES)) == sorted(
        map(str.lower, ARKIT_NAMES)
    )


def test_a_blink_gives_way_to_a_smile(tmp_path):
    smile, both = played(rigged(tmp_path, 1)[1], {"happy": 1}, {"happy": 1, "blink": 1})
    assert both == smile and smile["Head"]["mouthSmileLeft"] > 0.5


def test_a_preset_prefers_the_key_of_its_name_and_perfect_sync_takes_any_spelling():
    clips = {clip.name: clip.binds for clip in plan_clips({"Face": ["blink", "eyeBlink_L", "eyeBlink_R"]})}
    assert clips["blink"] == [("Face", "blink", 1)] and clips["eyeBlinkLeft"] == [("Face", "eyeBlink_L", 1)]
    assert clips["tongueOut"] == [] and "happy" not in clips and "PP" not in clips
    assert "PP" in [clip.name for clip in plan_clips({"Face": list(platform_sets()["vrchat"].keys)})]
    assert plan_clips({"Face": ["smirk"]}) == []
