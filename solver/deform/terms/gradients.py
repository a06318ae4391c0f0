"""Deformation transfer: each edge of the target deforms as the source's triangle under it does.

With x the target's nodes, y their places on the source, d the source's motion there, A the local
scale and F the triangle's deformation gradient, an edge ij should move by

    u_j - u_i = A (F - I) A^-1 (x_j - x_i)
              = A (d_j - d_i) + A (F - I) m_ij,      m_ij = A^-1 (x_j - x_i) - (y_j - y_i).

The first part is the sampled motion A d, which the solve starts from. So only the mismatch m
between the two edges is left for the right-hand side, and a face copied to itself is exact.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...anatomy.surface import Matches, slopes
from ...geometry import mesh
from ...geometry.vectors import apply, cross, dot, length, smoothstep, unit
from ...matching.pairing import Pairing
from ...model.arrays import Floats


class Gradients:
    """The cotangent-weighted sum of squared edge errors."""

    def __init__(self, pairing: Pairing) -> None:
        proxy, fit = pairing.proxy, pairing.fit
        count = len(proxy.nodes)
        self.matrix = proxy.laplacian
        self._scales = pairing.scales

        corners = pairing.source.head.skin.points[fit.matches.corners]
        normal = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        along = unit(corners[:, 1] - corners[:, 0])
        self._axes = np.stack([along, cross(normal, along), normal]).astype(np.float32)
        rates = np.einsum("nji,ani->anj", slopes(corners), self._axes[:2]).reshape(-1, 3)
        self._sampler = pairing.sampler(Matches(np.vstack([fit.matches.corners] * 2), rates))

        start, end = mesh.row_indices(proxy.weights), proxy.weights.indices
        ours, theirs = proxy.points[end] - proxy.points[start], fit.places[end] - fit.places[start]
        scaled, unscaled = apply(np.linalg.inv(self._scales)[start], ours) - theirs, ours - theirs
        # Full-sized cheeks beside a tiny mouth are not stretched ones, which should move farther.
        mismatch = np.where((length(scaled) <= length(unscaled))[:, None], scaled, unscaled)
        # Inside an opening, and where the fit is loose, the triangle says little about the edge.
        reliable = smoothstep(0.1, 0.03, fit.misfit) * ~proxy.inside * (length(normal) > 0)
        values = (dot(self._axes[:, start], mismatch) * (proxy.weights.data * reliable[start] / 2)).ravel()
        columns = (start + count * np.arange(3)[:, None]).ravel()
        rows = np.r_[np.tile(end, 3), np.tile(start, 3)]
        self._divergence = sparse.csr_matrix((np.r_[values, -values], (rows, np.tile(columns, 2))), (count, 3 * count))
        self._divergence.eliminate_zeros()

    def load(self, source: Floats) -> Floats:
        """The right-hand side, from the motion of the source's skin."""
        change = np.empty_like(self._axes)
        change[:2] = (self._sampler @ source).reshape(2, -1, 3)
        change[2] = unit(cross(*(self._axes[:2] + change[:2]))) - self._axes[2]
        # A sliver at a mouth corner can stretch tenfold, which no edge beside it should copy.
        change /= np.maximum(length(change), 1)[..., None]
        return apply(self._scales, self._divergence @ change.reshape(-1, 3))
