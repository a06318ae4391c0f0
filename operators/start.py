"""Getting started: choosing the target, the sample scene, and the settings' presets."""

import bpy
from bl_operators.presets import AddPresetBase

from ..scene.editing.context import current
from ..ui import settings
from ..ui.guidance import likely_head
from ..ui.state import State
from .base import Action


class EXPRESSION_TRANSFER_OT_use_selected(Action):
    """Make the selected head the target. The eyes, teeth and other meshes that sit in it become its parts"""

    bl_idname = "expression_transfer.use_selected"
    bl_label = "Use Selected Head"

    @classmethod
    def why_not(cls, context: bpy.types.Context, state: State) -> str:
        return "" if likely_head(context) else "Select the head's mesh first"

    def run(self, context: bpy.types.Context, state: State) -> None:
        state.target = likely_head(context)


class EXPRESSION_TRANSFER_OT_add_sample(Action):
    """Add a source face and a different head to try the transfer on"""

    bl_idname = "expression_transfer.add_sample"
    bl_label = "Add Sample Scene"

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.modes import set_mode
        from ..scene.sample import add_sample_scene
        from .showing import frame

        set_mode("OBJECT")
        source, target = add_sample_scene()
        current().view_layer.update()
        state.source, state.target = source, target
        frame([source, target])


class EXPRESSION_TRANSFER_OT_add_preset(AddPresetBase, bpy.types.Operator):  # type: ignore[misc]  # mixin stubs
    """Save the settings as a preset, or remove one"""

    bl_idname = "expression_transfer.add_preset"
    bl_label = "Add Settings Preset"

    preset_menu = "EXPRESSION_TRANSFER_PT_presets"
    preset_subdir = settings.PRESET_FOLDER
    preset_defines = ("settings = bpy.context.scene.expression_transfer.settings",)
    preset_values = tuple(f"settings.{name}" for name in settings.NAMES)


class EXPRESSION_TRANSFER_OT_reset_settings(Action):
    """Set all settings to their defaults, which suit every kind of head"""

    bl_idname = "expression_transfer.reset_settings"
    bl_label = "Restore Defaults"

    def run(self, context: bpy.types.Context, state: State) -> None:
        for name in settings.NAMES:
            state.settings.property_unset(name)
        for name in settings.OPTIONS:
            state.property_unset(name)


CLASSES = (
    EXPRESSION_TRANSFER_OT_use_selected,
    EXPRESSION_TRANSFER_OT_add_sample,
    EXPRESSION_TRANSFER_OT_add_preset,
    EXPRESSION_TRANSFER_OT_reset_settings,
)
