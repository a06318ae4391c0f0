"""Speech, controls, poses and Fit to Face, through the panel's operators, the Python API and the command."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from expression_transfer import api
from expression_transfer.files import transfer_file
from expression_transfer.scene.meshes import key_blocks, mesh_of

from .. import voices
from ..heads import Head
from ..heads.objects import add_objects
from ..workspace import scratch_folder
from . import subjects
from .cost import Costs, cost_of
from .report import Row
from .subjects import operators

POSES = 20


def _talking(target: Head) -> Costs:
    sound = voices.recording(voices.STORY)
    skin, *parts = add_objects(target, "Target").values()
    with scratch_folder() as folder:
        bpy.ops.export_scene.gltf(filepath=str(folder / "plain.glb"))
        yield (
            "Rig a .glb and make it speak",
            cost_of(transfer_file, folder / "plain.glb", folder / "a.glb", speech=sound),
        )
        operators.use_selected()
        operators.transfer()
        yield "`api.speak`", cost_of(api.speak, skin, parts, sound)
        yield "**Add Controls**, with that bake", cost_of(operators.add_controls)
        yield "**Speak**, onto the controls", cost_of(operators.speak, filepath=str(sound))
        yield "Export that as glTF", cost_of(operators.export, format="GLTF", filepath=str(folder / "b.glb"))
        yield "**Remove Controls**", cost_of(operators.remove_controls)


def _fitting(target: Head) -> Costs:
    skin, *parts = add_objects(target, "Target").values()
    api.transfer(None, skin)
    with scratch_folder() as folder:
        bpy.ops.export_scene.gltf(filepath=str(folder / "head.glb"))
        names = [part.name for part in parts]
        yield "Fit a .glb's parts", cost_of(transfer_file, folder / "head.glb", folder / "a.glb", fit_meshes=names)


def _posed_by_a_bone(skin: bpy.types.Object) -> None:
    """Skin the whole head to one bone, and save `POSES` actions that move it."""
    bpy.ops.object.armature_add()
    rig: Any = bpy.context.object
    modifier: Any = skin.modifiers.new("Armature", "ARMATURE")
    modifier.object, bone = rig, rig.pose.bones[0]
    skin.vertex_groups.new(name=bone.name).add(range(len(mesh_of(skin).vertices)), 1, "REPLACE")
    for location in np.random.default_rng(0).normal(0, 0.01, (POSES, 3)):
        bone.location = location
        bone.keyframe_insert("location", frame=1)
        rig.animation_data.action.use_fake_user = True
        rig.animation_data.action = None


def _baking(target: Head) -> Costs:
    _posed_by_a_bone(skin := add_objects(target, "Target")["head"])
    yield f"Bake {POSES} poses to keys", cost_of(api.transfer, skin, skin, poses=True)
    if len(key_blocks(skin)) != POSES:
        raise RuntimeError("Not all poses became keys")


def rows(case: str) -> list[Row]:
    return subjects.timed(subjects.target(case), _talking, _fitting, _baking)
