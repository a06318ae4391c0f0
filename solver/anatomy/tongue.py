"""Finds the tongue, whether it is a piece of its own or one with the gums, the teeth or the mouth's floor.

It is what a plumb line through the middle of the mouth lands on, as far as that surface keeps
curving round itself. Lengths are in face sizes.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import dot, length, mask_of, smoothstep, unit
from ..model.arrays import Bools, Floats, Ints
from ..model.colours import is_red, is_white
from ..model.vocabulary import Term
from .frame import FORWARD, LEFT, UP
from .head import Head

_STATIONS = (0.3, 0.45, 0.18, 0.6, 0.75)  # shares of the way from the front of the mouth's contents to their back
_DEEPEST = 1.6  # in mouth widths. A throat may go on much further
# The tongue's top, from 0 at the floor of the mouth to 1 at its roof, above which is only the back of the upper gum.
_USUAL_LEVEL, _HIGHEST_LEVEL = 0.5, 0.88
# What each cue is worth, in that same measure.
_NAMED_TONGUE, _NAMED_TEETH, _RED, _WHITE = 0.6, -0.2, 0.15, -0.5
_LATER_STATION = 0.1
_SLOPING = 2  # for an upright triangle. From a sloping tip, the core would run up and out of the tongue
_MOST_TRIES = 8
# In mouth widths: the plumb line misses the edges on the midline, and the mouth is at least this high and this low.
_OFF_MIDLINE, _LEAST_ROOM = 0.02, 0.1
_FACING_UP, _FACING_FORWARD = 0.3, 0.5  # cosines, of its top and of its tip
_STEEPEST = 0.5  # the slope of its core
_MIDLINE = 0.1  # in its widths, to either side
_NARROWEST = 0.5  # in mouth widths: a narrower piece must be as long as one of this width
# Where its shape does not show it: the weights on its bones that fade it in, and the most of the mouth so named.
_ON_TONGUE_BONES, _MOST_NAMED = (0.2, 0.8), 0.5
_HALF_THICKNESS = 0.12  # of the mouth's height
_TALLEST = 3.0  # above its core, per the height where the line lands. More is the back of the mouth
_WHOLE = 0.7  # the share of its island from which the tongue is all of it
_LEAST_LENGTH, _LEAST_TIP = 0.4, 0.02  # its length down the midline, and the area of its tip, in its widths
_ROOT = 0.15  # its motion fades over this length where it joins the floor


def tongue_weights(head: Head, contents: Bools) -> Floats:
    """Per vertex of the head, from 0 to 1. `contents` are the vertices that it may be among."""
    weights = np.zeros(len(head.points))
    among = np.flatnonzero(mesh.within(contents, head.triangles))
    island = head.island[head.triangles[among, 0]]
    for seed, core in _landings(head, among) if len(among) else ():
        own = among[island == island[seed]]
        triangles = head.triangles[own]
        found, share = _curving_round(head, triangles, int(np.searchsorted(own, among[seed])), core)
        is_whole = share > _WHOLE and contents[head.island == island[seed]].all()
        triangles = triangles if is_whole else triangles[found]
        if _is_like_tongue(head, triangles, None if is_whole else core):
            return _faded_at_root(head, mask_of(triangles, len(weights)))
    named = head.hints.named(Term.TONGUE) * (1 - head.hints.named(Term.TEETH)) * contents
    return smoothstep(*_ON_TONGUE_BONES, named) if named.sum() < _MOST_NAMED * contents.sum() else weights


def _curving_round(head: Head, triangles: Ints, seed: int, core: Floats) -> tuple[Bools, float]:
    """The triangles that go on from the `seed` and face away from the core, and their share of the area."""
    normals, middles = (
        head.skin.winding * mesh.area_normals(head.points, triangles),
        mesh.middles(head.points, triangles),
    )
    # The core runs back from there, level with the top.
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


def _landings(head: Head, among: Ints) -> list[tuple[int, Floats]]:
    """Triangles that face up under the midline, the likeliest first, each with a point a little way under it."""
    mouth, triangles = head.skin.mouth, head.triangles.take(among, axis=0)
    depths = head.points[:, FORWARD].take(triangles.T)
    rear, fore = depths.min(axis=0), depths.max(axis=0)
    front = min(fore.max(), mouth.centre[FORWARD])
    back = max(rear.min(), min(front, 0) - _DEEPEST * mouth.width)
    named = _NAMED_TONGUE * head.hints.named(Term.TONGUE) + _NAMED_TEETH * head.hints.named(Term.TEETH)
    found = []
    for rank, share in enumerate(_STATIONS):
        depth = front + share * (back - front)
        crossed = np.flatnonzero((rear < depth) & (fore >= depth))
        cut, normals = (
            head.points[triangles[crossed]],
            head.skin.winding * mesh.area_normals(head.points, triangles[crossed]),
        )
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
                doubt = abs(level - _USUAL_LEVEL) - hints + _LATER_STATION * rank
                found.append((doubt + _SLOPING * (1 - unit(normals[hit])[UP]), int(crossed[hit]), place))
    return [(hit, place) for _, hit, place in sorted(found, key=lambda each: each[0])[:_MOST_TRIES]]


def _is_like_tongue(head: Head, triangles: Ints, core: Floats | None) -> bool:
    """Long down its own middle, where a row of teeth is a hollow arch, and with a tip, where a floor has a rim."""
    corners = head.points[triangles]
    across = corners[..., LEFT] - head.skin.mouth.centre[LEFT]
    width = np.ptp(across)
    midline = corners[(across.min(axis=1) < _MIDLINE * width) & (across.max(axis=1) > -_MIDLINE * width)].reshape(-1, 3)
    if not len(midline) or np.ptp(midline[:, FORWARD]) < _LEAST_LENGTH * max(width, _NARROWEST * head.skin.mouth.width):
        return False
    if core is None:  # a piece of its own
        return True
    normals = head.skin.winding * mesh.area_normals(head.points, triangles)
    on_tip = (unit(normals)[:, FORWARD] > _FACING_FORWARD) & (corners[..., FORWARD].mean(axis=1) > core[FORWARD])
    return bool(normals[on_tip, FORWARD].sum() > _LEAST_TIP * width**2)
