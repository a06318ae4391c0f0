"""What users install: the zips, and the command and the solver through pip."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import numpy as np
import pytest
from gltf_files import assert_only_morphs_added, character_file

from tools import blender, build, wheels
from tools.workspace import EXTENSION_MODULE, ROOT, SetupError

TRANSFER_IN_BLENDER = f"""
import os, sys, bpy, numpy as np, scipy, {EXTENSION_MODULE} as extension
settings = lambda: (dict(os.environ), sys.getdlopenflags())
before = settings()
print("loaded from", extension.__file__, "and", scipy.__file__)
head = np.load("head.npz")
mesh = bpy.data.meshes.new("Head")
mesh.from_pydata(head["vertices"].tolist(), [], head["triangles"].tolist())
obj = bpy.data.objects.new("Head", mesh)
bpy.context.scene.collection.objects.link(obj)
for mark in set(head.files) - {{"vertices", "triangles"}}:
    obj.vertex_groups.new(name="expr_" + mark).add(head[mark].tolist(), 1, "REPLACE")
assert bpy.ops.expression_transfer.transfer(source="", target="Head") == {{"FINISHED"}}
assert settings() == before
keys = {{key.name: np.array([p.co for p in key.data]) - head["vertices"] for key in mesh.shape_keys.key_blocks[1:]}}
np.savez("keys.npz", **keys)
"""
TRANSFER_IN_PYTHON = """
import importlib, pkgutil, numpy as np
import expression_transfer.solver as solver
print("loaded from", solver.__file__)
for module in pkgutil.walk_packages(solver.__path__, "expression_transfer.solver."):
    importlib.import_module(module.name)
head = dict(np.load("head.npz"))
vertices, triangles = head.pop("vertices"), head.pop("triangles")
source = solver.Face(vertices, triangles, head, dict(np.load("source_keys.npz")))
result = solver.transfer(source, solver.Face(2 * vertices, triangles, head))
np.savez("keys.npz", **{name: motion.dense(len(vertices)) for name, motion in result.keys.items()})
"""


def run(command, folder, environment=None):
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def save_head(head, folder):
    np.savez(folder / "head.npz", vertices=head.vertices, triangles=head.triangles, **head.marks)


@pytest.fixture(scope="module")
def zips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build.build(folder)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("platform", wheels.PLATFORM_WORDS)
def test_each_zip_has_its_own_wheels_and_no_development_files(zips, platform):
    with zipfile.ZipFile(build.zip_of(platform, zips)) as archive:
        names = archive.namelist()
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
    assert manifest["id"] == "expression_transfer" and manifest["platforms"] == [platform] and manifest["copyright"]
    bundled = [name for name in names if name.endswith(".whl")]
    has_draco = platform != "windows-x64"
    assert any("dracopy" in name for name in bundled) == has_draco
    for package in ("scipy", "pillow", "meshopt", "pocketsphinx", "cffi", *["dracopy"] * has_draco):
        pythons = sorted(name.split("-")[2] for name in bundled if package in name)
        assert pythons in (["cp311", "cp313"], ["cp311", "cp312"]), "the stable ABI of 3.12 serves 3.13 too"
    assert all(wheels.runs_on(name, platform) for name in bundled)
    assert all(any(package in name for name in bundled) for package in ("num2words", "soundfile", "typing_extensions"))
    assert build.zip_of(platform, zips).stat().st_size < 200e6, "extensions.blender.org takes no more"
    presets = {"presets/built_in_face.npz", "presets/sample_head.npz", "presets/CREDITS.md"}
    presets |= {"presets/dinov2_small.npz", "presets/dinov2_small.license", "solver/seeing/readout.npz"}
    assert {"LICENSE", "batch.py", "api.py", *presets} <= set(names)
    assert not [name for name in names if name.startswith(("tests", "tools", ".")) or "__pycache__" in name]


def test_the_zip_transfers_the_built_in_face_in_a_clean_profile(zips, tmp_path, make_head):
    head = make_head(1, mesh="decimated")
    save_head(head, tmp_path)
    command, environment = blender.find()[0], blender.environment_of(tmp_path / "profile")
    (tmp_path / "profile").mkdir()
    install = ["extension", "install-file", "--repo", "user_default", "--enable"]
    run([*command, "--command", *install, build.zip_of(wheels.host_platform(), zips)], tmp_path, environment)
    output = run(
        [*command, "-b", "--python-exit-code", "1", "--python-expr", TRANSFER_IN_BLENDER], tmp_path, environment
    )
    assert output.count(str(tmp_path / "profile")) == 2
    keys = np.load(tmp_path / "keys.npz")
    assert len(keys.files) == 52
    assert keys["jawOpen"][head.marks["lip_lower"], 2].min() < -0.01
    shutil.rmtree(tmp_path / "profile")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The package as pip installs it from what Git holds."""
    folder = tmp_path_factory.mktemp("pip")
    shutil.copytree(
        ROOT,
        folder / "clone",
        ignore=shutil.ignore_patterns(".*", "*_face.npz", "*_head.npz", "dinov2*.npz", "wheels", "dist", "out"),
    )
    run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder / "site", folder / "clone"], folder)
    return folder / "site"


def test_pip_installs_the_command_with_the_built_in_face(site, tmp_path, make_head):
    file = character_file(make_head(3, mesh="decimated"))
    file.make_vrm(1)
    original = file.save(tmp_path / "a.vrm")
    command = [sys.executable, site / "bin" / "expression-transfer", "--target-file", "a.vrm", "--output", "b.vrm"]
    assert "Transferred 52 keys" in run(command, tmp_path, {**os.environ, "PYTHONPATH": str(site)})
    assert_only_morphs_added(original, tmp_path / "b.vrm")
    assert not [path for path in site.rglob("*.py") if "\nimport bpy" in path.read_text("utf-8")]


def test_pip_installs_a_solver_that_works_without_blender(site, tmp_path, built_in):
    save_head(built_in, tmp_path)
    np.savez(tmp_path / "source_keys.npz", jawOpen=built_in.keys["jawOpen"])
    script = f"import sys; sys.path.insert(0, {str(site)!r})" + TRANSFER_IN_PYTHON
    assert str(site) in run([sys.executable, "-I", "-c", script], tmp_path)
    lip = built_in.marks["lip_lower"]
    assert np.load(tmp_path / "keys.npz")["jawOpen"][lip] == pytest.approx(2 * built_in.keys["jawOpen"][lip], abs=0.004)


def test_a_changed_wheel_is_refused(tmp_path):
    wheel = tmp_path / wheels.HEAD_DATA
    wheel.write_bytes(b"something else")
    with pytest.raises(SetupError, match="not the pinned"):
        wheels.check_hash(wheel)
