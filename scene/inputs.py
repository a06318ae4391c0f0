"""Turns a job into the two faces that the pipeline takes: checked and read."""

from __future__ import annotations

from collections.abc import Sequence

import bpy

from ..pipeline.built_in import built_in_face, built_in_key_names
from ..pipeline.faces import LoadedFace
from ..solver.model.errors import TransferError
from . import checks
from .faces import SceneFace, key_names, read_face
from .job import Job
from .meshes import ensure_object_mode
from .placement import assign_parts


def face_objects(job: Job) -> tuple[list[bpy.types.Object], list[bpy.types.Object]]:
    """The source's objects, if it is in the scene, and the target's. Each head comes first."""
    sources = [job.source, *job.source_parts] if isinstance(job.source, bpy.types.Object) else []
    targets = [job.target, *job.target_parts]
    for obj in (*sources, *targets):
        checks.check_mesh(obj)
    checks.check_apart(sources, targets)
    candidates = [obj for obj in job.candidates if obj.type == "MESH" and obj not in (*sources, *targets)]
    ensure_object_mode([*sources, *targets, *candidates])
    heads = [job.target, *sources[:1]]
    for head in heads:
        checks.check_head(head)
    for objects, parts in zip((targets, sources), assign_parts(heads, candidates), strict=False):
        objects.extend(parts)
    return _in_order(sources), _in_order(targets)


def _in_order(objects: Sequence[bpy.types.Object]) -> list[bpy.types.Object]:
    """The same face must read the same, whatever order its parts were given in."""
    return [*objects[:1], *sorted(set(objects[1:]) - set(objects[:1]), key=lambda obj: obj.name_full)]


def source_key_names(objects: Sequence[bpy.types.Object]) -> list[str]:
    """The keys of a source's objects, or with none those of the built-in face. Reads no vertices."""
    return key_names(objects) if objects else list(built_in_key_names())


def read_source_objects(objects: Sequence[bpy.types.Object]) -> SceneFace:
    """A head and its parts with their keys."""
    checks.check_head(objects[0])
    for obj in objects:
        checks.check_relative(obj)
    if not key_names(objects):
        raise TransferError(f'The source "{objects[0].name}" has no shape keys to transfer')
    return read_face(objects[0], objects[1:], keys=True)


def _read_source(job: Job, objects: Sequence[bpy.types.Object]) -> SceneFace:
    """The job's source, whose `objects` are in the scene unless it is the built-in face or was read earlier."""
    if objects:
        return read_source_objects(objects)
    return job.source if isinstance(job.source, LoadedFace) else built_in_face()


def read_faces(
    job: Job, sources: Sequence[bpy.types.Object], targets: Sequence[bpy.types.Object]
) -> tuple[SceneFace, SceneFace]:
    """The job's source and target, from their `face_objects`."""
    source = _read_source(job, sources)
    return source, read_face(targets[0], targets[1:], expressions=source.face.keys)
