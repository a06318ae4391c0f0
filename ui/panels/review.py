"""The Review panel, which lists keys and mixes with their problems, and the Export panel."""

from __future__ import annotations

from typing import Any

import bpy

from ...pipeline.names.spellings import other_side
from ...solver.review.faults import cure_for
from ...state.cures import CURES
from ...state.guidance import needs_keys
from ...state.properties import KeyRow, State, state_of
from ...state.session import session
from .widgets import RowList, SidebarPanel, button, paragraph

_KEYS_SHOWN = 4  # A mix shows this many of its strongest keys.
_FIGURES = {"eye_showing": "Eye showing", "lid_gap": "Lid gap", "lip_error": "Lip error", "folds": "Folds"}


class EXPRESSION_TRANSFER_UL_review(RowList):
    def draw_row(self, layout: bpy.types.UILayout, character: Any, key: Any) -> None:
        row = layout.row(align=True)
        icon: Any = "ERROR" if key.problems else "CHECKMARK" if key.is_measured else "DOT"
        row.label(text=key.name, icon=icon, translate=False)
        extras = row.row(align=True)
        extras.alignment = "RIGHT"
        if key.kept:
            extras.label(text="", icon="LOCKED" if key.kept == "locked" else "GREASEPENCIL")
        elif key.strength != 1:
            extras.label(text=f"{key.strength:.0%}")

    def arrange(self, state: State, character: Any) -> list[int]:
        return [index for index in character.review_order() if self.passes_filter(character.key_rows[index].name)]


def _draw_key(layout: bpy.types.UILayout, state: State, key: KeyRow) -> None:
    sliders = layout.column(align=True)
    sliders.prop(state, "amount", slider=True)
    if not key.is_mix:
        strength = sliders.row(align=True)
        strength.enabled = not key.kept or state.options()["overwrite"]
        strength.prop(key, "strength", slider=True)
    for problem in key.problems.splitlines():
        paragraph(layout, problem + ".", "ERROR", alert=True)
        if (cure := cure_for(problem)) in CURES:
            button(layout, "cure", CURES[cure][0], "RESTRICT_SELECT_OFF", cure=cure.name)
    if key.is_mix:
        strongest = sorted(key.pose().items(), key=lambda entry: -entry[1])[:_KEYS_SHOWN]
        paragraph(layout, "\n".join(f"{weight:.0%} {name}" for name, weight in strongest), "SHAPEKEY_DATA")
        button(layout, "edit_key", "Fix", "EDITMODE_HLT")
        return
    if key.kept:
        paragraph(layout, f"Your own version was kept: {key.kept}.", "GREASEPENCIL")
    elif key.shaped_by:
        paragraph(layout, f"Follows your {key.shaped_by}.", "LINKED")
    figures = layout.column(align=True)
    figures.scale_y = 0.8
    for name, label in _FIGURES.items():
        if key.is_measured and getattr(key, name) >= 0:
            row = figures.split(factor=0.6)
            row.label(text=label)
            row.label(text=f"{getattr(key, name):.1f} %")
    row = layout.row(align=True)
    button(row, "transfer", "Redo", "FILE_REFRESH", key=key.name)
    button(row, "edit_key", "Fix", "EDITMODE_HLT")
    column = layout.column(align=True)
    if other_side(key.name):
        button(column, "mirror_key", icon="MOD_MIRROR")
    button(column, "reset_key", icon="LOOP_BACK")


class ResultPanel(SidebarPanel):
    """A panel that appears once the target has keys. It hides in Edit Mode, to make room for the Marks panel."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode != "EDIT_MESH" and not needs_keys(state_of(context))


class EXPRESSION_TRANSFER_PT_review(ResultPanel):
    bl_label = "Review"
    bl_order = 1

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, state_of(context)
        target = state.character(state.target)
        if target is None:
            return
        layout.enabled = session.task is None
        actions = layout.column(align=True)
        row = actions.row(align=True)
        button(row, "play_test", icon="PLAY")
        button(row, "import_take", icon="IMPORT")
        button(actions, "measure", icon="VIEWZOOM")
        if target.take_name:
            layout.prop(target, "use_take", text=f"Check in {target.take_name}", translate=False)
        layout.template_list("EXPRESSION_TRANSFER_UL_review", "", target, "key_rows", target, "review_index", rows=6)
        row = layout.row(align=True)
        button(row, "step_key", "", "TRIA_UP", step=-1)
        button(row, "step_key", "", "TRIA_DOWN", step=1)
        button(row, "end_review")
        row.prop(state, "show_trouble", text="", icon="OVERLAY")
        if key := target.review_row():
            _draw_key(layout, state, key)
        folding: Any = layout  # The stubs omit the return type of `panel`.
        header, notes = folding.panel("notes", default_closed=True)
        header.label(text=f"Notes ({len(target.messages)})" if target.messages else "Notes")
        if notes:
            for message in target.messages:
                paragraph(notes, message.text, "ERROR" if message.is_warning else "INFO")


class EXPRESSION_TRANSFER_PT_export(ResultPanel):
    bl_label = "Export"
    bl_order = 2

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        button(column, "save_back", "Into a Copy of Its File", "FILE_TICK")
        row = column.row(align=True)
        button(row, "export", "glTF", "EXPORT", format="GLTF")
        button(row, "export", "FBX", "EXPORT", format="FBX")
        button(row, "export", "VRChat", "EXPORT", format="VRCHAT")
        button(column, "save_sheet", icon="IMAGE_DATA")
        button(column, "remove_marks", icon="TRASH", face="TARGET")


CLASSES = (
    EXPRESSION_TRANSFER_UL_review,
    EXPRESSION_TRANSFER_PT_review,
    EXPRESSION_TRANSFER_PT_export,
)
