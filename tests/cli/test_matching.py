"""Own keys and styles, from the command and from the call without Blender."""

from dataclasses import replace

import numpy as np
import pytest
from array_transfers import rigged
from gltf_files import Opened, character_file

from expression_transfer.cli import command
from expression_transfer.files import TransferError, transfer_file


def test_a_vrms_clips_and_the_artists_choices_shape_the_new_keys(tmp_path, make_head):
    head = make_head(3, mesh="decimated")
    artist = rigged(head, settings={"lids_meet": 50})[0]
    own = {"Zzz": artist["eyeBlinkLeft"] + artist["eyeBlinkRight"], "Yawn": 0.3 * artist["jawOpen"]}
    file = character_file(replace(head, keys=own), own)
    file.make_vrm(0, blendShapeGroups=[{"presetName": "blink", "binds": [{"mesh": 0, "index": 0, "weight": 100}]}])
    file.save(tmp_path / "a.vrm")
    entry = transfer_file(tmp_path / "a.vrm", tmp_path / "b.vrm", own_keys={"Yawn": "aa"}, style="cartoon")
    assert entry["style"] == "CARTOON"
    assert {name: key["taken_for"] for name, key in entry["own_keys"].items()} == {"Zzz": "blink", "Yawn": "aa"}
    made = Opened(tmp_path / "b.vrm")
    blink = made.morph("head", "eyeBlinkLeft") + made.morph("head", "eyeBlinkRight")
    assert np.allclose(blink, made.morph("head", "Zzz"), atol=1e-6)

    line = ["--target-file", str(tmp_path / "a.vrm"), "--output", str(tmp_path / "b.vrm"), "--style", "cartoon"]
    assert command.run([*line, "--own-keys", "Yawn=none"]) == 0
    jaws = [np.abs(one.morph("head", "jawOpen")).max() for one in (made, Opened(tmp_path / "b.vrm"))]
    assert jaws[0] < 0.7 * jaws[1], "another choice is another recipe"
    with pytest.raises(TransferError, match="NAME=MEANING"):
        transfer_file(tmp_path / "a.vrm", tmp_path / "c.vrm", own_keys={"Yawn": "yawn"})
