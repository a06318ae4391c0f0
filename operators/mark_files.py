"""Operators that copy, save, load and remove marks."""

# The stubs of Blender's file mixins clash with Operator.
# mypy: disable-error-code="misc"

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..solver.model.errors import TransferError
from ..state.guidance import present_marks
from ..state.properties import State, is_in_scene
from .base import chosen_path
from .marks import MarkOperator, marked_head


def _other_meshes(context: bpy.types.Context, state: State) -> list[bpy.types.Object]:
    head = marked_head(context, state)
    own = state.face_objects(head) if head else []
    return [obj for obj in context.selected_objects if obj.type == "MESH" and obj not in own]


class EXPRESSION_TRANSFER_OT_copy_marks(MarkOperator):
    """Copy this head's marks to the selected heads of the same topology"""

    bl_idname = "expression_transfer.copy_marks"
    bl_label = "Copy Marks to Selected"
    removes_groups = True

    @staticmethod
    def why_not(state: State, /) -> str:
        head = marked_head(bpy.context, state)
        if head is None or not present_marks(head):
            return "This head has no marks"
        return "" if _other_meshes(bpy.context, state) else "Select the heads that are to get the marks"

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.mark_files import copy_marks

        others, refusals = _other_meshes(bpy.context, state), []
        for obj in others:
            try:
                copy_marks(head, obj)
            except TransferError as error:
                refusals.append(str(error))
        if len(refusals) == len(others):
            raise TransferError(refusals[0])
        if refusals:
            self.warn("\n".join(refusals))
        self.report({"INFO"}, f"Copied the marks to {len(others) - len(refusals)} of {len(others)} selected meshes")


class EXPRESSION_TRANSFER_OT_save_marks(MarkOperator, ExportHelper):
    """Save this face's marks to a file, for other heads of the same topology and for batch runs"""

    bl_idname = "expression_transfer.save_marks"
    bl_label = "Save Marks"
    bl_options = {"INTERNAL"}

    filename_ext = ".json"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.mark_files import save_marks

        save_marks(state.face_objects(head), chosen_path(self))


class EXPRESSION_TRANSFER_OT_load_marks(MarkOperator, ImportHelper):
    """Give this face the marks from a file that was saved from a head of the same topology"""

    bl_idname = "expression_transfer.load_marks"
    bl_label = "Load Marks"
    removes_groups = True

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.mark_files import load_marks

        load_marks(state.face_objects(head), chosen_path(self))


class EXPRESSION_TRANSFER_OT_remove_marks(MarkOperator):
    """Remove every mark, landmark, part correction and protected region from this face. Its keys stay"""

    bl_idname = "expression_transfer.remove_marks"
    bl_label = "Remove All Marks"
    removes_groups = True

    face: EnumProperty(
        name="Face", items=[("SHOWN", "Shown in the Panel", ""), ("TARGET", "Target", "")], options={"SKIP_SAVE"}
    )

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.checks import is_linked
        from ..scene.marks import clear_all_marks

        objects = state.face_objects(state.target if self.face == "TARGET" and is_in_scene(state.target) else head)
        count = sum(clear_all_marks(obj) for obj in objects if not is_linked(obj))
        self.report({"INFO"}, f"Vertex groups removed: {count}")
