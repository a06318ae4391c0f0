"""What cannot be transferred is named, and a transfer that stops leaves nothing behind."""

import bmesh
import bpy
import numpy as np
import pytest
from scene_helpers import (
    KEYS,
    add_pair,
    add_pair_with_parts,
    motions,
    nudge,
    parts_of,
    scale_motion,
    scene_state,
    select_only,
    set_motion,
)

from expression_transfer import api
from expression_transfer.pipeline import writing
from expression_transfer.pipeline.transfer import SOLVING_ENDS
from expression_transfer.scene.job import Job
from expression_transfer.scene.marks import clear_mark
from expression_transfer.scene.meshes import key_blocks, rest_positions
from expression_transfer.scene.transfer import transfer_steps
from expression_transfer.solver.model import limits


def assert_refused(match, *faces, **options):
    before = scene_state()
    with pytest.raises(api.TransferError, match=match):
        api.transfer(*faces, **options)
    assert scene_state() == before


def test_objects_that_cannot_take_part():
    source, target = add_pair()
    bpy.data.objects.new("Lamp", bpy.data.lights.new("Lamp", "SUN"))
    bpy.data.objects.new("Hollow", bpy.data.meshes.new("Hollow"))
    bpy.data.objects.new("Twin", source.data)
    assert_refused('"Target" has no shape keys', target, source)
    assert_refused('"Source" is both source and target', source, source)
    assert_refused('"Source" is both source and target', source, target, target_parts=[source])
    assert_refused('"Source" and "Twin" share one mesh', source, "Twin")
    assert_refused('"Lamp" is not a mesh', source, "Lamp")
    assert_refused('"Lamp" is not a mesh', "Lamp", target)
    assert_refused('"Hollow" has no faces', source, "Hollow")
    assert_refused('no object named "Nobody"', source, "Nobody")


def test_options_that_make_no_sense():
    pair = add_pair()
    assert_refused("no key named jawopen", *pair, keys=["jawopen"])
    assert_refused("No keys are chosen", *pair, keys=[])
    assert_refused("strength of jawOpen", *pair, strengths={"jawOpen": float("nan")})
    assert_refused('no platform "unreal"', *pair, platforms=["unreal"])


@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_coordinates_that_are_not_finite(number):
    source, target = add_pair()
    offsets = motions(source)["jawOpen"]
    offsets[7, 1] = number
    block = set_motion(source, "broken", offsets)
    assert_refused('"broken" of "Source".*vertex 7', source, target)
    source.shape_key_remove(block)
    points = rest_positions(target)
    points[9, 0] = number
    target.data.vertices.foreach_set("co", points.ravel())
    assert_refused('"Target".*vertex 9', source, target)


@pytest.mark.parametrize("part", ["head", "lashes", "eyes"])
def test_half_a_mesh_under_a_mirror_modifier(part):
    source, objects = add_pair_with_parts()
    mesh = bmesh.new()
    mesh.from_mesh(objects[part].data)
    bmesh.ops.delete(mesh, geom=[vertex for vertex in mesh.verts if vertex.co.x < -1e-4])
    mesh.to_mesh(objects[part].data)
    objects[part].modifiers.new("Mirror", "MIRROR")
    message = f'"{objects[part].name}".*one-sided keys need the whole mesh. Apply'
    assert_refused(message, source, objects["head"], target_parts=parts_of(objects))


def test_mirrored_hair_is_no_obstacle(make_head, add_objects):
    objects = add_objects(make_head(4, hair=True), "Target")
    objects["hair"].modifiers.new("Mirror", "MIRROR")
    assert api.transfer(None, objects["head"], target_parts=parts_of(objects), keys="jawOpen").keys == ["jawOpen"]


@pytest.mark.parametrize("face", [0, 1], ids=["source", "target"])
def test_absolute_shape_keys(face):
    pair = add_pair()
    set_motion(pair[face], "mine", 0)
    pair[face].data.shape_keys.use_relative = False
    assert_refused(f'"{pair[face].name}" has absolute shape keys', *pair)


def test_a_linked_face_can_be_a_source_but_not_a_target(tmp_path):
    bpy.data.libraries.write(str(tmp_path / "library.blend"), set(add_pair()))
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, linked):
        linked.objects = ["Source", "Target"]
    assert_refused('"Target" is linked from a library', *linked.objects)
    assert api.transfer(linked.objects[0], bpy.data.objects["Target", None]).keys == KEYS


def test_a_part_scaled_to_nothing():
    source, objects = add_pair_with_parts()
    objects["teeth"].scale.z = 0
    assert_refused('"Target.teeth" has a scale of zero', source, objects["head"], target_parts=parts_of(objects))


def test_too_many_keys_for_the_size_of_the_mesh(add_object, built_in):
    target = add_object(built_in, "Target")
    target.shape_key_clear()
    target.data.vertices.add(limits.MAX_KEY_VERTICES // 150)
    source, _ = add_pair()
    for index in range(150):
        set_motion(source, str(index), 0)
    with pytest.raises(api.TransferError, match='"Target" would have 156 keys.*the limit'):
        api.transfer(source, target)
    assert target.data.shape_keys is None


def test_a_call_from_edit_mode_sees_the_edit_and_keeps_its_keys():
    source, target = add_pair()
    select_only(target)
    bpy.ops.object.mode_set(mode="EDIT")
    for vertex in bmesh.from_edit_mesh(target.data).verts:
        vertex.co.z += 1
    api.transfer(source, target)
    assert bpy.context.mode == "OBJECT" and rest_positions(target)[:, 2].min() > 0.5
    assert 0.01 < np.abs(motions(target)["jawOpen"]).max() < 0.1


def test_no_step_but_the_last_changes_anything():
    source, objects = add_pair_with_parts()
    before, fractions = scene_state(), []
    for progress in transfer_steps(Job(objects["head"], source, parts_of(objects))):
        fractions.append(progress.fraction)
        assert not any(key_blocks(obj) for obj in objects.values())
        if progress.fraction >= SOLVING_ENDS:
            break
    assert scene_state() == before and len(fractions) > 3 and fractions == sorted(fractions)


@pytest.mark.parametrize("meddling", ["deleted", "edited"])
def test_an_object_that_changes_between_steps(meddling):
    source, objects = add_pair_with_parts()
    steps = transfer_steps(Job(objects["head"], source, parts_of(objects)))
    next(steps)
    if meddling == "deleted":
        bpy.data.objects.remove(objects["teeth"])
    else:
        objects["teeth"].data.vertices.add(1)
    with pytest.raises(api.TransferError, match="during the transfer, so nothing was written"):
        list(steps)
    assert not key_blocks(objects["head"])


@pytest.mark.parametrize("run", ["first", "second"])
def test_an_error_at_the_very_end_takes_everything_back(monkeypatch, run):
    source, objects = add_pair_with_parts()
    head, options = objects["head"], {"target_parts": parts_of(objects), "overwrite": True, "animation": True}
    if run == "second":
        api.transfer(source, head, keys=KEYS[:4], target_parts=[objects["teeth"]])
        nudge(head, "eyeBlinkLeft")
        set_motion(head, "fix", 0.001).relative_key = key_blocks(head)["jawOpen"]
        scale_motion(source, "jawOpen", 0.5)
        key_blocks(source)["jawOpen"].slider_max = 2
    key_blocks(source)["jawOpen"].keyframe_insert("value")
    key_blocks(source)["browInnerUp"].driver_add("value")
    clear_mark(source, "lip_upper")
    clear_mark(source, "lip_lower")
    before = scene_state()
    store_detected_marks = writing.store_detected_marks

    def write_and_fail(face, undo):
        store_detected_marks(face, undo)
        assert list(key_blocks(head))[-1] == KEYS[-1]
        raise MemoryError

    monkeypatch.setattr(writing, "store_detected_marks", write_and_fail)
    with pytest.raises(MemoryError):
        api.transfer(source, head, **options)
    assert scene_state() == before


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_one_undo_step_takes_it_all_back(mode):
    _, objects = add_pair_with_parts()
    bpy.ops.ed.undo_push()
    bpy.ops.object.mode_set("EXEC_DEFAULT", True, mode=mode)
    bpy.ops.expression_transfer.transfer("EXEC_DEFAULT", True, source="Source", target="Target")
    assert key_blocks(objects["head"]) and key_blocks(objects["teeth"])
    bpy.ops.ed.undo()
    assert [obj.name for obj in bpy.data.objects if obj.data.shape_keys] == ["Source"]
