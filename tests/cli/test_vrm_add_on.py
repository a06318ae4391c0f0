"""With the real VRM add-on, in a Blender of its own: what it exports after a transfer plays in three-vrm."""

import json
import zipfile

import numpy as np
from gltf_files import Opened, assert_only_morphs_added, bearded_vrm, character_file, generated_file, new_findings

from expression_transfer.formats.gltf.animations import read_clips
from expression_transfer.formats.gltf.store import GltfStore
from tools import javascript, wheels
from tools.heads.sealing import sealed

START = """
import sys, addon_utils, bpy
sys.path.append("add_on")
addon_utils.enable("io_scene_vrm", default_set=True)
from bl_ext.user_default.expression_transfer import api
from bl_ext.user_default.expression_transfer.scene.delivery.saving_back import save_keys_back
from pathlib import Path
"""
SCRIPT = """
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
OPEN_AND_FIT = """
for version in (0, 1):
    for name in ("sealed", "bearded"):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        bpy.ops.import_scene.vrm(filepath=f"{name}{version}.vrm")
        state = bpy.context.scene.expression_transfer
        state.target = next(obj for obj in bpy.data.objects if obj.type == "MESH" and obj.data.shape_keys)
        if name == "sealed":
            bpy.ops.expression_transfer.transfer(key="jawOpen", open_face=True)
            bpy.ops.expression_transfer.save_back(filepath=str(Path(f"sealed{version}.vrm").absolute()))
        else:
            beard = next(obj for obj in bpy.data.objects if obj.type == "MESH" and obj.name.startswith("beard"))
            api.fit_meshes(state.target, [beard])
            original, copy = (Path(f"bearded{version}{end}.vrm").absolute() for end in ("", "_rigged"))
            save_keys_back([state.target, beard], original, copy)
"""


def run_with_add_on(run_blender, folder, script):
    with zipfile.ZipFile(wheels.fetch(wheels.VRM_ADD_ON)) as archive:
        archive.extractall(folder / "add_on")
    done = run_blender("-b", "--python-exit-code", "1", "--python-expr", START + script, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_copy_plays_a_head_that_was_cut_open_and_a_beard_that_was_fitted(tmp_path, run_blender, make_head, built_in):
    for version in (0, 1):
        file = generated_file(sealed(make_head(2)), skinned=True)
        del file.json["nodes"][file.bones["head"]]["rotation"]  # The add-on would bend the neck into the mesh.
        file.make_vrm(version)
        file.save(tmp_path / f"sealed{version}.vrm")
        bearded_vrm(built_in, version).save(tmp_path / f"bearded{version}.vrm")
    run_with_add_on(run_blender, tmp_path, OPEN_AND_FIT)
    for version in (0, 1):
        opened, bearded = (
            (tmp_path / f"{name}{version}.vrm", tmp_path / f"{name}{version}_rigged.vrm")
            for name in ("sealed", "bearded")
        )
        assert new_findings(opened, bearded) == [{}, {}]
        store = GltfStore(opened[1])
        assert store.vrm_clips([store.shown["Scan"]])["JawOpen"] == [(0, "jawOpen", 1)]
        assert Opened(opened[1]).json["materials"][-1]["name"] == "Face Parts"
        rest, spoken = json.loads(javascript.run("play.mjs", bearded[1], "{}", '{"aa": 1}'))
        assert (np.array(spoken["beard"]) - rest["beard"])[:, 1].min() < -0.01
        (clip,) = read_clips([GltfStore(bearded[1]).shown["beard"].instance])
        assert (clip.name, clip.values["A"].tolist()) == ("Talk", [0, 1])


def test_a_transfer_fills_the_add_ons_expressions(tmp_path, run_blender, make_head):
    for version in (0, 1):
        file = character_file(make_head(3, mesh="decimated"))
        file.make_vrm(version)
        file.save(tmp_path / f"in{version}.vrm")
    run_with_add_on(run_blender, tmp_path, SCRIPT)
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
