"""The API for scripts inside Blender, which works on objects. See docs/reference/python.md."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy

from .formats.takes import read_take
from .pipeline.fitting import FitReport
from .pipeline.names.meanings import LEFT_OUT
from .pipeline.options import Options
from .pipeline.performances.manner import Manner
from .pipeline.performances.takes import ImportedTake, Take, review_mixes
from .pipeline.report import Quality, Report, SceneMarkError
from .pipeline.review.measuring import Review, check_steps
from .pipeline.settings import TransferSettings
from .pipeline.stores.reading import read_face
from .scene import contact_sheet
from .scene.built_in import add_built_in_face
from .scene.checks import check_mesh, find_object
from .scene.job import Job, assign_parts
from .scene.mark_files import copy_marks, load_marks, save_marks
from .scene.meshes import active_scene
from .scene.performances import sounds, takes
from .scene.performances.controls import baking, rigging
from .scene.sealed import opening
from .scene.transfer import find_heads, fit_to_face, measure_steps, run_transfer
from .solver.model.errors import OutlineError, TransferError, explaining_memory_errors
from .solver.model.stepping import finished
from .solver.surgery.outlines import checked_outlines

__all__ = [
    "FitReport",
    "ImportedTake",
    "OutlineError",
    "Quality",
    "Report",
    "Review",
    "SceneMarkError",
    "Settings",
    "Take",
    "TransferError",
    "add_built_in_face",
    "add_controls",
    "add_life",
    "add_take",
    "bake_to_controls",
    "bake_to_keys",
    "check",
    "copy_marks",
    "find_characters",
    "fit_meshes",
    "import_take",
    "load_marks",
    "measure",
    "open_face",
    "read_take",
    "remove_controls",
    "restore_mesh",
    "save_contact_sheet",
    "save_marks",
    "speak",
    "transfer",
]

Settings = TransferSettings
ObjectOrName = bpy.types.Object | str


def _object(given: ObjectOrName) -> bpy.types.Object:
    if isinstance(given, bpy.types.Object):
        return given
    if not isinstance(given, str):
        raise TransferError(f"Expected an object or an object's name, not {given!r}")
    return find_object(given)


def _objects(given: Iterable[ObjectOrName]) -> list[bpy.types.Object]:
    return [_object(one) for one in ([given] if isinstance(given, str | bpy.types.Object) else given)]


def _head(given: ObjectOrName) -> bpy.types.Object:
    check_mesh(head := _object(given))
    return head


def _job(head: ObjectOrName, parts: Iterable[ObjectOrName], candidates: Iterable[ObjectOrName] = ()) -> Job:
    return Job(target=_object(head), target_parts=_objects(parts), candidates=_objects(candidates))


def _take(take: Take | Path | str) -> Take:
    return take if isinstance(take, Take) else read_take(take)


def _names(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


@explaining_memory_errors()
def transfer(
    source: ObjectOrName | None,
    target: ObjectOrName,
    *,
    source_parts: Iterable[ObjectOrName] = (),
    target_parts: Iterable[ObjectOrName] = (),
    candidates: Iterable[ObjectOrName] = (),
    settings: Settings | None = None,
    keys: Iterable[str] | None = None,
    strengths: Mapping[str, float] | None = None,
    platforms: Iterable[str] = (),
    own_keys: Mapping[str, str | None] | None = None,
    reset: Iterable[str] = (),
    **options: Any,
) -> Report:
    """Give the target the source's shape keys, or the built-in face's when `source` is None.

    Further options are those of `pipeline.options.Options`. After a `TransferError`, nothing has changed.
    """
    job = Job(
        target=_object(target),
        source=_object(source) if source else None,
        target_parts=_objects(target_parts),
        source_parts=_objects(source_parts),
        candidates=_objects(candidates),
        settings=Settings(**vars(settings or Settings())),
        keys=None if keys is None else _names(keys),
        strengths=strengths or {},
        platforms=_names(platforms),
        own_keys={name: meaning or LEFT_OUT for name, meaning in (own_keys or {}).items()},
        reset=_names(reset),
        **options,
    )
    return run_transfer(job)


@explaining_memory_errors()
def open_face(
    head: ObjectOrName,
    outlines: Mapping[str, Sequence[Sequence[float]]] | None = None,
    *,
    parts: Iterable[ObjectOrName] = (),
    candidates: Iterable[ObjectOrName] = (),
    teeth: bool | str = True,
) -> str:
    """Give a sealed head the lids, eyeballs and mouth that it lacks, and say what was made.

    `outlines` are points in the head's own space. Missing ones come from its outline curves, or else are proposed.
    `teeth` is "human", "fangs", "rodent", "band" or "none". True chooses a kind to suit the face, and False adds none.
    After a `TransferError`, or an `OutlineError` for a bad outline, nothing has changed.
    """
    face = _job(head, parts, candidates).face_objects()
    return opening.open_face(face[0], face[1:], teeth, checked_outlines(outlines or {}))


@explaining_memory_errors()
def fit_meshes(
    head: ObjectOrName, meshes: Iterable[ObjectOrName], *, overwrite: bool = False, link_parts: bool = True
) -> FitReport:
    """Give further meshes, such as a beard, the keys that the head has. The head does not change, and needs no marks.

    Raises `TransferError`, and has then changed nothing.
    """
    return fit_to_face(_object(head), _objects(meshes), Options(overwrite=overwrite, link_parts=link_parts))


def restore_mesh(head: ObjectOrName) -> None:
    """Go back to the head's mesh from before `open_face`. Keys and edits that were made since are removed."""
    opening.restore_mesh(_object(head))


@explaining_memory_errors()
def find_characters(objects: Iterable[ObjectOrName]) -> dict[bpy.types.Object, list[bpy.types.Object]]:
    """Return each head among these objects, marked or not, with its parts. Nothing is changed."""
    given = _objects(objects)
    heads = find_heads(given)[0]
    return dict(zip(heads, assign_parts(heads, given), strict=True))


@explaining_memory_errors()
def measure(report: Report, keys: Iterable[str] | None = None, *, take: Take | None = None) -> dict[str, Quality]:
    """Return the quality of a transfer's keys as they are on the target now, and of the mixes that need a look.

    Named `keys` are measured without mixes. The mixes are typical ones, or the extremes of a `take`.
    """
    if not isinstance(report.job, Job):
        raise TransferError("This report is not of a transfer in the open scene")
    names, mixes = (None, review_mixes(take)) if keys is None else (_names(keys), ())
    return finished(measure_steps(report.job, names, mixes)).quality


@explaining_memory_errors()
def check(
    head: ObjectOrName,
    parts: Iterable[ObjectOrName] = (),
    *,
    candidates: Iterable[ObjectOrName] = (),
    take: Take | None = None,
) -> Review:
    """Review the ARKit keys of any face, with no transfer. Nothing is changed."""
    return finished(check_steps(read_face(_job(head, parts, candidates).meshes()[1]), review_mixes(take)))


@explaining_memory_errors()
def save_contact_sheet(
    head: bpy.types.Object,
    parts: Sequence[bpy.types.Object],
    path: Path | str,
    keys: Sequence[str] | None = None,
    *,
    take: Take | None = None,
) -> None:
    """Save a PNG of each key and the worst mixes, or of the named `keys` alone."""
    contact_sheet.save_contact_sheet(head, parts, path, keys, review_mixes(take))


@explaining_memory_errors()
def add_take(
    head: ObjectOrName,
    parts: Iterable[ObjectOrName],
    take: Take | Path | str,
    *,
    start: int | None = None,
    regions: str | Iterable[str] | None = None,
    strength: float = 1.0,
    bones: bool = False,
    tolerance: float | None = None,
) -> ImportedTake:
    """Lay a take over what plays, from the frame `start` or the playhead. With `bones`, it turns the head and eyes.

    `regions` are among "mouth", "eyes" and "brows". The curves are thinned to within `tolerance`, by default 0.01 for
    a capture and 0.03 for lip sync. To set options for a file, read it with `read_take` first.
    """
    face = _job(head, parts).face_objects()
    return takes.add_take(face, _take(take).limited(regions, strength), start, bones=bones, tolerance=tolerance)


@explaining_memory_errors()
def import_take(head: ObjectOrName, parts: Iterable[ObjectOrName], take: Take | Path | str) -> ImportedTake:
    """Play a take from the scene's first frame, in place of the earlier takes, which are muted."""
    return takes.add_take(_job(head, parts).face_objects(), _take(take), active_scene().frame_start, alone=True)


@explaining_memory_errors()
def add_life(
    head: ObjectOrName,
    parts: Iterable[ObjectOrName] = (),
    *,
    frames: tuple[int, int] | None = None,
    seed: int = 0,
    regions: str | Iterable[str] | None = None,
    strength: float = 1.0,
) -> ImportedTake:
    """Add blinks, eye darts and small brow moves from the first to the last of `frames`, or over the whole scene."""
    return takes.add_life(_job(head, parts).face_objects(), frames, seed, regions, strength)


@explaining_memory_errors()
def add_controls(head: ObjectOrName, parts: Iterable[ObjectOrName] = ()) -> bpy.types.Object:
    """Give any face with ARKit keys controls that sit on it, and return their armature.

    Keys that have keyframes go on playing them until `bake_to_controls`. After a `TransferError`, nothing has changed.
    """
    return rigging.add_controls(_job(head, parts).face_objects())


def remove_controls(head: ObjectOrName) -> None:
    """Remove the controls and all that came with them. Their animation is baked to the keys first."""
    rigging.remove_controls(_head(head))


@explaining_memory_errors()
def bake_to_controls(head: ObjectOrName) -> bpy.types.Action | None:
    """Move the animation of the keys onto the controls. Return the new action, or None if no key has keyframes."""
    return baking.bake_to_controls(_head(head))


@explaining_memory_errors()
def bake_to_keys(head: ObjectOrName) -> bpy.types.Action | None:
    """Move the animation of the controls onto the keys. Return the new action, or None if nothing plays on them."""
    return baking.bake_to_keys(_head(head))


@explaining_memory_errors()
def speak(
    head: ObjectOrName,
    parts: Iterable[ObjectOrName],
    sound: Path | str,
    text: str | None = None,
    *,
    start: int | None = None,
    strength: float = 1.0,
    emotion: str | None = None,
) -> ImportedTake:
    """Put a sound file in the timeline at the frame `start` or the playhead, and lay its lip sync over what plays.

    `text` is what is said, if that is English.
    """
    from .formats.speech import take_steps

    objects, path = _job(head, parts).face_objects(), Path(bpy.path.abspath(str(sound)))
    take = finished(take_steps(path, text, Manner(strength, emotion)))
    added = takes.add_take(objects, take, start)
    sounds.add_sound(path, added.frames[0])
    return added
