"""Carries motion from a proxy's nodes to the skin between them, by moving least squares."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..model.arrays import Floats, Ints
from ..model.threads import in_parallel
from . import mesh

_NEIGHBOURS = 9
_CHUNK = 2048  # points that are handled together, so that their arrays fit in the cache
_PADDING = 1e3  # the coordinate of a dummy node, far away, that pads short lists of neighbours
_DAMPING = np.float32(0.002)  # damping of the linear fit, in squared radii of a neighbourhood


def interpolation(
    points: Floats, nodes: Ints, cell: Ints, links: sparse.csr_matrix, totals: Floats, blur: Floats
) -> sparse.csr_matrix:
    """Return (n, k) weights that carry values from k of the (n, d) `points`, the `nodes`, to all of them.

    Each point fits a linear function to nearby nodes, so linear motion is kept to a few percent of an edge. It only
    uses nodes within two (k, k) `links` of the node in its `cell` (n,), so never one across the lips. Coordinates after
    the third only add to distances. The rows add up to `totals` (n,). Where `blur` (n,) is 0 a node keeps its own
    value. Towards 1 the fit only passes near the nodes, which avoids a dimple at each.
    """
    points = points.astype(np.float32)
    places = np.vstack([points[nodes], np.full(points.shape[1], _PADDING, np.float32)])
    around, counts = _candidates(links)
    columns = np.zeros((len(points), _NEIGHBOURS), np.int32)
    weights = np.zeros(columns.shape, np.float32)
    columns[nodes, 0], weights[nodes, 0] = np.arange(len(nodes)), 1

    between = np.flatnonzero(((weights[:, 0] == 0) | (blur > 0)) & (totals > 0))
    between = between[np.argsort(counts[cell[between]], kind="stable")]  # A chunk is as wide as its longest list.
    places = np.ascontiguousarray(places.T)

    def fit(chunk: Ints) -> tuple[Ints, Ints, Floats]:
        width = counts[cell[chunk]].max(initial=_NEIGHBOURS + 1)
        candidates = around[cell[chunk], :width]
        reach = places.take(candidates, axis=1) - points[chunk].T[..., None]
        squared = np.einsum("ikj,ikj->kj", reach, reach)
        nearest = np.argsort(squared, axis=1).T[: _NEIGHBOURS + 1] + width * np.arange(len(chunk))
        nearest = np.ascontiguousarray(nearest)
        used = np.minimum(candidates.take(nearest[:-1]), len(nodes) - 1)
        offsets = reach[:3].reshape(3, -1).take(nearest[:-1], axis=1)
        return chunk, used.T, _weights(offsets, np.sqrt(squared.take(nearest)), blur[chunk]).T

    for chunk, used, fitted in in_parallel(fit, np.array_split(between, len(between) // _CHUNK + 1)):
        columns[chunk], weights[chunk] = used, fitted
    matrix = mesh.weighted_rows(columns, weights * totals[:, None].astype(np.float32), len(nodes))
    matrix.eliminate_zeros()
    return matrix


def nearest_weights(nodes: Floats, points: Floats) -> sparse.csr_matrix:
    """Return (points, nodes) weights of each point's four nearest nodes, for nodes that no links join."""
    apart, near = cKDTree(nodes).query(points, range(1, 6))
    return mesh.weighted_rows(near[:, :-1].clip(max=len(nodes) - 1), fading_weights(apart), len(nodes))


def fading_weights(apart: Floats) -> Floats:
    """Return (k, j - 1) weights from (k, j) sorted distances. They fade to zero at the last, so they never jump."""
    weights = (1 / (apart[:, :-1] + 1e-6) - 1 / (apart[:, -1:] + 2e-6)) ** 2
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _candidates(links: sparse.csr_matrix) -> tuple[Ints, Ints]:
    """Return a row for each of k nodes, with itself and all nodes within two links, padded with k, and their counts."""
    count = links.shape[0]
    step = links + sparse.identity(count, format="csr")
    near = sparse.csr_matrix(step @ step)
    counts = np.diff(near.indptr)
    around = np.full((count, counts.max(initial=_NEIGHBOURS + 1)), count, np.int32)
    around[np.arange(around.shape[1]) < counts[:, None]] = near.indices
    return around, counts


def _weights(offsets: Floats, distances: Floats, blur: Floats) -> Floats:
    """Return (j, k) weights of nodes at (3, j, k) `offsets`. They vanish at the last of (j + 1, k) `distances`."""
    is_real = distances < _PADDING / 10
    radius = np.minimum(distances[-1], 1.5 * (distances * is_real).max(axis=0)) * 1.001 + 1e-9
    relative = distances[:-1] / radius
    weights = (np.maximum(1 - relative, 0) / (relative + 0.03 + 0.5 * blur.astype(np.float32))) ** 2
    weights /= weights.sum(axis=0)
    offsets = offsets * (is_real[:-1] / radius)
    mean = np.einsum("jk,ijk->ik", weights, offsets)
    spread = offsets - mean[:, None]
    # The nodes lie nearly in a plane, so the slope out of that plane needs damping.
    moments = np.einsum("ijk,hjk->ihk", spread * weights, spread) + _DAMPING * np.eye(3, dtype=np.float32)[..., None]
    # Cramer's rule is vectorised, whereas numpy would solve the small systems one by one.
    adjugate = np.cross(moments[[1, 2, 0]], moments[[2, 0, 1]], axis=1)
    slope = np.einsum("ihk,hk->ik", adjugate, mean) / np.einsum("hk,hk->k", adjugate[0], moments[0])
    return np.asarray(weights * (1 - np.einsum("ijk,ik->jk", spread, slope)))
