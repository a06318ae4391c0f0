"""Registers the target's skin to the source's: first a warp through the marks, then a non-rigid ICP."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import UP
from ..anatomy.skin import Skin
from ..anatomy.surface import Matches, rim_coordinates
from ..geometry import mesh
from ..geometry.factor import factorised
from ..geometry.vectors import length
from ..model.arrays import Floats, Ints
from ..model.names import POINT_PREFIX
from .alignment import Copy
from .correspondence import Correspondence
from .proxy import Proxy

_FIT_ROUNDS = 3
# In face sizes.
_STIFFNESS = 0.12  # The fit smooths over bumps that are smaller than about this.
_CLEAR_OF_RIMS = 0.3  # A border that is farther than this from the rims is where the source's skin ends.
_REPLACED_WITHIN = 0.25  # An artist's landmark replaces the detected ones within this distance.
_WARP_SMOOTHING = 0.01
_LEAST_RISE = (0, 0.6), (-0.15, 0.3)  # Skin at these distances from the upper lip is at least these heights above it.

_SHARED_EDGES = 0.6  # Heads share a topology if this fraction of their edges agree.
_LANDMARK_PIN, _RIM_PIN = 3, 100  # These weights are relative to the Laplacian's.
_ROUGH_CANDIDATES, _FINAL_CANDIDATES = 2, 6  # This many triangles are tested for each node.


def correspond(donor: Anatomy, target: Anatomy, proxy: Proxy, copy: Copy | None = None) -> Correspondence:
    source = donor.head.skin
    if _same_topology(source, proxy.skin):
        return Correspondence(source, proxy, by_index(source, proxy.nodes), np.zeros(len(proxy.nodes)), True)

    names = _shared_landmarks(donor.landmarks, target.landmarks)
    node_rim_coordinates = rim_coordinates(proxy.skin)[proxy.nodes]
    if copy and not any(name.startswith(POINT_PREFIX) for name in names):  # A warp could only make this fit worse.
        placed = copy.scale * proxy.points + copy.shift
        matches = donor.surface.nearest(placed, node_rim_coordinates, candidates=_FINAL_CANDIDATES)
        return Correspondence(source, proxy, matches, length(matches.sample(source.points) - placed), False)

    theirs, ours = (np.reshape([one.landmarks[name] for name in names], (-1, 3)) for one in (donor, target))
    warp = _warp(source, proxy.skin, ours, theirs)
    warped = _nose_lifted(warp(proxy.points), proxy, source)

    rim_nodes, rim_matches = _rim_matches(source, proxy)
    pins = np.zeros(len(proxy.nodes))
    shifts = np.zeros(warped.shape)
    pinned = (cdist(ours, proxy.points) + proxy.inside).argmin(axis=1)
    pins[pinned], shifts[pinned] = _LANDMARK_PIN, theirs - warp(ours)
    pins[rim_nodes], shifts[rim_nodes] = _RIM_PIN, rim_matches.sample(source.points) - warped[rim_nodes]
    attraction = proxy.areas / _STIFFNESS**2
    solve = factorised(proxy.laplacian + sparse.diags(pins + attraction))

    border = mesh.border_vertices(source.edges) & (source.depth > _CLEAR_OF_RIMS)
    fitted = warped + solve(pins[:, None] * shifts)
    for _ in range(_FIT_ROUNDS):
        matches = donor.surface.nearest(fitted, node_rim_coordinates, candidates=_ROUGH_CANDIDATES)
        # Skin that the source does not have, such as the skull behind a mask, is not dragged to its edge.
        goal = np.where(border[matches.corners].any(axis=1, keepdims=True), fitted, matches.sample(source.points))
        fitted = warped + solve(pins[:, None] * shifts + attraction[:, None] * (goal - warped))
    matches = donor.surface.nearest(fitted, node_rim_coordinates, candidates=_FINAL_CANDIDATES)
    matches.corners[rim_nodes], matches.weights[rim_nodes] = rim_matches.corners, rim_matches.weights
    return Correspondence(source, proxy, matches, length(matches.sample(source.points) - fitted), False)


def by_index(source: Skin, vertices: Ints) -> Matches:
    """Match each of the (k,) `vertices` to itself, as a corner of one of its triangles."""
    side = np.zeros(len(source.points), int)
    side[source.triangles.ravel()] = np.arange(source.triangles.size)
    triangle, corner = np.divmod(side[vertices], 3)
    return Matches(source.triangles[triangle], np.eye(3, dtype=np.float32)[corner])


def _same_topology(source: Skin, target: Skin) -> bool:
    """Tell whether the skins share their vertex order. Quads may be split along either diagonal."""
    if source.edges.shape != target.edges.shape or source.openings.keys() != target.openings.keys():
        return False
    if source.edges.multiply(target.edges).nnz < _SHARED_EDGES * source.edges.nnz:
        return False
    # A mirrored copy has the same edges, with its left eye on the other's right.
    return all(source.nearest_to(name)[opening.rim].all() for name, opening in target.openings.items())


def _shared_landmarks(theirs: dict[str, Floats], ours: dict[str, Floats]) -> list[str]:
    """Return the names of the landmarks on both faces. One that the artist placed replaces those found near it."""
    shared = [name for name in ours if name in theirs]
    placed = [name for name in shared if name.startswith(POINT_PREFIX)]
    apart = (name for name in shared if all(length(theirs[name] - theirs[own]) > _REPLACED_WITHIN for own in placed))
    return [*placed, *apart]


def _warp(source: Skin, target: Skin, ours: Floats, theirs: Floats) -> Callable[[Floats], Floats]:
    """Return an RBF warp that takes the target's rims and (k, 3) landmarks, `ours`, to the source's."""
    shared = [name for name in target.openings if name in source.openings]
    starts, ends = np.vstack([ours, target.outline(shared)]), np.vstack([theirs, source.outline(shared)])
    # The smoothing lets lids or lips that touch go to different places.
    kernel, ones = _WARP_SMOOTHING * np.eye(len(starts)) - cdist(starts, starts), np.ones((len(starts), 1))
    weights = linalg.solve(np.block([[kernel, ones], [ones.T, 0]]), np.r_[ends - starts, np.zeros((1, 3))])
    return lambda points: points + weights[-1] - cdist(points, starts) @ weights[:-1]


def _nose_lifted(warped: Floats, proxy: Proxy, source: Skin) -> Floats:
    """Lift a trunk or a hooked nose that hangs in front of the mouth, which would otherwise be matched to the chin."""
    lowest = source.mouth.lines[0][:, UP].min() + np.interp(proxy.depth, *_LEAST_RISE)
    warped[:, UP] += proxy.skin.over_mouth[proxy.nodes] * np.maximum(lowest - warped[:, UP], 0)
    return warped


def _rim_matches(source: Skin, proxy: Proxy) -> tuple[Ints, Matches]:
    """Return the nodes on the rims, and match each to the point at the same fraction of the source's chain."""
    nodes, corners, weights = [], [], []
    for name, ours in proxy.openings.items():
        if (theirs := source.openings.get(name)) is None:
            continue
        for upper in (True, False):
            chain, mine = theirs.rim[theirs.is_upper == upper], ours.is_upper == upper
            place = np.interp(ours.along[mine], theirs.along[theirs.is_upper == upper], np.arange(len(chain)))
            before = np.minimum(place.astype(int), len(chain) - 2)
            nodes.append(proxy.cell[ours.rim[mine]])
            corners.append(chain[np.stack([before, before + 1, before + 1], axis=1)])
            weights.append(np.stack([1 - place + before, place - before, 0 * place], axis=1))
    return np.concatenate(nodes), Matches(np.vstack(corners), np.vstack(weights))
