"""The modal operator in which the artist clicks a sealed head's outlines and drags their points."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import bpy
from bpy_extras import view3d_utils
from mathutils import Vector

from ..scene.editing.context import current
from ..solver.model.errors import TransferError
from ..state.properties import State, state_of
from ..state.session import redraw, session
from .base import Action, Status, is_stop_key, needs_target
from .opening import parts_of

if TYPE_CHECKING:
    from ..scene.editing.outlining import Handle

_GRAB_PIXELS = 10
_KEYS = "Enter: done    Esc: cancel    Backspace: take back    Tab: skip this feature    Ctrl-click: add a point"
_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "NUMPAD_", "TRACKPAD", "MOUSEROTATE", "MOUSESMARTZOOM", "NDOF", "TIMER")


class EXPRESSION_TRANSFER_OT_place_outlines(Action):
    """Click round the eyes and along the lips of a sealed head, or drag the points that it has"""

    bl_idname = "expression_transfer.place_outlines"
    bl_label = "Place Outlines"

    @classmethod
    def why_not(cls, context: bpy.types.Context, state: State) -> str:
        in_view = context.area is not None and context.area.type == "VIEW_3D"
        return needs_target(state) or ("" if in_view else "Outlines are placed in a 3D Viewport")

    def run(self, context: bpy.types.Context, state: State) -> None:
        raise TransferError("Outlines are placed with the mouse. A script passes them to api.open_face")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        from ..scene.editing.outlining import Outlining
        from ..scene.outlines import show_outlines
        from ..scene.temporary import rest_pose

        state = state_of(context)
        session.tell()
        try:
            self._work = Outlining(state.target, parts_of(state.target, state), state.mirror_outlines)
        except TransferError as error:
            return self.fail(error)
        self._area: Any = context.area
        self._dragged: Handle | None = None
        self._cleanup = ExitStack()
        self._cleanup.enter_context(rest_pose())  # Outlines are placed on the rest shape.
        show_outlines(state.target, False)
        self._cleanup.callback(show_outlines, state.target, True)
        session.outlining = self._work
        current().window.cursor_modal_set("CROSSHAIR")
        current().window_manager.modal_handler_add(self)
        self._show()
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        is_press = event.value == "PRESS"
        if session.outlining is None or is_stop_key(event):
            self.cancel(context)
            return {"CANCELLED"}
        is_outside = event.type == "LEFTMOUSE" and is_press and not self._is_over_view(event)
        if is_outside or (is_press and event.type in ("RET", "NUMPAD_ENTER", "SPACE", "RIGHTMOUSE")):
            self.cancel(context)
            self._work.write()
            return {"FINISHED"}
        if event.type.startswith(_NAVIGATION) or (event.alt and self._dragged is None):
            return {"PASS_THROUGH"}
        if event.type == "LEFTMOUSE":
            self._dragged = self._grab(event) if is_press else None
        elif event.type == "MOUSEMOVE" and self._dragged and (point := self._surface_under_pointer(event)) is not None:
            self._work.move(self._dragged, point)
        elif is_press and event.type in ("BACK_SPACE", "TAB") and self._dragged is None:
            (self._work.skip if event.type == "TAB" else self._work.take_back)()
        else:
            return {"RUNNING_MODAL"}
        self._show()
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        if session.outlining:  # This is None after an undo or a load, which leaves nothing to restore.
            self._cleanup.close()
        session.outlining = None
        if context.window:
            current().window.cursor_modal_restore()
            current().workspace.status_text_set(None)
        redraw()

    def _show(self) -> None:
        current().workspace.status_text_set(f"{self._work.prompt}    {_KEYS}")
        redraw()

    def _is_over_view(self, event: bpy.types.Event) -> bool:
        under = [
            region.type
            for region in self._area.regions
            if 0 <= event.mouse_x - region.x < region.width and 0 <= event.mouse_y - region.y < region.height
        ]
        return under == ["WINDOW"]

    def _view(self, event: bpy.types.Event) -> tuple[Any, Any, Vector]:
        region = next(region for region in self._area.regions if region.type == "WINDOW")
        return region, region.data, Vector((event.mouse_x - region.x, event.mouse_y - region.y))

    def _surface_under_pointer(self, event: bpy.types.Event) -> Vector | None:
        view, to_head = self._view(event), self._work.head.matrix_world.inverted_safe()
        origin, direction = view3d_utils.region_2d_to_origin_3d(*view), view3d_utils.region_2d_to_vector_3d(*view)
        return self._work.hit(to_head @ origin, (to_head.to_3x3() @ direction).normalized())

    def _grab(self, event: bpy.types.Event) -> "Handle | None":
        """Return the handle under the pointer. A new point is added while an outline is unfinished or Ctrl is held."""
        work, (region, view, pointer) = self._work, self._view(event)
        if work.unfinished or (event.ctrl and any(work.points.values())):
            return None if (point := self._surface_under_pointer(event)) is None else work.add(point)
        found = [
            ((spot - pointer).length, (name, number))
            for name, points in work.points.items()
            for number, point in enumerate(points)
            if (spot := view3d_utils.location_3d_to_region_2d(region, view, work.head.matrix_world @ point))
        ]
        distance, handle = min(found, default=(float("inf"), None))
        return handle if distance <= _GRAB_PIXELS * current().preferences.system.ui_scale else None


CLASSES = (EXPRESSION_TRANSFER_OT_place_outlines,)
