"""The operators' base classes. They turn errors into messages, and run long work in steps behind a progress bar."""

from __future__ import annotations

import time
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from mathutils import Vector

from ..pipeline.names.spellings import by_arkit_name
from ..scene.context import current, viewports
from ..solver.model.errors import MarkError, TransferError, explaining_memory_errors
from ..solver.model.stepping import finished
from ..state import mark_cache
from ..state.properties import State, state_of
from ..state.session import TaskStatus, redraw, session

if TYPE_CHECKING:
    from ..solver.model.result import Progress

Steps = Generator["Progress", None, None]
Status = set[Any]
View = tuple[Any, Any, Vector]  # A viewport region, its view, and the pointer in it.

_TICK_SECONDS = 0.01
_WORK_SECONDS, _LONGEST_WORK_SECONDS = 0.08, 0.3


class BaseOperator(bpy.types.Operator):
    """An operator that does its work in `run`, as one undo step."""

    bl_options = {"UNDO"}

    @staticmethod
    def why_not(state: State, /) -> str:
        """Why the button is greyed, or "" if it is not."""
        return ""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        reason = "Wait for the progress bar, or press Esc" if session.task else cls.why_not(state_of(context))
        cls.poll_message_set(reason)
        return not reason

    def run(self, context: bpy.types.Context, state: State) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> Status:
        session.tell()
        try:
            with explaining_memory_errors():
                self.run(context, state_of(context))
        except TransferError as error:
            return self.fail(error)
        finally:
            _refresh()
        return {"FINISHED"}

    def warn(self, text: str) -> None:
        session.tell(text)
        self.report({"WARNING"}, text)

    def keeps_found_marks(self) -> bool:
        """Whether to store the marks that were detected when detection of another mark fails."""
        return False

    def fail(self, error: TransferError) -> Status:
        has_changed = False
        if isinstance(error, MarkError) and self.options.is_invoke:
            state_of(bpy.context).step = "RIG"  # The marking tools are there.
        session.tell(str(error), is_error=True)
        if isinstance(error, MarkError):
            from .showing import keep_found_marks, show_culprits

            has_changed = self.keeps_found_marks() and keep_found_marks(error)
            show_culprits(error, edit=self.options.is_invoke)
            _refresh()
        self.report({"ERROR"}, str(error))
        return {"FINISHED" if has_changed else "CANCELLED"}


class LongOperator(BaseOperator):
    """An operator whose work is in `steps`. From a button it leaves the viewport live, and Esc stops it."""

    has_changed_file = False

    def steps(self, context: bpy.types.Context, state: State) -> Steps:
        raise NotImplementedError

    def _restoring_mode(self, context: bpy.types.Context) -> Steps:
        from ..scene.editing.modes import current_mode, set_mode
        from ..scene.editing.undo import remember_groups

        remember_groups()
        mode, active = current_mode(), current().view_layer.objects.active
        try:
            with explaining_memory_errors():
                yield from self.steps(context, state_of(context))
        except (TransferError, GeneratorExit):
            if mode != "OBJECT" and not self.has_changed_file and current().view_layer.objects.active == active:
                set_mode(mode)
            raise

    def run(self, context: bpy.types.Context, state: State) -> None:
        finished(self._restoring_mode(context))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        if bpy.app.background:
            return self.execute(context)
        session.tell()
        session.task, self._paused_at, self._scene = TaskStatus(), time.monotonic(), context.scene
        self._work = self._restoring_mode(bpy.context)
        self._timer = current().window_manager.event_timer_add(_TICK_SECONDS, window=context.window)
        current().window_manager.modal_handler_add(self)
        redraw(only_sidebar=True)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        task = session.task
        is_stopped = is_stop_key(event) or context.scene != self._scene
        if task is None or task.is_cancelled or is_stopped:
            self.cancel(context)
            self.report({"INFO"}, "Stopped" if self.has_changed_file else "Cancelled. Nothing was changed")
            return {"FINISHED" if self.has_changed_file else "CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        try:
            # A work slice lasts as long as the last redraw did, so that a slow viewport cannot starve the work.
            now = time.monotonic()
            pause_at = now + min(max(now - self._paused_at, _WORK_SECONDS), _LONGEST_WORK_SECONDS)
            for progress in self._work:
                # A new stage is always shown, since its first step may be long.
                is_new_stage = progress.stage != task.stage
                task.fraction, task.stage = progress.fraction, progress.stage
                if is_new_stage or time.monotonic() > pause_at:
                    current().workspace.status_text_set(f"{task.stage}: {task.fraction:.0%}    Esc to stop")
                    redraw(only_sidebar=True)
                    self._paused_at = time.monotonic()
                    return {"PASS_THROUGH"}
        except TransferError as error:
            self.cancel(context)
            status = self.fail(error)
            return {"FINISHED"} if self.has_changed_file else status
        except BaseException:
            self.cancel(context)
            raise
        self.cancel(context)
        return {"FINISHED"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Remove the timer and the progress display. This runs after finished work too."""
        session.task = None
        current().window_manager.event_timer_remove(self._timer)
        if context.workspace:
            current().workspace.status_text_set(None)
        self._work.close()
        _refresh()


def is_stop_key(event: bpy.types.Event) -> bool:
    """Undo would replace the very objects that are being worked on, so its key stops the work as Esc does."""
    return event.value == "PRESS" and (event.type == "ESC" or (event.type == "Z" and (event.ctrl or event.oskey)))


def view_under(event: bpy.types.Event) -> View | None:
    """Return the viewport under the pointer, unless a panel covers it."""
    under = [
        region
        for area in viewports([current().window.screen])
        for region in area.regions
        if 0 <= event.mouse_x - region.x < region.width and 0 <= event.mouse_y - region.y < region.height
    ]
    if [region.type for region in under] != ["WINDOW"]:
        return None
    return under[0], under[0].data, Vector((event.mouse_x - under[0].x, event.mouse_y - under[0].y))


def _refresh() -> None:
    mark_cache.read_again()
    redraw()


def needs_target(state: State) -> str:
    return "" if state.character(state.target) else "Choose a target first"


def needs_edit_mode(_: State) -> str:
    return "" if bpy.context.mode == "EDIT_MESH" else "Select vertices in Edit Mode first"


def chosen_path(operator: Any) -> Path:
    return Path(bpy.path.abspath(operator.filepath))


def needs_arkit_keys(state: State) -> str:
    target = state.character(state.target)
    return "" if target and by_arkit_name(target.blocks().keys()) else "It needs ARKit keys"
