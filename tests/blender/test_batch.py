"""The batch command, called in this Blender. tests/cli starts it as a process."""

import json
import shutil

import bpy
import numpy as np
import pytest
from batch_helpers import clear, keys_in, outcomes, run, save
from scene_helpers import (
    KEYS,
    add_pair,
    add_pair_with_parts,
    add_rig,
    assert_same_shapes,
    motions,
    scale_motion,
    set_motion,
    source_head,
    target_head,
    world_shapes,
)

from expression_transfer import api
from expression_transfer.scene.delivery.files import open_file
from expression_transfer.scene.marks import read_marks
from expression_transfer.scene.meshes import key_blocks
from tools.heads.objects import add_object, add_objects

pytestmark = pytest.mark.usefixtures("folder")


def test_the_open_scene_with_a_report(folder):
    add_pair_with_parts()
    assert run("--source Source --target Target --output out.blend --report report.json --contact-sheet") == 0
    assert sorted(path.name for path in folder.glob("[!.]*")) == ["out.blend", "out.blend.png", "report.json"]
    assert keys_in(folder / "out.blend") == KEYS and "jawOpen" in key_blocks(bpy.data.objects["Target.teeth"])
    (outcome,) = outcomes(folder / "report.json")
    assert outcome["status"] == "done" and list(outcome["quality"]) == KEYS
    assert outcome["quality"]["eyeBlinkLeft"]["eye_showing"] < 1 and outcome["quality"]["jawOpen"]["lid_gap"] is None
    assert {"object": "Target.tongue", "role": "tongue"}.items() <= next(
        p for p in outcome["parts"] if "tongue" in p["object"]
    ).items()


def test_parts_named_outright_and_key_options(folder):
    add_pair_with_parts()
    options = "--keys eye* jawOpen --skip-keys eyeLook* --strength eyeBlinkR*=0 --remove-marks"
    assert run(f"--source Source --target-parts Target.teeth --output out.blend {options}") == 0
    assert keys_in(folder / "out.blend") == ["eyeBlinkLeft", "eyeBlinkRight", "jawOpen"]
    target = bpy.data.objects["Target"]
    assert not motions(target)["eyeBlinkRight"].any() and not read_marks(target)
    assert key_blocks(bpy.data.objects["Target.teeth"]) and not key_blocks(bpy.data.objects["Target.lashes"])


def test_a_mesh_in_an_excluded_collection_is_no_part(folder):
    _, objects = add_pair_with_parts()
    bpy.context.scene.collection.children.link(old := bpy.data.collections.new("Old"))
    bpy.context.scene.collection.objects.unlink(objects["tongue"])
    old.objects.link(objects["tongue"])
    bpy.context.view_layer.layer_collection.children["Old"].exclude = True
    bpy.context.view_layer.update()
    assert run("--source Source --keys jawOpen --output out.blend") == 0
    assert key_blocks(objects["teeth"]) and not key_blocks(objects["tongue"])


def test_glb_in_and_out_keeps_skin_materials_and_own_keys(folder):
    target = add_object(target_head(), "Target")
    add_rig("Rig", target)
    target.data.materials.append(bpy.data.materials.new("Skin"))
    set_motion(target, "mine", np.array([0, 0, 0.002]))
    api.save_marks([target], folder / "marks.json")
    save(folder / "head.glb")
    open_file(folder / "head.glb")
    api.transfer(None, *api.load_marks([bpy.data.objects["Target"]], folder / "marks.json"))
    expected = world_shapes(bpy.data.objects["Target"])
    assert run("--target-file head.glb --marks marks.json --output out.glb") == 0
    assert len(keys_in(folder / "out.glb")) == 53
    target = bpy.data.objects["Target"]
    assert_same_shapes(world_shapes(target), expected)
    assert target.data.materials.keys() == ["Skin"]
    assert sorted(target.find_armature().data.bones.keys()) == ["Head", "Neck"]  # 5.x lists siblings in another order


def test_targets_keep_name_and_format_and_a_bad_one_stops_nothing(folder, head_file):
    for name in ("a.blend", "b.gltf", "c.fbx", "d.obj"):
        head_file(f"in/{name}")
    for name in ("bad.glb", "bad.blend", "bad.fbx", "bad.obj"):
        (folder / "in" / name).write_text("no mesh")
    assert run("--target-file in gone.glb --marks marks.json --keys jawOpen --output out --report report.json") == 1
    for name in ("a.blend", "b.gltf", "c.fbx", "d.glb"):
        assert keys_in(folder / "out" / name) == list(key_blocks(bpy.data.objects["Target.teeth"])) == ["jawOpen"]
    errors = [outcome["error"] for outcome in outcomes(folder / "report.json") if outcome["status"] == "failed"]
    assert len(errors) == 5 and not any("Traceback" in error for error in errors)
    assert not list((folder / "out").rglob("*bad*"))


@pytest.mark.parametrize("name", ["source.blend", "source.glb", "source.fbx"])
def test_a_source_file_of_several_meshes(folder, name):
    api.save_marks(list(add_objects(source_head(), "Target").values()), folder / "source.json")
    save(folder / name)
    add_object(target_head(), "Target")
    assert run(f"--source-file {name} --source-marks source.json --output out.blend") == 0
    assert keys_in(folder / "out.blend") == KEYS and len(bpy.data.objects) == 1


def test_a_source_folder_of_obj_files(folder, head_file, capsys):
    for name in ("neutral", "jawOpen", "eyeBlinkLeft"):
        source = add_object(source_head(), "Source")
        api.save_marks([source], folder / "source.json")
        if name != "neutral":
            key_blocks(source)[name].value = 1
        save(folder / "poses" / f"{name}.obj")
    head_file("head.blend")
    line = "--source-file poses --source-marks source.json --target-file head.blend --output out.blend"
    assert run(line) == 0
    assert keys_in(folder / "out.blend") == ["eyeBlinkLeft", "jawOpen"]
    assert motions(bpy.data.objects["Target"])["jawOpen"][:, 2].min() < -0.01
    head_file("poses/other.obj")
    assert run(line) == 2 and "other.obj has" in capsys.readouterr().err


def test_animation_comes_from_a_source_file_without_the_source(folder, head_file):
    block = key_blocks(add_object(source_head(), "Source"))["jawOpen"]
    block.value = 0.75
    block.keyframe_insert("value", frame=5)
    save(folder / "source.blend")
    head_file("head.blend")
    assert run("--source-file source.blend --target-file head.blend --animation --output out.blend") == 0
    open_file(folder / "out.blend")
    bpy.context.scene.frame_set(5)
    assert key_blocks(bpy.data.objects["Target"])["jawOpen"].value == 0.75
    assert "Source" not in bpy.data.objects and "Source" not in bpy.data.meshes and not bpy.data.libraries


def test_the_head_is_found_among_unmarked_meshes(folder, make_head):
    add_objects(make_head(5, hair=True), "Target", marked=False)
    save(folder / "head.glb")
    assert run("--target-file head.glb --keys jawOpen --output out.glb --report report.json") == 0
    (outcome,) = outcomes(folder / "report.json")
    assert outcome["target"] == "Target" and len(outcome["detected"]["target"]) == 6
    assert run("--target-file head.glb --save-marks found.json") == 0
    assert len(json.loads((folder / "found.json").read_text())["meshes"][0]["marks"]) == 6


def test_several_marked_heads_must_be_named(capsys):
    add_pair()
    assert run("--output out.blend") == 1
    assert '"Source", "Target". Name one with --target' in capsys.readouterr().err


def test_strict_fails_on_a_key_that_needs_a_look(folder):
    source, target = add_pair()
    assert run("--source Source --keys eyeBlinkLeft --strict --output out.blend") == 0
    scale_motion(target, "eyeBlinkLeft", 0.5)
    assert run("--source Source --keys eyeBlinkLeft --strict --output out.blend --report r.json") == 3
    assert "eyeBlinkLeft" in outcomes(folder / "r.json")[0]["needs_a_look"]


def test_inputs_of_one_name_do_not_overwrite_each_other(folder, head_file):
    for name in ("in/a/head.glb", "in/b/head.glb", "in/b/head.obj"):
        head_file(name)
    options = "--marks marks.json --keys jawOpen --output"
    assert run(f"--target-file in/*/head.* {options} out") == 0
    written = sorted(path.relative_to(folder / "out").as_posix() for path in folder.glob("out/*/*.glb"))
    assert written == ["a/head.glb", "b/head.glb", "b/head.obj.glb"]
    assert [run(f"--target-file in/{name}/head.glb {options} jobs") for name in "aba"] == [0, 1, 0]


@pytest.mark.parametrize(
    "options",
    ["--output head.blend", "--output .", "--output link.blend", "--output out.blend --report marks.json"],
)
def test_an_input_is_not_written_over(folder, head_file, capsys, options):
    head_file("head.blend")
    shutil.copy(folder / "head.blend", folder / "original")
    (folder / "link.blend").hardlink_to(folder / "head.blend")
    assert run(f"--target-file head.blend --marks marks.json --force {options}") == 2
    assert "is an input" in capsys.readouterr().err
    assert (folder / "head.blend").read_bytes() == (folder / "original").read_bytes()


def test_in_place_when_asked(folder, head_file):
    head_file("head.blend")
    assert run("--target-file head.blend --keys jawOpen --in-place") == 0
    assert keys_in(folder / "head.blend") == ["jawOpen"]


def test_a_second_batch_redoes_only_what_changed(folder, head_file):
    head_file("in/a.blend")
    head_file("in/b.blend")

    def statuses(options=""):
        clear()
        run(f"--target-file in --keys jawOpen --output out --report report.json {options}")
        return [outcome["status"] for outcome in outcomes(folder / "report.json")]

    assert statuses() == ["done", "done"]
    assert statuses() == ["skipped", "skipped"] and all("quality" in o for o in outcomes(folder / "report.json"))
    (folder / "out/a.blend").unlink()
    assert statuses() == ["done", "skipped"]
    clear()
    add_object(target_head(), "Renamed")
    save(folder / "in/b.blend")
    assert statuses() == ["skipped", "done"]
    assert statuses("--lip-weight 2") == ["done", "done"]

    shutil.copy(folder / "in/a.blend", folder / "out/a.blend")  # an artist has worked on the result
    assert statuses("--lip-weight 2") == ["skipped", "skipped"]
    assert statuses() == ["failed", "done"] and keys_in(folder / "out/a.blend") == []
    assert statuses("--force") == ["done", "done"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--keys jawOpen", "--output"),
        ("--output out.obj", "OBJ files hold no shape keys"),
        ("--output out.usd --target-file a.glb", "must end in one of"),
        ("--output out.vrm --target-file a.fbx", "only from a VRM"),
        ("--output out.glb --target-file a.glb b.glb", "must be a folder for 2 targets"),
        ("--output out.glb --keys smile*", 'matches "smile*"'),
        ("--output out.glb --lid-gap 50", "lid_gap must be a number from 0 to 20"),
        ("--output out.glb --strength jawOpen", "KEY=FACTOR"),
        ("--output out.glb --preset nothing", 'no preset or file "nothing"'),
        ("--output out.glb --marks gone.json", "Cannot read the mark file"),
        ("--output out.glb --sauce A", "unrecognized arguments"),
    ],
)
def test_wrong_options_are_refused_before_any_work(folder, capsys, options, message):
    assert run(options) == 2
    assert message in capsys.readouterr().err and not list(folder.iterdir())


@pytest.mark.parametrize("name", ["pair.blend", "pair.glb"])
def test_each_character_of_a_file_is_rigged(folder, make_head, name):
    add_objects(make_head(5), "Ann", marked=False)
    for obj in add_objects(make_head(1), "Bo", marked=False).values():
        obj.location.x = 0.5
    save(folder / name)
    assert run(f"--target-file {name} --keys jawOpen --output out/ --contact-sheet --report r.json") == 0
    for mesh in ("Ann", "Bo", "Ann.teeth", "Bo.teeth"):
        assert keys_in(folder / "out" / name, mesh) == ["jawOpen"]
    (outcome,) = outcomes(folder / "r.json")
    assert {outcome["target"], outcome["other_characters"][0]["target"]} == {"Ann", "Bo"}
    assert len(list(folder.glob("out/*.png"))) == 2


def test_gaze_by_bones_leaves_the_eyeballs(folder):
    add_pair_with_parts()
    assert run("--source Source --gaze bones --output out.blend") == 0
    assert "eyeLookUpLeft" in keys_in(folder / "out.blend") and not key_blocks(bpy.data.objects["Target.eyes"])
