"""What a transfer is asked for, wherever its faces come from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .settings import Settings

MAX_STRENGTH = 10.0
GAZES = ("KEYS", "BONES")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The choices of one transfer.

    keys:      names of the keys to transfer, platform keys among them. None is all.
    strengths: key name to a factor on its motion, where that is not 1.
    platforms: names of the platform sets whose keys are mixed and added.
    overwrite: replace keys that the artist made or edited. Locked keys stay even so.
    gaze:      what turns the eyeballs. With "BONES", keys that look somewhere move only the lids.
    own_keys:  name of a key of the artist's to what it is to be taken for, or to "none" to leave it out.
    reset:     names of transferred keys whose fixes are thrown away.
    """

    settings: Settings = field(default_factory=Settings)
    keys: Sequence[str] | None = None
    strengths: Mapping[str, float] = field(default_factory=dict)
    platforms: Sequence[str] = ()
    overwrite: bool = False
    gaze: str = "KEYS"
    own_keys: Mapping[str, str] = field(default_factory=dict)
    reset: Sequence[str] = ()
