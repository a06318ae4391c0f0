"""Operators for landmarks, each of which pairs a vertex of the source with one of the target."""

import bpy
from bpy.props import StringProperty
from mathutils import Matrix, Vector

from ..scene.context import current
from ..solver.model.errors import TransferError
from ..solver.model.names import POINT_PREFIX
from ..state.properties import State, is_in_scene
from .base import BaseOperator, needs_edit_mode, needs_target


class EXPRESSION_TRANSFER_OT_edit_landmarks(BaseOperator):
    """Enter Edit Mode on both faces. The built-in face is added beside the target, and becomes the source"""

    bl_idname = "expression_transfer.edit_landmarks"
    bl_label = "Place Landmarks"
    why_not = staticmethod(needs_target)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.built_in import add_built_in_face
        from ..scene.editing.modes import edit_vertices, select_objects
        from ..scene.editing.selection import select_vertices
        from .showing import bounds, frame

        select_objects(state.heads())
        if not is_in_scene(state.source):
            source = add_built_in_face(current().scene.collection)
            (low, high), (own_low, own_high) = bounds([state.target]), bounds([source])
            # Keep the built-in face at life size, unless it would be tiny or huge beside the target.
            ratio = (high - low).z / (own_high - own_low).z
            scale = 1.0 if 0.7 < ratio < 8 else ratio
            corner = Vector((low.x - 0.1 * scale * (own_high - own_low).x, low.y, high.z))
            own_corner = Vector((own_high.x, own_low.y, own_high.z))
            source.matrix_world = Matrix.Translation(corner - scale * own_corner) @ Matrix.Scale(scale, 4)
            state.source = source
            frame(state.heads())
        for head in state.heads():
            select_vertices(head, ())
        edit_vertices(state.heads())


class EXPRESSION_TRANSFER_OT_add_landmark(BaseOperator):
    """Pair the vertex that is selected on the source with the one on the target. Faces may also be done in turn"""

    bl_idname = "expression_transfer.add_landmark"
    bl_label = "Add Landmark"

    landmark: StringProperty(
        name="Name", description="The landmark to move, or empty for a new one", options={"SKIP_SAVE"}
    )

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return "Move this landmark to the selected vertex" if getattr(properties, "landmark", "") else ""

    @staticmethod
    def why_not(state: State, /) -> str:
        return needs_target(state) or needs_edit_mode(state)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.marking import place_landmark
        from ..scene.editing.modes import object_mode

        edited = [head for head in state.heads() if head.mode == "EDIT"]
        if not edited:
            raise TransferError("Landmarks go on the source's or the target's head, and neither is in Edit Mode")
        with object_mode():
            place_landmark(edited, state.heads(), self.landmark)


class EXPRESSION_TRANSFER_OT_remove_landmark(BaseOperator):
    """Remove this landmark from both faces"""

    bl_idname = "expression_transfer.remove_landmark"
    bl_label = "Remove Landmark"
    bl_options = {"UNDO", "INTERNAL"}

    landmark: StringProperty(name="Name")

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.checks import is_linked
        from ..scene.editing.marking import drop_marks
        from ..scene.editing.modes import object_mode

        with object_mode():
            for head in state.heads():
                if not is_linked(head):
                    drop_marks(head, [POINT_PREFIX + self.landmark])
