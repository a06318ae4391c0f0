"""Our changes to MakeHuman's face units, so that they read clearly and add up well under a face tracker.

Lengths are in millimetres on the base mesh: x to the character's left, y backwards, z up.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.vectors import mask_of, smoothstep
from expression_transfer.solver.model.arrays import Bools, Floats
from expression_transfer.solver.model.names import LIPS, lids

from . import makehuman
from .head import Head

SIDES = {"Left": 1, "Right": -1}
# Towards the sizes that artists give these keys. A name without a side stands for both.
GAINS = {
    "jawOpen": 0.86,
    "mouthClose": 0.86,
    "mouthLowerDown": 1.35,
    "mouthUpperUp": 1.25,
    "mouthShrugLower": 1.3,
    "mouthRollUpper": 0.65,
    # These come with a blink, whose lids they would drive through each other.
    "eyeLookDown": 0.65,
    "eyeSquint": 0.8,
}
# Each brow key: its motion, its share of that at distances from the midline, and the heights over which it sets in.
# That is below the brow, which so moves whole and keeps its thickness.
BROWS = {
    "browInnerUp": ((0, 1.2, 11.5), {-14: 1, 0: 0.9, 14: 1, 30: 0.5, 54: 0}, (733, 741)),
    "browOuterUp": ((0.5, 0.8, 8.5), {4: 0, 22: 0.35, 35: 0.8, 47: 1, 60: 0.6, 72: 0}, (732, 740)),
    "browDown": ((-3.5, -1.5, -6.3), {-14: 0, 0: 0.45, 14: 1, 24: 0.95, 45: 0.55, 68: 0}, (731.5, 743)),
}
FOREHEAD, TEMPLE, NECK = (800, 752), (-95, -125), (560, 592)  # where a motion is gone, and where it is whole
# How much further back a lid goes for each millimetre that it rises, or forward as it drops.
TUCKS = {"eyeBlink": 0.14, "eyeLookDown": 0.35, "eyeSquint": 0.35, "cheekSquint": 0.3}
LIP_REACH = 16


def tuned(body: Head, outside: Floats, in_mouth: Bools) -> dict[str, Floats]:
    """The 52 keys of the base mesh, whose marked skin is `body`. `outside` is 1 on its skin but for the sockets."""
    points = body.vertices * 1000
    keys = {name: offsets * 1000.0 for name, offsets in makehuman.face_units().items()}
    eyeballs = np.concatenate([makehuman.group_vertices(f"helper-{side}-eye") for side in "lr"])
    for name, offsets in keys.items():
        offsets[~mask_of(eyeballs, len(points))] *= GAINS.get(name.removesuffix("Left").removesuffix("Right"), 1)
        offsets *= smoothstep(*NECK, points[:, 2:])
        if name.startswith("eye"):  # the face units' blink lifts the roof of the mouth
            offsets[in_mouth & mask_of(body.triangles, len(points))] = 0
    keys |= _brows(points, outside)
    by_eye = smoothstep(712, 722, points[:, 2]) * ~mask_of(eyeballs, len(points))
    for side in SIDES:
        keys[f"eyeBlink{side}"] -= _overshoot(body, points, keys[f"eyeBlink{side}"], side[0])
        # In a sum the lids overlap, and the upper must then be the one in front.
        for stem, slope in TUCKS.items():
            keys[stem + side][:, 1] += slope * keys[stem + side][:, 2] * by_eye
    _round_the_mouth(Lips(body, points), keys)
    return {name: (offsets / 1000).astype(np.float32) for name, offsets in keys.items()}


def _brows(points: Floats, outside: Floats) -> dict[str, Floats]:
    x, y, z = points.T
    keys = {}
    for stem, (motion, across, (low, high)) in BROWS.items():
        # Between the eyes there is no lid to spare, and the bridge of the nose goes along.
        share = smoothstep(low - 12 * smoothstep(20, 6, np.abs(x)), high, z) * smoothstep(*FOREHEAD, z)
        share *= smoothstep(*TEMPLE, y) * outside
        profile = PchipInterpolator(list(across), list(across.values()))
        sides: Mapping[str, Floats | int] = {"": np.sign(x)} if stem == "browInnerUp" else SIDES
        for side, sign in sides.items():
            keys[stem + side] = np.outer(share * profile(np.clip(x * sign, min(across), max(across))), motion)
            keys[stem + side][:, 0] *= sign
    return keys


def _overshoot(body: Head, points: Floats, blink: Floats, side: str) -> Floats:
    """What a blink moves beyond where the lids meet. The lashes keep all of their tilt."""
    upper, lower = (body.marks[name] for name in lids(side))
    x, z = points[:, 0], points[:, 2]
    gaps = z[upper] - np.interp(x[upper], x[lower], z[lower])
    shares = np.clip(gaps / np.maximum(-blink[upper, 2], 0.1), 0.6, 1)
    on_lid = blink.copy()
    lashes = np.setdiff1d(np.flatnonzero(blink.any(axis=1)), body.triangles)
    rim = np.r_[upper, lower]
    on_lid[lashes] = blink[rim[cdist(points[lashes], points[rim]).argmin(axis=1)]]
    return np.asarray(on_lid * (1 - np.interp(x, x[upper[2:-2]], shares[2:-2]))[:, None])


class Lips:
    """Bends the line of the lips, and the skin around it."""

    def __init__(self, body: Head, points: Floats, reach: float = LIP_REACH) -> None:
        self.upper, self.lower = (body.marks[name] for name in LIPS)
        self._points, self._rim = points, np.r_[self.upper, self.lower]
        graph = mesh.edge_lengths(points, mesh.edge_uses(body.triangles, len(points)))
        apart = csgraph.dijkstra(graph, indices=self._rim, limit=3 * reach).T.clip(1e-3, 1e3)
        self.depth = apart.min(axis=1)
        self.spread = apart**-3 * (smoothstep(reach, 0, self.depth) / (apart**-3).sum(axis=1))[:, None]

    def bend(self, key: Floats, profile: Callable[[Floats], Floats], lower: float = 1) -> Floats:
        """What to add to a key for each lip to follow a `profile`, from 1 in its middle to 0 at its corners.

        The middle of the lower lip keeps the share `lower` of its motion.
        """
        missing = []
        for lip, kept in ((self.upper, 1), (self.lower, lower)):
            posed, rise = self._points[lip, 0] + key[lip, 0], key[lip, 2]
            wanted = rise[-1] + (kept * rise[len(lip) // 2] - rise[-1]) * profile(np.abs(posed / posed[-1]).clip(0, 1))
            missing.append(wanted - rise)
        return np.outer(self.spread @ np.concatenate(missing), (0, 0, 1))

    def left_share(self) -> Floats:
        return smoothstep(-8, 8, self._points[:, :1])


def _round_the_mouth(lips: Lips, keys: dict[str, Floats]) -> None:
    """A smile is a U and an open mouth an oval, where the face units have a V and a diamond."""
    curve = lips.bend(keys["mouthSmileLeft"] + keys["mouthSmileRight"], lambda t: 1 - t**2.6)
    keys["mouthSmileLeft"] += curve * lips.left_share()
    keys["mouthSmileRight"] += curve * (1 - lips.left_share())
    oval = lips.bend(keys["jawOpen"], lambda t: (1 - t**2) ** 0.65, lower=0.9)
    keys["jawOpen"] += oval
    keys["mouthClose"] -= oval
    keys["mouthShrugLower"] += lips.bend(keys["mouthShrugLower"], lambda t: (1 - t**2) ** 0.8, lower=0.65)
    keys["mouthFunnel"] = 0.9 * keys["mouthFunnel"] + 0.6 * keys["mouthPucker"]
    keys["mouthFunnel"] += lips.bend(keys["mouthFunnel"], lambda t: smoothstep(1, 0.3, t**1.3) * (1 - t**2) ** 0.5)
