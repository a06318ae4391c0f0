"""The top panel: a tab for each step of the work, the status box, and the chosen step."""

from __future__ import annotations

from typing import Any

import bpy

from ...state.guidance import needs_keys, next_step
from ...state.properties import State, state_of
from ...state.session import session
from . import animate, deliver, review, rig
from .widgets import LINE_HEIGHT, SidebarPanel, button, paragraph, wrapped

_STEPS = {"RIG": rig.draw, "REVIEW": review.draw, "ANIMATE": animate.draw, "DELIVER": deliver.draw}
_STATUS_LINES = 3  # The status box always has this many lines, so that no message moves a button.


def _status(state: State) -> tuple[str, bool]:
    """Return the status box's text, and whether it reports an error."""
    return (session.notice, session.is_error) if session.notice else next_step(state)


def _draw_status(layout: Any, state: State) -> None:
    column = layout.box().column(align=True)
    column.scale_y = LINE_HEIGHT
    if session.task:
        column.label(text=session.task.stage)
        column.label()
        row = column.row(align=True)
        # Blender confuses a `progress` widget under the pointer with the next box, and fills that. A slider is safe.
        row.prop(state, "progress", text="", slider=True)
        button(row, "cancel", "", "X")
        return
    text, column.alert = _status(state)
    lines = wrapped(text)
    is_cut = len(lines) > _STATUS_LINES
    for line in [*lines, *[""] * _STATUS_LINES][: _STATUS_LINES - is_cut]:
        column.label(text=line, translate=False)
    if is_cut:
        column.popover("EXPRESSION_TRANSFER_PT_message", text="Read All")


class EXPRESSION_TRANSFER_PT_message(bpy.types.Panel):
    bl_label = "Message"
    bl_description = "Read the whole message"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"
    bl_ui_units_x = 20

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout  # The stubs make the layout optional.
        paragraph(layout, _status(state_of(context))[0], units=self.bl_ui_units_x)


class EXPRESSION_TRANSFER_PT_main(SidebarPanel):
    bl_label = "Expression Transfer"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return True

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        if state_of(context).step != "RIG":
            row = self.layout.row(align=True)
            button(row, "edit_marks", "", "EDITMODE_HLT")
            row.separator()

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, state_of(context)
        tabs = layout.row(align=True)
        tabs.scale_y = 1.2
        tabs.prop(state, "step", expand=True)
        _draw_status(layout, state)
        if state.step == "RIG" or not needs_keys(state):
            step = layout.column()
            step.enabled = session.task is None
            _STEPS[state.step](step, state)
