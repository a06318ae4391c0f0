"""Saves the keys of imported meshes into a copy of the file that they came from, and changes nothing else in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..pipeline.performances.clips import WeightsClip
from ..pipeline.stores.ledger import RECORD, record_keys
from ..solver.geometry.vectors import apply
from ..solver.model.arrays import Floats, Ints
from ..solver.model.errors import TransferError
from .atomic import Approval
from .cut_records import recorded_cut
from .fbx.animations import add_weights_clip, follow_takes
from .fbx.objects import Objects
from .fbx.shapes import FbxMesh
from .fbx.tree import Tree
from .gltf.instances import Instance
from .gltf.opening import write_cut
from .gltf.store import GltfStore
from .kinds import can_patch, is_gltf
from .matching import EditedMesh, FileMesh, Match, match_meshes

Mesh = TypeVar("Mesh")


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


def _stored(instance: Instance, edited_names: set[str], origins: Ints | None = None) -> FileMesh:
    names = instance.key_names

    def own_key(name: str, number: int) -> Floats | None:
        if name in names:
            return instance.offsets(names.index(name))
        # Blender renames a key whose name is too long.
        is_renamed = number < len(names) and names[number] not in edited_names
        return instance.offsets(number) if is_renamed else None

    return FileMesh(
        instance.name, instance.positions, own_key, instance.triangles, instance.stored, instance.linear, origins
    )


def _cut_open(store: GltfStore, sealed: EditedMesh, cut: bytes) -> tuple[str, Ints]:
    """Make the recorded cut in the file's head. Return that head's name, and the edited vertex for each of its own."""
    file_name = store.document.path.name
    (match,) = match_meshes([sealed], [_stored(one, set()) for one in store.instances], file_name)
    head, opened = store.shown[match.stored.name].instance, recorded_cut(cut)
    if not np.array_equal(sealed.triangles, head.outward_triangles):
        raise TransferError(
            f'"{sealed.name}" was cut open with merged vertices or a negative scale, so the cut does not fit '
            f"{file_name}. Use Export, or the command with --open-face"
        )
    linear = (opened.vertex_map @ match.linear.reshape(-1, 9)).reshape(-1, 3, 3)
    face = replace(opened.face, vertices=opened.vertex_map @ head.positions + apply(linear, opened.face.vertices))
    return head.name, write_cut(store, head, replace(opened, face=face), head.positions)


def _followers(matches: Mapping[Mesh, Match], keys: Iterable[tuple[Mesh, str]]) -> Iterator[tuple[Mesh, str, Mesh]]:
    """Yield those of the meshes' `keys` that a head's slider drives in Blender, each with that head."""
    by_name = {match.edited.name: mesh for mesh, match in matches.items()}
    for mesh, key in keys:
        if head := by_name.get(matches[mesh].edited.follows.get(key, "")):
            yield mesh, key, head


def _patch_gltf(
    meshes: Sequence[EditedMesh], original: Path, copy: Path, clips: Sequence[WeightsClip], approve: Approval | None
) -> list[str]:
    store, edited_names = GltfStore(original), {name for mesh in meshes for name in mesh.keys}
    origins = dict(_cut_open(store, mesh.sealed, mesh.cut) for mesh in meshes if mesh.sealed)
    in_file = {_stored(mesh.instance, edited_names, origins.get(name)): mesh for name, mesh in store.shown.items()}
    matches = {in_file[match.stored]: match for match in match_meshes(meshes, list(in_file), original.name)}
    changed = {mesh: match.changed_keys() for mesh, match in matches.items()}
    added = [(mesh, key) for mesh, keys in changed.items() for key in keys if not mesh.key_state(key)]
    for mesh, key, head in _followers(matches, added):
        mesh.follow(head, [key], ExitStack())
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
    followers = {}
    for mesh, key, head in _followers(matches, added):
        if (leader := head.channel(key)) and (channel := mesh.channel(key)):
            followers[channel] = leader
    follow_takes(objects, followers)
    for clip in clips:
        add_weights_clip(objects, list(shapes), clip)
    objects.tree.save(copy, approve)
    return [name for keys in shapes.values() for name in keys]
