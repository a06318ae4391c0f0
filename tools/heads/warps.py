"""Reshaping far beyond the modelling targets. All of these expect a head that is upright and not split."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from expression_transfer.solver.geometry.vectors import length, smoothstep
from expression_transfer.solver.model.arrays import Bools, Floats
from expression_transfer.solver.model.names import Role, lids

from .head import Head, joined

STEPS = 8
Triple = tuple[float, float, float]


def _eyeball(head: Head, side: str) -> tuple[Floats, Floats]:
    """Its centre, and its radius along each axis."""
    on_side = head.vertices[:, 0] * (1 if side == "L" else -1) > 0
    points = head.vertices[head.having(Role.EYEBALL) & on_side]
    return (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) / 2


def _eye_step(points: Floats, eyes: list[tuple[Floats, Floats, Floats, Floats]], reach: float) -> Floats:
    motion, total = np.zeros(points.shape), np.zeros((len(points), 1))
    for centre, radii, matrix, shift in eyes:
        beyond = np.maximum(length((points - centre) / radii) - 1.05, 1e-4)[:, None]
        # Each eyeball moves as one, however near the other comes.
        weight = beyond**-2
        own = (points - centre) @ matrix.T + centre + shift - points
        motion += weight * smoothstep(reach / radii.mean(), 0, beyond) * own
        total += weight
    return np.asarray(points + motion / total)


def move_eyes(
    head: Head, scale: Triple = (1, 1, 1), shift: Triple = (0, 0, 0), yaw: float = 0, reach: float = 0.04
) -> Head:
    """Scale, shift and turn outwards (in degrees) the left eye, and the right as its mirror image.

    Skin within `reach` is drawn along, in small steps so that it never folds.
    """
    for _ in range(STEPS):
        eyes = []
        for side, sign in (("L", 1), ("R", -1)):
            turn = Rotation.from_euler("z", sign * yaw / STEPS, degrees=True).as_matrix()
            matrix = turn @ np.diag(np.power(scale, 1 / STEPS))
            eyes.append((*_eyeball(head, side), matrix, np.multiply(shift, (sign, 1, 1)) / STEPS))
        head = head.moved(partial(_eye_step, eyes=eyes, reach=reach))
    return head


def close_lids(head: Head, amount: float) -> Head:
    """Lower the upper lids at rest: 1 shuts them, and less than 0 opens them wider. Needs the blink keys."""
    vertices, keys = head.vertices.copy(), dict(head.keys)
    for side, key in (("L", "eyeBlinkLeft"), ("R", "eyeBlinkRight")):
        upper, lower = (head.marks[name][1:-1] for name in lids(side))
        blink, (x, _, z) = head.keys[key], head.vertices.T
        gap = z[upper] - np.interp(x[upper], x[lower], z[lower])
        closing = np.interp(x[upper], x[lower], blink[lower, 2]) - blink[upper, 2]
        share = amount * np.interp(x, x[upper], np.clip(gap / np.maximum(closing, 1e-6), 0, 1.5))[:, None]
        centre, radii = _eyeball(head, side)
        posed = vertices + share * blink - centre
        # The lids slide over the eyeball, not through it.
        least = np.minimum(length((vertices - centre) / radii), 1.06)
        posed *= np.maximum(least / length(posed / radii), 1)[:, None]
        moving = blink.any(axis=1)
        vertices[moving] = (posed + centre)[moving]
        keys[key] = (blink * (1 - share)).astype(np.float32)
    return replace(head, vertices=vertices, keys=keys)


def _mouth(head: Head) -> tuple[Floats, float]:
    """The middle of the lips, and the height from there to the eyes."""
    lips = head.vertices[head.marks["lip_upper"]]
    middle = lips[len(lips) // 2]
    return middle, float(_eyeball(head, "L")[0][2] - middle[2])


def scale_mouth(head: Head, factor: float) -> Head:
    middle, height = _mouth(head)

    def step(points: Floats) -> Floats:
        offset = points - middle
        weight = smoothstep(1.1 * height, 0.35 * height, length(offset * (1, 0.6, 1.3)))[:, None]
        return np.asarray(points + weight * offset * (factor ** (1 / STEPS) - 1) * (1, 0, 1))

    for _ in range(STEPS):
        head = head.moved(step)
    return head


def muzzle(head: Head, extra: float = 0.06) -> Head:
    """Draw nose and jaws forward by `extra` metres. The mouth's corners stay behind, so it runs along the sides."""
    middle, height = _mouth(head)

    def pull(points: Floats) -> Floats:
        _, y, z = ((points - middle) / height).T
        band = smoothstep(0.95, 0.25, z) * smoothstep(-1.3, -0.25, z)
        ramp = 0.55 * smoothstep(0.3, -0.05, y) + 0.45 * smoothstep(1, 0.05, y)
        return np.asarray(points - np.outer(extra * band * ramp, (0, 1, 0)))

    return head.moved(pull)


def one_eye(head: Head) -> Head:
    """A cyclops, marked as a left eye: the left half from its eye's middle outwards, and the mirror image."""
    head = replace(head, keys={})
    centre, radii = _eyeball(head, "L")
    middle, height = _mouth(head)

    def centred(points: Floats) -> Floats:
        cut = centre[0] * smoothstep(0.3 * height, 0.8 * height, points[:, 2] - middle[2])
        return np.column_stack([(points[:, 0] - cut) * (1 + 0.5 * cut / centre[0]), points[:, 1:]])

    is_eye = head.having(Role.EYEBALL)
    ball = head.only(is_eye & (head.vertices[:, 0] > 0)).moved(
        lambda points: (points - centre * (1, 0, 0)) * (1.5, 1, 1)
    )
    whole = joined(_mirrored(head.only(~is_eye).moved(centred)), ball)
    for _ in range(STEPS):
        grow = np.diag(np.power((1.1, 1.4, 1.7), 1 / STEPS))
        eye = (centre * (0, 1, 1), np.ptp(whole.vertices[whole.having(Role.EYEBALL)], axis=0) / 2, grow, np.zeros(3))
        whole = whole.moved(partial(_eye_step, eyes=[eye], reach=3 * radii.mean()))
    return whole


def _mirrored(head: Head) -> Head:
    """What lies at positive x, welded to its mirror image."""
    kept: Bools = head.vertices[:, 0] > 1e-4
    count, triangles = len(kept), head.triangles[kept[head.triangles].any(axis=1)]
    twin = np.where(kept, np.arange(count) + count, np.arange(count))
    half = head.vertices * np.where(kept[:, None], 1, (0, 1, 1))
    marks = {}
    for name, chain in head.marks.items():
        if kept[chain].any():
            chain = chain[int(kept[chain].argmax()) - 1 :]
            marks[name] = np.r_[twin[chain[:0:-1]], chain]
    both = replace(joined(head, head), vertices=np.r_[half, half * (-1, 1, 1)], marks=marks)
    return both.with_triangles(np.r_[triangles, twin[triangles][:, ::-1]])


def turned(head: Head, seed: int) -> Head:
    """The head in a random orientation, place and unit."""
    random = np.random.default_rng(seed)
    scale = 10 ** random.uniform(-1, 2)
    matrix, shift = scale * Rotation.from_quat(random.normal(size=4)).as_matrix(), scale * random.normal(size=3)
    return head.moved(lambda points: points @ matrix.T + shift)


def part_lips(head: Head, amount: float = 0.25, teeth_too: bool = False) -> Head:
    """Lips that rest apart, by a share of an open jaw. Needs that key, and leaves none."""
    lowered = amount * head.keys["jawOpen"] * (head.having(Role.SKIN) | teeth_too)[:, None]
    return replace(head, vertices=head.vertices + lowered, keys={})
