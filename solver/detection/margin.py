"""The loop of edges where the skin turns into an opening, found as a minimum cut between triangles.

Cutting an edge costs its length, times a factor that is least on the opening's outline: where the
outer triangle faces the viewer and the inner one does not. Hidden triangles lean to the inside.
Lengths and areas are in widths of the opening.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..geometry import mesh
from ..geometry.camera import Camera
from ..geometry.vectors import dot, length, mask_of, scattered, smoothstep, unit
from ..model.arrays import Floats, Ints
from .cut import longest_cycle, minimum_cut
from .exposure import exposure_towards, hidden_from
from .openings import Aperture
from .rings import nearest_ring
from .shell import Shell
from .trial import PIXELS, eye_in_view

_RIDGE_DISCOUNT = 0.3
_REACH = 0.35  # how far along the skin the loop may lie from the opening's rim
_FEWEST_VERTICES = 4
_HUGGING = 4.0  # the further factor per distance from the eyeball's outline, as a viewer sees it
_FILLS = 0.8  # the width from which an eyeball is more than an iris
_MIDDLE, _TOUCHING = 0.15, 0.05  # where lips are tried, and how close they come if they are shut
_CLEAR = 0.01  # skin must lie this far before an edge to bury it
_DENSE = 3000  # triangles, from which their middles are close enough together
_LEVEL = 0.5  # the cosine to the vertical from which skin faces up or down
_VIEW_RADIUS = 0.3
_IN_VIEW, _IN_THE_OPEN = (0.1, 0.25), (0.4, 0.6)  # exposure
_MORE_THAN_A_DISH = 1.5  # room
_EYE_VIEW = 0.8  # how far the picture of an eye reaches to each side
_SEARCH_SLACK = 0.2  # the share by which a found point may be farther than the nearest
_VERY_DENSE = 40_000  # With more triangles, what is measured at their middles also holds for their edges.
_MOST_STATIONS = 100  # along the lips


@dataclass(frozen=True)
class MarginStyle:
    """Where on its way in the skin is cut.

    edge_on:   the cosine to the viewer below which a triangle has turned in.
    hidden:    the exposure below which it leans to the inside, and `pull` how hard, per area.
    stiffness: the least factor, which keeps the loop short where the outline leaves a choice.
    wraps:     whether the opening may run round a muzzle, so that no one viewer sees it all.
    corner:    how much a wider edge loop is preferred, since the cut skips an open eye's tear duct.
    push:      how hard skin in view leans to the outside, so that a hooded lid's crease is not taken for its edge.
    contact:   the further factor per distance from where shut lips meet, which keeps the loop out of a cleft.
    buried:    the further factor where an upper lip is sunk into the lower. The lower one may lie hidden behind it.
    """

    edge_on: float
    hidden: float
    pull: float
    stiffness: float = 0.1
    wraps: bool = False
    corner: float = 0.0
    push: float = 0.0
    contact: float = 0.0
    buried: float = 0.0


# Lids are marked as soon as they turn in, and lips and shut lids as far in as they meet.
# Creases run on from the corners of shut lids, and only a stiff loop stays out of them.
LID_STYLE = MarginStyle(edge_on=0.35, hidden=0.4, pull=12, stiffness=0.35, corner=0.25, push=8)
SHUT_LID_STYLE = MarginStyle(edge_on=0.15, hidden=0.1, pull=10, stiffness=1.0)
LIP_STYLE = MarginStyle(edge_on=0.15, hidden=0.1, pull=30, wraps=True, contact=6, buried=1.5)


@dataclass(frozen=True, eq=False)
class Margin:
    """The shell's vertices in order round an opening.

    blur: 0 if the skin turns in all the way round, 1 if the loop lies on flat skin.
    room: as an `Aperture`'s, for what the loop encloses.
    """

    loop: Ints
    blur: float
    room: float


def trace_margin(shell: Shell, opening: Aperture, frame: Floats, style: MarginStyle, eyeball: Floats) -> Margin | None:
    """`frame` is sideways, up and towards the viewer. `eyeball` holds the (k, 3, 3) corners of what else hides skin."""
    reach = _REACH * opening.width
    distance = csgraph.dijkstra(shell.spans, indices=opening.rim, min_only=True, limit=reach)
    within = mask_of(opening.inside, len(distance))
    # One ring more, since on a coarse mesh a single edge may outreach the search.
    reached = mask_of(shell.triangles[mesh.touching(np.isfinite(distance), shell.triangles)], len(distance))
    near = mesh.touching(reached, shell.triangles)
    triangles, area_normals = shell.triangles[near], shell.area_normals[near] / opening.width**2
    middles, normals, areas = mesh.middles(shell.vertices, triangles), unit(area_normals), length(area_normals)
    exposure = _exposure(shell.vertices, triangles, frame, eyeball)
    views = frame[2]
    if style.wraps:
        views = _views_along(shell, opening, middles, area_normals * exposure[:, None], frame[1])
    facing = dot(normals, views) - style.edge_on
    if style.wraps:  # a chin that recedes, or the underside of a snout, is outside though it faces no viewer ahead
        in_the_open = smoothstep(*_IN_THE_OPEN, shell.exposure[near])
        facing, exposure = facing + in_the_open * (style.edge_on - facing).clip(0), np.maximum(exposure, in_the_open)
    towards, away = np.maximum(facing, 0), np.maximum(-facing, 0)

    start, end = mesh.half_edges(triangles)
    spans = length(shell.vertices[start] - shell.vertices[end]) / opening.width
    one, other = mesh.hinges(triangles)
    sides = np.r_[one, other]
    here, beyond = sides // 3, np.r_[other, one] // 3
    convex = dot(middles[beyond] - middles[here], normals[here]) < 0
    ridge = convex * smoothstep(1, 0, dot(normals[here], normals[beyond]))
    halfway = (shell.vertices[start] + shell.vertices[end]) / 2
    astray = _HUGGING * _off_eyeball(halfway, shell.vertices[triangles], eyeball, opening, frame)
    probes, repeats = (middles, 3) if len(triangles) > _VERY_DENSE else (halfway, 1)
    if style.contact:
        apart = np.repeat(_off_contact(probes, shell.vertices[triangles], normals @ frame[1]), repeats) / opening.width
        in_middle = np.abs((halfway - opening.centre) @ frame[0]) < _MIDDLE * opening.width
        astray += style.contact * apart * (apart[in_middle].min(initial=1) < _TOUCHING)
    if style.buried:
        before = probes + _CLEAR * opening.width * frame[2]
        # A chin that recedes faces down too, but it falls away from its lip.
        falls_away = (np.repeat(middles, 3, 0) - halfway) @ frame[1] < -_CLEAR * opening.width
        of_upper_lip = np.repeat(normals @ frame[1] < 0, 3) & ~falls_away
        is_hidden = of_upper_lip.reshape(-1, repeats).any(axis=1)
        if is_hidden.any():
            is_hidden[is_hidden] = hidden_from(before[is_hidden], shell.vertices, triangles, frame[2])
        astray += style.buried * of_upper_lip * np.repeat(is_hidden, repeats)
    least = style.stiffness + astray
    costs = spans[sides] * (least[sides] + towards[beyond] + away[here]) * (1 - _RIDGE_DISCOUNT * ridge)

    # A hole's own edges can be the margin too.
    hole = shell.border & within
    free = np.flatnonzero(~mask_of(sides, len(start)) & hole[start] & hole[end])
    leaning = -style.pull * areas * smoothstep(style.hidden, 0, exposure)
    if opening.room > _MORE_THAN_A_DISH:  # whose floor is in full view too
        leaning += style.push * areas * towards * smoothstep(*_IN_VIEW, exposure)
    leaning -= np.bincount(free // 3, spans[free] * (least[free] + away[free // 3]), len(triangles))
    depth = (np.where(within, 1, -1) * np.minimum(distance, reach))[triangles]
    leaning[(depth.max(1) >= (reach if len(free) else depth.max())) & (depth.min(1) >= 0)] = -np.inf
    leaning[(depth.min(1) <= -reach) & (depth.max(1) < 0)] = np.inf
    outside = minimum_cut(here, beyond, costs, leaning)

    crossing = outside[here] & ~outside[beyond]
    cut = np.r_[sides[crossing], free[outside[free // 3]]]
    loop = longest_cycle(shell.vertices, start[cut], end[cut])
    if len(loop) < _FEWEST_VERTICES:
        return None
    blur = (spans[sides] * towards[beyond] * (1 - ridge))[crossing].sum() / spans[cut].sum() / (1 - style.edge_on)
    room = opening.room + areas[~outside].sum() - areas @ mask_of(opening.triangles, len(shell.triangles))[near]
    return Margin(loop if shell.is_reduced else nearest_ring(shell, loop, style.corner), float(blur), float(room))


def _off_eyeball(points: Floats, skin: Floats, eyeball: Floats, opening: Aperture, frame: Floats) -> Floats:
    """How far the viewer sees each point from the part of the eyeball that the (k, 3, 3) skin leaves in view."""
    if not len(eyeball) or np.ptp(eyeball @ frame[0]) < _FILLS * opening.width:
        return np.zeros(len(points))
    camera = Camera(opening.centre, frame, _EYE_VIEW * opening.width, PIXELS)
    if not (seen := eye_in_view(camera, eyeball, skin)).any():
        return np.zeros(len(points))
    apart = ndimage.map_coordinates(
        ndimage.distance_transform_edt(~seen), camera.project(points).T[:2], order=1, mode="nearest"
    )
    return np.asarray(np.maximum(apart - 1, 0) * camera.pixel / opening.width)


def _off_contact(points: Floats, skin: Floats, upward: Floats) -> Floats:
    """How far each point is from skin that faces up, or from skin that faces down, whichever is farther."""
    spots = np.concatenate([skin, (skin + np.roll(skin, 1, 1)) / 2, skin.mean(1, keepdims=True)], axis=1)
    if len(skin) > _DENSE:
        spots = spots[:, -1:]
    sides = [spots[way * upward > _LEVEL].reshape(-1, 3) for way in (1, -1)]
    apart = [cKDTree(side).query(points, eps=_SEARCH_SLACK)[0] for side in sides if len(side)]
    return np.asarray(np.max([np.zeros(len(points)), *apart], axis=0))


def _exposure(vertices: Floats, triangles: Ints, frame: Floats, eyeball: Floats) -> Floats:
    """Per triangle, measured anew: finer than the shell's, alike on both sides of the face, and with the eyeball in."""
    used, own = np.unique(triangles.ravel(), return_inverse=True)
    eyeball = eyeball[(eyeball @ frame[2]).max(1) >= np.mean(eyeball @ frame[2])] if len(eyeball) else eyeball
    extra, theirs = np.unique(eyeball.reshape(-1, 3) @ (1, np.pi, np.e), return_index=True, return_inverse=True)[1:]
    corners = np.r_[own, theirs.ravel() + len(used)].reshape(-1, 3)
    return exposure_towards(np.r_[vertices[used], eyeball.reshape(-1, 3)[extra]], corners, frame, len(triangles))


def _views_along(shell: Shell, opening: Aperture, middles: Floats, seen: Floats, up: Floats) -> Floats:
    """Per triangle, the level direction that the nearest stretch of the lips faces."""
    stations = shell.vertices[scattered(opening.rim, shell.vertices, _MOST_STATIONS)]
    weights = np.exp(-cdist(middles, stations, "sqeuclidean") / (_VIEW_RADIUS * opening.width) ** 2)
    views = weights @ unit(weights.T @ seen)
    return unit(views - np.outer(views @ up, up))
