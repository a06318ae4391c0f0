"""The Review step, which lists keys and mixes with their problems."""

from __future__ import annotations

from typing import Any, ClassVar

import bpy

from ...pipeline.names.spellings import other_side
from ...solver.review.faults import Cure, cure_for
from ...state.cures import CURES
from ...state.guidance import is_fixing
from ...state.properties import KeyRow, State, state_of
from .marks import draw_marks
from .parts import protect_buttons, role_menu
from .widgets import LINE_HEIGHT, RowList, SidebarPanel, big_row, button, paragraph

_KEYS_SHOWN = 4  # A mix shows this many of its strongest keys.
# Each figure has a label, and the least value in % that is shown. The last two are 0 wherever they do not apply.
_FIGURES = {
    "eye_showing": ("Eye showing", 0),
    "lid_gap": ("Lid gap", 0),
    "lip_error": ("Lip error", 0.1),
    "folds": ("Folds", 0.1),
}


class EXPRESSION_TRANSFER_UL_review(RowList):
    headings: ClassVar[dict[str, str]] = {}  # This has each group's heading, under the name of its first row.

    def draw_row(self, layout: bpy.types.UILayout, character: Any, key: Any) -> None:
        columns = layout.split(factor=0.26, align=True)
        columns.label(text=self.headings.get(key.name, ""))
        row = columns.row(align=True)
        row.label(text=key.name, translate=False)
        extras = row.row(align=True)
        extras.alignment = "RIGHT"
        if key.kept:
            extras.label(text="", icon="LOCKED" if key.kept == "locked" else "GREASEPENCIL")
        elif key.strength != 1:
            extras.label(text=f"{key.strength:.0%}")
        if key.problems:
            extras.label(text="", icon="ERROR")

    def arrange(self, state: State, character: Any) -> list[int]:
        rows = character.key_rows
        shown = {i: heading for i, heading in character.review_groups().items() if self.passes_filter(rows[i].name)}
        firsts = {heading: rows[index].name for index, heading in reversed(shown.items())}
        type(self).headings = {name: heading for heading, name in firsts.items()}
        return list(shown)


def _draw_findings(layout: bpy.types.UILayout, key: KeyRow) -> None:
    for problem in key.problems.splitlines():
        paragraph(layout, problem + ".", alert=True)
        if (cure := cure_for(problem)) in CURES:
            button(layout, "cure", CURES[cure][0], "RESTRICT_SELECT_OFF", cure=cure.name)
    if key.is_mix:
        strongest = sorted(key.pose().items(), key=lambda entry: -entry[1])[:_KEYS_SHOWN]
        paragraph(layout, "\n".join(f"{weight:.0%} {name}" for name, weight in strongest), "SHAPEKEY_DATA")
        return
    if key.kept:
        paragraph(layout, f"Your version is kept: {key.kept}.", "GREASEPENCIL")
    elif key.shaped_by:
        paragraph(layout, f"Follows your {key.shaped_by}.", "LINKED")
    figures = layout.column(align=True)
    figures.scale_y = LINE_HEIGHT
    for name, (label, least) in _FIGURES.items():
        # Hidden folds count too, so the figure is shown only with a problem, or it would worry the artist.
        if key.is_measured and getattr(key, name) >= least and (name != "folds" or key.problems):
            row = figures.split(factor=0.6)
            row.label(text=label)
            row.label(text=f"{getattr(key, name):.1f} %")


def _draw_key(layout: bpy.types.UILayout, state: State, key: KeyRow) -> None:
    """Draw the posed key's buttons, and under them its findings, whose length varies."""
    sliders = layout.row(align=True)
    sliders.prop(state, "amount", slider=True)
    strength = sliders.row(align=True)
    strength.enabled = not key.is_mix and (not key.kept or state.options()["overwrite"])
    strength.prop(key, "strength", slider=True)
    column = layout.column(align=True)
    row = column.row(align=True)
    button(row, "edit_key", "Fix", "EDITMODE_HLT")
    button(row, "edit_key", "Sculpt", "SCULPTMODE_HLT", sculpt=True)
    row = column.row(align=True)
    row.enabled = not key.is_mix
    button(row, "transfer", "Redo", key=key.name)
    mirror = row.row(align=True)
    mirror.enabled = bool(other_side(key.name))
    button(mirror, "mirror_key", "Mirror")
    button(row, "reset_key", "Reset")
    _draw_findings(layout, key)


def _draw_fix(layout: Any, state: State, key: KeyRow) -> None:
    obj: Any = bpy.context.active_object
    layout.label(
        text=obj.active_shape_key.name if obj.active_shape_key else obj.name, icon="SHAPEKEY_DATA", translate=False
    )
    modes = layout.row(align=True)
    for mode, label, icon in (("EDIT", "Edit Mode", "EDITMODE_HLT"), ("SCULPT", "Sculpt Mode", "SCULPTMODE_HLT")):
        modes.operator("object.mode_set", text=label, icon=icon, depress=obj.mode == mode).mode = mode
    layout.prop(state, "amount", slider=True)
    button(big_row(layout), "end_fix", icon="CHECKMARK")
    for problem in key.problems.splitlines():
        paragraph(layout, problem + ".")


def _draw_cure(layout: bpy.types.UILayout, state: State) -> None:
    if state.cure == Cure.PARTS.name:
        role_menu(layout)
    elif state.cure == Cure.PROTECT.name:
        protect_buttons(layout.row(align=True))
    else:
        draw_marks(layout, state)
    row = big_row(layout)
    button(row, "transfer", "Transfer Again", "SHAPEKEY_DATA")
    button(row, "end_fix", "", "X")


def draw(layout: bpy.types.UILayout, state: State) -> None:
    target = state.character(state.target)
    if target is None:
        return
    key = target.review_row()
    if is_fixing(state):
        if key:
            _draw_fix(layout, state, key)
        else:
            _draw_cure(layout, state)
        return
    row = layout.row(align=True)
    button(row, "play_test", icon="PLAY")
    button(row, "measure", icon="VIEWZOOM")
    if target.take_name:
        layout.prop(target, "use_take", text=f"Check in {target.take_name}", translate=False)
    layout.template_list("EXPRESSION_TRANSFER_UL_review", "", target, "key_rows", target, "review_index", rows=8)
    row = layout.row(align=True)
    button(row, "step_key", "", "TRIA_UP", step=-1)
    button(row, "step_key", "", "TRIA_DOWN", step=1)
    button(row, "end_review")
    row.prop(state, "show_trouble", text="", icon="OVERLAY")
    if key:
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
