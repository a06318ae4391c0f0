"""The loop of edges where the skin turns into an opening, found as a minimum cut between triangles.

Cutting an edge costs its length, times a factor that is least on the opening's outline: where the
outer triangle faces the viewer and the inner one does not. Hidden triangles lean to the inside.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph

from .. import mesh
from ..arrays import Floats, Ints, dot, length, mask_of, smoothstep, unit
from .cut import longest_cycle, minimum_cut
from .exposure import exposure_towards
from .openings import Opening
from .pieces import plain_hinges
from .rings import nearest_ring
from .shell import Shell

P = dict(band=0.35, eps=0.1, sharp=0.3, rad=0.3, ring=1, fwd=0.5, ball=1)


@dataclass(frozen=True)
class Style:
    """Where on its way in the skin is cut.

    edge_on: the cosine to the viewer at which a triangle counts as turned in.
    hidden:  the exposure below which it leans to the inside.
    """

    edge_on: float
    hidden: float
    pull: float
    wraps: bool


LIDS = Style(0.3, 0.5, 20, False)
LIPS = Style(0.15, 0.1, 30, True)


@dataclass(frozen=True, eq=False)
class Margin:
    """The shell's vertices in order round an opening.

    blur: 0 if the skin turns in all the way round, 1 if the loop lies on flat skin.
    room: as an `Opening`'s, for what the loop encloses.
    """

    loop: Ints
    blur: float
    room: float


def trace_margin(shell: Shell, opening: Opening, frame: Floats, style: Style, eyeball: Floats) -> Margin | None:
    """`frame` is sideways, up and towards the viewer. `eyeball` holds the (k, 3, 3) corners of what else hides skin."""
    reach = P["band"] * opening.width
    distance = csgraph.dijkstra(shell.spans, indices=opening.rim, min_only=True, limit=reach)
    within = mask_of(opening.inside, len(distance))
    near = np.isfinite(distance)[shell.triangles].any(1)
    triangles, area_normals = shell.triangles[near], shell.area_normals[near] / opening.width**2
    depth = (np.where(within, 1, -1) * np.minimum(distance, reach))[triangles]
    exposure = _exposure(shell, opening, triangles, frame, eyeball)

    middles, normals = shell.vertices[triangles].mean(1), unit(area_normals)
    if style.wraps:
        views = _views_along(shell, opening, middles, area_normals * exposure[:, None], frame[1])
    else:
        views = frame[2]
    facing = dot(normals, views) - style.edge_on
    towards, away = np.maximum(facing, 0), np.maximum(-facing, 0)

    start, end = mesh.half_edges(triangles)
    spans = length(shell.vertices[start] - shell.vertices[end]) / opening.width
    one, other = plain_hinges(triangles)
    sides, beyond = np.r_[one, other], np.r_[other, one] // 3
    here = sides // 3
    convex = dot(middles[beyond] - middles[here], normals[here]) < 0
    bend = convex * smoothstep(1, 0, dot(normals[here], normals[beyond]))
    costs = spans[sides] * (P["eps"] + towards[beyond] + away[here]) * (1 - P["sharp"] * bend)

    # A hole's own edges can be the margin too.
    hole = shell.border & within
    free = np.flatnonzero(~mask_of(sides, len(start)) & hole[start] & hole[end])
    leaning = -style.pull * length(area_normals) * smoothstep(style.hidden, 0, exposure)
    leaning -= np.bincount(free // 3, spans[free] * (P["eps"] + away[free // 3]), len(triangles))
    deepest = reach if len(free) else depth.max()
    leaning[(depth.max(1) >= deepest) & (depth.min(1) >= 0)] = -np.inf
    leaning[(depth.min(1) <= -reach) & (depth.max(1) < 0)] = np.inf
    outside = minimum_cut(here, beyond, costs, leaning)

    crossing = outside[here] & ~outside[beyond]
    cut = np.r_[sides[crossing], free[outside[free // 3]]]
    loop = longest_cycle(shell.vertices, start[cut], end[cut])
    if len(loop) < 6:
        return None
    blur = spans[sides[crossing]] @ (towards[beyond] * (1 - bend))[crossing] / spans[cut].sum() / (1 - style.edge_on)
    room = opening.room + length(area_normals) @ (~outside * 1.0 - within[triangles].mean(1))
    return Margin(nearest_ring(shell, loop, opening.width) if P["ring"] else loop, float(blur), float(room))


def _exposure(shell: Shell, opening: Opening, triangles: Ints, frame: Floats, eyeball: Floats) -> Floats:
    """Per triangle, measured anew: finer than the shell's, alike on both sides of the face, and with the eyeball in."""
    used, local = np.unique(triangles, return_inverse=True)
    local = local.reshape(-1, 3)
    extra, corners = np.unique(eyeball.reshape(-1, 3), axis=0, return_inverse=True)
    vertices = np.r_[shell.vertices[used], extra]
    exposure = exposure_towards(vertices, np.r_[local, corners.reshape(-1, 3) + len(used)], frame)
    return np.asarray(exposure[local].mean(1))


def _views_along(shell: Shell, opening: Opening, middles: Floats, seen: Floats, up: Floats) -> Floats:
    """Per triangle, the level direction that the nearest stretch of the lips faces. On a muzzle that turns far."""
    stations = shell.vertices[opening.rim[:: len(opening.rim) // 100 + 1]]
    weights = np.exp(-((length(middles[:, None] - stations) / opening.width / P["rad"]) ** 2))
    views = weights @ unit(weights.T @ seen)
    return unit(views - np.outer(views @ up, up))
