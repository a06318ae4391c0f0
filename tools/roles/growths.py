"""Seeded things that are one surface with the skin: some that must stay still, and some that are skin all the same.

Lengths are in face sizes.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from expression_transfer.solver.anatomy.frame import FORWARD, LEFT, UP
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.vectors import length, mask_of, smoothstep, unit
from expression_transfer.solver.model.arrays import Floats

from ..heads.parts import grid_quads
from .figure import Figure


def _from_eyes(figure: Figure) -> Floats:
    """Return the skin's (n, 3) points from the middle of the line that joins the tops of the eyes."""
    eyes = figure.skin.eyes.values()
    top, front = max(eye.points[:, UP].max() for eye in eyes), np.mean([eye.centre[FORWARD] for eye in eyes])
    return np.asarray(figure.skin.points - (0, top, front))


def _over_hairline(figure: Figure, random: Generator, lowest: float = 0.22) -> Floats:
    """Return each skin vertex's height over a line that dips at the temples and behind the head."""
    x, y, z = _from_eyes(figure).T
    line = random.uniform(lowest, 0.65) - random.uniform(0, 0.5) * x**2 + random.uniform(0, 0.4) * z.clip(max=0)
    line += random.choice([0, 0.05]) * np.sin(random.uniform(6, 14) * x)
    return np.where(figure.skin.inside | (figure.skin.depth < 0.2), -1, y - line)


def hat(figure: Figure, random: Generator) -> Figure:
    """A crown, with a brim all round or a peak."""
    height, out = _over_hairline(figure, random), (_from_eyes(figure) + (0, 0, 1)) * (1, 0, 1)
    brim, crown = (
        random.uniform(0.2, 0.7) * unit(out)[:, FORWARD].clip(0) ** random.choice([0, 1]),
        random.uniform(0.05, 0.2),
    )
    reach = brim * np.interp(height, (0, 0.05, 0.18, 0.3), (0, 1, 1, 0)) + crown * smoothstep(0, 0.05, height)
    return figure.sculpted(reach[:, None] * unit(out), True).painted(height > 0, random.random(3), "Hat")


def hair_cap(figure: Figure, random: Generator) -> Figure:
    """A mass of hair or a helmet, which steps out from the forehead and may hang over it."""
    height, out = _over_hairline(figure, random), unit(_from_eyes(figure) + (0, 0, 1))
    thickness = random.uniform(0.1, 0.35) * smoothstep(0, 0.03, height)
    offsets = thickness[:, None] * (out - (0, random.uniform(0, 0.8), 0))
    return figure.sculpted(offsets, True).painted(height > 0, random.random(3), "Hair")


def horns(figure: Figure, random: Generator) -> Figure:
    points, radius = _from_eyes(figure), random.uniform(0.15, 0.28)
    aside, up = random.choice([0, random.uniform(0.3, 0.7)]), radius + random.uniform(0.2, 0.45)
    apart = np.hypot(np.abs(points[:, LEFT]) - aside, points[:, UP] - up) / radius
    rise = (1 - apart).clip(0) ** random.uniform(0.6, 1.3) * (points[:, FORWARD] > -0.9) * ~figure.skin.inside
    way = np.c_[np.sign(points[:, LEFT]) * aside, np.full(len(rise), random.uniform(0.2, 1)), np.ones(len(rise))]
    offsets = random.uniform(0.5, 1.2) * rise[:, None] * unit(way)
    return figure.sculpted(offsets, True).painted(rise > 0, random.random(3), "Horn")


def smooth_horns(figure: Figure, random: Generator) -> Figure:
    """Horns or antennae that flare into the forehead, with no crease and in the skin's own paint."""
    points, radius = _from_eyes(figure), random.uniform(0.16, 0.26)
    aside, up = random.uniform(0.35, 0.6), radius + random.uniform(0.3, 0.5)
    apart = np.hypot(np.abs(points[:, LEFT]) - aside, points[:, UP] - up) / radius
    rise = np.exp(-2 * apart**2) * (points[:, FORWARD] > -0.9) * ~figure.skin.inside * random.uniform(0.7, 1.4)
    way = unit(np.c_[np.sign(points[:, LEFT]) * aside, np.full(len(rise), random.uniform(0.2, 1)), np.ones(len(rise))])
    offsets, is_horn = rise[:, None] * way, rise[:, None] > 0.2
    return figure.sculpted(offsets * is_horn, True).sculpted(offsets * ~is_horn, False)


def long_hair(figure: Figure, random: Generator) -> Figure:
    """Dark hair that frames the face, as a generated head has it: a swelling, whose paint fades into the skin's."""
    x, _, z = _from_eyes(figure).T
    skin, blur = figure.skin, random.uniform(0.02, 0.25)
    beside = np.abs(x) - max(np.abs(eye.points[:, LEFT]).max() for eye in skin.eyes.values()) - random.uniform(0.1, 0.3)
    into = np.maximum(_over_hairline(figure, random, 0.45), np.where(skin.inside, -1, np.maximum(beside, -1 - z)))
    swelling = random.uniform(0.002, 0.15) * smoothstep(0, 0.4, into)
    amount = np.zeros(len(figure.points))
    amount[skin.vertices] = smoothstep(-blur, blur, into)
    colours = figure.colours + amount[figure.triangles].mean(axis=1)[:, None] * (
        0.3 * random.random(3) - figure.colours
    )
    return replace(figure.sculpted(swelling[:, None] * skin.normals, True), colours=colours)


def fringe(figure: Figure, random: Generator) -> Figure:
    """The skin ends at a hairline, and hair hangs from the same points."""
    count, points = len(figure.points), figure.points
    on_scalp = mesh.within(
        mask_of(figure.skin.vertices[_over_hairline(figure, random, 0.35) > 0], count), figure.triangles
    )
    start, end = mesh.half_edges(figure.triangles[on_scalp])
    eyes = figure.skin.points[0] - _from_eyes(figure)[0]
    on_line = ~np.isin(start * count + end, end * count + start) & (points[start, FORWARD] > eyes[FORWARD] - 0.7)
    roots, ends = np.unique(np.r_[start[on_line], end[on_line]], return_inverse=True)
    drop = (eyes[UP] + random.uniform(-0.1, 0.2) - points[roots, UP, None]).clip(max=-0.1) * np.eye(3)[UP]
    out = random.uniform(0.15, 0.4) * np.eye(3)[FORWARD]
    profile = (0, 0), (0.5, random.uniform(-0.1, 0.2)), (0.8, 0.4), (1, 1)
    rows = np.concatenate([points[roots] + ahead * out + down * drop for ahead, down in profile])
    a, b, n = *ends.reshape(2, -1), len(roots)
    strip = np.r_[np.c_[a, b, b + n], np.c_[a, b + n, a + n]][:, :: random.choice([1, -1])]
    kept = replace(figure, **{name: getattr(figure, name)[~on_scalp] for name in ("triangles", "colours", "names")})
    return kept.plus(rows, np.concatenate([strip + row * n for row in range(3)]), random.random(3), "Hair")


def locks(figure: Figure, random: Generator) -> Figure:
    """Strands that each share one edge with the skin, and hang close over the forehead."""
    start, end = mesh.half_edges(figure.skin.triangles)
    points, height, local = figure.skin.points, _over_hairline(figure, random, 0.4), _from_eyes(figure)
    is_level = np.abs(unit(points[end] - points[start])[:, LEFT]) > 0.8
    roots = np.flatnonzero(is_level & (height[start] > 0) & (height[start] < 0.25) & (local[start, FORWARD] > -0.5))
    colour, gap, profile = random.random(3), random.uniform(0.05, 0.2), np.array([0, 0.2, 0.5, 0.75, 1])
    quads = grid_quads(len(profile), 2, False)
    for root in random.permutation(roots)[:4]:
        drop, ahead = random.uniform(0, 0.2) - local[start[root], UP], gap - min(local[start[root], FORWARD], 0) + 0.1
        path = np.c_[0 * profile, drop * profile, ahead * np.sqrt(profile)]
        strand = (path[:, None] + points[[start[root], end[root]]]).reshape(-1, 3)
        corners = np.r_[figure.skin.vertices[[start[root], end[root]]] - len(figure.points), : len(strand) - 2]
        figure = figure.plus(strand[2:], corners[np.r_[quads[:, :3], quads[:, [0, 2, 3]]]], colour, "Hair")
    return figure


def painted_hair(figure: Figure, random: Generator) -> Figure:
    chosen = _over_hairline(figure, random, 0.45) > 0
    return figure.sculpted(1e-3 * chosen[:, None] * figure.skin.normals, True).painted(chosen, random.random(3), "Hair")


def markings(figure: Figure, random: Generator) -> Figure:
    """Fur of another colour beyond the eyes and the muzzle, or from the eyes up."""
    is_far = figure.skin.depth > random.uniform(0.2, 0.45)
    chosen = is_far if random.random() < 0.5 else _from_eyes(figure)[:, UP] > random.uniform(-0.3, 0.15)
    return figure.painted(chosen & ~figure.skin.inside, random.random(3), random.choice(["Material", "Fur"]))


def spots(figure: Figure, random: Generator) -> Figure:
    """A leopard's spots or a tabby's stripes."""
    waves = np.sin(figure.skin.points @ random.normal(0, random.uniform(4, 12), (3, 4)) + random.uniform(0, 6, 4))
    return figure.painted((waves.mean(axis=1) > 0.6) & ~figure.skin.inside, random.random(3))


def brows(figure: Figure, random: Generator) -> Figure:
    """Painted, or sculpted as thick as a cartoon's."""
    x, y, z = _from_eyes(figure).T
    aside = max(abs(eye.centre[LEFT]) for eye in figure.skin.eyes.values())
    apart = np.hypot(
        (np.abs(x) - aside) / random.uniform(0.25, 0.5), (y - random.uniform(0.15, 0.35)) / random.uniform(0.06, 0.15)
    )
    chosen = (apart < 1) & (z > -0.6) & ~figure.skin.inside & (figure.skin.depth > 0.08)
    offsets = np.outer(chosen * random.choice([0, random.uniform(0.04, 0.16)]), np.eye(3)[FORWARD])
    return figure.sculpted(offsets, False).painted(chosen, 0.4 * random.random(3), random.choice(["Material", "Brows"]))


def nose(figure: Figure, random: Generator) -> Figure:
    """A clown's or an animal's, with a crease round it."""
    skin = figure.skin
    level = random.uniform(0.45, 0.7) * np.mean([eye.centre[UP] for eye in skin.eyes.values()])
    apart = length(skin.points[:, :FORWARD] - (0, level)) / random.uniform(0.15, 0.28)
    rise = np.sqrt((1 - apart**2).clip(0)) * (skin.points[:, FORWARD] > -0.3) * ~skin.inside * (skin.depth > 0.1)
    offsets = np.outer(random.uniform(0.1, 0.6) * rise, np.eye(3)[FORWARD])
    return figure.sculpted(offsets, False).painted(rise > 0, random.random(3), random.choice(["Material", "Nose"]))


def lumps(figure: Figure, random: Generator) -> Figure:
    """A creature's or a rough scan's uneven skin."""
    skin = figure.skin
    waves = np.sin(skin.points @ random.normal(0, random.uniform(5, 15), (3, 6)) + random.uniform(0, 6, 6)).mean(axis=1)
    height = random.uniform(0.04, 0.14) * waves * smoothstep(0.1, 0.3, skin.depth) * ~skin.inside
    return figure.sculpted(height[:, None] * skin.normals, False)


BLENDED = smooth_horns, long_hair
FUSED = hat, hair_cap, horns, fringe, locks, painted_hair, *BLENDED
OF_SKIN = markings, spots, brows, nose, lumps
