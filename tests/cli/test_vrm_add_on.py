"""With the real VRM add-on, in a Blender of its own: what it exports after a transfer plays in three-vrm."""

import json
import zipfile

import numpy as np
from gltf_files import Opened, assert_only_morphs_added, character_file

from tools import javascript, wheels

SCRIPT = """
import sys, addon_utils, bpy
sys.path.append("add_on")
addon_utils.enable("io_scene_vrm", default_set=True)
from bl_ext.user_default.expression_transfer import api
from bl_ext.user_default.expression_transfer.scene.delivery.saving_back import save_keys_back
from pathlib import Path
for version in (0, 1):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.vrm(filepath=f"in{version}.vrm")
    meshes = [obj for obj in bpy.data.objects if obj.type == "MESH"]
    keys = ["eyeBlink" + side for side in ("Left", "Right")] + ["jawOpen", "eyeLookOutLeft", "eyeLookInRight"]
    vrm = bpy.data.objects["head"].find_armature().data.vrm_addon_extension
    vrm.vrm0.meta.license_name, vrm.vrm1.meta.modification = "CC_BY_ND", "prohibited"
    first, second = (api.transfer(None, "head", candidates=meshes, keys=keys) for _ in range(2))
    assert "licence forbids" in str(first.warnings), first.warnings
    assert "Bound 9 expressions of the VRM add-on" in str(first.notes), first.notes
    assert not any("VRM" in note for note in second.notes), second.notes
    save_keys_back(meshes, Path(f"in{version}.vrm"), Path(f"back{version}.vrm").absolute())
    assert bpy.ops.export_scene.vrm(filepath=f"out{version}.vrm", ignore_warning=True) == {"FINISHED"}
"""


def test_a_transfer_fills_the_add_ons_expressions(tmp_path, run_blender, make_head):
    with zipfile.ZipFile(wheels.fetch(wheels.VRM_ADD_ON)) as archive:
        archive.extractall(tmp_path / "add_on")
    for version in (0, 1):
        file = character_file(make_head(3, mesh="decimated"))
        file.make_vrm(version)
        file.save(tmp_path / f"in{version}.vrm")
    done = run_blender("-b", "--python-exit-code", "1", "--python-expr", SCRIPT, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    for version in (0, 1):
        assert_only_morphs_added(tmp_path / f"in{version}.vrm", tmp_path / f"back{version}.vrm")
        for name in (f"out{version}.vrm", f"back{version}.vrm"):
            rest, blink, opened, left, aside = json.loads(
                javascript.run(
                    "play.mjs",
                    tmp_path / name,
                    "{}",
                    '{"blink": 1}',
                    '{"JawOpen": 1}',
                    '{"lookLeft": 0.5}',
                    '{"yaw": 45}',
                )
            )
            assert aside == left != rest, "with no eye bones, the look clips turn the eyes"
            for pose, mesh in ((blink, "head"), (blink, "lashes"), (opened, "teeth")):
                assert (np.array(pose[mesh]) - rest[mesh])[:, 1].min() < -0.004, (name, mesh)
            assert json.dumps(Opened(tmp_path / name).json).count("ongueOut") == 1, "an empty clip, and no key"
