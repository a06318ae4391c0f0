"""What a batch must not write over, and files as they really arrive."""

import os
import shutil
from pathlib import Path

import bpy
import pytest
from batch_helpers import clear, keys_in, outcomes, run, save
from scene_helpers import add_pair, target_head

from expression_transfer.cli import faces, running
from expression_transfer.cli import target as cli_target
from expression_transfer.scene.delivery import exporting, files
from expression_transfer.solver.model import limits
from tools.heads.objects import add_object, add_objects

pytestmark = pytest.mark.usefixtures("folder")
QUICK = "--marks marks.json --keys jawOpen"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "/." not in str(path)}


def add_texture(path):
    """Paint the target with an image that is kept in this file."""
    image = bpy.data.images.new("skin", 4, 4)
    image.filepath_raw, image.file_format = str(path), "PNG"
    image.save()
    image.source = "FILE"
    material = bpy.data.materials.new("Skin")
    material.use_nodes = True
    texture = material.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image = image
    material.node_tree.links.new(texture.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
    bpy.data.objects["Target"].data.materials.append(material)
    bpy.data.objects["Target"].data.uv_layers.new()


@pytest.mark.parametrize("force", ["", "--force"])
def test_a_buffer_that_the_input_reads_is_not_replaced(folder, head_file, capsys, force):
    head_file("head.gltf")
    (folder / "head.gltf").rename(folder / "first.gltf")
    before = contents(folder)
    assert run(f"--target-file first.gltf {QUICK} --output head.gltf {force}") == 0
    assert before.items() <= contents(folder).items()
    (folder / "head.gltf").rename(folder / "second.gltf")
    before = contents(folder)
    clear()
    add_pair()
    assert run(f"--source-file second.gltf --target Target --output head.gltf {force}") == 1
    assert ".bin is an input, read by" in capsys.readouterr().err and contents(folder) == before
    assert run(f"--target-file first.gltf {QUICK} --output out.glb --report head.bin") == 2


def test_the_buffer_of_a_file_that_takes_no_part_is_not_replaced(folder, head_file):
    head_file("head.blend")
    (folder / "out.bin").write_text("somebody's")
    assert run("--target-file head.blend --keys jawOpen --output out.gltf") == 1
    assert (folder / "out.bin").read_text() == "somebody's" and not (folder / "out.gltf").exists()


def test_a_gltf_replaces_its_own_buffer(folder, head_file):
    head_file("head.gltf")
    for keys in ("jawOpen", "jawLeft"):
        assert run(f"--target-file head.gltf --marks marks.json --keys {keys} --output out.gltf") == 0
        assert keys_in(folder / "out.gltf") == [keys]
    assert run(f"--target-file head.gltf {QUICK} --in-place") == 0 and keys_in(folder / "head.gltf") == ["jawOpen"]


def test_a_contact_sheet_does_not_replace_a_texture(folder, capsys):
    add_object(target_head(), "Target")
    add_texture(folder / "out.glb.png")
    save(folder / "head.blend")
    assert run("--target-file head.blend --keys jawOpen --output out.glb --contact-sheet") == 1
    assert "out.glb.png is an input" in capsys.readouterr().err


@pytest.mark.parametrize("faces_from", ["--target-file head.blend", "--source Source"])
def test_a_named_output_replaces_only_what_a_batch_made(folder, head_file, capsys, faces_from):
    head_file("head.blend")

    def status(options=""):
        clear()
        add_pair()
        return run(f"{faces_from} --output out.blend --keys jawOpen {options}")

    (folder / "out.blend").write_text("a week's work")
    assert status() == 1 and "no batch made it" in capsys.readouterr().err
    assert (folder / "out.blend").read_text() == "a week's work"
    assert [status("--force"), status(), status("browInnerUp")] == [0, 0, 0]
    assert sorted(keys_in(folder / "out.blend")) == ["browInnerUp", "jawOpen"]


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("moment", ["transfer_to", "finish"])
def test_a_redo_that_is_killed_still_knows_later_edits(folder, head_file, monkeypatch, moment, is_edited):
    def killed(*_):
        raise KeyboardInterrupt

    head_file("head.blend")
    line, output = "--target-file head.blend --output out/ --keys", folder / "out/head.blend"
    assert run(f"{line} jawOpen") == 0
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(running.Receipt if moment == "finish" else cli_target, moment, killed)
        run(f"{line} jawLeft")
    if is_edited:
        shutil.copy(folder / "head.blend", output)
    assert run(f"{line} jawLeft") == is_edited
    assert keys_in(output) == ([] if is_edited else ["jawLeft"])


@pytest.mark.parametrize("name", ["head.gltf", "head.blend"])
def test_a_changed_texture_is_redone_and_a_missing_one_is_a_warning(folder, name):
    add_object(target_head(), "Target")
    add_texture(folder / "skin.png")
    save(folder / name)
    texture = folder / ("head_textures/skin.png" if name == "head.gltf" else "skin.png")

    def result():
        status = run(f"--target-file {name} --keys browInnerUp --format glb --output out/ --strict --report r.json")
        return status, outcomes(folder / "r.json")[0]["status"]

    assert [result(), result()] == [(0, "done"), (0, "skipped")]
    texture.write_bytes(texture.read_bytes() + b"\0")
    assert result() == (0, "done")
    texture.unlink()
    assert result() == (3, "done") and "skin.png" in outcomes(folder / "r.json")[0]["warnings"][0]


@pytest.mark.parametrize("name", ["UP.GLB", "UP.GLTF", "UP.FBX", "UP.BLEND"])
def test_an_output_named_in_capitals(folder, head_file, name):
    head_file("head.blend")
    assert run(f"--target-file head.blend --keys jawOpen --output {name}") == 0
    assert [path.name for path in folder.glob("UP*") if path.suffix != ".bin"] == [name]
    assert keys_in(folder / name) == ["jawOpen"]


def test_a_folder_may_be_named_like_a_file(folder, head_file):
    head_file("head.blend")
    assert run("--target-file head.blend --keys jawOpen --output rigs.fbx/") == 0
    assert keys_in(folder / "rigs.fbx/head.blend") == ["jawOpen"]


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".gltf", ".fbx"])
def test_a_file_name_that_is_not_utf_8(folder, head_file, suffix):
    head_file(f"in/head{suffix}")
    name = os.fsdecode(b"t\xeate") + suffix
    (folder / f"in/head{suffix}").rename(folder / "in" / name)
    assert [run(f"--target-file in {QUICK} --output out --report r.json") for _ in range(2)] == [0, 0]
    assert keys_in(folder / "out" / name) == ["jawOpen"] and outcomes(folder / "r.json")[0]["status"] == "skipped"


@pytest.mark.parametrize(
    ("content", "message"), [("", "is empty"), ("version https://git-lfs.github.com/spec/v1\nsize 9\n", "Git LFS")]
)
def test_a_file_that_holds_no_model_is_called_what_it_is(folder, capsys, content, message):
    (folder / "head.fbx").write_text(content)
    assert run("--target-file head.fbx --output out/") == 1 and message in capsys.readouterr().err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # the exporters leave the file open
@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".blend"])
def test_a_full_disk_is_called_so(folder, head_file, monkeypatch, capsys, suffix):
    head_file("head.blend")

    def onto_a_full_disk(call):
        def patched(operator, path, **options):
            if "partial" in str(path):
                path.with_name(path.name + "@" * (suffix == ".blend")).symlink_to("/dev/full")
            call(operator, path, **options)

        return patched

    for module in (exporting, files):
        monkeypatch.setattr(module, "call", onto_a_full_disk(module.call))
    assert run(f"--target-file head.blend --keys jawOpen --output out{suffix}") == 1
    assert "No space left" in capsys.readouterr().err and not list(folder.glob("*out*"))


def test_the_note_names_the_mesh_that_the_marks_were_found_on(folder, make_head):
    add_objects(make_head(5), "Target", marked=False)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=150, y_subdivisions=150, size=0.2, location=(0, 0, -0.5))
    assert run("--keys jawOpen --output out.blend --report r.json") == 0
    (note,) = [note for note in outcomes(folder / "r.json")[0]["notes"] if note.startswith("Detected")]
    assert note.endswith('on "Target"')


def test_too_many_keys_are_refused_before_the_search_for_a_head(monkeypatch, capsys):
    add_objects(target_head(), "Target", marked=False)
    monkeypatch.setattr(limits, "MAX_KEY_VERTICES", 10 * len(target_head().vertices))
    monkeypatch.setattr(faces, "detect_heads", lambda *_: pytest.fail("searched"))
    assert run("--output out.blend") == 1 and "the limit at that size" in capsys.readouterr().err
