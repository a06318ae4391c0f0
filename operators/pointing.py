"""The operator that shows detection where an eye or the mouth is, with one click in the viewport."""

from typing import Any

import bpy
from bpy.props import EnumProperty, FloatVectorProperty
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d

from ..scene.context import current
from ..state.labels import OPENINGS, place_of
from ..state.properties import State
from .base import Status, is_stop_key, view_under
from .marks import OPENING_ITEMS, MarkOperator

_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NUMPAD", "NDOF", "MOUSEROTATE")


class EXPRESSION_TRANSFER_OT_point_at(MarkOperator):
    """Click on this feature in the viewport, to have its rim detected there"""

    bl_idname = "expression_transfer.point_at"
    bl_label = "Point at Feature"

    opening: EnumProperty(name="Opening", items=OPENING_ITEMS)
    location: FloatVectorProperty(name="Location", description="A point on it, in the world", options={"SKIP_SAVE"})

    def change(self, head: bpy.types.Object, state: State) -> None:
        import numpy as np

        from ..scene.editing.display import nearest_shown_vertex
        from ..scene.editing.marking import point_at

        point_at(head, OPENINGS[self.opening][1], np.array([nearest_shown_vertex(head, self.location)]))
        self.detect(head, state)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        if self.properties.is_property_set("location") or context.area is None or context.area.type != "VIEW_3D":
            return self.execute(context)
        current().window.cursor_modal_set("EYEDROPPER")
        context.area.header_text_set(f"Click on the {place_of(self.opening)}.    Esc to cancel")
        current().window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        if is_stop_key(event) or (event.type == "RIGHTMOUSE" and event.value == "PRESS"):
            self.cancel(context)
            return {"CANCELLED"}
        if event.type.startswith(_NAVIGATION) or event.alt:
            return {"PASS_THROUGH"}
        if event.type != "LEFTMOUSE" or event.value != "PRESS" or (hit := _under_pointer(context, event)) is None:
            return {"RUNNING_MODAL"}
        self.cancel(context)
        self.location = hit
        self.execute(context)
        return {"FINISHED"}  # The click is stored even if detection still fails.

    def cancel(self, context: bpy.types.Context) -> None:
        current().window.cursor_modal_restore()
        if context.area:
            context.area.header_text_set(None)


def _under_pointer(context: Any, event: bpy.types.Event) -> Any:
    """Return the world-space point of the scene under the pointer, or None."""
    if (view := view_under(event)) is None:
        return None
    ray = region_2d_to_origin_3d(*view), region_2d_to_vector_3d(*view)
    is_hit, location, *_ = context.scene.ray_cast(context.evaluated_depsgraph_get(), *ray)
    return location if is_hit else None
