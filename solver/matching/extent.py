"""How much of the target's skin an expression may move: the face and throat, but no skull or body."""

from __future__ import annotations

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import UP
from ..geometry.vectors import length, smoothstep
from ..model.arrays import Floats
from .correspondence import Correspondence

# All are in face sizes. Each pair is a ramp: there is no motion at the first value, and full motion at the second.
_MISFIT = 0.5, 0.15  # Skin with a large misfit is skin that the source lacks.
_FROM_FACE = 2.8, 2.0  # The distance from the middle of the face, which leaves room for a snout.
_FROM_RIMS = 1.0, 0.5  # Skin this near a rim, over the skin, moves however far it is from the middle.
_BELOW_CHIN, _BELOW_NECK = (0.9, 0.2), (0.5, 0.0)
_PAST_CHIN, _ABOVE_MOUTH = (1.1, 0.45), (0.4, 0.0)  # The distance past the chin over the skin, and where it applies.
_BEHIND_EYES, _ABOVE_EYES = (1.4, 1.0), (0.2, -0.2)  # The back of the skull is both behind and above the eyes.
_NAPE = 1.7, 1.3  # Skin this far behind the eyes is the back of the head at any height.
_USUAL_CHIN = -0.7  # This is the chin's height if none is found.

_CERTAIN = 0.5, 0.9  # The limits above fade out over this range of the match's certainty.


def chin_height(anatomy: Anatomy) -> float:
    chin = anatomy.landmarks.get("chin")
    return _USUAL_CHIN if chin is None else min(float(chin[UP]), _USUAL_CHIN)


def extent(fit: Correspondence, target: Anatomy) -> Floats:
    """Return the (skin,) fraction of the matched motion that each vertex takes. A certain match takes all of it."""
    proxy, skin = fit.proxy, fit.proxy.skin
    eyes = np.mean([eye.centre for eye in skin.eyes.values()], axis=0)
    _, above, ahead = (skin.points - eyes).T
    # A loose match on the back of the skull would only pick up a scan's noise.
    weight = 1 - (1 - smoothstep(*_BEHIND_EYES, -ahead)) * (1 - smoothstep(*_ABOVE_EYES, above))
    weight *= np.maximum(smoothstep(*_NAPE, -ahead), skin.inside)
    # A body is matched to the end of the source's neck, which an open jaw drags along.
    weight *= smoothstep(*_BELOW_CHIN, chin_height(target) - skin.points[:, UP])
    beyond = length(skin.points - (0, eyes[UP] / 2, 0))
    weight *= np.maximum(smoothstep(*_FROM_FACE, beyond), smoothstep(*_FROM_RIMS, skin.depth))
    # Arms and belly can be near in space, behind a thin neck, but are far over the skin.
    chin = target.landmarks.get("chin")
    to_chin = -_USUAL_CHIN if chin is None else skin.depth[skin.nearest_outer(chin)[1]]
    is_low = smoothstep(*_ABOVE_MOUTH, skin.points[:, UP]) * ~skin.inside
    weight *= 1 - is_low * (1 - smoothstep(*_PAST_CHIN, skin.depth - to_chin))
    if chin is not None and (neck := target.landmarks.get("neck")) is not None:
        weight *= np.maximum(smoothstep(*_BELOW_NECK, min(chin[UP], neck[UP]) - skin.points[:, UP]), skin.inside)
    certain = smoothstep(*_CERTAIN, fit.certainty)[proxy.cell]
    return np.asarray(np.maximum(weight, certain), np.float32)


def matched(fit: Correspondence) -> Floats:
    """Return (nodes,) weights, which are 0 on skin that the source lacks."""
    return np.asarray(np.maximum(smoothstep(*_MISFIT, fit.misfit), fit.proxy.inside))
