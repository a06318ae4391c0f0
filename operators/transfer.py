"""The transfer itself."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, StringProperty

from ..solver.model.errors import MarkError, TransferError
from ..state.guidance import why_no_transfer
from ..state.properties import State, state_of
from ..state.session import session
from .base import BaseOperator, LongOperator, Status, Steps
from .opening import named_head
from .outlining import may_be_sealed, offer_outlines, start_dragging

if TYPE_CHECKING:
    from ..pipeline.report import Report
    from ..scene.job import Job


class EXPRESSION_TRANSFER_OT_transfer(LongOperator):
    """Give the target and its parts the source's shape keys. Keys that you made or edited are kept"""

    bl_idname = "expression_transfer.transfer"
    bl_label = "Transfer Expressions"

    source: StringProperty(
        name="Source", description="Name of the source, or empty for the built-in face", options={"SKIP_SAVE"}
    )
    target: StringProperty(
        name="Target",
        description="Name of the target. With names the default settings are used, without them the panel's",
        options={"SKIP_SAVE"},
    )
    key: StringProperty(name="Key", description="Transfer only this key", options={"SKIP_SAVE"})
    open_face: BoolProperty(name="Open Face", description="First cut a sealed face open", options={"SKIP_SAVE"})

    _outlining = None

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        if getattr(properties, "open_face", False):
            return "Cut the face open along the outlines, add what it lacks behind them, and transfer the expressions"
        is_one_key = getattr(properties, "key", "")
        return "Transfer only this key again, with the present marks and settings" if is_one_key else ""

    def _is_named(self) -> bool:
        return bool(self.properties.is_property_set("source") or self.properties.is_property_set("target"))

    def keeps_found_marks(self) -> bool:
        return not self._is_named()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        self._outlining = session.outlining if self.open_face else None
        return super().invoke(context, event)

    def fail(self, error: TransferError) -> Status:
        """Offer to open a sealed target. After a failed cut, its outlines stay up to be put right."""
        if may_be_sealed(error, self) and not self._is_named():
            try:
                if offer_outlines(state_of(bpy.context), [mark for own in error.found_on.values() for mark in own]):
                    return {"FINISHED"}
            except TransferError as refusal:
                error = refusal
        elif self._outlining and self._outlining.is_valid() and not self.has_changed_file:
            session.tell(str(error), is_error=True)
            self.report({"WARNING"}, str(error))  # An error's pop-up would cover the outlines.
            start_dragging(self._outlining)
            return {"CANCELLED"}
        return super().fail(error)

    def _open_and_transfer(self, job: "Job", teeth: bool | str) -> "Report":
        """Do both without a pause, so that the artist can neither save nor undo while the work is half done."""
        from ..scene.sealed.opening import opened_face
        from ..scene.transfer import run_transfer

        with opened_face(job.target, job.face_objects()[1:], teeth, {}) as summary:
            try:
                report = run_transfer(job)
            except MarkError as error:  # Its vertices are those of the opened mesh, which is about to go.
                raise TransferError(f"{error}. The face was left sealed") from error
        report.notes.insert(0, summary)
        return report

    def _named_job(self, context: bpy.types.Context, state: State, keys: list[str] | None) -> "Job":
        from ..scene.checks import find_object
        from ..scene.job import Job

        target, source = named_head(self.target, state), find_object(self.source) if self.source else None
        return Job(target, source, candidates=list(context.selected_objects), keys=keys)

    def steps(self, context: bpy.types.Context, state: State) -> Steps:
        from ..scene.transfer import transfer_steps
        from ..solver.model.result import Progress
        from ..state import records, reviewing

        is_named = self._is_named()
        keys = [self.key] if self.key else None
        if is_named:
            job = self._named_job(context, state, keys)
        else:
            records.list_keys(state)
            job = records.panel_job(state, keys, context.selected_objects)
        if self.open_face:
            yield Progress(0, "Cutting the face open. Please wait")
            report = self._open_and_transfer(job, is_named or records.teeth_of(state))
        else:
            report = yield from transfer_steps(job)
        self.has_changed_file = True
        for warning in report.warnings:
            self.report({"WARNING"}, warning)
        self.report({"WARNING" if report.warnings or report.kept or report.skipped else "INFO"}, report.summary())
        if not is_named:
            records.store_report(state, job, report)
            if self.options.is_invoke:
                state.step = "REVIEW"
                yield from reviewing.measuring(state, report.on_head())


class EXPRESSION_TRANSFER_OT_transfer_all(LongOperator):
    """Transfer to every character in view. To review one, make its head the target"""

    bl_idname = "expression_transfer.transfer_all"
    bl_label = "Transfer to All Characters"
    why_not = staticmethod(why_no_transfer)

    def steps(self, context: bpy.types.Context, state: State) -> Steps:
        from ..pipeline.report import quoted
        from ..pipeline.transfer import scaled
        from ..scene.transfer import find_heads, transfer_steps
        from ..solver.model.result import Progress
        from ..state import records

        yield Progress(0, "Looking for characters")
        source = state.character(state.source)
        in_view = [obj for obj in context.visible_objects if not source or obj not in source.objects()]
        (heads, problems), done = find_heads(in_view), []
        records.propose_parts(state, heads)
        for number, head in enumerate(heads):
            try:
                records.list_keys(state, head)
                job = records.panel_job(state, head=head)
                report = yield from scaled(transfer_steps(job), number / len(heads), (number + 1) / len(heads))
            except TransferError as error:
                problems.append(str(error))
                continue
            self.has_changed_file = True
            records.store_report(state, job, report)
            problems += report.warnings
            done.append(head.name)
        if not done:
            raise TransferError("\n".join(problems))
        self.report({"INFO"}, f"Transferred to {quoted(done)}")
        if problems:
            self.warn("\n".join([f"Transferred to {quoted(done)}.", *problems]))


class EXPRESSION_TRANSFER_OT_cancel(bpy.types.Operator):
    """Stop (Esc)"""

    bl_idname = "expression_transfer.cancel"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    def execute(self, context: bpy.types.Context) -> Status:
        if session.task:
            session.task.is_cancelled = True
        return {"FINISHED"}


class EXPRESSION_TRANSFER_OT_tick_keys(BaseOperator):
    """Tick or untick every key that the list's filter shows"""

    bl_idname = "expression_transfer.tick_keys"
    bl_label = "Tick Keys"
    bl_options = {"UNDO", "INTERNAL"}

    use: BoolProperty(name="Tick", default=True)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..state.records import target_of

        for row in target_of(state).key_rows:
            if state.matches_filter(row.name):
                row.use = self.use
