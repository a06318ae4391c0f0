"""The Keys panel, where the artist ticks the keys to transfer."""

from __future__ import annotations

from typing import Any

import bpy

from ...state.properties import State, state_of
from ...state.session import redraw, session
from .widgets import RowList, SidebarPanel, button


class EXPRESSION_TRANSFER_UL_keys(RowList):
    def draw_row(self, layout: bpy.types.UILayout, character: Any, key: Any) -> None:
        row = layout.row(align=True)
        row.prop(key, "use", text="", icon="CHECKBOX_HLT" if key.use else "CHECKBOX_DEHLT", emboss=False)
        row.label(text=key.name, translate=False)

    def draw_filter(self, context: Any, layout: bpy.types.UILayout) -> None:
        layout.prop(state_of(context), "key_filter", text="", icon="VIEWZOOM")

    def arrange(self, state: State, character: Any) -> list[int]:
        return [i for i, row in enumerate(character.key_rows) if row.in_source and state.matches_filter(row.name)]


def list_keys_again() -> None:
    """Refresh the list of keys. This runs from a timer, because a panel may not change data while it is drawn."""
    from ...state.reactions import keys_changed, react

    react(keys_changed, state_of(bpy.context), bpy.context)
    redraw()


class EXPRESSION_TRANSFER_PT_keys(SidebarPanel):
    bl_label = "Keys"
    bl_order = 5
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        state = state_of(context)
        if target := state.character(state.target):
            ticks = [row.use for row in target.key_rows if row.in_source]
            row = self.layout.row(align=True)
            row.label(text=f"{sum(ticks)} of {len(ticks)}")
            row.separator()

    def draw(self, context: bpy.types.Context) -> None:
        from ...state.records import source_keys

        layout, state = self.layout, state_of(context)
        target = state.character(state.target)
        if target is None:
            return
        listed = [row.name for row in target.key_rows if row.in_source]
        if not (session.notice or session.task) and listed != source_keys(state):
            bpy.app.timers.register(list_keys_again)
        row = layout.row(align=True)
        row.prop(state, "key_filter", text="", icon="VIEWZOOM", placeholder="Filter")
        button(row, "tick_keys", "", "CHECKBOX_HLT", use=True)
        button(row, "tick_keys", "", "CHECKBOX_DEHLT", use=False)
        layout.template_list("EXPRESSION_TRANSFER_UL_keys", "", target, "key_rows", target, "key_index", rows=6)
