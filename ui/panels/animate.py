"""The Animate step: the face's controls, recorded takes, and speech."""

from __future__ import annotations

import bpy

from ...state.properties import State
from .widgets import button, section


def draw(layout: bpy.types.UILayout, state: State) -> None:
    _draw_takes(section(layout, "Takes"), state)


def _draw_takes(layout: bpy.types.UILayout, state: State) -> None:
    button(layout, "import_take", icon="IMPORT")
