"""Saves the keys of imported meshes into a copy of the file that they came from, and changes nothing else in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from .fbx import animations as fbx_animations
from .fbx.objects import Objects
from .fbx.shapes import Mesh
from .fbx.tree import Tree
from .gltf import animations as gltf_animations
from .gltf.document import Document, is_gltf
from .gltf.instances import Instance, read_instances
from .gltf.morphs import add_morphs
from .gltf.saving import save_document
from .gltf.vrm import bind_clips
from .matching import EditedMesh, StoredMesh, match_meshes


@dataclass(frozen=True, eq=False)
class WeightsClip:
    """An animation to add: each key's `values` at rising `times`, in seconds."""

    name: str
    times: Floats
    values: Mapping[str, Floats]


def can_patch(original: Path, copy: Path) -> bool:
    """Whether the two names are of one format. .glb, .gltf and .vrm are only containers of the same."""
    return (is_gltf(original) and is_gltf(copy)) or original.suffix.lower() == copy.suffix.lower() == ".fbx"


def save_back(meshes: Sequence[EditedMesh], original: Path, copy: Path, clips: Sequence[WeightsClip] = ()) -> list[str]:
    """Returns the names of the keys that were added or changed."""
    if not can_patch(original, copy):
        raise TransferError(
            f"Keys are saved back only into .glb, .gltf, .vrm or .fbx, in the format of {original.name}"
        )
    patch = _patch_gltf if is_gltf(original) else _patch_fbx
    return list(dict.fromkeys(patch([mesh for mesh in meshes if mesh.keys], original, copy, clips)))


def _stored(instance: Instance, edited_names: set[str]) -> StoredMesh:
    names = instance.key_names

    def own_key(name: str, number: int) -> Floats | None:
        if name in names:
            return instance.offsets(names.index(name))
        # Blender renames a key whose name is too long or used twice.
        is_renamed = number < len(names) and (names[number] not in edited_names or names[number] in names[:number])
        return instance.offsets(number) if is_renamed else None

    return StoredMesh(instance.name, instance.positions, own_key, instance.triangles, instance.stored, instance.linear)


def _patch_gltf(meshes: Sequence[EditedMesh], original: Path, copy: Path, clips: Sequence[WeightsClip]) -> list[str]:
    document, edited_names = Document(original), {name for mesh in meshes for name in mesh.keys}
    instances = {_stored(instance, edited_names): instance for instance in read_instances(document)}
    matches = match_meshes(meshes, list(instances), original.name)
    morphs = {instances[match.stored]: match.changed_keys() for match in matches}
    if morphs:
        add_morphs(document, morphs)
        bind_clips(list(morphs))
        for clip in clips:
            gltf_animations.add_weights_clip(list(morphs), clip.name, clip.times, clip.values)
    save_document(document, copy)
    return [name for keys in morphs.values() for name in keys]


def _patch_fbx(meshes: Sequence[EditedMesh], original: Path, copy: Path, clips: Sequence[WeightsClip]) -> list[str]:
    objects = Objects(Tree(original))

    def stored(mesh: Mesh) -> StoredMesh:
        return StoredMesh(mesh.name, mesh.stored, lambda name, _: mesh.offsets(name))

    in_file = {stored(mesh): mesh for mesh in (Mesh(objects, *pair) for pair in objects.geometries())}
    shapes = {
        in_file[match.stored]: match.changed_keys() for match in match_meshes(meshes, list(in_file), original.name)
    }
    changed = [mesh for mesh, keys in shapes.items() if keys]
    for number, mesh in enumerate(changed):
        if any(other.geometry is mesh.geometry for other in changed[:number]):
            mesh.separate()
        mesh.add_shapes(shapes[mesh])
    for clip in clips:
        fbx_animations.add_weights_clip(objects, list(shapes), clip.name, clip.times, clip.values)
    objects.tree.save(copy)
    return [name for keys in shapes.values() for name in keys]
