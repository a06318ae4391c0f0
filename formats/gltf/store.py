"""A glTF or VRM file as the pipeline's store. What is written to its meshes reaches the file in `write_file`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from ...pipeline.names.own_keys import Bind
from ...pipeline.performances.clips import WeightsClip
from ...pipeline.stores.ledger import RECORD
from ...pipeline.stores.materials import srgb
from ...pipeline.stores.placement import MIRROR
from ...pipeline.stores.store import Appearance, KeyState, Marks, SliderRange, Store, StoredMesh
from ...solver.model.arrays import Floats, Ints
from ...solver.model.evidence import Bone
from ...solver.model.result import Motion
from ..atomic import Approval
from . import vrm
from .animations import add_weights_clip, animation_names, clip_name, followed_clips, play_in, read_clips
from .document import Document
from .instances import Instance, read_instances
from .materials import Materials, read_uvs
from .morphs import add_morphs
from .saving import save_document
from .structure import field

# A mesh that is further from the origin than this many times its size would lose detail in 32 bits.
_FAR = 20
_LARGEST_WEIGHT = 10.0  # Blender's sliders end here too.


class GltfMesh(StoredMesh):
    """An instance as a stored mesh. Its space is the world's, but recentred if it is far away, and never mirrored.

    glTF has no place for marks, so they last only as long as this object.
    """

    def __init__(self, store: GltfStore, instance: Instance) -> None:
        self.store, self.instance, self.name = store, instance, instance.name
        self.vertex_count, self.triangle_count = len(instance.stored), len(instance.triangles)
        self.record: str | None = None
        self.follows: tuple[Instance, Collection[str]] | None = None
        self._materials = store.materials
        self._marks: Marks = {}
        self._written: dict[str, Motion] = {}
        self._flip = (np.diag(MIRROR)[:3] if instance.is_mirrored else np.ones(3)).astype(np.float32)

    @cached_property
    def matrix(self) -> Floats:
        positions, matrix = self.instance.positions, np.diag([*self._flip, 1.0])
        middle = positions.mean(axis=0)
        # It is shifted only along the axes on which it is far away, so that a symmetric face stays exactly symmetric.
        matrix[:3, 3] = middle * (np.abs(middle) > _FAR * np.ptp(positions, axis=0).max())
        return matrix

    @cached_property
    def rest(self) -> Floats:
        return np.asarray((self.instance.positions - self.matrix[:3, 3]) * self._flip, np.float32)

    @property
    def triangles(self) -> Ints:
        return self.instance.triangles

    def edges(self) -> Ints:
        ends = np.sort(self.triangles[:, (0, 1, 1, 2, 2, 0)].reshape(-1, 2), axis=1)
        return np.stack(np.divmod(np.unique(ends @ np.array([self.vertex_count, 1])), self.vertex_count), axis=1)

    def material_slots(self) -> Ints:
        slots: dict[int | None, int] = {}
        slot_of = [slots.setdefault(field(one.entry, "material"), len(slots)) for one in self.instance.primitives]
        return np.asarray(np.array(slot_of)[self.instance.primitive_of])

    @cached_property
    def appearance(self) -> Appearance:
        primitives = self.instance.primitives
        materials = [self._materials.of(one) for one in primitives]
        return Appearance(materials, self.instance.primitive_of, self._at_corners(list(map(read_uvs, primitives)), 0))

    def corner_colours(self) -> Floats | None:
        linear = [one.floats("COLOR_0", 3, 4) if one.has("COLOR_0") else None for one in self.instance.primitives]
        return self._at_corners([None if one is None else srgb(one[:, :3].clip(0, 1)) for one in linear], 1)

    def _at_corners(self, values: Sequence[Floats | None], default: float) -> Floats | None:
        """Spread each primitive's (k, w) values over the (m, 3, w) triangle corners. Return None if none has any."""
        if (width := next((one.shape[1] for one in values if one is not None), None)) is None:
            return None
        filled = [
            np.full((len(primitive.used), width), default, np.float32) if own is None else own
            for primitive, own in zip(self.instance.primitives, values, strict=True)
        ]
        return np.asarray(np.concatenate(filled)[self.triangles])

    @property
    def lineage(self) -> list[int]:
        return list(self.instance.nodes.lineage(self.instance.node))

    @property
    def skeleton(self) -> int | None:
        return self.instance.skeleton

    @cached_property
    def bones(self) -> list[Bone]:
        """A VRM's humanoid bones get their humanoid names. An unskinned mesh is bound to the joint above it."""
        instance, names = self.instance, vrm.humanoid_names(self.instance.document.json)
        nodes, joints, weights = instance.nodes, instance.joints, instance.weights
        if not joints.size:
            above = [node for node in self.lineage if node in nodes.joints or node in names][:1]
            joints, weights = np.tile(above, (self.vertex_count, 1)), np.ones((self.vertex_count, len(above)))
        vertices, columns = np.nonzero(weights)
        joints, weights = joints[vertices, columns], weights[vertices, columns].astype(np.float32)
        order = np.argsort(joints, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(joints[order])) + 1) if len(order) else []
        return [
            Bone(names.get(joint) or nodes.name(joint), nodes.world[joint, :3, 3], vertices[rows], weights[rows])
            for rows in groups
            for joint in [int(joints[rows[0]])]
        ]

    def marks(self) -> Marks:
        return self._marks

    def add_marks(self, marks: Marks, undo: ExitStack) -> None:
        self.replace_marks({**self._marks, **marks})

    def replace_marks(self, marks: Marks) -> None:
        self._marks = {name: mark for name, mark in marks.items() if len(mark[0])}

    def key_names(self) -> list[str]:
        return list(dict.fromkeys([*self.instance.key_names, *self._written]))

    @cached_property
    def _values(self) -> dict[str, float]:
        values = (float(min(max(one, -_LARGEST_WEIGHT), _LARGEST_WEIGHT)) for one in self.instance.key_values)
        return dict(zip(self.instance.key_names, values, strict=True))

    def key_state(self, name: str) -> KeyState | None:
        return KeyState(self._values.get(name, 0.0)) if name in self._values or name in self._written else None

    def key_offsets(self, name: str) -> Floats:
        if name in self._written:
            return self._written[name].dense(self.vertex_count)
        return np.asarray(self.instance.offsets(self.instance.key_names.index(name)) * self._flip, np.float32)

    @cached_property
    def _clips(self) -> list[WeightsClip]:
        return list(read_clips([self.instance]))

    def is_animated(self, name: str) -> bool:
        return any(not np.allclose(clip.values[name], self._values[name]) for clip in self._clips)

    def write_key(self, name: str, motion: Motion, sliders: SliderRange, undo: ExitStack) -> None:
        self._written[name] = motion

    def follow(self, head: StoredMesh, names: Collection[str], undo: ExitStack) -> None:
        self.follows = instances_of([head])[0], [*(self.follows[1] if self.follows else ()), *names]

    def write_in_world(self, keys: Mapping[str, Motion]) -> None:
        self._written |= self._flipped(keys)

    def written_in_world(self) -> dict[str, Motion]:
        return self._flipped(self._written)

    def _flipped(self, keys: Mapping[str, Motion]) -> dict[str, Motion]:
        return {name: Motion(motion.vertices, motion.offsets * self._flip) for name, motion in keys.items()}

    def read_record(self) -> object:
        extras = self.instance.mesh.get("extras")
        return self.record or (extras.get(RECORD) if isinstance(extras, dict) else None)

    def write_record(self, text: str, undo: ExitStack) -> None:
        self.record = text


def instances_of(meshes: Sequence[StoredMesh]) -> list[Instance]:
    return [mesh.instance for mesh in cast("Sequence[GltfMesh]", meshes)]


class GltfStore(Store):
    """An opened file. `shown` are the meshes of the scene that a viewer opens, by name."""

    def __init__(self, path: Path) -> None:
        self.document = Document(path)
        self.materials = Materials(self.document)
        self.shown = {instance.name: GltfMesh(self, instance) for instance in read_instances(self.document)}

    @property
    def instances(self) -> list[Instance]:
        return [mesh.instance for mesh in self.shown.values()]

    def vrm_clips(self, meshes: Sequence[StoredMesh]) -> Mapping[str, Sequence[Bind]]:
        return vrm.read_vrm_clips(instances_of(meshes))

    def looks_by_bones(self, meshes: Sequence[StoredMesh]) -> bool:
        return vrm.turns_eyes_by_bones(self.instances)

    def licence_warnings(self, meshes: Sequence[StoredMesh]) -> list[str]:
        return vrm.licence_warnings(self.document.json)

    def instanced_meshes(self, meshes: Sequence[StoredMesh], is_near: Callable[[Floats], bool]) -> list[str]:
        return [instance.name for instance in self.instances if is_near(instance.gpu_instance_places())]

    def write_file(
        self,
        path: Path,
        faces: Sequence[StoredMesh],
        clips: Sequence[tuple[Sequence[StoredMesh], WeightsClip]] = (),
        approve: Approval | None = None,
    ) -> list[str]:
        """Save the file with the keys that `faces` were given. Return the names of the clips that a VRM has gained.

        `faces` must have every mesh of each face, including those that gain no key.
        """
        morphs = {mesh.instance: mesh.written_in_world() for mesh in cast("Sequence[GltfMesh]", faces)}
        taken, played = animation_names(self.document), [(instances_of(own), clip) for own, clip in clips if own]
        named = [(instances, replace(clip, name=clip_name(instances, clip))) for instances, clip in played]
        followers = {mesh.instance: mesh.follows for mesh in self.shown.values() if mesh.follows}
        followed = [(part, *one) for part, link in followers.items() for one in followed_clips(part, *link)]
        add_morphs(self.document, morphs)
        for part, animation, clip in followed:
            play_in(animation, [part], clip)
        for part, link in followers.items():
            vrm.follow_in_clips(part, *link)
        for mesh in self.shown.values():  # This comes after the morphs, which may give an instance its own mesh.
            if mesh.record:
                mesh.instance.mesh["extras"] = field(mesh.instance.mesh, "extras", default={}) | {RECORD: mesh.record}
        bound = vrm.bind_clips(list(morphs)) if morphs else []
        for instances, clip in named:
            if clip.name not in taken:
                add_weights_clip(instances, clip)
        save_document(self.document, path, approve)
        return bound
