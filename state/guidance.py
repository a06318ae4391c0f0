"""Tells the artist what to do next, and what blocks a transfer. It is fast enough to run on every redraw."""

from __future__ import annotations

from collections.abc import Collection

import bpy

from ..solver.model.names import ENOUGH_LIP_PAIRS, GROUP_PREFIX, LIP_PAIR_PREFIX
from ..solver.review.faults import Cure
from . import mark_cache
from .cures import CURES
from .labels import OPENINGS, place_of
from .properties import State, is_in_scene, mesh_data, state_of

_SMALLEST_HEAD = 50  # A mesh with fewer vertices than this is never proposed as the head.


def present_marks(obj: bpy.types.Object) -> list[str]:
    """Return the names of the object's marks, except those that are known to be empty."""
    names = [
        group.name.removeprefix(GROUP_PREFIX) for group in obj.vertex_groups if group.name.startswith(GROUP_PREFIX)
    ]
    known = mark_cache.marks_of(obj)
    return [name for name in names if known is None or known.members.get(name, True)]


def lip_pairs(marks: Collection[str]) -> list[str]:
    return [mark for mark in marks if mark.startswith(LIP_PAIR_PREFIX)]


def is_marked(opening: str, marks: Collection[str]) -> bool:
    paired = opening == "LIPS" and len(lip_pairs(marks)) >= ENOUGH_LIP_PAIRS
    return paired or all(mark in marks for mark in OPENINGS[opening][1])


def unmarked(head: bpy.types.Object) -> list[str]:
    marks = present_marks(head)
    return [opening for opening in OPENINGS if not is_marked(opening, marks)]


def likely_head(context: bpy.types.Context) -> bpy.types.Object | None:
    """Return the selected mesh that the artist most likely means as the target."""
    source = state_of(context).source
    meshes = [obj for obj in context.selected_objects or () if obj.type == "MESH" and obj != source]
    meshes = [obj for obj in meshes if len(mesh_data(obj).vertices) >= _SMALLEST_HEAD]
    # An import selects all of a character's objects, and the active one may be a mere eyeball.
    size = {obj: obj.dimensions.length for obj in meshes}
    largest = max(size.values(), default=0)

    def rank(obj: bpy.types.Object) -> tuple[bool, bool, float]:
        has_lips = any(group.name.startswith(GROUP_PREFIX + "lip_") for group in obj.vertex_groups)
        return (
            size[obj] > largest / 10 and has_lips,
            obj == context.active_object and size[obj] > largest / 2,
            size[obj],
        )

    return max(meshes, key=rank, default=None)


def why_no_transfer(state: State, *, needs_ticks: bool = True) -> str:
    """Return the reason why no transfer can run, or "" if one can."""
    if not is_in_scene(state.target):
        return "Choose a target: the head that gets the expressions"
    poses = state.options()["poses"]
    if state.source == state.target and not poses:
        return "Source and target are the same object. Clear the source to use the built-in face"
    source, target = state.character(state.source), state.character(state.target)
    keys = (mesh_data(obj).shape_keys for obj in source.objects()) if source else ()
    if source and not poses and not any(one and len(one.key_blocks) > 1 for one in keys):
        way_out = "Turn on Use Poses" if state.source.find_armature() else "Choose another source"
        return f'"{state.source.name}" has no shape keys. {way_out}, or clear it to use the built-in face'
    ticks = [row.use for row in target.key_rows if row.in_source] if target and needs_ticks else []
    return "No key is ticked. Tick at least one under Keys" if ticks and not any(ticks) else ""


def next_step(state: State) -> tuple[str, bool]:
    """Return what to do next in the panel's step, and whether it reports a problem."""
    if state.step == "RIG":
        return _next_in_rig(state)
    target = state.character(state.target)
    if target is None or needs_keys(state):
        return "There are no keys yet. Transfer them under Rig.", False
    if state.step == "ANIMATE":
        return "Animate by hand, from a capture or from speech.", False
    if state.step == "DELIVER":
        return "Choose the file to save.", False
    if is_fixing(state) and state.cure:
        return f"{CURES[Cure[state.cure]][1]}.", False
    if is_fixing(state):
        return "Shape the key, and press Done. Later transfers keep your version.", False
    rows = [target.key_rows[index] for index in target.review_order()]
    if doubtful := sum(bool(row.problems) for row in rows):
        what = "keys and mixes" if any(row.is_mix for row in rows) else "keys"
        return f"{doubtful} of {len(rows)} {what} need{'s' * (doubtful == 1)} a look. Click one to pose it.", True
    if any(message.is_warning for message in target.messages):
        return "The transfer left a warning. Read it under Notes.", True
    if not all(row.is_measured for row in rows):
        return "Press Check Keys to review the keys, or click one to pose it.", False
    return f"No problem was found in {len(rows)} keys. Click one to pose it.", False


def _next_in_rig(state: State) -> tuple[str, bool]:
    if not is_in_scene(state.target):
        if likely_head(bpy.context):
            return "Choose the head that is to get the expressions.", False
        return "Select the head that is to get the expressions, or try the sample scene.", False
    if reason := why_no_transfer(state):
        return reason + ".", True
    is_editing = bpy.context.mode == "EDIT_MESH"
    if not is_editing and not needs_keys(state):
        return "This head has keys. Go on to Review, or transfer.", False
    head = state.shown_head() if is_editing else state.target
    missing = unmarked(head or state.target)
    if is_editing and len(eyes := [opening for opening in missing if opening != "LIPS"]) == 1:
        return f"Press the mirror button beside {OPENINGS[eyes[0]][0]}, unless the head has only one.", False
    if is_editing and missing:
        return f"Select 3 or 4 vertices round the {place_of(missing[0])}, and press Mark.", False
    if len(missing) == 1 and missing != ["LIPS"]:
        return "One eye is marked. Mirror it, or transfer if the head has only one.", False
    if missing:
        return "Press Transfer Expressions. It finds the lids and lips.", False
    return "All is marked. Press Transfer Expressions.", False


def is_fixing(state: State) -> bool:
    """Return whether the artist is editing or sculpting the target, for a posed key or a cure."""
    target = state.character(state.target)
    if target is None or bpy.context.mode not in ("EDIT_MESH", "SCULPT"):
        return False
    return bpy.context.active_object in target.objects() and bool(state.cure or target.review_row())


def needs_keys(state: State) -> str:
    """Return the reason to disable a button that needs transferred keys, or "" if the target has them."""
    target = state.character(state.target)
    return "" if target and target.has_keys() else "Transfer the expressions first"
