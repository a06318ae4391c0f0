"""Open Face in a scene: what goes through the cut, the way back, mark files and the batch."""

import bpy
import numpy as np
import pytest
from batch_helpers import keys_in, run, save
from mathutils import Matrix
from scene_helpers import add_rig, motions, scene_state, select_only, set_motion

from expression_transfer import api
from expression_transfer.pipeline.stores.reading import read_face
from expression_transfer.scene.delivery.files import save_file
from expression_transfer.scene.marks import read_groups, read_marks
from expression_transfer.scene.meshes import add_key, rest_positions
from expression_transfer.scene.sealed.opening import open_face, read_sealed
from expression_transfer.scene.sealed.outlines import read_outlines, write_outlines
from expression_transfer.scene.store import stored_meshes
from expression_transfer.solver import Role
from expression_transfer.solver.model.colours import is_white
from expression_transfer.state.properties import state_of
from expression_transfer.state.records import target_of
from tools.heads.sealing import sealed, true_outlines

operators = bpy.ops.expression_transfer


@pytest.fixture
def person(make_head):
    return make_head(2)


@pytest.fixture
def scan(person, add_object):
    obj = add_object(sealed(person), "Scan")
    obj.matrix_world = Matrix.Translation((1, 2, 3)) @ Matrix.Scale(10, 4)
    write_outlines(obj, true_outlines(person))
    return obj


def corners(mesh, values, width):
    found = np.empty((len(mesh.loops), width), np.float32)
    values.foreach_get("vector", found.ravel())
    return found


def test_a_head_that_was_shaped_by_its_scale_is_cut_as_it_is_seen(person, add_object):
    found = []
    for squash in (Matrix(), Matrix.Diagonal((2, 1, 0.5, 1))):
        bpy.ops.wm.read_homefile(use_empty=True)
        head = add_object(sealed(person), "Scan")
        head.data.transform(squash.inverted())
        head.matrix_world, scale = squash, np.array(squash.to_scale())
        write_outlines(head, {name: points / scale for name, points in true_outlines(person).items()})
        bpy.ops.mesh.primitive_cube_add(size=0.01, location=(rest_positions(head) * scale).max(axis=0))
        open_face(head, [bpy.context.object], True)
        points, marks = rest_positions(head) * scale, read_marks(head)
        found.append([np.ptp(points[marks[role.mark]], axis=0) for role in (Role.EYEBALL, Role.UPPER_TEETH)])
    assert np.allclose(*found, rtol=0.03)


def test_all_that_the_mesh_carried_goes_through_the_cut(scan):
    mesh, before = scan.data, rest_positions(scan)
    rig = add_rig("Rig", scan)
    scan.matrix_world = Matrix()
    add_key(scan, "Basis")
    driver = add_key(scan, "taller").driver_add("value").driver
    driver.expression = "0"
    set_motion(scan, "taller", before * (0, 0, 0.1))
    mesh.attributes.new("height", "FLOAT", "POINT").data.foreach_set("value", before[:, 2].copy())
    mesh.uv_layers.new(name="Second").uv.foreach_set(
        "vector", before[[loop.vertex_index for loop in mesh.loops], ::2].ravel()
    )
    for edge in mesh.edges:
        edge.use_seam = bool(np.abs(before[list(edge.vertices), 0]).max() < 1e-6)
    seam = sum(np.linalg.norm(np.diff(before[list(edge.vertices)], axis=0)) for edge in mesh.edges if edge.use_seam)
    mesh.normals_split_custom_set_from_vertices(before / np.linalg.norm(before, axis=1, keepdims=True))
    normals = {tuple(before[loop.vertex_index]): loop.normal.copy() for loop in mesh.loops}
    quads = sum(len(polygon.vertices) == 4 for polygon in mesh.polygons)

    assert operators.open_face(target="Scan") == {"FINISHED"}
    assert scan.data == mesh and scan.name == "Scan" and scan.find_armature() == rig and not mesh.validate()
    assert [material.name for material in mesh.materials][2:] == ["Face Parts"]
    skin, eyes = (each.node_tree.nodes["Principled BSDF"].inputs["Roughness"] for each in mesh.materials[:2])
    assert eyes.default_value < 0.2 < skin.default_value
    glossy = {vertex for polygon in mesh.polygons if polygon.material_index == 1 for vertex in polygon.vertices}
    assert glossy == set(read_marks(scan)["part_eyeball"])
    face, teeth = read_sealed(scan, []).face, read_marks(scan)[Role.UPPER_TEETH.mark]
    assert is_white(face.evidence.colours_of(np.flatnonzero(np.isin(face.triangles[:, 0], teeth)))).mean() > 0.2
    after, marks = rest_positions(scan), read_marks(scan)
    rims = np.concatenate([marks[name] for name in ("lip_upper", "lip_lower", "lid_upper.L", "lid_lower.R")])
    assert motions(scan)["taller"][rims, 2] == pytest.approx(0.1 * after[rims, 2], abs=4e-5)
    assert mesh.shape_keys.animation_data.drivers[0].driver == driver
    assert np.array([mesh.attributes["height"].data[v].value for v in rims]) == pytest.approx(after[rims, 2], abs=4e-4)
    groups = read_groups(scan, ["Head", "Neck"]).values()
    assert sum(np.bincount(*group, len(after)) for group in groups) == pytest.approx(1, abs=1e-5)
    on_lids = [loop.index for loop in mesh.loops if loop.vertex_index in marks["lid_upper.L"]]
    places = after[[mesh.loops[index].vertex_index for index in on_lids], ::2]
    assert corners(mesh, mesh.uv_layers["Second"].uv, 2)[on_lids] == pytest.approx(places, abs=4e-4)
    assert (
        sum(np.linalg.norm(np.diff(after[list(edge.vertices)], axis=0)) for edge in mesh.edges if edge.use_seam)
        > 0.97 * seam
    )
    turns = [
        loop.normal.angle(normals[place])
        for loop in mesh.loops
        if (place := tuple(after[loop.vertex_index])) in normals
    ]
    assert len(turns) > 2 * len(before) and np.quantile(turns, 0.98) < 0.02
    assert sum(len(polygon.vertices) == 4 and polygon.material_index == 0 for polygon in mesh.polygons) > 0.75 * quads
    assert not any(edge.is_loose for edge in mesh.edges)

    report = api.transfer(None, scan, keys=["eyeBlinkLeft", "jawOpen"])
    assert not report.warnings and not report.detected
    jaw = motions(scan)["jawOpen"]
    assert jaw[marks["part_lower_teeth"], 2].mean() < -0.01 and not jaw[marks["part_upper_teeth"]].any()


def test_one_undo_step_takes_it_back(scan):
    before = scene_state()
    bpy.ops.ed.undo_push(message="Sealed")
    operators.open_face("EXEC_DEFAULT", True, target="Scan")
    assert scene_state() != before
    bpy.ops.ed.undo()
    assert scene_state() == before


def test_the_sealed_mesh_comes_back_after_saving_and_can_be_opened_again(scan, folder):
    before, name = read_face(stored_meshes([scan])).face, scan.data.name
    api.open_face(scan)
    api.transfer(None, scan, keys=["jawOpen"])
    assert not any(child.visible_get() for child in scan.children)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(folder / "a.blend"))
    scan = bpy.data.objects["Scan"]
    operators.restore_mesh(target="Scan")
    after = read_face(stored_meshes([scan])).face
    assert np.array_equal(after.vertices, before.vertices) and np.array_equal(after.evidence.uvs, before.evidence.uvs)
    assert bpy.data.meshes.keys() == [name] and not scan.vertex_groups and not scan.data.shape_keys
    assert [child.visible_get() for child in scan.children] == [True] * 3
    with pytest.raises(api.TransferError, match="has not been opened"):
        api.restore_mesh(scan)
    assert "teeth" not in api.open_face(scan, teeth=False)


def test_the_sealed_mesh_comes_back_with_its_own_keys_and_what_they_drive(scan):
    add_key(scan, "Basis")
    add_key(scan, "taller")
    driven = scan.driver_add("pass_index").driver.variables.new().targets[0]
    driven.id_type, driven.id, driven.data_path = "KEY", scan.data.shape_keys, 'key_blocks["taller"].value'
    api.open_face(scan)
    api.restore_mesh(scan)
    assert list(motions(scan)) == ["taller"] and driven.id == scan.data.shape_keys


def test_an_export_has_neither_the_outlines_nor_a_word_of_the_sealed_mesh(scan, folder):
    api.open_face(scan)
    save_file(folder / "a.glb")
    content = (folder / "a.glb").read_bytes()
    assert b"Face Parts" in content and b"outline" not in content and b"sealed" not in content
    api.restore_mesh(scan)


def test_a_transfer_names_it_and_never_does_it_unasked(scan):
    before = scene_state()
    with pytest.raises(RuntimeError, match="Open Face"):
        operators.transfer(target="Scan")
    assert scene_state() == before


def test_a_transfer_that_fails_after_the_cut_leaves_the_face_sealed(person, add_objects):
    objects = add_objects(sealed(person, beads=True), "Scan")
    write_outlines(objects["head"], true_outlines(person))
    add_key(objects["head"], "Basis")
    add_key(objects["head"], "taller").driver_add("value")
    before, materials = (scene_state(), len(objects["head"].data.vertices)), bpy.data.materials.keys()
    select_only(*objects.values())
    with pytest.raises(RuntimeError, match="noSuchKey"):
        operators.transfer(target="Scan", key="noSuchKey", open_face=True)
    assert (scene_state(), len(objects["head"].data.vertices)) == before and bpy.data.materials.keys() == materials
    operators.transfer(target="Scan", key="jawOpen", open_face=True)
    assert motions(objects["head"])["jawOpen"].any() and "part_eyeball" in read_marks(objects["eyes"])


def test_missing_outlines_are_proposed_and_kept(scan, person):
    bpy.data.objects.remove(bpy.data.objects["expr_outline_mouth"])
    api.open_face(scan)
    outlines = read_outlines(scan)
    assert outlines["eye.L"] == pytest.approx(true_outlines(person)["eye.L"], abs=1e-6)
    assert outlines["mouth"][3] == pytest.approx(true_outlines(person)["mouth"][1], abs=0.004)


@pytest.mark.parametrize("fault", ["afloat", "twice", "multires"])
def test_a_refusal_changes_nothing(scan, fault):
    curve = bpy.data.objects["expr_outline_eye.L"]
    if fault == "afloat":
        curve.location.y = -0.05
    elif fault == "twice":
        bpy.context.scene.collection.objects.link(curve.copy())
    else:
        scan.modifiers.new("Detail", "MULTIRES")
    before = scene_state()
    with pytest.raises(
        RuntimeError, match={"afloat": "off the surface", "twice": "one spline", "multires": '"Detail"'}[fault]
    ):
        operators.open_face(target="Scan")
    assert scene_state() == before


def test_bead_eyes_in_another_object_get_their_role(person, add_objects):
    objects = add_objects(sealed(person, beads=True), "Scan")
    assert "eyeballs" not in api.open_face("Scan", true_outlines(person), candidates=objects.values())
    assert len(read_marks(objects["eyes"])["part_eyeball"]) == len(objects["eyes"].data.vertices)


def test_teeth_that_are_added_after_a_transfer_move_after_the_next(person, add_objects):
    skin, *parts = add_objects(person.without("teeth", "tongue"), "Head").values()
    api.transfer(None, skin, target_parts=parts, keys=["jawOpen"])
    assert api.open_face(skin, parts=parts) == 'Gave "Head" teeth and a tongue'
    assert not api.transfer(None, skin, target_parts=parts, keys=["jawOpen"]).kept
    assert motions(skin)["jawOpen"][read_marks(skin)["part_lower_teeth"], 2].mean() < -0.01


def test_outlines_travel_in_a_mark_file_to_a_moved_copy_and_to_the_batch(scan, person, add_object, folder):
    api.save_marks([scan], "marks.json")
    bpy.data.batch_remove(bpy.data.objects)
    copy = add_object(sealed(person), "Target")
    api.load_marks([copy], "marks.json")
    for name, points in read_outlines(copy).items():
        assert points == pytest.approx(true_outlines(person)[name], abs=1e-5)
    bpy.data.batch_remove(copy.children)
    save(folder / "in.fbx")
    assert run("--target-file in.fbx --open-face --in-place") == 2
    assert run("--target-file in.fbx --open-face --marks marks.json --keys jawOpen --output out.fbx") == 0
    assert keys_in(folder / "out.fbx") == ["jawOpen"] and bpy.data.images["Face Parts"].size[0]


def test_the_reviews_cure_lines_a_hollow_mouth_with_the_panels_kind_of_teeth(make_head, add_object):
    head = add_object(make_head(2, holes=True).without("teeth", "tongue"), "Hollow")
    select_only(head)
    operators.use_selected()
    operators.transfer()
    operators.measure()
    state_of(bpy.context).teeth_kind = "RODENT"
    record = target_of(state_of(bpy.context))
    assert "inside of the head" in record.key_rows["jawOpen"].problems
    record.review_index = record.key_rows.find("jawOpen")
    assert operators.cure(cure="LINING") == {"FINISHED"}
    assert not record.key_rows["jawOpen"].problems
    assert 0 < len(read_marks(head)[Role.UPPER_TEETH.mark]) < 300  # Human teeth have over 500 vertices.
