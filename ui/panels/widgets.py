"""Pieces that all panels use."""

from __future__ import annotations

from typing import Any

import blf
import bpy

from ..labels import TAB
from ..state import State, state_of

_MARGINS = 92  # the tabs, the panel's and a box's borders, and an icon


class SidebarPanel(bpy.types.Panel):
    """A panel of our tab, shown once there is a target."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = TAB

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        state = state_of(context)
        return state.character(state.target) is not None


class RowList(bpy.types.UIList):
    """A list of a character's rows."""

    def draw_row(self, layout: bpy.types.UILayout, character: Any, row: Any, /) -> None:
        raise NotImplementedError

    def draw_item(  # type: ignore[override]  # Blender leaves out the arguments that are not asked for
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active_data: Any, active_property: Any
    ) -> None:
        self.draw_row(layout, data, item)


def button(
    layout: bpy.types.UILayout, name: str, text: str | None = None, icon: Any = "NONE", **properties: object
) -> None:
    """One of our operators, with these values for its properties."""
    label: dict[str, Any] = {} if text is None else {"text": text}
    operator = layout.operator(f"expression_transfer.{name}", icon=icon, **label)
    for key, value in properties.items():
        setattr(operator, key, value)


def paragraph(layout: bpy.types.UILayout, text: str, icon: Any = "NONE", *, alert: bool = False) -> None:
    """Text that wraps at the sidebar's width, which Blender's labels do not."""
    context = bpy.context
    scale = context.preferences.system.ui_scale
    room = context.region.width - (_MARGINS - 20 * (icon == "NONE")) * scale
    blf.size(0, context.preferences.ui_styles[0].widget.points * scale)
    lines: list[str] = []
    for sentence in text.splitlines():
        lines.append("")
        for word in sentence.split():
            if lines[-1] and blf.dimensions(0, f"{lines[-1]} {word}")[0] > room:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".lstrip()
    column = layout.column(align=True)
    column.scale_y, column.alert = 0.8, alert
    for number, line in enumerate(lines):
        column.label(text=line, icon="BLANK1" if number and icon != "NONE" else icon, translate=False)


def hint(layout: bpy.types.UILayout, text: str) -> None:
    column = layout.column()
    column.active = False
    paragraph(column, text)


def face_switch(layout: bpy.types.UILayout, state: State) -> None:
    """Which face the panel is about, where there are two."""
    if len(state.heads()) < 2:
        return
    if bpy.context.edit_object:
        layout.label(text="Source" if state.shown_head() == state.source else "Target", icon="EDITMODE_HLT")
    else:
        layout.row().prop(state, "side", expand=True)
