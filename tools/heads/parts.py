"""Eyeballs, teeth and brows. The base mesh has only rough stand-ins for the first two, and no brows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from expression_transfer.solver.geometry.vectors import smoothstep, unit
from expression_transfer.solver.model.arrays import Floats, Ints
from expression_transfer.solver.model.names import Role

from .head import Head, joined, piece

MILLIMETRE = 0.001
HAIR = (0.05, 0.03, 0.02)
PUPIL, IRIS, SCLERA = (0.005, 0.005, 0.005), (0.07, 0.2, 0.28), (0.9, 0.88, 0.85)
ENAMEL, GUM = (0.92, 0.9, 0.82), (0.62, 0.16, 0.17)

# Rings of an eyeball: degrees from its gaze, share of its radius, colour. The iris is a shallow dish.
EYE_RINGS = [
    (4, 0.95, PUPIL), (8, 0.955, PUPIL), (9.5, 0.975, IRIS), (16, 0.98, IRIS), (22, 0.985, IRIS),
    *((degrees, 1, SCLERA) for degrees in (24, 33, 43, 54, 66, 78, 90, 108, 126, 144, 162)),
]  # fmt: skip
EYE_SEGMENTS = 24

# Half of the line on which the rows of teeth meet, from the middle backwards, in millimetres of the base mesh.
BITE_LINE = np.array([(0, -145.5, 660), (9, -144, 660.4), (16.5, -138.5, 661.8), (22, -127, 665), (26, -104, 670)])
TOOTH_WIDTHS = np.array([8.4, 6.6, 7.4, 7, 7, 10, 10])
# A cut through a row: share of half its thickness outwards, millimetres from the bite, how far the gap between two
# teeth draws it in and away from the bite, and whether it is gum.
TOOTH_PROFILE = np.array([
    (0.6, 15, 0, 0, 1), (1.15, 10.2, 0.1, -1.8, 1), (1, 9.4, 0.4, -2, 0), (1, 4.5, 0.45, 0, 0), (0.6, 0, 0.5, 0.9, 0),
    (-0.3, 0, 0.5, 0.9, 0), (-1, 6.5, 0.4, 0, 0), (-1.3, 7.5, 0.1, 0, 1), (-1.6, 14, 0, 0, 1),
])  # fmt: skip

# The left brow from the front, in millimetres of the base mesh: x, z of its middle, and its height.
BROW_LINE = np.array([(11, 739.5, 3.5), (17, 741.5, 5.5), (30, 743, 5), (43, 742.5, 4), (55, 737.5, 0.8)])


def grid_quads(rows: int, columns: int, closed: bool) -> Ints:
    """Quads over rows of vertices, each row a ring if `closed`."""
    index = np.arange(rows * columns).reshape(rows, columns)
    if closed:
        index = np.c_[index, index[:, 0]]
    return np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], -1).reshape(-1, 4)


def capped_tube(rings: Floats, name: str, role: Role, colours: Floats) -> Head:
    """A closed surface through (rows, columns, 3) rings, which have a colour per vertex."""
    rows, columns = rings.shape[:2]
    count = rows * columns
    vertices = np.r_[rings.reshape(-1, 3), rings[[0, -1]].mean(axis=1)]
    tube = piece(
        vertices, grid_quads(rows, columns, True), name, role, np.r_[colours.reshape(-1, 3), colours[[0, -1], 0]]
    )
    ring, after = np.arange(columns), np.roll(np.arange(columns), -1)
    last = count - columns
    caps = np.r_[
        np.c_[ring, after, np.full(columns, count)], np.c_[last + after, last + ring, np.full(columns, count + 1)]
    ]
    return replace(
        tube,
        face_sizes=np.r_[tube.face_sizes, np.full(len(caps), 3)],
        face_vertices=np.r_[tube.face_vertices, caps.ravel()],
    )


def eyeball(centre: Floats, radius: float) -> Head:
    degrees, shares, colours = (np.array(column) for column in zip(*EYE_RINGS, strict=True))
    polar, around = np.meshgrid(np.radians(degrees), np.arange(EYE_SEGMENTS) * 2 * np.pi / EYE_SEGMENTS, indexing="ij")
    directions = np.stack([np.sin(polar) * np.cos(around), -np.cos(polar), np.sin(polar) * np.sin(around)], -1)
    rings = centre + radius * shares[:, None, None] * directions
    return capped_tube(rings, "eyes", Role.EYEBALL, np.broadcast_to(colours[:, None], rings.shape))


def teeth(role: Role) -> Head:
    """One row with its gum, as a single closed surface that is pinched between the teeth."""
    upper = role is Role.UPPER_TEETH
    within = np.array([0.14, 0.5, 0.86, 1])
    widths = TOOTH_WIDTHS * (1 if upper else np.r_[0.7, 0.9, np.ones(5)])
    half = ((np.cumsum(widths) - widths)[:, None] + widths[:, None] * within).ravel() / widths.sum()
    along = np.r_[-half[::-1], 0, half]
    gap = (np.arange(len(along)) % len(within) == 0)[:, None]

    line = np.r_[BITE_LINE[:0:-1] * (-1, 1, 1), BITE_LINE]
    distance = np.r_[0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))]
    arch = CubicSpline(2 * distance / distance[-1] - 1, line)
    outwards = unit(np.cross(arch(along, 1), (0, 0, 1)))[:, None]
    molar = smoothstep(0.25, 0.8, np.abs(along))[:, None]

    out, height, pinch, lift, gum = TOOTH_PROFILE.T
    # The lower row bites inside the upper, and the incisors overlap.
    out = out * (1 - pinch * gap) * (1.8 + 2.2 * molar) - (0 if upper else 2.6 - 1.6 * molar)
    height = (height + lift * gap) * (1 - 0.3 * molar) - 0.8 * (1 - molar)
    rings = arch(along)[:, None] + out[..., None] * outwards + height[..., None] * (0, 0, 1 if upper else -1)
    colours = np.broadcast_to(np.where(gum[:, None], GUM, ENAMEL), rings.shape)
    order = slice(None, None, -1 if upper else 1)
    return capped_tube(rings[:, order] * MILLIMETRE, "teeth", role, colours[:, order])


def brows(skin: Head, rest: Floats) -> Head:
    """Two strips just above the skin, which they follow. `rest` is the skin's shape in the base mesh."""
    x = np.linspace(BROW_LINE[0, 0], BROW_LINE[-1, 0], 16)
    middle, height = CubicSpline(BROW_LINE[:, 0], BROW_LINE[:, 1:])(x).T
    z = middle[:, None] + height[:, None] * (-0.5, 0, 0.5)
    strips = []
    for side in (1, -1):
        spots = np.c_[side * np.repeat(x, 3), z[:, ::side].ravel()] * MILLIMETRE
        corners, weights = _seen_from_the_front(rest, skin.triangles, spots)
        first, second, third = skin.vertices[corners.T]
        lift = 0.7 * MILLIMETRE * unit(np.cross(second - first, third - first))
        points = np.einsum("nk,nkd->nd", weights, skin.vertices[corners]) + lift
        keys = {name: np.einsum("nk,nkd->nd", weights, key[corners]).astype("f4") for name, key in skin.keys.items()}
        strips.append(replace(piece(points, grid_quads(len(x), 3, False), "brows", Role.FOLLOWER, HAIR), keys=keys))
    return joined(*strips)


def _seen_from_the_front(vertices: Floats, triangles: Ints, spots: Floats) -> tuple[Ints, Floats]:
    """The corners and barycentric weights of the foremost triangle at each (x, z)."""
    heights = vertices[triangles, 2]
    triangles = triangles[(heights.max(axis=1) >= spots[:, 1].min()) & (heights.min(axis=1) <= spots[:, 1].max())]
    flat = np.dstack([vertices[triangles][..., ::2], np.ones(triangles.shape)])
    weights = np.einsum("nd,tdk->ntk", np.c_[spots, np.ones(len(spots))], np.linalg.pinv(flat))
    depth = np.where((weights >= 0).all(axis=2), (weights * vertices[triangles, 1]).sum(axis=2), np.inf)
    first = depth.argmin(axis=1)
    return triangles[first], weights[np.arange(len(spots)), first]


def riding(part: Head, helper: Floats, helper_keys: dict[str, Floats], turn_only: bool = False) -> Head:
    """The part with the rigid share of each key's motion of the `helper` vertices."""
    centre = helper.mean(axis=0)
    pivot = (part.vertices.min(axis=0) + part.vertices.max(axis=0)) / 2 if turn_only else centre
    keys = {}
    for name, offsets in helper_keys.items():
        if offsets.any():
            shift = 0 if turn_only else offsets.mean(axis=0)
            turn = Rotation.align_vectors(helper + offsets - pivot - shift, helper - pivot)[0]
            keys[name] = (turn.apply(part.vertices - pivot) + pivot + shift - part.vertices).astype(np.float32)
    return replace(part, keys=keys)
