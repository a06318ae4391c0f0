"""Operators that choose the target, add the sample scene, and save or reset the settings."""

import bpy
from bl_operators.presets import AddPresetBase

from ..state import settings
from ..state.guidance import likely_head
from ..state.properties import State
from .base import BaseOperator


class EXPRESSION_TRANSFER_OT_use_selected(BaseOperator):
    """Make the selected head the target. The eyes, teeth and other meshes that sit in it become its parts"""

    bl_idname = "expression_transfer.use_selected"
    bl_label = "Use Selected Head"

    @staticmethod
    def why_not(state: State, /) -> str:
        return "" if likely_head(bpy.context) else "Select the head's mesh first"

    def run(self, context: bpy.types.Context, state: State) -> None:
        state.target = likely_head(context)


class EXPRESSION_TRANSFER_OT_add_sample(BaseOperator):
    """Add a source face and a different head to try the transfer on"""

    bl_idname = "expression_transfer.add_sample"
    bl_label = "Add Sample Scene"

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.built_in import add_sample_scene
        from ..scene.editing.modes import select_objects, set_mode
        from .showing import bounds, frame

        set_mode("OBJECT")
        present = [obj for obj in context.visible_objects if obj.type == "MESH"]
        source, target = add_sample_scene()
        # Move the sample aside, or it would be inside the default cube and take nearby meshes for parts.
        if present:
            low, high = bounds([source, target])
            shift = bounds(present)[1].x - low.x + (high - low).x
            for obj in (source, target):
                obj.location.x += shift
        select_objects([target])
        state.source, state.target = source, target
        frame([source, target])
        if len(present) < 2 and isinstance(context.space_data, bpy.types.SpaceView3D):
            # Change the shading only in a new file, where the artist has not chosen one.
            context.space_data.shading.color_type = "VERTEX"


class EXPRESSION_TRANSFER_OT_add_preset(AddPresetBase, bpy.types.Operator):  # type: ignore[misc]  # mixin stubs
    """Save the settings as a preset, or remove one"""

    bl_idname = "expression_transfer.add_preset"
    bl_label = "Add Settings Preset"

    preset_menu = "EXPRESSION_TRANSFER_PT_presets"
    preset_subdir = settings.PRESET_FOLDER
    # The paths are written in full, because Blender's `preset_defines` do not work on Python 3.13.
    preset_values = tuple(f"bpy.context.scene.expression_transfer.settings.{name}" for name in settings.NAMES)


class EXPRESSION_TRANSFER_OT_reset_settings(BaseOperator):
    """Set all settings to their defaults, which suit every kind of head"""

    bl_idname = "expression_transfer.reset_settings"
    bl_label = "Restore Defaults"

    def run(self, context: bpy.types.Context, state: State) -> None:
        for name in settings.NAMES:
            state.settings.property_unset(name)
        for name in state.options():
            state.property_unset(name)
