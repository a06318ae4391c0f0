"""The examples in the docs on batches and scripts."""

import shlex

import bpy
import pytest
from doc_examples import code_blocks, shell_commands
from scene_helpers import source_head, target_head

from expression_transfer import api, cli
from expression_transfer.formats.mark_files import read_mark_file
from expression_transfer.scene.delivery.files import open_file, save_file
from expression_transfer.scene.meshes import key_blocks


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_batch_examples_in_order(folder, add_object):
    source = add_object(source_head(), "Source")
    source.location.x = 1
    save_file(folder / "face.blend")
    add_object(target_head(), "Target")
    save_file(folder / "scene.blend")
    bpy.data.objects.remove(source)
    save_file(folder / "marked.blend")
    api.save_marks([bpy.data.objects["Target"]], "crowd.json")
    for name in ("head.glb", "crowd/bo.glb"):
        save_file(folder / name)
    lines = shell_commands("reference/command.md")
    commands = [shlex.split(line) for line in lines if line.startswith("blender -b")]
    assert len(commands) > 3
    for words in commands:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        if words[2].endswith(".blend"):
            open_file(folder / words[2])
        status = 3 if "--check" in words else 0  # The source has only a few of the keys that --strict wants.
        assert cli.main(words[words.index("--" if "--" in words else "expression_transfer") + 1 :]) == status, words
    open_file(folder / "rigged" / "bo.glb")
    assert "jawOpen" in key_blocks(bpy.data.objects["Target"])


def test_the_mark_file_example(folder):
    (folder / "marks.json").write_text(code_blocks("reference/formats.md", "json")[0])
    assert len(read_mark_file(folder / "marks.json")[0].marks["lip_pair_1"][0]) == 2


def test_the_python_examples_in_order(folder, add_objects, make_head):
    objects = add_objects(make_head(7), "Head")
    objects["teeth"].name, objects["eyes"].name = "Teeth", "Eyes"
    source, target = source_head(), target_head()
    names = {"source_vertices": source.vertices, "source_triangles": source.triangles, "source_marks": source.marks}
    names |= {"target_vertices": target.vertices, "target_triangles": target.triangles, "target_marks": target.marks}
    names["source_keys"] = source.keys
    save_file(folder / "avatar.glb")
    for block in code_blocks("reference/python.md", "python"):
        exec(block, names)
    assert "vrc.v_aa" in key_blocks(objects["teeth"]) and (folder / "expressions.png").is_file()
    assert names["jaw"].shape == target.vertices.shape and names["jaw"].any()
    assert "viseme_aa" in names["entry"]["keys"] and (folder / "rigged.glb").is_file()
