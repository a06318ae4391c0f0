"""What to transfer, from where to where. The panel, the batch and the API all describe their work this way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import bpy

from ..pipeline.options import Options
from .faces import SceneFace


@dataclass(frozen=True)
class Job(Options):
    """One transfer in the open scene.

    source:       the source's head, a face that was read earlier, or None for the built-in face.
    source_parts, target_parts: each face's further objects, named outright.
    candidates:   objects that become parts of whichever face they sit in or on, such as the selection.
    animation:    carry over the drivers and animation on the source's keys.
    animation_from: the source's objects, head first, for that purpose, where the source was read earlier.
    link_parts:   let the head's sliders drive the keys that its parts are given.
    correctives:  add keys with drivers that take a squint or a gaze out of the lids as the eye shuts.
    """

    target: bpy.types.Object
    source: bpy.types.Object | SceneFace | None = None
    target_parts: Sequence[bpy.types.Object] = ()
    source_parts: Sequence[bpy.types.Object] = ()
    candidates: Sequence[bpy.types.Object] = ()
    animation: bool = False
    animation_from: Sequence[bpy.types.Object] = ()
    link_parts: bool = True
    correctives: bool = False
