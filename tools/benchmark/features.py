"""A transfer's options, and the ways in which its keys leave Blender."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy

from expression_transfer import api
from expression_transfer.files import transfer_file
from expression_transfer.pipeline.names.platforms import platform_sets
from expression_transfer.pipeline.stores.ledger import RECORD
from expression_transfer.scene.meshes import key_blocks, keys_of
from expression_transfer.scene.transfer import forget

from ..heads import Head
from ..heads.objects import add_objects
from . import subjects
from .cost import Costs, cost_of
from .report import Row
from .subjects import operators

OWN_KEYS = ["aa", "ih", "ou", "ee", "oh", "blink", "happy", "angry", "sad", "surprised"]


def _transfer(target: Head, label: str, **options: Any) -> Costs:
    skin, *parts = add_objects(target, "Target").values()
    yield label, cost_of(api.transfer, None, skin, target_parts=parts, **options)


def _own_keys(target: Head) -> Costs:
    skin, *parts = objects = list(add_objects(target, "Target").values())
    cartoon = api.Settings(style="CARTOON")
    api.transfer(None, skin, target_parts=parts, platforms=["vrm"], keys=OWN_KEYS, settings=cartoon, link_parts=False)
    for obj in filter(key_blocks, objects):
        keys_of(obj).pop(RECORD)  # with no record, they are the artist's
    forget()
    yield "With ten keys of its own", cost_of(api.transfer, None, skin, target_parts=parts)
    if not api.transfer(None, skin, target_parts=parts).shaped_by:
        raise RuntimeError("The head's own keys shaped none")


def _delivery(target: Head) -> Costs:
    scene: Any = bpy.context.scene  # the stubs lack the extension's properties
    skin, *parts = add_objects(target, "Target", marked=False).values()
    with TemporaryDirectory() as folder:
        glb, fbx = (str(Path(folder, name)) for name in ("own.glb", "own.fbx"))
        bpy.ops.export_scene.gltf(filepath=glb)
        bpy.ops.export_scene.fbx(filepath=fbx)
        yield "`transfer_file`", cost_of(transfer_file, glb, Path(folder, "rigged.glb"))
        bpy.ops.object.select_all(action="SELECT")
        scene.view_layers[0].objects.active = skin
        operators.use_selected()
        operators.transfer()
        yield "Check a rig", cost_of(api.check, skin, parts)
        yield "Contact sheet", cost_of(api.save_contact_sheet, skin, parts, Path(folder, "sheet.png"))
        yield "Into a copy of its glTF", cost_of(operators.save_back, filepath=glb)
        yield "Into a copy of its FBX", cost_of(operators.save_back, filepath=fbx)
        for name, kind in (("glTF", "GLTF"), ("FBX", "FBX"), ("for VRChat", "VRCHAT")):
            yield f"Export {name}", cost_of(operators.export, format=kind, filepath=str(Path(folder, kind)))


def rows(case: str) -> list[Row]:
    return subjects.timed(
        subjects.target(case),
        lambda target: _transfer(target, "Built-in face"),
        lambda target: _transfer(target, "With every platform", platforms=list(platform_sets())),
        lambda target: _transfer(target, "With corrective keys", correctives=True),
        _own_keys,
        _delivery,
    )
