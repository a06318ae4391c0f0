"""Finds the tongue, whether it is a separate piece or joined to the gums, the teeth or the mouth's floor.

Vertical rays down the middle of the mouth hit candidate seed triangles. The *core* is a line a little under a seed that
runs back along the tongue. The tongue is the region round the seed whose normals point away from the core. Lengths are
in face sizes.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph

from ...geometry import mesh
from ...geometry.vectors import dot, length, mask_of, smoothstep, unit
from ...model.arrays import Bools, Floats, Ints
from ...model.colours import is_red, is_white
from ...model.vocabulary import Term
from ..frame import FORWARD, LEFT, UP
from ..head import Head

_RAYS = (0.3, 0.45, 0.18, 0.6, 0.75)  # ray positions, as fractions of the depth of the mouth's contents
_DEEPEST = 1.6  # the contents count as at most this deep, in mouth widths, though a throat may go on
# The usual and the greatest height of the tongue's top, from 0 at the floor to 1 at the roof. Higher hits are gum.
_USUAL_LEVEL, _HIGHEST_LEVEL = 0.5, 0.88
# A seed's cost is its distance from the usual height, less these bonuses for its name and colour.
_NAMED_TONGUE, _NAMED_TEETH, _RED, _WHITE = 0.6, -0.2, 0.15, -0.5
_LATER_RAY = 0.1  # the extra cost for each later ray
_SLOPING = 2  # the extra cost of a vertical seed. From a sloping tip, the core would run up out of the tongue
_MOST_TRIES = 8
# In mouth widths: the rays' offset, to miss edges on the midline, and the least room above and below the lips.
_OFF_MIDLINE, _LEAST_ROOM = 0.02, 0.1
_FACING_UP, _FACING_FORWARD = 0.3, 0.5  # the least cosines of its top to up, and of its tip to forward
_STEEPEST = 0.5  # the greatest slope of the core
_MIDLINE = 0.1  # the half-width of its midline, in tongue widths
_NARROWEST = 0.5  # a narrower piece counts as this wide when its length is tested, in mouth widths
# If no shape fits, tongue bones' weights fade it in over this range, unless they cover this fraction of the mouth.
_ON_TONGUE_BONES, _MOST_NAMED = (0.2, 0.8), 0.5
_HALF_THICKNESS = 0.12  # the core's depth under the seed, as a fraction of the mouth's height
_TALLEST = 3.0  # the tongue reaches at most this many times the seed's height above the core
_WHOLE = 0.7  # if the region is this fraction of its island, the whole island is the tongue
_LEAST_LENGTH, _LEAST_TIP = 0.4, 0.02  # its least length along the midline and area of its tip, in tongue widths
_ROOT = 0.15  # its motion fades over this length where it joins the floor


def tongue_weights(head: Head, contents: Bools) -> Floats:
    """Return how much each of the head's (n,) vertices is tongue, from 0 to 1. Only `contents` are searched."""
    weights = np.zeros(len(head.points))
    among = np.flatnonzero(mesh.within(contents, head.triangles))
    island = head.island[head.triangles[among, 0]]
    for seed, core in _seeds(head, among) if len(among) else ():
        own = among[island == island[seed]]
        triangles = head.triangles[own]
        found, share = _convex_region(head, triangles, int(np.searchsorted(own, among[seed])), core)
        is_whole = share > _WHOLE and contents[head.island == island[seed]].all()
        triangles = triangles if is_whole else triangles[found]
        if _is_like_tongue(head, triangles, None if is_whole else core):
            return _faded_at_root(head, mask_of(triangles, len(weights)))
    named = head.hints.named(Term.TONGUE) * (1 - head.hints.named(Term.TEETH)) * contents
    return smoothstep(*_ON_TONGUE_BONES, named) if named.sum() < _MOST_NAMED * contents.sum() else weights


def _convex_region(head: Head, triangles: Ints, seed: int, core: Floats) -> tuple[Bools, float]:
    """Return which triangles connect to the `seed` and face away from the core, and their fraction of the area."""
    normals, middles = head.area_normals(triangles), mesh.middles(head.points, triangles)
    # The core runs backwards from its starting point, parallel to the seed.
    behind = np.minimum(middles[:, FORWARD] - core[FORWARD], 0)
    slope = np.clip(-normals[seed, FORWARD] / normals[seed, UP], -_STEEPEST, _STEEPEST)
    reach = middles - core - np.outer(behind, (0, slope, 1))
    convex = (dot(normals, reach) > 0) & (reach[:, UP] < _TALLEST * reach[seed, UP])
    one, other = (side // 3 for side in mesh.hinges(triangles))
    linked = convex[one] & convex[other]
    regions = mesh.components(one[linked], other[linked], len(triangles))
    found, areas = regions == regions[seed], length(normals)
    return found, float(areas[found].sum() / areas.sum())


def _faded_at_root(head: Head, is_tongue: Bools) -> Floats:
    weights, vertices = 1.0 * is_tongue, np.union1d(np.flatnonzero(is_tongue), head.edges[is_tongue].indices)
    if len(beyond := np.flatnonzero(~is_tongue[vertices])):
        graph = mesh.edge_lengths(head.points[vertices], head.edges[vertices][:, vertices])
        weights[vertices] = smoothstep(0, _ROOT, csgraph.dijkstra(graph, indices=beyond, min_only=True, limit=_ROOT))
    return weights


def _seeds(head: Head, among: Ints) -> list[tuple[int, Floats]]:
    """Return upward-facing triangles on the midline, the likeliest first, each with the start of its core."""
    mouth, triangles = head.skin.mouth, head.triangles.take(among, axis=0)
    depths = head.points[:, FORWARD].take(triangles.T)
    rear, fore = depths.min(axis=0), depths.max(axis=0)
    front = min(fore.max(), mouth.centre[FORWARD])
    back = max(rear.min(), min(front, 0) - _DEEPEST * mouth.width)
    named = _NAMED_TONGUE * head.hints.named(Term.TONGUE) + _NAMED_TEETH * head.hints.named(Term.TEETH)
    found = []
    for rank, share in enumerate(_RAYS):
        depth = front + share * (back - front)
        crossed = np.flatnonzero((rear < depth) & (fore >= depth))
        cut, normals = head.points[triangles[crossed]], head.area_normals(triangles[crossed])
        flat = cut[..., LEFT] - mouth.centre[LEFT] - _OFF_MIDLINE * mouth.width + 1j * (cut[..., FORWARD] - depth)
        heights = np.r_[cut[..., UP].ravel(), mouth.centre[UP] + np.array([-1, 1]) * _LEAST_ROOM * mouth.width]
        hits = np.flatnonzero(mesh.surround_origin(flat) & (unit(normals)[:, UP] > _FACING_UP))
        colours = head.hints.colours(among[crossed[hits]])
        for hit, red, white in zip(hits, is_red(colours), is_white(colours), strict=True):
            place = np.array([mouth.centre[LEFT], 0, depth])
            place[UP] = (cut[hit, 0] - place) @ normals[hit] / normals[hit, UP]
            level = (place[UP] - heights.min()) / np.ptp(heights)
            hints = named[triangles[crossed[hit], 0]] + _RED * red + _WHITE * white
            if level < _HIGHEST_LEVEL + max(hints, 0):
                place[UP] -= _HALF_THICKNESS * np.ptp(heights)
                cost = abs(level - _USUAL_LEVEL) - hints + _LATER_RAY * rank
                found.append((cost + _SLOPING * (1 - unit(normals[hit])[UP]), int(crossed[hit]), place))
    return [(hit, place) for _, hit, place in sorted(found, key=lambda each: each[0])[:_MOST_TRIES]]


def _is_like_tongue(head: Head, triangles: Ints, core: Floats | None) -> bool:
    """Return whether the piece is long on its midline, unlike an arch of teeth, and has a tip, unlike a floor."""
    corners = head.points[triangles]
    across = corners[..., LEFT] - head.skin.mouth.centre[LEFT]
    width = np.ptp(across)
    midline = corners[(across.min(axis=1) < _MIDLINE * width) & (across.max(axis=1) > -_MIDLINE * width)].reshape(-1, 3)
    if not len(midline) or np.ptp(midline[:, FORWARD]) < _LEAST_LENGTH * max(width, _NARROWEST * head.skin.mouth.width):
        return False
    if core is None:  # a piece of its own
        return True
    normals = head.area_normals(triangles)
    on_tip = (unit(normals)[:, FORWARD] > _FACING_FORWARD) & (corners[..., FORWARD].mean(axis=1) > core[FORWARD])
    return bool(normals[on_tip, FORWARD].sum() > _LEAST_TIP * width**2)
