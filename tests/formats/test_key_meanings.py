"""A file's own keys, and what they are taken for."""

import numpy as np
import pytest
from gltf_files import File, tube

from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.pipeline.names.meanings import meaning_of, usual_mixes
from expression_transfer.pipeline.stores.reading import read_face
from expression_transfer.solver.model.evidence import OPENS_JAW, SHUTS_EYES

NAMES = {
    "blink": ["Blink", "vrc.blink", "Fcl_EYE_Close", "まばたき", "eyelids_closed", "eyelids.down.B", "AU_45_Blink"],
    "blinkLeft": ["Blink_L", "vrc.blink_left", "Face.M_F00_000_00_Fcl_EYE_Close_L", "ウィンク２", "eyelid_down.L"],
    "blinkRight": ["blinkRight", "ｳｨﾝｸ２右", "h_expressions.ReyeClose_h"],
    "aa": ["A", "aa", "vrc.v_aa", "body:blendShape1.vrc_v_aa", "viseme_aa", "Fcl_MTH_A", "あ", "AA_VI_10_aa"],
    "ee": ["vrc.v_e", "viseme_E", "え"],
    "RR": ["viseme_RR", "vrc.v_rr"],
    "happy": ["Joy", "Fcl_ALL_Joy"],
    "jawOpen": ["Jaw_Open", "AK_25_JawOpen"],
    None: ["Breasts_Big", "HideBlush", "Fcl_EYE_Iris_Hide", "target_3", "Fcl_HA_Fung1", "eyelid_up.L", "Key 1"],
}


def test_names_say_what_keys_are():
    assert {name: meaning_of(name) for names in NAMES.values() for name in names} == {
        name: meaning for meaning, names in NAMES.items() for name in names
    }
    assert all(meaning_of(meaning) == meaning for meaning in usual_mixes())


@pytest.mark.parametrize("version", [0, 1])
def test_clips_and_names_tell_what_shuts_the_eyes_and_opens_the_jaw(tmp_path, version):
    file, (positions, triangles) = File(), tube()
    file.skeleton()
    lifts = {name: np.outer(np.arange(len(positions)) == at, (0, 1, 0)) for at, name in enumerate(["0", "1", "あ"])}
    node = file.node(name="Head", mesh=file.mesh(positions, triangles, lifts))
    old = [{"presetName": "blink", "binds": [{"mesh": 0, "index": at, "weight": 50} for at in (0, 1)]}]
    new = {"blink": {"morphTargetBinds": [{"node": node, "index": at, "weight": 0.5} for at in (0, 1)]}}
    file.make_vrm(version, **({"preset": new} if version else {"blendShapeGroups": old}))
    model = GltfStore(file.save(tmp_path / "a.vrm"))
    found = read_face([*model.shown.values()][:1]).face.evidence.own_keys
    assert found[SHUTS_EYES][:, 2][:4] == pytest.approx([0.5, 0.5, 0, 0])
    assert found[OPENS_JAW][:, 2][:4] == pytest.approx([0, 0, 1, 0])
