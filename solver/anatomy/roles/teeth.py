"""Which of the mouth's contents belong to the skull and which to the jaw. Lengths are in face sizes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ...geometry import mesh
from ...geometry.closest import signed_distances
from ...geometry.vectors import dot, length, mask_of, smoothstep, unit
from ...model.arrays import Bools, Floats, Ints
from ...model.colours import is_white
from ...model.names import Role
from ..closure import gapes
from ..frame import FORWARD, LEFT, UP
from ..head import Head
from .islands import Islands
from .tongue import tongue_weights

_SLICES = 6
_FAR = 100.0
# The planes that are tried as the bite: heights above the lips' line, and slopes.
_BITE_HEIGHTS, _BITE_SLOPES = np.linspace(-0.2, 0.2, 33), np.linspace(-0.45, 0.45, 13)
# A plane's cost is the fraction of the teeth that it cuts off, plus its height and slope, less a bonus for two rows.
_PER_HEIGHT, _PER_SLOPE, _FOR_TWO_ROWS = 1.0, 0.06, 0.4
_LONE_ROW = -0.02  # the preferred height of the bite. It is low, since a lone row is usually the upper one
_OVERBITE = 0.015  # a row may cross the bite by this much at no cost
_OVERLAPPING = 0.25  # a tooth overlaps a lip if this fraction of it is in front of that lip
# Teeth that are joined to the lining lie between these distances from the lips, and face out by at least this cosine.
_PAST_THE_LIPS, _BEFORE_THE_THROAT, _FACING_OUT = 0.07, 0.45, 0.6
_REARMOST = 0.3  # this rear fraction of the lining has no teeth, though the back of a shallow bag faces out too
_MOST_WHITE = 0.7  # if more of the lining's area than this is white, white does not mean teeth
_ROOT_HEIGHT = 0.02  # a tooth's root is the part of it that is this near to the skin, or under it
_ISLAND_SAMPLES = 120
_LEAST_EVIDENCE = 0.1  # evidence on this fraction of an island's vertices overrules the bite
# These recognise an island that holds both jaws.
_NARROWEST_JAWS = 0.3  # its least width, as a fraction of that of all the islands
_FRONT = 0.75  # its front begins this fraction of the way from its back
_DETOUR = 2.2  # the path along edges from its top to its bottom is at least this many times the straight line
# These divide such an island, or the lining, between the skull and the jaw.
_TALL_SLICE = 0.7  # a slice under this fraction of the tallest one's height may hold only one jaw, and is skipped
_FLOOR, _ROOF = 0.15, 0.85  # the jaw is seeded below the first fraction of a slice's height, the skull above the second
_SURELY_JAW, _SURELY_SKULL = 0.9, 0.05  # evidence beyond these weights also seeds the jaw or the skull
_SEAM = 0.38, 0.62  # the jaw's weight rises from 0 to 1 over these fractions of the way from roof to floor
_SMOOTHING_ROUNDS, _COARSE_EDGE = 2, 0.06  # a mesh with a longer median edge is not smoothed


@dataclass(frozen=True, eq=False)
class Mouthparts:
    """The contents of the mouth. The weights are (n,), for the head's vertices."""

    of_parts: Floats  # the same as `jaw`, but without the lining
    tongue: Floats
    roles: dict[Role, Ints]
    has_teeth: bool  # whether it has teeth that are separate from the skin
    _of_lining: Callable[[], Floats]

    @cached_property
    def jaw(self) -> Floats:
        """1 moves with the jaw, and 0 stays with the skull. It includes the lining, which is computed on demand."""
        return np.asarray(np.maximum(self.of_parts, self._of_lining()))


def sort_mouthparts(head: Head, in_mouth: Bools, given: Mapping[Role, Bools]) -> Mouthparts:
    """Give a role to each vertex in the (n,) mask `in_mouth`, keeping the roles that the artist has `given`."""
    found = {role: chosen.copy() for role, chosen in given.items()}
    count = len(head.points)
    lining, is_skin = (mask_of(head.skin.vertices[chosen], count) for chosen in (head.skin.lining, slice(None)))
    rows = found[Role.UPPER_TEETH] | found[Role.LOWER_TEETH]
    tongue = 1.0 * found[Role.TONGUE] if found[Role.TONGUE].any() else tongue_weights(head, (in_mouth | lining) & ~rows)
    unsorted = in_mouth & ~np.logical_or.reduce(list(given.values()))
    only_tongue = np.bincount(head.island, tongue < 1)[head.island] == 0
    found[Role.TONGUE] |= unsorted & only_tongue
    has_teeth = bool((in_mouth & ~found[Role.TONGUE]).any())

    hint = np.full(count, np.nan)
    hint[in_mouth | lining] = _plausible(head, np.flatnonzero(in_mouth | lining))
    hint[found[Role.UPPER_TEETH]], hint[found[Role.LOWER_TEETH] | (tongue > 0.5)] = 0, 1
    for side, chain in enumerate((head.skin.mouth.upper, head.skin.mouth.lower)):
        middle = head.skin.vertices[chain[len(chain) // 4 : -(len(chain) // 4) or None]]
        hint[head.edges[middle].indices] = side
    islands = Islands(head, np.flatnonzero(unsorted & ~only_tongue), _ISLAND_SAMPLES)
    is_row = np.ones(len(islands.sizes), bool)
    if len(is_row):
        low, high = islands.bounds(islands.samples)
        whole_width = (high.max(axis=0) - low.min(axis=0))[LEFT]
        for island in np.flatnonzero((high - low)[:, LEFT] > _NARROWEST_JAWS * whole_width):
            members = islands.members(island)
            is_row[island] = not _has_two_jaws(head.points[members], _graph(head, members), tongue[members])
        found[Role.MOUTH][islands.vertices_of(~is_row)] = True

    def jaw_weights(chosen: Bools) -> Floats:
        weights, members = np.zeros(count), np.flatnonzero(chosen)
        if len(members):
            upward = np.zeros(count)
            upward[head.skin.vertices] = head.skin.normals[:, UP]
            weights[members] = _jaw_weights(head.points[members], _graph(head, members), hint[members], upward[members])
        return weights

    jaw, of_lining = jaw_weights(found[Role.MOUTH] & ~lining), cache(lambda: jaw_weights(lining))
    if is_row.any():
        lower = _lower_rows(head, islands, is_row, hint)
        found[Role.LOWER_TEETH][islands.vertices_of(is_row & lower)] = True
        found[Role.UPPER_TEETH][islands.vertices_of(is_row & ~lower)] = True
    if not has_teeth:
        teeth = _joined_teeth(head, lining & (tongue == 0)) & ~rows
        found[Role.MOUTH] |= teeth
    if (joined := lining & found[Role.MOUTH]).any():
        jaw[joined] = np.where(given[Role.MOUTH][joined], of_lining()[joined], _by_rows(head, joined, of_lining()))
    jaw[found[Role.LOWER_TEETH] | found[Role.TONGUE]] = 1
    jaw[found[Role.UPPER_TEETH]] = tongue[found[Role.UPPER_TEETH]] = 0
    # A tongue that is joined to its gum is still reported as a tongue.
    shown = (tongue > 0.5) & ~is_skin
    roles: dict[Role, Ints] = {
        role: np.flatnonzero(chosen | shown if role is Role.TONGUE else chosen & ~shown)
        for role, chosen in found.items()
    }
    is_part = np.logical_or.reduce(list(found.values()))
    return Mouthparts(jaw, tongue, roles, has_teeth, lambda: of_lining() * ~is_part)


def _by_rows(head: Head, teeth: Bools, weights: Floats) -> Floats:
    """Return 0 (skull) or 1 (jaw) for each vertex of the `teeth` that are joined to the lining.

    A whole row takes the value of its front, since its ends lie near the hinge, where the (n,) `weights` are unsure. A
    patch with both values at its front is two rows, and keeps its own.
    """
    row, own = mesh.islands(head.edges[teeth][:, teeth]), weights[teeth].round()
    ahead = head.points[teeth, FORWARD]
    is_front = ahead >= (np.bincount(row, ahead) / np.bincount(row))[row]
    on_jaw, on_skull = (np.bincount(row, is_front * side)[row] > 0 for side in (own, 1 - own))
    return np.asarray(np.where(on_jaw != on_skull, on_jaw, own))


def _plausible(head: Head, vertices: Ints) -> Floats:
    """Return `Hints.on_jaw` for the vertices, or all NaN if it would put the jaw above the skull."""
    hint, heights = head.hints.on_jaw(vertices), head.points[vertices, UP]
    lower, upper = hint > 0.5, (hint < 0.5) if (hint < 0.5).any() else np.isnan(hint)
    return hint if lower.any() and upper.any() and heights[lower].mean() < heights[upper].mean() else hint * np.nan


def _graph(head: Head, members: Ints) -> sparse.csr_matrix:
    return mesh.edge_lengths(head.points[members], head.edges[members][:, members])


def _distance(graph: sparse.csr_matrix, seeds: Bools) -> Floats:
    """Return the distance along edges to the nearest seed, or `_FAR` where no seed is connected."""
    if not seeds.any():
        return np.full(len(seeds), _FAR)
    return np.asarray(np.minimum(csgraph.dijkstra(graph, indices=np.flatnonzero(seeds), min_only=True), _FAR))


def _normalised(values: Floats) -> Floats:
    """Rescale `values` to run from 0 to 1."""
    return np.asarray((values - values.min()) / (np.ptp(values) + 1e-12))


def _has_two_jaws(points: Floats, graph: sparse.csr_matrix, tongue: Floats) -> bool:
    """Return whether the shortest path from the top of an island's front to its bottom goes round the back."""
    front = np.flatnonzero((_normalised(points[:, FORWARD]) > _FRONT) & (tongue == 0))
    if not len(front):
        return False
    off_middle = np.abs(points[front, LEFT] - points[front, LEFT].mean())
    top, bottom = (front[(sign * points[front, UP] - off_middle).argmax()] for sign in (1, -1))
    way = _distance(graph, mask_of(np.array([top]), len(points)))[bottom]
    return bool(way > _DETOUR * length(points[top] - points[bottom]) and way > np.ptp(points[:, FORWARD]))


def _jaw_weights(points: Floats, graph: sparse.csr_matrix, hint: Floats, upward: Floats) -> Floats:
    """Return (k,) weights on the jaw, by growing the skull from the roof and the jaw from the floor along edges.

    `hint` is as from `Hints.on_jaw`. `upward` is the upward part of the lining's normals: what hangs from the
    roof faces down, so it never seeds the floor, however low it reaches.
    """
    height = np.full(len(points), 0.5)
    slices = np.minimum(_normalised(points[:, FORWARD]) * _SLICES, _SLICES - 1).astype(int)
    chosen = [slices == number for number in np.unique(slices)]
    spans = [np.ptp(points[members, UP]) for members in chosen]
    for members, span in zip(chosen, spans, strict=True):
        if span >= _TALL_SLICE * max(spans):
            height[members] = _normalised(points[members, UP])
    on_floor = ((height < _FLOOR) & (upward >= 0)) | (hint > _SURELY_JAW)
    on_roof = ((height > _ROOF) | (hint < _SURELY_SKULL)) & ~on_floor
    roof, floor = _distance(graph, on_roof), _distance(graph, on_floor)
    mean = mesh.row_normalised(graph.sign() + sparse.identity(len(points)))
    # Distances along edges are jagged, so the seam is smoothed. On a coarse mesh that would blur it too widely.
    rounds = _SMOOTHING_ROUNDS if np.median(graph.data if graph.nnz else 1) < _COARSE_EDGE else 0
    weights: Floats = roof / (roof + floor + 1e-12)
    for step in range(2 * rounds + 1):
        weights = smoothstep(*_SEAM, weights) if step == rounds else mean @ weights
    return np.asarray(weights.round(6))


def _lower_rows(head: Head, islands: Islands, is_row: Bools, hint: Floats) -> Bools:
    """Return which islands belong to the lower jaw, going by the evidence, the lip that they overlap, or the bite."""
    lower = _below_bite(head, islands, is_row)
    over_upper, over_lower = _overlapping_lips(head, islands)
    lower = (lower | over_upper) & ~over_lower
    for_jaw, for_skull = (np.bincount(islands.number, side[islands.vertices]) for side in (hint > 0.5, hint < 0.5))
    return np.where(for_jaw + for_skull > _LEAST_EVIDENCE * islands.sizes, for_jaw > for_skull, lower)


def _overlapping_lips(head: Head, islands: Islands) -> tuple[Bools, Bools]:
    """Return which islands rise in front of the upper lip, as a tusk does, and which hang in front of the lower."""
    skin, points, (_, nearest) = head.skin, islands.samples, islands.nearest_skin
    is_out = (dot(points - skin.points[nearest], skin.normals[nearest]) > 0) & (skin.depth[nearest] > 0)
    # A tooth points from the part of it that is hidden to the part that is out.
    rise = islands.mean(is_out * (points[:, UP] - islands.mean(points[:, UP])[islands.owners]))
    past_lip = points[:, UP] - skin.points[skin.nearest_rim[nearest], UP]
    over_upper, over_lower = (islands.mean(is_out & (way * past_lip > _OVERBITE)) > _OVERLAPPING for way in (1, -1))
    return over_upper & (rise > 0), over_lower & (rise < 0)


def _below_bite(head: Head, islands: Islands, is_row: Bools) -> Bools:
    """Return which islands are below the bite: the plane near the lips that parts them and cuts through the least."""
    if gapes(head.skin.mouth):
        return _rooted_below(head, islands)
    reach = islands.samples - head.skin.mouth.centre
    front = reach[is_row[islands.owners], FORWARD].max()
    heights, slopes = (grid.ravel() for grid in np.meshgrid(_BITE_HEIGHTS, _BITE_SLOPES))
    level = reach[:, UP, None] - _BITE_SLOPES * (reach[:, FORWARD, None] - front)
    # Samples are weighted by area, since a fang or a cusp may have most of a row's vertices.
    areas = islands.vertex_areas[islands.sampled] + 1e-12
    areas /= np.bincount(islands.owners, areas)[islands.owners]
    shape = len(is_row), len(_BITE_SLOPES), len(_BITE_HEIGHTS) + 1

    def fraction_under(raised: float) -> Floats:
        """Return the (islands, planes) fraction of each island that is under each plane, once that is `raised`."""
        step = np.searchsorted(_BITE_HEIGHTS + raised, level)
        cells = np.ravel_multi_index((islands.owners[:, None], np.arange(shape[1]), step), shape)
        totals = np.bincount(cells.ravel(), np.repeat(areas, shape[1]), np.prod(shape))
        return np.asarray(totals.reshape(shape).cumsum(axis=2)[..., :-1].reshape(shape[0], -1))

    over, under = 1 - fraction_under(_OVERBITE), fraction_under(-_OVERBITE)
    mean_level = islands.mean(areas[:, None] * level) / islands.mean(areas[:, None])
    below = np.repeat(mean_level, len(_BITE_HEIGHTS), 1) < heights
    weights = is_row * np.sqrt(islands.areas)
    weights /= weights.sum()
    lower = weights @ below
    cost = weights @ np.minimum(over, under) - _FOR_TWO_ROWS * np.minimum(lower, 1 - lower)
    cost += _PER_HEIGHT * np.abs(heights - _LONE_ROW) + _PER_SLOPE * np.abs(slopes)
    return np.asarray(below[:, cost.argmin()])


def _rooted_below(head: Head, islands: Islands) -> Bools:
    """Return which islands grow from the lower of two open jaws. These have no bite, and a tusk may span the gap."""
    skin = head.skin
    clear = signed_distances(skin.points, skin.normals, skin.triangles, islands.samples).clip(0)
    is_root = clear < islands.bounds(clear)[0][islands.owners] + _ROOT_HEIGHT
    # The plane between the jaws runs from the corners, at the origin, to midway between the lips.
    slope = skin.mouth.centre[UP] / max(skin.mouth.centre[FORWARD], skin.mouth.width / 2)
    return np.asarray(islands.mean(is_root * (islands.samples[:, UP] - slope * islands.samples[:, FORWARD])) < 0)


def _joined_teeth(head: Head, lining: Bools) -> Bools:
    """Return which of the lining's vertices are teeth: those that are white, or face the lips and cheeks."""
    skin = head.skin
    depth = np.zeros(len(lining))
    depth[skin.vertices] = skin.depth
    among = np.flatnonzero(mesh.within(lining & (depth > _PAST_THE_LIPS), head.triangles))
    if not len(among):
        return np.zeros(len(lining), bool)
    triangles = head.triangles[among]
    middles, normals = mesh.middles(head.points, triangles), head.area_normals(triangles)
    # Outward is away from the mouth's axis, which ends half of the mouth's width behind the lips.
    axis = np.minimum(middles[:, FORWARD], skin.mouth.centre[FORWARD] - skin.mouth.width / 2)
    outward = unit(np.c_[middles[:, LEFT] - skin.mouth.centre[LEFT], 0 * axis, middles[:, FORWARD] - axis])
    is_tooth = (dot(unit(normals), outward) > _FACING_OUT) & (depth[triangles].min(axis=1) < _BEFORE_THE_THROAT)
    is_tooth &= middles[:, FORWARD] > np.quantile(middles[:, FORWARD], _REARMOST)
    white = is_white(head.hints.colours(among))
    white &= white @ length(normals) < _MOST_WHITE * length(normals).sum()
    return mask_of(triangles[is_tooth | white], len(lining))
