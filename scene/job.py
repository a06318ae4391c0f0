"""Describes a transfer in the open scene, and collects the meshes that take part in it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import bpy

from ..pipeline.built_in import built_in_face, built_in_key_names
from ..pipeline.options import Options
from ..pipeline.stores.faces import LoadedFace
from ..pipeline.stores.placement import by_name, parts_of_heads
from ..pipeline.stores.reading import check_apart, check_head, read_source
from ..pipeline.stores.store import StoredMesh, key_names
from ..solver.model.errors import TransferError
from . import checks
from .driven_bones import pose_actions
from .meshes import ensure_object_mode
from .store import SceneStore, objects_of, stored_meshes


@dataclass(frozen=True)
class Job(Options):
    """One transfer, as the panel and the API describe it.

    source:       the source's head, or None for the built-in face.
    source_parts, target_parts: the objects that are named explicitly as each face's parts.
    candidates:   objects that become parts of whichever face they sit in or on, such as the selection.
    """

    target: bpy.types.Object
    source: bpy.types.Object | None = None
    target_parts: Sequence[bpy.types.Object] = ()
    source_parts: Sequence[bpy.types.Object] = ()
    candidates: Sequence[bpy.types.Object] = ()

    def meshes(self) -> tuple[list[StoredMesh], list[StoredMesh]]:
        """Return the source's meshes, unless it is the built-in face, and the target's. Each head comes first."""
        if self.poses and not self.source:
            raise TransferError("Choose the head whose poses are to be transferred as the source")
        if self.poses and self.source == self.target:
            face = Job(self.target, None, [*self.target_parts, *self.source_parts], (), self.candidates).meshes()[1]
            return face, face
        sources = [self.source, *self.source_parts] if self.source else []
        targets = [self.target, *self.target_parts]
        for obj in (*sources, *targets):
            checks.check_mesh(obj)
        loose = [obj for obj in self.candidates if obj.type == "MESH" and obj not in (*sources, *targets)]
        ensure_object_mode([*sources, *targets, *loose])
        store = SceneStore()
        named, others = [store.meshes_among(one) for one in (targets, sources) if one], store.meshes_among(loose)
        check_apart(store.meshes_among(sources), named[0])
        for head, *_ in named:
            check_head(head)
        found = parts_of_heads([head for head, *_ in named], others)
        faces = [
            [head, *by_name(mesh for mesh in (*parts, *more) if mesh is not head)]
            for (head, *parts), more in zip(named, found, strict=True)
        ]
        return faces[1] if sources else [], faces[0]

    def face_objects(self) -> list[bpy.types.Object]:
        """Return the target's head, and then its parts."""
        return objects_of(self.meshes()[1])

    def source_face(self, meshes: Sequence[StoredMesh]) -> LoadedFace:
        return read_source(meshes, self.poses) if meshes else built_in_face()


def source_key_names(objects: Sequence[bpy.types.Object], poses: bool) -> list[str]:
    """Return the keys or `poses` of a source's objects, or with none the built-in face's. No vertices are read."""
    if not objects:
        return list(built_in_key_names())
    return list(pose_actions(objects)) if poses else key_names(stored_meshes(objects))


def assign_parts(
    heads: Sequence[bpy.types.Object], candidates: Iterable[bpy.types.Object]
) -> list[list[bpy.types.Object]]:
    """Return, for each head, the meshes among the candidates that sit in or on it."""
    store = SceneStore()
    return list(map(objects_of, parts_of_heads(store.meshes_among(heads), store.meshes_among(candidates))))
