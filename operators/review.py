"""Stepping through the transferred keys, measuring them, and fixing one by hand."""

# Blender declares properties as annotations that are calls.
# mypy: disable-error-code="valid-type"

import json
from typing import TYPE_CHECKING

import bpy
from bpy.props import IntProperty

from ..state.guidance import needs_keys
from ..state.properties import State
from .base import Action, LongAction

if TYPE_CHECKING:
    from .base import Steps


class EXPRESSION_TRANSFER_OT_step_key(Action):
    """Pose the next or the previous key of the list"""

    bl_idname = "expression_transfer.step_key"
    bl_label = "Step Through Keys"

    step: IntProperty(name="Step", default=1, options={"SKIP_SAVE"})

    @classmethod
    def why_not(cls, context: bpy.types.Context, state: State) -> str:
        return needs_keys(state)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..state.records import target_of

        target = target_of(state)
        order = target.review_order()
        here = order.index(target.review_index) if target.review_index in order else -(self.step > 0)
        target.review_index = order[(here + self.step) % len(order)]


class EXPRESSION_TRANSFER_OT_end_review(Action):
    """End the pose, and put every slider back where you had it"""

    bl_idname = "expression_transfer.end_review"
    bl_label = "Restore Sliders"

    @classmethod
    def why_not(cls, context: bpy.types.Context, state: State) -> str:
        is_posed = state.saved_sliders or any(character.review_index >= 0 for character in state.characters)
        return "" if is_posed else "No key is posed"

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..state import posing

        posing.restore(state)


class EXPRESSION_TRANSFER_OT_measure(LongAction):
    """Measure all keys as they are now, your own fixes included"""

    bl_idname = "expression_transfer.measure"
    bl_label = "Check Keys"

    has_changed_file = True  # figures that were measured before Esc are kept

    @classmethod
    def why_not(cls, context: bpy.types.Context, state: State) -> str:
        return needs_keys(state)

    def steps(self, context: bpy.types.Context, state: State) -> "Steps":
        from ..state import records

        records.list_keys(state)
        target = records.target_of(state)
        yield from records.measuring(state, [target.key_rows[index].name for index in target.review_order()])


class EXPRESSION_TRANSFER_OT_edit_key(Action):
    """Edit this key in Edit Mode, with its problem areas selected. Later transfers keep your version"""

    bl_idname = "expression_transfer.edit_key"
    bl_label = "Fix by Hand"

    @classmethod
    def why_not(cls, context: bpy.types.Context, state: State) -> str:
        target = state.character(state.target)
        return "" if target and target.review_row() else "Click a key in the list first"

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.modes import select_objects
        from ..state.records import target_of
        from .showing import show_vertices

        target = target_of(state)
        if row := target.review_row():
            select_objects([target.head])
            target.head.active_shape_key_index = target.blocks().find(row.name)
            spots = json.loads(row.spots).get(target.head.name, ()) if row.is_measured else ()
            row.is_measured, row.problems = False, ""
            show_vertices(target.head, [vertex for vertex in spots if vertex < len(target.head.data.vertices)])


CLASSES = (
    EXPRESSION_TRANSFER_OT_step_key,
    EXPRESSION_TRANSFER_OT_end_review,
    EXPRESSION_TRANSFER_OT_measure,
    EXPRESSION_TRANSFER_OT_edit_key,
)
