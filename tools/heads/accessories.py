"""Things that real characters wear or hide, for any head that is upright, marked and not yet split."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from expression_transfer.solver.geometry.mesh import vertex_normals
from expression_transfer.solver.geometry.vectors import length, unit
from expression_transfer.solver.model.arrays import Bools, Floats
from expression_transfer.solver.model.names import LIPS, Role, lids

from .head import Head, joined, piece
from .parts import MILLIMETRE, capped_tube, grid_quads
from .texturing import CLEAR, Chart, layers, oval

BLACK = (0.01, 0.01, 0.01)
WIRE_RADIUS, GLASSES_GAP, OUTLINE_WIDTH, BLUSH_DEPTH = (MILLIMETRE * size for size in (1.3, 5, 0.7, 6))


def _worn(head: Head, part: Head, chart: Chart, uvs: Floats) -> Head:
    """The part, painted and held by the bones that hold the crown."""
    crown = head.vertices[:, 2].argmax()
    bones = head.reweighted(lambda weights: np.full(len(part.vertices), weights[crown]))
    return replace(part, bones=bones).painted(chart, uvs)


def _wire(path: Floats) -> Head:
    """A square tube along a path that never runs along (1, 1, 1)."""
    along = unit(np.gradient(path, axis=0))
    first = unit(np.cross(along, (1, 1, 1)))
    second = np.cross(first, along)
    rings = path[:, None] + WIRE_RADIUS * np.stack([first, second, -first, -second], 1)
    return capped_tube(rings, "glasses", Role.STILL, np.zeros(rings.shape))


def with_glasses(head: Head) -> Head:
    """Rims, a bridge, arms and nearly clear lenses, just before two eyes that look forward."""
    eye = head.vertices[np.concatenate([head.marks[name] for name in lids("L")])]
    x, _, z = (eye.min(axis=0) + eye.max(axis=0)) / 2
    radius = min(0.9 * x, 0.9 * np.ptp(eye[:, 0]))
    level = head.vertices[(np.abs(head.vertices[:, 2] - z) < 0.8 * radius) & ~head.having(Role.STILL)]
    y, temple = level[:, 1].min() - GLASSES_GAP, level[level[:, 1] < 0, 0].max() + GLASSES_GAP / 2
    angles = np.linspace(0, 2 * np.pi, 17)
    circle = np.c_[np.cos(angles), np.zeros(len(angles)), 0.8 * np.sin(angles)] * radius
    ear = level[level[:, 0].argmax(), 1]
    arm = np.array([(x + radius, y, z), (temple, y + GLASSES_GAP, z), (temple, ear, z)])
    paths = [np.array([(radius - x, y, z), (0, y, z + 0.1 * radius), (x - radius, y, z)])]
    lenses = []
    for sign in (1, -1):
        rim = circle + (sign * x, y, z)
        paths += [rim, arm * (sign, 1, 1)]
        fan = np.c_[np.arange(16), np.roll(np.arange(16), -1), np.full(16, 16)]
        lenses.append(piece(np.r_[rim[:-1], [(sign * x, y, z)]], fan, "glasses", Role.STILL, BLACK))
    parts = [
        (joined(*map(_wire, paths)), Chart("Glasses_Frame", layers(BLACK))),
        (joined(*lenses), Chart("Glasses_Lens", layers((0.6, 0.7, 0.8, 0.15)))),
    ]
    return joined(head, *(_worn(head, part, chart, part.vertices[:, ::2]) for part, chart in parts))


def with_outline(head: Head, name: str = "outline") -> Head:
    """A black copy of the skin, a little larger and inside out. With `name` "head" it is in the skin's object."""
    skin = replace(head, marks={}).only(head.having(Role.SKIN))
    shell = replace(
        skin,
        vertices=skin.vertices + OUTLINE_WIDTH * vertex_normals(skin.vertices, skin.triangles),
        face_sizes=skin.face_sizes[::-1],
        face_vertices=skin.face_vertices[::-1],
    ).labelled(name, Role.FOLLOWER, BLACK)
    return joined(head, shell.painted(Chart("Outline", layers(BLACK)), skin.vertices[:, ::2]))


def shell_over(head: Head, chosen: Bools, lift: float) -> Head:
    """A beard: a copy of the chosen skin, `lift` metres above it, with the keys of the skin under it."""
    lifted = replace(head, vertices=head.vertices + lift * vertex_normals(head.vertices, head.triangles), marks={})
    return lifted.only(chosen).labelled("beard", Role.FOLLOWER, (0.05, 0.03, 0.02))


def with_blush(head: Head) -> Head:
    """A card in the skin's object, hidden inside each cheek by the mouth's corner until a key would bring it out."""
    lips = head.vertices[head.marks[LIPS[0]]]
    size = 0.12 * length(lips[-1] - lips[0]) + 4 * MILLIMETRE
    across, up = (grid.ravel() for grid in np.meshgrid(np.linspace(-1, 1, 4), np.linspace(1, -1, 3)))
    chart = Chart("Blush", layers(CLEAR, (oval(0, 0, 0.9, 0.7), (0.9, 0.2, 0.25, 0.6))))
    cards = []
    for corner in lips[[0, -1]] * (0.8, 1, 1):
        points = corner + np.c_[size * across, np.full(len(up), BLUSH_DEPTH + size), size * (1 + up / 2)]
        card = piece(points, grid_quads(3, 4, False), "head", Role.STILL, BLACK)
        cards.append(_worn(head, card, chart, np.c_[across, up]))
    return joined(head, *cards)
