"""The keys of the cartoon and the anime face, drawn over those of the realistic one. Units are as in `tuning`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from expression_transfer.pipeline.settings import ANIME, CARTOON
from expression_transfer.solver.geometry.vectors import mask_of, smoothstep
from expression_transfer.solver.model.arrays import Bools, Floats

from .head import Head
from .tuning import Lips

LIP_REACH = 30
OPEN_LIP_REACH = 52  # down to the chin, or on a short one the lip would overrun the skin under it
ARCH = 0.012  # how far back a corner of the lips goes as it moves out, for each squared millimetre from the middle
ROUND, CURVED = 0.55, 1.0  # powers of 1 - t^2: an oval opening, and a U


@dataclass(frozen=True)
class Mouth:
    """The lips as they are drawn: the rise of each one's middle and of the corners, and their width against rest."""

    upper: float
    lower: float
    corners: float
    width: float
    outline: float = CURVED
    forward: float = 0


# Factors on the realistic keys. A name without a side stands for both.
GAINS = {
    CARTOON: {
        "browInnerUp": 1.15, "browOuterUp": 1.3, "browDown": 1.5, "cheekPuff": 1.3,
        "mouthSmile": 1.1, "mouthFrown": 1.8, "mouthStretch": 1.2,
    },
    ANIME: {
        "browInnerUp": 1.1, "browOuterUp": 1.2, "browDown": 1.3, "eyeWide": 0.8, "cheekSquint": 0.5, "noseSneer": 0.3,
        "jawForward": 0.4, "jaw": 0.5, "mouthShrugLower": 0.6, "mouthShrugUpper": 0.6, "mouthRollLower": 0.6,
        "mouthRollUpper": 0.6, "mouthSmile": 0.3, "mouthFrown": 0.3, "mouthStretch": 0.3, "mouthPucker": 0.15,
        "mouthFunnel": 0.15,
    },
}  # fmt: skip
MOUTHS = {
    CARTOON: {
        "mouthSmile": Mouth(-0.5, -0.5, 15, 1.36),
        "mouthFrown": Mouth(2.5, 2.5, -12, 1.02),
        "mouthPucker": Mouth(0, 0, 0, 0.72, forward=7),
    },
    ANIME: {
        "jawOpen": Mouth(3, -22, -7, 0.94, ROUND, -4),
        "mouthSmile": Mouth(-1.5, -1.5, 8.5, 1.24),
        "mouthFrown": Mouth(2, 2, -7, 0.96),
        "mouthStretch": Mouth(0, 0, -1.5, 1.36),
        "mouthPucker": Mouth(2.5, -3, 0, 0.56, ROUND, 2),
        "mouthFunnel": Mouth(5, -7.5, -1, 0.78, ROUND, 2),
    },
}
# The shares of the realistic jaw's motion that an anime chin keeps, and its teeth and tongue.
CHIN, TEETH = 0.3, 0.75
# The share of the open jaw by which the lower teeth get out of a round mouth, which is drawn as a dark hole.
TEETH_APART = {"mouthPucker": 0.2, "mouthFunnel": 0.4}
# Drawn brows say most by their slant: how far their inner ends rise and their outer ends drop, beyond the gain.
SLANTS = {CARTOON: {"browInnerUp": 2.5, "browDown": -2.5}, ANIME: {"browInnerUp": 4, "browDown": -3.5}}
INNER_END, OUTER_END = 12, 52


def styled(style: str, body: Head, realistic: Mapping[str, Floats], in_mouth: Bools) -> dict[str, Floats]:
    """The 52 keys of the base mesh. `in_mouth` is the lining of the mouth."""
    points = body.vertices * 1000
    lips, is_skin = Lips(body, points, LIP_REACH), mask_of(body.triangles.ravel(), len(points))
    keys = {name: 1000.0 * offsets * GAINS[style].get(_stem(name), 1) for name, offsets in realistic.items()}
    if style == ANIME:
        inside = np.where(is_skin, in_mouth * smoothstep(0, 15, lips.depth), 1)[:, None]
        keys["mouthClose"] += keys["jawOpen"]
        for name in ("jawOpen", "mouthClose"):
            keys[name] *= CHIN + (TEETH - CHIN) * inside
        for name, share in TEETH_APART.items():
            keys[name] += share * inside * keys["jawOpen"]
    lean = np.interp(np.abs(points[:, 0]), (INNER_END, OUTER_END), (1, -1))
    for name in (name for name in keys if _stem(name) in SLANTS[style]):
        keys[name][:, 2] += SLANTS[style][_stem(name)] * lean * _on_brow(realistic, name)
    for stem, mouth in MOUTHS[style].items():
        shares = (
            {stem: 1} if stem in keys else {f"{stem}Left": lips.left_share(), f"{stem}Right": 1 - lips.left_share()}
        )
        drawn = Lips(body, points, OPEN_LIP_REACH) if stem == "jawOpen" else lips
        missing = _missing(drawn, points, np.sum([keys[name] for name in shares], axis=0), mouth)
        keys |= {name: keys[name] + share * missing for name, share in shares.items()}
    if style == ANIME:  # so far it was the whole pose of shut lips over an open jaw
        keys["mouthClose"] -= keys["jawOpen"]
    return {name: (offsets / 1000).astype(np.float32) for name, offsets in keys.items()}


def _stem(name: str) -> str:
    return name.removesuffix("Left").removesuffix("Right")


def _on_brow(keys: Mapping[str, Floats], name: str) -> Floats:
    """1 all along the brows that this key moves, fading as their raising does."""
    sides = [side for side in ("Left", "Right") if name.endswith(side)] or ["Left", "Right"]
    own = np.sum([keys[f"browOuterUp{side}"][:, 2] - keys[f"browDown{side}"][:, 2] for side in sides], axis=0)
    return np.asarray((own / (0.7 * own.max())).clip(0, 1))


def _missing(lips: Lips, points: Floats, key: Floats, mouth: Mouth) -> Floats:
    """What to add to a key for the lips to take this shape."""
    missing = []
    for lip, middle in ((lips.upper, mouth.upper), (lips.lower, mouth.lower)):
        x = points[lip, 0]
        bulge = (1 - (x / x[-1]) ** 2).clip(0) ** mouth.outline
        back = ARCH * x**2 * (mouth.width**2 - 1) - mouth.forward
        missing.append(np.c_[x * (mouth.width - 1), back, mouth.corners + (middle - mouth.corners) * bulge] - key[lip])
    return np.asarray(lips.spread @ np.concatenate(missing))
