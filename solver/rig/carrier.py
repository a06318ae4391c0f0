"""Carries the solved nodes to the vertices of the target's skin, as one sparse matrix."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from ..anatomy.anatomy import Anatomy
from ..anatomy.probe import STILL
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

# In face sizes. By a corner, upper and lower are linked and may touch, yet they part: so they count as this
# far apart, up to this far from the rim.
_APART, _BY_RIM = 0.06, 0.15
# Skin with this many vertices to a node, and this far from a rim, passes near the nodes with no dimple at each.
_CROWDED, _OPEN_SKIN = (4, 16), (0.04, 0.15)
_NEGLIGIBLE = STILL / 4
# From a solution, the source's keys and some of their numbers, to the field of some vertices.
Carrying = Callable[[Solution, SourceKeys, Ints], Floats]


class Carrier:
    """A vertex takes from the nodes around it, from the source's wrinkles, from the jaw, and from a taut lid."""

    def __init__(self, fit: Correspondence, source: Anatomy, problem: Problem, shares: Floats) -> None:
        """Each vertex keeps its share of all that."""
        proxy, skin = fit.proxy, fit.proxy.skin
        between = _between_nodes(proxy, 1.0 * ((problem.hardness < 1) & (shares > 0)))
        # The nodes of a lining ride the jaw in part already. Only the rest of their motion is carried, as far as the
        # vertex is soft too.
        soft, rides = 1 - problem.hardness, problem.riding
        between.data *= np.minimum(soft / np.maximum(between @ soft[proxy.nodes], 1e-6), 1)[mesh.row_indices(between)]
        self._detail = Detail(fit, source.surface, between, problem.scales, problem.hardness)
        on_jaw = _dense_rows(rides, homogeneous(skin.points[rides != 0]))
        blocks = [between, self._detail.sampler, on_jaw - between @ on_jaw[proxy.nodes]]
        for lid in problem.lids.T:
            # Folds finer than the proxy are what interpolating its nodes leaves out.
            on_lid = (between @ lid).clip(0, 1)
            blocks.append(_dense_rows(on_lid, between[on_lid != 0] @ proxy.points - skin.points[on_lid != 0]))
        self._matrix = sparse.csr_matrix(sparse.diags(shares) @ sparse.hstack(blocks, format="csr"), dtype=np.float32)
        self._nodes = len(proxy.nodes)

    def between(self, nodes: Floats) -> Floats:
        """The field of the skin under a field of the nodes alone."""
        return times(self._matrix[:, : len(nodes)], nodes)

    def onto(self, vertices: Ints) -> Carrying:
        """For a few vertices of the skin. It reads no more of the source than they need."""
        matrix, wrinkled = self._matrix[vertices], slice(self._nodes, self._nodes + len(self._detail.vertices))
        needed = np.ones(matrix.shape[1], bool)
        needed[wrinkled] = mask_of(matrix.indices, len(needed))[wrinkled]
        matrix, of_source = matrix[:, needed], self._detail.vertices[needed[wrinkled]]
        return lambda solution, source, keys: times(matrix, self._inputs(solution, source, keys, of_source))

    def key(self, solution: Solution, source: SourceKeys, key: int) -> Floats:
        """(vertices, 3) on all of the skin. Most of a face is still in any one key, and is left out of the product."""
        inputs = self._inputs(solution, source, np.array([key]), self._detail.vertices)[..., 0]
        moving = np.flatnonzero(dot(inputs, inputs) > _NEGLIGIBLE**2)
        return np.asarray(self._columns[:, moving] @ inputs.take(moving, axis=0))

    @cached_property
    def _columns(self) -> sparse.csc_matrix:
        return self._matrix.tocsc()

    def _inputs(self, solution: Solution, source: SourceKeys, keys: Ints, of_source: Ints) -> Floats:
        nodes = solution.motion[..., keys] - self._detail.gain * solution.sampled[..., keys]
        taut = (np.eye(3, dtype=np.float32)[..., None] * share for share in solution.taut[:, keys])
        return np.concatenate([nodes, source.only(keys).on_skin(of_source), solution.jaw[..., keys], *taut])


def _between_nodes(proxy: Proxy, shares: Floats) -> sparse.csr_matrix:
    skin = proxy.skin
    sides = _APART * skin.side * smoothstep(_BY_RIM, 0, skin.depth)
    crowded = smoothstep(*_CROWDED, proxy.blurred(np.bincount(proxy.cell).astype(float), 2))[proxy.cell]
    blur = crowded * smoothstep(*_OPEN_SKIN, skin.depth)
    return interpolation(np.c_[skin.points, sides], proxy.nodes, proxy.cell, proxy.weights, shares, blur)


def _dense_rows(weights: Floats, rows: Floats) -> sparse.csr_matrix:
    """A row for each of `weights`: the next of `rows` times it, or an empty one where it is zero."""
    width, starts = rows.shape[1], np.r_[0, np.cumsum(weights != 0)]
    values = (weights[weights != 0, None] * rows).astype(np.float32).ravel()
    return sparse.csr_matrix((values, np.tile(np.arange(width), len(rows)), width * starts), (len(weights), width))
