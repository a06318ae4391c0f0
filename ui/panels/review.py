"""The Review step, which lists keys and mixes with their problems."""

from __future__ import annotations

from typing import Any

import bpy

from ...pipeline.names.spellings import other_side
from ...solver.review.faults import cure_for
from ...state.cures import CURES
from ...state.properties import KeyRow, State, state_of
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


def draw(layout: bpy.types.UILayout, state: State) -> None:
    target = state.character(state.target)
    if target is None:
        return
    row = layout.row(align=True)
    button(row, "play_test", icon="PLAY")
    button(row, "measure", icon="VIEWZOOM")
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


class EXPRESSION_TRANSFER_PT_notes(SidebarPanel):
    bl_label = "Notes"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        state = state_of(context)
        target = state.character(state.target)
        return state.step == "REVIEW" and bool(target and target.messages)

    def draw(self, context: bpy.types.Context) -> None:
        state = state_of(context)
        target = state.character(state.target)
        for message in target.messages if target else ():
            paragraph(self.layout, message.text, "ERROR" if message.is_warning else "INFO")


CLASSES = (EXPRESSION_TRANSFER_UL_review, EXPRESSION_TRANSFER_PT_notes)
