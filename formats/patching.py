"""Saves the keys of imported meshes into a copy of the file that they came from, and changes nothing else in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..pipeline.performances.clips import WeightsClip
from ..pipeline.stores.ledger import RECORD, record_keys
from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from .atomic import Approval
from .fbx.animations import add_weights_clip, follow_takes
from .fbx.objects import Objects
from .fbx.shapes import FbxMesh
from .fbx.tree import Tree
from .gltf.instances import Instance
from .gltf.store import GltfStore
from .kinds import can_patch, is_gltf
from .matching import EditedMesh, FileMesh, match_meshes


def save_back(
    meshes: Sequence[EditedMesh],
    original: Path,
    copy: Path,
    clips: Sequence[WeightsClip] = (),
    approve: Approval | None = None,
) -> list[str]:
    """Write `copy` as `original` plus the meshes' keys. Return the names of the keys that were added or changed."""
    if not can_patch(original, copy):
        raise TransferError(
            f"Keys are saved back only into .glb, .gltf, .vrm or .fbx, in the format of {original.name}"
        )
    patch = _patch_gltf if is_gltf(original) else _patch_fbx
    return list(dict.fromkeys(patch([mesh for mesh in meshes if mesh.keys], original, copy, clips, approve)))


def _stored(instance: Instance, edited_names: set[str]) -> FileMesh:
    names = instance.key_names

    def own_key(name: str, number: int) -> Floats | None:
        if name in names:
            return instance.offsets(names.index(name))
        # Blender renames a key whose name is too long.
        is_renamed = number < len(names) and names[number] not in edited_names
        return instance.offsets(number) if is_renamed else None

    return FileMesh(instance.name, instance.positions, own_key, instance.triangles, instance.stored, instance.linear)


def _patch_gltf(
    meshes: Sequence[EditedMesh], original: Path, copy: Path, clips: Sequence[WeightsClip], approve: Approval | None
) -> list[str]:
    store, edited_names = GltfStore(original), {name for mesh in meshes for name in mesh.keys}
    in_file = {_stored(mesh.instance, edited_names): mesh for mesh in store.shown.values()}
    matches = {in_file[match.stored]: match for match in match_meshes(meshes, list(in_file), original.name)}
    changed = {mesh: match.changed_keys() for mesh, match in matches.items()}
    for mesh, keys in changed.items():
        mesh.write_in_world(keys)
        record_keys(mesh, [name for name in matches[mesh].edited.ledger.untouched if name in keys])
    if any(clip.turns for clip in clips):  # They are in the head's own space, as its keys were.
        linear = next(iter(matches.values())).linear.mean(axis=0)
        clips = [
            replace(clip, turns={bone: linear @ turns @ np.linalg.inv(linear) for bone, turns in clip.turns.items()})
            for clip in clips
        ]
    store.write_file(copy, list(changed), [(list(changed), clip) for clip in clips], approve)
    return [name for keys in changed.values() for name in keys]


def _patch_fbx(
    meshes: Sequence[EditedMesh], original: Path, copy: Path, clips: Sequence[WeightsClip], approve: Approval | None
) -> list[str]:
    objects = Objects(Tree(original))

    def stored(mesh: FbxMesh) -> FileMesh:
        return FileMesh(mesh.name, mesh.stored, lambda name, _: mesh.offsets(name))

    in_file = {stored(mesh): mesh for mesh in (FbxMesh(objects, *pair) for pair in objects.geometries())}
    matches = {in_file[match.stored]: match for match in match_meshes(meshes, list(in_file), original.name)}
    shapes = {mesh: match.changed_keys() for mesh, match in matches.items()}
    changed = [mesh for mesh, keys in shapes.items() if keys]
    added = [(mesh, key) for mesh in changed for key in shapes[mesh] if not mesh.channel(key)]
    for number, mesh in enumerate(changed):
        if any(other.geometry is mesh.geometry for other in changed[:number]):
            mesh.separate()
        mesh.add_shapes(shapes[mesh])
        if (ledger := matches[mesh].edited.ledger).entries:
            mesh.set_text(RECORD, ledger.text(for_file=True))
    by_name, followers = {match.edited.name: mesh for mesh, match in matches.items()}, {}
    for mesh, key in added:
        head = by_name.get(matches[mesh].edited.follows.get(key, ""))
        if head and (leader := head.channel(key)) and (channel := mesh.channel(key)):
            followers[channel] = leader
    follow_takes(objects, followers)
    for clip in clips:
        add_weights_clip(objects, list(shapes), clip)
    objects.tree.save(copy, approve)
    return [name for keys in shapes.values() for name in keys]
