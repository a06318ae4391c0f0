"""What speaks for an opening besides its shape: an eyeball or teeth behind it, and keys that work it."""

from __future__ import annotations

import numpy as np

from ..arrays import Ints, length, smoothstep
from ..face import Face
from .openings import Opening
from .pieces import Pieces
from .shell import Shell


def contents(pieces: Pieces, skin: int, opening: Opening, least_depth: float = -0.2) -> Ints:
    """The other pieces that sit in the opening and are about its size. Depth is in widths of the opening."""
    offsets = (pieces.centres - opening.centre) / opening.width
    depth = -offsets @ opening.outward
    aside = length(offsets + np.outer(depth, opening.outward))
    size = pieces.sizes / opening.width
    fits = (
        (depth > least_depth)
        & (depth < 0.3 + 0.6 * size)
        & (aside < 0.2 + 0.4 * np.maximum(depth, 0))
        & (size > 0.25)
        & (size < 3)
    )
    fits[skin] = False
    return np.flatnonzero(fits)


def liveliness(face: Face, shell: Shell, opening: Opening) -> float:
    """1 if one of the face's keys opens or shuts the opening as a blink or a jaw does, 0 if none comes near."""
    if not face.keys:
        return 0.0
    rim, across = shell.originals(opening.rim), np.cross(opening.outward, opening.along)
    parting = max(np.std(offsets[rim] @ across) for offsets in face.keys.values())
    return float(smoothstep(0.04, 0.09, parting / opening.width))
