"""Each `Cure`'s button, and what it changes in the interface while it lasts. Editing the key has its own button."""

from __future__ import annotations

import bpy

from ..scene.context import viewports
from ..solver.review.faults import Cure
from .properties import State
from .session import session

CURES = {
    Cure.LID_MARKS: ("Check the Lid Marks", "The marks must run along the lids' edges. Replace any that do not"),
    Cure.LIP_MARKS: ("Check the Lip Marks", "The marks must run where the lips meet. Replace them if they do not"),
    Cure.PARTS: ("Check the Parts", "Press Ctrl+L to select the whole piece, and say what it is"),
    Cure.LOWER_TEETH: ("Make Them Lower Teeth", "Give that role to what was taken for the tongue, and transfer again"),
    Cure.LINING: ("Line the Mouth", "Let Open Face give the mouth a lining, teeth and a tongue, and transfer again"),
    Cure.PROTECT: ("Hold It Still", "Select all that must not move, and press Protect"),
}


def show_through_skin() -> None:
    """Turn on X-Ray in the current viewport until the cure ends, so that teeth and eyeballs can be seen."""
    if isinstance(space := bpy.context.space_data, bpy.types.SpaceView3D) and not space.shading.show_xray:
        space.shading.show_xray, session.x_rayed = True, space


def end_cure(state: State) -> None:
    state.cure = ""
    for area in viewports():  # The artist may have closed that viewport since.
        if area.spaces.active == session.x_rayed:
            area.spaces.active.shading.show_xray = False
    session.x_rayed = None
