"""The batch command as a scheduler sees it: a process with an exit status, which may be killed or run beside others."""

import json
import os
import shlex
import signal
import subprocess
import time

import pytest
from doc_examples import shell_commands

from tools import blender, debian
from tools.workspace import ROOT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")

MAKE_INPUTS = f"""
import sys
sys.path += [{str(ROOT)!r}, {str(ROOT / "tests")!r}]
from pathlib import Path
import tools, bpy, scene_helpers
from expression_transfer import api
from expression_transfer.scene.delivery.files import save_file
source, target = scene_helpers.add_pair()
save_file(Path("scene.blend").absolute())
api.save_marks([target], "crowd.json")
bpy.data.objects.remove(source)
save_file(Path("head.glb").absolute())
"""


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """A folder with inputs, and an environment whose `blender` has the checkout enabled."""
    folder = tmp_path_factory.mktemp("studio")
    with blender.checkout_enabled() as environment:
        program = folder / "bin" / "blender"
        program.parent.mkdir()
        program.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, blender.find()[0]))} "$@"\n')
        program.chmod(0o755)
        options = {"cwd": folder, "env": environment | {"PATH": f"{program.parent}:{environment['PATH']}"}}
        subprocess.run([program, *blender.RUN_PYTHON, MAKE_INPUTS], check=True, timeout=120, **options)
        (folder / "crowd").mkdir()
        for name in ("ann", "bo b", "cy", "dee"):
            (folder / "crowd" / f"{name}.glb").write_bytes((folder / "head.glb").read_bytes())
        yield options


def shell(line, studio):
    return subprocess.run(line, shell=True, capture_output=True, errors="replace", timeout=300, **studio)


def statuses(path):
    return [target["status"] for target in json.loads(path.read_bytes())["targets"]]


@pytest.mark.parametrize(
    "entry",
    [
        "-c expression_transfer",
        "--python {} --",
        "--python-exit-code 9 --python {} --",
        "--factory-startup --python {} --",
    ],
)
def test_every_entry_is_the_same_command_with_the_same_exit_status(studio, entry):
    command = f"blender -b scene.blend {entry.format(shlex.quote(str(ROOT / 'batch.py')))}"
    output = studio["cwd"] / "out.blend"
    output.unlink(missing_ok=True)
    failed = shell(f"{command} --source Source --target Nobody --output out.blend", studio)
    assert failed.returncode == 1 and '"Nobody"' in failed.stderr and "Traceback" not in failed.stderr
    assert not output.exists()
    done = shell(f"{command} --source Source --target Target --output out.blend", studio)
    assert done.returncode == 0 and 'Transferred 6 keys to "Target"' in done.stdout and output.exists()


def test_help_and_wrong_options(studio):
    shown = shell("blender -b -c expression_transfer --help", studio)
    assert shown.returncode == 0 and "--target-file" in shown.stdout and "exit status" in shown.stdout
    assert shell("blender -b -c expression_transfer --nonsense", studio).returncode == 2


def test_a_killed_batch_resumes_where_it_stopped(studio):
    out = studio["cwd"] / "resumed"
    line = "blender -b -c expression_transfer --target-file crowd --marks crowd.json --keys 'eye*' --output resumed"
    line += " --report resumed.json"
    with subprocess.Popen(line, shell=True, start_new_session=True, stdout=subprocess.DEVNULL, **studio) as process:
        while process.poll() is None and not list(out.glob(".*/bo b.glb.json")):
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)
    first = (out / "ann.glb").stat().st_mtime_ns
    assert shell(line, studio).returncode == 0
    found = statuses(studio["cwd"] / "resumed.json")
    assert (found[0], found[-1]) == ("skipped", "done") and (out / "ann.glb").stat().st_mtime_ns == first
    outputs = [path for path in out.iterdir() if path.is_file()]
    assert len(outputs) == 4 and len({path.read_bytes() for path in outputs}) == 1 and not list(out.glob("*.partial*"))


def test_the_documented_gnu_parallel_command(studio):
    debian.require({"parallel": "parallel"})
    (line,) = [line for line in shell_commands("reference/command.md") if "parallel " in line]
    result = shell(line.replace("--jobs 8", "--jobs 2"), studio)
    assert result.returncode == 0, result.stderr
    assert len(list(studio["cwd"].glob("rigged/*.glb"))) == 4
    assert [statuses(path) for path in studio["cwd"].glob("reports/*.json")] == [["done"]] * 4


def test_the_scene_that_blender_opened_is_exported(studio):
    line = "blender -b scene.blend -c expression_transfer --source Source --target Target --output opened"
    for suffix in (".glb", ".fbx"):
        done = shell(line + suffix, studio)
        assert done.returncode == 0 and b"jawOpen" in (studio["cwd"] / f"opened{suffix}").read_bytes(), done.stderr


def test_two_jobs_on_the_same_files_do_each_once(studio):
    line = "blender -b -c expression_transfer --target-file crowd --marks crowd.json --keys 'eye*' --output twice"
    shell(f"{line} --report one.json & {line} --report two.json; wait", studio)
    pairs = zip(statuses(studio["cwd"] / "one.json"), statuses(studio["cwd"] / "two.json"), strict=True)
    assert [sorted(pair) for pair in pairs] == [["done", "skipped"]] * 4


def test_a_file_name_that_is_not_utf_8_is_printed(studio):
    (studio["cwd"] / "latin").mkdir()
    (studio["cwd"] / "latin" / os.fsdecode(b"t\xeate.glb")).write_text("no mesh")
    failed = shell("blender -b -c expression_transfer --target-file latin --output latin_out", studio)
    assert failed.returncode == 1 and "Cannot read" in failed.stderr and "1 target: 1 failed" in failed.stdout
