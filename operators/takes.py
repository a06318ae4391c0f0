"""Operators that animate the face: they play the built-in test, lay a recorded take, or add life."""

# The stubs of Blender's file mixins clash with Operator.
# mypy: disable-error-code="misc"

import time
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ..scene.context import current, frame_rate
from ..state.guidance import needs_keys
from ..state.properties import State, state_of
from ..state.session import TaskStatus, redraw, session
from .base import BaseOperator, Status, chosen_path, is_stop_key, needs_arkit_keys

if TYPE_CHECKING:
    from ..pipeline.performances.takes import ImportedTake, Take

_FRAME_SECONDS = 1 / 60


class EXPRESSION_TRANSFER_OT_play_test(BaseOperator):
    """Play a short performance of blinks, gaze, speech, emotions and extremes. It leaves no trace. Esc stops it"""

    bl_idname = "expression_transfer.play_test"
    bl_label = "Play Test"
    bl_options = set()

    @staticmethod
    def why_not(state: State, /) -> str:
        if bpy.app.background or bpy.context.mode == "EDIT_MESH":
            return "It needs a window, and does not play in Edit Mode"
        return needs_keys(state) or needs_arkit_keys(state)

    def execute(self, context: bpy.types.Context) -> Status:
        from ..pipeline.performances.performance import built_in_performance
        from ..state import posing

        if context.screen and context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)  # Playback would overwrite the test's sliders.
        session.tell()
        posing.restore(state_of(context))
        self._take, self._starts = built_in_performance()
        self._scene, self._started, session.task = current().scene.name, time.monotonic(), TaskStatus()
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


class _TakeOperator(BaseOperator):
    """An operator that adds a take, with the options that every kind of take has."""

    strength: FloatProperty(
        name="Strength", description="Scale the motion. Below 1, blinks do not shut", default=1, min=0.01, max=2
    )

    why_not = staticmethod(needs_keys)


_MOUTH = ("mouth", "Mouth", "The jaw, lips, tongue, cheeks and nose")
_UPPER_FACE = [("eyes", "Eyes", "The lids and the gaze"), ("brows", "Brows", "The brows")]


class EXPRESSION_TRANSFER_OT_import_take(_TakeOperator, ImportHelper):
    """Lay a capture's CSV, or a Rhubarb or Papagayo lip sync, over the face's animation, from the playhead"""

    bl_idname = "expression_transfer.import_take"
    bl_label = "Import Take"

    filter_glob: StringProperty(default="*.csv;*.tsv;*.txt;*.json;*.xml;*.dat", options={"HIDDEN"})
    regions: EnumProperty(
        name="Regions",
        items=[_MOUTH, *_UPPER_FACE],
        default={"mouth", "eyes", "brows"},
        options={"ENUM_FLAG", "SKIP_SAVE"},
    )
    bones: BoolProperty(
        name="Turn Head and Eye Bones", description="Turn those bones by the capture's angles", options={"SKIP_SAVE"}
    )
    alone: BoolProperty(
        name="Mute Earlier Takes", description="Play this take in their place, to compare it", options={"SKIP_SAVE"}
    )
    tolerance: FloatProperty(
        name="Tolerance",
        description="How far a curve may stray, for fewer keyframes. 0 means 1% for a capture and 3% for lip sync",
        subtype="PERCENTAGE",
        min=0,
        max=10,
    )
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
    rate: FloatProperty(
        name="File's Frame Rate",
        description="For a file that counts frames. With 0, a DAT file is read at 24",
        min=0,
        max=1000,
        options={"SKIP_SAVE"},
    )

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..formats.takes import read_take

        neutral = (self.neutral_frame - current().scene.frame_current) / frame_rate() if self.use_neutral else None
        options = {"smoothing": self.smoothing, "swap_sides": self.swap_sides, "rate": self.rate or None}
        take = read_take(chosen_path(self), neutral=neutral, **options)
        take = take.limited(sorted(self.regions), self.strength)
        lay_take(self, state, take, bones=self.bones, alone=self.alone, tolerance=self.tolerance / 100 or None)


class EXPRESSION_TRANSFER_OT_add_life(_TakeOperator):
    """Add blinks, eye darts and small brow moves to the face's animation, over a range of frames"""

    bl_idname = "expression_transfer.add_life"
    bl_label = "Add Life"

    first: IntProperty(name="From Frame", description="By default, where playback starts", options={"SKIP_SAVE"})
    last: IntProperty(name="To Frame", description="By default, where playback ends", options={"SKIP_SAVE"})
    regions: EnumProperty(name="Regions", items=_UPPER_FACE, default={"eyes", "brows"}, options={"ENUM_FLAG"})
    seed: IntProperty(name="Seed", description="Each number gives another performance", min=0)

    def _frames(self) -> tuple[int, int]:
        scene, is_set = current().scene, self.properties.is_property_set
        preview = scene.use_preview_range and (scene.frame_preview_start, scene.frame_preview_end)
        first, last = preview or (scene.frame_start, scene.frame_end)
        return self.first if is_set("first") else first, self.last if is_set("last") else last

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        self.first, self.last = self._frames()
        status: Status = current().window_manager.invoke_props_dialog(self)
        return status

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.performances.takes import add_life
        from ..state import posing, records

        posing.restore(state)
        objects = records.target_of(state).objects()
        _tell(self, add_life(objects, self._frames(), self.seed, sorted(self.regions), self.strength))


def lay_take(operator: BaseOperator, state: State, take: "Take", start: int | None = None, **options: Any) -> None:
    """Lay a take on the panel's target from `start` or the playhead, keep its extremes for the review, and report."""
    from ..scene.performances.takes import add_take
    from ..state import posing, records, reviewing

    target = records.target_of(state)
    posing.restore(state)
    imported = add_take(target.objects(), take, start, **options)
    reviewing.remember_take(target, imported.action, take)
    _tell(operator, imported)


def _tell(operator: BaseOperator, imported: "ImportedTake") -> None:
    if imported.warnings:
        operator.warn("\n".join(imported.warnings))
    else:
        session.tell(". ".join([imported.summary(), *imported.notes]))
    operator.report({"INFO"}, imported.summary())
