"""What to transfer, from where to where. The panel, the batch and the API all describe their work this way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import bpy

from ..solver.model.settings import Settings
from .faces import SceneFace

MAX_STRENGTH = 10.0


@dataclass(frozen=True)
class Job:
    """One transfer.

    source:       the source's head, a face that was read earlier, or None for the built-in face.
    source_parts, target_parts: each face's further objects, named outright.
    candidates:   objects that become parts of whichever face they sit in or on, such as the selection.
    keys:         names of the keys to transfer, platform keys among them. None is all.
    strengths:    key name to a factor on its motion, where that is not 1.
    platforms:    names of the platform sets whose keys are mixed and added.
    overwrite:    replace keys that the artist made or edited. Locked keys stay even so.
    animation:    carry over the drivers and animation on the source's keys.
    animation_from: the source's objects, head first, for that purpose, where the source was read earlier.
    link_parts:   let the head's sliders drive the keys that its parts are given.
    """

    target: bpy.types.Object
    source: bpy.types.Object | SceneFace | None = None
    target_parts: Sequence[bpy.types.Object] = ()
    source_parts: Sequence[bpy.types.Object] = ()
    candidates: Sequence[bpy.types.Object] = ()
    settings: Settings = field(default_factory=Settings)
    keys: Sequence[str] | None = None
    strengths: Mapping[str, float] = field(default_factory=dict)
    platforms: Sequence[str] = ()
    overwrite: bool = False
    animation: bool = False
    animation_from: Sequence[bpy.types.Object] = ()
    link_parts: bool = True
