"""The review of finished rigs, and takes, in a plain Python."""

import json
from dataclasses import replace

import numpy as np
import pytest
from gltf_files import character_file, new_findings
from take_files import jaw_take, live_link

from expression_transfer.cli import command
from expression_transfer.files import TransferError, transfer_file
from expression_transfer.formats.gltf.animations import read_clips
from expression_transfer.formats.gltf.store import GltfStore


def run(line):
    return command.run(line.split())


@pytest.fixture
def folder(tmp_path, monkeypatch, make_head):
    """The working directory, with a good rig and one whose lips do not seal."""
    monkeypatch.chdir(tmp_path)
    good = make_head(None, keys=True)
    weak = replace(good, keys=good.keys | {"mouthClose": 0.3 * good.keys["mouthClose"]})
    character_file(good, list(good.keys)).save(tmp_path / "in" / "good.glb")
    character_file(weak, [name for name in good.keys if name != "cheekPuff"]).save(tmp_path / "in" / "weak.glb")
    jaw_take(tmp_path / "Jaw.csv")
    return tmp_path


def entries(folder):
    return json.loads((folder / "r.json").read_text())["targets"]


def test_check_reviews_rigs_as_they_are_and_writes_nothing(folder, capsys):
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert run("--check --target-file in --report r.json --strict") == 3
    good, weak = entries(folder)
    assert (good["needs_a_look"], good["missing"], len(good["quality"])) == ([], [], 52)
    assert (weak["needs_a_look"], weak["missing"]) == (["Mix: Chewing"], ["cheekPuff"])
    assert weak["quality"]["Mix: Chewing"]["weights"] == {"jawOpen": 0.4, "mouthClose": 0.4}
    assert "Mix: Chewing: The lips do not seal" in capsys.readouterr().out
    (folder / "r.json").unlink()
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    assert run("--check --target-file in/good.glb --strict") == 0


def test_check_takes_its_mixes_from_a_take(folder):
    (folder / "odd.csv").write_text(live_link([0, 60, 120], MouthClose=[0, 0.9, 0]))
    assert run("--check --target-file in/good.glb --take odd.csv --report r.json") == 0
    assert entries(folder)[0]["needs_a_look"] == ["Mix: Take at 1.00 s"]


def test_a_head_without_keys_fails_its_check(folder, make_head, capsys):
    character_file(make_head(1)).save(folder / "bare.glb")
    assert run("--check --target-file bare.glb") == 1 and "no ARKit keys to check" in capsys.readouterr().err


def test_a_take_goes_into_a_patched_file_beside_its_other_clips(folder, make_head):
    character_file(make_head(3, mesh="decimated")).save(folder / "bare.glb")
    assert transfer_file("bare.glb", "one.glb", keys=["jawOpen"], take="Jaw.csv")["take"] == "Jaw"
    assert run("--check --target-file one.glb --take Jaw.csv --take-neutral 1 --output two.glb --contact-sheet") == 0
    assert new_findings((folder / "bare.glb", folder / "two.glb")) == [{}] and (folder / "two.glb.png").exists()
    teeth = [mesh for mesh in GltfStore(folder / "two.glb").instances if mesh.name == "teeth"]
    jaws = {
        clip.name: np.interp([1, 2], clip.times, clip.values["jawOpen"]).round(3).tolist() for clip in read_clips(teeth)
    }
    assert jaws == {"Jaw": [0.5, 1], "Jaw.001": [0, 1]}


def test_the_same_take_twice_in_place_is_one_clip(folder):
    for _ in range(2):
        assert run("--check --target-file in/good.glb --take Jaw.csv --in-place --report r.json") == 0
        assert entries(folder)[0].get("take") == "Jaw"
        for receipt in set((folder / "in").iterdir()) - {folder / "in" / "good.glb"}:
            receipt.unlink()
    assert [clip.name for clip in read_clips(GltfStore(folder / "in" / "good.glb").instances)] == ["Jaw"]


def test_a_take_is_limited_scaled_and_given_life(folder):
    (folder / "Long.csv").write_text(live_link([0, 1200], JawOpen=0.8, EyeWideLeft=1))
    options = "--take Long.csv --take-regions mouth --take-strength 0.5 --life 2"
    assert run(f"--check --target-file in/good.glb {options} --output out.glb") == 0
    (clip,) = read_clips(GltfStore(folder / "out.glb").instances)
    assert clip.values["jawOpen"] == pytest.approx(0.4) and not clip.values["eyeWideLeft"].any()
    assert clip.values["eyeBlinkLeft"].max() == 1


def test_another_take_is_not_skipped_as_done(folder):
    def status(more=""):
        assert run(f"--check --target-file in/good.glb --take Jaw.csv --output out.glb --report r.json {more}") == 0
        return entries(folder)[0]["status"]

    assert [status(), status(), status("--take-keep-sides")] == ["done", "skipped", "done"]
    (folder / "Jaw.csv").write_text(live_link([0, 60], JawOpen=0.2))
    assert status("--take-keep-sides") == "done"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--check --keys jawOpen", "does not go with --keys"),
        ("--check --contact-sheet", "needs --output"),
        ("--check --take-neutral 0", "--take-neutral needs --take"),
        ("--check --take Jaw.csv --take-smoothing nan", "Smoothing must be"),
        ("--check --life", "--life needs --speech or --take"),
        ("--check --take Jaw.csv --take-regions nose", "among mouth, eyes, brows"),
        ("--check --take Jaw.csv --take-regions brows --take-strength 0", "must be above 0"),
        ("--check --take in/good.glb", "not UTF-8"),
        ("--check --take Jaw.csv --report Jaw.csv", "is an input"),
    ],
)
def test_wrong_options_are_refused_before_any_work(folder, capsys, options, message):
    assert run(f"--target-file in/good.glb {options}") == 2 and message in capsys.readouterr().err


def test_a_script_names_the_head(folder):
    assert transfer_file("in/weak.glb", "one.glb", head="head", keys=["cheekPuff"])["created"] == ["cheekPuff"]
    with pytest.raises(TransferError, match="Nobody"):
        transfer_file("in/weak.glb", "two.glb", head="Nobody")
