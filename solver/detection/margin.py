"""Finds the loop of edges where the skin turns into an opening, as a minimum cut between triangles.

Each triangle near the opening is labelled outside or inside. Cutting an edge costs its length times a factor, which is
least on the silhouette: where the outer triangle faces the viewer and the inner one does not. Hidden triangles are
biased towards the inside. Lengths and areas are in widths of the opening.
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

_REACH = 0.35  # The loop lies within this distance of the pocket's rim, along the skin.
_FEWEST_VERTICES = 4
_RIDGE_DISCOUNT = 0.3  # A convex right angle is this fraction cheaper to cut along.
_IN_VIEW, _IN_THE_OPEN = (0.1, 0.25), (0.4, 0.6)  # Skin comes to count as each over these ranges of exposure.
_MOST_DISH_ROOM = 1.5  # A pocket with less room is a dish, whose floor is in view although it is inside.
_SEARCH_SLACK = 0.2  # A found point may be this fraction farther than the nearest.
# With more triangles than the first, only their middles are searched. With more than the second, what is measured at
# a triangle's middle is also taken for its edges.
_DENSE, _VERY_DENSE = 3000, 40_000

_OFF_EYEBALL_COST = 4.0  # An edge's factor grows by this per unit of distance from the eyeball's outline, as seen.
_WIDEST_IRIS = 0.8  # A narrower piece is only an iris, whose outline says nothing about the lids.
_EYE_VIEW = 0.8  # The picture of an eye reaches this far to each side.

_MIDDLE, _TOUCHING = 0.15, 0.05  # Lips are shut if, within the first distance of their middle, they come this close.
_BURIED_DEPTH = 0.01  # An edge is buried if skin lies this far before it.
_FACING_UP = 0.5  # Skin faces up or down if the cosine of its normal to the vertical is above this.
# Lips are viewed from at most this many places along them, each along the mean normal within this radius.
_MOST_STATIONS, _VIEW_RADIUS = 100, 0.3


@dataclass(frozen=True)
class MarginStyle:
    """The weights that decide how far into an opening its loop lies.

    edge_on:   a triangle has turned in if the cosine of its normal to the viewer is below this.
    hidden:    a triangle with less exposure is biased to the inside, by `pull` per unit of area.
    push:      the bias of skin in view to the outside, so that a hooded lid's crease is not taken for its edge.
    stiffness: the least cost of a unit of length, which keeps the loop short where the silhouette leaves a choice.
    wraps:     whether the opening may run round a muzzle, so that no one viewer sees all of it.
    corner:    how much a wider edge loop is preferred, since the cut skips an open eye's tear duct.
    contact:   the extra cost per unit of distance from where shut lips meet, which keeps the loop out of a cleft.
    buried:    the extra cost where an upper lip is sunk into the lower one.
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
    """The `loop` of the shell's vertices, in order round an opening.

    blur: 0 if the skin turns in all the way round, 1 if the loop lies on flat skin.
    room: as an `Aperture`'s, for what the loop encloses.
    """

    loop: Ints
    blur: float
    room: float


def trace_margin(shell: Shell, opening: Aperture, frame: Floats, style: MarginStyle, eyeball: Floats) -> Margin | None:
    """Return the opening's loop, or None if the cut leaves none.

    The rows of `frame` are sideways, up and towards the viewer. `eyeball` is (k, 3, 3) triangles that hide skin too.
    """
    band = _Band(shell, opening, frame)
    exposure = _exposure(shell.vertices, band.triangles, frame, eyeball)
    views = _views_along(band, band.area_normals * exposure[:, None]) if style.wraps else frame[2]
    facing = dot(band.normals, views) - style.edge_on
    if style.wraps:  # A chin that recedes, or the underside of a snout, is outside although it faces no viewer.
        in_the_open = smoothstep(*_IN_THE_OPEN, shell.exposure[band.chosen])
        facing, exposure = facing + in_the_open * (style.edge_on - facing).clip(0), np.maximum(exposure, in_the_open)
    towards, away = np.maximum(facing, 0), np.maximum(-facing, 0)

    # The links between triangles, and what it costs to cut each with `here` outside and `beyond` inside.
    one, other = mesh.hinges(band.triangles, across_pinches=True)
    sides = np.r_[one, other]
    here, beyond = sides // 3, np.r_[other, one] // 3
    is_convex = dot(band.middles[beyond] - band.middles[here], band.normals[here]) < 0
    ridge = is_convex * smoothstep(1, 0, dot(band.normals[here], band.normals[beyond]))
    spans, least = band.spans, style.stiffness + _extra_costs(band, style, eyeball)
    costs = spans[sides] * (least[sides] + towards[beyond] + away[here]) * (1 - _RIDGE_DISCOUNT * ridge)

    # Each triangle's bias to the outside. A triangle that stays outside pays for its edges on the border of a hole.
    in_hole = shell.border & band.in_pocket
    border = np.flatnonzero(~mask_of(sides, len(spans)) & in_hole[band.start] & in_hole[band.end])
    bias = -style.pull * band.areas * smoothstep(style.hidden, 0, exposure)
    if opening.room > _MOST_DISH_ROOM:
        bias += style.push * band.areas * towards * smoothstep(*_IN_VIEW, exposure)
    bias -= np.bincount(border // 3, spans[border] * (least[border] + away[border // 3]), len(bias))
    shallowest, deepest = band.depth.min(axis=1), band.depth.max(axis=1)
    bias[(deepest >= (band.reach if len(border) else deepest.max())) & (shallowest >= 0)] = -np.inf
    bias[(shallowest <= -band.reach) & (deepest < 0)] = np.inf

    outside = minimum_cut(here, beyond, costs, bias)
    crossing = outside[here] & ~outside[beyond]
    cut = np.r_[sides[crossing], border[outside[border // 3]]]
    if len(loop := longest_cycle(shell.vertices, band.start[cut], band.end[cut])) < _FEWEST_VERTICES:
        return None
    blur = (spans[sides] * towards[beyond] * (1 - ridge))[crossing].sum() / spans[cut].sum() / (1 - style.edge_on)
    was_inside = mask_of(opening.triangles, len(shell.triangles))[band.chosen]
    room = opening.room + band.areas[~outside].sum() - band.areas @ was_inside
    return Margin(loop if shell.is_reduced else nearest_ring(shell, loop, style.corner), float(blur), float(room))


class _Band:
    """The m triangles of the shell that are `chosen` for lying within `reach` of a pocket's rim.

    depth:      (m, 3) each corner's distance from that rim in the mesh's units, which is negative outside the pocket.
    start, end: (3m,) the ends of the half-edges. `spans` are their lengths, and `halfway` their middles.
    """

    def __init__(self, shell: Shell, opening: Aperture, frame: Floats) -> None:
        self.vertices, self.opening, self.frame, self.reach = shell.vertices, opening, frame, _REACH * opening.width
        distance = csgraph.dijkstra(shell.spans, indices=opening.rim, min_only=True, limit=self.reach)
        # One more ring is taken, since on a coarse mesh a single edge may be longer than the reach.
        reached = mask_of(shell.triangles[mesh.touching(np.isfinite(distance), shell.triangles)], len(distance))
        self.chosen, self.in_pocket = mesh.touching(reached, shell.triangles), mask_of(opening.inside, len(distance))
        self.triangles = shell.triangles[self.chosen]
        self.depth = (np.where(self.in_pocket, 1, -1) * np.minimum(distance, self.reach))[self.triangles]
        self.area_normals = shell.area_normals[self.chosen] / opening.width**2
        self.normals, self.areas = unit(self.area_normals), length(self.area_normals)
        self.middles = mesh.middles(shell.vertices, self.triangles)
        self.start, self.end = mesh.half_edges(self.triangles)
        first, second = shell.vertices[self.start], shell.vertices[self.end]
        self.spans, self.halfway = length(first - second) / opening.width, (first + second) / 2


def _extra_costs(band: _Band, style: MarginStyle, eyeball: Floats) -> Floats:
    """Return each half-edge's cost per unit of length for lying off the eyeball, off the lips' contact, or buried."""
    opening, (side, up, view), corners = band.opening, band.frame, band.vertices[band.triangles]
    costs = _OFF_EYEBALL_COST * _off_eyeball(band.halfway, corners, eyeball, opening, band.frame)
    probes, repeats = (band.middles, 3) if len(corners) > _VERY_DENSE else (band.halfway, 1)
    if style.contact:
        apart = np.repeat(_off_contact(probes, corners, band.normals @ up), repeats) / opening.width
        in_middle = np.abs((band.halfway - opening.centre) @ side) < _MIDDLE * opening.width
        costs += style.contact * apart * (apart[in_middle].min(initial=1) < _TOUCHING)
    if style.buried:
        # A chin that recedes faces down as an upper lip does, but it falls away from its edge.
        falls_away = (np.repeat(band.middles, 3, 0) - band.halfway) @ up < -_BURIED_DEPTH * opening.width
        of_upper_lip = np.repeat(band.normals @ up < 0, 3) & ~falls_away
        if (is_hidden := of_upper_lip.reshape(-1, repeats).any(axis=1)).any():
            before = probes[is_hidden] + _BURIED_DEPTH * opening.width * view
            is_hidden[is_hidden] = hidden_from(before, band.vertices, band.triangles, view)
        costs += style.buried * of_upper_lip * np.repeat(is_hidden, repeats)
    return costs


def _off_eyeball(points: Floats, skin: Floats, eyeball: Floats, opening: Aperture, frame: Floats) -> Floats:
    """Return each point's distance, as seen, from the part of the eyeball that the (k, 3, 3) skin leaves in view."""
    if not len(eyeball) or np.ptp(eyeball @ frame[0]) < _WIDEST_IRIS * opening.width:
        return np.zeros(len(points))
    camera = Camera(opening.centre, frame, _EYE_VIEW * opening.width, PIXELS)
    if not (seen := eye_in_view(camera, eyeball, skin)).any():
        return np.zeros(len(points))
    apart = ndimage.map_coordinates(
        ndimage.distance_transform_edt(~seen), camera.project(points).T[:2], order=1, mode="nearest"
    )
    return np.asarray(np.maximum(apart - 1, 0) * camera.pixel / opening.width)


def _off_contact(points: Floats, skin: Floats, upward: Floats) -> Floats:
    """Return each point's distance from skin that faces up, or from skin that faces down, whichever is farther."""
    spots = np.concatenate([skin, (skin + np.roll(skin, 1, 1)) / 2, skin.mean(1, keepdims=True)], axis=1)
    if len(skin) > _DENSE:
        spots = spots[:, -1:]
    sides = [spots[way * upward > _FACING_UP].reshape(-1, 3) for way in (1, -1)]
    apart = [cKDTree(side).query(points, eps=_SEARCH_SLACK)[0] for side in sides if len(side)]
    return np.asarray(np.max([np.zeros(len(points)), *apart], axis=0))


def _exposure(vertices: Floats, triangles: Ints, frame: Floats, eyeball: Floats) -> Floats:
    """Return each triangle's exposure. Unlike the shell's, it is symmetric, and the eyeball blocks the view."""
    used, own = np.unique(triangles.ravel(), return_inverse=True)
    eyeball = eyeball[(eyeball @ frame[2]).max(1) >= np.mean(eyeball @ frame[2])] if len(eyeball) else eyeball
    extra, theirs = np.unique(eyeball.reshape(-1, 3) @ (1, np.pi, np.e), return_index=True, return_inverse=True)[1:]
    corners = np.r_[own, theirs.ravel() + len(used)].reshape(-1, 3)
    return exposure_towards(np.r_[vertices[used], eyeball.reshape(-1, 3)[extra]], corners, frame, len(triangles))


def _views_along(band: _Band, seen: Floats) -> Floats:
    """Return, per triangle, the level direction that the nearest stretch of the lips faces.

    `seen` are the (m, 3) normals, each as long as its triangle's visible area.
    """
    opening, up = band.opening, band.frame[1]
    stations = band.vertices[scattered(opening.rim, band.vertices, _MOST_STATIONS)]
    weights = np.exp(-cdist(band.middles, stations, "sqeuclidean") / (_VIEW_RADIUS * opening.width) ** 2)
    views = weights @ unit(weights.T @ seen)
    return unit(views - np.outer(views @ up, up))
