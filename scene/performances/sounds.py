"""The sequencer's sound strips, which play a line in the timeline."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ...solver.model.errors import TransferError
from ..context import current, frame_rate


@dataclass(frozen=True)
class PlacedSound:
    """The `span` between two times of a sound file, in seconds, which plays from the frame `start`."""

    path: Path
    start: int
    span: tuple[float, float] = (0, math.inf)


def sound_strips() -> list[Any]:
    editor: Any = current().scene.sequence_editor
    if not editor:
        return []
    strips = editor.strips_all if bpy.app.version >= (4, 4) else editor.sequences_all
    return [strip for strip in strips if strip.type == "SOUND" and strip.sound]


def placed_sound(name: str) -> PlacedSound:
    """Return what the sound strip of this name plays, between its handles."""
    strip = next((strip for strip in sound_strips() if strip.name == name), None)
    if strip is None:
        raise TransferError(f'The scene has no sound strip "{name}"')
    if strip.sound.packed_file:
        raise TransferError(f'The sound of "{name}" is packed into the .blend. Unpack it first')
    if len(getattr(strip, "retiming_keys", ())) > 2:
        raise TransferError(f'"{name}" is retimed. Save it with Render > Render Audio, and choose that file')
    skipped = strip.frame_final_start - strip.frame_start + strip.animation_offset_start
    first = skipped / frame_rate() - getattr(strip, "sound_offset", 0.0)
    late = round(max(-first, 0) * frame_rate())
    span = (max(first, 0), first + strip.frame_final_duration / frame_rate())
    return PlacedSound(_path(strip), strip.frame_final_start + late, span)


def add_sound(path: Path, start: int) -> None:
    """Let the file play from this frame, on a free channel, unless a strip plays it from there already."""
    if not bpy.app.build_options.audaspace:  # Some `bpy` modules are built without sound, and can have no such strip.
        return
    if any(strip.frame_start == start and _path(strip) == path.resolve() for strip in sound_strips()):
        return
    editor: Any = current().scene.sequence_editor_create()
    strips = editor.strips if bpy.app.version >= (4, 4) else editor.sequences
    taken = {strip.channel for strip in strips if strip.frame_final_end > start}
    channel = min(set(range(1, len(taken) + 2)) - taken)
    strips.new_sound(path.stem, str(path.absolute()), channel, start).show_waveform = True


def _path(strip: Any) -> Path:
    return Path(bpy.path.abspath(strip.sound.filepath, library=strip.sound.library)).resolve()
