"""The options of a transfer, wherever its faces come from. Needs no numpy.

An option that is declared with `setting` appears by itself in the panel, on the command line and in the Python API.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

from ..solver.model.settings import setting
from .settings import AUTOMATIC, TransferSettings

MAX_STRENGTH = 10.0
# A .blend file stores the panel's choice by its place in this list, so a new one goes last.
GAZES = {"KEYS": "Keys", "BONES": "Bones", AUTOMATIC: "Automatic"}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The choices of one transfer. Presets hold only the `settings`.

    keys:      names of the keys to transfer, platform keys among them. None means all.
    strengths: the factor on each key's motion, where that is not 1.
    platforms: names of the platform sets whose keys are mixed and added.
    own_keys:  what each of the artist's keys is to be taken for, or "none" to leave it out.
    reset:     names of transferred keys whose edits by hand are thrown away.
    """

    settings: TransferSettings = field(default_factory=TransferSettings)
    keys: Sequence[str] | None = None
    strengths: Mapping[str, float] = field(default_factory=dict)
    platforms: Sequence[str] = ()
    own_keys: Mapping[str, str] = field(default_factory=dict)
    reset: Sequence[str] = ()
    overwrite: bool = setting(
        False,
        "Overwrite My Keys",
        "Also replace keys that you made or edited by hand. Locked keys are still kept",
        flag="--overwrite-keys",
    )
    poses: bool = setting(
        False,
        "Use Poses",
        "Take the poses of the source's armature as its keys. With the same head as source and target, that bakes them",
        flag="--source-poses",
    )
    animation: bool = setting(
        False, "Drivers and Animation", "Carry over the drivers and keyframes on the source's keys"
    )
    link_parts: bool = setting(
        True, "Link Part Sliders", "Let the head's sliders drive the same keys on its parts", flag="--no-link-parts"
    )
    correctives: bool = setting(
        False,
        "Corrective Keys",
        "Add driven keys that keep a shut eye clean under a squint or a gaze. Only a .blend file plays them",
    )
    gaze: str = setting(
        AUTOMATIC,
        "Gaze",
        "What turns the eyeballs. With bones, the gaze keys move only the lids. "
        "Automatic takes keys, unless a VRM asks for bones",
        choices=GAZES,
    )


SIMPLE_OPTIONS = tuple(option for option in fields(Options) if option.metadata)
