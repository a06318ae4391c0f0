"""Operators that set, detect, select and remove the marks of lids and lips."""

from contextlib import suppress

import bpy
from bpy.props import EnumProperty, StringProperty
from mathutils import Vector

from ..solver.model.errors import TransferError
from ..solver.model.names import SIDES, lids
from ..state.guidance import is_marked, present_marks
from ..state.labels import OPENINGS
from ..state.properties import State, is_in_scene, state_of
from .base import BaseOperator, Status, needs_edit_mode
from .outlining import may_be_sealed, offer_outlines

OPENING_ITEMS = [(opening, label, "") for opening, (label, _) in OPENINGS.items()]


def marked_head(context: bpy.types.Context, state: State) -> bpy.types.Object | None:
    """Return the mesh whose marks the operators work on: the edited one, the panel's head, or the active object."""
    obj = (context.edit_object if context.mode == "EDIT_MESH" else None) or state.shown_head() or context.active_object
    return obj if obj is not None and obj.type == "MESH" else None


class MarkOperator(BaseOperator):
    """An operator that works on one head, in Object Mode, and then returns to the artist's mode."""

    # Edit Mode cannot undo the removal of a vertex group, so an operator that sets this stays in Object Mode.
    removes_groups = False

    @staticmethod
    def why_not(state: State, /) -> str:
        return "" if marked_head(bpy.context, state) else "Choose a target first"

    def change(self, head: bpy.types.Object, state: State) -> None:
        raise NotImplementedError

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.modes import object_mode, set_mode

        head = marked_head(context, state)
        assert head is not None, "poll checks this"
        if self.removes_groups:
            set_mode("OBJECT")
        with object_mode():
            self.change(head, state)
            if not is_in_scene(state.target) and head != state.source:
                state.target = head

    def keeps_found_marks(self) -> bool:
        return True

    def fail(self, error: TransferError) -> Status:
        """Offer to open what is sealed, unless the artist is marking by hand."""
        from .showing import keep_found_marks

        if may_be_sealed(error, self) and bpy.context.mode != "EDIT_MESH":
            keep_found_marks(error)
            with suppress(TransferError):  # The failed detection is then the error to report.
                if offer_outlines(state_of(bpy.context)):
                    return {"FINISHED"}
        return super().fail(error)

    def detect(self, head: bpy.types.Object, state: State) -> None:
        """Detect and store the marks that the head lacks, and report which were found."""
        from ..scene.editing.marking import detect_marks

        found, warnings = detect_marks(head, state.face_objects(head)[1:])
        labels = [label.lower() for label, marks in OPENINGS.values() if any(mark in found for mark in marks)]
        if warnings:
            self.warn("\n".join(warnings))
        elif found:
            self.report({"INFO"}, f"Found: {', '.join(labels)}")
        else:
            self.warn("Nothing more was found. Clear a mark to have it detected afresh")


class SelectionOperator(MarkOperator):
    why_not = staticmethod(needs_edit_mode)


class EXPRESSION_TRANSFER_OT_edit_marks(BaseOperator):
    """Enter Edit Mode on this head, to select its eyelids and lips yourself"""

    bl_idname = "expression_transfer.edit_marks"
    bl_label = "Mark by Hand"
    why_not = staticmethod(MarkOperator.why_not)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from .showing import show_vertices

        if head := state.shown_head() or marked_head(context, state):
            state.step = "RIG"
            show_vertices(head, ())


class EXPRESSION_TRANSFER_OT_mark_loop(SelectionOperator):
    """Store the selected loop as a mark"""

    bl_idname = "expression_transfer.mark_loop"
    bl_label = "Mark Loop"

    opening: EnumProperty(name="Opening", items=OPENING_ITEMS)

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        opening = getattr(properties, "opening", "LIPS")
        place = "where the lips meet" if opening == "LIPS" else f"of the character's own {OPENINGS[opening][0].lower()}"
        return (
            f"Mark the rim {place}. Select the whole loop, or three or four vertices on it: "
            "it is completed, and split into upper and lower. With one or two, it is looked for there"
        )

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.editing.marking import is_pointing, mark_loop, point_at
        from ..scene.editing.selection import selected_vertices
        from ..scene.marks import read_marks

        label, marks = OPENINGS[self.opening]
        if is_pointing(head) and not is_marked(self.opening, read_marks(head)):
            point_at(head, marks, selected_vertices(head))
            self.detect(head, state)
            return
        # Guess the head's up axis from the world's and the view's, since an artist usually views a tilted head upright.
        up, space = Vector((0, 0, 1)), bpy.context.space_data
        if isinstance(space, bpy.types.SpaceView3D) and space.region_3d:
            up += 2 * (space.region_3d.view_rotation @ Vector((0, 1, 0)))
        upper, lower = mark_loop(head, marks, up).values()
        self.report({"INFO"}, f"{label}: {len(upper)} upper and {len(lower)} lower vertices")


class EXPRESSION_TRANSFER_OT_mark_half(SelectionOperator):
    """Store exactly the selected vertices as one lid or lip, for when the loop is not split where you want it"""

    bl_idname = "expression_transfer.mark_half"
    bl_label = "Mark Half"

    opening: EnumProperty(name="Opening", items=OPENING_ITEMS)
    half: EnumProperty(name="Half", items=[("UPPER", "Upper", ""), ("LOWER", "Lower", "")])

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.editing.marking import write_marks
        from ..scene.editing.selection import selected_vertices

        vertices = selected_vertices(head)
        if len(vertices) < 3:
            raise TransferError("Select the lid or lip from corner to corner")
        write_marks(head, {OPENINGS[self.opening][1][self.half == "LOWER"]: vertices})


class EXPRESSION_TRANSFER_OT_swap_halves(MarkOperator):
    """Exchange the upper and the lower half of this mark"""

    bl_idname = "expression_transfer.swap_halves"
    bl_label = "Swap Upper and Lower"

    opening: EnumProperty(name="Opening", items=OPENING_ITEMS)

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.editing.marking import swap_marks

        swap_marks(head, [OPENINGS[self.opening][1]])


class EXPRESSION_TRANSFER_OT_swap_eyes(MarkOperator):
    """Exchange the marks of the two eyes. Left is the character's own left"""

    bl_idname = "expression_transfer.swap_eyes"
    bl_label = "Swap Left and Right"

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.editing.marking import swap_marks

        swap_marks(head, zip(lids("L"), lids("R"), strict=True))


class EXPRESSION_TRANSFER_OT_mirror_eye(MarkOperator):
    """Mark this eye as the mirror image of the other"""

    bl_idname = "expression_transfer.mirror_eye"
    bl_label = "Mirror from Other Eye"

    to: EnumProperty(name="Eye", items=OPENING_ITEMS[:2], default="R")

    @staticmethod
    def why_not(state: State, /) -> str:
        head = marked_head(bpy.context, state)
        return "" if head and any(is_marked(side, present_marks(head)) for side in SIDES) else "Mark one eye first"

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.editing.marking import mirror_marks

        mirror_marks(head, SIDES[self.to == SIDES[0]])


class EXPRESSION_TRANSFER_OT_add_lip_pair(SelectionOperator):
    """Pair the selected vertex of the upper lip with the selected one of the lower. Three pairs can replace the loop"""

    bl_idname = "expression_transfer.add_lip_pair"
    bl_label = "Add Lip Pair"

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.editing.marking import add_lip_pair

        add_lip_pair(head)


class EXPRESSION_TRANSFER_OT_detect_marks(MarkOperator):
    """Find the eyelids and lips from the shape of the head. Marks that exist are kept"""

    bl_idname = "expression_transfer.detect_marks"
    bl_label = "Detect Marks"

    def change(self, head: bpy.types.Object, state: State) -> None:
        # Use the head even while one of its parts is being edited.
        self.detect(state.shown_head() or head, state)


def _named(head: bpy.types.Object, names: str) -> list[str]:
    """Return the marks that `names` stands for: an opening's two, a single mark, or all that match `prefix*`."""
    from ..scene.marks import mark_names

    if names.endswith("*"):
        return [mark for mark in mark_names(head) if mark.startswith(names[:-1])]
    return list(OPENINGS[names][1]) if names in OPENINGS else [names]


class EXPRESSION_TRANSFER_OT_select_mark(BaseOperator):
    """Select these vertices in Edit Mode"""

    bl_idname = "expression_transfer.select_mark"
    bl_label = "Select Mark"
    bl_options = {"UNDO", "INTERNAL"}

    mark: StringProperty(name="Mark", description="L, R, LIPS, a mark's name, or the start of several followed by *")

    why_not = staticmethod(MarkOperator.why_not)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.modes import set_mode
        from ..scene.marks import read_marks
        from .showing import show_vertices

        if head := marked_head(context, state):
            set_mode("OBJECT")
            marks = read_marks(head)
            show_vertices(head, [vertex for mark in _named(head, self.mark) for vertex in marks.get(mark, ())])


class EXPRESSION_TRANSFER_OT_clear_mark(MarkOperator):
    """Remove this mark"""

    bl_idname = "expression_transfer.clear_mark"
    bl_label = "Clear Mark"
    bl_options = {"UNDO", "INTERNAL"}

    mark: StringProperty(name="Mark", description="L, R, LIPS, a mark's name, or the start of several followed by *")

    def change(self, head: bpy.types.Object, state: State) -> None:
        from ..scene.editing.marking import drop_marks

        drop_marks(head, _named(head, self.mark))
