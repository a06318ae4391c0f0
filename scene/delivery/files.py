"""Opens and saves whole scenes, through Blender's own importers and exporters."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any

import bpy

from ...formats.atomic import Approval, atomic_file
from ...formats.gltf.unpacking import unpacked
from ...formats.kinds import check_readable, files_in
from ...pipeline.names.mark_names import MAX_NAME_BYTES
from ...pipeline.report import listed
from ...solver.model.errors import TransferError
from ..meshes import add_key, mesh_of, rest_positions, write_key
from .exporting import export_objects, objects_in_use
from .file_operators import call, explaining

REST_NAMES = ("neutral", "basis", "base", "rest")


def _empty_scene() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def external_files() -> list[Path]:
    """Return the textures, libraries and other files that the open scene reads."""
    paths: Any = bpy.utils.blend_paths(absolute=True)
    return [Path(os.path.normpath(path)) for path in paths]


def missing_textures() -> list[str]:
    """Return the file names of used images that are neither packed nor on disk."""
    images = (image for image in bpy.data.images if image.source == "FILE" and image.users > image.use_fake_user)
    paths = (Path(bpy.path.abspath(i.filepath, library=i.library)) for i in images if i.filepath and not i.packed_file)
    return sorted({path.name for path in paths if not path.is_file()})


def open_file(path: Path) -> None:
    """Replace the open scene with the file's."""
    check_readable(path)
    suffix = path.suffix.lower()
    with explaining(f"Cannot read {path}"):
        if suffix == ".blend":
            call(bpy.ops.wm.open_mainfile, path, needs_window=False, load_ui=False)
            return
        _empty_scene()
        if suffix == ".obj":
            call(bpy.ops.wm.obj_import, path)
        elif suffix == ".fbx":
            _import_fbx(path)
        else:
            with unpacked(path) as plain:
                # Compressors fold their quantisation into the bind matrices, which misleads the importer's guess.
                call(bpy.ops.import_scene.gltf, plain, disable_bone_shape=True, guess_original_bind_pose=plain == path)


def _import_fbx(path: Path) -> None:
    call(bpy.ops.import_scene.fbx, path, anim_offset=0)
    # Importer and exporter each put the object's name before a clip's, so it would grow with every round trip.
    for action in bpy.data.actions[:]:
        owner, bar, clip = action.name.partition("|")
        if bar and owner in bpy.data.objects:
            action.name = clip.removeprefix(owner + bar)


def save_file(path: Path, approve: Approval | None = None) -> list[str]:
    """Save the open scene atomically, in the format of the path's suffix. Return notes on what was left out."""
    if path.suffix.lower() != ".blend":
        return export_objects(path, objects_in_use(), approve)
    with explaining(f"Cannot write {path}"), atomic_file(path, approve) as scratch:
        scratch.touch()  # If the file cannot be created, this gives a better reason than Blender does.
        scratch.unlink()
        try:
            call(bpy.ops.wm.save_as_mainfile, scratch, copy=True, relative_remap=True)
        except RuntimeError as error:  # After a failed write, Blender reports the errno of some later call.
            free = shutil.disk_usage(path.parent).free / 1e6
            raise TransferError(f"Cannot write {path}. No space left? The disk has {free:,.1f} MB free") from error
    return []


def _import_one_mesh(path: Path) -> bpy.types.Object:
    before = set(bpy.data.objects)
    with explaining(f"Cannot read {path}"):
        call(bpy.ops.wm.obj_import, path, use_split_objects=False, use_split_groups=False)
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
