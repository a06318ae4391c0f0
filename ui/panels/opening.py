"""The Sealed Head panel, with the buttons for outlines and Open Face."""

from __future__ import annotations

import bpy

from ...scene.outline_objects import outline_objects, sealed_mesh
from ...state.properties import State, is_in_scene, state_of
from ...state.session import session
from .widgets import SidebarPanel, button, paragraph


class EXPRESSION_TRANSFER_PT_opening(SidebarPanel):
    bl_label = "Sealed Head"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and not is_opening(state_of(context))

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, state_of(context)
        if sealed_mesh(state.target):
            paragraph(layout, "This head has been opened. To change its outlines, restore it first.")
            button(layout, "restore_mesh", icon="LOOP_BACK")
            return
        paragraph(layout, "For a scan, a sculpt or a generated head, whose eyes or mouth are only painted or carved.")
        opening_buttons(layout, state)


def is_opening(state: State) -> bool:
    """Return whether Open Face is the next step. If so, its buttons move to the top panel."""
    if not is_in_scene(state.target) or sealed_mesh(state.target):
        return False
    return bool(session.offers_opening or session.outlining or outline_objects(state.target))


def opening_buttons(layout: bpy.types.UILayout, state: State) -> None:
    column = layout.column(align=True)
    column.enabled = session.outlining is None
    row = column.row(align=True)
    button(row, "place_outlines", "Adjust Outlines" if outline_objects(state.target) else None, "GREASEPENCIL")
    row.prop(state, "mirror_outlines", text="", icon="MOD_MIRROR")
    button(row, "remove_outlines", "", "X")
    button(column, "propose_outlines", icon="VIEWZOOM")
    row = layout.row(align=True)
    row.enabled, row.scale_y = column.enabled, 1.3
    button(row, "open_face", icon="MOD_EDGESPLIT")
    layout.prop(state, "add_teeth")


CLASSES = (EXPRESSION_TRANSFER_PT_opening,)
