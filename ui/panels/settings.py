"""The Settings panel, with the solver's settings and their presets."""

from __future__ import annotations

import bpy
from bl_ui.utils import PresetPanel

from ...pipeline.options import SIMPLE_OPTIONS
from ...pipeline.settings import SOLVER_NAMES
from ...state import settings
from ...state.properties import state_of
from .widgets import SidebarPanel, button


class EXPRESSION_TRANSFER_PT_presets(PresetPanel, bpy.types.Panel):
    bl_label = "Settings Presets"
    preset_subdir = settings.PRESET_FOLDER
    preset_operator = "script.execute_preset"
    preset_add_operator = "expression_transfer.add_preset"


class EXPRESSION_TRANSFER_PT_settings(SidebarPanel):
    bl_label = "Settings"
    bl_order = 6
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        EXPRESSION_TRANSFER_PT_presets.draw_panel_header(self.layout)

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, state_of(context)
        column = layout.column(align=True)
        for option in SIMPLE_OPTIONS:
            (layout if "choices" in option.metadata else column).prop(state, option.name)
        # The numbers that follow a switch belong to it, and are greyed out while it is off.
        numbers = layout
        for name in SOLVER_NAMES:
            value = getattr(state.settings, name)
            if isinstance(value, float):
                numbers.prop(state.settings, name)
            else:
                group = layout.column()
                group.prop(state.settings, name)
                numbers = group.column(align=True)
                numbers.active = value not in (False, "NONE")
        button(layout, "reset_settings", icon="LOOP_BACK")
