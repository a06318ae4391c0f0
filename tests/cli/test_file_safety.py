"""The command harms no file, and passes no result that it has not seen."""

import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from gltf_files import Opened, character_file, packed_copy
from PIL import Image

from expression_transfer.cli import command, target
from expression_transfer.cli.host import Host
from expression_transfer.files import TransferError, transfer_file
from expression_transfer.formats import atomic
from tools.workspace import ROOT

RIG = "--target-file a.glb --keys jawOpen"


def run(line):
    return command.run(line.split())


@pytest.fixture
def head(make_head):
    return make_head(3, mesh="decimated")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, head):
    """The working directory, with a.glb."""
    monkeypatch.chdir(tmp_path)
    character_file(head).save(tmp_path / "a.glb")
    return tmp_path


def before_the_transfer(monkeypatch, action):
    transfer_to = target.transfer_to
    monkeypatch.setattr(target, "transfer_to", lambda *arguments: (action(), transfer_to(*arguments))[1])


@pytest.mark.parametrize("name", ["a.glb", "b.gltf"])
def test_in_place_keeps_a_save_made_during_the_run(folder, head, monkeypatch, capsys, name):
    character_file(head).save(folder / name)
    saved = next(folder.glob("*.bin"), folder / name)
    content = saved.read_bytes()[:-4] + b"mine"
    before_the_transfer(monkeypatch, lambda: saved.write_bytes(content))
    assert run(f"--target-file {name} --keys jawOpen --in-place --force") == 1
    assert "changed during the run" in capsys.readouterr().err
    assert saved.read_bytes() == content and Opened(folder / name).keys("head") == []


def test_in_place_refuses_a_read_only_file_and_keeps_the_mode_of_another(folder, capsys):
    path = folder / "a.glb"
    path.chmod(0o444)
    assert run(f"{RIG} --in-place") == 1 and "read-only" in capsys.readouterr().err
    assert Opened(path).keys("head") == []
    path.chmod(0o600)
    os.utime(path, (0, 0))
    assert run(f"{RIG} --in-place") == 0 and Opened(path).keys("head") == ["jawOpen"]
    assert path.stat().st_mode & 0o777 == 0o600 and path.stat().st_mtime > 0


def test_the_new_buffer_of_a_private_gltf_is_private(folder, head):
    character_file(head).save(folder / "b.gltf").chmod(0o600)
    assert run("--target-file b.gltf --keys jawOpen --in-place") == 0
    assert (folder / "b.keys.bin").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["b.glb", "b.gltf"])
def test_in_place_writes_through_a_link(folder, head, name):
    real = character_file(head).save(folder / "library" / name)
    (folder / name).symlink_to(real)
    assert run(f"--target-file {name} --keys jawOpen --in-place") == 0
    assert (folder / name).is_symlink() and Opened(real).morph("head", "jawOpen").any()


@pytest.mark.parametrize(
    ("option", "name"),
    [("--report x.json", "x.json"), ("--save-marks x.json", "x.json"), ("--contact-sheet", "o.glb.png")],
)
def test_a_side_output_replaces_only_its_own_kind(folder, capsys, option, name):
    line, path = f"{RIG} --output o.glb {option}", folder / name
    if name.endswith(".png"):
        Image.new("RGB", (480, 270), "red").save(path)
    else:
        path.write_text('{"version": 1, "to do": ["paint the hair"]}')
    mine = path.read_bytes()
    assert run(line) in (1, 2) and f"{name} is there already" in capsys.readouterr().err
    assert path.read_bytes() == mine and not (folder / "o.glb").exists()
    assert run(f"{line} --force") == 0 and path.read_bytes() != mine
    assert run(f"{line} --strength jawOpen=0.5") == 0
    path.write_bytes(b"")
    assert run(line) == 0 and path.stat().st_size


def test_a_sheet_without_a_signature_as_earlier_releases_wrote_it_is_replaced(folder):
    assert run(f"{RIG} --in-place --contact-sheet") == 0
    Image.fromarray(np.asarray(Image.open("a.glb.png"))).save("a.glb.png")
    unsigned = (folder / "a.glb.png").read_bytes()
    assert run("--target-file a.glb --keys jawLeft --in-place --contact-sheet") == 0
    assert (folder / "a.glb.png").read_bytes() != unsigned


def test_a_receipt_has_no_absolute_path_and_an_earlier_one_that_has_still_opens(folder):
    transfer_file("a.glb", "o.glb", keys="jawOpen", contact_sheet=True)
    receipt = folder / ".expression_transfer" / "o.glb.json"
    assert str(folder) not in receipt.read_text()
    earlier = json.loads(receipt.read_text())
    del earlier["side_files"]
    earlier["outcome"]["contact_sheet"] = "/elsewhere/o.glb.png"
    for text in (receipt.read_text(), json.dumps(earlier)):
        receipt.write_text(text)
        entry = transfer_file("a.glb", "o.glb", keys="jawOpen", contact_sheet=True)
        assert (entry["status"], entry["contact_sheet"]) == ("skipped", str(folder / "o.glb.png"))


@pytest.mark.parametrize(("output", "cut"), [("o.glb", "o.glb"), ("o.gltf", "o.keys.bin")])
def test_strict_does_not_pass_a_truncated_output(folder, capsys, output, cut):
    line = f"--target-file a.glb --keys browInnerUp --output {output} --strict"
    assert [run(line), run(line)] == [0, 0]
    os.truncate(cut, os.path.getsize(cut) // 2)
    assert run(line) == 3 and f"left unchecked: {cut}" in capsys.readouterr().out


def test_a_strict_check_does_not_pass_a_head_that_lacks_keys(folder, make_head, capsys):
    character_file(make_head(None, keys=True), ["browInnerUp"]).save(folder / "one.glb")
    assert run("--check --target-file one.glb --strict") == 3 and "lacks: " in capsys.readouterr().out


def test_control_codes_in_names_are_printed_as_escapes(folder, head, capsys):
    name = "顔\n\x1b[2J"
    file = character_file(head)
    next(node for node in file.json["nodes"] if node["name"] == "head")["name"] = name
    file.save(folder / f"{name}.glb")
    for more in ([], ["--target", "nobody", "--force"], ["--marks", name]):
        command.run(["--target-file", f"{name}.glb", "--keys", "jawOpen", "--output", "o.glb", *more])
        printed = "".join(capsys.readouterr())
        assert "顔\\n\\x1b[2J" in printed and "\x1b" not in printed and "顔\n" not in printed


def test_running_out_of_memory_is_a_message(folder, monkeypatch, capsys):
    before_the_transfer(monkeypatch, lambda: np.empty(2**60, np.uint8))
    assert run(f"{RIG} --output o.glb") == 1
    printed = capsys.readouterr().err
    assert "Ran out of memory" in printed and "Traceback" not in printed
    with pytest.raises(TransferError, match="Ran out of memory"):
        transfer_file("a.glb", "o.glb")


def test_a_draco_file_without_dracopy_is_refused_with_the_way_out(folder, monkeypatch):
    packed = packed_copy(folder / "a.glb", "draco")
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    with pytest.raises(TransferError, match="Export the file without Draco"):
        transfer_file(packed, "o.glb")


def test_pip_takes_the_meshopt_that_the_extension_bundles():
    wheels = tomllib.loads((ROOT / "blender_manifest.toml").read_text())["wheels"]
    (version,) = {wheel.split("-")[1] for wheel in wheels if "meshopt" in wheel}
    assert f"meshopt=={version}" in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]


def test_a_file_that_windows_has_open_is_waited_for(folder, monkeypatch):
    in_use, rename, refusals = PermissionError(13, "Access is denied"), Path.replace, [1, 1]
    in_use.winerror = 5

    def as_on_windows(scratch, path):
        if refusals and refusals.pop():
            raise in_use
        return rename(scratch, path)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    atomic.write_text(folder / "x", "first")
    refusals.append(1)
    monkeypatch.setattr(atomic, "_IN_USE_WAIT_SECONDS", 0)
    with pytest.raises(TransferError, match="Close the program that has it open"):
        atomic.write_text(folder / "x", "second")
    assert (folder / "x").read_text() == "first" and not list(folder.glob(".*"))


def test_workers_stop_after_a_killed_batch_also_where_its_process_id_stays(folder):
    (folder / "in").mkdir()
    for number in range(8):
        shutil.copy("a.glb", f"in/{number}.glb")
    (folder / "sitecustomize.py").write_text("import os\nos.getppid = lambda: 7  # as on Windows\n")
    line = [*Host().command(), "--target-file", "in", "--keys", "jawOpen", "--output", "out/", "--jobs", "2"]
    environment = os.environ | {"PYTHONPATH": str(folder), "TMPDIR": str(folder)}
    with subprocess.Popen(line, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as batch:
        while batch.poll() is None and not list(folder.glob("*/0.taken")):
            time.sleep(0.005)
        batch.kill()
        batch.stderr.read()  # the workers share this pipe, so it ends when they do
    assert 1 <= len(list(folder.glob("out/*.glb"))) <= 4
