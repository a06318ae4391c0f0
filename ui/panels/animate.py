"""The Animate step: the face's controls, recorded takes, and speech."""

from __future__ import annotations

import bpy

from ...operators.controls import has_controls
from ...state.properties import State
from .widgets import button, paragraph, section


def draw(layout: bpy.types.UILayout, state: State) -> None:
    _draw_controls(section(layout, "Controls"), state)
    _draw_takes(section(layout, "Takes"))
    _draw_speech(section(layout, "Speech"))


def _draw_controls(layout: bpy.types.UILayout, state: State) -> None:
    column = layout.column(align=True)
    row = column.row(align=True)
    if has_controls(state):
        button(row, "add_controls", "Pose Controls", "POSE_HLT")
        button(row, "remove_controls", "", "TRASH")
    else:
        button(row, "add_controls", icon="ARMATURE_DATA")
    row = column.row(align=True)
    button(row, "bake_to_controls")
    button(row, "bake_to_keys")
    paragraph(layout, "Handles on the face, to pose and key by hand.")


def _draw_takes(layout: bpy.types.UILayout) -> None:
    column = layout.column(align=True)
    button(column, "import_take", icon="IMPORT")
    button(column, "add_life", icon="HIDE_OFF")
    paragraph(layout, "A capture, or idle blinks and glances, laid over what is there.")


def _draw_speech(layout: bpy.types.UILayout) -> None:
    column = layout.column(align=True)
    button(column, "speak_file", icon="SOUND")
    button(column, "speak_strip", icon="SEQUENCE")
    paragraph(layout, "Lip sync from a sound file, or from a strip in the sequencer.")
