"""The Marks and Landmarks panels, which show what is marked and hold the marking tools."""

from __future__ import annotations

from typing import Any

import bpy

from ...solver.model.names import ENOUGH_LIP_PAIRS, LIP_PAIR_PREFIX, POINT_PREFIX, SIDES
from ...state.guidance import is_marked, lip_pairs, present_marks
from ...state.labels import OPENINGS
from ...state.properties import State, state_of
from .widgets import SidebarPanel, button, face_switch, paragraph


def select_and_clear(row: bpy.types.UILayout, mark: str, exists: bool) -> None:
    buttons = row.row(align=True)
    buttons.enabled = exists
    button(buttons, "select_mark", "", "RESTRICT_SELECT_OFF", mark=mark)
    button(buttons, "clear_mark", "", "X", mark=mark)


def draw_marks(layout: bpy.types.UILayout, state: State) -> None:
    is_editing = bpy.context.mode == "EDIT_MESH"
    head = bpy.context.edit_object if is_editing else state.shown_head()
    if head is None:
        return
    marks = present_marks(head)
    face_switch(layout, state)
    is_elsewhere = head not in state.heads()
    if is_elsewhere:
        paragraph(layout, f'You are editing "{head.name}", not the head.', "INFO")
    row = layout.row(align=True)
    button(row, "detect_marks", "Detect", "VIEWZOOM")
    if is_elsewhere or not is_editing:
        button(row, "edit_marks", "By Hand", "EDITMODE_HLT")

    column = layout.column()
    for opening, (label, halves) in OPENINGS.items():
        exists = any(half in marks for half in halves)
        row = column.row(align=True)
        icon = "CHECKMARK" if is_marked(opening, marks) else "ERROR" if exists else "RADIOBUT_OFF"
        row.label(text=label, icon=icon)  # type: ignore[arg-type]  # The stubs want a literal.
        if opening in SIDES and not exists and any(is_marked(side, marks) for side in SIDES):
            button(row, "mirror_eye", "" if is_editing else "Mirror", "MOD_MIRROR", to=opening)
        if not is_editing and not is_marked(opening, marks):
            button(row, "point_at", "", "EYEDROPPER", opening=opening)
        if is_editing:
            narrow = row.row(align=True)
            narrow.ui_units_x = 3.3
            button(narrow, "mark_loop", "Replace" if exists else "Mark", opening=opening)
        select_and_clear(row, opening, exists)

    pairs = len(lip_pairs(marks))
    if pairs or is_editing:
        row = column.row(align=True)
        needs_more = pairs and not is_marked("LIPS", marks)
        row.label(text=f"Pairs: {pairs} of {ENOUGH_LIP_PAIRS}" if needs_more else f"Lip Pairs: {pairs}", icon="LINKED")
        if is_editing:
            narrow = row.row(align=True)
            narrow.ui_units_x = 3.3
            button(narrow, "add_lip_pair", "Add")
        select_and_clear(row, LIP_PAIR_PREFIX + "*", pairs > 0)


class EXPRESSION_TRANSFER_PT_marks(SidebarPanel):
    bl_label = "Marks"
    bl_order = 3

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        row, state = self.layout.row(align=True), state_of(context)
        row.prop(state, "show_marks", text="", icon="HIDE_OFF" if state.show_marks else "HIDE_ON", emboss=False)
        row.menu("EXPRESSION_TRANSFER_MT_marks", text="", icon="DOWNARROW_HLT")
        row.separator()

    def draw(self, context: bpy.types.Context) -> None:
        draw_marks(self.layout, state_of(context))


class EXPRESSION_TRANSFER_MT_marks(bpy.types.Menu):
    bl_label = "More Marking Tools"

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout  # The stubs make the layout optional.
        button(layout, "mirror_eye", "Mirror Left Eye to Right", "MOD_MIRROR", to="R")
        button(layout, "mirror_eye", "Mirror Right Eye to Left", to="L")
        button(layout, "swap_eyes", icon="ARROW_LEFTRIGHT")
        layout.operator_menu_enum("expression_transfer.swap_halves", "opening")
        for half in ("UPPER", "LOWER"):
            text = f"Set {half.title()} Half to Selection"
            layout.operator_menu_enum("expression_transfer.mark_half", "opening", text=text).half = half
        layout.separator()
        button(layout, "copy_marks", icon="COPYDOWN")
        layout.operator_context = "INVOKE_DEFAULT"
        button(layout, "save_marks", "Save Marks...", "EXPORT")
        button(layout, "load_marks", "Load Marks...", "IMPORT")
        layout.separator()
        button(layout, "remove_marks", icon="TRASH")


class EXPRESSION_TRANSFER_PT_landmarks(SidebarPanel):
    bl_label = "Landmarks"
    bl_parent_id = "EXPRESSION_TRANSFER_PT_marks"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, state_of(context)
        heads = state.heads()
        if len(heads) == 2 and all(head.mode == "EDIT" for head in heads):
            paragraph(layout, "Click a vertex on one face, and Shift+click the same place on the other.")
        else:
            paragraph(layout, "Optional. They help where a brow, the nose or the chin moves in the wrong place.")
            button(layout, "edit_landmarks", icon="EDITMODE_HLT")
        if context.mode == "EDIT_MESH":
            button(layout, "add_landmark", icon="ADD")
        on_target = present_marks(state.target)
        on_source = present_marks(state.source) if len(heads) == 2 else []
        column = layout.column(align=True)
        for mark in dict.fromkeys(mark for mark in (*on_target, *on_source) if mark.startswith(POINT_PREFIX)):
            name, row = mark.removeprefix(POINT_PREFIX), column.row(align=True)
            if mark in on_target and mark in on_source:
                row.label(text=name, icon="CHECKMARK", translate=False)
            else:
                row.label(text=f"{name}: {'target' if mark in on_target else 'source'} only", icon="ERROR")
            button(row, "add_landmark", "", "VERTEXSEL", landmark=name)
            button(row, "remove_landmark", "", "X", landmark=name)
