"""Shows a sealed head's outlines on its face, and lets the artist click the missing ones and drag their points."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, TypeGuard

import bpy
from bpy_extras import view3d_utils

from ..scene.context import current, viewports
from ..solver.model.errors import NoFaceSeen, OutlineError, TransferError
from ..solver.model.names import EYE_OUTLINES, FEATURE_WORDS, MOUTH_OUTLINE
from ..state.guidance import is_marked
from ..state.labels import OPENINGS
from ..state.properties import State, state_of
from ..state.session import redraw, session
from .base import BaseOperator, Status, View, is_stop_key, needs_target, view_under
from .opening import parts_of

if TYPE_CHECKING:
    from ..pipeline.report import SceneMarkError
    from ..scene.editing.outlining import Handle, Outlining

_GRAB_PIXELS = 12
_OUTLINES = dict(zip(OPENINGS, (*EYE_OUTLINES, MOUTH_OUTLINE), strict=True))


def may_be_sealed(error: TransferError, operator: bpy.types.Operator) -> "TypeGuard[SceneMarkError]":
    """Return whether to offer outlines for this error. Only a button does, if the panel's target had no opening."""
    from ..pipeline.report import SceneMarkError

    is_button, state = operator.options.is_invoke and bpy.context.space_data, state_of(bpy.context)
    names = [obj.name for obj in target.objects()] if is_button and (target := state.character(state.target)) else []
    return isinstance(error, SceneMarkError) and error.may_be_sealed and error.object_name in names


def offer_outlines(state: State, found: Collection[str] = (), *, is_face: bool = False) -> bool:
    """Show the outlines of the target's sealed features, and ask for any that cannot be proposed.

    `found` are marks that were detected but not stored. Return False if nothing is sealed. Raises `OutlineError` if
    there is no sign of a face, unless the artist says that it `is_face`.
    """
    import numpy as np

    from ..pipeline.opening import sealed_piece
    from ..scene.editing.outlining import Outlining
    from ..scene.sealed.opening import on_head, plan_opening, read_sealed
    from ..scene.sealed.outlines import read_outlines, show_outlines, write_outlines
    from .showing import look_at

    head = state.target
    loaded, present = read_sealed(head, parts_of(head, state)), read_outlines(head)
    try:
        plan = plan_opening(loaded, present)
        frame = plan.surface.frame
    except OutlineError as error:
        wanted = [name for opening, name in _OUTLINES.items() if not is_marked(opening, {*loaded.face.marks, *found})]
        if not wanted:
            raise
        if isinstance(error, NoFaceSeen) and len(wanted) == len(_OUTLINES) and not present and not is_face:
            advice = "Mark it by hand, or outline it under Sealed Head"
            raise OutlineError(f'Found no face on "{head.name}". {advice}', wanted[0]) from None
        work, missing = Outlining(loaded, wanted), [name for name in wanted if name not in present]
        notice = f"Could not make out {_listed(missing)}" if missing else str(error)
    else:
        if not plan.outlines:
            return False
        if (skin := sealed_piece(loaded, plan).name) != head.name and not present and not is_face:
            state.target = bpy.data.objects[skin]
            return offer_outlines(state, is_face=True)
        on_skin = on_head(loaded, plan.features)
        write_outlines(head, {name: on_skin[name] for name in plan.outlines if name not in present})
        work = Outlining(loaded, plan.outlines)
        notice = f'{_listed(list(plan.outlines)).capitalize()} of "{head.name}" must be cut open along the green lines'
        features = work.in_world(point.tolist() for points in on_skin.values() for point in points)
        look_at(np.array(features), *work.axes_in_world(frame)[1:])
    show_outlines(head, False)  # Blender would draw the curves at rest, beside a posed face.
    state.step = "RIG"
    session.tell(f"{notice}.")
    start_dragging(work)
    return True


def start_dragging(work: "Outlining") -> None:
    session.outlining = work
    operators: Any = bpy.ops  # The stubs do not know the extension's operators.
    operators.expression_transfer.drag_outlines("INVOKE_DEFAULT")


def _listed(outlines: list[str]) -> str:
    words = [FEATURE_WORDS[name] for name in outlines]
    return " and ".join(["the eyes", *words[2:]] if tuple(outlines[:2]) == EYE_OUTLINES else words)


class EXPRESSION_TRANSFER_OT_place_outlines(BaseOperator):
    """Show where the eyes and mouth would be cut open. Any that cannot be made out are placed with a few clicks"""

    bl_idname = "expression_transfer.place_outlines"
    bl_label = "Place Outlines"

    @staticmethod
    def why_not(state: State, /) -> str:
        in_view = bpy.context.area is not None and bpy.context.area.type == "VIEW_3D"
        return needs_target(state) or ("" if in_view else "Outlines are placed in a 3D Viewport")

    def run(self, context: bpy.types.Context, state: State) -> None:
        if not offer_outlines(state, is_face=True):
            self.warn("The eyelids and lips are modelled, so they need no outlines")


class EXPRESSION_TRANSFER_OT_drag_outlines(bpy.types.Operator):
    """Takes the clicks on the outlines for as long as they are shown. All other input goes on to Blender"""

    bl_idname = "expression_transfer.drag_outlines"
    bl_label = "Move Outline"
    bl_options = {"INTERNAL"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        if any(running.bl_idname == self.bl_idname for running in current().window.modal_operators):
            return {"CANCELLED"}  # The running one goes on with the new outlines.
        self._dragged: Handle | None = None
        # An imported skeleton is drawn in front of the face, where it would hide what the outlines must fit.
        self._hiding_bones = [space for area in viewports() if (space := area.spaces.active).overlay.show_bones]
        for space in self._hiding_bones:
            space.overlay.show_bones = False
        current().window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        work, view, is_press = session.outlining, view_under(event), event.value == "PRESS"
        if work is None:
            self.cancel(context)
            return {"CANCELLED", "PASS_THROUGH"}
        if self._dragged and event.type == "LEFTMOUSE":
            self._dragged = None
            self._store(work)
        elif self._dragged:
            if view and event.type == "MOUSEMOVE" and (point := _hit(work, view)) is not None:
                work.points[self._dragged[0]][self._dragged[1]] = point
        elif is_press and event.type == "ESC":
            session.tell()
        elif (is_stop_key(event) or (view and is_press and event.type == "BACK_SPACE")) and work.history:
            work.points = work.history.pop()
            self._store(work)
        elif view and is_press and event.type == "TAB" and work.unfinished and len(work.points) > 1:
            work.remember()
            del work.points[work.unfinished]
        elif view and is_press and event.type == "LEFTMOUSE" and (handle := _grab(work, view, event)):
            self._dragged = handle
        else:
            return {"PASS_THROUGH"}
        redraw()
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        for area in viewports():  # The artist may have closed some since.
            if area.spaces.active in self._hiding_bones:
                area.spaces.active.overlay.show_bones = True

    def _store(self, work: "Outlining") -> None:
        """Store the points in an undo step of their own, so that undoing the cut does not lose them."""
        work.write()
        bpy.ops.ed.undo_push(message=self.bl_label)


def _hit(work: "Outlining", view: View) -> Any:
    return work.hit(view3d_utils.region_2d_to_origin_3d(*view), view3d_utils.region_2d_to_vector_3d(*view))


def _grab(work: "Outlining", view: View, event: bpy.types.Event) -> "Handle | None":
    """Return the handle under the pointer. A new point is added while an outline is unfinished or Ctrl is held."""
    if event.alt:  # Alt and the left button may orbit the view.
        return None
    if work.unfinished or event.ctrl:
        if (point := _hit(work, view)) is None:
            return None
        work.remember()
        return work.add(point)
    found = [
        ((spot - view[2]).length, (name, number))
        for name, points in work.points.items()
        for number, point in enumerate(work.in_world(points))
        if (spot := view3d_utils.location_3d_to_region_2d(*view[:2], point))
    ]
    if not found or min(found)[0] > _GRAB_PIXELS * current().preferences.system.ui_scale:
        return None
    work.remember()
    return min(found)[1]
