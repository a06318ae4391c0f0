"""An artist's work in a real window. Blender runs this file, with a scenario's name after `--`."""

# ruff: noqa: E402 (the checkout has to be on the path first)

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

sys.path += [str(folder) for folder in Path(__file__).resolve().parents[1:3]]

from tools import extension

extension.make_importable()

import bpy
import numpy as np
import soundfile
import window_driver
from gltf_files import Opened, character_file
from mathutils import Quaternion, Vector
from mathutils.bvhtree import BVHTree
from scene_helpers import add_rig, motions, scale_motion, set_motion
from take_files import jaw_take
from ui_steps import clicks, marks, moves, raised_sliders, select, selection, skin_of, state, target
from window_driver import click, drag, on_screen, open_sidebar, press, settle, until

from expression_transfer.scene.marks import write_mark
from expression_transfer.scene.meshes import key_blocks, read_triangles, rest_positions
from expression_transfer.scene.performances.sounds import add_sound, sound_strips
from expression_transfer.scene.sealed.outlines import read_outlines
from expression_transfer.solver.model.errors import OutlineError
from expression_transfer.solver.model.names import LIPS, lids
from expression_transfer.state import labels
from expression_transfer.state.session import session
from expression_transfer.ui import overlay
from tools import heads, voices
from tools.heads.objects import add_objects
from tools.heads.sealing import sealed, true_outlines


def head():
    """Looked up afresh, since undo replaces all objects."""
    return bpy.data.objects["Head"]


def keyed_objects():
    return [obj.name for obj in bpy.data.objects if obj.type == "MESH" and obj.data.shape_keys]


def drawn(color):
    drawing = overlay._drawings.get("Head")
    return (
        {vertex for layer, *_ in drawing.batches if layer.color == color for vertex in layer.vertices}
        if drawing
        else set()
    )


def import_head(character, marked):
    bpy.data.batch_remove(bpy.data.objects)
    bpy.context.view_layer.update()
    add_objects(character, "Head", marked)
    bpy.ops.view3d.view_axis(type="FRONT")
    bpy.ops.view3d.view_selected()
    bpy.ops.ed.undo_push(message="Import")
    yield from open_sidebar()
    yield from click(".use_selected(")
    yield from until(lambda: state().target == head(), "the target")


def go_to(step):
    """Click the step's tab."""
    yield from click("transfer.step", across={"RIG": 0.15, "REVIEW": 0.33, "ANIMATE": 0.53, "DELIVER": 0.73}[step])
    yield from until(lambda: state().step == step, "the step")


def transfer():
    yield from click(".transfer(")
    yield from until(lambda: keyed_objects() and not session.task, "the transfer")


def mark_transfer_review_undo():
    character = heads.make_head(1, "anime", split="seams")
    skin = skin_of(character)
    yield from import_head(character, marked=False)
    yield from click(".edit_marks(", across=0.7)
    yield from until(lambda: head().mode == "EDIT", "Edit Mode")
    for opening, pair in (("LIPS", LIPS), ("L", lids("L"))):
        select(head(), clicks(skin, pair))
        yield from click(".mark_loop(", f"'{opening}'" if opening != "L" else "", across=0.62)
        yield from until(lambda pair=pair: f"expr_{pair[0]}" in head().vertex_groups, "the mark")
    yield from click(".mirror_eye(", across=0.53)
    yield from until(lambda: len(head().vertex_groups) == 6, "the mirrored eye")
    marked = marks(head())
    yield from press("Z", ctrl=True)
    yield from until(lambda: set(marks(head())) == {*LIPS, *lids("L")}, "undo to take back the one eye")
    yield from press("Z", ctrl=True, shift=True)
    yield from until(lambda: marks(head()) == marked, "the redo")
    uppers = {vertex for mark, vertices in marked.items() if "upper" in mark for vertex in vertices}
    yield from until(lambda: drawn(labels.UPPER) == uppers, "the overlay")

    yield from transfer()
    assert head().mode == "OBJECT" and len(key_blocks(head())) == 52
    assert moves(bpy.data.objects["Head.teeth"], "jawOpen") and all(row.is_measured for row in target().key_rows)

    yield from press("Z", ctrl=True)
    yield from until(lambda: not keyed_objects(), "one undo to take all keys back")
    assert marks(head()) == marked
    yield from press("Z", ctrl=True, shift=True)
    yield from until(keyed_objects, "the redo")

    key_blocks(head())["cheekPuff"].value = 0.25
    yield from click("review_index")
    yield from until(lambda: target().review_row(), "the pose")
    assert raised_sliders(head()) == {target().key_rows[target().review_order()[0]].name: 1}
    yield from click(".end_review(")
    yield from until(lambda: raised_sliders(head()) == {"cheekPuff": 0.25}, "the artist's slider")


def offered_outlines(button=".transfer(", across=0.5):
    yield from click(button, across=across)
    yield from until(lambda: session.notice and not session.task, "the outlines")
    assert session.outlining and not session.is_error, session.notice
    yield from settle()
    return session.outlining


def open_and_transfer():
    yield from click(".transfer(", "open_face=True")
    yield from until(lambda: not session.outlining and not session.task, "the transfer")
    assert moves(head(), "jawOpen"), session.notice


def further_out(corner):
    """Return the point of the skin at rest that is 15% further from the middle of the face."""
    skin = BVHTree.FromPolygons(rest_positions(head()).tolist(), read_triangles(head()).tolist())
    return skin.ray_cast((1.15 * corner[0], -1, corner[2]), (0, 1, 0))[0]


def drag_a_proposed_point_open_and_undo():
    yield from import_head(sealed(heads.make_head(2)), marked=False)
    count = len(head().data.vertices)
    work = yield from offered_outlines()
    assert list(work.points) == ["eye.L", "eye.R", "mouth"] and len(head().data.vertices) == count
    proposed = read_outlines(head())

    # An eye that is dragged onto the mouth is refused, and the outlines stay up to be put right.
    yield from drag(on_screen(proposed["eye.L"][0]), on_screen(proposed["mouth"][3]))
    yield from click(".transfer(", "open_face=True")
    yield from until(lambda: keyed_objects() or session.is_error, "the refusal")
    assert session.is_error and session.outlining, session.notice
    assert len(head().data.vertices) == count and not keyed_objects()
    yield from press("Z", ctrl=True)
    yield from until(lambda: np.allclose(read_outlines(head())["eye.L"], proposed["eye.L"]), "the point to go back")

    corner = further_out(proposed["mouth"][0])
    yield from drag(on_screen(proposed["mouth"][0]), on_screen(corner))
    dragged = read_outlines(head())["mouth"][0]
    assert abs(dragged - corner).max() < 0.0015, (dragged, corner)
    yield from open_and_transfer()
    lips = rest_positions(head())[list(marks(head())["lip_upper"])]
    assert np.linalg.norm(lips - dragged, axis=1).min() < 0.0015

    yield from press("Z", ctrl=True)
    yield from until(lambda: len(head().data.vertices) == count, "one undo")
    assert not keyed_objects() and not marks(head())
    yield from offered_outlines()
    assert np.allclose(session.outlining.points["mouth"][0], dragged), "the drag outlasts the undo"
    yield from click(".remove_outlines(", across=0.82)
    yield from until(lambda: not session.outlining and not head().children, "the outlines to go")


def open_the_mouth_of_a_posed_and_mirrored_head():
    character = heads.make_head(2)
    yield from import_head(sealed(character, eyes=False), marked=False)
    rig = add_rig("Rig", *bpy.data.objects)
    rig.scale.x, rig.pose.bones["Neck"].location.x, rig.pose.bones["Head"].location.x = -1, 0.5, 0.5
    for bone in rig.pose.bones:
        bone.rotation_quaternion = Quaternion((0, 1, 0), 1.2)
    work = yield from offered_outlines()
    assert list(work.points) == ["mouth"] and rig.data.pose_position == "POSE"
    bpy.ops.expression_transfer.place_outlines("INVOKE_DEFAULT")  # A second offer replaces the first.
    yield from press("F19")
    work = session.outlining
    overlays = window_driver.viewport().spaces.active.overlay
    assert not overlays.show_bones

    def posed(point):
        """Both bones turn about the same upright axis, so the head moves as one with either."""
        return rig.matrix_world @ rig.pose.bones["Neck"].matrix @ rig.data.bones["Neck"].matrix_local.inverted() @ point

    middle = Vector(true_outlines(character)["mouth"][1])
    for shift in (0.5, 0.52):  # The outlines follow a change of pose.
        rig.pose.bones["Neck"].location.x = rig.pose.bones["Head"].location.x = shift
        yield from settle()
        assert min((point - posed(middle)).length for point in work.line("mouth")) < 0.004
    view = window_driver.region("WINDOW").data
    assert (view.view_location - posed(middle)).length < 0.08 and view.view_distance < 0.5
    assert (view.view_rotation @ Vector((0, 0, 1))).dot(posed(Vector((0, -1, 0))) - posed(Vector())) > 0.9

    corner = work.points["mouth"][0].copy()
    yield from drag(on_screen(posed(corner)), on_screen(posed(further_out(corner))))
    assert abs(read_outlines(head())["mouth"][0] - further_out(corner)).max() < 0.0015
    yield from open_and_transfer()
    lid = np.linalg.norm(motions(head())["eyeBlinkLeft"], axis=1).argmax()
    assert rest_positions(head())[lid, 0] < 0, "its left is the left that a viewer sees"
    assert overlays.show_bones


def refuse_a_ball_and_outline_it_by_hand():
    bpy.data.batch_remove(bpy.data.objects)
    bpy.ops.mesh.primitive_uv_sphere_add(segments=64, ring_count=32)
    bpy.context.object.name = "Head"
    bpy.ops.view3d.view_axis(type="FRONT")
    bpy.ops.view3d.view_selected()
    yield from open_sidebar()
    yield from click(".use_selected(")
    yield from click(".transfer(")
    yield from until(lambda: session.is_error, "the refusal")
    assert "no face" in session.notice and not session.outlining and not head().children
    yield from press("ESC")

    bpy.ops.expression_transfer.place_outlines("INVOKE_DEFAULT")
    eye = np.array([(0.15, 0.25), (0.3, 0.34), (0.45, 0.25), (0.3, 0.16)])
    flat = {"eye.L": eye, "eye.R": eye * (-1, 1), "mouth": np.array([(-0.25, -0.3), (0, -0.33), (0.25, -0.3)])}
    outlines = {name: np.insert(xz, 1, -np.sqrt(1 - (xz**2).sum(axis=1)), axis=1) for name, xz in flat.items()}
    yield from press("LEFTMOUSE", *on_screen(outlines["mouth"][1]))  # This click is a slip.
    yield from press("BACK_SPACE")
    for point in np.concatenate(list(outlines.values())):
        yield from press("LEFTMOUSE", *on_screen(point))
    yield from until(lambda: len(head().children) == 3, "the outlines")
    for name, points in read_outlines(head()).items():
        assert abs(points - outlines[name]).max() < 0.015, name
    yield from open_and_transfer()


def outline_a_face_that_was_seen_but_could_not_be_planned():
    yield from import_head(sealed(heads.make_head(2)), marked=False)
    with mock.patch("expression_transfer.solver.surgery.planning.refined", side_effect=OutlineError("Off", "mouth")):
        work = yield from offered_outlines()
    assert work.unfinished and "no face" not in session.notice


def click_only_the_mouth_that_cannot_be_proposed():
    character = heads.make_head(2)
    yield from import_head(sealed(character, eyes=False), marked=False)
    work = yield from offered_outlines(".detect_marks(", across=0.3)
    assert list(work.points) == ["mouth"] and set(marks(head())) == {*lids("L"), *lids("R")}
    yield from click(".remove_outlines(", across=0.82)
    yield from until(lambda: not session.outlining, "the outlines to go")
    # No test head is sure to defeat the proposal, so it is made to fail.
    with mock.patch(
        "expression_transfer.scene.sealed.opening.plan_opening", side_effect=OutlineError("Unsure", "mouth")
    ):
        work = yield from offered_outlines()
    assert list(work.points) == ["mouth"] and "make out the mouth." in session.notice
    for point in true_outlines(character)["mouth"]:
        yield from press("LEFTMOUSE", *on_screen(point))
    yield from open_and_transfer()


def cancel_halfway():
    yield from import_head(heads.make_head(1, mesh="subdivided"), marked=True)
    select(head(), [1, 2])
    marked = marks(head())
    yield from click(".transfer(")
    yield from until(lambda: session.task and session.task.fraction > 0.1, "some progress")
    window_driver.window().event_simulate("ESC", "PRESS")
    yield from until(lambda: not session.task, "the transfer to stop")
    assert not keyed_objects() and marks(head()) == marked
    assert head().mode == "EDIT" and selection(head()) == {1, 2}
    yield from transfer()


def wrong_mark_and_every_panel():
    yield from open_sidebar()
    yield from click(".add_sample(")
    yield from until(lambda: state().source and state().target, "the sample scene")
    character = heads.make_head(1)
    yield from import_head(character, marked=True)
    own = skin_of(character).marks
    for left, right in zip(lids("L"), lids("R"), strict=True):
        write_mark(head(), right, own[left])
    yield from click(".transfer(")
    yield from until(lambda: session.is_error and drawn(labels.TROUBLE), "the culprit to show")
    assert head().mode == "EDIT" and selection(head()) == drawn(labels.TROUBLE) and not keyed_objects()

    from expression_transfer.ui.panels import CLASSES

    # Panels cannot be unfolded from Python, so each is shown as a popover. A fault prints a traceback.
    bpy.ops.expression_transfer.mirror_eye(to="R")
    bpy.ops.expression_transfer.transfer()
    bpy.ops.expression_transfer.measure()
    bpy.ops.expression_transfer.step_key()
    state().show_parts = True
    for step in ("DELIVER", "ANIMATE", "REVIEW", "RIG"):
        yield from go_to(step)
    for prepare in (lambda: None, bpy.ops.expression_transfer.edit_landmarks):
        prepare()
        for cls in CLASSES:
            if issubclass(cls, bpy.types.Menu):
                bpy.ops.wm.call_menu(name=cls.__name__)
            elif issubclass(cls, bpy.types.Panel):
                bpy.ops.wm.call_panel(name=cls.__name__)
            yield from settle()
            yield from press("ESC")


def play_test_and_fix_a_mix():
    rig = heads.make_head(None, keys=True)
    yield from import_head(replace(rig, keys=rig.keys | {"mouthClose": 0.3 * rig.keys["mouthClose"]}), marked=True)
    key_blocks(head())["cheekPuff"].value = 0.25
    yield from go_to("REVIEW")
    yield from click(".play_test(", across=0.3)
    yield from until(lambda: key_blocks(bpy.data.objects["Head.eyes"])["eyeLookOutLeft"].value > 0.5, "a look aside")
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/playing.blend", copy=True)
    assert raised_sliders(head()) == {"cheekPuff": 0.25} and session.task
    yield from until(lambda: "cheekPuff" not in raised_sliders(head()), "the test to go on")
    yield from press("ESC")
    yield from until(lambda: not session.task, "the test to stop")
    assert [raised for obj in bpy.data.objects if (raised := raised_sliders(obj))] == [{"cheekPuff": 0.25}]
    assert not bpy.data.actions and not state().saved_sliders and bpy.context.scene.frame_current == 1

    yield from click(".measure(", across=0.7)
    yield from until(lambda: "Mix: Chewing" in target().key_rows and not session.task, "the review")
    yield from click("review_index")
    yield from until(lambda: raised_sliders(head()) == {"jawOpen": 0.4, "mouthClose": 0.4}, "the mix")
    view = window_driver.viewport().spaces.active.region_3d
    view.view_rotation, view.view_location, view.view_distance = (0, 0, 0, 1), (5, 5, 5), 30
    yield from click(".edit_key(", across=0.3)
    yield from until(lambda: head().mode == "EDIT", "Edit Mode")
    lips = Vector(rig.vertices[rig.marks["lip_upper"]].mean(axis=0))
    assert (view.view_location - lips).length < 0.05 and view.view_distance < 0.5
    assert (view.view_rotation @ Vector((0, 0, 1))).y < -0.9, "it is seen from the front"
    yield from click("mode_set", "SCULPT", across=0.7)
    yield from until(lambda: head().mode == "SCULPT", "Sculpt Mode")
    yield from click(".end_fix(")
    yield from until(lambda: head().mode == "OBJECT" and not session.task, "the check")
    assert target().review_row().is_measured and target().review_row().problems


def name_an_own_key_and_mirror_a_fix():
    yield from import_head(heads.make_head(1), marked=True)
    yield from transfer()
    before = motions(head())
    set_motion(head(), "Yawn", 0.4 * before["jawOpen"])
    scale_motion(head(), "mouthSmileLeft", 0.5)
    target().review_index = target().key_rows.find("mouthSmileLeft")
    yield from click(".mirror_key(")
    yield from until(lambda: target().key_rows["mouthSmileRight"].shaped_by and not session.task, "the mirror image")
    assert abs(motions(head())["mouthSmileRight"] - before["mouthSmileRight"] / 2).max() < 5e-4
    bpy.ops.expression_transfer.take_key_for("INVOKE_DEFAULT", key="Yawn")
    yield from settle()
    for key in ("DOWN_ARROW", "RET"):
        yield from press(key)
    yield from until(lambda: target().own_rows["Yawn"].choice, "the choice")


def export_despite_remembered_settings():
    yield from import_head(heads.make_head(1, mesh="decimated"), marked=True)
    bpy.ops.expression_transfer.transfer(key="jawOpen")
    bpy.context.scene["glTF2ExportSettings"] = {"export_apply": True, "export_morph": False}
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/head.blend")
        bpy.ops.expression_transfer.export("INVOKE_DEFAULT", format="GLTF")
        yield from window_driver.accept_file_dialog()
        path = Path(folder, "head.glb")
        yield from until(path.exists, "the export")
        assert b'"jawOpen"' in path.read_bytes()


def save_back_into_the_imported_file():
    bpy.data.batch_remove(bpy.data.objects)
    with tempfile.TemporaryDirectory() as folder:
        original = character_file(heads.make_head(3, mesh="decimated")).save(Path(folder, "hero.glb"))
        bpy.ops.import_scene.gltf(filepath=str(original))
        bpy.context.window_manager.operator_properties_last("import_scene.gltf").filepath = str(original)
        yield from open_sidebar()
        state().target = bpy.data.objects["head"]
        yield from click("platforms", "oculus", across=0.6)
        bpy.ops.expression_transfer.transfer(key="viseme_aa")
        yield from go_to("DELIVER")
        yield from click("save_back")
        yield from window_driver.accept_file_dialog()
        yield from until(Path(folder, "hero_rigged.glb").exists, "the copy")
        assert Opened(Path(folder, "hero_rigged.glb")).keys("teeth") == ["viseme_aa"]


def point_at_a_feature():
    character = heads.make_head(1)
    yield from import_head(character, marked=False)
    bpy.ops.expression_transfer.point_at("INVOKE_DEFAULT", opening="R")
    eye = Vector(character.vertices[character.marks["lid_lower.R"]].mean(axis=0))
    area = window_driver.region("WINDOW")
    yield from press("LEFTMOUSE", area.x + 5, area.y + 5)
    assert not head().vertex_groups, "a click beside the head is no click"
    yield from press("LEFTMOUSE", *on_screen(eye))
    yield from until(lambda: len(marks(head())) == 6, "the marks")
    assert all(head().data.vertices[index].co.x < 0 for index in marks(head())["lid_upper.R"])
    yield from press("Z", ctrl=True)
    yield from until(lambda: not marks(head()), "undo to take them back")


def key_a_smile_by_its_controls():
    yield from import_head(heads.make_head(1, mesh="decimated"), marked=True)
    yield from transfer()
    yield from go_to("ANIMATE")
    yield from click(".add_controls(")
    yield from until(lambda: bpy.context.mode == "POSE", "the controls")
    rig = bpy.context.object
    rig.pose.use_mirror_x = True
    yield from window_driver.move_control(rig, "ctl_corner.L", (0, 3, 0))
    assert raised_sliders(head()) == {"mouthSmileLeft": 1, "mouthSmileRight": 1}
    yield from press("I")
    yield from until(lambda: rig.animation_data.action, "the keyframe")
    yield from click(".remove_controls(", across=0.8)
    yield from until(lambda: not bpy.data.armatures, "the removal")
    assert raised_sliders(head()) == {"mouthSmileLeft": 1, "mouthSmileRight": 1}
    yield from press("Z", ctrl=True)
    yield from until(lambda: bpy.data.armatures, "undo to bring the controls back")


def speak_a_file_and_stop_a_strip():
    yield from import_head(heads.make_head(1, mesh="decimated"), marked=True)
    yield from transfer()
    yield from go_to("ANIMATE")
    bpy.context.window_manager.operator_properties_last("expression_transfer.speak_file").filepath = str(
        voices.recording()
    )
    yield from click(".speak_file(", across=0.3)
    yield from window_driver.accept_file_dialog()
    yield from until(lambda: sound_strips() and not session.task, "the line")
    assert len(bpy.data.actions) == 1
    yield from press("Z", ctrl=True)
    yield from until(lambda: not sound_strips() and not bpy.data.actions, "one undo to take back both")
    with tempfile.TemporaryDirectory() as folder:
        samples, rate = soundfile.read(voices.recording())
        soundfile.write(Path(folder, "long.wav"), np.tile(samples, 100), rate)
        add_sound(Path(folder, "long.wav"), 1)
        yield from settle()
        yield from click(".speak_strip(", across=0.7)
        yield from press("RET")
        yield from until(lambda: session.task and session.task.fraction > 0, "the progress bar")
        yield from press("ESC")
        yield from until(lambda: not session.task, "Esc to stop it")
    assert not bpy.data.actions


def lay_a_take_and_add_life():
    def tracks():
        animation = head().data.shape_keys.animation_data
        return [(track.name, track.strips[0].frame_start) for track in animation.nla_tracks] if animation else []

    yield from import_head(heads.make_head(1, mesh="decimated"), marked=True)
    yield from transfer()
    yield from go_to("ANIMATE")
    bpy.context.scene.frame_set(30)
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.expression_transfer.import_take("INVOKE_DEFAULT", filepath=str(jaw_take(Path(folder, "Jaw.csv"))))
        yield from window_driver.accept_file_dialog()
        yield from until(tracks, "the take")
    yield from click(".add_life(", across=0.75)
    yield from press("RET")
    yield from until(lambda: tracks() == [("Jaw", 30), ("Life", 1)], "life over the take")
    yield from press("Z", ctrl=True)
    yield from until(lambda: tracks() == [("Jaw", 30)], "undo to take life back")


window_driver.run(globals()[sys.argv[-1]]())
