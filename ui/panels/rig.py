"""The Rig step: source and target, the Transfer button, and the platforms. Its other panels have their own modules."""

from __future__ import annotations

import bpy

from ...pipeline.names.platforms import platform_sets
from ...state.guidance import likely_head, why_no_transfer
from ...state.properties import State, is_in_scene, mesh_data
from ...state.session import session
from .widgets import big_row, button, teeth_choice


def _labelled(layout: bpy.types.UILayout, label: str) -> bpy.types.UILayout:
    row = layout.split(factor=0.26)
    row.label(text=label)
    return row


def draw(layout: bpy.types.UILayout, state: State) -> None:
    _labelled(layout, "Source").prop(state, "source", text="", placeholder="Built-in Face")
    if is_in_scene(state.source) and state.source.find_armature():
        _labelled(layout, "").prop(state, "poses")
    _labelled(layout, "Target").prop(state, "target", text="", placeholder="Your Head")

    row = big_row(layout)
    if work := session.outlining:
        offer = row.row(align=True)
        offer.enabled = not work.unfinished
        button(offer, "transfer", "Open and Transfer", "MOD_EDGESPLIT", open_face=True)
        button(row, "remove_outlines", "", "X")
        teeth_choice(layout, state)
    elif not is_in_scene(state.target) and (head := likely_head(bpy.context)):
        button(row, "use_selected", f'Use "{head.name}" as Target', "EYEDROPPER")
    else:
        row.enabled = not why_no_transfer(state)
        button(row, "transfer", icon="SHAPEKEY_DATA")
        button(row, "transfer_all", "", "COMMUNITY")

    if state.character(state.target) is None:
        button(layout, "add_sample", icon="MONKEY")
        return
    platforms = _labelled(layout, "Also for").grid_flow(row_major=True, columns=3, even_columns=True, align=True)
    for name in platform_sets():
        platforms.prop(state.platforms, name, toggle=True)
    if mesh_data(state.target).shape_keys:
        button(layout, "fit_meshes", "Fit Selected to Face", "MOD_SHRINKWRAP")
