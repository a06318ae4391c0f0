"""What leaves or enters the scene: copied and saved marks, the contact sheet, and the exported character."""

# Blender declares properties as annotations that are calls, and the stubs of its file mixins clash with Operator.
# mypy: disable-error-code="valid-type, misc"

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..solver.model.errors import TransferError
from ..state.guidance import needs_keys, present_marks
from ..state.properties import State, is_in_scene
from .base import Action
from .marks import MarkAction, marked_head


def _face_objects(state: State, head: bpy.types.Object) -> list[bpy.types.Object]:
    character = state.character(head)
    return character.objects() if character else [head]


def _path(operator: Any) -> Path:
    return Path(bpy.path.abspath(operator.filepath))


def _other_meshes(context: bpy.types.Context, state: State) -> list[bpy.types.Object]:
    head = marked_head(context, state)
    own = _face_objects(state, head) if head else []
    return [obj for obj in context.selected_objects if obj.type == "MESH" and obj not in own]


class EXPRESSION_TRANSFER_OT_copy_marks(MarkAction):
    """Copy this head's marks to the selected heads of the same topology"""

    bl_idname = "expression_transfer.copy_marks"
    bl_label = "Copy Marks to Selected"
    removes_groups = True

    @classmethod
    def why_not(cls, context: bpy.types.Context, state: State) -> str:
        head = marked_head(context, state)
        if head is None or not present_marks(head):
            return "This head has no marks"
        return "" if _other_meshes(context, state) else "Select the heads that are to get the marks"

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.mark_transfer import copy_marks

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


class EXPRESSION_TRANSFER_OT_save_marks(MarkAction, ExportHelper):
    """Save this face's marks to a file, for other heads of the same topology and for batch runs"""

    bl_idname = "expression_transfer.save_marks"
    bl_label = "Save Marks"
    bl_options = {"INTERNAL"}

    filename_ext = ".json"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.mark_files import save_marks

        save_marks(_face_objects(state, head), _path(self))


class EXPRESSION_TRANSFER_OT_load_marks(MarkAction, ImportHelper):
    """Give this face the marks from a file that was saved from a head of the same topology"""

    bl_idname = "expression_transfer.load_marks"
    bl_label = "Load Marks"
    removes_groups = True

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.mark_files import load_marks

        load_marks(_face_objects(state, head), _path(self))


class EXPRESSION_TRANSFER_OT_remove_marks(MarkAction):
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

        objects = _face_objects(state, state.target if self.face == "TARGET" and is_in_scene(state.target) else head)
        count = sum(clear_all_marks(obj) for obj in objects if not is_linked(obj))
        self.report({"INFO"}, f"Vertex groups removed: {count}")


class EXPRESSION_TRANSFER_OT_save_sheet(Action, ExportHelper):
    """Save one picture that shows every expression of the target"""

    bl_idname = "expression_transfer.save_sheet"
    bl_label = "Save Contact Sheet"
    bl_options = {"INTERNAL"}

    filename_ext = ".png"
    filter_glob: StringProperty(default="*.png", options={"HIDDEN"})

    @classmethod
    def why_not(cls, context: bpy.types.Context, state: State) -> str:
        return needs_keys(state)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.contact_sheet import save_contact_sheet
        from ..scene.editing.modes import object_mode

        head, *parts = _face_objects(state, state.target)
        path = _path(self)
        with object_mode():
            save_contact_sheet(head, parts, path)
        self.report({"INFO"}, f"Saved {path}")


class EXPRESSION_TRANSFER_OT_export(Action):
    """End the pose, select the whole character without the source, and open Blender's exporter"""

    bl_idname = "expression_transfer.export"
    bl_label = "Export"

    format: EnumProperty(name="Format", items=[("GLTF", "glTF", ""), ("FBX", "FBX", "")])
    filepath: StringProperty(
        name="File", description="Export to this file at once, without the exporter's dialog", options={"SKIP_SAVE"}
    )

    @classmethod
    def why_not(cls, context: bpy.types.Context, state: State) -> str:
        return needs_keys(state)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.modes import select_objects
        from ..state import posing

        exporter = self.format.lower()
        if exporter not in dir(bpy.ops.export_scene):
            raise TransferError(f"Enable Blender's {self.format} add-on in the Preferences first")
        face = _face_objects(state, state.target)
        rigs = [rig for obj in face if (rig := obj.find_armature())]
        skinned = [obj for obj in context.visible_objects if obj.find_armature() in rigs]
        roots = [_root(obj) for obj in (*face, *rigs, *skinned)]
        source = _face_objects(state, state.source) if is_in_scene(state.source) else []
        family = [obj for root in roots for obj in (root, *root.children_recursive) if obj.visible_get()]
        select_objects([*face, *(obj for obj in family if obj not in source)])
        posing.restore(state)
        # Both exporters drop the shape keys of a mesh whose modifiers they apply.
        options = {"export_apply": False} if self.format == "GLTF" else {"use_mesh_modifiers": False}
        path = {"filepath": self.filepath} if self.filepath else {}
        how = "EXEC_DEFAULT" if self.filepath else "INVOKE_DEFAULT"
        getattr(bpy.ops.export_scene, exporter)(how, use_selection=True, **options, **path)


def _root(obj: bpy.types.Object) -> bpy.types.Object:
    return _root(obj.parent) if obj.parent else obj


CLASSES = (
    EXPRESSION_TRANSFER_OT_copy_marks,
    EXPRESSION_TRANSFER_OT_save_marks,
    EXPRESSION_TRANSFER_OT_load_marks,
    EXPRESSION_TRANSFER_OT_remove_marks,
    EXPRESSION_TRANSFER_OT_save_sheet,
    EXPRESSION_TRANSFER_OT_export,
)
