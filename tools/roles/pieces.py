"""Seeded loose pieces at the lips. Lengths are in face sizes."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from expression_transfer.solver.anatomy.frame import FORWARD, LEFT, UP
from expression_transfer.solver.anatomy.roles.lip_pieces import LipPiece
from expression_transfer.solver.geometry.curves import resample
from expression_transfer.solver.geometry.heights import heights
from expression_transfer.solver.geometry.vectors import unit
from expression_transfer.solver.model.arrays import Floats, Ints

from ..heads.parts import grid_quads
from .figure import Figure

_X, _Y, _Z = np.eye(3)


def _split(quads: Ints) -> Ints:
    return np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])


def _solid(
    path: Floats, across: Floats, widths: Floats | float, depths: Floats | float, sides: int
) -> tuple[Floats, Ints]:
    """Return a capped tube along the (k, 3) path. Its half `widths` lie along `across`."""
    along = unit(np.gradient(path, axis=0))
    first = unit(across - along * (along @ across)[:, None])
    turn = (np.arange(sides)[:, None] + 0.5) * 2 * np.pi / sides
    a, b = ((axis.T * size).T[:, None] for axis, size in ((first, widths), (np.cross(first, along), depths)))
    fan = np.c_[np.zeros(sides - 2, int), np.arange(1, sides - 1), np.arange(2, sides)]
    triangles = np.r_[_split(grid_quads(len(path), sides, True)), fan, fan[:, ::-1] + sides * (len(path) - 1)]
    return (path[:, None] + np.cos(turn) * a + np.sin(turn) * b).reshape(-1, 3), triangles


def _on_lips(figure: Figure, aside: float) -> Floats:
    """Return the point between the lips, `aside` from -1 at one corner to 1 at the other."""
    return np.asarray(np.mean([resample(line, 41) for line in figure.skin.mouth.lines], axis=0)[round(20 + 20 * aside)])


def _on_skin(figure: Figure, points: Floats) -> Floats:
    """Move (k, 3) points forward or back onto the skin. One that misses it takes the depth of the others."""
    over = heights(points[..., None], figure.skin.points[..., None], figure.skin.triangles)[0][:, 0]
    is_hit = np.abs(over) < 0.6
    return np.asarray(points - np.outer(np.where(is_hit, over, over[is_hit].mean() if is_hit.any() else 0), _Z))


def _ivory(random: Generator) -> Floats:
    return np.asarray(random.uniform(0.7, 1) * (1 - random.random() * np.array([0, 0.1, 0.36])))


def _sides(random: Generator) -> int:
    return int(random.choice([4, 6, 12]))


def buck_teeth(figure: Figure, random: Generator) -> Figure:
    width, long, depth = random.uniform(0.04, 0.1), random.uniform(0.1, 0.3), random.uniform(0.008, 0.03)
    root, colour, sides = random.uniform(0, 0.1), _ivory(random), _sides(random)
    for x in (-1.05 * width, 1.05 * width) if random.random() < 0.8 else (0,):
        start = _on_lips(figure, 0) + x * _X
        front = _on_skin(figure, start - np.outer((0.04, 0.08), _Y))[:, FORWARD].max() + depth - start[FORWARD]
        path = start + np.array([(0, 0.04, -root), (0, 0, front), (0, -long / 2, front), (0, -long, front)])
        figure = figure.plus(*_solid(path, _X, width, depth, sides), colour, "Material.1", LipPiece.MOUTHPART)
    return figure


def tusks(figure: Figure, random: Generator) -> Figure:
    """Tusks that point up, or fangs that point down. Some heads have only one."""
    aside, long, thick = random.uniform(0.4, 0.9), random.uniform(0.12, 0.7), random.uniform(0.03, 0.1)
    way, lean, root = random.choice([1, -1]), random.uniform(0, 0.5), random.uniform(0.02, 0.2)
    colour, sides, t = _ivory(random), _sides(random), np.linspace(0, 1, random.integers(3, 8))[:, None]
    for sign in (1, -1)[: random.choice([1, 2, 2, 2])]:
        path = _on_lips(figure, sign * aside) + (way * _Y + sign * lean * _X) * (long * t**1.5 - 0.03)
        path += _Z * (np.sqrt(t) * (root + 0.08 + lean * long / 2) - root)
        radii = thick * (1.05 - t[:, 0])
        figure = figure.plus(*_solid(path, _X, radii, radii, sides), colour, "Material.1", LipPiece.MOUTHPART)
    return figure


def bared_teeth(figure: Figure, random: Generator) -> Figure:
    """Single teeth that stand on the edges of the lips, as a dinosaur's do."""
    long, thick, taper = random.uniform(0.06, 0.25), random.uniform(0.02, 0.07), random.choice([0.1, 0.9])
    colour, sides, back = _ivory(random), _sides(random), random.uniform(0, 0.08)
    for line, way in zip(figure.skin.mouth.lines, (-1, 1), strict=True):
        for root in resample(line, 6)[1:-1][random.random(4) < 0.7]:
            path, radii = (
                root - back * _Z + np.outer((-0.03, long / 2, long), way * _Y),
                thick * np.array([1, 0.9, taper]),
            )
            figure = figure.plus(*_solid(path, _X, radii, radii, sides), colour, "Material.1", LipPiece.MOUTHPART)
    return figure


def bared_rows(figure: Figure, random: Generator) -> Figure:
    """Whole rows that lie just behind the edges of the lips, as in a grin."""
    tall, back, colour = random.uniform(0.03, 0.08), random.uniform(0, 0.06), _ivory(random)
    for line, way in zip(figure.skin.mouth.lines, (-1, 1), strict=True):
        path = resample(line, 11)[1:-1] + way * tall / 2 * _Y - back * _Z
        figure = figure.plus(*_solid(path, _Y, tall, 0.02, _sides(random)), colour, "Material.1", LipPiece.MOUTHPART)
    return figure


def hanging_tongue(figure: Figure, random: Generator) -> Figure:
    t = np.linspace(0, 1, 7)[:, None]
    path = (
        _on_lips(figure, random.uniform(-0.3, 0.3))
        + _Z * (0.65 * np.sqrt(t) - 0.45)
        - _Y * random.uniform(0.1, 0.4) * t**4
    )
    solid = _solid(path, _X, random.uniform(0.1, 0.2), 0.03, _sides(random))
    return figure.plus(*solid, np.array([0.8, 0.3, 0.35]), "Material.1", LipPiece.MOUTHPART)


def cigar(figure: Figure, random: Generator) -> Figure:
    """A cigar, a cigarette or a straw, or a pipe with its bowl."""
    aside, radius = random.uniform(-0.8, 0.8), random.uniform(0.015, 0.09)
    way = unit(np.array([aside * random.uniform(0, 1.3), random.uniform(-0.6, 0.2), 1]))
    steps = np.linspace(-random.uniform(0.03, 0.35), random.uniform(0.45, 1.2), random.integers(2, 10))
    path, radii = _on_lips(figure, aside) + np.outer(steps, way), np.full(len(steps), radius)
    if random.random() < 0.3:
        path, radii = np.r_[path, path[-1] + np.outer((0.1, 0.3), _Y) + 0.1 * way], np.r_[radii / 2, 0.13, 0.13]
    colour = _ivory(random) if random.random() < 0.35 else random.random(3)
    return figure.plus(*_solid(path, _X, radii, radii, _sides(random)), colour, "Cigar", LipPiece.TRINKET)


def lip_ring(figure: Figure, random: Generator) -> Figure:
    """A ring or an open hoop round the lower lip, or now and then the upper."""
    radius, wire, aside = random.uniform(0.05, 0.12), random.uniform(0.006, 0.018), random.uniform(-0.7, 0.7)
    centre = _on_lips(figure, aside) + random.choice([-1, -1, 1]) * radius * _Y
    centre = _on_skin(figure, centre[None])[0] - random.uniform(0, 0.6) * radius * _Z
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None]
    path, sides = centre + radius * (np.cos(turn) * -_Z + np.sin(turn) * _Y), _sides(random)
    points, triangles = _solid(path, _X, wire, wire, sides)
    if random.random() < 0.7:
        triangles = _split(grid_quads(len(path) + 1, sides, True)) % len(points)
    return figure.plus(points, triangles, random.uniform(0.3, 0.9) * _ivory(random), "Ring", LipPiece.TRINKET)


def stud(figure: Figure, random: Generator) -> Figure:
    radius, turn = random.uniform(0.015, 0.04), np.linspace(0.4, np.pi - 0.4, 5)
    place = _on_lips(figure, random.uniform(-0.9, 0.9)) + random.choice([-1, 1]) * random.uniform(0.08, 0.18) * _Y
    path, radii = _on_skin(figure, place[None]) + np.outer(radius * (0.7 - np.cos(turn)), _Z), radius * np.sin(turn)
    colour = random.uniform(0.3, 0.9) * _ivory(random)
    return figure.plus(*_solid(path, _X, radii, radii, _sides(random)), colour, "Stud", LipPiece.TRINKET)


def _hair_colour(random: Generator) -> Floats:
    return _ivory(random) if random.random() < 0.2 else random.uniform(0, 0.6) * np.array([1, 0.7, 0.5])


def moustache(figure: Figure, random: Generator) -> Figure:
    """A solid one, whole or in halves. A thin one on the lips' line is a drawn mouth."""
    rise, thick = (
        random.choice([0, random.uniform(0.08, 0.2), random.uniform(0.08, 0.2), -0.2]),
        random.uniform(0.02, 0.09),
    )
    half, droop, colour = (
        figure.skin.mouth.width * random.uniform(0.35, 0.9),
        random.uniform(-0.1, 0.3),
        _hair_colour(random),
    )
    middle = _on_lips(figure, random.choice([0, random.uniform(-0.3, 0.3)]))
    for start, end in [(-1, 1)] if random.random() < 0.6 else [(-1, -0.03), (0.03, 1)]:
        t = np.linspace(start, end, 9)
        path = _on_skin(figure, middle + np.outer(half * t, _X) + np.outer(rise - droop * t**2, _Y))
        radii = thick * (1.1 - t**2)
        solid = _solid(path + thick / 2 * _Z, _Y, radii, radii * random.uniform(0.3, 1), _sides(random))
        figure = figure.plus(*solid, colour, "Moustache", LipPiece.OTHER)
    return figure


def cards(figure: Figure, random: Generator) -> Figure:
    """A beard's cards or a cat's whiskers, which grow from the skin round the lips."""
    colour, are_whiskers = _hair_colour(random), random.random() < 0.4
    for _ in range(3):
        place = _on_lips(figure, random.uniform(0.1, 1)) + random.choice([-1, 1]) * random.uniform(0.06, 0.18) * _Y
        way = np.array([1, random.uniform(-0.3, 0.3), 0.2] if are_whiskers else [random.uniform(0, 0.6), -1, 0.3])
        long, width = random.uniform(0.1, 0.35) * (1 + 2 * are_whiskers), random.uniform(0.005, 0.06)
        path = _on_skin(figure, place[None]) + np.outer(np.linspace(0, long, 4), unit(way))
        card = (path[:, None] + np.outer((-width, width), unit(np.cross(way, _Z)))).reshape(-1, 3)
        points, triangles = card, _split(grid_quads(4, 2, False))
        if are_whiskers and random.random() < 0.5:
            points, triangles = _solid(path, _Y, width / 4, width / 4, 4)
        for sign in (1, -1)[: random.choice([1, 2])]:
            figure = figure.plus(points * (sign, 1, 1), triangles, colour, "Whiskers", LipPiece.OTHER)
    return figure


def cover(figure: Figure, random: Generator) -> Figure:
    """A mask, a beard's shell or a drawn mouth's card."""
    across, up = (grid.ravel() for grid in np.meshgrid(np.linspace(-1, 1, 7), np.linspace(-1, 1, 5)))
    size, points = random.uniform((0.2, 0.05), (0.7, 0.5)), np.tile(_on_lips(figure, 0), (len(up), 1))
    points[:, [LEFT, UP]] += np.c_[across, up + random.choice([0, -1.1])] * size
    points = _on_skin(figure, points) + random.uniform(0.01, 0.12) * _Z
    return figure.plus(points, _split(grid_quads(5, 7, False)), random.random(3), "Mask", LipPiece.OTHER)


def button_nose(figure: Figure, random: Generator) -> Figure:
    radius, turn = random.uniform(0.08, 0.25), np.linspace(0.4, np.pi - 0.4, 5)
    place = _on_skin(figure, (_on_lips(figure, 0) + (radius + random.uniform(0.05, 0.15)) * _Y)[None])
    path, radii = place + np.outer(radius * (0.5 - np.cos(turn)), _Z), radius * np.sin(turn)
    return figure.plus(*_solid(path, _X, radii, radii, _sides(random)), random.random(3), "Nose", LipPiece.OTHER)


AT_LIPS = (
    buck_teeth,
    tusks,
    bared_teeth,
    bared_rows,
    hanging_tongue,
    cigar,
    lip_ring,
    stud,
    moustache,
    cards,
    cover,
    button_nose,
)
