"""A take as an action: its timing, whose keys it moves, what it leaves alone, and its way out of Blender."""

import bpy
import pytest
from batch_helpers import outcomes, run, save
from gltf_files import Opened
from scene_helpers import parts_of, source_head
from take_files import RHUBARB, jaw_take
from ui_steps import ops, raised_sliders, state, target

from expression_transfer import api
from expression_transfer.formats.fbx.objects import Objects
from expression_transfer.formats.fbx.tree import Tree
from expression_transfer.formats.takes import read_take
from expression_transfer.scene.animation import all_curves, key_animation
from expression_transfer.scene.delivery.files import open_file
from expression_transfer.scene.meshes import key_blocks
from expression_transfer.scene.performances import takes
from expression_transfer.scene.performances.layers import players


@pytest.fixture
def face(add_objects):
    objects = add_objects(source_head(), "Head")
    return objects["head"], parts_of(objects)


@pytest.fixture
def csv(tmp_path):
    return jaw_take(tmp_path / "Jaw.csv")


def value(name, key, frame):
    bpy.context.scene.frame_set(frame)
    return key_blocks(bpy.data.objects[name])[key].value


@pytest.mark.parametrize(("fps", "base", "last"), [(24, 1, 58), (30, 1.001, 70), (60, 1, 130)])
def test_a_take_is_timed_to_the_scene_on_the_head_and_its_parts(face, csv, fps, base, last):
    scene = bpy.context.scene
    scene.render.fps, scene.render.fps_base, scene.frame_start, scene.frame_end = fps, base, 10, 20
    imported = api.import_take(*face, csv)
    assert imported.frames == (10, last) and scene.frame_end == last and imported.action == "Jaw"
    for name in ("Head", "Head.teeth"):
        assert value(name, "jawOpen", 10 + fps) == pytest.approx(base / 2, abs=0.01)
    assert [value("Head", "eyeBlinkLeft", frame) for frame in (10, 10 + fps, last)] == [0, 1, 0]


def test_keys_in_other_spellings_are_animated(face, csv):
    key_blocks(face[0])["eyeBlinkLeft"].name = "blendShape1.eyeBlink_L"
    key_blocks(bpy.data.objects["Head.teeth"])["jawOpen"].name = "AK_25_JawOpen"
    api.import_take(*face, csv)
    assert value("Head", "blendShape1.eyeBlink_L", 25) == 1 and value("Head.teeth", "AK_25_JawOpen", 49) == 1


def test_an_earlier_action_is_kept_whole_in_the_saved_file(face, csv, tmp_path):
    key_blocks(face[0])["jawOpen"].keyframe_insert("value", frame=7)
    face[0].data.shape_keys.animation_data.action.name = "Jaw"
    first, second = api.import_take(*face, csv), api.import_take(*face, read_take(csv, neutral=1))
    assert 'Muted in the NLA editor: "Jaw"' in first.notes[-1] and len({"Jaw", first.action, second.action}) == 3
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "face.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "face.blend"))
    tracks = bpy.data.objects["Head"].data.shape_keys.animation_data.nla_tracks
    assert [(track.mute, track.strips[0].action.name) for track in tracks] == [
        (True, "Jaw"),
        (True, first.action),
        (False, second.action),
    ]
    assert bpy.data.actions["Jaw"].curve_frame_range[0] == 7


def test_the_same_take_again_reuses_its_action_unless_that_was_edited(face, csv):
    assert [api.import_take(*face, csv).action for _ in range(2)] == ["Jaw", "Jaw"] and len(bpy.data.actions) == 1
    all_curves(bpy.data.actions["Jaw"])[0].keyframe_points.insert(500, 0)
    assert api.import_take(*face, csv).action == "Jaw.001"


def test_a_second_take_keeps_nothing_of_the_first_in_the_scene_or_in_an_export(face, csv, tmp_path):
    state().target = face[0]
    ops.import_take(filepath=str(csv))
    assert value("Head", "eyeBlinkLeft", 25) == value("Head.lashes", "eyeBlinkLeft", 25) == 1
    (tmp_path / "speech.tsv").write_text(RHUBARB)
    api.import_take(*face, tmp_path / "speech.tsv")
    assert value("Head", "eyeBlinkLeft", 25) == value("Head.lashes", "eyeBlinkLeft", 25) == 0
    assert value("Head", "jawOpen", 11) > 0.4
    ops.export(format="GLTF", filepath=str(tmp_path / "head.glb"))
    file = Opened(tmp_path / "head.glb")
    names, moved = file.keys("Head"), {}
    for clip in file.json["animations"]:
        (channel,) = (one for one in clip["channels"] if file.json["nodes"][one["target"]["node"]]["name"] == "Head")
        weights = file.values(clip["samplers"][channel["sampler"]]["output"]).reshape(-1, len(names))
        moved[clip["name"]] = {name for name, column in zip(names, weights.T, strict=True) if column.any()}
    assert moved["Jaw"] == {"jawOpen", "eyeBlinkLeft"} and moved["speech"] & moved["Jaw"] == {"jawOpen"}
    assert not any(file.mesh("Head")["weights"])
    assert value("Head", "jawOpen", 11) > 0.4, "the take still plays after the export"


def test_an_fbx_with_two_takes_rests_at_zero_and_keeps_them_apart(face, csv, tmp_path):
    state().target = face[0]
    ops.import_take(filepath=str(csv))
    bpy.context.scene.frame_set(25)
    (tmp_path / "speech.tsv").write_text(RHUBARB)
    api.import_take(*face, tmp_path / "speech.tsv")
    bpy.context.scene.frame_set(11)
    ops.export(format="FBX", filepath=str(tmp_path / "head.fbx"))
    assert value("Head", "jawOpen", 11) > 0.4, "the take still plays after the export"
    channels = Objects(Tree(tmp_path / "head.fbx")).all(b"Deformer")
    assert {weight.value(0) for channel in channels for weight in channel.all(b"DeformPercent")} == {0}
    open_file(tmp_path / "head.fbx")
    keys, moved = bpy.data.objects["Head"].data.shape_keys, {}
    for take in ("Jaw", "speech"):
        keys.animation_data.action = bpy.data.actions[f"{keys.name}|{take}"]
        moved[take] = {key for key in ("jawOpen", "eyeBlinkLeft") if any(value("Head", key, n) for n in range(50))}
    assert moved == {"Jaw": {"jawOpen", "eyeBlinkLeft"}, "speech": {"jawOpen"}}


def test_a_driver_that_overrides_the_take_is_named(face, csv):
    key_blocks(face[0])["jawOpen"].driver_add("value")
    assert api.import_take(*face, csv).warnings == ["Drivers override the take on jawOpen"]


def test_a_failed_import_leaves_nothing(face, csv, monkeypatch):
    lay, keys = takes._lay, face[0].data.shape_keys
    monkeypatch.setattr(takes, "_lay", lambda owner, *rest: lay(owner, *rest) if owner == keys else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        api.import_take(*face, csv)
    assert not bpy.data.actions and not face[0].data.shape_keys.animation_data


def test_the_button_imports_from_a_neutral_frame_and_ends_the_pose(face, csv, tmp_path):
    state().target = face[0]
    target().review_index = target().key_rows.find("browInnerUp")
    ops.import_take(filepath=str(csv), use_neutral=True, neutral_frame=25)
    assert value("Head", "jawOpen", 25) == pytest.approx(0, abs=1e-4) and value(
        "Head.teeth", "jawOpen", 37
    ) == pytest.approx(0.5, abs=0.01)
    assert not state().saved_sliders and target().take_name == "Jaw"
    (tmp_path / "speech.tsv").write_text(RHUBARB)
    bpy.context.scene.frame_set(1)
    ops.import_take(filepath=str(tmp_path / "speech.tsv"), alone=True)
    assert value("Head", "jawOpen", 11) > 0.4 and raised_sliders(face[0]).keys() == {"jawOpen"}
    with pytest.raises(RuntimeError, match="No such file"):
        ops.import_take(filepath=str(tmp_path / "none.csv"))


@pytest.mark.parametrize(("kind", "suffix"), [("GLTF", "glb"), ("FBX", "fbx")])
@pytest.mark.parametrize("linked", [True, False])
def test_a_take_survives_export_as_one_clip(make_head, add_objects, csv, tmp_path, kind, suffix, linked):
    objects = add_objects(make_head(3, mesh="decimated"), "Head")
    state().target, state().link_parts = objects["head"], linked
    for row in target().key_rows:
        row.use = row.name in ("jawOpen", "eyeBlinkLeft")
    ops.transfer()
    ops.import_take(filepath=str(csv))
    ops.export(format=kind, filepath=(path := str(tmp_path / f"head.{suffix}")))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    getattr(bpy.ops.import_scene, kind.lower())(filepath=path)
    animation = bpy.data.objects["Head"].data.shape_keys.animation_data
    first, last = map(round, animation.action.frame_range)
    assert last - first == 48 and len(animation.nla_tracks) <= 1
    for name in ("Head", "Head.teeth", "Head.tongue"):
        assert value(name, "jawOpen", first + 24) == pytest.approx(0.5, abs=0.01), name
    assert value("Head", "eyeBlinkLeft", first + 24) == pytest.approx(1)


def test_a_key_can_be_posed_over_a_take(face, csv):
    state().target = face[0]
    ops.import_take(filepath=str(csv))
    bpy.context.scene.frame_set(25)
    target().review_index = target().key_rows.find("browInnerUp")

    def shown():
        return raised_sliders(face[0].evaluated_get(bpy.context.evaluated_depsgraph_get()))

    assert shown() == {"browInnerUp": 1}
    ops.end_review()
    assert shown() == {"jawOpen": 0.5, "eyeBlinkLeft": 1}


def jaw_halfway(path):
    open_file(path)
    first, last = map(round, players(key_animation(bpy.data.objects["Head.teeth"]))[-1].action.frame_range)
    return last - first, round(value("Head.teeth", "jawOpen", first + 24), 2)


@pytest.mark.parametrize(("given", "written"), [("blend", "blend"), ("blend", "glb"), ("blend", "fbx"), ("fbx", "fbx")])
def test_the_batch_adds_a_take_in_every_format(face, csv, tmp_path, given, written):
    save(tmp_path / f"head.{given}")
    output, report = tmp_path / f"out.{written}", tmp_path / "r.json"
    assert run(f"--check --target-file {tmp_path}/head.{given} --take {csv} --output {output} --report {report}") == 0
    assert outcomes(report)[0]["take"] == "Jaw" and jaw_halfway(output) == (48, 0.5)


@pytest.mark.parametrize("suffix", ["blend", "fbx"])
def test_the_batch_does_not_add_a_take_that_the_file_has(face, csv, tmp_path, suffix):
    save(tmp_path / f"0.{suffix}")
    counts = []
    for number in (1, 2):
        output = tmp_path / f"{number}.{suffix}"
        assert run(f"--check --target-file {tmp_path}/{number - 1}.{suffix} --take {csv} --output {output}") == 0
        open_file(output)
        counts.append(len(bpy.data.actions))
    assert counts[0] == counts[1] > 0


def test_a_take_keeps_time_in_an_fbx_with_the_new_ticks(face, csv, tmp_path):
    save(path := tmp_path / "head.fbx")
    tree = Tree(path)
    (header,) = tree.root.all(b"FBXHeaderExtension")
    header.children.remove(*header.all(b"FBXHeaderVersion"))
    header.add(b"FBXHeaderVersion", 1004)
    header.add(b"OtherFlags").add(b"TCDefinition", 0)
    tree.save(path)
    assert run(f"--check --target-file {path} --take {csv} --output {tmp_path}/out.fbx") == 0
    assert jaw_halfway(tmp_path / "out.fbx") == (48, 0.5)


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_the_panels_take_goes_into_the_copy_of_the_original(face, csv, tmp_path, suffix):
    save(original := tmp_path / f"head.{suffix}")
    open_file(original)
    state().target = bpy.data.objects["Head"]
    ops.import_take(filepath=str(csv))
    ops.save_back(filepath=str(original))
    assert jaw_halfway(tmp_path / f"head_rigged.{suffix}") == (48, 0.5)
