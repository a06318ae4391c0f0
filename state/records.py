"""Builds transfer jobs from the panel's state, and stores their reports in it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import bpy

from ..pipeline.report import ObjectPart, Report, listed
from ..pipeline.shaping.keys import available_keys
from ..scene.context import current
from ..scene.job import Job, assign_parts, source_key_names
from ..scene.meshes import key_blocks
from ..scene.transfer import run_transfer
from ..solver.model.errors import TransferError
from .guidance import why_no_transfer
from .properties import Character, OwnKeyRow, State, is_in_scene, mesh_data, pack_spots


def character_for(state: State, head: bpy.types.Object) -> Character:
    """Return the head's record, adding one if needed. Adding invalidates references to the other records."""
    character = state.character(head)
    if character is None:
        character = state.characters.add()
        character.head = head
        add_parts(character, [head])
    return character


def teeth_of(state: State) -> bool | str:
    """Return the panel's choice of teeth, as Open Face takes it."""
    return bool(state.add_teeth) and (state.teeth_kind == "AUTO" or str(state.teeth_kind).lower())


def target_of(state: State, head: bpy.types.Object | None = None) -> Character:
    """Return the record of `head`, or by default of the panel's target."""
    if not is_in_scene(state.target):
        raise TransferError("Choose a target first")
    return character_for(state, head or state.target)


def add_parts(character: Character, objects: Iterable[bpy.types.Object]) -> None:
    """Add objects to the parts list. One that is already listed keeps its tick."""
    for obj in objects:
        if all(row.object != obj for row in character.parts):
            character.parts.add().object = obj


def propose_parts(state: State, more_heads: Iterable[bpy.types.Object] = ()) -> None:
    """Add the visible meshes that sit in or on each head to its parts list. This needs Object Mode."""
    state.forget_deleted()
    current().view_layer.update()
    heads = [
        head
        for head in dict.fromkeys([*state.heads(), *more_heads])
        if head.type == "MESH" and mesh_data(head).vertices
    ]
    found = assign_parts(heads, [obj for obj in current().view_layer.objects if obj.visible_get()])
    for head, parts in zip(heads, found, strict=True):
        known = [row.object for row in character_for(state, head).parts]
        add_parts(character_for(state, head), parts)
        # Before this head was chosen, it and its parts may have been listed as parts of another head.
        for other in (character_for(state, other) for other in heads if other != head):
            for index in reversed(range(1, len(other.parts))):
                obj = other.parts[index].object
                if obj == head or (obj in parts and obj not in known):
                    other.parts.remove(index)


def source_keys(state: State, head: bpy.types.Object | None = None) -> list[str]:
    """Return the source's keys, under the names that they get on `head`, or by default on the target."""
    source, head = state.character(state.source), head or state.target
    own = list(key_blocks(head)) if is_in_scene(head) and head.type == "MESH" else []
    return available_keys(
        source_key_names(source.objects() if source else [], state.options()["poses"]), own, state.platforms.chosen()
    )


def list_keys(state: State, head: bpy.types.Object | None = None) -> None:
    """Update a target's key rows to match the source. Rows of removed keys are kept, in case those keys return."""
    rows, names = target_of(state, head).key_rows, source_keys(state, head)
    for place, name in enumerate(names):
        if name not in rows:
            rows.add().name = name
        rows.move(rows.find(name), place)
    for place, row in enumerate(rows):
        row.in_source = place < len(names)


def panel_job(
    state: State,
    keys: Sequence[str] | None = None,
    selected: Sequence[bpy.types.Object] = (),
    head: bpy.types.Object | None = None,
) -> Job:
    """Return the transfer that the panel describes. `keys` overrides the ticks, and `head` the target.

    Objects in `selected` that are in no parts list become parts too. No rows are reordered, since the artist may be
    dragging a slider in one.
    """
    if reason := why_no_transfer(state, needs_ticks=keys is None):
        raise TransferError(reason)
    source_parts = character_for(state, state.source).part_objects() if is_in_scene(state.source) else []
    target, names = target_of(state, head), source_keys(state, head)
    rows = [row for row in target.key_rows if row.name in names]
    if keys is None and (unticked := {row.name for row in rows if not row.use}):
        keys = [name for name in names if name not in unticked]
    known = [row.object for one in state.characters if one.head in state.heads() for row in one.parts]
    return Job(
        target.head,
        state.source if is_in_scene(state.source) else None,
        target.part_objects(),
        source_parts,
        [obj for obj in selected if obj not in known],
        settings=state.settings.to_settings(),
        keys=keys,
        strengths={row.name: row.strength for row in rows if row.strength != 1},
        platforms=state.platforms.chosen(),
        own_keys={row.name: row.choice for row in target.own_rows if row.choice and row.is_listed},
        **state.options(),
    )


def store_roles(character: Character, parts: Sequence[ObjectPart]) -> None:
    for row in character.parts:
        row.roles.clear()
        for part in parts:
            if row.object is not None and part.object_name == row.object.name:
                role = row.roles.add()
                role.name, role.count = part.role.value, len(part.vertices)
                role.spots = pack_spots({part.object_name: part.vertices})


def own_row(character: Character, name: str) -> OwnKeyRow:
    """Return the row of one of the artist's own keys, adding it if needed, and show it in the list."""
    if name not in character.own_rows:
        character.own_rows.add().name = name
    row: OwnKeyRow = character.own_rows[name]
    row.is_listed = True
    return row


def _store_own_keys(target: Character, report: Report) -> None:
    for row in target.own_rows:
        row.is_listed = False
    for name, own in report.own_keys.items():
        row = own_row(target, name)
        row.taken_for, row.note = own.taken_for or "", own.note


def store_report(state: State, job: Job, report: Report) -> None:
    """Store a transfer's results, and mark the measurements of the keys that it covered as out of date."""
    if job.source:
        add_parts(character_for(state, job.source), (bpy.data.objects[name] for name in report.source_parts))
    target = character_for(state, job.target)
    add_parts(target, (bpy.data.objects[name] for name in report.target_parts))
    store_roles(target, report.parts)
    _store_own_keys(target, report)
    target.style = report.style or ""
    kept = {one.key: one.reason for one in reversed(report.kept)}
    for row in target.key_rows:
        if row.name in kept or row.name in report.keys:
            row.kept, row.is_measured = kept.get(row.name, ""), False
            row.shaped_by = listed(report.shaped_by.get(row.name, ()))
        elif row.is_mix and not row.pose().keys().isdisjoint(report.keys):
            row.is_measured = False
    skipped = [f"{name} was not transferred: {reason}" for name, reason in report.skipped.items()]
    warnings = [*report.warnings, *skipped]
    target.messages.clear()
    for text in (*warnings, *report.notes):
        message = target.messages.add()
        message.text, message.is_warning = text, text in warnings


def transfer_now(state: State, keys: Sequence[str] | None = None) -> Report:
    """Run the panel's transfer without a progress bar, and store its report. `keys` overrides the ticks."""
    job = panel_job(state, keys)
    store_report(state, job, report := run_transfer(job))
    return report
