"""Turns a job into the two faces that the solver takes: checked, read, and with missing marks found."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import bpy

from ..solver.detection import complete_marks
from ..solver.model.arrays import Ints
from ..solver.model.errors import MarkError, TransferError
from . import checks
from .built_in import built_in_face, built_in_key_names
from .faces import SceneFace, key_names, read_face
from .job import MAX_STRENGTH, Job
from .meshes import ensure_object_mode
from .placement import assign_parts
from .platforms import mix_keys, mix_recipes
from .report import SceneMarkError, listed


@dataclass(frozen=True, eq=False)
class MarkedFace:
    """A face with all its marks, those of them that had to be found, and any doubts about those."""

    scene: SceneFace
    found: Mapping[str, Ints]
    warnings: tuple[str, ...]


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


def available_keys(
    source: bpy.types.Object | None, parts: Sequence[bpy.types.Object] = (), platforms: Sequence[str] = ()
) -> list[str]:
    """Names of the keys that a transfer from this source gives. Reads no vertices."""
    names = list(built_in_key_names()) if source is None else key_names([source, *parts])
    return [*names, *mix_recipes(platforms, names)[0]]


def read_source_objects(objects: Sequence[bpy.types.Object]) -> SceneFace:
    """A head and its parts with their keys."""
    checks.check_head(objects[0])
    for obj in objects:
        checks.check_relative(obj)
    if not key_names(objects):
        raise TransferError(f'The source "{objects[0].name}" has no shape keys to transfer')
    return read_face(objects[0], objects[1:], keys=True)


def read_source(job: Job, objects: Sequence[bpy.types.Object]) -> tuple[SceneFace, dict[str, str]]:
    """The source with its platform keys, and why any of those could not be mixed."""
    if objects:
        source = read_source_objects(objects)
    else:
        source = job.source if isinstance(job.source, SceneFace) else built_in_face()
    recipes, unmixed = mix_recipes(job.platforms, list(source.face.keys))
    keys = {**source.face.keys, **mix_keys(recipes, source.face)}
    return replace(source, face=replace(source.face, keys=keys)), unmixed


def chosen_keys(job: Job, source: SceneFace, unmixed: Mapping[str, str]) -> list[str]:
    """The job's keys in the source's order."""
    names = list(source.face.keys)
    unknown = [name for name in (*(job.keys or ()), *job.strengths) if name not in names and name not in unmixed]
    if unknown:
        raise TransferError(f'The source "{source.name}" has no key named {listed(unknown)}')
    for name, strength in job.strengths.items():
        if not isinstance(strength, int | float) or not 0 <= strength <= MAX_STRENGTH:
            raise TransferError(f"The strength of {name} must be a number from 0 to {MAX_STRENGTH:g}, not {strength!r}")
    if job.keys is not None and not job.keys:
        raise TransferError("No keys are chosen. Choose at least one to transfer")
    return names if job.keys is None else [name for name in names if name in job.keys]


@contextmanager
def tracing_marks(**faces: SceneFace) -> Iterator[None]:
    """Turn the solver's `MarkError` into one that names an object. Faces are given as `source=` and `target=`."""
    try:
        yield
    except MarkError as error:
        role = error.face if error.face in faces else list(faces)[-1]
        scene = faces[role]
        culprits = scene.by_object(error.vertices)
        head = scene.name if scene.pieces else ""
        name = max(culprits, key=lambda owner: len(culprits[owner]), default=head)
        vertices = culprits[name].tolist() if culprits else []
        raise SceneMarkError(f'"{name or scene.name}": {error}', error.mark, vertices, role, name) from error


def with_all_marks(scene: SceneFace, role: str) -> MarkedFace:
    """The face with its missing marks detected. Nothing is written."""
    with tracing_marks(**{role: scene}):
        detection = complete_marks(scene.face)
    face = replace(scene.face, marks={**scene.face.marks, **detection.marks})
    warnings = tuple(f'"{scene.name}": {warning}' for warning in detection.warnings)
    return MarkedFace(replace(scene, face=face), detection.marks, warnings)
