"""Which of the mouth's contents belong to the skull, which to the jaw, and which are the tongue."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..geometry import mesh
from ..geometry.vectors import length, mask_of, smoothstep
from ..marks.tracing import MOUTH
from ..model.arrays import Bools, Floats, Ints
from ..model.names import Role
from .frame import FORWARD, LEFT, UP
from .head import Head
from .islands import Islands

_SLICES = 6


@dataclass(frozen=True, eq=False)
class Mouthparts:
    """Weights per vertex of the head. They cover the skin that lines the mouth, too."""

    jaw: Floats  # 1 rides the jaw, 0 stays with the skull
    tongue: Floats
    roles: dict[Role, Ints]
    has_teeth: bool  # apart from the skin


def sort_mouthparts(head: Head, in_mouth: Bools, given: Mapping[Role, Bools]) -> Mouthparts:
    """Sort the vertices `in_mouth`, keeping the roles that the artist has `given`."""
    found = {role: chosen.copy() for role, chosen in given.items()}
    jaw, tongue = np.zeros((2, len(head.points)))
    islands = Islands(head, np.flatnonzero(in_mouth & ~np.logical_or.reduce(list(given.values()))))
    rows = np.zeros(len(islands.sizes), bool)
    if len(rows):
        low, high = islands.bounds(islands.samples)
        extent, whole = high - low, high.max(axis=0) - low.min(axis=0)
        rows[:] = True
        for island in np.flatnonzero(extent[:, LEFT] > 0.3 * whole[LEFT]):
            members = islands.members(island)
            points = head.points[members]
            lips = head.skin.mouth.centre
            like_tongue = _is_like_tongue(points, lips)
            narrow, lies_low = extent[island, LEFT] < 0.88 * whole[LEFT], points[:, UP].mean() < lips[UP] + 0.1
            behind_teeth = high[island, FORWARD] < high[:, FORWARD].max() - 0.06
            within_teeth = behind_teeth and extent[island, UP] < 0.7 * whole[UP]
            if not (like_tongue and within_teeth) and _has_two_jaws(points, _graph(head, members)):
                found[Role.MOUTH][members], rows[island] = True, False
            elif like_tongue and (narrow or (behind_teeth and lies_low) or len(rows) == 1):
                found[Role.TONGUE][members], rows[island] = True, False

    tongue[found[Role.TONGUE]] = 1
    has_teeth = bool((in_mouth & ~found[Role.TONGUE]).any())
    lining = head.skin.vertices[head.skin.insides[MOUTH]]
    joined = np.flatnonzero(found[Role.MOUTH])
    for members, may_hold_tongue in ((joined, True), (lining, not has_teeth)):
        if len(members):
            points, graph = head.points[members], _graph(head, members)
            jaw[members] = _jaw_weights(points, graph)
            if may_hold_tongue and not tongue.any():
                tongue[members] = _tongue_weights(points, graph, jaw[members])

    if rows.any():
        if len(gums := joined[tongue[joined] < 0.5]):
            lower = islands.mean(jaw[gums[cKDTree(head.points[gums]).query(islands.samples)[1]]]) > 0.5
        else:
            lower = _below_bite(islands, rows, head.skin.mouth.centre[UP])
        found[Role.LOWER_TEETH][islands.vertices[(rows & lower)[islands.number]]] = True
        found[Role.UPPER_TEETH][islands.vertices[(rows & ~lower)[islands.number]]] = True
    jaw[found[Role.LOWER_TEETH] | found[Role.TONGUE]] = 1
    jaw[found[Role.UPPER_TEETH]] = 0
    tongue[found[Role.UPPER_TEETH] | found[Role.LOWER_TEETH]] = 0
    return Mouthparts(jaw, tongue, {role: np.flatnonzero(chosen) for role, chosen in found.items()}, has_teeth)


def _graph(head: Head, members: Ints) -> sparse.csr_matrix:
    return mesh.edge_lengths(head.points[members], head.edges[members][:, members])


def _distance(graph: sparse.csr_matrix, seeds: Bools) -> Floats:
    """Along the edges, to the nearest seed. What no seed reaches is far, but finite."""
    if not seeds.any():
        return np.full(len(seeds), 100.0)
    return np.asarray(np.minimum(csgraph.dijkstra(graph, indices=np.flatnonzero(seeds), min_only=True), 100))


def _spread(values: Floats) -> Floats:
    """`values` from 0 at the least to 1 at the greatest."""
    return np.asarray((values - values.min()) / (np.ptp(values) + 1e-12))


def _has_two_jaws(points: Floats, graph: sparse.csr_matrix) -> bool:
    """Whether the way from the top of the front to its bottom leads round by the back."""
    front = np.flatnonzero(_spread(points[:, FORWARD]) > 0.75)
    off_middle = np.abs(points[front, LEFT] - points[front, LEFT].mean())
    top, bottom = (front[(sign * points[front, UP] - off_middle).argmax()] for sign in (1, -1))
    way = _distance(graph, mask_of(np.array([top]), len(points)))[bottom]
    return bool(way > 2.2 * length(points[top] - points[bottom]) and way > np.ptp(points[:, FORWARD]))


def _is_like_tongue(points: Floats, lips: Floats) -> bool:
    """A long piece that fills its own middle, where a row of teeth is a hollow arch."""
    across, depth = np.abs(_spread(points[:, LEFT]) - 0.5), _spread(points[:, FORWARD])
    width, _, long = np.ptp(points, axis=0)
    filled = ((across < 0.2) & (np.abs(depth - 0.45) < 0.25)).any()
    centred = points[:, LEFT].min() < lips[LEFT] < points[:, LEFT].max()
    return bool(filled and centred and long > 0.6 * width)


def _jaw_weights(points: Floats, graph: sparse.csr_matrix) -> Floats:
    """Grow the skull from the roof and the jaw from the floor, along edges, until they meet."""
    height = np.full(len(points), 0.5)
    slices = np.minimum(_spread(points[:, FORWARD]) * _SLICES, _SLICES - 1).astype(int)
    chosen = [slices == number for number in np.unique(slices)]
    spans = [np.ptp(points[members, UP]) for members in chosen]
    for members, span in zip(chosen, spans, strict=True):
        if span >= 0.7 * max(spans):  # a low slice may hold only one of the jaws
            height[members] = _spread(points[members, UP])
    roof, floor = _distance(graph, height > 0.85), _distance(graph, height < 0.15)
    mean = mesh.row_normalised(graph.sign())
    # Distances along edges are jagged, and so would the seam between the jaws be.
    weights = mean @ (mean @ smoothstep(0.38, 0.62, mean @ (mean @ (roof / (roof + floor + 1e-12)))))
    return np.asarray(weights.round(6))


def _tongue_weights(points: Floats, graph: sparse.csr_matrix, jaw: Floats) -> Floats:
    """The mound in the middle of the jaw, fading out where it joins the floor."""
    lower = jaw > 0.5
    if lower.sum() < 10:
        return np.zeros(len(points))
    across, height, depth = np.zeros((3, len(points)))
    across[lower], height[lower], depth[lower] = (_spread(axis) for axis in points[lower].T)
    middle = lower & (np.abs(across - 0.5) < 0.12) & (depth > 0.35) & (depth < 0.75)
    if not middle.any() or np.ptp(points[middle, UP]) < 0.08:
        return np.zeros(len(points))
    back = middle & (height > height[middle].max() - 0.25 * np.ptp(height[middle]))
    floor = middle & (height < height[middle].min() + 0.1 * np.ptp(height[middle]))
    rest = _distance(graph, ~lower | floor | (depth > 0.95) | (np.abs(across - 0.5) > 0.42))
    return smoothstep(0.35, 0.65, rest / (rest + _distance(graph, back) + 1e-12))


def _below_bite(islands: Islands, rows: Bools, lip_level: float) -> Bools:
    """Which islands lie under a plane through the middle of all the teeth, tilted as they are."""
    low, high = islands.bounds(islands.samples)
    middle = (low + high) / 2
    depth = middle[:, FORWARD] - high[rows, FORWARD].max()
    tilt = np.polyfit(depth[rows], middle[rows, UP], 1)[0] if rows.sum() > 8 and np.ptp(depth[rows]) > 0.1 else 0
    level = middle[:, UP] - tilt * depth
    if np.ptp(level[rows]) < 0.35 * np.median((high - low)[rows, UP]):  # a single row
        return np.asarray(level < lip_level - 0.02)
    bite = (level[rows].min() + level[rows].max()) / 2
    for _ in range(3):
        bite = (level[rows & (level < bite)].mean() + level[rows & (level >= bite)].mean()) / 2
    return np.asarray(level < bite)
