"""Between the panel's state and the pipeline: jobs go out, reports and measurements come back."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence

import bpy

from ..scene import pipeline
from ..scene.editing.context import current
from ..scene.inputs import available_keys
from ..scene.job import Job
from ..scene.placement import assign_parts
from ..scene.report import ObjectPart, Report
from ..solver.errors import TransferError
from ..solver.result import Progress
from .guidance import obstacle
from .state import Character, State, is_in_scene, mesh_data, pack_spots

_KEYS_PER_STEP = 6


def character_for(state: State, head: bpy.types.Object) -> Character:
    """The head's record, which is started if there is none. That makes other records in hand invalid."""
    character = state.character(head)
    if character is None:
        character = state.characters.add()
        character.head = head
        add_parts(character, [head])
    return character


def target_of(state: State) -> Character:
    if not is_in_scene(state.target):
        raise TransferError("Choose a target first")
    return character_for(state, state.target)


def add_parts(character: Character, objects: Iterable[bpy.types.Object]) -> None:
    """List these objects too. One that the artist has switched off stays off."""
    for obj in objects:
        if all(row.object != obj for row in character.parts):
            character.parts.add().object = obj


def forget_deleted(state: State) -> None:
    """Let go of deleted objects, so that they are not saved with the file."""
    for index in reversed(range(len(state.characters))):
        character = state.characters[index]
        if not is_in_scene(character.head):
            state.characters.remove(index)
            continue
        for part in reversed(range(len(character.parts))):
            if not is_in_scene(character.parts[part].object):
                character.parts.remove(part)


def propose_parts(state: State) -> None:
    """List the visible meshes that sit in or on each head. Needs Object Mode."""
    forget_deleted(state)
    current().view_layer.update()
    heads = [head for head in state.heads() if head.type == "MESH" and mesh_data(head).vertices]
    found = assign_parts(heads, [obj for obj in current().view_layer.objects if obj.visible_get()])
    for head, parts in zip(heads, found, strict=True):
        # A head that was a part of the other until it was chosen.
        character = character_for(state, head)
        for index in reversed(range(1, len(character.parts))):
            if character.parts[index].object in [*heads, *(obj for own in found if own is not parts for obj in own)]:
                character.parts.remove(index)
        add_parts(character, parts)


def source_keys(state: State) -> list[str]:
    source = state.character(state.source)
    if source is None:
        return available_keys(None, (), state.platforms.chosen())
    return available_keys(source.head, source.part_objects(), state.platforms.chosen())


def list_keys(state: State) -> None:
    """Bring the target's rows in line with the source. Rows of keys that went stay, in case they return."""
    rows, names = target_of(state).key_rows, source_keys(state)
    for place, name in enumerate(names):
        if name not in rows:
            rows.add().name = name
        rows.move(rows.find(name), place)
    for place, row in enumerate(rows):
        row.in_source = place < len(names)


def panel_job(state: State, keys: Sequence[str] | None = None) -> Job:
    """The transfer that the panel describes, of the ticked keys or else of `keys`."""
    if reason := obstacle(state, needs_ticks=keys is None):
        raise TransferError(reason)
    source_parts = character_for(state, state.source).part_objects() if is_in_scene(state.source) else []
    list_keys(state)
    target = target_of(state)
    rows = [row for row in target.key_rows if row.in_source]
    if keys is None and not all(row.use for row in rows):
        keys = [row.name for row in rows if row.use]
    listed = [row.object for one in state.characters if one.head in state.heads() for row in one.parts]
    return Job(
        state.target,
        state.source if is_in_scene(state.source) else None,
        target.part_objects(),
        source_parts,
        [obj for obj in bpy.context.selected_objects if obj not in listed],
        state.settings.to_settings(),
        keys,
        {row.name: row.strength for row in rows if row.strength != 1},
        state.platforms.chosen(),
        state.overwrite,
        state.animation,
        state.link_parts,
    )


def store_roles(character: Character, parts: Sequence[ObjectPart]) -> None:
    for row in character.parts:
        row.roles.clear()
        for part in parts:
            if row.object is not None and part.object_name == row.object.name:
                role = row.roles.add()
                role.name, role.count = part.role.value, len(part.vertices)
                role.spots = pack_spots({part.object_name: part.vertices})


def store_report(state: State, report: Report) -> None:
    """Remember a transfer's outcome. Figures of the keys that it covered no longer hold."""
    job = report.job
    if isinstance(job.source, bpy.types.Object):
        add_parts(character_for(state, job.source), (bpy.data.objects[name] for name in report.source_parts))
    target = character_for(state, job.target)
    add_parts(target, (bpy.data.objects[name] for name in report.target_parts))
    store_roles(target, report.parts)
    kept = {one.key: one.reason for one in reversed(report.kept)}
    for row in target.key_rows:
        if row.name in kept or row.name in report.keys:
            row.kept, row.is_measured = kept.get(row.name, ""), False
    skipped = [f"{name} was not transferred: {reason}" for name, reason in report.skipped.items()]
    warnings = [*report.warnings, *skipped]
    target.messages.clear()
    for text in (*warnings, *report.notes):
        message = target.messages.add()
        message.text, message.is_warning = text, text in warnings


def measuring(state: State, names: Sequence[str]) -> Generator[Progress, None, None]:
    """Measure these keys as they are now, a few in each step."""
    job = panel_job(state, names)
    for start in range(0, len(names), _KEYS_PER_STEP):
        yield Progress(start / len(names), "Checking the keys")
        for name, quality in pipeline.measure(job, names[start : start + _KEYS_PER_STEP]).items():
            row = character_for(state, job.target).key_rows[name]
            for figure in ("lid_gap", "eye_showing", "lip_error", "folds"):
                value = getattr(quality, figure)
                setattr(row, figure, -1 if value is None else value)
            row.problems, row.spots, row.is_measured = "\n".join(quality.problems), pack_spots(quality.trouble), True
