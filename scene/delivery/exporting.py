"""Exports objects to glTF and FBX, through Blender's exporters.

Those either apply all modifiers and drop shape keys, or keep the keys and drop all modifiers. So each mesh without keys
is swapped for a copy with its modifiers applied. Every change to the scene is undone after the export.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import bpy

from ...formats.atomic import Approval, atomic_files
from ...formats.fbx.paths import remove_absolute_paths
from ...formats.fbx.shapes import protect_key_names
from ...formats.gltf.morphs import add_missing_normals
from ...formats.gltf.store import GltfStore
from ...formats.references import check_side_files
from ...pipeline.report import quoted
from ...pipeline.stores.ledger import RECORD, Ledger, record_keys, record_text
from ...solver.model.errors import TransferError
from ..meshes import active_scene, key_blocks, mesh_of
from ..performances.clips import add_fbx_takes, pin_actions, share_clips
from ..performances.controls.exporting import bake_for_export
from ..performances.mixing import add_mixed_clip
from ..sealed.outline_objects import SEALED_MESH, outline_objects
from ..store import object_of, stored_meshes
from ..temporary import rest_pose, set_for_now, set_property_for_now, swap_mesh
from .fbx_textures import show_textures_to_fbx
from .file_operators import call, explaining
from .joining import join_face

# These modifiers do not change the mesh, or are exported as skinning.
_UNAPPLIED = ("ARMATURE", "PARTICLE_SYSTEM", "COLLISION")
# The keys that a transfer made, under the name of each mesh.
KeysByMesh = Mapping[str, Sequence[str]]


def objects_in_use() -> list[bpy.types.Object]:
    """Return the objects that are not in excluded collections, with their parents and armatures wherever those are."""
    for layer in active_scene().view_layers:
        layer.update()
    needed = {obj for layer in active_scene().view_layers for obj in layer.objects}
    while more := {other for obj in needed for other in (obj.parent, obj.find_armature()) if other} - needed:
        needed |= more
    return [obj for obj in active_scene().objects if obj in needed]


def export_objects(
    path: Path,
    objects: Collection[bpy.types.Object],
    approve: Approval | None = None,
    joined: Sequence[bpy.types.Object] = (),
) -> list[str]:
    """Write a .glb, .gltf or .fbx, whole or not at all. Returns notes on what the format could not take.

    `joined` are a head and its parts that are to be one mesh, as VRChat needs.
    """
    suffix = path.suffix.lower()
    if ("fbx" if suffix == ".fbx" else "gltf") not in dir(bpy.ops.export_scene):
        raise TransferError(f"Enable Blender's {'FBX' if suffix == '.fbx' else 'glTF'} add-on in the Preferences first")
    meshes = [obj for obj in objects if obj.type == "MESH"]
    outlines = {curve for obj in meshes for curves in outline_objects(obj).values() for curve in curves}
    objects = [obj for obj in objects if obj not in outlines]
    unapplied = [obj.name for obj in meshes if key_blocks(obj) and _shaping_modifiers(obj)]
    approve = approve or partial(check_side_files, path)  # A file dialog warns only of the main file.
    transferred = {mesh.name: Ledger(mesh).untouched for mesh in stored_meshes(meshes)}
    with explaining(f"Cannot write {path}"), atomic_files(path, approve) as scratch, ExitStack() as undo:
        for obj in meshes:
            for name in (SEALED_MESH, RECORD):  # Otherwise these would be among the exported custom properties.
                set_property_for_now(mesh_of(obj), name, None, undo)
            # The glTF exporter repairs each mesh in place. On a copy, that would scramble the arrays that it shares.
            if suffix != ".fbx":
                mesh_of(obj).validate()
        objects = bake_for_export(objects, undo)[0]
        played = add_mixed_clip(objects, undo)
        _apply_modifiers((obj for obj in meshes if not key_blocks(obj)), undo)
        if joined:
            objects = join_face(joined, objects, undo)
            meshes = [obj for obj in objects if obj.type == "MESH"]
        collection = bpy.data.collections.new(active_scene().name)
        undo.callback(bpy.data.collections.remove, collection)
        active_scene().collection.children.link(collection)
        scene: Any = active_scene()  # The stubs have custom properties wrong.
        for name, value in scene.items():  # Blender 5 exports the collection's properties in place of the scene's.
            if name not in scene.bl_rna.properties:
                collection[name] = value
        for obj in objects:
            collection.objects.link(obj)
        # The exporters know suffixes only in lower case, and the names of side files must be valid text.
        stem = os.fsencode(scratch.stem).decode(errors="backslashreplace").replace("\\", "_")
        plain = scratch.with_name(stem + suffix)
        if suffix == ".fbx":
            _export_fbx(plain, collection, meshes, transferred, undo)
        else:
            _export_gltf(plain, collection, meshes, transferred, played[:1], undo)
        plain.replace(scratch)
    return [f"Exported without modifiers, which would cost the shape keys: {quoted(unapplied)}"] if unapplied else []


def _shaping_modifiers(obj: bpy.types.Object) -> list[bpy.types.Modifier]:
    return [modifier for modifier in obj.modifiers if modifier.show_viewport and modifier.type not in _UNAPPLIED]


def _apply_modifiers(objects: Iterable[bpy.types.Object], undo: ExitStack) -> None:
    modified = [obj for obj in objects if _shaping_modifiers(obj)]
    if not modified:
        return
    with ExitStack() as shown, rest_pose():
        for obj in modified:
            set_for_now(obj, "hide_viewport", False, shown)  # Blender does not evaluate hidden objects.
        graph = bpy.context.evaluated_depsgraph_get()
        evaluated = [
            bpy.data.meshes.new_from_object(obj.evaluated_get(graph), preserve_all_data_layers=True, depsgraph=graph)
            for obj in modified
        ]
    for obj, mesh in zip(modified, evaluated, strict=True):
        swap_mesh(obj, mesh, undo)
        for modifier in _shaping_modifiers(obj):
            set_for_now(modifier, "show_viewport", False, undo)


def _export_fbx(
    path: Path,
    collection: bpy.types.Collection,
    meshes: Collection[bpy.types.Object],
    transferred: KeysByMesh,
    undo: ExitStack,
) -> None:
    has_animation = bool(bpy.data.actions)
    for mesh in stored_meshes(meshes):
        if mesh.is_editable and (text := record_text(mesh, transferred.get(mesh.name, ()))):
            set_property_for_now(mesh_of(object_of(mesh)), RECORD, text, undo)
    show_textures_to_fbx(meshes, undo)
    pin_actions(undo)
    add_fbx_takes(meshes, collection.objects[:], undo)
    call(
        bpy.ops.export_scene.fbx,
        path,
        collection=collection.name,
        use_mesh_modifiers=False,
        add_leaf_bones=False,
        apply_scale_options="FBX_SCALE_ALL",  # Otherwise game engines show every object at a scale of 100.
        use_custom_props=True,
        bake_anim=has_animation,
        path_mode="COPY",
        embed_textures=True,
    )
    remove_absolute_paths(path)
    protect_key_names(path)


def _export_gltf(
    path: Path,
    collection: bpy.types.Collection,
    meshes: Collection[bpy.types.Object],
    transferred: KeysByMesh,
    first_clips: Collection[str],
    undo: ExitStack,
) -> None:
    share_clips(meshes, undo)
    for obj in filter(key_blocks, meshes):
        # The exporter plays each clip to read the sliders. With Shape Key Lock on, no frame has to mix the keys.
        set_for_now(obj, "show_only_shape_key", True, undo)
    call(
        bpy.ops.export_scene.gltf,
        path,
        collection=collection.name,
        use_active_scene=True,
        export_format="GLB" if path.suffix == ".glb" else "GLTF_SEPARATE",
        export_texture_dir=f"{path.stem}_textures",  # Different models often have textures of the same name.
        export_morph_normal=False,  # The exporter's morph normals put rounding noise on every still vertex.
        export_merge_animation="NLA_TRACK",
        export_all_influences=True,
        export_attributes=True,
        export_extras=True,
        export_cameras=True,
        export_lights=True,
    )
    store = GltfStore(path)
    for name, mesh in store.shown.items():  # The exporter has split and renumbered the vertices.
        record_keys(mesh, [key for key in transferred.get(name, ()) if mesh.key_state(key)])
    # Viewers start with the first animation.
    store.document.json.get("animations", []).sort(key=lambda clip: clip.get("name") not in first_clips)
    add_missing_normals(store.document, store.instances)
    store.write_file(path, ())
