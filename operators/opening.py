"""Operators that open a sealed head, restore it, and remove its outlines."""

from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ..scene.context import current
from ..state.properties import State
from .base import BaseOperator, Status, needs_target


def named_head(name: str, state: State) -> bpy.types.Object:
    """Return the object that a script has named, or else the panel's target."""
    from ..scene.checks import find_object
    from ..state.records import target_of

    return find_object(name) if name else target_of(state).head


def parts_of(head: bpy.types.Object, state: State) -> list[bpy.types.Object]:
    """Return the objects in the head's parts list or, if it has none, the visible meshes that sit in or on it."""
    from ..scene.checks import check_mesh
    from ..scene.job import assign_parts
    from ..scene.meshes import ensure_object_mode

    check_mesh(head)
    ensure_object_mode([head])
    if character := state.character(head):
        return character.part_objects()
    return assign_parts([head], [obj for obj in current().view_layer.objects if obj.visible_get()])[0]


class EXPRESSION_TRANSFER_OT_open_face(BaseOperator):
    """Cut lids and lips into a head that is one closed surface, and add eyeballs, a mouth, teeth and a tongue"""

    bl_idname = "expression_transfer.open_face"
    bl_label = "Open Face"

    target: StringProperty(
        name="Target", description="Name of the head, or empty for the panel's", options={"SKIP_SAVE"}
    )
    teeth: BoolProperty(name="Teeth", description="Add teeth and gums", default=True, options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.sealed.opening import open_face
        from ..state.records import teeth_of

        head = named_head(self.target, state)
        teeth = self.teeth if self.target or self.properties.is_property_set("teeth") else teeth_of(state)
        self.report({"INFO"}, open_face(head, parts_of(head, state), teeth))


class EXPRESSION_TRANSFER_OT_remove_outlines(BaseOperator):
    """Leave the head sealed, and discard its outlines. The next transfer proposes them afresh"""

    bl_idname = "expression_transfer.remove_outlines"
    bl_label = "Remove Outlines"
    why_not = staticmethod(needs_target)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.modes import set_mode
        from ..scene.sealed.outlines import remove_outlines

        set_mode("OBJECT")
        remove_outlines(state.target)


class EXPRESSION_TRANSFER_OT_restore_mesh(BaseOperator):
    """Go back to the mesh as it was before Open Face. Keys and edits that were made since are removed"""

    bl_idname = "expression_transfer.restore_mesh"
    bl_label = "Restore Sealed Mesh"

    target: StringProperty(
        name="Target", description="Name of the head, or empty for the panel's", options={"SKIP_SAVE"}
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        manager: Any = context.window_manager
        message = "Keys and edits made since Open Face are removed."
        return set(manager.invoke_confirm(self, event, message=message, confirm_text="Restore"))

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.sealed.opening import restore_mesh

        restore_mesh(head := named_head(self.target, state))
        if character := state.character(head):  # The review results describe keys that no longer exist.
            for row in character.key_rows:
                row.is_measured = False
            character.messages.clear()
