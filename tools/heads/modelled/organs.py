"""What lies behind lids and lips."""

from __future__ import annotations

import numpy as np

from expression_transfer.solver.model.arrays import Floats
from expression_transfer.solver.model.names import Role

from ..parts import PUPIL, SCLERA
from ..texturing import Chart, Colour, Paint, layers, oval
from .sculpt import Sculpt, circle
from .skin import Skin
from .skull import Skull


def ball_rings(centre: Floats, radius: float, degrees: Floats, count: int) -> Floats:
    """(len(degrees), count, 3) rings of a sphere, at these angles from its front."""
    x, z = circle(count)
    polar = np.radians(degrees)[:, None]
    directions = np.broadcast_arrays(np.sin(polar) * x, -np.cos(polar), np.sin(polar) * z)
    return np.asarray(centre + radius * np.stack(directions, -1))


def eye_paint(x: float, iris_radius: float, iris: Colour) -> Paint:
    pupil_radius = 0.45 * iris_radius
    return layers(SCLERA, (oval(x, 0, iris_radius, iris_radius), iris), (oval(x, 0, pupil_radius, pupil_radius), PUPIL))


def mouth_ring(skin: Skin, width: float, depth: float, above: float, below: float, bend: float = 0) -> Floats:
    """A ring to follow the lips'. `width` is a share of theirs, and `bend` more depth at the corners."""
    across, up = circle(len(skin.lips))
    height = (above - below) / 2 + (above + below) / 2 * np.sign(up) * np.abs(up) ** 0.3
    return skin.skull.in_mouth(width * across, depth + bend * across**2, height)


def add_mouth_bag(skin: Skin, chart: Chart, width: float, height: float) -> None:
    """A closed lining, `width` times as wide as the lips."""
    rings = [
        mouth_ring(skin, 1, 2, 0.6, 0.6),
        mouth_ring(skin, width, 4, 0.8 * height, 0.8 * height),
        mouth_ring(skin, 1.1 * width, 16, height, height),
        mouth_ring(skin, width, 34, height, height),
        mouth_ring(skin, width / 2, 48, height / 2, height / 2),
    ]
    skin.cap(skin.extrude(skin.lips, rings, chart), chart)


def add_teeth(sculpt: Sculpt, skull: Skull, chart: Chart, width: float, height: float) -> None:
    """Two smooth ribbons, the lower just behind the upper. `width` is a share of the lips'."""
    across = np.linspace(-1, 1, 27)[:, None]
    out, up = circle(8)
    for role, depth, sign in ((Role.UPPER_TEETH, 6, 1), (Role.LOWER_TEETH, 8, -1)):
        rise = height / 2 * (sign * 1.05 + np.sign(up) * np.abs(up) ** 0.3)
        sculpt.solid(skull.in_mouth(width * across, depth + 12 * across**4 + 0.8 * out, rise), chart, role)


def add_tongue(sculpt: Sculpt, skull: Skull, chart: Chart, width: float, drop: float) -> None:
    """A flat oval behind the lower teeth, `drop` below the lips."""
    root, tip = skull.in_mouth(np.zeros(2), np.array([38, 12]), -drop)
    rings = ball_rings(np.zeros(3), 1, np.linspace(170, 10, 12), 18)
    sculpt.solid((root + tip) / 2 + rings * (width, (root - tip)[1] / 2, drop / 2), chart, Role.TONGUE)
