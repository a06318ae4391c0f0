"""Running the batch command inside this Blender."""

import json

import bpy

from expression_transfer import cli
from expression_transfer.scene.delivery.files import open_file, save_file
from expression_transfer.scene.meshes import key_blocks


def clear():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def save(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".obj":
        bpy.ops.wm.obj_export(filepath=str(path), export_materials=False)
    else:
        save_file(path)
    clear()


def run(line):
    return cli.main(line.split())


def keys_in(path, name="Target"):
    open_file(path)
    return list(key_blocks(bpy.data.objects[name]))


def outcomes(path):
    return json.loads(path.read_text("utf-8"))["targets"]
