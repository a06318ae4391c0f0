"""The Deliver step, which saves the character and says what each file will contain."""

from __future__ import annotations

import bpy

from ...scene.sealed.outline_objects import sealed_mesh
from ...state.properties import State
from .widgets import button, paragraph, section


def draw(layout: bpy.types.UILayout, state: State) -> None:
    column = section(layout, "Your VRM, glTF or FBX")
    button(column, "save_back", "Save a Copy with the Keys", "FILE_TICK")
    paragraph(
        column,
        "This is how to save a VRM. The copy has all that the imported file had, plus new and changed keys "
        "and the takes. Other edits are left out.",
    )
    if sealed_mesh(state.target):
        paragraph(column, "A glTF or VRM also gets the cut. For an FBX, make a new file.")

    column = section(layout, "A New File")
    row = column.row(align=True)
    for kind, label in (("GLTF", "glTF"), ("FBX", "FBX"), ("VRCHAT", "VRChat")):
        button(row, "export", label, format=kind)
    paragraph(column, "The character as it is here, with its bones, keys and animation.")

    column = section(layout, "For Handing On")
    button(column, "save_sheet", icon="IMAGE_DATA")
    button(column, "remove_marks", icon="TRASH", face="TARGET")
