"""Operators that choose a face's parts, correct their roles, and edit the protected region."""

from contextlib import suppress
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..scene.context import current
from ..solver.model.errors import TransferError
from ..solver.model.names import Role
from ..state.labels import ROLES
from ..state.properties import State
from ..state.session import session
from .base import BaseOperator, needs_edit_mode, needs_target

if TYPE_CHECKING:
    from ..pipeline.report import ObjectPart
    from ..solver.model.arrays import Ints

_INNER_ROLES = (Role.EYEBALL, Role.UPPER_TEETH, Role.LOWER_TEETH, Role.MOUTH, Role.TONGUE)
AUTOMATIC = "automatic"
ROLE_ITEMS = [
    (AUTOMATIC, "Automatic", "Tell from its shape and place"),
    *((role.value, label, description) for role, (label, description, _) in ROLES.items()),
]


def _classify(state: State, head: bpy.types.Object | None) -> list["ObjectPart"]:
    """Classify a head's parts, and store their roles in its record. This needs Object Mode."""
    from ..scene.editing.roles import find_roles
    from ..state.records import character_for, store_roles

    if head is None:
        raise TransferError("Choose a target first")
    character = character_for(state, head)
    parts = find_roles(head, character.part_objects())
    store_roles(character, parts)
    return parts


def _piece(state: State, head: bpy.types.Object | None, name: str, role: str) -> tuple[bpy.types.Object, "Ints"]:
    """Return the named object, and those of its vertices that are now classified as `role`."""
    for part in _classify(state, head):
        if part.object_name == name and part.role.value == role:
            return bpy.data.objects[name], part.vertices
    raise TransferError(f'The parts of "{name}" have changed since they were listed. The list is up to date now')


class PartOperator(BaseOperator):
    why_not = staticmethod(needs_target)


class EXPRESSION_TRANSFER_OT_find_parts(PartOperator):
    """List the meshes that sit in or on the head, and work out what each piece is"""

    bl_idname = "expression_transfer.find_parts"
    bl_label = "Find Parts"

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.modes import object_mode
        from ..state.records import propose_parts

        head = state.shown_head()
        with object_mode():
            propose_parts(state)
            _classify(state, head)


class EXPRESSION_TRANSFER_OT_add_parts(PartOperator):
    """Make the selected meshes parts of this face, wherever they are"""

    bl_idname = "expression_transfer.add_parts"
    bl_label = "Add Selected"

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..state.records import add_parts

        meshes = [obj for obj in context.selected_objects if obj.type == "MESH" and obj not in state.heads()]
        if not meshes:
            raise TransferError("Select the meshes to add, such as eyes, teeth or lashes")
        head = state.shown_head()
        for character in (one for one in state.characters if one.head in state.heads()):
            if character.head == head:
                add_parts(character, meshes)
            for row in character.parts:
                if row.object in meshes:
                    row.use = character.head == head


def _meshes_to_fit(state: State) -> list[bpy.types.Object]:
    """Return the selected meshes, except the faces and their eyes, teeth and tongues, which do not follow skin."""
    inner = [
        part.object
        for character in state.characters
        for part in character.parts
        if part.use and any(Role(found.name) in _INNER_ROLES for found in part.roles)
    ]
    return [obj for obj in current().selected_objects if obj.type == "MESH" and obj not in (*state.heads(), *inner)]


class EXPRESSION_TRANSFER_OT_fit_meshes(PartOperator):
    """Give the selected meshes, such as a new beard, the keys that the target has. The target does not change"""

    bl_idname = "expression_transfer.fit_meshes"
    bl_label = "Fit to Face"

    @staticmethod
    def why_not(state: State, /) -> str:
        advice = "Select a beard, a mask or another mesh that is to follow the skin"
        return needs_target(state) or ("" if _meshes_to_fit(state) else advice)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..pipeline.options import Options
        from ..scene.transfer import fit_to_face
        from ..state.records import add_parts, target_of

        meshes = _meshes_to_fit(state)
        report = fit_to_face(state.target, meshes, Options(**state.options()))
        add_parts(target_of(state), meshes)
        self.report({"INFO"}, report.summary())
        if report.warnings or report.kept:
            self.warn(". ".join([*report.warnings, report.summary()]))
        else:
            session.tell(report.summary())


class EXPRESSION_TRANSFER_OT_set_role(PartOperator):
    """Correct what this is taken for, which decides how it moves. Then transfer again"""

    bl_idname = "expression_transfer.set_role"
    bl_label = "Set Role"

    role: EnumProperty(name="Role", items=ROLE_ITEMS)
    object: StringProperty(name="Object", description="Empty for the selected vertices", options={"SKIP_SAVE"})
    taken_for: StringProperty(name="Taken For", description="Empty for the whole object", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.checks import check_mesh, find_object
        from ..scene.editing.modes import object_mode
        from ..scene.editing.roles import set_role
        from ..scene.editing.selection import selected_vertices

        head, edited = state.shown_head(), list(context.objects_in_mode) if context.edit_object else []
        with object_mode():
            pieces: list[tuple[bpy.types.Object, Ints | None]]
            if self.taken_for:
                pieces = [_piece(state, head, self.object, self.taken_for)]
            elif self.object:
                pieces = [(find_object(self.object), None)]
            else:
                pieces = [(obj, vertices) for obj in edited if len(vertices := selected_vertices(obj))]
            if not pieces:
                raise TransferError("Select the piece in Edit Mode first: point at it and press L")
            for obj, own in pieces:
                check_mesh(obj)
                set_role(obj, own, None if self.role == AUTOMATIC else Role(self.role))
            with suppress(TransferError):  # The correction is kept even if the face cannot be classified yet.
                _classify(state, head)


class EXPRESSION_TRANSFER_OT_select_part(PartOperator):
    """Select these vertices in Edit Mode"""

    bl_idname = "expression_transfer.select_part"
    bl_label = "Select Part"
    bl_options = {"UNDO", "INTERNAL"}

    object: StringProperty(name="Object")
    taken_for: StringProperty(name="Taken For")

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.modes import object_mode
        from .showing import show_vertices

        head = state.shown_head()
        with object_mode():
            piece = _piece(state, head, self.object, self.taken_for)
        show_vertices(*piece)


class EXPRESSION_TRANSFER_OT_protect(BaseOperator):
    """Hold the selected vertices still in every key, or let them move again"""

    bl_idname = "expression_transfer.protect"
    bl_label = "Protect"

    held: BoolProperty(name="Hold Still", default=True)

    why_not = staticmethod(needs_edit_mode)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.modes import object_mode
        from ..scene.editing.roles import protect
        from ..scene.editing.selection import selected_vertices

        edited = list(context.objects_in_mode)
        with object_mode():
            pieces = [(obj, vertices) for obj in edited if len(vertices := selected_vertices(obj))]
            if not pieces:
                raise TransferError("Select the vertices first")
            for obj, vertices in pieces:
                protect(obj, vertices, self.held)


class EXPRESSION_TRANSFER_OT_paint_protect(PartOperator):
    """Paint the protected region on the target. Full weight holds still, less weight damps the motion"""

    bl_idname = "expression_transfer.paint_protect"
    bl_label = "Paint Weights"

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.modes import select_objects, set_mode
        from ..scene.editing.roles import protected_group

        select_objects([state.target])
        state.target.vertex_groups.active = protected_group(state.target)
        set_mode("WEIGHT_PAINT")
