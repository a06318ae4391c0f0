"""Operators that step through keys and mixes, measure them, and jump to their problems."""

import json

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from ..solver.model.errors import TransferError
from ..solver.model.names import Role
from ..solver.model.stepping import finished
from ..solver.review.faults import Cure
from ..state.cures import CURES, end_cure, show_through_skin
from ..state.guidance import is_fixing, needs_keys
from ..state.properties import KeyRow, State, mesh_data
from ..state.session import session
from .base import BaseOperator, LongOperator, Steps


class EXPRESSION_TRANSFER_OT_step_key(BaseOperator):
    """Pose the next or the previous key of the list"""

    bl_idname = "expression_transfer.step_key"
    bl_label = "Step Through Keys"

    step: IntProperty(name="Step", default=1, options={"SKIP_SAVE"})

    why_not = staticmethod(needs_keys)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..state.records import target_of

        target = target_of(state)
        order = target.review_order()
        here = order.index(target.review_index) if target.review_index in order else -(self.step > 0)
        target.review_index = order[(here + self.step) % len(order)]


class EXPRESSION_TRANSFER_OT_end_review(BaseOperator):
    """End the pose, and put every slider back where you had it"""

    bl_idname = "expression_transfer.end_review"
    bl_label = "Restore Sliders"

    @staticmethod
    def why_not(state: State, /) -> str:
        is_posed = state.saved_sliders or any(character.review_index >= 0 for character in state.characters)
        return "" if is_posed else "No key is posed"

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..state import posing

        posing.restore(state)


class EXPRESSION_TRANSFER_OT_measure(LongOperator):
    """Check all keys and their mixes as a viewer sees them, whoever made them"""

    bl_idname = "expression_transfer.measure"
    bl_label = "Check Keys"
    why_not = staticmethod(needs_keys)

    def steps(self, context: bpy.types.Context, state: State) -> Steps:
        from ..state import records, reviewing

        records.list_keys(state)
        target = records.target_of(state)
        rows = (target.key_rows[index] for index in target.review_order())
        yield from reviewing.measuring(state, [row.name for row in rows if not row.is_mix])


class RowOperator(BaseOperator):
    """An operator that works on the posed key or mix."""

    @staticmethod
    def why_not(state: State, /) -> str:
        target = state.character(state.target)
        return "" if target and target.review_row() else "Click a key in the list first"

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..state.records import target_of

        target = target_of(state)
        if row := target.review_row():
            spots = json.loads(row.spots) if row.is_measured else {}
            found = {
                obj: [v for v in spots.get(obj.name, ()) if v < len(mesh_data(obj).vertices)]
                for obj in target.objects()
            }
            obj = max(found, key=lambda obj: len(found[obj]))
            self.work_on(state, row, obj, found[obj])

    def work_on(self, state: State, row: KeyRow, obj: bpy.types.Object, spots: list[int]) -> None:
        """Act on the row. `obj` is the object with the most problem vertices, and `spots` are their indices."""
        raise NotImplementedError


class EXPRESSION_TRANSFER_OT_edit_key(RowOperator):
    """Shape this key yourself, with its problem areas in view. Later transfers keep your version"""

    bl_idname = "expression_transfer.edit_key"
    bl_label = "Fix by Hand"

    sculpt: BoolProperty(name="Sculpt", description="Use Sculpt Mode instead of Edit Mode", options={"SKIP_SAVE"})

    def work_on(self, state: State, row: KeyRow, obj: bpy.types.Object, spots: list[int]) -> None:
        from ..scene.editing.modes import select_objects, set_mode
        from ..scene.editing.trouble import strongest_key
        from ..scene.meshes import key_blocks
        from .showing import frame_vertices, show_vertices

        weights = row.pose() if row.is_mix else {row.name: 1.0}
        if key_blocks(obj).keys().isdisjoint(weights):
            obj, spots = state.target, []
        select_objects([obj])
        key = strongest_key(obj, weights, spots)
        obj.active_shape_key_index = mesh_data(obj).shape_keys.key_blocks.find(key)
        if len(row.pose()) > 1:
            obj.use_shape_key_edit_mode = True
            session.tell(f"{key} moves this place most. Shape it, and press Done.")
        row.is_measured = False
        frame_vertices(obj, spots, state.target)
        show_vertices(obj, spots)
        if self.sculpt:
            set_mode("SCULPT")


class EXPRESSION_TRANSFER_OT_end_fix(LongOperator):
    """Go back to Object Mode, and check the key that you changed"""

    bl_idname = "expression_transfer.end_fix"
    bl_label = "Done"

    @staticmethod
    def why_not(state: State, /) -> str:
        return "" if is_fixing(state) else "Press Fix on a key first"

    def steps(self, context: bpy.types.Context, state: State) -> Steps:
        from ..pipeline.stores.ledger import Ledger
        from ..scene.editing.modes import set_mode
        from ..scene.store import stored_meshes
        from ..state import records, reviewing

        set_mode("OBJECT")
        self.has_changed_file = True
        end_cure(state)
        target = records.target_of(state)
        if (posed := target.review_row()) is None:
            return
        names = [name for name in posed.pose() if name in target.key_rows]
        for ledger in map(Ledger, stored_meshes(target.objects())):
            for name in set(names) & set(ledger.edited):
                target.key_rows[name].kept = ledger.why_keep(name)
        yield from reviewing.measuring(state, names)


class EXPRESSION_TRANSFER_OT_cure(RowOperator):
    """Go to the likely cause of this problem"""

    bl_idname = "expression_transfer.cure"
    bl_label = "Show the Cause"
    bl_options = {"UNDO", "INTERNAL"}

    cure: EnumProperty(name="Cure", items=[(cure.name, label, advice) for cure, (label, advice) in CURES.items()])

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return CURES[Cure[properties.cure]][1]

    def work_on(self, state: State, row: KeyRow, obj: bpy.types.Object, spots: list[int]) -> None:
        from ..scene.editing.modes import select_objects
        from ..scene.marks import read_marks
        from ..state import posing
        from .showing import frame_vertices, show_vertices

        cure = Cure[self.cure]
        end_cure(state)
        posing.restore(state)
        state.side = "TARGET"
        if cure is Cure.LOWER_TEETH:
            _make_lower_teeth(state, obj)
            return
        if cure is Cure.LINING:
            _line_mouth(state)
            return
        if prefix := {Cure.LID_MARKS: "lid_", Cure.LIP_MARKS: "lip_"}.get(cure):
            marks = read_marks(obj := state.target)
            spots = [int(vertex) for name, mark in marks.items() if name.startswith(prefix) for vertex in mark]
        select_objects([obj])
        obj.active_shape_key_index = 0
        if cure is Cure.PARTS:
            state.show_parts = True
            show_through_skin()
        frame_vertices(obj, spots, state.target)
        show_vertices(obj, spots)
        state.cure = cure.name


def _line_mouth(state: State) -> None:
    from ..scene.sealed.opening import opened_face
    from ..state import records

    with opened_face(state.target, records.target_of(state).part_objects(), records.teeth_of(state), {}):
        _transfer_again(state)


def _transfer_again(state: State) -> None:
    from ..state import records, reviewing

    finished(reviewing.measuring(state, records.transfer_now(state).on_head()))


def _make_lower_teeth(state: State, obj: bpy.types.Object) -> None:
    from ..scene.editing.roles import find_roles, set_role
    from ..state import records

    parts = find_roles(state.target, records.target_of(state).part_objects())
    taken = [part.vertices for part in parts if part.role is Role.TONGUE and part.object_name == obj.name]
    if not taken:
        raise TransferError(f'Nothing of "{obj.name}" is taken for the tongue now. Press Redo, or Fix the key by hand')
    set_role(obj, taken[0], Role.LOWER_TEETH)
    _transfer_again(state)
