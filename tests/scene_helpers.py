"""Small faces, and ways to look at a scene, for the tests of the Blender layer."""

from dataclasses import replace
from functools import cache

import bpy
import numpy as np
from scipy.spatial import KDTree

from expression_transfer.scene.meshes import add_key, key_blocks, read_key, rest_positions, write_key
from tools import heads
from tools.heads.objects import add_object, add_objects

KEYS = ["eyeBlinkLeft", "eyeBlinkRight", "eyeLookUpLeft", "jawOpen", "mouthSmileLeft", "browInnerUp"]


def with_few_keys(head):
    return replace(head, keys={name: head.keys[name] for name in KEYS})


@cache
def source_head():
    return with_few_keys(heads.built_in())


@cache
def target_head():
    return heads.make_head(3, mesh="decimated")


def add_pair():
    """A source and a target, each one object."""
    return add_object(source_head(), "Source"), add_object(target_head(), "Target")


def add_pair_with_parts():
    """A source, and beside it a target as its objects by part."""
    source = add_object(source_head(), "Source")
    source.location.x = -1
    return source, add_objects(target_head(), "Target")


def parts_of(objects):
    return [obj for part, obj in objects.items() if part != "head"]


def motions(obj):
    """What each key adds to a mix."""
    return {name: read_key(block) - read_key(block.relative_key) for name, block in key_blocks(obj).items()}


def set_motion(obj, name, offsets):
    """Add or change a key, as an artist would."""
    if not obj.data.shape_keys:
        add_key(obj, "Basis")
    block = key_blocks(obj).get(name) or add_key(obj, name)
    write_key(block, rest_positions(obj) + offsets)
    return block


def scale_motion(obj, name, factor):
    set_motion(obj, name, motions(obj)[name] * factor)


def nudge(obj, name, distance=1e-4):
    """Fix a key by hand: move the one vertex that it moves most."""
    offsets = motions(obj)[name]
    offsets[np.abs(offsets).sum(axis=1).argmax(), 0] += distance
    set_motion(obj, name, offsets)


def assert_same_motions(found, expected, tolerance=2e-5):
    assert list(found) == list(expected)
    assert any(offsets.any() for offsets in expected.values())
    for name in expected:
        assert np.abs(found[name] - expected[name]).max() <= tolerance, name


def shown_positions(obj):
    """The vertices as the viewport shows them, in the object's own space."""
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return np.array([vertex.co for vertex in mesh.vertices])


def weights(obj):
    names = [group.name for group in obj.vertex_groups]
    return {(v.index, names[entry.group]): entry.weight for v in obj.data.vertices for entry in v.groups}


def object_state(obj):
    """All that a transfer could change on an object."""
    state = {"mesh": obj.data.name, "groups": obj.vertex_groups.keys(), "weights": weights(obj)}
    state |= {"properties": sorted(obj.keys()), "active key": obj.active_shape_key_index}
    if keys := obj.data.shape_keys:
        settings = ("name", "value", "slider_min", "slider_max", "mute", "vertex_group", "lock_shape")
        state["keys"] = [
            (*(getattr(block, name) for name in settings), block.relative_key.name, read_key(block).tobytes())
            for block in keys.key_blocks
        ]
        state["record"] = dict(keys.items())
        state["drivers"] = keys.animation_data and [curve.data_path for curve in keys.animation_data.drivers]
    return state


def scene_state():
    blocks = {kind: getattr(bpy.data, kind).keys() for kind in ("objects", "meshes", "actions", "images", "curves")}
    return blocks, {obj.name: object_state(obj) for obj in bpy.data.objects if obj.type == "MESH"}


def add_rig(name, *skinned):
    """An armature with the bones Neck and Head, which share the skinned objects' vertices by height."""
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for level, bone_name in enumerate(("Neck", "Head")):
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail = (0, 0, 0.1 * level - 0.1), (0, 0, 0.1 * level)
    bpy.ops.object.mode_set(mode="OBJECT")
    for obj in skinned:
        obj.parent = rig
        obj.modifiers.new("Armature", "ARMATURE").object = rig
        heights = rest_positions(obj)[:, 2]
        neck, head = obj.vertex_groups.new(name="Neck"), obj.vertex_groups.new(name="Head")
        for index, share in enumerate(np.interp(heights, (heights.min(), heights.max()), (0.1, 0.9)).tolist()):
            head.add([index], share, "REPLACE")
            neck.add([index], 1 - share, "REPLACE")
    return rig


def select_only(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]


def world_shapes(obj):
    """The rest positions, and each key's motion, in world space."""
    bpy.context.view_layer.update()
    matrix = np.array(obj.matrix_world)
    rest = rest_positions(obj) @ matrix[:3, :3].T + matrix[:3, 3]
    return rest, {name: offsets @ matrix[:3, :3].T for name, offsets in motions(obj).items()}


def assert_same_shapes(found, expected, tolerance=2e-5):
    """Compare two results of `world_shapes`, of which the first may have been split and renumbered."""
    distances, twins = KDTree(expected[0]).query(found[0])
    assert distances.max() < 1e-5
    assert_same_motions(found[1], {name: offsets[twins] for name, offsets in expected[1].items()}, tolerance)
    return twins
