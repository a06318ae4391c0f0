"""Speak, which makes lip sync of a sound, and the two dialogs that choose that sound."""

# The stubs of Blender's file mixins clash with Operator.
# mypy: disable-error-code="misc"

from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ..formats.kinds import SOUNDS
from ..pipeline.performances.manner import EMOTIONS, MAX_STRENGTH, MIN_STRENGTH, Manner
from ..scene.context import current
from ..scene.performances.sounds import PlacedSound, add_sound, placed_sound, sound_strips
from ..solver.model.errors import TransferError
from ..state.guidance import needs_keys
from ..state.properties import State
from .base import BaseOperator, LongOperator, Status, Steps, chosen_path
from .takes import lay_take

_NO_EMOTION = "NONE"


class _SpeechOperator(BaseOperator):
    text: StringProperty(
        name="Text",
        description="What is said, if it is English, for exact lips. Left empty, a .txt with the sound's name is used",
        options={"SKIP_SAVE"},
    )
    strength: FloatProperty(
        name="Strength",
        description="Scale the mouth's motion. The lips still shut for P, B and M",
        default=1,
        min=MIN_STRENGTH,
        max=MAX_STRENGTH,
    )
    emotion: EnumProperty(
        name="Emotion",
        description="Lay this expression under the speech",
        items=[(name.upper(), name.title(), "") for name in (_NO_EMOTION, *EMOTIONS)],
    )

    why_not = staticmethod(needs_keys)

    def start_speaking(self, **sound: str) -> Status:
        """Hand over to Speak. A dialog that ran the steps itself could not be stopped with Esc."""
        operators: Any = bpy.ops
        options = {"text": self.text, "strength": self.strength, "emotion": self.emotion}
        operators.expression_transfer.speak("INVOKE_DEFAULT", True, **sound, **options)
        return {"FINISHED"}


class EXPRESSION_TRANSFER_OT_speak(_SpeechOperator, LongOperator):
    """Lay lip sync over the face's animation, for a sound file from the playhead, or for a strip where it plays"""

    bl_idname = "expression_transfer.speak"
    bl_label = "Speak"

    filepath: StringProperty(name="Sound File", subtype="FILE_PATH", options={"SKIP_SAVE"})
    strip: StringProperty(name="Sound Strip", description="Used in place of a file", options={"SKIP_SAVE"})

    def steps(self, context: bpy.types.Context, state: State) -> Steps:
        from ..formats.speech import read_script, take_steps

        if not self.strip and not self.filepath:
            raise TransferError("Choose a sound file or a sound strip")
        sound = (
            placed_sound(self.strip) if self.strip else PlacedSound(chosen_path(self), current().scene.frame_current)
        )
        beside = sound.path.parent / f"{sound.path.stem}.txt"
        text = self.text or (read_script(beside) if beside.is_file() else None)
        manner = Manner(round(self.strength, 3), None if self.emotion == _NO_EMOTION else self.emotion.lower())
        take = yield from take_steps(sound.path, text, manner, sound.span)
        if reason := needs_keys(state):  # The scene stays live during the steps.
            raise TransferError(reason)
        lay_take(self, state, take, start=sound.start)
        if not self.strip:
            add_sound(sound.path, sound.start)


class EXPRESSION_TRANSFER_OT_speak_file(_SpeechOperator, ImportHelper):
    """Choose a recording of a voice. It goes into the timeline at the playhead, and the face speaks it"""

    bl_idname = "expression_transfer.speak_file"
    bl_label = "Speak"
    bl_options = {"INTERNAL"}

    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in SOUNDS), options={"HIDDEN"})

    def execute(self, context: bpy.types.Context) -> Status:
        return self.start_speaking(filepath=str(chosen_path(self)))


class EXPRESSION_TRANSFER_OT_speak_strip(_SpeechOperator):
    """Choose a sound strip of the sequencer, and give the face lip sync for it"""

    bl_idname = "expression_transfer.speak_strip"
    bl_label = "Speak a Strip"
    bl_options = {"INTERNAL"}

    strip: StringProperty(
        name="Sound Strip",
        search=lambda self, context, text: [strip.name for strip in sound_strips()],
        search_options={"SORT"},
    )

    @staticmethod
    def why_not(state: State, /) -> str:
        return needs_keys(state) or ("" if sound_strips() else "The sequencer has no sound strip")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        active = getattr(current().scene.sequence_editor, "active_strip", None)
        self.strip = max(sound_strips(), key=lambda strip: (strip.select, strip == active)).name
        status: Status = current().window_manager.invoke_props_dialog(self)
        return status

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        for name in ("strip", "text", "strength", "emotion"):
            layout.prop(self, name)

    def execute(self, context: bpy.types.Context) -> Status:
        return self.start_speaking(strip=self.strip)
