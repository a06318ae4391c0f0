"""Base classes and widgets that the panels share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import blf
import bpy

from ...scene.context import current
from ...state.labels import TAB
from ...state.properties import State, state_of

# The sidebar's tabs, the borders of a panel and a box, and an icon take this many pixels at a UI scale of 1.
_MARGINS = 92
_UNIT_PIXELS = 20  # This is Blender's unit of layout, and the width of an icon.
LINE_HEIGHT = 0.8  # Lines of text are this many units apart.


class SidebarPanel(bpy.types.Panel):
    """A panel in the extension's tab, which appears in the Rig step once there is a target."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = TAB

    if TYPE_CHECKING:
        layout: bpy.types.UILayout  # The stubs make the layout optional.

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        state = state_of(context)
        return state.step == "RIG" and state.character(state.target) is not None


class RowList(bpy.types.UIList):
    """A list of one of a character's collections. Subclasses draw a row, and choose the rows and their order."""

    def draw_row(self, layout: bpy.types.UILayout, character: Any, row: Any, /) -> None:
        raise NotImplementedError

    def arrange(self, state: State, character: Any) -> list[int]:
        """Return the indices of the rows to show, in order."""
        raise NotImplementedError

    def filter_items(self, context: Any, data: Any, name: str) -> Any:
        order, indices = self.arrange(state_of(context), data), range(len(getattr(data, name)))
        places = {index: place for place, index in enumerate(dict.fromkeys([*order, *indices]))}
        return [self.bitflag_filter_item * (places[i] < len(order)) for i in indices], [places[i] for i in indices]

    def passes_filter(self, name: str) -> bool:
        return self.filter_name.casefold() in name.casefold()

    def draw_filter(self, context: Any, layout: Any) -> None:
        layout.prop(self, "filter_name", text="", icon="VIEWZOOM")

    def draw_item(  # type: ignore[override]  # Blender passes only the arguments that are declared.
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active_data: Any, active_property: Any
    ) -> None:
        self.draw_row(layout, data, item)


def button(
    layout: bpy.types.UILayout, name: str, text: str | None = None, icon: Any = "NONE", **properties: object
) -> None:
    """Draw a button for the operator `expression_transfer.<name>`, with these values for its properties."""
    label: dict[str, Any] = {} if text is None else {"text": text}
    operator = layout.operator(f"expression_transfer.{name}", icon=icon, **label)
    for key, value in properties.items():
        setattr(operator, key, value)


def text_width(text: str) -> float:
    """Return the text's width in pixels, at the size last set for the default font."""
    measure: Any = blf.dimensions  # The stub omits the return type.
    return float(measure(0, text)[0])


def wrapped(text: str, indent: int = 0, units: int = 0) -> list[str]:
    """Break text into lines that fit the sidebar, or a width in layout `units`, beside `indent` icons."""
    context = current()
    scale = context.preferences.system.ui_scale
    width = units * _UNIT_PIXELS * scale or context.region.width - (_MARGINS - _UNIT_PIXELS) * scale
    line_width = width - indent * _UNIT_PIXELS * scale
    blf.size(0, context.preferences.ui_styles[0].widget.points * scale)
    lines: list[str] = []
    for sentence in text.splitlines():
        lines.append("")
        for word in sentence.split():
            if lines[-1] and text_width(f"{lines[-1]} {word}") > line_width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".lstrip()
    return lines


def paragraph(
    layout: bpy.types.UILayout, text: str, icon: Any = "NONE", *, alert: bool = False, units: int = 0
) -> None:
    """Draw wrapped text, since Blender's labels do not wrap."""
    column = layout.column(align=True)
    column.scale_y, column.alert = LINE_HEIGHT, alert
    for number, line in enumerate(wrapped(text, icon != "NONE", units)):
        column.label(text=line, icon="BLANK1" if number and icon != "NONE" else icon, translate=False)


def section(layout: bpy.types.UILayout, title: str) -> bpy.types.UILayout:
    """Draw a box with a heading, and return the column for the buttons in it."""
    column = layout.box().column()
    column.label(text=title)
    return column


def big_row(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    """Return a tall row, for the button that a step is about."""
    layout.separator(factor=0.5)
    row = layout.row(align=True)
    row.scale_y = 1.6
    layout.separator(factor=0.5)
    return row


def face_switch(layout: bpy.types.UILayout, state: State) -> None:
    """Draw the switch between target and source, if both are chosen."""
    if len(state.heads()) < 2:
        return
    if bpy.context.edit_object:
        layout.label(text="Source" if state.shown_head() == state.source else "Target", icon="EDITMODE_HLT")
    else:
        layout.row().prop(state, "side", expand=True)


def teeth_choice(layout: Any, state: State) -> None:
    row = layout.row()
    row.prop(state, "add_teeth")
    kind = row.row()
    kind.active = state.add_teeth
    kind.prop(state, "teeth_kind", text="")
