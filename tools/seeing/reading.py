"""Runs inside Blender, and writes each character of a labelled folder as arrays in the world's space."""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from expression_transfer.pipeline.stores.evidence import with_vertex_colours
from expression_transfer.pipeline.stores.placement import is_flattened, transformed
from expression_transfer.scene.meshes import mesh_of
from expression_transfer.scene.placement import rest_matrices
from expression_transfer.scene.sealed.opening import read_sealed


def _load(path: Path) -> None:
    """Open the file as Blender's own importers do, since the labels are in that space."""
    suffix = path.suffix.lower()
    if suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False)
        return
    bpy.ops.wm.read_homefile(use_empty=True)
    if suffix == ".fbx":
        bpy.ops.import_scene.fbx(filepath=str(path), use_anim=False)
    elif suffix == ".obj":
        bpy.ops.wm.obj_import(filepath=str(path))
    else:
        with tempfile.TemporaryDirectory() as folder:
            readable = shutil.copy(path, Path(folder, "avatar.glb")) if suffix == ".vrm" else path
            bpy.ops.import_scene.gltf(filepath=str(readable), loglevel=40)


def _save_scene(path: Path) -> None:
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    meshes = [obj for obj in bpy.data.objects if obj.type == "MESH" and obj.visible_get()]
    meshes = [obj for obj, matrix in zip(meshes, rest_matrices(meshes), strict=True) if not is_flattened(matrix)]
    meshes = sorted((obj for obj in meshes if mesh_of(obj).polygons), key=lambda obj: -len(mesh_of(obj).vertices))
    face = with_vertex_colours(loaded := read_sealed(meshes[0], meshes[1:]))
    evidence = face.evidence
    images = {f"image_{number}": each.image for number, each in enumerate(evidence.materials)}
    arrays: dict[str, Any] = {
        "vertices": transformed(face.vertices, loaded.pieces[0].face_to_world),
        "triangles": face.triangles,
        "object_of": evidence.object_of,
        "material_of": evidence.material_of,
        "uvs": evidence.uvs,
        "tints": evidence.tints,
        **images,
    }
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


def main(characters: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, label in json.loads((characters / "labels.json").read_text(encoding="utf-8")).items():
        _load(characters / label["file"])
        _save_scene(folder / f"{name}.npz")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
