"""Bakes poses of Rigify's face. Blender runs this file by itself, because disabling Rigify again can crash it."""

# ruff: noqa: E402 (the checkout has to be on the path first)

import sys
from pathlib import Path

sys.path += [str(folder) for folder in Path(__file__).resolve().parents[:2]]

from tools import extension

extension.make_importable()

import addon_utils
import bpy
import numpy as np
from scene_helpers import assert_same_motions, motions, shown_positions, target_head

from expression_transfer import api
from expression_transfer.scene.meshes import rest_positions
from tools.heads.objects import add_object


def bake_and_compare():
    addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    rig, head = bpy.data.objects["rig"], add_object(target_head(), "Face", marked=False)
    lips = rest_positions(head)[target_head().marks["lip_upper"]].mean(axis=0)
    head.location = np.array(rig.data.bones["lip.T"].head_local) - lips + (0, 0.012, 0)
    bpy.context.view_layer.update()
    bones = [bone for bone in rig.data.bones if bone.use_deform]
    middles = np.array([(bone.head_local + bone.tail_local) / 2 for bone in bones])
    nearest = np.linalg.norm((rest_positions(head) + head.location)[:, None] - middles, axis=2).argmin(axis=1)
    for number in np.unique(nearest):
        head.vertex_groups.new(name=bones[number].name).add(np.flatnonzero(nearest == number).tolist(), 1, "REPLACE")
    head.modifiers.new("Armature", "ARMATURE").object = rig
    rest, jaw = shown_positions(head), rig.pose.bones["jaw_master"]
    jaw.rotation_quaternion, seen = (0.99, 0.14, 0, 0), {}
    for name, lock in (("Open", 0.0), ("Chew", 1.0)):  # The lock is a custom property that drives constraints.
        jaw["mouth_lock"] = lock
        for path in ("rotation_quaternion", '["mouth_lock"]'):
            jaw.keyframe_insert(path)
        rig.update_tag()
        seen[name] = shown_positions(head) - rest
        rig.animation_data.action.name, rig.animation_data.action.use_fake_user = name, True
        rig.animation_data.action = None
    api.transfer(head, head, poses=True)
    assert np.abs(seen["Open"] - seen["Chew"]).max() > 0.005 and jaw["mouth_lock"] == 1
    assert_same_motions(motions(head), dict(sorted(seen.items())), 2e-5)


bake_and_compare()
