"""The command and the Python call in a plain Python."""

import json
import os
import pty
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from gltf_files import Opened, assert_only_morphs_added, character_file, new_findings, packed_copy, tube
from PIL import Image

from expression_transfer.cli import command
from expression_transfer.cli.host import Host
from expression_transfer.files import TransferError, transfer_file
from expression_transfer.formats.fbx.objects import Objects
from expression_transfer.formats.fbx.shapes import FbxMesh
from expression_transfer.formats.fbx.tree import Tree
from expression_transfer.formats.gltf.store import GltfStore

FEW = ["eyeBlinkLeft", "eyeBlinkRight", "jawOpen"]
KEYS = "--keys " + " ".join(FEW)


def run(line):
    return command.run(line.split())


def targets(path="r.json"):
    with open(path, encoding="utf-8") as file:
        return json.load(file)["targets"]


@pytest.fixture
def head(make_head):
    return make_head(3, mesh="decimated")


@pytest.fixture
def folder(tmp_path, monkeypatch, head):
    """The working directory, with in/a.glb."""
    monkeypatch.chdir(tmp_path)
    character_file(head).save(tmp_path / "in" / "a.glb")
    return tmp_path


def test_plain_and_packed_files_are_rigged_with_a_report_sheets_and_receipts(folder, head):
    for packer in ("meshopt", "draco"):
        packed_copy(folder / "in" / "a.glb", packer)
    character_file(head).save(folder / "in" / "b.gltf")
    line = f"--target-file in {KEYS} --output out/ --report r.json --contact-sheet"
    assert run(line) == 0
    pairs = [(path, folder / "out" / path.name) for path in (folder / "in").glob("*.gl*")]
    for original, output in pairs:
        assert_only_morphs_added(original, output)
        skin = next(one for one in GltfStore(output).instances if one.key_names == FEW)
        assert skin.offsets(2)[:, 2].min() < -0.015 and skin.offsets(0)[:, 2].min() < -0.005
    assert new_findings(*pairs) == [{}] * 4
    assert all(entry["quality"]["eyeBlinkLeft"]["eye_showing"] < 1 for entry in targets())
    assert np.asarray(Image.open(folder / "out" / "a.glb.png")).std() > 30
    (folder / "out" / "b.keys.bin").unlink()
    assert run(line) == 0
    assert [entry["status"] for entry in targets()] == ["skipped"] * 3 + ["done"]


def test_blender_writes_the_same_file_and_shares_its_marks(folder, run_blender):
    shutil.copy(folder / "in" / "a.glb", folder / "in" / "b.glb")
    assert run("--target-file in/a.glb --save-marks marks.json") == 0
    assert run(f"--target-file in/a.glb {KEYS} --output here.glb") == 0
    for line in (
        "--target-file in --jobs 2 --output there/",
        "--target-file in/a.glb --marks marks.json --output a.blend --report r.json",
    ):
        done = run_blender("-b", "-c", "expression_transfer", *f"{line} {KEYS}".split())
        assert done.returncode == 0, done.stdout + done.stderr
    assert targets()[0]["detected"] == {}
    for key in FEW:
        here, there = (Opened(folder / name).morph("head", key) for name in ("here.glb", "there/b.glb"))
        assert here.any() and there == pytest.approx(here, abs=2e-6)


def test_a_source_file_gives_its_keys_and_its_animation(folder, built_in):
    source = character_file(replace(built_in, keys={"jawOpen": built_in.keys["jawOpen"]}), ["jawOpen"])
    source.clip("talk", [18], [(0,), (1,), (0.25,)])
    source.save(folder / "source.glb")
    assert run("--source-file source.glb --target-file in/a.glb --animation --strength jawOpen=0.5 --output b.glb") == 0
    output = Opened(folder / "b.glb")
    (clip,) = output.json["animations"]
    assert clip["name"] == "talk" and len(clip["channels"]) > 2
    assert all(output.values(sampler["output"]).ravel().tolist() == [0, 1, 0.25] for sampler in clip["samplers"])
    assert -0.025 < output.morph("head", "jawOpen")[:, 1].min() < -0.008


def test_own_keys_stay_under_any_spelling_until_overwriting_is_asked_for(folder, head):
    own = replace(head, keys={"JawOpen": head.vertices / 10 * (head.objects == "head")[:, None]})
    original = character_file(own, ["JawOpen"]).save(folder / "own.glb")
    entry = transfer_file(original, "kept.glb", keys=FEW)
    assert entry["created"] == FEW[:2] and [kept["key"] for kept in entry["kept"]] == ["JawOpen"]
    assert Opened(folder / "kept.glb").keys("teeth") == []
    assert_only_morphs_added(original, folder / "kept.glb")
    assert transfer_file(original, "new.glb", keys=FEW, overwrite_keys=True)["refreshed"] == ["JawOpen"]
    assert Opened(folder / "new.glb").keys("teeth") == ["JawOpen"]


def test_in_place_keeps_all_of_a_vrm(folder, head):
    file = character_file(head)
    file.make_vrm(0)
    original, path = file.save(folder / "original.vrm"), file.save(folder / "a.vrm")
    assert run(f"--target-file a.vrm {KEYS} --in-place") == 0
    assert_only_morphs_added(original, path)
    assert len(Opened(path).json["extensions"]["VRM"]["blendShapeMaster"]["blendShapeGroups"]) == 52 + 3


def test_jobs_give_the_same_files_and_a_bad_one_fails_alone(folder, capsys):
    for name in "bc":
        shutil.copy(folder / "in" / "a.glb", folder / "in" / f"{name}.glb")
    (folder / "in" / "0.glb").write_bytes((folder / "in" / "a.glb").read_bytes()[:9000])
    (folder / "in" / "z.fbx").write_text("FBX")
    assert run(f"--target-file in {KEYS} --jobs 2 --output out/ --report r.json") == 1
    assert [entry["status"] for entry in targets()] == ["failed", "done", "done", "done", "failed"]
    assert "cut short" in targets()[0]["error"] and "needs Blender" in targets()[4]["error"]
    assert "[5/5]" in capsys.readouterr().out
    assert sorted(path.name for path in (folder / "out").glob("*.*b*")) == ["a.glb", "b.glb", "c.glb"]
    assert (folder / "out" / "a.glb").read_bytes() == (folder / "out" / "c.glb").read_bytes()


@pytest.mark.parametrize(("crash", "failures"), [("os._exit(9)", 3), ("sys.addaudithook(on_open)", 1)])
def test_a_worker_that_crashes_fails_only_its_file(folder, monkeypatch, crash, failures):
    for name in "bc":
        shutil.copy(folder / "in" / "a.glb", folder / "in" / f"{name}.glb")
    start = Host().command()
    hook = "import os, sys\non_open = lambda event, at: event == 'open' and 'in/a.glb' in str(at) and os._exit(9)\n"
    start[3] = f"{hook}{crash}\n{start[3]}"
    monkeypatch.setattr(Host, "command", lambda _: start)
    assert run(f"--target-file in {KEYS} --jobs 2 --output out/ --report r.json") == 1
    errors = [entry["error"] for entry in targets() if entry["status"] == "failed"]
    assert len(errors) == failures and ("crashed" if failures == 1 else "could not start") in errors[0]


def test_a_terminal_shows_progress_and_help_loads_no_numpy(folder):
    ours, theirs = pty.openpty()
    done = subprocess.run(
        [*Host().command(), *f"--target-file in {KEYS} --output out/".split()], stderr=theirs, capture_output=False
    )
    assert done.returncode == 0 and b"[####" in os.read(ours, 4096)
    imports = subprocess.run([sys.executable, "-X", "importtime", *Host().command()[1:], "--help"], capture_output=True)
    assert b"expression-transfer --target-file" in imports.stdout and b"numpy" not in imports.stderr


def test_a_process_that_only_hands_out_files_or_finds_them_done_loads_no_scipy(folder):
    shutil.copy("in/a.glb", "in/b.glb")
    for jobs, told in (("2", b"2 done"), ("1", b"2 skipped")):
        options = f"--target-file in {KEYS} --output out/ --jobs {jobs}".split()
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *Host().command()[1:], *options], capture_output=True
        )
        assert told in done.stdout and b"numpy" in done.stderr and b"scipy" not in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--output out.glb", "Name the files"),
        ("--target-file in/a.glb --output out.fbx", "out.fbx needs Blender"),
        ("--target-file in/a.glb --source-file face.blend --output out.glb", "face.blend needs Blender"),
        ("--target-file in/a.glb --source-file in/a.glb --output out.glb", "has no shape keys"),
        ("--target-file in --jobs 0 --output out/", "from 1 to"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_work(folder, capsys, line, message):
    assert run(line) == 2 and message in capsys.readouterr().err
    assert os.listdir(folder) == ["in"]


def test_the_python_call_takes_the_options_and_raises(folder):
    entry = transfer_file(
        "in/a.glb", folder / "b.glb", keys="viseme_aa", platform=["oculus"], lips=False, target_parts=[]
    )
    assert (entry["status"], entry["keys"], entry["target_parts"]) == ("done", ["viseme_aa"], [])
    (folder / "mine.glb").write_text("mine")
    for output, options, message in (
        ("mine.glb", {}, "no batch made it"),
        ("c.glb", {"lid_gap": "x"}, "lid-gap"),
        ("c.vrm", {"keys": FEW}, "not a VRM"),
    ):
        with pytest.raises(TransferError, match=message):
            transfer_file("in/a.glb", output, **options)
    assert (folder / "mine.glb").read_text() == "mine" and not list(folder.glob("c.*"))


def test_a_vrm_whose_bones_turn_its_eyes_gets_gaze_keys_that_leave_them(folder, head):
    file = character_file(head)
    eyes = next(node for node in file.json["nodes"] if node["name"] == "eyes")
    file.bones["leftEye"] = file.node(file.bones["head"], name="Eye")
    eyes["skin"] = file.add("skins", {"joints": [file.bones["leftEye"]] * 5})
    file.json["nodes"][-1]["translation"] = [0, -1.25, 0]
    file.make_vrm(1)
    file.json["extensions"]["VRMC_vrm"]["lookAt"] = {"type": "bone"}
    file.save(folder / "a.vrm")
    for gaze, expected in ((None, []), ("keys", ["eyeLookUpLeft"])):
        transfer_file("a.vrm", "b.vrm", keys="eyeLookUpLeft", gaze=gaze)
        assert Opened(folder / "b.vrm").keys("eyes") == expected


def test_keys_fit_a_face_that_its_own_morphs_shape(folder, head):
    wide = replace(head, keys={"wide": head.vertices * (0.3, 0, 0)})
    file = character_file(wide, ["wide"])
    for mesh in file.json["meshes"]:
        mesh["weights"] = [1.0]
    file.save(folder / "morphed.glb")
    character_file(replace(head, vertices=head.vertices * (1.3, 1, 1))).save(folder / "wide.glb")
    for name in ("morphed", "wide", "in/a"):
        transfer_file(f"{name}.glb", f"{name}_out.glb", keys="mouthSmileLeft")
    morphed, same, narrow = (
        Opened(folder / f"{name}_out.glb").morph("head", "mouthSmileLeft") for name in ("morphed", "wide", "in/a")
    )
    assert np.abs(morphed - same).max() < 0.2 * np.abs(morphed - narrow).max()


def test_blender_converts_packed_files(folder, head, run_blender):
    packed = [packed_copy(folder / "in" / "a.glb", packer) for packer in ("meshopt", "quantised_draco")]
    done = run_blender(
        "-b", "-c", "expression_transfer", "--target-file", *packed, *f"{KEYS} --format fbx --output out/".split()
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for path in packed:
        objects = Objects(Tree(folder / "out" / path.with_suffix(".fbx").name))
        skin = max((FbxMesh(objects, *pair) for pair in objects.geometries()), key=lambda mesh: len(mesh.stored))
        assert np.ptp(skin.stored[:, 2]) == pytest.approx(np.ptp(head.only_object("head").vertices[:, 2]), rel=0.01)
        assert skin.offsets("jawOpen")[:, 2].min() < -0.015


def test_the_head_is_found_beside_a_larger_mesh(folder, head):
    file, (positions, triangles) = character_file(head), tube(200, 100)
    file.node(name="zcollar", mesh=file.mesh(positions + (0, 0.98, 0), triangles, joints=(3, 2, 1.0)), skin=0)
    assert transfer_file(file.save(folder / "b.glb"), "c.glb", keys=FEW)["target"] == "head"
