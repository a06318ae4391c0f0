"""Wherever the faces are, and however they are posed, the expressions are the same."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from scene_helpers import (
    add_pair,
    add_pair_with_parts,
    add_rig,
    assert_same_motions,
    motions,
    object_state,
    parts_of,
    source_head,
    target_head,
)

from expression_transfer import api

TURN = Matrix.Rotation(2, 4, (1, 0.4, 0.7))
PLACES = {
    "moved and turned": Matrix.Translation((3, -2, 1)) @ TURN,
    "tiny": Matrix.Scale(0.01, 4),
    "huge": Matrix.Scale(100, 4),
    "uneven": TURN @ Matrix.Diagonal((1, 2, 0.5, 1)),
    "negative": Matrix.Diagonal((-1, 1, 1, 1)),
    "far away": Matrix.Translation((20_000, 0, -9_000)) @ TURN,
}


def transfer(source, objects):
    api.transfer(source, objects["head"], candidates=parts_of(objects))
    return {f"{part} {name}": offsets for part, obj in objects.items() for name, offsets in motions(obj).items()}


@pytest.fixture
def expected():
    found = transfer(*add_pair_with_parts())
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    assert "teeth jawOpen" in found
    return found


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("face", ["source", "target"])
def test_a_face_anywhere(expected, place, face):
    source, objects = add_pair_with_parts()
    for obj in [source] if face == "source" else objects.values():
        obj.matrix_world = PLACES[place] @ obj.matrix_basis
    found = transfer(source, objects)
    if (face, place) == ("target", "negative"):  # Its left is now the mesh's own right.
        for name, before in (("head eyeBlinkLeft", "head eyeBlinkRight"), ("teeth jawOpen", "teeth jawOpen")):
            assert np.linalg.norm(found[name] - expected[before]) < 0.02 * np.linalg.norm(expected[before])
    else:
        assert_same_motions(found, expected, 0)


def test_a_parented_face_far_from_the_origin(expected):
    source, objects = add_pair_with_parts()
    holder = bpy.data.objects.new("Holder", None)
    bpy.context.scene.collection.objects.link(holder)
    holder.matrix_world = PLACES["far away"] @ Matrix.Diagonal((1, 3, 1, 1))
    objects["head"].parent = holder
    for part in parts_of(objects):
        part.parent = objects["head"]
    assert_same_motions(transfer(source, objects), expected, 0)


@pytest.mark.parametrize("scale", [(3, 3, 3), (-1, 2, 1)])
def test_a_part_with_a_transform_of_its_own(expected, scale):
    source, objects = add_pair_with_parts()
    matrix = Matrix.Translation((0.1, 0.2, 0)) @ TURN @ Matrix.Diagonal((*scale, 1))
    objects["teeth"].data.transform(matrix.inverted())
    if matrix.is_negative:
        objects["teeth"].data.flip_normals()
    objects["teeth"].matrix_world = matrix
    found = transfer(source, objects)["teeth jawOpen"] @ np.array(matrix.to_3x3()).T
    assert np.abs(found - expected["teeth jawOpen"]).max() < 1e-4


def test_a_head_that_was_shaped_by_its_scale_is_rigged_as_it_is_seen(expected):
    source, objects = add_pair_with_parts()
    objects["head"].data.transform(PLACES["uneven"].inverted())
    objects["head"].matrix_world = PLACES["uneven"]
    found = transfer(source, objects)
    for name, offsets in expected.items():
        seen = found[name] @ np.array(objects[name.split()[0]].matrix_world.to_3x3()).T
        assert np.linalg.norm(seen - offsets) < 0.01 * np.linalg.norm(offsets), name


def test_parts_on_a_posed_bone_are_read_at_rest(expected):
    source, objects = add_pair_with_parts()
    rig = add_rig("Rig", objects["head"])
    for part in parts_of(objects):
        part.parent, part.parent_type, part.parent_bone = rig, "BONE", "Head"
        bpy.context.view_layer.update()
        part.matrix_world = Matrix()
    rig.pose.bones["Head"].location = (0.5, 0, 0)
    rig.pose.bones["Head"].rotation_quaternion = TURN.to_quaternion()
    assert_same_motions(transfer(source, objects), expected, 1e-4)
    assert rig.data.pose_position == "POSE"


def test_sliders_mutes_pins_poses_and_subdivision_make_no_difference(expected):
    source, objects = add_pair_with_parts()
    blocks = source.data.shape_keys.key_blocks
    blocks["jawOpen"].value, blocks["eyeBlinkLeft"].mute = 0.7, True
    source.show_only_shape_key, source.active_shape_key_index = True, 2
    add_rig("Rig", source).pose.bones["Head"].rotation_quaternion = TURN.to_quaternion()
    for obj in (source, objects["head"]):
        obj.modifiers.new("Subdivision", "SUBSURF")
    before = object_state(source)
    assert_same_motions(transfer(source, objects), expected, 0)
    assert object_state(source) == before
    assert not any(block.mute or block.value for block in objects["head"].data.shape_keys.key_blocks[1:])


def test_the_basis_is_the_rest_shape_where_the_vertices_differ(expected):
    source, objects = add_pair_with_parts()
    objects["head"].shape_key_add(name="Basis")
    for obj in (source, objects["head"]):
        obj.data.vertices.foreach_set("co", np.zeros(3 * len(obj.data.vertices), np.float32))
    assert_same_motions(transfer(source, objects), expected, 1e-3)


@pytest.mark.parametrize("distance", [0.5, 0.0])
def test_loose_objects_go_to_the_face_that_they_sit_in(add_objects, distance):
    sources, targets = add_objects(source_head(), "Source"), add_objects(target_head(), "Target")
    for obj in sources.values():
        obj.location.x = distance
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=(0, 3, 0))
    bpy.ops.object.camera_add()
    report = api.transfer("Source", "Target", candidates=list(bpy.data.objects))
    assert set(report.source_parts) == {obj.name for obj in parts_of(sources)}
    assert set(report.target_parts) == {obj.name for obj in parts_of(targets)}
    assert motions(targets["teeth"])["jawOpen"].any()


def test_a_backup_copy_and_another_character_are_no_parts(add_object, add_objects):
    source, target = add_pair()
    add_object(target_head(), "Backup", marked=False)
    for obj in add_objects(source_head(), "Neighbour").values():
        obj.location.x = 0.12
    source.location.x = -1
    assert api.transfer(source, target, candidates=list(bpy.data.objects)).target_parts == []
