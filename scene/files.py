"""Whole scenes from and to files, through Blender's own importers and exporters."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import bpy

from ..formats.atomic import atomic_file, atomic_files
from ..pipeline.mark_names import MAX_NAME_BYTES
from ..pipeline.report import listed
from ..solver.model.errors import TransferError
from .meshes import add_key, mesh_of, rest_positions, write_key

WRITABLE = (".blend", ".glb", ".gltf", ".fbx")
READABLE = (*WRITABLE, ".obj")
REST_NAMES = ("neutral", "basis", "base", "rest")


def _call(operator: Any, path: Path, **options: object) -> None:
    """Run an operator on a file, with those of the options that this Blender has."""
    known = operator.get_rna_type().properties
    silenced = logging.root.manager.disable
    logging.disable(max(silenced, logging.INFO))  # the glTF add-on logs each mesh, which buries a batch's progress
    try:
        status = operator(filepath=str(path), **{name: options[name] for name in options if name in known})
    finally:
        logging.disable(silenced)
    if status != {"FINISHED"}:
        raise RuntimeError("Blender gave up on it")


@contextmanager
def _explaining(what: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, OSError) as error:
        # An add-on's exception arrives as its whole traceback, which ends with the cause and a location.
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
        raise TransferError(f"{what}: {lines[-1].removeprefix('Error: ') if lines else error!r}") from error


def _empty_scene() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The folder's files of these kinds by name, without hidden ones such as macOS's `._*`."""
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")


def check_readable(path: Path) -> None:
    if not path.is_file():
        raise TransferError(f"There is no file {path}")
    if path.suffix.lower() not in READABLE:
        raise TransferError(f"{path} is not of a kind that can be read: {', '.join(READABLE)}")


def geometry_files(path: Path) -> list[Path]:
    """The file, and the buffers that a .gltf keeps beside it."""
    if path.suffix.lower() != ".gltf":
        return [path]
    try:
        uris = [buffer["uri"] for buffer in json.loads(path.read_bytes())["buffers"]]
        return [path, *(path.parent / unquote(uri) for uri in uris if not uri.startswith("data:"))]
    except (ValueError, LookupError, TypeError, AttributeError):
        return [path]  # the importer will say what is wrong with it


def open_file(path: Path) -> None:
    """Replace the open scene with the file's."""
    check_readable(path)
    suffix = path.suffix.lower()
    with _explaining(f"Cannot read {path}"):
        if suffix == ".blend":
            _call(bpy.ops.wm.open_mainfile, path, load_ui=False)
            return
        _empty_scene()
        if suffix == ".obj":
            _call(bpy.ops.wm.obj_import, path)
        elif suffix == ".fbx":
            _import_fbx(path)
        else:
            _call(bpy.ops.import_scene.gltf, path, disable_bone_shape=True)


def _import_fbx(path: Path) -> None:
    _call(bpy.ops.import_scene.fbx, path, anim_offset=0)
    # Importer and exporter each put the object's name before a clip's, so it would grow with every round trip.
    for action in bpy.data.actions[:]:
        owner, bar, clip = action.name.partition("|")
        if bar and owner in bpy.data.objects:
            action.name = clip.removeprefix(owner + bar)


def save_file(path: Path) -> None:
    """Write the open scene in the format that the name ends in, whole or not at all."""
    suffix = path.suffix.lower()
    with _explaining(f"Cannot write {path}"), (atomic_file if suffix == ".blend" else atomic_files)(path) as scratch:
        if suffix == ".blend":
            _call(bpy.ops.wm.save_as_mainfile, scratch, copy=True, relative_remap=True)
        elif suffix == ".fbx":
            _export_fbx(scratch)
        else:
            _export_gltf(scratch)


def _export_fbx(path: Path) -> None:
    _call(
        bpy.ops.export_scene.fbx,
        path,
        use_mesh_modifiers=False,  # applying them drops the shape keys
        add_leaf_bones=False,
        use_custom_props=True,
        bake_anim=bool(bpy.data.actions),
        path_mode="COPY",
        embed_textures=True,
    )


def _export_gltf(path: Path) -> None:
    _call(
        bpy.ops.export_scene.gltf,
        path,
        export_format="GLB" if path.suffix.lower() == ".glb" else "GLTF_SEPARATE",
        export_texture_dir=f"{path.stem}_textures",  # a crowd's textures tend to share their names
        export_all_influences=True,
        export_attributes=True,
        export_extras=True,
        export_cameras=True,
        export_lights=True,
    )
    # The exporter puts the suffix in lower case.
    path.with_suffix(path.suffix.lower()).replace(path)


def _import_one_mesh(path: Path) -> bpy.types.Object:
    before = set(bpy.data.objects)
    with _explaining(f"Cannot read {path}"):
        _call(bpy.ops.wm.obj_import, path, use_split_objects=False, use_split_groups=False)
    meshes = [obj for obj in set(bpy.data.objects) - before if obj.type == "MESH"]
    if len(meshes) != 1:
        raise TransferError(f"{path} holds no mesh")
    return meshes[0]


def _rest_file(files: list[Path], name: str | None) -> Path:
    if name:
        searches = [[file for file in files if name in (file.stem, file.name)]]
    else:
        searches = [
            [file for file in files if file.stem.lower() in REST_NAMES],
            [file for file in files if REST_NAMES[0] in file.stem.lower()],
        ]
    for found in searches:
        if len(found) == 1:
            return found[0]
    raise TransferError(
        f"Cannot tell which file in {files[0].parent} is the face at rest. "
        f"Call it neutral.obj, or name one of these with --source: {listed([file.stem for file in files])}"
    )


def open_expression_folder(folder: Path, rest_name: str | None = None) -> bpy.types.Object:
    """Replace the open scene with one object that has a key for each OBJ file of the folder."""
    files = files_in(folder, (".obj",))
    if not files:
        raise TransferError(f"There are no OBJ files in {folder}")
    rest = _rest_file(files, rest_name)
    _empty_scene()
    head = _import_one_mesh(rest)
    add_key(head, rest.stem)
    for file in (file for file in files if file != rest):
        posed = _import_one_mesh(file)
        positions = rest_positions(posed)
        bpy.data.meshes.remove(mesh_of(posed))
        if len(positions) != len(mesh_of(head).vertices):
            raise TransferError(
                f"{file} has {len(positions):,} vertices and {rest.name} has {len(mesh_of(head).vertices):,}. "
                "Every expression must be the same mesh"
            )
        block = add_key(head, file.stem)
        if block.name != file.stem:
            raise TransferError(f"The name of {file} is used twice, or longer than a key's {MAX_NAME_BYTES} bytes")
        write_key(block, positions)
    return head
