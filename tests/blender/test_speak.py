"""Speak, in the panel, the API and the command."""

import shutil

import bpy
import numpy as np
import pytest
from batch_helpers import run
from gltf_files import Opened
from scene_helpers import parts_of
from ui_steps import ops, state

from expression_transfer import api
from expression_transfer.scene.delivery.files import open_file
from expression_transfer.scene.meshes import key_blocks
from expression_transfer.scene.performances.sounds import add_sound, sound_strips
from expression_transfer.state.session import session
from tools.voices import LINE, recording

needs_sound = pytest.mark.skipif(not bpy.app.build_options.audaspace, reason="This Blender is built without sound")


@pytest.fixture
def face(add_objects, built_in):
    objects = add_objects(built_in, "Head")
    state().target = objects["head"]
    return objects["head"], parts_of(objects)


@pytest.fixture
def line(tmp_path):
    return shutil.copy(recording(), tmp_path / "line.wav")


def played(key, frames):
    values = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        values.append(key_blocks(bpy.data.objects["Head"])[key].value)
    return np.array(values)


@needs_sound
def test_speak_puts_the_sound_and_its_take_at_the_playhead_once(face, line):
    for _ in range(2):
        bpy.context.scene.frame_set(41)
        assert ops.speak(filepath=str(line), text=LINE, emotion="HAPPY") == {"FINISHED"}
    (strip,) = sound_strips()
    assert strip.frame_final_start == 41 and len(bpy.data.actions) == 1
    assert played("jawOpen", range(1, 41)).max() == 0 and played("jawOpen", range(41, 60)).max() > 0.3
    assert played("cheekSquintLeft", [70]) > 0.2


@needs_sound
def test_a_trimmed_strip_is_spoken_where_it_plays(face, line):
    api.speak(*face, line, LINE, start=1)
    whole = played("jawOpen", range(1, 81))
    add_sound(line, 201)
    strip = max(sound_strips(), key=lambda strip: strip.frame_start)
    strip.frame_final_start = 225
    assert ops.speak(strip=strip.name, text=LINE) == {"FINISHED"}
    trimmed = played("jawOpen", range(201, 281))
    assert trimmed[:24].max() == 0 and np.corrcoef(trimmed[30:], whole[30:])[0, 1] > 0.9
    assert len(sound_strips()) == 2


def test_speech_goes_to_the_controls(face, line):
    controls = api.add_controls(*face)
    api.speak(*face, line)
    assert controls.animation_data.nla_tracks and played("jawOpen", range(1, 20)).max() > 0.3


def test_a_text_beside_the_sound_is_used_and_warned_of_if_wrong(face, line):
    line.with_suffix(".txt").write_text("Quite another sentence stands in this text.")
    ops.speak(filepath=str(line))
    assert "is not what is said" in session.notice
    assert "is not what is said" in api.speak(*face, line, "She sells sea shells in the city.").warnings[0]


def test_a_broken_sound_changes_nothing(face, tmp_path):
    (tmp_path / "broken.wav").write_text("not a sound")
    with pytest.raises(RuntimeError, match="damaged"):
        ops.speak(filepath=str(tmp_path / "broken.wav"))
    assert not bpy.data.actions and not bpy.data.sounds and not sound_strips()


@needs_sound
def test_the_command_gives_a_blend_its_sound_and_a_converted_file_each_line(folder, head_file, line):
    head_file("head.blend")
    assert run("--target-file head.blend --speech line.wav --output out.blend") == 0
    open_file(folder / "out.blend")
    assert [strip.name for strip in sound_strips()] == ["line"]
    shutil.copy(line, "again.wav")
    assert run("--target-file head.blend --speech . --output out.glb") == 0
    assert {"again", "line"} <= {clip["name"] for clip in Opened(folder / "out.glb").json["animations"]}
