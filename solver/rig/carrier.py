"""Interpolates the solved nodes over the vertices of the target's skin, with one sparse matrix."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..anatomy.anatomy import Anatomy
from ..anatomy.probe import STILL
from ..anatomy.skin import Skin
from ..deform.problem import Problem, Solution
from ..geometry import mesh
from ..geometry.fields import homogeneous, times
from ..geometry.interpolation import interpolation
from ..geometry.vectors import dot, mask_of, smoothstep
from ..matching.correspondence import Correspondence
from ..matching.detail import Detail
from ..matching.proxy import Proxy
from ..matching.source_keys import SourceKeys
from ..model.arrays import Floats, Ints

# In face sizes. Lids or lips that touch count as this far apart, up to this far from the rim.
SIDES_APART, _BY_RIM = 0.06, 0.15
# Skin with this many vertices per node, and this many face sizes from a rim, is smoothed, or nodes would dimple it.
_CROWDED, _OPEN_SKIN = (4, 16), (0.04, 0.15)
_NEGLIGIBLE = STILL / 4


class Carrier:
    """A vertex's motion is a sum of the nodes around it, the source's wrinkles, the jaw, and a lid's flattening."""

    def __init__(self, fit: Correspondence, source: Anatomy, problem: Problem, extent: Floats) -> None:
        """`extent` is the (skin,) fraction of that sum that each vertex takes."""
        proxy, skin = fit.proxy, fit.proxy.skin
        between = _between_nodes(proxy, 1.0 * ((problem.hardness < 1) & (extent > 0)))
        # Nodes of the lining already include some jaw motion. Only the rest is interpolated, onto soft vertices.
        soft, jaw_weights = 1 - problem.hardness, problem.jaw_weights
        between.data *= np.minimum(soft / np.maximum(between @ soft[proxy.nodes], 1e-6), 1)[mesh.row_indices(between)]
        self._detail = Detail(fit, source.surface, between, problem.scales, problem.hardness)
        on_jaw = _dense_rows(jaw_weights, homogeneous(skin.points[jaw_weights != 0]))
        blocks = [between, on_jaw - between @ on_jaw[proxy.nodes]]
        for lid in problem.upper_lids.T:
            # Folds that are finer than the proxy are the difference between the skin and its interpolated nodes.
            on_lid = (between @ lid).clip(0, 1)
            blocks.append(_dense_rows(on_lid, between[on_lid != 0] @ proxy.points - skin.points[on_lid != 0]))
        matrix = sparse.hstack([*blocks, self._detail.sampler], format="csr", dtype=np.float32)
        matrix.data *= np.repeat(extent.astype(np.float32), np.diff(matrix.indptr))
        matrix.eliminate_zeros()
        self._columns = matrix.tocsc()
        self._matrix, self._solved = matrix, sum(block.shape[1] for block in blocks)

    def between(self, nodes: Floats) -> Floats:
        """Interpolate a (nodes, 3, keys) motion to (skin, 3, keys), without wrinkles, jaw or flattening."""
        return times(self._matrix[:, : len(nodes)], nodes)

    def onto(self, vertices: Ints) -> Callable[[Solution, SourceKeys], Floats]:
        """Return a function that gives the (vertices, 3, keys) motion of a few vertices of the skin."""
        matrix = self._matrix[vertices]
        needed = mask_of(matrix.indices, matrix.shape[1])
        needed[: self._solved] = True
        matrix, wrinkled = matrix[:, needed], self._detail.vertices[needed[self._solved :]]
        return lambda solution, source: times(matrix, np.concatenate([self._of(solution), source.on_skin(wrinkled)]))

    def keys(self, solution: Solution, source: SourceKeys) -> Callable[[int], Floats]:
        """Return a function that gives one key's (skin, 3) motion. It skips still nodes, which are the majority."""
        solved = np.ascontiguousarray(self._of(solution).transpose(2, 0, 1))

        def on_skin(key: int) -> Floats:
            inputs = np.concatenate([solved[key], source.only([key]).on_skin(self._detail.vertices)[..., 0]])
            moving = np.flatnonzero(dot(inputs, inputs) > _NEGLIGIBLE**2)
            return np.asarray(self._columns[:, moving] @ inputs.take(moving, axis=0))

        return on_skin

    def _of(self, solution: Solution) -> Floats:
        """Return the (columns, 3, keys) input of the matrix, without the wrinkles."""
        flattening = (np.eye(3, dtype=np.float32)[..., None] * amount for amount in solution.flattening)
        return np.concatenate([solution.motion - self._detail.gain * solution.sampled, solution.jaw, *flattening])


def parted_points(skin: Skin) -> Floats:
    """Return (skin, 4) points, whose last coordinate keeps the two sides of an opening apart in a search."""
    return np.asarray(np.c_[skin.points, SIDES_APART * skin.side * smoothstep(_BY_RIM, 0, skin.depth)])


def _between_nodes(proxy: Proxy, weights: Floats) -> sparse.csr_matrix:
    skin = proxy.skin
    crowded = smoothstep(*_CROWDED, proxy.blurred(np.bincount(proxy.cell).astype(float), 2))[proxy.cell]
    blur = crowded * smoothstep(*_OPEN_SKIN, skin.depth)
    return interpolation(parted_points(skin), proxy.nodes, proxy.cell, proxy.weights, weights, blur)


def _dense_rows(weights: Floats, rows: Floats) -> sparse.csr_matrix:
    """Return a matrix with one row for each weight. Each weight that is not 0 scales the next of the `rows`."""
    width, starts = rows.shape[1], np.r_[0, np.cumsum(weights != 0)]
    values = (weights[weights != 0, None] * rows).astype(np.float32).ravel()
    return sparse.csr_matrix((values, np.tile(np.arange(width), len(rows)), width * starts), (len(weights), width))
