"""Seeded animals that are one closed surface, as generated characters are: horses, pigs, dogs, ducks and the like.

They are made in a face's space: x is its left, y up and z forward, and the skull's radius is about 1.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from expression_transfer.solver.geometry.vectors import length, smoothstep, unit
from expression_transfer.solver.model.arrays import Floats
from expression_transfer.solver.model.evidence import Evidence
from expression_transfer.solver.model.face import Face
from expression_transfer.solver.model.names import EYE_OUTLINES, MOUTH_OUTLINE

from .implicit import Shape, blended, ellipsoid, exit_point, limb, surface_nets

Random = np.random.Generator
_LEFT, _UP, _FORWARD = np.eye(3)
_WHITE, _DARK, _PINK, _ORANGE = (0.97, 0.97, 0.95), (0.06, 0.04, 0.04), (0.9, 0.45, 0.5), (0.95, 0.55, 0.1)
_COATS = (0.45, 0.3, 0.18), (0.75, 0.55, 0.3), (0.9, 0.88, 0.85), (0.4, 0.4, 0.42), (0.15, 0.13, 0.12), _PINK
_GRID_STEP, _BODY_STEP = 0.03, 0.1


class _Snout:
    """It has a space of its own, which droops with it, and whose origin is the middle of its root."""

    def __init__(self, random: Random) -> None:
        between = random.uniform
        self.nose = str(random.choice([*["nostrils"] * 4, "disc", "pad", "pad", "ball", "ball", "bill", "beak"]))
        self.is_bird = self.nose in ("bill", "beak")
        self.long = between(0.65, 1.2) if self.nose == "ball" and random.random() < 0.6 else between(0.9, 2.2)
        self.wide, self.high = between(0.42, 0.85), between(0.25, 0.45) if self.is_bird else between(0.42, 0.75)
        self.taper = between(0.3, 0.5) if self.nose == "beak" else between(0.55, 1.2)
        self.squareness, self.droop = between(2, 3.2), between(-5, 20 if self.is_bird else 45)
        self.axes = Rotation.from_euler("x", self.droop, degrees=True).as_matrix().T
        self.root = np.array([0, -between(0.15, 0.4), 0.1])
        self.lips = -self.high * self.taper * (between(0, 0.3) if self.is_bird else between(0.25, 0.6))
        self.corner = 0.75 if self.is_bird else self.long * between(0.5, 0.8)
        self.smile, self.overbite = between(-0.1, 0.3) * self.high, between(0, 0.25)
        self.gape = between(0.2, 0.6) * self.high * self.taper * (random.random() < 0.2)
        self.nostril = self.wide * self.taper * (0.1 if self.is_bird else between(0.13, 0.27))
        self.nostril_radii = self.nostril * np.array([1, between(0.6, 1.5), 1.3])
        aim = unit(np.array([between(0.35, 0.7) * self.wide * self.taper, between(0.1, 0.6) * self.high, 0.45]))
        self.at_nostril = exit_point(self.solid, (self.long - 0.4) * _FORWARD, aim)
        self.tip = exit_point(self.solid, (self.long - 0.4) * _FORWARD, unit(np.array([0, self.high, 0.8])))

    def inward(self, points: Floats) -> Floats:
        return np.asarray((points - self.root) @ self.axes.T)

    def outward(self, local: Floats) -> Floats:
        return np.asarray(local @ self.axes + self.root)

    def solid(self, local: Floats) -> Floats:
        x, y, z = np.moveaxis(local, -1, 0)
        girth = 1 + (self.taper - 1) * (z / self.long).clip(0, 1)
        ends = np.maximum(z - self.long + 0.4, -z).clip(0) / 0.4
        scaled = np.stack([x / (self.wide * girth), y / (self.high * girth), ends], axis=-1)
        return np.asarray((np.linalg.norm(scaled, self.squareness, -1) - 1) * self.high * girth)

    def above_lips(self, local: Floats) -> tuple[Floats, Floats]:
        """Return each point's height above the lips' line, and how far along it is from the corners to the tip."""
        along = ((local[..., 2] - self.corner) / (self.long - self.corner)).clip(max=1)
        return local[..., 1] - self.lips - self.smile * (1 - along.clip(0)) ** 2, along

    def carved(self, values: Floats, local: Floats) -> Floats:
        height, along = self.above_lips(local)
        groove = 0.13 * np.exp(-((height / 0.035) ** 2)) + self.overbite * smoothstep(0, -0.05, height) * along
        values = values + self.high * self.taper * groove * smoothstep(-0.05, 0.1, along) * smoothstep(
            -0.7, -0.4, height
        )
        if self.gape:
            values = np.maximum(values, self.gape * along / 2 - np.abs(height + self.gape * along / 2))
        if self.nose in ("pad", "ball"):
            return blended(values, self.nose_shape(local), 0.04)
        if self.nose == "disc":
            values = blended(values, self.nose_shape(local), 0.1)
        return -blended(-values, ellipsoid(local, self.at_nostril, self.nostril_radii), 0.06)

    def nose_shape(self, local: Floats) -> Floats:
        if self.nose == "disc":
            return ellipsoid(local, self.at_nostril * (0, 1, 1), self.nostril * np.array([3.5, 2.3, 0.9]), 3)
        radii = np.full(3, 0.12 + self.nostril) if self.nose == "ball" else self.nostril * np.array([2.2, 1.4, 1.4])
        return ellipsoid(local, self.tip, radii)


class _Eye:
    """The left eye: a ball in a mound of lids, with an oval opening."""

    def __init__(self, random: Random, head: Shape, snout: _Snout) -> None:
        between, self.is_cartoon = random.uniform, random.random() < 0.4
        yaw, rise = np.radians([between(22, 45) if self.is_cartoon else between(35, 72), between(12, 30)])
        rise += 0.3 * snout.high * (yaw < 0.7)
        aim = np.array([np.sin(yaw) * np.cos(rise), np.sin(rise), np.cos(yaw) * np.cos(rise)])
        self.place, out = exit_point(head, np.zeros(3), aim), unit(aim * (1, 0.3, 1) + 0.3 * _FORWARD)
        self.axes = np.array([across := unit(np.cross(_UP, out)), np.cross(out, across), out])
        self.radius = between(0.17, 0.3) if self.is_cartoon else between(0.11, 0.2)
        self.opening = self.radius * np.array([0.95, between(0.75, 1.05) if self.is_cartoon else between(0.45, 0.85)])
        self.centre = self.place - self.radius * between(0.2, 0.6) * out
        self.pupil, self.brow = between(0.3, 0.55) if self.is_cartoon else between(0.7, 1.1), between(0, 0.2)

    def off_centre(self, points: Floats) -> Floats:
        """Return 0 in the middle of the opening, and 1 on its edge."""
        local = (points - self.centre) @ self.axes.T
        return length(np.concatenate([local[..., :2], local[..., 2:].clip(max=0)], -1) / self.opening[[0, 1, 0]])

    def carved(self, values: Floats, points: Floats) -> Floats:
        brow = ellipsoid(points, self.centre + 1.2 * self.radius * _UP, self.brow * np.array([1.4, 0.7, 1.4]) + 0.01)
        values = blended(blended(values, brow, 0.15), ellipsoid(points, self.centre, 1.2 * self.radius), 0.12)
        values = -blended(-values, self.opening[1] * (self.off_centre(points) - 1), 0.06)
        return blended(values, ellipsoid(points, self.centre, self.radius), 0.04)

    def colours(self, points: Floats) -> Floats:
        gaze = unit(self.axes[2] + 0.6 * self.is_cartoon * _FORWARD)
        aside = length(np.cross(unit(points - self.centre), gaze))[:, None]
        return np.where(aside < 0.55 * self.pupil, _DARK, np.where(aside < self.pupil, _COATS[0], _WHITE))

    def outline(self) -> Floats:
        flat = self.opening * [(-1, 0), (0, 1), (1, 0), (0, -1)]
        return np.asarray(self.centre + np.c_[flat, np.sqrt((1.2 * self.radius) ** 2 - length(flat) ** 2)] @ self.axes)


def _rest_of_body(random: Random) -> Shape:
    """Return the left half's ear, horn, neck, trunk and legs."""
    between = random.uniform
    ear, ear_radii = between(0, 1.3), (between(0.3, 0.8), between(0.2, 0.4), 0.16)
    to_ear = Rotation.from_euler("zy", (-ear, between(-0.6, 0.2))).as_matrix()
    horn, thick = np.array([between(0.3, 1.3), between(1.05, 2), between(-0.8, 0.6)]), between(0.12, 0.25)
    has_ears, has_horns, on_all_fours = random.random(3) < (0.8, 0.35, 0.6)
    chest = np.array([0, -between(1.5, 3), -between(1.2, 2.2)] if on_all_fours else [0, -2.6, -0.3])
    hips, girth = chest + ((0, 0, -3) if on_all_fours else (0, -1.2, 0)), between(1, 1.5)
    limbs = [((0, -0.2, -0.3), chest, (between(0.5, 0.8), 0.9)), (chest, hips, (girth, girth))]
    limbs += [(top + (0.6, 0, 0), top + (0.7, -3.2, 0), (0.55, 0.28)) for top in (chest, hips)]
    limbs += [((0.35, 0.6, 0.1), horn, (thick, 0.05))] * int(has_horns)

    def shape(points: Floats) -> Floats:
        values = [limb(points, *each) for each in limbs]
        local = (points + 0.2 * _FORWARD) @ to_ear.T - (0.7 + ear_radii[0], 0, 0)
        hollow = ellipsoid(local, (0, 0, 0.16), np.multiply(ear_radii, 0.8))
        return np.asarray(np.min(values + [np.maximum(ellipsoid(local, 0, ear_radii), -hollow)] * int(has_ears), 0))

    return shape


def _coat(random: Random, points: Floats, snout: _Snout, eye: _Eye) -> Floats:
    """Return the (n, 3) colours of (n, 3) points of the left half."""
    between, local = random.uniform, snout.inward(points)
    fur = np.array(_COATS[random.integers(len(_COATS))]) if random.random() < 0.65 else between(0.15, 0.9, 3)
    other = np.array(_COATS[random.integers(len(_COATS))])
    (height, along), waves = snout.above_lips(local), random.normal(0, between(1.5, 8), (3, 12))
    on_snout = smoothstep(0.15, 0.05, snout.solid(local)) * smoothstep(0.6, 0.8, local[:, 2])
    mouth = smoothstep(0.04, 0.015, np.abs(height + snout.gape * along / 2) - snout.gape * along / 2) * (along > 0)
    markings = [  # Each has its chance, its colour and where it is.
        (0.3, other, smoothstep(0.5, 1, np.sin(points @ waves + between(0, 6, 12)).sum(axis=1))),
        (0.3, _WHITE, smoothstep(0.05, 0, points[:, 0] - between(0.1, 0.25)) * (height > 0.1) * (points[:, 2] > 0.4)),
        (0.5, other, on_snout * smoothstep(0, 0.15, local[:, 2] - snout.long * between(0.3, 0.8))),
        (0.3, _WHITE, smoothstep(0.05, -0.1, height) * (points[:, 2] > 0)),
        (0.2, other, smoothstep(0.3, 0, eye.off_centre(points) - between(1.5, 2.4))),
        (snout.is_bird, np.add(_ORANGE, between(-0.3, 0.3, 3)), on_snout),
        (snout.nose in ("pad", "ball", "disc"), (_DARK, _PINK)[random.integers(2)], snout.nose_shape(local) < 0.03),
        (
            0.8 * (snout.nose not in ("pad", "ball")),
            _DARK,
            ellipsoid(local, snout.at_nostril, snout.nostril_radii) < 0.02,
        ),
        (0.6 + snout.gape, np.multiply(_DARK, (between(1, 7), 1, 1)), on_snout * mouth),
        (0.6, _DARK, smoothstep(1.35, 1.1, eye.off_centre(points))),
    ]
    colours = fur * (1 + between(0, 0.08) * random.normal(size=(len(points), 1)))
    for chance, colour, weights in markings:
        colours += (random.random() < chance) * weights[:, None] * (np.array(colour) - colours)
    return np.where(eye.off_centre(points)[:, None] < 0.95, eye.colours(points), colours.clip(0, 1))


def _ticks(low: float, start: float, stop: float, high: float) -> Floats:
    """Return a grid's ticks, which are fine from `start` to `stop`."""
    fine = np.arange(start, stop, _GRID_STEP)
    before, after = np.arange(start, low, -_BODY_STEP), np.arange(fine[-1], high, _BODY_STEP)
    return np.concatenate([before[:0:-1], fine, after[1:]])


def beast(seed: int, axes: Floats) -> tuple[Face, dict[str, Floats], Floats]:
    """Return an animal, its eleven points, and its face's axes. `axes` are its body's left, up and forward."""
    random = np.random.default_rng(seed)
    snout, body, fillet = _Snout(random), _rest_of_body(random), random.uniform(0.1, 0.5)
    skull, squareness = random.uniform((0.72, 0.8, 0.85), (1.1, 1.1, 1.05)), random.uniform(2, 2.8)

    def head(points: Floats) -> Floats:
        return blended(ellipsoid(points, 0, skull, squareness), snout.solid(snout.inward(points)), fillet)

    def halved(points: Floats) -> Floats:
        return np.concatenate([np.abs(points[..., :1]), points[..., 1:]], axis=-1)

    def whole(points: Floats) -> Floats:
        points = halved(points)
        return blended(snout.carved(eye.carved(head(points), points), snout.inward(points)), body(points), 0.15)

    eye = _Eye(random, head, snout)
    vertices, triangles = surface_nets(
        whole, [_ticks(-2.6, -1.2, 1.22, 2.6), _ticks(-7.6, -2, 1, 2.7), _ticks(-7.2, 0, snout.long + 0.3, 3)]
    )
    tints = _coat(random, halved(vertices), snout, eye)[triangles]

    corner = exit_point(head, snout.outward(np.array([0, snout.lips + snout.smile, snout.corner])), _LEFT)
    lips = exit_point(head, snout.outward(np.array([0, snout.lips, snout.corner])), snout.axes[2])
    outlines = dict(zip(EYE_OUTLINES, (eye.outline(), eye.outline() * (-1, 1, 1)), strict=True))
    outlines[MOUTH_OUTLINE] = np.array([corner * (-1, 1, 1), lips, corner])
    # A drooping snout hides its lips from a level view, so the face looks most of the way along it.
    pitched = Rotation.from_euler("x", 0.75 * snout.droop, degrees=True).as_matrix().T
    face = Face(vertices @ axes, triangles, evidence=Evidence(axes[1], tints=tints))
    return face, {name: points @ axes for name, points in outlines.items()}, pitched @ axes
