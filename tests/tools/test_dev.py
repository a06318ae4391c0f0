"""The development commands themselves."""

import os
import struct
import subprocess
import sys

import pytest
from gltf_files import Opened

from expression_transfer.formats.gltf.animations import read_clips
from expression_transfer.formats.gltf.store import GltfStore
from tools import checks
from tools.workspace import ROOT, cached


def dev(*arguments, **variables):
    command = [sys.executable, ROOT / "tools" / "dev.py", *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=600)


def test_blender_passes_the_exit_status_on_and_leaves_no_profile(run_blender):
    done = run_blender(
        "-b", "--python-expr", "import bpy, sys; print('>' + bpy.utils.resource_path('USER')); sys.exit(7)"
    )
    (profile,) = (line[1:] for line in done.stdout.splitlines() if line.startswith(">"))
    assert done.returncode == 7
    assert "scratch" in profile and not os.path.exists(profile)


def test_a_wrong_blender_variable_is_named():
    done = dev("blender", "-b", BLENDER=sys.executable)
    assert done.returncode == 1
    assert "BLENDER is set to" in done.stderr and "Traceback" not in done.stderr


def test_named_tests_go_to_their_own_stage():
    inside, outside = "tests/blender/test_environment.py::test_x", "tests/tools"
    assert checks.split_tests([inside, "-k", "word"]) == {"blender": [inside, "-k", "word"]}
    assert checks.split_tests([outside, inside]) == {"python": [outside], "blender": [inside]}
    assert set(checks.split_tests(["-x"])) == {"python", "blender"}


def test_a_filter_that_selects_nothing_fails():
    done = dev("test", "tests/tools/test_heads.py", "-k", "no_such_test")
    assert done.returncode == 1 and "No test was selected" in done.stdout


def test_an_interrupted_download_is_not_kept(monkeypatch, tmp_path):
    monkeypatch.setattr("tools.workspace.CACHE", tmp_path)

    def half(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("file", half)
    assert cached("file", lambda path: path.write_text("whole")).read_text() == "whole"


def test_demo_writes_a_scene_with_keys_and_a_picture(tmp_path, run_blender):
    done = dev("demo", "--output", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {"jawOpen", "happy"} <= set(Opened(tmp_path / "demo.glb").keys("Animal"))
    clips = {clip.name: clip for clip in read_clips(GltfStore(tmp_path / "demo.glb").instances)}
    assert clips["demo"].values["jawOpen"].max() > 0.3 and (tmp_path / "demo.ogg").exists()
    assert min(struct.unpack(">II", (tmp_path / "demo.png").read_bytes()[16:24])) > 600
    count = "import bpy; print('keys:', len(bpy.data.objects['Anime'].data.shape_keys.key_blocks) - 1)"
    assert "keys: 69" in run_blender("-b", tmp_path / "demo.blend", "--python-expr", count).stdout
