"""The Parts panel, which lists a face's objects and their roles, and the Protected Region panel."""

from __future__ import annotations

from typing import Any

import bpy

from ...solver.model.names import PROTECT, Role
from ...state.guidance import present_marks
from ...state.labels import ROLES, contents_of
from ...state.properties import PartRow, State, is_in_scene, state_of
from .marks import select_and_clear
from .widgets import RowList, SidebarPanel, button, face_switch, paragraph

_SET_ROLE = "expression_transfer.set_role"


class EXPRESSION_TRANSFER_UL_parts(RowList):
    def draw_row(self, layout: bpy.types.UILayout, character: Any, part: Any) -> None:
        row = layout.row(align=True)
        if part.object == character.head:
            row.label(text="", icon="USER")
        else:
            row.prop(part, "use", text="", icon="CHECKBOX_HLT" if part.use else "CHECKBOX_DEHLT", emboss=False)
        row.active = part.use
        row.label(text=part.object.name if part.object else "", translate=False)
        if part.roles:
            row.label(text=contents_of([Role(found.name) for found in part.roles]))

    def arrange(self, state: State, character: Any) -> list[int]:
        parts = enumerate(character.parts)
        return [index for index, part in parts if is_in_scene(part.object) and self.passes_filter(part.object.name)]


def _draw_roles(layout: bpy.types.UILayout, part: PartRow) -> None:
    name, corrections = part.object.name, present_marks(part.object)
    column = layout.column(align=True)
    for found in part.roles:
        role = Role(found.name)
        label, _, color = ROLES[role]
        row = column.row(align=True)
        row.template_node_socket(color=color)
        row.separator()
        menu = row.operator_menu_enum(
            _SET_ROLE, "role", text=label, icon="PINNED" if role.mark in corrections else "NONE"
        )
        menu.object, menu.taken_for = name, role.value
        button(row, "select_part", "", "RESTRICT_SELECT_OFF", object=name, taken_for=role.value)
    if not part.roles:
        column.operator_menu_enum(_SET_ROLE, "role").object = name


def role_menu(layout: bpy.types.UILayout) -> None:
    layout.operator_menu_enum(_SET_ROLE, "role", text="Selected Vertices Are...", icon="VERTEXSEL")


def protect_buttons(row: bpy.types.UILayout) -> None:
    button(row, "protect", "Protect", held=True)
    button(row, "protect", "Release", held=False)


class EXPRESSION_TRANSFER_PT_parts(SidebarPanel):
    bl_label = "Parts"
    bl_order = 4
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        row, state = self.layout.row(align=True), state_of(context)
        if character := state.character(state.shown_head()):
            count = len(character.objects())
            row.label(text=f"{count} object{'s' * (count > 1)}")
        row.prop(state, "show_parts", text="", icon="HIDE_OFF" if state.show_parts else "HIDE_ON", emboss=False)
        row.separator()

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, state_of(context)
        face_switch(layout, state)
        row = layout.row(align=True)
        button(row, "find_parts", "Find", "VIEWZOOM")
        button(row, "add_parts", "Selected", "ADD")
        character = state.character(state.shown_head())
        if character is None:
            return
        rows = min(max(len(character.parts), 2), 7)
        layout.template_list("EXPRESSION_TRANSFER_UL_parts", "", character, "parts", character, "part_index", rows=rows)
        if 0 <= character.part_index < len(character.parts):
            part = character.parts[character.part_index]
            if part.use and is_in_scene(part.object):
                _draw_roles(layout, part)
        if context.mode == "EDIT_MESH":
            role_menu(layout)
        else:
            paragraph(layout, "To correct one island, select it in Edit Mode.")


class EXPRESSION_TRANSFER_PT_protect(SidebarPanel):
    bl_label = "Protected Region"
    bl_parent_id = "EXPRESSION_TRANSFER_PT_parts"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, state_of(context)
        paragraph(layout, "Stays still in every key: horns, a helmet, a neck seam.")
        row = layout.row(align=True)
        protect_buttons(row)
        head = context.edit_object or state.shown_head()
        select_and_clear(row, PROTECT, head is not None and PROTECT in present_marks(head))
        button(layout, "paint_protect", icon="WPAINT_HLT")
