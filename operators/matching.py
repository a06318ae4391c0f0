"""Operators that assign a meaning to the character's own keys, and that mirror or reset an edited key."""

from dataclasses import replace

import bpy
from bpy.props import EnumProperty, StringProperty

from ..pipeline.names.meanings import LEFT_OUT, usual_mixes
from ..pipeline.names.spellings import other_side
from ..solver.model.errors import TransferError
from ..state.properties import Character, State
from ..state.session import session
from .base import BaseOperator, LongOperator, Status, Steps

_AUTOMATIC = "automatic"


class EXPRESSION_TRANSFER_OT_take_key_for(BaseOperator):
    """Say which expression this key of yours is, or leave it out. The next transfer uses your choice"""

    bl_idname = "expression_transfer.take_key_for"
    bl_label = "Take Key For"
    bl_property = "meaning"
    bl_options = {"UNDO", "INTERNAL"}

    key: StringProperty(name="Key")
    meaning: EnumProperty(
        name="Meaning",
        items=[(_AUTOMATIC, "Automatic", ""), (LEFT_OUT, "Leave Out", ""), *((one, one, "") for one in usual_mixes())],
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        context.window_manager.invoke_search_popup(self)  # type: ignore[union-attr]
        return {"INTERFACE"}

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..state.records import own_row, target_of

        own_row(target_of(state), self.key).choice = "" if self.meaning == _AUTOMATIC else self.meaning


class ResetOperator(LongOperator):
    """Discards the artist's edits to one key and transfers again, which also updates the keys that followed it."""

    @staticmethod
    def why_not(state: State, /) -> str:
        target = state.character(state.target)
        row = target and target.review_row()
        return "" if row and not row.is_mix else "Click a key in the list first"

    def key_to_reset(self, target: Character, posed: str) -> str:
        """Return the name of the key whose edits are discarded, given the `posed` key."""
        raise NotImplementedError

    def steps(self, context: bpy.types.Context, state: State) -> Steps:
        from ..scene.transfer import transfer_steps
        from ..state import records, reviewing

        target = records.target_of(state)
        name = self.key_to_reset(target, target.key_rows[target.review_index].name)
        job = records.panel_job(state)
        job = replace(job, keys=job.keys and [*job.keys, name], reset=[name], overwrite=False)
        report = yield from transfer_steps(job)
        self.has_changed_file = True
        records.store_report(state, job, report)
        if reason := next((kept.reason for kept in report.kept if kept.key == name), None):
            self.warn(f"{name} was kept: {reason}")
        else:
            session.tell()
            self.report({"INFO"}, f"Changed {', '.join(report.refreshed) or 'nothing'}")
        if self.options.is_invoke:
            yield from reviewing.measuring(state, report.refreshed)


class EXPRESSION_TRANSFER_OT_mirror_key(ResetOperator):
    """Give the other side's key the mirror image of your fix to this one, in place of any fix of its own"""

    bl_idname = "expression_transfer.mirror_key"
    bl_label = "Mirror to Other Side"

    @staticmethod
    def why_not(state: State, /) -> str:
        return ResetOperator.why_not(state) or ("" if state.settings.match_own_keys else "Match Own Keys is off")

    def key_to_reset(self, target: Character, posed: str) -> str:
        from ..pipeline.stores.ledger import Ledger
        from ..scene.store import stored_meshes

        if (twin := other_side(posed, [row.name for row in target.key_rows if row.in_source])) is None:
            raise TransferError(f"{posed} has no key for the other side")
        ledgers = list(map(Ledger, stored_meshes(target.objects())))
        if posed in ledgers[0].entries and not any(posed in ledger.edited for ledger in ledgers):
            raise TransferError(f"{posed} has no fix of yours to mirror")
        if (row := target.own_rows.get(posed)) and row.choice == LEFT_OUT:
            row.choice = ""
        return twin


class EXPRESSION_TRANSFER_OT_reset_key(ResetOperator):
    """Throw away your fix to this key, and what it changed in others"""

    bl_idname = "expression_transfer.reset_key"
    bl_label = "Reset to Transferred"

    def key_to_reset(self, target: Character, posed: str) -> str:
        return posed
