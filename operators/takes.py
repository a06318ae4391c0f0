"""Operators that animate the face: they play the built-in test, or import a recorded take."""

# The stubs of Blender's file mixins clash with Operator.
# mypy: disable-error-code="misc"

import time

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ..pipeline.names.spellings import by_arkit_name
from ..scene.editing.context import current
from ..state.guidance import needs_keys
from ..state.properties import State, state_of
from ..state.session import JobStatus, redraw, session
from .base import Action, Status, is_stop_key
from .files import chosen_path

_FRAME_SECONDS = 1 / 60


class EXPRESSION_TRANSFER_OT_play_test(Action):
    """Play a short performance of blinks, gaze, speech, emotions and extremes. It leaves no trace. Esc stops it"""

    bl_idname = "expression_transfer.play_test"
    bl_label = "Play Test"
    bl_options = set()

    @staticmethod
    def why_not(state: State, /) -> str:
        target = state.character(state.target)
        if bpy.app.background or bpy.context.mode == "EDIT_MESH":
            return "It needs a window, and does not play in Edit Mode"
        return needs_keys(state) or ("" if target and by_arkit_name(target.blocks().keys()) else "It needs ARKit keys")

    def execute(self, context: bpy.types.Context) -> Status:
        from ..pipeline.performances.performance import built_in_performance
        from ..state import posing

        if context.screen and context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)  # Playback would overwrite the test's sliders.
        session.tell()
        posing.restore(state_of(context))
        self._take, self._starts = built_in_performance()
        self._scene, self._started, session.task = current().scene.name, time.monotonic(), JobStatus()
        self._timer = current().window_manager.event_timer_add(_FRAME_SECONDS, window=context.window)
        current().window_manager.modal_handler_add(self)
        bpy.app.handlers.save_pre.append(_before_saving)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        from ..state import posing

        task, seconds = session.task, time.monotonic() - self._started
        is_left = current().scene.name != self._scene or context.mode == "EDIT_MESH"
        if task is None or task.is_cancelled or is_left or is_stop_key(event) or seconds > self._take.seconds:
            self.cancel(context)
            return {"FINISHED"}
        if event.type == "TIMER":
            task.fraction = seconds / self._take.seconds
            task.stage = [title for title, start in self._starts.items() if start <= seconds][-1]
            posing.pose(state_of(context), self._take.at(seconds))
            redraw(only_sidebar=True)
        return {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        from ..state import posing

        session.task = None
        current().window_manager.event_timer_remove(self._timer)
        if _before_saving in bpy.app.handlers.save_pre:
            bpy.app.handlers.save_pre.remove(_before_saving)
        if scene := bpy.data.scenes.get(self._scene):
            posing.restore(scene.expression_transfer)
        redraw()


def _before_saving(*_: object) -> None:
    """Restore the artist's slider values, so that a file saved during the test does not keep the test's pose."""
    from ..state import posing

    posing.restore(state_of(bpy.context))


class EXPRESSION_TRANSFER_OT_import_take(Action, ImportHelper):
    """Animate the face from a Live Link Face CSV or a Rhubarb Lip Sync file. Its current action is stashed"""

    bl_idname = "expression_transfer.import_take"
    bl_label = "Import Take"

    filter_glob: StringProperty(default="*.csv;*.tsv;*.txt;*.json;*.xml;*.dat", options={"HIDDEN"})
    use_neutral: BoolProperty(
        name="Set a Neutral Frame",
        description="Use one frame as the face at rest. An uncalibrated take needs this",
        options={"SKIP_SAVE"},
    )
    neutral_frame: IntProperty(
        name="Neutral Frame", description="On the timeline, once the take is imported", default=1
    )
    smoothing: FloatProperty(
        name="Smoothing",
        description="Even out jitter over this many seconds. Blinks stay sharp",
        min=0,
        max=1,
        soft_max=0.3,
    )
    swap_sides: BoolProperty(
        name="Mend Jaw and Mouth Sides",
        description="Swap the jaw's and mouth's left and right if the take has them mirrored, as Live Link Face does",
        default=True,
    )

    why_not = staticmethod(needs_keys)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..formats.takes import read_take
        from ..scene.performances.takes import add_take, frame_rate
        from ..state import posing, records, reviewing

        neutral = (self.neutral_frame - current().scene.frame_start) / frame_rate() if self.use_neutral else None
        take = read_take(chosen_path(self), neutral=neutral, smoothing=self.smoothing, swap_sides=self.swap_sides)
        target = records.target_of(state)
        posing.restore(state)
        imported = add_take(target.objects(), take)
        reviewing.remember_take(target, imported.action, take)
        if imported.warnings:
            self.warn("\n".join(imported.warnings))
        else:
            session.tell(". ".join([imported.summary(), *imported.notes, "Check Keys now reviews it"]))
        self.report({"INFO"}, imported.summary())
