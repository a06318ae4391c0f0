"""The top panel: source and target, platforms, the Transfer button, the next step, and the last warnings."""

from __future__ import annotations

import bpy

from ...pipeline.names.platforms import platform_sets
from ...state.guidance import likely_head, next_step, obstacle
from ...state.properties import is_in_scene, state_of
from ...state.session import session
from .widgets import SidebarPanel, button, paragraph, teeth_choice

_MOST_WARNINGS = 3


class EXPRESSION_TRANSFER_PT_main(SidebarPanel):
    bl_label = "Expression Transfer"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return True

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, state_of(context)
        faces = layout.column()
        faces.enabled = session.task is None
        for name, placeholder in (("source", "Built-in Face"), ("target", "Your Head")):
            row = faces.split(factor=0.26)
            row.label(text=name.title())
            row.prop(state, name, text="", placeholder=placeholder)
            if name == "source" and is_in_scene(state.source) and state.source.find_armature():
                row = faces.split(factor=0.26)
                row.label()
                row.prop(state, "poses")
        row = faces.split(factor=0.26)
        row.label(text="Also for")
        platforms = row.grid_flow(row_major=True, columns=3, even_columns=True, align=True)
        for name in platform_sets():
            platforms.prop(state.platforms, name, toggle=True)

        row = layout.row(align=True)
        row.scale_y = 1.6
        if session.task:
            # The bar must not replace the button under the pointer, or Blender draws the next box there as a bar.
            row.label(text="You can go on looking around.", icon="TIME")
            row = layout.row(align=True)
            row.progress(factor=session.task.fraction, text=session.task.stage)
            button(row, "cancel", "", "X")
            return
        if work := session.outlining:
            offer = row.row(align=True)
            offer.enabled = not work.unfinished
            button(offer, "transfer", "Open and Transfer", "MOD_EDGESPLIT", open_face=True)
            button(row, "remove_outlines", "", "X")
            box = layout.box()
            paragraph(box, session.notice, "ERROR" if session.is_error else "FORWARD", alert=session.is_error)
            teeth_choice(box, state)
            return
        if not is_in_scene(state.target) and (head := likely_head(context)):
            button(row, "use_selected", f'Use "{head.name}" as Target', "EYEDROPPER")
        else:
            row.enabled = not obstacle(state)
            button(row, "transfer", icon="SHAPEKEY_DATA")
            button(row, "transfer_all", "", "COMMUNITY")

        if session.notice:
            paragraph(layout.box(), session.notice, "ERROR", alert=session.is_error)
        else:
            step, is_wrong = next_step(state)
            paragraph(layout.box(), step, "ERROR" if is_wrong else "FORWARD")
        target = state.character(state.target)
        if target is None:
            button(layout, "add_sample", icon="MONKEY")
            return
        for message in [message for message in target.messages if message.is_warning][:_MOST_WARNINGS]:
            paragraph(layout.box(), message.text, "ERROR", alert=True)


CLASSES = (EXPRESSION_TRANSFER_PT_main,)
