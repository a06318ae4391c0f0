"""What speaks for an opening besides its shape: an eyeball in it, and keys that work it."""

from __future__ import annotations

import numpy as np

from ..geometry.vectors import length, smoothstep
from ..model.arrays import Floats
from ..model.face import Face
from .openings import Opening
from .pieces import Pieces
from .shell import Shell

_DEEPEST_FRONT = 0.4  # behind the rim, in widths of the opening
_LEAST_ROUNDNESS = 0.6  # height per width, which rules out brows, lashes and rows of teeth


def eyeballs(pieces: Pieces, skin: int, shell: Shell, opening: Opening, least_depth: float = -0.2) -> list[Floats]:
    """The (k, 3, 3) corners of each round piece that sits in the opening: eyeballs, corneas and iris cards.

    `least_depth` is how far behind the rim its centre has to be, in widths of the opening.
    """
    axes = np.array([opening.along, np.cross(opening.outward, opening.along), -opening.outward]) / opening.width
    centres, size = (pieces.centres - opening.centre) @ axes.T, pieces.sizes / opening.width
    aside, depth = length(centres[:, :2]), centres[:, 2]
    fits = (depth > least_depth) & (depth < 0.3 + 0.6 * size) & (aside < 0.2 + 0.4 * np.maximum(depth, 0))
    fits &= (size > 0.2) & (size < 3)
    fits[skin] = False
    floor = _DEEPEST_FRONT
    if fits.any() and np.isfinite(opening.room):  # a tooth behind a dent in the cheek is not in it
        floor = min(floor, ((shell.vertices[opening.inside] - opening.centre) @ axes[2]).max())
    found = []
    for corners in map(pieces.corners, np.flatnonzero(fits)):
        points = (corners.reshape(-1, 3) - opening.centre) @ axes.T
        width, height, _ = np.ptp(points, axis=0)
        if points[:, 2].min() < floor and height > _LEAST_ROUNDNESS * width:
            found.append(corners)
    return found


def liveliness(face: Face, shell: Shell, opening: Opening) -> float:
    """1 if one of the face's keys opens or shuts the opening as a blink or a jaw does, 0 if none comes near."""
    if not face.keys:
        return 0.0
    rim, across = shell.originals(opening.rim), np.cross(opening.outward, opening.along)
    parting = max(np.std(np.asarray(offsets)[rim] @ across) for offsets in face.keys.values())
    return float(smoothstep(0.04, 0.09, parting / opening.width))
