"""The Style panel, and the panel that shows which expression each of the character's own keys was matched to."""

from __future__ import annotations

from typing import Any

import bpy

from ...pipeline.names.meanings import LEFT_OUT
from ...pipeline.settings import AUTOMATIC, STYLES
from ...state.properties import State, is_in_scene, state_of
from .widgets import RowList, SidebarPanel, button, paragraph


class EXPRESSION_TRANSFER_PT_style(SidebarPanel):
    bl_label = "Style"
    bl_order = 5
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        state = state_of(context)
        target = state.character(state.target)
        used = target.style if target and state.settings.style == AUTOMATIC else state.settings.style
        if used in STYLES and not is_in_scene(state.source):
            row = self.layout.row(align=True)
            row.label(text=STYLES[used])
            row.separator()

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, state_of(context)
        styles = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        styles.active = not is_in_scene(state.source)
        styles.prop(state.settings, "style", expand=True)
        column = layout.column(align=True)
        for name in ("brow_strength", "eye_strength", "mouth_strength"):
            column.prop(state.settings, name, slider=True)
        text = "Lids Meet (%)" if state.settings.lids_meet else "Lids Meet (Automatic)"
        layout.prop(state.settings, "lids_meet", text=text, slider=True)


class EXPRESSION_TRANSFER_UL_own_keys(RowList):
    def draw_row(self, layout: bpy.types.UILayout, character: Any, key: Any) -> None:
        row = layout.split(factor=0.56, align=True)
        row.label(text=key.name, icon="CHECKMARK" if key.taken_for else "BLANK1", translate=False)
        meaning = "Left Out" if key.choice == LEFT_OUT else key.choice or key.taken_for or "Not Used"
        button(row, "take_key_for", meaning, "PINNED" if key.choice else "NONE", key=key.name)

    def arrange(self, state: State, character: Any) -> list[int]:
        rows = enumerate(character.own_rows)
        shown = [(not row.taken_for, index) for index, row in rows if row.is_listed and self.passes_filter(row.name)]
        return [index for _, index in sorted(shown)]


class EXPRESSION_TRANSFER_PT_own_keys(SidebarPanel):
    bl_label = "Match Own Keys"
    bl_order = 5
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(state_of(context).settings, "match_own_keys", text="")

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, state_of(context)
        layout.active = state.settings.match_own_keys
        target = state.character(state.target)
        if target is None or not any(row.is_listed for row in target.own_rows):
            paragraph(layout, "After a transfer, this lists the character's own keys and those that you fixed.")
            return
        layout.template_list("EXPRESSION_TRANSFER_UL_own_keys", "", target, "own_rows", target, "own_index", rows=6)
        if 0 <= target.own_index < len(target.own_rows) and (row := target.own_rows[target.own_index]).note:
            paragraph(layout, f"{row.name}: {row.note}.", "INFO")
