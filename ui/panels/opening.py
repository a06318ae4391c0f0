"""The Sealed Head panel, which opens a face without a transfer, and restores it."""

from __future__ import annotations

import bpy

from ...scene.sealed.outline_objects import sealed_mesh
from ...state.properties import state_of
from .widgets import SidebarPanel, button, paragraph, teeth_choice


class EXPRESSION_TRANSFER_PT_opening(SidebarPanel):
    bl_label = "Sealed Head"
    bl_order = 4
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, state_of(context)
        if sealed_mesh(state.target):
            paragraph(layout, "This head has been opened. To change its outlines, restore it first.")
            button(layout, "restore_mesh", icon="LOOP_BACK")
            return
        paragraph(layout, "For a scan, a sculpt or a generated head, whose eyes or mouth are only painted or carved.")
        row = layout.row(align=True)
        button(row, "place_outlines", icon="GREASEPENCIL")
        button(row, "open_face", icon="MOD_EDGESPLIT")
        teeth_choice(layout, state)
