"""The Animate step: the face's controls, recorded takes, and speech."""

from __future__ import annotations

import bpy

from ...operators.controls import has_controls
from ...state.properties import State
from .widgets import button, section


def draw(layout: bpy.types.UILayout, state: State) -> None:
    _draw_controls(section(layout, "Controls"), state)
    _draw_takes(section(layout, "Takes"), state)
    _draw_speech(section(layout, "Speech"))


def _draw_controls(layout: bpy.types.UILayout, state: State) -> None:
    if not has_controls(state):
        button(layout, "add_controls", icon="ARMATURE_DATA")
        return
    row = layout.row(align=True)
    button(row, "add_controls", "Pose Controls", "POSE_HLT")
    button(row, "remove_controls", "", "TRASH")
    row = layout.row(align=True)
    button(row, "bake_to_controls")
    button(row, "bake_to_keys")


def _draw_takes(layout: bpy.types.UILayout, state: State) -> None:
    row = layout.row(align=True)
    button(row, "import_take", icon="IMPORT")
    button(row, "add_life", icon="HIDE_OFF")


def _draw_speech(layout: bpy.types.UILayout) -> None:
    row = layout.row(align=True)
    button(row, "speak_file", icon="SOUND")
    button(row, "speak_strip", icon="SEQUENCE")
