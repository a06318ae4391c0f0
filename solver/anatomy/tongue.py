"""Finds the tongue, whether it is a piece of its own or one with the gums, the teeth or the mouth's floor.

It is what a plumb line through the middle of the mouth lands on, as far as that surface keeps
curving round itself. Lengths are in face sizes.
"""

from __future__ import annotations

from collections.abc import Iterator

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
_MOST_TRIES = 8
_HALF_THICKNESS = 0.12  # of the mouth's height
_TALLEST = 3.0  # above its core, per the height where the line lands. More is the back of the mouth
_WHOLE = 0.7  # the share of its island from which the tongue is all of it
_LEAST_LENGTH, _LEAST_TIP = 0.4, 0.02  # its length down the midline, and the area of its tip, in its widths
_ROOT = 0.15  # its motion fades over this length where it joins the floor


def tongue_weights(head: Head, contents: Bools) -> Floats:
    """Per vertex of the head, from 0 to 1. `contents` are the vertices that it may be among."""
    weights = np.zeros(len(head.points))
    among = np.flatnonzero(contents[head.triangles].all(axis=1))
    if not len(among):
        return weights
    triangles = head.triangles[among]
    normals = head.skin.winding * mesh.area_normals(head.points, triangles)
    one, other = (side // 3 for side in mesh.hinges(triangles))
    middles, island = head.points[triangles].mean(axis=1), head.island[triangles[:, 0]]
    areas = length(normals)
    for seed, core in _landings(head, among, normals):
        # The core runs back from there, level with the top.
        behind = np.minimum(middles[:, FORWARD] - core[FORWARD], 0)
        slope = np.clip(-normals[seed, FORWARD] / normals[seed, UP], -0.5, 0.5)
        reach = middles - core - np.outer(behind, (0, slope, 1))
        convex = (dot(normals, reach) > 0) & (reach[:, UP] < _TALLEST * reach[seed, UP])
        linked = convex[one] & convex[other]
        regions = mesh.components(one[linked], other[linked], len(among))
        found, own = regions == regions[seed], island == island[seed]
        is_whole = areas[found].sum() > _WHOLE * areas[own].sum() and contents[head.island == island[seed]].all()
        vertices = np.unique(triangles[own if is_whole else found])
        if not _is_like_tongue(head, triangles[own if is_whole else found], None if is_whole else core):
            continue
        weights[vertices] = 1
        if not is_whole:
            rest = np.unique(head.triangles[mask_of(vertices, len(weights))[head.triangles].any(axis=1)])
            if len(edge := np.setdiff1d(rest, vertices)):
                graph = mesh.edge_lengths(head.points, head.edges)
                weights[vertices] = smoothstep(
                    0, _ROOT, csgraph.dijkstra(graph, indices=edge, min_only=True, limit=_ROOT)[vertices]
                )
        return weights
    named = head.hints.named(Term.TONGUE) * (1 - head.hints.named(Term.TEETH)) * contents
    return smoothstep(0.2, 0.8, named) if named.sum() < 0.5 * contents.sum() else weights


def _landings(head: Head, among: Ints, normals: Floats) -> Iterator[tuple[int, Floats]]:
    """Triangles that face up under the midline, the likeliest first, each with a point a little way under it."""
    mouth, corners = head.skin.mouth, head.points[head.triangles[among]]
    points = corners.reshape(-1, 3)
    front = min(points[:, FORWARD].max(), mouth.centre[FORWARD])
    back = max(points[:, FORWARD].min(), min(front, 0) - _DEEPEST * mouth.width)
    named = _NAMED_TONGUE * head.hints.named(Term.TONGUE) + _NAMED_TEETH * head.hints.named(Term.TEETH)
    rear, fore = corners[..., FORWARD].min(axis=1), corners[..., FORWARD].max(axis=1)
    found = []
    for share in _STATIONS:
        depth = front + share * (back - front)
        crossed = np.flatnonzero((rear < depth) & (fore >= depth))
        cut = corners[crossed]
        flat = cut[..., LEFT] - mouth.centre[LEFT] - 0.02 * mouth.width + 1j * (cut[..., FORWARD] - depth)
        heights = np.r_[cut[..., UP].ravel(), mouth.centre[UP] + np.array([-0.1, 0.1]) * mouth.width]
        hits = crossed[mesh.surround_origin(flat) & (unit(normals[crossed])[:, UP] > 0.3)]
        colours = head.hints.colours(among[hits])
        for hit, red, white in zip(hits, is_red(colours), is_white(colours), strict=True):
            place = np.array([mouth.centre[LEFT], 0, depth])
            place[UP] = (corners[hit, 0] - place) @ normals[hit] / normals[hit, UP]
            level = (place[UP] - heights.min()) / np.ptp(heights)
            hints = named[head.triangles[among[hit], 0]] + _RED * red + _WHITE * white
            if level < _HIGHEST_LEVEL + max(hints, 0):
                place[UP] -= _HALF_THICKNESS * np.ptp(heights)
                found.append((abs(level - _USUAL_LEVEL) - hints + 0.1 * _STATIONS.index(share), int(hit), place))
    return ((hit, place) for _, hit, place in sorted(found, key=lambda each: each[0])[:_MOST_TRIES])


def _is_like_tongue(head: Head, triangles: Ints, core: Floats | None) -> bool:
    """Long down its own middle, where a row of teeth is a hollow arch, and with a tip, where a floor has a rim."""
    corners = head.points[triangles]
    across = corners[..., LEFT] - head.skin.mouth.centre[LEFT]
    width = np.ptp(across)
    midline = corners[(across.min(axis=1) < 0.1 * width) & (across.max(axis=1) > -0.1 * width)].reshape(-1, 3)
    if not len(midline) or np.ptp(midline[:, FORWARD]) < _LEAST_LENGTH * max(width, 0.5 * head.skin.mouth.width):
        return False
    if core is None:  # a piece of its own
        return True
    normals = head.skin.winding * mesh.area_normals(head.points, triangles)
    on_tip = (unit(normals)[:, FORWARD] > 0.5) & (corners[..., FORWARD].mean(axis=1) > core[FORWARD])
    return bool(normals[on_tip, FORWARD].sum() > _LEAST_TIP * width**2)
