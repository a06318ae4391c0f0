"""Which of the mouth's contents belong to the skull and which to the jaw. Lengths are in face sizes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import dot, length, mask_of, smoothstep, unit
from ..model.arrays import Bools, Floats, Ints
from ..model.colours import is_white
from ..model.names import Role
from .frame import FORWARD, LEFT, UP
from .head import Head
from .islands import Islands
from .tongue import tongue_weights

_SLICES = 6
_FAR = 100.0
# The planes that are tried as the bite: heights above the lips' line, and slopes.
_BITE_HEIGHTS, _BITE_SLOPES = np.linspace(-0.2, 0.2, 33), np.linspace(-0.45, 0.45, 13)
# Against the share of the teeth that a plane cuts off from their own islands.
_PER_HEIGHT, _PER_SLOPE, _FOR_TWO_ROWS = 1.0, 0.06, 0.4
_LONE_ROW = -0.02  # the height of the likeliest bite, since a lone row is mostly the upper one
_OVERBITE = 0.015  # how far a row may cross the bite for free
# Teeth that are joined to the lining lie this far in from the lips, along the skin, and face out at this cosine.
_PAST_THE_LIPS, _BEFORE_THE_THROAT, _FACING_OUT = 0.07, 0.45, 0.6
_REARMOST = 0.3  # the share of the lining that is too far back for teeth: the back of a shallow bag faces out too
_MOST_WHITE = 0.7  # the share of the lining's area up to which white means teeth
_ISLAND_SAMPLES = 120
_LEAST_EVIDENCE = 0.1  # the share of an island's vertices from which evidence overrules the bite
# An island that holds both jaws.
_NARROWEST_JAWS = 0.3  # per the width of all the islands
_FRONT = 0.75  # of the way from its back to its front
_DETOUR = 2.2  # the way along edges from its top to its bottom, per the straight one
# Growing the skull and the jaw.
_TALL_SLICE = 0.7  # per the tallest. A low slice may hold only one of the jaws
_FLOOR, _ROOF = 0.15, 0.85  # shares of a slice's height
_SURELY_JAW, _SURELY_SKULL = 0.9, 0.05  # weights on the jaw, by the evidence
_SEAM = 0.38, 0.62  # shares of the way from roof to floor, between which the jaw takes over
_SMOOTHING_ROUNDS, _COARSE_EDGE = 2, 0.06  # no rounds from this median length of an edge


@dataclass(frozen=True, eq=False)
class Mouthparts:
    """Weights per vertex of the head."""

    of_parts: Floats  # as `jaw`, on all but the skin
    tongue: Floats
    roles: dict[Role, Ints]
    has_teeth: bool  # apart from the skin
    _of_lining: Callable[[], Floats]

    @cached_property
    def jaw(self) -> Floats:
        """1 rides the jaw, and 0 stays with the skull. It covers the lining too, which few transfers need."""
        return np.asarray(np.maximum(self.of_parts, self._of_lining()))


def sort_mouthparts(head: Head, in_mouth: Bools, given: Mapping[Role, Bools]) -> Mouthparts:
    """Sort the vertices `in_mouth`, keeping the roles that the artist has `given`."""
    found = {role: chosen.copy() for role, chosen in given.items()}
    count = len(head.points)
    lining, is_skin = (mask_of(head.skin.vertices[chosen], count) for chosen in (head.skin.lining, slice(None)))
    rows = found[Role.UPPER_TEETH] | found[Role.LOWER_TEETH]
    tongue = 1.0 * found[Role.TONGUE] if found[Role.TONGUE].any() else tongue_weights(head, (in_mouth | lining) & ~rows)
    unsorted = in_mouth & ~np.logical_or.reduce(list(given.values()))
    only_tongue = np.bincount(head.island, tongue < 1)[head.island] == 0
    found[Role.TONGUE] |= unsorted & only_tongue
    has_teeth = bool((in_mouth & ~found[Role.TONGUE]).any())

    said = np.full(count, np.nan)
    said[in_mouth | lining] = _plausible(head, np.flatnonzero(in_mouth | lining))
    said[found[Role.UPPER_TEETH]], said[found[Role.LOWER_TEETH] | (tongue > 0.5)] = 0, 1
    for side, chain in enumerate((head.skin.mouth.upper, head.skin.mouth.lower)):
        middle = head.skin.vertices[chain[len(chain) // 4 : -(len(chain) // 4) or None]]
        said[head.edges[middle].indices] = side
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
            rising = np.zeros(count)
            rising[head.skin.vertices] = head.skin.normals[:, UP]
            weights[members] = _jaw_weights(head.points[members], _graph(head, members), said[members], rising[members])
        return weights

    jaw, of_lining = jaw_weights(found[Role.MOUTH] & ~lining), cache(lambda: jaw_weights(lining))
    if is_row.any():
        lower = _lower_rows(head, islands, is_row, said)
        found[Role.LOWER_TEETH][islands.vertices_of(is_row & lower)] = True
        found[Role.UPPER_TEETH][islands.vertices_of(is_row & ~lower)] = True
    if not has_teeth:
        teeth = _joined_teeth(head, lining & (tongue == 0)) & ~rows
        found[Role.MOUTH] |= teeth
    if (joined := lining & found[Role.MOUTH]).any():
        jaw[joined] = np.where(given[Role.MOUTH][joined], of_lining()[joined], _by_rows(head, joined, of_lining()))
    jaw[found[Role.LOWER_TEETH] | found[Role.TONGUE]] = 1
    jaw[found[Role.UPPER_TEETH]] = tongue[found[Role.UPPER_TEETH]] = 0
    # A tongue that is one with its gum is shown as what it is.
    shown = (tongue > 0.5) & ~is_skin
    roles = {
        role: np.flatnonzero(chosen | shown if role is Role.TONGUE else chosen & ~shown)
        for role, chosen in found.items()
    }
    is_part = np.logical_or.reduce(list(found.values()))
    return Mouthparts(jaw, tongue, roles, has_teeth, lambda: of_lining() * ~is_part)


def _by_rows(head: Head, teeth: Bools, weights: Floats) -> Floats:
    """0 or 1 for each vertex of joined `teeth`. A row goes whole with its front, though its ends lie by the hinge.

    A patch whose front has both jaws is two rows, and is left as it is.
    """
    row, own = mesh.islands(head.edges[teeth][:, teeth]), weights[teeth].round()
    ahead = head.points[teeth, FORWARD]
    is_front = ahead >= (np.bincount(row, ahead) / np.bincount(row))[row]
    on_jaw, on_skull = (np.bincount(row, is_front * side)[row] > 0 for side in (own, 1 - own))
    return np.asarray(np.where(on_jaw != on_skull, on_jaw, own))


def _plausible(head: Head, vertices: Ints) -> Floats:
    """What the evidence says goes with the jaw, unless that would put the jaw above the skull."""
    said, heights = head.hints.on_jaw(vertices), head.points[vertices, UP]
    lower, upper = said > 0.5, (said < 0.5) if (said < 0.5).any() else np.isnan(said)
    return said if lower.any() and upper.any() and heights[lower].mean() < heights[upper].mean() else said * np.nan


def _graph(head: Head, members: Ints) -> sparse.csr_matrix:
    return mesh.edge_lengths(head.points[members], head.edges[members][:, members])


def _distance(graph: sparse.csr_matrix, seeds: Bools) -> Floats:
    """Along the edges, to the nearest seed. What no seed reaches is far, but finite."""
    if not seeds.any():
        return np.full(len(seeds), _FAR)
    return np.asarray(np.minimum(csgraph.dijkstra(graph, indices=np.flatnonzero(seeds), min_only=True), _FAR))


def _spread(values: Floats) -> Floats:
    """`values` from 0 at the least to 1 at the greatest."""
    return np.asarray((values - values.min()) / (np.ptp(values) + 1e-12))


def _has_two_jaws(points: Floats, graph: sparse.csr_matrix, tongue: Floats) -> bool:
    """Whether the way from the top of the front to its bottom leads round by the back."""
    front = np.flatnonzero((_spread(points[:, FORWARD]) > _FRONT) & (tongue == 0))
    if not len(front):
        return False
    off_middle = np.abs(points[front, LEFT] - points[front, LEFT].mean())
    top, bottom = (front[(sign * points[front, UP] - off_middle).argmax()] for sign in (1, -1))
    way = _distance(graph, mask_of(np.array([top]), len(points)))[bottom]
    return bool(way > _DETOUR * length(points[top] - points[bottom]) and way > np.ptp(points[:, FORWARD]))


def _jaw_weights(points: Floats, graph: sparse.csr_matrix, said: Floats, rising: Floats) -> Floats:
    """Grow the skull from the roof and the jaw from the floor, along edges, until they meet.

    `rising` is how far the lining faces up. What hangs from the roof faces down, however low it reaches.
    """
    height = np.full(len(points), 0.5)
    slices = np.minimum(_spread(points[:, FORWARD]) * _SLICES, _SLICES - 1).astype(int)
    chosen = [slices == number for number in np.unique(slices)]
    spans = [np.ptp(points[members, UP]) for members in chosen]
    for members, span in zip(chosen, spans, strict=True):
        if span >= _TALL_SLICE * max(spans):
            height[members] = _spread(points[members, UP])
    on_floor = ((height < _FLOOR) & (rising >= 0)) | (said > _SURELY_JAW)
    roof, floor = (
        _distance(graph, ((height > _ROOF) | (said < _SURELY_SKULL)) & ~on_floor),
        _distance(graph, on_floor),
    )
    mean = mesh.row_normalised(graph.sign() + sparse.identity(len(points)))
    # Distances along edges are jagged, and so would the seam between the jaws be. A coarse mesh has no room to spare.
    rounds = _SMOOTHING_ROUNDS if np.median(graph.data if graph.nnz else 1) < _COARSE_EDGE else 0
    weights = roof / (roof + floor + 1e-12)
    for step in range(2 * rounds + 1):
        weights = smoothstep(*_SEAM, weights) if step == rounds else mean @ weights
    return np.asarray(weights.round(6))


def _lower_rows(head: Head, islands: Islands, is_row: Bools, said: Floats) -> Bools:
    """Which islands are of the lower jaw: by the evidence, or else by the bite."""
    lower = _below_bite(head, islands, is_row)
    for_jaw, for_skull = (np.bincount(islands.number, side[islands.vertices]) for side in (said > 0.5, said < 0.5))
    return np.where(for_jaw + for_skull > _LEAST_EVIDENCE * islands.sizes, for_jaw > for_skull, lower)


def _below_bite(head: Head, islands: Islands, is_row: Bools) -> Bools:
    """The bite is the plane near the lips' line that parts the islands into two lots and cuts through the least."""
    reach = islands.samples - head.skin.mouth.centre
    front = reach[is_row[islands.owners], FORWARD].max()
    heights, slopes = (grid.ravel() for grid in np.meshgrid(_BITE_HEIGHTS, _BITE_SLOPES))
    level = reach[:, UP, None] - _BITE_SLOPES * (reach[:, FORWARD, None] - front)
    # By area, since a fang or a cusp may have most of a row's vertices.
    areas = islands.vertex_areas[islands.sampled] + 1e-12
    areas /= np.bincount(islands.owners, areas)[islands.owners]
    shape = len(is_row), len(_BITE_SLOPES), len(_BITE_HEIGHTS) + 1

    def share_under(raised: float) -> Floats:
        """(islands, planes): of each island, the share that is under each plane when that is raised."""
        step = np.searchsorted(_BITE_HEIGHTS + raised, level)
        cells = np.ravel_multi_index((islands.owners[:, None], np.arange(shape[1]), step), shape)
        totals = np.bincount(cells.ravel(), np.repeat(areas, shape[1]), np.prod(shape))
        return np.asarray(totals.reshape(shape).cumsum(axis=2)[..., :-1].reshape(shape[0], -1))

    over, under = 1 - share_under(_OVERBITE), share_under(-_OVERBITE)
    below = (
        np.repeat(islands.mean(areas[:, None] * level) / islands.mean(areas[:, None]), len(_BITE_HEIGHTS), 1) < heights
    )
    shares = is_row * np.sqrt(islands.areas)
    shares /= shares.sum()
    lower = shares @ below
    cost = shares @ np.minimum(over, under) - _FOR_TWO_ROWS * np.minimum(lower, 1 - lower)
    cost += _PER_HEIGHT * np.abs(heights - _LONE_ROW) + _PER_SLOPE * np.abs(slopes)
    return np.asarray(below[:, cost.argmin()])


def _joined_teeth(head: Head, lining: Bools) -> Bools:
    """The lining faces into the mouth. Where it turns to face the lips and cheeks, or is white, it is teeth."""
    skin = head.skin
    depth = np.zeros(len(lining))
    depth[skin.vertices] = skin.depth
    among = np.flatnonzero(mesh.within(lining & (depth > _PAST_THE_LIPS), head.triangles))
    if not len(among):
        return np.zeros(len(lining), bool)
    triangles = head.triangles[among]
    middles, normals = mesh.middles(head.points, triangles), skin.winding * mesh.area_normals(head.points, triangles)
    # From the mouth's axis, which ends half its width behind the lips.
    axis = np.minimum(middles[:, FORWARD], skin.mouth.centre[FORWARD] - skin.mouth.width / 2)
    outward = unit(np.c_[middles[:, LEFT] - skin.mouth.centre[LEFT], 0 * axis, middles[:, FORWARD] - axis])
    is_tooth = (dot(unit(normals), outward) > _FACING_OUT) & (depth[triangles].min(axis=1) < _BEFORE_THE_THROAT)
    is_tooth &= middles[:, FORWARD] > np.quantile(middles[:, FORWARD], _REARMOST)
    white = is_white(head.hints.colours(among))
    white &= white @ length(normals) < _MOST_WHITE * length(normals).sum()
    return mask_of(triangles[is_tooth | white], len(lining))
