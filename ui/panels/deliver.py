"""The Deliver step, which saves the character and says what each file will contain."""

from __future__ import annotations

import bpy

from ...state.properties import State
from .widgets import button, hint, section


def draw(layout: bpy.types.UILayout, state: State) -> None:
    column = section(layout, "Your VRM, glTF or FBX")
    button(column, "save_back", "Save a Copy with the Keys", "FILE_TICK")
    hint(column, "The file that you imported, plus new and changed keys. This is how to save a VRM.")

    column = section(layout, "A New File")
    row = column.row(align=True)
    for kind, label in (("GLTF", "glTF"), ("FBX", "FBX"), ("VRCHAT", "VRChat")):
        button(row, "export", label, format=kind)
    hint(column, "The character as it is here, with its bones, keys and animation.")

    column = section(layout, "For Handing On")
    button(column, "save_sheet", icon="IMAGE_DATA")
    button(column, "remove_marks", icon="TRASH", face="TARGET")
