"""Seeded mascots made of balls. They vary far more than the test heads in where a nose, the eyes and the mouth lie."""

from __future__ import annotations

from functools import cache
from typing import Literal

import numpy as np
from scipy.spatial import ConvexHull

from expression_transfer.solver.model.arrays import Floats, Ints
from expression_transfer.solver.model.evidence import Evidence
from expression_transfer.solver.model.face import Face
from expression_transfer.solver.model.names import EYE_OUTLINES, MOUTH_OUTLINE

_WHITE, _DARK, _PINK = (0.97, 0.97, 0.95), (0.06, 0.04, 0.04), (0.9, 0.45, 0.5)
_RED, _ORANGE = (0.8, 0.1, 0.1), (0.95, 0.55, 0.1)


@cache
def _sphere() -> tuple[Floats, Ints]:
    steps = np.arange(500) + 0.5
    height, turn = 1 - steps / 250, steps * np.pi * (3 - np.sqrt(5))
    points = np.c_[np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn), height]
    triangles = ConvexHull(points).simplices
    return points, np.where(np.linalg.det(points[triangles])[:, None] > 0, triangles, triangles[:, ::-1])


class _Clay:
    """Collects pieces in a face's space: x is its left, y up and z forward. The head's radius is about 1."""

    def __init__(self) -> None:
        self.pieces: list[tuple[Floats, Ints, Floats]] = []
        self._solids: list[tuple[Floats, Floats, float]] = []

    def ball(self, centre: object, radii: object, colour: object, squareness: float = 2, solid: bool = False) -> None:
        """Add a superellipsoid. Whatever is added later is placed on the `solid` ones."""
        points, triangles = _sphere()
        middle, halves = np.array(centre, float), np.ones(3) * np.array(radii, float)
        self.pieces.append(
            (middle + halves * points / np.linalg.norm(points, squareness, 1)[:, None], triangles, np.array(colour))
        )
        self._solids += [(middle, halves, squareness)] * solid

    def cone(self, base: Floats, radii: object, colour: object) -> None:
        """Add a ball that narrows to a point in front."""
        points, triangles = _sphere()
        narrowing = 1 - 0.85 * points[:, 2:].clip(0) * (1, 1, 0)
        self.pieces.append((base + points * narrowing * np.array(radii, float), triangles, np.array(colour)))

    def on_front(self, x: Floats | float, y: Floats | float) -> Floats:
        """Return the (..., 3) points of the solids that are seen from the front at these places."""
        x, y = np.broadcast_arrays(x, y)
        z = np.zeros(x.shape)
        for centre, radii, power in self._solids:
            left = 1 - np.abs((x - centre[0]) / radii[0]) ** power - np.abs((y - centre[1]) / radii[1]) ** power
            z = np.maximum(z, (centre[2] + radii[2] * left.clip(0) ** (1 / power)) * (left > 0))
        return np.stack([x, y, z], axis=-1)

    def paint(self, x: Floats, top: Floats, bottom: Floats, colour: object) -> None:
        """Add a band that lies on the solids, between two heights at each of the (k,) places `x`."""
        points = self.on_front(x[:, None], np.linspace(bottom, top, 6, axis=1)).reshape(-1, 3)
        first = np.arange(len(points)).reshape(-1, 6)[:-1, :-1].reshape(-1, 1)
        lift = (0, 0, 0.02 + 0.0005 * len(self.pieces))
        self.pieces.append((points + lift, np.r_[first + (0, 6, 7), first + (0, 7, 1)], np.array(colour)))


def mascot(
    seed: int, axes: Floats, kind: Literal["animal", "bird", "doll"] = "animal", has_mouth: bool = True
) -> tuple[Face, dict[str, Floats]]:
    """Return a mascot and its eleven points. The rows of `axes` are its left, up and forward in the world.

    A bird's beak is its mouth. A doll's nose may look much the same, but it has a mouth below. If a mascot has no
    mouth, the mouth's points say where one would be.
    """
    random, clay = np.random.default_rng(seed), _Clay()
    between = random.uniform
    fur = between(0.15, 1, 3) * between(0.6, 1) if random.random() < 0.7 else np.full(3, between(0.6, 0.95))
    pale, other = (fur + between(0, 2)) / (1 + between(0.6, 1.6)), between(0, 1, 3)
    wide, tall, square = between(0.9, 1.25), between(0.9, 1.35), float(random.choice([2, 2, 2.6, 5]))
    clay.ball((0, 0, 0), (wide, tall, between(0.8, 1)), fur, square, solid=True)
    clay.ball((0, -tall - 1, -0.1), (between(0.5, 1.3), 1.3, 0.7), other, square)
    ear, ear_size = (between(0.5, 1) * wide, between(0.1, 1) * tall, 0), (between(0.15, 0.4), between(0.2, 0.7), 0.15)
    for side in (1, -1) * (random.random() < 0.75 and kind != "bird"):
        clay.ball(np.multiply(ear, (side, 1, 1)), ear_size, fur)
    if random.random() < 0.3:
        clay.ball((0, 0.8 * tall, -0.1), (1.05 * wide, 0.4 * tall, 1), other, square)

    eye_height = between(-0.1, 0.35) * tall
    lips = max(eye_height - between(0.35, 0.95), -0.68 * tall)
    nose = lips + between(0.4, 0.75) * (eye_height - lips)
    if random.random() < 0.5 and kind == "animal":
        radii = (between(0.35, 0.6), (eye_height - lips) * between(0.5, 0.7), between(0.5, 1))
        clay.ball((0, lips + 0.3 * (eye_height - lips), 0.6), radii, pale.clip(0, 1), solid=True)
    if random.random() < 0.8 and kind == "animal":
        size = (nose - lips) * between(0.2, 0.55)
        colour = (_DARK, _DARK, _PINK, fur, other)[random.integers(5)]
        clay.ball(clay.on_front(0, nose), (size * between(1, 2), size, size * between(0.7, 2)), colour)
    outlines = _eyes(clay, random, eye_height, nose, wide, other)
    without_mouth = len(clay.pieces)
    if kind == "bird":
        outlines[MOUTH_OUTLINE] = _beak(clay, random, (lips + nose) / 2, tall)
    else:
        outlines[MOUTH_OUTLINE] = (_doll_face if kind == "doll" else _mouth)(clay, random, lips, nose)
    if not has_mouth:
        del clay.pieces[without_mouth:]

    starts = np.cumsum([0] + [len(points) for points, _, _ in clay.pieces])
    vertices = np.concatenate([points for points, _, _ in clay.pieces])
    triangles = np.concatenate([own + start for (_, own, _), start in zip(clay.pieces, starts, strict=False)])
    tints = np.concatenate([np.broadcast_to(colour, (len(own), 3, 3)) for _, own, colour in clay.pieces])
    face = Face(vertices @ axes, triangles, evidence=Evidence(axes[1], tints=tints))
    return face, {name: points @ axes for name, points in outlines.items()}


def _eyes(
    clay: _Clay, random: np.random.Generator, y: float, nose: float, wide: float, iris: Floats
) -> dict[str, Floats]:
    between, has_white = random.uniform, random.random() < 0.55
    x = between(0.25, 0.58) * wide * (random.random() > 0.12)
    radius = between(0.22, 0.36) if x == 0 else min(between(0.13, 0.3) if has_white else between(0.05, 0.17), 0.9 * x)
    radii = np.array([radius, radius * between(0.7, 1.5), radius * between(0.3, 0.9)])
    y = max(y, nose + radii[1] * (1.3 if x == 0 else 0.3))
    pupil, brow, blush, outlines = between(0.25, 0.7), between(-0.6, 0.6), random.random() < 0.25, {}
    for name, side in zip(EYE_OUTLINES, (1, -1) if x else (1,), strict=False):
        centre = clay.on_front(side * x, y)
        clay.ball(centre, radii, _WHITE if has_white or x == 0 else _DARK)
        front = centre + (0, 0, radii[2])
        if has_white or x == 0:
            clay.ball(front, radii * (pupil, pupil, 0.1), iris / 2)
            clay.ball(front, radii * (0.6 * pupil, 0.6 * pupil, 0.2), _DARK)
        if pupil > 0.45:
            clay.ball(front + radii * (0.25, 0.3, 0.1), 0.17 * radius, _WHITE)
        along = np.linspace(-1, 1, 9)
        if abs(brow) < 0.3:
            line = y + radii[1] + 0.12 + 0.3 * side * brow * along - 0.03 * along**2
            clay.paint(side * x + (radius + 0.04) * along, line + 0.025, line - 0.025, _DARK)
        if blush and x:
            half, level = 0.08 * np.sqrt(1 - along**2), y - radii[1] - 0.14
            clay.paint(side * (x + 0.1) + 0.12 * along, level + half, level - half, _PINK)
        outlines[name] = centre + radii * [(-side, 0, 0), (0, 1, 0), (side, 0, 0), (0, -1, 0)]
    return outlines


def _beak(clay: _Clay, random: np.random.Generator, y: float, crown: float) -> Floats:
    """Add a beak of one cone or two, and maybe a wattle and a comb."""
    between = random.uniform
    half, long = between(0.12, 0.42), between(0.2, 0.8)
    high, base, colour = half * between(0.45, 1), clay.on_front(0, y), np.add(_ORANGE, between(-0.3, 0.3, 3)).clip(0, 1)
    if random.random() < 0.75:
        clay.cone(base + (0, 0.4 * high, 0), (half, 0.65 * high, long), colour)
        clay.cone(
            base - (0, 0.4 * high, 0), (0.85 * half, 0.5 * high, between(0.6, 1) * long), colour * between(0.7, 1)
        )
    else:
        clay.cone(base, (half, high, long), colour)
    if random.random() < 0.45:
        drop, apart = between(0.15, 0.35), between(0, 0.12)
        for x in (apart, -apart):
            clay.ball(clay.on_front(x, y - high) - (0, 0.8 * drop, 0), (between(0.1, 0.16), drop, 0.12), _RED)
        clay.ball((0, crown, 0.2), (0.13, between(0.2, 0.5), 0.5), _RED)
    return np.array([clay.on_front(-0.9 * half, y), base + (0, 0, 0.7 * long), clay.on_front(0.9 * half, y)])


def _doll_face(clay: _Clay, random: np.random.Generator, y: float, nose: float) -> Floats:
    """Add a pointed nose, maybe round cheeks, and a mouth that may be a row of beads."""
    between, along = random.uniform, np.linspace(-1, 1, 9)
    size, colour = (nose - y) * between(0.25, 0.55), (_ORANGE, _RED, between(0, 1, 3))[random.integers(3)]
    clay.cone(clay.on_front(0, nose), (size, size, between(0.1, 0.8)), colour)
    cheek, aside, blush = between(0.1, 0.2), between(0.55, 0.68), (_PINK, _RED)[random.integers(2)]
    for x in (aside, -aside) * (random.random() < 0.6):
        half, level = cheek * np.sqrt(1 - along**2), (y + nose) / 2
        clay.paint(x + cheek * along, level + half, level - half, blush)
    if random.random() < 0.65:
        return _mouth(clay, random, y, nose)
    along = np.linspace(-1, 1, random.choice([5, 7]))
    half, bead = between(0.25, 0.5), between(0.03, 0.055)
    places = clay.on_front(half * along, y + half * between(0.1, 0.5) * along**2)
    for place in places:
        clay.ball(place, bead, _DARK)
    return places[:: len(along) // 2]


def _mouth(clay: _Clay, random: np.random.Generator, y: float, nose: float) -> Floats:
    between, along = random.uniform, np.linspace(-1, 1, 25)
    half, pen = np.exp(between(np.log(0.09), np.log(0.5))), between(0.008, 0.025)
    line = y + half * between(-0.2, 0.45) * along**2
    if random.random() < 0.3:  # This is the split upper lip of a cat or a dog.
        line -= 0.25 * half * np.abs(np.sin(np.pi * along))
        clay.paint(np.array([-pen, pen]), np.full(2, (y + 2 * nose) / 3), np.full(2, y), _DARK)
    gape = min(half * between(0.3, 0.9), 0.22) * (random.random() < 0.4) * np.sqrt(1 - along**2)
    clay.paint(half * along, line + pen, line - pen - gape, np.multiply(_DARK, (between(1, 7), 1, 1)))
    if gape.any() and random.random() < 0.5:
        clay.paint(0.8 * half * along, line, line - 0.35 * gape, _WHITE)
    return clay.on_front(half * along[::12], line[::12])
