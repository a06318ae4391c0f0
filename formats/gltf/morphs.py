"""Adds morph targets to a document's meshes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from ...solver.geometry.vectors import apply, length, unit
from ...solver.model.arrays import Floats, Ints
from ...solver.model.result import Motion
from .additions import Additions
from .animations import widen_animations
from .document import Document
from .instances import Instance, drawn_primitives, listed_names, stored_target_names
from .normals import Shading
from .structure import Json, array, field
from .vrm import copy_mesh_settings, is_vrm0

# Each mesh's keys, in order, with their offsets in world space.
Morphs = Mapping[Instance, Mapping[str, Motion]]
_STILL = Motion(np.zeros(0, int), np.zeros((0, 3), np.float32))
_VECTOR_WIDTHS = {"VEC2": 2, "VEC3": 3, "VEC4": 4}


@dataclass(frozen=True)
class _Target:
    """What a morph adds to the stored positions and normals of an instance's vertices."""

    positions: Motion = _STILL
    normals: Motion = _STILL


def add_morphs(document: Document, morphs: Morphs) -> None:
    """Append the keys to each mesh's morphs, which keep their indices. A key replaces a morph of the same name."""
    morphs = {instance: keys for instance, keys in morphs.items() if keys}
    if not morphs:
        return
    targets = _stored_targets(morphs)
    taken = set()
    for instance in morphs:
        if instance.mesh_index in taken:  # Two eyeballs that share a mesh need different keys.
            give_own_mesh(instance)
        taken.add(instance.mesh_index)
    additions, widths = Additions(document), {}
    for instance in morphs:
        names = list(instance.key_names)
        before = len(names)
        names += [name for name in morphs[instance] if name not in instance.key_names]
        own_names = stored_target_names(document.json, instance.mesh)
        _write_targets(instance, additions, {names.index(name): one for name, one in targets[instance].items()}, names)
        _write_names(document, instance.mesh, own_names + names[len(own_names) :])
        if len(names) > before:
            widths[instance.mesh_index] = before, len(names)
    _widen_weights(document.json, widths)
    widen_animations(document, additions, widths)


def add_missing_normals(document: Document, instances: Sequence[Instance]) -> None:
    """Give normals to morphs that have only positions, as those of Blender's exporter do."""
    owners = {instance.mesh_index: instance for instance in instances if instance.key_names}.values()
    morphs = {one: {name: Motion.of(one.offsets(at)) for at, name in enumerate(one.key_names)} for one in owners}
    additions = Additions(document)
    for instance, targets in _stored_targets(morphs).items() if morphs else ():
        for member, primitive in enumerate(instance.primitives):
            writer = _TargetWriter(instance, additions, [member], primitive.has("NORMAL"))
            for name, entry in zip(instance.key_names, array(primitive.entry, "targets"), strict=False):
                if "NORMAL" not in entry:
                    entry |= writer.normals(targets[name])


def _stored_targets(morphs: Morphs) -> dict[Instance, dict[str, _Target]]:
    """Convert world-space keys to the offsets of positions and normals that the file stores.

    Normals are computed on all the meshes as one surface, because a seam may run between two meshes.
    """
    bounds = np.cumsum([0, *(len(instance.stored) for instance in morphs)])
    starts = dict(zip(morphs, bounds, strict=False))
    whole: dict[str, Motion] = {}
    for name in dict.fromkeys(name for keys in morphs.values() for name in keys):
        parts = [(keys[name], starts[instance]) for instance, keys in morphs.items() if name in keys]
        vertices = np.concatenate([motion.vertices + start for motion, start in parts])
        whole[name] = Motion(vertices, np.concatenate([motion.offsets for motion, _ in parts]))
    shading = Shading(
        np.concatenate([instance.positions for instance in morphs]),
        np.concatenate([unit(apply(one.inverse.transpose(0, 2, 1), one.stored_normals)) for one in morphs]),
        np.concatenate([instance.outward_triangles + start for instance, start in starts.items()]),
        np.concatenate([motion.vertices for motion in whole.values()]),
    )
    targets: dict[Instance, dict[str, _Target]] = {instance: {} for instance in morphs}
    for name, motion in whole.items():
        turning, normals = shading.turned(motion)
        for instance, start in starts.items():
            if own := morphs[instance].get(name):
                span = slice(*np.searchsorted(turning, (start, start + len(instance.stored))))
                positions = Motion(own.vertices, apply(instance.inverse[own.vertices], own.offsets))
                normal_offsets = _normal_offsets(instance, turning[span] - start, normals[span])
                targets[instance][name] = _Target(positions, normal_offsets)
    return targets


def _normal_offsets(instance: Instance, vertices: Ints, world_normals: Floats) -> Motion:
    """Return what to add to the stored normals of (n,) `vertices` so that they become the (n, 3) `world_normals`."""
    before = instance.stored_normals[vertices]
    after = unit(apply(instance.linear[vertices].transpose(0, 2, 1), world_normals))
    return Motion(vertices, after * length(before)[:, None] - before)


def give_own_mesh(instance: Instance) -> None:
    """Give the instance a copy of its mesh entry, which shares the original's accessors."""
    root, original = instance.document.json, instance.mesh_index
    root["meshes"].append(deepcopy(instance.mesh))
    root["nodes"][instance.node]["mesh"] = len(root["meshes"]) - 1
    copy_mesh_settings(root, original, instance.mesh_index)


def _write_targets(instance: Instance, additions: Additions, targets: Mapping[int, _Target], names: list[str]) -> None:
    """Write the targets by index. Primitives that share vertices share targets, as UniVRM reads only the first's."""
    entries = drawn_primitives(instance.mesh)
    sharing: dict[tuple[int, int | None], list[int]] = {}
    for number, entry in enumerate(entries):
        sharing.setdefault((entry["attributes"]["POSITION"], field(entry["attributes"], "NORMAL")), []).append(number)
    for (_, normals), members in sharing.items():
        writer = _TargetWriter(instance, additions, members, has_normals=normals is not None)
        for entry in (entries[member] for member in members):
            own = entry["targets"] = array(entry, "targets")
            for number in targets.keys() & range(len(own)):
                for attribute in own[number]:
                    if (index := field(own[number], attribute)) is not None:
                        additions.release(index)
        for number in range(len(names)):
            lacking = [entries[one] for one in members if number in targets or number >= len(entries[one]["targets"])]
            written = writer.write(targets.get(number, _Target())) if lacking else {}
            for entry in lacking:
                entry["targets"][number : number + 1] = [dict(written)]
        for member in members:
            writer.match_attributes(entries[member]["targets"])


class _TargetWriter:
    """Writes morph target accessors for `members`, the indices of primitives that share one vertex buffer."""

    def __init__(self, instance: Instance, additions: Additions, members: list[int], has_normals: bool) -> None:
        self._additions, self._has_normals = additions, has_normals
        self._count = instance.primitives[members[0]].count
        self._row_of = np.full(len(instance.stored), -1)
        for member in members:
            self._row_of[instance.starts[member] : instance.starts[member + 1]] = instance.primitives[member].used
        self._zeros_by_width: dict[int, int] = {}
        self._root = instance.document.json

    def write(self, target: _Target) -> Json:
        return {"POSITION": self._accessor(target.positions, bounded=True)} | self.normals(target)

    def normals(self, target: _Target) -> Json:
        return {"NORMAL": self._accessor(target.normals, bounded=False)} if self._has_normals else {}

    def match_attributes(self, targets: list[Json]) -> None:
        """Give all targets of a primitive the same attributes, by adding offsets of zero.

        glTF reads a missing attribute as zero, but three.js takes the base attribute for the offset.
        """
        examples = {name: index for one in targets for name in one if (index := field(one, name)) is not None}
        for name, index in examples.items():
            width = _VECTOR_WIDTHS.get(self._root["accessors"][index]["type"])
            for target in targets:
                if width and field(target, name) is None:
                    target[name] = self._zeros(width)

    def _accessor(self, motion: Motion, bounded: bool) -> int:
        rows = self._row_of[motion.vertices]
        chosen = np.flatnonzero((rows >= 0) & motion.offsets.any(axis=1))
        rows, first = np.unique(rows[chosen], return_index=True)
        if len(rows):
            return self._additions.sparse_vectors(self._count, rows, motion.offsets[chosen[first]], bounded=bounded)
        return self._zeros(3)

    def _zeros(self, width: int) -> int:
        if width not in self._zeros_by_width:
            rows, values = np.zeros(0, int), np.zeros((0, width))
            self._zeros_by_width[width] = self._additions.sparse_vectors(self._count, rows, values, bounded=True)
        return self._zeros_by_width[width]


def _write_names(document: Document, mesh: Json, names: list[str]) -> None:
    """Write `targetNames` on the mesh, and on its primitives if the file is VRM 0.x or already has them there."""
    primitives = [one for one in mesh["primitives"] if is_vrm0(document.json) or listed_names(one) is not None]
    for entry in (mesh, *primitives):
        extras = field(entry, "extras", default={})
        if not isinstance(extras, dict):
            raise document.error(f'the extras of the mesh "{mesh.get("name")}" are no object, to hold the keys\' names')
        entry["extras"] = extras | {"targetNames": names}


def _widen_weights(root: Json, widths: Mapping[int, tuple[int, int]]) -> None:
    owners = [(root["meshes"][mesh], mesh) for mesh in widths]
    owners += [(node, node["mesh"]) for node in root["nodes"] if field(node, "mesh") in widths]
    for entry, mesh in owners:
        before, after = widths[mesh]
        if weights := array(entry, "weights"):
            entry["weights"] = [*weights[:before], *[0.0] * after][:after]
